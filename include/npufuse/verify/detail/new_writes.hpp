// Finds a value that a replacement would overwrite although the graph still needs it. Evaluation works on copies, so
// comparing the results cannot show that.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite/detail/edit/staged_storage.hpp>
#include <npufuse/rewrite/options.hpp>

namespace npufuse::detail::checking {

/// The node behind which the replacement runs at the latest.
inline ir::node last_node_of(const proposal<ir::graph>& rewrite) {
  ir::node last = rewrite.matched[0];
  const auto see = [&](std::optional<ir::node> n) { last = n && rewrite.graph.precedes(last, *n) ? *n : last; };
  for (const ir::node n : rewrite.matched) see(n);
  for (const auto& staged : rewrite.staged) {
    for (const auto& input : staged.inputs) see(rewrite.graph.producer(input.existing().value_or(ir::value{})));
  }
  return last;
}

/// Whether the memory outlasts a run of the graph, or is read after the rewrite through any of its views.
inline bool is_still_needed(const proposal<ir::graph>& rewrite, ir::value storage) {
  const ir::graph& g = rewrite.graph;
  if (!g.producer(storage) || g.inputs(*g.producer(storage)).empty()) return true;
  const ir::node last = last_node_of(rewrite);
  for (std::vector<ir::value> views{storage}; !views.empty();) {
    const ir::value view = views.back();
    views.pop_back();
    if (g.is_output(view)) return true;
    for (const ir::node user : g.users(view)) {
      if (std::ranges::count(rewrite.matched, user) != 0) continue;
      if (g.precedes(last, user)) return true;
      for (const ir::value result : g.outputs(user)) {
        if (aliased_operand(g, result) == view) views.push_back(result);
      }
    }
  }
  return false;
}

inline std::optional<ir::value> wrongly_overwritten(const proposal<ir::graph>& rewrite) {
  const ir::graph& g = rewrite.graph;
  staged_storage<ir::graph> staged(g);
  staged.assign(rewrite.staged);
  for (const auto& write : staged.writes()) {
    const std::optional<ir::value>& storage = write.storage.existing();
    const auto writes_it = [&](ir::node n) {
      return std::ranges::any_of(overwritten_by(g, n), [&](ir::value v) { return storage_of(g, v) == storage; });
    };
    if (storage && std::ranges::none_of(rewrite.matched, writes_it) && is_still_needed(rewrite, *storage))
      return storage;
  }
  return std::nullopt;
}

}  // namespace npufuse::detail::checking
