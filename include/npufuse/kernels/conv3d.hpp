// Plain references for 3-D convolution and its two gradients, in every layout.
//
//   conv3d_arguments a{.x_shape = {1, 4, 8, 8, 3}, .filter_shape = {1, 3, 3, 3, 16}, .y_shape = {1, 4, 6, 6, 16}};
//   const auto done = conv3d_backprop_input<float>(filter, out_backprop, grad_x, a);
//
// They add in double and round once. The devices' limits on strides and sizes do not apply. On an error nothing is
// written.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/kernels/conv3d_geometry.hpp>
#include <npufuse/kernels/elements.hpp>

namespace npufuse::detail {

/// The indices of one term of the convolution, `y += x * filter`.
struct conv_term {
  std::int64_t x = 0;
  std::int64_t filter = 0;
  std::int64_t y = 0;
};

/// What one spatial axis adds to the indices of each term. Terms that fall in the padding are left out.
inline std::vector<conv_term> conv_axis_terms(const conv_geometry& g, std::size_t axis) {
  std::vector<conv_term> terms;
  for (std::int64_t o = 0; o < g.y.extents[axis]; ++o) {
    for (std::int64_t k = 0; k < g.filter.extents[axis]; ++k) {
      const std::int64_t i = o * g.strides[axis] + k * g.dilations[axis] - g.pads_before[axis];
      if (i < 0 || i >= g.x.extents[axis]) continue;
      terms.push_back({i * g.x.steps[axis], k * g.filter.steps[axis], o * g.y.steps[axis]});
    }
  }
  return terms;
}

template <std::invocable<conv_term> Visit>
void for_each_conv_term(const conv_geometry& g, Visit visit) {
  const auto depths = conv_axis_terms(g, 2);
  const auto heights = conv_axis_terms(g, 3);
  const auto widths = conv_axis_terms(g, 4);
  const auto visit_volume = [&](conv_term base) {
    for (const conv_term& d : depths) {
      for (const conv_term& h : heights) {
        const conv_term row{base.x + d.x + h.x, base.filter + d.filter + h.filter, base.y + d.y + h.y};
        for (const conv_term& w : widths) visit(conv_term{row.x + w.x, row.filter + w.filter, row.y + w.y});
      }
    }
  };
  const std::int64_t group_inputs = g.filter.extents[1];
  const std::int64_t group_outputs = g.y.extents[1] / g.groups;
  for (std::int64_t n = 0; n < g.x.extents[0]; ++n) {
    for (std::int64_t co = 0; co < g.y.extents[1]; ++co) {
      for (std::int64_t c = 0; c < group_inputs; ++c) {
        const std::int64_t ci = co / group_outputs * group_inputs + c;
        visit_volume({n * g.x.steps[0] + ci * g.x.steps[1], co * g.filter.steps[0] + c * g.filter.steps[1],
                      n * g.y.steps[0] + co * g.y.steps[1]});
      }
    }
  }
}

/// One of the three tensors of a call, and which member of a term indexes it.
template <class T>
struct conv_operand {
  const char* name;
  std::span<T> data;
  const std::vector<std::int64_t>& shape;
  std::int64_t conv_term::* index;

  kernel_operand checked() const { return {name, data, shape}; }
};

/// The three kernels have the same terms, and differ only in which two tensors they multiply.
template <kernels::reference_float T, kernels::reference_float Out>
result<> contract_conv(const conv_operand<const T>& left, const conv_operand<const T>& right,
                       const conv_operand<Out>& out, const kernels::conv3d_arguments& arguments) {
  const auto geometry = checked_conv_geometry(arguments);
  if (!geometry) return geometry.error();
  if (auto valid = check_operands({left.checked(), right.checked(), out.checked()}); !valid) return valid;
  std::vector<double> sums(out.data.size());
  for_each_conv_term(*geometry, [&](const conv_term& term) {
    element_at(sums, term.*out.index) +=
        static_cast<double>(element_at(left.data, term.*left.index)) * element_at(right.data, term.*right.index);
  });
  std::ranges::transform(sums, out.data.begin(), [](double sum) { return static_cast<Out>(sum); });
  return {};
}

}  // namespace npufuse::detail

namespace npufuse::kernels {

/// The filter is not flipped.
template <reference_float T>
result<> conv3d(input_span<T> x, input_span<T> filter, std::span<T> y, const conv3d_arguments& a) {
  using term = npufuse::detail::conv_term;
  return npufuse::detail::contract_conv<T, T>({"x", x, a.x_shape, &term::x},
                                              {"filter", filter, a.filter_shape, &term::filter},
                                              {"y", y, a.y_shape, &term::y}, a);
}

/// The gradient with respect to `x`.
template <reference_float T>
result<> conv3d_backprop_input(input_span<T> filter, input_span<T> out_backprop, std::span<T> grad_x,
                               const conv3d_arguments& a) {
  using term = npufuse::detail::conv_term;
  return npufuse::detail::contract_conv<T, T>({"filter", filter, a.filter_shape, &term::filter},
                                              {"out_backprop", out_backprop, a.y_shape, &term::y},
                                              {"grad_x", grad_x, a.x_shape, &term::x}, a);
}

/// The gradient with respect to the filter. `Out` is for Conv3DBackpropFilterV2, which gives float32 from 16-bit
/// operands.
template <reference_float T, reference_float Out = T>
result<> conv3d_backprop_filter(input_span<T> x, input_span<T> out_backprop,
                                std::span<std::type_identity_t<Out>> grad_filter, const conv3d_arguments& a) {
  using term = npufuse::detail::conv_term;
  return npufuse::detail::contract_conv<T, Out>({"x", x, a.x_shape, &term::x},
                                                {"out_backprop", out_backprop, a.y_shape, &term::y},
                                                {"grad_filter", grad_filter, a.filter_shape, &term::filter}, a);
}

}  // namespace npufuse::kernels
