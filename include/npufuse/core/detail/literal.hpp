// A number as a rule writes it. It has no type until it meets a constant or takes a place in a replacement.
//
//   literal(-1).as({number_kind::signless, 24});            // 0xffffff
//   literal(-1).as({number_kind::unsigned_integer, 8});     // empty: it does not fit
//   literal(1.41421, 1e-3).matches(found);
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <npufuse/core/number.hpp>
#include <npufuse/core/tensor.hpp>
#include <npufuse/core/text.hpp>

namespace npufuse::detail {

/// `digits` times 2 to the power of `exponent`, with a sign. Every finite literal is exactly one of these.
struct binary_fraction {
  bool negative = false;
  std::uint64_t digits = 0;
  int exponent = 0;

  /// The exponent of the highest digit.
  constexpr int top() const { return exponent + 63 - std::countl_zero(digits); }

  /// Rounds to a multiple of 2 to the power of `unit`, with ties to even.
  constexpr void round_to(int unit) {
    const int shift = unit - exponent;
    if (shift <= 0) return;
    exponent = unit;
    const std::uint64_t halves = shift > 64 ? 0 : digits >> (shift - 1);
    const bool above_half = std::countr_zero(digits) < shift - 1;
    digits = halves / 2 + (halves % 2 != 0 && (above_half || halves % 4 == 3) ? 1 : 0);
  }
};

/// Empty unless the value is whole and in the type's range, which for a signless type joins the signed and unsigned.
inline std::optional<number> as_integer(binary_fraction value, number_type type) {
  number made(type);
  if (value.digits == 0) return made;
  if (value.exponent + std::countr_zero(value.digits) < 0) return std::nullopt;
  value.round_to(0);
  const std::int64_t spare_bits = std::int64_t{type.width} - 1 - value.top();
  if (value.negative) {
    if (type.kind != number_kind::signed_integer && type.kind != number_kind::signless) return std::nullopt;
    if (spare_bits < (std::has_single_bit(value.digits) ? 0 : 1)) return std::nullopt;
  } else if (spare_bits < (type.kind == number_kind::signed_integer ? 1 : 0)) {
    return std::nullopt;
  }
  made.set_bits(static_cast<std::uint32_t>(value.exponent), value.digits);
  return value.negative ? -made : made;
}

/// Rounds once, with ties to even. Empty if that gives an infinity, or zero for a value that is not zero.
inline std::optional<number> as_float(binary_fraction value, number_type type) {
  number made(type);
  made.set_bits(type.width - 1, value.negative ? 1 : 0);
  if (value.digits == 0) return made;
  const int bias = type.exponent_bias();
  const auto last_place = [&] { return std::max(value.top(), 1 - bias) - static_cast<int>(type.fraction_bits()); };
  value.round_to(last_place());
  if (value.digits == 0 || value.top() > bias) return std::nullopt;
  value.round_to(last_place());  // exact; rounding up may have added a digit
  const int stored_exponent = value.top() + bias;
  const bool is_normal = stored_exponent > 0;
  const std::uint64_t implied = is_normal && !type.stores_leading_bit() ? std::bit_floor(value.digits) : 0;
  made.set_bits(static_cast<std::uint32_t>(value.exponent - last_place()), value.digits - implied);
  if (is_normal) made.set_bits(type.width - 1 - type.exponent_bits, static_cast<std::uint64_t>(stored_exponent));
  return made;
}

/// An integer from INT64_MIN to UINT64_MAX or a double, with a relative tolerance; or else true, false, or an end of
/// the type's range. It is plain data.
struct literal {
  enum class form : std::uint8_t {
    non_negative,
    negative,
    real,
    any_zero,
    truth,
    signed_min,
    signed_max,
    unsigned_max
  };

  form written = form::non_negative;
  /// An integer's magnitude, or a double's bits.
  std::uint64_t bits = 0;
  double tolerance = 0;

  constexpr literal() = default;
  template <integer_like Integer>
  constexpr explicit literal(const Integer& integer, double within = 0)
      : bits(static_cast<std::uint64_t>(+integer)), tolerance(within) {
    if constexpr (std::is_signed_v<decltype(+integer)>) {
      if (+integer >= 0) return;
      written = form::negative;
      bits = 0 - bits;
    }
  }
  constexpr explicit literal(double real, double within = 0)
      : written(form::real), bits(std::bit_cast<std::uint64_t>(real)), tolerance(within) {}

  /// Matches 0, 0.0 and -0.0, and makes 0 or 0.0.
  static constexpr literal any_zero() { return of_form(form::any_zero); }
  static constexpr literal of_form(form written, std::uint64_t bits = 0) {
    literal made;
    made.written = written;
    made.bits = bits;
    return made;
  }
  /// It fits only a type of one bit.
  static constexpr literal truth(bool holds) { return of_form(form::truth, holds ? 1 : 0); }

  constexpr bool is_integer() const { return written <= form::negative; }
  /// Whether it matches at most one number of each type.
  constexpr bool is_exact() const { return tolerance == 0 && written != form::any_zero; }

  /// The number of that type that it stands for; empty if it does not fit. A NaN fits no type.
  std::optional<number> as(number_type type) const {
    if (written >= form::truth) return by_width(type);
    binary_fraction value{written == form::negative, bits, 0};
    if (written == form::real) {
      constexpr std::uint64_t leading_bit = std::uint64_t{1} << 52U;
      const auto exponent = static_cast<int>(bits >> 52U & 0x7ffU);
      value = {bits >> 63U != 0, bits % leading_bit, std::max(exponent, 1) - 1075};
      if (exponent == 0x7ff) return value.digits == 0 ? infinity(type, value.negative) : std::nullopt;
      if (exponent != 0) value.digits += leading_bit;
    }
    return type.kind == number_kind::floating ? as_float(value, type) : as_integer(value, type);
  }

  bool matches(const number& found) const {
    if (written == form::any_zero) return found.is_zero();
    // Most integers differ in their low bits, which is quicker to see than making the number.
    if (tolerance == 0 && is_integer() && found.kind() != number_kind::floating) {
      const std::uint64_t difference = (written == form::negative ? 0 - bits : bits) ^ found.word(0);
      if (difference != 0 && std::cmp_less(std::countr_zero(difference), found.width())) return false;
    }
    const std::optional<number> own = as(found.type());
    return own == found || (tolerance != 0 && is_near(found, own));
  }

  /// The number alone, as a tensor of rank 0: int64, uint64 or float64.
  tensor to_tensor() const {
    if (written == form::real) return tensor::scalar(element_type::float64, to_double());
    if (written != form::negative && bits >> 63U != 0) return tensor::scalar(element_type::uint64, bits);
    return tensor::scalar(element_type::int64, static_cast<std::int64_t>(written == form::negative ? 0 - bits : bits));
  }

  /// As the arguments of `scalar` are written.
  [[gnu::cold]] std::string text() const {
    if (written == form::truth) return bits != 0 ? "true" : "false";
    if (written >= form::any_zero) {
      constexpr std::string_view words[] = {"any_zero", "", "signed_min", "signed_max", "unsigned_max"};
      return std::string(words[static_cast<int>(written) - static_cast<int>(form::any_zero)]);
    }
    std::string shown = written == form::negative ? "-" : "";
    shown += written == form::real ? number_text(to_double()) : std::to_string(bits);
    return tolerance == 0 ? shown : shown + ", " + number_text(tolerance);
  }

  friend constexpr bool operator==(const literal&, const literal&) = default;

  constexpr double to_double() const {
    if (written == form::real) return std::bit_cast<double>(bits);
    return written == form::negative ? -static_cast<double>(bits) : static_cast<double>(bits);
  }

 private:
  [[gnu::noinline]] std::optional<number> by_width(number_type type) const {
    if (type.kind == number_kind::floating || type.width == 0 || type.is_target_sized) return std::nullopt;
    if (written == form::truth) return type.width == 1 ? std::optional(number(type, bits)) : std::nullopt;
    const bool is_signed = type.kind == number_kind::signed_integer;
    if (type.kind != number_kind::signless && is_signed == (written == form::unsigned_max)) return std::nullopt;
    number made(type);
    for (std::uint32_t bit = 0; written != form::signed_min && bit + 1 < type.width; bit += 64) {
      const std::uint32_t left = type.width - 1 - bit;
      made.set_bits(bit, left >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << left) - 1);
    }
    if (written != form::signed_max) made.set_bits(type.width - 1, 1);
    return made;
  }

  static std::optional<number> infinity(number_type type, bool negative) {
    if (type.kind != number_kind::floating) return std::nullopt;
    number made(type);
    made.set_bits(type.fraction_bits(), (std::uint64_t{1} << (type.width - 1 - type.fraction_bits())) - 1);
    return negative ? -made : made;
  }

  /// `own` is this literal in the type of `found`.
  [[gnu::noinline]] bool is_near(const number& found, const std::optional<number>& own) const {
    const double centre = to_double();
    const double margin = tolerance * (centre < 0 ? -centre : centre);
    if (!own || found.kind() == number_kind::floating) {
      const double value = found.to_double();
      return !found.is_nan() && value >= centre - margin && value <= centre + margin;
    }
    // Large integers that differ can have one double, so subtract first. One more bit holds the difference's sign.
    const std::uint32_t width = found.width();
    const auto extended = [&](const number& value, std::uint32_t first) {
      const std::uint32_t count = std::min(32U, width - std::min(first, width));
      const std::uint64_t sign = value.is_negative() ? ~std::uint64_t{0} << count : 0;
      return (value.bits(first, count) | sign) & 0xffffffffU;
    };
    number difference({number_kind::signed_integer, width + 1});
    std::uint64_t borrow = 0;
    for (std::uint32_t first = 0; first <= width; first += 32) {
      const std::uint64_t part = extended(found, first) - extended(*own, first) - borrow;
      difference.set_bits(first, part & 0xffffffffU);
      borrow = part >> 63U;
    }
    return difference.to_double() >= -margin && difference.to_double() <= margin;
  }
};

static_assert(std::is_trivially_copyable_v<literal>);

/// The element type whose numbers have this type; `unknown` if there is none.
constexpr element_type element_type_of(number_type type) {
  for (int code = 1; code <= static_cast<int>(element_type::bfloat16); ++code) {
    if (number_type_of(static_cast<element_type>(code)) == type) return static_cast<element_type>(code);
  }
  return element_type::unknown;
}

/// A number in a replacement: a literal, which takes the type of its place, or one whose type the place must have.
struct new_number {
  literal written;
  std::optional<number> typed{};

  std::optional<number> as(number_type type) const {
    return !typed ? written.as(type) : typed->type() == type ? typed : std::nullopt;
  }
  /// A typed number that no element type holds gives a tensor without contents.
  tensor to_tensor() const {
    if (!typed) return written.to_tensor();
    const element_type element = element_type_of(typed->type());
    return element == element_type::unknown ? tensor() : scalar_with_bits(element, *typed);
  }
  std::string text() const { return typed ? to_string(*typed) : written.text(); }
};

/// A `long double` or a 128-bit integer stays exact if it is a 64-bit integer. Any other `long double` is rounded to a
/// double, and any other integer that no double holds gives a literal that fits no type.
template <std::convertible_to<double> T>
constexpr literal literal_of(const T& value, double tolerance) {
  if constexpr (integer_like<T>) {
    return literal(value, tolerance);
  } else {
    const auto real = static_cast<double>(value);
    if constexpr (!std::is_class_v<T> && sizeof(T) > 8) {
      if (value > 0 && value <= UINT64_MAX && value == static_cast<std::uint64_t>(value))
        return literal(static_cast<std::uint64_t>(value), tolerance);
      if (value < 0 && value >= INT64_MIN && value == static_cast<std::int64_t>(value))
        return literal(static_cast<std::int64_t>(value), tolerance);
      if (!std::floating_point<T> && (real >= 0x1p127 || static_cast<T>(real) != value))
        return literal(std::numeric_limits<double>::quiet_NaN());
    }
    return literal(real, tolerance);
  }
}

}  // namespace npufuse::detail
