// The kernels.
#include <cstdint>
#include <vector>

#include <npufuse/kernels/fast_division.hpp>
#include <npufuse/kernels/nearest_index.hpp>

#include "expect.hpp"

namespace k = npufuse::kernels;
using floats = std::vector<float>;
using extents = std::vector<std::int64_t>;

static void indices() {
  const k::nearest_axis axis{.input = 2, .output = 4, .mode = k::nearest_mode::exact, .scale = 0};
  expect(k::source_index(axis, 3) == 1 && k::window_start(axis, 1) == 2);
  expect(k::gradient_windows(axis, k::gradient_rule::adjoint) == extents{0, 2, 4});
  static_assert(k::index_word<std::uint32_t> && k::index_word<std::uint64_t>);
  expect(k::fast_divisor<std::uint32_t>::make(7)->quotient(50) == 7);
}

#include <npufuse/kernels/upsample_reference.hpp>

static_assert(k::device_float<npufuse::float16> && k::device_float<npufuse::bfloat16> && k::reference_float<double>);

constexpr k::upsample_arguments doubling{.batch = 1,
                                         .channels = 1,
                                         .input = k::extent2d{.height = 1, .width = 2},
                                         .output = {1, 4},
                                         .mode = k::nearest_mode::floor,
                                         .rule = k::gradient_rule::window,
                                         .scales = k::scale2d{0, 0},
                                         .layout = k::image_layout::nchw,
                                         .threads = 1};

static void reference_upsampling() {
  floats small{1, 2};
  floats large(4);
  expect(k::upsample_nearest2d<float>(k::input_span<float>(small), large, doubling) && large == floats{1, 1, 2, 2});
  expect(k::reference::upsample_nearest2d_grad<float>(large, small, doubling) && small == floats{2, 4});
  expect(!k::upsample_nearest2d<float>(large, small, doubling));

  const extents grad_output{2, 3, 4, 6};
  const extents output_size{4, 6};
  const extents input_size{2, 3, 2, 3};
  const auto sized = k::with_sizes({}, k::upsample_grad_sizes{grad_output, output_size, input_size});
  expect(sized && sized->channels == 3 && sized->rows().output == 4 && sized->columns().input == 3);
  static_assert(requires { exist(k::image_layout::nhwc); });
}

#include <npufuse/kernels/upsample_tiling.hpp>

static void tiling() {
  const k::vector_unit unit{.vector_cores = 64, .unified_buffer_bytes = 256 << 10};
  k::upsample_arguments exact = doubling;
  exact.mode = k::nearest_mode::exact;
  const k::upsample_tiling tiled = *k::tile_nearest_exact_grad(exact, unit);
  expect(tiled.launch.schedule == k::work_schedule::element && tiled.work_items == 2 && tiled.steps.width == 2);
  const k::nearest_grad_tiling withdrawn = *k::tile_nearest_grad(doubling, unit);
  expect(withdrawn.launch.schedule == k::work_schedule::channel_pixel);
  int number = 0;
  for (const auto schedule :
       {k::work_schedule::copy, k::work_schedule::pixel, k::work_schedule::channel_pixel, k::work_schedule::element}) {
    expect(static_cast<int>(schedule) == number++);
  }
}

#include <npufuse/kernels/upsample_nearest.hpp>
#include <npufuse/kernels/upsample_work_items.hpp>

static void gradients() {
  const floats large{1, 2, 3, 4};
  floats tuned(2);
  floats modelled(2);
  expect(k::upsample_nearest2d_grad<float>(large, tuned, doubling) && tuned == floats{3, 7});
  const k::work_launch launch{k::work_schedule::pixel, 2, 32, 64};
  expect(k::work_items::upsample_nearest2d_grad<float>(large, modelled, doubling, launch) && modelled == tuned);
}

#include <npufuse/kernels/conv3d.hpp>

static void convolution() {
  const k::conv3d_arguments arguments{.x_shape = {1, 1, 1, 2, 1},
                                      .filter_shape = {1, 1, 1, 1, 1},
                                      .y_shape = {1, 1, 1, 2, 1},
                                      .strides = {1, 1, 1, 1, 1},
                                      .pads = {0, 0, 0, 0, 0, 0},
                                      .dilations = {1, 1, 1, 1, 1},
                                      .groups = 1,
                                      .data_format = "NDHWC",
                                      .filter_format = "DHWCN"};
  floats x{1, 2};
  floats filter{3};
  floats y(2);
  expect(*k::conv3d_output_shape(arguments) == arguments.y_shape);
  expect(k::conv3d<float>(x, filter, y, arguments) && y == floats{3, 6});
  expect(k::conv3d_backprop_input<float>(filter, y, x, arguments) && x == floats{9, 18});
  expect(k::conv3d_backprop_filter<float>(x, y, filter, arguments) && filter == floats{135});
  static_assert(requires(k::input_span<npufuse::float16> halves) {
    k::conv3d_backprop_filter<npufuse::float16, float>(halves, halves, filter, arguments);
  });
}

#include <npufuse/kernels/softmax_grad.hpp>
#include <npufuse/kernels/transpose.hpp>

static void softmax_and_transpose() {
  floats y(2);
  expect(k::softmax_grad_ext<float>(floats{1, 3}, floats{0.5, 0.5}, floats{2}, y,
                                    k::softmax_grad_arguments{.shape = {2}, .axis = 0}));
  expect(y == floats{-1, 1});

  const k::transpose_arguments swap{.shape = {2, 3}, .perm = {1, 0}};
  floats turned(6);
  expect(k::transpose<float>(floats{1, 2, 3, 4, 5, 6}, turned, swap) && turned == floats{1, 4, 2, 5, 3, 6});
  expect(*k::transposed_shape(swap) == extents{3, 2});
}

int main() {
  indices();
  reference_upsampling();
  tiling();
  gradients();
  convolution();
  softmax_and_transpose();
}
