// What the inference functions of the op definitions share: reading attributes and small operands, and broadcasting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/dim_algebra.hpp>
#include <npufuse/ir/detail/notes.hpp>
#include <npufuse/ir/op_definition.hpp>

namespace npufuse::detail::op_defs {

using ir::evaluated;
using ir::inferred;
using ir::op_call;
using ir::term;
using ir::terms;
using integers = std::vector<std::int64_t>;
using numbers = std::vector<double>;

/// No longer constant is read during inference.
inline constexpr std::int64_t longest_list = 256;

constexpr std::size_t to_index(std::int64_t number) { return static_cast<std::size_t>(number); }
constexpr std::int64_t to_signed(std::size_t index) { return static_cast<std::int64_t>(index); }

[[gnu::noinline]] inline error invalid(const op_call& call, std::string_view why) {
  return {std::string(call.definition.name).append(": ").append(why)};
}
inline error bad_axis(const op_call& call) { return invalid(call, "an axis is out of range or repeated"); }
inline error bad_rank(const op_call& call) { return invalid(call, "an operand has the wrong rank"); }
inline error bad_shapes(const op_call& call) { return invalid(call, "the shapes of the operands do not fit together"); }

/// One result.
[[gnu::noinline]] inline inferred typed(element_type element, std::optional<dims> shape = std::nullopt) {
  std::vector<tensor_type> types(1);
  types[0].element = element;
  types[0].shape = std::move(shape);
  return types;
}
/// `types` with one more result.
[[gnu::noinline]] inline inferred also(inferred types, element_type element, std::optional<dims> shape) {
  if (types) types->push_back({element, std::move(shape)});
  return types;
}
/// One result with the element type of input 0.
inline inferred shaped(const op_call& call, std::optional<dims> shape = std::nullopt) {
  return typed(call.type(0).element, std::move(shape));
}
inline inferred like_input(const op_call& call) { return std::vector<tensor_type>(1, call.type(0)); }
/// The rank of input 0, and none of its dims.
inline inferred same_rank(const op_call& call) {
  return call.type(0).shape ? shaped(call, dims(call.type(0).shape->size())) : shaped(call);
}

[[gnu::noinline]] inline std::int64_t integer(const op_call& call, std::string_view name, std::int64_t otherwise = 0) {
  return call[name].as_int().value_or(otherwise);
}
inline bool flag(const op_call& call, std::string_view name) { return integer(call, name) != 0; }
[[gnu::noinline]] inline double real(const op_call& call, std::string_view name) {
  return call[name].as_float().value_or(static_cast<double>(integer(call, name)));
}
[[gnu::noinline]] inline std::string_view text(const op_call& call, std::string_view name) {
  const std::string* const given = call[name].as_string();
  return given != nullptr ? std::string_view(*given) : std::string_view{};
}
/// `count` times `fill` if the attribute is absent.
[[gnu::noinline]] inline integers list(const op_call& call, std::string_view name, std::size_t count = 0,
                                       std::int64_t fill = 0) {
  const integers* const given = call[name].as_ints();
  return given != nullptr && !given->empty() ? *given : integers(count, fill);
}
/// The element type that an attribute such as Cast's `to` names.
inline element_type element_in(const op_call& call, std::string_view name,
                               element_type otherwise = element_type::unknown) {
  const std::int64_t code = integer(call, name);
  return code > 0 && code < 256 ? static_cast<element_type>(code) : otherwise;
}

/// An `upgrade` for an op that reads its operands' shapes differently from opset `Since`.
template <int Since>
bool note_opset(int opset, std::vector<named_attribute>& attributes) {
  if (opset >= Since) attributes.push_back({opset_note, opset});
  return true;
}

/// The first element type that is known among the inputs.
inline element_type first_known_element(const op_call& call) {
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (call.type(i).element != element_type::unknown) return call.type(i).element;
  }
  return element_type::unknown;
}

/// A negative axis counts from the end.
constexpr std::optional<std::size_t> axis_in(std::int64_t axis, std::size_t rank) {
  if (axis < -to_signed(rank) || axis >= to_signed(rank)) return std::nullopt;
  return to_index(axis < 0 ? axis + to_signed(rank) : axis);
}
/// 1 for each dim that `axes` names; empty if one is out of range or repeated.
inline std::optional<integers> axis_marks(const integers& axes, std::size_t rank) {
  integers marks(rank);
  for (const std::int64_t axis : axes) {
    const auto at = axis_in(axis, rank);
    if (!at || std::exchange(marks[*at], 1) != 0) return std::nullopt;
  }
  return marks;
}
/// 0 to `count` - 1.
inline integers first_axes(std::size_t count) {
  integers axes(count);
  for (std::size_t i = 0; i < count; ++i) axes[i] = to_signed(i);
  return axes;
}

/// The elements of a short integer vector or scalar, as far as they are known; empty if not even its length is.
[[gnu::noinline]] inline std::optional<terms> terms_of(const op_call& call, std::size_t input) {
  if (input < call.contents.size() && call.contents[input] != nullptr) return *call.contents[input];
  const std::optional<dims>& shape = call.type(input).shape;
  const tensor* const constant = call.constant(input);
  if (constant == nullptr ? !shape || shape->size() > 1 : constant->shape().size() > 1) return std::nullopt;
  const std::int64_t length = constant != nullptr ? constant->size() : shape->empty() ? 1 : shape->front().size();
  if (length < 0 || length > longest_list) return std::nullopt;
  const bool is_readable = constant != nullptr && constant->element() != element_type::uint64;
  if (const auto known = is_readable ? constant->integers() : std::nullopt) return terms(known->begin(), known->end());
  return terms(to_index(length));
}
/// Empty unless every element is a known number.
[[gnu::noinline]] inline std::optional<integers> integers_of(const op_call& call, std::size_t input) {
  const auto elements = terms_of(call, input);
  if (!elements) return std::nullopt;
  integers known(elements->size());
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (!(*elements)[i].number) return std::nullopt;
    known[i] = *(*elements)[i].number;
  }
  return known;
}
/// The shape that an operand spells.
inline std::optional<dims> dims_of(const op_call& call, std::size_t input) {
  const auto elements = terms_of(call, input);
  if (!elements) return std::nullopt;
  dims shape(elements->size());
  for (std::size_t i = 0; i < shape.size(); ++i) shape[i] = (*elements)[i].extent;
  return shape;
}
/// The one element of an integer operand.
inline term term_of(const op_call& call, std::size_t input) {
  const auto elements = terms_of(call, input);
  return elements && elements->size() == 1 ? elements->front() : term{};
}

/// Two descriptions of one extent, as one; false if they are different numbers.
inline bool unify(dim& into, dim other) {
  if (into.is_static() && other.is_static()) return into == other;
  if (into.is_unknown() || other.is_static()) into = other;
  return true;
}

/// False if the shapes cannot be broadcast.
[[gnu::noinline]] inline bool broadcast_into(const op_call& call, dims& into, std::span<const dim> other) {
  if (into.size() < other.size()) into.insert(into.begin(), other.size() - into.size(), dim{1});
  for (std::size_t i = 0; i < other.size(); ++i) {
    dim& extent = into[into.size() - other.size() + i];
    const auto both = dim_algebra{call.facts}.broadcast(extent, other[i]);
    if (!both) return false;
    extent = *both;
  }
  return true;
}

/// The first `count` inputs broadcast together.
[[gnu::noinline]] inline inferred broadcast_inputs(const op_call& call, element_type element, std::size_t count) {
  dims shape;
  for (std::size_t i = 0; i < count; ++i) {
    if (!call.type(i).shape) return typed(element);
    if (!broadcast_into(call, shape, *call.type(i).shape)) return bad_shapes(call);
  }
  return typed(element, std::move(shape));
}

/// Whether an operand may be one that broadcasts to `shape` without enlarging it.
inline bool may_fit(const std::optional<dims>& operand, const std::optional<dims>& shape) {
  if (!operand || !shape) return true;
  if (operand->size() > shape->size()) return false;
  for (std::size_t i = 0; i < operand->size(); ++i) {
    dim extent = (*shape)[shape->size() - operand->size() + i];
    if ((*operand)[i] != 1 && !unify(extent, (*operand)[i])) return false;
  }
  return true;
}

}  // namespace npufuse::detail::op_defs
