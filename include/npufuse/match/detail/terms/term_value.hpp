// The value of a term. A number that comes from a constant has a type. One that was written, or read from an attribute,
// a dim or a width, has none: it is exact until it meets a type, which it must then fit.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/detail/arithmetic.hpp>
#include <npufuse/core/detail/literal.hpp>
#include <npufuse/pattern/expression.hpp>

namespace npufuse::detail {

struct term_value {
  enum class form : std::uint8_t {
    undefined,
    typed,    // `held`
    whole,    // an integer with no type: `held` is signed, and as wide as it needs to be
    written,  // any other number with no type: a real, a truth, or the end of a range
    data,     // a string or a list, or an attribute that is absent
    type,     // the type of `name`
    shape,    // its shape
  };

  form is = form::undefined;
  number held{number_type{}};
  literal written{};
  attribute data{};
  const part* name = nullptr;

  explicit operator bool() const { return is != form::undefined; }

  static term_value typed(std::optional<number> value) {
    return value ? term_value{form::typed, *std::move(value)} : term_value{};
  }
  static term_value truth(bool holds) { return {.is = form::written, .written = literal::truth(holds)}; }
  static term_value integer(std::int64_t value) { return of(literal(value)); }

  /// `value` counts as signed.
  static term_value whole(const number& value) {
    const std::uint32_t bits = wrapping::active_bits(wrapping::top_bit(value) ? wrapping::complement(value) : value);
    return {form::whole, resized(value, {number_kind::signed_integer, bits + 1}, true)};
  }

  static term_value of(const literal& written) {
    if (!written.is_integer()) return {.is = form::written, .written = written};
    const auto width = static_cast<std::uint32_t>(std::bit_width(written.bits)) + 1;
    const number magnitude({number_kind::signed_integer, width}, written.bits);
    return {form::whole, written.written == literal::form::negative ? -magnitude : magnitude};
  }

  /// An enum's case stays an attribute, so that it equals both its name and its number.
  static term_value of(const attribute& value) {
    if (value.is_unknown()) return {};
    if (value.is_bool()) return truth(value.as_int() != 0);
    if (value.as_int() && value.enumerator_name().empty()) return integer(*value.as_int());
    if (value.as_float()) return of(literal(*value.as_float()));
    return {.is = form::data, .data = value};
  }

  bool is_real() const { return is == form::written && written.written == literal::form::real; }
  bool is_truth() const { return is == form::written && written.written == literal::form::truth; }

  /// Empty unless it is true or false, or a number of one bit, or 0 or 1 with no type.
  std::optional<bool> as_truth() const {
    const std::optional<number> bit = is == form::typed && held.width() == 1 ? held : as({number_kind::boolean, 1});
    return bit ? std::optional(!bit->is_zero()) : std::nullopt;
  }

  /// The same value with no type; empty if a literal cannot hold it. A signless number counts as signed.
  std::optional<literal> as_literal() const {
    if (is == form::written) return written;
    if (is != form::typed && is != form::whole) return std::nullopt;
    if (held.kind() == number_kind::floating) return literal(held.to_double());
    const number magnitude = held.is_negative() ? -held : held;
    if (wrapping::active_bits(magnitude) > 64 || (held.is_negative() && magnitude.word(0) > std::uint64_t{1} << 63U))
      return std::nullopt;
    return literal::of_form(held.is_negative() ? literal::form::negative : literal::form::non_negative,
                            magnitude.word(0));
  }

  std::optional<std::int64_t> as_int64() const {
    const std::optional<literal> plain = as_literal();
    const std::optional<number> fitted =
        plain && plain->is_integer() ? plain->as({number_kind::signed_integer, 64}) : std::nullopt;
    return fitted ? std::optional(static_cast<std::int64_t>(fitted->word(0))) : std::nullopt;
  }

  /// Empty if it has another type, or does not fit this one.
  std::optional<number> as(number_type type) const {
    if (is == form::typed) return held.type() == type ? std::optional(held) : std::nullopt;
    if (const std::optional<literal> plain = as_literal()) return plain->as(type);
    if (is != form::whole || type.kind == number_kind::floating) return std::nullopt;
    const bool has_sign = type.kind == number_kind::signed_integer;
    const bool fits = held.is_negative()
                          ? (has_sign || type.kind == number_kind::signless) && held.width() <= type.width
                          : held.width() <= type.width + (has_sign ? 0 : 1);
    return fits ? std::optional(resized(held, type, true)) : std::nullopt;
  }

  /// For a lambda. An integer with no type is signed, with at least 64 bits, and a real is a float64.
  std::optional<number> as_number() const {
    if (is == form::typed) return held;
    if (is == form::whole) return as({number_kind::signed_integer, std::max(64U, held.width())});
    return as(is_truth() ? number_type{number_kind::boolean, 1} : *number_type_of(element_type::float64));
  }

  /// Unknown if no attribute can hold it.
  attribute as_attribute() const {
    if (is == form::data) return data;
    if (is_truth()) return written.bits != 0;
    if (const std::optional<std::int64_t> value = as_int64()) return *value;
    const std::optional<literal> plain = as_literal();
    return plain && plain->written == literal::form::real ? attribute(plain->to_double()) : attribute::unknown();
  }

  [[gnu::cold]] std::string text() const {
    if (is == form::typed || is == form::whole) return to_string(held);
    return is == form::written ? written.text() : is == form::data ? to_string(data) : "undefined";
  }
};

}  // namespace npufuse::detail
