// Terms and operators on the built-in graph, whose integers have signs and whose operators broadcast.
#include "support/catch.hpp"

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <npufuse/pattern.hpp>

#include "support/graph_text.hpp"
#include "support/rewritten.hpp"

namespace {

namespace nf = npufuse;
using namespace nf::infix;
using support::rewritten;

constexpr auto x = nf::var<"x">;
constexpr auto c1 = nf::num<"c1">;
constexpr auto c2 = nf::num<"c2">;
constexpr auto n = nf::computed<"n">;

/// What a term gives for two constants, or why the rule declines.
std::string folded(const std::string& term, const std::string& first, const std::string& second) {
  const std::string made =
      rewritten("numbers a, b; R: F(a, b) => G(a){v = " + term + "};", "F " + first + " " + second);
  const std::size_t start = made.find("; v=");
  return start == std::string::npos ? made : made.substr(start + 4, made.size() - start - 5);
}
std::string on_i8(const std::string& term, int a = 0, int b = 0) {
  return folded(term, "i8[]=" + std::to_string(a), "i8[]=" + std::to_string(b));
}

const std::string undefined = "a term is undefined, as for a division by 0 or a shift by the whole width";
const std::string mixed = "a term mixes types, or a number does not fit its type";

}  // namespace

TEST_CASE("terms: integers wrap at their width, and what is undefined declines") {
  CHECK(on_i8("a + b", 100, 100) == "-56");
  CHECK(on_i8("a / b", -7, 2) == "-3");
  CHECK(on_i8("a % b", -7, 2) == "-1");
  CHECK(on_i8("a >> 1", -8) == "-4");
  CHECK(folded("a >> 1", "u8[]=248", "u8[]=0") == "124");
  CHECK(on_i8("a / b", 1, 0) == undefined);
  CHECK(on_i8("a / b", -128, -1) == undefined);
  CHECK(on_i8("!(a << b == 0)", 1, 8) == undefined);
  CHECK(on_i8("log2(a)", 0) == undefined);
  CHECK(on_i8("b != 0 && a / b == 1", 1, 0) == "0");
  CHECK(on_i8("b == 0 || a / b == 1", 1, 0) == "1");
  CHECK(on_i8("b == 0 ? 5 : a / b", 1, 0) == "5");
  CHECK(on_i8("a + 128") == mixed);
  CHECK(folded("a + b", "i8[]=1", "i16[]=1") == mixed);
  CHECK(folded("sext(a, type(b)) + b", "i8[]=-1", "i16[]=300") == "299");
  CHECK(folded("zext(a, 16)", "i8[]=-1", "i16[]=0") == "255");
  CHECK(on_i8("udiv(a, b)", 4, 2) == "an operator does not apply to the type of its operands");
  CHECK(on_i8("[popcount(a), ctz(a), clz(a), log2(a), abs(b), rotl(a, 5)]", 12, -3) == "[2,2,4,3,3,-127]");
  CHECK(on_i8("is_pow2(a) && is_mask(b) && !is_mask(a)", 16, 7) == "1");
  CHECK(on_i8("overflows_s(a + b) && !overflows_u(a + b) && overflows_s(-(a - a + signed_min))", 100, 100) == "1");
  CHECK(on_i8("signed_max - 1 == a", 126) == "1");
}

TEST_CASE("terms: numbers with no type are exact") {
  CHECK(on_i8("((1 << 200) - 1) >> 190") == "1023");
  CHECK(on_i8("18446744073709551615 / -4294967297") == "-4294967295");
  CHECK(on_i8("width(a) * 100 - ~0") == "801");
  CHECK(on_i8("1.0 / 4") == "0.25");
  CHECK(on_i8("1 << 64") == "a term gives no value for an attribute");
  CHECK(on_i8("1 << 100000") == "a shift is negative or too large");
  CHECK(on_i8("lshr(-1, 1)") == "a term needs a type here, and none of its operands has one");
}

TEST_CASE("terms: floats round in their own format, and a NaN or subnormal declines") {
  CHECK(folded("a + b", "f16[]=2048", "f16[]=1") == "2048");
  CHECK(folded("a + b", "f32[]=2048", "f32[]=1") == "2049");
  CHECK(folded("a / b", "f32[]=0", "f32[]=0") == "a term gives a NaN or a subnormal");
  CHECK(folded("a * b", "f16[]=0.001", "f16[]=0.01") == "a term gives a NaN or a subnormal");
  CHECK(folded("exact_inverse(a) && !exact_inverse(b) && !is_nan(a)", "f16[]=-0.25", "f16[]=32768") == "1");
}

TEST_CASE("terms: attributes, shapes and lists") {
  constexpr auto t = nf::var<"t">;
  constexpr auto inner = nf::attr<"perm", "p">;
  constexpr auto outer = nf::attr<"perm", "q">;
  constexpr auto Transpose = nf::op<"Transpose">;
  const std::string merge = nf::to_string(nf::rule<"G3">(Transpose(Transpose(t).with(inner)).with(outer))
                                              .to(Transpose(t).with(nf::attr<"perm"> = gather(inner, outer))));
  CHECK(merge == "G3: Transpose(Transpose(t){perm = p}){perm = q} => Transpose(t){perm = gather(p, q)};");
  CHECK(rewritten(merge, "x = f32[2,3,4]; t = Transpose x perm=[1,2,0]; Transpose t perm=[1,0,2]") ==
        "Transpose(x; perm=[2,1,0])");

  const std::string swaps_last =
      "R: T(x, p) => Swap(x) let r = rank(x) if values(p) == join(range(r - 2), [r - 1, r - 2]);";
  CHECK(rewritten(swaps_last, "x = f32[2,3,4]; T x i64[3]=0,2,1") == "Swap(x)");
  CHECK(rewritten(swaps_last, "x = f32[2,3,4]; T x i64[3]=2,1,0") == "values(p) == join(range(r - 2), [r - 1, r - 2])");
  CHECK(rewritten(swaps_last, "x = f32[*]; T x i64[3]=0,2,1") == "let r = rank(x)");

  CHECK(rewritten("R: F(x) => G(x, fold([-1, gather(shape(x), -1)]));", "x = f32[n,8]; F x") == "G(x, int64[2][-1,8])");
  CHECK(rewritten("R: F(x) => G(x, fold(shape(x)));", "x = f32[3,8]; F x") == "G(x, int64[2][3,8])");
  CHECK(rewritten("R: F(x, y) => G(x) if shape(x) == shape(y);", "x = f32[n,8]; y = i8[n,8]; F x y") == "G(x)");
  // Two unknown dims are neither equal nor different.
  CHECK(rewritten("R: F(x, y) => G(x) if shape(x) != shape(y);", "x = f32[?]; y = f32[?]; F x y") ==
        "shape(x) != shape(y)");
  CHECK(rewritten("R: F(shaped(x, K)){mode = m, to = e} => G(x){k = 2 * K} if m != \"a\" && e == float16;",
                  "x = f32[4]; F x mode=b to=10") == "G(x; k=8)");

  constexpr auto mode = nf::attr<"mode", "m">;
  constexpr auto in_cpp = nf::rule<"R">(nf::op<"F">(x).with(mode, inner))
                              .when(mode != "a" && inner == std::array{1, 0})
                              .when(mode == 1)
                              .to(x);
  CHECK(nf::to_string(in_cpp) == "R: F(x){mode = m, perm = p} => x if m != \"a\" && p == [1, 0] if m == 1;");
}

TEST_CASE("operators: a rule is over integers unless it says otherwise, and never changes a shape") {
  CHECK(rewritten("R: x - x => 0;", "x = i32[2]; Sub x x") == "int32[2][0,0]");
  CHECK(rewritten("R: x - x => 0;", "x = f32[2]; Sub x x") == "no match");
  CHECK(rewritten("R: x - x => 0;", "x = i32[n]; Sub x x") ==
        "a new number needs a known shape, of at most 2^20 elements");
  CHECK(rewritten("R: x * 2 => x + x over(integers, floats);", "x = f32[*]; Mul f32[]=2 x") == "Add(x, x)");
  CHECK(rewritten("R: x * 2 => x + x;", "x = i32[n,2]; Mul x i32[2]=2,2") == "Add(x, x)");
  CHECK(rewritten("R: x * 2 => x + x;", "x = i32[n]; Mul x i32[2]=2,2") == "no match");
  CHECK(rewritten("R: Pow(x, 2) => x * x;", "x = f32[n,2]; Pow x f32[2]=2,2") == "Mul(x, x)");
  CHECK(rewritten("R: Pow(x, num(c)) => x;", "x = f32[2]; Pow x f32[1,1]=2") == "no match");
  CHECK(rewritten("R: (x + y) - y => x;", "x = i32[n]; y = i32[n]; s = Add y x; t = Sub s y; Neg t") == "Neg(x)");
  CHECK(rewritten("R: (x + y) - y => x;", "x = i32[1]; y = i32[n]; s = Add y x; Sub s y") == "no match");
  CHECK(rewritten("numbers c, d; R: min(max(x, c), d) => d if d <= c;", "x = i8[2]; m = Max x i8[]=5; Min m i8[]=3") ==
        "int8[2][3,3]");
  CHECK(rewritten("numbers c, d; R: x + c < d => x < fold(d - c);", "x = i8[2]; s = Add x i8[1]=5; Greater i8[]=3 s") ==
        "Less(x, int8[][-2])");
  CHECK(rewritten("R: sdiv(x, 1) => x;", "x = i8[2]; d = Div x i8[]=1; Neg d") == "Neg(x)");
  CHECK(rewritten("R: udiv(x, 1) => x;", "x = i8[2]; Div x i8[]=1") == "no match");
  CHECK(rewritten("R: x / 2 => x >> 1 over(unsigned);", "x = u8[2]; Div x u8[]=2") ==
        "BitShift(x, uint8[][1]; direction=\"RIGHT\")");
  CHECK(rewritten("R: x / 2 => x >> 1;", "x = i8[2]; Div x i8[]=2") == "the host has no op for >> on this type");
  CHECK(rewritten("R: ordered(num(c) + x) => x + c;", "x = i8[2]; Add i8[]=2 x") == "Add(x, int8[][2])");
}

TEST_CASE("an op variable over the host's ops is repeated, folded and rebuilt with its attributes") {
  const std::string regroup =
      "numbers c, d; commutative Add, Mul; R: op_var(o, Add, Mul)(o(x, c), d) => o(x, fold(o(c, d)));";
  CHECK(rewritten(regroup, "x = i32[2]; s = Mul i32[]=3 x; Mul s i32[]=4") == "Mul(x, int32[][12])");
  CHECK(rewritten(regroup, "x = i32[2]; s = Add x i32[]=3; Mul s i32[]=4") == "no match");
  const std::string hoist = "R: F(op_var(o, P, Q)(x), o(y)) => o(F(x, y));";
  CHECK(rewritten(hoist, "x = f32[2]; s = Q x k=1; t = Q x k=1; F s t") == "Q(F(x, x); k=1)");
  CHECK(rewritten(hoist, "x = f32[2]; s = Q x k=1; t = Q x k=2; F s t") == "no match");
}

TEST_CASE("clauses run in order, a failure reopens the match, and lambdas and terms read each other's values") {
  const std::string sums = "x = i32[2]; s = Add x i32[]=3; Add s i32[]=4";
  constexpr auto words = nf::computed<"words">;
  constexpr auto twice = nf::computed<"twice">;
  const auto mixed_rule =
      nf::rule<"R">((x + c1) + c2)
          .let(n, c1 + c2)
          .let(words, [=](const auto& m) { return std::vector{to_string(m[n]), to_string(m.number(c1))}; })
          .let(twice,
               [=](const auto& m) {
                 return m[n].is_zero() ? std::nullopt : std::optional(2 * static_cast<int>(m[n].word(0)));
               })
          .when(twice > 10)
          .when("two words", [=](const auto& m) { return m[words].size() == 2; })
          .to([=](const auto& m, auto& b) {
            return b.op("F", {m[x], b.number(m[n])}, {{"w", m[words]}, {"t", m[twice]}});
          });
  const auto run = [](const auto& rule, const std::string& graph) {
    support::graph_text text(graph);
    return support::rewritten_by(rule, text);
  };
  CHECK(run(mixed_rule, sums) == "F(x, int32[][7]; w=[\"7\",\"3\"]; t=14)");
  CHECK(run(mixed_rule, "x = i32[2]; s = Add x i32[]=3; Add s i32[]=-3") == "let twice");
  CHECK(run(mixed_rule, "x = i32[2]; s = Add x i32[]=3; Add s i32[]=1") == "twice > 10");
  CHECK(rewritten("numbers c, d; R: c + d => c if c > d;", "Add i8[]=1 i8[]=2") == "int8[][2]");

  const auto is_input = [](nf::ir::value v, const nf::number& bound) { return v.id < bound.word(0); };
  const auto halve = [](const nf::number& whole) {
    return whole.word(0) % 2 == 0 ? std::optional(whole.word(0) / 2) : std::nullopt;
  };
  const auto calling = nf::rule<"R">((x + c1) + c2)
                           .when(call<"is_input">(is_input, x, c1 * 100))
                           .to(x + fold(call<"halve">(halve, c2) + c1));
  CHECK(run(calling, sums) == "Add(x, int32[][5])");
  CHECK(run(calling, "x = i32[2]; s = Add x i32[]=0; Add s i32[]=4") == "<is_input>(x, c1 * 100)");
  CHECK(run(calling, "x = i32[2]; s = Add x i32[]=3; Add s i32[]=5") == "a called function declines");
}

TEST_CASE("an explanation gives the values of a term that failed") {
  const auto expected = [](const std::string& rule, const std::string& graph) {
    support::graph_text text(graph);
    nf::compiled::infer_types(text.g);
    return nf::explain(text.g, support::loaded(rule)).at(0).expected;
  };
  CHECK(expected("R: x * num(c1) => x if is_pow2(c1);", "x = i32[2]; Mul x i32[]=12") == "is_pow2(c1), with c1 = 12");
  CHECK(expected("R: x * num(c) => x if 1 / c == width(x) + c;", "x = i8[2]; Mul x i8[]=0") ==
        "1 / c == width(x) + c, with c = 0, width(x) = 8 (" + undefined + ")");
  const std::string labelled = nf::to_string(nf::rule<"R">(x * c1).when("c1 is odd", (c1 & 1) == 1).to(x));
  CHECK(labelled == "R: x * num(c1) => x if (c1 & 1) == 1 else \"c1 is odd\";");
  CHECK(rewritten(labelled, "x = i32[2]; Mul x i32[]=12") == "c1 is odd");
  CHECK(expected(labelled, "x = i32[2]; Mul x i32[]=12") == "\"c1 is odd\", with c1 = 12");
  CHECK(expected("R: x * num(c) => x;", "x = i32[2]; Mul x x") == "c, a constant with one number");
  support::graph_text floats("x = f32[2]; Mul x f32[]=2");
  CHECK(nf::explain(floats.g, *nf::load_rules("R: `v\\x1b` * 2 => `v\\x1b`;")).at(0).found.ends_with("over(floats)"));
  CHECK(nf::explain(floats.g, *nf::load_rules("R: `v\\x1b` * 2 => `v\\x1b`;")).at(0).part == "v\\x1b * 2");
}

TEST_CASE("an infix pattern can be searched for, and mixes with the other pieces") {
  support::graph_text text("x = i32[2]; s = Add i32[]=3 x; r = Relu s; t = Mul r i32[]=5; Less t x");
  nf::compiled::infer_types(text.g);
  constexpr auto pattern = x > nf::maybe(nf::op<"Relu">, nf::used(x + c1, 1)) * c2;
  CHECK(nf::to_string(pattern) == "x > maybe(Relu(link), used(x + c1, 1)) * c2");
  std::string found;
  for (const auto& m : nf::matches(text.g, pattern)) found += to_string(m.number(c1)) + to_string(m.number(c2));
  nf::for_each_match(text.g, nf::rule<"R">(pattern).when(c1 < c2),
                     [&](std::size_t, const auto& m) { found += to_string(m.number(c1)); });
  nf::for_each_match(text.g, support::loaded("R: x * num(c);"),
                     [&](std::size_t, const auto& m) { found += to_string(m.number("c")); });
  CHECK(found == "3535");
  CHECK(nf::explain(text.g, x * 4).at(0).expected == "4");
}
