// A plan under construction: the steps so far, which names are bound after them, and the agenda of goals still to plan.
// Cheap and selective goals are planned first and choices last, so that a mismatch fails early.
#pragma once

#include <algorithm>
#include <cstdint>

#include <npufuse/match/detail/plan.hpp>
#include <npufuse/pattern/detail/outline.hpp>

namespace npufuse::detail {

enum class phase : std::uint8_t { start, operands, pick, check };

/// A part that is still to be matched against a register.
struct goal {
  int part = 0;
  int value = -1;
  int node = -1;  // the value's producer, if known; for an attribute, `each` or `optional`, their op's node
  phase next = phase::start;
  int index = 0;     // an operand's position; for a pick, the number of picks already planned
  int parent = -1;   // the node that reads the value
  int operand = -1;  // what that node reads: the value, or the wrappers around it
  int beside = -1;   // for a picked operand: the first register of all its op's operands
  int count = 0;     // the number of those registers; for `each`, of the operands after it
  int counter = -1;  // for a pick: the first of its op's counters

  /// A goal that matches part `other` against the same value.
  constexpr goal at(int other) const {
    goal moved = *this;
    moved.part = other;
    moved.next = phase::start;
    return moved;
  }
};

/// Allocates `count` registers of one kind, and returns the first.
constexpr int take(int& registers, int count = 1) { return (registers += count) - count; }

template <int Capacity>
class plan_draft {
 public:
  /// What holds on every path to the next step.
  struct knowledge {
    buffer<binding, Capacity> slots{};
    int progress = 0;
  };

  constexpr plan_draft(outline_view parts, int slot_count) : parts_(parts), slot_count_(slot_count) {
    for (int slot = slot_count; slot-- > 0;) {
      known.slots[slot] = binding::unbound;
      out.flagged[slot] = 0;
    }
  }

  plan<Capacity> out;
  knowledge known;
  bool conditional = false;  // some matches do not pass through the next step
  bool repeated = false;     // the next step is inside `each` or `chain`

  constexpr int emit(step next) {
    next.progress = known.progress++;
    out.steps[out.step_count] = next;
    return out.step_count++;
  }

  constexpr void bind(step next, int slot) {
    next.kind = step_kind::bind;
    next.to = slot;
    next.state = known.slots[slot];
    emit(next);
    known.slots[slot] = binding::bound;
  }

  /// Allocates a flag to record whether a match passed through the next step; -1 if every match does.
  constexpr int flag_if_conditional() { return conditional ? take(out.flags) : -1; }

  constexpr void note_choice(int ways) { out.copies = std::min(out.copies * ways, 1 << 10); }

  constexpr void set_possible(int slot) {
    known.slots[slot] = binding::possible;
    out.flagged[slot] = 1;
  }

  /// Keeps only what also holds on another path to the next step.
  constexpr void join(const knowledge& other) {
    for (int i = 0; i < slot_count_; ++i) {
      if (known.slots[i] != other.slots[i]) set_possible(i);
    }
    known.progress = std::max(known.progress, other.progress);
  }

  constexpr int waiting() const { return waiting_; }
  constexpr void push(goal next) { agenda_[waiting_++] = next; }

  /// Removes and returns the cheapest goal, ignoring the first `base` on the agenda.
  constexpr goal pop(int base) {
    int best = base;
    int best_cost = cost(agenda_[base]);
    for (int i = base + 1; i < waiting_; ++i) {
      const int found = cost(agenda_[i]);
      if (found < best_cost || (found == best_cost && agenda_[i].part < agenda_[best].part)) {
        best = i;
        best_cost = found;
      }
    }
    const goal next = agenda_[best];
    agenda_[best] = agenda_[--waiting_];
    return next;
  }

  /// How easily an operand matches: 0 for a bound name, 1 for an op or test, 2 for a part that accepts any value.
  constexpr int leniency(int part) const {
    if (is_bound(part)) return 0;
    const part_kind kind = parts_[part].kind;
    return parts_[part].size > 1 || kind == part_kind::op || kind == part_kind::test || kind == part_kind::number ? 1
                                                                                                                  : 2;
  }

 private:
  constexpr bool is_bound(int part) const {
    return parts_[part].binds() && known.slots[parts_[part].slot] == binding::bound;
  }

  constexpr int cost(const goal& next) const {
    enum : std::uint8_t { compare, op, load, test, swap, pick = swap + 3, fork, repeat };
    const part& here = parts_[next.part];
    if (next.next == phase::check || here.is_attribute()) return test;
    if (next.next != phase::start) {
      if (here.order == operand_order::fixed || parts_.operand_count(next.part) < 2) return load;
      if (next.next == phase::pick || parts_.operand_count(next.part) > 2) return pick;
      return swap + std::min(leniency(next.part + 1), leniency(parts_.end(next.part + 1)));
    }
    if (is_bound(next.part)) return compare;
    if (here.kind == part_kind::op) return op;
    if (here.repeats()) return repeat;
    const bool forks =
        here.kind == part_kind::either || here.kind == part_kind::maybe || here.kind == part_kind::optional;
    return forks ? fork : load;
  }

  outline_view parts_;
  int slot_count_;
  buffer<goal, 2 * Capacity> agenda_;
  int waiting_ = 0;
};

}  // namespace npufuse::detail
