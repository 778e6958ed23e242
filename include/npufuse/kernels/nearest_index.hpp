// The index arithmetic of nearest-neighbour upsampling along one axis.
//
//   source_index({.input = 26, .output = 22}, 11);   // 12, although 11 * 26 / 22 is exactly 13
//
// PyTorch and the Ascend kernels compute indices in float32, and their rounding errors are part of the result. Here
// each step is done in double and then rounded to float32 on its bits. No compiler flag can fuse, reorder or skip such
// a rounding, so the indices are the same under any -O, -march, -ffp-contract or -ffast-math.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace npufuse::kernels {

/// PyTorch's `nearest`, which maps the corner of each output pixel, and `nearest-exact`, which maps its centre.
enum class nearest_mode : std::uint8_t { floor, exact };

/// `window` is what the Ascend kernels compute. `adjoint` is the true transpose of the forward map, as in PyTorch.
enum class gradient_rule : std::uint8_t { window, adjoint };

/// The extents are those of the forward op, and must be positive.
struct nearest_axis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  nearest_mode mode = nearest_mode::floor;
  /// Output over input, finite; 0 derives it from the extents.
  double scale = 0;
};

}  // namespace npufuse::kernels

namespace npufuse::detail {

/// Rounds to float32's 24 significant bits, ties to even. It cannot overflow, so 0 times a huge scale stays 0.
constexpr double float32_digits(double number) {
  constexpr std::uint64_t dropped = (std::uint64_t{1} << 29U) - 1;
  const auto bits = std::bit_cast<std::uint64_t>(number);
  return std::bit_cast<double>((bits + dropped / 2 + ((bits >> 29U) & 1U)) & ~dropped);
}

constexpr double as_float32(std::int64_t index) { return float32_digits(static_cast<double>(index)); }

inline std::uint64_t hidden_from_optimiser(std::uint64_t bits) {
  const volatile std::uint64_t stored = bits;
  return stored;
}

/// The scale's bits, hidden from the optimiser. Clang would turn a test of them back into a floating-point comparison,
/// which under -ffast-math ignores subnormals and NaN.
constexpr std::uint64_t scale_bits(double scale) {
  const auto bits = std::bit_cast<std::uint64_t>(scale);
  return std::is_constant_evaluated() ? bits : hidden_from_optimiser(bits);
}

constexpr bool is_zero_scale(double scale) { return scale_bits(scale) << 1U == 0; }

/// Scales beyond these bounds all give the same indices, and within them no double overflows.
constexpr double bounded_scale(double scale) { return std::clamp(scale, 0x1p-200, 0x1p200); }

/// The step between windows, in output pixels.
constexpr double window_step(const kernels::nearest_axis& axis) {
  if (is_zero_scale(axis.scale)) return float32_digits(as_float32(axis.output) / as_float32(axis.input));
  return axis.scale <= 0x1p-150 ? 0 : float32_digits(bounded_scale(axis.scale));  // 0 as a float32
}

constexpr std::int64_t truncated_at_most(double position, std::int64_t limit) {
  return position >= static_cast<double>(limit) ? limit : static_cast<std::int64_t>(position);
}

}  // namespace npufuse::detail

namespace npufuse::kernels {

/// The input index that the forward op copies to output index `o`.
constexpr std::int64_t source_index(const nearest_axis& axis, std::int64_t o) {
  using namespace npufuse::detail;
  const bool exact = axis.mode == nearest_mode::exact;
  if (!exact && axis.output == axis.input) return o;
  if (!exact && axis.output - axis.input == axis.input) return o / 2;
  const double ratio = float32_digits(is_zero_scale(axis.scale) ? as_float32(axis.input) / as_float32(axis.output)
                                                                : 1 / bounded_scale(axis.scale));
  return truncated_at_most(float32_digits((as_float32(o) + (exact ? 0.5 : 0)) * ratio), axis.input - 1);
}

/// Under the window rule, input `i` sums the outputs from `window_start(axis, i)` up to `window_start(axis, i + 1)`.
constexpr std::int64_t window_start(const nearest_axis& axis, std::int64_t i) {
  using namespace npufuse::detail;
  double position = float32_digits(as_float32(i) * window_step(axis));
  if (axis.mode == nearest_mode::exact) position = float32_digits(position - 0.5);
  const std::int64_t whole = truncated_at_most(position, axis.output);
  return whole < axis.output && static_cast<double>(whole) < position ? whole + 1 : whole;
}

/// `input + 1` rising bounds: under `rule`, input `i` sums the outputs from entry `i` up to entry `i + 1`.
inline std::vector<std::int64_t> gradient_windows(const nearest_axis& axis, gradient_rule rule) {
  std::vector<std::int64_t> bounds;
  bounds.reserve(static_cast<std::size_t>(axis.input) + 1);
  std::int64_t o = 0;
  for (std::int64_t i = 0; i <= axis.input; ++i) {
    if (rule == gradient_rule::window) {
      o = window_start(axis, i);
    } else {
      while (o < axis.output && source_index(axis, o) < i) ++o;
    }
    bounds.push_back(o);
  }
  return bounds;
}

}  // namespace npufuse::kernels
