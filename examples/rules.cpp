// Rules and the engine: kinds of replacement, refusals, explanations and limits. docs/rewriting.md is the reference.
#include <cmath>
#include <iostream>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite.hpp>

namespace nf = npufuse;
using nf::ir::graph;
using nf::ir::value;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto Mul = nf::commutative<"Mul">;

// Forwarding a value that is already there.
constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x);

// An inner node that may stay for its other readers.
constexpr auto gate = nf::named<"gate">(nf::op<"Sigmoid">(x));
constexpr auto swish = nf::rule<"Swish">(Mul(x, gate)).keep_escaping(gate).to(nf::op<"Swish">(x));

// Two roots, and one node with two results.
constexpr auto both = nf::named<"both">(nf::op<"ExpAndPow">(x, y));
constexpr auto merge =
    nf::rule<"Merge">(nf::roots(nf::op<"Exp">(x), nf::op<"Pow">(x, y))).to(nf::roots(both, nf::output<1>(both)));

// A replacement written as code.
constexpr auto divisor = nf::named<"divisor">(nf::scalar());
constexpr auto multiply = nf::rule<"DivToMul">(nf::op<"Div">(x, divisor)).to([](const auto& m, auto& b) {
  const nf::tensor& number = *m.constant(divisor);
  int exponent = 0;
  if (!is_floating(number.element()) || std::frexp(*number.number(), &exponent) != 0.5 || std::abs(exponent) > 14) {
    return b.decline("the reciprocal may be inexact");
  }
  return b.op("Mul", {m[x], b.constant(nf::tensor::scalar(number.element(), 1 / *number.number()))});
});

// A rule that undoes itself.
constexpr auto commute = nf::rule<"Commute">(nf::op<"Max">(x, y)).to(nf::op<"Max">(y, x));

constexpr auto all = nf::rules(double_negation, swish, merge, multiply.priority(1), commute);

graph model() {
  graph g;
  const value p = g.add_input("p");
  const value same = g.add("Neg", {g.add("Neg", {p})});
  const value s = g.add("Sigmoid", {same});
  const value h = g.add("Mul", {same, s});
  const value e = g.add("Exp", {h});
  g.add_output(g.add("Pow", {h, s}), "merged");
  g.add_output(g.add("Pow", {e, g.add("Sqrt", {g.add("Exp", {e})})}), "cyclic");
  for (const double number : {4, 3}) {
    const value by = g.add_constant(nf::tensor::scalar(nf::element_type::float32, number));
    g.add_output(g.add("Div", {p, by}), number == 4 ? "quarter" : "third");
  }
  return g;
}

int main() {
  graph g = model();
  const nf::report report = nf::rewrite(g, all);
  for (const nf::rule_report& rule : report.rules) {
    std::cout << rule.name << ": " << rule.applied << " of " << rule.matched << '\n';
    for (const auto& [reason, count] : rule.declined) std::cout << "  " << count << ": " << reason << '\n';
  }
  std::cout << to_string(g);

  for (const nf::near_miss& miss : nf::explain(g, all, 2)) std::cout << to_string(miss) << '\n';

  g = model();
  std::cout << nf::rewrite(g, all, {.max_rewrites = 2}).applied() << " applied before the limit\n";

  g.add_output(g.add("Max", {g.inputs()[0], g.outputs()[0]}), "max");
  const nf::report endless = nf::rewrite(g, all);
  for (const std::string& name : endless.unsettled_rules) std::cout << name << " did not settle\n";
}
