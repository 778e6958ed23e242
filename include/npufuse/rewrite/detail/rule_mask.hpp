// A set of up to 256 rules, in two vector registers.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace npufuse::detail {

struct rule_mask {
  static constexpr std::size_t size = 256;
  using half [[gnu::vector_size(16)]] = std::uint64_t;
  half low{};
  half high{};

  void set(std::size_t rule) { (rule < 128 ? low : high)[rule / 64 % 2] |= std::uint64_t{1} << (rule % 64); }
  [[gnu::always_inline]] std::uint64_t word(std::size_t index) const { return (index < 2 ? low : high)[index % 2]; }
  [[gnu::always_inline]] bool any() const {
    const half both = low | high;
    return (both[0] | both[1]) != 0;
  }
  /// More than one. A single rule's own matcher is quicker than sifting further.
  [[gnu::always_inline]] bool many() const {
    const half each = (low & (low - 1)) | (high & (high - 1));
    return (each[0] | each[1]) != 0 || (low[0] != 0) + (low[1] != 0) + (high[0] != 0) + (high[1] != 0) > 1;
  }
  /// There must be one.
  std::size_t lowest() const {
    std::size_t index = 0;
    while (word(index) == 0) ++index;
    return 64 * index + static_cast<std::size_t>(std::countr_zero(word(index)));
  }
  [[gnu::always_inline]] rule_mask operator&(const rule_mask& other) const {
    return {low & other.low, high & other.high};
  }
  [[gnu::always_inline]] rule_mask operator|(const rule_mask& other) const {
    return {low | other.low, high | other.high};
  }
  [[gnu::always_inline]] rule_mask operator~() const { return {~low, ~high}; }
};

}  // namespace npufuse::detail
