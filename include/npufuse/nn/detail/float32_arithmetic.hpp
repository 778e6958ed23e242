// Staging float32 arithmetic with operators, so that a decomposition reads as its formula.
//
//   const auto x = widen(m, b, m[input]);
//   return (x.map("Exp") - 1).narrow(m.type(input).element);
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail::decomposing {

/// Float64 would lose digits to the formulas, and other types have none.
constexpr bool can_promote(element_type element) { return is_floating(element) && element != element_type::float64; }
inline constexpr std::string_view promotable = "the data is float32, float16 or bfloat16";

/// A float32 value in a replacement. Its members are not inlined, which keeps long formulas quick to compile.
template <host G>
struct real {
  builder<G>* b;
  operand<G> held;

  [[gnu::noinline]] real map(std::string_view op, std::initializer_list<real> others = {}) const {
    std::vector<operand<G>> inputs{held};
    for (const real& other : others) inputs.push_back(other.held);
    return {b, b->op(op, inputs)};
  }
  [[gnu::noinline]] real number(double x) const { return {b, b->constant(tensor::scalar(element_type::float32, x))}; }
  [[gnu::noinline]] real along(std::string_view op, const std::vector<std::int64_t>& axes,
                               attribute keepdims = {}) const {
    if (axes.empty()) return *this;
    const auto list = b->constant(tensor::from_integers(element_type::int64, {std::ssize(axes)}, axes));
    return {b, b->op(op, {held, list}, {{"keepdims", keepdims}})};
  }
  [[gnu::noinline]] real cast(element_type to) const { return {b, b->op("Cast", {held}, {{"to", to}})}; }
  operand<G> narrow(element_type to) const { return to == element_type::float32 ? held : cast(to).held; }
  real within(double bound) const { return {b, held.within(bound)}; }

  /// By Horner's rule, from the highest power down.
  [[gnu::noinline]] real polynomial(std::span<const double> coefficients) const {
    real sum = (coefficients[0] == 1 ? *this : *this * coefficients[0]) + coefficients[1];
    for (const double coefficient : coefficients.subspan(2)) sum = sum * *this + coefficient;
    return sum;
  }

  friend real operator+(const real& x, const real& y) { return x.map("Add", {y}); }
  friend real operator-(const real& x, const real& y) { return x.map("Sub", {y}); }
  friend real operator*(const real& x, const real& y) { return x.map("Mul", {y}); }
  friend real operator/(const real& x, const real& y) { return x.map("Div", {y}); }
  friend real operator+(const real& x, double y) { return x + x.number(y); }
  friend real operator-(const real& x, double y) { return x - x.number(y); }
  friend real operator*(const real& x, double y) { return x * x.number(y); }
  friend real operator-(double x, const real& y) { return y.number(x) - y; }
  friend real operator/(double x, const real& y) { return y.number(x) / y; }
};

/// A matched value in float32. If it cannot be promoted, the rule declines.
template <host G>
real<G> widen(const auto& m, builder<G>& b, const value_t<G>& given) {
  const element_type element = m.type(given).element;
  if (!can_promote(element)) b.decline(promotable);
  const real<G> x{&b, given};
  return element == element_type::float32 ? x : x.cast(element_type::float32);
}

/// Every axis but that of the channels.
inline std::vector<std::int64_t> axes_around_channels(std::size_t rank) {
  std::vector<std::int64_t> axes{0};
  while (axes.size() + 1 < rank) axes.push_back(std::ssize(axes) + 1);
  return axes;
}

}  // namespace npufuse::detail::decomposing
