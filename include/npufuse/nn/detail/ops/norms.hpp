// The definitions of LayerNormalization and RMSNormalization.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/spelling.hpp>

namespace npufuse::detail::op_defs {

/// RMSNormalization is LayerNormalization that does not subtract the mean.
inline bool is_centred(const op_call& call) { return call.definition.name.ends_with("LayerNormalization"); }

/// Whether a norm can be taken of `shape`, with the inputs from `first_weight` on as its scale and bias.
inline result<> check_norm(const op_call& call, const std::optional<dims>& shape, std::size_t first_weight) {
  if (shape && !axis_in(integer(call, "axis"), shape->size())) return bad_axis(call);
  for (std::size_t i = first_weight; i < call.inputs.size(); ++i) {
    if (!may_fit(call.type(i).shape, shape)) return invalid(call, "the scale or the bias does not fit the data");
  }
  return {};
}

inline inferred infer_norm(const op_call& call) {
  std::optional<dims> shape = call.type(0).shape;
  if (const auto valid = check_norm(call, shape, 1); !valid) return valid.error();
  inferred types = typed(is_centred(call) ? first_known_element(call) : call.type(1).element, shape);
  if (call.results == 1) return types;
  for (std::size_t i = shape ? axis_in(integer(call, "axis"), shape->size()).value_or(0) : 0;
       shape && i < shape->size(); ++i) {
    (*shape)[i] = 1;
  }
  const element_type stash = element_in(call, "stash_type");
  return also(also(std::move(types), stash, shape), stash, shape);
}

struct normalised {
  numbers y;
  numbers mean;
  numbers inverse_deviation;
};

inline normalised normalise(const evaluation& e, numbers x, std::size_t first_weight) {
  const integers& shape = e.shape();
  const groups row(shape, axis_in(integer(e.call, "axis"), shape.size()).value_or(0), shape.size());
  numbers mean = is_centred(e.call) ? row.means(x) : numbers(row.count());
  for (std::size_t i = 0; i < x.size(); ++i) x[i] -= mean[row[i]];
  numbers inverse = row.mean_squares(x);
  const double epsilon = real(e.call, "epsilon");
  for (double& variance : inverse) variance = 1 / std::sqrt(variance + epsilon);
  const numbers scale = e.reals(first_weight, shape);
  const numbers bias = e.reals(first_weight + 1, shape);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = x[i] * inverse[row[i]] * scale[i] + bias[i];
  return {std::move(x), std::move(mean), std::move(inverse)};
}

inline evaluated evaluate_norm(const evaluation& e) {
  const normalised made = normalise(e, e.reals(0), 1);
  return e.give_all({&made.y, &made.mean, &made.inverse_deviation});
}

/// Node for node what PyTorch exports, which is what ONNX Runtime's fusions look for.
inline spelled spell_norm(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const auto rank = call.type(0).rank();
  std::int64_t axis = integer(call, "axis");
  if (axis >= 0 && rank) axis -= to_signed(*rank);
  if (axis >= 0 || axis < -longest_list) return invalid(call, "the axis is out of range, or the rank is unknown");
  integers axes;
  while (axis < 0) axes.push_back(axis++);

  const spelling data(call, into, inputs);
  const spelling op = data.in(element_in(call, "stash_type", element_type::float32));
  const value x = op.from(data, inputs[0]);
  const value mean = is_centred(call) ? op("ReduceMean", {x, op.list(axes)}) : value{};
  const value centred = is_centred(call) ? op("Sub", {x, mean}) : x;
  const value variance = op("ReduceMean", {op.power(centred, 2), op.list(axes)});
  const value deviation = op("Sqrt", {op("Add", {variance, op.constant(real(call, "epsilon"))})});
  const element_type scale = call.type(1).element;
  const spelling out = scale == element_type::unknown ? data : spelling(into, scale, inputs[1]);
  const value scaled = out("Mul", {out.from(op, op("Div", {centred, deviation})), inputs[1]});
  const value y = call.has(2) ? out("Add", {scaled, inputs[2]}) : scaled;
  if (call.results == 1 || !is_centred(call)) return give({y});
  const spelling stash(into, element_in(call, "stash_type", element_type::float32), x);
  return give({y, stash.from(op, mean), stash.from(op, op("Reciprocal", {deviation}))});
}

/// An op with the attributes of ONNX's LayerNormalization.
inline op_builder norm_op(const char* name, int onnx_since = 0) {
  return op_builder(name, onnx_since).with("axis", -1).with("epsilon", 1e-5).with("stash_type", 1);
}

[[gnu::cold]] inline void define_norm_ops(ir::op_set& ops) {
  ops.define(norm_op("LayerNormalization", 17).infer(2, infer_norm).evaluate(evaluate_norm).body(3, spell_norm));
  ops.define(norm_op("RMSNormalization", 23).infer(2, infer_norm).evaluate(evaluate_norm).body(2, spell_norm));
}

}  // namespace npufuse::detail::op_defs
