// The workload as a built-in graph, and hand-written code that matches and rewrites in one.
#pragma once

#include <vector>

#include <npufuse/ir/traits.hpp>

#include "by_hand.hpp"
#include "workload.hpp"

namespace bench {

namespace ir = nf::ir;

inline ir::graph built_in_graph(const workload& work) {
  ir::graph graph;
  // A sixteenth to spare, as a graph that has grown has, so that the first new node does not move every array.
  graph.reserve(work.nodes.size() * 17 / 16, work.nodes.size() * 17 / 8);
  std::vector<ir::value> values;
  while (values.size() < workload::inputs) values.push_back(graph.add_input());
  for (const workload::node& node : work.nodes) {
    const std::string_view op = op_names[static_cast<std::size_t>(node.op)];
    values.push_back(node.op == opcode::neg ? graph.add(op, {values[node.a]})
                                            : graph.add(op, {values[node.a], values[node.b]}));
  }
  for (const std::uint32_t output : work.outputs) graph.add_output(values[output]);
  return graph;
}

/// Ids stand for nodes and values alike, and 0 for no node.
struct built_in_accessors {
  const ir::graph& graph;
  std::string_view neg_name = "Neg";
  std::size_t neg_operands = 1;
  ir::symbol mul_op = graph.find_symbol("Mul");
  ir::symbol sub_op = graph.find_symbol("Sub");
  ir::symbol neg_op = graph.find_symbol(neg_name);

  struct found_node {
    std::uint32_t id;
    bool found = true;
    explicit operator bool() const { return found; }
  };
  found_node with(std::uint32_t v, ir::symbol op, std::size_t operands) const {
    return {v, graph.op({v}) == op && graph.inputs({v}).size() == operands};
  }
  found_node mul(std::uint32_t v) const { return with(v, mul_op, 2); }
  found_node sub(std::uint32_t v) const { return with(v, sub_op, 2); }
  found_node neg(std::uint32_t v) const { return with(v, neg_op, neg_operands); }
  std::uint32_t operand(found_node n, std::size_t index) const { return graph.inputs({n.id})[index].id; }

  template <style How, class Found>
  [[gnu::always_inline]] void for_each_match(Found found) const {
    for (const ir::node root : graph.nodes_with_op(mul_op)) {
      if (graph.inputs(root).size() != 2) continue;
      match_by_hand<How>(*this, found_node{root.id}, [&](auto... parts) { found(root, parts...); });
    }
  }
};

/// It checks for escapes, but not for attributes, types, side effects or control edges, and records no origins.
inline void rewrite_by_hand(ir::graph& graph) {
  built_in_accessors{graph}.for_each_match<style{.selects = true}>(
      [&](ir::node root, auto scaled, auto sub, auto neg, auto product, auto kk, auto yy, auto gg) {
        for (const std::uint32_t inner : {scaled.id, sub.id, neg.id, product.id}) {
          if (graph.is_output({inner}) || std::next(graph.users({inner}).begin()) != graph.users({inner}).end()) return;
        }
        const std::array<ir::value, 3> inputs{{{gg}, {yy}, {kk}}};
        graph.replace({root.id}, {graph.add_node("Fused", inputs, {}, 1, root).id});
        for (const std::uint32_t old : {root.id, scaled.id, sub.id, neg.id, product.id}) graph.erase({old});
      });
}

}  // namespace bench
