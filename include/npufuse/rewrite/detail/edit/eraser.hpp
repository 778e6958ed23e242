// Erases the nodes that a rewrite has replaced: readers before the nodes that they read, as hosts require.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>

#include <npufuse/rewrite/detail/edit/matched_set.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class eraser {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  /// Calls `on_erase(node)` before each node goes. The matched set is nearly in the right order already.
  template <std::invocable<node> OnErase>
  void erase(G& graph, topological_order<G>& order, const matched_set<G>& matched, bool keeps_root,
             const OnErase& on_erase) {
    left_.clear();
    for (const auto& one : matched.all()) {
      if (!one.stays && !(keeps_root && one.is_root)) left_.push_back(one.self);
    }
    for (std::size_t before = left_.size() + 1; !left_.empty() && left_.size() < before;) {
      before = left_.size();
      std::size_t still_read = 0;
      for (const node& one : left_) {
        if (is_read(graph, one)) {
          left_[still_read++] = one;
          continue;
        }
        on_erase(one);
        if (!detail::is_outer(graph, one)) order.erased(one);
        traits::erase(graph, one);
      }
      left_.shorten(still_read);
      // If many are left, as in a long chain, sort them: further unsorted rounds would take quadratic time.
      if (still_read <= few) continue;
      order.sort(graph, left_);
      std::reverse(left_.begin(), left_.end());
    }
  }

 private:
  static constexpr std::size_t few = 32;

  [[gnu::always_inline]] static bool is_read(const G& graph, const node& source) {
    bool read = false;
    for_each_output(graph, source, [&](const value_t<G>& result) __attribute__((always_inline)) {
      auto&& users = traits::users(graph, result);
      read = read || users.begin() != users.end() || traits::is_output(graph, result);
    });
    return read;
  }

  reused_list<node> left_;
};

}  // namespace npufuse::detail
