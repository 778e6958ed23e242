// Division by a run-time constant as one multiplication, one addition and one shift, as device kernels do it.
//
//   const auto seven = fast_divisor<std::uint32_t>::make(7);
//   if (seven) use(seven->quotient(100));   // 14
#pragma once

#include <bit>
#include <cassert>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string>

#include <npufuse/core/result.hpp>

namespace npufuse::detail {

constexpr std::uint32_t high_product(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32U);
}

/// The upper half of `a * b`, built from 32-bit halves since not every target has a 128-bit integer.
constexpr std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t low = 0xffff'ffffU;
  const std::uint64_t first = (a >> 32U) * (b & low) + ((a & low) * (b & low) >> 32U);
  const std::uint64_t second = (a & low) * (b >> 32U) + (first & low);
  return (a >> 32U) * (b >> 32U) + (first >> 32U) + (second >> 32U);
}

}  // namespace npufuse::detail

namespace npufuse::kernels {

/// The widths in which a device computes indices.
template <class Word>
concept index_word = std::same_as<Word, std::uint32_t> || std::same_as<Word, std::uint64_t>;

/// Granlund and Montgomery's method. The addition is done in `Word`, which is why the top bit must stay clear.
template <index_word Word>
class fast_divisor {
 public:
  /// The largest divisor, and the largest dividend.
  static constexpr Word largest = std::numeric_limits<Word>::max() / 2;

  static result<fast_divisor> make(Word divisor) {
    if (divisor >= 1 && divisor <= largest) return fast_divisor(divisor);
    return error{"divisor must be from 1 to " + std::to_string(largest) + ", not " + std::to_string(divisor)};
  }

  constexpr Word magic() const { return magic_; }
  constexpr int shift() const { return shift_; }

  constexpr Word quotient(Word dividend) const {
    assert(dividend <= largest);
    return (npufuse::detail::high_product(dividend, magic_) + dividend) >> shift_;
  }

 private:
  constexpr explicit fast_divisor(Word divisor) : shift_(std::countr_zero(std::bit_ceil(divisor))) {
    // Long division of (2^shift - divisor) * 2^bits, one bit at a time.
    Word rest = std::bit_ceil(divisor) - divisor;
    for (int bit = 0; bit < std::numeric_limits<Word>::digits; ++bit) {
      rest *= 2;
      magic_ = magic_ * 2 + (rest >= divisor ? 1U : 0U);
      if (rest >= divisor) rest -= divisor;
    }
    ++magic_;
  }

  Word magic_ = 0;
  int shift_;
};

}  // namespace npufuse::kernels
