// Arithmetic on exact numbers, against the processor's.
#include "support/catch.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <random>

#include <npufuse/core/detail/arithmetic.hpp>

namespace {

namespace nf = npufuse;
using nf::number;
using nf::number_kind;
using nf::number_type;
using nf::detail::compare;
using nf::detail::compute;
using nf::detail::overflows;
using op = nf::detail::operation;

__extension__ using wide = __int128;
__extension__ using unsigned_wide = unsigned __int128;

number from_bits(number_type type, unsigned_wide bits) {
  return {type, std::array{static_cast<std::uint64_t>(bits), static_cast<std::uint64_t>(bits >> 64U)}};
}

/// Often with long runs of ones or zeros, where carries and rounding go wrong.
unsigned_wide draw_bits(std::mt19937_64& random) {
  const unsigned_wide bits = (unsigned_wide{random()} << 64U | random()) >> (random() % 2 * (random() % 128));
  const unsigned_wide shifted = bits << (random() % 2 * (random() % 128));
  return random() % 2 == 0 ? shifted : ~shifted;
}

/// The first operation that differs from the processor's; `none` if they all agree.
op first_wrong(std::uint32_t width, unsigned_wide left, unsigned_wide right) {
  const number_type type{number_kind::signless, width};
  const number a = from_bits(type, left);
  const number b = from_bits(type, right);
  const std::uint32_t spare = 128 - width;
  const auto as_unsigned = [&](unsigned_wide bits) { return bits << spare >> spare; };
  const auto as_signed = [&](auto bits) {
    return static_cast<wide>(static_cast<unsigned_wide>(bits) << spare) >> spare;
  };
  const unsigned_wide x = as_unsigned(left);
  const unsigned_wide y = as_unsigned(right);
  const wide s = as_signed(left);
  const wide t = as_signed(right);
  op wrong = op::none;
  const auto expect = [&](op tried, auto bits) {
    if (compute(tried, a, b) != from_bits(type, static_cast<unsigned_wide>(bits))) wrong = tried;
  };
  expect(op::add, x + y), expect(op::sub, x - y), expect(op::mul, x * y);
  expect(op::bit_and, x & y), expect(op::bit_or, x | y), expect(op::bit_xor, x ^ y);
  expect(op::smin, s < t ? s : t), expect(op::umax, x < y ? y : x);
  const unsigned_wide turn = y % width;
  expect(op::rotl, x << turn | x >> (width - turn) % width), expect(op::rotr, x >> turn | x << (width - turn) % width);
  if (y < width) expect(op::shl, x << y), expect(op::lshr, x >> y), expect(op::ashr, s >> y);
  if (y >= width && compute(op::shl, a, b)) return op::shl;
  if (y != 0) expect(op::udiv, x / y), expect(op::urem, x % y);
  const bool divides = t != 0 && (t != -1 || x != unsigned_wide{1} << (width - 1));
  if (divides) expect(op::sdiv, s / t), expect(op::srem, s % t);
  if (!divides && compute(op::srem, a, b)) return op::srem;
  if (compare(op::slt, a, b) != (s < t) || compare(op::uge, a, b) != (x >= y)) return op::lt;
  wide exact = 0;
  unsigned_wide natural = 0;
  const auto expect_overflow = [&](op tried, bool signed_wraps, bool unsigned_wraps) {
    if (overflows(tried, a, b, true) != (signed_wraps || as_signed(exact) != exact)) wrong = tried;
    if (overflows(tried, a, b, false) != (unsigned_wraps || as_unsigned(natural) != natural)) wrong = tried;
  };
  expect_overflow(op::add, __builtin_add_overflow(s, t, &exact), __builtin_add_overflow(x, y, &natural));
  expect_overflow(op::sub, __builtin_sub_overflow(s, t, &exact), __builtin_sub_overflow(x, y, &natural));
  expect_overflow(op::mul, __builtin_mul_overflow(s, t, &exact), __builtin_mul_overflow(x, y, &natural));
  return wrong;
}

template <class Float>
void check_floats(number_type type) {
  const auto native = [&](const number& value) {
    const std::array words{value.word(0), value.word(1)};
    Float made = 0;
    std::memcpy(&made, words.data(), type.width / 8);
    return made;
  };
  std::mt19937_64 random(type.width);
  const auto draw = [&] {
    const std::uint64_t top = (1U << type.exponent_bits) - 1;
    const std::array<std::uint64_t, 6> exponents{0, 1, top - 1, top, random() & top, top / 2 + random() % 70};
    const std::uint64_t exponent = exponents[std::min<std::size_t>(random() % 8, 5)];
    number made = from_bits(type, draw_bits(random) >> (128 - type.fraction_bits()));
    made.set_bits(type.width - 1 - type.exponent_bits, exponent);
    if (type.stores_leading_bit() && exponent != 0) made.set_bits(63, 1);
    return random() % 2 == 0 ? made : -made;
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const number a = draw();
    const number b = draw();
    const Float x = native(a);
    const Float y = native(b);
    const auto gives = [&](op tried, Float wanted) {
      const Float found = native(*compute(tried, a, b));
      return std::isnan(wanted) ? std::isnan(found) : found == wanted && std::signbit(found) == std::signbit(wanted);
    };
    const bool agrees = gives(op::add, x + y) && gives(op::sub, x - y) && gives(op::mul, x * y) &&
                        gives(op::div, x / y) && (trial % 8 != 0 || gives(op::rem, std::fmod(x, y))) &&
                        compare(op::le, a, b) == (x <= y) && compare(op::gt, a, b) == (x > y) &&
                        compare(op::ne, a, b) == (x != y);
    if (!agrees) FAIL(type.width << " bits: " << x << " and " << y);
  }
  SUCCEED();
}

TEST_CASE("integer arithmetic agrees with the processor's at any width") {
  std::mt19937_64 random(1);
  for (const std::uint32_t width : {1U, 2U, 3U, 8U, 33U, 64U, 65U, 127U, 128U}) {
    for (int trial = 0; trial < 400; ++trial) {
      const op wrong = first_wrong(width, draw_bits(random), trial % 4 == 0 ? random() % 130 : draw_bits(random));
      if (wrong != op::none) FAIL(facts_of(wrong).name << " at " << width << " bits, trial " << trial);
    }
  }
  SUCCEED();
}

TEST_CASE("float arithmetic agrees with the processor's") {
  check_floats<float>({number_kind::floating, 32, 8});
  check_floats<double>({number_kind::floating, 64, 11});
  constexpr int digits = std::numeric_limits<long double>::digits;
  if constexpr (digits == 64 || digits == 113) {
    check_floats<long double>({number_kind::floating, digits == 64 ? 80 : 128, 15});
  }
}

TEST_CASE("a host's integer rules decide on division and overflow") {
  const nf::integer_rules halide{true, true, 32};
  const auto of = [](std::uint32_t width, std::int64_t value) {
    return number({number_kind::signed_integer, width}, static_cast<std::uint64_t>(value));
  };
  CHECK(compute(op::sdiv, of(8, -7), of(8, 2), halide) == of(8, -4));
  CHECK(compute(op::sdiv, of(8, -7), of(8, -2), halide) == of(8, 4));
  CHECK(compute(op::srem, of(8, -7), of(8, -2), halide) == of(8, 1));
  CHECK(compute(op::sdiv, of(8, 7), of(8, 0), halide) == of(8, 0));
  CHECK(compute(op::sdiv, of(8, -128), of(8, -1), halide) == of(8, -128));
  CHECK(compute(op::add, of(8, 127), of(8, 1), halide) == of(8, -128));
  CHECK_FALSE(compute(op::add, of(32, INT32_MAX), of(32, 1), halide));
  CHECK_FALSE(compute(op::neg, of(32, INT32_MIN), halide));
}

TEST_CASE("counts, masks, casts and inverses") {
  const number_type i100{number_kind::signless, 100};
  const number high = from_bits(i100, unsigned_wide{6} << 70U);
  CHECK(compute(op::popcount, high) == number(i100, 2));
  CHECK(compute(op::ctz, high) == number(i100, 71));
  CHECK(compute(op::clz, high) == number(i100, 27));
  CHECK(compute(op::log2, high) == number(i100, 72));
  CHECK(compute(op::ctz, number(i100)) == number(i100, 100));
  CHECK_FALSE(compute(op::log2, number(i100)));
  CHECK(nf::detail::is_mask(-number(i100, 1)));
  CHECK_FALSE(nf::detail::is_mask(high));
  CHECK(nf::detail::resized(number({number_kind::signless, 3}, 6), i100, true) == -number(i100, 2));
  const number_type half{number_kind::floating, 16, 5};
  CHECK(nf::detail::exact_inverse(number(half, 0xf400)));        // -2^14
  CHECK_FALSE(nf::detail::exact_inverse(number(half, 0x7800)));  // 2^-15 is subnormal
  CHECK(compute(op::min, number(half), -number(half)) == -number(half));
}

}  // namespace
