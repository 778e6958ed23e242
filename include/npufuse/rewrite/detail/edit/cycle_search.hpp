// Finds where a replacement can go, or that fusing would make a cycle: that some path leads from the removed nodes to
// something that the replacement must follow. Only the window of the topological order that the rewrite spans is
// searched, in one of two directions:
//
// - Forward from the removed nodes. The replacement goes at the end of the window, and what is reached moves behind it.
// - Backward from what the replacement must follow. It goes at the start, and what is reached moves ahead of it.
//
// They take turns with a growing budget, so a search costs a few times the cheaper of the two. With one direction
// alone, many long windows that overlap would move the same nodes again for each.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/rewrite/detail/edit/hoisting_limits.hpp>
#include <npufuse/rewrite/detail/edit/known_paths.hpp>

namespace npufuse::detail {

enum class search_result : std::uint8_t {
  placed,
  cycle,
  side_effects,  // a node that has them would have to move
  unfinished,    // the budget ran out; never the final result
};

template <host_with_editing G>
class cycle_search {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  /// It keeps the references.
  cycle_search(const G& graph, topological_order<G>& order, hoisting_limits<G>& limits, matched_set<G>& match)
      : graph_(graph), order_(order), limits_(limits), match_(match) {}
  cycle_search(const cycle_search&) = delete;
  cycle_search& operator=(const cycle_search&) = delete;

  /// `needs` are the nodes outside the removed ones that the replacement must follow. After a cycle, `path` can be read
  /// only if it was wanted.
  search_result run(std::span<const node> needs, bool wants_path) {
    const node root = match_.all()[0].self;
    uses_known_paths_ = !wants_path && known_.is_about(root);
    if (uses_known_paths_ && known_.leads_to_any(graph_, order_, match_, needs)) return search_result::cycle;
    const search_result found = search(needs);
    if (found == search_result::cycle && !wants_path) {
      const std::vector<node> nodes = path();
      known_.add_path(root, nodes, is_backward_ ? nodes.back() : *goal_reached_);
    }
    return found;
  }

  /// The graph has changed.
  void forget() { known_.clear(); }

  /// After `placed`: whether the replacement goes at the start of the window and not at its end.
  bool goes_first() const { return is_backward_; }
  /// After `placed`: the node at that end.
  const node& place() const { return is_backward_ ? *first_ : *last_; }
  /// After `placed`: the nodes that must move ahead of a replacement that goes first, or else behind it. In their
  /// order.
  std::span<const node> displaced() const { return displaced_; }

  /// After `side_effects`: the node that has them.
  const node& immovable() const { return *immovable_; }

  /// After `cycle`: its nodes, from where it leaves the match to what the replacement must follow.
  std::vector<node> path() const {
    std::vector<node> nodes;
    for (std::size_t at = reached_.size() - 1; at != none; at = reached_[at].from) nodes.push_back(reached_[at].self);
    if (!is_backward_) std::reverse(nodes.begin(), nodes.end());
    return nodes;
  }

 private:
  static constexpr auto none = static_cast<std::size_t>(-1);
  static constexpr std::size_t visited = 1;
  static constexpr std::size_t goal = 2;
  /// In edges. Enough for nearly every match in a real model, so that its replacement goes where its last node was.
  static constexpr std::size_t first_budget = 128;

  struct entry {
    node self;
    std::size_t from;
  };

  bool precedes(const node& a, const node& b) { return order_.precedes(graph_, a, b); }

  search_result search(std::span<const node> needs) {
    find_window(needs);
    for (std::size_t budget = first_budget;; budget *= 4) {
      search_result found = search_forward(needs, budget);
      if (found != search_result::cycle && find_immovable()) return search_result::side_effects;
      if (found == search_result::unfinished && !limits_.has_side_effects_in(graph_, order_, *first_, *last_))
        found = search_backward(needs, budget);
      if (found == search_result::placed) list_displaced();
      if (found != search_result::unfinished) return found;
    }
  }

  /// The window starts at the first removed node with an edge that can leave the match.
  void find_window(std::span<const node> needs) {
    first_ = last_ = match_.all()[0].self;
    for (const auto& one : match_.all()) {
      if (one.stays) continue;
      if (precedes(*last_, one.self)) last_ = one.self;
      if ((one.is_root || has_control_outputs(one.self)) && precedes(one.self, *first_)) first_ = one.self;
    }
    for (const node& needed : needs) {
      if (precedes(*last_, needed)) last_ = needed;
    }
  }

  bool has_control_outputs([[maybe_unused]] const node& some) const {
    if constexpr (host_with_control_edges<G>) {
      auto&& later = traits::control_outputs(graph_, some);
      return later.begin() != later.end();
    }
    return false;
  }

  void start(bool backward) {
    is_backward_ = backward;
    reached_.clear();
    seen_.clear();
  }

  search_result search_forward(std::span<const node> needs, std::size_t budget) {
    start(false);
    for (const node& needed : needs) seen_.set(needed, goal);
    for (const auto& one : match_.all()) {
      if (!one.stays) reached_.push_back({one.self, none});
    }
    search_result found = search_result::placed;
    for (std::size_t i = 0; i < reached_.size() && found == search_result::placed; ++i) {
      any_successor(graph_, node(reached_[i].self), [&](const node& next) {
        if (match_.is_removed(next)) return false;
        goal_reached_ = uses_known_paths_ && seen_[next] != goal ? known_.goal_after(next) : next;
        if (goal_reached_ && seen_[*goal_reached_] == goal) {
          reached_.push_back({next, i});
          found = search_result::cycle;
        } else if (budget-- == 0) {
          found = search_result::unfinished;
        } else if (precedes(next, *last_)) {
          reach(next, i);
        }
        return found != search_result::placed;
      });
    }
    return found;
  }

  search_result search_backward(std::span<const node> needs, std::size_t budget) {
    start(true);
    for (const node& needed : needs) {
      if (precedes(*first_, needed)) reach(needed, none);
    }
    search_result found = search_result::placed;
    for (std::size_t i = 0; i < reached_.size() && found == search_result::placed; ++i) {
      if (limits_.has_hidden_inputs(reached_[i].self)) return search_result::unfinished;
      any_predecessor(graph_, node(reached_[i].self), [&](const node& next) {
        if (match_.is_removed(next)) {
          reached_.push_back({next, i});
          found = search_result::cycle;
        } else if (budget-- == 0) {
          found = search_result::unfinished;
        } else if (precedes(*first_, next)) {
          reach(next, i);
        }
        return found != search_result::placed;
      });
    }
    return found;
  }

  void reach(const node& next, std::size_t from) {
    if (seen_[next] != 0) return;
    seen_.set(next, visited);
    reached_.push_back({next, from});
  }

  /// Finds the first of the reached nodes that has side effects. False if none has.
  bool find_immovable() {
    immovable_.reset();
    for (const entry& one : reached_) {
      if (match_.has_side_effects(one.self) && (!immovable_ || precedes(one.self, *immovable_))) immovable_ = one.self;
    }
    return immovable_.has_value();
  }

  void list_displaced() {
    displaced_.clear();
    for (const entry& one : reached_) {
      if (is_backward_ || one.from != none) displaced_.push_back(one.self);
    }
    order_.sort(graph_, displaced_);
  }

  const G& graph_;
  topological_order<G>& order_;
  hoisting_limits<G>& limits_;
  matched_set<G>& match_;
  std::optional<node> first_;
  std::optional<node> last_;
  bool is_backward_ = false;
  std::vector<entry> reached_;
  handle_table<G> seen_;
  std::vector<node> displaced_;
  std::optional<node> immovable_;
  known_paths<G> known_;
  bool uses_known_paths_ = false;
  std::optional<node> goal_reached_;
};

}  // namespace npufuse::detail
