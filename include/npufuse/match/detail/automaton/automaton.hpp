// A bottom-up tree automaton over a rule set's skeletons (Hoffmann and O'Donnell 1982, with Chase's 1987 compression).
// A value's state is the set of items, or subtrees of skeletons, that fit it. A node's state, and the rules that may
// match at it, follow from its op and the states of its first two operands. The whole table would be far too large, so
// it is filled in on first use.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/match/detail/automaton/skeletons.hpp>

namespace npufuse::detail {

/// State 0 has no item, and candidate set 0 no rule.
class automaton {
 public:
  struct outcome {
    std::uint32_t state;
    std::uint32_t candidates;
  };
  /// The variants whose skeletons fit at a node.
  struct candidate_set {
    std::uint64_t comparisons = 0;  // all that any of them needs
    std::uint32_t opened = 0;       // a bit for each position whose operands those comparisons read
    /// In `set_members_`: the variants, and after them the rules of those that need no comparison.
    std::uint32_t first = 0;
    std::uint32_t variant_count = 0;
    std::uint32_t rule_count = 0;
  };

  automaton(skeletons rules, std::size_t most_bytes)
      : rules_(std::move(rules)), ops_(rules_.by_op.size()), most_bytes_(most_bytes) {
    for (std::size_t op = 0; op < ops_.size(); ++op) {
      ops_[op].has_items = !rules_.by_op[op].items.empty();
      for_each_row(op, [&](std::uint32_t /*index*/, const skeletons::row& row) {
        for (std::size_t side = 0; side < 2; ++side) ops_[op].reads[side] |= row.operands[side] != skeletons::anything;
      });
    }
    clear();
  }

  const skeletons& rules() const { return rules_; }
  /// Whether a node with this op can have a state other than 0.
  bool has_items(std::uint32_t op) const { return ops_[op].has_items; }
  /// Whether the state of this operand can matter to a node with this op.
  bool reads(std::uint32_t op, std::size_t side) const { return ops_[op].reads[side]; }

  [[gnu::always_inline]] outcome next(std::uint32_t op, std::uint32_t left, std::uint32_t right) {
    const std::uint32_t key = std::uint32_t{projections_[left + 2 * op]} << 16U | projections_[right + 2 * op + 1];
    const transition& known = transitions_[place_of(key)];
    if (known.key == key) [[likely]]
      return known.to;
    return find_or_add(op, left, right);
  }

  const candidate_set& candidates(std::uint32_t number) const { return sets_[number]; }
  /// Places in `rules().variants`, in ascending order.
  std::span<const std::uint32_t> variants_of(const candidate_set& set) const {
    return {set_members_.data() + set.first, set.variant_count};
  }
  /// The rules that may match even if no comparison holds, in ascending order.
  std::span<const std::uint32_t> unconditional_rules(const candidate_set& set) const {
    return {set_members_.data() + set.first + set.variant_count, set.rule_count};
  }

  /// Whether the tables have outgrown their limit. The caller then calls `clear`, at a point where it holds no state.
  bool is_full() const { return is_full_; }

  void clear() {
    states_ = row_sets_ = set_numbers_ = {};
    projections_.clear();
    sets_.clear();
    set_members_.clear();
    transitions_.assign(std::size_t{1} << 5U, {});
    shift_ = 32 - 5;
    transition_count_ = 0;
    is_full_ = false;
    row_sets_.number_of({});  // 0 stands for a projection that is not known yet
    scratch_.clear();
    intern_state();
    intern_candidates();
  }

 private:
  struct transition {
    std::uint32_t key = ~0U;  // the two operands' projections
    outcome to{};
  };
  /// What one op's rows ask of one operand.
  struct operand_requirements {
    std::vector<std::uint32_t> unconditional;  // a bit for each row that takes anything; empty until first needed
    std::vector<std::uint64_t> by_item;        // the others: an item in the high half, a row in the low; sorted
  };
  struct op_facts {
    bool has_items = false;
    std::array<bool, 2> reads{};
    std::array<operand_requirements, 2> sides;
  };

  /// A state is known by where its entries in `projections_` start.
  std::uint32_t state_stride() const { return static_cast<std::uint32_t>(2 * ops_.size()); }
  std::size_t place_of(std::uint32_t key) const { return (key * 0x9e3779b1U) >> shift_; }

  template <std::invocable<std::uint32_t, const skeletons::row&> Visit>
  void for_each_row(std::size_t op, Visit visit) const {
    std::uint32_t index = 0;
    for (const skeletons::row& row : rules_.by_op[op].items) visit(index++, row);
    for (const skeletons::row& row : rules_.by_op[op].variants) visit(index++, row);
  }

  const operand_requirements& requirements_of(std::uint32_t op, std::uint32_t side) {
    operand_requirements& made = ops_[op].sides[side];
    if (!made.unconditional.empty()) return made;
    const skeletons::op_rows& rows = rules_.by_op[op];
    made.unconditional.resize((rows.items.size() + rows.variants.size()) / 32 + 1);
    for_each_row(op, [&](std::uint32_t index, const skeletons::row& row) {
      if (row.operands[side] == skeletons::anything) {
        made.unconditional[index / 32] |= 1U << index % 32;
      } else {
        made.by_item.push_back(std::uint64_t{row.operands[side]} << 32U | index);
      }
    });
    std::sort(made.by_item.begin(), made.by_item.end());
    return made;
  }

  /// A projection is the set of an op's rows that a state satisfies on one side. Many states share one.
  std::uint32_t project(std::uint32_t state, std::uint32_t op, std::uint32_t side) {
    std::uint16_t& known = projections_[state + 2 * op + side];
    if (known != 0) return known;
    const operand_requirements& wanted = requirements_of(op, side);
    scratch_.clear();
    for (const std::uint64_t item : states_[state / state_stride()]) {
      auto at = std::lower_bound(wanted.by_item.begin(), wanted.by_item.end(), item << 32U);
      for (; at != wanted.by_item.end() && *at >> 32U == item; ++at) {
        const auto index = static_cast<std::uint32_t>(*at);
        if (scratch_.empty()) scratch_ = wanted.unconditional;
        scratch_[index / 32] |= 1U << index % 32;
      }
    }
    // Most states have no item that the op asks for, and so project as state 0 does.
    if (scratch_.empty() && state != 0) return known = static_cast<std::uint16_t>(project(0, op, side));
    if (scratch_.empty()) scratch_ = wanted.unconditional;
    scratch_.push_back(op);  // so that a transition's key need not hold it
    return known = static_cast<std::uint16_t>(row_sets_.number_of(scratch_));
  }

  [[gnu::noinline]] outcome find_or_add(std::uint32_t op, std::uint32_t left, std::uint32_t right) {
    const std::uint32_t first = project(left, op, 0);
    const std::uint32_t second = project(right, op, 1);
    const std::uint32_t key = first << 16U | second;
    transition& entry = entry_for(key);
    if (entry.key == key) return entry.to;
    const outcome to = intersect(rules_.by_op[op], row_sets_[first], row_sets_[second]);
    entry = {key, to};
    // A table that is mostly empty seldom makes `next` leave its fast path.
    if (4 * ++transition_count_ > transitions_.size()) grow_transitions();
    is_full_ = bytes() > most_bytes_ || row_sets_.size() > most_projections;
    return to;
  }

  transition& entry_for(std::uint32_t key) {
    std::size_t at = place_of(key);
    while (transitions_[at].key != key && transitions_[at].key != transition{}.key) {
      at = (at + 1) & (transitions_.size() - 1);
    }
    return transitions_[at];
  }

  void grow_transitions() {
    const std::vector<transition> old = std::exchange(transitions_, std::vector<transition>(2 * transitions_.size()));
    --shift_;
    for (const transition& kept : old) {
      if (kept.key != transition{}.key) entry_for(kept.key) = kept;
    }
  }

  outcome intersect(const skeletons::op_rows& rows, interner::words left, interner::words right) {
    fitting_rows_.clear();
    for (std::uint32_t word = 0; word + 1 < left.size(); ++word) {
      for (std::uint32_t bits = left[word] & right[word]; bits != 0; bits &= bits - 1) {
        fitting_rows_.push_back(32 * word + static_cast<std::uint32_t>(std::countr_zero(bits)));
      }
    }
    auto next = fitting_rows_.begin();
    const auto collect = [&](const std::vector<skeletons::row>& some, std::size_t first) {
      scratch_.clear();
      for (; next != fitting_rows_.end() && *next - first < some.size(); ++next) {
        const std::uint32_t result = some[*next - first].result;
        if (scratch_.empty() || scratch_.back() != result) scratch_.push_back(result);
      }
    };
    collect(rows.items, 0);
    const std::uint32_t state = intern_state();
    collect(rows.variants, rows.items.size());
    return {state, intern_candidates()};
  }

  std::uint32_t intern_state() {
    const std::uint32_t number = states_.number_of(scratch_);
    projections_.resize(std::size_t{states_.size()} * state_stride());
    return number * state_stride();
  }

  std::uint32_t intern_candidates() {
    const std::uint32_t number = set_numbers_.number_of(scratch_);
    if (number < sets_.size()) return number;
    candidate_set set{.first = static_cast<std::uint32_t>(set_members_.size()),
                      .variant_count = static_cast<std::uint32_t>(scratch_.size())};
    set_members_.insert(set_members_.end(), scratch_.data(), scratch_.data() + scratch_.size());
    for (const std::uint32_t index : scratch_) {
      const skeletons::variant& member = rules_.variants[index];
      set.comparisons |= member.comparisons;
      if (member.comparisons != 0 || (set.rule_count != 0 && set_members_.back() == member.rule)) continue;
      set_members_.push_back(member.rule);
      ++set.rule_count;
    }
    for (std::uint64_t bits = set.comparisons; bits != 0; bits &= bits - 1) {
      const auto [first, second] = rules_.comparisons[static_cast<std::size_t>(std::countr_zero(bits))];
      for (int position : {first, second}) {
        while (position > 0) set.opened |= 1U << (position = (position - 1) / 2);
      }
    }
    sets_.push_back(set);
    return number;
  }

  std::size_t bytes() const {
    return states_.bytes() + row_sets_.bytes() + set_numbers_.bytes() + 2 * projections_.size() +
           sizeof(transition) * transitions_.size() + sizeof(candidate_set) * sets_.size() + 4 * set_members_.size();
  }

  /// They are numbered in 16 bits. This leaves room for those that one root can add before the caller clears.
  static constexpr std::uint32_t most_projections = 64'000;

  skeletons rules_;
  std::vector<op_facts> ops_;
  std::size_t most_bytes_;

  interner states_;                         // sorted items
  interner row_sets_;                       // the projections: a bit for each row, then the op
  interner set_numbers_;                    // sorted variants
  std::vector<std::uint16_t> projections_;  // for each state, op and side
  std::vector<transition> transitions_;
  unsigned shift_ = 0;
  std::size_t transition_count_ = 0;
  std::vector<candidate_set> sets_;
  std::vector<std::uint32_t> set_members_;
  bool is_full_ = false;

  std::vector<std::uint32_t> fitting_rows_;
  std::vector<std::uint32_t> scratch_;  // the sequence that is about to be interned
};

}  // namespace npufuse::detail
