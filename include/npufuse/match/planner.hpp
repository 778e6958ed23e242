// Orders a pattern's checks at compile time: cheap and selective ones first, choices as late as possible. Since the
// order is fixed, the planner knows at each step which names are bound, and the matcher need not ask.
#pragma once

#include <algorithm>

#include <npufuse/match/plan.hpp>
#include <npufuse/pattern/outline.hpp>

namespace npufuse::detail {

template <int Capacity>
class planner {
 public:
  constexpr explicit planner(const outline<Capacity>& pattern) : pattern_(pattern), parts_(pattern.view()) {}

  constexpr plan<Capacity> run() {
    out_.problem = pattern_.problem;
    out_.values = out_.nodes = out_.flags = pattern_.slot_count;
    if (out_.problem.kind == mistake::none) plan_roots();
    plan_guards(0);
    emit({.kind = step_kind::accept});
    return out_;
  }

 private:
  enum class phase : std::uint8_t { start, operands, pick, check };

  /// A part that is still to be matched against a register.
  struct goal {
    int part = 0;
    int value = -1;
    int node = -1;  // the node that made the value, if known; for an attribute, `each` or `optional`, their op's
    phase next = phase::start;
    int index = 0;    // an operand's place; for a pick, how many are done
    int parent = -1;  // the node that reads the value
    int beside = -1;  // for a leaf of an associative group: the registers of all its leaves
    int leaves = 0;
    int counter = -1;  // for a pick: the first of its op's counters
  };

  struct knowledge {
    binding slots[Capacity]{};
    int progress = 0;
  };

  constexpr int emit(step next) {
    next.progress = known_.progress++;
    out_.steps[out_.step_count] = next;
    return out_.step_count++;
  }
  static constexpr int take(int& registers, int count = 1) { return (registers += count) - count; }
  constexpr void push(goal next) { agenda_[agenda_size_++] = next; }
  constexpr void doubles(int factor = 2) { out_.copies = std::min(out_.copies * factor, 1 << 10); }
  static constexpr goal moved(goal from, int part) {
    from.part = part;
    from.next = phase::start;
    return from;
  }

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

    bool done[Capacity]{};
    for (int round = 1; round < out_.root_count; ++round) {
      step best{.kind = step_kind::partner, .other = tree::unbounded};
      for (int root = 1; root < out_.root_count; ++root) {
        for (int slot = 0; slot < pattern_.slot_count && !done[root]; ++slot) {
          const part_kind kind = pattern_.kind_of(slot);
          if (known_.slots[slot] != binding::bound || (kind != part_kind::variable && kind != part_kind::named))
            continue;
          const distance found = parts_.distance_to(parts_.child(top, root), slot);
          if (!found.known() || found.most >= best.other) continue;
          best = {step_kind::partner, parts_.child(top, root), slot, -1, root, found.least, found.most};
        }
      }
      if (best.part < 0) {
        out_.problem = {mistake::disconnected, "roots"};
        return;
      }
      done[best.to] = out_.searches = true;
      best.node = take(out_.nodes);
      emit(best);
      plan_root(best.to, best.part, best.node, false);
    }
  }

  constexpr int plan_root(int index, int part, int node, bool needs_value) {
    const int result = parts_.result_index(part);
    if (result < 0) out_.problem = {mistake::mixed_results, parts_[part].name};
    out_.roots[index] = {node, result};
    int value = -1;
    if (needs_value || parts_[part].kind != part_kind::op) {
      value = take(out_.values);
      emit({.kind = step_kind::result, .part = part, .value = value, .node = node, .count = result});
    }
    plan_whole({part, value, node});
    return value;
  }

  /// Plans one goal and all that it leads to, leaving the goals already waiting for later.
  constexpr void plan_whole(goal first) {
    const int base = agenda_size_;
    for (push(first); agenda_size_ > base;) {
      int best = base;
      int best_cost = cost(agenda_[base]);
      for (int i = base + 1; i < agenda_size_; ++i) {
        const int found = cost(agenda_[i]);
        if (found < best_cost || (found == best_cost && agenda_[i].part < agenda_[best].part)) {
          best = i;
          best_cost = found;
        }
      }
      const goal next = agenda_[best];
      agenda_[best] = agenda_[--agenda_size_];
      plan_goal(next);
    }
  }

  constexpr bool is_bound(int part) const {
    return parts_[part].binds() && known_.slots[parts_[part].slot] == binding::bound;
  }

  /// 0 for an operand that most values fail, up to 2 for one that any value passes.
  constexpr int leniency(int part) const {
    if (is_bound(part)) return 0;
    return parts_[part].size > 1 || parts_[part].kind == part_kind::op || parts_[part].kind == part_kind::test ? 1 : 2;
  }

  constexpr int cost(const goal& next) const {
    const part& here = parts_[next.part];
    if (next.next == phase::check || here.is_attribute()) return 3;
    if (next.next != phase::start) {
      if (here.order == operand_order::fixed) return 2;
      if (next.next == phase::pick || parts_.operand_count(next.part) > 2) return 7;
      return 4 + std::min(leniency(next.part + 1), leniency(parts_.end(next.part + 1)));
    }
    if (is_bound(next.part)) return 0;
    if (here.kind == part_kind::op) return 1;
    if (here.repeats()) return 9;
    const bool forks =
        here.kind == part_kind::either || here.kind == part_kind::maybe || here.kind == part_kind::optional;
    return forks ? 8 : 2;
  }

  constexpr void plan_goal(goal next) {
    const int at = next.part;
    const part& here = parts_[at];
    if (next.next == phase::operands) return plan_operands(next);
    if (next.next == phase::pick) return plan_pick(next);
    if (next.next == phase::check) return plan_check(next);
    switch (here.kind) {
      case part_kind::op:
        return plan_op(next);
      case part_kind::named:
        return plan_named(next);
      case part_kind::attribute:
        return bind({.part = at, .node = next.node}, here.slot);
      case part_kind::attribute_test:
        return void(emit({.kind = step_kind::test, .part = at, .node = next.node}));
      case part_kind::either:
      case part_kind::maybe:
        return plan_alternatives(next);
      case part_kind::optional:
        return plan_optional(next);
      case part_kind::each:
      case part_kind::chain:
        return plan_repeat(next);
      case part_kind::output: {
        const int first = take(out_.values);
        emit({.kind = step_kind::sibling, .part = at, .value = next.value, .to = first, .count = here.number});
        return push({at + 1, first, next.node});
      }
      case part_kind::any:
        emit({.kind = step_kind::present, .part = at, .value = next.value});
        break;
      case part_kind::guard: {
        const int flag = conditional_ > 0 ? take(out_.flags) : -1;
        if (flag >= 0) emit({.kind = step_kind::mark, .part = at, .flag = flag});
        guards_[guard_count_++] = {.kind = step_kind::guard, .part = at, .value = next.value, .flag = flag};
        break;
      }
      case part_kind::test:
      case part_kind::shape:
        push(next);
        agenda_[agenda_size_ - 1].next = phase::check;
        break;
      default:
        if (here.binds()) bind({.part = at, .value = next.value}, here.slot);
    }
    if (here.size > 1) push(moved(next, at + 1));
  }

  constexpr void bind(step next, int slot) {
    next.kind = step_kind::bind;
    next.to = slot;
    next.state = known_.slots[slot];
    emit(next);
    known_.slots[slot] = binding::bound;
  }

  constexpr void plan_check(const goal& next) {
    const int at = next.part;
    if (parts_[at].kind == part_kind::test) {
      emit({step_kind::test, at, next.value, next.parent, next.beside, next.leaves});
      return;
    }
    emit({.kind = step_kind::rank, .part = at, .value = next.value, .count = parts_.operand_count(at) - 1});
    int axis = 0;
    for (int dim = parts_.inner(at); dim < parts_.end(at); ++dim, ++axis) {
      const step check{.kind = step_kind::test, .part = dim, .value = next.value, .count = axis};
      if (parts_[dim].kind == part_kind::size) emit(check);
      if (parts_[dim].kind == part_kind::extent) bind(check, parts_[dim].slot);
    }
  }

  constexpr void plan_named(const goal& next) {
    const int at = next.part;
    const int slot = parts_[at].slot;
    const binding state = known_.slots[slot];
    // Tests alone are cheap to make again, and a scalar must suit each place where it stands.
    const bool only_tests = !parts_.has_kind(at, part_kind::op) && !parts_.has_kind(at, part_kind::scope);
    if (state != binding::possible || only_tests) {
      bind({.part = at, .value = next.value}, slot);
      if (state != binding::bound || only_tests) push(moved(next, at + 1));
      return;
    }
    const int fork = emit({.kind = step_kind::if_bound, .part = at, .value = next.value, .to = slot});
    knowledge earlier = known_;
    for (int i = 0; i < pattern_.slot_count; ++i) {
      if (parts_[pattern_.slots[i].part].number == 0 && parts_.certain(at, i)) earlier.slots[i] = binding::bound;
    }
    known_.slots[slot] = binding::unbound;
    bind({.part = at, .value = next.value}, slot);
    plan_one_way(moved(next, at + 1), fork, earlier);
  }

  constexpr void plan_optional(const goal& next) {
    const int value = take(out_.values);
    const int fork =
        emit({.kind = step_kind::if_absent, .part = next.part, .node = next.node, .to = value, .count = next.index});
    plan_one_way({.part = next.part + 1, .value = value, .parent = next.node}, fork, known_);
  }

  /// Plans a goal that step `fork` may skip, knowing `skipped`.
  constexpr void plan_one_way(goal next, int fork, knowledge skipped) {
    ++conditional_;
    plan_whole(next);
    --conditional_;
    out_.steps[fork].target = out_.step_count + 1;
    emit({.kind = step_kind::jump, .target = out_.step_count + 1});
    join(skipped);
    doubles();
  }

  constexpr void plan_alternatives(const goal& next) {
    const int at = next.part;
    const bool is_maybe = parts_[at].kind == part_kind::maybe;
    const knowledge before = known_;
    knowledge after;
    int jumps = -1;  // a list, through their targets
    ++conditional_;
    for (int child = at + 1; child < parts_.end(at); child = parts_.end(child)) {
      known_ = before;
      const bool last = parts_.end(child) == parts_.end(at);
      const int fork = last ? -1 : emit({.kind = step_kind::branch, .part = at});
      is_maybe&& last ? bind({.part = at, .value = next.value}, parts_[at].slot) : plan_whole(moved(next, child));
      jumps = emit({.kind = step_kind::jump, .target = jumps});
      if (!last) out_.steps[fork].target = out_.step_count;
      if (child != at + 1) join(after);
      after = known_;
    }
    --conditional_;
    while (jumps >= 0) jumps = std::exchange(out_.steps[jumps].target, out_.step_count);
    doubles(parts_.operand_count(at));
    if (is_maybe) push_inner(next);
  }

  constexpr void push_inner(goal wrapper) {
    wrapper.value = parts_[wrapper.part].slot;
    wrapper.node = -1;
    push(moved(wrapper, parts_.inner(wrapper.part)));
  }

  /// Keeps only what also holds on another path to this step.
  constexpr void join(const knowledge& other) {
    for (int i = 0; i < pattern_.slot_count; ++i) {
      if (known_.slots[i] != other.slots[i]) set_possible(i);
    }
    known_.progress = std::max(known_.progress, other.progress);
  }
  constexpr void set_possible(int slot) {
    known_.slots[slot] = binding::possible;
    out_.flagged[slot] = true;
  }

  constexpr void plan_repeat(const goal& next) {
    const int at = next.part;
    const bool is_chain = parts_[at].kind == part_kind::chain;
    out_.repeats = out_.searches = true;
    // An earlier time round may have bound any name that lasts.
    for (int i = 0; i < pattern_.slot_count; ++i) {
      const bool lasts = !parts_.contains(at, pattern_.slots[i].repeat);
      if (!parts_.mentions(at + 1, i)) continue;
      if (!lasts) known_.slots[i] = binding::unbound;
      if (lasts && known_.slots[i] == binding::unbound) set_possible(i);
    }
    const knowledge before = known_;
    const int value = take(out_.values);
    const int counter = take(out_.counters);
    const int start =
        emit({step_kind::repeat, at, next.value, next.node, value, next.index, next.leaves, -1, counter, out_.flags});
    const int outer_guards = guard_count_;
    const int outer_conditional = std::exchange(conditional_, 0);
    ++repeated_;
    plan_whole({.part = at + 1, .value = value, .parent = is_chain ? -1 : next.node});
    plan_guards(outer_guards);
    --repeated_;
    conditional_ = outer_conditional;
    emit({.kind = step_kind::yield, .counter = counter, .flag = out_.flags});
    out_.steps[start].target = out_.step_count;
    if (parts_[at].number == 0) join(before);
    if (is_chain) push_inner(next);
  }

  constexpr void plan_guards(int first) {
    // An inner guard comes before the one that was written around it.
    for (; guard_count_ > first; --guard_count_) {
      int next = first;
      for (int i = first; i < guard_count_; ++i) {
        const int end = parts_.end(guards_[i].part);
        const int best = parts_.end(guards_[next].part);
        if (end < best || (end == best && guards_[i].part > guards_[next].part)) next = i;
      }
      emit(guards_[next]);
      guards_[next] = guards_[guard_count_ - 1];
    }
  }

  /// Emits a step that matches a node, and asks for the node's attributes to be checked.
  constexpr void match_node(step next) {
    next.repeated = repeated_ > 0;
    if (!next.repeated) {
      next.flag = conditional_ > 0 ? take(out_.flags) : -1;
      out_.matched[out_.matched_count++] = {next.node, next.part, next.flag};
    }
    emit(next);
    for (int child = next.part + 1; child < parts_.end(next.part); child = parts_.end(child)) {
      if (parts_[child].is_attribute() && parts_[child].kind != part_kind::waiver) push({child, -1, next.node});
    }
  }

  constexpr void plan_op(goal next) {
    const int at = next.part;
    step head{.kind = step_kind::op, .part = at, .value = next.node < 0 ? next.value : -1};
    head.node = next.node = next.node < 0 ? take(out_.nodes) : next.node;
    // `count` and `other` are the fewest and most operands.
    for (int child = at + 1; child < parts_.end(at) && !parts_[child].is_attribute(); child = parts_.end(child)) {
      const bool is_each = parts_[child].kind == part_kind::each;
      head.other += is_each ? parts_[child].number : 1;
      if (parts_[child].kind != part_kind::optional) head.count = head.other;
      if (is_each) head.to = 0;
    }
    if (head.to == 0) head.other = -1;
    if (parts_[at].order == operand_order::associative) head.count = head.other = 2;
    match_node(head);
    next.next = phase::operands;
    if (parts_.operand_count(at) > 0) push(next);
  }

  constexpr void plan_operands(goal next) {
    const int at = next.part;
    const int count = parts_.operand_count(at);
    const bool permutes = parts_[at].order != operand_order::fixed;
    const bool grouped = parts_[at].order == operand_order::associative && count > 2;
    int first = take(out_.values, count);
    if (permutes && count > 2) {
      emit({.kind = step_kind::operands, .part = at, .node = next.node, .to = first, .count = grouped ? 2 : count});
      for (int leaves = 2; grouped && leaves < count; ++leaves) {
        const int wider = take(out_.values, leaves + 1);
        match_node({step_kind::regroup, at, first, take(out_.nodes), wider, leaves, 0, -1, take(out_.counters)});
        first = wider;
      }
      out_.searches = true;
      return push({at, first, next.node, phase::pick, 0, -1, -1, 0, take(out_.counters, count)});
    }
    step load{.kind = step_kind::operands, .part = at, .node = next.node, .to = first};
    bool after_each = false;
    for (int i = 0, child = at + 1; i < count; ++i, child = parts_.end(child)) {
      const part_kind kind = parts_[child].kind;
      if (kind == part_kind::each || kind == part_kind::optional) {
        push({.part = child, .node = next.node, .index = i, .leaves = count - i - 1});
        after_each = kind == part_kind::each;
      } else {
        push({.part = child, .value = first + (after_each ? i - 1 : i), .parent = next.node});
        after_each ? ++load.other : load.count = i + 1;
      }
    }
    if (permutes && count == 2 && !parts_.twins(at + 1, parts_.end(at + 1))) {
      load.kind = step_kind::swap;
      doubles();
    }
    emit(load);
  }

  /// Gives a value to the pickiest operand that has none, so that a bad order fails before the others are tried.
  constexpr void plan_pick(goal next) {
    const int at = next.part;
    const int count = parts_.operand_count(at);
    int best = -1;
    for (int child = at + 1, i = 0; i < count; ++i, child = parts_.end(child)) {
      if (picked_[child] == 0 && (best < 0 || leniency(child) < leniency(parts_.child(at, best)))) best = i;
    }
    const int chosen = parts_.child(at, best);
    int twin = -1;
    for (int child = at + 1, i = 0; i < count; ++i, child = parts_.end(child)) {
      if (picked_[child] != 0 && parts_.twins(child, chosen)) twin = std::max(twin, picked_[child] - 1);
    }
    const int value = take(out_.values);
    // `node` is the operand's own place, `other` the number of earlier picks, and `target` a twin's counter.
    emit({step_kind::pick, chosen, next.value, best, value, count, next.index, twin, next.counter + next.index});
    picked_[chosen] = next.counter + next.index + 1;
    push({.part = chosen, .value = value, .beside = next.value, .leaves = count});
    if (++next.index < count) push(next);
  }

  const outline<Capacity>& pattern_;
  tree parts_;
  plan<Capacity> out_;
  knowledge known_;
  goal agenda_[2 * Capacity];
  int agenda_size_ = 0;
  step guards_[Capacity];
  int guard_count_ = 0;
  int picked_[Capacity]{};  // for each operand that has a pick: its counter plus one
  int conditional_ = 0;
  int repeated_ = 0;
};

template <pattern P>
inline constexpr auto plan_of = planner<capacity_for<P>>(outline_of<P>).run();

/// Whether the pattern is free of mistakes; if not, using this says why.
template <pattern P>
inline constexpr bool well_formed =
    concerning<literal<plan_of<P>.problem.name.size() + 1>(plan_of<P>.problem.name), plan_of<P>.problem.kind>::fine;

}  // namespace npufuse::detail
