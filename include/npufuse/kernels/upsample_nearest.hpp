// Nearest and nearest-exact 2-D upsampling, with the tuned gradient.
//
//   const auto done = kernels::upsample_nearest2d_grad<float>(grad_output, grad_input,
//       {.batch = 2, .channels = 3, .input = {14, 26}, .output = {46, 22}, .mode = kernels::nearest_mode::exact});
//   if (!done) report(done.error().message);
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <thread>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/kernels/detail/bulk_convert.hpp>
#include <npufuse/kernels/detail/window_sums.hpp>
#include <npufuse/kernels/elements.hpp>
#include <npufuse/kernels/nearest_index.hpp>
#include <npufuse/kernels/upsample_arguments.hpp>
#include <npufuse/kernels/upsample_reference.hpp>

namespace npufuse::detail {

/// The index tables of one call. The data is seen as a stack of images: one for each (n, c) in NCHW, and one for each n
/// in NHWC, where a pixel holds all the channels.
class upsample_grad_plan {
 public:
  explicit upsample_grad_plan(const kernels::upsample_arguments& a)
      : depth_(a.layout == kernels::image_layout::nhwc ? static_cast<std::size_t>(a.channels) : 1),
        band_row_(static_cast<std::size_t>(a.output.width) * depth_),
        image_(static_cast<std::size_t>(a.output.height) * band_row_),
        result_row_(static_cast<std::size_t>(a.input.width) * depth_),
        bands_(kernels::gradient_windows(a.rows(), a.rule)),
        columns_(kernels::gradient_windows(a.columns(), a.rule), depth_, band_row_) {}

  std::size_t result_row() const { return result_row_; }

  /// Computes the rows of `grad_input` from `first` up to `last`, counted through all the images.
  template <kernels::device_float T>
  void run(std::span<const T> grad_output, std::span<T> grad_input, std::size_t first, std::size_t last) const {
    const std::size_t height = bands_.size() - 1;
    std::size_t image = first / height;
    std::size_t band = first % height;
    std::vector<float> wide;
    for (std::size_t row = first; row < last; ++row) {
      const auto rows = static_cast<std::size_t>(bands_[band + 1] - bands_[band]);
      const std::size_t length = rows * band_row_;
      const auto from = grad_output.subspan(image * image_ + static_cast<std::size_t>(bands_[band]) * band_row_);
      T* const to = &grad_input[row * result_row_];
      if constexpr (std::same_as<T, float>) {
        columns_.sum(from.data(), rows, from.size() - length, to);
      } else {
        wide.resize(std::max(wide.size(), result_row_ + length + columns_.overread()));
        convert_run(from.data(), wide.data() + result_row_, length);
        columns_.sum(wide.data() + result_row_, rows, columns_.overread(), wide.data());
        convert_run(wide.data(), to, result_row_);
      }
      if (++band == height) {
        band = 0;
        ++image;
      }
    }
  }

 private:
  std::size_t depth_;
  // Lengths in elements: a row and an image of `grad_output`, and a row of `grad_input`.
  std::size_t band_row_;
  std::size_t image_;
  std::size_t result_row_;
  std::vector<std::int64_t> bands_;
  window_sums columns_;
};

/// Starting a thread costs about as much as summing this many elements.
inline constexpr std::size_t least_elements_for_a_thread = std::size_t{1} << 17U;

inline std::size_t useful_threads(int allowed, std::size_t elements) {
  const std::size_t most = allowed == 0 ? std::thread::hardware_concurrency() : static_cast<std::size_t>(allowed);
  return std::max<std::size_t>(std::min(most, elements / least_elements_for_a_thread), 1);
}

}  // namespace npufuse::detail

namespace npufuse::kernels {

/// Gives the bits of `reference::upsample_nearest2d_grad`, except that a NaN may have another sign or payload. Every
/// element of `grad_input` is written; on an error none is.
template <device_float T>
result<> upsample_nearest2d_grad(input_span<T> grad_output, std::span<T> grad_input, const upsample_arguments& a) {
  using namespace npufuse::detail;
  if (auto valid = check_upsample_grad(grad_output, grad_input, a); !valid) return valid;
  const upsample_grad_plan plan(a);
  const std::size_t rows = grad_input.size() / plan.result_row();
  const std::size_t share = (rows - 1) / useful_threads(a.threads, grad_output.size() + grad_input.size()) + 1;
  const auto run_from = [&](std::size_t first) {
    plan.run(grad_output, grad_input, first, std::min(first + share, rows));
  };
  std::vector<std::jthread> workers;
  for (std::size_t first = share; first < rows; first += share) workers.emplace_back(run_from, first);
  run_from(0);
  return {};
}

}  // namespace npufuse::kernels
