// The definitions of the PyTorch ops that decompositions take apart: GeluGrad, SoftmaxGrad, ConvolutionBackward and
// BatchNorm. Each is evaluated by its mathematics, so that it can judge the formula that replaces it.
#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/reductions.hpp>
#include <npufuse/ir/detail/ops/windows.hpp>
#include <npufuse/nn/detail/ops/activations.hpp>

namespace npufuse::detail::op_defs {

inline double gelu_slope(double x, bool tanh_form) {
  if (!tanh_form) return normal_cdf(x) + x * std::exp(-x * x / 2) * root_of_two_over_pi / 2;
  const double cdf = tanh_cdf(x);
  return cdf + 2 * cdf * (1 - cdf) * x * root_of_two_over_pi * (1 + 3 * gelu_cubic * x * x);
}

inline inferred infer_gelu_grad(const op_call& call) {
  const inferred valid = infer_gelu(call);
  return valid ? infer_arithmetic(call) : valid;
}

inline evaluated evaluate_gelu_grad(const evaluation& e) {
  const bool tanh_form = is_tanh_form(e.call);
  numbers grad = e.reals(0, e.shape());
  const numbers x = e.reals(1, e.shape());
  for (std::size_t i = 0; i < x.size(); ++i) grad[i] *= gelu_slope(x[i], tanh_form);
  return e.give(grad);
}

inline inferred infer_softmax_grad(const op_call& call) {
  if (contradict(call.type(0), call.type(1))) return invalid(call, "the operands differ in type or shape");
  const inferred valid = infer_along_axis(call);
  return valid ? typed(element_in(call, "to", first_known_element(call)), call.type(0).shape) : valid;
}

inline evaluated evaluate_softmax_grad(const evaluation& e) {
  const std::size_t axis = axis_in(integer(e.call, "axis"), e.shape().size()).value_or(0);
  const groups row(e.shape(), axis, axis + 1);
  numbers grad = e.reals(0);
  const numbers y = e.reals(1);
  numbers expected(row.count());
  for (std::size_t i = 0; i < y.size(); ++i) expected[row[i]] += grad[i] * y[i];
  for (std::size_t i = 0; i < y.size(); ++i) grad[i] = y[i] * (grad[i] - expected[row[i]]);
  return e.give(grad);
}

/// Inputs (grad_output, input, weight); results the gradients of input, weight and bias, empty where not asked for.
inline inferred infer_convolution_backward(const op_call& call) {
  const integers wanted = list(call, "output_mask");
  if (wanted.size() != 3) return invalid(call, "output_mask does not have three values");
  inferred forward = convolved(call, call.type(0).element, call.type(1), call.type(2), flag(call, "transposed"));
  if (!forward) return forward;
  const auto& shape = call.type(0).shape;
  if (contradict(forward->front(), call.type(0)) || (shape && shape->size() < 3)) return bad_shapes(call);
  std::vector<tensor_type> types{call.type(1), call.type(2), {call.type(0).element, dims{shape ? (*shape)[1] : dim{}}}};
  for (std::size_t i = 0; i < 3; ++i) {
    if (wanted[i] == 0) types[i].shape = dims{0};
  }
  return types;
}

inline evaluated evaluate_convolution_backward(const evaluation& e) {
  const integers wanted = list(e.call, "output_mask");
  const bool is_transposed = flag(e.call, "transposed");
  const auto operand = [&](std::size_t i) { return convolution::operand{e.input(i).shape(), e.reals(i)}; };
  numbers grads[3];
  for (std::size_t i = 0; i < 2; ++i) {
    if (wanted[i] == 0) continue;
    convolution conv{operand(is_transposed ? 0 : 1), operand(2), operand(is_transposed ? 1 : 0)};
    convolution::operand& target = i == 1 ? conv.w : is_transposed ? conv.y : conv.x;
    conv.solve(e.call, target);
    grads[i] = std::move(target.values);
  }
  if (wanted[2] != 0) grads[2] = channels_of(e.input(0).shape()).sums(e.reals(0));
  return e.give_all({&grads[0], &grads[1], &grads[2]});
}

inline inferred infer_torch_batch_norm(const op_call& call) {
  const bool training = flag(call, "training");
  const bool is_empty = volume(call.type(0)) == 0;
  if (!training && !is_empty && !(call.has(3) && call.has(4)))
    return invalid(call, "inference needs the running statistics");
  const auto shape = call.type(0).static_shape();
  if (training && shape && !is_empty && shape->size() > 1 && element_count(*shape) == (*shape)[1]) {
    return invalid(call, "training needs more than one value for each channel");
  }
  return infer_batch_norm(call);
}

[[gnu::cold]] inline void define_training_ops(ir::op_set& ops) {
  ops.define(op_builder("GeluGrad").with("approximate", "none").infer(2, infer_gelu_grad).evaluate(evaluate_gelu_grad));
  ops.define(op_builder("SoftmaxGrad")
                 .with("axis", -1)
                 .with({"to"})
                 .infer(2, infer_softmax_grad)
                 .evaluate(evaluate_softmax_grad));
  ops.define(op_builder("ConvolutionBackward")
                 .with({"strides", "pads", "dilations", "output_padding"})
                 .with("group", 1)
                 .with("transposed", false)
                 .with("output_mask", integers{1, 1, 1})
                 .infer(3, infer_convolution_backward)
                 .evaluate(evaluate_convolution_backward)
                 .cost([](const op_call& call, std::span<const tensor_type>) {
                   return 2 * volume(call.type(flag(call, "transposed") ? 1 : 0)) * volume(call.type(2), 1);
                 }));
  ops.define(op_builder("BatchNorm")
                 .with("training", false)
                 .with("momentum", 0.1)
                 .with("epsilon", 1e-5)
                 .infer(1, infer_torch_batch_norm)
                 .evaluate([](const evaluation& e) {
                   return batch_norm(e, {flag(e.call, "training"), real(e.call, "momentum"), true});
                 }));
}

}  // namespace npufuse::detail::op_defs
