// A rule as plain data, so that the engine is compiled once for each host and not once for each rule.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <npufuse/match/detail/planner.hpp>

namespace npufuse::detail {

struct rule_facts {
  std::string_view name;
  int priority = 0;
  const bool* keeps = nullptr;
  bool reads_only_names = false;  // the replacement is a pattern, which cannot reach outside the match
  outline_view parts{};
  std::span<const std::string_view> op_names;
  const int* op_uses = nullptr;
  std::span<const std::string_view> keys;
  std::span<const node_register> matched;
  std::span<const root_register> roots;
  int steps = 0;
};

template <int Capacity>
constexpr rule_facts facts_of(const outline<Capacity>& shape, const plan<Capacity>& steps) {
  const auto first = [](const auto& items, int count) {
    return std::span(items).first(static_cast<std::size_t>(count));
  };
  return {.name = {},
          .parts = shape.view(),
          .op_names = first(shape.op_names, shape.op_name_count),
          .op_uses = shape.op_uses,
          .keys = first(shape.keys, shape.key_count),
          .matched = first(steps.matched, steps.matched_count),
          .roots = first(steps.roots, steps.root_count),
          .steps = steps.steps[steps.step_count - 1].progress};
}

template <pattern P>
inline constexpr rule_facts pattern_facts = facts_of(outline_of<P>, plan_of<P>);

}  // namespace npufuse::detail
