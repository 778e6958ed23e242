// Why rules do not apply: the nearest misses, each with the part, the guard or the engine's check that failed.
//
//   for (const nf::near_miss& miss : nf::explain(graph, rules)) std::cout << nf::to_string(miss) << '\n';
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <npufuse/match/explain.hpp>
#include <npufuse/rewrite/driver.hpp>

namespace npufuse {

namespace detail {

/// Offers `nearest` the miss of one rule at one root, unless the rule would be applied there.
template <host_with_editing G>
void explain_at(const G& graph, dispatcher<G>& tables, attempt<G>& trial, std::size_t index, const node_t<G>& root,
                nearest_misses& nearest) {
  trace<G> at;
  tables.matcher.tracer = &at;
  const auto applies = [&](bool explaining) {
    trial.work.refused = {};
    trial.work.describe = explaining ? &describer_of<G> : nullptr;
    return trial.run(index, root) && trial.work.can_commit();
  };
  if (applies(false)) return;
  const refusal& refused = trial.work.refused;
  const ready_rule<G>& rule = tables.ready(index);
  const std::size_t guards = refused.kind == refusal_kind::guard ? refused.guards_passed : 0;
  near_miss miss{};
  miss.nearness = refused.kind == refusal_kind::none
                      ? nearness(at, *rule.pattern.code)
                      : 1 + static_cast<double>(refused.kind) + 1 - 1.0 / (1.0 + static_cast<double>(guards));
  if (!nearest.wants(miss.nearness)) return;
  miss.rule = printable(rule.data->name);
  miss.root = describe_node(graph, root);
  if (refused.kind == refusal_kind::none) {
    describe_miss(graph, rule.data->pattern, at, miss);
  } else {
    applies(true);
    miss.expected = refused.kind == refusal_kind::guard ? refused.found : text_of(refused.kind).expected;
    if (refused.kind != refusal_kind::effort && refused.kind != refusal_kind::guard) miss.found = refused.found;
  }
  nearest.add(std::move(miss));
}

/// It uses no filter, since that would pass over the near misses: each rule is tried wherever its root's op is.
template <host_with_editing G>
void explain_in(G& graph, const rule_list<G>& rules, const call_context<G>& call, const rewrite_options<G>& options,
                nearest_misses& nearest) {
  const typename rule_list<G>::lease lease(rules);
  dispatcher<G>& tables = *lease;
  tables.begin(graph, {call.code, call.context}, false);
  std::vector<std::uint32_t> all(rules.index.rules.size());
  std::iota(all.begin(), all.end(), 0U);
  std::vector<std::uint32_t> in_order;
  rules.index.sort_by_priority(all, in_order);
  std::vector<std::vector<std::uint32_t>> by_root(rules.index.names.size());
  for (const std::uint32_t rule : in_order) {
    const auto add = [&](std::vector<std::uint32_t>& some) {
      if (some.empty() || some.back() != rule) some.push_back(rule);
    };
    rules.index.for_each_root_op(rule, [&](std::uint32_t op) {
      if (op == 0) std::for_each(by_root.begin(), by_root.end(), add);
      add(by_root[tables.names.merged_into(op)]);
    });
  }
  const typename attempt<G>::check_function no_check;
  attempt<G> trial(graph, tables, no_check);
  trial.work.options = &options;
  tables.for_each_batch([&](std::span<const node_t<G>> roots) {
    for (const node_t<G>& root : roots) {
      for (const std::uint32_t rule : by_root[tables.names.number_at(root)]) {
        explain_at(graph, tables, trial, rule, root, nearest);
      }
    }
  });
  if constexpr (host_with_bodies<G>) {
    graph_traits<G>::for_each_body(graph, [&](G& body) { explain_in(body, rules, call, options, nearest); });
  }
}

template <host_with_editing G>
std::vector<near_miss> explain_rules(G& graph, const rule_list<G>& rules, const call_context<G>& call, std::size_t most,
                                     const rewrite_options<G>& options) {
  nearest_misses nearest(most);
  for (const rule_data* const rule : rules.index.rules)
    nearest.add_unknown_ops(graph, rule->pattern.view(), rule->name);
  explain_in(graph, rules, call, options, nearest);
  return nearest.take();
}

}  // namespace detail

/// The `most` nearest misses of the rules, nearest first. A match that would be applied is not a miss. Changes nothing.
/// Of the options, only `sharing`, `costs` and `erases_unread` are read.
template <class Graph, rule_source Rules, class Context = detail::no_context>
std::vector<near_miss> explain(Graph&& graph, const Rules& source, std::size_t most = 10, const Context& context = {},
                               const typename detail::options_for<std::remove_cvref_t<Graph>>::type& options = {}) {
  using G = std::remove_cvref_t<Graph>;
  static_assert(!std::is_const_v<std::remove_reference_t<Graph>>,
                "npufuse: rules are explained by staging their replacements, so the graph must not be const");
  if constexpr (detail::check_editable<G>()) {
    const auto run = [&](const detail::rule_list<G>& rules, const detail::call_context<G>& call) {
      return detail::explain_rules<G>(graph, rules, call, most, options);
    };
    return detail::with_rules<G, detail::rule_use::rewrite>(source, context, run);
  } else {
    return {};
  }
}

}  // namespace npufuse
