// Replacements that are written as patterns: checking them against the rule's pattern, and staging them.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/match/match.hpp>
#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/detail/stage_literal.hpp>

namespace npufuse::detail {

template <int Capacity>
constexpr diagnostic check_replacement(const outline<Capacity>& matched, int roots, outline_view made) {
  if ((made[0].kind == part_kind::roots ? made.operand_count(0) : 1) != roots)
    return {pattern_error::result_count, "to"};
  for (int at = made[0].kind == part_kind::roots ? 1 : 0; at < made.end(0); ++at) {
    const part& here = made[at];
    const part_kind above = at == 0 ? part_kind::any : made[at - 1].kind;
    const int slot = here.binds() ? matched.find(here, 0) : -1;
    if (slot >= 0) {
      if (matched.kind_of(slot) != here.kind) return {pattern_error::two_meanings, here.name};
      if ((here.kind == part_kind::list) != (above == part_kind::each) || here.kind == part_kind::extent) {
        return {pattern_error::unbuildable, here.name};
      }
      const bool may_lack = here.kind == part_kind::list || above == part_kind::optional;
      if (!may_lack && !matched.view().certain(0, slot)) return {pattern_error::uncertain, here.name};
      at = made.end(at) - 1;
    } else if (here.binds() && here.kind != part_kind::named) {
      return {pattern_error::unbound, here.name};
    } else {
      const bool holds_name = here.kind == part_kind::optional || here.kind == part_kind::each;
      const bool buildable = here.op_count == 1 || here.is_attribute() || here.kind == part_kind::named ||
                             here.kind == part_kind::output || (holds_name && at > 0) || here.name == "scalar";
      if (!buildable || above == part_kind::optional || above == part_kind::each)
        return {pattern_error::unbuildable, here.name};
    }
  }
  return {};
}

template <pattern P, pattern Replacement>
inline constexpr diagnostic replacement_problem = [] {
  part made[Replacement::size];
  Replacement::write(made);
  return check_replacement(outline_of<P>, plan_of<P>.root_count, {made});
}();

template <host G, pattern P>
class replacement_stager {
 public:
  replacement_stager(const match<G, P>& found, builder<G>& into) : match_(found), builder_(into) {}

  template <head Head, pattern... Children>
  auto stage(const expression<Head, Children...>& made) {
    constexpr part_kind kind = Head::info.kind;
    if constexpr (kind == part_kind::roots) {
      return made.children.apply([&](const Children&... results) { return std::array{stage(results)...}; });
    } else if constexpr (kind == part_kind::op) {
      return made.children.apply([&](const Children&... children) { return stage_op(Head::info.ops[0], children...); });
    } else if constexpr (kind == part_kind::output) {
      const operand<G> node = stage(item_at<0>(made.children));
      return node.is_staged() ? node.output(Head::info.number) : sibling(*node.existing(), Head::info.number);
    } else if constexpr (kind == part_kind::optional) {
      return operand<G>(match_.get(item_at<0>(made.children)));
    } else if constexpr (kind == part_kind::test) {
      const auto root = graph_traits<G>::outputs(match_.graph(), match_.root())[plan_of<P>.roots[0].result];
      return stage_literal<G>(builder_, match_.graph(), root, made.head.expected ? &*made.head.expected : nullptr);
    } else if constexpr (outline_of<P>.find(Head::info, 0) >= 0) {
      return operand<G>(match_[made]);
    } else {
      for (const auto& [name, staged] : named_) {
        if (name == Head::info.name) return staged;
      }
      const operand<G> staged = stage(item_at<0>(made.children));
      return named_.emplace_back(Head::info.name, staged).second;
    }
  }

 private:
  template <pattern... Children>
  operand<G> stage_op(std::string_view type, const Children&... children) {
    if constexpr (((Children::head_type::info.is_attribute() || Children::head_type::info.repeats()) || ...)) {
      std::vector<operand<G>> inputs;
      std::vector<named_attribute> attributes;
      (add(children, inputs, attributes), ...);
      return builder_.op(type, inputs, attributes);
    } else {
      return builder_.op(type, {stage(children)...});
    }
  }

  template <pattern Child>
  void add(const Child& child, std::vector<operand<G>>& inputs, std::vector<named_attribute>& attributes) {
    constexpr part here = Child::head_type::info;
    if constexpr (here.kind == part_kind::attribute) {
      attributes.push_back({std::string(here.key), match_[child]});
    } else if constexpr (here.kind == part_kind::attribute_test) {
      attributes.push_back({std::string(here.key), child.head.value()});
    } else if constexpr (here.kind == part_kind::each) {
      for (const value_t<G>& value : match_[item_at<0>(child.children)]) inputs.emplace_back(value);
    } else if constexpr (here.kind != part_kind::waiver) {
      inputs.push_back(stage(child));
    }
  }

  operand<G> sibling(const value_t<G>& value, std::size_t index) {
    const std::optional<node_t<G>> node = graph_traits<G>::producer(match_.graph(), value);
    if (node && index < static_cast<std::size_t>(graph_traits<G>::outputs(match_.graph(), *node).size())) {
      return value_t<G>(graph_traits<G>::outputs(match_.graph(), *node)[index]);
    }
    return builder_.decline("the replacement reads a result that is not there");
  }

  const match<G, P>& match_;
  builder<G>& builder_;
  std::vector<std::pair<std::string_view, operand<G>>> named_;
};

}  // namespace npufuse::detail
