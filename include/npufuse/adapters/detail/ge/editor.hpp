// Carries out a `ge_live_plan`. All that GE may refuse comes first, and can be undone by removing the new nodes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <graph/graph.h>
#include <graph/operator_factory.h>

#include <npufuse/adapters/detail/ge/plan.hpp>

namespace npufuse::detail {

class ge_live_editor {
 public:
  explicit ge_live_editor(const ge_live_model& model)
      : model_(model), graphs_(model.live_graphs), nodes_(model.live_nodes) {}

  result<> run(const ir::graph& root) {
    auto plan = ge_live_planner::run(model_, root);
    const result<> added = plan ? add_nodes(*plan) : plan.error();
    if (!added) {
      for (std::size_t i = model_.nodes.size(); i < nodes_.size(); ++i)
        graphs_[plan->created[i - model_.nodes.size()].graph].RemoveNode(nodes_[i]);
      return error{"GE's graph cannot hold " + added.error().message};
    }
    if (!edit_old_nodes(*plan)) return error{"GE refused an edit, and its graph is partly changed"};
    return {};
  }

 private:
  static bool succeeds(ge::graphStatus status) { return status == ge::GRAPH_SUCCESS; }

  result<> add_nodes(ge_live_plan& plan) {
    for (ge_live_plan::new_node& made : plan.created) {
      const auto refuse = [&](const std::string& cause) {
        return error{"the op " + detail::quoted(made.type) + cause};
      };
      ge::Operator op = ge::OperatorFactory::CreateOperator(made.name.c_str(), made.type.c_str());
      if (op.IsEmpty()) return refuse(", which is not registered");
      if (made.named_ports) add_variadic_ports(op, *made.named_ports);
      const ge::GNode node = graphs_[made.graph].AddNodeByOp(op);
      if (name_of(node).empty()) return refuse(", for which it made no node");
      nodes_.push_back(node);
      for (const ge_live_plan::port& port : made.wanted.ports) {
        if (made.named_ports && !is_where_declared(nodes_.back(), port, *made.named_ports)) {
          const std::string& name = made.named_ports->names(port.side)[static_cast<std::size_t>(port.index)];
          return refuse(", since it is not registered with " + detail::quoted(name) +
                        (port.side == ge_input ? " as input " : " as output ") + std::to_string(port.index));
        }
      }
      if (!fill(nodes_.back(), made.wanted)) return refuse(" with more operands or results than it is registered with");
    }
    for (const ge_live_plan::edge& edge : plan.edges_into_created) {
      if (!link(edge)) return error{"an edge into " + detail::quoted(name_of(nodes_[edge.to]))};
    }
    return {};
  }

  bool edit_old_nodes(ge_live_plan& plan) {
    for (auto& [node, wanted] : plan.updated) {
      if (!fill(nodes_[node], wanted)) return false;
    }
    for (const auto& [graph, from, from_port, to, to_port] : plan.removed_edges) {
      if (!succeeds(graphs_[graph].RemoveEdge(nodes_[from], from_port, nodes_[to], to_port))) return false;
    }
    for (const ge_live_plan::edge& edge : plan.added_edges) {
      if (!link(edge)) return false;
    }
    for (const auto& [graph, node] : plan.removed) {
      if (!succeeds(graphs_[graph].RemoveNode(nodes_[node]))) return false;
    }
    return true;
  }

  /// A node's ports are fixed once it is in a graph. Outputs can be added only at either end.
  static void add_variadic_ports(ge::Operator& op, const ge_named_ports& ports) {
    for (const auto& [name, first, count] : ports.variadic_ports(ge_input))
      op.DynamicInputRegisterByIndex(name.c_str(), static_cast<std::uint32_t>(count), first);
    for (const auto& [name, first, count] : ports.variadic_ports(ge_output))
      op.DynamicOutputRegister(name.c_str(), static_cast<std::uint32_t>(count),
                               first != 0 || count == ports.size(ge_output));
  }

  /// Another version of CANN may declare other ports than the op's definition does.
  static bool is_where_declared(ge::GNode& node, const ge_live_plan::port& port, const ge_named_ports& ports) {
    const ge::AscendString name(ports.names(port.side)[static_cast<std::size_t>(port.index)].c_str());
    std::int32_t index = -1;
    const ge::graphStatus found =
        port.side == ge_input ? node.GetInputIndexByName(name, index) : node.GetOutputIndexByName(name, index);
    return succeeds(found) && index == port.index;
  }

  static bool fill(ge::GNode& node, ge_live_plan::contents& wanted) {
    for (auto& [name, value] : wanted.attributes) set_live_attribute(node, name, value);
    for (const auto& [side, index, descriptor] : wanted.ports) {
      if (!succeeds(side == ge_input ? node.UpdateInputDesc(index, descriptor)
                                     : node.UpdateOutputDesc(index, descriptor)))
        return false;
    }
    return true;
  }

  bool link(const ge_live_plan::edge& edge) {
    ge::Graph& graph = graphs_[edge.graph];
    if (edge.to_port < 0) return succeeds(graph.AddControlEdge(nodes_[edge.from], nodes_[edge.to]));
    return succeeds(graph.AddDataEdge(nodes_[edge.from], edge.from_port, nodes_[edge.to], edge.to_port));
  }

  const ge_live_model& model_;
  std::vector<ge::Graph> graphs_;
  std::vector<ge::GNode> nodes_;
};

}  // namespace npufuse::detail
