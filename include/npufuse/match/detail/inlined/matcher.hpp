// Runs the inlined matcher at one node. It has no loops, so it serves only plans that do not search.
#pragma once

#include <optional>

#include <npufuse/match/detail/inlined/choice_steps.hpp>
#include <npufuse/match/detail/inlined/test_steps.hpp>

namespace npufuse::detail {

template <class P>
concept inlinable = pattern<P> && !plan_of<P>.searches;

/// Calls `accept(registers)` for each match at `root` until it returns true.
template <bool KnowsRootOp = false, host G, inlinable P, class Context, std::copy_constructible Accept>
[[gnu::always_inline]] inline bool run_inlined(const match_context<G>& with, const P& expr, const Context& context,
                                               const node_t<G>& root, Accept accept) {
  using state = frame<G, P, Context, Accept, KnowsRootOp>;
  state f{*with.graph, with, expr, context, accept};
  f.r.nodes[root_register_of<P>].set(root);
  return step_at<state, 0>::run(f);
}

/// Whether the step asks for one certain op at one of the two operands that step 1 loads.
template <pattern P>
constexpr bool tests_root_operand(int at) {
  const auto& steps = plan_of<P>.steps;
  return at < plan_of<P>.step_count && steps[at].kind == step_kind::op &&
         outline_of<P>.parts[steps[at].part].op_count == 1 &&
         (steps[at].value == steps[1].to || steps[at].value == steps[1].to + 1);
}

/// Whether the plan starts by loading the root's two operands, and testing the op of one.
template <pattern P>
inline constexpr bool starts_with_operand_ops = [] {
  const auto& steps = plan_of<P>.steps;
  return tests_root_operand<P>(2) && steps[0].kind == step_kind::op && steps[0].value < 0 &&
         (steps[1].kind == step_kind::swap || (steps[1].kind == step_kind::operands && steps[1].count == 2));
}();

/// A quick test, with no branch on its outcome, that every root of a match passes. It is only for nodes that have the
/// root's op.
template <host G, inlinable P>
  requires starts_with_operand_ops<P>
class operand_filter {
  using traits = graph_traits<G>;

 public:
  explicit operand_filter(const match_context<G>& with)
      : graph_(*with.graph), first_(with.ops[name_at(2)]), second_(with.ops[name_at(tests_both ? 3 : 2)]) {}

  [[gnu::always_inline]] bool operator()(const node_t<G>& root) const {
    if (!has_operands(graph_, root, steps[0].count, steps[0].other)) return false;
    auto&& inputs = traits::inputs(graph_, root);
    constexpr unsigned side = steps[2].value == steps[1].to ? 0 : 1;
    const op_id_t<G> one = op_at(inputs[side], root);
    const op_id_t<G> other = op_at(inputs[1 - side], root);
    const bool fits = fit(one, other);
    return steps[1].kind == step_kind::swap ? fits | fit(other, one) : fits;
  }

 private:
  static constexpr const auto& steps = plan_of<P>.steps;
  static constexpr bool tests_both = tests_root_operand<P>(3) && steps[3].value != steps[2].value;

  static constexpr int name_at(int at) { return outline_of<P>.op_uses[outline_of<P>.parts[steps[at].part].index]; }

  [[gnu::always_inline]] bool fit(const op_id_t<G>& one, const op_id_t<G>& other) const {
    const bool fits_second = !tests_both || other == second_;
    return (one == first_) & fits_second;
  }

  /// Any answer will do for a value that no node makes, so the root stands in for that node.
  [[gnu::always_inline]] op_id_t<G> op_at(const value_t<G>& value, [[maybe_unused]] const node_t<G>& root) const {
    if constexpr (host_with_producer_ops<G>) {
      return traits::producer_op(graph_, value);
    } else {
      if (is_absent(graph_, value)) return first_;
      std::optional<node_t<G>> source = traits::producer(graph_, value);
      return traits::op(graph_, source ? *source : root);
    }
  }

  const G& graph_;
  op_id_t<G> first_;
  op_id_t<G> second_;
};

}  // namespace npufuse::detail
