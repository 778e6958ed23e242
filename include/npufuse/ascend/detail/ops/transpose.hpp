// The definition of GE's Transpose, which takes its permutation as an input.
#pragma once

#include <utility>

#include <npufuse/ascend/detail/ops/ge_op.hpp>
#include <npufuse/ir/detail/ops/movement.hpp>

namespace npufuse::detail::op_defs {

inline inferred infer_ge_transpose(const op_call& call) {
  const auto perm = integers_of(call, 1);
  return perm ? permuted(call, *perm) : same_rank(call);
}

[[gnu::cold]] inline void define_ge_transpose(ir::op_set& ops) {
  constexpr op_builder::evaluate_function move = [](const evaluation& e) { return transposed(e, e.wholes(1)); };
  ir::op_definition made = op_builder("ge::Transpose")
                               .in_ge("Transpose")
                               .ge_signature("x, perm -> y")
                               .infer(2, infer_ge_transpose)
                               .evaluate(move);
  // `evaluate_ge_op` reads narrow types, but takes no empty tensor.
  made.evaluate = [plain = made.evaluate](const op_call& call) {
    return byte_size(call.type(0).element) == 0 ? evaluate_ge_op(call, 1, move) : plain(call);
  };
  ops.define(std::move(made));
}

}  // namespace npufuse::detail::op_defs
