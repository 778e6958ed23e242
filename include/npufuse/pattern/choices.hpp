// Alternatives, and things that may be missing. A later failure always comes back to try the next choice.
//
//   nf::either(Pow(x, nf::scalar(2)), Mul(x, x))
//   nf::maybe(Cast, Softmax(x))                   // with or without a Cast on top
//   nf::maybe(Add(nf::link, bias), MatMul(a, b))  // with or without the bias
//   nf::through(nf::either(Pow(nf::link, nf::scalar(2)), Mul(nf::link, nf::link)), Sub(x, y))
//   Conv(x, w, nf::optional(bias))
#pragma once

#include <npufuse/pattern/expression.hpp>

namespace npufuse {

/// The first of these that leads to a whole match.
constexpr auto either(auto first, auto... others) {
  return detail::compose(detail::plain<detail::part_kind::either, "either">{}, first, others...);
}

/// In the wrapper of `maybe`, `through` or `chain`: the operand that leads on to what is inside.
inline constexpr detail::expression<detail::plain<detail::part_kind::link, "link">> link{};

namespace detail {

/// A bare op stands for that op with `link` as its one operand.
template <std::copy_constructible Wrapper>
constexpr auto as_wrapper(Wrapper wrapper) {
  if constexpr (std::invocable<Wrapper, decltype(link)>) {
    return wrapper(link);
  } else {
    return wrapper;
  }
}

}  // namespace detail

/// `inner` inside `wrapper` or, failing that, `inner` alone.
constexpr auto maybe(auto wrapper, auto inner) {
  return detail::compose(detail::plain<detail::part_kind::maybe, "maybe">{}, detail::as_wrapper(wrapper), inner);
}

/// `inner` inside `wrapper`, for alternatives that share an operand: it is written, and compiled, once.
constexpr auto through(auto wrapper, auto inner) {
  return detail::compose(detail::plain<detail::part_kind::maybe, "through", 1>{}, detail::as_wrapper(wrapper), inner);
}

/// An operand that may be absent, or left off the end. If it is there, it must match.
constexpr auto optional(auto operand) {
  return detail::compose(detail::plain<detail::part_kind::optional, "optional">{}, operand);
}

}  // namespace npufuse
