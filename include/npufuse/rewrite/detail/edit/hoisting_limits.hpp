// What keeps nodes from being moved ahead in the order: the nodes with side effects, and those with inputs that the
// host does not list. The graph is surveyed the first time that either is asked for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include <npufuse/rewrite/detail/edit/topological_order.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class hoisting_limits {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  /// Whether a node from `first` to `last` has side effects. A node with none may still trap, as a division does, so it
  /// must not move ahead of one that may not return.
  bool has_side_effects_in(const G& graph, topological_order<G>& order, const node& first, const node& last) {
    if (!is_surveyed_) survey(graph, order);
    const auto next = std::partition_point(effects_.begin(), effects_.end(),
                                           [&](const node& some) { return order.precedes(graph, some, first); });
    return next != effects_.end() && !order.precedes(graph, last, *next);
  }

  /// Whether the node may be a user of a value that is not among its inputs, as when its nested body reads one. Ask
  /// only after `has_side_effects_in`.
  bool has_hidden_inputs(const node& some) const { return hidden_[some] != 0; }

  /// The same, which may be asked at any time.
  bool may_capture(const G& graph, topological_order<G>& order, const node& some) {
    if (!is_surveyed_) survey(graph, order);
    return has_hidden_inputs(some);
  }

  /// To be called for a node that was created, or is about to be moved or erased.
  void note_change(const G& graph, const node& some) {
    if (is_surveyed_ && (had_effects_[some] != 0 || has_side_effects(graph, some))) forget();
  }

  void forget() {
    if (is_surveyed_) *this = {};
  }

 private:
  static bool has_side_effects([[maybe_unused]] const G& graph, [[maybe_unused]] const node& some) {
    if constexpr (host_with_side_effects<G>) return traits::has_side_effects(graph, some);
    return false;
  }

  [[gnu::cold]] void survey(const G& graph, topological_order<G>& order) {
    is_surveyed_ = true;
    const handle_table<G> values_used = count_values_used(graph);
    for (const node some : traits::nodes(graph)) {
      if (values_used[some] > count_producers(graph, some)) hidden_.set(some, 1);
      if (!has_side_effects(graph, some)) continue;
      effects_.push_back(some);
      had_effects_.set(some, 1);
    }
    order.sort(graph, effects_);
  }

  /// For each node, how many different results of other nodes list it as a user.
  static handle_table<G> count_values_used(const G& graph) {
    handle_table<G> counts;
    handle_table<G> last_counted;
    std::size_t number = 0;
    for (const node some : traits::nodes(graph)) {
      for_each_output(graph, some, [&](const value_t<G>& result) {
        ++number;
        for (const node user : traits::users(graph, result)) {
          if (last_counted[user] != number) counts.set(user, counts[user] + 1);
          last_counted.set(user, number);
        }
      });
    }
    return counts;
  }

  /// How many different nodes make its inputs. Two results of one node count once, which errs on the safe side.
  std::size_t count_producers(const G& graph, const node& some) {
    std::size_t count = 0;
    producers_.clear();
    for_each_input(graph, some, [&](const value_t<G>& input) {
      const std::optional<node> source = traits::producer(graph, input);
      if (source && producers_[*source] == 0) producers_.set(*source, ++count);
    });
    return count;
  }

  bool is_surveyed_ = false;
  std::vector<node> effects_;  // in order
  handle_table<G> had_effects_;
  handle_table<G> hidden_;
  handle_table<G> producers_;
};

}  // namespace npufuse::detail
