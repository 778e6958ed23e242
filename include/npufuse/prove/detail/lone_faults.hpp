// The faults that the lint sees in one rule by itself.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <npufuse/prove/detail/lint_rules.hpp>
#include <npufuse/prove/detail/scalar_tester.hpp>
#include <npufuse/prove/lint_finding.hpp>

namespace npufuse::detail::proving {

/// The rank that a `ranked` or `shaped` asks for; -1 for another test.
inline std::int64_t rank_asked(const pattern_data& pattern, int at) {
  if (pattern.parts[at].kind == part_kind::shape) return pattern.view().operand_count(at) - 1;
  return pattern.parts[at].test == test_kind::ranked ? pattern.value_of(at).count : -1;
}

/// Why no value can be this piece; empty if one can.
inline std::string contradiction_in(const piece& here, const pattern_data& pattern, bool is_root) {
  if (here.kind == piece_kind::literal && here.value.to_double() != here.value.to_double())
    return "no constant equals nan";
  for (const setting& one : here.settings) {
    for (const setting& other : here.settings) {
      const bool are_tests = one.how == setting::use::equals && other.how == one.how;
      if (are_tests && &one != &other && one.key == other.key && !(one.value == other.value))
        return "it asks two values of the attribute " + detail::quoted(one.key);
    }
  }
  for (const value_test& one : here.tests) {
    const test_kind kind = pattern.parts[one.at].test;
    if (kind == test_kind::used && pattern.value_of(one.at).count == 0 && !is_root)
      return "it asks that an operand has no use";
    for (const value_test& other : here.tests) {
      const std::int64_t rank = rank_asked(pattern, one.at);
      if (rank >= 0 && rank_asked(pattern, other.at) > rank) return "it asks two ranks of one value";
      if (pattern.parts[other.at].test != kind) continue;
      if (kind == test_kind::used && one.text != other.text) return "it asks two counts of one value's uses";
      if (kind != test_kind::typed) continue;
      const std::vector<element_type>& first = pattern.value_of(one.at).elements;
      const std::vector<element_type>& second = pattern.value_of(other.at).elements;
      if (std::find_first_of(first.begin(), first.end(), second.begin(), second.end()) == first.end())
        return "it asks two element types of one value";
    }
  }
  return {};
}

/// Whether some type lets the operators, the literals and the conditions agree, as far as that shows without a search.
inline bool has_typing(const rule_case& one) {
  const case_types types(one);
  std::vector<number_type> allowed(std::begin(tested_types), std::end(tested_types));
  const bool reads_width = std::any_of(one.pieces.begin(), one.pieces.end(),
                                       [](const piece& here) { return here.meaning == operation::width; });
  if (reads_width) return true;
  for (std::size_t count = 1; count <= allowed.size(); ++count) {
    const case_types::typings typings = types.typings_with(std::span(allowed).first(count));
    for (const typing& chosen : typings.all) {
      const claim stated = claim_of(one, types, chosen, {});
      if (stated.applies != formula::no || !stated.obstacle.empty()) return true;
    }
    if (!typings.is_complete) return true;
  }
  return false;
}

inline std::optional<prove::lint_finding> find_contradiction(const lint_rule& rule) {
  if (!rule.cases.is_complete) return std::nullopt;
  const bool is_scalar = obstacle_to_formulas(*rule.data, rule.cases).empty();
  std::string reason;
  for (const rule_case& one : rule.cases.all) {
    reason.clear();
    for (piece_id id = 0; id < one.pattern_end && reason.empty(); ++id) {
      reason = contradiction_in(one.pieces[id], rule.data->pattern,
                                std::find(one.roots.begin(), one.roots.end(), id) != one.roots.end());
    }
    if (reason.empty() && is_scalar && !has_typing(one)) reason = "no type suits its operators, numbers and conditions";
    if (reason.empty()) return std::nullopt;
  }
  return prove::lint_finding{prove::lint_kind::never_matches,
                             {std::string(rule.data->name)},
                             printable(rule.data->name) + " can never apply, since " + reason};
}

/// How often the values at `results` read each piece, up to a bound.
inline std::vector<std::size_t> reads_of(const rule_case& one, const std::vector<piece_id>& results) {
  std::vector<std::size_t> reads(one.pieces.size());
  for (const piece_id result : results) ++reads[result];
  for (piece_id id = reads.size(); id-- > 0;) {
    if (!is_operator(one.pieces[id].meaning) || one.pieces[id].is_in_term) continue;
    for (const piece_id operand : one.pieces[id].operands)
      reads[operand] = std::min<std::size_t>(reads[operand] + reads[id], 1000);
  }
  return reads;
}

inline std::optional<prove::lint_finding> find_added_read(const lint_rule& rule) {
  if (first_named_op(rule.cases) != nullptr) return std::nullopt;
  for (const rule_case& one : rule.cases.all) {
    const std::vector<std::size_t> before = reads_of(one, one.roots);
    const std::vector<std::size_t> after = reads_of(one, one.results);
    for (piece_id id = 0; id < one.pattern_end; ++id) {
      if (one.pieces[id].kind != piece_kind::variable || after[id] <= before[id]) continue;
      return prove::lint_finding{prove::lint_kind::added_read,
                                 {std::string(rule.data->name)},
                                 printable(rule.data->name) + " reads " + printable(one.pieces[id].name) +
                                     " more often than its pattern does, and LLVM's undef can differ at each read"};
    }
  }
  return std::nullopt;
}

}  // namespace npufuse::detail::proving
