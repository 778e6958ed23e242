// A thousand rules compile within the compilers' default limits, as text and as C++.
#include "support/catch.hpp"

#include <npufuse/rule_text.hpp>

#include "support/hosts.hpp"

// Only a macro can make a string literal, whose characters cost the compiler no evaluation steps.
// clang-format off
#define RULE(n) "Rule" #n ": Mul(Add(x, y), Sub(Op" #n "(x), z)) => Mul(x, z);\n"
#define TEN(n) RULE(n##0) RULE(n##1) RULE(n##2) RULE(n##3) RULE(n##4) RULE(n##5) RULE(n##6) RULE(n##7) RULE(n##8) RULE(n##9)
#define HUNDRED(n) TEN(n##0) TEN(n##1) TEN(n##2) TEN(n##3) TEN(n##4) TEN(n##5) TEN(n##6) TEN(n##7) TEN(n##8) TEN(n##9)
#define THOUSAND HUNDRED(0) HUNDRED(1) HUNDRED(2) HUNDRED(3) HUNDRED(4) HUNDRED(5) HUNDRED(6) HUNDRED(7) HUNDRED(8) HUNDRED(9)
// clang-format on

namespace {

namespace nf = npufuse;

constexpr nf::rule_text thousand = "commutative Add, Mul;\n" THOUSAND;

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
