// Runs the inlined matcher at one node. It has no loops, so it serves only plans that do not search.
#pragma once

#include <npufuse/match/detail/inlined/choice_steps.hpp>
#include <npufuse/match/detail/inlined/test_steps.hpp>

namespace npufuse::detail {

template <class P>
concept inlinable = pattern<P> && !plan_of<P>.searches;

/// Calls `accept(registers)` for each match at `root` until it returns true.
template <host G, inlinable P, class Context, std::copy_constructible Accept>
[[gnu::always_inline]] inline bool run_inlined(const match_context<G>& with, const P& expr, const Context& context,
                                               const node_t<G>& root, Accept accept) {
  using state = frame<G, P, Context, Accept>;
  state f{*with.graph, with, expr, context, accept};
  f.r.nodes[root_register_of<P>].set(root);
  return step_at<state, 0>::run(f);
}

}  // namespace npufuse::detail
