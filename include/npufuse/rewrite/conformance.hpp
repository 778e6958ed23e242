// Tells an adapter's author which trait breaks which promise. Call it from any test framework, on a small sample graph:
// it takes cubic time.
//
//   for (const nf::broken_promise& fault : nf::check_reading(graph, {"Mul", "Add"})) FAIL(nf::to_string(fault));
//   for (const nf::broken_promise& fault : nf::check_editing(graph, "Mul")) FAIL(nf::to_string(fault));
#pragma once

#include <algorithm>
#include <string_view>
#include <type_traits>
#include <vector>

#include <npufuse/core/detail/host_checks.hpp>
#include <npufuse/rewrite/detail/editing_audit.hpp>

namespace npufuse {

/// Checks the traits that read the graph, and reports each broken promise once. `ops` names ops that the graph has.
template <host G>
std::vector<broken_promise> check_reading(const G& graph, const std::vector<std::string_view>& ops = {}) {
  static_assert(detail::check_host<G>());
  return detail::reading_audit<G>(graph).run(ops);
}

/// Checks the traits that edit it too, by replacing the first node of `op` with a new one like it. That node should
/// have inputs and readers. The check ends at the first step that goes wrong. `graph` may be a temporary view.
template <class Graph>
  requires host_with_editing<std::remove_reference_t<Graph>>
std::vector<broken_promise> check_editing(Graph&& graph, std::string_view op) {
  static_assert(detail::check_editable<std::remove_reference_t<Graph>>());
  return detail::editing_audit<std::remove_reference_t<Graph>>(graph, op).run();
}

}  // namespace npufuse
