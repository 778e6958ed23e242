// Compiles a C++ rule's guards and its replacement function for one host. Nothing else is compiled for each rule.
#pragma once

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/match/detail/where_guards.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>
#include <npufuse/rewrite/detail/stage_literal.hpp>
#include <npufuse/rewrite/detail/term_lambdas.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail {

/// Whether a call only matches, or also builds replacements.
enum class rule_use : bool { match, rewrite };

template <std::size_t Place, class Context, class Rule, host G>
bool run_lambda_clause([[maybe_unused]] const Rule& rule, [[maybe_unused]] const lambda_arguments<G>& with) {
  using traits = clause_traits<std::remove_cvref_t<decltype(item_at<Place>(rule.guards))>>;
  if constexpr (traits::is_lambda) {
    const Context& context = *static_cast<const Context*>(with.context);
    const auto found = match_after<Place, Context>(rule, with);
    if (!found) return false;
    if constexpr (traits::name.empty()) {
      return item_at<Place>(rule.guards).accepts(*found, context);
    } else {
      auto made = run_definition(item_at<Place>(rule.guards).body, *found, context);
      if (!made) return false;
      with.terms->computed.push_back(
          {traits::name, to_term_value(*made), std::make_shared<const decltype(made)>(made)});
    }
  }
  return true;
}

template <host G, class Context, class Rule>
bool run_clause(const void* rule, std::size_t index, const lambda_arguments<G>& with) {
  return [&]<std::size_t... Place>(std::index_sequence<Place...>) {
    return ((index == Place && run_lambda_clause<Place, Context>(*static_cast<const Rule*>(rule), with)) || ...);
  }(std::make_index_sequence<Rule::clause_count>{});
}

template <host G, std::size_t Roots, class Made>
void take_results(const Made& made, reused_list<operand<G>>& results) {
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

template <host G, class Context, class Rule>
void run_replacement(const void* rule, const lambda_arguments<G>& with, builder<G>& into,
                     reused_list<operand<G>>& results) {
  using P = typename Rule::pattern_type;
  using Function = const typename Rule::replacement_type&;
  constexpr auto roots = static_cast<std::size_t>(outline_of<P>.view().root_count());
  [[maybe_unused]] Function function = static_cast<const Rule*>(rule)->replacement;
  const auto found = match_after<Rule::clause_count, Context>(*static_cast<const Rule*>(rule), with);
  if (!found) return void(into.decline("a let whose value a lambda can read"));
  const auto& m = *found;
  if constexpr (std::invocable<Function, decltype(m), builder<G>&>) {
    take_results<G, roots>(function(m, into), results);
  } else if constexpr (std::invocable<Function, decltype(m), builder<G>&, const Context&>) {
    take_results<G, roots>(function(m, into, *static_cast<const Context*>(with.context)), results);
  } else {
    static_assert(never<Rule>,
                  "npufuse: a rule ends with to(pattern) or to(function); the function takes (const auto& match, auto& "
                  "builder), and then the context if the rewrite is given one");
  }
}

template <host G, class Clause>
constexpr void check_clause_signs() {
  if constexpr (!clause_traits<Clause>::is_lambda) check_signs<G, decltype(Clause::body), true>();
}

/// Sets the entries of `code` from `next` on for the rules that have lambdas, and moves `next` past all the rules. It
/// also checks that the host can serve each C++ rule. The entries refer to the source.
template <host G, class Context, rule_use Use, rule_source Source>
void compile_lambdas(const Source& source, std::vector<rule_code<G>>& code, std::size_t& next) {
  if constexpr (is_rule_set<Source>) {
    source.sources.apply([&](const auto&... each) {
      [[maybe_unused]] const int in_order[] = {0, (compile_lambdas<G, Context, Use>(each, code, next), 0)...};
    });
  } else if constexpr (is_prepared<Source>) {
    compile_lambdas<G, Context, Use>(source_access::rules_of(source), code, next);
  } else if constexpr (is_rule_text<Source>) {
    next += source.size();
  } else if constexpr (check_abilities<G, Source::pattern_type::features>()) {
    using P = typename Source::pattern_type;
    using Made = typename Source::replacement_type;
    constexpr bool has_function = Use == rule_use::rewrite && !pattern<Made>;
    if constexpr (Use == rule_use::rewrite && pattern<Made> && !can_make_constants<G>) {
      static_assert(!makes_constants<P, Made>,
                    "npufuse: this replacement makes a constant, so the host must meet host_with_new_constants and "
                    "host_with_types, or host_with_new_numbers");
    }
    if constexpr (Use == rule_use::rewrite && pattern<Made>) {
      if constexpr (!host_with_operators<G> && (Made::features & feature::operators) != 0)
        check_abilities<G, makes_operators(parts_of<Made>.items) ? feature::operators : 0>();
      if constexpr (!Source::states_kinds) check_signs<G, Made>();
    }
    if constexpr (!Source::states_kinds && (Source::features & feature::own_sign) != 0) {
      check_signs<G, P>();
      source.guards.apply(
          []<class... Clauses>(const Clauses&... /*clauses*/) { (check_clause_signs<G, Clauses>(), ...); });
    }
    constexpr bool has_calls = (Source::features & feature::calls) != 0;
    if constexpr (has_function || Source::has_lambdas || has_calls || (P::features & feature::guards) != 0) {
      rule_code<G>& entry = code[next] = {&source, &source.expr, where_guards_of<G, P, Context>};
      if constexpr (Source::has_lambdas) entry.clause = &run_clause<G, Context, Source>;
      if constexpr (has_calls) entry.call = &run_call<G, Source>;
      if constexpr (has_function) entry.build = &run_replacement<G, Context, Source>;
    }
    ++next;
  }
}

/// One entry for each of the source's `count` rules.
template <host G, class Context, rule_use Use, rule_source Source>
std::vector<rule_code<G>> lambdas_of(const Source& source, std::size_t count) {
  std::vector<rule_code<G>> code(count);
  std::size_t next = 0;
  compile_lambdas<G, Context, Use>(source, code, next);
  return code;
}

}  // namespace npufuse::detail
