// A bottom-up tree automaton over a rule set's skeletons (Hoffmann and O'Donnell 1982, with Chase's 1987 compression).
// A value's state is the set of items, or subtrees of skeletons, that fit it. A node's state, and the rules that may
// match at it, follow from its op and the states of its first two operands. The whole table would be far too large, so
// it is filled in on first use.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <npufuse/match/detail/automaton/candidate_sets.hpp>

namespace npufuse::detail {

/// State 0 has no item.
class automaton {
 public:
  struct outcome {
    std::uint32_t state;
    std::uint32_t candidates;
  };

  /// The most states that a caller may cause between two looks at `is_full`.
  static constexpr std::uint32_t most_added_states = 1U << 15U;

  automaton(skeletons from, std::size_t most_bytes)
      : rules(std::move(from)), ops_(rules.op_count), most_bytes_(most_bytes) {
    index_rows();
    // Most sets stay below this, and memory that is never touched costs nothing.
    projections_.reserve(std::min(most_bytes / 2, 2 * std::size_t{rules.item_count} * columns));
    clear();
  }
  automaton(const automaton&) = delete;

  const skeletons rules;
  candidate_sets sets{rules};

  /// Whether a node with this op can have a state other than 0.
  bool has_items(std::uint32_t op) const { return ops_[op].has_items; }
  /// Whether the state of this operand can matter to a node with this op.
  bool reads(std::uint32_t op, std::size_t side) const { return ops_[op].reads[side]; }

  [[gnu::always_inline]] outcome next(std::uint32_t op, std::uint32_t left, std::uint32_t right) {
    const std::uint16_t* const column = projections_.data() + 2 * op % columns;
    const std::uint64_t key = std::uint64_t{op} << 32U | std::uint32_t{column[left]} << 16U | (column + 1)[right];
    for (const transition* known = &transitions_[place_of(key)];; ++known) {
      if (known->key == key) [[likely]]
        return known->to;
      if (known->key == transition{}.key) return find_or_add(key);
    }
  }

  /// Whether the tables have outgrown their limit. The caller then calls `clear`, at a point where it holds no state
  /// and no candidate set.
  bool is_full() const { return is_full_ || sets.bytes() > most_bytes_ / 2; }

  void clear() {
    states_ = {};
    sets.clear();
    projections_.clear();
    transitions_.assign((1U << 6U) + 1, {});
    shift_ = 64 - 6;
    transition_count_ = 0;
    is_full_ = false;
    for (op_facts& op : ops_) op.plain_state = 0;
    add_state(std::array{skeletons::anything}, {});
  }

 private:
  struct transition {
    std::uint64_t key = ~std::uint64_t{0};  // the op and its two operands' projections
    outcome to{};
  };
  struct op_facts {
    bool has_items = false;
    std::array<bool, 2> reads{};
    std::uint32_t plain_item = skeletons::anything;  // the op with any operands, if that is an item
    std::uint32_t plain_state = 0;                   // the number of the state with just that item, once it is made
  };

  /// Ops share the columns of `projections_` beyond this many, which keeps a state's entries in a few cache lines.
  static constexpr std::uint32_t columns = 128;

  static constexpr std::uint32_t no_row = ~0U;

  /// A key is three small numbers, 16 bits apart. The multiplier has the digits of another irrational for each.
  static std::uint64_t mix(std::uint64_t key) { return key * 0x9e37'6a09'bb67'3c6fU; }
  std::size_t place_of(std::uint64_t key) const { return mix(key) >> shift_; }

  /// The first of the rows that may have this op and these items.
  std::uint32_t& first_row(std::uint64_t op, std::uint64_t left, std::uint64_t right) {
    return first_rows_[(mix(op << 32U ^ left << 16U ^ right) >> 32U) * first_rows_.size() >> 32U];
  }

  [[gnu::cold]] void index_rows() {
    first_rows_.assign(2 * rules.rows.size() + 1, no_row);
    next_rows_.resize(rules.rows.size());
    columns_of_.resize(rules.item_count);
    for (auto index = static_cast<std::uint32_t>(rules.rows.size()); index-- > 0;) {
      const skeletons::row& row = rules.rows[index];
      next_rows_[index] = std::exchange(first_row(row.op, row.operands[0], row.operands[1]), index);
      op_facts& op = ops_[row.op];
      op.has_items = op.has_items || !row.is_variant;
      if (!row.is_variant && row.operands == std::array{skeletons::anything, skeletons::anything})
        op.plain_item = row.result;
      for (std::uint32_t side = 0; side < 2; ++side) {
        const std::uint32_t column = (2 * row.op + side) % columns;
        columns_of_[row.operands[side]][column / 64] |= std::uint64_t{1} << column % 64;
        op.reads[side] = op.reads[side] || row.operands[side] != skeletons::anything;
      }
    }
  }

  [[gnu::noinline]] outcome find_or_add(std::uint64_t key) {
    if (const transition& known = entry_for(key); known.key == key) return known.to;
    // A table that is mostly empty seldom makes `next` look twice, but a large one must also fit in the cache.
    ++transition_count_;
    if (2 * (transition_count_ + std::min<std::size_t>(transition_count_, 2048)) >= transitions_.size())
      grow_transitions();
    const outcome to = work_out(static_cast<std::uint32_t>(key >> 32U), key >> 16U & 0xffffU, key & 0xffffU);
    entry_for(key) = {key, to};
    is_full_ = bytes() > most_bytes_ || states_.size() >= (1U << 16U) - most_added_states;
    return to;
  }

  /// The table has one entry more than a power of two. That stays free, so `next` need not wrap round.
  transition& entry_for(std::uint64_t key) {
    std::size_t at = place_of(key);
    while (transitions_[at].key != key && transitions_[at].key != transition{}.key) {
      at = (at + 1) & (transitions_.size() - 2);
    }
    return transitions_[at];
  }

  void grow_transitions() {
    const std::vector<transition> old =
        std::exchange(transitions_, std::vector<transition>(2 * transitions_.size() - 1));
    --shift_;
    for (const transition& kept : old) {
      if (kept.key != transition{}.key) entry_for(kept.key) = kept;
    }
  }

  /// `left` and `right` are the numbers of states.
  outcome work_out(std::uint32_t op, std::uint32_t left, std::uint32_t right) {
    items_.clear();
    variants_.clear();
    for (const std::uint32_t first : states_[left]) {
      for (const std::uint32_t second : states_[right]) {
        for (std::uint32_t index = first_row(op, first, second); index != no_row; index = next_rows_[index]) {
          const skeletons::row& row = rules.rows[index];
          if (row.op == op && row.operands[0] == first && row.operands[1] == second)
            insert_sorted(row.is_variant ? variants_ : items_, row.result);
        }
      }
    }
    return {state_with_items(ops_[op]) * columns, sets.number_of(variants_)};
  }

  static void insert_sorted(std::vector<std::uint32_t>& numbers, std::uint32_t number) {
    const auto at = std::lower_bound(numbers.begin(), numbers.end(), number);
    if (at == numbers.end() || *at != number) numbers.insert(at, number);
  }

  /// The number of the state that has `items_`. Those include the op's plain item, if it has one.
  std::uint32_t state_with_items(op_facts& op) {
    if (items_.empty()) return 0;
    if (op.plain_item != skeletons::anything) {
      if (op.plain_state == 0) op.plain_state = add_state(std::array{op.plain_item, skeletons::anything}, {});
      if (items_.size() == 1) return op.plain_state;
    }
    items_.push_back(skeletons::anything);
    return add_state(items_, op);
  }

  /// A state's projection for one operand of one op is a smaller state that looks the same there, so that many states
  /// share a transition. It is the state itself if one of its deeper items is asked for, and else the projection of the
  /// plain state of `from`.
  std::uint32_t add_state(interner::words items, const op_facts& from) {
    const std::uint32_t number = states_.number_of(items);
    const std::size_t start = std::size_t{number} * columns;
    if (start < projections_.size()) return number;
    projections_.resize(start + columns);
    if (from.plain_state != 0)
      std::copy_n(&projections_[std::size_t{from.plain_state} * columns], columns, &projections_[start]);
    for (const std::uint32_t item : items) {
      for (std::size_t word = 0; item != skeletons::anything && item != from.plain_item && word < columns / 64;
           ++word) {
        for (std::uint64_t bits = columns_of_[item][word]; bits != 0; bits &= bits - 1) {
          projections_[start + 64 * word + static_cast<unsigned>(std::countr_zero(bits))] =
              static_cast<std::uint16_t>(number);
        }
      }
    }
    return number;
  }

  std::size_t bytes() const {
    return states_.bytes() + 2 * projections_.size() + sizeof(transition) * transitions_.size() + sets.bytes();
  }

  std::vector<op_facts> ops_;
  // A hash table of the rows, with chaining.
  std::vector<std::uint32_t> first_rows_;
  std::vector<std::uint32_t> next_rows_;
  std::vector<std::array<std::uint64_t, columns / 64>> columns_of_;  // for each item, a bit for each that asks for it
  std::size_t most_bytes_;

  interner states_;  // the items in ascending order, and then `anything`
  /// For each state and column. Outside this class, a state is known by where its entries start.
  std::vector<std::uint16_t> projections_;
  std::vector<transition> transitions_;
  unsigned shift_ = 0;
  std::size_t transition_count_ = 0;
  bool is_full_ = false;

  // Of the transition that is being worked out.
  std::vector<std::uint32_t> items_;
  std::vector<std::uint32_t> variants_;
};

}  // namespace npufuse::detail
