// Makes a rule set's skeletons from its patterns.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/automaton/interner.hpp>
#include <npufuse/match/detail/automaton/skeletons.hpp>
#include <npufuse/match/detail/operator_forms.hpp>
#include <npufuse/pattern/detail/pattern_data.hpp>

namespace npufuse::detail {

/// The parts that meet a node's first two operands, or 0, if the node has this one of the part's ops.
inline std::array<int, 2> first_operands(outline_view parts, int op, int alternative) {
  const int count = parts.operand_count(op);
  std::array<int, 2> found{};
  if (const operator_form* const forms = parts[op].forms; forms != nullptr) {
    for (std::size_t place = 0; place < 2 && place < forms[alternative].count; ++place) {
      const std::int8_t source = forms[alternative].sources[place];
      if (source >= 0 && source < count) found[place] = parts.child(op, source);
    }
    return found;
  }
  if (parts[op].order != operand_order::fixed && count > 2) return found;
  for (int i = 0, child = op + 1; i < std::min(count, 2); ++i, child = parts.end(child)) {
    if (parts[child].kind == part_kind::each) break;
    found[static_cast<std::size_t>(i)] = child;
  }
  return found;
}

/// Whether those two may be exchanged.
inline bool may_exchange(const part& op, int alternative, std::array<int, 2> operands) {
  return op.forms != nullptr ? op.forms[alternative].commutes : op.order != operand_order::fixed && operands[1] != 0;
}

class skeleton_builder {
 public:
  /// `is_rare` has an entry for each op's number, and 0 is the number of the ops that no rule names.
  explicit skeleton_builder(std::span<const std::uint8_t> is_rare) : is_rare_(is_rare) {
    made_.op_count = static_cast<std::uint32_t>(is_rare.size());
    items_.number_of({});
  }

  /// Rules are added in order, and must outlive the skeletons. `ops` has the number of each op that the parts name, in
  /// preorder.
  void add(std::uint32_t rule, const pattern_data& pattern, const std::uint32_t* ops) {
    pattern_ = &pattern;
    parts_ = pattern.view();
    ops_ = ops;
    find_facts();
    // Fewer levels have fewer choices. With one level, any number of variants is accepted.
    for (int levels = rare_part_ > 0 ? skeletons::most_levels : usual_levels; !list_variants(levels);) --levels;
    for (const root& one : roots_) {
      const auto number = static_cast<std::uint32_t>(made_.variants.size());
      made_.variants.push_back({one.comparisons, rule, one.requirements_end});
      if (one.top.op != any_op) add_rows(one.top, number, true);
      for (std::uint32_t op = 0; one.top.op == any_op && op < made_.op_count; ++op) add_rows({op}, number, true);
    }
    kept_requirements_ = made_.requirements.size();
  }

  skeletons take() {
    made_.item_count = items_.size();
    return std::move(made_);
  }

 private:
  // Deeper items made of common ops would multiply the automaton's states, and rule out little. A rule with a rare op
  // keeps only the path down to that op, which can be longer: few nodes have such an item.
  static constexpr int usual_levels = 3;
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
    std::uint32_t requirements_end;
  };
  struct part_facts {
    int first_op = 0;  // in `ops_`
    int depth = 0;     // the number of ops above it
    int name = -1;     // for a name that is used again within the usual levels: its first part
    bool has_requirement = false;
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

  void find_facts() {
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
      facts(at).has_requirement = facts(at).depth <= usual_levels && (wants_number(at) || wants_attribute(at));
      const int below = facts(at).depth + (parts_[at].kind == part_kind::op ? 1 : 0);
      for (int child = at + 1; child < parts_.end(at); child = parts_.end(child)) facts(child).depth = below;
      for (int first = 0; first < at && is_name(at) && facts(at).name < 0; ++first) {
        if (is_name(first) && parts_[first].name == parts_[at].name) facts(first).name = facts(at).name = first;
      }
    }
    rare_part_ = op_count > usual_levels ? find_rare_op(0) : 0;
    for (int at = 0; rare_part_ > 0 && at < parts_.end(0); ++at) facts(at) = {facts(at).first_op, facts(at).depth};
  }

  /// Whether the part takes only constant numbers.
  bool wants_number(int at) const {
    const part& here = parts_[at];
    return here.kind == part_kind::number || here.test == test_kind::literal || here.test == test_kind::splat ||
           (here.test == test_kind::scalar && pattern_->value_of(at).scalar.expected);
  }
  bool wants_attribute(int at) const {
    return parts_[at].kind == part_kind::attribute_test || (parts_[at].forms != nullptr && !parts_[at].key.empty());
  }

  /// A part below the root that every match has, and whose op is rare; 0 if there is none.
  int find_rare_op(int at) {
    at = parts_.core(at);
    if (parts_[at].op_count != 1 || facts(at).depth >= skeletons::most_levels) return 0;
    if (facts(at).depth > 0 && is_rare_[ops_[facts(at).first_op]] != 0) return at;
    for (const int operand : first_operands(parts_, at, 0)) {
      if (const int found = operand == 0 ? 0 : find_rare_op(operand); found != 0) return found;
    }
    return 0;
  }

  /// Walks the pattern once for each combination of choices. False if there are too many.
  bool list_variants(int levels) {
    roots_.clear();
    choices_.clear();
    made_.requirements.resize(kept_requirements_);
    do {
      if (roots_.size() == most_variants && levels > 1) return false;
      next_choice_ = 0;
      uses_.clear();
      const shape top = shape_of(0, levels, 0);
      roots_.push_back({top, comparisons_of_uses(), static_cast<std::uint32_t>(made_.requirements.size())});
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
      if (facts(at).name >= 0 && position > 0) uses_.push_back({facts(at).name, position});
      if (facts(at).has_requirement && position > 0 && wants_number(at)) require_number(at, position);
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
    const int alternative = choose(here.op_count);
    shape made{ops_[facts(at).first_op + alternative]};
    require_attributes(at, alternative, position);
    std::array<int, 2> operands = first_operands(parts_, at, alternative);
    if (may_exchange(here, alternative, operands)) {
      // Which operand is which matters only to comparisons and requirements.
      const auto has_place = [](const part_facts& one) { return one.has_requirement || one.name >= 0; };
      const int end = parts_.child(at, parts_.operand_count(at));
      made.either_order = std::none_of(facts_.begin() + at + 1, facts_.begin() + end, has_place);
      if (!made.either_order && choose(2) == 1) std::swap(operands[0], operands[1]);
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
    if (number == known) add_rows(item, number, false);
    return number;
  }

  void add_rows(const shape& from, std::uint32_t result, bool is_variant) {
    const auto [left, right] = from.operands;
    made_.rows.push_back({from.op, {left, right}, result, is_variant});
    if (from.either_order && left != right) made_.rows.push_back({from.op, {right, left}, result, is_variant});
  }

  void require_number(int at, int position) {
    skeletons::requirement& made = require(position, std::nullopt);
    if (parts_[at].kind == part_kind::number) return;
    const part_value& held = pattern_->value_of(at);
    made.number = parts_[at].test == test_kind::scalar ? &*held.scalar.expected : &held.splat.expected;
  }

  void require_attributes(int op, int alternative, int position) {
    if (const operator_form* const forms = parts_[op].forms; facts(op).has_requirement) {
      if (!forms[alternative].key.empty()) require(position, forms[alternative].key).text = forms[alternative].value;
    }
    for (int child = op + 1; child < parts_.end(op); child = parts_.end(child)) {
      if (facts(child).has_requirement && parts_[child].kind == part_kind::attribute_test)
        require(position, parts_[child].key).expected = &pattern_->value_of(child).expected;
    }
  }

  /// Adds a requirement to the variant that is being listed, for the caller to fill in.
  skeletons::requirement& require(int position, std::optional<std::string_view> key) {
    std::uint32_t question = 0;
    for (const skeletons::question& known : made_.questions) {
      if (known.position == position && known.key == key) break;
      ++question;
    }
    if (question == made_.questions.size()) made_.questions.push_back({position, key});
    return made_.requirements.emplace_back(skeletons::requirement{question});
  }

  static std::uint16_t positions_above(int position) {
    unsigned bits = 0;
    while (position > 0) bits |= 1U << (position = (position - 1) / 2);
    return static_cast<std::uint16_t>(bits);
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
        made_.comparisons.push_back(
            {low, high, static_cast<std::uint16_t>(positions_above(low) | positions_above(high))});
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
  std::size_t kept_requirements_ = 0;                                   // those of the rules before this one

  // Of the rule that is being added.
  const pattern_data* pattern_ = nullptr;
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
