// What the ONNX reader leaves for the writer, so that all that the graph does not describe survives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include <range/v3/view/enumerate.hpp>

#include <npufuse/io/detail/onnx/spelling.hpp>
#include <npufuse/io/target.hpp>

namespace npufuse::detail::onnx_io {

/// The writer calls new values this and a number.
inline constexpr std::string_view new_value_prefix = "nf";

/// An entry of one of a graph's lists, and the value that it speaks of (absent if that is not of this graph).
template <std::default_initializable Message>
struct listed {
  const Message* message = nullptr;
  ir::value value{};
};

/// One graph or body. These lists, and its nodes, are taken out of its message, which is then cheap to copy.
struct scope_record {
  std::vector<listed<ValueInfoProto>> inputs;
  std::vector<listed<TensorProto>> initializers;
  std::vector<listed<SparseTensorProto>> sparse_initializers;
  std::vector<listed<ValueInfoProto>> value_info;
  /// The names of the outputs, and then of the values that other parts of the model refer to.
  std::vector<std::string_view> outputs;
  /// For each quantisation annotation, the names in it that this graph defined.
  std::vector<std::vector<std::string_view>> annotated;
  /// How many of the `ir::graph`'s inputs came from the file.
  std::size_t input_count = 0;
};

/// Where a node came from.
struct node_record {
  enum kind_type : std::uint8_t {
    added,        ///< not from the file
    node,         ///< from `message`
    initializer,  ///< a Constant for an initializer
    operand,      ///< a Constant for an attribute that later opsets take as an input
  };
  kind_type kind = added;
  const NodeProto* message = nullptr;
  /// Its attributes in the graph when it was read, and then those that became operands.
  attribute_list as_read{};
  std::vector<const scope_record*> bodies{};
};

/// Changes when a node is added or erased, in any body.
struct graph_counts {
  explicit graph_counts(const ir::graph& g) { count(g); }
  friend bool operator==(const graph_counts&, const graph_counts&) = default;

 private:
  void count(const ir::graph& g) {
    ids_ += g.id_bound();
    for (const ir::node n : g.nodes()) {
      ++nodes_;
      for (const auto& body : g.bodies(n)) count(*body);
    }
  }

  std::size_t ids_ = 0;
  std::size_t nodes_ = 0;
};

struct model_source {
  std::shared_ptr<model_store> store = std::make_shared<model_store>();
  const ModelProto* model = nullptr;
  /// Of the default domain; 0 if that is not imported.
  int opset = 0;
  /// The main graph's is the first.
  std::deque<scope_record> scopes;
  /// By `ir::graph::source_of`.
  std::deque<node_record> nodes = std::deque<node_record>(1);
  /// The file's names that start with `new_value_prefix`.
  std::unordered_set<std::string_view> reserved_names;
  /// Our own functions that the graph called, as `domain::Type`.
  std::unordered_set<std::string> called_functions;
  std::optional<graph_counts> as_read;
  /// Whether the declared shapes contradict the inputs'.
  bool is_stale = false;
  /// Whether the user has fixed dims of the inputs, so that the declarations are to state the numbers.
  bool has_fixed_inputs = false;
  std::optional<io::target> target;

  const node_record& record(const ir::graph& g, ir::node n) const {
    return nodes[g.source_of(n) < nodes.size() ? g.source_of(n) : 0];
  }
};

inline std::string qualified(std::string_view domain, std::string_view type) {
  return std::string(domain).append(domain_separator).append(type);
}

/// Whether the node's attributes, and the operands that were attributes, are still as they were read.
inline bool is_as_read(const node_record& record, const ir::graph& g, ir::node n, int opset) {
  if (record.kind == node_record::added) return false;
  std::size_t count = g.attributes(n).size();
  for (const auto& [name, now] : g.attributes(n)) {
    if (!is_unchanged(find_attribute(record.as_read, name), now)) return false;
  }
  for (const auto [i, input] : ranges::views::enumerate(g.inputs(n))) {
    const ir::promoted_attribute* const operand = promoted_at(g.definition(n), i, opset);
    if (operand == nullptr || input.is_absent()) continue;
    const tensor* const now = g.constant_of(input);
    if (now == nullptr || !is_unchanged(find_attribute(record.as_read, operand->name), *now)) return false;
    ++count;
  }
  return count == record.as_read.size();
}

}  // namespace npufuse::detail::onnx_io
