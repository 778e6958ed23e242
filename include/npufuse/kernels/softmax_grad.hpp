// The plain reference for SoftmaxGradExt: y = x2 * x1 * (grad - sum(grad * x1)), with the sum along one axis.
//
//   const auto done = softmax_grad_ext<float>(grad, softmax_output, scale, y, {.shape = {2, 32, 128}, .axis = -1});
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/kernels/elements.hpp>

namespace npufuse::kernels {

/// The shape of the data, and the axis of the sum.
struct softmax_grad_arguments {
  /// Of `grad`, `x1` and `y`.
  std::vector<std::int64_t> shape{};
  /// Negative counts from the end.
  std::int64_t axis = -1;
};

/// `x2` has one element, or as many as `grad`. Computes in double and rounds once. On an error nothing is written.
template <reference_float T>
result<> softmax_grad_ext(input_span<T> grad, input_span<T> x1, input_span<T> x2, std::span<T> y,
                          const softmax_grad_arguments& a) {
  using namespace npufuse::detail;
  const std::int64_t rank = std::ssize(a.shape);
  if (a.axis < -rank || a.axis >= rank) {
    return error{"axis " + std::to_string(a.axis) + " is not an axis of the shape " + shape_text(a.shape)};
  }
  const std::span shape(a.shape);
  const bool one_scale = x2.size() == 1;
  if (auto valid = check_operands(
          {{"grad", grad, shape}, {"x1", x1, shape}, {"x2", x2, one_scale ? shape.first(0) : shape}, {"y", y, shape}});
      !valid || y.empty()) {
    return valid;
  }
  const auto axis = static_cast<std::size_t>(a.axis < 0 ? a.axis + rank : a.axis);
  const auto step = static_cast<std::size_t>(*element_count(shape.subspan(axis + 1)));
  const std::size_t slab = step * static_cast<std::size_t>(shape[axis]);
  for (std::size_t end = slab; end <= y.size(); end += slab) {
    for (std::size_t first = end - slab; first < end - slab + step; ++first) {
      double sum = 0;
      for (std::size_t i = first; i < end; i += step) sum += static_cast<double>(grad[i]) * x1[i];
      for (std::size_t i = first; i < end; i += step) {
        y[i] = static_cast<T>((static_cast<double>(grad[i]) * x1[i] - x1[i] * sum) * x2[one_scale ? 0 : i]);
      }
    }
  }
  return {};
}

}  // namespace npufuse::kernels
