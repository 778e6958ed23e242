// Writes an operator or function with its operands, for both printers: that of explanations and that of rule text.
#pragma once

#include <concepts>
#include <string>

#include <npufuse/pattern/detail/outline_view.hpp>

namespace npufuse::detail {

/// Besides where precedence demands them, brackets go wherever a reader would have to look it up.
constexpr bool needs_brackets(operation outer, operation inner) {
  const int own = facts_of(inner).precedence;
  const int above = facts_of(outer).precedence;
  const int of_sums = facts_of(operation::add).precedence;
  if (own == 0) return false;
  if (outer == operation::logical_and || outer == operation::logical_or)
    return own <= facts_of(operation::logical_and).precedence && inner != outer;
  return above == 0 || own <= above || own < of_sums || !(is_comparison(outer) || above == of_sums);
}

/// `print(at)` writes an operand. `attributes` is what follows in braces, or is empty. `variable` is the text of the op
/// variable, if the part has one.
template <std::invocable<int> Print>
std::string operator_text(outline_view parts, int at, const Print& print, const std::string& attributes,
                          const std::string& variable) {
  const operation op = parts[at].meaning;
  const operation_facts& facts = facts_of(op);
  const bool is_prefix = op == operation::neg || op == operation::bit_not || op == operation::logical_not;
  const auto operand = [&](int child) {
    std::string text = print(child);
    const part& here = parts[child];
    if (!is_prefix && facts.precedence == 0) return text;
    // An operand with attributes, or with a stated order, has its own brackets.
    const bool is_open = here.kind == part_kind::op && here.number == 0 &&
                         parts.child(child, parts.operand_count(child)) == parts.end(child);
    const bool is_enclosed =
        (is_open && (needs_brackets(op, here.meaning) || (here.meaning == op && child != at + 1))) ||
        (here.kind == part_kind::named && text.find('=') != std::string::npos) ||
        (op == operation::neg && here.kind == part_kind::test);
    return is_enclosed ? "(" + text + ")" : text;
  };
  const std::string between = facts.precedence == 0 ? ", " : " " + std::string(facts.name) + " ";
  std::string text;
  for (int i = 0, child = at + 1, count = parts.operand_count(at); i < count; ++i, child = parts.end(child)) {
    if (i != 0) text += between;
    text += operand(child);
  }
  if (is_prefix) {
    text.insert(0, op == operation::neg ? "-" : facts.name);
  } else if (op == operation::list_of) {
    text = "[" + text + "]";
  } else if (op == operation::inverse || op == operation::swapped) {
    text = std::string(facts.name) + "(" + variable + ")(" + text + ")";
  } else if (op == operation::call) {
    text = "<" + std::string(parts[at].name) + ">(" + text + ")";
  } else if (facts.precedence == 0) {
    text = (variable.empty() ? std::string(facts.name) : variable) + "(" + text + ")";
  }
  if (!attributes.empty())
    text = (is_prefix || facts.precedence != 0 ? "(" + text + ")" : text) + "{" + attributes + "}";
  return parts[at].number != 0 ? "ordered(" + text + ")" : text;
}

}  // namespace npufuse::detail
