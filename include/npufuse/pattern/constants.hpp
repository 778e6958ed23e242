// Constants. Name one to read it: with `eps = nf::named<"eps">(nf::scalar())`, `m.constant(eps).number()`.
//
//   Mul(x, nf::scalar(0.5))             // exactly a half
//   Div(x, nf::scalar(1.41421, 1e-3))   // within a relative tolerance
//   And(x, nf::splat(-1))               // all ones, of any width and shape: mind that they can broadcast x
//   Max(x, nf::scalar(nf::any_zero))    // 0.0 or -0.0
#pragma once

#include <concepts>
#include <optional>
#include <string>

#include <npufuse/pattern/detail/literal_tests.hpp>

namespace npufuse {

namespace detail {

struct constant_test {
  static constexpr part info = part{.kind = part_kind::test, .test = test_kind::constant, .name = "constant"};

  template <host G>
  bool accepts(const G& graph, const value_t<G>& value) const {
    return static_cast<bool>(detail::constant_of(graph, value));
  }
};

struct splat_test {
  static constexpr part info =
      part{.kind = part_kind::test, .test = test_kind::splat, .name = "splat", .holds_state = true};
  literal expected;

  template <host G>
  bool accepts(const G& graph, const value_t<G>& value) const {
    return matches_splat(graph, value, expected);
  }
  std::string text() const { return expected.text(); }
};

struct scalar_test {
  static constexpr part info =
      part{.kind = part_kind::test, .test = test_kind::scalar, .name = "scalar", .holds_state = true};
  std::optional<literal> expected;

  template <host G, array_of<value_t<G>> Operands>
  bool accepts(const G& graph, const value_t<G>& value, const value_t<G>& own, Operands beside) const {
    return matches_scalar(graph, value, expected ? &*expected : nullptr, own, beside);
  }
  std::string text() const { return expected ? expected->text() : ""; }
};

/// A number that stands by itself in an infix rule or in rule text.
struct literal_head {
  static constexpr part info =
      part{.kind = part_kind::test, .test = test_kind::literal, .name = "literal", .holds_state = true};
  literal expected;
};

/// A number becomes a literal, and a pattern stays as it is.
template <class T>
  requires pattern<T> || std::convertible_to<T, double>
constexpr auto as_pattern(const T& value) {
  if constexpr (pattern<T>) {
    return value;
  } else if constexpr (std::same_as<T, bool>) {
    return expression<literal_head>{{literal::truth(value)}, {}};
  } else {
    return expression<literal_head>{{literal_of(value, 0)}, {}};
  }
}

}  // namespace detail

/// Any constant, even one whose contents cannot be read.
inline constexpr detail::expression<detail::constant_test> constant{};

/// A constant with one element that cannot raise the rank of the result: it has rank 0, or another operand is known to
/// have at least its rank.
constexpr auto scalar() { return detail::compose(detail::scalar_test{}); }

/// Such a constant that equals `number`, or lies within the relative `tolerance`. An integer type must hold the number
/// exactly, and a floating-point type rounds it once; 0 and 0.0 differ from -0.0. In a replacement, a new constant.
template <std::convertible_to<double> Number>
constexpr auto scalar(const Number& number, double tolerance = 0) {
  return detail::compose(detail::scalar_test{detail::literal_of(number, tolerance)});
}

/// A constant of any shape whose elements, one or more, are all `number` in that sense.
template <std::convertible_to<double> Number>
constexpr auto splat(const Number& number, double tolerance = 0) {
  return detail::compose(detail::splat_test{detail::literal_of(number, tolerance)});
}

/// A constant of any shape whose elements are all 0, 0.0 or -0.0.
inline constexpr auto any_zero = detail::compose(detail::splat_test{detail::literal::any_zero()});

/// `scalar(any_zero)` is a zero of either sign that is also a `scalar()`.
constexpr auto scalar(const detail::expression<detail::splat_test>& number) {
  return detail::compose(detail::scalar_test{number.head.expected});
}

/// `splat(any_zero)` is `any_zero`.
constexpr auto splat(const detail::expression<detail::splat_test>& number) { return number; }

}  // namespace npufuse
