// The two 16-bit floating-point formats, as storage: widen to compute, then round once (to nearest, ties to even).
//
//   const float16 half{0.1F};
//   const float wide = half;
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

namespace npufuse {

namespace detail {

/// A number that float32 may have to round.
template <class T>
concept wider_than_float = (std::floating_point<T> && !std::same_as<T, float>) || (std::integral<T> && sizeof(T) <= 8);

/// Rounds to the neighbouring float32 whose last bit is 1, unless the number is exact. The way to 16 bits leads through
/// float32, and this keeps that step from making a false tie.
template <wider_than_float T>
constexpr float rounded_to_odd(T number) {
  if constexpr (std::integral<T>) {
    const bool negative = number != T{} && !(number > T{});
    const std::uint64_t size = negative ? 0 - static_cast<std::uint64_t>(number) : static_cast<std::uint64_t>(number);
    const std::uint64_t last_place = std::bit_floor(size >> 23U | 1U);
    const std::uint64_t lost = size % last_place;
    const auto odd = static_cast<float>(lost == 0 ? size : (size - lost) | last_place);
    return negative ? -odd : odd;
  } else {
    const auto nearest = static_cast<float>(number);
    auto bits = std::bit_cast<std::uint32_t>(nearest);
    if (bits % 2 == 0 && (nearest < number || nearest > number)) {
      bits = (nearest < number) == (number > 0) ? bits + 1 : bits - 1;
    }
    return std::bit_cast<float>(bits);
  }
}

}  // namespace detail

/// IEEE 754 binary16.
struct float16 {
  std::uint16_t bits = 0;

  constexpr float16() = default;
  template <detail::wider_than_float Wide>
  constexpr explicit float16(Wide number) : float16(detail::rounded_to_odd(number)) {}

  constexpr explicit float16(float number) {
    const auto wide = std::bit_cast<std::uint32_t>(number);
    const std::uint32_t size = wide & 0x7fffffffU;
    std::uint32_t narrow = 0;
    if (size > 0x7f800000U) {
      narrow = 0x7e00U;
    } else if (size >= 0x477ff000U) {  // 65520, halfway past the largest finite value
      narrow = 0x7c00U;
    } else if (size >= 0x38800000U) {  // 2^-14, the smallest normal value
      narrow = (size - 0x38000000U + 0xfffU + ((size >> 13U) & 1U)) >> 13U;
    } else if (size > 0x33000000U) {  // 2^-25, halfway to the smallest subnormal value
      const std::uint32_t shift = 126U - (size >> 23U);
      const std::uint32_t digits = (size & 0x7fffffU) | 0x800000U;
      narrow = (digits + (1U << (shift - 1U)) - 1U + ((digits >> shift) & 1U)) >> shift;
    }
    bits = static_cast<std::uint16_t>(((wide >> 16U) & 0x8000U) | narrow);
  }

  constexpr operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t size = bits & 0x7fffU;
    if (size >= 0x7c00U) return std::bit_cast<float>(sign | 0x7f800000U | (size << 13U));
    if (size >= 0x400U) return std::bit_cast<float>(sign | ((size << 13U) + 0x38000000U));
    return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(static_cast<float>(size) * 0x1p-24F));
  }
};

/// The upper half of a float32.
struct bfloat16 {
  std::uint16_t bits = 0;

  constexpr bfloat16() = default;
  template <detail::wider_than_float Wide>
  constexpr explicit bfloat16(Wide number) : bfloat16(detail::rounded_to_odd(number)) {}

  constexpr explicit bfloat16(float number) {
    const auto wide = std::bit_cast<std::uint32_t>(number);
    const bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>(is_nan ? (wide >> 16U) | 0x40U : (wide + 0x7fffU + ((wide >> 16U) & 1U)) >> 16U);
  }

  constexpr operator float() const { return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U); }
};

}  // namespace npufuse
