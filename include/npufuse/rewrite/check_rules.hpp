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

template <host G>
void warn_of_unknown_ops([[maybe_unused]] const G& graph, [[maybe_unused]] const part* parts,
                         [[maybe_unused]] const std::string& lead,
                         [[maybe_unused]] std::vector<std::string>& warnings) {
  if constexpr (host_with_op_check<G>) {
    for (int at = 0; parts != nullptr && at < parts->size; ++at) {
      for (int i = 0; parts[at].meaning == operation::none && i < parts[at].op_count; ++i) {
        if (warnings.size() == most_warnings) return;
        const result<> known = graph_traits<G>::check_op(graph, parts[at].ops[i]);
        if (known) continue;
        const std::string text = lead + "it names " + printable(known.error().message);
        if (!holds<std::string>(warnings, text)) warnings.push_back(text);
      }
    }
  }
}

}  // namespace detail

/// An error for the first rule that cannot run on this host. Otherwise up to 20 warnings, each of an op that the host
/// can tell does not exist; such a rule does nothing.
template <host G, rule_source Rules>
result<std::vector<std::string>> check_rules(const G& graph, const Rules& rules) {
  detail::rule_collection all(detail::operators_of<G>());
  all.add(rules);
  std::vector<std::string> warnings;
  for (const detail::rule_data* const rule : all.index.rules) {
    const std::string lead = "in " + printable(rule->name) + ", ";
    if (const std::string_view found = detail::obstacle_to<G>(*rule); !found.empty())
      return error{lead + std::string(found)};
    detail::warn_of_unknown_ops(graph, rule->pattern.parts, lead, warnings);
    detail::warn_of_unknown_ops(graph, rule->replacement.parts, lead, warnings);
  }
  return warnings;
}

}  // namespace npufuse
