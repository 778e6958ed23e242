// The arguments of the three Conv3D kernels, their validation, and the extents and strides that follow from them.
//
//   conv3d_output_shape({.x_shape = {1, 4, 8, 8, 3}, .filter_shape = {1, 3, 3, 3, 16}});   // [1,4,6,6,16]
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/kernels/elements.hpp>

namespace npufuse::kernels {

/// A gradient has the shape of its tensor: `y_shape` is also that of `out_backprop`.
struct conv3d_arguments {
  std::vector<std::int64_t> x_shape{};
  /// Its N is the output channels, and its C the input channels of one group.
  std::vector<std::int64_t> filter_shape{};
  std::vector<std::int64_t> y_shape{};
  /// In the order of `data_format`, with 1 for N and C. So are the dilations.
  std::vector<std::int64_t> strides{1, 1, 1, 1, 1};
  /// Front, back, top, bottom, left and right, whatever the format.
  std::vector<std::int64_t> pads{0, 0, 0, 0, 0, 0};
  std::vector<std::int64_t> dilations{1, 1, 1, 1, 1};
  std::int64_t groups = 1;
  /// Of x and y: NDHWC or NCDHW.
  std::string data_format = "NDHWC";
  /// DHWCN, NDHWC or NCDHW.
  std::string filter_format = "DHWCN";
};

}  // namespace npufuse::kernels

namespace npufuse::detail {

/// One number for each of N, C, D, H and W, in that order whatever the layout.
using conv_axes = std::array<std::int64_t, 5>;
inline constexpr std::string_view conv_axis_names = "NCDHW";

inline conv_axes in_ncdhw_order(const std::vector<std::int64_t>& values, std::string_view format) {
  conv_axes ordered{};
  for (std::size_t i = 0; i < 5; ++i) ordered[conv_axis_names.find(format[i])] = values[i];
  return ordered;
}

struct conv_tensor {
  conv_axes extents{};
  conv_axes steps{};

  conv_tensor() = default;
  /// The element count must not overflow.
  conv_tensor(const std::vector<std::int64_t>& shape, std::string_view format)
      : extents(in_ncdhw_order(shape, format)) {
    std::int64_t step = 1;
    for (std::size_t i = 5; i-- > 0; step *= shape[i]) steps[conv_axis_names.find(format[i])] = step;
  }
};

struct conv_geometry {
  conv_tensor x{};
  conv_tensor filter{};
  conv_tensor y{};
  std::vector<std::int64_t> y_shape{};
  conv_axes strides{};
  conv_axes dilations{};
  conv_axes pads_before{};
  std::int64_t groups = 1;
};

inline result<> check_conv_attributes(const kernels::conv3d_arguments& a) {
  if (a.data_format != "NDHWC" && a.data_format != "NCDHW") {
    return error{"data_format must be NDHWC or NCDHW, not '" + printable(a.data_format) + "'"};
  }
  if (a.filter_format != "DHWCN" && a.filter_format != "NDHWC" && a.filter_format != "NCDHW") {
    return error{"filter_format must be DHWCN, NDHWC or NCDHW, not '" + printable(a.filter_format) + "'"};
  }
  const struct {
    const char* name;
    const std::vector<std::int64_t>& values;
    std::size_t length;
    std::int64_t least;
  } lists[] = {{"x_shape", a.x_shape, 5, 1},
               {"filter_shape", a.filter_shape, 5, 1},
               {"strides", a.strides, 5, 1},
               {"dilations", a.dilations, 5, 1},
               {"pads", a.pads, 6, 0}};
  for (const auto& list : lists) {
    if (list.values.size() != list.length || std::ranges::min(list.values) < list.least) {
      return error{std::string(list.name) + " needs " + std::to_string(list.length) + " values of at least " +
                   std::to_string(list.least) + ", not " + shape_text(list.values)};
    }
  }
  for (const auto& list : {lists[0], lists[1]}) {
    if (const auto count = checked_count(list.name, list.values); !count) return count.error();
  }
  for (const auto& list : {lists[2], lists[3]}) {
    const conv_axes ordered = in_ncdhw_order(list.values, a.data_format);
    if (ordered[0] != 1 || ordered[1] != 1) {
      return error{std::string(list.name) + " must be 1 for N and C, not " + shape_text(list.values)};
    }
  }
  if (a.groups < 1) return error{"groups must be positive, not " + std::to_string(a.groups)};
  return {};
}

/// Validates the arguments and computes the shape of y, ignoring `a.y_shape`.
inline result<conv_geometry> derive_conv_geometry(const kernels::conv3d_arguments& a) {
  if (const auto valid = check_conv_attributes(a); !valid) return valid.error();
  conv_geometry g{.x = {a.x_shape, a.data_format},
                  .filter = {a.filter_shape, a.filter_format},
                  .strides = in_ncdhw_order(a.strides, a.data_format),
                  .dilations = in_ncdhw_order(a.dilations, a.data_format),
                  .pads_before = {0, 0, a.pads[0], a.pads[2], a.pads[4]},
                  .groups = a.groups};
  const conv_axes& in = g.x.extents;
  const conv_axes& kernel = g.filter.extents;
  if (in[1] % a.groups != 0 || kernel[0] % a.groups != 0) {
    return error{"groups is " + std::to_string(a.groups) + ", which must divide the " + std::to_string(in[1]) +
                 " input channels and the " + std::to_string(kernel[0]) + " output channels"};
  }
  if (kernel[1] != in[1] / a.groups) {
    return error{"filter_shape has " + std::to_string(kernel[1]) + " input channels, but each group of x has " +
                 std::to_string(in[1] / a.groups)};
  }
  conv_axes out{in[0], kernel[0]};
  for (std::size_t axis = 2; axis < 5; ++axis) {
    std::int64_t padded = 0;
    std::int64_t reach = 0;
    if (__builtin_add_overflow(in[axis], g.pads_before[axis], &padded) ||
        __builtin_add_overflow(padded, a.pads[2 * axis - 3], &padded)) {
      return error{"pads " + shape_text(a.pads) + " overflow int64"};
    }
    if (__builtin_mul_overflow(g.dilations[axis], kernel[axis] - 1, &reach) || reach >= padded) {
      return error{std::string("filter_shape, once dilated, is larger than the padded x along ") +
                   conv_axis_names[axis]};
    }
    out[axis] = (padded - reach - 1) / g.strides[axis] + 1;
  }
  for (const char axis : a.data_format) g.y_shape.push_back(out[conv_axis_names.find(axis)]);
  if (const auto count = checked_count("y", g.y_shape); !count) return count.error();
  g.y = {g.y_shape, a.data_format};
  return g;
}

inline result<conv_geometry> checked_conv_geometry(const kernels::conv3d_arguments& a) {
  auto geometry = derive_conv_geometry(a);
  if (!geometry || geometry->y_shape == a.y_shape) return geometry;
  return error{"y_shape (that of out_backprop) is " + shape_text(a.y_shape) + ", but the convolution gives " +
               shape_text(geometry->y_shape)};
}

}  // namespace npufuse::detail

namespace npufuse::kernels {

/// What `y_shape` must be, given the other arguments.
inline result<std::vector<std::int64_t>> conv3d_output_shape(const conv3d_arguments& arguments) {
  const auto geometry = npufuse::detail::derive_conv_geometry(arguments);
  if (!geometry) return geometry.error();
  return geometry->y_shape;
}

}  // namespace npufuse::kernels
