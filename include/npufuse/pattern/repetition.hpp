// Any number of operands, and chains of any length. Inside either, a `list` takes a new value on each iteration, and
// every other name keeps one value throughout.
//
//   constexpr auto xs = nf::list<"xs">;
//   Concat(nf::each(Mul(xs, scale)))       // every operand is a Mul by one and the same scale
//   nf::chain(Add(nf::link, xs), first)    // first + xs[n-1] + ... + xs[0]
#pragma once

#include <npufuse/pattern/choices.hpp>
#include <npufuse/pattern/variables.hpp>

namespace npufuse {

/// Collects one value from each iteration of the enclosing `each` or `chain`.
template <detail::fixed_string Name>
inline constexpr detail::expression<detail::binder<detail::part_kind::list, Name>> list{};

/// Collects the values that `part` matches.
template <detail::name List>
  requires(List::head_type::info.kind == detail::part_kind::list)
constexpr auto named(List values, auto part) {
  return detail::compose(values.head, part);
}

/// The `Fewest` or more operands between those written before and after it. Each must match `operand`.
template <int Fewest = 1>
  requires(Fewest >= 0)
constexpr auto each(auto operand) {
  return detail::compose(detail::plain<detail::part_kind::each, "each", Fewest>{}, operand);
}

/// `inner` inside `Fewest` or more wrappers; the longest chain is tried first.
template <int Fewest = 1>
  requires(Fewest >= 0)
constexpr auto chain(auto wrapper, auto inner) {
  return detail::compose(detail::plain<detail::part_kind::chain, "chain", Fewest>{}, detail::as_wrapper(wrapper),
                         inner);
}

}  // namespace npufuse
