// Which ops an ONNX opset has, and how nodes are named in the graph. The linked ONNX library is not asked, because it
// may be older than the model.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <npufuse/ir/op_definition.hpp>

namespace npufuse::detail::onnx_io {

/// The opsets whose ops are understood. A model of another is passed through, with a warning.
inline constexpr int oldest_onnx_opset = 7;
inline constexpr int newest_onnx_opset = 26;

inline constexpr std::string_view own_domain = "npufuse";
inline constexpr std::string_view domain_separator = "::";

constexpr bool is_standard_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }
constexpr bool is_own_domain(std::string_view domain) {
  return domain.starts_with(own_domain) && (domain.size() == own_domain.size() || domain[own_domain.size()] == '.');
}
constexpr bool is_known_opset(std::int64_t opset) { return opset >= oldest_onnx_opset && opset <= newest_onnx_opset; }

/// The first known opset that has the standard op `type`; 0 if none does.
inline int first_opset_with(std::string_view type) {
  static constexpr std::pair<int, std::string_view> added[] = {
      {7,
       " Abs Acos Add And ArgMax ArgMin Asin Atan AveragePool BatchNormalization Cast Ceil Clip Concat Constant "
       "Conv ConvTranspose Cos DepthToSpace Div Dropout Elu Equal Exp Flatten Floor GRU Gather Gemm "
       "GlobalAveragePool GlobalLpPool GlobalMaxPool Greater HardSigmoid Hardmax Identity If "
       "InstanceNormalization LRN LSTM LeakyRelu Less Log LogSoftmax Loop LpNormalization LpPool MatMul Max "
       "MaxPool MaxRoiPool Mean Min Mul Multinomial Neg Not Or PRelu Pad Pow RNN RandomNormal RandomNormalLike "
       "RandomUniform RandomUniformLike Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax "
       "ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape Selu Shape Sigmoid Sin Size Slice "
       "Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub Sum Tan Tanh Tile TopK Transpose Unsqueeze "
       "Xor "},
      {8, " Expand Scan "},
      {9,
       " Acosh Asinh Atanh Compress ConstantOfShape Cosh Erf EyeLike IsNaN MaxUnpool MeanVarianceNormalization "
       "NonZero OneHot Shrink Sign Sinh TfIdfVectorizer Where "},
      {10,
       " ConvInteger DequantizeLinear IsInf MatMulInteger Mod NonMaxSuppression QLinearConv QLinearMatMul "
       "QuantizeLinear Resize ReverseSequence RoiAlign StringNormalizer ThresholdedRelu "},
      {11,
       " BitShift ConcatFromSequence CumSum Det DynamicQuantizeLinear GatherElements GatherND Range Round "
       "ScatterElements ScatterND SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert "
       "SequenceLength SplitToSequence Unique "},
      {12, " Celu Einsum GreaterOrEqual LessOrEqual NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss "},
      {14, " HardSwish Trilu "},
      {15, " Bernoulli CastLike Optional OptionalGetElement OptionalHasElement "},
      {16, " GridSample "},
      {17, " BlackmanWindow DFT HammingWindow HannWindow LayerNormalization MelWeightMatrix STFT SequenceMap "},
      {18, " BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad Col2Im Mish "},
      {19, " DeformConv "},
      {20, " AffineGrid Gelu ImageDecoder RegexFullMatch StringConcat StringSplit "},
      {21, " GroupNormalization "},
      {23, " Attention RMSNormalization RotaryEmbedding "},
      {24, " Swish TensorScatter "},
      {26, " BitCast CumProd "},
  };
  if (type.find(' ') != std::string_view::npos) return 0;
  const std::string word = std::string(" ").append(type).append(" ");
  for (const auto& [opset, types] : added) {
    if (types.find(word) != std::string_view::npos) return opset;
  }
  return 0;
}

/// How a file can hold an op of the graph.
enum class op_form : std::uint8_t {
  none,
  standard,  ///< as a node of the default domain
  function,  ///< as a call of a local function made from the op's body
};

inline op_form form_of(std::string_view op, const ir::op_definition* definition, int opset) {
  if (!is_known_opset(opset)) return op_form::none;
  const int since = std::max(first_opset_with(op), definition != nullptr ? definition->onnx_since : 0);
  if (since != 0 && since <= opset) return op_form::standard;
  return definition != nullptr && definition->body ? op_form::function : op_form::none;
}

}  // namespace npufuse::detail::onnx_io
