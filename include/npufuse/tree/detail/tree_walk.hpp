// Rebuilds a tree from the leaves up, with a stack of its own, so a tree may be as deep as memory allows. A node is
// finished once its operands are and nothing replaces it. Each node's result is kept, so a shared subtree is visited
// once and stays shared.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/match/detail/handle_table.hpp>
#include <npufuse/rewrite/detail/reused_list.hpp>
#include <npufuse/tree/detail/tree_view.hpp>

namespace npufuse::detail {

template <tree_host Arena>
class tree_walk {
  using traits = tree_traits<Arena>;
  using node = tree_node_t<Arena>;

 public:
  explicit tree_walk(Arena& arena) : arena_(arena) {}

  /// How many nodes `make` would not rebuild, over all runs. Each has kept its old operands.
  std::size_t not_rebuilt = 0;

  /// `replace(node)` is asked about each node whose operands are finished, and what it gives is walked in turn. Leaves
  /// for which `stays(leaf)` holds are passed over.
  template <std::predicate<const node&> Stays, std::invocable<const node&> Replace>
  node run(const node& root, const Stays& stays, const Replace& replace) {
    result_of_.reuse();
    results_.clear();
    frames_.clear();
    finished_.clear();
    replacements_ = 0;
    enter(root, stays);
    while (!frames_.empty()) {
      frame& top = frames_[frames_.size() - 1];
      if (top.next < top.count) {
        enter(operands_of(top.self)[top.next++], stays);
      } else if (top.is_replaced) {
        --replacements_;
        leave(top);
      } else if (const std::optional<node> other = finish_or_replace(top, replace)) {
        top.is_replaced = true;
        ++replacements_;
        enter(*other, stays);
      } else {
        leave(top);
      }
    }
    return finished_[0];
  }

  /// Whether the node in hand is part of a replacement, and not of the tree that was given.
  bool is_in_replacement() const { return replacements_ != 0; }

 private:
  /// A node that waits for its operands, and then for its replacement if it gets one.
  struct frame {
    node self;
    std::size_t count;
    std::size_t next = 0;
    bool is_replaced = false;
  };

  // In `result_of_`, 0 means not finished. Numbers from `first_result` on stand for the entries of `results_`.
  static constexpr std::size_t itself = 1;
  static constexpr std::size_t first_result = 2;

  [[gnu::always_inline]] decltype(auto) operands_of(const node& some) const {
    return traits::operands(std::as_const(arena_), some);
  }

  template <std::predicate<const node&> Stays>
  [[gnu::always_inline]] void enter(const node some, const Stays& stays) {
    const auto count = static_cast<std::size_t>(operands_of(some).size());
    if (count == 0 && stays(some)) {
      finished_.push_back(some);
    } else if (!push_known(some)) {
      frames_.push_back({some, count});
      // The second operand is then in the cache by the time that the first is finished.
      if constexpr (std::is_pointer_v<node>) {
        if (count > 1) __builtin_prefetch(node(operands_of(some)[1]));
      }
    }
  }

  [[gnu::always_inline]] bool push_known(const node& some) {
    const std::size_t known = result_of_[some];
    if (known != 0) finished_.push_back(known == itself ? some : results_[known - first_result]);
    return known != 0;
  }

  /// Takes the node's operands off `finished_`. It then either gives a replacement, or puts the node's result there.
  template <std::invocable<const node&> Replace>
  std::optional<node> finish_or_replace(const frame& top, const Replace& replace) {
    const node current = rebuilt(top);
    const bool is_new = !(current == top.self);
    if (is_new && push_known(current)) return std::nullopt;
    std::optional<node> other = replace(current);
    if (other) return other;
    if (is_new) result_of_.set(current, itself);
    finished_.push_back(current);
    return std::nullopt;
  }

  node rebuilt(const frame& top) {
    const std::span<const node> operands = finished_.all().last(top.count);
    finished_.shorten(finished_.size() - top.count);
    bool is_changed = false;
    auto&& old = operands_of(top.self);
    for (std::size_t i = 0; i < top.count; ++i) is_changed = is_changed || !(operands[i] == old[i]);
    if (!is_changed) return top.self;
    const std::optional<node> made =
        traits::make(arena_, traits::op(std::as_const(arena_), top.self), operands, top.self);
    if (!made) ++not_rebuilt;
    return made.value_or(top.self);
  }

  void leave(const frame& top) {
    const node& result = finished_[finished_.size() - 1];
    if (result == top.self) {
      result_of_.set(top.self, itself);
    } else {
      result_of_.set(top.self, first_result + results_.size());
      results_.push_back(result);
    }
    frames_.shorten(frames_.size() - 1);
  }

  Arena& arena_;
  handle_table<tree_view<Arena>> result_of_;
  reused_list<node> results_;
  reused_list<frame> frames_;
  reused_list<node> finished_;  // the results that the frames are waiting for
  std::size_t replacements_ = 0;
};

/// Each node of a tree once, after its operands.
template <tree_host Arena>
std::vector<tree_node_t<Arena>> nodes_of_tree(Arena& arena, const tree_node_t<Arena>& root) {
  using node = tree_node_t<Arena>;
  std::vector<node> nodes;
  const auto list = [&](const node& some) -> std::optional<node> {
    nodes.push_back(some);
    return std::nullopt;
  };
  tree_walk<Arena>(arena).run(root, [](const node& /*leaf*/) { return false; }, list);
  return nodes;
}

}  // namespace npufuse::detail
