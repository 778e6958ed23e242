// Lists what must be done to a live GE graph to make it equal to the rewritten one, without changing it yet.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include <npufuse/adapters/detail/ge/reader.hpp>
#include <npufuse/io/detail/ge/changes.hpp>
#include <npufuse/io/detail/ge/names.hpp>

namespace npufuse::detail {

/// Nodes are numbered as in the model, and the new ones follow in the order of `created`.
struct ge_live_plan {
  struct port {
    ge_side side = ge_input;
    std::int32_t index = 0;
    ge::TensorDesc descriptor;
  };
  struct contents {
    std::vector<std::pair<std::string, ge_live_value>> attributes;
    std::vector<port> ports;
  };
  struct new_node {
    std::size_t graph = 0;
    std::string name;
    std::string type;
    std::optional<ge_named_ports> named_ports;
    contents wanted;
  };
  /// A control edge has -1 for both ports.
  struct edge {
    std::size_t graph = 0;
    std::size_t from = 0;
    std::int32_t from_port = -1;
    std::size_t to = 0;
    std::int32_t to_port = -1;

    friend bool operator==(const edge&, const edge&) = default;
  };

  std::vector<new_node> created;
  std::vector<edge> edges_into_created;
  std::vector<std::pair<std::size_t, contents>> updated;
  std::vector<edge> removed_edges;
  std::vector<edge> added_edges;
  /// Each with its graph.
  std::vector<std::pair<std::size_t, std::size_t>> removed;
};

class ge_live_planner {
 public:
  /// The error says what GE cannot hold.
  static result<ge_live_plan> run(const ge_live_model& model, const ir::graph& root) {
    ge_live_planner planner(model);
    planner.collect(root, 0);
    // A subgraph comes first, as in a saved dump, so that both give new nodes the same names.
    for (std::size_t i = planner.graphs_.size(); i-- > 0 && !planner.fault_;) {
      if (planner.graphs_[i] != nullptr) planner.plan_graph(*planner.graphs_[i], i);
    }
    if (planner.fault_) return *planner.fault_;
    return std::move(planner.plan_);
  }

 private:
  using edge = ge_live_plan::edge;

  explicit ge_live_planner(const ge_live_model& model) : model_(model), changes_(model), graphs_(model.graphs.size()) {}

  void fail(const std::string& cause) {
    if (!fault_) fault_ = error{cause};
  }

  void collect(const ir::graph& g, std::size_t index) {
    graphs_[index] = &g;
    for (const ir::node n : g.nodes()) {
      if (const ge_node* const old = model_.source_of(g, n)) names_.reserve(old->op.name);
      for (const auto& body : g.bodies(n)) {
        const auto found = model_.subgraph_by_name.find(body->role());
        if (found == model_.subgraph_by_name.end()) return fail("the new subgraph " + detail::quoted(body->role()));
        collect(*body, found->second);
      }
    }
  }

  void plan_graph(const ir::graph& g, std::size_t index) {
    const ge_graph& graph = model_.graphs[index];
    changes_.start(graph);
    numbers_.assign(g.id_bound(), 0);
    std::vector<bool> stays(graph.end - graph.first);
    for (const ir::node n : g.nodes()) {
      if (const ge_node* const old = model_.source_of(g, n)) {
        numbers_[n.id] = g.source_of(n) - 1;
        stays[numbers_[n.id] - graph.first] = true;
        plan_update(g, n, *old);
      } else if (is_in_ge_file(g, n)) {
        numbers_[n.id] = model_.nodes.size() + plan_.created.size();
        plan_creation(g, n, index);
      }
    }
    for (const ir::node n : g.nodes()) {
      if (is_in_ge_file(g, n)) plan_edges(g, n, index);
    }
    for (std::size_t at = graph.first; at < graph.end; ++at) {
      if (!stays[at - graph.first]) plan_.removed.emplace_back(index, at);
    }
  }

  // Nodes.

  void plan_update(const ir::graph& g, ir::node n, const ge_node& old) {
    const ge_node_edit edit = changes_.edit(g, n, old);
    if (edit.attributes.empty() && edit.ports.empty()) return;
    ge_live_plan::contents& wanted = plan_.updated.emplace_back(numbers_[n.id], ge_live_plan::contents{}).second;
    for (const ge_attribute& entry : edit.attributes) {
      if (entry.value.is_absent())
        return fail("node " + detail::quoted(old.op.name) + " without its attribute " + detail::quoted(entry.name));
      add_attribute(wanted, entry, {});
    }
    for (const auto& [side, port, descriptor] : edit.ports)
      add_port(wanted, side, port, descriptor, descriptor.live_source != 0 ? descriptor : old.op.ports[side][port]);
  }

  void plan_creation(const ir::graph& g, ir::node n, std::size_t graph) {
    const auto made = changes_.create(g, n);
    if (!made) return fail(made.error().message);
    ge_live_plan::contents wanted;
    for (const ge_attribute& entry : made->op.attributes) {
      if (!entry.value.is_absent()) add_attribute(wanted, entry, made->origins);
    }
    for (std::size_t i = 0; made->named_ports && i < made->named_ports->attributes().size(); ++i) {
      const ge_attribute& entry = made->named_ports->attributes()[i];
      if (entry.kind != ge_value_kind::structure) add_attribute(wanted, entry, {});
    }
    for (const ge_side side : {ge_input, ge_output}) {
      const std::vector<ge_descriptor>& ports = made->op.ports[side];
      for (std::size_t i = 0; i < ports.size(); ++i) {
        const bool is_absent = side == ge_input && (i >= g.inputs(n).size() || g.inputs(n)[i].is_absent());
        // An absent optional input is registered as invalid already, and another CANN may not have it at all.
        const bool is_optional = !made->named_ports || i >= made->named_ports->required_inputs();
        if (!is_absent || !is_optional) add_port(wanted, side, i, ports[i], ports[i]);
      }
    }
    plan_.created.push_back({graph, names_.take(model_, g, n), made->op.type, made->named_ports, std::move(wanted)});
  }

  /// A value of a kind that `attribute` lacks is copied from the first of `origins` that has the attribute.
  void add_attribute(ge_live_plan::contents& wanted, const ge_attribute& entry,
                     const std::vector<const ge_node*>& origins) {
    if (!entry.value.is_unknown()) {
      auto value = to_live(entry, model_.context);
      if (!value) return fail(value.error().message);
      wanted.attributes.emplace_back(entry.name, *std::move(value));
      return;
    }
    for (const ge_node* const origin : origins) {
      if (origin->op.find(entry.name) == nullptr) continue;
      const ge::GNode& node = model_.live_nodes[static_cast<std::size_t>(origin - model_.nodes.data())];
      if (auto value = live_attribute_as<ge::AttrValue>(node, entry.name.c_str())) {
        wanted.attributes.emplace_back(entry.name, *std::move(value));
        return;
      }
    }
    fail("the attribute " + detail::quoted(entry.name) + ", whose value is unknown");
  }

  void add_port(ge_live_plan::contents& wanted, ge_side side, std::size_t index, const ge_descriptor& port,
                const ge_descriptor& like) {
    const auto descriptor = to_live(port, model_.live(like));
    if (!descriptor) return fail(descriptor.error().message);
    wanted.ports.push_back({side, static_cast<std::int32_t>(index), *descriptor});
  }

  // Edges.

  std::optional<edge> edge_from(const ir::graph& g, ir::value v, edge into) {
    if (v.is_absent()) return std::nullopt;
    const auto source = ge_port_of(g, v);
    if (!source) fail(source.error().message);
    into.from = source ? numbers_[source->first.id] : 0;
    into.from_port = source && into.to_port >= 0 ? source->second : -1;
    return into;
  }

  void plan_edges(const ir::graph& g, ir::node n, std::size_t graph) {
    const std::size_t first = model_.graphs[graph].first;
    const std::size_t to = numbers_[n.id];
    const ge_node* const old = model_.source_of(g, n);
    std::vector<edge>& added = old != nullptr ? plan_.added_edges : plan_.edges_into_created;
    for (std::size_t i = 0; i < g.inputs(n).size(); ++i) {
      const auto port = static_cast<std::int32_t>(i);
      const std::optional<edge> now = edge_from(g, g.inputs(n)[i], {.graph = graph, .to = to, .to_port = port});
      std::optional<edge> before;
      if (old != nullptr && old->operands[i])
        before = {graph, first + old->operands[i]->node, static_cast<std::int32_t>(old->operands[i]->port), to, port};
      if (before == now) continue;
      if (before) plan_.removed_edges.push_back(*before);
      if (now) added.push_back(*now);
    }

    // GE would add a second edge between two nodes. Control edges are removed only with a node.
    std::unordered_set<std::size_t> linked;
    for (std::size_t i = 0; old != nullptr && i < old->control.size(); ++i) linked.insert(first + old->control[i]);
    for (const ir::node from : g.control_inputs(n)) {
      const edge into{.graph = graph, .from = numbers_[from.id], .to = to};
      const edge wanted = is_in_ge_file(g, from) ? into : *edge_from(g, {from.id}, into);
      if (linked.insert(wanted.from).second) added.push_back(wanted);
    }
  }

  const ge_live_model& model_;
  ge_changes changes_;
  ge_names names_;
  std::vector<const ir::graph*> graphs_;
  /// For the graph being planned, by node id.
  std::vector<std::size_t> numbers_;
  ge_live_plan plan_;
  std::optional<error> fault_;
};

}  // namespace npufuse::detail
