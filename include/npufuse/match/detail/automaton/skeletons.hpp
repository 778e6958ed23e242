// What the automaton knows of a rule set. A skeleton is a tree of ops, with "anything" at its leaves, that every match
// of a pattern must have at its root. It leaves out all that is hard or seldom tells rules apart: tests, repetitions,
// operands after the second, and deep levels. Equal subtrees of all skeletons are stored once, as an item.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <npufuse/match/detail/automaton/interner.hpp>
#include <npufuse/pattern/detail/outline_view.hpp>

namespace npufuse::detail {

/// A position is a place under the root: 0 is the root, and the two operands at position p are at 2p + 1 and 2p + 2.
inline constexpr int position_count = 15;

struct skeletons {
  /// The item that every value has.
  static constexpr std::uint32_t anything = 0;

  /// A node whose first two operands have these items has the item, or may match the variant, that is `result`.
  struct row {
    std::uint32_t result;
    std::array<std::uint32_t, 2> operands;
  };
  struct op_rows {
    std::vector<row> items;
    std::vector<row> variants;  // in the order of the rules
  };
  /// A rule with one choice made for each alternative, and for each operand order that moves a repeated name.
  struct variant {
    std::uint64_t comparisons;  // a bit for each that must hold
    std::uint32_t rule;
  };
  /// Two positions that must hold the same value.
  struct comparison {
    int first;
    int second;
  };

  std::vector<op_rows> by_op;
  std::vector<variant> variants;
  std::vector<comparison> comparisons;  // at most 64; further ones are left to the interpreter
  /// The most levels of ops in an item.
  int height = 0;
};

class skeleton_builder {
 public:
  /// `is_rare` has an entry for each op's number, and 0 is the number of the ops that no rule names.
  explicit skeleton_builder(std::span<const std::uint8_t> is_rare) : is_rare_(is_rare) {
    made_.by_op.resize(is_rare.size());
    items_.number_of({});
  }

  /// Rules are added in order. `ops` has the number of each op that the parts name, in preorder.
  void add(std::uint32_t rule, outline_view parts, const std::uint32_t* ops) {
    parts_ = parts;
    ops_ = ops;
    find_depths_and_repeated_names();
    // Fewer levels have fewer choices. With one level, any number of variants is accepted.
    for (int levels = rare_part_ > 0 ? most_levels : usual_levels; !list_variants(levels);) --levels;
    for (const root& one : roots_) {
      const auto number = static_cast<std::uint32_t>(made_.variants.size());
      made_.variants.push_back({one.comparisons, rule});
      if (one.top.op != any_op) add_rows(made_.by_op[one.top.op].variants, number, one.top);
      for (std::size_t op = 0; one.top.op == any_op && op < made_.by_op.size(); ++op) {
        add_rows(made_.by_op[op].variants, number, one.top);
      }
    }
  }

  skeletons take() { return std::move(made_); }

 private:
  // Deeper items made of common ops would multiply the automaton's states, and rule out little. A rule with a rare op
  // keeps only the path down to that op, which can be longer: few nodes have such an item.
  static constexpr int usual_levels = 3;
  static constexpr int most_levels = 7;
  static constexpr std::size_t most_variants = 64;
  static constexpr std::uint32_t any_op = ~0U;

  struct shape {
    std::uint32_t op = any_op;
    std::array<std::uint32_t, 2> operands{};
    bool either_order = false;
  };
  struct root {
    shape top;
    std::uint64_t comparisons;
  };
  struct part_facts {
    int first_op = 0;  // in `ops_`
    int depth = 0;     // the number of ops above it
    int name = -1;     // for a name that is used again within the usual levels: its first part
  };
  struct choice {
    int taken;
    int count;
  };
  struct name_use {
    int name;
    int position;
  };

  part_facts& facts(int at) { return facts_[static_cast<std::size_t>(at)]; }

  void find_depths_and_repeated_names() {
    facts_.assign(static_cast<std::size_t>(parts_.end(0)), {});
    const auto is_name = [&](int at) {
      const part& here = parts_[at];
      return (here.kind == part_kind::variable || here.kind == part_kind::named) && here.number == 0 &&
             facts(at).depth <= usual_levels;
    };
    int op_count = 0;
    for (int at = 0; at < parts_.end(0); ++at) {
      facts(at).first_op = op_count;
      op_count += parts_[at].op_count;
      const int below = facts(at).depth + (parts_[at].kind == part_kind::op ? 1 : 0);
      for (int child = at + 1; child < parts_.end(at); child = parts_.end(child)) facts(child).depth = below;
      for (int first = 0; first < at && is_name(at) && facts(at).name < 0; ++first) {
        if (is_name(first) && parts_[first].name == parts_[at].name) facts(first).name = facts(at).name = first;
      }
    }
    rare_part_ = op_count > usual_levels ? find_rare_op(0) : 0;
  }

  /// The first two operands that the automaton can follow: their parts, or 0.
  std::array<int, 2> operands_of(int op) const {
    const int count = parts_.operand_count(op);
    std::array<int, 2> found{};
    const operand_order order = parts_[op].order;
    if (parts_[op].op_count == 0 || order == operand_order::unknown || (order != operand_order::fixed && count > 2))
      return found;
    for (int i = 0, child = op + 1; i < std::min(count, 2); ++i, child = parts_.end(child)) {
      if (parts_[child].kind == part_kind::each) break;
      found[static_cast<std::size_t>(i)] = child;
    }
    return found;
  }

  /// A part below the root that every match has, and whose op is rare; 0 if there is none.
  int find_rare_op(int at) {
    at = parts_.core(at);
    if (parts_[at].op_count != 1 || facts(at).depth >= most_levels) return 0;
    if (facts(at).depth > 0 && is_rare_[ops_[facts(at).first_op]] != 0) return at;
    for (const int operand : operands_of(at)) {
      if (const int found = operand == 0 ? 0 : find_rare_op(operand); found != 0) return found;
    }
    return 0;
  }

  /// Walks the pattern once for each combination of choices. False if there are too many.
  bool list_variants(int levels) {
    roots_.clear();
    choices_.clear();
    do {
      if (roots_.size() == most_variants && levels > 1) return false;
      next_choice_ = 0;
      uses_.clear();
      const shape top = shape_of(0, levels, 0);
      roots_.push_back({top, comparisons_of_uses()});
      while (!choices_.empty() && ++choices_.back().taken == choices_.back().count) choices_.pop_back();
    } while (!choices_.empty());
    return true;
  }

  int choose(int count) {
    if (count == 1) return 0;
    if (next_choice_ == choices_.size()) choices_.push_back({0, count});
    return choices_[next_choice_++].taken;
  }

  /// Follows wrappers and chooses among alternatives until it reaches an op, or else a part that it cannot see into.
  int descend(int at, int levels, int position) {
    while (true) {
      const part& here = parts_[at];
      if (facts(at).name >= 0 && position > 0 && rare_part_ == 0) uses_.push_back({facts(at).name, position});
      const bool wraps = here.kind == part_kind::maybe || here.kind == part_kind::chain;
      const bool leads_to_root = position == 0 && (here.kind == part_kind::roots || here.kind == part_kind::output);
      if (parts_.passes_through(at) || leads_to_root || (wraps && here.number > 0)) {
        ++at;
      } else if (levels > 0 && (wraps || here.kind == part_kind::either)) {
        at = parts_.child(at, choose(parts_.operand_count(at)));
      } else {
        return at;
      }
    }
  }

  shape shape_of(int at, int levels, int position) {
    if (rare_part_ > 0 && !parts_.contains(at, rare_part_)) return {};
    at = descend(at, levels, position);
    const part& here = parts_[at];
    if (levels == 0 || here.op_count == 0) return {};
    shape made{ops_[facts(at).first_op + choose(here.op_count)]};
    std::array<int, 2> operands = operands_of(at);
    // The host's op for a unary operator may have a constant on either side.
    if (here.order != operand_order::fixed && (operands[1] != 0 || here.forms != nullptr)) {
      const auto is_repeated = [](const part_facts& one) { return one.name >= 0; };
      const bool moves_a_name = rare_part_ == 0 && std::any_of(&facts(at + 1), &facts(at) + here.size, is_repeated);
      made.either_order = !moves_a_name;
      if (moves_a_name && choose(2) == 1) std::swap(operands[0], operands[1]);
    }
    for (std::size_t i = 0; i < 2; ++i) {
      if (operands[i] == 0) continue;
      const shape below = shape_of(operands[i], levels - 1, 2 * position + 1 + static_cast<int>(i));
      if (below.op == any_op) continue;
      made.operands[i] = item_of(below);
      made_.height = std::max(made_.height, facts(operands[i]).depth);
    }
    return made;
  }

  std::uint32_t item_of(shape item) {
    if (item.either_order && item.operands[0] > item.operands[1]) std::swap(item.operands[0], item.operands[1]);
    const bool has_two_rows = item.either_order && item.operands[0] != item.operands[1];
    const std::uint32_t known = items_.size();
    const std::uint32_t number =
        items_.number_of(std::array{2 * item.op + (has_two_rows ? 1 : 0), item.operands[0], item.operands[1]});
    if (number == known) add_rows(made_.by_op[item.op].items, number, item);
    return number;
  }

  static void add_rows(std::vector<skeletons::row>& rows, std::uint32_t result, const shape& from) {
    const auto [left, right] = from.operands;
    rows.push_back({result, {left, right}});
    if (from.either_order && left != right) rows.push_back({result, {right, left}});
  }

  /// Each further use of a name is compared with the first.
  std::uint64_t comparisons_of_uses() {
    std::uint64_t bits = 0;
    for (const name_use& use : uses_) {
      const name_use& first =
          *std::find_if(uses_.begin(), uses_.end(), [&](const name_use& other) { return other.name == use.name; });
      const auto [low, high] = std::minmax(first.position, use.position);
      if (low == high) continue;
      std::uint8_t& bit = bit_of_[static_cast<std::size_t>(low) * position_count + static_cast<std::size_t>(high)];
      if (bit == 0 && made_.comparisons.size() < 64) {
        made_.comparisons.push_back({low, high});
        bit = static_cast<std::uint8_t>(made_.comparisons.size());
      }
      if (bit != 0) bits |= std::uint64_t{1} << (bit - 1);
    }
    return bits;
  }

  std::span<const std::uint8_t> is_rare_;
  skeletons made_;
  interner items_;
  std::array<std::uint8_t, position_count * position_count> bit_of_{};  // one more than a comparison's index

  // Of the rule that is being added.
  outline_view parts_{};
  const std::uint32_t* ops_ = nullptr;
  std::vector<part_facts> facts_;
  int rare_part_ = 0;
  std::vector<root> roots_;
  std::vector<choice> choices_;
  std::size_t next_choice_ = 0;
  std::vector<name_use> uses_;
};

}  // namespace npufuse::detail
