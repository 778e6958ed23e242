// Makes the block of one node of a GE dump: a copy of the block that was read, with what differs edited, or a new block
// with all that GE's loader needs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include <range/v3/view/enumerate.hpp>

#include <npufuse/io/detail/ge/changes.hpp>
#include <npufuse/io/detail/ge/model.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

class ge_node_writer {
 public:
  explicit ge_node_writer(const ge_model& model) : model_(model), dialect_(*model.dialect), changes_(model) {
    for (const ge_node& node : model.nodes) {
      if (node.op.id < std::numeric_limits<std::int32_t>::max()) last_id_ = std::max(last_id_, node.op.id);
    }
  }

  /// Call this before writing the nodes of each graph.
  void start(const ge_graph& graph) { changes_.start(graph); }

  /// Brings `op`, a copy of the block of `old`, up to date with `n`. False if nothing differed.
  bool edit(text_field& op, const ir::graph& g, ir::node n, const ge_node& old,
            const std::vector<std::string>& inputs) {
    const ge_node_edit edit = changes_.edit(g, n, old);
    for (const ge_attribute& entry : edit.attributes) dialect_.set_attribute(op, entry, model_.context);
    for (const auto& [side, port, descriptor] : edit.ports) dialect_.set_descriptor(op, side, port, descriptor);
    const bool changed = !edit.attributes.empty() || !edit.ports.empty();
    if (changed) dialect_.sort_attributes(op);
    if (inputs == old.op.inputs) return changed;
    op.replace_strings("input", inputs);
    return true;
  }

  /// Release 1.0 saved the nodes that it made without port names, and with format numbers that may be those of another
  /// layout. If `n` is such a node, this repairs its block `op`.
  void repair(text_field& op, const ir::graph& g, ir::node n) {
    const ge_op& old = model_.source_of(g, n)->op;
    if (!is_made_by_npufuse(old) || has_ge_port_names(old)) return;
    ge_context scratch;
    const ge_op now = dialect_.read(op, scratch);  // `edit` may have changed the descriptors
    for (const ge_side side : {ge_input, ge_output}) {
      for (const auto& [port, descriptor] : ranges::views::enumerate(now.ports[side])) {
        if (descriptor.shape && descriptor.origin_shape) dialect_.set_descriptor(op, side, port, descriptor);
      }
    }
    const auto ports = changes_.named_ports(g, n);
    const auto fits = [&](ge_side side) { return (*ports)->size(side) == old.ports[side].size(); };
    if (ports && *ports && fits(ge_input) && fits(ge_output)) set_port_names(op, **ports);
    dialect_.sort_attributes(op);
  }

  /// The block of a node that is not in the file. `inputs` gains an empty entry for each declared port that `n` lacks.
  result<text_field> create(const ir::graph& g, ir::node n, const std::string& name, std::vector<std::string>& inputs) {
    auto made = changes_.create(g, n);
    if (!made) return made.error();
    const std::size_t missing = made->op.ports[ge_input].size() - g.inputs(n).size();
    inputs.insert(inputs.begin() + static_cast<std::ptrdiff_t>(g.inputs(n).size()), missing, std::string());
    made->op.name = name;
    made->op.id = ++last_id_;
    made->op.stream = made->origins.empty() ? 0 : made->origins.back()->op.stream;
    made->op.inputs = inputs;
    text_field op = dialect_.make(made->op);
    for (const ge_attribute& entry : made->op.attributes) {
      dialect_.set_attribute(op, entry, model_.context);
      if (entry.source != nullptr) op.fields.push_back(*entry.source);
    }
    if (made->named_ports) set_port_names(op, *made->named_ports);
    dialect_.set_attribute(op, {std::string(ge_level_attribute), model_.level}, model_.context);
    dialect_.sort_attributes(op);
    return op;
  }

 private:
  void set_port_names(text_field& op, const ge_named_ports& ports) const {
    for (const ge_attribute& entry : ports.attributes()) dialect_.set_attribute(op, entry, model_.context);
  }

  const ge_model& model_;
  const ge_dialect& dialect_;
  ge_changes changes_;
  std::int64_t last_id_ = 0;
};

}  // namespace npufuse::detail
