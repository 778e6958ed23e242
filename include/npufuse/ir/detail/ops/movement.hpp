// ONNX's ops that move elements without computing with them: transposing, joining, splitting, slicing and gathering.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/broadcasting.hpp>
#include <npufuse/ir/detail/ops/shapes.hpp>

namespace npufuse::detail::op_defs {

inline inferred permuted(const op_call& call, const integers& perm) {
  const auto& from = call.type(0).shape;
  if (!axis_marks(perm, perm.size()) || (from && from->size() != perm.size())) {
    return invalid(call, "perm is not a permutation of the axes");
  }
  dims shape(perm.size());
  for (std::size_t i = 0; from && i < perm.size(); ++i) shape[i] = (*from)[axis_in(perm[i], perm.size()).value_or(0)];
  return shaped(call, std::move(shape));
}
inline evaluated transposed(const evaluation& e, integers perm) {
  if (perm.size() != e.shape().size()) return bad_rank(e.call);
  const integers strides = strides_of(e.input(0).shape());
  for (std::int64_t& axis : perm) axis = strides[axis_in(axis, perm.size()).value_or(0)];
  return e.give_picked(walk(e.shape(), perm));
}
inline integers perm_of(const op_call& call, std::size_t rank) {
  integers perm = list(call, "perm");
  for (std::size_t i = perm.empty() ? rank : 0; i > 0; --i) perm.push_back(to_signed(i - 1));
  return perm;
}
inline inferred infer_transpose(const op_call& call) {
  const integers perm = perm_of(call, call.type(0).rank().value_or(0));
  return perm.empty() && !call.type(0).shape ? shaped(call) : permuted(call, perm);
}

inline inferred infer_concat(const op_call& call) {
  const auto element = common_element(call);
  if (!element) return element.error();
  std::optional<dims> shape;
  dim length = 0;
  std::size_t axis = 0;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const auto& part = call.type(i).shape;
    if (!part) {
      length = {};
      continue;
    }
    if (!shape) shape = part;
    const auto at = axis_in(integer(call, "axis"), part->size());
    if (!at || part->size() != shape->size()) return at ? bad_rank(call) : bad_axis(call);
    axis = *at;
    length = dim_algebra{call.facts}.sum(length, (*part)[axis]);
    for (std::size_t k = 0; k < part->size(); ++k) {
      if (k != axis && !unify((*shape)[k], (*part)[k])) return bad_shapes(call);
    }
  }
  if (shape) (*shape)[axis] = length;
  return typed(*element, std::move(shape));
}
inline evaluated evaluate_concat(const evaluation& e) {
  const integers strides = strides_of(e.shape());
  const std::size_t axis = axis_in(integer(e.call, "axis"), strides.size()).value_or(0);
  offsets places(e.size());
  std::size_t next = 0;
  std::int64_t first = 0;
  for (std::size_t i = 0; i < e.call.inputs.size(); ++i) {
    for (const std::size_t target : walk(e.input(i).shape(), strides, first)) places[target] = next++;
    first += e.input(i).shape()[axis] * strides[axis];
  }
  return e.give_picked(places, 0, e.call.inputs.size());
}
inline std::optional<terms> propagate_concat(const op_call& call) {
  terms all;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const auto part = terms_of(call, i);
    if (!part) return std::nullopt;
    all.insert(all.end(), part->begin(), part->end());
  }
  return all;
}

inline inferred infer_split(const op_call& call) {
  std::vector<tensor_type> types(call.results, {call.type(0).element, call.type(0).shape});
  if (!call.type(0).shape || types.empty()) return types;
  const auto axis = axis_in(integer(call, "axis"), types[0].shape->size());
  if (!axis) return bad_axis(call);
  const dim whole = (*types[0].shape)[*axis];
  const dim_algebra math{call.facts};
  const std::int64_t count = to_signed(call.results);
  dims lengths(call.results);
  if (call.has(1)) {
    lengths = dims_of(call, 1).value_or(lengths);
  } else if (whole.is_static()) {
    const std::int64_t each = steps_between(0, whole.size(), count).size();
    std::int64_t left = whole.size();
    for (dim& length : lengths) left -= (length = std::min(each, left)).size();
  } else if (call["num_outputs"].is_absent()) {
    lengths.assign(call.results, math.quotient(whole, count));
  }
  dim total = 0;
  for (const dim length : lengths) total = math.sum(total, length);
  if (lengths.size() != types.size() || !unify(total, whole)) return invalid(call, "the parts do not make the whole");
  for (std::size_t i = 0; i < types.size(); ++i) (*types[i].shape)[*axis] = lengths[i];
  return types;
}
inline evaluated evaluate_split(const evaluation& e) {
  const integers strides = strides_of(e.input(0).shape());
  const std::size_t axis = axis_in(integer(e.call, "axis"), strides.size()).value_or(0);
  std::vector<tensor> parts;
  std::int64_t first = 0;
  for (std::size_t i = 0; i < e.results.size(); ++i) {
    parts.push_back(e.pick(walk(e.shape(i), strides, first), i, 0, 1));
    first += e.shape(i)[axis] * strides[axis];
  }
  return parts;
}

/// What a Slice takes along one axis. `start` and `step` mean something only if `length` is a number.
struct slice_range {
  dim length;
  std::int64_t start = 0;
  std::int64_t step = 1;
};

inline slice_range slice_axis(const op_call& call, dim extent, const term& start, const term& end, const term& step) {
  if (extent.is_static() && start.number && end.number && step.number) {
    const std::int64_t size = extent.size();
    if (size == 0) return {0};
    const std::int64_t back = *step.number < 0 ? 1 : 0;
    const auto place = [&](std::int64_t at, std::int64_t least) {
      return std::clamp(at < 0 ? at + size : at, least, size - back);
    };
    const std::int64_t first = place(*start.number, 0);
    // Stepping back towards the largest integer, ONNX takes nothing and ONNX Runtime everything.
    if (back != 0 && (*end.number == INT64_MAX || *end.number == INT32_MAX)) return {};
    return {steps_between(first, place(*end.number, -back), *step.number), first,
            std::clamp(*step.number, -size, size)};
  }
  const dim_algebra math{call.facts};
  if (start.number == 0 && step.number == 1) {
    if (end.number > INT64_MAX / 2) return {extent};
    if (!end.extent.is_unknown()) return {math.minimum(end.extent, extent)};
  }
  return {math.derived(':', {extent, start, end, step})};
}

/// One range for each axis of `shape`.
inline result<std::vector<slice_range>> slice_ranges(const op_call& call, const dims& shape) {
  std::vector<slice_range> ranges(shape.size());
  const auto starts = terms_of(call, 1);
  const auto axes = call.has(3) ? integers_of(call, 3)
                    : starts    ? std::optional(first_axes(starts->size()))
                                : std::nullopt;
  if (!axes) return ranges;
  if (!axis_marks(*axes, shape.size())) return bad_axis(call);
  const auto operand = [&](std::size_t i) { return terms_of(call, i).value_or(terms(axes->size())); };
  const terms lists[] = {operand(1), operand(2), call.has(4) ? operand(4) : terms(axes->size(), std::int64_t{1})};
  for (const terms& one : lists) {
    if (one.size() != axes->size()) return invalid(call, "starts, ends, axes and steps differ in length");
  }
  for (std::size_t i = 0; i < shape.size(); ++i) ranges[i].length = shape[i];
  for (std::size_t i = 0; i < axes->size(); ++i) {
    if (lists[2][i].number == 0) return invalid(call, "a step is 0");
    const std::size_t axis = axis_in((*axes)[i], shape.size()).value_or(0);
    ranges[axis] = slice_axis(call, shape[axis], lists[0][i], lists[1][i], lists[2][i]);
  }
  return ranges;
}
inline inferred infer_slice(const op_call& call) {
  if (!call.type(0).shape) return shaped(call);
  dims shape = *call.type(0).shape;
  const auto ranges = slice_ranges(call, shape);
  if (!ranges) return ranges.error();
  for (std::size_t i = 0; i < shape.size(); ++i) shape[i] = (*ranges)[i].length;
  return shaped(call, std::move(shape));
}
inline evaluated evaluate_slice(const evaluation& e) {
  const integers& shape = e.input(0).shape();
  const auto ranges = slice_ranges(e.call, dims(shape.begin(), shape.end()));
  if (!ranges) return ranges.error();
  integers strides = strides_of(shape);
  std::int64_t first = 0;
  for (std::size_t i = 0; i < strides.size(); ++i) {
    first += strides[i] * (*ranges)[i].start;
    strides[i] *= (*ranges)[i].step;
  }
  return e.give_picked(walk(e.shape(), strides, first));
}
inline std::optional<terms> propagate_slice(const op_call& call) {
  const auto from = terms_of(call, 0);
  if (!from) return std::nullopt;
  const auto ranges = slice_ranges(call, {to_signed(from->size())});
  if (!ranges) return std::nullopt;
  const auto [length, start, step] = ranges->front();
  terms taken;
  for (std::int64_t i = 0; i < length.size(); ++i) taken.push_back((*from)[to_index(start + i * step)]);
  return taken;
}

inline inferred infer_gather(const op_call& call) {
  const auto& indices = call.type(1).shape;
  if (!call.type(0).shape || !indices) return shaped(call);
  dims shape = *call.type(0).shape;
  const auto axis = axis_in(integer(call, "axis"), shape.size());
  if (!axis) return bad_axis(call);
  shape.insert(shape.erase(shape.begin() + to_signed(*axis)), indices->begin(), indices->end());
  return shaped(call, std::move(shape));
}
inline evaluated evaluate_gather(const evaluation& e) {
  const integers& shape = e.input(0).shape();
  const std::size_t axis = axis_in(integer(e.call, "axis"), shape.size()).value_or(0);
  const std::size_t extent = to_index(shape[axis]);
  const std::size_t inner = to_index(strides_of(shape)[axis]);
  const integers indices = e.wholes(1);
  offsets places(e.size());
  for (std::size_t k = 0; k < places.size(); ++k) {
    const auto at = axis_in(indices[k / inner % indices.size()], extent);
    if (!at) return invalid(e.call, "an index is out of range");
    places[k] = (k / inner / indices.size() * extent + *at) * inner + k % inner;
  }
  return e.give_picked(places);
}
inline std::optional<terms> propagate_gather(const op_call& call) {
  const auto from = terms_of(call, 0);
  auto taken = from ? terms_of(call, 1) : std::nullopt;
  for (std::size_t i = 0; taken && i < taken->size(); ++i) {
    const auto at = axis_in((*taken)[i].number.value_or(INT64_MAX), from->size());
    (*taken)[i] = at ? (*from)[*at] : term{};
  }
  return taken;
}

inline inferred infer_tile(const op_call& call) {
  auto shape = dims_of(call, 1);
  const auto& from = call.type(0).shape;
  if (!shape || !from) return same_rank(call);
  if (shape->size() != from->size()) return bad_rank(call);
  for (std::size_t i = 0; i < from->size(); ++i) (*shape)[i] = dim_algebra{call.facts}.product((*shape)[i], (*from)[i]);
  return shaped(call, std::move(shape));
}
inline evaluated evaluate_tile(const evaluation& e) {
  integers from;
  integers to;
  for (std::size_t i = 0; i < e.shape().size(); ++i) {
    const std::int64_t extent = e.input(0).shape()[i];
    from.insert(from.end(), {1, extent});
    to.insert(to.end(), {e.shape()[i] / extent, extent});
  }
  return e.give_picked(spread(from, to));
}

inline inferred infer_pad(const op_call& call) {
  if (!call.type(0).shape) return shaped(call);
  dims shape = *call.type(0).shape;
  const auto axes = call.has(3) ? integers_of(call, 3) : first_axes(shape.size());
  const auto pads = terms_of(call, 1);
  if (!axes || !pads) return same_rank(call);
  if (!axis_marks(*axes, shape.size())) return bad_axis(call);
  if (pads->size() != 2 * axes->size()) return invalid(call, "pads does not have two values for each axis");
  const dim_algebra math{call.facts};
  for (std::size_t i = 0; i < axes->size(); ++i) {
    dim& extent = shape[axis_in((*axes)[i], shape.size()).value_or(0)];
    for (const term& pad : {(*pads)[i], (*pads)[i + axes->size()]}) {
      const bool crops = pad.number && *pad.number < 0 && extent.is_static();
      extent = crops ? dim{extent.size() + *pad.number} : math.sum(extent, pad.extent);
    }
  }
  return shaped(call, std::move(shape));
}
inline evaluated evaluate_pad(const evaluation& e) {
  const integers pads = e.wholes(1);
  const bool crops = std::any_of(pads.begin(), pads.end(), [](std::int64_t pad) { return pad < 0; });
  if (crops || e.call.has(3) || text(e.call, "mode") != "constant" || !is_floating(e.input(0).element())) {
    return invalid(e.call, "only the padding of floating-point data with a constant can be evaluated");
  }
  const integers strides = strides_of(e.shape());
  std::int64_t first = 0;
  for (std::size_t i = 0; i < strides.size(); ++i) first += pads[i] * strides[i];
  numbers values(e.size(), e.call.has(2) ? e.input(2).number().value_or(0) : 0);
  const numbers from = e.reals(0);
  const offsets places = walk(e.input(0).shape(), strides, first);
  for (std::size_t k = 0; k < from.size(); ++k) values[places[k]] = from[k];
  return e.give(values);
}

[[gnu::cold]] inline void define_movement_ops(ir::op_set& ops) {
  ops.define(op_builder("Transpose", 1).with({"perm"}).infer(1, infer_transpose).evaluate([](const evaluation& e) {
    return transposed(e, perm_of(e.call, e.shape().size()));
  }));
  ops.define(op_builder("Concat", 1)
                 .with({"axis"})
                 .infer(1, infer_concat)
                 .evaluate(evaluate_concat)
                 .propagate(propagate_concat));
  ops.define(op_builder("Split", 1)
                 .with("axis", 0)
                 .with({"num_outputs"})
                 .promotes("split", 1, 13)
                 .infer(1, infer_split)
                 .evaluate(evaluate_split));
  ops.define(op_builder("Slice", 1)
                 .promotes("starts", 1, 10)
                 .promotes("ends", 2, 10)
                 .promotes("axes", 3, 10)
                 .infer(3, infer_slice)
                 .evaluate(evaluate_slice)
                 .propagate(propagate_slice));
  ops.define(op_builder("Gather", 1)
                 .with("axis", 0)
                 .infer(2, infer_gather)
                 .evaluate(evaluate_gather)
                 .propagate(propagate_gather));
  ops.define(op_builder("Tile", 1).infer(2, infer_tile).evaluate(evaluate_tile));
  ops.define(op_builder("Pad", 1)
                 .with("mode", "constant")
                 .promotes("pads", 1, 11)
                 .promotes("value", 2, 11)
                 .infer(2, infer_pad)
                 .evaluate(evaluate_pad));
}

}  // namespace npufuse::detail::op_defs
