// Checks the text of an attribute's value, and moves past it. values.hpp reads what these have checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <npufuse/core/element_type.hpp>
#include <npufuse/text/detail/lexer.hpp>

namespace npufuse::detail {

constexpr std::optional<element_type> element_named(std::string_view name) {
  for (const std::uint8_t code : named_element_codes) {
    const auto element = static_cast<element_type>(code);
    if (to_string(element) == name) return element;
  }
  return std::nullopt;
}

/// Whether a name after an attribute's `=` is a value, and not a name to bind.
constexpr bool is_attribute_value(std::string_view name) {
  return name == "true" || name == "false" || name == "inf" || name == "nan" || element_named(name);
}

constexpr bool at_any_number(const lexer& in) { return in.at_number() || in.looks_at("inf") || in.looks_at("nan"); }

/// A number or a string.
constexpr bool check_attribute_item(lexer& in) {
  const char* const place = in.at;
  if (in.next == '"') return in.quoted(), true;
  if (!at_any_number(in))
    return in.fail("expected a number, a \"string\", a [list], true, false, an element type, a name or _");
  const number_token read = in.number();
  return read.is_real || read.fits_int64() || in.fail("an attribute's integer must fit int64", place);
}

constexpr bool check_attribute_list(lexer& in) {
  in.skip();
  const bool has_strings = in.next == '"';
  for (bool more = in.next != ']'; more; more = in.accept(',')) {
    (in.next == '"') == has_strings ? check_attribute_item(in) : in.fail("a list holds only numbers or only strings");
  }
  return in.expect(']', "expected , or ] in a list");
}

/// A floating-point type takes any number, and rounds it.
constexpr bool fits_element(const number_token& read, element_type element) {
  if (is_floating(element)) return true;
  const bool is_signed = element == element_type::int8 || element == element_type::int16 ||
                         element == element_type::int32 || element == element_type::int64;
  const std::size_t bits = element == element_type::boolean ? 1 : 8 * byte_size(element) - (is_signed ? 1 : 0);
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - bits);
  return !read.is_real && read.magnitude <= (!read.is_negative ? most : is_signed ? most + 1 : 0);
}

/// The dims and elements of a tensor such as `float32[2](1, 2)`, which starts at `place`.
constexpr bool check_tensor(lexer& in, element_type element, const char* place) {
  if (byte_size(element) == 0) return in.fail("a tensor of this element type cannot be written", place);
  in.skip();
  std::int64_t wanted = 1;
  for (bool more = in.next != ']'; more; more = in.accept(',')) {
    const char* const start = in.at;
    const number_token dim = in.at_number() ? in.number() : number_token{.is_real = true};
    if (!dim.fits_int64() || dim.is_negative || __builtin_mul_overflow(wanted, dim.to_int64(), &wanted))
      return in.fail("expected the size of a dim, as in float32[2](1, 2)", start);
  }
  if (!in.expect(']', "expected , or ] after a dim") ||
      !in.expect('(', "expected a tensor's elements, as in float32[2](1, 2)"))
    return false;
  for (bool more = in.next != ')'; more; more = in.accept(','), --wanted) {
    const char* const start = in.at;
    if (!at_any_number(in) || !fits_element(in.number(), element))
      return in.fail("expected a number that the tensor's element type holds", start);
  }
  return in.expect(')', "expected , or ) after an element") &&
         (wanted == 0 || in.fail("a tensor has as many elements as the product of its dims", place));
}

}  // namespace npufuse::detail
