// Finds where the rules of a set match, in one pass and without rewriting. The host need not be editable.
//
//   nf::for_each_match(graph, rules, [&](std::size_t rule, const auto& m) { ++counts[rule]; });
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/match/detail/named_match.hpp>
#include <npufuse/match/matches.hpp>
#include <npufuse/rewrite/prepare.hpp>

namespace npufuse {

namespace detail {

template <host G>
using match_callback = function_ref<void, std::size_t, const program&, const bindings<G>&>;

/// The part of `for_each_match` that is the same for all rules and visitors.
template <host G>
bool scan_rules(const G& graph, const rule_list<G>& rules, const call_context<G>& call, match_callback<G> visit) {
  const typename rule_list<G>::lease lease(rules);
  dispatcher<G>& tables = *lease;
  tables.begin(graph, call, true);
  bool complete = true;
  const auto try_rules = [&](const node_t<G>& root, std::span<const std::uint32_t> candidates) {
    for (const std::uint32_t index : candidates) {
      const ready_rule<G>& rule = tables.ready(index);
      const auto guards_hold = [&] { return tables.clauses_passed(rule) == rule.clause_count; };
      if (rule.is_supported && tables.matcher.run(rule.pattern, root, guards_hold)) {
        visit(index, *rule.pattern.code, tables.matcher.found());
      } else if (!rule.is_supported || tables.matcher.gave_up()) {
        complete = false;
      }
    }
  };
  if (rules.index.rules.size() > automaton_filter<G>::few_rules) {
    static_cast<automaton_filter<G>&>(*tables.filter).scan(try_rules);
  } else {
    tables.for_each_batch([&](std::span<const node_t<G>> roots) {
      for (const node_t<G>& root : roots) try_rules(root, tables.filter->rules_at(root));
    });
  }
  return complete;
}

/// Calls a visitor with the kind of match that each rule has: `match` for a C++ rule, and else `named_match`.
template <host G, class Visit>
struct match_visitor {
  using function = void (*)(const match_visitor&, std::size_t, const program&, const bindings<G>&);

  const held_graph<G>& held;
  Visit& visit;

  static void by_name(const match_visitor& self, std::size_t index, const program& code, const bindings<G>& found) {
    const named_match<G> m(self.held.graph, self.held.owner, code, found);
    self.visit(index, m);
  }

  template <pattern P>
  [[gnu::always_inline]] void typed_from(std::size_t index, const register_file auto& found) const {
    match<G, P> m = match_access::detached<P>(held.graph, found, held.owner);
    visit(index, m);
  }
  template <pattern P>
  static void typed(const match_visitor& self, std::size_t index, const program& /*code*/, const bindings<G>& found) {
    self.template typed_from<P>(index, found);
  }

  /// Appends one function for each rule.
  template <rule_source Source>
  static void list(const Source& source, std::vector<function>& functions) {
    if constexpr (is_rule_set<Source>) {
      source.sources.apply(
          [&](const auto&... each) { [[maybe_unused]] const int in_order[] = {0, (list(each, functions), 0)...}; });
    } else if constexpr (is_rule<Source>) {
      functions.push_back(&typed<typename Source::pattern_type>);
    } else {
      functions.insert(functions.end(), source.size(), &by_name);
    }
  }
};

/// One C++ rule needs no tables.
template <host G, rule_source Rule, class Visit, class Context>
bool scan_lone_rule(const match_visitor<G, Visit>& visitor, const Rule& rule, const Context& context) {
  using P = typename Rule::pattern_type;
  const G& graph = visitor.held.graph;
  const resolved_names<G> names(graph, outline_of<P>);
  auto matcher = matcher_for(names.in(graph), rule.expr, context);
  const auto accept = [&](const auto& found) __attribute__((always_inline)) {
    [[maybe_unused]] const auto m = match_access::make<P>(graph, found);
    if (!rule.guards.apply([&](const auto&... guards) { return (guards.accepts(m, context) && ...); })) return false;
    visitor.template typed_from<P>(0, found);
    return true;
  };
  bool complete = true;
  auto&& roots = candidates<P>(graph, names);
  for (auto at = roots.begin(), end = roots.end(); at != end; ++at) {
    if (!matcher.run(*at, accept) && matcher.gave_up()) complete = false;
  }
  return complete;
}

/// Returns `run(callback)`, with a callback that hands each match of the interpreter to `visit`.
template <host G, rule_source Rules, class Visit, std::predicate<match_callback<G>> Run>
bool with_match_callback(const held_graph<G>& held, const Rules& source, Visit& visit, const Run& run) {
  using visitor_type = match_visitor<G, Visit>;
  const visitor_type visitor{held, visit};
  std::vector<typename visitor_type::function> functions;
  if constexpr (is_rule_set<Rules> || is_rule<Rules>) visitor_type::list(source, functions);
  const auto on_match = [&](std::size_t index, const program& code, const bindings<G>& found) {
    if constexpr (is_rule_set<Rules> || is_rule<Rules>) {
      functions[index](visitor, index, code, found);
    } else {
      visitor_type::by_name(visitor, index, code, found);
    }
  };
  return run(on_match);
}

template <class G, class Graph, rule_source Rules, class Visit, class Context>
bool scan(Graph&& graph, const Rules& source, Visit& visit, const Context& context) {
  if constexpr (check_host<G>()) {
    const held_graph<G> held(std::forward<Graph>(graph));
    if constexpr (lone_rule<Rules>) {
      if constexpr (check_abilities<G, Rules::pattern_type::features>())
        return scan_lone_rule(match_visitor<G, Visit>{held, visit}, source, context);
    } else {
      return with_match_callback<G>(held, source, visit, [&](match_callback<G> on_match) {
        return with_rules<G, rule_use::match>(source, context,
                                              [&](const rule_list<G>& rules, const call_context<G>& call) {
                                                return scan_rules<G>(held.graph, rules, call, on_match);
                                              });
      });
    }
  }
  return false;
}

}  // namespace detail

/// Calls `visit(rule, match)`, in node order, with each rule's place in the set and its first binding at that root
/// whose guards hold. Nested bodies are not searched. False if a root was left undecided: the search ran out of effort
/// there, or a rule from text asked what the host cannot tell.
template <class G, rule_source Rules, std::move_constructible Visit, class Context = detail::no_context>
bool for_each_match(const G& graph, const Rules& source, Visit visit, const Context& context = {}) {
  return detail::scan<G>(graph, source, visit, context);
}
/// A copy of a match keeps a temporary graph, such as a view, alive.
template <detail::temporary G, rule_source Rules, std::move_constructible Visit, class Context = detail::no_context>
bool for_each_match(G&& graph, const Rules& source, Visit visit, const Context& context = {}) {
  return detail::scan<std::remove_const_t<G>>(std::forward<G>(graph), source, visit, context);
}

}  // namespace npufuse
