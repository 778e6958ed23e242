// GE's ops that write into a buffer, and their forms that work on a copy. Evaluation always gives a copy.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ascend/detail/ops/ge_norms.hpp>
#include <npufuse/ir/detail/ops/shapes.hpp>

namespace npufuse::detail::op_defs {

/// Input `buffer`, with each batch of `updates` written along `axis` at the offset that input 1 gives it. That input
/// has an offset for each batch, or a row with the buffer's batch and the offset.
inline result<numbers> scattered(const evaluation& e, std::size_t buffer, const numbers& updates, integers shape,
                                 std::int64_t axis) {
  const integers& whole = e.input(buffer).shape();
  const std::size_t at = axis_in(axis, whole.size()).value_or(0);
  if (at == 0 || shape.size() != whole.size() || count_of(shape) != updates.size()) return bad_axis(e.call);
  const std::int64_t batches = std::exchange(shape[0], 1);
  const bool names_batches = e.input(1).shape() == integers{batches, 2};
  if (!names_batches && e.input(1).shape() != integers{batches}) return bad_shapes(e.call);
  for (std::size_t i = 1; i < shape.size(); ++i) {
    if (i != at && shape[i] != whole[i]) return bad_shapes(e.call);
  }
  const integers indices = e.wholes(1);
  const integers strides = strides_of(whole);
  numbers values = e.reals(buffer);
  for (std::size_t b = 0, next = 0; b < to_index(batches); ++b) {
    const std::int64_t batch = names_batches ? indices[2 * b] : to_signed(b);
    const std::int64_t offset = indices[names_batches ? 2 * b + 1 : b];
    if (batch < 0 || batch >= whole[0] || offset < 0 || offset > whole[at] - shape[at])
      return invalid(e.call, "an index is out of range");
    for (const std::size_t place : walk(shape, strides, batch * strides[0] + offset * strides[at]))
      values[place] = updates[next++];
  }
  return values;
}

inline evaluated evaluate_ge_scatter(const evaluation& e) {
  if (e.call["reduce"] != "update" && e.call["reduce"] != "none") return cannot_evaluate(e.call);
  const double power = flag(e.call, "reciprocal_scale") ? 1 : -1;
  const result<numbers> updates =
      e.call.definition.name == "ge::Scatter"
          ? e.reals(2)
          : quantise_with_scales(e, 2, power, integer(e.call, "quant_axis"), e.call.type(0).element);
  const auto values = updates ? scattered(e, 0, *updates, e.input(2).shape(), integer(e.call, "axis")) : updates;
  return values ? e.give(*values) : values.error();
}

inline inferred infer_int4_cache_update(const op_call& call) {
  const dims var = call.type(2).shape.value_or(dims(4));
  if (var.size() != 4 || !may_fit(dims{var[2]}, dims{dim{1}})) return bad_shapes(call);
  const dims rows{var[0], var[1]};
  if (contradict({{}, rows}, {{}, call.type(3).shape}) || contradict({{}, rows}, {{}, call.type(4).shape}) ||
      contradict({{}, dims{var[0], 1, var[3]}}, {{}, call.type(0).shape}))
    return bad_shapes(call);
  const tensor_type statistic{element_type::float32, dims{1, var[0], var[1]}};
  return std::vector{tensor_type{element_type::int4, dims{var[0], var[1], var[3]}}, statistic, statistic};
}
inline evaluated evaluate_int4_cache_update(const evaluation& e) {
  quantised_rows made = quantise_rows(e, e.reals(0), e.call.inputs.size(), element_type::int4, false);
  for (double& offset : made.offset) offset = -offset;
  const std::int64_t batches = e.shape()[0];
  const auto var = scattered(e, 2, made.y, {batches, 1, 1, e.shape()[2]}, 1);
  const auto scales = scattered(e, 3, made.scale, {batches, 1}, 1);
  const auto zeros = scattered(e, 4, made.offset, {batches, 1}, 1);
  return var && scales && zeros ? e.give_all({&*var, &*scales, &*zeros}) : invalid(e.call, "the indices do not fit");
}

/// `var[index] += updates`, or `-=` or `=`, as the op's name ends. The index is a tuple unless the name says `Inplace`,
/// or is `Scatter` and that ending alone.
inline evaluated evaluate_row_update(const evaluation& e) {
  const std::string_view name = e.call.definition.name;
  const bool has_tuples = name.ends_with("Add") && name != "ScatterAdd" && name != "InplaceAdd";
  integers expected = e.input(1).shape();
  if (has_tuples && expected.empty()) return bad_rank(e.call);
  const std::size_t depth = has_tuples ? to_index(expected.back()) : 1;
  if (depth > e.shape().size()) return bad_rank(e.call);
  if (has_tuples) expected.pop_back();
  expected.insert(expected.end(), e.shape().begin() + to_signed(depth), e.shape().end());
  if (e.input(2).shape() != expected) return bad_shapes(e.call);
  const integers indices = e.wholes(1);
  const integers strides = strides_of(e.shape());
  const numbers updates = e.reals(2);
  const std::size_t width = to_index(strides[depth - 1]);
  numbers y = e.reals(0);
  for (std::size_t i = 0; i < updates.size(); ++i) {
    std::size_t at = i % width;
    for (std::size_t axis = 0; axis < depth; ++axis) {
      const std::int64_t index = indices[i / width * depth + axis];
      if (index < 0 || index >= e.shape()[axis]) return invalid(e.call, "an index is out of range");
      at += to_index(index * strides[axis]);
    }
    y[at] = name.ends_with("Update") ? updates[i] : name.ends_with("Sub") ? y[at] - updates[i] : y[at] + updates[i];
  }
  return e.give(y);
}

inline evaluated evaluate_rotary(const evaluation& e) {
  if (e.call["rotary_mode"] != "half") return cannot_evaluate(e.call);
  numbers rotated[2];
  for (const std::size_t side : {0U, 1U}) {
    const integers& shape = e.shape(side);
    const auto& fit = e.call.type(side).shape;
    if (shape.empty() || shape.back() % 2 != 0 || !may_fit(e.call.type(2).shape, fit) ||
        !may_fit(e.call.type(3).shape, fit))
      return bad_shapes(e.call);
    const std::size_t half = to_index(shape.back() / 2);
    const numbers t = e.reals(side);
    const numbers cos = e.reals(2, shape);
    const numbers sin = e.reals(3, shape);
    for (std::size_t i = 0; i < t.size(); ++i)
      rotated[side].push_back(t[i] * cos[i] + (i / half % 2 == 0 ? -t[i + half] : t[i - half]) * sin[i]);
  }
  return e.give_all({&rotated[0], &rotated[1]});
}

[[gnu::cold]] inline void define_ge_write_ops(ir::op_set& ops) {
  ops.define(ge_op("TensorMove", "x -> y", 1, like_input, keep_bytes));
  ops.define(ge_op("ge::Scatter", "var, indices, updates -> var {reduce, axis}", 3, like_input, evaluate_ge_scatter)
                 .with({"reduce"})
                 .with("axis", -1)
                 .in_place());
  ops.define(ge_op("QuantUpdateScatter",
                   "var, indices, updates, quant_scales, quant_zero_points? -> var "
                   "{reduce, axis, quant_axis, reciprocal_scale, round_mode}",
                   4, like_input, evaluate_ge_scatter)
                 .with({"reduce"})
                 .with("axis", -2)
                 .with("quant_axis", -1)
                 .with("reciprocal_scale", false)
                 .with("round_mode", "rint")
                 .in_place());
  ops.define(ge_op("DynamicQuantUpdateScatterV2",
                   "x, indices, var, var_scale, var_offset -> var, var_scale, var_offset", 5, infer_int4_cache_update,
                   evaluate_int4_cache_update)
                 .in_place(2, 0)
                 .in_place(3, 1)
                 .in_place(4, 2));
  for (const char* name : {"ScatterAdd", "ScatterSub", "ScatterUpdate", "ScatterNdAdd"}) {
    ops.define(ge_op(name, "var, indices, updates -> var {use_locking}", 3, like_input, evaluate_row_update)
                   .with("use_locking", false)
                   .in_place());
  }
  for (const char* name : {"InplaceAdd", "InplaceSub", "InplaceUpdate"})
    ops.define(ge_op(name, "x, indices, v -> y", 3, like_input, evaluate_row_update));
  for (const char* name : {"TensorScatterAdd", "ScatterNonAliasingAdd"})
    ops.define(ge_op(name, "x, indices, updates -> y", 3, like_input, evaluate_row_update));
  const auto both = [](const op_call& call) -> inferred { return std::vector{call.type(0), call.type(1)}; };
  ops.define(
      ge_op("ApplyRotaryPosEmb", "query, key, cos, sin -> query, key {layout, rotary_mode}", 4, both, evaluate_rotary)
          .with("layout", 1)
          .with("rotary_mode", "half")
          .in_place(0, 0)
          .in_place(1, 1));
}

}  // namespace npufuse::detail::op_defs
