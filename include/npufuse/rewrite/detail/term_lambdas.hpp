// Joins a C++ rule's terms and its lambdas: a lambda reads what a `let` has set, and a term reads what a lambda gives.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <npufuse/match/match.hpp>
#include <npufuse/rewrite/detail/clauses.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>

namespace npufuse::detail {

/// A match that also has the value of one `let`.
template <class Base, fixed_string Name, std::copy_constructible T>
struct match_with : Base {
  T computed_value;

  using Base::operator[];
  const T& operator[](const expression<plain<part_kind::computed, Name>>& /*name*/) const { return computed_value; }
};

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

/// Undefined for an object that no term can hold.
template <class T>
term_value to_term_value(const T& made) {
  if constexpr (is_optional<T>) {
    return made ? to_term_value(*made) : term_value{};
  } else if constexpr (std::same_as<T, number>) {
    return term_value::typed(made);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return term_value::of(as_pattern(made).head.expected);
  } else if constexpr (std::convertible_to<T, attribute>) {
    return term_value::of(attribute(made));
  } else {
    return {};
  }
}

/// A term's value as a lambda gets it; empty if it is not of the term's sort.
template <pattern Term>
auto from_term_value(const term_value& value) {
  constexpr term_sort sort = term_checker(parts_of<Term>.items).value();
  constexpr part top = Term::head_type::info;
  if constexpr (sort == term_sort::truth) {
    return value.as_truth();
  } else if constexpr (sort == term_sort::number || top.test == test_kind::literal || top.kind == part_kind::computed) {
    return value.as_number();
  } else {
    return std::optional(value.as_attribute());
  }
}

template <class Function, class Match, class Context>
auto call_with_match(const Function& function, const Match& found, const Context& context) {
  if constexpr (std::invocable<const Function&, const Match&>) {
    return function(found);
  } else {
    static_assert(
        std::invocable<const Function&, const Match&, const Context&>,
        "npufuse: the lambda of a let takes (const auto& match), and then the context if the search is given one");
    return function(found, context);
  }
}

/// What the lambda of a `let` returns, always in a `std::optional`.
template <class Function, class Match, class Context>
auto run_definition(const Function& function, const Match& found, const Context& context) {
  if constexpr (is_optional<decltype(call_with_match(function, found, context))>) {
    return call_with_match(function, found, context);
  } else {
    return std::optional(call_with_match(function, found, context));
  }
}

/// Adds to a match what one clause has set. Empty if that is no value for a lambda.
template <class Context, class Match, class Clause, host G>
std::optional<Match> extended(Match found, const Clause& /*clause*/, const lambda_arguments<G>& /*with*/) {
  return found;
}
template <class Context, class Match, fixed_string Name, class Body, host G>
  requires(!Name.view().empty())
auto extended(Match found, const term_clause<Name, Body>& clause, const lambda_arguments<G>& with) {
  const computed_value& set = *with.terms->find(Name.view());
  const auto value = [&] {
    if constexpr (pattern<Body>) {
      return from_term_value<Body>(set.value);
    } else {
      using made = decltype(run_definition(clause.body, found, std::declval<const Context&>()));
      return *static_cast<const made*>(set.object.get());
    }
  }();
  using wider = match_with<Match, Name, typename decltype(value)::value_type>;
  return value ? std::optional(wider{std::move(found), *value}) : std::nullopt;
}

/// The match as the lambda after the first `Count` clauses sees it.
template <std::size_t Count, class Context, class Rule, host G>
auto match_after(const Rule& rule, const lambda_arguments<G>& with) {
  if constexpr (Count == 0 || !Rule::has_definitions) {
    return std::optional(match_access::make<typename Rule::pattern_type>(with.graph, with.found));
  } else {
    auto before = match_after<Count - 1, Context>(rule, with);
    const auto& clause = item_at<Count - 1>(rule.guards);
    using wider = decltype(extended<Context>(*std::move(before), clause, with));
    return before ? extended<Context>(*std::move(before), clause, with) : wider();
  }
}

template <pattern Argument, host G>
auto argument_of(const term_value& value, const call_site<G>& site) {
  if constexpr (Argument::head_type::info.kind <= part_kind::named) {
    return std::optional(site.value_of(*value.name));
  } else {
    return from_term_value<Argument>(value);
  }
}

/// Runs the `call` that lies `at` parts into a term, if this part of the term holds it.
template <host G, head Head, pattern... Children>
void run_call_in([[maybe_unused]] const expression<Head, Children...>& term, [[maybe_unused]] int at,
                 [[maybe_unused]] const call_site<G>& site, [[maybe_unused]] term_value& made) {
  if constexpr (Head::info.meaning == operation::call) {
    const auto run = [&](const auto&... arguments) {
      if ((arguments && ...)) made = to_term_value(term.head.function(*arguments...));
    };
    [&]<std::size_t... Each>(std::index_sequence<Each...>) {
      if (at == 0) run(argument_of<Children>(site.arguments[Each], site)...);
    }(std::index_sequence_for<Children...>{});
  }
  if constexpr (((Children::features | ... | 0U) & feature::calls) != 0) {
    term.children.apply([&](const Children&... children) {
      int first = 1;
      ((run_call_in(children, at - first, site, made), first += Children::size), ...);
    });
  }
}

/// `side` is the place of a clause, or the number of clauses for the replacement.
template <host G, class Rule>
term_value run_call(const void* erased, std::size_t side, const call_site<G>& site) {
  const Rule& rule = *static_cast<const Rule*>(erased);
  term_value made;
  std::size_t index = 0;
  const auto search = [&]<class Clause>(const Clause& clause) {
    if constexpr ((clause_traits<Clause>::features & feature::calls) != 0) {
      if (index == side) run_call_in(clause.body, site.at, site, made);
    }
    ++index;
  };
  rule.guards.apply([&](const auto&... clauses) { (search(clauses), ...); });
  if constexpr (pattern<typename Rule::replacement_type>) {
    if (index == side) run_call_in(rule.replacement, site.at, site, made);
  }
  return made;
}

}  // namespace npufuse::detail
