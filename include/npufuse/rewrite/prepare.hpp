// Keeps a rule set's tables between calls, so that a small graph pays only for its own nodes.
//
//   auto prepared = nf::prepare(functions[0], rules);
//   for (auto& function : functions) nf::rewrite(function, prepared);
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/rule_lambdas.hpp>
#include <npufuse/rewrite/detail/rule_list.hpp>

namespace npufuse {

struct prepare_options {
  /// The automaton's tables are filled as nodes need them. When they grow past this, it empties them and goes on.
  std::size_t table_bytes = detail::default_table_bytes;
};

/// A copy of some rules, with their tables for graphs of the type `G`. It is accepted wherever rules are, and refers to
/// no graph. It and its copies, which share the tables, belong to one thread.
template <host G, rule_source Rules>
class prepared {
 public:
  prepared(const G& graph, const Rules& rules, const prepare_options& options)
      : state_(std::make_shared<state>(rules, options)) {
    (*typename detail::rule_list<G>::lease(state_->list)).begin(graph, {{}, nullptr}, true);
  }

  /// The number of rules.
  std::size_t size() const { return state_->list.index.rules.size(); }

 private:
  friend detail::source_access;

  using lambda_list = std::vector<detail::rule_code<G>>;

  struct state {
    Rules rules;
    detail::rule_list<G> list;
    /// The lambdas, as compiled for each type of context that has been used, with the function that listed them.
    std::deque<std::pair<lambda_list (*)(const Rules&, std::size_t), lambda_list>> code;

    state(const Rules& source, const prepare_options& options)
        : rules(source), list(detail::set_strategy<G>(options.table_bytes)) {
      list.add(rules);
    }
  };

  const Rules& contents() const { return state_->rules; }

  template <class Context, detail::rule_use Use>
  std::span<const detail::rule_code<G>> lambdas() const {
    constexpr auto compile = &detail::lambdas_of<G, Context, Use, Rules>;
    for (const auto& [known, code] : state_->code) {
      if (known == compile) return code;
    }
    return state_->code.emplace_back(compile, compile(state_->rules, size())).second;
  }

  template <detail::rule_use Use, class Context, class Run>
  auto run(const Context& context, const Run& with_rules) const {
    return with_rules(state_->list, detail::call_context<G>{lambdas<Context, Use>(), &context, true});
  }

  std::shared_ptr<state> state_;
};

/// `graph` is a sample of the graphs to come: its op ids are looked up, and its ops counted.
template <class G, rule_source Rules>
auto prepare(const G& graph, const Rules& rules, const prepare_options& options = {}) {
  if constexpr (detail::check_host<G>()) return prepared<G, Rules>(graph, rules, options);
}

namespace detail {

template <host G, rule_source Rules>
inline constexpr bool is_prepared<prepared<G, Rules>> = true;

template <class Source, class G>
inline constexpr bool is_prepared_for = false;
template <host G, rule_source Rules>
inline constexpr bool is_prepared_for<prepared<G, Rules>, G> = true;

/// Returns `run(list, call)` for any source of rules: with its own tables if it was prepared, or else with new ones.
template <host G, rule_use Use, rule_source Source, class Context,
          std::invocable<const rule_list<G>&, const call_context<G>&> Run>
auto with_rules(const Source& source, const Context& context, const Run& run) {
  if constexpr (is_prepared_for<Source, G>) {
    return source_access::run<Use>(source, context, run);
  } else if constexpr (lone_rule<Source>) {
    const rule_list<G> list(source);
    return run(list, call_context<G>{lambdas_of<G, Context, Use>(source, 1), &context});
  } else {
    rule_list<G> list(set_strategy<G>());
    list.add(source);
    return run(list, call_context<G>{lambdas_of<G, Context, Use>(source, list.index.rules.size()), &context});
  }
}

}  // namespace detail

}  // namespace npufuse
