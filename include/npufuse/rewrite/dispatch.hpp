// Looks up a rule set's names in one graph, and tells for a node which rules can still match there, so that only those
// run their matcher. Rules are numbered by their place in the list that it is given.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/rewrite/sieve.hpp>

namespace npufuse::detail {

/// For each op, the rules whose root can have it.
template <host G>
class dispatcher {
 public:
  dispatcher(const G& graph, std::span<const rule_facts> rules) : graph_(graph), rules_(rules), names_(graph, rules) {
    index();
  }

  name_table<G>& names() { return names_; }

  void refresh_op(std::string_view name, const op_id_t<G>& taken) {
    if (names_.refresh_op(name, taken)) index();
  }

  bool is_root(const node_t<G>& node) const { return !by_root_[number_at(node)].empty(); }
  /// Whether any part of any rule can match the node.
  bool is_inner(const node_t<G>& node) const { return has_wildcard_ || number_at(node) != 0; }

  /// Calls `visit(node)` for each node that a rule's root can match, in node order.
  template <std::invocable<node_t<G>> Visit>
  void for_each_root(Visit visit) const {
    if constexpr (host_with_op_index<G>) {
      if (only_root_ != 0) {
        for (const node_t<G> node : graph_traits<G>::nodes_with_op(graph_, names_.id(only_root_))) visit(node);
        return;
      }
    }
    for (const node_t<G> node : graph_traits<G>::nodes(graph_)) {
      if (is_root(node)) visit(node);
    }
  }

  /// The same nodes, into an empty list.
  void list_roots(std::vector<node_t<G>>& roots) const {
    if constexpr (host_with_op_index<G>) {
      if (only_root_ != 0) {
        auto&& indexed = graph_traits<G>::nodes_with_op(graph_, names_.id(only_root_));
        if constexpr (std::forward_iterator<decltype(indexed.begin())> &&
                      std::same_as<decltype(indexed.begin()), decltype(indexed.end())>) {
          return roots.assign(indexed.begin(), indexed.end());
        }
      }
    }
    // Every node is stored, and kept only if it is a root: a branch on that would often be mispredicted.
    std::size_t count = 0;
    for (const node_t<G> node : graph_traits<G>::nodes(graph_)) {
      if (count == roots.size()) roots.resize(2 * count + 16, node);
      roots[count] = node;
      count += is_root(node) ? 1U : 0U;
    }
    roots.erase(roots.begin() + static_cast<std::ptrdiff_t>(count), roots.end());
  }

  std::span<const std::uint32_t> rules_with_root(const node_t<G>& node) const { return by_root_[number_at(node)]; }

  /// Calls `visit(rule)` for each rule that may match at the node, in order, until it returns true. Only a call that
  /// returns true may refresh the dispatcher.
  template <std::predicate<std::size_t> Visit>
  [[gnu::always_inline]] bool any_feasible(const node_t<G>& node, Visit visit) const {
    const std::size_t op = number_at(node);
    if (sieves_[op].empty()) {
      for (const std::size_t rule : by_root_[op]) {
        if (visit(rule)) return true;
      }
    }
    for (const sieve<G>& some : sieves_[op]) {
      if (some.any_passing(graph_, names_, node, visit)) return true;
    }
    return false;
  }

 private:
  /// So many rules are quicker to try one by one.
  static constexpr std::size_t few = 3;

  std::size_t number_at(const node_t<G>& node) const { return names_.number_of(graph_traits<G>::op(graph_, node)); }

  void index() {
    by_root_.assign(names_.size() + 1, {});
    for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
      const tree parts = rules_[rule].parts;
      const auto add = [&](std::vector<std::uint32_t>& list) {
        if (list.empty() || list.back() != rule) list.push_back(static_cast<std::uint32_t>(rule));
      };
      if (!names_.for_each_top_op(rule, 0, [&](std::size_t op) { add(by_root_[op]); })) {
        std::for_each(by_root_.begin(), by_root_.end(), add);
      }
      for (int at = 0; at < parts.end(0); ++at) {
        has_wildcard_ = has_wildcard_ || (parts[at].kind == part_kind::op && parts[at].op_count == 0);
      }
    }
    sieves_.assign(by_root_.size(), {});
    for (std::size_t op = 0; op < by_root_.size(); ++op) {
      const std::span<const std::uint32_t> rules = by_root_[op];
      for (std::size_t first = 0; rules.size() > few && first < rules.size(); first += rule_mask::size) {
        sieves_[op].emplace_back(names_, rules_, rules.subspan(first, std::min(rule_mask::size, rules.size() - first)));
      }
    }
    const auto used = [](const auto& list) { return !list.empty(); };
    const bool one = std::count_if(by_root_.begin(), by_root_.end(), used) == 1;
    only_root_ =
        one ? static_cast<std::size_t>(std::find_if(by_root_.begin(), by_root_.end(), used) - by_root_.begin()) : 0;
  }

  const G& graph_;
  std::span<const rule_facts> rules_;
  name_table<G> names_;
  std::vector<std::vector<std::uint32_t>> by_root_;
  std::vector<std::vector<sieve<G>>> sieves_;
  std::size_t only_root_ = 0;
  bool has_wildcard_ = false;
};

}  // namespace npufuse::detail
