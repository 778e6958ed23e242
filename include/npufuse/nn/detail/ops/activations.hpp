// The definitions of Gelu, Swish, HardSwish, Expm1 and Erfc. The bodies are node for node what PyTorch exports, which
// is what ONNX Runtime's fusions look for.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include <npufuse/ir/detail/ops/spelling.hpp>
#include <npufuse/ir/detail/ops/unary.hpp>

namespace npufuse::detail::op_defs {

inline constexpr double gelu_cubic = 0.044715;
inline constexpr double root_of_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

/// The normal distribution function, and the approximation of it that GELU's tanh form uses.
inline double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
inline double tanh_cdf(double x) { return (1 + std::tanh(root_of_two_over_pi * (x + gelu_cubic * x * x * x))) / 2; }

inline bool is_tanh_form(const op_call& call) { return text(call, "approximate") == "tanh"; }

inline inferred infer_gelu(const op_call& call) {
  if (is_tanh_form(call) || text(call, "approximate") == "none") return like_input(call);
  return invalid(call, "approximate is neither none nor tanh");
}

inline evaluated evaluate_gelu(const evaluation& e) {
  if (is_tanh_form(e.call)) return map_reals(e, [](double x, double, double) { return x * tanh_cdf(x); });
  return map_reals(e, [](double x, double, double) { return x * normal_cdf(x); });
}

inline spelled spell_gelu(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const spelling op(call, into, inputs);
  const value x = inputs[0];
  if (!is_tanh_form(call)) {
    const value gate = op("Add", {op("Erf", {op("Div", {x, op.constant(std::numbers::sqrt2)})}), op.constant(1)});
    // Twice a large float16 overflows.
    if (op.element() == element_type::float16) return give({op("Mul", {op("Mul", {x, op.constant(0.5)}), gate})});
    return give({op("Mul", {op("Mul", {x, gate}), op.constant(0.5)})});
  }
  const value half = op("Mul", {x, op.constant(0.5)});
  const value inner = op("Add", {x, op("Mul", {op.power(x, 3), op.constant(gelu_cubic)})});
  const value gate = op("Add", {op("Tanh", {op("Mul", {inner, op.constant(root_of_two_over_pi)})}), op.constant(1)});
  return give({op("Mul", {half, gate})});
}

inline spelled spell_swish(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const spelling op(call, into, inputs);
  const value x = inputs[0];
  const double alpha = real(call, "alpha");
  return give({op("Mul", {x, op("Sigmoid", {alpha == 1 ? x : op("Mul", {x, op.constant(alpha)})})})});
}

inline spelled spell_hard_swish(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const spelling op(call, into, inputs);
  return give({op("Mul", {inputs[0], op.set(op("HardSigmoid", {inputs[0]}), "alpha", 1.0 / 6)})});
}

[[gnu::cold]] inline void define_activation_ops(ir::op_set& ops) {
  ops.define(op_builder("Gelu", 20)
                 .with("approximate", "none")
                 .infer(1, infer_gelu)
                 .evaluate(evaluate_gelu)
                 .body(1, spell_gelu));
  ops.define(op_builder("Swish", 24)
                 .with("alpha", 1.0)
                 .infer(1, like_input)
                 .body(1, spell_swish)
                 .evaluate([](const evaluation& e) {
                   return map_reals(e, [](double x, double alpha, double) { return x * sigmoid(alpha * x); });
                 }));
  ops.define(
      op_builder("HardSwish", 14).infer(1, like_input).body(1, spell_hard_swish).evaluate([](const evaluation& e) {
        return map_reals(e, [](double x, double, double) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); });
      }));
  ops.define(
      op_builder("Expm1", 29).in_ge().ge_signature("x -> y").infer(1, like_input).evaluate([](const evaluation& e) {
        return map_reals(e, [](double x, double, double) { return std::expm1(x); });
      }));
  ops.define(op_builder("Erfc").in_ge().ge_signature("x -> y").infer(1, like_input).evaluate([](const evaluation& e) {
    return map_reals(e, [](double x, double, double) { return std::erfc(x); });
  }));
}

}  // namespace npufuse::detail::op_defs
