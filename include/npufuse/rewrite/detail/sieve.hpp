// Tests up to 256 rules at once against the ops at and below a node. For each place in the tree of first and second
// operands, and each op, a mask holds the rules that allow that op there. What passes still has to be matched.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/name_table.hpp>
#include <npufuse/rewrite/detail/rule_mask.hpp>

namespace npufuse::detail {

template <host G>
class sieve {
 public:
  /// `chosen` are the numbers of the rules, which can all have one op at their root.
  sieve(const name_table<G>& names, std::span<const rule_facts> rules, std::span<const std::uint32_t> chosen)
      : rules_(chosen.begin(), chosen.end()),
        ops_(names.size() + 1),
        allows_(ops_ * places),
        by_pair_(ops_ * ops_, not_known) {
    for (std::size_t bit = 0; bit < chosen.size(); ++bit) {
      const rule_facts& rule = rules[chosen[bit]];
      const int top = rule.parts.core(0);
      note(names, rule, chosen[bit], bit, rule.parts[top].kind == part_kind::roots ? top + 1 : top, 0);
    }
    for (std::size_t i = 0; i < allows_.size(); ++i) allows_[i] = allows_[i] | ~tested_[i % places];
    for (std::size_t bit = 0; bit < chosen.size(); ++bit) all_.set(bit);
  }

  /// Calls `visit(rule)` for each rule that passes, in order, until it returns true.
  template <std::predicate<std::size_t> Visit>
  [[gnu::always_inline]] bool any_passing(const G& graph, const name_table<G>& names, const node_t<G>& root,
                                          Visit& visit) {
    auto&& inputs = graph_traits<G>::inputs(graph, root);
    const auto count = static_cast<std::size_t>(inputs.size());
    rule_mask passed = all_;
    if (count != 0) {
      // A lone operand is read twice, which saves a branch: no rule that fits the node tests a second one.
      const value_t<G> first = inputs[0];
      const value_t<G> second = inputs[count > 1 ? 1 : 0];
      const auto number = names.numbering();
      const std::uint8_t left = left_by_pair(op_behind(graph, number, first), op_behind(graph, number, second));
      if (left == 0) return false;
      if (left != several) return visit(rules_[left - 1U]);
      passed = by_families(graph, names, first, second);
      if (!passed.any()) return false;
      if (passed.many()) passed = walk{graph, names, *this}.from(root, passed);
    }
    for (std::size_t word = 0; word < rule_mask::size / 64; ++word) {
      for (std::uint64_t bits = passed.word(word); bits != 0; bits &= bits - 1) {
        if (visit(rules_[64 * word + static_cast<std::size_t>(std::countr_zero(bits))])) return true;
      }
    }
    return false;
  }

  /// A test with no branch on its outcome, true of every root that `any_passing` could let through.
  auto glance(const G& graph, const name_table<G>& names) const {
    return [&graph, number = names.numbering(), left = by_pair_.data(),
            ops = ops_](const node_t<G>& root) __attribute__((always_inline)) {
      auto&& inputs = graph_traits<G>::inputs(graph, root);
      const auto count = static_cast<std::size_t>(inputs.size());
      return count == 0 ||
             left[op_behind(graph, number, inputs[0]) * ops + op_behind(graph, number, inputs[count > 1 ? 1 : 0])] != 0;
    };
  }

 private:
  // Place 0 is the root, and the operands of place p are 2p + 1 and 2p + 2.
  static constexpr int levels = 5;
  static constexpr std::size_t places = (std::size_t{2} << levels) - 1;

  static constexpr std::size_t memo_count = 1024;
  static constexpr std::uint8_t several = 254;
  static constexpr std::uint8_t not_known = 255;

  /// What made an operand, if anything did, and the masks of its op by place.
  struct spot {
    lazy_slot<node_t<G>> node;
    bool has_node;
    const rule_mask* row;
  };
  struct spots {
    spot first;
    spot second;
  };

  /// The rules that allow one family as the root's first operand, and as its second.
  struct memo {
    rule_mask as_first;
    rule_mask as_second;
    std::size_t family = static_cast<std::size_t>(-1);
  };

  /// The number of the op whose result the value is. No aggregate or optional on these paths is const, since g++ would
  /// keep it in memory.
  template <std::invocable<op_id_t<G>> Numbering>
  [[gnu::always_inline]] static std::size_t op_behind(const G& graph, const Numbering& number,
                                                      const value_t<G>& value) {
    if constexpr (host_with_producer_ops<G>) {
      return number(graph_traits<G>::producer_op(graph, value));
    } else {
      if (is_absent(graph, value)) return 0;
      std::optional<node_t<G>> node = graph_traits<G>::producer(graph, value);
      return node ? number(graph_traits<G>::op(graph, *node)) : 0;
    }
  }

  /// What the ops of the root's operands leave: 0 for no rule, one more than its bit for one, or `several`.
  [[gnu::always_inline]] std::uint8_t left_by_pair(std::size_t first, std::size_t second) {
    std::uint8_t& left = by_pair_[first * ops_ + second];
    if (left == not_known) [[unlikely]]
      left = count_left(first, second);
    return left;
  }

  [[gnu::noinline]] std::uint8_t count_left(std::size_t first, std::size_t second) const {
    const rule_mask left = fitting(0, &allows_[places * first], &allows_[places * second]);
    if (!left.any()) return 0;
    return left.many() ? several : static_cast<std::uint8_t>(std::min<std::size_t>(left.lowest() + 1, several));
  }

  /// The rules whose operands at `place` allow two ops, given by their rows.
  rule_mask fitting(std::size_t place, const rule_mask* first, const rule_mask* second) const {
    const std::size_t next = 2 * place + 1;
    return all_ & ((first[next] & second[next + 1]) | (swaps_[place] & second[next] & first[next + 1]));
  }

  /// The rules that allow the two levels below a root, looked up with no branch to mispredict.
  [[gnu::noinline]] rule_mask by_families(const G& graph, const name_table<G>& names, const value_t<G>& first,
                                          const value_t<G>& second) {
    if (memos_.empty()) memos_.resize(std::min(memo_count, ops_ * ops_ * ops_));
    const auto number = names.numbering();
    const std::size_t first_family = family_of(graph, number, first);
    const std::size_t second_family = family_of(graph, number, second);
    const memo& left = recall(first_family);
    rule_mask straight = left.as_first;
    rule_mask crossed = left.as_second & swaps_[0];
    const memo& right = recall(second_family);
    return (straight & right.as_second) | (crossed & right.as_first);
  }

  /// The ops of a value's producer and of its first two operands, as one number.
  template <std::invocable<op_id_t<G>> Numbering>
  [[gnu::always_inline]] std::size_t family_of(const G& graph, const Numbering& number, const value_t<G>& value) const {
    if (is_absent(graph, value)) return 0;
    std::optional<node_t<G>> node = graph_traits<G>::producer(graph, value);
    if (!node) return 0;
    const std::size_t own = number(graph_traits<G>::op(graph, *node));
    auto&& inputs = graph_traits<G>::inputs(graph, *node);
    const auto count = static_cast<std::size_t>(inputs.size());
    if (count == 0) return own;
    return own +
           ops_ * (op_behind(graph, number, inputs[0]) + ops_ * op_behind(graph, number, inputs[count > 1 ? 1 : 0]));
  }

  /// Valid until the next call.
  [[gnu::always_inline]] const memo& recall(std::size_t family) {
    memo& found = memos_[family % memo_count];
    if (found.family != family) [[unlikely]]
      work_out(family, found);
    return found;
  }

  [[gnu::noinline]] void work_out(std::size_t family, memo& into) const {
    const rule_mask* const own = &allows_[places * (family % ops_)];
    const rule_mask* const first = &allows_[places * (family / ops_ % ops_)];
    const rule_mask* const second = &allows_[places * (family / ops_ / ops_)];
    into = {own[1] & fitting(1, first, second), own[2] & fitting(2, first, second), family};
  }

  struct walk {
    const G& graph;
    const name_table<G>& names;
    const sieve& table;

    [[gnu::always_inline]] spot nothing() const { return {{}, false, table.allows_.data()}; }

    [[gnu::always_inline]] spot at(const value_t<G>& value) const {
      spot found = nothing();
      if (is_absent(graph, value)) return found;
      if (std::optional<node_t<G>> node = graph_traits<G>::producer(graph, value)) {
        found.node.set(*node);
        found.has_node = true;
        found.row += places * names.number_of(graph_traits<G>::op(graph, *found.node));
      }
      return found;
    }

    [[gnu::always_inline]] spots operands(const node_t<G>& node) const {
      auto&& inputs = graph_traits<G>::inputs(graph, node);
      const auto count = static_cast<std::size_t>(inputs.size());
      if (count == 0) return {nothing(), nothing()};
      return {at(inputs[0]), at(inputs[count > 1 ? 1 : 0])};
    }
    [[gnu::always_inline]] spots operands(const spot& from) const {
      if (!from.has_node) return {nothing(), nothing()};
      return operands(*from.node);
    }

    /// Goes as deep as any of `live` tests.
    [[gnu::noinline]] rule_mask from(const node_t<G>& root, rule_mask live) const {
      return both<1>(0, operands(root), live);
    }

    /// Those of `live` whose operands at `place` fit these two, which lie `Level` below the root.
    template <int Level>
    [[gnu::always_inline]] rule_mask both(std::size_t place, const spots& two, const rule_mask& live) const {
      const std::size_t next = 2 * place + 1;
      rule_mask straight = live & two.first.row[next] & two.second.row[next + 1];
      rule_mask crossed = live & table.swaps_[place] & two.second.row[next] & two.first.row[next + 1];
      if constexpr (Level < levels) {
        if (straight.any()) straight = one<Level>(next + 1, two.second, one<Level>(next, two.first, straight));
        if (crossed.any()) crossed = one<Level>(next + 1, two.first, one<Level>(next, two.second, crossed));
      }
      return straight | crossed;
    }

    template <int Level>
    [[gnu::always_inline]] rule_mask one(std::size_t place, const spot& here, const rule_mask& live) const {
      if (!(live & (table.tested_[2 * place + 1] | table.tested_[2 * place + 2])).any()) return live;
      return open<Level>(place, here, live);
    }

    template <int Level>
    rule_mask open(std::size_t place, const spot& here, const rule_mask& live) const {
      return both<Level + 1>(place, operands(here), live);
    }
  };

  void note(const name_table<G>& names, const rule_facts& rule, std::size_t number, std::size_t bit, int at,
            std::size_t place) {
    const outline_view parts = rule.parts;
    if (!names.for_each_top_op(number, at, false, [&](std::size_t op) { allows_[places * op + place].set(bit); }))
      return;
    tested_[place].set(bit);
    at = parts.core(at);
    if (parts[at].kind != part_kind::op || 2 * place + 2 >= places) return;
    const int count = parts.operand_count(at);
    const bool permutes = parts[at].order != operand_order::fixed;
    if (permutes && count > 2) return;
    if (permutes) swaps_[place].set(bit);
    for (int i = 0; i < count && i < 2 && parts[parts.child(at, i)].kind != part_kind::each; ++i) {
      note(names, rule, number, bit, parts.child(at, i), 2 * place + 1 + static_cast<std::size_t>(i));
    }
  }

  std::vector<std::uint32_t> rules_;
  std::size_t ops_;
  std::vector<rule_mask> allows_;  // by op, then place
  std::vector<std::uint8_t> by_pair_;
  std::vector<memo> memos_;
  rule_mask all_;
  rule_mask tested_[places];
  rule_mask swaps_[places];
};

}  // namespace npufuse::detail
