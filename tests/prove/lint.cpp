// Loops, shadowed rules, duplicates and rules that cannot apply.
#include "rules.hpp"

#include <initializer_list>
#include <string>

#include <npufuse/prove/lint.hpp>

namespace {

using prove_tests::has;

std::string linted(const std::string& text) {
  std::string lines;
  for (const auto& found : npufuse::prove::lint(prove_tests::parsed(text))) lines += to_string(found) + '\n';
  return lines;
}

void expect_lint(const std::string& part, bool is_found, std::initializer_list<const char*> sets) {
  for (const char* const rules : sets) {
    const std::string lines = linted(rules);
    INFO(rules << '\n' << lines);
    CHECK(has(lines, part) == is_found);
  }
}

TEST_CASE("a loop is shown by an expression that loops") {
  CHECK(linted("A: F(x) => G(x); B: G(x) => F(x);") ==
        "loop: A turns F(x) into G(x); B turns G(x) into F(x); and so on without end\n");
  CHECK(linted("Grow: F(x) => F(G(x, x));") == "loop: Grow turns F(x) into F(G(x, x)); and so on without end\n");
  CHECK(has(linted("Shift: x * c1 => x << fold(log2(c1)) if is_pow2(c1); Back: x << 1 => x * 2;"),
            "Back turns x << 1 into x * 2; Shift turns x * 2 into x << 1"));
}

TEST_CASE("loops of every kind are found") {
  expect_lint(
      "loop:", true,
      {"Swap: Add(x, y) => Add(y, x);", "Wrap: F(x) => G(F(x));", "A: F(x) => G(x); B: G(x) => H(x); C: H(x) => F(x);",
       "A: F(G(x)) => F(H(x)); B: H(x) => G(x);", "A: x * y + x * z => x * (y + z); B: x * (y + z) => x * y + x * z;",
       "Count: x + c1 => (x - 1) + fold(c1 + 1); Back: (x - 1) + c1 => x + fold(c1 - 1);",
       "Next: F(x & c1) => F(x & fold(c1 + 1));",
       "A: F(x){axis = a} => G(x){dim = a}; B: G(x){dim = d} => F(x){axis = d};",
       "A: Pow(x, 2) => Mul(x, x); B: Mul(x, x) => Pow(x, 2);", "A: either(P(x), Q(x)) => R(x); B: R(x) => Q(x);",
       "Flip: slt(x, c1) => sgt(c1, x);", "End: F(x) => x; Loop: F(x) => F(F(x)) priority(1);",
       "A: (x + y){nsw} => F(x, y); B: F(x, y) => (x + y){nsw};"});
}

TEST_CASE("rules that settle are not called a loop") {
  expect_lint("loop:", false,
              {"A: F(G(x)) => G(F(x));", "Right: Add(Add(x, y), z) => Add(x, Add(y, z));",
               "End: F(x) => x; Loop: F(x) => F(F(x));", "Down: x * c1 => x * fold(c1 - 1) + x if ugt(c1, 1);",
               "A: (x | y){disjoint} => x + y; B: x + y => (x | y){disjoint} if known_zero(x & y);",
               "A: F(x){axis = 0} => F(x){axis = 1};", "A: F(x) => F(x){done};", "A: Pow(x, 2) => Pow(x, 3);",
               "A: x + c1 => x - fold(-c1) if sgt(-c1, 0); B: x - c1 => x + fold(-c1) if sgt(-c1, 0);",
               "Right: op_var(o, comparisons)(c1, x) => swapped(o)(x, c1) if !is_constant(x);",
               "Shrink: lshr(x, c1) & c2 => update(input<1> = fold(c2 & lshr(-1, c1)));",
               "A: (x + y){nsw} => F(x, y); B: F(x, y) => x + y;"});
}

TEST_CASE("a rule that an earlier one always shadows is reported") {
  CHECK(linted("Any: F(x) => G(x); Inner: F(H(x)) => x;") ==
        "warning: Inner never applies, since Any comes first and takes all its matches\n");
  expect_lint("B never applies", true,
              {"A: x * c1 => F(x, c1); B: x * 2 => F(x);", "A: x + y => F(x, y); B: (x + y){nsw} => x;",
               "B: F(H(x)) => x; A: F(x) => x priority(1);", "A: [F, G](x) => x; B: either(F(H(x)), G(x)) => K(x);",
               "A: x & c1 => x if c1 == -1; B: x & c1 => c1 if is_mask(c1) if c1 == -1;",
               "A: commutative Add(x, 0) => x; B: Add(0, F(y)) => y;"});
  expect_lint(
      "warning", false,
      {"B: F(H(x)) => x; A: F(x) => G(x);", "A: Mul(x, x) => x; B: Mul(x, y) => y;",
       "A: x * c1 => x if is_pow2(c1); B: x * c1 => c1;", "A: (x + y){nsw} => x; B: x + y => y;",
       "A: Add(x, 0) => x; B: commutative Add(x, 0) => G(x);", "A: F(x) => x; B: F(x){axis = 1} => G(x);",
       "A: x * c1 => x << fold(log2(c1)); B: x * 0 => 0;", "A: F(G(x)) => x; B: F(g = G(x)) => H(x) keep_escaping(g);",
       "A: x - x => 0; B: x - x => 0.0 over(floats);", "A: F(ranked(x, 2)) => x; B: F(x) => G(x);"});
}

TEST_CASE("a duplicate is found whatever its names and operand order") {
  CHECK(linted("A: (x + c1) + c2 => x + fold(c1 + c2); B: k + (y + c3) => y + fold(c3 + k);") ==
        "warning: B says the same as A\n");
  expect_lint("says the same", false, {"A: Sub(x, y) => F(x); B: Sub(x, y) => F(y);"});
}

TEST_CASE("a rule that contradicts itself is reported") {
  expect_lint("A can never apply", true,
              {"A: Add(typed(x, float16), typed(x, int8)) => x;", "A: Add(ranked(x, 2), shaped(x, _)) => x;",
               "A: F(used(x, 0)) => x;", "A: x & 0.5 => x;", "A: (x == y) + 2 => x;", "A: zext(x) + x => x;",
               "A: x + c1 => x if 1 == 2;", "A: F(x, nan) => x;"});
  expect_lint("never apply", false, {"A: x + c1 => x if width(x) == 24;", "A: either(x & 0.5, x & 1) => x;"});
}

TEST_CASE("a replacement that reads a variable more often is reported") {
  CHECK(has(linted("Double: x * 2 => x + x;"), "warning: Double reads x more often"));
  CHECK(linted("Square: Pow(x, 2) => Mul(x, x); Same: (x & y) | (x ^ y) => x | y;").empty());
}

}  // namespace
