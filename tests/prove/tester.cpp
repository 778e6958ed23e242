// Testing rules over numbers, with no solver.
#include "rules.hpp"

#include <initializer_list>
#include <string>

#include <npufuse/pattern/infix.hpp>
#include <npufuse/prove/test_rule.hpp>

namespace {

namespace nf = npufuse;
namespace prove = nf::prove;
using prove_tests::has;
using prove_tests::parsed;

/// The verdict on one rule, without its name.
std::string tested(const std::string& rule, prove::options how = {}) {
  how.trials = 60;
  return to_string(prove::test_rule(parsed("R: " + rule + ';'), how)).substr(3);
}

void expect(const std::string& outcome, std::initializer_list<const char*> rules, const prove::options& how = {}) {
  for (const char* const rule : rules) {
    const std::string found = tested(rule, how);
    INFO(rule << ": " << found);
    CHECK(found.starts_with(outcome));
  }
}

TEST_CASE("the tester refutes each wrong rule") {
  const prove::verdicts found = prove::test_rule(prove_tests::rule_file("wrong.rules"));
  REQUIRE(found.rules.size() == 10);
  CHECK_FALSE(found);
  for (const prove::verdict& one : found.rules) {
    INFO(to_string(one));
    CHECK(one.outcome == prove::outcome::refuted);
  }
}

TEST_CASE("a counter-example names each value and both results") {
  CHECK(tested("sgt(x + 1, x) => true") == "refuted with i8 x = 127, the pattern gives false and the replacement true");
  CHECK(tested("f + 0.0 => f over(floats)") ==
        "refuted with float32 f = -0.0, the pattern gives 0.0 and the replacement -0.0");
  CHECK(tested("p && q => p & q") ==
        "refuted with i1 p = false, i1 q = poison, the pattern gives false and the replacement poison");
  CHECK(has(tested("x * 0 => urem(0, x)"), "x = 0, the pattern gives 0 and the replacement undefined behaviour"));
  CHECK(has(tested("op_var(o, +, -)(x, y) => o(y, x)"), "refuted for x - y with"));
  CHECK(has(tested("`a\\x1b` + 1 => `a\\x1b`"), "a\\x1b = "));
}

TEST_CASE("flags are promises") {
  expect("passed", {"(x + y){nsw} => x + y", "ult((x + y){nuw}, x) => false", "sdiv(x, y){exact} * y => x",
                    "zext(a){nneg} => sext(a)", "zext(trunc(x){nuw}) => x", "(x + y){nsw = f} => (y + x){nsw = f}",
                    "((x + c1){nsw} + c2){nsw} => (x + fold(c1 + c2)){nsw = !overflows_s(c1 + c2)}",
                    "(x + c1){nsw} => update(input<1> = fold(c1 ^ 0))", "(f * 0.0){nnan, nsz} => 0.0 over(floats)"});
  expect("refuted", {"x + y => (x + y){nsw}", "sdiv(x, y) * y => x", "(x + y){nsw = f} => (y + x){nuw = f}",
                     "(f * 0.0){nnan} => 0.0 over(floats)", "f + -0.0 => (f + -0.0){nsz} over(floats)",
                     "x + c1 => update(nsw = true)"});
}

TEST_CASE("a rule must hold at every width, and for both signs of a bare operator") {
  CHECK(has(tested("x + x => x << 1"), "refuted with i1 x"));
  CHECK(has(tested("x & 0xffffffff => x"), "refuted with i33 x"));
  CHECK(has(tested("x / c1 => x >> fold(log2(c1)) if is_pow2(c1)"), "refuted with si8 x"));
  CHECK(has(tested("x < 0 => false"), "refuted with si8 x"));
  CHECK(has(tested("abs(0 - x) => abs(x)"), "refuted with ui8 x"));
  expect("passed", {"min(x, y) <= x => true", "typed(x, uint8) / c1 => x >> fold(log2(c1)) if is_pow2(c1)",
                    "x + x => x << 1 if width(x) > 1"});
}

TEST_CASE("constants are drawn so that rare conditions hold at wide types") {
  CHECK(has(tested("(x << c1) | lshr(x, c2) => rotl(x, c1) if c1 + c2 == width(x)"), "i64"));
  CHECK(has(tested("(x & c1) | (x & c2) => x if c1 == ~c2"), "i128"));
}

TEST_CASE("facts count as far as they are true") {
  expect("passed", {"x + y => x | y if known_zero(x & y)", "p && q => p & q if never_poison(q)",
                    "abs(x) => x if known(sge(x, 0))", "x + 0 => x if rank(x) == 7"});
  expect("refuted", {"x + y => x | y if known_zero(x & 1)", "p && q => p & q if never_poison(p)",
                     "x + y => x if is_constant(y)", "x + y => x if rank(x) == 7"});
}

TEST_CASE("what cannot be tested is undecided, with the reason") {
  CHECK(tested("Foo(x) => x") == "undecided since the op \"Foo\" is not known; a defining rule can give it a meaning");
  CHECK(tested("x + y") == "undecided since it has no replacement");
  CHECK(tested("x + c1 => x if c1 != c1") == "undecided since it applied to none of the values that were tried");
  CHECK(has(tested("x + c1 => x if c1 == rank(x) - 1"), "a term uses rank"));
  CHECK(has(tested("add(x, y){saturates} => x"), "the attribute \"saturates\" is not known"));
  CHECK(has(tested("((f + g){reassoc} - g){reassoc} => f over(floats)"), "undecided since its results differ"));
  CHECK(has(tested("f + g => (g + f){arcp} over(floats)"), "the replacement adds arcp"));
}

TEST_CASE("ops of LLVM and Arith have their meanings") {
  expect("passed", {"sub(add(x, y), y) => x", "arith.maxsi(x, arith.subi(splat(0), x)) => math.absi(x)",
                    "icmp(x, y){predicate = p} => icmp(xor(x, 0), y){predicate = p}", "fneg(fneg(f)) => f",
                    "arith.cmpi(x, x){predicate = 3} => true",
                    "xor(fcmp(f, g){predicate = \"olt\"}, true) => fcmp(f, g){predicate = \"uge\"}"});
  expect("refuted", {"fsub(fadd(f, g), g) => f", "commutative sub(x, 0) => x",
                     "icmp(x, y){predicate = p} => icmp(y, x){predicate = p}", "either(add(x, 0), mul(x, 0)) => x",
                     "chain(xor(link, y), x) => xor(x, y)"});
}

TEST_CASE("a defining rule gives an op its meaning") {
  const prove::options how{.definitions =
                               parsed("Half: half(x) => lshr(x, 1); Mean: mean(x, y) => (x & y) + half(x ^ y);")};
  expect("passed", {"mean(x, x) => x", "mean(x, 0) => half(x)"}, how);
  expect("refuted", {"mean(x, y) => half(x + y)"}, how);
  CHECK(has(tested("x + 0 => x", {.definitions = parsed("Twice: f(f(x)) => x;")}), "the rule \"Twice\" defines no op"));
  CHECK(has(tested("f(x) => x", {.definitions = parsed("Itself: f(x) => f(x);")}), "the op \"f\" is not known"));
}

TEST_CASE("a host's integer rules change what is right") {
  const prove::options halide{
      .integers = {.is_euclidean = true, .divides_by_zero = true, .no_signed_overflow_from = 32}};
  expect("passed",
         {"x / c1 => x >> fold(log2(c1)) if is_pow2(c1) && c1 > 0", "x % y >= 0 => true",
          "typed(x, int32) < x + 1 => true"},
         halide);
  expect("refuted", {"x / x => 1", "typed(x, int16) < x + 1 => true"}, halide);
}

TEST_CASE("C++ rules are tested as text is, but for their lambdas") {
  using namespace nf::infix;
  constexpr auto x = nf::var<"x">;
  constexpr auto c = nf::num<"c">;
  constexpr auto shift = nf::rule<"Shift">(x * c);
  const auto peepholes = nf::rules(shift.when(is_pow2(c)).to(x << fold(log2(c))), parsed("Nothing: x | 0 => x;"));
  const prove::verdicts found = prove::test_rule(peepholes);
  INFO(to_string(found));
  CHECK(found);
  CHECK(prove::test_rule(shift.to(x << fold(log2(c)))).rules[0].outcome == prove::outcome::refuted);
  const auto guarded = shift.when("any", [](const auto& /*m*/) { return true; }).to(x);
  CHECK(to_string(prove::test_rule(guarded)) == "Shift: undecided since a condition is C++ code");
}

}  // namespace
