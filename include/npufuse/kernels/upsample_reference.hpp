// Nearest 2-D upsampling, and the plain form of its gradient that the faster forms are compared with.
//
//   const upsample_arguments twice{.input = {2, 2}, .output = {4, 4}};
//   const auto forward = upsample_nearest2d<float>(x, y, twice);
//   const auto backward = reference::upsample_nearest2d_grad<float>(grad_y, grad_x, twice);
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/kernels/elements.hpp>
#include <npufuse/kernels/nearest_index.hpp>
#include <npufuse/kernels/upsample_arguments.hpp>

namespace npufuse::detail {

/// The devices add in float32, so that is part of the definition of the gradient.
template <kernels::reference_float T>
using gradient_sum = std::conditional_t<std::same_as<T, double>, double, float>;

/// Calls `visit(row, column)` in row-major order.
template <std::invocable<std::int64_t, std::int64_t> Visit>
void for_each_pixel(kernels::extent2d size, Visit visit) {
  for (std::int64_t row = 0; row < size.height; ++row) {
    for (std::int64_t column = 0; column < size.width; ++column) visit(row, column);
  }
}

inline std::vector<std::int64_t> source_indices(const kernels::nearest_axis& axis) {
  std::vector<std::int64_t> sources;
  for (std::int64_t o = 0; o < axis.output; ++o) sources.push_back(kernels::source_index(axis, o));
  return sources;
}

/// One element of the gradient under the window rule.
template <kernels::reference_float T>
T window_sum(std::span<const T> grad_output, const kernels::upsample_arguments& a, std::int64_t plane, std::int64_t ih,
             std::int64_t iw) {
  const std::int64_t bottom = kernels::window_start(a.rows(), ih + 1);
  const std::int64_t left = kernels::window_start(a.columns(), iw);
  const std::int64_t right = kernels::window_start(a.columns(), iw + 1);
  gradient_sum<T> sum = 0;
  for (std::int64_t oh = kernels::window_start(a.rows(), ih); oh < bottom; ++oh) {
    for (std::int64_t ow = left; ow < right; ++ow) {
      sum += element_at(grad_output, pixel_index(a, a.output, plane, oh, ow));
    }
  }
  return T{sum};
}

}  // namespace npufuse::detail

namespace npufuse::kernels {

/// The forward op. It only copies, so it takes any element type. On an error nothing is written.
template <std::copyable T>
result<> upsample_nearest2d(input_span<T> x, std::span<T> y, const upsample_arguments& a) {
  using namespace npufuse::detail;
  if (auto valid = check_upsample(a); !valid) return valid;
  if (auto valid = check_operands({{"x", x, image_shape(a, a.input)}, {"y", y, image_shape(a, a.output)}}); !valid) {
    return valid;
  }
  const auto rows = source_indices(a.rows());
  const auto columns = source_indices(a.columns());
  for (std::int64_t plane = 0; plane < a.batch * a.channels; ++plane) {
    for_each_pixel(a.output, [&](std::int64_t oh, std::int64_t ow) {
      element_at(y, pixel_index(a, a.output, plane, oh, ow)) =
          element_at(x, pixel_index(a, a.input, plane, element_at(rows, oh), element_at(columns, ow)));
    });
  }
  return {};
}

namespace reference {

/// Computes either `gradient_rule` by its definition: a sum from zero in row-major order, rounded once. On an error
/// nothing is written.
template <reference_float T>
result<> upsample_nearest2d_grad(input_span<T> grad_output, std::span<T> grad_input, const upsample_arguments& a) {
  using namespace npufuse::detail;
  if (auto valid = check_upsample_grad(grad_output, grad_input, a); !valid) return valid;
  const bool adjoint = a.rule == gradient_rule::adjoint;
  std::vector<gradient_sum<T>> sums;
  for (std::int64_t plane = 0; plane < a.batch * a.channels; ++plane) {
    if (adjoint) {
      sums.assign(static_cast<std::size_t>(a.input.height * a.input.width), 0);
      for_each_pixel(a.output, [&](std::int64_t oh, std::int64_t ow) {
        element_at(sums, source_index(a.rows(), oh) * a.input.width + source_index(a.columns(), ow)) +=
            element_at(grad_output, pixel_index(a, a.output, plane, oh, ow));
      });
    }
    for_each_pixel(a.input, [&](std::int64_t ih, std::int64_t iw) {
      element_at(grad_input, pixel_index(a, a.input, plane, ih, iw)) =
          adjoint ? T{element_at(sums, ih * a.input.width + iw)} : window_sum(grad_output, a, plane, ih, iw);
    });
  }
  return {};
}

}  // namespace reference

}  // namespace npufuse::kernels
