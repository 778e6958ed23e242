// Reads and writes int4, float8 and float4 tensors, which `tensor` carries as bytes. They are laid out as in ONNX: of
// two 4-bit elements in a byte, the first has the low bits.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/inference.hpp>

namespace npufuse::detail::op_defs {

/// A floating-point format of 8 or 4 bits. A *code* is the bits of one element.
struct narrow_float {
  element_type element;
  int fraction_bits;
  int least_exponent;
  /// That of the largest finite number. Those above it are NaN, but for `infinity_code`.
  unsigned largest_code;
  /// 0 in e8m0, which has neither a sign nor a zero.
  unsigned sign_bit;
  unsigned infinity_code = 0;

  /// A NaN keeps the code in its payload, so that moving an element never changes its bits.
  double number_of(unsigned code) const {
    const unsigned size = code & ~sign_bit;
    const double sign = size == code ? 1 : -1;
    if (is_nan(code)) return std::bit_cast<float>(0x7FC00000U | code);
    if (size > largest_code) return sign * HUGE_VAL;
    if (sign_bit == 0) return std::ldexp(1.0, least_exponent + static_cast<int>(size));
    const unsigned doublings = std::max(size >> fraction_bits, 1U) - 1;
    return std::ldexp(sign * (size - (doublings << fraction_bits)),
                      least_exponent + static_cast<int>(doublings) - fraction_bits);
  }

  /// Of the nearest number, with ties to even. A finite number that is too large gives the largest.
  unsigned code_of(double number) const {
    if (std::isnan(number)) {
      const unsigned kept = std::bit_cast<std::uint32_t>(static_cast<float>(number)) & 0xFFU;
      return sign_bit != 8 && is_nan(kept) ? kept : (sign_bit - 1) & 0xFFU;
    }
    const unsigned sign = std::signbit(number) ? sign_bit : 0;
    if (std::isinf(number) && infinity_code != 0) return sign | infinity_code;
    const double size = std::clamp(std::abs(number), number_of(0), number_of(largest_code));
    const int exponent = size == 0 ? least_exponent : std::max(std::ilogb(size), least_exponent);
    const auto steps = static_cast<unsigned>(std::nearbyint(std::ldexp(size, fraction_bits - exponent)));
    const auto doublings = static_cast<unsigned>(exponent - least_exponent);
    return sign | ((doublings << fraction_bits) + steps - (sign_bit == 0 ? 1 : 0));
  }

  bool is_nan(unsigned code) const { return (code & ~sign_bit) > std::max(largest_code, infinity_code); }
};

/// Null for any other type.
inline const narrow_float* narrow_float_of(element_type element) {
  static constexpr narrow_float formats[] = {{element_type::float8e4m3fn, 3, -6, 0x7E, 0x80},
                                             {element_type::float8e5m2, 2, -14, 0x7B, 0x80, 0x7C},
                                             {element_type::float8e8m0, 0, -127, 0xFE, 0},
                                             {element_type::float4e2m1, 1, 0, 7, 8}};
  const auto* const found = std::ranges::find(formats, element, &narrow_float::element);
  return found == std::end(formats) ? nullptr : found;
}

/// The type in which elements are read: int8 for int4, float32 for a narrow float, and otherwise their own.
inline element_type unpacked_type(element_type element) {
  if (element == element_type::int4) return element_type::int8;
  return narrow_float_of(element) != nullptr ? element_type::float32 : element;
}

inline std::size_t codes_in_byte(element_type narrow) {
  return narrow == element_type::int4 || narrow == element_type::float4e2m1 ? 2 : 1;
}

/// The tensor in its `unpacked_type`. It stays as it is if its bytes cannot be read.
inline tensor unpacked(const tensor& values) {
  const element_type wide = unpacked_type(values.element());
  if (wide == values.element() || !values.storage() || values.size() < 0) return values;
  const auto bytes = values.storage()->bytes();
  const std::size_t each = codes_in_byte(values.element());
  if (!bytes || bytes->size() != (to_index(values.size()) + each - 1) / each) return values;
  const narrow_float* const format = narrow_float_of(values.element());
  numbers found(to_index(values.size()));
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto byte = std::to_integer<unsigned>((*bytes)[i / each]);
    const unsigned code = each == 1 ? byte : (byte >> (i % 2 * 4)) & 15U;
    found[i] = format != nullptr ? format->number_of(code) : static_cast<int>(code ^ 8U) - 8;
  }
  return tensor::from_numbers(wide, values.shape(), found);
}

/// The reverse: a tensor of `unpacked_type(element)`, rounded to `element`. An int4 keeps the low bits.
inline tensor packed(const tensor& wide, element_type element) {
  if (wide.element() == element) return wide;
  const numbers values = wide.numbers().value_or(numbers{});
  const narrow_float* const format = narrow_float_of(element);
  const std::size_t each = codes_in_byte(element);
  std::vector<std::byte> bytes((values.size() + each - 1) / each);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const unsigned code =
        format != nullptr ? format->code_of(values[i]) : static_cast<unsigned>(static_cast<int>(values[i])) & 15U;
    bytes[i / each] |= static_cast<std::byte>(code << (i % each * 4));
  }
  return tensor::from_bytes(element, wide.shape(), std::move(bytes));
}

}  // namespace npufuse::detail::op_defs
