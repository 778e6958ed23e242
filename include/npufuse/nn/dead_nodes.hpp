// Removes what no output depends on from the built-in graph, in bodies too. Linear in the size of the graph.
//
//   const nf::report done = nn::remove_dead_nodes(graph);
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/storage.hpp>
#include <npufuse/ir/graph.hpp>
#include <npufuse/rewrite/report.hpp>

namespace npufuse::detail {

/// Counts the rewrites of a pass that is not made of rules.
struct rewrite_tally {
  std::optional<std::size_t> most;
  std::size_t made = 0;

  bool is_full() const { return most && made >= *most; }
  report as_report(std::string name) const {
    return {{{std::move(name), made, made}}, is_full() ? stop_reason::limit_reached : stop_reason::settled};
  }
};

/// Whether a node matters only for its results: it has some, and no side effects, control edges or writes in place.
inline bool is_pure(const ir::graph& g, ir::node n) {
  return g.outputs(n).size() != 0 && g.control_inputs(n).empty() && g.control_outputs(n).empty() &&
         !g.has_side_effects(n) && overwritten_by(g, n).empty();
}

inline bool is_dead(const ir::graph& g, ir::node n) {
  for (const ir::value v : g.outputs(n)) {
    if (g.is_output(v) || !g.users(v).empty()) return false;
  }
  return is_pure(g, n);
}

/// Erases a node and the constants that only it read. As with a rule, that counts as one rewrite.
inline void erase_with_constants(ir::graph& g, ir::node n) {
  const std::vector<ir::value> inputs(g.inputs(n).begin(), g.inputs(n).end());
  g.erase(n);
  for (const ir::value input : inputs) {
    const auto source = g.producer(input);
    if (source && !g.is_erased(*source) && g.constant_of(input) != nullptr && is_dead(g, *source)) g.erase(*source);
  }
}

inline std::vector<ir::node> listed_nodes(const ir::graph& g) {
  std::vector<ir::node> nodes;
  for (const ir::node n : g.nodes()) nodes.push_back(n);
  return nodes;
}

inline void remove_dead_nodes(ir::graph& g, rewrite_tally& tally) {
  const std::vector<ir::node> nodes = listed_nodes(g);
  for (auto n = nodes.rbegin(); n != nodes.rend() && !tally.is_full(); ++n) {
    if (g.is_erased(*n)) continue;
    if (is_dead(g, *n)) {
      erase_with_constants(g, *n);
      ++tally.made;
    }
    for (const auto& body : g.bodies(*n)) {
      remove_dead_nodes(*body, tally);
      body->drop_unused_captures();
    }
  }
}

}  // namespace npufuse::detail

namespace npufuse::nn {

/// A node with side effects or control edges stays, and so does one that overwrites an operand.
inline report remove_dead_nodes(ir::graph& g, std::optional<std::size_t> max_rewrites = {}) {
  npufuse::detail::rewrite_tally tally{max_rewrites};
  npufuse::detail::remove_dead_nodes(g, tally);
  return tally.as_report("DeadNode");
}

}  // namespace npufuse::nn
