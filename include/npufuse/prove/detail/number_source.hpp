// Seeded numbers of any type, most of them at the edges where rules go wrong.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <random>
#include <span>

#include <npufuse/core/detail/arithmetic.hpp>

namespace npufuse::detail::proving {

/// It avoids the standard distributions, whose results differ between standard libraries.
class number_source {
 public:
  explicit number_source(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t end) { return static_cast<std::size_t>(engine_() % end); }

  /// Conditions relate numbers to each other, as `c1 + c2 == width(x)` does. So it is often made from `related` ones.
  number draw(number_type type, std::span<const number> related = {}) {
    if (!related.empty() && type.width > 1 && below(3) == 0) {
      for (int attempt = 0; attempt < 4; ++attempt) {
        const number& other = related[below(related.size())];
        if (other.type() == type) return derived(other);
        if (other.width() > 1 && other.kind() != number_kind::floating && type.kind != number_kind::floating)
          return resized(other, type, below(2) == 0);
      }
    }
    return type.kind == number_kind::floating ? draw_float(type) : draw_integer(type);
  }

 private:
  number random_bits(number_type type) {
    number made(type);
    for (std::uint32_t first = 0; first < type.width; first += 64) made.set_bits(first, engine_());
    return made;
  }

  /// 0, 1, -1, MIN, MAX, the width, powers of two and their neighbours, amounts to shift by, or any bits.
  number draw_integer(number_type type) {
    const auto place = static_cast<std::uint32_t>(below(type.width));
    const number near(type, 1);
    number made(type);
    switch (below(8)) {
      case 0:
        break;
      case 1:
        made = wrapping::signed_min(type);
        break;
      case 2:
        made = number(type, type.width);
        break;
      case 3:
        made = below(2) == 0 ? wrapping::shift_left(near, place) : -wrapping::shift_left(near, place);
        break;
      case 4:
        return number(type, place);
      case 5:
        return wrapping::shift_right(random_bits(type), place, true);
      case 6:
        return wrapping::shift_left(number(type, below(2) == 0 ? 1 : below(16)), place);
      default:
        return random_bits(type);
    }
    const std::size_t side = below(4);
    return side < 2 ? made : wrapping::add(made, side == 2 ? near : -near);
  }

  /// Zeros, subnormals, the extremes, infinities, NaNs, and numbers near 1.
  number draw_float(number_type type) {
    const auto bias = static_cast<std::uint64_t>(type.exponent_bias());
    const std::uint64_t exponents[] = {
        0, 1, 2 * bias, 2 * bias + 1, bias, bias - 4 + below(9), bias - 4 + below(9), below(2 * bias)};
    const number_type fraction{number_kind::signless, type.fraction_bits()};
    number made = resized(below(3) == 0   ? number(fraction)
                          : below(2) == 0 ? draw_integer(fraction)
                                          : random_bits(fraction),
                          type, false);
    const std::uint64_t exponent = exponents[below(std::size(exponents))];
    made.set_bits(type.width - 1 - type.exponent_bits, exponent);
    if (type.stores_leading_bit() && exponent != 0) made.set_bits(type.fraction_bits(), 1);
    return below(2) == 0 ? made : -made;
  }

  number derived(const number& from) {
    using enum operation;
    if (below(4) == 0) return below(3) != 0 ? from : -from;
    const number_type own = from.type();
    if (own.kind == number_kind::floating) return *compute(below(2) == 0 ? mul : add, from, draw_float(own));
    constexpr operation ops[] = {add, sub, mul, bit_and, bit_or, bit_xor};
    const std::size_t pick = below(4);
    const number other = pick == 0 ? number(own, own.width) : pick == 1 ? -number(own, 1) : draw_integer(own);
    return compute(ops[below(std::size(ops))], other, below(4) == 0 ? wrapping::complement(from) : from).value_or(from);
  }

  std::mt19937_64 engine_;
};

}  // namespace npufuse::detail::proving
