// The definitions of ONNX's ops, each in its newest spelling. Those that rules make, such as Gelu, are in nn/ops.hpp.
//
//   auto ops = std::make_shared<ir::op_set>();
//   ir::define_standard_ops(*ops);
//   ir::graph g(ops);
//
// This header is slow to compile: include it in one source file of a program.
#pragma once

#include <npufuse/ir/detail/ops/broadcasting.hpp>
#include <npufuse/ir/detail/ops/images.hpp>
#include <npufuse/ir/detail/ops/movement.hpp>
#include <npufuse/ir/detail/ops/others.hpp>
#include <npufuse/ir/detail/ops/products.hpp>
#include <npufuse/ir/detail/ops/reductions.hpp>
#include <npufuse/ir/detail/ops/shapes.hpp>
#include <npufuse/ir/detail/ops/unary.hpp>
#include <npufuse/ir/detail/ops/windows.hpp>

namespace npufuse::ir {

/// Replaces any earlier definitions of those names.
inline void define_standard_ops(op_set& ops) {
  detail::op_defs::define_unary_ops(ops);
  detail::op_defs::define_broadcasting_ops(ops);
  detail::op_defs::define_shape_ops(ops);
  detail::op_defs::define_movement_ops(ops);
  detail::op_defs::define_reduction_ops(ops);
  detail::op_defs::define_product_ops(ops);
  detail::op_defs::define_window_ops(ops);
  detail::op_defs::define_image_ops(ops);
  detail::op_defs::define_indexing_ops(ops);
  detail::op_defs::define_layer_ops(ops);
  detail::op_defs::define_effect_ops(ops);
}

}  // namespace npufuse::ir
