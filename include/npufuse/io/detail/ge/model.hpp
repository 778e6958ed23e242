// A GE dump or live graph as it was read, which the built-in graph refers to, and how its descriptors become types.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/io/detail/ge/dialect.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

/// Put before a GE type whose name npufuse uses for a different op, as in `ge::Transpose`.
inline constexpr std::string_view ge_prefix = "ge::";
/// A "view": a node that passes its input on under another type. It stands before a reader whose input descriptor
/// conflicts with the producer's output descriptor, since a value has only one type. It is never saved.
inline constexpr std::string_view ge_view_op = "npufuse::InputDescriptor";
/// A node that holds the subgraphs whose parent the file does not name. It is never saved.
inline constexpr std::string_view ge_holder_op = "npufuse::Subgraphs";
inline constexpr std::string_view ge_origins_attribute = "_datadump_original_op_names";
/// Records the input's dump level on new nodes. The reader infers the level from the strings and constants that it
/// finds, so those of new nodes would otherwise make the dump seem more complete than it is.
inline constexpr std::string_view ge_level_attribute = "_npufuse_dump_level";

/// Matched nodes must agree on these, and new nodes inherit them.
inline constexpr std::string_view ge_placement_attributes[] = {
    "_user_stream_label", "_super_kernel_scope", "_super_kernel_options", "_op_aicore_num",
    "_op_vectorcore_num", "_deterministic",      "_deterministic_level"};
/// With these GE marks a node that its own passes must not remove or fold: for instance, an Identity that is a copy to
/// resolve a memory conflict. The second two count even when they are false.
inline constexpr std::string_view ge_protecting_flags[] = {"_cannot_be_deleted", "_do_not_constant_folding"};
inline constexpr std::string_view ge_protecting_marks[] = {"no_need_constant_folding", "_is_inserted_by_cann"};

inline bool is_ge_constant(std::string_view type) { return type == "Const" || type == "Constant"; }

inline bool is_made_by_npufuse(const ge_op& op) { return op.find(ge_level_attribute) != nullptr; }

inline bool is_ge_protected(const ge_op& op) {
  const auto is_there = [&](std::string_view name) { return op.find(name) != nullptr; };
  const auto is_set = [&](std::string_view name) { return is_there(name) && op.value_of(name).as_int() != 0; };
  return std::ranges::any_of(ge_protecting_flags, is_set) || std::ranges::any_of(ge_protecting_marks, is_there);
}

/// The definition for each GE type that has one.
using ge_definitions = std::map<std::string_view, const ir::op_definition*>;

inline ge_definitions by_ge_type(const ir::op_set* ops) {
  ge_definitions found;
  if (ops == nullptr) return found;
  for (const auto& [name, definition] : *ops) {
    if (definition.ge_name == name) found[name] = &definition;
    if (!definition.ge_name.empty()) found.emplace(definition.ge_name, &definition);
  }
  return found;
}

/// The GE type of one of our ops; empty if GE has none.
inline std::string_view ge_type_name(const ir::op_set* ops, std::string_view name) {
  if (is_ge_constant(name)) return "Const";
  if (name.starts_with(ge_prefix)) return name.substr(ge_prefix.size());
  const ir::op_definition* const definition = ops != nullptr ? ops->find(name) : nullptr;
  return definition != nullptr ? std::string_view(definition->ge_name) : std::string_view();
}

inline const std::string& ge_attribute_name(const ir::attribute_definition& declared) {
  return declared.ge_name.empty() ? declared.name : declared.ge_name;
}

/// Where an operand comes from. Nodes are numbered from 0 within their graph.
struct ge_edge {
  std::size_t node = 0;
  std::size_t port = 0;
};

/// An op of the file, with the attributes and types that the reader gave its node. The writer compares the node with
/// these to find what has changed.
struct ge_node {
  ge_op op;
  std::vector<named_attribute> attributes{};
  std::array<std::vector<tensor_type>, 2> types{};
  /// The number of data inputs, unconnected ones included.
  std::size_t input_ports = 0;
  std::vector<int> read_ports{};
  /// The data inputs up to the last connected one, and the control inputs.
  std::vector<std::optional<ge_edge>> operands{};
  std::vector<std::size_t> control{};
};

struct ge_graph {
  std::string name;
  /// Its nodes in `ge_model::nodes`.
  std::size_t first = 0;
  std::size_t end = 0;
  /// Null in a live graph.
  const text_field* source = nullptr;
  bool in_order = true;
  /// For each `output` field, its place in the graph's outputs; none if it names nothing that has a value.
  std::vector<std::optional<std::size_t>> outputs{};
};

struct ge_model {
  /// A live graph has neither of these two.
  text_field text;
  std::unique_ptr<const ge_dialect> dialect;
  ge_context context;
  /// `ir::graph::source_of` is the index here plus one.
  std::vector<ge_node> nodes;
  std::vector<ge_graph> graphs;
  std::map<std::string, std::size_t, std::less<>> subgraph_by_name;
  int level = 3;
  bool lost_constants = false;
  std::vector<std::string> warnings;

  std::span<const ge_node> nodes_of(const ge_graph& graph) const {
    return std::span(nodes).subspan(graph.first, graph.end - graph.first);
  }
  /// Null for a node that is not from the file.
  const ge_node* source_of(const ir::graph& g, ir::node n) const {
    return g.source_of(n) == 0 ? nullptr : &nodes[g.source_of(n) - 1];
  }
  /// The nodes of the file that the new node `n` stands for, in the file's order.
  std::vector<const ge_node*> origins_of(const ir::graph& g, ir::node n) const {
    std::vector<const ge_node*> found;
    for (const ir::node origin : g.origins(n)) {
      if (const ge_node* const source = source_of(g, origin)) found.push_back(source);
    }
    return found;
  }
};

/// Puts output ports in the order that GE lists them: each once, ascending, with -1 (control) last.
inline void sort_read_ports(std::vector<int>& ports) {
  std::ranges::sort(ports, {}, [](int port) { return static_cast<unsigned>(port); });
  ports.erase(std::unique(ports.begin(), ports.end()), ports.end());
}

inline std::optional<dims> ge_dims(const std::optional<tensor::extents>& shape) {
  if (!shape || std::ranges::count(*shape, -2) != 0) return std::nullopt;
  return dims(shape->begin(), shape->end());
}

/// The type that a descriptor states. GE writes an unset shape as it writes a scalar's, so an empty shape counts as
/// unknown unless `trust_scalars`.
inline tensor_type ge_type(const ge_descriptor& port, bool trust_scalars, ge_context& context) {
  const auto layout = [](const std::string& name) {
    return name == "RESERVED" || name == "FORMAT_RESERVED" ? std::string() : name;
  };
  tensor_type type{context.element(port.dtype), ge_dims(port.shape), layout(port.layout), layout(port.origin_layout)};
  if (type.rank() == 0 && (!trust_scalars || type.element == element_type::unknown)) {
    // A descriptor that nobody has set says float32 and ND.
    type.shape.reset();
    if (type.element == element_type::float32) type.element = element_type::unknown;
    if (type.format == "ND") type.format.clear();
  }
  if (type.format.empty() && type.origin_format != "ND") type.format = type.origin_format;
  if (type.format.empty() || type.origin_format == type.format) type.origin_format.clear();
  const auto origin = ge_dims(port.origin_shape);
  if (origin && !origin->empty() && origin != type.shape) (type.shape ? type.origin_shape : type.shape) = origin;
  return type;
}

/// The descriptor for a type. `like`, if given, is an older descriptor of the same tensor; what a type cannot express
/// is taken from it.
inline ge_descriptor ge_descriptor_of(const tensor_type& type, const ge_descriptor* like, const ge_context& context) {
  const auto extents = [](const std::optional<dims>& shape) {
    tensor::extents sizes(shape ? 0 : 1, -2);
    for (std::size_t i = 0; shape && i < shape->size(); ++i) sizes.push_back((*shape)[i].size());
    return sizes;
  };
  ge_descriptor port{context.dtype(type.element), extents(type.shape), type.format.empty() ? "ND" : type.format};
  const bool same_dtype = like != nullptr && ge_context::native_dtype(like->dtype) == port.dtype;
  const bool keep_origin = same_dtype && like->origin_dtype.starts_with("DT_") && like->origin_dtype != "DT_UNDEFINED";
  port.origin_dtype = keep_origin ? like->origin_dtype : port.dtype;
  port.origin_shape = extents(type.origin_shape ? type.origin_shape : type.shape);
  port.origin_layout = type.origin_format.empty() ? port.layout : type.origin_format;
  if (!same_dtype || like->shape != port.shape) return port;
  port.source = like->source;
  port.live_source = like->live_source;
  // A type without a layout, such as a folded constant's, leaves the data arranged as it was.
  if (type.format.empty() && !like->layout.empty()) {
    port.layout = like->layout;
    port.origin_layout = like->origin_layout.empty() ? like->layout : like->origin_layout;
    if (like->origin_shape && !like->origin_shape->empty()) port.origin_shape = like->origin_shape;
  }
  return port;
}

/// Whether `layout` says how to read a tensor of this rank. ND does not, nor does the NCHW that GE also puts on vectors
/// and scalars.
inline bool is_telling_layout(const std::string& layout, std::optional<std::size_t> rank) {
  if (layout.empty() || layout == "ND") return false;
  const bool names_axes = layout.find_first_not_of("NCDHW") == std::string::npos;
  return !names_axes || rank.value_or(layout.size()) == layout.size();
}

/// Whether two descriptors cannot be of one tensor.
inline bool ge_conflict(const tensor_type& a, const tensor_type& b) {
  const auto differ = [](const std::string& left, const std::string& right, std::optional<std::size_t> rank) {
    return left != right && is_telling_layout(left, rank) && is_telling_layout(right, rank);
  };
  const auto origin = [](const tensor_type& type) -> const std::string& {
    return type.origin_format.empty() ? type.format : type.origin_format;
  };
  const auto rank = a.shape ? a.rank() : b.rank();
  return contradict(a, b) || differ(a.format, b.format, rank) ||
         differ(origin(a), origin(b), a.origin_shape ? a.origin_shape->size() : rank);
}

/// `known`, with what it leaves open taken from `more`, which does not conflict with it.
inline tensor_type ge_combined(const tensor_type& known, const tensor_type& more) {
  tensor_type type = refined(known, more);
  if (!is_telling_layout(type.format, type.rank()) && is_telling_layout(more.format, type.rank())) {
    type.format = more.format;
    type.origin_format = more.origin_format;
  } else if (type.format == more.format && type.origin_format == "ND") {
    type.origin_format = more.origin_format;
  }
  if (!type.origin_shape && type.format == more.format) type.origin_shape = more.origin_shape;
  return type;
}

}  // namespace npufuse::detail
