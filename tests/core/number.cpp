// Exact numbers, the literals that rules write, and rounding once.
#include "support/catch.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <string>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/detail/literal.hpp>

namespace {

namespace nf = npufuse;
using nf::number;
using nf::number_type;
using nf::tensor;
using nf::detail::literal;
using type = nf::element_type;
using enum nf::number_kind;

constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
constexpr std::uint64_t ones = std::numeric_limits<std::uint64_t>::max();
constexpr std::int64_t big = std::int64_t{1} << 60;
constexpr double infinity = std::numeric_limits<double>::infinity();

std::string in(number_type wanted, auto written) {
  const std::optional<number> made = nf::detail::literal_of(written, 0).as(wanted);
  return made ? to_string(*made) : "no fit";
}

std::uint64_t bits_of(const tensor& constant) { return constant.exact_at(0)->word(0); }

/// The bits that the literal gets in `element`, and those of a C++ conversion, which must agree unless it overflows or
/// underflows.
template <class Bits, class Float>
bool rounds_alike(type element, auto written) {
  const auto converted = static_cast<Float>(written);
  const std::optional<number> made = literal(written).as(*nf::number_type_of(element));
  const auto wide = static_cast<double>(converted);
  if (std::isinf(wide) || (wide == 0 && written != 0)) return !made;
  return made && made->word(0) == std::bit_cast<Bits>(converted) && made->to_double() == wide;
}

bool rounds_alike_in_all(auto written) {
  return rounds_alike<std::uint16_t, nf::float16>(type::float16, written) &&
         rounds_alike<std::uint16_t, nf::bfloat16>(type::bfloat16, written) &&
         rounds_alike<std::uint32_t, float>(type::float32, written) &&
         rounds_alike<std::uint64_t, double>(type::float64, written);
}

}  // namespace

TEST_CASE("a number keeps just the bits of its width") {
  CHECK(number({signless, 4}, 0xff).word(0) == 0xf);
  const std::uint64_t words[] = {0, ones, ones};
  const number wide({unsigned_integer, 100}, words);
  CHECK(wide.word_count() == 2);
  CHECK(wide.bits(60, 8) == 0xf0);
  CHECK(to_string(wide) == "1267650600209782657422993653760");
  CHECK(to_string(-wide) == "18446744073709551616");
  CHECK(number({signless, 8}, 1) != number({signless, 9}, 1));
  CHECK(number({signless, 8}, 1) != number({signed_integer, 8}, 1));
}

TEST_CASE("an integer literal fits a type only within its range") {
  for (std::uint32_t width = 1; width <= 9; ++width) {
    const int count = 1 << width;
    for (int n = -600; n <= 600; ++n) {
      const auto fits = [&](nf::number_kind kind, int least, int end) {
        const auto expected =
            n >= least && n < end ? std::optional(number({kind, width}, static_cast<std::uint64_t>(n))) : std::nullopt;
        return literal(n).as({kind, width}) == expected &&
               literal(static_cast<double>(n)).as({kind, width}) == expected;
      };
      if (fits(signed_integer, -count / 2, count / 2) && fits(unsigned_integer, 0, count) &&
          fits(signless, -count / 2, count))
        continue;
      FAIL(n << " in " << width << " bits");
    }
  }
  CHECK(in({boolean, 1}, true) == "1");
  CHECK(in({boolean, 1}, -1) == "no fit");
  CHECK(in({signed_integer, 32}, 2.5) == "no fit");
  CHECK(in({signed_integer, 32}, 1e-300) == "no fit");
  CHECK(in({signed_integer, 32}, -0.0) == "0");
  CHECK(in({signed_integer, 32}, infinity) == "no fit");
}

TEST_CASE("a literal is exact at 64 bits and beyond") {
  enum mask : std::int64_t { alternating = 0x5555555555555555 };
  CHECK(in({signed_integer, 64}, alternating) == "6148914691236517205");
  CHECK(in({signed_integer, 64}, lowest) == "-9223372036854775808");
  CHECK(in({signed_integer, 64}, 0x1p63) == "no fit");
  CHECK(in({signed_integer, 64}, ones) == "no fit");
  CHECK(in({signless, 64}, ones) == "-1");
  CHECK(in({signless, 128}, ones) == "18446744073709551615");
  CHECK(literal(-1).as({signless, 130})->bits(66, 64) == ones);
  CHECK(in({signless, 256}, -0x1p100) == "-1267650600228229401496703205376");
  if constexpr (std::numeric_limits<long double>::digits >= 64) {
    CHECK(in({signless, 64}, static_cast<long double>(big + 1)) == "1152921504606846977");
  }
  static_assert(literal(lowest).bits == std::uint64_t{1} << 63U && literal(2U) == literal(std::int8_t{2}));
}

TEST_CASE("a literal, and a conversion to 16 bits, round once") {
  constexpr double above_a_half_tie = 1 + 0x1p-11 + 0x1p-40;
  constexpr std::int64_t above_a_bfloat_tie = big + (big >> 8) + 1;
  CHECK(bits_of(tensor::scalar(type::float16, above_a_half_tie)) == 0x3c01);
  CHECK(bits_of(tensor::from_numbers(type::bfloat16, {}, {1 + 0x1p-8 + 0x1p-40})) == 0x3f81);
  CHECK(tensor::from_integers(type::bfloat16, {}, {-above_a_bfloat_tie}).number() == -0x1p60 - 0x1p53);
  CHECK(tensor::scalar(type::bfloat16, above_a_bfloat_tie).number() == 0x1p60 + 0x1p53);

  // Few digits, and perhaps one far below them, so that most values lie on or just beside a tie of some format.
  std::mt19937_64 random(1);
  for (int i = 0; i < 20000; ++i) {
    const std::uint64_t digits = random() >> (random() % 64);
    const std::uint64_t integer = (digits << (random() % 64)) + random() % 3 - 1;
    const int exponent = static_cast<int>(random() % 240) - 220 + (i % 50 == 0 ? -900 : 0);
    const double real = std::ldexp(static_cast<double>(static_cast<std::int64_t>(integer)), exponent);
    if (rounds_alike_in_all(integer) && rounds_alike_in_all(static_cast<std::int64_t>(integer)) &&
        rounds_alike_in_all(real))
      continue;
    FAIL(integer << " times 2^" << exponent);
  }
}

TEST_CASE("zeros differ by their sign, and a NaN equals no literal") {
  const number_type half = *nf::number_type_of(type::float16);
  const number minus_zero(half, 0x8000);
  CHECK(literal(-0.0).matches(minus_zero));
  CHECK_FALSE(literal(0).matches(minus_zero));
  CHECK_FALSE(literal(0.0).matches(minus_zero));
  CHECK_FALSE(literal(-0.0).matches(-minus_zero));
  CHECK((literal::any_zero().matches(minus_zero) && literal::any_zero().matches(-minus_zero)));
  CHECK_FALSE(literal::any_zero().matches(number(half, 1)));
  CHECK_FALSE(literal::any_zero().matches(number({signless, 16}, 0x8000)));

  const number nan(half, 0x7e00);
  CHECK(nan.is_nan());
  CHECK_FALSE(literal(std::nan("")).matches(nan));
  CHECK_FALSE(literal(1, infinity).matches(nan));
  CHECK(literal(-infinity).matches(number(half, 0xfc00)));
  CHECK_FALSE(literal(1e6).matches(number(half, 0x7c00)));
}

TEST_CASE("a tolerance between integers is measured exactly") {
  const auto near = [](auto written, double tolerance, std::int64_t found) {
    return literal(written, tolerance).matches(number({signed_integer, 64}, static_cast<std::uint64_t>(found)));
  };
  CHECK(near(100, 0.05, 95));
  CHECK(near(-100, 0.05, -105));
  CHECK(near(2.5, 0.25, 3));
  CHECK_FALSE(near(100, 0.05, 106));
  CHECK_FALSE(near(big, 1e-30, big + 1));
  CHECK_FALSE(near(lowest, 0.5, -(lowest + 1)));
}

TEST_CASE("a tensor holds and shows 64-bit integers exactly") {
  CHECK(to_string(tensor::scalar(type::int64, big + 1)) == "int64[][1152921504606846977]");
  CHECK(bits_of(tensor::scalar(type::uint64, ones - 1)) == ones - 1);
  CHECK(to_string(tensor::scalar(type::int8, 300)) == "int8[][127]");
  CHECK(to_string(tensor::scalar(type::uint8, -1)) == "uint8[][0]");
  CHECK(to_string(tensor::scalar(type::int64, ones)) == "int64[][9223372036854775807]");
  CHECK(to_string(tensor::scalar(type::boolean, -256)) == "bool[][1]");
  CHECK_FALSE(tensor::scalar(type::int8, 1).exact_at(1));
}

TEST_CASE("an enumerator equals both what it stores and its name") {
  const auto less = nf::attribute::enumerator(2, "slt");
  CHECK((less == 2 && less == "slt" && less != "sgt" && less != 4 && less.as_string() == nullptr));
  CHECK(to_string(less) == "2 (slt)");
  const auto sum = nf::attribute::enumerator("#vector.kind<add>", "add");
  CHECK((sum == "#vector.kind<add>" && nf::attribute("add") == sum && sum != ""));
}
