// What a convolution or a matrix product can take in: a BatchNormalization after it, and a bias.
//
//   nf::rewrite(graph, nf::rules(nn::fuse_matmul_bias, nn::fold_batch_norm));
//
// A fold makes new weights, so other readers of the old ones see no change.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/notes.hpp>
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

/// Where a layer's output channels lie in its weight: along axis 0, or along axis 1 within each group of axis 0.
struct channels {
  bool along_axis_1 = false;
  std::int64_t groups = 1;
};

/// What one channel's weights lose by being rounded below their type's normal range, where numbers have fewer digits.
class underflow {
 public:
  explicit underflow(element_type element)
      : precision_(element == element_type::float16    ? 0x1p-10
                   : element == element_type::bfloat16 ? 0x1p-7
                                                       : 0x1p-23),
        least_normal_(element == element_type::float16   ? 0x1p-14
                      : element == element_type::float64 ? 0x1p-1022
                                                         : 0x1p-126) {}

  /// A weight that is not meant to be 0.
  void add(double exact) {
    ++count_;
    if (std::abs(exact) >= least_normal_) return;
    const double step = least_normal_ * precision_;
    lost_ += std::min(std::abs(exact), step / 2);
    relative_loss_ += std::min(1.0, step / 2 / std::abs(exact));
  }

  /// Any trained layer has a few weights near 0, so what counts is the mean relative error. A channel that training has
  /// switched off has only such weights, but its bias hides their error for any input in float16's range.
  bool matters(double bias) const {
    return relative_loss_ > 2 * precision_ * count_ && lost_ * 0x1p16 >= precision_ * std::abs(bias);
  }

 private:
  double precision_;
  double least_normal_;
  double count_ = 0;
  double lost_ = 0;
  double relative_loss_ = 0;
};

/// `y * factor + term`, for each channel.
class affine {
 public:
  using numbers = std::vector<double>;

  static std::optional<affine> of_batch_norm(const tensor& gamma, const tensor& beta, const tensor& centre,
                                             const tensor& spread, double floor) {
    const auto read = [&](const tensor& one) {
      return one.shape() == integers{gamma.size()} ? one.numbers().value_or(numbers{}) : numbers{};
    };
    affine made{read(gamma), read(beta)};
    const numbers means = read(centre);
    const numbers variances = read(spread);
    if (made.factor_.empty() || made.term_.empty() || means.empty() || variances.empty()) return std::nullopt;
    for (std::size_t c = 0; c < means.size(); ++c) {
      made.factor_[c] /= std::sqrt(variances[c] + floor);
      made.term_[c] -= means[c] * made.factor_[c];
    }
    return made;
  }

  /// Takes in `times * added`, added to `y` first. False unless it varies along axis 1 of `rank` at most.
  bool add_first(const tensor& added, std::size_t rank, double times) {
    const integers& shape = added.shape();
    const bool varies = added.size() != 1;
    if (shape.size() > rank || (varies && std::cmp_not_equal(added.size(), term_.size()))) return false;
    if (varies && (shape.size() + 1 < rank || shape[shape.size() + 1 - rank] != added.size())) return false;
    const auto values = added.numbers();
    for (std::size_t c = 0; values && c < term_.size(); ++c) term_[c] += times * (*values)[varies ? c : 0] * factor_[c];
    return values.has_value();
  }

  std::optional<tensor> new_bias(element_type element) const { return finite(element, {std::ssize(term_)}, term_); }

  std::optional<tensor> new_weight(const tensor& old, channels layout) const {
    const integers& shape = old.shape();
    if (shape.size() < 2 || old.size() <= 0 || layout.groups <= 0 || shape[0] % layout.groups != 0) return {};
    if ((layout.along_axis_1 ? shape[1] * layout.groups : shape[0]) != std::ssize(factor_)) return {};
    auto values = old.numbers();
    if (!values) return {};
    const std::int64_t run = old.size() / shape[0] / shape[1];
    std::vector<underflow> losses(factor_.size(), underflow(old.element()));
    auto next = values->begin();
    for (std::int64_t i = 0; i < shape[0]; ++i) {
      for (std::int64_t j = 0; j < shape[1]; ++j) {
        const auto c =
            static_cast<std::size_t>(layout.along_axis_1 ? i / (shape[0] / layout.groups) * shape[1] + j : i);
        for (const auto end = next + run; next != end; ++next) {
          if (*next != 0 && factor_[c] != 0) losses[c].add(*next * factor_[c]);
          *next *= factor_[c];
        }
      }
    }
    for (std::size_t c = 0; c < losses.size(); ++c) {
      if (losses[c].matters(term_[c])) return {};
    }
    return finite(old.element(), shape, *values);
  }

 private:
  affine(numbers factor, numbers term) : factor_(std::move(factor)), term_(std::move(term)) {}

  static std::optional<tensor> finite(element_type element, const integers& shape, const numbers& values) {
    double largest = 0;
    for (const double one : values) largest = std::isnan(one) ? HUGE_VAL : std::max(largest, std::abs(one));
    if (!is_floating(element) || !std::isfinite(*tensor::scalar(element, largest).number())) return std::nullopt;
    return tensor::from_numbers(element, shape, values);
  }

  numbers factor_;
  numbers term_;
};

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
