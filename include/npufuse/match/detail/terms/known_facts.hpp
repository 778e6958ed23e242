// The evaluator's `known` and `known_zero`: a condition on variables, judged by the bits that the host knows of them.
#pragma once

#include <optional>

#include <npufuse/match/detail/terms/evaluator.hpp>

namespace npufuse::detail {

/// Whether the term at `at` is known to be zero, or else known to hold.
inline term_value term_evaluator::fact(int at, bool tests_zero, bool is_negated) {
  using enum operation;
  const operation op = parts_[at].meaning;
  if (!tests_zero && op == logical_not) return fact(at + 1, false, !is_negated);
  if (!tests_zero && is_logical(op)) {
    const term_value first = fact(at + 1, false, is_negated);
    const bool needs_both = (op == logical_and) != is_negated;
    return first && first.as_truth() == needs_both ? fact(parts_.inner(at), false, is_negated) : first;
  }
  const place lanes = type_in_fact(at);
  if (!lanes) {  // it has no variable, or none of a known type
    const term_value plain = evaluate(at, std::nullopt);
    const term_value held = tests_zero ? arithmetic_.apply(eq, plain, term_value::integer(0), std::nullopt) : plain;
    return held.as_truth() ? term_value::truth(held.as_truth() != is_negated) : term_value{};
  }
  if (lanes->kind == number_kind::floating || (!tests_zero && !is_comparison(op))) return term_value::truth(false);
  const operation meant = tests_zero ? eq : on_kind(op, lanes->kind);
  if (meant == none)
    return lanes->kind == number_kind::signless ? arithmetic_.undefined(sign_needed(op)) : term_value{};
  const std::optional<known_bits> left = bits_of(tests_zero ? at : at + 1, *lanes);
  const std::optional<known_bits> right = tests_zero ? all_known(number(*lanes)) : bits_of(parts_.inner(at), *lanes);
  if (!left || !right) return {};
  return term_value::truth(
      is_known_to_hold(is_negated ? inverse_comparison(meant, lanes->kind) : meant, *left, *right));
}

/// The type of the first variable that the term computes with.
inline std::optional<number_type> term_evaluator::type_in_fact(int at) const {
  for (int below = at; below < parts_.end(at); ++below) {
    const part& here = parts_[below];
    if (here.kind <= part_kind::named) return names_.number_type_of(here);
    if (inspects_name(here.meaning)) below = parts_.end(below) - 1;
  }
  return std::nullopt;
}

/// Empty if the term is undefined, or has another type.
inline std::optional<known_bits> term_evaluator::bits_of(int at, number_type type) {
  const part& here = parts_[at];
  const place own = type_in_fact(at);
  if (!own) {
    const std::optional<number> fixed = evaluate(at, type).as(type);
    return fixed ? std::optional(all_known(*fixed)) : std::nullopt;
  }
  if (here.kind != part_kind::op)
    return own == type ? names_.known_bits_of(here).value_or(none_known(type)) : std::optional<known_bits>();
  const operation op = on_kind(here.meaning, type.kind);
  if (op == operation::none || is_cast(op) || op == operation::select || op >= operation::lt) return none_known(type);
  const std::optional<known_bits> left = bits_of(at + 1, type);
  const std::optional<known_bits> right = facts_of(op).most == 1 ? left : bits_of(parts_.inner(at), type);
  return left && right ? std::optional(known_result(op, *left, *right)) : std::nullopt;
}

}  // namespace npufuse::detail
