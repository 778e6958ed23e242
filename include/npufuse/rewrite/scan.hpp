// Finds where the rules of a set match, in one pass and without rewriting. The host need not be editable.
//
//   nf::for_each_match(graph, rules, [&](std::size_t rule, const auto& m) { ++counts[rule]; });
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include <npufuse/rewrite/attempt.hpp>
#include <npufuse/rewrite/dispatch.hpp>

namespace npufuse {

namespace detail {

template <host G, class Visit, class Context>
struct scan {
  const G& graph;
  Visit& visit;
  const Context& context;
  bool complete = true;

  struct entry {
    void (*run)(scan&, const entry&, node_t<G>);
    const void* rule;
    std::size_t place;
    setting<G> with{};
  };

  template <tuning Tuning, class Rule>
  [[gnu::always_inline]] static void run_inline(scan& self, const entry& one, const node_t<G>& root) {
    using P = typename Rule::pattern_type;
    const Rule& rule = *static_cast<const Rule*>(one.rule);
    if constexpr (plan_of<P>.searches) one.with.memory->effort = effort_limit;
    const auto accept = [&](const registers<G, P>& found) __attribute__((always_inline)) {
      match<G, P> m(self.graph, found, one.with.memory);
      if (!guards_hold(rule, m, self.context, [](std::size_t, std::string_view) {})) return false;
      m.detach();
      self.visit(one.place, m);
      return true;
    };
    [[maybe_unused]] const bool matched = run_matcher<Tuning>(one.with, rule.written, self.context, root, accept);
    if constexpr (plan_of<P>.searches) self.complete = self.complete && (matched || !one.with.memory->gave_up());
  }

  template <tuning Tuning, class Rule>
  static void run(scan& self, const entry& one, node_t<G> root) {
    run_inline<Tuning, Rule>(self, one, root);
  }

  /// Compiled apart from the rules, whose types would only make its name long.
  [[gnu::noinline]] void over(const dispatcher<G>& dispatch, const entry* entries) {
    dispatch.for_each_root([&](const node_t<G>& root) __attribute__((always_inline)) {
      dispatch.any_feasible(root, [&](std::size_t rule) {
        entries[rule].run(*this, entries[rule], root);
        return false;
      });
    });
  }
};

}  // namespace detail

/// Calls `visit(rule, match)`, in node order, with each rule's place in the set and its first binding at that root
/// whose guards hold. Nested bodies are not searched. False if a root was left undecided for want of effort.
template <class G, rule_source Rules, std::move_constructible Visit, class Context = detail::no_context>
bool for_each_match(const G& graph, const Rules& source, Visit visit, const Context& context = {}) {
  if constexpr (detail::check_host<G>()) {
    using state = detail::scan<G, Visit, Context>;
    const auto set = rules(source);
    return set.rules.apply([&]<class... Each>(const Each&... each) {
      const std::array<detail::rule_facts, sizeof...(Each)> facts{detail::facts_of(each)...};
      std::array<typename state::entry, sizeof...(Each)> entries{
          {{&state::template run<detail::tuning_for(sizeof...(Each)), Each>, &each, 0}...}};
      detail::dispatcher<G> dispatch(graph, facts);
      detail::scratch<G> memory;
      for (std::size_t i = 0; i < entries.size(); ++i) {
        entries[i].place = i;
        entries[i].with = dispatch.names().setting_of(i, memory);
      }
      state search{graph, visit, context};
      if constexpr (sizeof...(Each) == 1) {
        const auto only = entries[0];
        dispatch.for_each_root([&](const node_t<G>& root) {
          state::template run_inline<detail::tuning::fast, Each...>(search, only, root);
        });
      } else {
        search.over(dispatch, entries.data());
      }
      return search.complete;
    });
  } else {
    return false;
  }
}

}  // namespace npufuse
