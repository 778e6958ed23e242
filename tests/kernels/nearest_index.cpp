#include "support/catch.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include <npufuse/kernels/nearest_index.hpp>

namespace k = npufuse::kernels;

static_assert(k::source_index({.input = 26, .output = 22}, 11) == 12);
static_assert(k::source_index({.input = 2, .output = 41, .mode = k::nearest_mode::exact}, 20) == 0);

TEST_CASE("the rules differ from each other and from real arithmetic at the known number of sizes", "[index]") {
  for (const bool exact : {false, true}) {
    std::array<int, 3> differences{};
    for (std::int64_t in = 1; in <= 64; ++in) {
      for (std::int64_t out = 1; out <= 64; ++out) {
        const k::nearest_axis axis{in, out, exact ? k::nearest_mode::exact : k::nearest_mode::floor};
        const auto window = k::gradient_windows(axis, k::gradient_rule::window);
        const auto adjoint = k::gradient_windows(axis, k::gradient_rule::adjoint);
        std::vector<std::int64_t> real;
        for (std::int64_t i = 0; i <= in; ++i) real.push_back((2 * i * out - (exact ? in : 0) + 2 * in - 1) / (2 * in));
        differences[0] += window != adjoint ? 1 : 0;
        differences[1] += adjoint != real ? 1 : 0;
        differences[2] += window != real ? 1 : 0;
      }
    }
    CHECK(differences == (exact ? std::array{89, 56, 33} : std::array{86, 15, 71}));
  }
}

TEST_CASE("rounding on the bits equals float32 arithmetic, at sizes past 2^24 too", "[index]") {
  const auto f32 = [](auto number) -> float {
    const volatile auto stored = static_cast<float>(number);
    return stored;
  };
  std::mt19937 random(6);
  const auto size = [&] { return 1 + static_cast<std::int64_t>(random() % (2U << random() % 28)); };
  for (int round = 0; round < 20000; ++round) {
    const bool exact = round % 2 == 0;
    const k::nearest_axis a{size(), size(), exact ? k::nearest_mode::exact : k::nearest_mode::floor,
                            round % 3 == 0 ? static_cast<double>(size()) / static_cast<double>(size()) : 0};
    const float half = exact ? 0.5F : 0;
    const std::int64_t i = static_cast<std::int64_t>(random()) % (a.input + 1);
    const float step = a.scale > 0 ? f32(a.scale) : f32(f32(a.output) / f32(a.input));
    const auto start = static_cast<std::int64_t>(std::ceil(f32(f32(f32(i) * step) - half)));
    REQUIRE(k::window_start(a, i) == std::min(start, a.output));

    if (!exact && (a.output == a.input || a.output == 2 * a.input)) continue;
    const std::int64_t o = static_cast<std::int64_t>(random()) % a.output;
    const float ratio = a.scale > 0 ? f32(1 / a.scale) : f32(f32(a.input) / f32(a.output));
    const auto source = static_cast<std::int64_t>(f32((double{f32(o)} + half) * ratio));
    REQUIRE(k::source_index(a, o) == std::min(source, a.input - 1));
  }
}
