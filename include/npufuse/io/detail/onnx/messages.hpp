// Parsing an ONNX file, saying why one does not parse, and walking its messages.
#pragma once

#include <google/protobuf/arena.h>
#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/io/files.hpp>

namespace npufuse::detail::onnx_io {

/// How deep If, Loop and Scan bodies may nest.
inline constexpr int max_onnx_nesting = 64;
/// How many bodies a model may have in all.
inline constexpr std::size_t max_onnx_bodies = 50'000;
/// How many attributes one node may have.
inline constexpr int max_onnx_attributes = 1024;

using ::google::protobuf::Arena;
using ::google::protobuf::RepeatedPtrField;
using ::ONNX_NAMESPACE::AttributeProto;
using ::ONNX_NAMESPACE::FunctionProto;
using ::ONNX_NAMESPACE::GraphProto;
using ::ONNX_NAMESPACE::ModelProto;
using ::ONNX_NAMESPACE::NodeProto;
using ::ONNX_NAMESPACE::SparseTensorProto;
using ::ONNX_NAMESPACE::TensorProto;
using ::ONNX_NAMESPACE::TypeProto;
using ::ONNX_NAMESPACE::ValueInfoProto;

/// The one spelling that puts a message's fields on the arena in both old and new protobuf.
template <std::default_initializable Message>
Message& create(Arena& arena) {
  return *Message::default_instance().New(&arena);
}

/// Lists `message` without copying it. `field` must be on an arena, and must not be used to change the message.
template <std::default_initializable Message>
void borrow(RepeatedPtrField<Message>& field, const Message& message) {
  field.UnsafeArenaAddAllocated(const_cast<Message*>(&message));
}

/// In the order of `ir::graph::bodies`.
template <std::invocable<const AttributeProto&, const GraphProto&> Visit>
void for_each_body(const NodeProto& node, Visit visit) {
  for (const AttributeProto& entry : node.attribute()) {
    if (entry.has_g()) visit(entry, entry.g());
    for (const GraphProto& body : entry.graphs()) visit(entry, body);
  }
}

/// A name as messages show it: quoted, printable and not too long.
inline std::string shown(std::string_view name) {
  constexpr std::size_t limit = 200;
  return detail::quoted(name.substr(0, limit)).append(name.size() > limit ? "..." : "");
}

inline std::string place_of(const NodeProto& node) {
  std::string place = printable(std::string_view(node.op_type()).substr(0, 80)).append(" node");
  if (!node.name().empty()) return place.append(" ").append(shown(node.name()));
  return node.output().empty() ? place : place.append(" with the result ").append(shown(node.output(0)));
}

inline std::string place_of(const FunctionProto& function) { return "function " + shown(function.name()); }

/// Of the bodies around a fault, so that its message stays short.
inline constexpr std::size_t most_bodies_named = 3;

/// Visits all nodes and tensors, in bodies, functions and training graphs too.
class message_walk {
 public:
  virtual ~message_walk() = default;

  void walk(const ModelProto& model) {
    walk(model.graph());
    for (const FunctionProto& function : model.functions()) {
      function_ = &function;
      walk(function.node());
    }
    function_ = nullptr;
    for (const auto& training : model.training_info()) {
      walk(training.initialization());
      walk(training.algorithm());
    }
  }

 protected:
  /// The function and the outermost bodies that the walk is in, as the start of a message.
  std::string place() const {
    std::string text = function_ != nullptr ? place_of(*function_) + ": " : "";
    for (std::size_t i = 0; i < std::min(bodies_.size(), most_bodies_named); ++i)
      text.append(place_of(*bodies_[i].first)).append(": in ").append(shown(bodies_[i].second->name())).append(": ");
    return text;
  }

 private:
  virtual void on_graph(const GraphProto&) {}
  virtual void on_node(const NodeProto&) {}
  /// `holder` is null for an initializer.
  virtual void on_tensor(const TensorProto&, const NodeProto* /*holder*/) {}

  void walk(const SparseTensorProto& sparse, const NodeProto* holder) {
    if (sparse.has_values()) on_tensor(sparse.values(), holder);
    if (sparse.has_indices()) on_tensor(sparse.indices(), holder);
  }
  void walk(const GraphProto& graph) {
    on_graph(graph);
    for (const TensorProto& stored : graph.initializer()) on_tensor(stored, nullptr);
    for (const SparseTensorProto& sparse : graph.sparse_initializer()) walk(sparse, nullptr);
    walk(graph.node());
  }
  void walk(const RepeatedPtrField<NodeProto>& nodes) {
    for (const NodeProto& node : nodes) {
      on_node(node);
      for (const AttributeProto& entry : node.attribute()) {
        if (entry.has_t()) on_tensor(entry.t(), &node);
        for (const TensorProto& stored : entry.tensors()) on_tensor(stored, &node);
        walk(entry.sparse_tensor(), &node);
        for (const SparseTensorProto& sparse : entry.sparse_tensors()) walk(sparse, &node);
      }
      for_each_body(node, [&](const AttributeProto& entry, const GraphProto& body) {
        bodies_.emplace_back(&node, &entry);
        walk(body);
        bodies_.pop_back();
      });
    }
  }

  const FunctionProto* function_ = nullptr;
  std::vector<std::pair<const NodeProto*, const AttributeProto*>> bodies_;
};

inline error too_deep() {
  return {"bodies nest deeper than the limit of " + std::to_string(max_onnx_nesting) + " levels"};
}

/// Protobuf does not say why parsing failed. This follows model, graph, node, attribute, graph, ... to find out.
inline std::optional<error> find_damage(google::protobuf::io::CodedInputStream& input, int end, int level) {
  if (level > 3 * (max_onnx_nesting + 1)) return too_deep();
  while (input.CurrentPosition() < end) {
    const std::string start = std::to_string(input.CurrentPosition());
    const std::uint32_t tag = input.ReadTag();
    const std::uint32_t field = tag >> 3U;
    const std::uint32_t wire_type = tag & 7U;
    std::uint64_t size = wire_type == 1 ? 8 : 4;
    const bool readable = wire_type == 0 || wire_type == 2 ? input.ReadVarint64(&size) : wire_type % 4 == 1;
    const int left = end - input.CurrentPosition();
    if (field == 0 || !readable || left < 0) return error{"is damaged or not ONNX: no valid field at byte " + start};
    if (wire_type == 0) continue;
    if (size > static_cast<std::uint64_t>(left)) {
      return error{"is truncated or damaged: the field at byte " + start + " needs " + std::to_string(size) +
                   " bytes, but only " + std::to_string(left) + " follow"};
    }
    constexpr std::uint32_t nested_field[] = {AttributeProto::kGFieldNumber, GraphProto::kNodeFieldNumber,
                                              NodeProto::kAttributeFieldNumber};
    if (wire_type != 2 ||
        field != (level == 0 ? std::uint32_t{ModelProto::kGraphFieldNumber} : nested_field[level % 3])) {
      if (!input.Skip(static_cast<int>(size))) break;
    } else if (auto found = find_damage(input, input.CurrentPosition() + static_cast<int>(size), level + 1)) {
      return found;
    }
  }
  return std::nullopt;
}

inline bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes.substr(0, 256),
                             [](unsigned char byte) { return byte >= ' ' || (byte >= '\t' && byte <= '\r'); });
}

inline result<ModelProto*> parse_model(std::string_view bytes, Arena& arena) {
  if (bytes.size() > max_file_size) return error{"is larger than protobuf's limit of 2 GiB"};
  const auto* const data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  const auto size = static_cast<int>(bytes.size());
  google::protobuf::io::CodedInputStream input(data, size);
  input.SetRecursionLimit(3 * max_onnx_nesting + 32);  // three messages a body, and room for types
  ModelProto& model = create<ModelProto>(arena);
  if (!model.ParseFromCodedStream(&input) || !input.ConsumedEntireMessage()) {
    if (is_text(bytes)) return error{"is text, but no GE dump; ONNX models are read in their binary form only"};
    google::protobuf::io::CodedInputStream again(data, size);
    return find_damage(again, size, 0).value_or(error{"is damaged: a tensor, type or function cannot be parsed"});
  }
  if (!model.has_graph()) return error{"is not an ONNX model, or is truncated: it holds no graph"};
  if (model.ir_version() <= 0) return error{"is not an ONNX model: it has no ir_version"};
  if (model.ir_version() >= 3 && model.opset_import().empty()) {
    return error{"is truncated or damaged: the model has no opset_import"};
  }
  return &model;
}

}  // namespace npufuse::detail::onnx_io
