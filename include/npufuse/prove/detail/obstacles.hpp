// Why a rule cannot be checked. Each function gives the reason in words, or an empty string.
#pragma once

#include <algorithm>
#include <span>
#include <string>

#include <npufuse/prove/detail/cases.hpp>
#include <npufuse/prove/verdict.hpp>

namespace npufuse::detail::proving {

inline prove::verdict undecided(const rule_data& rule, const std::string& reason) {
  return {std::string(rule.name), prove::outcome::undecided, "since " + reason};
}

inline std::string no_meaning(const piece& op) {
  if (op.name.empty())
    return op.kind == piece_kind::output ? "an operator has only one result" : "any_op has no one meaning";
  if (find_host_op(op.name) != nullptr)
    return "the op " + detail::quoted(op.name) + " is not known with these operands or this predicate";
  return "the op " + detail::quoted(op.name) + " is not known; a defining rule can give it a meaning";
}

inline std::string fault_in_definitions(std::span<const rule_data* const> definitions) {
  for (const rule_data* const rule : definitions) {
    if (defined_op(*rule).empty() || rule->replacement.parts == nullptr) {
      return "the rule " + detail::quoted(rule->name) +
             " defines no op: that takes one op on distinct variables, no condition, and a pattern as the replacement";
    }
  }
  return {};
}

/// The first op that is no operator; null if the rule is about numbers, lane by lane.
inline const piece* first_named_op(const case_list& cases) {
  for (const rule_case& one : cases.all) {
    for (const piece& here : one.pieces) {
      const bool is_node = here.kind == piece_kind::op || here.kind == piece_kind::output;
      if (is_node && !here.is_in_term && here.meaning == operation::none) return &here;
    }
  }
  return nullptr;
}

/// Whether one of these pieces may have a flag that allows other results, without saying which.
inline bool has_permission(std::span<const piece> pieces, std::string_view only = {}) {
  for (const piece& here : pieces) {
    for (const setting& one : here.settings) {
      const bool may_be_set = one.how == setting::use::computes || here.has_flag(one.key);
      if (may_be_set && is_permission(one.key) && one.key != "nsz" && (only.empty() || one.key == only)) return true;
    }
  }
  return false;
}

inline std::string obstacle_in(const rule_case& one) {
  if (one.has_lambda) return "a condition is C++ code";
  if (one.copies_attributes) return "it copies flags that its pattern does not list";
  const std::span<const piece> pattern = std::span(one.pieces).first(one.pattern_end);
  for (const piece& here : one.pieces) {
    if (here.kind == piece_kind::literal && here.value.tolerance != 0) return "a number has a tolerance";
    for (const setting& given : here.settings) {
      if (given.key.empty() || (given.key == "predicate" && is_comparison(here.meaning) && !here.name.empty()))
        continue;
      if (!is_flag(given.key)) return "the attribute " + detail::quoted(given.key) + " is not known";
      if (has_permission(std::span(&here, 1), given.key) && !has_permission(pattern, given.key)) {
        return "the replacement adds " + given.key + ", which allows other results";
      }
    }
  }
  return {};
}

/// For the checks that compute lane by lane.
inline std::string obstacle_to_formulas(const rule_data& rule, const case_list& cases) {
  if (rule.has_function) return "its replacement is C++ code";
  if (rule.replacement.parts == nullptr) return "it has no replacement";
  if (cases.all.empty()) return "it is too large";
  if (const piece* const op = first_named_op(cases)) return no_meaning(*op);
  for (const rule_case& one : cases.all) {
    if (std::string reason = obstacle_in(one); !reason.empty()) return reason;
  }
  return {};
}

}  // namespace npufuse::detail::proving
