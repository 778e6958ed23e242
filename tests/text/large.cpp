// A thousand rules compile within the compilers' default limits, as text and as C++.
#include "support/catch.hpp"

#include <npufuse/rule_text.hpp>

#include "support/hosts.hpp"

// Only a macro can make a string literal, whose characters cost the compiler no evaluation steps.
// clang-format off
#define RULE(n) "Rule" #n ": Mul(Add(x, y), Sub(Op" #n "(x), z)) => Mul(x, z);\n"
#define PEEPHOLE(n) "Rule" #n ": (x + c1) + c2 => x + fold(c1 + c2);\n"
#define TEN(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7) f(n##8) f(n##9)
#define HUNDRED(f, n) TEN(f, n##0) TEN(f, n##1) TEN(f, n##2) TEN(f, n##3) TEN(f, n##4) TEN(f, n##5) TEN(f, n##6) TEN(f, n##7) TEN(f, n##8) TEN(f, n##9)
#define THOUSAND(f) HUNDRED(f, 0) HUNDRED(f, 1) HUNDRED(f, 2) HUNDRED(f, 3) HUNDRED(f, 4) HUNDRED(f, 5) HUNDRED(f, 6) HUNDRED(f, 7) HUNDRED(f, 8) HUNDRED(f, 9)
// clang-format on

namespace {

namespace nf = npufuse;

constexpr nf::rule_text thousand = "commutative Add, Mul;\n" THOUSAND(RULE);
constexpr nf::rule_text thousand_with_terms = "numbers c1, c2;\n" THOUSAND(PEEPHOLE);
static_assert(thousand_with_terms.size() == 1000);

constexpr auto x = nf::var<"x">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto thousand_in_cpp = []<int... Levels>(std::integer_sequence<int, Levels...>) {
  constexpr auto one = nf::rule<"Twice">(Neg(Neg(x))).to(x);
  return nf::rules(one.priority(Levels)...);
}(std::make_integer_sequence<int, 1000>{});

}  // namespace

TEST_CASE("text: a thousand rules") {
  support::minimal_editable_host graph(
      support::parse("a = Add q p; b = Op987 p; c = Sub b r; d = Mul c a; e = Neg d; f = Neg e; g = Abs f; out g"));
  const nf::report report = nf::rewrite(graph, nf::rules(thousand, thousand_in_cpp));
  REQUIRE(report.rules.size() == 2000);
  CHECK((report.applied() == 2 && report.rules[987].applied == 1 && report.rules[1999].applied == 1));
  CHECK(summary(graph.plain) == "g=Abs(Mul(p, r)) #2");
}
