// The steps that choose an operand order or an alternative. Each tries the rest of the match for every choice.
#pragma once

#include <cstddef>

#include <npufuse/match/detail/inlined/structure_steps.hpp>

namespace npufuse::detail {

template <int Pc>
struct stepper<step_kind::swap, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    using value = value_t<typename Frame::graph_type>;
    constexpr step s = Frame::steps.steps[Pc];
    auto&& inputs = Frame::traits::inputs(f.graph, *f.r.nodes[s.node]);
    value left = inputs[0];
    value right = inputs[1];
    if constexpr (compares_handle<Frame>()) {
      // If both operands are the name's value then the orders are alike, so there is only ever one to try.
      constexpr step next = Frame::steps.steps[Pc + 1];
      const value& known = *f.r.values[next.to];
      unsigned other = left == known ? 1 : 0;
      asm("" : "+r"(other));  // hidden from g++, which would branch on it
      if (!(value(inputs[other ^ 1U]) == known)) return false;
      f.r.values[next.value].set(known);
      f.r.values[next.value == s.to ? s.to + 1 : s.to].set(inputs[other]);
      return step_at<Frame, Pc + 2>::run(f);
    } else if constexpr (tests_operand<Pc + 1, Frame>()) {
      // A branch on which order fits is often mispredicted. So run the next tests for both orders, and use the result
      // as an index.
      unsigned orders = static_cast<unsigned>(passes_ahead<Pc + 1>(f, left, right)) |
                        static_cast<unsigned>(passes_ahead<Pc + 1>(f, right, left)) << 1U;
      for (; orders != 0; orders = 2) {
        asm("" : "+r"(orders));  // hidden from g++, which would bring the branch back
        const unsigned second = orders & 1U;
        f.r.values[s.to].set(inputs[second ^ 1U]);
        f.r.values[s.to + 1].set(inputs[second]);
        if (run_after_tests<Pc + 1>(f)) return true;
        if (orders != 3 || *f.r.values[s.to] == *f.r.values[s.to + 1]) break;
      }
      return false;
    } else {
      for (bool swapped = false;; swapped = true) {
        f.r.values[s.to].set(swapped ? right : left);
        f.r.values[s.to + 1].set(swapped ? left : right);
        if (step_at<Frame, Pc + 1>::run(f)) return true;
        if (swapped || left == right) return false;
        if constexpr (Frame::unrolled) {
          f.r.values[s.to].set(right);
          f.r.values[s.to + 1].set(left);
          return step_at<Frame, Pc + 1>::run(f);
        }
      }
    }
  }

  /// Whether step `At` tests the op of one of the two operands, or compares one with a name.
  template <int At, class Frame>
  static constexpr bool tests_operand() {
    const step& next = Frame::steps.steps[At];
    const int first = Frame::steps.steps[Pc].to;
    const bool compares = next.kind == step_kind::bind && next.state == binding::bound &&
                          Frame::shape.parts[next.part].kind != part_kind::extent;
    return (compares || next.kind == step_kind::op) && (next.value == first || next.value == first + 1);
  }

  /// Whether the next step needs one of the two operands to be the very value that a name has.
  template <class Frame>
  static constexpr bool compares_handle() {
    return tests_operand<Pc + 1, Frame>() && Frame::steps.steps[Pc + 1].kind == step_kind::bind &&
           !compares_values<typename Frame::graph_type>;
  }

  /// Runs the steps from `At` on, without the work that `passes_ahead` has done for them.
  template <int At, class Frame>
  [[gnu::always_inline]] static bool run_after_tests(Frame& f) {
    if constexpr (tests_operand<At, Frame>() && Frame::steps.only_checks(At)) {
      constexpr step next = Frame::steps.steps[At];
      if constexpr (next.kind == step_kind::op) {
        if (!ops_of<next.part>(f).load(f.graph, *f.r.values[next.value], f.r.nodes[next.node]) ||
            !has_operands(f.graph, *f.r.nodes[next.node], next.count, next.other))
          return false;
      }
      return run_after_tests<At + 1>(f);
    } else {
      return step_at<Frame, At>::run(f);
    }
  }

  template <int At, class Frame, handle Value>
  [[gnu::always_inline]] static bool passes_ahead(const Frame& f, const Value& first, const Value& second) {
    constexpr step next = Frame::steps.steps[At];
    const Value& tested = next.value == Frame::steps.steps[Pc].to ? first : second;
    bool passes = false;
    if constexpr (next.kind == step_kind::op) {
      passes = ops_of<next.part>(f).may_have_made(f.graph, tested);
    } else {
      passes = detail::same_value(f.graph, *f.r.values[next.to], tested);
    }
    if constexpr (tests_operand<At + 1, Frame>()) passes &= passes_ahead<At + 1>(f, first, second);
    return passes;
  }
};

/// Goes to a step that several paths reach. In a large pattern they share one copy of it.
template <int Pc, class Frame>
[[gnu::always_inline]] inline bool go_to(Frame& f) {
  if constexpr (Frame::unrolled) {
    return step_at<Frame, Pc>::run(f);
  } else {
    return called_step<Pc>::run(f);
  }
}

template <int Pc>
struct stepper<step_kind::jump, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    return go_to<Frame::steps.steps[Pc].target>(f);
  }
};

template <int Pc>
struct stepper<step_kind::branch, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    return step_at<Frame, Pc + 1>::run(f) || step_at<Frame, Frame::steps.steps[Pc].target>::run(f);
  }
};

template <int Pc>
struct stepper<step_kind::if_bound, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    if (!f.r.flags[s.to]) return step_at<Frame, Pc + 1>::run(f);
    return detail::same_value(f.graph, *f.r.values[s.to], *f.r.values[s.value]) && go_to<s.target>(f);
  }
};

template <int Pc>
struct stepper<step_kind::if_absent, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    auto&& inputs = Frame::traits::inputs(f.graph, *f.r.nodes[s.node]);
    if (static_cast<std::size_t>(inputs.size()) <= s.count || is_absent(f.graph, inputs[s.count]))
      return go_to<s.target>(f);
    f.r.values[s.to].set(inputs[s.count]);
    return step_at<Frame, Pc + 1>::run(f);
  }
};

}  // namespace npufuse::detail
