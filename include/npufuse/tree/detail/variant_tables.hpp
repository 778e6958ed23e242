// Finds the variants that fit a summary. Each root op has a bit for each of its variants, and a row of such bits for
// each op at each of the six places below it. The rows of a node's six ops leave few variants, whose hashes are then
// compared. The automaton's tables would not stay in the cache during a walk, but these are small enough.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <npufuse/tree/detail/tree_variants.hpp>

namespace npufuse::detail {

struct tree_variant {
  direct_rule direct;
  std::uint32_t rule;
  std::array<std::uint8_t, direct_rule::most_parts> places;
};

class variant_tables {
 public:
  explicit variant_tables(variant_source source) : source_(std::move(source)) {}

  /// Starts afresh if the name table has merged more names since the last call.
  void catch_up(std::size_t merges) {
    if (std::exchange(merges_, merges) != merges) list_rules();
  }

  bool has_rules(std::uint32_t op) const { return roots_[op].has_rules; }
  const direct_step* steps() const { return steps_.data(); }

  /// Calls `stops(variant, window)` for each that fits, in the order in which rules are tried, until it returns true.
  template <std::predicate<const tree_variant&, const summary_window&> Stops>
  [[gnu::always_inline]] void find(const node_summary& root, const Stops& stops) {
    root_table& table = roots_[root.op];
    if (table.row_starts.empty()) [[unlikely]]
      fill(table, root.op);
    if ((root.operands[0]->op | root.operands[1]->op) == 0 && table.needs_inner_op) return;
    const summary_window window(root);
    for (std::size_t group = 0; group < table.groups; ++group) {
      bit_group fitting = table.row(window, 0, group);
#pragma GCC unroll 8
      for (std::size_t i = 1; i < row_places; ++i) fitting.keep(table.row(window, i, group));
      const last_test* const tests = &table.tests[group * bit_group::size];
      // One loop for all words, since a branch on each would be mispredicted.
      for (unsigned words = fitting.nonzero_words(); words != 0;) {
        const auto word = static_cast<unsigned>(std::countr_zero(words));
        const std::uint64_t bits = fitting.words[word];
        const unsigned index = 64 * word + static_cast<unsigned>(__builtin_ctzll(bits));
        fitting.words[word] = bits & (bits - 1);
        words ^= unsigned{fitting.words[word] == 0} << word;
        if (tests[index].passes(window) && stops(table.variants[group * bit_group::size + index], window)) return;
      }
    }
  }

 private:
  static constexpr std::size_t first_row_place = 2;
  static constexpr std::size_t row_places = 6;

  struct alignas(64) bit_group {
    static constexpr std::size_t size = 512;

    std::array<std::uint64_t, size / 64> words{};

    void set(std::size_t bit) { words[bit / 64] |= std::uint64_t{1} << bit % 64; }
    [[gnu::always_inline]] void keep(const bit_group& other) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < words.size(); ++i) words[i] &= other.words[i];
    }
    [[gnu::always_inline]] unsigned nonzero_words() const {
      unsigned found = 0;
#pragma GCC unroll 8
      for (std::size_t i = words.size(); i-- > 0;) found = 2 * found + (words[i] != 0 ? 1 : 0);
      return found;
    }
  };

  /// The demands that the rows lack, or as many as fit. A spare one holds for any node with the root's op.
  struct last_test {
    // Two pairs of places. The first settles most variants, so its places are stored as parent and side.
    std::array<std::uint8_t, 2> first_above{1, 1};
    std::array<std::uint8_t, 2> first_side{};
    std::array<std::uint8_t, 2> compared{2, 2};
    std::uint16_t deep_place = 1;
    std::uint16_t deep_op = 0;  // its low bits

    [[gnu::always_inline]] bool passes(const summary_window& window) const {
      const auto hash = [&](std::size_t i) { return window.operand_at(compared[i]).hash; };
      if (window.op_at(first_above[0]).operands[first_side[0]]->hash !=
          window.op_at(first_above[1]).operands[first_side[1]]->hash) [[likely]]
        return false;
      return hash(0) == hash(1) && static_cast<std::uint16_t>(window.op_at(deep_place).op) == deep_op;
    }
  };

  struct root_table {
    bool has_rules = false;
    bool needs_inner_op = true;  // every variant names an op just below the root
    std::vector<std::uint32_t> rules;
    // These are filled when the op is first met.
    std::vector<std::uint32_t> row_starts;  // for each op and place; the ops that no variant names there share a row
    std::vector<bit_group> rows;
    std::vector<last_test> tests;
    std::vector<tree_variant> variants;
    std::size_t groups = 0;  // in each row

    [[gnu::always_inline]] const bit_group& row(const summary_window& window, std::size_t i, std::size_t group) const {
      return rows[row_starts[row_places * window.op_at(first_row_place + i).op + i] + group];
    }
  };

  [[gnu::cold]] void list_rules() {
    const rule_index& index = source_.rules;
    steps_.clear();
    roots_.assign(index.names.size(), {});
    for (std::uint32_t rule = 0; rule < index.rules.size(); ++rule) {
      const auto add = [&](root_table& table) {
        if (table.rules.empty() || table.rules.back() != rule) table.rules.push_back(rule);
        table.has_rules = true;
      };
      index.for_each_root_op(rule, [&](std::uint32_t op) {
        op == 0 ? void(std::for_each(roots_.begin(), roots_.end(), add)) : add(roots_[source_.merged(op)]);
      });
    }
  }

  [[gnu::cold]] void fill(root_table& table, std::uint32_t op) {
    std::vector<std::uint32_t> rules = table.rules;
    if (source_.rules.has_priorities) source_.rules.sort_by_priority(table.rules, rules);
    std::vector<variant_demands> demands;
    for (const std::uint32_t rule : rules) {
      variant_lister lister(source_, rule, steps_);
      for (const listed_variant& one : lister.variants_at(op)) {
        demands.push_back(one.demands);
        if (one.demands.ops[2] == 0 && one.demands.ops[3] == 0) table.needs_inner_op = false;
        table.tests.push_back(test_for(one.demands, op));
        table.variants.push_back({lister.direct, rule, one.places});
      }
    }
    table.groups = (demands.size() + bit_group::size - 1) / bit_group::size;
    table.row_starts.resize(row_places * roots_.size());
    for (std::size_t i = 0; i < row_places; ++i) add_rows(table, demands, i);
  }

  static last_test test_for(const variant_demands& demands, std::uint32_t root) {
    last_test made;
    for (std::size_t place = first_row_place + row_places; place < demands.ops.size(); ++place) {
      if (demands.ops[place] != 0) made.deep_place = static_cast<std::uint8_t>(place);
    }
    made.deep_op = static_cast<std::uint16_t>(made.deep_place == 1 ? root : demands.ops[made.deep_place]);
    for (std::size_t place = 0, pairs = 0; place < demands.same_as.size(); ++place) {
      const std::array pair{static_cast<std::uint8_t>(place), demands.same_as[place]};
      if (pair[1] == 0) continue;
      if (pairs++ != 0) made.compared = pair;
      for (std::size_t i = 0; pairs == 1 && i < 2; ++i) {
        made.first_above[i] = pair[i] / 2;
        made.first_side[i] = pair[i] % 2;
      }
    }
    return made;
  }

  /// The first row is for any op. Each op that some variant names at the place gets a copy, with those variants added.
  void add_rows(root_table& table, const std::vector<variant_demands>& demands, std::size_t i) const {
    const auto any = static_cast<std::uint32_t>(table.rows.size());
    table.rows.resize(any + table.groups);
    for (std::size_t op = 0; op < roots_.size(); ++op) table.row_starts[row_places * op + i] = any;
    for (const bool names_op : {false, true}) {
      for (std::size_t bit = 0; bit < demands.size(); ++bit) {
        const std::uint32_t op = demands[bit].ops[first_row_place + i];
        if ((op != 0) != names_op) continue;
        std::uint32_t& start = table.row_starts[row_places * op + i];
        if (names_op && start == any) {
          start = static_cast<std::uint32_t>(table.rows.size());
          table.rows.resize(start + table.groups);
          std::copy_n(&table.rows[any], table.groups, &table.rows[start]);
        }
        table.rows[start + bit / bit_group::size].set(bit % bit_group::size);
      }
    }
  }

  variant_source source_;
  std::size_t merges_ = ~std::size_t{0};
  std::vector<root_table> roots_;  // for each op's number
  std::vector<direct_step> steps_;
};

}  // namespace npufuse::detail
