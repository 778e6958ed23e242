// Building small ONNX models with the protobuf API, and listing them as text that a test can compare.
#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include <npufuse/compiled/io.hpp>
#include <npufuse/compiled/ops.hpp>

#include "support/catch.hpp"

namespace onnx_test {

using namespace ONNX_NAMESPACE;
namespace nf = npufuse;

/// "-" is the empty name.
inline std::vector<std::string> words(const std::string& text) {
  std::vector<std::string> found;
  std::istringstream in(text);
  for (std::string word; in >> word;) found.push_back(word == "-" ? "" : word);
  return found;
}

inline void declare(ValueInfoProto& info, const std::string& name) {
  info.set_name(name);
  auto& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("batch");
  type.mutable_shape()->add_dim()->set_dim_value(2);
}

/// `nodes` is as in "Relu x : a; Add a x : y". Each node is named after its first result, as "n_a".
inline GraphProto& fill(GraphProto& graph, const std::string& inputs, const std::string& nodes,
                        const std::string& outputs) {
  graph.set_name("graph");
  for (const std::string& name : words(inputs)) declare(*graph.add_input(), name);
  for (const std::string& name : words(outputs)) declare(*graph.add_output(), name);
  std::istringstream in(nodes);
  for (std::string line; std::getline(in, line, ';');) {
    NodeProto& node = *graph.add_node();
    const auto left = words(line.substr(0, line.find(':')));
    node.set_op_type(left.at(0));
    for (std::size_t i = 1; i < left.size(); ++i) node.add_input(left[i]);
    for (const std::string& name : words(line.substr(line.find(':') + 1))) node.add_output(name);
    node.set_name("n_" + node.output(0));
  }
  return graph;
}

struct model : private std::unique_ptr<ModelProto> {
  model(const std::string& inputs, const std::string& nodes, const std::string& outputs, int opset = 18,
        int ir_version = 8)
      : unique_ptr(std::make_unique<ModelProto>()) {
    get()->set_ir_version(ir_version);
    get()->add_opset_import()->set_version(opset);
    fill(graph(), inputs, nodes, outputs);
  }
  using unique_ptr::operator->;

  GraphProto& graph() const { return *get()->mutable_graph(); }
  NodeProto& node(int index) const { return *graph().mutable_node(index); }
  std::string bytes() const { return get()->SerializeAsString(); }

  /// A vector of `count` floats, each 1.
  TensorProto& weight(const std::string& name, std::int64_t count = 2) const {
    TensorProto& stored = *graph().add_initializer();
    stored.set_name(name);
    stored.set_data_type(TensorProto::FLOAT);
    stored.add_dims(count);
    for (std::int64_t i = 0; i < count; ++i) stored.add_float_data(1);
    return stored;
  }
};

inline AttributeProto& add_attribute(NodeProto& node, const std::string& name, AttributeProto::AttributeType type) {
  AttributeProto& entry = *node.add_attribute();
  entry.set_name(name);
  entry.set_type(type);
  return entry;
}

inline GraphProto& add_body(NodeProto& node, const std::string& role, const std::string& inputs,
                            const std::string& nodes, const std::string& outputs) {
  return fill(*add_attribute(node, role, AttributeProto::GRAPH).mutable_g(), inputs, nodes, outputs);
}

inline std::string listing(const GraphProto& graph);

/// As in "ReduceSum x axes=[1] : y".
inline std::string listing(const google::protobuf::RepeatedPtrField<NodeProto>& nodes) {
  std::ostringstream out;
  for (const NodeProto& node : nodes) {
    out << (out.tellp() == 0 ? "" : "; ") << node.domain() << (node.domain().empty() ? "" : "::") << node.op_type();
    for (const std::string& name : node.input()) out << ' ' << (name.empty() ? "-" : name);
    for (const AttributeProto& entry : node.attribute()) {
      out << ' ' << entry.name() << '=';
      if (entry.has_i()) out << entry.i();
      if (entry.has_f()) out << entry.f() << 'f';
      if (entry.has_g()) out << '{' << listing(entry.g()) << '}';
      for (const std::int64_t item : entry.ints()) out << '[' << item << ']';
    }
    out << " :";
    for (const std::string& name : node.output()) out << ' ' << (name.empty() ? "-" : name);
  }
  return out.str();
}

/// "inputs | initializers | nodes | outputs".
inline std::string listing(const GraphProto& graph) {
  std::string text;
  for (const auto& input : graph.input()) text += input.name() + ' ';
  text += "| ";
  for (const auto& stored : graph.initializer()) text += stored.name() + ' ';
  text += "| " + listing(graph.node()) + " |";
  for (const auto& output : graph.output()) text += ' ' + output.name();
  return text;
}

template <std::destructible T>
T checked(nf::result<T> outcome) {
  if (!outcome) FAIL(outcome.error().message);
  return *std::move(outcome);
}

template <std::destructible T>
void check_refused(const nf::result<T>& outcome, const std::string& cause) {
  const std::string message = outcome ? "no error" : outcome.error().message;
  INFO(message << "\nshould hold: " << cause);
  CHECK(message.find(cause) != std::string::npos);
}

inline const std::shared_ptr<const nf::ir::op_set>& ops() {
  static const auto shared = nf::compiled::ops();
  return shared;
}

inline nf::ir::value value_named(const nf::ir::graph& g, const std::string& name) {
  for (std::uint32_t id = 1; id < g.id_bound(); ++id) {
    if (g.name(nf::ir::value{id}) == name) return {id};
  }
  FAIL("no value " << name);
  return {};
}

inline nf::ir::node node_of(const nf::ir::graph& g, const std::string& result) {
  return g.producer(value_named(g, result)).value();
}

}  // namespace onnx_test
