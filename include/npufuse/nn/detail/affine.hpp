// A scale and a shift for each channel of a layer, and the weights that result from folding them into it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/nn/detail/common_ops.hpp>

namespace npufuse::nn::detail::linear {

using common_ops::integers;

/// Where a layer's input or output channels lie in its weight: along axis 0, or along axis 1 within each group of axis
/// 0.
struct channels {
  bool along_axis_1 = false;
  std::int64_t groups = 1;

  /// The channel of the weights whose first two indices are `i` and `j`.
  std::size_t at(const integers& shape, std::int64_t i, std::int64_t j) const {
    return static_cast<std::size_t>(along_axis_1 ? i / (shape[0] / groups) * shape[1] + j : i);
  }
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

  affine(numbers factor, numbers term) : factor_(std::move(factor)), term_(std::move(term)) {}

  const numbers& factors() const { return factor_; }
  const numbers& terms() const { return term_; }
  bool scales() const {
    return std::ranges::any_of(factor_, [](double one) { return one != 1; });
  }
  bool shifts() const {
    return std::ranges::any_of(term_, [](double one) { return one != 0; });
  }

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
        const std::size_t c = layout.at(shape, i, j);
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
  static std::optional<tensor> finite(element_type element, const integers& shape, const numbers& values) {
    double largest = 0;
    for (const double one : values) largest = std::isnan(one) ? HUGE_VAL : std::max(largest, std::abs(one));
    if (!is_floating(element) || !std::isfinite(*tensor::scalar(element, largest).number())) return std::nullopt;
    return tensor::from_numbers(element, shape, values);
  }

  numbers factor_;
  numbers term_;
};

}  // namespace npufuse::nn::detail::linear
