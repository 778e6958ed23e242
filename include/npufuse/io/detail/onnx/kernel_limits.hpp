// The standard nodes that are valid, but that runtimes refuse or compute less exactly than the nodes that they replace.
// Such a node is saved as its body.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>

#include <npufuse/io/detail/onnx/opsets.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail::onnx_io {

/// The dims that may be 0 although no dynamic dim of an input is, such as the length of what a Compress selects.
class possibly_empty_dims {
 public:
  /// With no graph, only a static 0 counts.
  explicit possibly_empty_dims(const ir::graph* top = nullptr) : unread_(top) {}

  bool has_one_of(std::span<const dim> extents) {
    if (unread_ != nullptr) read(*std::exchange(unread_, nullptr));
    return std::ranges::any_of(extents, [&](dim extent) {
      const auto found = extent.is_symbol() ? symbols_.find(extent.symbol_id()) : symbols_.end();
      return extent == 0 || (found != symbols_.end() && found->second);
    });
  }
  bool has_one_of(const tensor_type& type) { return type.shape && has_one_of(*type.shape); }

 private:
  /// A symbol is judged by the node in whose result it first appears.
  void read(const ir::graph& g) {
    for (const ir::value input : g.inputs()) note(g.type_of(input), g.parent() != nullptr);
    for (const ir::node n : g.nodes()) {
      for (const auto& body : g.bodies(n)) read(*body);
      const bool may_be_empty =
          g.definition(n) == nullptr || !g.bodies(n).empty() ||
          is_one_of(g.op_name(n), {"Compress", "ConstantOfShape", "Expand", "NonMaxSuppression", "NonZero", "OneHot",
                                   "Pad", "Range", "Resize", "Slice", "Split", "Tile", "TopK"}) ||
          std::ranges::any_of(g.inputs(n), [&](ir::value input) { return passes_emptiness_on(g, input); });
      for (const ir::value v : g.outputs(n)) note(g.type_of(v), may_be_empty);
    }
  }

  /// Of a value of unknown rank nothing can be told.
  bool passes_emptiness_on(const ir::graph& g, ir::value input) {
    return !input.is_absent() && (!g.type_of(input).shape || has_one_of(g.type_of(input)));
  }

  void note(const tensor_type& type, bool may_be_empty) {
    for (const dim extent : type.shape ? *type.shape : std::span<const dim>{}) {
      if (extent.is_symbol()) symbols_.try_emplace(extent.symbol_id(), may_be_empty);
    }
  }

  const ir::graph* unread_;
  std::unordered_map<std::uint32_t, bool> symbols_;  // whether each may be 0
};

/// The limits are those of ONNX Runtime 1.32.
inline bool is_beyond_kernels(const ir::op_call& node, int opset, possibly_empty_dims& empty) {
  // Attributes such as Attention's scale are float32, and so are the constants in ONNX's own bodies.
  if (node.type(0).element == element_type::float64) return true;
  const std::string& op = node.definition.name;
  if (op == "Swish") return opset > 24;  // it has no kernel, and its body is found only at opset 24
  if (op == "Attention") {
    return empty.has_one_of(node.type(0)) || empty.has_one_of(node.type(1)) || empty.has_one_of(node.type(2));
  }
  if (op != "LayerNormalization" && op != "RMSNormalization") return false;
  // The kernels take an empty batch, but no empty row.
  const dims shape = node.type(0).shape.value_or(dims{});
  const std::int64_t axis = node["axis"].as_int().value_or(-1);
  const std::int64_t first = std::clamp<std::int64_t>(axis < 0 ? axis + std::ssize(shape) : axis, 0, std::ssize(shape));
  return empty.has_one_of(std::span(shape).subspan(static_cast<std::size_t>(first))) || empty.has_one_of(node.type(1));
}

}  // namespace npufuse::detail::onnx_io
