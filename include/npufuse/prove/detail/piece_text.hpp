// Pieces and numbers as text that is safe to print, for counter-examples and for the lint.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include <npufuse/prove/detail/rule_case.hpp>

namespace npufuse::detail::proving {

/// As in `i8`, `si8`, `ui8`, `float16` and `bfloat16`.
inline std::string type_text(number_type type) {
  const char* lead = type.kind == number_kind::signed_integer ? "si" : type.kind == number_kind::signless ? "i" : "ui";
  if (type.kind == number_kind::floating) lead = type.width == 16 && type.exponent_bits == 8 ? "bfloat" : "float";
  return lead + std::to_string(type.width);
}

/// A float reads as one, so that -0.0 is not taken for 0.
inline std::string exact_text(const number& value) {
  if (value.kind() == number_kind::signless && value.width() == 1) return value.is_zero() ? "false" : "true";
  if (value.is_nan()) return "nan";
  const std::string text = to_string(value);
  const bool is_whole = text.find_first_not_of("-0123456789") == std::string::npos;
  return value.kind() == number_kind::floating && is_whole ? text + ".0" : text;
}

class piece_printer {
 public:
  /// The text ends in `...` soon after `most` characters. A shared piece is written out at each use.
  explicit piece_printer(std::span<const piece> pieces, std::size_t most = 200) : pieces_(pieces), most_(most) {}

  /// If set, gives the text of some pieces, and an empty string for the others.
  std::function<std::string(piece_id)> rename{};

  std::string operator()(piece_id id) {
    text_.clear();
    write(id, false);
    return text_.size() > most_ ? text_ + "..." : text_;
  }

 private:
  void write(piece_id id, bool is_operand) {
    if (text_.size() > most_) return;
    const piece& here = pieces_[id];
    if (const std::string other = rename ? rename(id) : ""; !other.empty()) {
      text_ += other;
    } else if (here.kind == piece_kind::literal) {
      text_ += here.exact ? exact_text(*here.exact) : here.value.text();
    } else if (here.kind == piece_kind::op || here.kind == piece_kind::output) {
      write_op(here, is_operand);
      write_settings(here);
    } else {
      text_ += here.kind == piece_kind::absent ? "absent" : printable(here.name);
    }
  }

  void write_op(const piece& op, bool is_operand) {
    const operation_facts& facts = facts_of(op.meaning);
    if (op.name.empty() && facts.precedence != 0) {
      const bool has_brackets = is_operand || !op.settings.empty();
      text_ += has_brackets ? "(" : "";
      write(op.operands[0], true);
      if (text_.size() <= most_) text_.append(" ").append(facts.name).append(" ");
      write(op.operands[1], true);
      if (text_.size() <= most_) text_ += has_brackets ? ")" : "";
      return;
    }
    if (op.kind == piece_kind::output) {
      text_ += "output<" + std::to_string(op.result) + '>';
    } else if (op.name.empty()) {
      text_ += op.meaning == operation::none ? "any_op" : op.meaning == operation::neg ? "-" : facts.name;
    } else {
      text_ += printable(op.name);
    }
    text_ += '(';
    for (std::size_t i = 0; i < op.operands.size() && text_.size() <= most_; ++i) {
      text_ += i == 0 ? "" : ", ";
      write(op.operands[i], false);
    }
    if (text_.size() <= most_) text_ += ')';
  }

  void write_settings(const piece& op) {
    if (op.settings.empty() || text_.size() > most_) return;
    for (const setting& one : op.settings) {
      text_.append(&one == op.settings.data() ? "{" : ", ").append(one.key.empty() ? "..." : printable(one.key));
      if (one.key.empty() || (one.value.is_bool() && op.has_flag(one.key))) continue;
      text_ += " = ";
      if (one.how == setting::use::computes) write(one.term, false);
      if (one.how == setting::use::equals) text_ += printable(to_string(one.value));
      if (one.how == setting::use::binds) text_ += printable(one.name);
      if (one.how == setting::use::waives) text_ += '_';
    }
    text_ += '}';
  }

  std::span<const piece> pieces_;
  std::size_t most_;
  std::string text_;
};

}  // namespace npufuse::detail::proving
