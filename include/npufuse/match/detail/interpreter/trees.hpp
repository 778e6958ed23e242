// The interpreter's loop for a tree plan. Its only choices are operand orders, so one word holds all that is left to
// try, and it needs no recursion.
#pragma once

#include <bit>
#include <cstddef>
#include <optional>

#include <npufuse/match/detail/interpreter/interpreter.hpp>

namespace npufuse::detail {

template <host G>
inline bool interpreter<G>::run_tree(const tree_plan& tree, const node& root) {
  if (r_.values.size() < tree.registers) make_room(tree.registers);
  const G& graph = *graph_;
  const op_id_t<G>* const ops = pattern_->ops;
  lazy_slot<value>* const values = r_.values.data();
  lazy_slot<node>* const nodes = r_.nodes.data();
  unsigned untried = 0;  // a bit for each step whose second order is left

  const auto binds = [&](const tree_step& s, const value left, const value right) __attribute__((always_inline)) {
    values[s.to[0]].set(left);
    values[s.to[1]].set(right);
    values[s.slot[0]].set(left);
    values[s.slot[1]].set(right);
    return detail::same_value(graph, *values[s.same_as[0]], left) &&
           detail::same_value(graph, *values[s.same_as[1]], right);
  };
  const auto fits = [&](const tree_step& s, const node& self) __attribute__((always_inline)) {
    return traits::op(graph, self) == ops[s.op] && has_operands(graph, self, s.count, s.count);
  };
  const auto enters = [&](const tree_step& s, const node& self) __attribute__((always_inline)) {
    nodes[s.node].set(self);
    if (s.count == 0) return true;
    auto&& inputs = traits::inputs(graph, self);
    const value left = inputs[0];
    const value right = inputs[s.count - 1U];
    if (is_absent(graph, left) || is_absent(graph, right)) return false;
    untried |= s.choice;
    return binds(s, left, right);
  };
  const auto passes = [&](const tree_step& s) __attribute__((always_inline)) {
    const value result = *values[s.value];
    std::optional<node> source = traits::producer(graph, result);
    if (source && fits(s, *source) && traits::outputs(graph, *source)[0] == result) return enters(s, *source);
    untried &= s.depends_on;
    return false;
  };

  const tree_step* at = tree.steps.data();
  const tree_step* const end = at + tree.size;
  for (bool holds = fits(*at, root) && enters(*at, root);;) {
    while (holds && ++at != end) holds = passes(*at);
    if (holds) {
      latest_step_ = tree.has_checks ? tree.checks.data() : nullptr;
      if (tree.has_checks ? run_from(latest_step_) : (*accept_)()) return true;
    }
    if (untried == 0) return false;
    const auto latest = static_cast<unsigned>(std::bit_width(untried)) - 1;
    untried ^= 1U << latest;
    at = &tree.steps[latest];
    const value left = *values[at->to[0]];
    const value right = *values[at->to[1]];
    holds = !(left == right) && binds(*at, right, left);
  }
}

}  // namespace npufuse::detail
