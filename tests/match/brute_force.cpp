#include "brute_force.hpp"

#include <algorithm>

namespace brute_force {
namespace {

using support::plain_graph;
using support::plain_node;
using values = std::vector<int>;

ways assign(const std::string& name, int value, bindings known) {
  if (known.emplace(name, values{value}).first->second != values{value}) return {};
  return {known};
}

ways then(const ways& earlier, const std::function<ways(const bindings&)>& next) {
  ways all;
  for (const bindings& known : earlier) all.merge(next(known));
  return all;
}

part built_on(const std::vector<part>& children, decltype(part::match) match) {
  part made{std::move(match)};
  for (const part& child : children) made.ops.insert(made.ops.end(), child.ops.begin(), child.ops.end());
  return made;
}

/// Null unless `value` is result `index` of a node.
const plain_node* maker(const plain_graph& graph, int value, int index = 0) {
  if (graph.values[value].producer < 0) return nullptr;
  const plain_node& node = graph.nodes[graph.values[value].producer];
  return index < node.outputs.count() && node.outputs[index] == value ? &node : nullptr;
}

/// One time round a repetition: its lists start unbound, and what they were bound to is appended at the end.
ways go_round(const plain_graph& graph, const part& body, int value, bindings known) {
  const auto is_current = [](const auto& entry) { return entry.first[0] == '@'; };
  bindings outer = known;
  std::erase_if(outer, std::not_fn(is_current));
  std::erase_if(known, is_current);
  return then(body.match(graph, value, known), [&](const bindings& found) {
    bindings after = found;
    for (const auto& entry : found) {
      if (is_current(entry)) after[entry.first.substr(1)].push_back(entry.second[0]);
    }
    std::erase_if(after, is_current);
    after.insert(outer.begin(), outer.end());
    return ways{after};
  });
}

/// Matches the operands from `at` on against `inputs`.
ways in_order(const plain_graph& graph, const std::vector<part>& operands, std::size_t at, values inputs,
              const bindings& known, int rounds = 0) {
  if (at == operands.size()) return std::ranges::count(inputs, 0) == std::ssize(inputs) ? ways{known} : ways{};
  const part& operand = operands[at];
  const bool repeats = operand.as_operand == part::role::each;
  if (repeats && inputs.size() == operands.size() - at - 1) {
    return rounds >= operand.fewest ? in_order(graph, operands, at + 1, inputs, known) : ways{};
  }
  const int input = inputs.empty() ? 0 : inputs.front();
  if (!inputs.empty()) inputs.erase(inputs.begin());
  if (input == 0)
    return operand.as_operand == part::role::optional ? in_order(graph, operands, at + 1, inputs, known) : ways{};
  return then(repeats ? go_round(graph, operand, input, known) : operand.match(graph, input, known),
              [&](const bindings& more) {
                return in_order(graph, operands, repeats ? at : at + 1, inputs, more, repeats ? rounds + 1 : 0);
              });
}

/// The operands without the absent ones at the end, as long as `fewest` remain.
values trimmed(values inputs, std::size_t fewest) {
  while (inputs.size() > fewest && inputs.back() == 0) inputs.pop_back();
  return inputs;
}

/// Every way to see `value` as a tree of `op` with `count` leaves.
std::vector<values> leaves(const plain_graph& graph, const std::string& op, int value, std::size_t count) {
  if (count == 1) return {{value}};
  const plain_node* node = maker(graph, value);
  if (node == nullptr || node->op != op || trimmed(node->inputs, 2).size() != 2) return {};
  std::vector<values> all;
  for (std::size_t on_left = 1; on_left < count; ++on_left) {
    for (const values& left : leaves(graph, op, node->inputs[0], on_left)) {
      for (const values& right : leaves(graph, op, node->inputs[1], count - on_left)) {
        all.push_back(left);
        all.back().insert(all.back().end(), right.begin(), right.end());
      }
    }
  }
  return all;
}

}  // namespace

part part::with(const part& name) const {
  return built_on({*this}, [name, self = *this](const plain_graph& graph, int value, const bindings& known) {
    return then(self.match(graph, value, known),
                [&](const bindings& more) { return name.match(graph, maker(graph, value)->k, more); });
  });
}

part part::with(int k) const {
  return built_on({*this}, [k, self = *this](const plain_graph& graph, int value, const bindings& known) {
    return maker(graph, value) != nullptr && maker(graph, value)->k == k ? self.match(graph, value, known) : ways{};
  });
}

part make_op(const std::vector<std::string>& names, order kind, const std::vector<part>& operands) {
  part made = built_on(operands, [=](const plain_graph& graph, int value, const bindings& known) {
    const plain_node* node = maker(graph, value);
    if (node == nullptr || (!names.empty() && std::ranges::count(names, node->op) == 0)) return ways{};
    if (kind == order::fixed) return in_order(graph, operands, 0, node->inputs, known);
    ways all;
    for (values inputs : kind == order::associative ? leaves(graph, node->op, value, operands.size())
                                                    : std::vector<values>{trimmed(node->inputs, operands.size())}) {
      if (inputs.size() != operands.size()) continue;
      std::ranges::sort(inputs);
      do {
        all.merge(in_order(graph, operands, 0, inputs, known));
      } while (std::ranges::next_permutation(inputs).found);
    }
    return all;
  });
  const int count = kind == order::associative ? 2 : static_cast<int>(operands.size());
  for (const std::string& op : names) made.ops.emplace_back(op, count);
  for (const part& operand : operands) {
    if (operand.as_operand == part::role::single) continue;
    made.ops.emplace_back(names[0], operand.as_operand == part::role::each ? count + 1 : count - 1);
  }
  return made;
}

part variable(const std::string& name) {
  return {[name](const plain_graph&, int value, const bindings& known) { return assign(name, value, known); }};
}

part private_variable() {
  static int count = 0;
  return variable("#" + std::to_string(++count));
}

part anything() {
  return {[](const plain_graph&, int, const bindings& known) { return ways{known}; }};
}

part name(const std::string& name, const part& inner) {
  return built_on({inner}, [=](const plain_graph& graph, int value, const bindings& known) {
    ways bound = assign(name, value, known);
    if (known.contains(name) && name[0] != '@') return bound;
    return then(bound, [&](const bindings& more) { return inner.match(graph, value, more); });
  });
}

part one_of(const std::vector<part>& choices) {
  return built_on(choices, [=](const plain_graph& graph, int value, const bindings& known) {
    ways all;
    for (const part& choice : choices) all.merge(choice.match(graph, value, known));
    return all;
  });
}

part wrapped(const part& wrapper, const part& inner, int fewest, int most) {
  return built_on({wrapper, inner}, [=](const plain_graph& graph, int value, const bindings& known) {
    ways all;
    std::vector<std::pair<int, bindings>> reached{{value, known}};
    for (int depth = 0; !reached.empty(); ++depth) {
      for (auto [top, before] : std::exchange(reached, {})) {
        if (depth >= fewest) all.merge(inner.match(graph, top, before));
        if (depth == most) continue;
        const auto outer_link = before.extract("#link");
        for (bindings after : most == 1 ? wrapper.match(graph, top, before) : go_round(graph, wrapper, top, before)) {
          const int below = after.extract("#link").mapped()[0];
          if (outer_link) after["#link"] = outer_link.mapped();
          reached.emplace_back(below, after);
        }
      }
    }
    return all;
  });
}

part result_of(int index, const part& inner) {
  part made = built_on({inner}, [=](const plain_graph& graph, int value, const bindings& known) {
    const plain_node* node = maker(graph, value, index);
    return node == nullptr ? ways{} : inner.match(graph, node->outputs[0], known);
  });
  made.result = index;
  return made;
}

part all_roots(const std::vector<part>& roots) {
  return built_on(roots, [=](const plain_graph& graph, int value, const bindings& known) {
    ways all =
        then(roots[0].match(graph, value, known), [&](const bindings& more) { return assign("#roots", value, more); });
    for (std::size_t i = 1; i < roots.size(); ++i) {
      all = then(all, [&](const bindings& so_far) {
        ways found;
        for (int other = 1; other < graph.values.count(); ++other) {
          if (std::ranges::count(so_far.at("#roots"), other) != 0) continue;
          bindings more = so_far;
          more["#roots"].push_back(other);
          found.merge(roots[i].match(graph, other, more));
        }
        return found;
      });
    }
    return all;
  });
}

part used(const part& inner, int count) {
  return built_on({inner}, [=](const plain_graph& graph, int value, const bindings& known) {
    std::ptrdiff_t uses = graph.values[value].is_output ? 1 : 0;
    for (const plain_node& node : graph.nodes) uses += std::ranges::count(node.inputs, value);
    return uses == count ? inner.match(graph, value, known) : ways{};
  });
}

part distinct(const part& inner, const std::string& a, const std::string& b) {
  return built_on({inner}, [=](const plain_graph& graph, int value, const bindings& known) {
    ways all = inner.match(graph, value, known);
    std::erase_if(all, [&](const bindings& found) { return found.at(a) == found.at(b); });
    return all;
  });
}

part sized(const part& inner) {
  return built_on({inner}, [=](const plain_graph& graph, int value, const bindings& known) {
    const int size = graph.values[value].size;
    if (size == 0 || (size < 0 && known.contains("n"))) return ways{};
    return then(assign("n", size, known), [&](const bindings& more) { return inner.match(graph, value, more); });
  });
}

ways matches_at(const plain_graph& graph, int node, const part& pattern) {
  if (pattern.result >= graph.nodes[node].outputs.count()) return {};
  return then(pattern.match(graph, graph.nodes[node].outputs[pattern.result], {}), [](bindings found) {
    std::erase_if(found, [](const auto& entry) { return entry.first[0] == '#'; });
    return ways{found};
  });
}

}  // namespace brute_force
