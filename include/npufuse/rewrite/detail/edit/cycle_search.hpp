// Finds where a replacement can go, or that fusing would make a cycle: that some path leads from the doomed nodes to
// something that the replacement must follow. Such a path cannot pass the last of all those in topological order, so
// only that window is searched.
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
  /// `needs` are the nodes outside the doomed ones that the replacement must follow. False if there is a cycle.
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

  /// After a search that found no cycle: the end of the window, where the replacement goes,
  const node& last() const { return *last_; }
  /// and the nodes in the window that depend on the match and so must move behind it, in their order.
  std::span<const node> displaced() const { return displaced_; }

  /// After one that found a cycle: its nodes, from where it leaves the match to what the replacement must follow.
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
