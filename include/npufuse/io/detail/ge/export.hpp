// Writes a graph back into the GE dump that it was read from, changing only what differs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include <range/v3/view/zip.hpp>

#include <npufuse/io/detail/ge/model.hpp>
#include <npufuse/io/detail/ge/names.hpp>
#include <npufuse/io/detail/ge/node_writer.hpp>
#include <npufuse/io/detail/ge/peer_indices.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

class ge_exporter {
 public:
  static result<std::string> run(const ge_model& model, const ir::graph& root) {
    ge_exporter exporter(model);
    exporter.collect(root, 0);
    text_field text = model.text;
    const std::vector<text_field*> blocks = model.dialect->graphs(text);
    // A subgraph's block may lie inside the root's, so the root is edited last.
    for (std::size_t i = blocks.size(); i-- > 0 && !exporter.fault_;) {
      if (exporter.graphs_[i] != nullptr) exporter.write(*exporter.graphs_[i], model.graphs[i], *blocks[i]);
    }
    if (exporter.fault_) return *exporter.fault_;
    std::string bytes;
    append_text(bytes, text);
    return bytes;
  }

 private:
  explicit ge_exporter(const ge_model& model)
      : model_(model), dialect_(*model.dialect), writer_(model), graphs_(model.graphs.size()) {}

  void fail(const std::string& cause) { fault_ = error{"a GE dump cannot store " + cause}; }

  const ge_node* source(const ir::graph& g, ir::node n) const { return model_.source_of(g, n); }

  void collect(const ir::graph& g, std::size_t index) {
    graphs_[index] = &g;
    for (const ir::node n : g.nodes()) {
      if (source(g, n) != nullptr) new_names_.reserve(source(g, n)->op.name);
      for (const auto& body : g.bodies(n)) {
        const auto found = model_.subgraph_by_name.find(body->role());
        if (found == model_.subgraph_by_name.end()) return fail("the new subgraph " + detail::quoted(body->role()));
        collect(*body, found->second);
      }
    }
  }

  // Names and edges.

  std::pair<ir::node, int> port_of(const ir::graph& g, ir::value v) {
    const auto port = ge_port_of(g, v);
    if (!port) fail(port.error().message);
    return port ? *port : std::pair(ir::node{}, 0);
  }

  std::string reference(std::pair<ir::node, int> port) {
    return names_[port.first.id] + ':' + std::to_string(port.second);
  }

  std::vector<std::string> inputs_of(const ir::graph& g, ir::node n) {
    std::vector<std::string> inputs;
    const auto add = [&](std::pair<ir::node, int> port) {
      inputs.push_back(reference(port));
      read_ports_[port.first.id].push_back(port.second);
    };
    for (const ir::value input : g.inputs(n)) input.is_absent() ? inputs.push_back({}) : add(port_of(g, input));
    if (source(g, n) != nullptr) inputs.resize(std::max(inputs.size(), source(g, n)->input_ports));
    for (const ir::node from : g.control_inputs(n))
      add({is_in_ge_file(g, from) ? from : port_of(g, {from.id}).first, -1});
    const ge_node* const old = source(g, n);
    return old != nullptr && inputs != old->op.inputs && inputs == normalised(old->op.inputs) ? old->op.inputs : inputs;
  }

  /// `inputs` as `inputs_of` would give them: the control inputs last, and each once. GE can list one twice.
  static std::vector<std::string> normalised(const std::vector<std::string>& inputs) {
    std::vector<std::string> data;
    std::vector<std::string> control;
    std::unordered_set<std::string_view> seen;
    for (const std::string& input : inputs) {
      if (!input.ends_with(":-1")) {
        data.push_back(input);
      } else if (seen.insert(input).second) {
        control.push_back(input);
      }
    }
    data.insert(data.end(), control.begin(), control.end());
    return data;
  }

  // Graphs.

  /// A file that was not sorted keeps its own order, with each new node where its last origin was.
  static std::vector<ir::node> in_saved_order(const ir::graph& g, const ge_graph& graph) {
    std::vector<std::pair<std::uint32_t, ir::node>> places;
    for (const ir::node n : g.nodes()) {
      if (!is_in_ge_file(g, n)) continue;
      std::uint32_t place = graph.in_order ? 0 : g.source_of(n);
      if (!graph.in_order && place == 0) {
        for (const ir::node origin : g.origins(n)) place = std::max(place, g.source_of(origin));
      }
      places.emplace_back(place, n);
    }
    std::ranges::stable_sort(places, {}, [](const auto& entry) { return entry.first; });
    std::vector<ir::node> order;
    order.reserve(places.size());
    for (const auto& [place, n] : places) order.push_back(n);
    return order;
  }

  void write(const ir::graph& g, const ge_graph& graph, text_field& block) {
    writer_.start(graph);
    names_.assign(g.id_bound(), {});
    read_ports_.assign(g.id_bound(), {});
    for (const ir::node n : g.nodes()) {
      if (is_in_ge_file(g, n))
        names_[n.id] = source(g, n) != nullptr ? source(g, n)->op.name : new_names_.take(model_, g, n);
    }
    const std::vector<ir::node> order = in_saved_order(g, graph);
    std::vector<ge_saved_node> saved;
    saved.reserve(order.size());
    for (const ir::node n : order)
      saved.push_back({source(g, n) != nullptr ? &source(g, n)->op : nullptr, inputs_of(g, n)});

    std::vector<text_field> ops;
    bool changed = order.size() != graph.end - graph.first;
    for (const auto& [n, node] : ranges::views::zip(order, saved)) {
      const ge_node* const old = source(g, n);
      if (old != nullptr) {
        changed = writer_.edit(ops.emplace_back(*old->op.source), g, n, *old, node.inputs) || changed;
      } else {
        auto made = writer_.create(g, n, names_[n.id], node.inputs);
        if (!made) return fail(made.error().message);
        ops.push_back(*std::move(made));
        changed = true;
      }
      sort_read_ports(read_ports_[n.id]);
      if (old == nullptr || old->read_ports != read_ports_[n.id]) dialect_.set_readers(ops.back(), read_ports_[n.id]);
    }
    if (changed) {
      for (const auto& [n, op] : ranges::views::zip(order, ops)) {
        if (source(g, n) != nullptr) writer_.repair(op, g, n);
      }
      write_peer_indices(graph, saved, ops);
    }

    rename_outputs(g, graph, block);
    const auto is_op = [&](const text_field& field) { return dialect_.is_op(field); };
    const auto first = std::ranges::find_if(block.fields, is_op) - block.fields.begin();
    std::erase_if(block.fields, is_op);
    block.fields.insert(block.fields.begin() + first, std::move_iterator(ops.begin()), std::move_iterator(ops.end()));
  }

  /// Either every node of a graph has them, or none: the loader numbers an edge that has none by its place in the file,
  /// and that number can equal another edge's index.
  void write_peer_indices(const ge_graph& graph, std::span<const ge_saved_node> saved,
                          std::span<text_field> ops) const {
    const auto has_list = [](const ge_op& op) { return op.find(ge_peer_index_attribute) != nullptr; };
    if (std::ranges::none_of(model_.nodes_of(graph), has_list, &ge_node::op)) return;
    const auto lists = number_peers(saved);
    for (const auto& [node, list, op] : ranges::views::zip(saved, lists, ops)) {
      if (node.old != nullptr && has_list(*node.old) && std::ranges::equal(ge_peer_indices(*node.old), list)) continue;
      dialect_.set_attribute(op, {std::string(ge_peer_index_attribute), list, nullptr, ge_value_kind::structure},
                             model_.context);
      dialect_.sort_attributes(op);
    }
  }

  void rename_outputs(const ir::graph& g, const ge_graph& graph, text_field& block) {
    std::size_t count = 0;
    for (text_field& field : block.fields) {
      if (field.name != "output" || !graph.outputs[count++]) continue;
      const auto port = port_of(g, g.outputs()[*graph.outputs[count - 1]]);
      if (dialect_.outputs_have_ports()) {
        field.text = reference(port);
      } else {
        field.replace_strings("name", {names_[port.first.id]});
      }
    }
  }

  const ge_model& model_;
  const ge_dialect& dialect_;
  ge_node_writer writer_;
  std::vector<const ir::graph*> graphs_;
  std::optional<error> fault_;
  ge_names new_names_;

  // Of the graph being written.
  std::vector<std::string> names_;
  std::vector<std::vector<int>> read_ports_;
};

}  // namespace npufuse::detail
