// What a convolution or a matrix product can take in: a BatchNormalization after it, and a bias.
//
//   nf::rewrite(graph, nf::rules(nn::fuse_matmul_bias, nn::fold_batch_norm));
//
// A fold makes new weights, so other readers of the old ones see no change.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/notes.hpp>
#include <npufuse/nn/detail/affine.hpp>
#include <npufuse/nn/detail/common_ops.hpp>

namespace npufuse::nn::detail::linear {

using namespace common_ops;

inline constexpr auto x = var<"x">;
inline constexpr auto y = var<"y">;
inline constexpr auto addend = var<"addend">;

/// Whether broadcasting with `other` is certain to leave a matrix as it is.
inline bool is_kept(const dims& matrix, const std::optional<dims>& other) {
  if (!other || other->size() > 2) return false;
  return std::equal(other->rbegin(), other->rend(), matrix.rbegin(),
                    [](dim own, dim kept) { return own == 1 || kept.size() > 1 || provably_equal(own, kept); });
}

// clang-format off
inline constexpr auto fuse_matmul_bias = rule<"MatMulBias">(Add(MatMul(ranked(x, 2), ranked(y, 2)), addend))
    .when("the data is floating-point", [](const auto& m) { return is_floating(m.type(y).element); })
    .when("the bias does not enlarge the product", [](const auto& m) {
      return is_kept({(*m.type(x).shape)[0], (*m.type(y).shape)[1]}, m.type(addend).shape); })
    .to(op<"Gemm">(x, y, addend));
// clang-format on

inline constexpr auto weight = named<"weight">(constant);
inline constexpr auto bias = named<"bias">(constant);
inline constexpr auto shift = named<"shift">(constant);
inline constexpr auto scale = named<"scale">(constant);
inline constexpr auto offset = named<"offset">(constant);
inline constexpr auto mean = named<"mean">(constant);
inline constexpr auto variance = named<"variance">(constant);
inline constexpr auto epsilon = attr<"epsilon">;

/// Paddle and TensorFlow add a layer's bias in a node of its own.
constexpr auto batch_norm(pattern auto of) {
  return op<"BatchNormalization">(maybe(Add(link, shift), of), scale, offset, mean, variance)
      .with(epsilon, waive<"momentum">);
}
inline constexpr auto conv = named<"layer">(op<"Conv", "ConvTranspose">(x, weight, optional(bias)).with(waive_all));
inline constexpr auto gemm = named<"layer">(op<"Gemm", "MatMul">(x, ranked(weight, 2), optional(bias)).with(waive_all));

/// Stages the layer again with the folded constants. It keeps its attributes, but for the factor of Gemm's bias.
template <host G>
operand<G> fold(const auto& m, builder<G>& b, std::string_view type, channels layout, double beta = 1) {
  const tensor old = *m.constant(weight);
  const auto floor = m[epsilon].as_float();
  auto norm = affine::of_batch_norm(*m.constant(scale), *m.constant(offset), *m.constant(mean), *m.constant(variance),
                                    floor.value_or(0));
  if (!norm || !floor) return b.decline("the statistics can be read");
  if ((m.has(bias) && !norm->add_first(*m.constant(*m.get(bias)), 2, beta)) ||
      (m.has(shift) && !norm->add_first(*m.constant(*m.get(shift)), old.shape().size(), 1))) {
    return b.decline("the bias has one number for each channel");
  }
  auto new_weight = norm->new_weight(old, layout);
  auto new_bias = norm->new_bias(old.element());
  if (!new_weight || !new_bias) return b.decline("the new weights fit their type and shape");

  std::vector<named_attribute> kept;
  graph_traits<G>::for_each_non_default(m.graph(), m.node(conv), [&](std::string_view key) {
    if (key != "beta") kept.push_back({std::string(key), graph_traits<G>::attribute_of(m.graph(), m.node(conv), key)});
  });
  return b.op(type, {m[x], b.constant(*std::move(new_weight)), b.constant(*std::move(new_bias))}, kept);
}

template <host G, pattern P>
attribute layer_attribute(const match<G, P>& m, std::string_view key) {
  return graph_traits<G>::attribute_of(m.graph(), m.node(conv), key);
}

template <npufuse::detail::fixed_string Name>
constexpr auto fold_rule(pattern auto layer) {
  // clang-format off
  return rule<Name>(batch_norm(layer))
      // Before opset 14, asking for more results is what turns training on.
      .when("the norm is not training", []<class G, class P>(const match<G, P>& m) {
        return graph_traits<G>::outputs(m.graph(), m.root()).size() == 1; })
      .when("the weight is small enough to load", [](const auto& m) { return m.constant(weight)->size() <= 1 << 24; })
      // Each fold copies the weight. A head that the levels of a feature pyramid share has about five readers.
      .when("the weight has at most 8 readers", [](const auto& m) {
        return npufuse::detail::use_count(m.graph(), m[weight], 9) <= 8; });
  // clang-format on
}

inline constexpr auto fold_into_conv = fold_rule<"ConvBatchNorm">(conv).to([]<class G>(const auto& m, builder<G>& b) {
  if (graph_traits<G>::op(m.graph(), m.node(conv)) == graph_traits<G>::find_op(m.graph(), "Conv"))
    return fold(m, b, "Conv", {});
  return fold(m, b, "ConvTranspose", {true, layer_attribute(m, "group").as_int().value_or(0)});
});

inline constexpr auto fold_into_gemm =
    fold_rule<"GemmBatchNorm">(gemm)
        .when("the data is a matrix",
              [](const auto& m) {
                // Only a Gemm has a bias, and before opset 29 it takes nothing else.
                const bool must_be = m.has(bias) && layer_attribute(m, npufuse::detail::opset_note).is_absent();
                return m.type(gemm).rank().value_or(must_be ? 2 : 0) == 2;
              })
        .to([](const auto& m, auto& b) {
          return fold(m, b, "Gemm", {layer_attribute(m, "transB").as_int().value_or(0) == 0},
                      layer_attribute(m, "beta").as_float().value_or(1));
        });

inline constexpr auto fold_batch_norm = rules(fold_into_conv, fold_into_gemm);

}  // namespace npufuse::nn::detail::linear

namespace npufuse::nn {

/// Makes Gemm from a product of matrices and a bias.
using detail::linear::fuse_matmul_bias;
/// Folds a BatchNormalization into the Conv, ConvTranspose, Gemm or MatMul before it.
using detail::linear::fold_batch_norm;

}  // namespace npufuse::nn
