// Rules that take ops apart, by torch_npu's formulas. They compute in float32 and round once, and decline float64.
//
//   nf::rewrite(graph, nf::rules(nn::decompose_erf, nn::decompose_gelu()));
//
// The rule for batch normalization is in decompositions_batch_norm.hpp.
#pragma once

#include <array>
#include <cstdint>
#include <numbers>
#include <vector>

#include <npufuse/nn/detail/float32_arithmetic.hpp>
#include <npufuse/pass/decomposition_table.hpp>

namespace npufuse::nn {

/// Whether the exact GELU may be replaced by its faster sigmoid form.
enum class gelu_accuracy : std::uint8_t { exact, fast };

}  // namespace npufuse::nn

namespace npufuse::detail::decomposing {

using infix::gather, infix::length, infix::operator==, infix::operator!=, infix::operator>, infix::operator&&;

/// The absolute error of subtracting two float32 numbers near 1.
inline constexpr double cancellation = 1.2e-7;

template <host G>
real<G> rational_erf(const real<G>& x) {
  constexpr double above[] = {0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.7915060, 29639.384698};
  constexpr double below[] = {1, 31.212858877, 398.56963806, 3023.1248150, 13243.365831, 26267.224157};
  const real<G> z = x.map("Clip", {x.number(-3.92), x.number(3.92)});
  const real<G> t = z * z;
  const real<G> top = z * t.polynomial(above);
  return (top / t.polynomial(below)).within(5e-7);
}

// The sigmoid form of GELU is x * sigmoid(slope * x + cubic * x^3).
inline constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double cubic = slope * 0.044715;

/// exp(-slope * x - cubic * x^3)
template <host G>
real<G> gelu_odds(const real<G>& x, const real<G>& square) {
  return ((square * -cubic - slope) * x).map("Exp");
}

/// Twice the normal distribution function.
template <host G>
real<G> gelu_gate(const real<G>& x) {
  return rational_erf(x * (std::numbers::sqrt2 / 2)) + 1;
}

enum class gelu_form : std::uint8_t { erf, sigmoid, sigmoid_for_erf };

template <host G>
gelu_form choose_form(builder<G>& b, const attribute& approximate, nn::gelu_accuracy accuracy) {
  if (approximate == "tanh") return gelu_form::sigmoid;
  if (approximate.is_unknown()) b.decline("approximate is known");
  if (approximate != "none" && !approximate.is_absent()) reject(b, "approximate is neither none nor tanh");
  return accuracy == nn::gelu_accuracy::fast ? gelu_form::sigmoid_for_erf : gelu_form::erf;
}

template <host G>
real<G> gelu(const real<G>& x, gelu_form form) {
  if (form != gelu_form::erf) return (x / (gelu_odds(x, x * x) + 1)).within(form == gelu_form::sigmoid ? 6e-7 : 4.8e-4);
  const real<G> gate = gelu_gate(x);
  return gate * (x * 0.5);
}

template <host G>
real<G> gelu_derivative(const real<G>& x, gelu_form form) {
  const real<G> square = x * x;
  if (form == gelu_form::erf) {
    const real<G> distribution = gelu_gate(x) * 0.5;
    const real<G> bell = (square * -0.5).map("Exp");
    return distribution + x * (slope / 4) * bell;
  }
  const real<G> p = gelu_odds(x, square);
  const real<G> r = (square * (3 * cubic) + slope) * x;
  const real<G> q = 1 / (p + 1);
  const real<G> t = p * q * r * q;
  // Below about -10, p overflows and q is 0, so t is NaN: use 0 instead. A NaN in x still reaches the result through q.
  const real<G> is_nan = t.map("IsNaN");
  return (is_nan.map("Where", {t.number(0), t}) + q).within(form == gelu_form::sigmoid ? 6e-7 : 8.7e-4);
}

inline constexpr auto x = var<"x">;
inline constexpr auto grad = var<"grad">;
inline constexpr auto weight = var<"weight">;
inline constexpr auto approximate = attr<"approximate">;
inline constexpr auto axis = attr<"axis">;
inline constexpr auto to = attr<"to">;

inline constexpr auto expm1_rule = rule<"DecomposeExpm1">(op<"Expm1">(x)).to([](const auto& m, auto& b) {
  return (widen(m, b, m[x]).map("Exp") - 1).within(cancellation).narrow(m.type(x).element);
});

inline constexpr auto erf_rule = rule<"DecomposeErf">(op<"Erf">(x)).to([](const auto& m, auto& b) {
  return rational_erf(widen(m, b, m[x])).narrow(m.type(x).element);
});

inline constexpr auto erfc_rule = rule<"DecomposeErfc">(op<"Erfc">(x)).to([](const auto& m, auto& b) {
  return (1 - widen(m, b, m[x]).map("Erf")).within(cancellation).narrow(m.type(x).element);
});

constexpr auto gelu_rule(nn::gelu_accuracy accuracy) {
  return rule<"DecomposeGelu">(op<"Gelu">(x).with(approximate)).to([accuracy](const auto& m, auto& b) {
    const gelu_form form = choose_form(b, m[approximate], accuracy);
    return gelu(widen(m, b, m[x]), form).narrow(m.type(x).element);
  });
}

constexpr auto gelu_grad_rule(nn::gelu_accuracy accuracy) {
  return rule<"DecomposeGeluGrad">(op<"GeluGrad">(grad, x).with(approximate)).to([accuracy](const auto& m, auto& b) {
    const gelu_form form = choose_form(b, m[approximate], accuracy);
    const auto derivative = gelu_derivative(widen(m, b, m[x]), form);
    return (widen(m, b, m[grad]) * derivative).narrow(m.type(grad).element);
  });
}

inline constexpr auto softmax_grad_rule =
    rule<"DecomposeSoftmaxGrad">(op<"SoftmaxGrad">(grad, x).with(axis, to))
        .when("the axis and the result's type are known",
              [](const auto& m) { return m[axis].as_int() && !m[to].is_unknown(); })
        .to([](const auto& m, auto& b) {
          const auto y = widen(m, b, m[x]);
          const auto p = widen(m, b, m[grad]) * y;
          const auto wanted = m[to].as_int();
          return (p - y * p.along("ReduceSum", {*m[axis].as_int()}))
              .narrow(wanted ? static_cast<element_type>(*wanted) : m.type(grad).element);
        });

inline constexpr auto output_mask = attr<"output_mask">;
inline constexpr auto ConvolutionBackward =
    op<"ConvolutionBackward">.with(output_mask, attr<"strides">, attr<"pads">, attr<"dilations">,
                                   attr<"output_padding">, attr<"group">, attr<"transposed">);
inline constexpr auto backward = named<"backward">(ConvolutionBackward(grad, x, weight));

/// Splits off the bias gradient. The remaining node does not compute one, so the rule does not apply to it again.
inline constexpr auto convolution_backward_rule =
    rule<"DecomposeConvolutionBackward">(roots(backward, output<1>(backward), output<2>(backward)))
        .when("the bias gradient is wanted", length(output_mask) == 3 && gather(output_mask, 2) != 0)
        .when("the rank is known", infix::rank(grad) > 2)
        .to([](const auto& m, auto& b) {
          const auto sum = widen(m, b, m[grad]).along("ReduceSum", axes_around_channels(*m.type(grad).rank()), 0);
          const auto grad_bias = sum.narrow(m.type(grad).element);
          std::vector<std::int64_t> mask = *m[output_mask].as_ints();
          mask[2] = 0;
          if (mask[0] == 0 && mask[1] == 0) {
            const auto nothing = [&] { return b.constant(tensor::from_bytes(m.type(grad).element, {0}, {})); };
            return std::array{nothing(), nothing(), grad_bias};
          }
          const auto rest = b.op("ConvolutionBackward", {m[grad], m[x], m[weight]},
                                 {{"output_mask", mask},
                                  {"strides", m[attr<"strides">]},
                                  {"pads", m[attr<"pads">]},
                                  {"dilations", m[attr<"dilations">]},
                                  {"output_padding", m[attr<"output_padding">]},
                                  {"group", m[attr<"group">]},
                                  {"transposed", m[attr<"transposed">]}});
          rest.output(2);  // the op always has three results
          return std::array{rest, rest.output(1), grad_bias};
        });

}  // namespace npufuse::detail::decomposing

namespace npufuse::nn {

/// Expm1 as `exp(x) - 1`.
inline constexpr auto decompose_expm1 = npufuse::detail::decomposing::expm1_rule;
/// Erf as a ratio of polynomials.
inline constexpr auto decompose_erf = npufuse::detail::decomposing::erf_rule;
/// Erfc as `1 - erf(x)`.
inline constexpr auto decompose_erfc = npufuse::detail::decomposing::erfc_rule;
/// SoftmaxGrad as `p - y * sum(p)`, with `p = grad * y`.
inline constexpr auto decompose_softmax_grad = npufuse::detail::decomposing::softmax_grad_rule;
/// Takes the bias gradient out of ConvolutionBackward, as a sum.
inline constexpr auto decompose_convolution_backward = npufuse::detail::decomposing::convolution_backward_rule;

/// Gelu in its erf form, or in its sigmoid form for `approximate="tanh"` and for `gelu_accuracy::fast`.
constexpr auto decompose_gelu(gelu_accuracy accuracy = gelu_accuracy::exact) {
  return npufuse::detail::decomposing::gelu_rule(accuracy);
}
/// GeluGrad as the derivative of the same form.
constexpr auto decompose_gelu_grad(gelu_accuracy accuracy = gelu_accuracy::exact) {
  return npufuse::detail::decomposing::gelu_grad_rule(accuracy);
}

}  // namespace npufuse::nn
