// Converting runs of 16-bit floats to and from float32: with F16C where the processor has it, whatever -march is.
#pragma once

#include <concepts>
#include <cstddef>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <npufuse/core/float16.hpp>
#include <npufuse/kernels/elements.hpp>

namespace npufuse::detail {

template <kernels::device_float From, kernels::device_float To>
void convert_run_portably(const From* from, To* to, std::size_t count) {
  // Blocks of a fixed length, because g++ -O2 vectorises only loops whose length it knows.
  constexpr std::size_t block = 8;
  for (; count >= block; count -= block, from += block, to += block) {
    for (std::size_t i = 0; i < block; ++i) to[i] = static_cast<To>(from[i]);
  }
  for (std::size_t i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
}

#if defined(__x86_64__)

[[gnu::target("f16c")]] inline void convert_run_f16c(const float16* from, float* to, std::size_t count) {
  for (; count >= 8; count -= 8, from += 8, to += 8) {
    _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
  }
  for (std::size_t i = 0; i < count; ++i) to[i] = _cvtsh_ss(from[i].bits);
}

[[gnu::target("f16c")]] inline void convert_run_f16c(const float* from, float16* to, std::size_t count) {
  for (; count >= 8; count -= 8, from += 8, to += 8) {
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
  }
  for (std::size_t i = 0; i < count; ++i) to[i] = float16{from[i]};
}

#endif

template <kernels::device_float From, kernels::device_float To>
void convert_run(const From* from, To* to, std::size_t count) {
#if defined(__x86_64__)
  if constexpr (std::same_as<From, float16> || std::same_as<To, float16>) {
    if (__builtin_cpu_supports("f16c")) return convert_run_f16c(from, to, count);
  }
#endif
  convert_run_portably(from, to, count);
}

}  // namespace npufuse::detail
