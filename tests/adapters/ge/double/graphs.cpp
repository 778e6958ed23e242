// The double's `Graph`, its operators and its list of custom passes.
#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <graph/operator_factory.h>
#include <register/register_custom_pass.h>

#include "state.hpp"

namespace ge {
namespace {

using ge_double::used;

std::map<std::string, ge_double::operator_type> operator_types;
std::vector<PassRegistrationData> custom_passes;
std::string soc_version;

graphStatus edited(bool is_done) {
  ++used.calls;
  ++(is_done ? used.edits : used.errors);
  return is_done ? GRAPH_SUCCESS : GRAPH_FAILED;
}

ge_double::port* port_at(std::vector<ge_double::port>& ports, int32_t index) {
  return index >= 0 && index < std::ssize(ports) ? &ports[static_cast<size_t>(index)] : nullptr;
}

std::vector<ge_double::port> numbered_ports(const std::string& name, uint32_t count) {
  std::vector<ge_double::port> ports;
  while (ports.size() < count) ports.push_back({name + std::to_string(ports.size())});
  return ports;
}

/// A variadic port starts as none, and an optional one with an invalid descriptor.
std::vector<ge_double::port> declared_ports(const std::vector<std::string>& names) {
  std::vector<ge_double::port> ports;
  for (const std::string& name : names) {
    if (name.ends_with('?')) {
      ports.push_back({name.substr(0, name.size() - 1), {ge::DT_UNDEFINED, {}, ge::FORMAT_RESERVED}});
    } else if (!name.ends_with('*')) {
      ports.push_back({name});
    }
  }
  return ports;
}

}  // namespace

// Graphs.

Graph::Graph(const char_t* name) : impl_(std::make_shared<GraphImpl>(GraphImpl{name, {}})) {}

graphStatus Graph::GetName(AscendString& name) const {
  ++used.calls;
  name = impl_->name.c_str();
  return GRAPH_SUCCESS;
}

std::vector<GNode> Graph::GetDirectNode() const {
  std::vector<GNode> listed;
  for (const auto& one : impl_->nodes) listed.push_back(NodeAdapter::handle_of(*one));
  used.calls += 1 + listed.size();
  return listed;
}

std::vector<GNode> Graph::GetAllNodes() const {
  std::vector<GNode> listed = GetDirectNode();
  for (const auto& one : impl_->nodes) {
    for (const GraphPtr& body : one->subgraphs) {
      for (const GNode& inner : body->GetAllNodes()) listed.push_back(inner);
    }
  }
  return listed;
}

/// Accepts a name that is taken.
GNode Graph::AddNodeByOp(const Operator& op) {
  const OperatorImplPtr& given = GraphUtils::contents(op);
  if (edited(given != nullptr) != GRAPH_SUCCESS) return {};
  const GNode made = NodeAdapter::handle_of(*impl_->nodes.emplace_back(std::make_shared<ge_double::node>(given->made)));
  if (given->set_defaults) given->set_defaults(made);
  return made;
}

/// Accepts a cycle, and copies no descriptor.
graphStatus Graph::AddDataEdge(GNode& src_node, const int32_t src_port_index, GNode& dst_node,
                               const int32_t dst_port_index) {
  ge_double::node* const from = NodeAdapter::node_of(src_node);
  ge_double::node* const to = NodeAdapter::node_of(dst_node);
  ge_double::port* const output = from != nullptr ? port_at(from->outputs, src_port_index) : nullptr;
  ge_double::port* const input = to != nullptr ? port_at(to->inputs, dst_port_index) : nullptr;
  if (output == nullptr || input == nullptr || !input->peers.empty()) return edited(false);
  output->peers.emplace_back(to, dst_port_index);
  input->peers.emplace_back(from, src_port_index);
  return edited(true);
}

/// Adds a second edge if there is one.
graphStatus Graph::AddControlEdge(GNode& src_node, GNode& dst_node) {
  ge_double::node* const from = NodeAdapter::node_of(src_node);
  ge_double::node* const to = NodeAdapter::node_of(dst_node);
  if (from == nullptr || to == nullptr) return edited(false);
  from->control_outputs.push_back(to);
  to->control_inputs.push_back(from);
  return edited(true);
}

/// Only data edges.
graphStatus Graph::RemoveEdge(GNode& src_node, const int32_t src_port_index, GNode& dst_node,
                              const int32_t dst_port_index) {
  ge_double::node* const from = NodeAdapter::node_of(src_node);
  ge_double::node* const to = NodeAdapter::node_of(dst_node);
  ge_double::port* const output = from != nullptr ? port_at(from->outputs, src_port_index) : nullptr;
  if (output == nullptr || std::erase(output->peers, std::pair(to, dst_port_index)) == 0) return edited(false);
  port_at(to->inputs, dst_port_index)->peers.clear();
  return edited(true);
}

/// Cuts all the node's edges, and relinks none.
graphStatus Graph::RemoveNode(GNode& node) {
  ge_double::node* const doomed = NodeAdapter::node_of(node);
  const auto found = std::ranges::find(impl_->nodes, doomed, &std::shared_ptr<ge_double::node>::get);
  if (found == impl_->nodes.end()) return edited(false);
  const auto is_doomed = [&](const auto& peer) { return peer.first == doomed; };
  for (const ge_double::port& input : doomed->inputs) {
    for (const auto& [from, index] : input.peers) std::erase_if(port_at(from->outputs, index)->peers, is_doomed);
  }
  for (const ge_double::port& output : doomed->outputs) {
    for (const auto& [to, index] : output.peers) port_at(to->inputs, index)->peers.clear();
  }
  for (ge_double::node* const from : doomed->control_inputs) std::erase(from->control_outputs, doomed);
  for (ge_double::node* const to : doomed->control_outputs) std::erase(to->control_inputs, doomed);
  impl_->nodes.erase(found);
  return edited(true);
}

// Operators.

bool OperatorFactory::IsExistOp(const char_t* const operator_type) {
  ++used.calls;
  return operator_types.contains(operator_type);
}

Operator OperatorFactory::CreateOperator(const char_t* const operator_name, const char_t* const operator_type) {
  Operator op;
  if (!IsExistOp(operator_type)) return op;
  const ge_double::operator_type& declared = operator_types.at(operator_type);
  OperatorImpl& contents = *(GraphUtils::contents(op) = std::make_shared<OperatorImpl>());
  contents.made.name = operator_name;
  contents.made.type = operator_type;
  contents.made.inputs = declared_ports(declared.inputs);
  contents.made.outputs = declared_ports(declared.outputs);
  contents.set_defaults = declared.set_defaults;
  return op;
}

bool Operator::IsEmpty() const { return operator_impl_ == nullptr; }

void Operator::DynamicInputRegisterByIndex(const char_t* name, const uint32_t num, size_t index) {
  std::vector<ge_double::port>& ports = operator_impl_->made.inputs;
  const std::vector<ge_double::port> added = numbered_ports(name, num);
  if (index <= ports.size())
    ports.insert(ports.begin() + static_cast<std::ptrdiff_t>(index), added.begin(), added.end());
}

void Operator::DynamicOutputRegister(const char_t* name, const uint32_t num, bool is_push_back) {
  std::vector<ge_double::port>& ports = operator_impl_->made.outputs;
  const std::vector<ge_double::port> added = numbered_ports(name, num);
  ports.insert(is_push_back ? ports.end() : ports.begin(), added.begin(), added.end());
}

// Custom passes.

PassReceiver::PassReceiver(PassRegistrationData& pass) { custom_passes.push_back(pass); }

graphStatus CustomPassContext::GetOptionValue(const AscendString& key, AscendString& value) const {
  if (key.GetString() != std::string("ge.socVersion") || soc_version.empty()) return GRAPH_FAILED;
  value = soc_version.c_str();
  return GRAPH_SUCCESS;
}

}  // namespace ge

namespace ge_double {

void define_operator(const std::string& type, const operator_type& definition) {
  ge::operator_types[type] = definition;
}

usage take_usage() { return std::exchange(used, {}); }

std::string run_custom_passes(ge::GraphPtr& root, const std::string& soc) {
  using enum ge::CustomPassStage;
  ge::soc_version = soc;
  for (const auto stage : {kBeforeInferShape, kAfterInferShape, kAfterBuiltinFusionPass, kAfterOriginGraphOptimize}) {
    for (const ge::PassRegistrationData& pass : ge::custom_passes) {
      ge::CustomPassContext context;
      if (pass.GetStage() == stage && pass.GetCustomPassFn()(root, context) != ge::SUCCESS)
        return pass.GetPassName() + " failed: " + context.GetErrorMessage().GetString();
    }
  }
  return {};
}

}  // namespace ge_double
