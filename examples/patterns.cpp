// The pattern language, one group of pieces at a time. docs/patterns.md is the reference.
#include <array>
#include <iostream>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/pattern.hpp>

namespace nf = npufuse;
using nf::ir::graph;
using nf::ir::value;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto z = nf::var<"z">;
constexpr auto Mul = nf::commutative<"Mul">;
constexpr auto Add = nf::commutative<"Add">;
constexpr auto MatMul = nf::op<"MatMul">;

/// Prints the pattern, and what `describe` says of each match.
void show(const graph& g, const nf::pattern auto& pattern, const auto& describe) {
  std::cout << nf::to_string(pattern) << '\n';
  for (const auto& m : nf::matches(g, pattern)) std::cout << "  " << describe(m) << '\n';
}

void operand_orders(graph g, value p, value q, value r) {
  const value top = g.add("Mul", {p, g.add("Mul", {q, r})});
  constexpr auto product = nf::associative<"Mul">(x, y, z);
  const auto all = nf::all_matches_at(g, *g.producer(top), product);
  std::cout << nf::to_string(product) << "\n  " << all->size() << " bindings\n";
}

void choices(graph g, value p, value q, value r) {
  g.add("Conv", {g.add("Cast", {p}), q});
  g.add("ConvTranspose", {q, p, r});
  constexpr auto conv = nf::op<"Conv", "ConvTranspose">(nf::maybe(nf::op<"Cast">, x), y, nf::optional(z));
  show(g, conv, [&](const auto& m) { return g.name(m[x]) + (m.has(z) ? " with a bias" : " with no bias"); });
}

void repetition(graph g, value p, value q, value r) {
  const auto negated = [&](value v) { return g.add("Neg", {v}); };
  g.add("Concat", {negated(p), negated(negated(negated(q))), negated(r)});
  constexpr auto xs = nf::list<"xs">;
  constexpr auto joined = nf::op<"Concat">(nf::each(nf::chain(nf::op<"Neg">, xs)));
  show(g, joined, [&](const auto& m) { return g.name(m[xs][0]) + g.name(m[xs][1]) + g.name(m[xs][2]); });
}

void results_and_roots(graph g, value p, value q, value r) {
  const value second = g.outputs(g.add_node("Split", std::array{p}, {}, 2))[1];
  g.add("MatMul", {second, q});
  g.add("Add", {r, second});
  constexpr auto half = nf::named<"half">(nf::output<1>(nf::op<"Split">(x)));
  constexpr auto siblings = nf::roots(MatMul(half, y), Add(half, z));
  show(g, siblings, [&](const auto& m) { return g.name(m[y]) + " and " + g.name(m[z]); });
}

void tests(graph g, value p, value q) {
  const value half = g.add_constant(nf::tensor::scalar(nf::element_type::float32, 0.5));
  g.add("Softmax", {g.add("Mul", {half, g.add("MatMul", {p, q})})}, {{"axis", 1}});
  g.add("Softmax", {g.add("Mul", {half, g.add("MatMul", {q, p})})}, {{"axis", 1}});
  constexpr auto K = nf::extent<"K">;
  constexpr auto axis = nf::attr<"axis">;
  constexpr auto scores = nf::used(MatMul(nf::shaped(x, nf::any, K), nf::shaped(y, K, nf::any)), 1);
  constexpr auto weights = nf::op<"Softmax">(Mul(scores, nf::scalar(0.5))).with(axis);
  show(g, weights, [&](const auto& m) { return "K = " + nf::to_string(m[K]) + ", axis = " + nf::to_string(m[axis]); });
  for (const nf::near_miss& miss : nf::explain(g, weights)) std::cout << "  " << to_string(miss) << '\n';
}

constexpr auto some_square() {
  return nf::scoped([](auto own) { return Mul(own(x), own(x)); });
}

void helpers(graph g, value p, value q) {
  g.add("Add", {g.add("Mul", {p, p}), g.add("Mul", {q, q})});
  show(g, Add(some_square(), some_square()), [](const auto&) { return "two squares"; });
}

int main() {
  graph g;
  const value p = g.add_input("p", {nf::element_type::float32, nf::dims{4, 8}});
  const value q = g.add_input("q", {nf::element_type::float32, nf::dims{8, 8}});
  const value r = g.add_input("r");
  operand_orders(g, p, q, r);
  choices(g, p, q, r);
  repetition(g, p, q, r);
  results_and_roots(g, p, q, r);
  tests(g, p, q);
  helpers(g, p, q);
}
