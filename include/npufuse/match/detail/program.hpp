// A program is a view of a pattern's outline and plan, whatever their capacity. The interpreter runs it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>

#include <npufuse/match/detail/planner.hpp>

namespace npufuse::detail {

struct program {
  outline_view parts;
  const slot* slots;
  int slot_count;
  std::span<const std::string_view> op_names;
  const int* op_uses;
  std::span<const std::string_view> keys;
  std::span<const step> steps;
  std::span<const node_register> matched;
  std::span<const root_register> roots;
  const anchor* anchors;
  const std::uint8_t* flagged;
  /// The most registers of any one kind.
  std::size_t registers;
  std::size_t flags;

  constexpr part_kind kind_of(int slot) const { return parts[slots[slot].part].kind; }
  constexpr int find(const part& name) const { return find_slot(parts.parts, slots, slot_count, name, 0); }
};

template <int Capacity>
constexpr program program_of(const outline<Capacity>& shape, const plan<Capacity>& steps) {
  const auto first = [](const auto& items, int count) {
    return std::span(std::data(items), static_cast<std::size_t>(count));
  };
  return {.parts = shape.view(),
          .slots = std::data(shape.slots),
          .slot_count = shape.slot_count,
          .op_names = first(shape.op_names, shape.op_name_count),
          .op_uses = std::data(shape.op_uses),
          .keys = first(shape.keys, shape.key_count),
          .steps = first(steps.steps, steps.step_count),
          .matched = first(steps.matched, steps.matched_count),
          .roots = first(steps.roots, steps.root_count),
          .anchors = std::data(steps.anchors),
          .flagged = std::data(steps.flagged),
          .registers = static_cast<std::size_t>(std::max({steps.values, steps.nodes, steps.counters, steps.flags})),
          .flags = static_cast<std::size_t>(steps.flags)};
}

/// The program of a pattern that was planned at compile time.
template <pattern P>
inline constexpr program static_program = program_of(outline_of<P>, plan_of<P>);

/// A pattern that is planned at run time. `User` is any type that the caller depends on, so that the planner is
/// compiled only where that caller is.
template <class User, int Capacity = any_size>
struct planned_pattern {
  outline<Capacity> shape;
  plan<Capacity> steps = planner<Capacity>(shape).run();
  program code = program_of(shape, steps);

  [[gnu::noinline]] explicit planned_pattern(const part* parts) : shape(parts) {}
  planned_pattern(const planned_pattern&) = delete;
};

}  // namespace npufuse::detail
