// From a one-line peephole to a tested pass. docs/tutorial.md walks through this file.
#include <cstdlib>
#include <iostream>
#include <string>

#include <npufuse/ir/print.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/rewrite.hpp>

namespace nf = npufuse;
using nf::ir::graph;
using namespace nf::infix;

constexpr auto x = nf::var<"x">;
constexpr auto c1 = nf::num<"c1">;
constexpr auto c2 = nf::num<"c2">;
constexpr auto add_add = nf::rule<"AddAdd">((x + c1) + c2).to(x + fold(c1 + c2));

/// `4 + (input + 3)`
graph sums() {
  const nf::tensor_type row{nf::element_type::int32, nf::dims{8}};
  graph g;
  const auto number = [&](int value) { return g.add_constant(nf::tensor::scalar(row.element, value)); };
  const auto inner = g.add("Add", {g.add_input("input", row), number(3)});
  g.set_type(inner, row);
  g.add_output(g.add("Add", {number(4), inner}), "y");
  return g;
}

constexpr auto Mul = nf::commutative<"Mul">;
constexpr auto Tanh = nf::op<"Tanh">;
constexpr auto Softplus = nf::op<"Softplus">;
constexpr auto mish = Mul(x, Tanh(Softplus(x)));

struct target {
  bool has_float64 = false;
};

constexpr auto target_has_type = [](const auto& m, const target& chip) {
  return chip.has_float64 || m.type(x).element != nf::element_type::float64;
};
constexpr auto fuse_mish =
    nf::rule<"Mish">(mish).when("the target has the type", target_has_type).to(nf::op<"Mish">(x));

graph model(nf::element_type element, bool shows_gate = false) {
  graph g;
  const auto input = g.add_input("input", {element, nf::dims{2, 8}});
  const auto gate = g.add("Tanh", {g.add("Softplus", {input})});
  g.add_output(g.add("Mul", {gate, input}), "y");
  if (shows_gate) g.add_output(gate, "gate");
  return g;
}

int main() {
  graph small = sums();
  nf::rewrite(small, add_add);
  std::cout << to_string(small);

  graph g = model(nf::element_type::float32);
  for (const auto& m : nf::matches(g, mish)) std::cout << "Mish of " << g.name(m[x]) << '\n';

  const nf::report report = nf::rewrite(g, fuse_mish, {}, target{});
  std::cout << report.applied() << " applied\n" << to_string(g);

  graph escaping = model(nf::element_type::float32, true);
  for (const nf::near_miss& miss : nf::explain(escaping, fuse_mish, 10, target{})) std::cout << to_string(miss) << '\n';

  nf::pipeline<graph, target> passes;
  passes.add(nf::make_pass<graph, target>({.name = "MishFusionPass"}, fuse_mish));

  const auto fuses = [&](graph tried, target chip) {
    const std::string before = to_string(tried);
    const bool changed = passes.run(tried, chip).passes[0].applied == 1;
    if (!validate(tried) || changed == (to_string(tried) == before)) std::abort();
    return changed;
  };
  const bool passed = fuses(model(nf::element_type::float32), {}) &&
                      fuses(model(nf::element_type::float64), {.has_float64 = true}) &&
                      !fuses(model(nf::element_type::float64), {}) && !fuses(escaping, {});
  std::cout << (passed ? "passed\n" : "failed\n");
  return passed ? 0 : 1;
}
