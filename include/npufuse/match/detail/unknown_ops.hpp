// The ops of a pattern that a host can tell do not exist. A misspelt root op fails at every node, so no trace shows it.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/host_abilities.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/match/detail/spelled_pattern.hpp>
#include <npufuse/match/near_miss.hpp>
#include <npufuse/pattern/detail/outline_view.hpp>

namespace npufuse::detail {

/// Whether the pattern can match although the part at `at` matches nothing.
constexpr bool is_avoidable(outline_view parts, int at) {
  for (int above = 0; above < at; ++above) {
    const part_kind kind = parts[above].kind;
    if (!parts.contains(above, at)) continue;
    if (kind == part_kind::either || kind == part_kind::optional || at < parts.first_needed(above)) return true;
  }
  return parts[at].op_count > 1;
}

/// One miss for each such op. An op that every match needs ranks above any partial match, and another one below.
template <host G>
[[gnu::cold]] std::vector<near_miss> unknown_ops([[maybe_unused]] const G& graph, [[maybe_unused]] outline_view parts,
                                                 [[maybe_unused]] std::string_view rule) {
  std::vector<near_miss> misses;
  if constexpr (host_with_op_check<G>) {
    for (int at = 0; at < parts.end(0); ++at) {
      for (int i = 0; i < parts[at].op_count; ++i) {
        const result<> known = parts[at].ops[i] == no_such_op
                                   ? error{"no op for " + std::string(facts_of(parts[at].meaning).name)}
                                   : graph_traits<G>::check_op(graph, parts[at].ops[i]);
        if (known) continue;
        near_miss miss{printable(rule),
                       "any node",
                       "",
                       "ops that the host has",
                       printable(known.error().message),
                       is_avoidable(parts, at) ? 1e-6 : 1};
        bool is_new = true;
        for (const near_miss& earlier : misses) is_new = is_new && earlier.found != miss.found;
        if (is_new) misses.push_back(std::move(miss));
      }
    }
  }
  return misses;
}

}  // namespace npufuse::detail
