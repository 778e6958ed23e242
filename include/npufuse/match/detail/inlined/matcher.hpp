// Runs a pattern at one node, and prepares a pattern for one graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <vector>

#include <npufuse/core/detail/host_checks.hpp>
#include <npufuse/match/detail/inlined/choice_steps.hpp>
#include <npufuse/match/detail/inlined/further_root_step.hpp>
#include <npufuse/match/detail/inlined/repeat_steps.hpp>
#include <npufuse/match/detail/inlined/test_steps.hpp>
#include <npufuse/pattern/guards.hpp>

namespace npufuse::detail {

/// Calls `accept(registers)` for each match at `root` until it returns true.
template <tuning Tuning, host G, pattern P, class Context, std::copy_constructible Accept>
[[gnu::always_inline]] inline bool run_matcher(const match_context<G>& with, const P& expr, const Context& context,
                                               const node_t<G>& root, Accept accept) {
  if constexpr (plan_of<P>.repeats) {
    scratch<G>& memory = *with.memory;
    memory.turns.clear();
    memory.saved_flags.clear();
    memory.trail.clear();
    memory.drop_appended(0);
    if (memory.lists.size() < outline_of<P>.slot_count) memory.lists.resize(outline_of<P>.slot_count);
  }
  using state = frame<G, P, Context, Accept, Tuning>;
  state f{{}, *with.graph, with, expr, context, accept};
  constexpr int root_node = plan_of<P>.roots[0].node;
  f.r.nodes[root_node].set(root);
  return step_at<state, 0>::run(f);
}

/// Whether matching ever touches the scratch memory.
template <pattern P>
inline constexpr bool needs_scratch =
    plan_of<P>.searches ||
    std::any_of(outline_of<P>.parts, outline_of<P>.parts + P::size, [](const part& one) { return one.reads_users; });

/// If this returns false the caller instantiates nothing more, so one mistake gives one error.
template <class P>
constexpr bool check_pattern() {
  static_assert(pattern<P>, "npufuse: this is not a pattern; an op needs its operands, as in Neg(x)");
  if constexpr (pattern<P>) return well_formed<P>;
  return false;
}

/// A pattern's names, looked up in one graph.
template <host G>
struct resolved_names {
  std::vector<op_id_t<G>> ops;
  std::vector<attribute_key_t<G>> keys;

  template <int Capacity>
  resolved_names(const G& graph, const outline<Capacity>& pattern) {
    ops.reserve(static_cast<std::size_t>(pattern.op_name_count));
    for (int i = 0; i < pattern.op_name_count; ++i) ops.push_back(graph_traits<G>::find_op(graph, pattern.op_names[i]));
    for (int i = 0; i < pattern.key_count; ++i) keys.push_back(attribute_key(graph, pattern.keys[i]));
  }

  match_context<G> in(const G& graph, scratch<G>& memory, trace<G>* tracer = nullptr) const {
    return {&graph, ops.data(), keys.data(), &memory, tracer};
  }
};

/// The place in `op_names` of the one op that a root can have; -1 if it can have several.
template <pattern P>
inline constexpr int only_root_op = [] {
  constexpr const auto& shape = outline_of<P>;
  int found = -2;
  shape.view().for_each_top(0, true, [&](int top) {
    const int name = shape.parts[top].op_count == 1 ? shape.op_uses[shape.parts[top].index] : -1;
    found = found == -2 || found == name ? name : -1;
  });
  return found;
}();

/// The nodes worth trying, in node order.
template <pattern P, host G>
decltype(auto) candidates(const G& graph, const resolved_names<G>& names) {
  if constexpr (host_with_op_index<G> && only_root_op<P> >= 0) {
    return graph_traits<G>::nodes_with_op(graph, names.ops[only_root_op<P>]);
  } else {
    return graph_traits<G>::nodes(graph);
  }
}

}  // namespace npufuse::detail
