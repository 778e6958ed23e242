// A user's rule, run by the compiled engine and seen by the compiled check.
#include <npufuse/compiled/passes.hpp>
#include <npufuse/compiled/verify.hpp>
#include <npufuse/pattern.hpp>

namespace nf = npufuse;

constexpr auto x = nf::var<"x">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x);

int main() {
  nf::ir::graph g;
  g.add_output(g.add("Relu", {g.add("Neg", {g.add("Neg", {g.add_input("x", {})})})}));
  nf::compiled::pipeline passes;
  passes.add(nf::make_pass<nf::ir::graph, nf::ascend::settings>({"DoubleNegationPass"}, double_negation));
  int checked = 0;
  const auto check = [&, checker = nf::compiled::make_checker()](const nf::proposal<nf::ir::graph>& rewrite) {
    checker(rewrite);
    ++checked;
    return nf::result<>{};
  };
  const nf::pipeline_report done = passes.run(g, {}, {.check = check});
  return done.passes.at(0).applied == 1 && checked == 1 ? 0 : 1;
}
