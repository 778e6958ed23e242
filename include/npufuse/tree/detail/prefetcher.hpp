// A walk in depth waits for the memory of one node after another, which can be most of its time. Reading some levels
// ahead in breadth lets the processor fetch all the nodes of a level at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <npufuse/tree/tree_traits.hpp>

namespace npufuse::detail {

/// It does nothing unless the handles are pointers.
template <tree_host Arena>
class prefetcher {
  using node = tree_node_t<Arena>;

 public:
  void clear() { fetched_ = 0; }

  /// Brings the top of a tree into the cache, and returns how many levels that is. It would read a shared subtree
  /// again and again, so it stops while it is far ahead of the nodes `visited` since `clear`.
  [[gnu::always_inline]] std::uint8_t fetch([[maybe_unused]] const Arena& arena, [[maybe_unused]] const node& root,
                                            [[maybe_unused]] std::size_t visited) {
    if constexpr (std::is_pointer_v<node>) {
      if (fetched_ < 4 * (visited + most_nodes)) return fetch_levels(arena, root);
    }
    return 0;
  }

 private:
  static constexpr std::size_t most_nodes = 1024;
  static constexpr std::size_t widest = 96;
  static constexpr std::uint8_t most_levels = 64;
  static constexpr std::size_t later_byte = 48;  // a small node often lies in two cache lines

  /// It follows the first and the last operand of each node.
  [[gnu::noinline]] std::uint8_t fetch_levels(const Arena& arena, node root) {
    std::array<node, most_nodes + 2 * widest> queue;
    queue[0] = root;
    std::size_t size = 1;
    std::uint8_t levels = 0;
    for (std::size_t next = 0; next != size && size - next <= widest && size < most_nodes && levels < most_levels;
         ++levels) {
      for (const std::size_t level_end = size; next != level_end; ++next) {
        auto&& operands = tree_traits<Arena>::operands(arena, queue[next]);
        const auto count = static_cast<std::size_t>(operands.size());
        if (count == 0) continue;
        queue[size] = prefetched(operands[0]);
        queue[size + 1] = prefetched(operands[count - 1]);
        size += count == 1 ? 1 : 2;
      }
    }
    fetched_ += size;
    return levels;
  }

  [[gnu::always_inline]] static node prefetched(node some) {
    __builtin_prefetch(some);
    __builtin_prefetch(reinterpret_cast<const char*>(some) + later_byte);
    return some;
  }

  std::size_t fetched_ = 0;
};

}  // namespace npufuse::detail
