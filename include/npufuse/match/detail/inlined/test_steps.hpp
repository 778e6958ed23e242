// The steps that ask a part of the pattern whether it accepts what it met.
#pragma once

#include <cstddef>

#include <npufuse/match/detail/inlined/frame.hpp>
#include <npufuse/match/match.hpp>

namespace npufuse::detail {

template <int Pc>
struct stepper<step_kind::test, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool passes(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    constexpr part test = Frame::shape.parts[s.part];
    const auto& head = f.expr.template head_at<s.part>();
    if constexpr (test.kind == part_kind::attribute_test) {
      return head.accepts(detail::attribute_of(f.graph, *f.r.nodes[s.node], f.with.keys[test.index]));
    } else {
      const auto& value = *f.r.values[s.value];
      if (is_absent(f.graph, value)) return false;
      if constexpr (test.kind == part_kind::size) {
        return provably_equal((*detail::type_of(f.graph, value).shape)[s.count], head.size);
      } else if constexpr (requires { head.accepts(f.graph, value); }) {
        return head.accepts(f.graph, value);
      } else if constexpr (s.node >= 0) {
        return head.accepts(f.graph, value, *f.r.values[s.other], Frame::traits::inputs(f.graph, *f.r.nodes[s.node]));
      } else {
        return head.accepts(f.graph, value, value, slot_range<value_t<typename Frame::graph_type>>{});
      }
    }
  }
};

template <int Pc>
struct stepper<step_kind::rank, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool passes(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    const auto& value = *f.r.values[s.value];
    return !is_absent(f.graph, value) && detail::type_of(f.graph, value).rank() == std::size_t{s.count};
  }
};

template <int Pc>
struct stepper<step_kind::mark, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    return flagged_step<Frame, Frame::steps.steps[Pc].flag, Pc + 1>::run(f);
  }
};

template <int Pc>
struct stepper<step_kind::guard, Pc> {
  template <class Frame>
  static bool passes(const Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    if constexpr (s.flag >= 0) {
      if (!f.r.flags[s.flag]) return true;
    }
    const auto so_far = match_access::make<typename Frame::pattern_type, s.part>(f.graph, f.r, f.r.values[s.value]);
    return f.expr.template head_at<s.part>().accepts(so_far, f.context);
  }
};

}  // namespace npufuse::detail
