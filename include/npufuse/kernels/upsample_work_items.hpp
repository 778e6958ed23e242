// A CPU model of the Ascend950 upsample gradient kernels: blocks of threads that stride over numbered work items.
//
//   if (const auto tiling = tile_nearest_grad(arguments, {.vector_cores = 64}))
//     done = work_items::upsample_nearest2d_grad<float>(grad_output, grad_input, arguments, tiling->launch);
//
// Each item writes its own elements, so there are no atomics and no zero-fill, and every launch gives the bits of the
// reference. It is for checking a launch, not for speed.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include <npufuse/core/result.hpp>
#include <npufuse/kernels/elements.hpp>
#include <npufuse/kernels/fast_division.hpp>
#include <npufuse/kernels/upsample_arguments.hpp>
#include <npufuse/kernels/upsample_reference.hpp>
#include <npufuse/kernels/upsample_tiling.hpp>

namespace npufuse::detail {

inline result<> check_launch(const kernels::upsample_arguments& a, const kernels::work_launch& launch) {
  if (a.rule != kernels::gradient_rule::window) return error{"rule must be window, the only one that the devices have"};
  if (launch.blocks < 1) return error{"blocks must be positive, not " + std::to_string(launch.blocks)};
  if (launch.threads_per_block < 1) return error{"threads_per_block must be positive"};
  if (launch.schedule > kernels::work_schedule::element) return error{"schedule must be from 0 to 3"};
  if (launch.schedule == kernels::work_schedule::copy && !windows_are_pixels(a)) {
    return error{"schedule is copy, which needs equal extents and scales of 1"};
  }
  const std::int64_t items = work_item_count(a, launch.schedule);
  if (launch.index_bits != 64 && (launch.index_bits != 32 || !std::in_range<std::int32_t>(items))) {
    return error{"index_bits must be 64, or 32 for fewer than 2^31 work items"};
  }
  return {};
}

/// Visits the items thread by thread. Threads with no item are skipped, so a huge grid costs nothing.
template <std::invocable<std::int64_t> Visit>
void for_each_work_item(std::int64_t items, const kernels::work_launch& launch, Visit visit) {
  const bool one_round = launch.blocks >= ceil_div(items, launch.threads_per_block);
  const std::int64_t threads = one_round ? items : launch.blocks * launch.threads_per_block;
  for (std::int64_t thread = 0; thread < threads; ++thread) {
    for (std::int64_t item = thread; item < items; item += threads) visit(item);
  }
}

template <kernels::index_word Word, kernels::device_float T>
void run_work_items(std::span<const T> grad_output, std::span<T> grad_input, const kernels::upsample_arguments& a,
                    const kernels::work_launch& launch) {
  const std::int64_t items = work_item_count(a, launch.schedule);
  const std::int64_t pixels = a.input.height * a.input.width;
  const auto by_pixels = *kernels::fast_divisor<Word>::make(static_cast<Word>(pixels));
  const auto by_width = *kernels::fast_divisor<Word>::make(static_cast<Word>(a.input.width));
  const std::int64_t plane_step = items / pixels;
  for_each_work_item(items, launch, [&](std::int64_t item) {
    const auto first_plane = static_cast<std::int64_t>(by_pixels.quotient(static_cast<Word>(item)));
    const std::int64_t rest = item - first_plane * pixels;
    const auto ih = static_cast<std::int64_t>(by_width.quotient(static_cast<Word>(rest)));
    const std::int64_t iw = rest - ih * a.input.width;
    for (std::int64_t plane = first_plane; plane < a.batch * a.channels; plane += plane_step) {
      element_at(grad_input, pixel_index(a, a.input, plane, ih, iw)) = window_sum(grad_output, a, plane, ih, iw);
    }
  });
}

}  // namespace npufuse::detail

namespace npufuse::kernels::work_items {

/// For both modes, under the window rule. On an error nothing is written.
template <device_float T>
result<> upsample_nearest2d_grad(input_span<T> grad_output, std::span<T> grad_input, const upsample_arguments& a,
                                 const work_launch& launch) {
  using namespace npufuse::detail;
  if (auto valid = check_upsample_grad(grad_output, grad_input, a); !valid) return valid;
  if (auto valid = check_launch(a, launch); !valid) return valid;
  if (launch.schedule == work_schedule::copy) {
    // A sum starts from +0, which turns -0 into +0; the copy has to as well.
    for_each_work_item(std::ssize(grad_input), launch, [&](std::int64_t item) {
      element_at(grad_input, item) = T{0.0F + element_at(grad_output, item)};
    });
  } else if (launch.index_bits == 32) {
    run_work_items<std::uint32_t>(grad_output, grad_input, a, launch);
  } else {
    run_work_items<std::uint64_t>(grad_output, grad_input, a, launch);
  }
  return {};
}

}  // namespace npufuse::kernels::work_items
