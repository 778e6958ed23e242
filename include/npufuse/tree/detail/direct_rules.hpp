// A direct rule has only ops and variables on both sides, and no clause. Once a variant has said where its parts lie, a
// few steps confirm the match and make the replacement, with no search and no staging. This file lists those steps.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/operator_forms.hpp>
#include <npufuse/rewrite/detail/rule_index.hpp>

namespace npufuse::detail {

struct direct_step {
  /// In the pattern. For a new operator, the variable whose type it has.
  std::uint8_t part = 0;
  /// Of an op, its operand count. Of a repeated variable, its first part.
  std::uint8_t other = 0;
  /// Of a new operator: the kinds of number for which it is this op. Empty for any other step.
  number_kinds kinds{};
  /// The op's number in the rule set, or 0.
  std::uint32_t number = 0;
  /// Of an operator in the pattern.
  const operator_form* form = nullptr;
  /// Of a new op. Empty in a step that reads a variable.
  std::string_view op{};
};

/// The steps are the pattern's ops, then its repeated variables, then the replacement in postorder.
struct direct_rule {
  static constexpr int most_parts = 20;

  std::uint32_t first = 0;
  std::uint8_t ops = 0;  // 0 if the rule is not direct
  std::uint8_t repeats = 0;
  std::uint8_t made = 0;
};

class direct_planner {
 public:
  direct_planner(const rule_index& rules, std::uint32_t rule, operator_table operators, std::vector<direct_step>& steps)
      : rules_(rules), rule_(*rules.rules[rule]), operators_(operators), steps_(steps) {}

  /// Appends the steps, if the rule is direct.
  direct_rule run() {
    if (!rule_.clauses.empty() || !rule_.problem.empty() || made_.parts == nullptr ||
        pattern_[0].kind != part_kind::op || pattern_.end(0) > direct_rule::most_parts || made_.end(0) > most_made)
      return {};
    const std::size_t first = steps_.size();
    const bool has_plain_ops = add_ops();
    const std::size_t ops_end = steps_.size();
    add_repeats();
    const std::size_t repeats_end = steps_.size();
    if (has_plain_ops && add_made(0)) {
      return {static_cast<std::uint32_t>(first), small(ops_end - first), small(repeats_end - ops_end),
              small(steps_.size() - repeats_end)};
    }
    steps_.resize(first);
    return {};
  }

 private:
  static constexpr int most_made = 64;

  static std::uint8_t small(std::integral auto number) { return static_cast<std::uint8_t>(number); }
  static bool is_variable(const part& here) { return here.kind == part_kind::variable && here.number == 0; }

  /// Whether the op's operands are just the operator's, in their order.
  static bool is_plain(const operator_form& form, int count) {
    return form.count == count && form.sources[0] == 0 && (count == 1 || (count == 2 && form.sources[1] == 1));
  }

  /// -1 if the pattern has no such variable.
  int first_use(const part& name) const {
    for (int at = 0; at < pattern_.end(0) && is_variable(name); ++at) {
      if (is_variable(pattern_[at]) && pattern_[at].name == name.name) return at;
    }
    return -1;
  }

  bool add_ops() {
    for (int at = 0; at < pattern_.end(0); ++at) {
      const part& here = pattern_[at];
      if (is_variable(here) || here.kind == part_kind::any) continue;
      const int count = pattern_.operand_count(at);
      if (here.kind != part_kind::op || here.op_count != 1 || count > 2) return false;
      if (here.meaning != operation::none && (here.forms == nullptr || !is_plain(*here.forms, count))) return false;
      steps_.push_back(
          {.part = small(at), .other = small(count), .number = rules_.number_of(here.ops[0]), .form = here.forms});
    }
    return true;
  }

  void add_repeats() {
    for (int at = 0; at < pattern_.end(0); ++at) {
      if (const int first = first_use(pattern_[at]); first >= 0 && first != at)
        steps_.push_back({.part = small(at), .other = small(first)});
    }
  }

  bool add_made(int at) {
    const part& here = made_[at];
    if (here.kind != part_kind::op) {
      steps_.push_back({.part = small(first_use(here))});
      return first_use(here) >= 0;
    }
    for (int child = at + 1; child < made_.end(at); child = made_.end(child)) {
      if (!add_made(child)) return false;
    }
    direct_step step{.other = small(made_.operand_count(at))};
    if (here.meaning != operation::none) spell_operator(at, step);
    if (here.meaning == operation::none && here.op_count == 1) step.op = here.ops[0];
    step.number = rules_.number_of(step.op);
    steps_.push_back(step);
    return !step.op.empty();
  }

  /// Whether the operator's result has the type of its first operand.
  static bool keeps_type(operation op) {
    return is_operator(op) && !is_comparison(op) && !is_cast(op) && op != operation::select;
  }

  /// Leaves the step without an op if the operator needs more than that.
  void spell_operator(int at, direct_step& step) const {
    int leftmost = at;
    while (keeps_type(made_[leftmost].meaning)) ++leftmost;
    if (first_use(made_[leftmost]) < 0) return;
    step.part = small(first_use(made_[leftmost]));
    for (int code = 0; code <= static_cast<int>(number_kind::floating); ++code) {
      const auto kind = static_cast<number_kind>(code);
      operator_form form;
      const auto take_first = [&](const operator_form& one) { form = form.count == 0 ? one : form; };
      for_each_form(operators_, made_[at].meaning, kind, take_first);
      if (!is_plain(form, step.other) || !form.key.empty() || (!step.op.empty() && step.op != form.op)) continue;
      step.op = form.op;
      step.kinds = step.kinds | kind;
    }
  }

  const rule_index& rules_;
  const rule_data& rule_;
  operator_table operators_;
  std::vector<direct_step>& steps_;
  outline_view pattern_ = rule_.pattern.view();
  outline_view made_ = rule_.replacement.view();
};

}  // namespace npufuse::detail
