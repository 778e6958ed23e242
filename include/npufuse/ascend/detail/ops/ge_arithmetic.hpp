// GE's activations, and its other ops that compute element by element or along axes.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <npufuse/ascend/detail/ops/ge_op.hpp>
#include <npufuse/ir/detail/ops/reductions.hpp>
#include <npufuse/nn/detail/ops/activations.hpp>

namespace npufuse::detail::op_defs {

inline std::int64_t bias_axis(const op_call& call) { return text(call, "data_format").starts_with("NC") ? 1 : -1; }

inline inferred infer_bias_add(const op_call& call) {
  const auto& shape = call.type(0).shape;
  const auto axis = shape ? axis_in(bias_axis(call), shape->size()) : std::nullopt;
  if (shape && (!axis || !may_be_vector(call, 1, (*shape)[*axis]))) return bad_shapes(call);
  return like_input(call);
}
inline evaluated evaluate_bias_add(const evaluation& e) {
  const std::size_t stride = to_index(strides_of(e.shape())[*axis_in(bias_axis(e.call), e.shape().size())]);
  const numbers bias = e.reals(1);
  numbers y = e.reals(0);
  for (std::size_t i = 0; i < y.size(); ++i) y[i] += bias[i / stride % bias.size()];
  return e.give(y);
}

inline inferred infer_swi_glu(const op_call& call) {
  tensor_type type = call.type(0);
  if (!type.shape) return shaped(call);
  const auto axis = axis_in(integer(call, "dim"), type.shape->size());
  if (!axis || (*type.shape)[*axis].size() % 2 == 1) return bad_axis(call);
  (*type.shape)[*axis] = dim_algebra{call.facts}.quotient((*type.shape)[*axis], 2);
  return std::vector{type};
}
inline evaluated evaluate_swi_glu(const evaluation& e) {
  const integers strides = strides_of(e.input(0).shape());
  const std::size_t axis = *axis_in(integer(e.call, "dim"), strides.size());
  const numbers x = e.reals(0);
  numbers y;
  for (const std::size_t at : walk(e.shape(), strides))
    y.push_back(x[at] * sigmoid(x[at]) * x[at + to_index(e.shape()[axis] * strides[axis])]);
  return e.give(y);
}

inline evaluated evaluate_softmax_v2(const evaluation& e) {
  const auto marks = axis_marks(list(e.call, "axes"), e.shape().size());
  if (!marks) return bad_axis(e.call);
  numbers y = e.reals(0);
  log_softmax(y, groups(e.shape(), *marks));
  for (double& logarithm : y) logarithm = std::exp(logarithm);
  return e.give(y);
}

inline inferred infer_mean_with_cast(const op_call& call) {
  const element_type element = call["dtype"] == ge_undefined_type ? call.type(0).element : ge_element(call["dtype"]);
  const auto axes = integers_of(call, 1);
  if (!call.type(0).shape || !axes) return typed(element);
  const auto marks = reduction_marks(call, *axes, call.type(0).shape->size());
  return marks ? typed(element, reduced(*call.type(0).shape, *marks, flag(call, "keep_dims"))) : bad_axis(call);
}
inline evaluated evaluate_mean_with_cast(const evaluation& e) {
  const integers& shape = e.input(0).shape();
  return e.give(groups(shape, *reduction_marks(e.call, e.wholes(1), shape.size()))
                    .means(rounded(e.results[0].element(), e.reals(0))));
}

/// PReLU's weights are one number or one for each channel, which is dim 1, or else they broadcast from the right.
inline integers prelu_weight_shape(const integers& weights, std::size_t rank) {
  if (weights.size() != 1 || rank < 2) return weights;
  integers shape(rank - 1, 1);
  shape[0] = weights[0];
  return shape;
}
inline inferred infer_prelu_grad(const op_call& call) {
  if (call.definition.name == "PReluGradReduce") return std::vector{call.type(2)};
  return std::vector{call.type(1), call.type(call.definition.name == "PReluGrad" ? 2 : 1)};
}
inline evaluated evaluate_prelu_grad(const evaluation& e) {
  const integers& shape = e.input(1).shape();
  const integers weight_shape = prelu_weight_shape(e.input(2).shape(), shape.size());
  const bool only_reduces = e.call.definition.name == "PReluGradReduce";
  if (e.input(0).shape() != shape || (only_reduces && e.input(3).shape() != shape) ||
      !may_fit(dims(weight_shape.begin(), weight_shape.end()), e.call.type(1).shape))
    return bad_shapes(e.call);
  const offsets channel = spread(weight_shape, shape);
  const numbers features = e.reals(1);
  const numbers weights = e.reals(2);
  numbers dx = e.reals(0);
  numbers update(dx.size());
  for (std::size_t i = 0; i < dx.size(); ++i) {
    if (features[i] > 0) continue;
    update[i] = features[i] * dx[i];
    dx[i] *= weights[channel[i]];
  }
  if (e.call.definition.name == "PReluGradUpdate") return e.give_all({&dx, &update});
  update = only_reduces ? e.reals(3) : rounded(e.input(1).element(), update);
  numbers da(weights.size());
  for (std::size_t i = 0; i < update.size(); ++i) da[channel[i]] += update[i];
  return only_reduces ? e.give(da) : e.give_all({&dx, &da});
}

[[gnu::cold]] inline void define_ge_arithmetic_ops(ir::op_set& ops) {
  ops.define(ge_op("Rsqrt", "x -> y", 1, like_input, [](const evaluation& e) {
    return map_reals(e, [](double x, double, double) { return 1 / std::sqrt(x); });
  }));
  ops.define(ge_op("Square", "x -> y", 1, like_input,
                   [](const evaluation& e) { return map_reals(e, [](double x, double, double) { return x * x; }); }));
  ops.define(ge_op("ge::Gelu", "x -> y", 1, like_input, evaluate_gelu));
  ops.define(ge_op("GeluV2", "x -> y {approximate}", 1, infer_gelu, evaluate_gelu).with("approximate", "none"));
  const auto swish = [](const evaluation& e) {
    return map_reals(e, [](double x, double scale, double) { return x * sigmoid(scale * x); });
  };
  ops.define(ge_op("ge::Swish", "x -> y {scale}", 1, like_input, swish).with("scale", 1.0));
  ops.define(ge_op("SwiGlu", "x -> y {dim}", 1, infer_swi_glu, evaluate_swi_glu).with("dim", -1));
  const auto softmax = [](const op_call& call) {
    return flag(call, "half_to_float") ? typed(element_type::float32, call.type(0).shape) : like_input(call);
  };
  ops.define(ge_op("SoftmaxV2", "x -> y {axes, half_to_float}", 1, softmax, evaluate_softmax_v2)
                 .with("axes", integers{-1})
                 .with("half_to_float", false));
  ops.define(
      ge_op("BiasAdd", "x, bias -> y {data_format}", 2, infer_bias_add, evaluate_bias_add).with("data_format", "NHWC"));
  ops.define(ge_op("ReduceMeanWithCast", "x, axes -> y {keep_dims, noop_with_empty_axes, dtype: dtype}", 2,
                   infer_mean_with_cast, evaluate_mean_with_cast)
                 .with("keep_dims", false)
                 .with("noop_with_empty_axes", true)
                 .with("dtype", ge_undefined_type));
  ops.define(ge_op("PReluGrad", "grads, features, weights -> dx, da", 3, infer_prelu_grad, evaluate_prelu_grad));
  ops.define(
      ge_op("PReluGradUpdate", "grads, features, weights -> dx, update", 3, infer_prelu_grad, evaluate_prelu_grad));
  ops.define(
      ge_op("PReluGradReduce", "grads, features, weights, update -> da", 4, infer_prelu_grad, evaluate_prelu_grad));
}

}  // namespace npufuse::detail::op_defs
