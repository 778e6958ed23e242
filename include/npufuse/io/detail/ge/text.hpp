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

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>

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

  void fail(int line, const std::string& cause) {
    if (!fault) fault = error{"line " + std::to_string(line) + ": " + cause};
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
  std::int64_t integer(const text_field& field) {
    const bool negative = field.text.starts_with('-');
    const std::string digits = field.text.substr(negative ? 1 : 0);
    const std::uint64_t most = std::uint64_t{std::numeric_limits<std::int64_t>::max()} + (negative ? 1U : 0U);
    std::uint64_t size = 0;
    if (expect(field, text_field::word) && !google::protobuf::io::Tokenizer::ParseInteger(digits, most, &size)) {
      fail(field.line, field.name + " should be a 64-bit integer, not " + field.text);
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

class text_parser : google::protobuf::io::ErrorCollector {
  using tokenizer = google::protobuf::io::Tokenizer;

 public:
  static constexpr int max_depth = 100;
  static constexpr std::size_t max_fields = 50'000'000;
  static constexpr std::size_t max_name_length = 128;

  /// `text` is at most 2 GiB.
  explicit text_parser(std::string_view text)
      : stream_(text.data(), static_cast<int>(text.size())), tokens_(&stream_, this) {
    tokens_.set_comment_style(tokenizer::SH_COMMENT_STYLE);
    tokens_.set_allow_f_after_float(true);
    tokens_.Next();
  }

  /// Whether the text starts as a message does. It consumes that start.
  bool starts_with_field() {
    return token().type == tokenizer::TYPE_IDENTIFIER && tokens_.Next() && (take(":") || take("{")) && !check_.fault;
  }

  result<text_field> parse() {
    text_field root;
    while (!check_.fault && token().type != tokenizer::TYPE_END) field(root, 0);
    if (check_.fault) return *check_.fault;
    return root;
  }

 private:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int /*column*/, absl::string_view message) override {
#else
  void AddError(int line, int /*column*/, const std::string& message) override {
#endif
    check_.fail(line + 1, printable({message.data(), message.size()}));
  }

  const tokenizer::Token& token() { return tokens_.current(); }
  void fail(const std::string& cause) { check_.fail(token().line + 1, cause); }
  void expected(const std::string& what) {
    fail("expected " + what + ", but " +
         (token().type == tokenizer::TYPE_END ? "the file ends; it may be truncated"
                                              : "found " + detail::quoted(token().text.substr(0, 40))));
  }
  bool take(std::string_view symbol) {
    if (token().type != tokenizer::TYPE_SYMBOL || token().text != symbol) return false;
    tokens_.Next();
    return true;
  }

  void field(text_field& parent, int depth) {
    const bool is_name = token().type == tokenizer::TYPE_IDENTIFIER && token().text.size() <= max_name_length;
    if (!is_name) return expected(depth == 0 ? "a field name" : "a field name or the end of the block");
    const std::string name = token().text;
    tokens_.Next();
    const bool colon = take(":");
    if (!take("[")) {
      value(parent, name, colon, depth);
    } else if (!take("]")) {
      do value(parent, name, colon, depth);
      while (!check_.fault && take(","));
      if (!take("]")) expected("] to end the list " + name);
    }
    if (!take(",")) take(";");
  }

  void value(text_field& parent, const std::string& name, bool after_colon, int depth) {
    if (++count_ > max_fields) return fail("more than the limit of " + std::to_string(max_fields) + " fields");
    text_field& made = parent.add(name);
    made.line = token().line + 1;
    const char* const close = take("{") ? "}" : take("<") ? ">" : nullptr;
    if (close != nullptr) {
      if (depth == max_depth) return fail("blocks nest deeper than the limit of " + std::to_string(max_depth));
      while (!check_.fault && !take(close)) field(made, depth + 1);
    } else if (!after_colon) {
      expected(": or { after " + name);
    } else if (token().type == tokenizer::TYPE_STRING) {
      made.kind = text_field::string;
      for (; !check_.fault && token().type == tokenizer::TYPE_STRING; tokens_.Next()) {
        tokenizer::ParseStringAppend(token().text, &made.text);
      }
    } else {
      made.kind = text_field::word;
      if (take("-")) made.text += '-';
      const auto type = token().type;
      if (type != tokenizer::TYPE_IDENTIFIER && type != tokenizer::TYPE_INTEGER && type != tokenizer::TYPE_FLOAT) {
        return expected("a value for " + name);
      }
      made.text += token().text;
      tokens_.Next();
    }
  }

  text_checker check_;
  google::protobuf::io::ArrayInputStream stream_;
  tokenizer tokens_;
  std::size_t count_ = 0;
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
