// Mistakes in a rule, and in what a host offers to be rewritten.
#include <npufuse/rewrite/driver.hpp>

#include <npufuse/pattern.hpp>

#include "host.hpp"

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto Sub = nf::op<"Sub">;

void rewrite(bare& fixed, editable& graph) {
#if CASE == 1
  // expect: this name is not bound by the pattern
  nf::rule<"R">(Neg(x)).to(Sub(x, y));
#elif CASE == 2
  // expect: this name is bound in only some alternatives
  nf::rule<"R">(Sub(x, nf::optional(y))).to(Neg(y));
#elif CASE == 3
  // expect: the replacement has the wrong number of results
  nf::rule<"R">(nf::roots(Neg(x), Sub(x, y))).to(x);
#elif CASE == 4
  // expect: a replacement is made of single ops
  nf::rule<"R">(Neg(x)).to(nf::either(x, Neg(x)));
#elif CASE == 5
  // expect: the host must meet host_with_editing
  nf::rewrite(fixed, nf::rule<"R">(Neg(Neg(x))).to(x));
#elif CASE == 6
  // expect: the replacement has the wrong number of results
  nf::rewrite(graph,
              nf::rule<"R">(Neg(x)).to([](const auto& m, auto& b) { return std::array{b.use(m[x]), b.absent()}; }));
#elif CASE == 7
  // expect: the host must meet host_with_new_constants
  nf::rewrite(graph,
              nf::rule<"R">(Neg(x)).to([](const auto&, auto& b) { return b.constant(nf::tensor::scalar({}, 0)); }));
#endif
}
