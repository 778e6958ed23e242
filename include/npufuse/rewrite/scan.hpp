// Finds where the rules of a set match, in one pass and without rewriting. The host need not be editable.
//
//   nf::for_each_match(graph, rules, [&](std::size_t rule, const auto& m) { ++counts[rule]; });
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <npufuse/rewrite/detail/attempt.hpp>
#include <npufuse/rewrite/detail/dispatch.hpp>

namespace npufuse {

namespace detail {

template <host G, class Visit, class Context>
struct scan {
  const G& graph;
  Visit& visit;
  const Context& context;
  bool complete = true;

  using roots = std::span<const node_t<G>>;
  struct entry {
    void (*run)(scan&, const entry&, roots);
    const void* rule;
    std::size_t place = 0;
    match_context<G> with{};
  };

  template <class Rule>
  static void run(scan& self, const entry& one, roots some) {
    using P = typename Rule::pattern_type;
    const Rule& rule = *static_cast<const Rule*>(one.rule);
    const match_context<G> with = one.with;
    const auto accept = [&](const registers<G, P>& found) __attribute__((always_inline)) {
      match<G, P> m = match_access::make(self.graph, found, with.memory);
      if (!guards_hold(rule, m, self.context, [](std::size_t, std::string_view) {})) return false;
      match_access::detach(m);
      self.visit(one.place, m);
      return true;
    };
    for (const node_t<G>& root : some) {
      if constexpr (plan_of<P>.searches) with.memory->effort = effort_limit;
      [[maybe_unused]] const bool matched = run_matcher<tuning::fast>(with, rule.expr, self.context, root, accept);
      if constexpr (plan_of<P>.searches) self.complete = self.complete && (matched || !with.memory->gave_up());
    }
  }

  /// Does not depend on the rules' types, so it is compiled once and its symbol stays short.
  [[gnu::noinline]] void over(std::span<const rule_facts> facts, std::span<entry> entries) {
    dispatcher<G> dispatch(graph, facts);
    scratch<G> memory;
    for (std::size_t place = 0; place < entries.size(); ++place) {
      entries[place].place = place;
      entries[place].with = dispatch.names().context_of(place, memory);
    }
    dispatch.take_census();
    if (dispatch.lone_rule()) {
      const entry& only = entries[*dispatch.lone_rule()];
      return dispatch.for_each_batch([&](roots some) { only.run(*this, only, some); });
    }
    dispatch.for_each_sifted_batch([&](roots some) __attribute__((noinline)) {
      for (const node_t<G>& root : some) {
        dispatch.any_feasible(root, [&](std::size_t rule) __attribute__((always_inline)) {
          entries[rule].run(*this, entries[rule], {&root, 1});
          return false;
        });
      }
    });
  }
};

}  // namespace detail

/// Calls `visit(rule, match)`, in node order, with each rule's place in the set and its first binding at that root
/// whose guards hold. Nested bodies are not searched. False if the effort limit left a root undecided.
template <class G, rule_source Rules, std::move_constructible Visit, class Context = detail::no_context>
bool for_each_match(const G& graph, const Rules& source, Visit visit, const Context& context = {}) {
  if constexpr (detail::check_host<G>()) {
    using state = detail::scan<G, Visit, Context>;
    state search{graph, visit, context};
    rules(source).rules.apply([&]<class... Each>(const Each&... each) {
      const std::array<detail::rule_facts, sizeof...(Each)> facts{detail::facts_of(each)...};
      std::array<typename state::entry, sizeof...(Each)> entries{{{&state::template run<Each>, &each}...}};
      search.over(facts, entries);
    });
    return search.complete;
  } else {
    return false;
  }
}

}  // namespace npufuse
