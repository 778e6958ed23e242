// Reads a live `ge::Graph` into the model that the dump reader also fills.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <graph/graph.h>

#include <npufuse/adapters/detail/ge/attributes.hpp>
#include <npufuse/io/detail/ge/model.hpp>
#include <npufuse/io/detail/ge/signature.hpp>

namespace npufuse::detail {

/// With GE's own object for each graph, node and descriptor.
struct ge_live_model : ge_model {
  std::vector<ge::Graph> live_graphs;
  std::vector<ge::GNode> live_nodes;
  std::vector<ge::TensorDesc> live_descriptors;

  /// Null for a descriptor that was not read.
  const ge::TensorDesc* live(const ge_descriptor& port) const {
    return port.live_source == 0 ? nullptr : &live_descriptors[port.live_source - 1];
  }
};

/// Empty for a handle of no node.
inline std::string name_of(const ge::GNode& node) {
  ge::AscendString name;
  node.GetName(name);
  return from_live(name);
}

/// GE logs an error for each call that fails. So this asks for no port that may not exist, and for subgraphs only while
/// some are still to be found.
class ge_live_reader {
 public:
  /// A constant with more elements than this is fetched only if a rule reads it.
  static constexpr std::int64_t most_copied_elements = 1024;

  ge_live_reader(ge_live_model& model, const ir::op_set* ops, std::span<const std::string> more_attributes)
      : model_(model), definitions_(by_ge_type(ops)), on_any_node_(more_attributes.begin(), more_attributes.end()) {
    const auto add = [&](std::span<const std::string_view> names) {
      for (const std::string_view name : names) on_any_node_.emplace(name);
    };
    add(ge_placement_attributes);
    add(ge_protecting_flags);
    add(ge_protecting_marks);
    add(undeclared_attributes);
  }

  /// A fault is left in the model's context.
  void read(const ge::Graph& root) {
    model_.level = 1;
    unseen_nodes_ = std::ssize(root.GetAllNodes());
    add_graph(root);
    for (std::size_t i = 0; i < model_.graphs.size(); ++i) {  // which adds the subgraphs
      const std::size_t first = model_.graphs[i].first;
      const std::size_t end = model_.graphs[i].end;
      std::unordered_map<std::string, std::size_t> by_name;
      for (std::size_t at = first; at < end; ++at) {
        ge_op op = read_op(at);
        by_name.emplace(op.name, at);
        model_.nodes.push_back({std::move(op)});
      }
      for (std::size_t at = first; at < end; ++at) read_readers(at, by_name);
      for (std::size_t at = first; at < end; ++at) {
        for (const ge::GNodePtr& from : model_.live_nodes[at].GetInControlNodes())
          model_.nodes[at].op.inputs.push_back(name_of(*from) + ":-1");
      }
    }
  }

 private:
  /// Provenance, and the attributes that CANN's passes read or hand on although no op declares them. A pass that uses
  /// another must add it here.
  static constexpr std::string_view undeclared_attributes[] = {ge_origins_attribute,
                                                               ge_level_attribute,
                                                               "_op_impl_mode_enum",
                                                               "_user_stream_priority",
                                                               "auto_pad",
                                                               "enable_uncache",
                                                               "fixed_shift_value",
                                                               "has_bias",
                                                               "padding",
                                                               "perm"};

  /// Gives the name that the graph has in the model.
  std::string add_graph(const ge::Graph& graph) {
    ge::AscendString own;
    graph.GetName(own);
    std::string name = from_live(own);
    const std::size_t index = model_.graphs.size();
    while (index != 0 && !model_.subgraph_by_name.emplace(name, index).second) name += '_' + std::to_string(index);
    const std::vector<ge::GNode> nodes = graph.GetDirectNode();
    model_.graphs.push_back({name, model_.live_nodes.size(), model_.live_nodes.size() + nodes.size()});
    model_.live_graphs.push_back(graph);
    model_.live_nodes.insert(model_.live_nodes.end(), nodes.begin(), nodes.end());
    unseen_nodes_ -= std::ssize(nodes);
    return name;
  }

  ge_op read_op(std::size_t at) {
    ge::GNode node = model_.live_nodes[at];
    ge::AscendString type;
    node.GetType(type);
    ge_op op{.name = name_of(node), .type = from_live(type)};
    for (std::size_t port = 0, count = node.GetOutputsSize(); port < count; ++port) {
      ge::TensorDesc given;
      node.GetOutputDesc(static_cast<std::int32_t>(port), given);
      op.ports[ge_output].push_back(remember(given));
    }
    const auto found = definitions_.find(op.type);
    const ir::op_definition* const definition = found == definitions_.end() ? nullptr : found->second;
    for (const ge::AscendString& key : attributes_to_read(is_ge_constant(op.type) ? nullptr : definition)) {
      if (node.HasAttr(key)) op.attributes.push_back(read_live_attribute(node, key, model_.context));
    }
    if (is_ge_constant(op.type)) {
      if (node.HasAttr("value") && !op.ports[ge_output].empty())
        op.attributes.push_back({"value", read_constant(node, op.ports[ge_output][0])});
    } else if (definition == nullptr || definition->has_side_effects) {
      ge::GraphPtr body;
      for (std::uint32_t i = 0; unseen_nodes_ > 0 && node.GetSubgraph(i, body) == ge::GRAPH_SUCCESS; ++i)
        op.subgraphs.push_back(add_graph(*body));
    }
    return op;
  }

  /// GE does not tell how many inputs a node has, so the edges are read from their producers' side.
  void read_readers(std::size_t at, const std::unordered_map<std::string, std::size_t>& by_name) {
    const ge_op& producer = model_.nodes[at].op;
    for (std::int32_t port = 0; port < std::ssize(producer.ports[ge_output]); ++port) {
      const std::string reference = producer.name + ':' + std::to_string(port);
      for (const auto& [reader, input] : model_.live_nodes[at].GetOutDataNodesAndPortIndexs(port)) {
        const auto found = by_name.find(name_of(*reader));
        if (found == by_name.end())
          return model_.context.fail(0, "node " + detail::quoted(producer.name) + " is read in another graph");
        ge_op& op = model_.nodes[found->second].op;
        const auto place = static_cast<std::size_t>(input);
        if (op.inputs.size() <= place) {
          op.inputs.resize(place + 1);
          op.ports[ge_input].resize(place + 1, ge_unconnected_port());
        }
        op.inputs[place] = reference;
        if (ge::TensorDesc given; reader->GetInputDesc(input, given) == ge::GRAPH_SUCCESS)
          op.ports[ge_input][place] = remember(given);
      }
    }
  }

  ge_descriptor remember(const ge::TensorDesc& given) {
    ge_descriptor port = from_live(given);
    model_.live_descriptors.push_back(given);
    port.live_source = model_.live_descriptors.size();
    return port;
  }

  attribute read_constant(const ge::GNode& node, const ge_descriptor& port) {
    const auto count = element_count(*port.shape);
    if (!count) return attribute::unknown();
    if (*count <= most_copied_elements) {
      const auto small = live_attribute_as<ge::Tensor>(node, "value");
      return small ? from_live(*small, model_.context) : attribute::unknown();
    }
    return tensor(model_.context.element(port.dtype), *port.shape, std::make_shared<ge_live_bytes>(node, port));
  }

  const std::vector<ge::AscendString>& attributes_to_read(const ir::op_definition* definition) {
    const auto [entry, is_new] = attributes_.try_emplace(definition);
    if (!is_new) return entry->second;
    std::set<std::string> names = on_any_node_;
    if (definition != nullptr) {
      for (const ir::attribute_definition& declared : definition->attributes) names.insert(ge_attribute_name(declared));
      const ge_signature signature = ge_signature_parser::parse(definition->ge_signature).value_or(ge_signature{});
      for (const ge_declared_attribute& declared : signature.attributes) names.insert(declared.name);
      for (const ge_side side : {ge_input, ge_output}) {
        for (const ge_declared_port& port : signature.ports[side]) {
          if (port.kind == ge_declared_port::variadic) names.insert(ge_count_attribute(side, port));
        }
      }
    }
    for (const std::string& name : names) entry->second.emplace_back(name.c_str());
    return entry->second;
  }

  ge_live_model& model_;
  ge_definitions definitions_;
  std::set<std::string> on_any_node_;
  std::map<const ir::op_definition*, std::vector<ge::AscendString>> attributes_;
  /// Those of the subgraphs that have not been found yet.
  std::ptrdiff_t unseen_nodes_ = 0;
};

}  // namespace npufuse::detail
