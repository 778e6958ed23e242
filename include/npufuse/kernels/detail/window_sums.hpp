// The inner loops of the tuned upsample gradient. They compute one row of the result from its band: the rows of
// `grad_output` that are summed into it.
//
// Each lane of a vector owns one element of the result and adds that element's terms in the reference's order, so the
// bits are the same. The vectors are the compiler's own: SSE2 or NEON where there is one, plain floats elsewhere.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

namespace npufuse::detail {

class window_sums {
 public:
  /// `bounds` are the columns' windows. A pixel is `depth` adjacent floats, and a row of the band `row_length` floats.
  window_sums(const std::vector<std::int64_t>& bounds, std::size_t depth, std::size_t row_length)
      : bounds_(bounds.begin(), bounds.end()), depth_(depth), row_length_(row_length) {
    if (depth == 1 && std::in_range<std::int32_t>(row_length)) plan_groups();
  }

  /// How many floats past the end of a band the vector loops read. Their values do not affect the result.
  std::size_t overread() const { return overread_; }

  /// Writes one row to `out`, from `rows` rows at `band`. `slack` floats after the band are safe to read.
  void sum(const float* band, std::size_t rows, std::size_t slack, float* out) const {
    const std::size_t end = rows * row_length_;
    if (depth_ > 1) return sum_channels(band, end, out);
    std::size_t done = 0;
    if (all_pairs_) {
      done = sum_pairs(band, end, out);
    } else if (slack >= overread_) {
      done = groups_.size() * lanes;
      if (widest_ <= 1) {
        sum_narrow<1>(band, end, out);
      } else if (widest_ == 2) {
        sum_narrow<2>(band, end, out);
      } else if (widest_ == 3) {
        sum_narrow<3>(band, end, out);
      } else if (widest_ == 4) {
        sum_narrow<4>(band, end, out);
      } else {
        sum_wide(band, end, out);
      }
    }
    for (std::size_t column = done; column + 1 < bounds_.size(); ++column) {
      out[column] = sum_window<float>(band, end, column);
    }
  }

 private:
  static constexpr std::size_t lanes = 4;
  using floats [[gnu::vector_size(16)]] = float;
  using integers [[gnu::vector_size(16)]] = std::int32_t;

  /// Four adjacent columns of the result.
  struct group {
    integers widths{};
    std::array<std::uint32_t, lanes> starts{};
    std::int32_t widest = 0;
  };

  void plan_groups() {
    all_pairs_ =
        std::ranges::adjacent_find(bounds_, [](auto left, auto right) { return right - left != 2; }) == bounds_.end();
    for (std::size_t first = 0; first + lanes < bounds_.size(); first += lanes) {
      group& columns = groups_.emplace_back();
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        const auto width = static_cast<std::int32_t>(bounds_[first + lane + 1] - bounds_[first + lane]);
        columns.starts[lane] = static_cast<std::uint32_t>(bounds_[first + lane]);
        columns.widths[lane] = width;
        columns.widest = std::max(columns.widest, width);
      }
      widest_ = std::max(widest_, columns.widest);
      const std::size_t reach = columns.starts.back() + static_cast<std::size_t>(columns.widest) + lanes;
      overread_ = std::max(overread_, reach - std::min(reach, row_length_));
    }
  }

  template <class Value>
  [[gnu::always_inline]] static Value load(const float* from) {
    Value value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }

  /// Adds the first `Taps` terms of four windows. It loads the start of each window and transposes, which suits every
  /// ratio of sizes. A lane past its window adds +0, which changes no sum that started from +0.
  template <int Taps>
  [[gnu::always_inline]] static floats add_taps(floats sums, const float* row, const group& columns, integers widths) {
    const auto a = load<floats>(row + columns.starts[0]);
    const auto b = load<floats>(row + columns.starts[1]);
    const auto c = load<floats>(row + columns.starts[2]);
    const auto d = load<floats>(row + columns.starts[3]);
    const floats ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    const floats cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    sums += where(widths > 0, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
    if constexpr (Taps > 1) sums += where(widths > 1, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
    if constexpr (Taps > 2) {
      const floats ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
      const floats cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
      sums += where(widths > 2, __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
      if constexpr (Taps > 3) sums += where(widths > 3, __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
    }
    return sums;
  }

  [[gnu::always_inline]] static floats where(integers mask, floats terms) {
    return __builtin_bit_cast(floats, __builtin_bit_cast(integers, terms) & mask);
  }

  /// The processor's own prefetcher loses track of loops that walk several rows side by side. The distances, in
  /// bytes, were found by measuring.
  [[gnu::always_inline]] static void prefetch_ahead(const float* place, std::uintptr_t distance = 8192) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the tensor, where no pointer may point
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(place) + distance));
  }

  /// The usual case, in which every window is two columns wide: no table, no mask. Returns how many columns it wrote.
  std::size_t sum_pairs(const float* band, std::size_t end, float* out) const {
    const auto add_pairs = [](floats sums, const float* from) {
      const auto a = load<floats>(from);
      const auto b = load<floats>(from + lanes);
      return sums + __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
    };
    const std::size_t row_length = row_length_;
    const std::size_t columns = groups_.size() / 2 * 2 * lanes;
    for (std::size_t column = 0; column < columns; column += 2 * lanes) {
      floats left{};
      floats right{};
      for (std::size_t at = 2 * column; at < end; at += row_length) {
        prefetch_ahead(band + at, 2048);
        left = add_pairs(left, band + at);
        right = add_pairs(right, band + at + 2 * lanes);
      }
      std::memcpy(out + column, &left, sizeof left);
      std::memcpy(out + column + lanes, &right, sizeof right);
    }
    return columns;
  }

  template <int Taps>
  void sum_narrow(const float* band, std::size_t end, float* out) const {
    const std::size_t row_length = row_length_;
    for (const group& columns : groups_) {
      floats sums{};
      for (std::size_t row = 0; row < end; row += row_length) {
        prefetch_ahead(band + row + columns.starts[0]);
        sums = add_taps<Taps>(sums, band + row, columns, columns.widths);
      }
      std::memcpy(out, &sums, sizeof sums);
      out += lanes;
    }
  }

  void sum_wide(const float* band, std::size_t end, float* out) const {
    for (const group& columns : groups_) {
      floats sums{};
      for (std::size_t row = 0; row < end; row += row_length_) {
        for (std::int64_t tap = 0; tap < columns.widest; tap += 4) {
          const float* const from = band + row + tap;
          prefetch_ahead(from + columns.starts[0]);
          sums = add_taps<4>(sums, from, columns, columns.widths - static_cast<std::int32_t>(tap));
        }
      }
      std::memcpy(out, &sums, sizeof sums);
      out += lanes;
    }
  }

  /// Sixteen adjacent channels, which is one cache line.
  struct float_line {
    floats a, b, c, d;

    [[gnu::always_inline]] void operator+=(const float_line& terms) {
      a += terms.a;
      b += terms.b;
      c += terms.c;
      d += terms.d;
    }
  };

  /// Sums one column's window. `Sum` is a float for one channel, or a vector of adjacent channels.
  template <class Sum>
  [[gnu::always_inline]] Sum sum_window(const float* band, std::size_t end, std::size_t column) const {
    Sum sum{};
    for (std::size_t row = 0; row < end; row += row_length_) {
      for (std::size_t pixel = bounds_[column]; pixel < bounds_[column + 1]; ++pixel) {
        prefetch_ahead(band + row + pixel * depth_);
        sum += load<Sum>(band + row + pixel * depth_);
      }
    }
    return sum;
  }

  void sum_channels(const float* band, std::size_t end, float* out) const {
    for (std::size_t column = 0; column + 1 < bounds_.size(); ++column, out += depth_) {
      std::size_t channel = 0;
      const auto sum_as = [&]<class Sum>(Sum sum) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): a Sum is a vector of floats, or one
        for (constexpr std::size_t count = sizeof sum / sizeof *out; channel + count <= depth_; channel += count) {
          sum = sum_window<Sum>(end == 0 ? band : band + channel, end, column);
          std::memcpy(out + channel, &sum, sizeof sum);
        }
      };
      sum_as(float_line{});
      sum_as(floats{});
      sum_as(float{});
    }
  }

  std::vector<std::size_t> bounds_;
  std::size_t depth_;
  std::size_t row_length_;
  std::vector<group> groups_;
  std::int32_t widest_ = 0;
  std::size_t overread_ = 0;
  bool all_pairs_ = false;
};

}  // namespace npufuse::detail
