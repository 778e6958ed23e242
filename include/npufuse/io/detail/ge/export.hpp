// Writes a graph back into the GE dump that it was read from, changing only what differs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>

#include <npufuse/io/detail/ge/model.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

inline bool is_in_ge_file(const ir::graph& g, ir::node n) {
  return g.op_name(n) != ge_view_op && g.op_name(n) != ge_holder_op;
}

class ge_exporter {
 public:
  static constexpr std::size_t max_name_length = 200;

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
  explicit ge_exporter(const ge_model& model) : model_(model), dialect_(*model.dialect), graphs_(model.graphs.size()) {
    for (const ge_node& node : model.nodes) {
      if (node.op.id < std::numeric_limits<std::int32_t>::max()) last_id_ = std::max(last_id_, node.op.id);
    }
  }

  void fail(const std::string& cause) { fault_ = error{"a GE dump cannot store " + cause}; }

  const ge_node* source(const ir::graph& g, ir::node n) const {
    return g.source_of(n) == 0 ? nullptr : &model_.nodes[g.source_of(n) - 1];
  }

  void collect(const ir::graph& g, std::size_t index) {
    graphs_[index] = &g;
    for (const ir::node n : g.nodes()) {
      if (source(g, n) != nullptr) taken_.insert(source(g, n)->op.name);
      for (const auto& body : g.bodies(n)) {
        const auto found = model_.subgraph_by_name.find(body->role());
        if (found == model_.subgraph_by_name.end()) return fail("the new subgraph " + detail::quoted(body->role()));
        collect(*body, found->second);
      }
    }
  }

  // Names and edges.

  /// The nodes of the file that `n` stands for, in the file's order.
  std::vector<const ge_node*> origins(const ir::graph& g, ir::node n) const {
    std::vector<const ge_node*> found;
    for (const ir::node origin : g.origins(n)) {
      if (source(g, origin) != nullptr) found.push_back(source(g, origin));
    }
    return found;
  }

  std::string new_name(const ir::graph& g, ir::node n) {
    std::string name = g.name(n);
    if (name.empty()) {
      const auto from = origins(g, n);
      name = (from.empty() ? "" : from.back()->op.name + '_').append(ge_type_name(g.ops().get(), g.op_name(n)));
    }
    if (name.size() > max_name_length) {  // the end of a path-like name says the most
      std::size_t cut = name.size() - max_name_length;
      while ((static_cast<unsigned char>(name[cut]) & 0xc0U) == 0x80 && cut + 1 < name.size()) ++cut;
      name.erase(0, cut);
    }
    std::string unique = name;
    while (!taken_.insert(unique).second) unique = name + '_' + std::to_string(++counters_[name]);
    return unique;
  }

  /// The node of the file that gives `v`, and its port.
  std::pair<ir::node, int> port_of(const ir::graph& g, ir::value v) {
    auto from = g.producer(v);
    while (from && g.op_name(*from) == ge_view_op) from = g.producer(v = g.inputs(*from)[0]);
    if (!from) fail("a value that no node of its graph gives; inputs are Data nodes");
    return from ? std::pair(*from, static_cast<int>(v.id - from->id)) : std::pair(ir::node{}, 0);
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
    return inputs;
  }

  // Graphs and nodes.

  void write(const ir::graph& g, const ge_graph& graph, text_field& block) {
    names_.assign(g.id_bound(), {});
    read_ports_.assign(g.id_bound(), {});
    descriptors_.clear();
    for (std::size_t i = graph.first; i < graph.end; ++i) {
      const ge_op& op = model_.nodes[i].op;
      for (const auto& [port, descriptor] : ranges::views::enumerate(op.ports[ge_output])) {
        descriptors_.emplace(op.name + ':' + std::to_string(port), &descriptor);
      }
    }

    // A file that was not sorted keeps its own order, with each new node where its last origin was.
    std::multimap<std::size_t, ir::node> order;
    for (const ir::node n : g.nodes()) {
      if (!is_in_ge_file(g, n)) continue;
      names_[n.id] = source(g, n) != nullptr ? source(g, n)->op.name : new_name(g, n);
      std::uint32_t place = graph.in_order ? 0 : g.source_of(n);
      if (!graph.in_order && place == 0) {
        for (const ir::node origin : g.origins(n)) place = std::max(place, g.source_of(origin));
      }
      order.emplace(place, n);
    }
    std::vector<std::vector<std::string>> inputs(g.id_bound());
    for (const auto& [place, n] : order) inputs[n.id] = inputs_of(g, n);

    std::vector<text_field> ops;
    for (const auto& [place, n] : order) {
      const ge_node* const old = source(g, n);
      ops.push_back(old != nullptr ? edited(g, n, *old, inputs[n.id]) : created(g, n, std::move(inputs[n.id])));
      sort_read_ports(read_ports_[n.id]);
      if (old == nullptr || old->read_ports != read_ports_[n.id]) dialect_.set_readers(ops.back(), read_ports_[n.id]);
    }
    rename_outputs(g, graph, block);
    const auto is_op = [&](const text_field& field) { return dialect_.is_op(field); };
    const auto first = std::ranges::find_if(block.fields, is_op) - block.fields.begin();
    std::erase_if(block.fields, is_op);
    block.fields.insert(block.fields.begin() + first, std::move_iterator(ops.begin()), std::move_iterator(ops.end()));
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

  /// The descriptor for `v`. A value that replaces another takes over its name, which is how the old descriptor is
  /// found.
  ge_descriptor descriptor_of(const ir::graph& g, ir::value v) const {
    const auto like = descriptors_.find(g.name(v));
    return ge_descriptor_of(g.type_of(v), like == descriptors_.end() ? nullptr : like->second, model_.context);
  }

  static const std::string& spelled(const ir::graph& g, ir::node n, const std::string& attribute_name) {
    const auto* declared = g.definition(n) != nullptr ? g.definition(n)->find(attribute_name) : nullptr;
    return declared != nullptr ? ge_attribute_name(*declared) : attribute_name;
  }

  /// Like `==`, but also true for two copies of an unknown value, a tensor without its bytes, or a NaN.
  static bool is_unchanged(const attribute& before, const attribute& now) {
    if (before.as_tensor() != nullptr && now.as_tensor() != nullptr) {
      return before.as_tensor()->storage() == now.as_tensor()->storage() &&
             before.as_tensor()->type() == now.as_tensor()->type();
    }
    return before == now ||
           (before.as_string() == nullptr && before.as_strings() == nullptr && to_string(before) == to_string(now));
  }

  text_field edited(const ir::graph& g, ir::node n, const ge_node& old, const std::vector<std::string>& inputs) const {
    text_field op = *old.op.source;
    if (inputs != old.op.inputs) op.replace_strings("input", inputs);
    bool changed = false;
    const auto set = [&](const std::string& name, const attribute& value) {
      dialect_.set_attribute(op, spelled(g, n, name), value, model_.context);
      changed = true;
    };
    for (const auto& [name, value] : g.attributes(n)) {
      if (!is_unchanged(find_attribute(old.attributes, name), value)) set(name, value);
    }
    for (const named_attribute& entry : old.attributes) {
      if (find_attribute(g.attributes(n), entry.name).is_absent()) set(entry.name, g.attribute_of(n, entry.name));
    }
    // What inference merely added is not written: the descriptors stay GE's own unless they have become wrong.
    const auto update = [&](ge_side side, std::size_t port, ir::value v) {
      if (port >= old.types[side].size() || !ge_conflict(old.types[side][port], g.type_of(v))) return;
      dialect_.set_descriptor(op, side, port, descriptor_of(g, v));
      changed = true;
    };
    for (std::size_t i = 0; i < g.inputs(n).size(); ++i) update(ge_input, i, g.inputs(n)[i]);
    for (std::size_t i = 0; i < g.outputs(n).size(); ++i) update(ge_output, i, g.outputs(n)[i]);
    if (changed) dialect_.sort_attributes(op);
    return op;
  }

  text_field created(const ir::graph& g, ir::node n, std::vector<std::string> inputs) {
    const auto from = origins(g, n);
    ge_op made{nullptr, names_[n.id], std::string(ge_type_name(g.ops().get(), g.op_name(n))), ++last_id_};
    if (made.type.empty()) fail("the op " + detail::quoted(g.op_name(n)) + ", which has no GE name");
    made.stream = from.empty() ? 0 : from.back()->op.stream;
    made.inputs = std::move(inputs);
    for (const ir::value v : g.inputs(n)) made.ports[ge_input].push_back(descriptor_of(g, v));
    for (const ir::value v : g.outputs(n)) made.ports[ge_output].push_back(descriptor_of(g, v));
    text_field op = dialect_.make(made);

    const auto set = [&](std::string_view name, const attribute& value) {
      dialect_.set_attribute(op, std::string(name), value, model_.context);
    };
    for (std::size_t i = 0; g.definition(n) != nullptr && i < g.definition(n)->attributes.size(); ++i) {
      const ir::attribute_definition& declared = g.definition(n)->attributes[i];
      if (!declared.ge_fallback.is_absent()) set(ge_attribute_name(declared), declared.fallback);
    }
    for (const auto& [name, value] : g.attributes(n)) {
      const auto* declared = g.definition(n) != nullptr ? g.definition(n)->find(name) : nullptr;
      if (declared != nullptr && declared->internal) fail("the attribute " + detail::quoted(name));
      set(spelled(g, n, name), value);
      if (value.is_unknown()) copy_unreadable(op, spelled(g, n, name), from);
    }
    set(ge_origins_attribute, original_names(from));
    if (!g.made_by(n).empty()) set("_npufuse_rule", g.made_by(n));
    set(ge_level_attribute, model_.level);
    dialect_.sort_attributes(op);
    return op;
  }

  /// Copies an attribute's text from the replaced nodes. A rule can pass on a value that `attribute` cannot hold, such
  /// as a list of lists.
  static void copy_unreadable(text_field& op, const std::string& name, const std::vector<const ge_node*>& from) {
    for (const ge_node* origin : from) {
      const ge_attribute* const entry = origin->op.find(name);
      if (entry != nullptr && entry->source != nullptr) return op.fields.push_back(*entry->source);
    }
  }

  /// The names for `_datadump_original_op_names`. A replaced node that has such a list itself contributes that list.
  static std::vector<std::string> original_names(const std::vector<const ge_node*>& from) {
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const ge_node* origin : from) {
      const ge_attribute* const entry = origin->op.find(ge_origins_attribute);
      const auto* const listed = entry != nullptr ? entry->value.as_strings() : nullptr;
      const bool has_list = listed != nullptr && !listed->empty();
      for (const std::string& name : has_list ? std::span(*listed) : std::span(&origin->op.name, 1)) {
        if (seen.insert(name).second) names.push_back(name);
      }
    }
    return names;
  }

  const ge_model& model_;
  const ge_dialect& dialect_;
  std::vector<const ir::graph*> graphs_;
  std::optional<error> fault_;
  std::int64_t last_id_ = 0;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, std::size_t> counters_;

  // Of the graph being written.
  std::vector<std::string> names_;
  std::vector<std::vector<int>> read_ports_;
  std::unordered_map<std::string, const ge_descriptor*> descriptors_;
};

}  // namespace npufuse::detail
