// Turns an outline into a plan, at compile time or at run time. Since the order of steps is fixed, the planner knows at
// each step which names are bound, and the matcher need not test that. This file plans roots, names, alternatives,
// repetitions and guards; op_planner.hpp plans ops and tests.
#pragma once

#include <cstdint>
#include <utility>

#include <npufuse/match/detail/op_planner.hpp>
#include <npufuse/pattern/detail/terms.hpp>

namespace npufuse::detail {

template <int Capacity>
class planner {
  using knowledge = typename plan_draft<Capacity>::knowledge;

 public:
  constexpr explicit planner(const outline<Capacity>& pattern) : pattern_(pattern) {}

  constexpr plan<Capacity> run() {
    out_.problem = pattern_.problem;
    out_.values = out_.nodes = out_.flags = pattern_.slot_count;
    if (out_.problem.kind == pattern_error::none) plan_roots();
    plan_guards(0);
    draft_.emit({.kind = step_kind::accept});
    return std::move(out_);
  }

 private:
  constexpr void plan_roots() {
    int top = 0;
    for (; parts_[top].kind == part_kind::guard || parts_[top].kind == part_kind::scope; ++top) {
      if (parts_[top].kind == part_kind::guard) guards_[guard_count_++] = {.kind = step_kind::guard, .part = top};
    }
    const bool several = parts_[top].kind == part_kind::roots;
    out_.root_count = several ? parts_.operand_count(top) : 1;
    const int outer_guards = guard_count_;
    const int value = plan_root(0, several ? top + 1 : top, take(out_.nodes), outer_guards > 0);
    for (int i = 0; i < outer_guards; ++i) guards_[i].value = value;

    buffer<std::uint8_t, Capacity> done{};
    for (int round = 1; round < out_.root_count; ++round) {
      int best = -1;
      int nearest = 0;
      for (int root = 1; root < out_.root_count; ++root) {
        if (done[root] != 0 || list_anchors(parts_.root(root)) == 0) continue;
        // Optional roots come last, since no other can start from their names.
        const bool is_optional = parts_.root(root) != parts_.child(top, root);
        if (const int height = out_.anchors[anchor_count_].most + (is_optional ? parts_.end(0) : 0);
            best < 0 || height < nearest) {
          best = root;
          nearest = height;
        }
      }
      if (best < 0) {
        out_.problem = {pattern_error::disconnected, "roots"};
        return;
      }
      done[best] = 1;
      parts_.root(best) == parts_.child(top, best) ? plan_further_root(best, parts_.root(best))
                                                   : plan_optional_root(best);
    }
  }

  /// The match is tried with the root first, and then without it.
  constexpr void plan_optional_root(int index) {
    const knowledge skipped = known_;
    const int fork = draft_.emit({.kind = step_kind::branch, .part = parts_.root(index)});
    const int flag = take(out_.flags);
    draft_.emit({.kind = step_kind::mark, .part = parts_.root(index), .flag = flag});
    draft_.conditional = true;
    plan_further_root(index, parts_.root(index));
    draft_.conditional = false;
    out_.roots[index].flag = flag;
    out_.steps[fork].target = out_.step_count;
    draft_.join(skipped);
  }

  /// Counts the bound names from which `root` can be reached, and lists them, nearest first, after the used `anchors`.
  constexpr int list_anchors(int root) {
    int count = 0;
    for (int slot = 0; slot < pattern_.slot_count; ++slot) {
      const part_kind kind = pattern_.kind_of(slot);
      if (known_.slots[slot] != binding::bound || (kind != part_kind::variable && kind != part_kind::named)) continue;
      const distance way = parts_.distance_to(root, slot);
      if (!way.known()) continue;
      int place = anchor_count_ + count++;
      out_.anchors[place] = {.slot = slot, .least = way.least, .most = way.most};
      for (; place > anchor_count_ && out_.anchors[place - 1].most > way.most; --place) {
        std::swap(out_.anchors[place], out_.anchors[place - 1]);
      }
    }
    return count;
  }

  constexpr void plan_further_root(int index, int part) {
    const int count = list_anchors(part);
    const int first = take(anchor_count_, count);
    const int node = take(out_.nodes);
    out_.searches = true;
    draft_.emit({.kind = step_kind::further_root,
                 .part = part,
                 .value = out_.anchors[first].slot,
                 .node = node,
                 .to = index,
                 .count = count,
                 .other = first});
    plan_root(index, part, node, false);
  }

  constexpr int plan_root(int index, int part, int node, bool needs_value) {
    const int result = parts_.result_index(part);
    if (result < 0) out_.problem = {pattern_error::mixed_results, parts_[part].name, part};
    out_.roots[index] = {.node = node, .result = result};
    int value = -1;
    if (needs_value || parts_[part].kind != part_kind::op) {
      value = take(out_.values);
      draft_.emit({.kind = step_kind::result, .part = part, .value = value, .node = node, .count = result});
    }
    plan_whole({.part = part, .value = value, .node = node});
    return value;
  }

  /// Plans one goal and all that it leads to, leaving the goals already waiting for later.
  constexpr void plan_whole(const goal& first) {
    const int base = draft_.waiting();
    for (draft_.push(first); draft_.waiting() > base;) plan_goal(draft_.pop(base));
  }

  /// The same for a goal that only some matches reach.
  constexpr void plan_conditional(const goal& first) {
    const bool outer = std::exchange(draft_.conditional, true);
    plan_whole(first);
    draft_.conditional = outer;
  }

  constexpr void plan_goal(const goal& next) {
    const int at = next.part;
    const part& here = parts_[at];
    if (next.next == phase::operands) return ops_.plan_operands(next);
    if (next.next == phase::pick) return ops_.plan_pick(next);
    if (next.next == phase::check) return ops_.plan_check(next);
    switch (here.kind) {
      case part_kind::op:
        return ops_.plan_op(next);
      case part_kind::named:
        return plan_named(next);
      case part_kind::either:
        return plan_alternatives(next);
      case part_kind::maybe:
        if (here.number == 0) return plan_alternatives(next);
        plan_whole(next.at(at + 1));
        return push_inner(next);
      case part_kind::optional:
        return plan_optional(next);
      case part_kind::each:
      case part_kind::chain:
        return plan_repeat(next);
      case part_kind::output: {
        const int first = take(out_.values);
        draft_.emit({.kind = step_kind::sibling,
                     .part = at,
                     .value = next.value,
                     .to = first,
                     .count = here.number,
                     .counter = each_counter_});
        return draft_.push({.part = at + 1, .value = first, .node = next.node});
      }
      case part_kind::number:
        out_.searches = true;
        draft_.bind({.part = at, .value = next.value}, here.slot);
        if (next.parent >= 0 || next.beside >= 0) ops_.plan_check(next);
        return;
      case part_kind::op_variable:
        out_.searches = true;
        [[fallthrough]];
      case part_kind::attribute:
        return draft_.bind({.part = at, .node = next.node}, here.slot);
      case part_kind::attribute_test:
        draft_.emit({.kind = step_kind::test, .part = at, .node = next.node});
        break;
      case part_kind::any:
        draft_.emit({.kind = step_kind::present, .part = at, .value = next.value});
        break;
      case part_kind::guard: {
        const int flag = draft_.flag_if_conditional();
        if (flag >= 0) draft_.emit({.kind = step_kind::mark, .part = at, .flag = flag});
        guards_[guard_count_++] = {.kind = step_kind::guard, .part = at, .value = next.value, .flag = flag};
        break;
      }
      case part_kind::test:
      case part_kind::shape: {
        goal check = next;
        check.next = phase::check;
        draft_.push(check);
        break;
      }
      default:
        if (here.binds()) draft_.bind({.part = at, .value = next.value}, here.slot);
    }
    if (here.size > 1) draft_.push(next.at(at + 1));
  }

  /// Whether a later use of a named part must be matched again, and not only compared with the first. A scalar's rank
  /// check depends on where it is used, and a link or list that belongs outside the part is rebound at each use.
  constexpr bool matches_again(int at) const {
    for (int below = at + 1; below < parts_.end(at); ++below) {
      const part& here = parts_[below];
      if (here.kind != part_kind::link && here.kind != part_kind::list) continue;
      const slot& home = pattern_.slots[here.slot];
      if (!parts_.contains(at, here.kind == part_kind::link ? home.part : home.repeat)) return true;
    }
    return (parts_.has_kind(at, part_kind::test) || parts_.has_kind(at, part_kind::number)) &&
           !parts_.has_kind(at, part_kind::op);
  }

  constexpr void plan_named(const goal& next) {
    const int slot = parts_[next.part].slot;
    // Its lists belong to the repetitions of its first use.
    const int at = parts_.has_kind(next.part, part_kind::list) && !matches_again(pattern_.slots[slot].part)
                       ? pattern_.slots[slot].part
                       : next.part;
    const binding state = known_.slots[slot];
    const bool again = matches_again(at);
    if (state != binding::possible || again) {
      draft_.bind({.part = at, .value = next.value}, slot);
      if (state != binding::bound || again) draft_.push(next.at(at + 1));
      return;
    }
    const int fork = draft_.emit({.kind = step_kind::if_bound, .part = at, .value = next.value, .to = slot});
    knowledge earlier = known_;
    for (int i = 0; i < pattern_.slot_count; ++i) {
      if (parts_[pattern_.slots[i].part].number == 0 && parts_.certain(at, i)) earlier.slots[i] = binding::bound;
    }
    known_.slots[slot] = binding::unbound;
    draft_.bind({.part = at, .value = next.value}, slot);
    plan_one_way(next.at(at + 1), fork, earlier);
  }

  constexpr void plan_optional(const goal& next) {
    const int value = take(out_.values);
    const int fork = draft_.emit(
        {.kind = step_kind::if_absent, .part = next.part, .node = next.node, .to = value, .count = next.index});
    plan_one_way({.part = next.part + 1, .value = value, .parent = next.node, .operand = value}, fork, known_);
  }

  /// Plans a goal that step `fork` may skip. `skipped` is what is known on the path that skips it.
  constexpr void plan_one_way(const goal& next, int fork, knowledge skipped) {
    plan_conditional(next);
    out_.steps[fork].target = out_.step_count + 1;
    draft_.emit({.kind = step_kind::jump, .target = out_.step_count + 1});
    draft_.join(skipped);
    draft_.note_choice(2);
  }

  constexpr void plan_alternatives(const goal& next) {
    const int at = next.part;
    const bool is_maybe = parts_[at].kind == part_kind::maybe;
    const knowledge before = known_;
    knowledge after;
    int jumps = -1;  // the jumps still to patch, linked through their `target`
    for (int child = at + 1; child < parts_.end(at); child = parts_.end(child)) {
      known_ = before;
      const bool last = parts_.end(child) == parts_.end(at);
      const int fork = last ? -1 : draft_.emit({.kind = step_kind::branch, .part = at});
      if (is_maybe && last) {
        draft_.bind({.part = at, .value = next.value}, parts_[at].slot);
      } else {
        plan_conditional(next.at(child));
      }
      jumps = draft_.emit({.kind = step_kind::jump, .target = jumps});
      if (!last) out_.steps[fork].target = out_.step_count;
      if (child != at + 1) draft_.join(after);
      after = known_;
    }
    while (jumps >= 0) jumps = std::exchange(out_.steps[jumps].target, out_.step_count);
    draft_.note_choice(parts_.operand_count(at));
    if (is_maybe) push_inner(next);
  }

  /// Adds the goal for the inner pattern of a `maybe` or `chain`, which matches the value last bound to its link.
  constexpr void push_inner(goal wrapper) {
    wrapper.value = parts_[wrapper.part].slot;
    wrapper.node = -1;
    draft_.push(wrapper.at(parts_.inner(wrapper.part)));
  }

  constexpr void plan_repeat(const goal& next) {
    const int at = next.part;
    const bool is_chain = parts_[at].kind == part_kind::chain;
    out_.searches = true;
    for (int i = 0; i < pattern_.slot_count; ++i) {
      if (!parts_.mentions(at + 1, i)) continue;
      if (parts_.contains(at, pattern_.slots[i].repeat)) {
        known_.slots[i] = binding::unbound;
        continue;
      }
      // An earlier iteration may have bound this name, and guards in the loop test its flag, so it needs one.
      out_.flagged[i] = 1;
      if (known_.slots[i] == binding::unbound) draft_.set_possible(i);
    }
    const knowledge before = known_;
    const int value = take(out_.values);
    const int counter = take(out_.counters, 2);
    const int start = draft_.emit({.kind = step_kind::repeat,
                                   .part = at,
                                   .value = next.value,
                                   .node = next.node,
                                   .to = value,
                                   .count = next.index,
                                   .other = next.count,
                                   .counter = counter,
                                   .flag = out_.flags});
    const int outer_guards = guard_count_;
    const bool outer_conditional = std::exchange(draft_.conditional, false);
    const bool outer_repeated = std::exchange(draft_.repeated, true);
    const int outer_counter = std::exchange(each_counter_, counter + 1);
    plan_whole({.part = at + 1, .value = value, .parent = is_chain ? -1 : next.node, .operand = value});
    plan_guards(outer_guards);
    each_counter_ = outer_counter;
    draft_.repeated = outer_repeated;
    draft_.conditional = outer_conditional;
    draft_.emit({.kind = step_kind::yield, .counter = counter, .flag = out_.flags});
    out_.steps[start].target = out_.step_count;
    if (parts_[at].number == 0) draft_.join(before);
    if (is_chain) push_inner(next);
  }

  /// Emits the waiting guards from `first` on, an inner one before the one that was written around it.
  constexpr void plan_guards(int first) {
    for (; guard_count_ > first; --guard_count_) {
      int next = first;
      for (int i = first; i < guard_count_; ++i) {
        const int end = parts_.end(guards_[i].part);
        const int best = parts_.end(guards_[next].part);
        if (end < best || (end == best && guards_[i].part > guards_[next].part)) next = i;
      }
      draft_.emit(guards_[next]);
      guards_[next] = guards_[guard_count_ - 1];
    }
  }

  const outline<Capacity>& pattern_;
  outline_view parts_ = pattern_.view();
  plan_draft<Capacity> draft_{parts_, pattern_.slot_count};
  op_planner<Capacity> ops_{parts_, draft_};
  plan<Capacity>& out_ = draft_.out;
  knowledge& known_ = draft_.known;
  buffer<step, Capacity> guards_;
  int guard_count_ = 0;
  int anchor_count_ = 0;
  int each_counter_ = -1;  // counts the iterations of the innermost repetition
};

template <pattern P>
inline constexpr auto plan_of = planner<capacity_for<P>>(outline_of<P>).run();

/// The node register of the first root: the first after those of the slots.
template <pattern P>
inline constexpr int root_register_of = outline_of<P>.slot_count;

/// A pattern's first error. Planning and outlining take the compiler long, so each is done only if it can find one.
template <pattern P>
inline constexpr diagnostic problem_of = [] {
  if constexpr ((P::features & feature::infix) != 0) {
    if (const diagnostic found = check_infix_pattern(parts_of<P>.items); found.kind != pattern_error::none)
      return found;
  }
  if constexpr ((P::features & feature::roots) != 0) {  // NOLINT(bugprone-branch-clone): it takes both names for one
    return plan_of<P>.problem;
  } else if constexpr ((P::features & feature::structure) != 0) {
    return outline_of<P>.problem;
  } else {
    return diagnostic{};
  }
}();

/// Whether the pattern has no error. If it has one, using this fails to compile with a message that names it.
template <pattern P>
inline constexpr bool well_formed = [] {
  if constexpr ((P::features & (feature::structure | feature::infix)) == 0) {
    return true;
  } else {
    return concerning<fixed_string<problem_of<P>.name.size() + 1>(problem_of<P>.name), problem_of<P>.kind>::fine;
  }
}();

}  // namespace npufuse::detail
