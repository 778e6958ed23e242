// What the double keeps behind the `impl` pointers of GE's classes.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <graph/attr_value.h>
#include <graph/graph.h>

#include "double.hpp"

namespace ge_double {

inline usage used;

struct descriptor {
  ge::DataType dtype = ge::DT_FLOAT;
  std::vector<std::int64_t> shape{};
  ge::Format format = ge::FORMAT_ND;
  ge::Format origin_format = ge::FORMAT_ND;
  std::optional<std::vector<std::int64_t>> origin_shape{};

  bool is_valid() const { return dtype != ge::DT_UNDEFINED || format != ge::FORMAT_RESERVED; }
};

struct constant {
  descriptor type;
  std::vector<std::uint8_t> bytes;
};

/// A value of any other kind, as its text in the dump.
struct other_value {
  std::string text;
};

using value = std::variant<other_value, bool, std::int64_t, float, ge::DataType, std::string, std::vector<bool>,
                           std::vector<std::int64_t>, std::vector<float>, std::vector<std::string>, constant>;

struct node;

struct port {
  std::string name{};
  descriptor type{};
  /// The descriptor's own attributes, which a `TensorDesc` does not carry.
  std::vector<std::string> notes{};
  /// Each node and port at the other end of an edge.
  std::vector<std::pair<node*, std::int32_t>> peers{};
};

struct node : std::enable_shared_from_this<node> {
  std::string name;
  std::string type;
  std::vector<port> inputs;
  std::vector<port> outputs;
  std::vector<node*> control_inputs;
  std::vector<node*> control_outputs;
  std::map<std::string, value> attributes;
  std::vector<ge::GraphPtr> subgraphs;
};

}  // namespace ge_double

namespace ge {

class ShapeImpl {
 public:
  std::vector<std::int64_t> dims;
};
class TensorDescImpl : public ge_double::descriptor {};
class TensorImpl : public ge_double::constant {};
class AttrValueImpl {
 public:
  ge_double::value held;
};
class NodeImpl {
 public:
  std::weak_ptr<ge_double::node> held;
};
class GraphImpl {
 public:
  std::string name;
  std::list<std::shared_ptr<ge_double::node>> nodes;
};
class OperatorImpl {
 public:
  ge_double::node made;
  std::function<void(const GNode&)> set_defaults;
};

// GE's classes name these as their friends.

class NodeAdapter {
 public:
  static GNode handle_of(ge_double::node& given) {
    GNode made;
    made.impl_->held = given.weak_from_this();
    return made;
  }
  /// Null for a removed node.
  static ge_double::node* node_of(const GNode& handle) { return handle.impl_->held.lock().get(); }
};

class TensorAdapter {
 public:
  static ge_double::descriptor& contents(const TensorDesc& given) { return *given.impl; }
  static ge_double::constant& contents(const Tensor& given) { return *given.impl; }
};

class GraphUtils {
 public:
  static GraphImpl& contents(const Graph& given) { return *given.impl_; }
  static OperatorImplPtr& contents(Operator& given) { return given.operator_impl_; }
  static const OperatorImplPtr& contents(const Operator& given) { return given.operator_impl_; }
};

}  // namespace ge
