// Mistakes in operators and terms.
#include <npufuse/rewrite/driver.hpp>

#include <npufuse/pattern.hpp>

#include "host.hpp"

struct signless : editable {};

template <>
struct npufuse::graph_traits<signless> : graph_traits<editable> {
  static constexpr operator_spelling operators[] = {{"sdiv", number_kind::signless, "sdiv"}};
  static std::optional<number_type> number_type_of(const bare&, int);
  static std::optional<number> number_of(const bare&, int);
};

struct misspelt : signless {};

template <>
struct npufuse::graph_traits<misspelt> : graph_traits<signless> {
  static constexpr operator_spelling operators[] = {{"plus", floats, "Add"}};
};

using namespace nf::infix;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto c = nf::num<"c">;
constexpr auto n = nf::computed<"n">;

void rewrite(editable& plain, signless& graph, misspelt& faulty) {
#if CASE == 1
  // expect: a var has no number to compute with
  nf::rule<"R">(x + c).to(fold(x + c));
  // expect: in a replacement it belongs inside fold()
  nf::rule<"R">(x * c).to(x << log2(c));
  // expect: a pattern cannot compute
  nf::rule<"R">(x + fold(c));
  // expect: this name is read before its let()
  nf::rule<"R">(x + c).when(n != 0).let(n, c);
  // expect: this name is already taken
  nf::rule<"R">(x + c).let(n, c).let(n, c + 1);
  // expect: a fact is false when it is not known
  nf::rule<"R">(x + y).when(!known_zero(x));
  // expect: a comparison is used as a number
  nf::rule<"R">(x & c == 0);
  // expect: a condition must be true or false
  nf::rule<"R">(x + c).when(c & 1);
  // expect: a term is made of operators, functions, numbers and names
  nf::rule<"R">(x + c).when(nf::op<"F">(c) == 0);
  // expect: this name is not bound by the pattern
  nf::rule<"R">(x + y).when(c == 0);
  // expect: one name stands for two things
  nf::rule<"R">(x + nf::num<"x">);
  // expect: update() is the whole replacement
  nf::rule<"R">(x + y).update(x);
#elif CASE == 2
  // expect: the host's integers have no sign
  nf::rewrite(graph, nf::rule<"R">(x / y).to(x));
  // expect: this name is read before its let()
  nf::rewrite(graph, nf::rule<"R">(sdiv(x, y)).to(sdiv(x, n)));
#elif CASE == 3
  // expect: the host must meet host_with_operators
  nf::matches(plain, x + y);
#elif CASE == 4
  // expect: an entry of graph_traits::operators names no operator
  nf::matches(faulty, x / y);
#endif
}
