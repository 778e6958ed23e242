// Tries one rule at one root. This is the only part of a rewrite that is compiled for each rule.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <npufuse/rewrite/detail/edit/transaction.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail {

template <pattern P, class Replacement, class... Guards>
rule_facts facts_of(const basic_rule<P, Replacement, Guards...>& rule) {
  rule_facts facts = pattern_facts<P>;
  facts.name = rule.options.name;
  facts.priority = rule.options.priority;
  facts.keeps = rule.options.keeps.data();
  facts.reads_only_names = pattern<Replacement>;
  return facts;
}

/// Calls `failed(guards_passed, label)` for the first guard that does not hold.
template <class Rule, class Match, class Context, std::invocable<std::size_t, std::string_view> Failed>
bool guards_hold(const Rule& rule, const Match& found, const Context& context, Failed failed) {
  return rule.guards.apply([&](const auto&... guards) {
    [[maybe_unused]] std::size_t passed = 0;
    return ((guards.accepts(found, context) ? (++passed, true) : (failed(passed, guards.label), false)) && ...);
  });
}

/// Reused by all attempts. The first binding that passes every check ends an attempt, with `work` ready to commit.
template <host_with_editing G>
struct attempt_state {
  transaction<G> work;
  scratch<G> memory{};
  reused_list<operand<G>> results{};
  std::function<result<>(const proposal<G>&)> check{};
  const void* context = nullptr;
  const rule_facts* facts = nullptr;
};

template <host G, std::size_t Roots, class Made>
void take_results(const Made& made, reused_list<operand<G>>& results) {
  results.clear();
  if constexpr (std::convertible_to<Made, operand<G>> && Roots == 1) {
    results.push_back(made);
  } else if constexpr (requires { requires std::tuple_size<Made>::value == Roots; }) {
    for (const auto& one : made) results.push_back(one);
  } else {
    static_assert(never<Made>,
                  "npufuse: the replacement has the wrong number of results; return an operand for one root, and a "
                  "std::array of them for several");
  }
}

/// Takes one binding through the guards, `check_match`, staging and `check_staged`. True if all of them pass.
template <host_with_editing G, class Context, pattern P, class Replacement, class... Guards>
[[gnu::noinline]] bool consider(attempt_state<G>& state, const G& graph,
                                const basic_rule<P, Replacement, Guards...>& rule, const registers<G, P>& found) {
  const Context& context = *static_cast<const Context*>(state.context);
  const match<G, P> m = match_access::make(graph, found, &state.memory);
  const auto failed = [&](std::size_t passed, std::string_view label) { state.work.refuse_by_guard(passed, label); };
  if (!guards_hold(rule, m, context, failed)) return false;
  const auto trail = plan_of<P>.repeats ? std::span(state.memory.trail) : std::span<matched_node<G>>{};
  if (!state.work.check_match(*state.facts, found.nodes, found.flags, trail)) return false;

  constexpr std::size_t roots = plan_of<P>.root_count;
  builder<G>& b = state.work.stage();
  if constexpr (pattern<Replacement>) {
    if constexpr (replacement_problem<P, Replacement>.kind == pattern_error::none) {
      take_results<G, roots>(replacement_stager<G, P>(m, b).stage(rule.replacement), state.results);
    }
  } else if constexpr (std::invocable<const Replacement&, const match<G, P>&, builder<G>&>) {
    take_results<G, roots>(rule.replacement(m, b), state.results);
  } else if constexpr (std::invocable<const Replacement&, const match<G, P>&, builder<G>&, const Context&>) {
    take_results<G, roots>(rule.replacement(m, b, context), state.results);
  } else {
    static_assert(never<Replacement>,
                  "npufuse: a rule ends with to(pattern) or to(function); the function takes (const auto& match, auto& "
                  "builder), and then the context if the rewrite is given one");
  }
  return state.work.check_staged(state.results.all(), state.check);
}

/// Tries each root until a match is approved or refused, and leaves that root first in `roots`. True if approved. Only
/// a `fast` matcher that needs no scratch memory goes past the first root; that saves a call for each.
template <host_with_editing G, class Context, tuning Tuning, class Rule>
bool attempt(attempt_state<G>& state, const match_context<G>& with, const void* erased,
             std::span<const node_t<G>>& roots) {
  using P = typename Rule::pattern_type;
  const Rule& rule = *static_cast<const Rule*>(erased);
  const Context& context = *static_cast<const Context*>(state.context);
  const auto accept = [&](const registers<G, P>& found) __attribute__((always_inline)) {
    // Pass a copy, so that the matcher's registers do not escape and can stay in machine registers.
    return consider<G, Context>(state, *with.graph, rule, registers<G, P>(found));
  };
  if constexpr (Tuning == tuning::fast && !needs_scratch<P>) {
    const match_context<G> local = with;
    for (const node_t<G>*at = roots.data(), *last = &roots.back();; ++at) {
      const bool approved = run_matcher<Tuning>(local, rule.expr, context, *at, accept);
      if (!approved && at != last && state.work.refused.kind == refusal_kind::none) continue;
      roots = {at, last + 1};
      return approved;
    }
  } else {
    return run_matcher<Tuning>(with, rule.expr, context, roots.front(), accept);
  }
}

/// A rule set made ready for one host and context type. It refers to the set, which must outlive it.
template <host_with_editing G>
struct rule_table {
  struct entry {
    std::size_t place;  // in the set as written
    const void* rule;
    bool (*attempt)(attempt_state<G>&, const match_context<G>&, const void* rule, std::span<const node_t<G>>& roots);
    void (*texts)(const void* rule, std::vector<std::string>&);  // null unless traced
  };

  // Parallel arrays, highest priority first.
  std::vector<rule_facts> facts;
  std::vector<entry> entries;

  template <class Context, bool Traced, class... Rules>
  static rule_table of(const rule_set<Rules...>& set) {
    rule_table table;
    set.rules.apply([&](const Rules&... rules) {
      (table.template add<Context, Traced ? tuning::traced : tuning::fast>(rules), ...);
    });
    return table;
  }

  /// As if the other's rules were written after these.
  void append(const rule_table& other) {
    const std::size_t first = entries.size();
    for (std::size_t i = 0; i < other.entries.size(); ++i) {
      entry moved = other.entries[i];
      moved.place += first;
      insert(other.facts[i], moved);
    }
  }

 private:
  template <class Context, tuning Tuning, class Rule>
  [[gnu::cold]] void add(const Rule& rule) {
    entry made{entries.size(), &rule, &detail::attempt<G, Context, Tuning, Rule>, nullptr};
    if constexpr (Tuning == tuning::traced) {
      made.texts = [](const void* erased, std::vector<std::string>& texts) {
        collect_texts(static_cast<const Rule*>(erased)->expr, texts);
      };
    }
    insert(facts_of(rule), made);
  }

  [[gnu::noinline, gnu::cold]] void insert(const rule_facts& rule, const entry& made) {
    const auto place = std::partition_point(facts.begin(), facts.end(),
                                            [&](const rule_facts& other) { return other.priority >= rule.priority; });
    entries.insert(entries.begin() + (place - facts.begin()), made);
    facts.insert(place, rule);
  }
};

}  // namespace npufuse::detail
