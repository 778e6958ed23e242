// A copy of a graph without its declared shapes, so that inference finds only what follows from the inputs.
#pragma once

#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

/// The results of an op that inference does not know keep their shapes, and so do constants.
inline void forget_shapes(ir::graph& g) {
  for (const ir::node n : g.nodes()) {
    for (const auto& body : g.bodies(n)) {
      for (const ir::value input : body->inputs()) body->set_type(input, {body->type_of(input).element});
      forget_shapes(*body);
    }
    if (g.definition(n) == nullptr || (g.inputs(n).empty() && g.bodies(n).empty())) continue;
    for (const ir::value v : g.outputs(n)) g.set_type(v, {g.type_of(v).element});
  }
}

/// Its nodes and values have the handles of the original's.
inline ir::graph without_shapes(const ir::graph& g) {
  ir::graph copy = g;
  forget_shapes(copy);
  return copy;
}

}  // namespace npufuse::detail
