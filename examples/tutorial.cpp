// From a first pattern to a tested pass. docs/tutorial.md walks through this file.
#include <cstdlib>
#include <iostream>
#include <string>

#include <npufuse/ir/print.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/rewrite.hpp>

namespace nf = npufuse;
using nf::ir::graph;

constexpr auto x = nf::var<"x">;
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
