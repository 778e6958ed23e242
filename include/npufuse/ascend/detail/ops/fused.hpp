// The definitions of the Ascend ops that fuse several others: SoftmaxGradExt, and a norm with its residual Add.
#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/spelling.hpp>
#include <npufuse/kernels/softmax_grad.hpp>
#include <npufuse/nn/detail/ops/norms.hpp>

namespace npufuse::detail::op_defs {

/// What a kernel wrote, or why it did not.
inline evaluated from_kernel(const evaluation& e, const result<>& done, const numbers& values) {
  return done ? e.give(values) : invalid(e.call, done.error().message);
}

inline evaluated evaluate_softmax_grad_ext(const evaluation& e) {
  const dims shape(e.shape().begin(), e.shape().end());
  if (!may_fit(e.input(1).type().shape, shape) || !may_fit(e.input(2).type().shape, shape)) return bad_shapes(e.call);
  numbers y(e.size());
  const auto done = kernels::softmax_grad_ext<double>(e.reals(0), e.reals(1, e.shape()), e.reals(2, e.shape()), y,
                                                      {.shape = e.shape(), .axis = integer(e.call, "axes")});
  return from_kernel(e, done, y);
}

/// Like the device, it computes in float32, and keeps the summed dim whatever `keep_dims` says.
inline spelled spell_softmax_grad_ext(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const spelling data(call, into, inputs);
  const spelling op = data.widened();
  const value grad = op.from(data, inputs[0]);
  const value y = op.from(data, inputs[1]);
  const value sum = op("ReduceSum", {op("Mul", {grad, y}), op.list({integer(call, "axes")})});
  return give({data.from(op, op("Mul", {op("Mul", {op.from(data, inputs[2]), y}), op("Sub", {grad, sum})}))});
}

/// Inputs (a, b, scale, bias); results the norm of a + b, then a + b.
inline inferred infer_add_norm(const op_call& call) {
  inferred sum = broadcast_inputs(call, first_known_element(call), 2);
  if (!sum) return sum;
  const tensor_type type = sum->front();
  if (const auto valid = check_norm(call, type.shape, 2); !valid) return valid.error();
  return also(typed(is_centred(call) ? type.element : call.type(2).element, type.shape), type.element, type.shape);
}

inline evaluated evaluate_add_norm(const evaluation& e) {
  numbers sum = e.reals(0, e.shape());
  const numbers other = e.reals(1, e.shape());
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += other[i];
  // The norm is that of the second result, so it sees the sum as rounded.
  sum = tensor::from_numbers(e.input(0).element(), e.shape(), sum).numbers().value_or(sum);
  const normalised made = normalise(e, sum, 2);
  return e.give_all({&made.y, &sum});
}

inline spelled spell_add_norm(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const value sum = into.add("Add", {inputs[0], inputs[1]});
  std::vector<value> operands(inputs.begin() + 1, inputs.end());
  operands[0] = sum;
  const ir::node norm = into.add_node(is_centred(call) ? "LayerNormalization" : "RMSNormalization", operands);
  for (const ir::attribute_definition& declared : call.definition.attributes) {
    into.set_attribute(norm, declared.name, call[declared.name]);
  }
  return give({into.outputs(norm)[0], sum});
}

[[gnu::cold]] inline void define_fused_ascend_ops(ir::op_set& ops) {
  ops.define(op_builder("SoftmaxGradExt")
                 .in_ge()
                 .with("axes", 1)
                 .with("keep_dims", true)
                 .infer(3, like_input, true)
                 .evaluate(evaluate_softmax_grad_ext)
                 .body(spell_softmax_grad_ext));
  for (const char* name : {"AddLayerNormalization", "AddRMSNormalization"}) {
    ops.define(norm_op(name).infer(3, infer_add_norm).evaluate(evaluate_add_norm).body(spell_add_norm));
  }
}

}  // namespace npufuse::detail::op_defs
