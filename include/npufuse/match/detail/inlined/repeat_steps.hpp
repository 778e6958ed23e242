// The steps of `each` and `chain`. They loop and do not recurse, since a chain can be as long as the graph. To
// backtrack into a finished iteration (a `turn`), they run it again and skip the matches that it has already given.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include <npufuse/match/detail/inlined/choice_steps.hpp>

namespace npufuse::detail {

template <int Pc>
struct stepper<step_kind::yield, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    return f.r.counters[Frame::steps.steps[Pc].counter]-- == 0;
  }
};

template <int Pc>
struct stepper<step_kind::repeat, Pc> {
  template <class Frame>
  static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    constexpr part repeat = Frame::shape.parts[s.part];
    constexpr bool is_chain = repeat.kind == part_kind::chain;
    auto& memory = *f.with.memory;
    const std::size_t base = memory.turns.size();
    lazy_slot<value_t<typename Frame::graph_type>> input;
    auto limit = static_cast<std::size_t>(-1);
    if constexpr (is_chain) {
      input = f.r.values[s.value];
    } else {
      limit = static_cast<std::size_t>(Frame::traits::inputs(f.graph, *f.r.nodes[s.node]).size()) - s.count - s.other;
    }
    for (std::size_t skip = 0;;) {
      const std::size_t done = memory.turns.size() - base;
      if (done < limit && !(is_chain && went_round(memory, base, *input))) {
        if constexpr (!is_chain) input.set(Frame::traits::inputs(f.graph, *f.r.nodes[s.node])[s.count + done]);
        if (go_round(f, input, skip)) {
          if constexpr (is_chain) input = f.r.values[repeat.slot];
          if (std::exchange(skip, 0) != 0) memory.spend();
          continue;
        }
      }
      if (is_chain ? done + 1 > static_cast<std::size_t>(repeat.number) : done == limit) {
        if constexpr (is_chain) f.r.values[repeat.slot] = input;
        if (step_at<Frame, s.target>::run(f)) return true;
      }
      while (memory.gave_up() && memory.turns.size() > base) take_back(f);
      if (memory.turns.size() == base) return false;
      input = memory.turns.back().input;
      skip = memory.turns.back().skipped + 1;
      take_back(f);
    }
  }

  /// Detects a chain that has returned to an earlier value, as one in unreachable code can (Brent's method).
  template <host G>
  static bool went_round(const scratch<G>& memory, std::size_t base, const value_t<G>& input) {
    const std::size_t done = memory.turns.size() - base;
    return done != 0 && *memory.turns[base + std::bit_floor(done) - 1].input == input;
  }

  template <class Frame>
  static bool go_round(Frame& f, const lazy_slot<value_t<typename Frame::graph_type>>& input, std::size_t skip) {
    constexpr step s = Frame::steps.steps[Pc];
    auto& memory = *f.with.memory;
    memory.turns.push_back({input, skip, memory.trail.size(), memory.appended.size(), memory.saved_flags.size()});
    memory.saved_flags.insert(memory.saved_flags.end(), std::begin(f.r.flags), std::end(f.r.flags));
    const std::size_t turns = memory.turns.size();
    const std::size_t saved = memory.saved_flags.size();
    f.r.values[s.to] = input;
    f.r.counters[s.counter] = skip;
    if (!step_at<Frame, Pc + 1>::run(f)) {
      take_back(f);
      return false;
    }
    // Drop the turns that a nested repetition left behind.
    while (memory.turns.size() > turns) memory.turns.pop_back();
    memory.saved_flags.resize(saved);
    for (int slot = 0; slot < Frame::shape.slot_count; ++slot) {
      const int owner = Frame::shape.slots[slot].repeat;
      if (Frame::shape.view().contains(s.part, owner) && owner < Frame::shape.view().inner(s.part))
        f.r.flags[slot] = false;
      if (owner != s.part || Frame::shape.kind_of(slot) != part_kind::list) continue;
      memory.lists[static_cast<std::size_t>(slot)].push_back(*f.r.values[slot]);
      memory.appended.push_back(slot);
    }
    std::fill(f.r.flags + s.flag, f.r.flags + Frame::steps.steps[s.target - 1].flag, false);
    return true;
  }

  template <class Frame>
  static void take_back(Frame& f) {
    auto& memory = *f.with.memory;
    const auto& turn = memory.turns.back();
    std::copy_n(&memory.saved_flags[turn.saved_flags], std::size(f.r.flags), f.r.flags);
    memory.saved_flags.resize(turn.saved_flags);
    while (memory.trail.size() > turn.trail) memory.trail.pop_back();
    memory.drop_appended(turn.appended);
    memory.turns.pop_back();
  }
};

}  // namespace npufuse::detail
