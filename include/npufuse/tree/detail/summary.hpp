// What the walk keeps of each finished node. Rules are picked from these alone, so that takes no call to the host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <npufuse/match/detail/lazy_slot.hpp>

namespace npufuse::detail {

struct node_summary {
  /// Of the first two. One that the node lacks is `no_node`.
  std::array<const node_summary*, 2> operands;
  /// Its number in the rule set.
  std::uint32_t op;
  /// Equal for two nodes that a repeated name can take.
  std::uint32_t hash;
};

inline constexpr node_summary no_node{{&no_node, &no_node}, 0, 0};

template <std::copy_constructible Node>
struct finished_node : node_summary {
  lazy_slot<Node> self;
};

/// The top five levels of a tree, by place. The root is at 1, and the operands of the node at p are at 2p and 2p + 1.
class summary_window {
 public:
  static constexpr int op_levels = 4;
  static constexpr std::size_t op_places = 1U << op_levels;
  static constexpr std::size_t places = 2 * op_places;

  [[gnu::always_inline]] explicit summary_window(const node_summary& root) {
    at_[1] = &root;
#pragma GCC unroll 8
    for (std::size_t place = 1; place < op_places / 2; ++place) {
      at_[2 * place] = at_[place]->operands[0];
      at_[2 * place + 1] = at_[place]->operands[1];
    }
  }

  /// At any place but the last level.
  const node_summary& op_at(std::size_t place) const { return *at_[place]; }
  /// At any place but the root's.
  const node_summary& operand_at(std::size_t place) const { return *at_[place / 2]->operands[place % 2]; }

 private:
  std::array<const node_summary*, op_places> at_;
};

}  // namespace npufuse::detail
