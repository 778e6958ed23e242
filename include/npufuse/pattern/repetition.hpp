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

/// Collects one value from each iteration of the enclosing `each` or `chain`. Inside `optional`, it skips the
/// iterations that lack the operand.
template <detail::fixed_string Name>
inline constexpr detail::expression<detail::binder<detail::part_kind::list, Name>> list{};

/// Collects the values that `part` matches.
template <detail::name List>
  requires(List::head_type::info.kind == detail::part_kind::list)
constexpr auto named(List values, auto part) {
  return detail::compose(values.head, part);
}

/// The `Fewest` or more operands between those written before and after it, and at most `Most` unless that is 0. Each
/// must match `operand`. Of several in one op, the earlier is tried with the fewest first.
template <int Fewest = 1, int Most = 0>
  requires(Fewest >= 0 && (Most == 0 || Most >= Fewest))
constexpr auto each(auto operand) {
  return detail::compose(detail::plain<detail::part_kind::each, "each", Fewest, Most>{}, operand);
}

/// Inside `each`: for its first operand result 0 of the node, for its second result 1, and so on.
constexpr auto each_output(auto node) {
  return detail::compose(detail::plain<detail::part_kind::output, "each_output", detail::iteration_index>{}, node);
}

/// `inner` inside `Fewest` or more wrappers, and at most `Most` unless that is 0. The longest chain is tried first.
template <int Fewest = 1, int Most = 0>
  requires(Fewest >= 0 && (Most == 0 || Most >= Fewest))
constexpr auto chain(auto wrapper, auto inner) {
  return detail::compose(detail::plain<detail::part_kind::chain, "chain", Fewest, Most>{}, detail::as_wrapper(wrapper),
                         inner);
}

}  // namespace npufuse
