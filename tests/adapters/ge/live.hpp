// What the tests of the adapter for GE share.
#pragma once

#include "support/catch.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/adapters/ge.hpp>
#include <npufuse/compiled/passes.hpp>
#include <npufuse/rule_text.hpp>

#include "io/ge_saved_dump.hpp"
#include "operators.hpp"
#include "support/graph_text.hpp"

namespace live_ge {

namespace nf = npufuse;
using lines = std::vector<std::string>;

/// With every operator registered, and GE's counts at zero.
inline ge::GraphPtr load(const std::string& dump) {
  ge_double::define_operators(*support::all_ops());
  ge::GraphPtr graph = ge_double::load(dump);
  ge_double::take_usage();
  return graph;
}

inline nf::live_ge_graph read(const ge::Graph& graph, const nf::live_ge_options& options = {}) {
  auto live = nf::live_ge_graph::read(graph, support::all_ops(), options);
  if (!live) FAIL(live.error());
  return *std::move(live);
}

inline void commit(nf::live_ge_graph& live) {
  const nf::result<> done = live.commit();
  if (!done) FAIL(done.error());
}

/// Those that npufuse-opt runs on a dump.
inline const nf::compiled::pipeline& shipped_passes() {
  static const nf::compiled::pipeline passes = [] {
    nf::compiled::pipeline made(nf::compiled::infer_types);
    nf::compiled::add_all_cann_passes(made);
    nf::compiled::add_cleanup_passes(made);
    nf::compiled::add_fusion_passes(made);
    nf::compiled::add_ascend_passes(made);
    return made;
  }();
  return passes;
}

inline void run_shipped_passes(const ge::Graph& graph, const std::string& soc = "Ascend950") {
  nf::live_ge_graph live = read(graph);
  REQUIRE(!shipped_passes().run(live.graph(), {.soc = *nf::ascend::parse_soc(soc)}).failure);
  commit(live);
}

/// Reading fails for a cycle, and for a name that two nodes of a graph have.
inline void check_is_sound(const ge::Graph& graph) {
  read(graph);
  const ge_double::description nodes = ge_double::describe(graph);
  for (const auto& [name, node] : nodes) {
    INFO(name);
    CHECK(nodes.count(name) == 1);
    CHECK(std::ranges::adjacent_find(node) == node.end());  // as a control edge that is there twice would give
  }
}

}  // namespace live_ge
