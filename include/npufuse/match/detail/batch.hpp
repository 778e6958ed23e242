// Filters a host's nodes down to the possible roots, a batch at a time. The loop does not branch on a node's op: that
// branch is unpredictable, and its mispredictions would take most of the time.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <type_traits>
#include <vector>

#include <npufuse/core/graph_traits.hpp>

namespace npufuse::detail {

inline constexpr std::size_t batch_size = 64;

struct every_node {
  bool operator()(const auto& /*node*/) const { return true; }
};

/// Reads up to `most` nodes from `at` on, puts those that are `wanted` into `kept`, and returns how many.
template <std::copy_constructible Cursor, class End, handle Node, std::predicate<Node> Wanted>
[[gnu::always_inline]] inline std::size_t fill_batch(Cursor& at, const End& end, std::size_t most, const Wanted& wanted,
                                                     Node* kept) {
  Cursor next = at;  // the stores below could alias `at`
  std::size_t count = 0;
  const auto take = [&](const Node node) __attribute__((always_inline)) {
    kept[count] = node;
    count += static_cast<std::size_t>(wanted(node));
  };
  if constexpr (std::sized_sentinel_for<End, Cursor>) {
    most = std::min(most, static_cast<std::size_t>(end - next));
#pragma GCC unroll 4
    for (; most != 0; --most, ++next) take(*next);
  } else {
    for (; most != 0 && next != end; --most, ++next) take(*next);
  }
  at = next;
  return count;
}

/// Calls `visit(batch)` with successive batches of the `wanted` nodes.
template <host G, class Nodes, std::predicate<node_t<G>> Wanted, std::invocable<std::span<const node_t<G>>> Visit>
void for_each_batch_of(Nodes&& nodes, const Wanted& wanted, Visit& visit) {
  using batch = std::span<const node_t<G>>;
  if constexpr (std::same_as<Wanted, every_node> && std::convertible_to<Nodes&, batch>) {
    visit(batch(nodes));
  } else {
    auto at = nodes.begin();
    const auto end = nodes.end();
    if (!(at != end)) return;
    std::vector<node_t<G>> kept(batch_size, *at);  // a handle may have no default
    while (at != end) visit(batch(kept.data(), fill_batch(at, end, batch_size, wanted, kept.data())));
  }
}

}  // namespace npufuse::detail
