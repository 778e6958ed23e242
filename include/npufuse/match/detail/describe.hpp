// Puts nodes, values and the trace of a failed attempt into words, for explanations.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <npufuse/match/detail/interpreter/bindings.hpp>
#include <npufuse/match/detail/number_queries.hpp>
#include <npufuse/match/detail/unknown_ops.hpp>
#include <npufuse/match/near_miss.hpp>
#include <npufuse/pattern/print.hpp>

namespace npufuse::detail {

inline constexpr std::string_view within_effort = "a search within the effort limit";

/// Uses the host's `describe`, or else the node's position, which takes a scan.
template <host G>
[[gnu::cold]] std::string describe_node(const G& graph, const node_t<G>& node) {
  if constexpr (host_with_descriptions<G>) {
    return printable(graph_traits<G>::describe(graph, node));
  } else {
    std::size_t place = 0;
    auto&& nodes = graph_traits<G>::nodes(graph);
    for (auto at = nodes.begin(); at != nodes.end() && !(*at == node); ++at) ++place;
    return "node " + std::to_string(place);
  }
}

template <host G>
[[gnu::cold]] std::string describe_value(const G& graph, const value_t<G>& value) {
  if (is_absent(graph, value)) return "an absent input";
  if constexpr (host_with_numbers<G> && host_with_types<G>) {
    // A tensor of this type would show no contents.
    const tensor_type& type = graph_traits<G>::type_of(graph, value);
    const std::optional<number> held = graph_traits<G>::number_of(graph, value);
    if (held && (type.element == element_type::unknown || !type.static_shape()))
      return "the constant " + to_string(*held);
  }
  if constexpr (host_with_constants<G>) {
    if (const auto contents = graph_traits<G>::constant_of(graph, value)) return "the constant " + to_string(*contents);
  }
  std::string text = "an input";
  if constexpr (host_with_value_names<G>) {
    const std::string name(graph_traits<G>::name_of(graph, value));
    if (!name.empty()) text = "the input " + detail::quoted(name);
  }
  if (const std::optional<node_t<G>> node = graph_traits<G>::producer(graph, value)) {
    std::size_t index = 0;
    while (!(graph_traits<G>::outputs(graph, *node)[index] == value)) ++index;
    text = (index == 0 ? "" : "result " + std::to_string(index) + " of ") + describe_node(graph, *node);
  }
  if constexpr (host_with_types<G>) {
    const tensor_type& type = graph_traits<G>::type_of(graph, value);
    if (type != tensor_type{}) text.append(" (").append(printable(to_string(type))).append(")");
  }
  return text;
}

template <host G>
[[gnu::cold]] std::string describe_attribute([[maybe_unused]] const G& graph, [[maybe_unused]] const node_t<G>& node,
                                             std::string_view key) {
  std::string text(key);
  if constexpr (host_with_attributes<G>)
    text.append(" = ").append(to_string(graph_traits<G>::attribute_of(graph, node, key)));
  return text + " on " + describe_node(graph, node);
}

inline std::string counted(std::size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

template <host G>
[[gnu::cold]] std::string describe_found(const G& graph, const part& failed, const trace<G>& at) {
  const step& s = *at.failed;
  if (failed.kind == part_kind::op_variable) return describe_node(graph, *at.node);
  if (failed.is_attribute()) return describe_attribute(graph, *at.node, failed.key);
  if (s.kind == step_kind::guard || s.kind == step_kind::regroup || s.kind == step_kind::further_root) return "";
  std::string text = at.value ? describe_value(graph, *at.value) : describe_node(graph, *at.node);
  if constexpr (host_with_users<G>) {
    if (failed.reads_users && !is_absent(graph, *at.value))
      text.append(" with ").append(counted(use_count(graph, *at.value, 1000000), "use"));
  }
  const auto node = at.value ? first_result_producer(graph, *at.value) : at.node;
  if (at.op_fits) {
    text.append(" with ").append(
        counted(static_cast<std::size_t>(graph_traits<G>::inputs(graph, *node).size()), "operand"));
  }
  return text;
}

/// Adds the usual causes why a node with an operator's op does not stand for it: its predicate, and floats.
template <host G>
[[gnu::cold]] void describe_other_operator(const G& graph, const node_t<G>& node, near_miss& miss) {
  for (const operator_form& form : operators_of<G>()) {
    if (form.key.empty() || !(graph_traits<G>::find_op(graph, form.op) == graph_traits<G>::op(graph, node))) continue;
    miss.found = describe_attribute(graph, node, form.key);
    break;
  }
  auto&& inputs = graph_traits<G>::inputs(graph, node);
  const auto type = inputs.size() == 0 ? std::nullopt : lane_type<G>(graph, inputs[inputs.size() - 1]);
  if (type && type->kind == number_kind::floating) miss.found += "; floats match only in a rule that says over(floats)";
}

/// Puts a trace into words.
template <host G>
[[gnu::cold]] void describe_miss(const G& graph, const pattern_data& data, const trace<G>& at, near_miss& miss) {
  const step& s = *at.failed;
  const outline_view parts = data.view();
  const part& failed = parts[s.part];
  printer print(data);
  int around = s.part;
  while (around > 0 && !(around < s.part && parts[around].kind == part_kind::op && parts.contains(around, s.part)))
    --around;
  miss.part = print(around);
  constexpr std::size_t longest = 100;
  if (miss.part.size() > longest) miss.part = printable(miss.part.substr(0, longest)) + "...";
  miss.found = describe_found(graph, failed, at);

  const std::string name(failed.name);
  if (s.kind == step_kind::op) {
    miss.expected = printer::op_names(failed);
    if (at.op_fits) {
      miss.expected.append(s.other < 0 ? " with at least " : " with ");
      if (s.count < s.other) miss.expected.append(std::to_string(s.count)).append(" to ");
      miss.expected.append(counted(static_cast<std::size_t>(std::max(s.count, s.other)), "operand"));
    }
  } else if (s.kind == step_kind::apply) {
    miss.expected = print(s.part);
    if (const auto node = at.value ? first_result_producer(graph, *at.value) : at.node)
      describe_other_operator(graph, *node, miss);
  } else if (failed.kind == part_kind::op_variable) {
    miss.expected = "the op " + name + ", as in " + describe_node(graph, *at.earlier_node);
  } else if (failed.kind == part_kind::number && (s.kind == step_kind::test || !at.earlier_value)) {
    miss.expected =
        name + ", a constant with one number" + (s.kind == step_kind::test ? " that does not enlarge the result" : "");
  } else if (s.kind == step_kind::regroup) {
    miss.expected = "a group of " + counted(static_cast<std::size_t>(parts.operand_count(s.part)), "operand");
  } else if (s.kind == step_kind::further_root) {
    miss.expected = "a further root " + print(s.part) + " above " + describe_value(graph, *at.value);
  } else if (s.kind == step_kind::guard) {
    miss.expected = value_text(data, s.part);
  } else if (at.earlier_value) {
    miss.expected = name + ", which is " + describe_value(graph, *at.earlier_value);
  } else if (at.earlier_node) {
    miss.expected = describe_attribute(graph, *at.earlier_node, failed.key);
  } else if (failed.kind == part_kind::extent || failed.kind == part_kind::size) {
    miss.expected = "dim " + std::to_string(s.count) + " to be " + print(s.part);
    if (failed.kind == part_kind::extent) miss.expected.append(", which is ").append(to_string(at.earlier_dim));
  } else {
    miss.expected = print(s.part);
  }
}

/// Scores a failed attempt from 0 to 1. It is 0 if the root's own op was wrong, which is not worth reporting.
template <host G>
double nearness(const trace<G>& at, const program& code) {
  if (at.failed == nullptr) return 0;
  bool at_top = false;
  code.parts.for_each_top(0, true, [&](int top) { at_top = at_top || top == at.failed->part; });
  if (at_top && at.failed->kind == step_kind::op && !at.op_fits) return 0;
  return (at.failed->progress + (at.op_fits ? 1.0 : 0.5)) / (code.steps.back().progress + 1.0);
}

/// Keeps the `most` nearest misses, the earlier of two equal ones first. Only those are put into words.
class nearest_misses {
 public:
  explicit nearest_misses(std::size_t most) : most_(most) {}

  bool wants(double nearness) const {
    return nearness > 0 && (kept_.size() < most_ || (most_ != 0 && nearness > kept_.back().nearness));
  }
  void add(near_miss miss) {
    for (std::string* const text : {&miss.part, &miss.expected, &miss.found}) *text = printable(*text);
    const auto place = std::find_if(kept_.begin(), kept_.end(),
                                    [&](const near_miss& other) { return other.nearness < miss.nearness; });
    kept_.insert(place, std::move(miss));
    if (kept_.size() > most_) kept_.pop_back();
  }
  template <host G>
  void add_unknown_ops(const G& graph, outline_view parts, std::string_view rule) {
    for (near_miss& miss : unknown_ops(graph, parts, rule)) add(std::move(miss));
  }
  std::vector<near_miss> take() { return std::move(kept_); }

 private:
  std::size_t most_;
  std::vector<near_miss> kept_;
};

}  // namespace npufuse::detail
