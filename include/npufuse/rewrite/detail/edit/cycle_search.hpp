// Finds where a replacement can go, or that it would make a cycle: a path from a node to be erased to a node that the
// replacement must follow. The search covers only a window of the topological order, which ends at the last of all
// those nodes, since no such path can pass it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/rewrite/detail/edit/matched_set.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class cycle_search {
  using node = node_t<G>;

 public:
  /// `needs` are the surviving nodes that the replacement must follow. False if there is a cycle.
  bool run(const G& graph, topological_order<G>& order, matched_set<G>& match, std::span<const node> needs) {
    reached_.clear();
    seen_.clear();
    last_ = match.all()[0].self;
    const auto extend = [&](const node& some) {
      if (order.precedes(graph, *last_, some)) last_ = some;
    };
    for (const auto& one : match.all()) {
      if (!one.stays) extend(one.self);
    }
    for (const node& needed : needs) {
      extend(needed);
      seen_.set(needed, goal);
    }

    bool closed = false;
    const auto reach = [&](const node& next, std::size_t from) {
      if (closed || match.is_removed(next)) return;
      closed = seen_[next] == goal;
      if (!closed && (seen_[next] != 0 || !order.precedes(graph, next, *last_))) return;
      seen_.set(next, visited);
      reached_.push_back({next, from});
    };
    for (const auto& one : match.all()) {
      if (!one.stays) reached_.push_back({one.self, none});
    }
    for (std::size_t i = 0; i < reached_.size() && !closed; ++i) {
      for_each_successor(graph, node(reached_[i].self), [&](const node& next) { reach(next, i); });
    }
    if (closed) return false;

    displaced_.clear();
    for (const entry& one : reached_) {
      if (one.from != none) displaced_.push_back(one.self);
    }
    std::sort(displaced_.begin(), displaced_.end(),
              [&](const node& a, const node& b) { return order.precedes(graph, a, b); });
    return true;
  }

  /// If there is no cycle: the last node of the window, where the replacement goes.
  const node& last() const { return *last_; }
  /// If there is no cycle: the window's nodes that depend on the match and must move after the replacement, in order.
  std::span<const node> displaced() const { return displaced_; }

  /// If there is a cycle: its nodes, from where it leaves the match to the node that the replacement must follow.
  std::vector<node> path() const {
    std::vector<node> nodes;
    for (std::size_t at = reached_.size() - 1; at != none; at = reached_[at].from) nodes.push_back(reached_[at].self);
    std::reverse(nodes.begin(), nodes.end());
    return nodes;
  }

 private:
  static constexpr auto none = static_cast<std::size_t>(-1);
  static constexpr std::size_t visited = 1;
  static constexpr std::size_t goal = 2;

  struct entry {
    node self;
    std::size_t from;
  };

  std::vector<entry> reached_;
  handle_table<G> seen_;
  std::optional<node> last_;
  std::vector<node> displaced_;
};

}  // namespace npufuse::detail
