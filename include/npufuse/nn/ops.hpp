// The ops that the portable fusions make and that decompositions take apart. Their bodies use the standard ops.
//
//   ir::define_standard_ops(ops);
//   nn::define_ops(ops);
#pragma once

#include <npufuse/nn/detail/ops/activations.hpp>
#include <npufuse/nn/detail/ops/attention.hpp>
#include <npufuse/nn/detail/ops/norms.hpp>
#include <npufuse/nn/detail/ops/training.hpp>

namespace npufuse::nn {

/// Replaces any earlier definitions of those names.
inline void define_ops(ir::op_set& ops) {
  npufuse::detail::op_defs::define_norm_ops(ops);
  npufuse::detail::op_defs::define_activation_ops(ops);
  npufuse::detail::op_defs::define_attention_op(ops);
  npufuse::detail::op_defs::define_training_ops(ops);
}

}  // namespace npufuse::nn
