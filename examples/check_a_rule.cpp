// One call tests a rule: each rewrite that it would make is evaluated against the nodes that it replaces.
#include <iostream>

#include <npufuse/compiled/ops.hpp>
#include <npufuse/compiled/passes.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/verify/check_rules.hpp>

namespace nf = npufuse;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto Sub = nf::op<"Sub">;

constexpr auto right = nf::rule<"NegatedDifference">(Neg(Sub(x, y))).to(Sub(y, x));
constexpr auto wrong = nf::rule<"ForgotToSwap">(Neg(Sub(x, y))).to(Sub(x, y));

int main() {
  nf::ir::graph graph(nf::compiled::ops());
  const nf::tensor_type rows{nf::element_type::float16, nf::dims{graph.symbolic_dim("batch"), 8}};
  const auto difference = graph.add("Sub", {graph.add_input("a", rows), graph.add_input("b", rows)});
  graph.set_name(difference, "difference");
  graph.add_output(graph.add("Neg", {difference}), "negated");

  const nf::verify::rule_check good = nf::verify::check_rules(graph, right);
  const nf::verify::rule_check bad = nf::verify::check_rules(graph, wrong);
  std::cout << to_string(good) << '\n' << to_string(bad) << '\n';
  return good && !bad ? 0 : 1;
}
