// The definition of GE's Transpose, which takes its permutation as an input.
#pragma once

#include <npufuse/ir/detail/ops/movement.hpp>
#include <npufuse/ir/detail/ops/op_builder.hpp>

namespace npufuse::detail::op_defs {

inline inferred infer_ge_transpose(const op_call& call) {
  const auto perm = integers_of(call, 1);
  return perm ? permuted(call, *perm) : same_rank(call);
}

[[gnu::cold]] inline void define_ge_transpose(ir::op_set& ops) {
  ops.define(op_builder("ge::Transpose")
                 .in_ge("Transpose")
                 .ge_signature("x, perm -> y")
                 .infer(2, infer_ge_transpose)
                 .evaluate([](const evaluation& e) { return transposed(e, e.wholes(1)); }));
}

}  // namespace npufuse::detail::op_defs
