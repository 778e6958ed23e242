// Checks a replacement that is written as a pattern against the rule's pattern.
#pragma once

#include <npufuse/match/detail/planner.hpp>

namespace npufuse::detail {

template <int Capacity>
constexpr diagnostic check_replacement(const outline<Capacity>& matched, outline_view made) {
  if ((made[0].kind == part_kind::roots ? made.operand_count(0) : 1) != matched.view().root_count())
    return {pattern_error::result_count, "to"};
  for (int at = made[0].kind == part_kind::roots ? 1 : 0; at < made.end(0); ++at) {
    const part& here = made[at];
    const part_kind above = at == 0 ? part_kind::any : made[at - 1].kind;
    // The innermost part around this one.
    int parent = at - 1;
    while (parent >= 0 && made.end(parent) <= at) --parent;
    const bool is_in_op = parent >= 0 && made[parent].kind == part_kind::op;
    if (!is_in_op && (here.is_attribute() || here.kind == part_kind::each || here.kind == part_kind::optional)) {
      return {pattern_error::unbuildable, here.name, at};
    }
    const int slot = here.binds() ? matched.find(here, 0) : -1;
    if (slot >= 0) {
      if (matched.kind_of(slot) != here.kind) return {pattern_error::two_meanings, here.name, at};
      if ((here.kind == part_kind::list) != (above == part_kind::each) || here.kind == part_kind::extent) {
        return {pattern_error::unbuildable, here.name, at};
      }
      const bool may_lack = here.kind == part_kind::list || above == part_kind::optional;
      if (!may_lack && !matched.view().certain(0, slot)) return {pattern_error::uncertain, here.name, at};
      at = made.end(at) - 1;
    } else if (here.binds() && here.kind != part_kind::named) {
      return {pattern_error::unbound, here.name, at};
    } else {
      const bool holds_name = here.kind == part_kind::optional || here.kind == part_kind::each;
      const bool buildable = here.op_count == 1 || here.is_attribute() || here.kind == part_kind::named ||
                             here.kind == part_kind::output || holds_name || here.test == test_kind::scalar;
      if (!buildable || above == part_kind::optional || above == part_kind::each)
        return {pattern_error::unbuildable, here.name, at};
    }
  }
  return {};
}

/// The same where neither side has the feature `structure`. It needs no outline, which takes the compiler longer than
/// all the rest of such a rule.
constexpr diagnostic check_plain_replacement(const part* matched, const part* made) {
  for (const part *here = made, *end = made + made->size; here != end; ++here) {
    if (here->op_count == 1 || here->test == test_kind::scalar) continue;
    if (here->kind != part_kind::variable) return {pattern_error::unbuildable, here->name};
    const part* binder = matched;
    const part* const last = matched + matched->size;
    while (binder != last && !(binder->kind == part_kind::variable && binder->name == here->name)) ++binder;
    if (binder == last) return {pattern_error::unbound, here->name};
  }
  return {};
}

template <pattern P, pattern Made>
inline constexpr diagnostic replacement_problem = check_replacement(outline_of<P>, {parts_of<Made>.items});
template <pattern P, pattern Made>
  requires(((P::features | Made::features) & feature::structure) == 0)
inline constexpr diagnostic replacement_problem<P, Made> =
    check_plain_replacement(parts_of<P>.items, parts_of<Made>.items);

/// Whether the replacement has a `scalar` of its own, and not only inside a part that it takes from the match.
template <pattern P, pattern Made>
inline constexpr bool makes_constants = [] {
  if constexpr ((Made::features & feature::reads_numbers) != 0) {
    const outline_view made{parts_of<Made>.items};
    for (int at = 0; at < Made::size; ++at) {
      if (made[at].test == test_kind::scalar) return true;
      if (made[at].binds() && outline_of<P>.find(made[at], 0) >= 0) at = made.end(at) - 1;
    }
  }
  return false;
}();

}  // namespace npufuse::detail
