// Removes slices, paddings and arithmetic that leave their data as it is.
//
//   nf::rewrite(graph, nn::eliminate_no_ops);
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <npufuse/nn/detail/common_ops.hpp>

namespace npufuse::nn::detail::no_ops {

using namespace common_ops;

inline constexpr auto x = var<"x">;
inline constexpr auto starts = named<"starts">(constant);
inline constexpr auto ends = named<"ends">(constant);
inline constexpr auto axes = named<"axes">(constant);

/// Exporters write "to the end" as some large number. It is past a dynamic dim if it is at least the largest int32, as
/// ONNX Runtime has it, or if a longer dim would give the data more elements than any memory holds.
inline bool reaches_end(std::int64_t end, const dims& shape, std::size_t axis) {
  if (shape[axis].is_static()) return end >= shape[axis].size();
  auto elements = static_cast<double>(end);
  for (const dim extent : shape) elements *= static_cast<double>(extent.is_static() ? extent.size() : 1);
  return end >= INT32_MAX || elements >= 0x1p40;
}

inline bool takes_all(const tensor_type& data, const tensor& from, const tensor& to,
                      const std::optional<tensor>& along) {
  const auto first = from.integers();
  const auto last = to.integers();
  const auto named_axes = along ? along->integers() : std::nullopt;
  if (!data.shape || !first || !last || first->size() != last->size()) return false;
  if (along && (!named_axes || named_axes->size() != first->size())) return false;
  const std::int64_t rank = std::ssize(*data.shape);
  for (std::size_t i = 0; i < first->size(); ++i) {
    const std::int64_t given = named_axes ? (*named_axes)[i] : static_cast<std::int64_t>(i);
    if (given < -rank || given >= rank) return false;
    const auto axis = static_cast<std::size_t>((given + rank) % rank);
    const dim extent = (*data.shape)[axis];
    const bool from_start = (*first)[i] == 0 || (extent.is_static() && (*first)[i] <= -extent.size());
    if (!from_start || !reaches_end((*last)[i], *data.shape, axis)) return false;
  }
  return true;
}

// clang-format off
inline constexpr auto whole_slice = where(
    op<"Slice">(x, starts, ends, optional(axes), optional(splat(1))), "bounds that take all the data", [](const auto& m) {
      return takes_all(m.type(x), *m.constant(starts), *m.constant(ends),
                       m.has(axes) ? std::optional<tensor>(*m.constant(*m.get(axes))) : std::nullopt); });
/// For floats, adding 0 turns -0.0 into 0.0.
inline constexpr auto integer_x = typed(x, element_type::int32, element_type::int64);

inline constexpr auto eliminate_no_ops = rules(
    rule<"WholeSlice">(whole_slice).to(x),
    rule<"EmptyPad">(op<"Pad">(x, any_zero, optional(any), optional(any)).with(waive<"mode">)).to(x),
    rule<"LoneOperand">(op<"Concat", "Max", "Mean", "Min", "Sum">(x).with(waive<"axis">)).to(x),
    rule<"TimesOne">(either(Mul(x, scalar(1)), Div(x, scalar(1)))).to(x),
    rule<"PlusZero">(either(Add(integer_x, scalar(0)), Sub(x, scalar(0)))).to(x));
// clang-format on

}  // namespace npufuse::nn::detail::no_ops

namespace npufuse::nn {

/// Removes a Slice of everything, a Pad by nothing, a Concat of one operand, and arithmetic with 1 or 0.
using detail::no_ops::eliminate_no_ops;

}  // namespace npufuse::nn
