// Finds rules that never get their turn, since an earlier one takes every match of theirs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <npufuse/prove/detail/lint_rules.hpp>
#include <npufuse/prove/detail/piece_matcher.hpp>
#include <npufuse/prove/detail/piece_text.hpp>
#include <npufuse/prove/lint_finding.hpp>

namespace npufuse::detail::proving {

/// Compares a case of an earlier rule with one of a later rule.
class case_pair {
 public:
  case_pair(const rule_case& early, const rule_case& late)
      : early_(early), late_(late), matcher_(early.pieces, late.pieces) {}

  /// Whether the earlier one applies wherever the later one does. With `same_result`, it must also make the same.
  bool covers(bool same_result) {
    if (!matcher_.may_match(early_.roots[0], late_.roots[0])) return false;
    return matcher_.match(early_.roots[0], late_.roots[0], [&] {
      return has_conditions() && !may_escape() && (same_result ? makes_same() : !may_decline());
    });
  }

 private:
  static constexpr std::size_t most_characters = 20000;

  /// In the later rule's names, so that the two rules' texts can be compared.
  std::string text(const rule_case& of, piece_id id) const {
    piece_printer print(of.pieces, most_characters);
    print.rename = [&](piece_id one) -> std::string {
      if (of.pieces[one].kind == piece_kind::computed) {
        const auto is_its_clause = [&](const case_clause& clause) { return clause.term == of.pieces[one].operands[0]; };
        return "let" +
               std::to_string(std::find_if(of.clauses.begin(), of.clauses.end(), is_its_clause) - of.clauses.begin());
      }
      if (one >= of.pattern_end) return {};
      return '%' + std::to_string(&of == &late_ ? one : matcher_.bound.at(one));
    };
    return print(id);
  }

  bool has_conditions() const {
    for (std::size_t i = 0; i < early_.clauses.size(); ++i) {
      const std::string wanted = text(early_, early_.clauses[i].term);
      bool is_there = false;
      for (std::size_t j = 0; j < late_.clauses.size(); ++j) {
        const bool has_place = early_.clauses[i].is_condition ? late_.clauses[j].is_condition : i == j;
        is_there = is_there || (has_place && text(late_, late_.clauses[j].term) == wanted);
      }
      if (!is_there || wanted.size() > most_characters) return false;
    }
    return true;
  }

  bool makes_same() const {
    if (early_.results.empty() || late_.results.empty()) return early_.results.size() == late_.results.size();
    return text(early_, early_.results[0]) == text(late_, late_.results[0]);
  }

  /// Whether a term of its replacement can be undefined.
  bool may_decline() const {
    for (piece_id id = early_.pattern_end; id < early_.pieces.size(); ++id) {
      const piece& here = early_.pieces[id];
      const bool is_in_clause = !early_.clauses.empty() && id <= early_.clauses.back().term;
      const bool is_total = here.meaning <= operation::bit_not && !here.kinds.has(number_kind::floating);
      if (here.is_in_term && !is_in_clause &&
          (here.kind == piece_kind::opaque || (here.kind == piece_kind::op && !is_total)))
        return true;
    }
    return early_.results.empty();
  }

  static std::size_t kept_parts(const rule_data& rule) {
    return rule.keeps == nullptr
               ? 0
               : static_cast<std::size_t>(std::count(rule.keeps, rule.keeps + rule.pattern.parts->size, true));
  }

  /// Whether the engine could refuse the earlier rule for a shared value that the later one accepts.
  bool may_escape() const {
    std::set<piece_id> matched;
    for (const auto& [own, other] : matcher_.bound) {
      if (early_.pieces[own].kind == piece_kind::op) matched.insert(other);
    }
    if (matched.size() > 1 && kept_parts(*late_.rule) > kept_parts(*early_.rule)) return true;
    for (piece_id id = 0; id < late_.pattern_end; ++id) {
      for (const piece_id operand : late_.pieces[id].operands) {
        if (late_.pieces[id].kind == piece_kind::op && !matched.contains(id) && matched.contains(operand)) return true;
      }
    }
    return false;
  }

  const rule_case& early_;
  const rule_case& late_;
  piece_matcher matcher_;
};

inline bool covers(const lint_rule& early, const lint_rule& late, bool same_result) {
  return std::all_of(late.cases.all.begin(), late.cases.all.end(), [&](const rule_case& wanted) {
    return std::any_of(early.cases.all.begin(), early.cases.all.end(),
                       [&](const rule_case& one) { return case_pair(one, wanted).covers(same_result); });
  });
}

/// Of the rule at `place`.
inline std::optional<prove::lint_finding> find_shadowing(const lint_rules& set, std::size_t place) {
  const lint_rule& late = set.rules[place];
  if (late.cases.all.empty() || late.cases.all[0].roots.size() != 1) return std::nullopt;
  for (const std::size_t other : set.candidates(late.cases.all[0].pieces[late.cases.all[0].roots[0]])) {
    if (other >= place) break;
    const lint_rule& early = set.rules[other];
    if (early.data->has_function) continue;
    const bool does_same = !late.data->has_function && covers(early, late, true);
    if (!does_same && !covers(early, late, false)) continue;
    const std::vector<std::string> names{std::string(late.data->name), std::string(early.data->name)};
    if (does_same && late.is_plain() && covers(late, early, true)) {
      return prove::lint_finding{prove::lint_kind::duplicate, names,
                                 printable(names[0]) + " says the same as " + printable(names[1])};
    }
    const bool rewrites = late.data->has_function || late.data->replacement.parts != nullptr;
    if (late.cases.is_complete && rewrites) {
      return prove::lint_finding{prove::lint_kind::shadowed, names,
                                 printable(names[0]) + " never applies, since " + printable(names[1]) +
                                     " comes first and takes all its matches"};
    }
  }
  return std::nullopt;
}

}  // namespace npufuse::detail::proving
