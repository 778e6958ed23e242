// Looks up a rule set's names in one graph, and tells for a node which rules can still match there, so that only those
// run their matcher. Rules are numbered by their place in the list that it is given.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/core/host_editing.hpp>
#include <npufuse/match/detail/batch.hpp>
#include <npufuse/rewrite/detail/census.hpp>
#include <npufuse/rewrite/detail/sieve.hpp>

namespace npufuse::detail {

/// For each op, the rules whose root can have it.
template <host G>
class dispatcher {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  dispatcher(const G& graph, std::span<const rule_facts> rules) : graph_(graph), rules_(rules), names_(graph, rules) {
    index();
  }

  name_table<G>& names() { return names_; }

  /// Sets aside the rules that need an op which the graph lacks. From here on, `note_op` must hear of each new op.
  void take_census() {
    if (rules_.size() <= (host_with_op_index<G> ? few : many)) return;
    census_.take(graph_, names_);
    find_live_rules();
  }

  /// Whether this new node's op was recorded as absent from the graph.
  bool lacked(const node& made) const { return census_.lacks(number_at(made)); }

  /// A rewrite has made a node with this op. The name is empty for a constant.
  void note_op(std::string_view name, const op_id_t<G>& op) {
    const bool renumbered = names_.refresh_op(name, op);
    if (census_.add(names_, op) || renumbered) index();
  }

  [[gnu::always_inline]] bool is_root(const node& some) const {
    if (only_root_) return traits::op(graph_, some) == *only_root_;
    return !by_root_[number_at(some)].rules.empty();
  }
  /// Whether any part of any rule can match the node.
  bool is_inner(const node& some) const { return has_wildcard_ || number_at(some) != 0; }

  /// Calls `visit(roots)` with the nodes that a rule's root can match, in node order, some at a time.
  template <std::invocable<std::span<const node>> Visit>
  void for_each_batch(Visit visit) const {
    if constexpr (host_with_op_index<G>) {
      if (only_root_) {
        return for_each_batch_of<G>(traits::nodes_with_op(graph_, *only_root_), every_node{}, visit);
      }
    }
    if constexpr (host_with_next_node<G>) {
      // One node at a time: the caller's work then hides the cache misses of walking a linked list.
      for (const node some : traits::nodes(graph_)) {
        if (is_root(some)) visit(std::span(&some, 1));
      }
    } else {
      const auto wanted = [&](const node& some) __attribute__((always_inline)) { return is_root(some); };
      for_each_batch_of<G>(traits::nodes(graph_), wanted, visit);
    }
  }

  /// Like `for_each_batch`, but skips most roots that `any_feasible` would reject. The graph must not change meanwhile.
  template <std::invocable<std::span<const node>> Visit>
  void for_each_sifted_batch(Visit visit) {
    if constexpr (host_with_op_index<G>) {
      if (only_root_) {
        root_op& op = ready(names_.number_of(*only_root_));
        if (op.sieves.size() == 1) {
          return for_each_batch_of<G>(traits::nodes_with_op(graph_, *only_root_), op.sieves[0].glance(graph_, names_),
                                      visit);
        }
      }
    }
    for_each_batch(visit);
  }

  /// The only rule that can match in this graph, if there is just one.
  const std::optional<std::size_t>& lone_rule() const { return lone_rule_; }

  std::span<const std::uint32_t> rules_with_root(const node& some) const { return by_root_[number_at(some)].rules; }

  /// Calls `visit(rule)` for each rule that may match at the node, in order, until it returns true. Only a call that
  /// returns true may call `note_op`.
  template <std::predicate<std::size_t> Visit>
  [[gnu::always_inline]] bool any_feasible(const node& root, Visit visit) {
    root_op& op = ready(number_at(root));
    for (const std::size_t rule : op.unsifted) {
      if (visit(rule)) return true;
    }
    for (sieve<G>& some : op.sieves) {
      if (some.any_passing(graph_, names_, root, visit)) return true;
    }
    return false;
  }

 private:
  /// Up to this many rules are quicker to try one by one than to filter.
  static constexpr std::size_t few = 3;
  /// Without an op index, finding the ops present takes a pass over the graph, which pays only above this many rules.
  static constexpr std::size_t many = 16;

  struct root_op {
    std::vector<std::uint32_t> rules;
    // The rest is built at the first root with this op, since a small graph has few of a rule set's ops.
    bool is_ready = false;
    std::vector<std::uint32_t> unsifted;
    std::vector<sieve<G>> sieves;
  };

  [[gnu::always_inline]] std::size_t number_at(const node& some) const {
    return names_.number_of(traits::op(graph_, some));
  }

  [[gnu::always_inline]] root_op& ready(std::size_t number) {
    if (!by_root_[number].is_ready) [[unlikely]]
      prepare(by_root_[number]);
    return by_root_[number];
  }

  [[gnu::noinline, gnu::cold]] void prepare(root_op& op) {
    op.is_ready = true;
    for (const std::uint32_t rule : op.rules) {
      if (is_live_[rule]) op.unsifted.push_back(rule);
    }
    const std::span<const std::uint32_t> live = op.unsifted;
    if (live.size() <= few) return;
    for (std::size_t first = 0; first < live.size(); first += rule_mask::size) {
      op.sieves.emplace_back(names_, rules_, live.subspan(first, std::min(rule_mask::size, live.size() - first)));
    }
    op.unsifted.clear();
  }

  void find_live_rules() {
    is_live_.resize(rules_.size());
    for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
      is_live_[rule] = static_cast<char>(census_.allows(names_, rules_[rule].parts, rule));
    }
    lone_rule_.reset();
    if (std::count(is_live_.begin(), is_live_.end(), 1) != 1) return;
    lone_rule_ = static_cast<std::size_t>(std::find(is_live_.begin(), is_live_.end(), 1) - is_live_.begin());
  }

  [[gnu::noinline]] void index() {
    find_live_rules();
    by_root_ = std::vector<root_op>(names_.size() + 1);
    for (std::uint32_t rule = 0; rule < rules_.size(); ++rule) {
      const outline_view parts = rules_[rule].parts;
      const auto add = [&](root_op& op) {
        if (op.rules.empty() || op.rules.back() != rule) op.rules.push_back(rule);
      };
      if (!names_.for_each_top_op(rule, 0, true, [&](std::size_t op) { add(by_root_[op]); })) {
        std::for_each(by_root_.begin(), by_root_.end(), add);
      }
      for (int at = 0; at < parts.end(0); ++at) {
        has_wildcard_ = has_wildcard_ || (parts[at].kind == part_kind::op && parts[at].op_count == 0);
      }
    }
    const auto used = [](const root_op& op) { return !op.rules.empty(); };
    only_root_.reset();
    if (std::count_if(by_root_.begin(), by_root_.end(), used) != 1 || used(by_root_[0])) return;
    only_root_ =
        names_.id(static_cast<std::size_t>(std::find_if(by_root_.begin(), by_root_.end(), used) - by_root_.begin()));
  }

  const G& graph_;
  std::span<const rule_facts> rules_;
  name_table<G> names_;
  census<G> census_;
  std::vector<root_op> by_root_;
  std::optional<op_id_t<G>> only_root_;
  std::vector<char> is_live_;
  std::optional<std::size_t> lone_rule_;
  bool has_wildcard_ = false;
};

}  // namespace npufuse::detail
