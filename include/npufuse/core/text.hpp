// Turning names and numbers into text that is safe to show.
#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>

namespace npufuse {

namespace detail {

/// The length of the well-formed UTF-8 character that starts `text`, or 0 if it is malformed or a control character.
constexpr std::size_t printable_length(std::string_view text) {
  const auto byte = [&](std::size_t i) -> unsigned {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U;
  };
  const unsigned lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  unsigned code = lead & (0x7fU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0U) != 0x80) return 0;
    code = (code << 6U) | (byte(i) & 0x3fU);
  }
  constexpr std::array<unsigned, 5> least{0, 0, 0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < least[length] || code > 0x10ffff || surrogate || reorders_text ? 0 : length;
}

/// Whether `text` is `prefix` followed by one or more digits, and nothing else.
constexpr bool is_numbered(std::string_view text, std::string_view prefix) {
  return text.size() > prefix.size() && text.starts_with(prefix) &&
         text.find_first_not_of("0123456789", prefix.size()) == std::string_view::npos;
}

/// The shortest text that reads back as `number`; a value that came from a float32 is shown as that float32.
inline std::string number_text(double number) {
  std::array<char, 32> buffer{};
  char* const first = buffer.data();
  const auto narrow = static_cast<float>(number);
  const auto written = static_cast<double>(narrow) == number ? std::to_chars(first, first + buffer.size(), narrow)
                                                             : std::to_chars(first, first + buffer.size(), number);
  return {first, written.ptr};
}

}  // namespace detail

/// `text` with each control character and malformed byte written as `\xNN`, so that a name cannot drive a terminal.
inline std::string printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = detail::printable_length(text);
    if (length == 0) {
      const unsigned byte = static_cast<unsigned char>(text[0]);
      shown += {'\\', 'x', digits[byte >> 4U], digits[byte & 15U]};
    }
    shown += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return shown;
}

}  // namespace npufuse
