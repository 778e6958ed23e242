// Builds the built-in graph from the ops of a GE dump or live graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>

#include <npufuse/io/detail/ge/model.hpp>
#include <npufuse/io/detail/ge/views.hpp>
#include <npufuse/io/detail/ge/wiring.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

class ge_importer {
 public:
  /// Subgraphs that nest deeper are held by the root instead.
  static constexpr int max_depth = 64;

  using type_test = bool (*)(std::string_view);

  /// `exists`, if given, limits the GE types that rules may bring in. A fault is left in the model's context.
  static void run(ge_model& model, ir::graph& root, type_test exists = nullptr) {
    ge_importer importer(model, root.ops());
    importer.exists_ = exists;
    for (const ge_node& node : model.nodes) importer.check(node.op);
    if (!model.context.fault) importer.build_all(root);
  }

 private:
  ge_importer(ge_model& model, const std::shared_ptr<const ir::op_set>& ops)
      : model_(model), context_(model.context), ops_(ops), by_ge_name_(by_ge_type(ops.get())) {}

  void check(const ge_op& op) {
    const auto fail = [&](const std::string& cause) {
      context_.fail(op.line(), "node " + detail::quoted(op.name) + cause);
    };
    if (op.name.empty()) context_.fail(op.line(), "a node has no name");
    if (op.type.empty() || op.type.starts_with("npufuse::") || op.type[0] == '\0') fail(" has no valid op type");
    if (op.attributes.size() > ge_max_attributes)
      fail(" has over " + std::to_string(ge_max_attributes) + " attributes");
    for (const auto& side : op.ports) {
      for (const ge_descriptor& port : side) {
        for (const auto* shape : {&port.shape, &port.origin_shape}) {
          if (const auto fault = *shape ? fault_of(**shape) : std::nullopt) fail(" has a shape " + *fault);
        }
      }
    }
  }

  static std::optional<std::string> fault_of(const tensor::extents& shape) {
    if (shape.size() > ge_max_rank)
      return "of rank " + std::to_string(shape.size()) + ", above the limit of " + std::to_string(ge_max_rank);
    tensor::extents known = shape;
    std::erase_if(known, [](std::int64_t size) { return size == -1 || size == -2; });
    if (element_count(known)) return std::nullopt;
    return to_string(attribute(shape)) +
           (std::ranges::min(known) < 0 ? " with a dim below -2" : " whose dims overflow");
  }

  static bool is_source(std::string_view type) {
    return is_ge_constant(type) || type == "Data" || type == "RefData" || type == "Variable" || type == "PlaceHolder";
  }
  static bool is_sink(std::string_view type) { return type == "NetOutput" || type == "End"; }

  /// Whether GE had run shape inference before the dump; only then is an empty shape a scalar's. Before inference, no
  /// nodes but inputs and constants have shapes.
  bool has_inferred_shapes(const ge_graph& graph) const {
    bool sources_have_shapes = false;
    for (std::size_t i = graph.first; i < graph.end; ++i) {
      const ge_op& op = model_.nodes[i].op;
      if (is_made_by_npufuse(op)) continue;
      for (const ge_descriptor& port : op.ports[ge_output]) {
        if (!port.shape || port.shape->empty()) continue;
        if (!is_source(op.type)) return true;
        sources_have_shapes = true;
      }
    }
    return !sources_have_shapes;
  }

  void build_all(ir::graph& root) {
    root.set_undeclared_attributes_matter(false);
    root.set_placement_attributes({std::begin(ge_placement_attributes), std::end(ge_placement_attributes)});
    root.set_allowed_ops([ops = ops_, exists = exists_](std::string_view name) {
      const std::string_view type = ge_type_name(ops.get(), name);
      return !type.empty() && (exists == nullptr || exists(type));
    });
    built_.resize(model_.graphs.size());
    build(0, root, 0);
    ir::node holder;
    for (std::size_t i = 1; i < model_.graphs.size(); ++i) {
      if (built_[i]) continue;
      if (holder == ir::node{}) root.mark_side_effects(holder = root.add_node(ge_holder_op, {}, {}, 0));
      build(i, root.add_body(holder, model_.graphs[i].name), 1);
    }
  }

  void build(std::size_t index, ir::graph& g, int depth) {
    built_[index] = true;
    ge_graph& graph = model_.graphs[index];
    const ge_wiring wiring(model_, graph);
    if (context_.fault) return;
    const bool inferred = has_inferred_shapes(graph);
    std::vector<ir::node> made(graph.end - graph.first);
    ge_views views(g);
    bool has_sink = false;
    for (const std::size_t at : wiring.order) {
      ge_node& node = model_.nodes[graph.first + at];
      std::vector<ir::value> inputs;
      node.types[ge_input].resize(node.operands.size());
      for (const auto& edge : node.operands) {
        const std::size_t port = inputs.size();
        inputs.push_back(edge ? g.outputs(made[edge->node])[edge->port] : ir::value{});
        if (edge) inputs.back() = as_read_by(g, node, port, inputs.back(), views);
      }
      const ir::node n = made[at] = add_node(g, node, inputs, wiring.results[at], inferred);
      g.set_source(n, static_cast<std::uint32_t>(graph.first + at + 1));
      for (const std::size_t from : node.control) g.add_control_edge(made[from], n);
      has_sink = has_sink || is_sink(node.op.type);
      for (const std::string& name : node.op.subgraphs) {
        const auto found = model_.subgraph_by_name.find(name);
        if (found == model_.subgraph_by_name.end() || built_[found->second] || depth == max_depth) continue;
        build(found->second, g.add_body(n, name), depth + 1);
      }
    }
    add_outputs(g, graph, wiring, made, has_sink);
    views.pass_layouts_through_identities();
  }

  static void add_outputs(ir::graph& g, ge_graph& graph, const ge_wiring& wiring, const std::vector<ir::node>& made,
                          bool has_sink) {
    for (const auto& output : wiring.outputs) {
      graph.outputs.push_back(output ? std::optional(g.outputs().size()) : std::nullopt);
      if (output) g.add_output(g.outputs(made[output->node])[output->port]);
    }
    if (has_sink) return;
    // Without a NetOutput or End, the list of outputs may be incomplete, so every unread result counts as one.
    for (const ir::node n : made) {
      for (const ir::value v : g.outputs(n)) {
        if (g.users(v).empty() && !g.is_output(v) && !g.has_side_effects(n)) g.add_output(v);
      }
    }
  }

  /// The value that `node` reads at `port`: `v`, or a view of it that has the type of the node's input descriptor.
  ir::value as_read_by(const ir::graph& g, ge_node& node, std::size_t port, ir::value v, ge_views& views) {
    if (port >= node.op.ports[ge_input].size()) return v;
    node.types[ge_input][port] = ge_type(node.op.ports[ge_input][port], g.type_of(v).rank() == 0, context_);
    return views.read_as(v, node.types[ge_input][port]);
  }

  ir::node add_node(ir::graph& g, ge_node& node, const std::vector<ir::value>& inputs, std::size_t results,
                    bool inferred) {
    const ge_op& op = node.op;
    const bool is_constant = is_ge_constant(op.type);
    const auto found = by_ge_name_.find(op.type);
    const ir::op_definition* const definition = found == by_ge_name_.end() ? nullptr : found->second;
    const bool collides = op.type.starts_with(ge_prefix) || (!is_constant && ops_ && ops_->find(op.type) != nullptr);
    std::string type = collides ? std::string(ge_prefix) + op.type : op.type;
    if (definition != nullptr) type = definition->name;

    std::vector<tensor_type>& types = node.types[ge_output];
    const bool stated = is_source(op.type) || is_made_by_npufuse(op);
    const bool of_scalars = std::ranges::all_of(inputs, [&](ir::value v) { return g.type_of(v).rank() == 0; });
    for (const ge_descriptor& port : op.ports[ge_output]) {
      // Even among inferred shapes, a float32 scalar made from tensors may be a descriptor that nobody has set.
      const bool believable = inferred && (of_scalars || port.dtype != "DT_FLOAT");
      types.push_back(ge_type(port, stated || believable, context_));
    }
    types.resize(results);
    read_attributes(node, is_constant ? nullptr : definition);
    if (is_constant && results != 0) complete_constant(node);

    const ir::node n = g.add_node(type, inputs, node.attributes, results);
    g.set_name(n, op.name);
    for (const auto& [i, port_type] : ranges::views::enumerate(types)) {
      g.set_type(g.outputs(n)[i], port_type);
      g.set_name(g.outputs(n)[i], op.name + ':' + std::to_string(i));
    }
    const bool is_opaque = !is_constant && (definition == nullptr || is_source(op.type) || is_sink(op.type));
    if (is_opaque || is_ge_protected(op)) g.mark_side_effects(n);
    return n;
  }

  void read_attributes(ge_node& node, const ir::op_definition* definition) const {
    std::set<std::string_view> taken;
    for (std::size_t i = 0; definition != nullptr && i < definition->attributes.size(); ++i) {
      const ir::attribute_definition& declared = definition->attributes[i];
      if (declared.internal) continue;
      const attribute& fallback = declared.ge_fallback.is_absent() ? declared.fallback : declared.ge_fallback;
      const bool may_be_text =
          fallback.is_absent() || fallback.as_string() != nullptr || fallback.as_strings() != nullptr;
      attribute value = declared.ge_fallback;
      if (const auto* given = node.op.find(ge_attribute_name(declared))) {
        value = fallback.is_bool() && given->value.as_int() ? attribute(given->value.as_int() != 0) : given->value;
      } else if (model_.level == 3 || (model_.level == 2 && may_be_text)) {
        value = attribute::unknown();
      }
      taken.insert({declared.name, ge_attribute_name(declared)});
      if (!value.is_absent()) node.attributes.push_back({declared.name, std::move(value)});
    }
    for (const ge_attribute& entry : node.op.attributes) {
      if (taken.insert(entry.name).second) node.attributes.push_back({entry.name, entry.value});
    }
  }

  /// Completes a constant's tensor and its output type from each other, since the dump may lack either.
  void complete_constant(ge_node& node) {
    tensor_type& type = node.types[ge_output][0];
    if (find_attribute(node.attributes, "value").is_absent()) {
      const auto shape = type.static_shape();
      node.attributes.push_back({"value", shape ? tensor(type.element, *shape) : attribute::unknown()});
    }
    const tensor* const constant = find_attribute(node.attributes, "value").as_tensor();
    model_.lost_constants = model_.lost_constants || constant == nullptr || !constant->storage();
    if (constant == nullptr) return;
    if (type.rank() == 0) {  // which may mean unset
      type.shape.reset();
      type.element = constant->element();
    }
    type = refined(type, constant->type());
  }

  ge_model& model_;
  ge_context& context_;
  std::shared_ptr<const ir::op_set> ops_;
  ge_definitions by_ge_name_;
  type_test exists_ = nullptr;
  std::vector<bool> built_;
};

}  // namespace npufuse::detail
