// Plans ops, with their operand orders, and tests. Their operands go on the agenda as new goals.
#pragma once

#include <algorithm>

#include <npufuse/match/detail/plan_draft.hpp>

namespace npufuse::detail {

template <int Capacity>
class op_planner {
 public:
  constexpr op_planner(outline_view parts, plan_draft<Capacity>& draft) : parts_(parts), draft_(draft) {}

  constexpr void plan_op(goal next) {
    const int at = next.part;
    const bool knows_node = next.node >= 0;
    if (!knows_node) next.node = take(draft_.out.nodes);
    int fewest = 0;
    int most = 0;
    bool variadic = false;
    for (int child = at + 1; child < parts_.end(at) && !parts_[child].is_attribute(); child = parts_.end(child)) {
      const bool is_each = parts_[child].kind == part_kind::each;
      most += is_each ? parts_[child].number : 1;
      if (parts_[child].kind != part_kind::optional) fewest = most;
      variadic = variadic || is_each;
    }
    if (parts_[at].order == operand_order::associative) fewest = most = 2;
    if (parts_[at].meaning != operation::none) fewest = 0, variadic = true;  // each form has its own number
    match_node({.kind = step_kind::op,
                .part = at,
                .value = knows_node ? -1 : next.value,
                .node = next.node,
                .count = fewest,
                .other = variadic ? -1 : most});
    next.next = phase::operands;
    if (parts_.operand_count(at) > 0) draft_.push(next);
  }

  constexpr void plan_operands(const goal& next) {
    const int at = next.part;
    const int count = parts_.operand_count(at);
    if (parts_[at].meaning != operation::none) return plan_operator(next);
    const bool permutes = parts_[at].order != operand_order::fixed;
    if (permutes && count > 2) return plan_many_orders(next);
    int lists = 0;
    for (int child = at + 1; child < parts_.end(at); child = parts_.end(child))
      lists += parts_[child].kind == part_kind::each ? 1 : 0;
    if (lists > 1) return plan_cuts(next, lists);
    const int first = take(draft_.out.values, count);
    step load{.kind = step_kind::operands, .part = at, .node = next.node, .to = first};
    bool after_each = false;
    for (int i = 0, child = at + 1; i < count; ++i, child = parts_.end(child)) {
      const part_kind kind = parts_[child].kind;
      if (kind == part_kind::each || kind == part_kind::optional) {
        draft_.push({.part = child, .node = next.node, .index = i, .count = count - i - 1});
        after_each = kind == part_kind::each;
        continue;
      }
      const int value = first + (after_each ? i - 1 : i);
      draft_.push({.part = child, .value = value, .parent = next.node, .operand = value});
      load.count = after_each ? load.count : i + 1;
      load.other += after_each ? 1 : 0;
    }
    if (permutes && count == 2 && !parts_.twins(at + 1, parts_.end(at + 1))) {
      load.kind = step_kind::swap;
      draft_.note_choice(2);
    }
    draft_.emit(load);
  }

  /// Emits a pick for the most selective operand still unassigned, so that a wrong order fails early.
  constexpr void plan_pick(goal next) {
    const int at = next.part;
    const int count = parts_.operand_count(at);
    int chosen = -1;
    int place = 0;
    for (int child = at + 1, i = 0; i < count; ++i, child = parts_.end(child)) {
      if (picked_[child] != 0 || (chosen >= 0 && draft_.leniency(child) >= draft_.leniency(chosen))) continue;
      chosen = child;
      place = i;
    }
    int twin = -1;
    for (int child = at + 1, i = 0; i < count; ++i, child = parts_.end(child)) {
      if (picked_[child] != 0 && parts_.twins(child, chosen)) twin = std::max(twin, picked_[child] - 1);
    }
    const int value = take(draft_.out.values);
    const int counter = next.counter + next.index;
    draft_.emit({.kind = step_kind::pick,
                 .part = chosen,
                 .value = next.value,
                 .node = place,
                 .to = value,
                 .count = count,
                 .other = next.index,
                 .target = twin,
                 .counter = counter});
    picked_[chosen] = counter + 1;
    draft_.push({.part = chosen, .value = value, .operand = value, .beside = next.value, .count = count});
    if (++next.index < count) draft_.push(next);
  }

  constexpr void plan_check(const goal& next) {
    const int at = next.part;
    if (parts_[at].kind != part_kind::shape) {
      draft_.out.searches = draft_.out.searches || parts_[at].test == test_kind::literal;
      draft_.emit({.kind = step_kind::test,
                   .part = at,
                   .value = next.value,
                   .node = next.parent,
                   .to = next.beside,
                   .count = next.count,
                   .other = next.operand});
      return;
    }
    draft_.emit({.kind = step_kind::rank, .part = at, .value = next.value, .count = parts_.operand_count(at) - 1});
    int axis = 0;
    for (int dim = parts_.inner(at); dim < parts_.end(at); ++dim, ++axis) {
      const step check{.kind = step_kind::test, .part = dim, .value = next.value, .count = axis};
      if (parts_[dim].kind == part_kind::size) draft_.emit(check);
      if (parts_[dim].kind == part_kind::extent) draft_.bind(check, parts_[dim].slot);
    }
  }

 private:
  /// The step itself checks that numbers do not enlarge the result, so only a `scalar` needs to know of its reader.
  constexpr void plan_operator(const goal& next) {
    const int count = parts_.operand_count(next.part);
    const int first = take(draft_.out.values, count);
    for (int i = 0, child = next.part + 1; i < count; ++i, child = parts_.end(child)) {
      const part& core = parts_[parts_.core(child)];
      const bool is_number = core.kind == part_kind::number || core.test == test_kind::literal;
      draft_.push({.part = child, .value = first + i, .parent = is_number ? -1 : next.node, .operand = first + i});
    }
    draft_.out.searches = true;
    draft_.emit({.kind = step_kind::apply, .part = next.part, .node = next.node, .to = first, .count = count});
  }

  /// Divides the operands among several lists. The single operands are loaded before any list is walked, so that a
  /// wrong division fails early.
  constexpr void plan_cuts(const goal& next, int lists) {
    const int at = next.part;
    const int count = parts_.operand_count(at);
    const auto fewest = [&](int child) { return parts_[child].kind == part_kind::each ? parts_[child].number : 1; };
    int left = 0;
    for (int i = 0, child = at + 1; i < count; ++i, child = parts_.end(child)) left += fewest(child);
    int counter = take(draft_.out.counters, 2 * lists);
    int value = take(draft_.out.values, count - lists);
    int singles = 0;
    for (int i = 0, list = 0, child = at + 1; i < count; ++i, child = parts_.end(child)) {
      left -= fewest(child);
      if (parts_[child].kind != part_kind::each) {
        draft_.push({.part = child, .value = value + singles, .parent = next.node, .operand = value + singles});
        ++singles;
        continue;
      }
      const int place = list == 0 ? first_cut : list + 1 == lists ? last_cut : middle_cut;
      draft_.emit({.kind = step_kind::cut,
                   .part = child,
                   .node = next.node,
                   .to = value,
                   .count = singles,
                   .other = left,
                   .target = place,
                   .counter = counter});
      draft_.push({.part = child, .node = next.node, .index = -1, .count = counter});
      value += singles, singles = 0, counter += 2, ++list;
    }
    draft_.emit({.kind = step_kind::operands, .part = at, .node = next.node, .to = value, .other = singles});
  }

  /// Loads three or more unordered operands, flattening an associative group into its leaves. Picks assign them later.
  constexpr void plan_many_orders(const goal& next) {
    plan<Capacity>& out = draft_.out;
    const int at = next.part;
    const int count = parts_.operand_count(at);
    int loaded = parts_[at].order == operand_order::associative ? 2 : count;
    int first = take(out.values, loaded);
    for (int child = at + 1; child < parts_.end(at); child = parts_.end(child)) picked_[child] = 0;
    draft_.emit({.kind = step_kind::operands, .part = at, .node = next.node, .to = first, .count = loaded});
    for (; loaded < count; ++loaded) {
      const int wider = take(out.values, loaded + 1);
      match_node({.kind = step_kind::regroup,
                  .part = at,
                  .value = first,
                  .node = take(out.nodes),
                  .to = wider,
                  .count = loaded,
                  .counter = take(out.counters)});
      first = wider;
    }
    out.searches = true;
    draft_.push(
        {.part = at, .value = first, .node = next.node, .next = phase::pick, .counter = take(out.counters, count)});
  }

  /// Emits a step that matches a node, and asks for the node's attributes to be checked.
  constexpr void match_node(step next) {
    next.repeated = draft_.repeated;
    if (!next.repeated) {
      next.flag = draft_.flag_if_conditional();
      draft_.out.matched[draft_.out.matched_count++] = {.node = next.node, .part = next.part, .flag = next.flag};
    }
    draft_.emit(next);
    for (int child = next.part + 1; child < parts_.end(next.part); child = parts_.end(child)) {
      if (!parts_[child].is_attribute() || parts_[child].kind == part_kind::waiver) continue;
      draft_.push({.part = child, .node = next.node});
    }
  }

  outline_view parts_;
  plan_draft<Capacity>& draft_;
  buffer<int, Capacity> picked_{};  // for each operand that has a pick: its counter plus one
};

}  // namespace npufuse::detail
