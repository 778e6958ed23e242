// A topological order that stays right through rewrites: the host's own if it can compare places, and otherwise one
// that is built the first time a cycle search needs it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/core/detail/node_order.hpp>
#include <npufuse/core/host_blocks.hpp>
#include <npufuse/core/host_editing.hpp>
#include <npufuse/match/detail/handle_table.hpp>

namespace npufuse::detail {

template <host G, std::invocable<value_t<G>> Visit>
[[gnu::always_inline]] inline void for_each_output(const G& graph, const node_t<G>& node, Visit visit) {
  auto&& outputs = graph_traits<G>::outputs(graph, node);
  for (std::size_t i = 0, count = static_cast<std::size_t>(outputs.size()); i < count; ++i) visit(outputs[i]);
}

/// Absent inputs are left out.
template <host G, std::invocable<value_t<G>> Visit>
[[gnu::always_inline]] inline void for_each_input(const G& graph, const node_t<G>& node, Visit visit) {
  auto&& inputs = graph_traits<G>::inputs(graph, node);
  for (std::size_t i = 0, count = static_cast<std::size_t>(inputs.size()); i < count; ++i) {
    if (!is_absent<G>(graph, inputs[i])) visit(inputs[i]);
  }
}

/// Asks `test` once for each data or control edge that leaves the node, until it says yes.
template <host_with_users G, std::predicate<node_t<G>> Test>
bool any_successor(const G& graph, const node_t<G>& node, Test test) {
  auto&& outputs = graph_traits<G>::outputs(graph, node);
  for (std::size_t i = 0; i < static_cast<std::size_t>(outputs.size()); ++i) {
    const value_t<G> result = outputs[i];
    for (const node_t<G> user : graph_traits<G>::users(graph, result)) {
      if (test(user)) return true;
    }
  }
  if constexpr (host_with_control_edges<G>) {
    for (const node_t<G> later : graph_traits<G>::control_outputs(graph, node)) {
      if (test(later)) return true;
    }
  }
  return false;
}

/// The same for the producers of the node's inputs, and its control inputs. It misses what only a nested body reads.
template <host G, std::predicate<node_t<G>> Test>
bool any_predecessor(const G& graph, const node_t<G>& node, Test test) {
  auto&& inputs = graph_traits<G>::inputs(graph, node);
  for (std::size_t i = 0; i < static_cast<std::size_t>(inputs.size()); ++i) {
    if (is_absent<G>(graph, inputs[i])) continue;
    const std::optional<node_t<G>> source = graph_traits<G>::producer(graph, inputs[i]);
    if (source && test(*source)) return true;
  }
  if constexpr (host_with_control_edges<G>) {
    for (const node_t<G> earlier : graph_traits<G>::control_inputs(graph, node)) {
      if (test(earlier)) return true;
    }
  }
  return false;
}

/// Once for each data or control edge that leaves the node.
template <host_with_users G, std::invocable<node_t<G>> Visit>
void for_each_successor(const G& graph, const node_t<G>& node, Visit visit) {
  any_successor(graph, node, [&](const node_t<G>& next) {
    visit(next);
    return false;
  });
}

template <host_with_users G>
class topological_order {
  using traits = graph_traits<G>;

 public:
  /// Outer nodes come first, in no order among themselves.
  bool precedes(const G& graph, const node_t<G>& a, const node_t<G>& b) {
    if (detail::is_outer(graph, a) || detail::is_outer(graph, b)) return !detail::is_outer(graph, b);
    if constexpr (host_with_precedence<G>) {
      return traits::precedes(graph, a, b);
    } else {
      if (count_ == 0) number(graph);
      return order_.precedes(id(a), id(b));
    }
  }

  /// A heap sort, which is a fifth of the code of `std::sort`.
  [[gnu::noinline]] void sort(const G& graph, std::span<node_t<G>> nodes) {
    const auto is_earlier = [&](const node_t<G>& a, const node_t<G>& b)
                                __attribute__((noinline)) { return precedes(graph, a, b); };
    std::make_heap(nodes.begin(), nodes.end(), is_earlier);
    std::sort_heap(nodes.begin(), nodes.end(), is_earlier);
  }

  void move_before([[maybe_unused]] G& graph, const node_t<G>& node, const node_t<G>& place) {
    if constexpr (host_with_order<G>) traits::move_before(graph, node, place);
    erased(node);
    if (count_ != 0) order_.insert_before(id(node), id(place));
  }
  void created(const node_t<G>& node, const node_t<G>& before) {
    if (count_ != 0) add(node, id(before));
  }
  void erased(const node_t<G>& node) {
    if (count_ != 0) order_.remove(id(node));
  }
  /// Drops the order, to be rebuilt when next needed. Call it after edits that this object was not told of.
  void forget() {
    if (count_ != 0) *this = {};
  }

 private:
  std::uint32_t id(const node_t<G>& node) const { return static_cast<std::uint32_t>(ids_[node]); }

  void add(const node_t<G>& node, std::uint32_t before) {
    ids_.set(node, ++count_);
    order_.insert_before(count_, before);
  }

  [[gnu::cold]] void number(const G& graph) {
    if constexpr (!host_with_order<G>) number_by_edges(graph);
    for (const node_t<G> node : traits::nodes(graph)) {
      if (id(node) == 0) add(node, 0);
    }
  }

  /// Kahn's algorithm. It stays close to the host's node order, so that cycle searches cover few nodes.
  [[gnu::cold]] void number_by_edges(const G& graph) {
    handle_table<G> waiting;  // for each node, 1 + its incoming edges from nodes not yet ordered
    for (const node_t<G> node : traits::nodes(graph)) {
      for_each_successor(graph, node, [&](const node_t<G>& later) {
        waiting.set(later, std::max<std::size_t>(waiting[later], 1) + 1);
      });
    }
    handle_table<G> passed;
    std::vector<node_t<G>> ready;
    for (const node_t<G> next : traits::nodes(graph)) {
      passed.set(next, 1);
      if (waiting[next] <= 1) ready.push_back(next);
      while (!ready.empty()) {
        const node_t<G> node = ready.back();
        ready.pop_back();
        add(node, 0);
        for_each_successor(graph, node, [&](const node_t<G>& later) {
          waiting.set(later, waiting[later] - 1);
          if (waiting[later] == 1 && passed[later] != 0) ready.push_back(later);
        });
      }
    }
  }

  handle_table<G> ids_;
  node_order order_;
  std::uint32_t count_ = 0;
};

}  // namespace npufuse::detail
