// Checks a replacement that is written as a pattern against the rule's pattern.
#pragma once

#include <npufuse/match/detail/planner.hpp>
#include <npufuse/rewrite/detail/clauses.hpp>

namespace npufuse::detail {

/// Whether the part says just which node or number to make.
constexpr bool is_single(const part& here) {
  return here.op_count == 1 || here.meaning != operation::none || here.may_broadcast();
}

template <int Capacity>
constexpr diagnostic check_replacement(const outline<Capacity>& matched, outline_view made) {
  if ((made[0].kind == part_kind::roots ? made.operand_count(0) : 1) != matched.view().root_count())
    return {pattern_error::result_count, "to"};
  int root = 0;
  int results = 0;
  for (int at = made[0].kind == part_kind::roots ? 1 : 0; at < made.end(0); ++at) {
    const part& here = made[at];
    const part_kind above = at == 0 ? part_kind::any : made[at - 1].kind;
    // The innermost part around this one.
    int parent = at - 1;
    while (parent >= 0 && made.end(parent) <= at) --parent;
    const bool is_in_op = parent >= 0 && made[parent].kind == part_kind::op;
    const bool is_in_update = parent >= 0 && made[parent].kind == part_kind::update;
    if (here.kind == part_kind::update ? at != 0
        : is_in_update                 ? here.kind != part_kind::input && !here.is_attribute()
                                       : here.kind == part_kind::input)
      return {pattern_error::stray_update, here.name, at};
    const bool varies = here.kind == part_kind::each || here.kind == part_kind::optional;
    if ((!is_in_op && !is_in_update && here.is_attribute()) ||
        (varies && (!is_in_op || made[parent].meaning != operation::none))) {
      return {pattern_error::unbuildable, here.name, at};
    }
    if (starts_term(here)) {
      at = made.end(at) - 1;
      continue;
    }
    // The result for an optional root is made only if that root is there.
    if (parent == 0 && made[0].kind == part_kind::roots) root = matched.view().root(results++);
    const int slot = here.binds() || here.kind == part_kind::attribute_copy ? matched.find(here, 0) : -1;
    const bool is_certain = slot >= 0 && (matched.view().certain(0, slot) || matched.view().certain(root, slot));
    if (here.kind == part_kind::attribute_copy) {
      if (!is_certain || !matched.view().is_op(matched.slots[slot].part))
        return {pattern_error::stray_copy, here.name, at};
      continue;
    }
    if (here.kind == part_kind::output && here.number == iteration_index)
      return {pattern_error::stray_output, here.name, at};
    if (slot >= 0) {
      if (matched.kind_of(slot) != here.kind) return {pattern_error::two_meanings, here.name, at};
      if ((here.kind == part_kind::list) != (above == part_kind::each) || here.kind == part_kind::extent) {
        return {pattern_error::unbuildable, here.name, at};
      }
      const bool may_lack = here.kind == part_kind::list || above == part_kind::optional;
      if (!may_lack && !is_certain) return {pattern_error::uncertain, here.name, at};
      at = made.end(at) - 1;
    } else if (here.binds() && here.kind != part_kind::named) {
      return {pattern_error::unbound, here.name, at};
    } else {
      const bool holds_name = here.kind == part_kind::optional || here.kind == part_kind::each;
      const bool buildable = is_single(here) || here.is_attribute() || here.kind == part_kind::named ||
                             (here.kind == part_kind::output && here.number >= 0) || holds_name ||
                             here.kind >= part_kind::update ||
                             (here.kind == part_kind::op && made.op_variable(at) >= 0);
      if (!buildable || above == part_kind::optional || above == part_kind::each)
        return {pattern_error::unbuildable, here.name, at};
    }
  }
  return {};
}

/// The same where neither side has the feature `structure`. It needs no outline, which takes the compiler longer than
/// all the rest of such a rule.
constexpr diagnostic check_plain_replacement(const part* matched, const part* made) {
  for (const part *here = made, *end = made + made->size; here != end; here += starts_term(*here) ? here->size : 1) {
    if (is_single(*here) || starts_term(*here)) continue;
    if (here->kind != part_kind::variable && here->kind != part_kind::number)
      return {pattern_error::unbuildable, here->name};
    const part* const binder = binder_in(matched, here->name);
    if (binder == nullptr || binder->kind != here->kind)
      return {binder == nullptr ? pattern_error::unbound : pattern_error::two_meanings, here->name};
  }
  return {};
}

constexpr diagnostic check_infix_replacement(const part* made) {
  term_checker checker(made);
  checker.replacement();
  return checker.problem;
}

template <pattern P, pattern Made>
inline constexpr diagnostic replacement_problem = [] {
  if constexpr ((Made::features & feature::infix) != 0) {
    if (const diagnostic found = check_infix_replacement(parts_of<Made>.items); found.kind != pattern_error::none)
      return found;
  }
  if constexpr (((P::features | Made::features) & feature::structure) == 0) {
    return check_plain_replacement(parts_of<P>.items, parts_of<Made>.items);
  } else {
    return check_replacement(outline_of<P>, {parts_of<Made>.items});
  }
}();

/// Whether the replacement has an operator outside its terms.
constexpr bool makes_operators(const part* made) {
  for (int at = 0; at < made->size; at += starts_term(made[at]) || made[at].binds() ? made[at].size : 1) {
    if (made[at].meaning != operation::none && !is_term_only(made[at].meaning)) return true;
  }
  return false;
}

/// Whether the replacement has a `scalar` of its own, and not only inside a part that it takes from the match.
template <pattern P, pattern Made>
inline constexpr bool makes_constants = [] {
  if constexpr ((Made::features & feature::reads_numbers) != 0) {
    const outline_view made{parts_of<Made>.items};
    for (int at = 0; at < Made::size; ++at) {
      if (made[at].may_broadcast() || made[at].meaning == operation::fold) return true;
      if (made[at].kind == part_kind::attribute_term) at = made.end(at) - 1;
      if (made[at].binds() && outline_of<P>.find(made[at], 0) >= 0) at = made.end(at) - 1;
    }
  }
  return false;
}();

}  // namespace npufuse::detail
