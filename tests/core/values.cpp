// Numbers, tensors, types, attributes, text and results.
#include "support/catch.hpp"

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/float16.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/tensor.hpp>
#include <npufuse/core/tensor_type.hpp>
#include <npufuse/core/text.hpp>

namespace {

namespace nf = npufuse;
using nf::attribute;
using nf::dim;
using nf::dims;
using nf::tensor;
using nf::tensor_type;
using enum nf::element_type;
using doubles = std::vector<double>;
using integers = std::vector<std::int64_t>;

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();

/// The first bit pattern that does not have its defined value, come back from float32, or round rightly on both sides
/// of the midpoint to its successor.
template <class Half>
std::optional<unsigned> first_wrong_pattern(int fraction_bits) {
  const unsigned one = 1U << fraction_bits;
  const unsigned infinity = 0x8000U - one;
  const auto value_of = [&](unsigned bits) {
    const int exponent = static_cast<int>(bits < one ? 1 : bits / one) - static_cast<int>(infinity / one / 2);
    return std::ldexp(bits % one + (bits < one ? 0 : one), exponent - fraction_bits);
  };
  for (unsigned bits = 0; bits <= 0xffffU; ++bits) {
    const unsigned size = bits & 0x7fffU;
    const double sign = bits == size ? 1 : -1;
    const float wide = std::bit_cast<Half>(static_cast<std::uint16_t>(bits));
    bool right =
        size > infinity ? std::isnan(wide) && std::isnan(static_cast<float>(Half{wide})) : Half{wide}.bits == bits;
    if (size == infinity) right = right && std::isinf(wide);
    if (size < infinity) {
      const auto tie = static_cast<float>(sign * (value_of(size) + value_of(size + 1)) / 2);
      right = right && wide == sign * value_of(size) && Half{tie}.bits == bits + bits % 2 &&
              Half{std::nextafter(tie, 0.0F)}.bits == bits && Half{std::nextafter(tie, 2 * tie)}.bits == bits + 1;
    }
    if (!right) return bits;
  }
  return std::nullopt;
}

}  // namespace

TEST_CASE("every 16-bit float round-trips, and every tie goes to even", "[float16]") {
  CHECK(first_wrong_pattern<nf::float16>(10).value_or(0x10000) == 0x10000);
  CHECK(first_wrong_pattern<nf::bfloat16>(7).value_or(0x10000) == 0x10000);
  const auto low_nan = std::bit_cast<float>(0x7f800001U);
  CHECK(std::isnan(static_cast<float>(nf::float16{low_nan})));
  CHECK(std::isnan(static_cast<float>(nf::bfloat16{low_nan})));
  CHECK(nf::float16{1e30F}.bits == 0x7c00);
  CHECK(nf::float16{-1e-30F}.bits == 0x8000);
}

TEST_CASE("element counts neither overflow nor go negative", "[tensor]") {
  CHECK(nf::element_count(integers{}) == 1);
  CHECK(nf::element_count(integers{2, 3}) == 6);
  CHECK(nf::element_count(integers{most, most, 0}) == 0);
  CHECK(!nf::element_count(integers{most, 2}));
  CHECK(!nf::element_count(integers{1LL << 32, 1LL << 32, 5}));
  CHECK(!nf::element_count(integers{0, -1}));
}

TEST_CASE("a tensor gives back its numbers, rounded to its element type", "[tensor]") {
  for (const auto element :
       {float32, float64, float16, bfloat16, int8, uint8, int16, uint16, int32, uint32, int64, uint64}) {
    const auto made = tensor::from_numbers(element, {3}, {0, 1, 100});
    CHECK(made.numbers() == doubles{0, 1, 100});
    CHECK(made.bytes()->size() == 3 * nf::byte_size(element));
    CHECK(made.integers().has_value() == nf::is_integer(element));
    CHECK(made.number_at(2) == 100);
    CHECK((!made.number_at(3) && !made.number()));
  }
  CHECK(tensor::from_numbers(int8, {4}, {300, -300, -1.9, std::nan("")}).integers() == integers{127, -128, -1, 0});
  CHECK(tensor::from_numbers(uint8, {1}, {-5}).number() == 0);
  CHECK(tensor::from_numbers(int64, {1}, {1e30}).integers() == integers{most});
  CHECK(tensor::from_numbers(boolean, {2}, {0.5, 0}).integers() == integers{1, 0});
  CHECK(tensor::from_integers(int64, {1}, {most - 1}).integers() == integers{most - 1});
  CHECK(tensor::scalar(float16, 2049).number() == 2048);
  CHECK(tensor::from_numbers(float32, {0, 2}, {}).numbers() == doubles{});
}

TEST_CASE("bytes that are lost or disagree with the shape are not read", "[tensor]") {
  const tensor lost(float32, {2});
  for (const tensor& bad :
       {tensor{}, lost, tensor::from_numbers(float32, {3}, {1, 2}), tensor::from_numbers(float32, {most, most}, {}),
        tensor::from_numbers(float32, {-1}, {1}), tensor::from_bytes(float32, {1}, std::vector<std::byte>(5)),
        tensor::from_bytes(string, {1}, std::vector<std::byte>(1))}) {
    CHECK((!bad.bytes() && !bad.numbers() && !bad.number_at(0)));
  }
  CHECK(lost != lost);
  const auto pair = tensor::from_numbers(float32, {2}, {1, 2});
  CHECK(pair == tensor::from_integers(float32, {2}, {1, 2}));
  CHECK(pair != tensor::from_numbers(float32, {2}, {1, 3}));
  CHECK(pair != tensor::from_numbers(float32, {1, 2}, {1, 2}));
  CHECK(tensor::scalar(float32, 0) != tensor::scalar(int32, 0));
}

TEST_CASE("types are equal only where that is known, and contradict only where that is certain", "[tensor_type]") {
  const dim batch = dim::symbol(0);
  CHECK(dim(-2).is_unknown());
  CHECK(dim::symbol(0xffffffff).symbol_id() == 0xffffffff);
  CHECK(nf::provably_equal(dims{batch, 2}, dims{batch, 2}));
  CHECK(!nf::provably_equal(dims{batch}, dims{dim::symbol(1)}));
  CHECK(!nf::provably_equal(dims{dim{}}, dims{dim{}}));
  CHECK(!nf::provably_equal(std::nullopt, std::nullopt));

  const tensor_type image{float16, dims{batch, dim{}, 3}, "NCHW"};
  CHECK(to_string(image) == "float16[s0,?,3] NCHW");
  CHECK(to_string(tensor_type{}) == "?[*]");
  CHECK(!image.static_shape());
  CHECK(!contradict(image, {}));
  CHECK(!contradict(image, {float16, dims{1, 2, 3}}));
  CHECK(contradict(image, {float32}));
  CHECK(contradict(image, {unknown, dims{1, 2}}));
  CHECK(contradict(image, {unknown, dims{1, 2, 4}}));
  CHECK(refined(image, {float32, dims{1, 2, 4}, "ND"}) == tensor_type{float16, dims{batch, 2, 3}, "NCHW"});
  CHECK(refined({}, image) == image);
  CHECK(refined(image, {unknown, dims{1}}) == image);
}

TEST_CASE("attributes compare by value across the spellings that files use", "[attribute]") {
  CHECK(attribute(true) == attribute(1));
  CHECK(attribute(2) == attribute(2.0));
  CHECK(attribute(1e-5) == attribute(1e-5F));
  CHECK(attribute(1e-60) != attribute(0.0));
  CHECK(attribute(1e60) != attribute(std::numeric_limits<double>::infinity()));
  CHECK(attribute(16777217) != attribute(16777216));
  CHECK(attribute(most) != attribute(most - 1));
  CHECK(attribute("1") != attribute(1));
  CHECK(attribute() == attribute());
  CHECK(attribute::unknown() != attribute::unknown());
  CHECK(attribute(doubles{0.1}) == attribute(doubles{0.1F}));
  CHECK(attribute(doubles{0.1}) != attribute(doubles{0.1, 0.1}));

  const std::vector<nf::named_attribute> list{{"axis", -1}};
  CHECK(nf::find_attribute(list, "axis").as_int() == -1);
  CHECK(nf::find_attribute(list, "axes").is_absent());
  const std::pair<attribute, std::string_view> shown[] = {{{}, "absent"},
                                                          {attribute::unknown(), "unknown"},
                                                          {0.1F, "0.1"},
                                                          {1e300, "1e+300"},
                                                          {integers{}, "[]"},
                                                          {integers{0, -2}, "[0,-2]"},
                                                          {std::vector<std::string>{"a\n", ""}, R"(["a\x0a",""])"},
                                                          {tensor::scalar(int32, 7), "int32[][7]"}};
  for (const auto& [value, text] : shown) CHECK(to_string(value) == text);
}

TEST_CASE("printable keeps text and escapes the rest", "[text]") {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"a \"b\" \xc3\xa9 \xe5\xb1\x82 \xf0\x9f\x99\x82", "a \"b\" \xc3\xa9 \xe5\xb1\x82 \xf0\x9f\x99\x82"},
      {"\x1b[2J\x7f", R"(\x1b[2J\x7f)"},
      {{"a\0b", 3}, R"(a\x00b)"},
      {"\xc2\x9b", R"(\xc2\x9b)"},                  // a control character of the C1 block
      {"\xe2\x80\xa8", R"(\xe2\x80\xa8)"},          // a line separator
      {"\xe0\x80\xaf", R"(\xe0\x80\xaf)"},          // overlong
      {"\xed\xa0\x80", R"(\xed\xa0\x80)"},          // a surrogate
      {"\xf4\x90\x80\x80", R"(\xf4\x90\x80\x80)"},  // past the last code point
      {"\xe5\xb1", R"(\xe5\xb1)"},                  // cut short
  };
  for (const auto& [given, shown] : cases) CHECK(nf::printable(given) == shown);
}

TEST_CASE("a result holds a value or an error", "[result]") {
  CHECK(nf::result<>{});
  const nf::result<bool> no = false;
  CHECK((no && !*no));
  nf::result<std::unique_ptr<int>> owned = std::make_unique<int>(3);
  const std::unique_ptr<int> taken = *std::move(owned);
  CHECK(*taken == 3);
  const nf::result<std::string> failed = nf::error{"the cause"};
  REQUIRE(!failed);
  std::ostringstream out;
  out << failed.error();
  CHECK(out.str() == "the cause");
}
