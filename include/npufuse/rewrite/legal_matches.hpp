// Lists the matches that a back end may run as one kernel, for back ends that fuse at dispatch and never edit the
// graph.
//
//   nf::for_each_legal_match(graph, rules, [&](std::size_t rule, const auto& m, auto nodes) {
//     kernel_at[nodes.back()] = rule;
//   }, {.disjoint = true});
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/edit/fusion_check.hpp>
#include <npufuse/rewrite/options.hpp>
#include <npufuse/rewrite/scan.hpp>

namespace npufuse {

struct listing_options {
  /// Leave out each match that shares a node with one that was listed before it.
  bool disjoint = false;
  /// The order of the roots. With `backward`, the outer of two overlapping matches comes first.
  direction order = direction::forward;
};

namespace detail {

/// The part of `for_each_legal_match` that is the same for all rules and visitors.
template <host_with_users G>
bool list_legal_matches(const G& graph, const rule_list<G>& rules, const call_context<G>& call,
                        const listing_options& options, fusion_check<G>& check, match_callback<G> visit) {
  using node = node_t<G>;
  const typename rule_list<G>::lease lease(rules);
  dispatcher<G>& tables = *lease;
  tables.begin(graph, call, true);
  std::vector<node> roots;
  tables.for_each_batch([&](std::span<const node> batch) { roots.insert(roots.end(), batch.begin(), batch.end()); });
  if (options.order == direction::backward) std::reverse(roots.begin(), roots.end());

  bool complete = true;
  handle_table<G> taken;
  std::vector<std::uint32_t> candidates;
  for (const node& root : roots) {
    rules.index.sort_by_priority(tables.filter->rules_at(root), candidates);
    for (const std::uint32_t index : candidates) {
      if (taken[root] != 0) break;
      const ready_rule<G>& rule = tables.ready(index);
      const auto is_legal = [&] {
        return tables.clauses_passed(rule) == rule.clause_count &&
               check.passes(*rule.data, *rule.pattern.code, tables.matcher.found()) &&
               std::ranges::none_of(check.fused(), [&](const node& one) { return taken[one] != 0; });
      };
      if (!rule.is_supported || !tables.matcher.run(rule.pattern, root, is_legal)) {
        complete = complete && rule.is_supported && !tables.matcher.gave_up();
        continue;
      }
      for (const node& one : options.disjoint ? check.fused() : std::span<const node>{}) taken.set(one, 1);
      visit(index, *rule.pattern.code, tables.matcher.found());
    }
  }
  return complete;
}

template <class G>
constexpr bool check_listable() {
  if constexpr (check_host<G>()) {
    static_assert(host_with_users<G> && host_with_hash<G>,
                  "npufuse: for_each_legal_match needs a host_with_users: give its graph_traits users and is_output, "
                  "and hash if std::hash does not take its nodes");
  }
  return host_with_users<G> && host_with_hash<G>;
}

template <class G, class Graph, rule_source Rules, class Visit, class Context>
bool list_legal(Graph&& graph, const Rules& source, Visit& visit, const listing_options& options,
                const Context& context) {
  if constexpr (check_listable<G>()) {
    const held_graph<G> held(std::forward<Graph>(graph));
    fusion_check<G> check(held.graph);
    auto with_nodes = [&](std::size_t index, auto& m) { visit(index, m, check.fused()); };
    return with_match_callback<G>(held, source, with_nodes, [&](match_callback<G> on_match) {
      return with_rules<G, rule_use::match>(
          source, context, [&](const rule_list<G>& rules, const call_context<G>& call) {
            return list_legal_matches<G>(held.graph, rules, call, options, check, on_match);
          });
    });
  }
  return false;
}

}  // namespace detail

/// As `for_each_match`, but calls `visit(rule, match, nodes)`, and only where the matched nodes may run as one kernel
/// in the place of the last of them. `nodes` is a span of them in the order of running, valid during the call. At one
/// root, rules come by priority. The host needs `users`, and the rules need no replacement.
template <class G, rule_source Rules, std::move_constructible Visit, class Context = detail::no_context>
bool for_each_legal_match(const G& graph, const Rules& source, Visit visit, const listing_options& options = {},
                          const Context& context = {}) {
  return detail::list_legal<G>(graph, source, visit, options, context);
}
/// A copy of a match keeps a temporary graph, such as a view, alive.
template <detail::temporary G, rule_source Rules, std::move_constructible Visit, class Context = detail::no_context>
bool for_each_legal_match(G&& graph, const Rules& source, Visit visit, const listing_options& options = {},
                          const Context& context = {}) {
  return detail::list_legal<std::remove_const_t<G>>(std::forward<G>(graph), source, visit, options, context);
}

}  // namespace npufuse
