// The identities of data/rule/identities.rules as C++, with no lambda. Both spellings must give the same rules.
#include "support/catch.hpp"

#include <cmath>
#include <fstream>
#include <sstream>
#include <string>

#include <npufuse/pattern.hpp>
#include <npufuse/rule_text.hpp>

namespace {

namespace nf = npufuse;
using namespace nf::infix;
using nf::rule;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto z = nf::var<"z">;
constexpr auto a = nf::var<"a">;
constexpr auto b = nf::var<"b">;
constexpr auto p = nf::var<"p">;
constexpr auto q = nf::var<"q">;
constexpr auto f = nf::var<"f">;
constexpr auto c1 = nf::num<"c1">;
constexpr auto c2 = nf::num<"c2">;
constexpr auto c3 = nf::num<"c3">;
constexpr auto k = nf::num<"k">;
constexpr auto n = nf::computed<"n">;

constexpr auto round_trip = nf::named<"t">(trunc(zext(a)));
constexpr auto low_bits = nf::named<"t">(trunc(x));
constexpr auto widened = nf::named<"z">(zext(low_bits));
constexpr auto sign_mask = nf::named<"s">(select(slt(x, 0), -1, 0));
constexpr auto regroups = nf::op_var<"o", "+", "*", "&", "|", "^">;
constexpr auto folds = nf::op_var<"o", "+", "-", "*", "udiv", "sdiv", "<<", "lshr">;
constexpr auto compares = nf::op_var<"o", "comparisons">;

// clang-format off
constexpr auto identities = nf::rules(
    rule<"A1">(x - x).to(0),
    rule<"A2">(x & -1).to(x),
    rule<"A3">((x + y) - y).to(x),
    rule<"A4">(~x + 1).to(0 - x),
    rule<"A5">((x & y) | (x ^ y)).to(x | y),
    rule<"A6">(~x & ~y).to(~(x | y)),
    rule<"A7">(x * y + x * z).to(x * (y + z)),
    rule<"A8">(ult(x, 1)).to(x == 0),
    rule<"A9">(select(p, x, select(p, y, z))).to(select(p, x, z)),
    rule<"A10">(f + -0.0).over(nf::floats).to(f),
    rule<"A11">(f * 2.0).over(nf::floats).to(f + f),
    rule<"B1">((x + c1) + c2).to(x + fold(c1 + c2)),
    rule<"B2">(c1 - (x + c2)).to(fold(c1 - c2) - x),
    rule<"B3">(x * c1).when(is_pow2(c1)).to(x << fold(log2(c1))),
    rule<"B4">(urem(x, c1)).when(is_pow2(c1)).to(x & fold(c1 - 1)),
    rule<"B5">(x + c1 == c2).to(x == fold(c2 - c1)),
    rule<"B6">((x | c1) & c2).when((c1 & c2) == 0).to(x & c2),
    rule<"B7">(udiv(udiv(x, c1), c2)).when(!overflows_u(c1 * c2)).to(udiv(x, fold(c1 * c2))),
    rule<"B8">((x & c1) == c2).when((c2 & ~c1) != 0).to(false),
    rule<"B9">(sge(x, c1) & slt(x, c2)).when(slt(c1, c2)).to(ult(x - c1, fold(c2 - c1))),
    rule<"B10">(smin(smax(x, c1), c2)).when(sle(c2, c1)).to(c2),
    rule<"B11">(f / k).over(nf::floats).when(exact_inverse(k)).to(f * fold(1.0 / k)),
    rule<"C1">(x + signed_min).to(x ^ signed_min),
    rule<"C2">(sle(x, c1)).when(c1 != signed_max).to(slt(x, fold(c1 + 1))),
    rule<"C3">((x << c1) << c2).when(ult(c1, width(x)) && ult(c2, width(x) - c1)).to(x << fold(c1 + c2)),
    rule<"C4">(lshr(x << c1, c1)).to(x & fold(lshr(-1, c1))),
    rule<"C5">(round_trip).when(type(round_trip) == type(a)).to(a),
    rule<"C6">(widened).when(type(widened) == type(x)).to(x & fold((1 << width(low_bits)) - 1)),
    rule<"C7">(zext(a) & zext(b)).when(type(a) == type(b)).to(zext(a & b)),
    rule<"C8">(ult(zext(a), c1)).when(lshr(c1, width(a)) == 0).to(ult(a, fold(trunc(c1)))),
    rule<"C9">(sign_mask).when(type(sign_mask) == type(x)).to(ashr(x, fold(width(x) - 1))),
    rule<"C10">((x << c1) | lshr(x, c2)).when(c1 + c2 == width(x)).to(rotl(x, c1)),
    rule<"D1">(sdiv((x * y).with(nsw), y)).to(x),
    rule<"D2">(sgt((x + c1).with(nsw), x)).when(sgt(c1, 0)).to(true),
    rule<"D3">(lshr(x, y).with(exact) << y).to(x),
    rule<"D4">((x | y).with(disjoint)).to((x + y).with(nuw, nsw)),
    rule<"D5">(((x + c1).with(nuw) + c2).with(nuw)).to((x + fold(c1 + c2)).with(nuw)),
    rule<"D6">(((x + c1).with(nsw) + c2).with(nsw)).when(!overflows_s(c1 + c2)).to((x + fold(c1 + c2)).with(nsw)),
    rule<"D7">((f + 0.0).with(nsz)).over(nf::floats).to(f),
    rule<"D8">((f - f).with(nnan)).over(nf::floats).to(0.0),
    rule<"E1">(x & c1).when(known_zero(x & ~c1)).to(x),
    rule<"E2">(x + y).when(known_zero(x & y)).to((x | y).with(disjoint)),
    rule<"E3">(sdiv(x, y)).when(known(sge(x, 0)) && known(sge(y, 0))).to(udiv(x, y)),
    rule<"E4">(select(p, q, false)).when(never_poison(q) && type(p) == type(q)).to(p & q),
    rule<"F1">(regroups(regroups(x, c1), c2)).to(regroups(x, fold(regroups(c1, c2)))),
    rule<"F2">(folds(select(p, c1, c2), c3)).to(select(p, fold(folds(c1, c3)), fold(folds(c2, c3)))),
    rule<"F3">(~compares(x, y)).to(inverse(compares)(x, y)),
    rule<"F4">(compares(c1, x)).when(!is_constant(x)).to(swapped(compares)(x, c1)),
    rule<"G1">(lshr(x, c1) & c2).let(n, c2 & lshr(-1, c1)).when(n != c2).update(input<1> = n),
    rule<"G2">(udiv((x * c1).with(nuw), c2)).let(n, udiv(c1, c2)).when(n * c2 == c1).to((x * n).with(nuw)));
// clang-format on

std::string printed(const std::string& text) {
  const auto rules = nf::load_rules(text);
  return rules ? nf::to_string(*rules) : rules.error().message;
}

}  // namespace

TEST_CASE("the identities are the same rules in C++ and in text, and print as text that parses back") {
  std::ostringstream text;
  text << std::ifstream(NPUFUSE_TEST_DATA "/rule/identities.rules").rdbuf();
  CHECK(nf::to_string(identities) == printed(text.str()));
  CHECK(nf::to_string(identities) == printed(nf::to_string(identities)));
}

TEST_CASE("the infix functions leave C's own alone") {
  CHECK(log2(8.0) == 3);
  CHECK(trunc(2.5) == 2);
  CHECK(abs(-3) == 3);
}
