// Runs rules inside GE, the graph compiler of CANN, on the `ge::Graph` that a custom pass receives. It uses GE's public
// API alone. Link npufuse::ge or npufuse::compiled_ge; docs/inside-ge.md has the details.
//
//   auto live = nf::live_ge_graph::read(*graph, ops);
//   passes.run(live->graph(), target);
//   const nf::result<> written = live->commit();
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <graph/graph.h>
#include <graph/operator_factory.h>

#include <npufuse/adapters/detail/ge/editor.hpp>
#include <npufuse/adapters/detail/ge/reader.hpp>
#include <npufuse/io/detail/ge/import.hpp>
#include <npufuse/ir/traits.hpp>

namespace npufuse {

struct live_ge_options {
  /// GE cannot list a node's attributes, so only those of its op's definition, and those that npufuse knows to matter
  /// on any node, are read. Name here any other that a rule tests or copies.
  std::vector<std::string> attributes{};
};

/// A `ge::Graph` with its subgraphs, as the `ir::graph` that its dump would give. GE has no rollback, so rules edit
/// that copy, and GE's graph changes only in `commit`. Nothing else may edit GE's graph in between.
class live_ge_graph {
 public:
  /// Makes O(V + E) calls. The bytes of a large constant are copied only if a rule reads them. Fails for a graph with a
  /// cycle, or with two nodes of one name.
  static result<live_ge_graph> read(const ge::Graph& root, std::shared_ptr<const ir::op_set> ops,
                                    const live_ge_options& options = {}) {
    live_ge_graph live(std::move(ops));
    detail::ge_live_reader(live.model_, live.graph_.ops().get(), options.attributes).read(root);
    detail::ge_importer::run(live.model_, live.graph_, is_registered);
    if (live.model_.context.fault) return *live.model_.context.fault;
    keep_possible_outputs(live.graph_);
    return live;
  }

  ir::graph& graph() { return graph_; }
  const ir::graph& graph() const { return graph_; }

  /// Makes GE's graph equal to `graph()`, editing only what differs. After an error GE's graph is as it was, unless the
  /// message says otherwise. After a success, `read` the graph again for any further edits.
  result<> commit() {
    if (committed_) return error{"the edits have already been committed; read the graph again"};
    result<> done = detail::ge_live_editor(model_).run(graph_);
    committed_ = static_cast<bool>(done);
    return done;
  }

 private:
  explicit live_ge_graph(std::shared_ptr<const ir::op_set> ops) : graph_(std::move(ops)) {}

  static bool is_registered(std::string_view type) { return ge::OperatorFactory::IsExistOp(std::string(type).c_str()); }

  /// A graph without a NetOutput has its outputs in a list that the public API can neither read nor edit. Every unread
  /// result has become an output of `g`, and the node that gives it must stay.
  static void keep_possible_outputs(ir::graph& g) {
    for (const ir::value output : g.outputs()) g.mark_side_effects(*g.producer(output));
    for (const auto& [holder, bodies] : g.bodies()) {
      for (const auto& body : bodies) keep_possible_outputs(*body);
    }
  }

  detail::ge_live_model model_;
  ir::graph graph_;
  bool committed_ = false;
};

}  // namespace npufuse
