// Checks rules against a host before they run, as the compiler does for C++ rules. Rule text is parsed without a host.
//
//   const auto warnings = nf::check_rules(graph, *loaded);
//   if (!warnings) return report(warnings.error());
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/rewrite/detail/edit/refusal.hpp>
#include <npufuse/rewrite/detail/match_terms.hpp>
#include <npufuse/rewrite/detail/rule_collection.hpp>

namespace npufuse {

namespace detail {

inline constexpr std::size_t most_warnings = 20;

/// Why a rule cannot run on the host; empty if it can.
template <host G>
std::string_view obstacle_to(const rule_data& rule) {
  if (!is_supported<G>(rule)) return rule.problem.empty() ? text_of(refusal_kind::unsupported).reason : rule.problem;
  if (!host_with_operators<G> && rule.replacement.parts != nullptr && makes_operators(rule.replacement.parts))
    return needs_operators;
  operation unsure = rule.replacement.parts == nullptr
                         ? operation::none
                         : operator_without_sign(rule.replacement.parts, operators_of<G>(), rule.over, false);
  for (const clause& one : rule.clauses) {
    if (unsure == operation::none && one.term.parts != nullptr)
      unsure = operator_without_sign(one.term.parts, operators_of<G>(), rule.over, true);
  }
  return unsure == operation::none ? "" : sign_needed(unsure);
}

inline void add_warning(std::vector<std::string>& warnings, const std::string& text) {
  if (warnings.size() < most_warnings && !holds<std::string>(warnings, text)) warnings.push_back(text);
}

/// Of the operators that stand for nodes on one side of a rule, and that the host has on no kind of number.
inline void warn_of_missing_operators(operator_table table, const part* parts, const std::string& lead,
                                      std::vector<std::string>& warnings) {
  for (int at = 0; parts != nullptr && at < parts->size; at += starts_term(parts[at]) ? parts[at].size : 1) {
    const operation op = parts[at].meaning;
    bool is_spelled = !is_operator(op);
    const auto note = [&](const operator_form& /*form*/) { is_spelled = true; };
    for_each_form(table, op, infix::integers | floats, note);
    for_each_swapped_form(table, op, infix::integers | floats, note);
    if (!is_spelled) add_warning(warnings, lead + "the host has no op for " + std::string(facts_of(op).name));
  }
}

template <host G>
void warn_of_missing_facts(const part* term, const std::string& lead, std::vector<std::string>& warnings) {
  for (int at = 0; term != nullptr && at < term->size; ++at) {
    const operation op = term[at].meaning;
    const bool is_of_poison = op == operation::never_poison;
    if (!is_fact(op) || (is_of_poison ? host_with_poison_facts<G> : host_with_known_bits<G>)) continue;
    add_warning(warnings, lead + std::string(facts_of(op).name) + " needs the host's " +
                              (is_of_poison ? "is_never_poison" : "known_bits_of"));
  }
}

template <host G>
void warn_of_unknown_ops([[maybe_unused]] const G& graph, [[maybe_unused]] const part* parts,
                         [[maybe_unused]] const std::string& lead,
                         [[maybe_unused]] std::vector<std::string>& warnings) {
  if constexpr (host_with_op_check<G>) {
    for (int at = 0; parts != nullptr && at < parts->size; ++at) {
      for (int i = 0; parts[at].meaning == operation::none && i < parts[at].op_count; ++i) {
        if (warnings.size() == most_warnings) return;
        const result<> known = graph_traits<G>::check_op(graph, parts[at].ops[i]);
        if (!known) add_warning(warnings, lead + "it names " + printable(known.error().message));
      }
    }
  }
}

}  // namespace detail

/// An error for the first rule that cannot run on this host. Otherwise up to 20 warnings, each of an op that the host
/// can tell does not exist, or of an operator or fact that it lacks.
template <host G, rule_source Rules>
result<std::vector<std::string>> check_rules(const G& graph, const Rules& rules) {
  detail::rule_collection all(detail::operators_of<G>());
  all.add(rules);
  std::vector<std::string> warnings;
  for (const detail::rule_data* const rule : all.index.rules) {
    const std::string lead = "in " + printable(rule->name) + ", ";
    if (const std::string_view found = detail::obstacle_to<G>(*rule); !found.empty())
      return error{lead + std::string(found)};
    for (const detail::part* const side : {rule->pattern.parts, rule->replacement.parts}) {
      detail::warn_of_unknown_ops(graph, side, lead, warnings);
      detail::warn_of_missing_operators(detail::operators_of<G>(), side, lead, warnings);
    }
    for (const detail::clause& one : rule->clauses) detail::warn_of_missing_facts<G>(one.term.parts, lead, warnings);
  }
  return warnings;
}

}  // namespace npufuse
