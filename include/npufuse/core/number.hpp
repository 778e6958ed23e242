// One exact number of any width: its type and its bits. Up to 64 bits it does not allocate.
//
//   const nf::number ones({nf::number_kind::signless, 24}, 0xffffff);
//   nf::to_string(ones);   // -1
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <npufuse/core/element_type.hpp>
#include <npufuse/core/text.hpp>

namespace npufuse {

enum class number_kind : std::uint8_t {
  signed_integer,
  unsigned_integer,
  signless,  // as in LLVM: the op that reads it decides on the sign
  boolean,
  floating,
};

struct number_type {
  number_kind kind = number_kind::signless;
  /// In bits.
  std::uint32_t width = 0;
  /// For a float, which is laid out as in IEEE 754: the sign, this many bits of exponent, then the significand.
  std::uint32_t exponent_bits = 0;
  /// The width is only that of the stored constants, and the target may have another, as for MLIR's `index`.
  bool is_target_sized = false;

  /// x87's 80-bit format is the only one that stores the 1 before the point.
  constexpr bool stores_leading_bit() const { return width == 80; }
  /// For a float: the bits after the point.
  constexpr std::uint32_t fraction_bits() const { return width - exponent_bits - (stores_leading_bit() ? 2 : 1); }
  /// For a float: what is added to an exponent to store it, and so also the largest exponent.
  constexpr int exponent_bias() const { return (1 << (exponent_bits - 1)) - 1; }

  friend constexpr bool operator==(number_type, number_type) = default;
};

/// Empty for an element type that cannot be read as numbers.
constexpr std::optional<number_type> number_type_of(element_type element) {
  using enum element_type;
  if (element == boolean) return number_type{number_kind::boolean, 1};
  const auto width = static_cast<std::uint32_t>(8 * byte_size(element));
  if (width == 0) return std::nullopt;
  if (is_floating(element)) {
    return number_type{number_kind::floating, width, element == float16 ? 5U : element == float64 ? 11U : 8U};
  }
  const bool is_unsigned = element == uint8 || element == uint16 || element == uint32 || element == uint64;
  return number_type{is_unsigned ? number_kind::unsigned_integer : number_kind::signed_integer, width};
}

class number {
 public:
  /// Bits beyond the width are dropped, and missing ones are 0.
  explicit number(number_type type, std::uint64_t bits = 0) : type_(type), low_(bits & low_bits(type.width)) {
    if (type.width > 64) [[unlikely]]
      widen();
  }
  /// The same from 64-bit words, the lowest first.
  number(number_type type, std::span<const std::uint64_t> words) : number(type) {
    for (std::size_t i = 0; i < words.size(); ++i) set_word(i, words[i]);
  }

  number_type type() const { return type_; }
  number_kind kind() const { return type_.kind; }
  std::uint32_t width() const { return type_.width; }

  std::size_t word_count() const { return high_.size() + 1; }
  /// 0 beyond the last one.
  std::uint64_t word(std::size_t index) const {
    return index == 0 ? low_ : index <= high_.size() ? high_[index - 1] : 0;
  }
  /// `count` bits, at most 64, from bit `first` upwards.
  std::uint64_t bits(std::uint32_t first, std::uint32_t count) const {
    const std::uint32_t shift = first % 64;
    const std::uint64_t above = shift == 0 ? 0 : word(first / 64 + 1) << (64 - shift);
    return (above | word(first / 64) >> shift) & low_bits(count);
  }
  /// Sets the bits that are set in `ones` shifted left by `first`.
  void set_bits(std::uint32_t first, std::uint64_t ones) {
    if (width() > 64) [[unlikely]]
      return set_wide_bits(first, ones);
    if (first < 64) low_ |= ones << first & low_bits(width());
  }

  /// Whether the sign bit is set, as it is in -0.0. A signless number counts as signed.
  bool is_negative() const {
    return kind() != number_kind::unsigned_integer && kind() != number_kind::boolean && width() != 0 &&
           bits(width() - 1, 1) != 0;
  }
  /// True of both 0.0 and -0.0.
  bool is_zero() const { return !has_ones_below(kind() == number_kind::floating ? width() - 1 : width()); }
  bool is_nan() const {
    return kind() == number_kind::floating && stored_exponent() == low_bits(type_.exponent_bits) &&
           has_ones_below(type_.fraction_bits());
  }

  /// An integer wraps, and a float changes only its sign bit.
  number operator-() const {
    number negated = *this;
    if (kind() == number_kind::floating) {
      const std::uint32_t sign = width() - 1;
      negated.set_word(sign / 64, word(sign / 64) ^ std::uint64_t{1} << sign % 64);
      return negated;
    }
    bool carry = true;
    for (std::size_t i = 0; i < word_count(); ++i) {
      negated.set_word(i, ~word(i) + (carry ? 1 : 0));
      carry = carry && word(i) == 0;
    }
    return negated;
  }

  /// For showing it or for a tolerance. Exact if a double can hold the number; a signless one counts as signed.
  double to_double() const { return is_negative() ? -(-*this).magnitude() : magnitude(); }

  /// The same type and the same bits, so a NaN equals itself and 0.0 differs from -0.0.
  friend bool operator==(const number&, const number&) = default;

 private:
  static constexpr std::uint64_t low_bits(std::size_t count) {
    return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
  }

  void set_word(std::size_t index, std::uint64_t bits) {
    if (index < word_count()) (index == 0 ? low_ : high_[index - 1]) = bits & low_bits(width() - 64 * index);
  }

  // Out of line, so that the code for up to 64 bits stays small enough to be inlined into a matcher.
  [[gnu::noinline]] void widen() { high_.resize((width() - 1) / 64); }
  [[gnu::noinline]] void set_wide_bits(std::uint32_t first, std::uint64_t ones) {
    const std::size_t index = first / 64;
    const std::uint32_t shift = first % 64;
    set_word(index, word(index) | ones << shift);
    if (shift != 0) set_word(index + 1, word(index + 1) | ones >> (64 - shift));
  }

  bool has_ones_below(std::uint32_t end) const {
    for (std::uint32_t first = 0; first < end; first += 64) {
      if (bits(first, end - first) != 0) return true;
    }
    return false;
  }

  std::uint64_t stored_exponent() const { return bits(width() - 1 - type_.exponent_bits, type_.exponent_bits); }

  /// The bits below `end` as an unsigned integer, times 2 to the power of `scale`.
  double scaled_bits(std::uint32_t end, int scale) const {
    double sum = 0;
    for (std::uint32_t first = 0; first < end; first += 64) {
      sum += __builtin_ldexp(static_cast<double>(bits(first, end - first)), static_cast<int>(first) + scale);
    }
    return sum;
  }

  /// The value with no regard to a sign.
  double magnitude() const {
    if (kind() != number_kind::floating) return scaled_bits(width(), 0);
    if (stored_exponent() == low_bits(type_.exponent_bits)) {
      return is_nan() ? std::numeric_limits<double>::quiet_NaN() : std::numeric_limits<double>::infinity();
    }
    const int exponent = std::max(static_cast<int>(stored_exponent()), 1) - type_.exponent_bias();
    const double fraction = scaled_bits(type_.fraction_bits(), -static_cast<int>(type_.fraction_bits()));
    return __builtin_ldexp(stored_exponent() == 0 ? fraction : 1 + fraction, exponent);
  }

  number_type type_;
  std::uint64_t low_ = 0;
  std::vector<std::uint64_t> high_;
};

/// An integer in full, in decimal; a signless one counts as signed. A float as the nearest double.
[[gnu::cold]] inline std::string to_string(const number& value) {
  if (value.kind() == number_kind::floating) return detail::number_text(value.to_double());
  const number magnitude = value.is_negative() ? -value : value;
  std::string digits = "0";  // the lowest first
  for (std::uint32_t bit = magnitude.width(); bit-- > 0;) {
    auto carry = static_cast<int>(magnitude.bits(bit, 1));
    for (char& digit : digits) {
      carry += 2 * (digit - '0');
      digit = static_cast<char>('0' + carry % 10);
      carry /= 10;
    }
    if (carry != 0) digits += '1';
  }
  if (value.is_negative()) digits += '-';
  return {digits.rbegin(), digits.rend()};
}

}  // namespace npufuse
