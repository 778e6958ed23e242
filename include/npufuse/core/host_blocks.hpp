// For a host whose graph is one block of a function, and whose patterns may reach into the blocks that dominate it.
#pragma once

#include <concepts>
#include <cstdint>

#include <npufuse/core/host_abilities.hpp>

namespace npufuse {

/// Where an op pattern may match the producer of an operand, on LLVM IR and MLIR.
enum class reach : std::uint8_t {
  block,       // only in the root's block
  dominating,  // in any block; it then dominates the root's
};

/// If `reaches_out(graph)`, then `producer` may give an *outer* node: one that `nodes` does not list, and that is
/// computed before all that it lists. `is_outer` tells those. `all_users` gives the node of each use, wherever it is,
/// while `users` stays within the graph. A rewrite may erase an outer node, but never moves one or has one as a root.
template <class G>
concept host_with_outer_nodes = host_with_users<G> && requires(const G& graph, node_t<G> node, value_t<G> value) {
  { graph_traits<G>::reaches_out(graph) } -> std::convertible_to<bool>;
  { graph_traits<G>::is_outer(graph, node) } -> std::convertible_to<bool>;
  { graph_traits<G>::all_users(graph, value) } -> detail::sequence_of<node_t<G>>;
};

/// `shares_loop` says that an outer node lies in the innermost loop around the graph, or that there is no such loop.
/// Without it, every outer node counts as outside a loop.
template <class G>
concept host_with_loops = host_with_outer_nodes<G> && requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::shares_loop(graph, node) } -> std::convertible_to<bool>;
};

/// `is_cheap` says that an op is an integer sum, bitwise op, shift, cast or comparison. Where there are no costs, such
/// a node may take the place of any other in a loop.
template <class G>
concept host_with_cheap_ops = host<G> && requires(const G& graph, op_id_t<G> op) {
  { graph_traits<G>::is_cheap(graph, op) } -> std::convertible_to<bool>;
};

namespace detail {

/// True for a host of ours whose op ids never change, and are the same in all the bodies of a graph.
template <class G>
inline constexpr bool bodies_share_op_ids = false;

template <host G>
[[gnu::always_inline]] inline bool reaches_out([[maybe_unused]] const G& graph) {
  if constexpr (host_with_outer_nodes<G>) return graph_traits<G>::reaches_out(graph);
  return false;
}

template <host G>
[[gnu::always_inline]] inline bool is_outer([[maybe_unused]] const G& graph, [[maybe_unused]] const node_t<G>& node) {
  if constexpr (host_with_outer_nodes<G>) return graph_traits<G>::is_outer(graph, node);
  return false;
}

}  // namespace detail

}  // namespace npufuse
