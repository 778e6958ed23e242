// Constants are matched and made exactly, on a host that has only tensors.
#include "support/catch.hpp"

#include <cstdint>
#include <limits>
#include <string>

#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite.hpp>

namespace {

namespace nf = npufuse;
using nf::tensor;
using enum nf::element_type;

constexpr auto x = nf::var<"x">;
constexpr auto Add = nf::op<"Add">;

constexpr std::int64_t big = std::int64_t{1} << 60;
constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
constexpr std::uint64_t ones = std::numeric_limits<std::uint64_t>::max();

bool meets(const auto& test, const tensor& constant) {
  nf::ir::graph g;
  const auto sum = g.add("Add", {g.add_input("x", {constant.element(), nf::dims{2}}), g.add_constant(constant)});
  return nf::match_at(g, *g.producer(sum), Add(x, test)).has_value();
}

/// The constant that a replacement makes beside a value of that element type, or why it declines.
std::string makes(const auto& number, nf::element_type element) {
  nf::ir::graph g;
  const nf::tensor_type type{element, nf::dims{2}};
  const auto negated = g.add("Neg", {g.add_input("x", type)});
  g.set_type(negated, type);
  g.add_output(negated);
  const nf::report report = nf::rewrite(g, nf::rule<"Make">(nf::op<"Neg">(x)).to(Add(x, number)));
  if (report.applied() == 0) return report.rules[0].declined.begin()->first;
  return to_string(*g.constant_of(g.inputs(*g.producer(g.outputs()[0]))[1]));
}

}  // namespace

TEST_CASE("integers that share a double do not match each other") {
  CHECK(meets(nf::scalar(big + 1), tensor::scalar(int64, big + 1)));
  CHECK_FALSE(meets(nf::scalar(big + 1), tensor::scalar(int64, big)));
  CHECK_FALSE(meets(nf::scalar(big), tensor::scalar(int64, big + 1)));
  CHECK_FALSE(meets(nf::scalar(0x1p60), tensor::scalar(int64, big + 1)));
  CHECK_FALSE(meets(nf::scalar(lowest), tensor::scalar(int64, lowest + 1)));
  CHECK(meets(nf::scalar(ones), tensor::scalar(uint64, ones)));
  CHECK_FALSE(meets(nf::scalar(ones), tensor::scalar(uint64, ones - 1)));
  CHECK_FALSE(meets(nf::splat(big), tensor::from_integers(int64, {2}, {big, big + 1})));
  CHECK_FALSE(meets(nf::scalar(-1), tensor::scalar(uint8, 255)));
  CHECK_FALSE(meets(nf::scalar(256), tensor::scalar(uint8, 0)));
  CHECK(meets(nf::scalar(2.0), tensor::scalar(int32, 2)));
}

TEST_CASE("a zero has a sign, unless the pattern says any_zero") {
  const tensor both = tensor::from_numbers(float16, {2}, {-0.0, 0.0});
  CHECK(meets(nf::scalar(0), tensor::scalar(float32, 0.0)));
  CHECK(meets(nf::scalar(-0.0), tensor::scalar(float32, -0.0)));
  CHECK_FALSE(meets(nf::scalar(0), tensor::scalar(float32, -0.0)));
  CHECK_FALSE(meets(nf::scalar(-0.0), tensor::scalar(float32, 0.0)));
  CHECK_FALSE(meets(nf::splat(-0.0), both));
  CHECK(meets(nf::any_zero, both));
  CHECK(meets(nf::scalar(nf::any_zero), tensor::scalar(float32, -0.0)));
  CHECK_FALSE(meets(nf::scalar(nf::any_zero), both));
  CHECK(nf::to_string(Add(nf::scalar(nf::any_zero), nf::splat(-big - 1))) ==
        "Add(scalar(any_zero), splat(-1152921504606846977))");
}

TEST_CASE("a new scalar is exact, or the rule declines") {
  const std::string misfit = "a new scalar does not fit the element type";
  CHECK(makes(nf::scalar(0x5555555555555555), int64) == "int64[][6148914691236517205]");
  CHECK(makes(nf::scalar(ones - 1), uint64) == "uint64[][18446744073709551614]");
  CHECK(makes(nf::scalar(-0.0), float32) == "float32[][-0]");
  CHECK(makes(nf::scalar(1 + 0x1p-11 + 0x1p-30), float16) == "float16[][1.0009766]");
  CHECK(makes(nf::scalar(0x1p63), int64) == misfit);
  CHECK(makes(nf::scalar(-1), uint32) == misfit);
  CHECK(makes(nf::scalar(1e6), float16) == misfit);
}

TEST_CASE("number_of falls back on a host's tensors") {
  nf::ir::graph g;
  CHECK(to_string(*nf::number_of(g, g.add_constant(tensor::from_integers(int8, {2}, {-3, -3})))) == "-3");
  CHECK_FALSE(nf::number_of(g, g.add_constant(tensor::from_numbers(float32, {2}, {0.0, -0.0}))));
  CHECK_FALSE(nf::number_of(g, g.add_input("x")));
}
