// The definitions of the four Conv3DBackprop ops, and of GE's Transpose, which takes its permutation as an input.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <npufuse/ascend/detail/ops/fused.hpp>
#include <npufuse/ir/detail/ops/movement.hpp>
#include <npufuse/kernels/conv3d.hpp>

namespace npufuse::detail::op_defs {

/// The filter ops take (x, filter_size, out_backprop), and the others (input_size, filter, out_backprop).
inline bool gives_filter_grad(const op_call& call) { return call.definition.name.starts_with("Conv3DBackpropFilter"); }

inline inferred infer_conv3d_backprop(const op_call& call) {
  const bool of_filter = gives_filter_grad(call);
  const tensor_type& data = call.type(of_filter ? 0 : 1);
  const auto size = data.static_shape() ? integers_of(call, of_filter ? 1 : 0) : std::nullopt;
  if (size && size->size() != 5) return invalid(call, "the size operand does not have five elements");
  const bool widens = of_filter && call.definition.name.ends_with("V2");
  return typed(widens ? element_type::float32 : data.element, size ? dims(size->begin(), size->end()) : dims(5));
}

inline evaluated evaluate_conv3d_backprop(const evaluation& e) {
  const op_call& call = e.call;
  const bool of_filter = gives_filter_grad(call);
  const tensor_type& declared = call.result_types.empty() ? unknown_type : call.result_types[0];
  const tensor_type& filter = of_filter ? declared : call.type(1);
  const kernels::conv3d_arguments arguments{
      .x_shape = of_filter ? e.input(0).shape() : e.shape(),
      .filter_shape = of_filter ? e.shape() : e.input(1).shape(),
      .y_shape = e.input(2).shape(),
      .strides = list(call, "strides"),
      .pads = list(call, "pads"),
      .dilations = list(call, "dilations"),
      .groups = integer(call, "groups"),
      .data_format = std::string(text(call, "data_format")),
      .filter_format = filter.format.empty() ? filter.origin_format : filter.format,
  };
  numbers y(e.size());
  const auto done = of_filter ? kernels::conv3d_backprop_filter<double>(e.reals(0), e.reals(2), y, arguments)
                              : kernels::conv3d_backprop_input<double>(e.reals(1), e.reals(2), y, arguments);
  // A pass keeps the declared type of the result, even where the op would give float32.
  const element_type element = is_floating(declared.element) ? declared.element : e.results[0].element();
  return from_kernel({call, {tensor(element, e.shape())}}, done, y);
}

inline double conv3d_backprop_cost(const op_call& call, std::span<const tensor_type> results) {
  const auto& shape = call.type(2).shape;
  const dim channels = shape && shape->size() == 5 ? (*shape)[text(call, "data_format") == "NCDHW" ? 1 : 4] : dim{};
  return volume(call.type(2)) * volume(gives_filter_grad(call) ? results[0] : call.type(1)) /
         std::max(1.0, static_cast<double>(channels.size()));
}

inline inferred infer_ge_transpose(const op_call& call) {
  const auto perm = integers_of(call, 1);
  return perm ? permuted(call, *perm) : same_rank(call);
}

[[gnu::cold]] inline void define_conv3d_ops(ir::op_set& ops) {
  for (const std::string_view name :
       {"Conv3DBackpropInput", "Conv3DBackpropInputV2", "Conv3DBackpropFilter", "Conv3DBackpropFilterV2"}) {
    op_builder made(name);
    made.in_ge().with({"strides", "pads", "padding"}).with("dilations", integers(5, 1)).with("groups", 1);
    made.with("data_format", "NDHWC").infer(3, infer_conv3d_backprop, true);
    made.evaluate(evaluate_conv3d_backprop).cost(conv3d_backprop_cost);
    if (name.ends_with("V2")) made.with("enable_hf32", false);
    if (name.starts_with("Conv3DBackpropFilter")) made.with("from_depthwise", false);
    ops.define(made);
  }
  ops.define(
      op_builder("ge::Transpose").in_ge("Transpose").infer(2, infer_ge_transpose).evaluate([](const evaluation& e) {
        return transposed(e, e.wholes(1));
      }));
}

}  // namespace npufuse::detail::op_defs
