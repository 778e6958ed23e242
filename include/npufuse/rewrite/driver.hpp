// Applying rules to a graph.
//
//   const nf::report report = nf::rewrite(graph, nf::rules(fuse, double_negation));
//   nf::rewrite(graph, fuse, {.max_rewrites = 1}, target);   // guards and builders may take `target`
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>

#include <npufuse/match/matches.hpp>
#include <npufuse/rewrite/detail/worklist.hpp>
#include <npufuse/rewrite/prepare.hpp>

namespace npufuse {

namespace detail {

/// Rewrites the whole graph, or only at `root`.
template <host_with_editing G>
report run_rules(G& graph, const rule_list<G>& rules, const call_context<G>& call, const rewrite_options<G>& options,
                 const std::optional<node_t<G>>& root = std::nullopt,
                 const editing_code<G>& editing = whole_editing_code<G>()) {
  run_state<G> shared{rules, call, options, editing};
  report& outcome = shared.outcome;
  outcome.rules.resize(rules.index.rules.size());
  for (std::size_t i = 0; i < outcome.rules.size(); ++i) outcome.rules[i].name = rules.index.rules[i]->name;
  worklist<G> work(graph, shared, !root);
  root ? work.run_at(*root) : work.run();

  if (shared.applied > shared.budget) {
    outcome.stopped = stop_reason::did_not_settle;
    for (std::size_t rule = 0; rule < outcome.rules.size(); ++rule) {
      if (2 * shared.last_applied[rule] > shared.applied) outcome.unsettled_rules.push_back(outcome.rules[rule].name);
    }
  } else if (shared.over()) {
    outcome.stopped = stop_reason::limit_reached;
  } else if (options.one_sweep || root) {
    outcome.stopped = stop_reason::swept;
  }
  return std::move(outcome);
}

template <host_with_editing G, rule_source Rules>
editing_code<G> editing_code_for() {
  if constexpr (lone_rule<Rules>) {
    using P = typename Rules::pattern_type;
    using Made = typename Rules::replacement_type;
    editing_code<G> code;
    if constexpr ((features_of<Made> & (feature::reads_numbers | feature::reads_constants)) != 0)
      code.stage_involved = &replacement_stager<G>::stage_involved;
    if constexpr (host_with_control_edges<G> || !pattern<Made> || outline_of<P>.view().root_count() > 1)
      code.search_for_place = &transaction<G>::search_for_place;
    return code;
  } else {
    return whole_editing_code<G>();
  }
}

template <class Graph, rule_source Rules, class Options, class Context, class... Root>
report rewrite_checked(Graph& graph, const Rules& source, const Options& options, const Context& context,
                       const Root&... root) {
  static_assert(!std::is_const_v<Graph>, "npufuse: a const graph cannot be rewritten");
  if constexpr (!std::is_const_v<Graph> && check_editable<std::remove_const_t<Graph>>()) {
    const auto run = [&](const rule_list<Graph>& rules, const call_context<Graph>& call) {
      return run_rules<Graph>(graph, rules, call, options, {root...}, editing_code_for<Graph, Rules>());
    };
    return with_rules<Graph, rule_use::rewrite>(source, context, run);
  } else {
    return {};
  }
}

template <class G>
struct options_for {
  using type = no_context;
};
template <host G>
struct options_for<G> {
  using type = rewrite_options<G>;
};

}  // namespace detail

/// Applies the rules until none applies, in nested bodies too. The graph is valid after every rewrite, and a match that
/// is refused leaves no trace in it. `graph` may be a temporary view.
template <class Graph, rule_source Rules, class Context = detail::no_context>
report rewrite(Graph&& graph, const Rules& rules,
               const typename detail::options_for<std::remove_cvref_t<Graph>>::type& options = {},
               const Context& context = {}) {
  return detail::rewrite_checked(graph, rules, options, context);
}

/// Applies the first rule that applies with `root` as its root, for hosts that have a driver of their own.
template <class Graph, rule_source Rules, class Context = detail::no_context>
report rewrite_at(Graph&& graph, const typename detail::root_for<std::remove_cvref_t<Graph>>::type& root,
                  const Rules& rules,
                  const typename detail::options_for<std::remove_cvref_t<Graph>>::type& options = {},
                  const Context& context = {}) {
  return detail::rewrite_checked(graph, rules, options, context, root);
}

}  // namespace npufuse
