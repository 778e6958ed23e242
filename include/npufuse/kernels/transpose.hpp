// Reordering the axes of a row-major tensor: axis `i` of the result is axis `perm[i]` of the operand.
//
//   const auto done = transpose<float>(nhwc, nchw, {.shape = {1, 8, 8, 3}, .perm = {0, 3, 1, 2}});
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/kernels/elements.hpp>

namespace npufuse::kernels {

/// `perm` names each axis once, counted from 0.
struct transpose_arguments {
  /// Of the operand.
  std::vector<std::int64_t> shape{};
  std::vector<std::int64_t> perm{};
};

/// The shape of the result; an error if `perm` is not a permutation.
inline result<std::vector<std::int64_t>> transposed_shape(const transpose_arguments& a) {
  using namespace npufuse::detail;
  std::vector<std::int64_t> shape;
  std::vector<bool> taken(a.shape.size());
  for (const std::int64_t axis : a.perm) {
    if (axis < 0 || axis >= std::ssize(a.shape) || element_at(taken, axis)) break;
    element_at(taken, axis) = true;
    shape.push_back(element_at(a.shape, axis));
  }
  if (shape.size() == a.perm.size() && shape.size() == a.shape.size()) return shape;
  return error{"perm " + shape_text(a.perm) + " must name each axis of the shape " + shape_text(a.shape) + " once"};
}

/// On an error nothing is written.
template <std::copyable T>
result<> transpose(input_span<T> x, std::span<T> y, const transpose_arguments& a) {
  using namespace npufuse::detail;
  const auto shape = transposed_shape(a);
  if (!shape) return shape.error();
  if (auto valid = check_operands({{"x", x, a.shape}, {"y", y, *shape}}); !valid || y.empty()) return valid;
  std::vector<std::int64_t> steps(a.shape.size(), 1);
  for (std::size_t axis = steps.size(); axis-- > 1;) steps[axis - 1] = steps[axis] * a.shape[axis];
  std::vector<std::int64_t> position(steps.size());
  std::int64_t from = 0;
  for (T& element : y) {
    element = element_at(x, from);
    for (std::size_t axis = position.size(); axis-- > 0;) {
      const std::int64_t step = element_at(steps, a.perm[axis]);
      from += step;
      if (++position[axis] < (*shape)[axis]) break;
      from -= step * position[axis];
      position[axis] = 0;
    }
  }
  return {};
}

}  // namespace npufuse::kernels
