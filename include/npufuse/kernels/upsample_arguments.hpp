// The arguments that every form of nearest 2-D upsampling takes, and their validation.
//
//   const upsample_arguments twice{.batch = 2, .channels = 3, .input = {8, 8}, .output = {16, 16}};
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/kernels/elements.hpp>
#include <npufuse/kernels/nearest_index.hpp>

namespace npufuse::kernels {

/// Whether the channels come before or after the height and width.
enum class image_layout : std::uint8_t { nchw, nhwc };

/// The size of an image, in pixels.
struct extent2d {
  std::int64_t height = 1;
  std::int64_t width = 1;

  friend constexpr bool operator==(const extent2d&, const extent2d&) = default;
};

/// Output over input; 0 derives a scale from the extents. A scale moves indices, and never changes a shape.
struct scale2d {
  double height = 0;
  double width = 0;
};

/// `input` and `output` are those of the forward op, for the gradient too.
struct upsample_arguments {
  std::int64_t batch = 1;
  std::int64_t channels = 1;
  extent2d input{};
  extent2d output{};
  nearest_mode mode = nearest_mode::floor;
  gradient_rule rule = gradient_rule::window;
  scale2d scales{};
  image_layout layout = image_layout::nchw;
  /// The most threads that the tuned gradient may use; 0 for one a core. The result does not depend on it.
  int threads = 1;

  constexpr nearest_axis rows() const { return {input.height, output.height, mode, scales.height}; }
  constexpr nearest_axis columns() const { return {input.width, output.width, mode, scales.width}; }
};

}  // namespace npufuse::kernels

namespace npufuse::detail {

constexpr std::array<std::int64_t, 4> image_shape(const kernels::upsample_arguments& a, kernels::extent2d size) {
  if (a.layout == kernels::image_layout::nhwc) return {a.batch, size.height, size.width, a.channels};
  return {a.batch, a.channels, size.height, size.width};
}

/// Where a pixel is stored. Planes are numbered `n * channels + c` in either layout.
constexpr std::int64_t pixel_index(const kernels::upsample_arguments& a, kernels::extent2d size, std::int64_t plane,
                                   std::int64_t row, std::int64_t column) {
  if (a.layout == kernels::image_layout::nchw) return (plane * size.height + row) * size.width + column;
  return ((plane / a.channels * size.height + row) * size.width + column) * a.channels + plane % a.channels;
}

/// Tests the bits, because -ffast-math removes tests for NaN and infinity.
constexpr bool is_valid_scale(double scale) {
  return is_zero_scale(scale) || scale_bits(scale) < 0x7ff0'0000'0000'0000U;
}

inline result<> check_upsample(const kernels::upsample_arguments& a) {
  const std::pair<const char*, std::int64_t> extents[] = {{"batch", a.batch},
                                                          {"channels", a.channels},
                                                          {"input.height", a.input.height},
                                                          {"input.width", a.input.width},
                                                          {"output.height", a.output.height},
                                                          {"output.width", a.output.width}};
  for (const auto& [name, extent] : extents) {
    if (extent < 1) return error{std::string(name) + " must be positive, not " + std::to_string(extent)};
  }
  for (const auto& [name, scale] : {std::pair{"scales.height", a.scales.height}, {"scales.width", a.scales.width}}) {
    if (!is_valid_scale(scale)) {
      return error{std::string(name) + " must be finite and not negative, not " + number_text(scale)};
    }
  }
  if (a.mode > kernels::nearest_mode::exact) return error{"mode must be floor or exact"};
  if (a.rule > kernels::gradient_rule::adjoint) return error{"rule must be window or adjoint"};
  if (a.layout > kernels::image_layout::nhwc) return error{"layout must be nchw or nhwc"};
  if (a.threads < 0) return error{"threads must not be negative"};
  for (const auto& [name, size] : {std::pair{"input", a.input}, {"output", a.output}}) {
    if (const auto count = checked_count(name, image_shape(a, size)); !count) return count.error();
  }
  return {};
}

template <kernels::reference_float T>
result<> check_upsample_grad(std::span<const T> grad_output, std::span<T> grad_input,
                             const kernels::upsample_arguments& a) {
  if (auto valid = check_upsample(a); !valid) return valid;
  return check_operands(
      {{"grad_output", grad_output, image_shape(a, a.output)}, {"grad_input", grad_input, image_shape(a, a.input)}});
}

}  // namespace npufuse::detail

namespace npufuse::kernels {

/// The sizes as the gradient ops spell them. The two of rank 4 are in the order of the layout.
struct upsample_grad_sizes {
  std::span<const std::int64_t> grad_output{};
  std::span<const std::int64_t> output_size{};
  std::span<const std::int64_t> input_size{};
};

/// `arguments` with its batch, channels, input and output taken from `sizes`.
inline result<upsample_arguments> with_sizes(upsample_arguments arguments, const upsample_grad_sizes& sizes) {
  using npufuse::detail::shape_text;
  const auto in = sizes.input_size;
  if (sizes.output_size.size() != 2) return error{"output_size needs 2 values, not " + shape_text(sizes.output_size)};
  if (in.size() != 4) return error{"input_size needs 4 values, not " + shape_text(in)};
  const bool channels_last = arguments.layout == image_layout::nhwc;
  arguments.batch = in[0];
  arguments.channels = channels_last ? in[3] : in[1];
  arguments.input = channels_last ? extent2d{in[1], in[2]} : extent2d{in[2], in[3]};
  arguments.output = {sizes.output_size[0], sizes.output_size[1]};
  if (const auto valid = npufuse::detail::check_upsample(arguments); !valid) return valid.error();
  const auto expected = npufuse::detail::image_shape(arguments, arguments.output);
  if (!std::ranges::equal(sizes.grad_output, expected)) {
    return error{"grad_output has the shape " + shape_text(sizes.grad_output) + ", not " + shape_text(expected)};
  }
  return arguments;
}

}  // namespace npufuse::kernels
