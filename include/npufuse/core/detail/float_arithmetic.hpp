// IEEE 754 arithmetic in software, for formats of up to 128 bits, rounding to nearest with ties to even. The results do
// not depend on the compiler's flags or on the processor, and formats that the processor lacks work as any other.
#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <utility>

#include <npufuse/core/detail/integer_arithmetic.hpp>
#include <npufuse/core/number.hpp>

namespace npufuse::detail::soft_float {

struct uint128 {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  bool is_zero() const { return (high | low) == 0; }
  int bit_width() const { return high != 0 ? 128 - std::countl_zero(high) : 64 - std::countl_zero(low); }

  friend bool operator==(uint128, uint128) = default;
  friend bool operator<(uint128 a, uint128 b) { return a.high != b.high ? a.high < b.high : a.low < b.low; }
  friend uint128 operator+(uint128 a, uint128 b) {
    return {a.high + b.high + (a.low + b.low < a.low ? 1 : 0), a.low + b.low};
  }
  friend uint128 operator-(uint128 a, uint128 b) { return {a.high - b.high - (a.low < b.low ? 1 : 0), a.low - b.low}; }
  friend uint128 operator<<(uint128 a, int by) {
    if (by >= 64) return {by >= 128 ? 0 : a.low << (by - 64), 0};
    return by == 0 ? a : uint128{a.high << by | a.low >> (64 - by), a.low << by};
  }
  friend uint128 operator>>(uint128 a, int by) {
    if (by >= 64) return {0, by >= 128 ? 0 : a.high >> (by - 64)};
    return by == 0 ? a : uint128{a.high >> by, a.low >> by | a.high << (64 - by)};
  }
};

/// Sets the lowest bit if any one is shifted out, which is all that rounding needs to know of the lost bits.
inline uint128 shift_right_sticky(uint128 a, int by) {
  uint128 shifted = a >> by;
  if ((shifted << by) != a) shifted.low |= 1U;
  return shifted;
}

/// Where `unpack` puts the leading one. That leaves room for a carry above, and for rounding below.
inline constexpr int leading_place = 125;

/// `digits` times 2 to the power of `exponent`, with a sign.
struct unpacked {
  bool negative = false;
  uint128 digits{};
  int exponent = 0;
};

inline bool is_supported(number_type type) {
  return type.width <= 128 && type.exponent_bits >= 2 && type.exponent_bits <= 20 && type.fraction_bits() >= 1 &&
         type.fraction_bits() <= 120;
}

inline int stored_exponent(const number& a) {
  return static_cast<int>(a.bits(a.width() - 1 - a.type().exponent_bits, a.type().exponent_bits));
}

inline bool is_infinite(const number& a) {
  return stored_exponent(a) == 2 * a.type().exponent_bias() + 1 && !a.is_nan();
}

inline number with_sign(const number& a, bool negative) { return a.is_negative() == negative ? a : -a; }

inline number infinity(number_type type, bool negative = false) {
  return with_sign(wrapping::with_ones_from(number(type), type.fraction_bits()), negative);
}

inline number quiet_nan(number_type type) {
  return with_sign(wrapping::with_ones_from(number(type), type.fraction_bits() - 1), false);
}

/// The number is finite.
inline unpacked unpack(const number& a) {
  const auto fraction_bits = static_cast<int>(a.type().fraction_bits());
  uint128 digits = uint128{a.word(1), a.word(0)} << (128 - fraction_bits) >> (128 - fraction_bits);
  if (stored_exponent(a) != 0) digits = digits + (uint128{0, 1} << fraction_bits);
  const int shift = leading_place + 1 - digits.bit_width();
  return {a.is_negative(), digits << shift,
          std::max(stored_exponent(a), 1) - a.type().exponent_bias() - fraction_bits - shift};
}

inline number rounded(const unpacked& value, number_type type) {
  const auto fraction_bits = static_cast<int>(type.fraction_bits());
  const int bias = type.exponent_bias();
  int top = std::max(value.exponent + value.digits.bit_width() - 1, 1 - bias);
  // Two more bits than the format holds: one that is worth half a unit, and one for all that lies below it.
  const int excess = top - fraction_bits - 2 - value.exponent;
  const uint128 quarters = excess > 0 ? shift_right_sticky(value.digits, excess) : value.digits << -excess;
  uint128 digits = (quarters + uint128{0, 1 + (quarters.low >> 2U & 1U)}) >> 2;
  if (digits.bit_width() > fraction_bits + 1) {
    digits = digits >> 1;
    ++top;
  }
  const bool is_normal = digits.bit_width() > fraction_bits;
  if (is_normal && top > bias) return infinity(type, value.negative);
  if (is_normal && !type.stores_leading_bit()) digits = digits - (uint128{0, 1} << fraction_bits);
  number made(type, digits.low);
  made.set_bits(64, digits.high);
  const int stored = is_normal ? top + bias : 0;
  made.set_bits(type.width - 1 - type.exponent_bits, static_cast<std::uint64_t>(stored));
  return with_sign(made, value.negative);
}

/// Neither operand is a NaN, here and in the functions that follow.
inline number add(const number& a, const number& b) {
  if (is_infinite(a)) return b == -a ? quiet_nan(a.type()) : a;
  if (is_infinite(b)) return b;
  if (a.is_zero()) return b.is_zero() ? with_sign(a, a.is_negative() && b.is_negative()) : b;
  if (b.is_zero()) return a;
  unpacked larger = unpack(a);
  unpacked smaller = unpack(b);
  if (larger.exponent == smaller.exponent ? larger.digits < smaller.digits : larger.exponent < smaller.exponent) {
    std::swap(larger, smaller);
  }
  const uint128 aligned = shift_right_sticky(smaller.digits, larger.exponent - smaller.exponent);
  larger.digits = larger.negative == smaller.negative ? larger.digits + aligned : larger.digits - aligned;
  return larger.digits.is_zero() ? number(a.type()) : rounded(larger, a.type());
}

inline number multiply(const number& a, const number& b) {
  const bool negative = a.is_negative() != b.is_negative();
  if (is_infinite(a) || is_infinite(b)) {
    return a.is_zero() || b.is_zero() ? quiet_nan(a.type()) : infinity(a.type(), negative);
  }
  const unpacked x = unpack(a);
  const unpacked y = unpack(b);
  uint128 product;
  for (int place = leading_place - static_cast<int>(a.type().fraction_bits()); place <= leading_place; ++place) {
    product = shift_right_sticky(product, 1);
    if ((y.digits >> place).low % 2 != 0) product = product + x.digits;
  }
  return rounded({negative, product, x.exponent + y.exponent + leading_place}, a.type());
}

inline number divide(const number& a, const number& b) {
  const bool negative = a.is_negative() != b.is_negative();
  if (a.is_zero() ? b.is_zero() : is_infinite(a) && is_infinite(b)) return quiet_nan(a.type());
  if (is_infinite(a) || b.is_zero()) return infinity(a.type(), negative);
  if (is_infinite(b)) return with_sign(number(a.type()), negative);
  unpacked x = unpack(a);
  const unpacked y = unpack(b);
  const int steps = static_cast<int>(a.type().fraction_bits()) + 4;
  uint128 quotient;
  for (int step = 0; step < steps; ++step) {
    if (!(x.digits < y.digits)) {
      x.digits = x.digits - y.digits;
      quotient.low |= 1U;
    }
    x.digits = x.digits << 1;
    quotient = quotient << 1;
  }
  if (!x.digits.is_zero()) quotient.low |= 1U;
  return rounded({negative, quotient, x.exponent - y.exponent - steps}, a.type());
}

/// C's `fmod`, which is exact and has the sign of `a`.
inline number remainder(const number& a, const number& b) {
  if (is_infinite(a) || b.is_zero()) return quiet_nan(a.type());
  if (is_infinite(b) || a.is_zero()) return a;
  unpacked x = unpack(a);
  const unpacked y = unpack(b);
  for (; x.exponent >= y.exponent && !x.digits.is_zero(); --x.exponent) {
    if (!(x.digits < y.digits)) x.digits = x.digits - y.digits;
    x.digits = x.digits << 1;
  }
  return rounded(x, a.type());
}

/// By value, except that -0.0 comes before 0.0.
inline std::strong_ordering order(const number& a, const number& b) {
  return a.is_negative() && b.is_negative() ? wrapping::order(b, a, true) : wrapping::order(a, b, true);
}

}  // namespace npufuse::detail::soft_float
