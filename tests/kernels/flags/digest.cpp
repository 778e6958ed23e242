// Prints one number that depends on every index of many upsamplings, and on which scales are refused.
#include <bit>
#include <cstdint>
#include <cstdio>
#include <limits>

#include <npufuse/kernels/nearest_index.hpp>
#include <npufuse/kernels/upsample_arguments.hpp>

int main() {
  namespace k = npufuse::kernels;
  using limits = std::numeric_limits<double>;
  unsigned long long digest = 0;
  const auto add = [&](std::int64_t number) {
    digest = (digest ^ static_cast<std::uint64_t>(number)) * 0x100000001b3U;
  };
  for (const double scale : {0.0, 0.3, 1.1, 7.0 / 3, 1e-40, 1e300, limits::denorm_min()}) {
    for (const auto mode : {k::nearest_mode::floor, k::nearest_mode::exact}) {
      for (std::int64_t pair = 0; pair < 4096; ++pair) {
        const k::nearest_axis axis{pair / 64 + 1, pair % 64 + 1, mode, scale};
        for (std::int64_t o = 0; o < axis.output; ++o) add(k::source_index(axis, o));
        for (std::int64_t i = 0; i <= axis.input; ++i) add(k::window_start(axis, i));
      }
    }
  }
  for (const std::uint64_t infinity_or_nan : {0x7ff0ULL << 48U, 0x7ff8ULL << 48U}) {
    const volatile std::uint64_t bits = infinity_or_nan;
    add(npufuse::detail::is_valid_scale(std::bit_cast<double>(std::uint64_t{bits})) ? 1 : 2);
  }
  std::printf("%llx\n", digest);
}
