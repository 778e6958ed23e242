// Tiling: how CANN's CPU-side code splits an upsample gradient among the vector cores of an Ascend950.
//
//   const upsample_arguments twice{.channels = 64, .input = {32, 32}, .output = {64, 64}};
//   if (const auto tiling = tile_nearest_grad(twice, {.vector_cores = 64})) use(tiling->launch.blocks);   // 64
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include <npufuse/core/result.hpp>
#include <npufuse/kernels/nearest_index.hpp>
#include <npufuse/kernels/upsample_arguments.hpp>

namespace npufuse::kernels {

/// What one work item computes. Numbered as in CANN.
enum class work_schedule : std::uint8_t {
  copy = 0,           ///< one element, whose window is itself
  pixel = 1,          ///< one (h, w), for every batch and channel
  channel_pixel = 2,  ///< one (c, h, w), for every batch
  element = 3,        ///< one (n, c, h, w)
};

/// How the work items are spread over blocks of threads.
struct work_launch {
  work_schedule schedule = work_schedule::channel_pixel;
  std::int64_t blocks = 1;
  std::int64_t threads_per_block = 1024;
  /// 32 or 64: the width in which an item's number is decoded.
  int index_bits = 32;

  friend constexpr bool operator==(const work_launch&, const work_launch&) = default;
};

/// What the tiling needs to know of the chip.
struct vector_unit {
  std::int64_t vector_cores = 64;
  /// The default is a placeholder. It changes only `local_memory_bytes`.
  std::int64_t unified_buffer_bytes = std::int64_t{256} << 10U;
};

/// What the host passes to the kernel, besides the extents.
struct upsample_tiling {
  work_launch launch{};
  std::int64_t work_items = 0;
  /// The step between windows, in output pixels; each is a float32.
  scale2d steps{};
};

/// An `upsample_tiling` with the further fields that CANN's host code sets.
struct nearest_grad_tiling : upsample_tiling {
  /// The same for every element type.
  std::int64_t tiling_key = 0;
  std::int64_t workspace_bytes = std::int64_t{16} << 20U;
  std::int64_t local_memory_bytes = 0;
};

}  // namespace npufuse::kernels

namespace npufuse::detail {

constexpr std::int64_t ceil_div(std::int64_t positive, std::int64_t divisor) { return (positive - 1) / divisor + 1; }

constexpr std::int64_t work_item_count(const kernels::upsample_arguments& a, kernels::work_schedule schedule) {
  const std::int64_t pixels = a.input.height * a.input.width;
  if (schedule == kernels::work_schedule::pixel) return pixels;
  return schedule == kernels::work_schedule::channel_pixel ? a.channels * pixels : a.batch * a.channels * pixels;
}

/// Whether each input pixel's window is that same pixel. Not past 2^23, where a float32 cannot hold `i - 0.5`.
constexpr bool windows_are_pixels(const kernels::upsample_arguments& a) {
  return a.input == a.output && window_step(a.rows()) == 1 && window_step(a.columns()) == 1 &&
         std::max(a.input.height, a.input.width) <= std::int64_t{1} << 23U;
}

inline result<> check_tiling(const kernels::upsample_arguments& a, const kernels::vector_unit& unit) {
  if (unit.vector_cores < 1) return error{"vector_cores must be positive, not " + std::to_string(unit.vector_cores)};
  return check_upsample(a);
}

/// A tiling with one block. 64-bit indices take twice the registers, so the block then has half the threads.
constexpr kernels::upsample_tiling one_block_tiling(const kernels::upsample_arguments& a,
                                                    kernels::work_schedule schedule, std::int64_t threads) {
  const std::int64_t items = work_item_count(a, schedule);
  const bool narrow = items <= std::numeric_limits<std::int32_t>::max();
  return {{schedule, 1, narrow ? threads : threads / 2, narrow ? 32 : 64},
          items,
          {window_step(a.rows()), window_step(a.columns())}};
}

}  // namespace npufuse::detail

namespace npufuse::kernels {

/// The tiling of the UpsampleNearest2dGrad kernel that CANN had for Ascend950, and withdrew.
inline result<nearest_grad_tiling> tile_nearest_grad(const upsample_arguments& a, const vector_unit& unit) {
  using namespace npufuse::detail;
  constexpr std::int64_t reserved_bytes = std::int64_t{128} << 10U;
  if (const auto valid = check_tiling(a, unit); !valid) return valid.error();
  if (unit.unified_buffer_bytes <= reserved_bytes) return error{"unified_buffer_bytes must be above 128 KiB"};
  nearest_grad_tiling tiling{one_block_tiling(a, work_schedule::channel_pixel, 1024)};
  // Counted in warps of 32 items, so that rounding a core's share up cannot overflow.
  const std::int64_t share = std::max<std::int64_t>(ceil_div(tiling.work_items, unit.vector_cores), 1024);
  tiling.launch.blocks = ceil_div(ceil_div(tiling.work_items, 32), ceil_div(share, 32));
  tiling.local_memory_bytes = unit.unified_buffer_bytes - reserved_bytes;
  return tiling;
}

/// The schedule of UpsampleNearestExact2dGrad: the coarsest one that still gives every thread an item. The block count
/// is npufuse's own choice: one a core, or fewer if some would be idle.
inline result<upsample_tiling> tile_nearest_exact_grad(const upsample_arguments& a, const vector_unit& unit) {
  using namespace npufuse::detail;
  constexpr std::int64_t threads = 2048;
  if (const auto valid = check_tiling(a, unit); !valid) return valid.error();
  const auto fills_cores = [&](work_schedule s) { return work_item_count(a, s) / threads >= unit.vector_cores; };
  const work_schedule schedule = windows_are_pixels(a)                       ? work_schedule::copy
                                 : fills_cores(work_schedule::pixel)         ? work_schedule::pixel
                                 : fills_cores(work_schedule::channel_pixel) ? work_schedule::channel_pixel
                                                                             : work_schedule::element;
  upsample_tiling tiling = one_block_tiling(a, schedule, threads);
  tiling.launch.blocks = std::min(unit.vector_cores, ceil_div(tiling.work_items, tiling.launch.threads_per_block));
  return tiling;
}

}  // namespace npufuse::kernels
