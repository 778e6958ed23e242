// Attributes whose names start with `_` are notes: patterns ignore them, and ONNX models do not hold them.
#pragma once

#include <string_view>

namespace npufuse::detail {

constexpr bool is_note(std::string_view attribute_name) { return attribute_name.starts_with('_'); }

/// The opset that a node was read in, where that decides what its operands' shapes mean. A standard Attention does not
/// broadcast, and from opset 24 it pads a mask of one column. From opset 29 a Gemm takes more than matrices.
inline constexpr const char* opset_note = "_opset";

/// The rule that made a folded constant which grew the file. An ONNX model keeps it as the constant's `doc_string`, so
/// that a later run knows how much growth is left.
inline constexpr std::string_view expansion_rule = "ConstantExpansion";

}  // namespace npufuse::detail
