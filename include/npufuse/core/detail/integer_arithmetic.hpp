// Wrapping arithmetic on the bits of numbers of any width. Nothing here looks at a number's kind, and the result has
// the first operand's type. Up to 64 bits, each function takes a few instructions and does not allocate.
#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>

#include <npufuse/core/number.hpp>

namespace npufuse::detail::wrapping {

inline bool top_bit(const number& a) { return a.width() != 0 && a.bits(a.width() - 1, 1) != 0; }

/// Sets the bits from `first` upwards.
inline number with_ones_from(number a, std::uint32_t first) {
  for (; first < a.width(); first += 64) a.set_bits(first, ~std::uint64_t{0});
  return a;
}

inline number all_ones(number_type type) { return with_ones_from(number(type), 0); }
inline number signed_min(number_type type) { return with_ones_from(number(type), type.width - 1); }

inline std::uint32_t popcount(const number& a) {
  int count = 0;
  for (std::size_t i = 0; i < a.word_count(); ++i) count += std::popcount(a.word(i));
  return static_cast<std::uint32_t>(count);
}

/// The width for 0.
inline std::uint32_t trailing_zeros(const number& a) {
  for (std::uint32_t i = 0; i < a.word_count(); ++i) {
    if (a.word(i) != 0) return 64 * i + static_cast<std::uint32_t>(std::countr_zero(a.word(i)));
  }
  return a.width();
}

/// How many bits the number needs as an unsigned one: 0 for 0.
inline std::uint32_t active_bits(const number& a) {
  for (auto i = static_cast<std::uint32_t>(a.word_count()); i > 0; --i) {
    if (a.word(i - 1) != 0) return 64 * i - static_cast<std::uint32_t>(std::countl_zero(a.word(i - 1)));
  }
  return 0;
}

inline bool is_all_ones(const number& a) { return popcount(a) == a.width(); }
inline bool is_signed_min(const number& a) { return trailing_zeros(a) + 1 == a.width(); }

inline std::strong_ordering order(const number& a, const number& b, bool is_signed) {
  if (is_signed && top_bit(a) != top_bit(b)) return top_bit(b) <=> top_bit(a);
  std::size_t i = a.word_count() - 1;
  while (i > 0 && a.word(i) == b.word(i)) --i;
  return a.word(i) <=> b.word(i);
}

enum class bitwise : std::uint8_t { both, either, one };

inline number combine(bitwise how, const number& a, const number& b) {
  number made(a.type());
  for (std::uint32_t i = 0; i < a.word_count(); ++i) {
    const std::uint64_t x = a.word(i);
    const std::uint64_t y = b.word(i);
    made.set_bits(64 * i, how == bitwise::both ? x & y : how == bitwise::either ? x | y : x ^ y);
  }
  return made;
}

inline number complement(const number& a) { return combine(bitwise::one, a, all_ones(a.type())); }

inline number add(const number& a, const number& b) {
  number sum(a.type());
  bool carry = false;
  for (std::uint32_t i = 0; i < a.word_count(); ++i) {
    const std::uint64_t word = a.word(i) + b.word(i) + (carry ? 1 : 0);
    carry = carry ? word <= a.word(i) : word < a.word(i);
    sum.set_bits(64 * i, word);
  }
  return sum;
}

inline number subtract(const number& a, const number& b) { return add(a, -b); }

inline number multiply(const number& a, const number& b) {
  if (a.width() <= 64) return number(a.type(), a.word(0) * b.word(0));
  // Long multiplication with 32-bit digits, one digit of the product at a time.
  constexpr std::uint64_t digit = 0xffffffffU;
  number product(a.type());
  std::uint64_t carry = 0;
  for (std::uint32_t place = 0; place < a.width(); place += 32) {
    std::uint64_t column = carry;
    carry = 0;
    for (std::uint32_t i = 0; i <= place; i += 32) {
      const std::uint64_t part = a.bits(i, 32) * b.bits(place - i, 32);
      column += part & digit;
      carry += part >> 32U;
    }
    product.set_bits(place, column & digit);
    carry += column >> 32U;
  }
  return product;
}

/// The amount is at most the width, here and in `shift_right`.
inline number shift_left(const number& a, std::uint32_t amount) {
  number shifted(a.type());
  for (std::uint32_t i = 0; i < a.word_count(); ++i) shifted.set_bits(64 * i + amount, a.word(i));
  return shifted;
}

inline number shift_right(const number& a, std::uint32_t amount, bool extends_sign) {
  number shifted(a.type());
  for (std::uint32_t i = 0; i < a.word_count(); ++i) shifted.set_bits(64 * i, a.bits(64 * i + amount, 64));
  return extends_sign && top_bit(a) ? with_ones_from(shifted, a.width() - amount) : shifted;
}

/// The number as an unsigned one, or its width if that is less.
inline std::uint32_t shift_amount(const number& a) {
  return active_bits(a) > 32 ? a.width() : std::min(a.width(), static_cast<std::uint32_t>(a.word(0)));
}

struct division {
  number quotient;
  number remainder;
};

/// `b` is not 0, here and in `divide_signed`.
inline division divide_unsigned(const number& a, const number& b) {
  if (active_bits(a) <= 64 && active_bits(b) <= 64) {
    return {number(a.type(), a.word(0) / b.word(0)), number(a.type(), a.word(0) % b.word(0))};
  }
  division made{number(a.type()), a};
  for (std::uint32_t place = a.width() - active_bits(b) + 1; place-- > 0;) {
    if (active_bits(made.remainder) < active_bits(b) + place) continue;
    const number multiple = shift_left(b, place);
    if (std::is_lt(order(made.remainder, multiple, false))) continue;
    made.remainder = subtract(made.remainder, multiple);
    made.quotient.set_bits(place, 1);
  }
  return made;
}

/// Rounds towards zero, or if `is_euclidean`, so that the remainder is not negative.
inline division divide_signed(const number& a, const number& b, bool is_euclidean) {
  const number divisor = top_bit(b) ? -b : b;
  division made = divide_unsigned(top_bit(a) ? -a : a, divisor);
  if (top_bit(a)) made.remainder = -made.remainder;
  if (is_euclidean && top_bit(a) && !made.remainder.is_zero()) {
    made = {add(made.quotient, number(a.type(), 1)), add(made.remainder, divisor)};
  }
  if (top_bit(a) != top_bit(b)) made.quotient = -made.quotient;
  return made;
}

/// The amount counts modulo the width.
inline number rotate(const number& a, const number& amount, bool to_left) {
  const auto turn = static_cast<std::uint32_t>(divide_unsigned(amount, number(a.type(), a.width())).remainder.word(0));
  const std::uint32_t left = to_left ? turn : a.width() - turn;
  return combine(bitwise::either, shift_left(a, left), shift_right(a, a.width() - left, false));
}

}  // namespace npufuse::detail::wrapping
