// The inlined matcher turns each step of a plan into code of its own, for one pattern. This file holds the state of one
// attempt, which lies on the stack, and the way in which one step leads to the next.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <npufuse/match/detail/host_queries.hpp>
#include <npufuse/match/detail/lazy_slot.hpp>
#include <npufuse/match/detail/planner.hpp>

namespace npufuse::detail {

template <host G, pattern P>
struct registers {
  fixed_array<lazy_slot<value_t<G>>, plan_of<P>.values> values{};
  fixed_array<lazy_slot<node_t<G>>, plan_of<P>.nodes> nodes{};
  fixed_array<dim, outline_of<P>.view().has_kind(0, part_kind::extent) ? outline_of<P>.slot_count : 0> dims{};
  fixed_array<bool, plan_of<P>.flags> flags{};
};

/// What stays the same for all attempts of one pattern on one graph.
template <host G>
struct match_context {
  const G* graph = nullptr;
  const op_id_t<G>* ops = nullptr;  // one for each of the outline's `op_names`
  const attribute_key_t<G>* keys = nullptr;
};

/// `Accept` is called with the registers of each whole match, and returns true to stop there.
template <host G, pattern P, class Context, std::copy_constructible Accept, bool KnowsRootOp>
struct frame {
  using graph_type = G;
  using pattern_type = P;
  using traits = graph_traits<G>;
  static constexpr const auto& shape = outline_of<P>;
  static constexpr const auto& steps = plan_of<P>;
  static constexpr bool unrolled = steps.unrolled();
  /// The caller has checked that the root has the one op that it can have.
  static constexpr bool knows_root_op = KnowsRootOp;

  const G& graph;
  const match_context<G>& with;
  const P& expr;
  const Context& context;
  Accept accept;
  registers<G, P> r{};
};

/// `stepper<kind, Pc>::run(frame)` does step `Pc` and all after it, and is true if a match was accepted. When it is
/// false, the bindings are as it found them. A step that only checks has `passes(frame)`, which does that step alone.
template <step_kind Kind, int Pc>
struct stepper;

template <int Pc, class Offsets>
struct run_of_checks;

/// The code for step `Pc`. Consecutive checks are joined by `&&` and only choices nest, because compile time is
/// quadratic in the depth of inlining.
template <class Frame, int Pc>
using step_at = std::conditional_t<Frame::steps.only_checks(Pc),
                                   run_of_checks<Pc, std::make_integer_sequence<int, Frame::steps.checks_from(Pc)>>,
                                   stepper<Frame::steps.steps[Pc].kind, Pc>>;

template <int Pc, int... Offsets>
struct run_of_checks<Pc, std::integer_sequence<int, Offsets...>> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    return (stepper<Frame::steps.steps[Pc + Offsets].kind, Pc + Offsets>::passes(f) && ...) &&
           step_at<Frame, Pc + int{sizeof...(Offsets)}>::run(f);
  }
};

template <int Pc>
struct called_step {
  template <class Frame>
  [[gnu::noinline]] static bool run(Frame& f) {
    return step_at<Frame, Pc>::run(f);
  }
};

template <int Flag, int Next>
struct flagging_step {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    f.r.flags[Flag] = true;
    if (step_at<Frame, Next>::run(f)) return true;
    f.r.flags[Flag] = false;
    return false;
  }
};

/// Step `Next` with a flag set, if there is one. A type and not a function, since each level of inlining costs time.
template <class Frame, int Flag, int Next>
using flagged_step = std::conditional_t<(Flag >= 0), flagging_step<Flag, Next>, step_at<Frame, Next>>;

}  // namespace npufuse::detail
