// What the cycle searches at one first root have found. A rule with several roots may be offered hundreds of further
// roots that all depend on the first, or it on them. With these paths known, each search goes only a few steps further
// than the one before.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/rewrite/detail/edit/matched_set.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class known_paths {
  using node = node_t<G>;

 public:
  /// Whether a match with this first root has already been refused for a cycle.
  bool is_about(const node& root) const { return root_ && *root_ == root; }

  void clear() {
    if (!root_) return;
    root_.reset();
    goals_.clear();
    goal_after_.clear();
    after_root_.clear();
  }

  /// Notes that each node of `path` leads to `goal`.
  void add_path(const node& root, std::span<const node> path, const node& goal) {
    if (!is_about(root)) clear();
    root_ = root;
    goals_.push_back(goal);
    for (const node& step : path) goal_after_.set(step, goals_.size());
  }

  /// A node that this one is known to lead to.
  std::optional<node> goal_after(const node& some) const {
    const std::size_t found = goal_after_[some];
    return found == 0 ? std::nullopt : std::optional(goals_[found - 1]);
  }

  /// Whether the first root leads to one of `needs`. It searches backwards from them, as far as a node that is known
  /// to come after the root.
  bool leads_to_any(const G& graph, topological_order<G>& order, matched_set<G>& match, std::span<const node> needs) {
    if (!match.is_removed(*root_)) return false;
    reached_.clear();
    seen_.clear();
    std::size_t from = none;
    const auto reach = [&](const node& earlier) {
      if (seen_[earlier] != 0 || order.precedes(graph, earlier, *root_)) return;
      seen_.set(earlier, 1);
      reached_.push_back({earlier, from});
    };
    for (const node& needed : needs) reach(needed);
    for (from = 0; from < reached_.size(); ++from) {
      const node next = reached_[from].self;
      if (next == *root_ || after_root_[next] != 0) {
        for (std::size_t at = from; at != none; at = reached_[at].from) after_root_.set(reached_[at].self, 1);
        return true;
      }
      for_each_input(graph, next, [&](const value_t<G>& input) {
        if (const std::optional<node> source = graph_traits<G>::producer(graph, input)) reach(*source);
      });
    }
    return false;
  }

 private:
  static constexpr auto none = static_cast<std::size_t>(-1);

  struct entry {
    node self;
    std::size_t from;
  };

  std::optional<node> root_;
  std::vector<node> goals_;
  handle_table<G> goal_after_;  // one more than a place in `goals_`
  handle_table<G> after_root_;
  std::vector<entry> reached_;
  handle_table<G> seen_;
};

}  // namespace npufuse::detail
