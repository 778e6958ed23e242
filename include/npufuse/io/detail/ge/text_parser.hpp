// Parses protobuf's text format into a `text_field`. No other header for GE's dumps needs protobuf.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/common.h>

#include <npufuse/io/detail/ge/text.hpp>

namespace npufuse::detail {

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

}  // namespace npufuse::detail
