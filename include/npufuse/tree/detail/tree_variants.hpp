// A variant is a rule with one choice made for each operand order, and for each op that has alternatives. It says which
// op must be at which place of a `summary_window`, and which places must be equal. Every match fits a variant.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <npufuse/match/detail/automaton/skeleton_builder.hpp>
#include <npufuse/match/detail/program.hpp>
#include <npufuse/tree/detail/direct_rules.hpp>
#include <npufuse/tree/detail/summary.hpp>

namespace npufuse::detail {

/// What variants are made from.
struct variant_source {
  const rule_index& rules;
  operator_table operators;
  bool allows_direct_rules;
  /// The number that the summaries have for an op name.
  std::function<std::uint32_t(std::uint32_t name)> merged;
  std::function<const program*(std::uint32_t rule)> plan;
};

/// What a variant demands at each place, with 0 for nothing: an op, and an earlier place with the same value.
struct variant_demands {
  std::array<std::uint32_t, summary_window::op_places> ops{};
  std::array<std::uint8_t, summary_window::places> same_as{};

  friend bool operator==(const variant_demands&, const variant_demands&) = default;
};

struct listed_variant {
  variant_demands demands;
  /// Of the first parts of the pattern.
  std::array<std::uint8_t, direct_rule::most_parts> places{};
};

class variant_lister {
 public:
  variant_lister(const variant_source& source, std::uint32_t rule, std::vector<direct_step>& steps)
      : source_(source), rule_(rule), facts_(static_cast<std::size_t>(parts_.end(0))) {
    std::size_t next_op = source.rules.first_op(rule);
    int deepest = 0;
    for (int at = 0; at < parts_.end(0); ++at) {
      facts(at).first_op = std::exchange(next_op, next_op + static_cast<std::size_t>(parts_[at].op_count));
      const int below = facts(at).depth + (parts_[at].kind == part_kind::op ? 1 : 0);
      for (int child = at + 1; child < parts_.end(at); child = parts_.end(child)) facts(child).depth = below;
      deepest = std::max(deepest, below);
    }
    while (!list_choices()) --levels_;
    if (source.allows_direct_rules && deepest <= levels_)
      direct = direct_planner(source.rules, rule, source.operators, steps).run();
    if (direct.ops != 0 && choices_.size() > 1) order_as_planned();
  }

  direct_rule direct;

  /// Those with this op at the root. For a direct rule they are in the order in which the interpreter meets them.
  std::vector<listed_variant> variants_at(std::uint32_t root) {
    std::vector<listed_variant> all;
    do {
      made_ = {};
      uses_.clear();
      place(0, 1);
      const auto is_known = [&](const listed_variant& one) { return one.demands == made_.demands; };
      if ((made_.demands.ops[1] == 0 || made_.demands.ops[1] == root) && std::none_of(all.begin(), all.end(), is_known))
        all.push_back(made_);
    } while (choose_next());
    return all;
  }

 private:
  static constexpr int most_variants = 64;

  struct part_facts {
    std::size_t first_op = 0;  // in the index's `ops`
    int depth = 0;             // the number of ops above it
    int choice = 0;
  };
  struct name_use {
    std::string_view name;
    std::size_t place;
  };

  part_facts& facts(int at) { return facts_[static_cast<std::size_t>(at)]; }
  int orders_of(int at) const { return parts_[at].order == operand_order::fixed ? 1 : 2; }
  int choice_count(int at) const { return parts_[at].op_count * orders_of(at); }

  /// False if they would make too many variants.
  bool list_choices() {
    choices_.clear();
    int variants = 1;
    for (int at = 0; at < parts_.end(0) && variants <= most_variants; ++at) {
      if (facts(at).depth >= levels_ || choice_count(at) < 2) continue;
      choices_.push_back(at);
      variants *= choice_count(at);
    }
    return variants <= most_variants;
  }

  /// An op that has no step of these kinds has twins for operands, so its order does not matter.
  void order_as_planned() {
    choices_.clear();
    for (const step& one : source_.plan(rule_)->steps) {
      if (one.kind == step_kind::swap || one.kind == step_kind::apply) choices_.push_back(one.part);
    }
  }

  /// After the last combination it is false, and back at the first.
  bool choose_next() {
    for (std::size_t i = choices_.size(); i-- > 0;) {
      if (++facts(choices_[i]).choice < choice_count(choices_[i])) return true;
      facts(choices_[i]).choice = 0;
    }
    return false;
  }

  void place(int at, std::size_t where) {
    for (; note_name(at, where), parts_.passes_through(at);) ++at;
    if (at < direct_rule::most_parts) made_.places[static_cast<std::size_t>(at)] = static_cast<std::uint8_t>(where);
    if (parts_[at].op_count == 0 || facts(at).depth >= levels_) return;
    const int alternative = facts(at).choice / orders_of(at);
    made_.demands.ops[where] =
        source_.merged(source_.rules.ops()[facts(at).first_op + static_cast<std::size_t>(alternative)]);
    const std::array<int, 2> operands = first_operands(parts_, at, alternative);
    const bool is_swapped = facts(at).choice % orders_of(at) == 1 && may_exchange(parts_[at], alternative, operands);
    for (std::size_t side = 0; side < 2; ++side) {
      if (const int operand = operands[is_swapped ? 1 - side : side]; operand != 0) place(operand, 2 * where + side);
    }
  }

  void note_name(int at, std::size_t where) {
    const part& here = parts_[at];
    if ((here.kind != part_kind::variable && here.kind != part_kind::named) || here.number != 0 || where == 1) return;
    for (const name_use& use : uses_) {
      if (use.name != here.name) continue;
      made_.demands.same_as[where] = static_cast<std::uint8_t>(use.place);
      return;
    }
    uses_.push_back({here.name, where});
  }

  const variant_source& source_;
  std::uint32_t rule_;
  outline_view parts_ = source_.rules.rules[rule_]->pattern.view();
  std::vector<part_facts> facts_;
  int levels_ = summary_window::op_levels;
  std::vector<int> choices_;  // the parts that have any; the last changes first

  // Of the variant that is being made.
  listed_variant made_;
  std::vector<name_use> uses_;
};

}  // namespace npufuse::detail
