// The ops that the Ascend passes match and make.
//
//   ir::graph g(ascend::all_ops());
//
// This header is slow to compile: include it in one source file of a program.
#pragma once

#include <memory>

#include <npufuse/ascend/detail/ops/ge_arithmetic.hpp>
#include <npufuse/ascend/detail/ops/ge_norms.hpp>
#include <npufuse/ascend/detail/ops/ge_products.hpp>
#include <npufuse/ascend/detail/ops/ge_shapes.hpp>
#include <npufuse/ascend/detail/ops/ge_windows.hpp>
#include <npufuse/ascend/detail/ops/ge_writes.hpp>
#include <npufuse/ascend/detail/pass_list.hpp>
#include <npufuse/ir/standard_ops.hpp>
#include <npufuse/nn/ops.hpp>

namespace npufuse::ascend {

/// Their bodies use the standard ops and those of `nn::define_ops`.
inline void define_ops(ir::op_set& ops) {
  namespace op_defs = npufuse::detail::op_defs;
  op_defs::define_ge_shape_ops(ops);
  op_defs::define_ge_arithmetic_ops(ops);
  op_defs::define_ge_norm_ops(ops);
  op_defs::define_ge_product_ops(ops);
  op_defs::define_ge_window_ops(ops);
  op_defs::define_ge_write_ops(ops);
  npufuse::detail::for_each_ascend_pass([&]<npufuse::detail::ascend_pass Pass>(Pass) {
    if constexpr (requires { Pass::define_ops; }) Pass::define_ops(ops);
  });
}

/// A new set of the standard, neural-network and Ascend ops.
inline std::shared_ptr<const ir::op_set> all_ops() {
  auto ops = std::make_shared<ir::op_set>();
  ir::define_standard_ops(*ops);
  nn::define_ops(*ops);
  define_ops(*ops);
  return ops;
}

}  // namespace npufuse::ascend
