// Writes a rule as rule text. Each op states its own operand order, so the text needs no declaration.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/pattern/print.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>
#include <npufuse/text/detail/infix_parser.hpp>

namespace npufuse::detail {

inline std::string in_quotes(std::string_view text, char quote) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown(1, quote);
  for (const char letter : text) {
    if (lexer::is_control(letter)) {
      shown +=
          {'\\', 'x', digits[static_cast<std::size_t>(letter) >> 4U], digits[static_cast<std::size_t>(letter) & 15U]};
    } else {
      shown.append(letter == quote || letter == '\\' ? "\\" : "").push_back(letter);
    }
  }
  return shown + quote;
}

/// In backquotes, unless it reads back as this name wherever it stands.
inline std::string name_text(std::string_view name) {
  lexer in(name);
  const bool is_word = in.at_name() && in.next != '`' && in.name().view() == name && !name.ends_with(':');
  const bool is_own =
      std::ranges::any_of(keywords, [&](const keyword& word) { return word.name == name; }) || is_attribute_value(name);
  return is_word && !is_own ? std::string(name) : in_quotes(name, '`');
}

/// The same for an op, whose name a function may have.
inline std::string op_name_text(std::string_view name) {
  const auto is_function = [&](const operation_facts& facts) {
    return facts.name == name && is_function_everywhere(static_cast<operation>(&facts - operations)) && name != "neg";
  };
  return std::ranges::any_of(operations, is_function) ? in_quotes(name, '`') : name_text(name);
}

/// The shortest text that reads back as this double, and not as an integer.
inline std::string real_text(double real) {
  std::array<char, 32> buffer{};
  const std::string text(buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), real).ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

inline std::string literal_text(literal number) {
  const std::string near = number.tolerance == 0 ? "" : ", " + real_text(number.tolerance);
  number.tolerance = 0;
  return (number.written == literal::form::real ? real_text(std::bit_cast<double>(number.bits)) : number.text()) + near;
}

/// Its bytes must be readable.
inline std::string tensor_text(const tensor& constant) {
  std::string text = std::string(to_string(constant.element())) + "[";
  for (const std::int64_t dim : constant.shape())
    text.append(text.back() == '[' ? "" : ", ").append(std::to_string(dim));
  text += "](";
  for (std::size_t i = 0; const std::optional<number> element = constant.exact_at(i); ++i) {
    text += i == 0 ? "" : ", ";
    text += is_floating(constant.element())               ? real_text(constant.number_at(i).value_or(0))
            : constant.element() == element_type::boolean ? std::to_string(element->word(0))
                                                          : to_string(*element);
  }
  return text + ")";
}

inline std::string attribute_text(const attribute& value) {
  const auto list = [](const auto& items, const auto& show) {
    std::string text;
    for (const auto& item : items) text.append(text.empty() ? "" : ", ").append(show(item));
    return "[" + text + "]";
  };
  const auto string_text = [](const std::string& text) { return in_quotes(text, '"'); };
  if (value.is_bool()) return value.as_int() == 0 ? "false" : "true";
  if (const auto integer = value.as_int()) return std::to_string(*integer);
  if (const auto real = value.as_float()) return real_text(*real);
  if (const auto* text = value.as_string()) return string_text(*text);
  if (const auto* items = value.as_ints()) return list(*items, [](std::int64_t item) { return std::to_string(item); });
  if (const auto* items = value.as_floats()) return list(*items, real_text);
  if (const auto* items = value.as_strings()) return list(*items, string_text);
  if (const tensor* constant = value.as_tensor(); constant != nullptr && constant->bytes())
    return tensor_text(*constant);
  return "<" + to_string(value) + ">";
}

/// Writes one side of a rule.
class side_printer {
 public:
  /// `matched` is the pattern, if this side is the replacement.
  side_printer(const pattern_data& side, const pattern_data* matched)
      : side_(side), parts_(side.view()), matched_(matched) {}

  std::string print(int at) {
    const part& here = parts_[at];
    switch (here.kind) {
      case part_kind::op:
        return op(at);
      case part_kind::variable:
      case part_kind::extent:
      case part_kind::computed:
      case part_kind::attribute_value:
        return name_of(here);
      case part_kind::number:
        return with_poison(here, is_known(at) ? name_of(here) : "num(" + name_of(here) + ")");
      case part_kind::attribute_term:
        return name_text(here.key) + " = " + print(at + 1);
      case part_kind::attribute_copy:
        return "..." + name_of(here);
      case part_kind::input:
        return "input<" + std::to_string(here.number) + "> = " + print(at + 1);
      case part_kind::named:
        return is_known(at) ? name_of(here) : name_of(here) + " = " + print(at + 1);
      case part_kind::list:
        // A term takes the bare name. In a pattern that would be a variable, even as an operator's operand.
        if (matched_ != nullptr && at > 0 && parts_[at - 1].meaning != operation::none) return name_of(here);
        return "list(" + name_of(here) + (here.size == 1 ? "" : ", " + print(at + 1)) + ")";
      case part_kind::any:
        return "_";
      case part_kind::link:
        return "link";
      case part_kind::attribute:
        return name_text(here.key) + " = " + name_of(here);
      case part_kind::attribute_test:
        if (side_.value_of(at).expected.is_bool() && side_.value_of(at).expected.as_int() == 1)
          return name_text(here.key);
        return name_text(here.key) + " = " + attribute_text(side_.value_of(at).expected);
      case part_kind::waiver:
        return here.key.empty() ? "..." : name_text(here.key) + " = _";
      case part_kind::size:
        return value_text(side_, at);
      case part_kind::test:
        return test(at);
      case part_kind::guard:
        return "where(" + print(at + 1) + ", " + value_text(side_, at) + ", <lambda>)";
      default:
        return std::string(here.name) + index_text(here) + "(" + joined(at + 1, parts_.end(at)) + ")";
    }
  }

 private:
  static std::string name_of(const part& binder) {
    return name_text(binder.name) + std::string(static_cast<std::size_t>(binder.number), '\'');
  }

  static std::string with_poison(const part& number, const std::string& text) {
    return number.takes_poison ? "or_poison(" + text + ")" : text;
  }

  /// At its first use in the pattern, an op variable lists its ops.
  std::string op_variable(int at) {
    const part& here = parts_[at];
    const std::string_view name = parts_[parts_.op_variable(at)].name;
    if (matched_ != nullptr || std::count(op_variables_.begin(), op_variables_.end(), name) != 0)
      return name_text(name);
    op_variables_.push_back(name);
    std::string text = (here.order == operand_order::fixed ? "op_var(" : "commutative op_var(") + name_text(name);
    for (int i = 0; i < here.op_count; ++i) {
      const bool is_mistaken = here.meaning == operation::none && are_operators(here.ops + i, 1);
      text += ", " + (is_mistaken                       ? in_quotes(here.ops[i], '`')
                      : here.meaning == operation::none ? name_text(here.ops[i])
                                                        : std::string(here.ops[i]));
    }
    return text + ")";
  }

  std::string joined(int first, int end) {
    std::string text;
    bool copies = false;
    for (int at = first; at < end; at = parts_.end(at)) {
      // An op constant brings its waivers into a replacement too, where they mean nothing unless attributes are copied.
      copies = copies || parts_[at].kind == part_kind::attribute_copy;
      const bool is_idle =
          matched_ != nullptr && parts_[at].kind == part_kind::waiver && !(copies && !parts_[at].key.empty());
      if (parts_[at].kind != part_kind::op_variable && !is_idle)
        text.append(text.empty() ? "" : ", ").append(print(at));
    }
    return text;
  }

  std::string op(int at) {
    const part& here = parts_[at];
    if (const bool is_variable = parts_.op_variable(at) >= 0; is_variable || here.meaning != operation::none) {
      const std::string variable = is_variable ? op_variable(at) : "";
      const std::string listed = joined(parts_.child(at, parts_.operand_count(at)), parts_.end(at));
      return operator_text(parts_, at, [&](int child) { return print(child); }, listed, variable);
    }
    std::string names = here.op_count == 0 ? "any_op" : "";
    for (int i = 0; i < here.op_count; ++i) names.append(i == 0 ? "" : ", ").append(op_name_text(here.ops[i]));
    std::string text = here.op_count > 1 ? "[" + names + "]" : names;
    if (matched_ == nullptr && here.order != operand_order::fixed) {
      text.insert(0, here.order == operand_order::commutative ? "commutative " : "associative ");
    }
    const int attributes = parts_.child(at, parts_.operand_count(at));
    text.append("(").append(joined(at + 1, attributes)).append(")");
    const std::string listed = joined(attributes, parts_.end(at));
    return listed.empty() ? text : text + "{" + listed + "}";
  }

  std::string test(int at) {
    const part& here = parts_[at];
    if (here.test == test_kind::constant) return "constant";
    const part_value& value = side_.value_of(at);
    if (here.test == test_kind::literal) return with_poison(here, literal_text(value.splat.expected));
    if (here.test == test_kind::data) return attribute_text(value.expected);
    if (here.test == test_kind::splat) return "splat(" + literal_text(value.splat.expected) + ")";
    if (here.test != test_kind::scalar)
      return std::string(here.name) + "(" + print(at + 1) + ", " + value_text(side_, at) + ")";
    const std::optional<literal>& number = value.scalar.expected;
    return "scalar(" + (number ? literal_text(*number) : "") + ")";
  }

  /// Whether the name alone stands for this named part: the pattern binds it, or this side's latest such part is the
  /// same.
  bool is_known(int at) const {
    const part& here = parts_[at];
    const auto binds_it = [&](const part& other) {
      return other.binds() && other.number == 0 && other.name == here.name;
    };
    if (here.number != 0) return false;
    if (matched_ != nullptr && std::any_of(matched_->parts, matched_->parts + matched_->parts->size, binds_it))
      return true;
    int earlier = at - 1;
    while (earlier >= 0 && !binds_it(parts_[earlier])) --earlier;
    if (earlier < 0 || matched_ != nullptr) return earlier >= 0;
    for (int below = 1; below < here.size; ++below) {
      if (!holds_the_same(earlier + below, at + below)) return false;
    }
    return true;
  }

  bool holds_the_same(int a, int b) const {
    if (!parts_[a].holds_state) return true;
    const part_value& left = side_.value_of(a);
    const part_value& right = side_.value_of(b);
    return left.splat.expected == right.splat.expected && left.scalar.expected == right.scalar.expected &&
           left.count == right.count && left.elements == right.elements &&
           attribute_text(left.expected) == attribute_text(right.expected);
  }

  const pattern_data& side_;
  outline_view parts_;
  const pattern_data* matched_;
  std::vector<std::string_view> op_variables_;
};

inline std::string kept_parts_text(const rule_data& rule) {
  const outline_view parts = rule.pattern.view();
  if (rule.keeps == nullptr) return {};
  if (std::all_of(rule.keeps, rule.keeps + parts.end(0), std::identity{})) return " keep_escaping()";
  std::vector<std::string_view> kept;
  for (int at = 0; at < parts.end(0); ++at) {
    if (!rule.keeps[at] || parts[at].size == 1) continue;
    if (std::find(kept.begin(), kept.end(), parts[at].name) == kept.end()) kept.push_back(parts[at].name);
    at = parts.end(at) - 1;
  }
  std::string names;
  for (const std::string_view name : kept) names.append(names.empty() ? "" : ", ").append(name_text(name));
  return kept.empty() ? "" : " keep_escaping(" + names + ")";
}

inline std::string kinds_text(number_kinds kinds) {
  std::string text;
  for (const auto& [name, named] : kind_names) {
    if ((kinds | named) != kinds) continue;
    text.append(text.empty() ? "" : ", ").append(name);
    kinds.bits ^= named.bits;
  }
  return text;
}

inline std::string rule_line(const rule_data& rule) {
  std::string text = name_text(rule.name) + ": " + side_printer(rule.pattern, nullptr).print(0);
  if (rule.replacement.parts != nullptr) text += " => " + side_printer(rule.replacement, &rule.pattern).print(0);
  if (rule.has_function) text += " => <lambda>";
  for (const clause& one : rule.clauses) {
    text += one.name.empty() ? " if " : " let " + name_text(one.name) + " = ";
    text += one.term.parts == nullptr ? "<lambda>" : side_printer(one.term, &rule.pattern).print(0);
    if (one.term.parts != nullptr && !one.label.empty()) text += " else " + in_quotes(one.label, '"');
  }
  if (rule.over != infix::integers) text += " over(" + kinds_text(rule.over) + ")";
  text += kept_parts_text(rule);
  return text + (rule.priority == 0 ? ";" : " priority(" + std::to_string(rule.priority) + ");");
}

}  // namespace npufuse::detail
