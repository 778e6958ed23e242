// The upsample gradient to [8,64,64,64], beside the time to read its input once. The argument is that input's side.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include <benchmark/benchmark.h>

#include <npufuse/kernels/upsample_nearest.hpp>

namespace {

namespace k = npufuse::kernels;

constexpr std::int64_t batch = 8;
constexpr std::int64_t channels = 64;
constexpr std::int64_t input_side = 64;

template <k::device_float T>
std::vector<T> random_images(std::int64_t side) {
  std::minstd_rand random(1);
  std::uniform_real_distribution<float> number(-1, 1);
  std::vector<T> images(static_cast<std::size_t>(batch * channels * side * side));
  for (T& element : images) element = T{number(random)};
  return images;
}

template <k::device_float T, auto Kernel = k::upsample_nearest2d_grad<T>>
void gradient(benchmark::State& state, k::upsample_arguments a) {
  a.batch = batch;
  a.channels = channels;
  a.input = {input_side, input_side};
  a.output = {state.range(0), state.range(0)};
  const std::vector<T> grad_output = random_images<T>(state.range(0));
  std::vector<T> grad_input = random_images<T>(input_side);
  for ([[maybe_unused]] auto iteration : state) {
    if (const auto done = Kernel(grad_output, grad_input, a); !done) {
      state.SkipWithError(done.error().message.c_str());
      break;
    }
    benchmark::DoNotOptimize(grad_input.data());
    benchmark::ClobberMemory();
  }
}

/// The limit for one thread: the C library's search for a byte that is not there.
void read_once(benchmark::State& state) {
  const auto side = static_cast<std::size_t>(state.range(0));
  const std::vector<char> bytes(batch * channels * side * side * sizeof(float), 1);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(std::memchr(bytes.data(), 0, bytes.size()));
    benchmark::ClobberMemory();
  }
}

void tuned(benchmark::State& state) { gradient<float>(state, {}); }
void tuned_two_threads(benchmark::State& state) { gradient<float>(state, {.threads = 2}); }
void tuned_nhwc(benchmark::State& state) { gradient<float>(state, {.layout = k::image_layout::nhwc}); }
void tuned_float16(benchmark::State& state) { gradient<npufuse::float16>(state, {}); }
void tuned_bfloat16(benchmark::State& state) { gradient<npufuse::bfloat16>(state, {}); }
void reference(benchmark::State& state) { gradient<float, k::reference::upsample_nearest2d_grad<float>>(state, {}); }

void sides(benchmark::internal::Benchmark* run) { run->Arg(128)->Arg(150)->Unit(benchmark::kMillisecond); }

BENCHMARK(read_once)->Apply(sides);
BENCHMARK(tuned)->Apply(sides);
BENCHMARK(tuned_two_threads)->Apply(sides)->UseRealTime();
BENCHMARK(tuned_nhwc)->Apply(sides);
BENCHMARK(tuned_float16)->Apply(sides);
BENCHMARK(tuned_bfloat16)->Apply(sides);
BENCHMARK(reference)->Apply(sides);

}  // namespace
