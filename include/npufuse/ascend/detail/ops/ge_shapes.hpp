// GE's ops that convert, reshape, split, join and pick elements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/ascend/detail/ops/ge_op.hpp>
#include <npufuse/ir/detail/ops/movement.hpp>
#include <npufuse/ir/detail/ops/shapes.hpp>
#include <npufuse/ir/detail/ops/unary.hpp>

namespace npufuse::detail::op_defs {

inline inferred infer_bitcast(const op_call& call) {
  const element_type element = ge_element(call["type"]);
  const std::int64_t from = bits_in(call.type(0).element);
  const std::int64_t to = bits_in(element);
  if (from == 0 || to == 0 || !call.type(0).shape) return typed(element);
  dims shape = *call.type(0).shape;
  if (from == to) return typed(element, shape);
  const dim_algebra math{call.facts};
  if (from > to && !flag(call, "keep_dim")) {
    shape.emplace_back(from / to);
  } else if (shape.empty() || (to > from && shape.back().is_static() && shape.back().size() % (to / from) != 0)) {
    return bad_shapes(call);
  } else if (flag(call, "keep_dim")) {
    shape.back() = from > to ? math.product(shape.back(), from / to) : math.quotient(shape.back(), to / from);
  } else {
    if (!unify(shape.back(), to / from)) return bad_shapes(call);
    shape.pop_back();
  }
  return typed(element, shape);
}
inline evaluated evaluate_bitcast(const evaluation& e) {
  const tensor stored = packed(e.input(0), e.call.type(0).element);
  return std::vector{tensor(ge_element(e.call["type"]), e.shape(), stored.storage())};
}

/// Infers as ONNX's op does, which takes the list `axes` as an operand.
inline inferred with_axes_operand(const op_call& call, const integers& axes, op_builder::infer_function function) {
  const tensor list = tensor::from_integers(element_type::int64, {std::ssize(axes)}, axes);
  const tensor_type type = list.type();
  const operand_info operands[] = {call.inputs[0], {&type, &list}};
  return function({call.definition, std::span(operands, axes.empty() ? 1 : 2), {}});
}

/// Where the split data and its axis are among the inputs. `SplitV` has the sizes between them.
inline std::pair<std::size_t, std::size_t> split_ports(const op_call& call) {
  return call.definition.name == "SplitV" ? std::pair<std::size_t, std::size_t>{0, 2}
                                          : std::pair<std::size_t, std::size_t>{1, 0};
}
inline inferred infer_ge_split(const op_call& call) {
  const auto [data, axis] = split_ports(call);
  const auto at = term_of(call, axis).number;
  if (!at) return std::vector<tensor_type>(call.results, {call.type(data).element});
  const operand_info operands[] = {call.inputs[data], data == 0 ? call.inputs[1] : operand_info{}};
  const named_attribute along[] = {{"axis", *at}};
  return laid_out(infer_split({call.definition, operands, along, call.results}), call, data);
}
inline evaluated evaluate_ge_split(const evaluation& e) {
  const auto [data, axis] = split_ports(e.call);
  const named_attribute along[] = {{"axis", e.wholes(axis)[0]}};
  return evaluate_split({{e.call.definition, e.call.inputs.subspan(data, 1), along, e.call.results}, e.results});
}

/// The parts that are joined, and the place of the axis, which `ConcatV2` has last.
inline std::pair<std::span<const operand_info>, std::size_t> concat_ports(const op_call& call) {
  const std::size_t count = call.inputs.size() - 1;
  return call.definition.name == "ConcatV2" ? std::pair{call.inputs.first(count), count}
                                            : std::pair{call.inputs.last(count), std::size_t{0}};
}
inline inferred infer_ge_concat(const op_call& call) {
  const auto [parts, axis] = concat_ports(call);
  const std::size_t first = axis == 0 ? 1 : 0;
  const auto at = term_of(call, axis).number;
  if (!at) return typed(call.type(first).element);
  const named_attribute along[] = {{"axis", *at}};
  return laid_out(infer_concat({call.definition, parts, along}), call, first);
}
inline evaluated evaluate_ge_concat(const evaluation& e) {
  const auto [parts, axis] = concat_ports(e.call);
  const named_attribute along[] = {{"axis", e.wholes(axis)[0]}};
  return evaluate_concat({{e.call.definition, parts, along}, e.results});
}

/// `GatherV2` has its axis as an operand; `Gather` takes the first that is no batch dim.
inline term gather_axis(const op_call& call) {
  return call.definition.name == "GatherV2" ? term_of(call, 2) : term(integer(call, "batch_dims"));
}
inline inferred infer_ge_gather(const op_call& call) {
  const auto& from = call.type(0).shape;
  const auto& indices = call.type(1).shape;
  if (!from || !indices || !gather_axis(call).number) return shaped(call);
  const auto axis = axis_in(*gather_axis(call).number, from->size());
  const std::int64_t batch = integer(call, "batch_dims");
  if (batch < 0) return shaped(call);
  if (!axis || to_index(batch) > std::min(*axis, indices->size())) return bad_axis(call);
  dims shape(from->begin(), from->begin() + to_signed(*axis));
  for (std::size_t i = 0; i < to_index(batch); ++i) {
    if (!unify(shape[i], (*indices)[i])) return bad_shapes(call);
  }
  shape.insert(shape.end(), indices->begin() + batch, indices->end());
  shape.insert(shape.end(), from->begin() + to_signed(*axis) + 1, from->end());
  return shaped(call, shape);
}
inline evaluated evaluate_ge_gather(const evaluation& e) {
  const std::span<const std::int64_t> from = e.input(0).shape();
  const std::size_t axis = axis_in(gather_axis(e.call).number.value_or(0), from.size()).value_or(0);
  const std::size_t batches = count_of(from.first(to_index(integer(e.call, "batch_dims"))));
  const std::size_t outer = count_of(from.first(axis));
  const std::size_t inner = count_of(from.subspan(axis + 1));
  const integers indices = e.wholes(1);
  const std::size_t each = indices.size() / batches;
  offsets places;
  for (std::size_t row = 0; row < outer * each; ++row) {
    const std::int64_t index = indices[row / each / (outer / batches) * each + row % each];
    const auto at = axis_in(index, to_index(from[axis]));
    if (!at || (index < 0 && !flag(e.call, "negative_index_support")))
      return invalid(e.call, "an index is out of range");
    for (std::size_t k = 0; k < inner; ++k) places.push_back((row / each * to_index(from[axis]) + *at) * inner + k);
  }
  return e.give_picked(places);
}

inline inferred infer_non_zero(const op_call& call) {
  const tensor* const known = call.constant(0);
  const bool is_evaluated = known != nullptr && (!call.result_types.empty() || known->size() <= longest_list);
  const auto values = is_evaluated ? known->numbers() : std::nullopt;
  dims shape{values ? dim{std::ssize(*values) - std::ranges::count(*values, 0.0)} : dim{},
             call.type(0).shape ? dim{std::ssize(*call.type(0).shape)} : dim{}};
  if (flag(call, "transpose")) std::swap(shape[0], shape[1]);
  return typed(call["dtype"].is_absent() ? element_type::int64 : ge_element(call["dtype"]), shape);
}
inline evaluated evaluate_non_zero(const evaluation& e) {
  const integers& shape = e.input(0).shape();
  const integers strides = strides_of(shape);
  const numbers values = e.reals(0);
  integers found(e.size());
  for (std::size_t i = 0, row = 0; i < values.size(); row += values[i++] != 0 ? 1U : 0U) {
    for (std::size_t axis = 0; values[i] != 0 && axis < shape.size(); ++axis) {
      const std::size_t at =
          flag(e.call, "transpose") ? axis * to_index(e.shape()[1]) + row : row * shape.size() + axis;
      found[at] = to_signed(i) / strides[axis] % shape[axis];
    }
  }
  return e.give(found);
}

/// Permute's list is called `perm` in some graphs.
inline integers ge_perm_of(const op_call& call) { return list(call, call["perm"].is_absent() ? "order" : "perm"); }

[[gnu::cold]] inline void define_ge_shape_ops(ir::op_set& ops) {
  const auto cast = [](const op_call& call) {
    const bool is_like = call.definition.name == "ge::CastLike";
    return laid_out(typed(is_like ? call.type(1).element : ge_element(call["dst_type"]), call.type(0).shape), call, 0);
  };
  ops.define(ge_op("ge::Cast", "x -> y {dst_type}", 1, cast, evaluate_cast).with({"dst_type"}));
  ops.define(ge_op("ge::CastLike", "input, target_type -> output", 2, cast, evaluate_cast));
  ops.define(ge_op("Bitcast", "x -> y {type: dtype, keep_dim}", 1, infer_bitcast, evaluate_bitcast)
                 .with({"type"})
                 .with("keep_dim", false)
                 .view());

  const auto reshape = [](const op_call& call) {
    return integer(call, "axis") == 0 && integer(call, "num_axes") == -1 ? infer_reshape(call) : shaped(call);
  };
  ops.define(ge_op("ge::Reshape", "x, shape -> y {axis, num_axes}", 2, reshape, keep_bytes)
                 .with("axis", 0)
                 .with("num_axes", -1)
                 .view());
  const auto unsqueeze = [](const op_call& call) {
    return list(call, "axes").empty() ? like_input(call) : with_axes_operand(call, list(call, "axes"), infer_unsqueeze);
  };
  ops.define(ge_op("ge::Unsqueeze", "x -> y {axes}", 1, unsqueeze, keep_bytes).with("axes", integers{}).view());
  const auto squeeze = [](const op_call& call) { return with_axes_operand(call, list(call, "axis"), infer_squeeze); };
  ops.define(ge_op("ge::Squeeze", "x -> y {axis}", 1, squeeze, keep_bytes).with("axis", integers{}).view());
  ops.define(ge_op("BroadcastTo", "x, shape -> y", 2, infer_expand,
                   [](const evaluation& e) { return e.give_picked(spread(e.input(0).shape(), e.shape())); }));

  const auto permute = [](const op_call& call) { return permuted(call, ge_perm_of(call)); };
  const auto move = [](const evaluation& e) { return transposed(e, ge_perm_of(e.call)); };
  ops.define(ge_op("TransposeD", "x -> y {perm}", 1, permute, move).with({"perm"}));
  ops.define(ge_op("Permute", "x -> y {order}", 1, permute, move).with("order", integers{0}));

  ops.define(
      ge_op("ge::Split", "split_dim, x -> y* {num_split}", 2, infer_ge_split, evaluate_ge_split).with({"num_split"}));
  ops.define(ge_op("SplitV", "x, size_splits, split_dim -> y* {num_split}", 3, infer_ge_split, evaluate_ge_split)
                 .with({"num_split"}));
  ops.define(ge_op("ge::Concat", "concat_dim, x* -> y {N}", 2, infer_ge_concat, evaluate_ge_concat).with("N", 1));
  ops.define(ge_op("ConcatV2", "x*, concat_dim -> y {N}", 2, infer_ge_concat, evaluate_ge_concat).with("N", 1));
  ops.define(ge_op("ge::Pack", "x* -> y {axis, N}", 1,
                   [](const op_call& call) {
                     std::optional<dims> shape = call.type(0).shape;
                     const auto axis = shape ? axis_in(integer(call, "axis"), shape->size() + 1) : std::nullopt;
                     if (axis) shape->insert(shape->begin() + to_signed(*axis), std::ssize(call.inputs));
                     return shaped(call, axis ? shape : std::nullopt);
                   })
                 .with("axis", 0)
                 .with("N", 1));
  ops.define(ge_op("ge::Shape", "x -> y {dtype}", 1, [](const op_call& call) {
               const auto& shape = call.type(0).shape;
               return typed(ge_element(call["dtype"]), dims{shape ? dim{std::ssize(*shape)} : dim{}});
             }).with("dtype", 3));

  const auto gather = [](const char* name, const char* signature, std::size_t required) -> op_builder {
    return ge_op(name, signature, required, infer_ge_gather, evaluate_ge_gather)
        .with("batch_dims", 0)
        .with("is_preprocessed", false)
        .with("negative_index_support", false);
  };
  ops.define(
      gather("ge::Gather", "x, indices -> y {validate_indices, batch_dims, is_preprocessed, negative_index_support}", 2)
          .with("validate_indices", true));
  ops.define(gather("GatherV2", "x, indices, axis -> y {batch_dims, is_preprocessed, negative_index_support}", 3));
  ops.define(ge_op("ge::Where", "x -> y", 1, infer_non_zero, evaluate_non_zero));
  ops.define(ge_op("ge::NonZero", "x -> y {transpose, dtype: dtype}", 1, infer_non_zero, evaluate_non_zero)
                 .with("transpose", false)
                 .with("dtype", 9));
}

}  // namespace npufuse::detail::op_defs
