// ONNX's ops that read a shape, make a tensor from one, or give a tensor another one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/op_builder.hpp>

namespace npufuse::detail::op_defs {

inline evaluated keep_bytes(const evaluation& e) {
  return std::vector{tensor(e.input(0).element(), e.shape(), e.input(0).storage())};
}
inline std::optional<terms> keep_terms(const op_call& call) { return terms_of(call, 0); }

inline std::optional<terms> propagate_shape(const op_call& call) {
  const auto& shape = call.type(0).shape;
  if (!shape) return std::nullopt;
  const auto rank = to_signed(shape->size());
  const auto place = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = place(integer(call, "start"));
  return terms(shape->begin() + start, shape->begin() + std::max(start, place(integer(call, "end", rank))));
}
inline inferred infer_shape(const op_call& call) {
  const auto elements = propagate_shape(call);
  return typed(element_type::int64, dims{elements ? dim{to_signed(elements->size())} : dim{}});
}
inline evaluated evaluate_shape(const evaluation& e) {
  const integers& shape = e.input(0).shape();
  const auto start = shape.begin() + to_signed(axis_in(integer(e.call, "start"), shape.size()).value_or(0));
  return e.give(integers(start, start + to_signed(e.size())));
}

/// Without `allowzero`, a 0 copies the input's dim, and a symbol may be 0. That is ignored only where the input would
/// then be empty.
inline dim reshaped_dim(const op_call& call, const term& wanted, std::size_t axis) {
  if (flag(call, "allowzero") || wanted.is_unknown() || wanted.number > 0) return wanted.extent;
  const auto& from = call.type(0).shape;
  if (!from) return {};
  if (axis >= from->size()) return wanted.extent;
  if (wanted.number == 0 || wanted.extent == (*from)[axis]) return (*from)[axis];
  const dim_algebra math{call.facts};
  return math.vanishes_with(*from, wanted.extent) ? wanted.extent : math.derived('r', {wanted, (*from)[axis]});
}

inline inferred infer_reshape(const op_call& call) {
  const auto wanted = terms_of(call, 1);
  if (!wanted) return shaped(call);
  dims shape(wanted->size(), 1);
  std::optional<std::size_t> open;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::int64_t number = (*wanted)[i].number.value_or(0);
    if (number < -1 || (number == -1 && open)) return invalid(call, "the shape has a negative dim other than one -1");
    if (number == -1) {
      open = i;
    } else {
      shape[i] = reshaped_dim(call, (*wanted)[i], i);
    }
  }
  if (const auto& from = call.type(0).shape) {
    const dim_algebra math{call.facts};
    if (open) shape[*open] = math.quotient(*from, shape);
    const auto is_static = [](dim extent) { return extent.is_static(); };
    if (std::all_of(from->begin(), from->end(), is_static) && std::all_of(shape.begin(), shape.end(), is_static) &&
        math.product(*from) != math.product(shape)) {
      return invalid(call, "the shape changes the number of elements");
    }
  }
  return shaped(call, std::move(shape));
}

inline inferred infer_flatten(const op_call& call) {
  const auto& from = call.type(0).shape;
  if (!from) return shaped(call, dims(2));
  const std::int64_t axis = integer(call, "axis");
  const auto at = axis == to_signed(from->size()) ? from->size() : axis_in(axis, from->size());
  if (!at) return bad_axis(call);
  const dim_algebra math{call.facts};
  return shaped(call, dims{math.product(std::span(*from).first(*at)), math.product(std::span(*from).subspan(*at))});
}

inline inferred infer_squeeze(const op_call& call) {
  const auto& from = call.type(0).shape;
  const auto axes = call.has(1) ? integers_of(call, 1) : integers{};
  if (!from || !axes) return shaped(call);
  const auto marks = axis_marks(*axes, from->size());
  if (!marks) return bad_axis(call);
  dims shape;
  for (std::size_t i = 0; i < from->size(); ++i) {
    dim extent = (*from)[i];
    // Runtimes disagree on whether an empty list means no axes or all.
    if (axes->empty() && (!extent.is_static() || (call.has(1) && extent == 1))) return shaped(call);
    if ((*marks)[i] != 0 && !unify(extent, 1)) return invalid(call, "a squeezed dim is not 1");
    if (axes->empty() ? extent != 1 : (*marks)[i] == 0) shape.push_back(extent);
  }
  return shaped(call, std::move(shape));
}

inline inferred infer_unsqueeze(const op_call& call) {
  const auto& from = call.type(0).shape;
  const auto axes = integers_of(call, 1);
  if (!from || !axes) return shaped(call);
  const auto marks = axis_marks(*axes, from->size() + axes->size());
  if (!marks) return bad_axis(call);
  dims shape(marks->size(), 1);
  for (std::size_t i = 0, next = 0; i < shape.size(); ++i) {
    if ((*marks)[i] == 0) shape[i] = (*from)[next++];
  }
  return shaped(call, std::move(shape));
}

inline inferred infer_expand(const op_call& call) {
  auto shape = dims_of(call, 1);
  if (!shape || !call.type(0).shape) return shaped(call);
  if (!broadcast_into(call, *shape, *call.type(0).shape)) return bad_shapes(call);
  for (const term& wanted : terms_of(call, 1).value_or(terms{})) {
    if (wanted.number.value_or(0) < 0) return invalid(call, "the shape has a negative dim");
  }
  return shaped(call, std::move(shape));
}

inline tensor fill_of(const op_call& call) {
  const tensor* const given = call["value"].as_tensor();
  return given != nullptr ? *given : tensor::scalar(element_type::float32, 0);
}
inline std::optional<terms> propagate_fill(const op_call& call) {
  const tensor fill = fill_of(call);
  const auto shape = integers_of(call, 0);
  const auto number = fill.size() == 1 && fill.element() != element_type::uint64 ? fill.integers() : std::nullopt;
  return shape && number ? std::optional(terms(count_of(*shape), number->front())) : std::nullopt;
}
inline evaluated evaluate_fill(const evaluation& e) {
  const tensor fill = fill_of(e.call);
  const auto number = fill.number();
  if (!number) return invalid(e.call, "the value is not one number");
  if (const auto whole = fill.integers()) return e.give(integers(e.size(), whole->front()));
  return e.give(numbers(e.size(), *number));
}

/// How many of start, start + step, ... come before `end`; `step` is not 0.
constexpr dim steps_between(std::int64_t start, std::int64_t end, std::int64_t step) {
  if (step > 0 ? end <= start : end >= start) return 0;
  const auto distance = [](std::int64_t low, std::int64_t high) {
    return static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  };
  const std::uint64_t whole = step > 0 ? distance(start, end) : distance(end, start);
  return static_cast<std::int64_t>((whole - 1) / (step > 0 ? distance(0, step) : distance(step, 0)) + 1);
}

inline inferred infer_range(const op_call& call) {
  if (volume(call.type(0)) != 1 || volume(call.type(1)) != 1 || volume(call.type(2)) != 1) return bad_rank(call);
  const element_type element = first_known_element(call);
  if (is_floating(element)) {
    const auto scalar = [&](std::size_t i) {
      return call.constant(i) ? call.constant(i)->number().value_or(NAN) : NAN;
    };
    const double count = std::ceil((scalar(1) - scalar(0)) / scalar(2));
    // Runtimes differ in the precision that they count with.
    const float rough = std::ceil(static_cast<float>(scalar(1) - scalar(0)) / static_cast<float>(scalar(2)));
    const bool is_clear = count == rough && (byte_size(element) > 2 || byte_size(element_in(call, "stash_type")) > 2);
    return typed(element,
                 dims{is_clear && count < 1e15 ? dim{static_cast<std::int64_t>(std::max(count, 0.0))} : dim{}});
  }
  const term start = term_of(call, 0);
  const term end = term_of(call, 1);
  const term step = term_of(call, 2);
  if (step.number == 0) return invalid(call, "the step is 0");
  if (start.number && end.number && step.number) {
    return typed(element, dims{steps_between(*start.number, *end.number, *step.number)});
  }
  const bool counts_up = start.number == 0 && step.number == 1;
  return typed(element, dims{counts_up ? end.extent : dim_algebra{call.facts}.derived('R', {start, end, step})});
}
inline evaluated evaluate_range(const evaluation& e) {
  if (is_floating(e.results[0].element())) {
    const double step = e.reals(2)[0];
    numbers values(e.size(), e.reals(0)[0]);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += static_cast<double>(i) * step;
    return e.give(values);
  }
  const std::int64_t step = e.wholes(2)[0];
  integers values(e.size(), e.wholes(0)[0]);
  for (std::size_t i = 1; i < values.size(); ++i) values[i] = values[i - 1] + step;
  return e.give(values);
}

inline inferred infer_constant(const op_call& call) {
  const tensor* const value = call["value"].as_tensor();
  return value != nullptr ? typed(value->element(), value->type().shape) : typed(element_type::unknown);
}
inline evaluated evaluate_constant(const evaluation& e) {
  const tensor& value = *e.call["value"].as_tensor();
  if (!value.bytes()) return invalid(e.call, "the value cannot be read as numbers");
  return std::vector{value};
}

[[gnu::cold]] inline void define_shape_ops(ir::op_set& ops) {
  ops.define(op_builder("Constant", 1).in_ge().with({"value"}).infer(0, infer_constant).evaluate(evaluate_constant));
  ops.define(op_builder("Const").in_ge().with({"value"}).infer(0, infer_constant).evaluate(evaluate_constant));
  ops.define(op_builder("Identity", 1)
                 .view()
                 .in_ge()
                 .ge_signature("x -> y")
                 .infer(1, like_input)
                 .evaluate(keep_bytes)
                 .propagate(keep_terms));
  ops.define(op_builder("Shape", 1)
                 .with("start", 0)
                 .with({"end"})
                 .infer(1, infer_shape)
                 .evaluate(evaluate_shape)
                 .propagate(propagate_shape));
  ops.define(op_builder("Size", 1)
                 .infer(1, [](const op_call&) { return typed(element_type::int64, dims{}); })
                 .evaluate([](const evaluation& e) { return e.give(integers{e.input(0).size()}); })
                 .propagate([](const op_call& call) -> std::optional<terms> {
                   return terms{call.type(0).shape ? dim_algebra{call.facts}.product(*call.type(0).shape) : dim{}};
                 }));
  ops.define(op_builder("Reshape", 1)
                 .view()
                 .with("allowzero", 0)
                 .promotes("shape", 1, 5)
                 .infer(2, infer_reshape)
                 .evaluate(keep_bytes)
                 .propagate(keep_terms));
  ops.define(op_builder("Flatten", 1).view().with("axis", 1).infer(1, infer_flatten).evaluate(keep_bytes));
  ops.define(op_builder("Squeeze", 1)
                 .view()
                 .promotes("axes", 1, 13)
                 .infer(1, infer_squeeze)
                 .evaluate(keep_bytes)
                 .propagate(keep_terms));
  ops.define(op_builder("Unsqueeze", 1)
                 .view()
                 .promotes("axes", 1, 13)
                 .infer(2, infer_unsqueeze)
                 .evaluate(keep_bytes)
                 .propagate(keep_terms));
  ops.define(op_builder("Expand", 8).infer(2, infer_expand).evaluate([](const evaluation& e) {
    return e.give_picked(spread(e.input(0).shape(), e.shape()));
  }));
  ops.define(op_builder("ConstantOfShape", 9)
                 .with({"value"})
                 .infer(1, [](const op_call& call) { return typed(fill_of(call).element(), dims_of(call, 0)); })
                 .evaluate(evaluate_fill)
                 .propagate(propagate_fill));
  ops.define(op_builder("Range", 11).with("stash_type", 1).infer(3, infer_range).evaluate(evaluate_range));
}

}  // namespace npufuse::detail::op_defs
