// What is known of a rule set as a whole, before it meets a graph: the ops that it names, and where they can stand.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/handle_table.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>

namespace npufuse::detail {

/// The bits that say where an op can stand in a match.
namespace op_role {
inline constexpr std::uint8_t root = 1;
inline constexpr std::uint8_t matched = 2;
inline constexpr std::uint8_t chained = 4;  // in a `chain`'s wrapper
}  // namespace op_role

/// Op names are numbered from 1. The number 0 stands for every op, in `roles`, and so for those that no rule names.
class rule_index {
 public:
  std::vector<const rule_data*> rules;
  std::vector<std::string_view> names{{}};
  std::vector<std::uint8_t> roles{0};
  /// The most nodes on a path down from a root, going once round each chain.
  int height = 0;
  bool has_priorities = false;

  /// The rule must outlive the index.
  [[gnu::cold]] void add(const rule_data& rule) {
    rules.push_back(&rule);
    first_ops_.push_back(ops_.size());
    has_priorities = has_priorities || rule.priority != 0;
    const outline_view parts = rule.pattern.view();
    height = std::max(height, parts.height(0));
    for (int at = 0, wrapper_end = 0; at < parts.end(0); ++at) {
      const part& here = parts[at];
      if (here.kind == part_kind::chain) wrapper_end = std::max(wrapper_end, parts.inner(at));
      if (here.kind != part_kind::op) continue;
      const auto role = static_cast<std::uint8_t>(op_role::matched | (at < wrapper_end ? op_role::chained : 0));
      if (here.op_count == 0) roles[0] |= role;
      for (int i = 0; i < here.op_count; ++i) {
        ops_.push_back(add_name(here.ops[i]));
        roles[ops_.back()] |= role;
      }
    }
    for_each_root_op(rules.size() - 1, [&](std::uint32_t op) { roles[op] |= op_role::root; });
  }

  /// 0 if no rule has the name.
  std::uint32_t number_of(std::string_view name) const { return static_cast<std::uint32_t>(numbers_[name]); }

  /// Copies some rules' places, in ascending order, into `sorted`, with higher priorities first.
  void sort_by_priority(std::span<const std::uint32_t> places, std::vector<std::uint32_t>& sorted) const {
    sorted.clear();
    for (const std::uint32_t place : places) {
      const auto goes_first = [&](std::uint32_t other) { return rules[other]->priority >= rules[place]->priority; };
      sorted.insert(std::partition_point(sorted.begin(), sorted.end(), goes_first), place);
    }
  }

  /// The number of each op name in the patterns, in preorder and rule after rule, and where one rule's start.
  const std::vector<std::uint32_t>& ops() const { return ops_; }
  std::size_t first_op(std::size_t rule) const { return first_ops_[rule]; }

  /// Calls `visit(number)` for each op that the rule's root can have; with 0 if it can have any.
  template <std::invocable<std::uint32_t> Visit>
  void for_each_root_op(std::size_t rule, Visit visit) const {
    const outline_view parts = rules[rule]->pattern.view();
    parts.for_each_top(0, true, [&](int top) {
      std::size_t first = first_ops_[rule];
      for (int at = 0; at < top; ++at) first += static_cast<std::size_t>(parts[at].op_count);
      if (parts[top].op_count == 0) visit(0);
      for (int i = 0; i < parts[top].op_count; ++i) visit(ops_[first++]);
    });
  }

 private:
  std::uint32_t add_name(std::string_view name) {
    if (const std::uint32_t known = number_of(name); known != 0) return known;
    numbers_.set(name, names.size());
    names.push_back(name);
    roles.push_back(0);
    return static_cast<std::uint32_t>(names.size() - 1);
  }

  handle_table<void, std::string_view> numbers_;
  std::vector<std::uint32_t> ops_;
  std::vector<std::size_t> first_ops_;
};

}  // namespace npufuse::detail
