// The double's `GNode`.
#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "state.hpp"

namespace ge {
namespace {

using ge_double::used;

ge_double::node* called_on(const GNode& handle) {
  ++used.calls;
  ge_double::node* const found = NodeAdapter::node_of(handle);
  used.errors += found == nullptr ? 1U : 0U;
  return found;
}

/// Null past the end.
ge_double::port* port_of(const GNode& handle, std::vector<ge_double::port> ge_double::node::* side, int32_t index) {
  ge_double::node* const found = called_on(handle);
  if (found != nullptr && index >= 0 && index < std::ssize(found->*side))
    return &(found->*side)[static_cast<size_t>(index)];
  ++used.errors;
  return nullptr;
}

GNodePtr new_handle(ge_double::node* listed) {
  ++used.calls;
  return std::make_shared<GNode>(NodeAdapter::handle_of(*listed));
}

graphStatus get_text(const GNode& handle, std::string ge_double::node::* field, AscendString& text) {
  const ge_double::node* const found = called_on(handle);
  if (found == nullptr) return GRAPH_FAILED;
  text = (found->*field).c_str();
  return GRAPH_SUCCESS;
}

graphStatus get_index(const GNode& handle, std::vector<ge_double::port> ge_double::node::* side,
                      const AscendString& name, int32_t& index) {
  const ge_double::node* const found = called_on(handle);
  if (found == nullptr) return GRAPH_FAILED;
  const auto named = std::ranges::find(found->*side, name.GetString(), &ge_double::port::name);
  index = named == (found->*side).end() ? -1 : static_cast<int32_t>(named - (found->*side).begin());
  return GRAPH_SUCCESS;
}

graphStatus update(ge_double::port* target, const TensorDesc& given) {
  if (target == nullptr) return GRAPH_FAILED;
  ++used.edits;
  target->type = TensorAdapter::contents(given);
  target->notes.clear();
  return GRAPH_SUCCESS;
}

const ge_double::value* find_value(const GNode& handle, const AscendString& name) {
  const ge_double::node* const found = called_on(handle);
  return found != nullptr && found->attributes.contains(name.GetString()) ? &found->attributes.at(name.GetString())
                                                                          : nullptr;
}

template <std::copyable T>
graphStatus get_value(const GNode& handle, const AscendString& name, T& into) {
  const T* const held = std::get_if<T>(find_value(handle, name));
  if (held == nullptr) return GRAPH_FAILED;
  into = *held;
  return GRAPH_SUCCESS;
}

graphStatus set_value(const GNode& handle, const AscendString& name, ge_double::value given) {
  ge_double::node* const found = called_on(handle);
  if (found == nullptr) return GRAPH_FAILED;
  ++used.edits;
  found->attributes[name.GetString()] = std::move(given);
  return GRAPH_SUCCESS;
}

}  // namespace

GNode::GNode() : impl_(std::make_shared<NodeImpl>()) {}

graphStatus GNode::GetName(AscendString& name) const { return get_text(*this, &ge_double::node::name, name); }
graphStatus GNode::GetType(AscendString& type) const { return get_text(*this, &ge_double::node::type, type); }

// Ports and edges.

size_t GNode::GetInputsSize() const {
  const ge_double::node* const found = called_on(*this);
  if (found == nullptr) return GRAPH_FAILED;
  return static_cast<size_t>(
      std::ranges::count_if(found->inputs, &ge_double::descriptor::is_valid, &ge_double::port::type));
}
size_t GNode::GetOutputsSize() const {
  const ge_double::node* const found = called_on(*this);
  return found != nullptr ? found->outputs.size() : GRAPH_FAILED;
}

graphStatus GNode::GetInputIndexByName(const AscendString& name, int32_t& index) {
  return get_index(*this, &ge_double::node::inputs, name, index);
}
graphStatus GNode::GetOutputIndexByName(const AscendString& name, int32_t& index) {
  return get_index(*this, &ge_double::node::outputs, name, index);
}

std::pair<GNodePtr, int32_t> GNode::GetInDataNodesAndPortIndexs(const int32_t index) const {
  const ge_double::port* const input = port_of(*this, &ge_double::node::inputs, index);
  if (input == nullptr || input->peers.empty()) return {nullptr, 255};
  return {new_handle(input->peers[0].first), input->peers[0].second};
}

std::vector<std::pair<GNodePtr, int32_t>> GNode::GetOutDataNodesAndPortIndexs(const int32_t index) const {
  std::vector<std::pair<GNodePtr, int32_t>> readers;
  if (const ge_double::port* const output = port_of(*this, &ge_double::node::outputs, index)) {
    for (const auto& [reader, input] : output->peers) readers.emplace_back(new_handle(reader), input);
  }
  return readers;
}

std::vector<GNodePtr> GNode::GetInControlNodes() const {
  std::vector<GNodePtr> earlier;
  if (const ge_double::node* const found = called_on(*this)) {
    for (ge_double::node* const from : found->control_inputs) earlier.push_back(new_handle(from));
  }
  return earlier;
}

graphStatus GNode::GetSubgraph(uint32_t index, GraphPtr& graph) const {
  const ge_double::node* const found = called_on(*this);
  if (found == nullptr || index >= found->subgraphs.size()) {
    ++used.errors;
    return GRAPH_FAILED;
  }
  graph = std::make_shared<Graph>(*found->subgraphs[index]);
  return GRAPH_SUCCESS;
}

// Descriptors.

graphStatus GNode::GetInputDesc(const int32_t index, TensorDesc& tensor_desc) const {
  const ge_double::port* const input = port_of(*this, &ge_double::node::inputs, index);
  if (input == nullptr || !input->type.is_valid()) return GRAPH_FAILED;
  TensorAdapter::contents(tensor_desc) = input->type;
  return GRAPH_SUCCESS;
}
graphStatus GNode::GetOutputDesc(const int32_t index, TensorDesc& tensor_desc) const {
  const ge_double::port* const output = port_of(*this, &ge_double::node::outputs, index);
  if (output == nullptr) return GRAPH_FAILED;
  TensorAdapter::contents(tensor_desc) = output->type;
  return GRAPH_SUCCESS;
}
graphStatus GNode::UpdateInputDesc(const int32_t index, const TensorDesc& tensor_desc) {
  return update(port_of(*this, &ge_double::node::inputs, index), tensor_desc);
}
graphStatus GNode::UpdateOutputDesc(const int32_t index, const TensorDesc& tensor_desc) {
  return update(port_of(*this, &ge_double::node::outputs, index), tensor_desc);
}

// Attributes.

bool GNode::HasAttr(const AscendString& name) { return find_value(*this, name) != nullptr; }

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define GE_DOUBLE_PLAIN_ATTRIBUTE(Type)                                                                           \
  graphStatus GNode::GetAttr(const AscendString& name, Type& held) const { return get_value(*this, name, held); } \
  graphStatus GNode::SetAttr(const AscendString& name, Type& held) const { return set_value(*this, name, held); }
// NOLINTEND(bugprone-macro-parentheses)
GE_DOUBLE_PLAIN_ATTRIBUTE(bool)
GE_DOUBLE_PLAIN_ATTRIBUTE(int64_t)
GE_DOUBLE_PLAIN_ATTRIBUTE(float)
GE_DOUBLE_PLAIN_ATTRIBUTE(DataType)
GE_DOUBLE_PLAIN_ATTRIBUTE(std::vector<bool>)
GE_DOUBLE_PLAIN_ATTRIBUTE(std::vector<int64_t>)
GE_DOUBLE_PLAIN_ATTRIBUTE(std::vector<float>)

graphStatus GNode::GetAttr(const AscendString& name, AscendString& attr_value) const {
  std::string text;
  const graphStatus status = get_value(*this, name, text);
  if (status == GRAPH_SUCCESS) attr_value = text.c_str();
  return status;
}
graphStatus GNode::SetAttr(const AscendString& name, AscendString& attr_value) const {
  return set_value(*this, name, std::string(attr_value.GetString()));
}

/// Appends.
graphStatus GNode::GetAttr(const AscendString& name, std::vector<AscendString>& attr_values) const {
  std::vector<std::string> texts;
  const graphStatus status = get_value(*this, name, texts);
  for (const std::string& text : texts) attr_values.emplace_back(text.c_str());
  return status;
}
graphStatus GNode::SetAttr(const AscendString& name, std::vector<AscendString>& attr_values) const {
  std::vector<std::string> texts;
  for (const AscendString& text : attr_values) texts.emplace_back(text.GetString());
  return set_value(*this, name, texts);
}

graphStatus GNode::GetAttr(const AscendString& name, Tensor& attr_value) const {
  Tensor copy;
  const graphStatus status = get_value(*this, name, TensorAdapter::contents(copy));
  used.copied_tensor_bytes += copy.GetSize();
  if (status == GRAPH_SUCCESS) attr_value = copy;
  return status;
}
graphStatus GNode::SetAttr(const AscendString& name, Tensor& attr_value) const {
  return set_value(*this, name, TensorAdapter::contents(attr_value));
}

graphStatus GNode::GetAttr(const AscendString& name, AttrValue& attr_value) const {
  const ge_double::value* const found = find_value(*this, name);
  if (found != nullptr) attr_value.impl->held = *found;
  return found != nullptr ? GRAPH_SUCCESS : GRAPH_FAILED;
}
graphStatus GNode::SetAttr(const AscendString& name, AttrValue& attr_value) const {
  return set_value(*this, name, std::exchange(attr_value.impl->held, {}));
}

}  // namespace ge
