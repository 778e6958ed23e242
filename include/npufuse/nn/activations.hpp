// Gelu, Swish and HardSwish, from the arithmetic that exporters write for them. Each is `x` times a gate.
//
//   nf::rewrite(graph, nf::rules(nn::fuse_gelu, nn::fuse_swish));
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include <npufuse/nn/detail/common_ops.hpp>
#include <npufuse/nn/detail/ge_spelling.hpp>
#include <npufuse/nn/detail/target.hpp>

namespace npufuse::nn::detail::activations {

using namespace common_ops;
using infix::abs, infix::operator*, infix::operator-, infix::operator<=;

inline constexpr auto x = var<"x">;
/// The bodies that ONNX gives its own functions add with Sum.
inline constexpr auto Plus = commutative<"Add", "Sum">;

/// The tolerance for irrational constants, which models give to five digits or more. A 16-bit constant is less precise
/// than that, and matches by being its type's nearest value.
inline constexpr double five_digits = 1e-5;
constexpr auto about(double number) { return scalar(number, five_digits); }

/// `x * gate / divisor`, in any order and grouping.
constexpr auto gated(pattern auto gate, double divisor) {
  const auto by = scalar(divisor);
  return through(
      either(Product(x, link, about(1 / divisor)), Div(Mul(x, link), by), Mul(x, Div(link, by)), Mul(Div(x, by), link)),
      gate);
}

inline constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double cubic = 0.044715;
constexpr auto square_times(double k) { return either(Mul(about(k), Pow(x, scalar(2))), Product(about(k), x, x)); }
constexpr auto cube_times(double k) {
  return either(Mul(about(k), Pow(x, scalar(3))), Product(about(k), x, x, x), Product(about(k), x, Pow(x, scalar(2))));
}

inline constexpr auto by_erf =
    op<"Erf">(either(Div(x, about(std::numbers::sqrt2)), Mul(x, about(1 / std::numbers::sqrt2))));
/// `slope * (x + cubic * x^3)`, with `x` or the slope inside or outside the bracket.
inline constexpr auto by_tanh = named<"tanh">(op<"Tanh">(either(
    Mul(about(slope), Plus(x, cube_times(cubic))), Product(about(slope), x, Add(scalar(1), square_times(cubic))),
    Add(Mul(about(slope), x), cube_times(slope* cubic)), Mul(x, Add(about(slope), square_times(slope* cubic))))));

inline constexpr auto half_x = Mul(x, scalar(0.5));
inline constexpr auto gelu =
    through(either(gated(Plus(link, scalar(1)), 2), Mul(x, Add(Mul(link, scalar(0.5)), scalar(0.5))),
                   Add(half_x, Mul(half_x, link))),
            either(by_erf, by_tanh));

/// `erfc(-x / sqrt(2))`, which is `1 + erf(x / sqrt(2))`. ONNX has no Erfc, so exporters write `1 - erf`.
inline constexpr auto Neg = op<"Neg">;
constexpr auto over_root_two(pattern auto of, double sign) {
  return through(either(Div(link, about(sign * std::numbers::sqrt2)), Mul(link, about(sign / std::numbers::sqrt2))),
                 of);
}
inline constexpr auto by_erfc =
    through(either(Sub(scalar(1), op<"Erf">(link)), op<"Erfc">(link)),
            either(over_root_two(Neg(x), 1), over_root_two(x, -1), Neg(over_root_two(x, 1))));

attribute form_of(const auto& m) { return m.has(by_tanh) ? attribute("tanh") : attribute{}; }

// clang-format off
inline constexpr auto fuse_gelu = rules(
    rule<"Gelu">(gelu)
        .when(worth_making, [](const auto& m) {
          return is_worth_making(m, "Gelu", std::vector{m[x]}, {{"approximate", form_of(m)}}); })
        .to([](const auto& m, auto& b) { return make_gelu(m.graph(), b, m[x], form_of(m)); }),
    rule<"GeluByErfc">(gated(by_erfc, 2))
        .to([](const auto& m, auto& b) { return make_gelu(m.graph(), b, m[x], {}); }));
// clang-format on

inline constexpr auto steepness = named<"steepness">(scalar());
inline constexpr auto swish =
    either(Mul(x, op<"Sigmoid">(maybe(Mul(link, steepness), x))), Div(x, Add(scalar(1), op<"Exp">(op<"Neg">(x)))));

attribute alpha_of(const auto& m) { return m.has(steepness) ? attribute(number_or(m, steepness, 1)) : attribute{}; }

// clang-format off
inline constexpr auto fuse_swish = rule<"Swish">(swish)
    .when(worth_making, [](const auto& m) { return is_worth_making(m, "Swish", std::vector{m[x]}, {{"alpha", alpha_of(m)}}); })
    .to([](const auto& m, auto& b) { return make_swish(m.graph(), b, m[x], alpha_of(m)); });
// clang-format on

inline constexpr auto alpha = attr<"alpha">;
inline constexpr auto three = named<"three">(scalar(3));
inline constexpr auto relu6 = either(op<"Clip">(link, scalar(any_zero), scalar(6)), op<"Relu6">(link),
                                     commutative<"Min">(op<"Relu">(link), scalar(6)));

// clang-format off
inline constexpr auto fuse_hard_swish = rules(
    rule<"HardSwish">(Mul(x, op<"HardSigmoid">(x).with(alpha, attr<"beta"> == 0.5)))
        .when("alpha is a sixth", abs(alpha * 6 - 1) <= five_digits)
        .when(worth_making, [](const auto& m) { return is_worth_making(m, "HardSwish", std::vector{m[x]}); })
        .to(op<"HardSwish">(x)),
    rule<"ClippedHardSwish">(gated(through(relu6, Add(x, three)), 6))
        // Clip also takes types, such as integers, for which runtimes have no HardSwish.
        .when("the data is float32 or float16", [](const auto& m) {
          const element_type element = m.constant(three)->element();
          return element == element_type::float32 || element == element_type::float16; })
        .to(op<"HardSwish">(x)));
// clang-format on

}  // namespace npufuse::nn::detail::activations

namespace npufuse::nn {

/// Makes Gelu from its erf, erfc and tanh forms.
using detail::activations::fuse_gelu;
/// Makes Swish from `x sigmoid(alpha x)` or `x / (1 + exp(-x))`.
using detail::activations::fuse_swish;
/// Makes HardSwish from its HardSigmoid and Clip forms.
using detail::activations::fuse_hard_swish;

}  // namespace npufuse::nn
