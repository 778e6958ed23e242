// A C++ rule's `when` and `let`, as the rule holds them, and the checks of the names that its terms read.
#pragma once

#include <concepts>
#include <span>
#include <string_view>

#include <npufuse/pattern/detail/terms.hpp>
#include <npufuse/pattern/guards.hpp>

namespace npufuse::detail {

/// `when(term)` if the name is empty; otherwise `let(name, term)` or `let(name, lambda)`.
template <fixed_string Name, std::copy_constructible Body>
struct term_clause {
  Body body;
};

/// `when(label, term)`.
template <pattern Body>
struct labelled_clause {
  Body body;
  detail::label label;
};

/// What the engine needs to know of a clause's type.
template <class Clause>
struct clause_traits {
  static constexpr std::string_view name{};
  static constexpr bool is_lambda = true;
  static constexpr unsigned features = 0;
};
template <fixed_string Name, class Body>
struct clause_traits<term_clause<Name, Body>> {
  static constexpr std::string_view name = Name.view();
  static constexpr bool is_lambda = !pattern<Body>;
  static constexpr unsigned features = [] {
    if constexpr (pattern<Body>) return Body::features | feature::infix;
    return feature::infix;
  }();
};

template <pattern Body>
struct clause_traits<labelled_clause<Body>> : clause_traits<term_clause<"", Body>> {};

/// The first part of a pattern that binds this name for the whole rule; null if there is none.
constexpr const part* binder_in(const part* matched, std::string_view name) {
  for (const part *here = matched, *end = matched + matched->size; here != end; ++here) {
    if (here->binds() && here->number == 0 && here->name == name) return here;
  }
  return nullptr;
}

/// Checks the names of the term that starts at `term`. `defined` lists those that a `let` has set.
constexpr diagnostic check_names(const part* term, const part* matched, std::span<const std::string_view> defined) {
  for (const part *here = term, *end = term + term->size; here != end; here += here->binds() ? here->size : 1) {
    if (here->kind == part_kind::computed) {
      bool is_set = false;
      for (const std::string_view name : defined) is_set = is_set || name == here->name;
      if (!is_set) return {pattern_error::unset, here->name};
    } else if (here->binds() || here->kind == part_kind::attribute_value) {
      const part* const binder = binder_in(matched, here->name);
      if (binder == nullptr || here->number != 0) return {pattern_error::unbound, here->name};
      if (binder->kind != (here->binds() ? here->kind : part_kind::attribute))
        return {pattern_error::two_meanings, here->name};
    }
  }
  return {};
}

/// `name` is that of a `let`, or empty for a condition. `term` is null for a lambda.
constexpr diagnostic check_clause(std::string_view name, const part* term, const part* matched,
                                  std::span<const std::string_view> defined) {
  bool is_taken = !name.empty() && binder_in(matched, name) != nullptr;
  for (const std::string_view earlier : defined) is_taken = is_taken || (!name.empty() && earlier == name);
  if (is_taken) return {pattern_error::set_twice, name};
  if (term == nullptr) return {};
  term_checker checker(term);
  name.empty() ? checker.condition() : void(checker.value());
  return checker.problem.kind != pattern_error::none ? checker.problem : check_names(term, matched, defined);
}

/// The same for all terms of a replacement.
constexpr diagnostic check_replacement_names(const part* made, const part* matched,
                                             std::span<const std::string_view> defined) {
  for (const part *here = made, *end = made + made->size; here != end; ++here) {
    if (!starts_term(*here)) continue;
    if (const diagnostic found = check_names(here, matched, defined); found.kind != pattern_error::none) return found;
  }
  return {};
}

}  // namespace npufuse::detail
