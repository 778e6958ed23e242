// The decomposition of batch normalization: PyTorch's BatchNorm and ONNX's BatchNormalization, training or not.
//
//   nf::rewrite(graph, nn::decompose_batch_norm);
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include <npufuse/nn/decompositions.hpp>

namespace npufuse::detail::decomposing {

/// One node's operands, in float32, and its settings, in PyTorch's terms.
template <host G>
struct batch_norm {
  real<G> data;
  dims shape;
  std::optional<real<G>> scale, shift, running_mean, running_variance;
  bool training;
  /// The share of this batch in the running statistics.
  double update;
  double epsilon;
  /// ONNX updates the running variance with the biased variance, PyTorch with the unbiased one.
  bool is_onnx;

  /// Gives y, and the new running mean and variance.
  std::array<real<G>, 3> stage() const {
    if (!training && !(running_mean && running_variance)) {
      reject(*data.b, "inference needs the running statistics");
      return {data, data, data};
    }
    const auto axes = axes_around_channels(shape.size());
    const real<G> mean = training ? data.along("ReduceMean", axes, 0) : *running_mean;
    const real<G> centred = data - spread(mean);
    const real<G> variance = training ? (centred * centred).along("ReduceMean", axes, 0) : *running_variance;
    real<G> y = centred / spread((variance + epsilon).map("Sqrt"));
    if (scale) y = y * spread(*scale);
    if (shift) y = y + spread(*shift);
    if (!training) return {y, mean.map("Identity"), variance.map("Identity")};

    const real<G> old_mean = running_mean.value_or(data.number(0));
    const real<G> old_variance = running_variance.value_or(data.number(1));
    if (is_onnx) return {y, blend(old_mean, mean), blend(old_variance, variance)};
    if (const auto n = per_channel()) {
      if (*n == 1) reject(*data.b, "training needs more than one value for each channel");
      return {y, blend(old_mean, mean), blend(old_variance, variance * (*n / std::max(*n - 1, 1.0)))};
    }
    const real<G> elements = data.map("Size").cast(element_type::float32);
    const real<G> n = elements / mean.map("Size").cast(element_type::float32);
    const real<G> has_data = n.map("Greater", {n.number(0)});
    return {y, has_data.map("Where", {blend(old_mean, mean), old_mean}),
            has_data.map("Where", {blend(old_variance, variance * (n / (n - 1))), old_variance})};
  }

 private:
  /// Reshapes a vector with one number for each channel, so that it broadcasts along dim 1 of the data.
  real<G> spread(const real<G>& channels) const {
    std::vector<std::int64_t> axes;
    while (axes.size() + 2 < shape.size()) axes.push_back(std::ssize(axes) + 1);
    return channels.along("Unsqueeze", axes);
  }

  real<G> blend(const real<G>& old, const real<G>& fresh) const {
    const real<G> kept = old * (1 - update);
    return kept + fresh * update;
  }

  std::optional<double> per_channel() const {
    double count = 1;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (i != 1 && !shape[i].is_static()) return std::nullopt;
      if (i != 1) count *= static_cast<double>(shape[i].size());
    }
    return count;
  }
};

inline constexpr auto bias = var<"bias">;
inline constexpr auto running_mean = var<"running_mean">;
inline constexpr auto running_var = var<"running_var">;
inline constexpr auto momentum = attr<"momentum">;
inline constexpr auto epsilon = attr<"epsilon">;
inline constexpr auto normalised =
    named<"normalised">(op<"BatchNorm", "BatchNormalization">(x, optional(weight), optional(bias),
                                                              optional(running_mean), optional(running_var))
                            .with(momentum, epsilon, attr<"training">, attr<"training_mode">));

template <host G>
std::array<operand<G>, 3> stage_batch_norm(const auto& m, builder<G>& b) {
  using traits = graph_traits<G>;
  const tensor_type& type = m.type(x);
  const auto wide = [&](const std::optional<value_t<G>>& given) {
    return given ? std::optional(widen(m, b, *given)) : std::nullopt;
  };
  const real<G> data = widen(m, b, m[x]);
  if (std::ranges::count(*type.shape, dim{0}) != 0) {
    return {b.op("Identity", {m[x]}), b.op("Identity", {m.get(running_mean)}), b.op("Identity", {m.get(running_var)})};
  }
  const bool is_onnx = traits::op(m.graph(), m.root()) == traits::find_op(m.graph(), "BatchNormalization");
  // Before opset 14, asking for the statistics was what turned training on.
  const bool training = m[attr<"training">] == 1 || m[attr<"training_mode">] == 1 ||
                        (is_onnx && traits::outputs(m.graph(), m.root()).size() > 1);
  const double given = *m[momentum].as_float();
  const auto made = batch_norm<G>{data,
                                  *type.shape,
                                  wide(m.get(weight)),
                                  wide(m.get(bias)),
                                  wide(m.get(running_mean)),
                                  wide(m.get(running_var)),
                                  training,
                                  is_onnx ? 1 - given : given,
                                  *m[epsilon].as_float(),
                                  is_onnx}
                        .stage();
  const element_type statistics = m.type(m.get(running_mean).value_or(m[x])).element;
  return {made[0].narrow(type.element), made[1].narrow(statistics), made[2].narrow(statistics)};
}

template <fixed_string Name>
constexpr auto batch_norm_rule(pattern auto results) {
  return rule<Name>(results)
      .when("the rank is known, and 2 or more", infix::rank(x) > 1)
      .when("momentum, epsilon and the mode are known", [](const auto& m) {
        return m[momentum].as_float() && m[epsilon].as_float() && !m[attr<"training">].is_unknown() &&
               !m[attr<"training_mode">].is_unknown();
      });
}

inline constexpr auto without_statistics =
    where(normalised, "the node has fewer than three results", [](const auto& m) {
      using traits = graph_traits<typename std::remove_cvref_t<decltype(m)>::graph_type>;
      return traits::outputs(m.graph(), m.root()).size() < 3;
    });

inline constexpr auto batch_norm_rules = rules(
    batch_norm_rule<"DecomposeBatchNorm">(without_statistics).to([](const auto& m, auto& b) {
      return stage_batch_norm(m, b)[0];
    }),
    batch_norm_rule<"DecomposeBatchNormWithStatistics">(roots(normalised, output<1>(normalised), output<2>(normalised)))
        .to([](const auto& m, auto& b) { return stage_batch_norm(m, b); }));

}  // namespace npufuse::detail::decomposing

namespace npufuse::nn {

/// Needs a known rank of 2 or more. In training it gives the new running statistics too.
inline constexpr auto decompose_batch_norm = npufuse::detail::decomposing::batch_norm_rules;

}  // namespace npufuse::nn
