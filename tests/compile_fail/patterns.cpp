// Mistakes in a pattern, in reading a match, and in what a host offers.
#include <npufuse/pattern.hpp>

#include "host.hpp"

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto Sub = nf::op<"Sub">;

void search(const bare& graph) {
#if CASE == 1
  // expect: this name is not bound by the pattern
  for (const auto& m : nf::matches(graph, Neg(x))) m[y];
#elif CASE == 2
  // expect: this name is bound in only some alternatives
  for (const auto& m : nf::matches(graph, nf::either(Neg(x), Sub(x, y)))) m[y];
#elif CASE == 3
  // expect: one name stands for two things
  nf::matches(graph, Sub(nf::named<"a">(Neg(x)), nf::named<"a">(Neg(y))));
#elif CASE == 4
  // expect: the pattern is cyclic
  nf::matches(graph, Sub(nf::named<"x">(Neg(y)), nf::named<"y">(Neg(x))));
#elif CASE == 5
  // expect: the roots are disconnected
  nf::matches(graph, nf::roots(Neg(x), Neg(y)));
#elif CASE == 6
  // expect: an operand is not a pattern
  nf::matches(graph, Sub(x, 0.5));
#elif CASE == 7
  // expect: the graph does not meet the concept host
  nf::matches(std::string(), Neg(x));
#elif CASE == 8
  // expect: the graph does not meet the concept host
  nf::match_at(std::string(), 0, Neg(x));
#elif CASE == 9
  // expect: the host must meet host_with_constants
  nf::match_at(graph, 0, Sub(x, nf::scalar(1)));
#elif CASE == 10
  // expect: the host must meet host_with_types
  nf::match_at(graph, 0, Neg(nf::ranked(x, 2)));
#elif CASE == 11
  // expect: the host must meet host_with_attributes
  nf::match_at(graph, 0, Neg(x).with(nf::attr<"axis"> == 1));
#elif CASE == 12
  // expect: the host must meet host_with_users
  nf::match_at(graph, 0, nf::roots(Neg(x), Sub(x, y)));
#elif CASE == 13
  // expect: a list belongs inside exactly one each() or chain()
  nf::matches(graph, Neg(nf::list<"xs">));
#elif CASE == 14
  // expect: the graph does not meet the concept host
  nf::matches(always_produced{}, Neg(x));
#endif
}
