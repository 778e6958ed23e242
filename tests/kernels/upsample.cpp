#include "support/catch.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/kernels/transpose.hpp>
#include <npufuse/kernels/upsample_nearest.hpp>
#include <npufuse/kernels/upsample_work_items.hpp>

#include "kernels/support.hpp"

namespace k = npufuse::kernels;
using namespace kernel_tests;
using npufuse::bfloat16;
using npufuse::float16;

namespace {

constexpr auto adjoint = k::gradient_rule::adjoint;
constexpr auto window = k::gradient_rule::window;
constexpr auto nhwc = k::image_layout::nhwc;
constexpr float infinity = std::numeric_limits<float>::infinity();

std::int64_t count(const k::upsample_arguments& a, k::extent2d size) {
  return a.batch * a.channels * size.height * size.width;
}

/// Filled with a number that no test expects, to show elements that were not written.
template <class T>
std::vector<T> stale_input(const k::upsample_arguments& a) {
  return std::vector<T>(static_cast<std::size_t>(count(a, a.input)), T{12345.0F});
}

/// The reference's result, after checking that the tuned form gives the same bits.
template <class T>
std::vector<T> gradient(const std::vector<T>& grad_output, const k::upsample_arguments& a) {
  auto plain = stale_input<T>(a);
  auto tuned = plain;
  REQUIRE(failure(k::reference::upsample_nearest2d_grad<T>(grad_output, plain, a)).empty());
  REQUIRE(k::upsample_nearest2d_grad<T>(grad_output, tuned, a));
  REQUIRE(same_bits(plain, tuned));
  return plain;
}

template <class T>
std::vector<float> gradient_as(const std::vector<float>& grad_output, const k::upsample_arguments& a) {
  return converted<float>(gradient(converted<T>(grad_output), a));
}

std::vector<float> channels_last(const std::vector<float>& nchw, const k::upsample_arguments& a, k::extent2d size) {
  std::vector<float> moved(nchw.size());
  REQUIRE(k::transpose<float>(nchw, moved, {{a.batch, a.channels, size.height, size.width}, {0, 2, 3, 1}}));
  return moved;
}

k::upsample_arguments random_arguments(std::mt19937& random) {
  const auto up_to = [&](unsigned most) { return 1 + static_cast<std::int64_t>(random() % most); };
  const auto scale = [&] { return up_to(3) == 1 ? static_cast<double>(up_to(60)) / 10 : 0.0; };
  k::upsample_arguments a{.batch = up_to(2), .channels = up_to(3), .input = {up_to(4), up_to(21)}};
  a.output = {up_to(9), up_to(3) == 1 ? a.input.width * up_to(3) : up_to(6) * up_to(18)};
  a.mode = up_to(2) == 1 ? k::nearest_mode::floor : k::nearest_mode::exact;
  a.rule = up_to(2) == 1 ? window : adjoint;
  a.scales = {scale(), scale()};
  if (up_to(4) == 1) {
    a.layout = nhwc;
    a.channels = up_to(23);
  }
  return a;
}

/// Of many magnitudes, so that adding in another order gives other bits; with some -0 and some infinities.
std::vector<float> awkward_numbers(std::int64_t size, std::mt19937& random) {
  std::vector<float> values(static_cast<std::size_t>(size));
  for (float& value : values) {
    const auto bits = random();
    value = std::ldexp(static_cast<float>(bits >> 8U) / 0x1p23F - 1, static_cast<int>(bits % 24) - 18);
    if (bits % 13 == 0) value = -0.0F;
    if (bits % 499 == 0) value = infinity;
  }
  return values;
}

}  // namespace

TEST_CASE("the upsample kernels give the golden values exactly", "[upsample]") {
  const auto cases = golden_cases("upsample_nearest_grad.json");
  REQUIRE(cases.size() == 46);
  for (const auto& golden : cases) {
    INFO(golden["name"].get<std::string>());
    const auto in = golden["input_size"].get<integers>();
    const auto out = golden["output_size"].get<integers>();
    const auto scale = [&](const char* key) { return golden[key].is_null() ? 0.0 : golden[key].get<double>(); };
    k::upsample_arguments a{.mode = golden["mode"] == "nearest" ? k::nearest_mode::floor : k::nearest_mode::exact,
                            .scales = {scale("scales_h"), scale("scales_w")}};
    a = *k::with_sizes(a, {integers{in[0], in[1], out[0], out[1]}, out, in});

    integers pixels;
    integers expected;
    for (std::int64_t plane = 0; plane < in[0] * in[1]; ++plane) {
      for (std::int64_t i = 0; i < in[2] * in[3]; ++i) pixels.push_back(std::ssize(pixels));
      for (const std::int64_t h : golden["src_h"].get<integers>()) {
        for (const std::int64_t w : golden["src_w"].get<integers>())
          expected.push_back((plane * in[2] + h) * in[3] + w);
      }
    }
    integers copied(expected.size());
    REQUIRE(k::upsample_nearest2d<std::int64_t>(pixels, copied, a));
    CHECK(copied == expected);

    const auto run = golden["dtype"] == "float32"   ? gradient_as<float>
                     : golden["dtype"] == "float16" ? gradient_as<float16>
                                                    : gradient_as<bfloat16>;
    const auto grad_output = golden["grad_output"].get<std::vector<float>>();
    for (const auto& [rule, key] : {std::pair{adjoint, "grad_input"}, {window, "grad_input_window"}}) {
      const auto grad_input = golden[key].get<std::vector<float>>();
      a.rule = rule;
      a.layout = k::image_layout::nchw;
      CHECK(run(grad_output, a) == grad_input);
      a.layout = nhwc;
      CHECK(run(channels_last(grad_output, a, a.output), a) == channels_last(grad_input, a, a.input));
    }
  }
}

TEST_CASE("the adjoint rule is the transpose of the forward op", "[upsample]") {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    INFO(round);
    auto a = random_arguments(random);
    a.rule = adjoint;
    const auto x = whole_numbers(count(a, a.input), random);
    const auto g = whole_numbers(count(a, a.output), random);
    std::vector<float> y(g.size());
    REQUIRE(k::upsample_nearest2d<float>(x, y, a));
    REQUIRE(dot(y, g) == dot(x, gradient(g, a)));
  }
}

TEST_CASE("the tuned gradient and every launch give the bits of the reference", "[upsample]") {
  std::mt19937 random(2);
  const std::int64_t block_counts[] = {1, 2, 7, 64, std::numeric_limits<std::int64_t>::max()};
  for (int round = 0; round < 400; ++round) {
    INFO(round);
    auto a = random_arguments(random);
    const auto schedule = static_cast<k::work_schedule>(round % 8 == 0 ? 0 : 1 + round % 3);
    if (schedule == k::work_schedule::copy) {
      a.output = a.input;
      a.scales = {};
    }
    const auto g = awkward_numbers(count(a, a.output), random);
    const auto expected = gradient(g, a);
    gradient_as<float16>(g, a);
    gradient_as<bfloat16>(g, a);
    if (a.rule == adjoint) continue;
    auto launched = stale_input<float>(a);
    const k::work_launch launch{schedule, block_counts[round % 5], round % 7 == 0 ? 1024 : 3, random() % 2 ? 32 : 64};
    REQUIRE(k::work_items::upsample_nearest2d_grad<float>(g, launched, a, launch));
    REQUIRE(same_bits(launched, expected));
  }
}

TEST_CASE("threads do not change the gradient", "[upsample]") {
  std::mt19937 random(3);
  k::upsample_arguments a{.channels = 7, .input = {67, 101}, .output = {190, 270}};
  const auto g = awkward_numbers(count(a, a.output), random);
  const auto expected = gradient(g, a);
  for (const int threads : {0, 2, 1000}) {
    a.threads = threads;
    auto shared = stale_input<float>(a);
    REQUIRE(k::upsample_nearest2d_grad<float>(g, shared, a));
    CHECK(same_bits(shared, expected));
  }
}

TEST_CASE("a NaN stays in its own window", "[upsample]") {
  std::vector<float> g(40, 1);
  g[3] = std::nanf("");
  std::vector<float> sums(8);
  REQUIRE(k::upsample_nearest2d_grad<float>(g, sums, {.channels = 2, .input = {1, 4}, .output = {2, 10}}));
  CHECK(std::isnan(sums[1]));
  sums[1] = 0;
  CHECK(sums == std::vector<float>{6, 0, 6, 4, 6, 4, 6, 4});
}

TEST_CASE("scales beyond float32 give defined indices", "[upsample]") {
  const std::vector<float> g{1, 2, 4};
  k::upsample_arguments a{.input = {1, 2}, .output = {1, 3}, .scales = {0, 1e300}};
  CHECK(gradient(g, a) == std::vector<float>{7, 0});
  a.scales.width = 5e-324;
  CHECK(gradient(g, a) == std::vector<float>{0, 0});
  a.rule = adjoint;
  CHECK(gradient(g, a) == std::vector<float>{1, 6});
}

TEST_CASE("float16 runs convert alike with and without F16C", "[upsample]") {
  std::mt19937 random(4);
  const auto numbers = awkward_numbers(1003, random);
  std::vector<float16> chosen(numbers.size());
  std::vector<float16> portable(numbers.size());
  npufuse::detail::convert_run(numbers.data(), chosen.data(), numbers.size());
  npufuse::detail::convert_run_portably(numbers.data(), portable.data(), numbers.size());
  CHECK(same_bits(chosen, portable));
}

TEST_CASE("bad upsample arguments are named, and nothing is written", "[upsample]") {
  const std::int64_t huge = std::int64_t{1} << 32U;
  const std::pair<k::upsample_arguments, const char*> cases[] = {
      {{.batch = 0}, "batch must be positive, not 0"},
      {{.channels = -1}, "channels must be positive, not -1"},
      {{.input = {0, 1}}, "input.height"},
      {{.input = {1, 0}}, "input.width"},
      {{.output = {-2, 1}}, "output.height"},
      {{.output = {1, 0}}, "output.width"},
      {{.scales = {-1, 0}}, "scales.height"},
      {{.scales = {0, std::nan("")}}, "scales.width"},
      {{.scales = {infinity, 0}}, "scales.height"},
      {{.mode = k::nearest_mode{2}}, "mode"},
      {{.threads = -1}, "threads"},
      {{.input = {huge, huge}}, "input has the shape [1,1,4294967296,4294967296], whose"},
      {{.batch = huge, .output = {1, huge}}, "output has the shape"},
      {{.output = {2, 2}}, "grad_output has 1 elements, but its shape [1,1,2,2] needs 4"},
      {{.input = {1, huge}}, "grad_input has 1 elements"},
  };
  const std::vector<float> one{1};
  std::vector<float> kept{5};
  for (const auto& [a, start] : cases) {
    INFO(start);
    CHECK(failure(k::upsample_nearest2d_grad<float>(one, kept, a)).starts_with(start));
    CHECK(failure(k::reference::upsample_nearest2d_grad<float>(one, kept, a)).starts_with(start));
    CHECK(failure(k::work_items::upsample_nearest2d_grad<float>(one, kept, a, {})).starts_with(start));
    CHECK(!k::upsample_nearest2d<float>(one, kept, a));
  }
  CHECK(failure(k::upsample_nearest2d_grad<float>(kept, kept, {})) == "grad_input overlaps grad_output");

  const auto launched = [&](const k::upsample_arguments& a, const k::work_launch& launch) {
    return failure(k::work_items::upsample_nearest2d_grad<float>(one, kept, a, launch));
  };
  CHECK(launched({.rule = adjoint}, {}).starts_with("rule"));
  CHECK(launched({}, {.blocks = 0}).starts_with("blocks"));
  CHECK(launched({}, {.threads_per_block = 0}).starts_with("threads_per_block"));
  CHECK(launched({}, {.index_bits = 16}).starts_with("index_bits"));
  CHECK(launched({.scales = {2, 2}}, {.schedule = k::work_schedule::copy}).starts_with("schedule"));
  CHECK(kept[0] == 5);

  const auto sized = [](const integers& grad, const integers& out, const integers& in) {
    return failure(k::with_sizes({.layout = nhwc}, {grad, out, in}));
  };
  CHECK(sized({1, 4, 6, 5}, {4, 6}, {1, 2, 3, 5}).empty());
  CHECK(sized({1, 4, 6, 5}, {4}, {1, 2, 3, 5}).starts_with("output_size"));
  CHECK(sized({1, 4, 6, 5}, {4, 6}, {2, 3, 5}).starts_with("input_size"));
  CHECK(sized({1, 5, 4, 6}, {4, 6}, {1, 2, 3, 5}) == "grad_output has the shape [1,5,4,6], not [1,4,6,5]");
}

TEST_CASE("fast division equals division", "[tiling]") {
  using narrow = k::fast_divisor<std::uint32_t>;
  using wide = k::fast_divisor<std::uint64_t>;
  const std::uint32_t table[][3] = {{1, 1, 0},           {2, 1, 1},           {3, 1431655766, 2},    {7, 613566757, 3},
                                    {10, 2576980378, 4}, {0x7fffffff, 3, 31}, {1000, 103079216, 10}, {1024, 1, 10}};
  for (const auto& [divisor, magic, shift] : table) {
    CHECK(narrow::make(divisor)->magic() == magic);
    CHECK(narrow::make(divisor)->shift() == static_cast<int>(shift));
  }
  CHECK(wide::make(7)->magic() == 2635249153387078803U);
  CHECK(!narrow::make(0));
  CHECK(!narrow::make(narrow::largest + 1));

  std::mt19937_64 random(5);
  const auto check = [&]<class Word>(Word largest) {
    for (int round = 0; round < 1000; ++round) {
      const Word d = std::max<Word>((static_cast<Word>(random()) & largest) >> random() % (8 * sizeof d), 1);
      const Word n = static_cast<Word>(random()) & largest;
      for (const Word dividend : {n, n - n % d, d - 1, largest, largest - largest % d - 1}) {
        REQUIRE(k::fast_divisor<Word>::make(d)->quotient(dividend) == dividend / d);
      }
    }
  };
  check(narrow::largest);
  check(wide::largest);
}

TEST_CASE("the nearest gradient is tiled by channel and pixel", "[tiling]") {
  const auto tiny = k::tile_nearest_grad({.input = {2, 2}, .output = {4, 4}}, {64, 200 << 10});
  REQUIRE(tiny);
  CHECK(tiny->launch == k::work_launch{k::work_schedule::channel_pixel, 1, 1024, 32});
  CHECK(tiny->work_items == 4);
  CHECK((tiny->steps.height == 2 && tiny->steps.width == 2));
  CHECK(tiny->local_memory_bytes == 72 << 10);
  CHECK(tiny->workspace_bytes == 16 << 20);
  const auto launch = [](std::int64_t items) {
    return k::tile_nearest_grad({.batch = 3, .channels = items}, {})->launch;
  };
  CHECK(launch(65536).blocks == 64);
  CHECK(launch(65537).blocks == 63);  // a share of 1025 rounds up to 1056
  CHECK(launch(0x7fffffff).index_bits == 32);
  CHECK(launch(0x80000000) == k::work_launch{k::work_schedule::channel_pixel, 64, 512, 64});
  CHECK(failure(k::tile_nearest_grad({.input = {0, 2}}, {})).starts_with("input.height"));
  CHECK(failure(k::tile_nearest_grad({.channels = 0}, {})).starts_with("channels"));
  CHECK(failure(k::tile_nearest_grad({.output = {0, 4}}, {})).starts_with("output.height"));
  CHECK(failure(k::tile_nearest_grad({}, {.vector_cores = 0})).starts_with("vector_cores"));
  CHECK(failure(k::tile_nearest_grad({}, {64, 128 << 10})).starts_with("unified_buffer_bytes"));
}

TEST_CASE("the exact gradient takes the first schedule that applies", "[tiling]") {
  using enum k::work_schedule;
  const std::pair<k::upsample_arguments, k::work_launch> cases[] = {
      {{.input = {64, 64}, .output = {64, 64}}, {copy, 2, 2048, 32}},
      {{.input = {64, 64}, .output = {64, 64}, .scales = {2, 0}}, {pixel, 2, 2048, 32}},
      {{.channels = 2, .input = {1, 4095}}, {channel_pixel, 2, 2048, 32}},
      {{.batch = 9, .input = {1, 4095}}, {element, 2, 2048, 32}},
      {{.input = {3, 3}}, {element, 1, 2048, 32}},
      {{.input = {65536, 32768}}, {pixel, 2, 1024, 64}},
  };
  for (const auto& [a, launch] : cases) CHECK(k::tile_nearest_exact_grad(a, {.vector_cores = 2})->launch == launch);
  CHECK(!k::tile_nearest_exact_grad({}, {.vector_cores = 0}));
}
