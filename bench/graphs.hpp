// Built-in graphs of several shapes and any size, each with the number of rewrites that its rule should make.
#pragma once

#include <cstdlib>
#include <memory>
#include <vector>

#include <npufuse/compiled/io.hpp>

#include "built_in.hpp"

namespace bench {

struct test_case {
  ir::graph graph;
  std::size_t rewrites = 0;
};

inline test_case synthetic(std::size_t size) {
  const workload work = make_workload(size);
  return {built_in_graph(work), work.matches()};
}

/// The ops and edges of a real model that has ten softmax gradients, over and over.
inline test_case repeated_model(std::size_t size) {
  const auto file =
      npufuse::compiled::load(NPUFUSE_TEST_DATA "/onnx/attention_backward_mixed.onnx", std::make_shared<ir::op_set>());
  if (!file) std::abort();
  const ir::graph& model = (*file)->graph();
  test_case made;
  for (std::vector<ir::value> copies(model.id_bound()); made.graph.node_count() < size; made.rewrites += 10) {
    for (const ir::value input : model.inputs()) copies[input.id] = made.graph.add_input();
    for (const ir::node node : model.nodes()) {
      std::vector<ir::value> inputs;
      for (const ir::value input : model.inputs(node)) inputs.push_back(copies[input.id]);
      const ir::node copy = made.graph.add_node(model.op_name(node), inputs, {}, model.outputs(node).size());
      for (std::size_t i = 0; i < model.outputs(node).size(); ++i)
        copies[model.outputs(node)[i].id] = made.graph.outputs(copy)[i];
    }
    for (const ir::value output : model.outputs()) made.graph.add_output(copies[output.id]);
  }
  return made;
}

inline test_case chain(std::size_t size) {
  test_case made{ir::graph(), size - 1};
  ir::value last = made.graph.add_input();
  for (std::size_t i = 0; i < size; ++i) last = made.graph.add("Relu", {last});
  made.graph.add_output(last);
  return made;
}

/// One value with a user for every ten nodes.
inline test_case fan_out(std::size_t size) {
  test_case made{ir::graph(), size / 10};
  const ir::value x = made.graph.add("Abs", {made.graph.add_input()});
  for (std::size_t i = 0; i < made.rewrites; ++i) {
    ir::value last = made.graph.add("Relu", {made.graph.add("Relu", {x})});
    for (int more = 0; more < 8; ++more) last = made.graph.add("Neg", {last});
    made.graph.add_output(last);
  }
  return made;
}

/// Pairs of Sub and Div that read one value. Fusing one pair in two would make a cycle; the others need a node moved.
inline test_case cycle_prone(std::size_t size) {
  test_case made{ir::graph(), size / 10};
  ir::graph& graph = made.graph;
  ir::value x = graph.add_input();
  for (std::size_t i = 0; i < size / 5; ++i) {
    const ir::value between = graph.add("Neg", {graph.add("Sub", {x, x})});
    const ir::value apart = graph.add("Neg", {x});
    x = graph.add("Add", {between, graph.add("Div", {x, i % 2 == 0 ? apart : between})});
  }
  graph.add_output(x);
  return made;
}

/// A chain of Subs, and at the end of the graph the Div that pairs with each.
inline test_case far_pairs(std::size_t size) {
  test_case made{ir::graph(), size / 2};
  const ir::value divisor = made.graph.add_input();
  std::vector<ir::value> states{made.graph.add_input()};
  while (states.size() <= made.rewrites) states.push_back(made.graph.add("Sub", {states.back(), states.back()}));
  for (std::size_t i = 0; i < made.rewrites; ++i) made.graph.add_output(made.graph.add("Div", {states[i], divisor}));
  return made;
}

/// A chain of Identities, each with one more user.
inline test_case tapped_chain(std::size_t size) {
  test_case made{ir::graph(), size / 2};
  ir::value last = made.graph.add_input();
  for (std::size_t i = 0; i < made.rewrites; ++i) {
    last = made.graph.add("Identity", {last});
    made.graph.add_output(made.graph.add("Neg", {last}));
  }
  return made;
}

/// Pairs of Relus that all wait for one node.
inline test_case control_hub(std::size_t size) {
  test_case made{ir::graph(), size / 2};
  const ir::value x = made.graph.add_input();
  const ir::node hub = made.graph.add_node("NoOp", {});
  for (std::size_t i = 0; i < made.rewrites; ++i) {
    const ir::value inner = made.graph.add("Relu", {x});
    made.graph.add_control_edge(hub, {inner.id});
    made.graph.add_output(made.graph.add("Relu", {inner}));
  }
  return made;
}

inline constexpr auto Relu = nf::op<"Relu">;

}  // namespace bench
