// The programs that a saved ONNX model can be made for, each as a table of the fused ops that it runs well.
//
//   const auto chosen = (*file)->set_target(io::onnxruntime_target);
#pragma once

#include <climits>
#include <span>
#include <string_view>

namespace npufuse::io {

/// An op that has a body, and the last opset in which a target takes it as one node.
struct target_op {
  std::string_view name;
  int last_opset = INT_MAX;
};

/// A model for a target holds no local function of ours. A fused op that the table or the opset lacks is saved as the
/// standard nodes of its body.
struct target {
  std::string_view name;
  std::span<const target_op> ops;
  /// The ops that it makes by itself from their usual spelling. Rewrites that would prevent that are not made.
  std::span<const std::string_view> own_fusions{};
};

}  // namespace npufuse::io

namespace npufuse::detail {

/// Not Attention: ONNX Runtime's quantiser takes any node of that name for its own op, which has other operands.
inline constexpr io::target_op standard_target_ops[] = {{"Gelu"}, {"HardSwish"},        {"LayerNormalization"},
                                                        {"Mish"}, {"RMSNormalization"}, {"Swish"}};

/// Those of ONNX Runtime 1.32. It has no kernel for Swish, but makes its QuickGelu of the body.
inline constexpr io::target_op onnxruntime_target_ops[] = {{"Attention", 24},      {"Gelu"}, {"HardSwish"},
                                                           {"LayerNormalization"}, {"Mish"}, {"RMSNormalization"}};
inline constexpr std::string_view onnxruntime_fusions[] = {"Attention", "EmbedLayerNormalization", "LayerNormalization",
                                                           "RMSNormalization"};

}  // namespace npufuse::detail

namespace npufuse::io {

/// For quantisers, converters and any runtime.
inline constexpr target standard_target{"standard", detail::standard_target_ops};
inline constexpr target onnxruntime_target{"onnxruntime", detail::onnxruntime_target_ops, detail::onnxruntime_fusions};

}  // namespace npufuse::io
