// Why rules do not apply: the nearest misses, each with the part, the guard or the engine's check that failed.
//
//   for (const nf::near_miss& miss : nf::explain(graph, rules)) std::cout << nf::to_string(miss) << '\n';
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <npufuse/match/explain.hpp>
#include <npufuse/rewrite/driver.hpp>

namespace npufuse {

namespace detail {

/// `table` must be a traced one.
template <host_with_editing G>
void explain_rules(G& graph, const rule_table<G>& table, const void* context, nearest_misses& nearest,
                   bool is_body = false) {
  if (!is_body) {
    for (const rule_facts& rule : table.facts) nearest.add_unknown_ops(graph, rule.parts, rule.name);
  }
  dispatcher<G> dispatch(graph, table.facts);
  attempt_state<G> state{transaction<G>(graph)};
  state.context = context;
  refusal& refused = state.work.refused;
  const auto explain_at = [&](const node_t<G>& root) {
    for (const std::size_t rule : dispatch.rules_with_root(root)) {
      const auto& entry = table.entries[rule];
      state.facts = &table.facts[rule];
      trace<G> at;
      const auto applies = [&](bool explaining) {
        refused = {};
        state.work.explaining = explaining;
        state.memory.effort = effort_limit;
        std::span<const node_t<G>> roots(&root, 1);
        return entry.attempt(state, dispatch.names().context_of(rule, state.memory, &at), entry.rule, roots) &&
               state.work.can_commit();
      };
      if (applies(false)) continue;
      const auto is_refused = [&] { return refused.kind != refusal_kind::none || state.memory.gave_up(); };
      const std::size_t guards = refused.kind == refusal_kind::guard ? refused.guards_passed : 0;
      near_miss miss{};
      miss.nearness = is_refused()
                          ? 1 + static_cast<double>(refused.kind) + 1 - 1.0 / (1.0 + static_cast<double>(guards))
                          : nearness(at, state.facts->parts, state.facts->steps);
      if (!nearest.wants(miss.nearness)) continue;
      miss.rule = printable(state.facts->name);
      miss.root = describe_node(graph, root);
      if (is_refused()) {
        applies(true);
        if (state.memory.gave_up()) refused = {.kind = refusal_kind::effort, .label = {}, .found = {}};
        miss.expected =
            refused.kind == refusal_kind::guard ? detail::quoted(refused.label) : text_of(refused.kind).expected;
        miss.found = refused.found;
      } else {
        std::vector<std::string> texts;
        entry.texts(entry.rule, texts);
        describe_miss(graph, state.facts->parts, texts, at, miss);
      }
      nearest.add(std::move(miss));
    }
  };
  dispatch.for_each_batch(
      [&](std::span<const node_t<G>> roots) { std::for_each(roots.begin(), roots.end(), explain_at); });
  if constexpr (host_with_bodies<G>) {
    graph_traits<G>::for_each_body(graph, [&](G& body) { explain_rules(body, table, context, nearest, true); });
  }
}

}  // namespace detail

/// The `most` nearest misses of the rules, nearest first. A match that would be applied is not a miss. Changes nothing.
template <class Graph, rule_source Rules, class Context = detail::no_context>
std::vector<near_miss> explain(Graph&& graph, const Rules& source, std::size_t most = 10, const Context& context = {}) {
  using G = std::remove_cvref_t<Graph>;
  static_assert(!std::is_const_v<std::remove_reference_t<Graph>>,
                "npufuse: rules are explained by staging their replacements, so the graph must not be const");
  detail::nearest_misses nearest(most);
  if constexpr (detail::check_editable<G>()) {
    const auto set = rules(source);
    detail::explain_rules<G>(graph, detail::rule_table<G>::template of<Context, true>(set), &context, nearest);
  }
  return nearest.take();
}

}  // namespace npufuse
