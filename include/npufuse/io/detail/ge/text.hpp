// Protobuf's text format as a tree that needs no schema, so that whatever a GE dump holds can be written back.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>

namespace npufuse::detail {

/// `name: word`, `name: "string"` or `name { fields }`. A repeated field is there several times.
struct text_field {
  enum kind_type : std::uint8_t { word, string, message };

  std::string name{};
  kind_type kind = message;
  std::string text{};
  std::vector<text_field> fields{};
  int line = 0;

  const text_field* find(std::string_view wanted) const {
    for (const text_field& field : fields) {
      if (field.name == wanted) return &field;
    }
    return nullptr;
  }
  /// Empty if the field is not there, as proto3 has it.
  std::string_view text_of(std::string_view wanted) const {
    const text_field* const found = find(wanted);
    return found != nullptr ? std::string_view(found->text) : std::string_view();
  }

  text_field& add(std::string_view field, kind_type field_kind = message, std::string_view value = {}) {
    return fields.emplace_back(text_field{std::string(field), field_kind, std::string(value)});
  }
  void add_integer(std::string_view field, std::int64_t number) { add(field, word, std::to_string(number)); }

  /// Puts `items` in place of the fields called `field`; if there were none, in front of the first field called `next`.
  void replace(std::string_view field, std::vector<text_field> items, std::string_view next = {}) {
    auto place = std::ranges::find(fields, field, &text_field::name);
    if (place == fields.end()) place = std::ranges::find(fields, next, &text_field::name);
    const auto index = place - fields.begin();
    std::erase_if(fields, [&](const text_field& old) { return old.name == field; });
    fields.insert(fields.begin() + index, std::move_iterator(items.begin()), std::move_iterator(items.end()));
  }
  void replace_strings(std::string_view field, const std::vector<std::string>& values, std::string_view next = {}) {
    text_field items;
    for (const std::string& value : values) items.add(field, string, value);
    replace(field, std::move(items.fields), next);
  }
};

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

/// Keeps the first fault, so that reading code can go on with a harmless value and check once at the end.
class text_checker {
 public:
  std::optional<error> fault;

  /// `line` is 0 for what is not from a file.
  void fail(int line, const std::string& cause) {
    if (!fault) fault = error{line == 0 ? cause : "line " + std::to_string(line) + ": " + cause};
  }
  bool expect(const text_field& field, text_field::kind_type kind) {
    constexpr const char* wanted[] = {"a number or a word", "a quoted string", "a { block }"};
    if (field.kind != kind) fail(field.line, field.name + " should be " + wanted[kind]);
    return field.kind == kind;
  }

  const std::string& string(const text_field& field) {
    expect(field, text_field::string);
    return field.text;
  }
  /// Decimal, hexadecimal after `0x`, or octal after `0`.
  std::int64_t integer(const text_field& field) {
    const bool negative = field.text.starts_with('-');
    std::string digits = field.text.substr(negative ? 1 : 0);
    const int base = digits.starts_with("0x") || digits.starts_with("0X") ? 16 : digits.starts_with('0') ? 8 : 10;
    if (base == 16) digits.erase(0, 2);
    const std::uint64_t most = std::uint64_t{std::numeric_limits<std::int64_t>::max()} + (negative ? 1U : 0U);
    std::uint64_t size = 0;
    const char* const end = digits.data() + digits.size();
    const auto [stop, code] = std::from_chars(digits.data(), end, size, base);
    if (expect(field, text_field::word) && (code != std::errc{} || stop != end || size > most)) {
      fail(field.line, field.name + " should be a 64-bit integer, not " + field.text);
      return 0;
    }
    return static_cast<std::int64_t>(negative ? 0 - size : size);
  }
  /// GE's floats have 32 bits.
  double real(const text_field& field) {
    double number = 0;
    const char* const end = field.text.data() + field.text.size();
    const auto [stop, code] = std::from_chars(field.text.data(), end, number);
    if (expect(field, text_field::word) && (code != std::errc{} || (stop != end && std::string_view(stop) != "f"))) {
      fail(field.line, field.name + " should be a number, not " + field.text);
    }
    return static_cast<float>(number);
  }
  bool flag(const text_field& field) {
    const std::string& text = field.text;
    const bool yes = text == "true" || text == "True" || text == "t" || text == "1";
    if (!yes && text != "false" && text != "False" && text != "f" && text != "0") {
      fail(field.line, field.name + " should be true or false");
    }
    return yes;
  }

  // Every `name` in `holder`.
  std::vector<std::int64_t> integers(const text_field& holder, std::string_view name) {
    std::vector<std::int64_t> all;
    for (const text_field& field : holder.fields) {
      if (field.name == name) all.push_back(integer(field));
    }
    return all;
  }
  std::vector<double> reals(const text_field& holder, std::string_view name) {
    std::vector<double> all;
    for (const text_field& field : holder.fields) {
      if (field.name == name) all.push_back(real(field));
    }
    return all;
  }
  std::vector<std::string> strings(const text_field& holder, std::string_view name) {
    std::vector<std::string> all;
    for (const text_field& field : holder.fields) {
      if (field.name == name) all.push_back(string(field));
    }
    return all;
  }
};

inline void append_escaped(std::string& out, std::string_view bytes) {
  constexpr std::string_view special = "\n\r\t\"'\\";
  for (const char letter : bytes) {
    const unsigned byte = static_cast<unsigned char>(letter);
    const auto digit = [&](unsigned shift) { return static_cast<char>('0' + ((byte >> shift) & 7U)); };
    if (const std::size_t index = special.find(letter); index != std::string_view::npos) {
      out += {'\\', "nrt\"'\\"[index]};
    } else if (byte < 0x20 || byte >= 0x7f) {
      out += {'\\', digit(6), digit(3), digit(0)};
    } else {
      out += letter;
    }
  }
}

/// The fields of `holder`, laid out as protobuf's own printer does.
inline void append_text(std::string& out, const text_field& holder, std::size_t indent = 0) {
  for (const text_field& field : holder.fields) {
    out.append(indent, ' ').append(field.name);
    if (field.kind == text_field::message) {
      append_text(out.append(" {\n"), field, indent + 2);
      out.append(indent, ' ').append("}\n");
    } else if (field.kind == text_field::string) {
      append_escaped(out.append(": \""), field.text);
      out.append("\"\n");
    } else {
      out.append(": ").append(field.text).append("\n");
    }
  }
}

}  // namespace npufuse::detail
