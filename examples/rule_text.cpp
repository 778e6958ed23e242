// Rules as text, from a file and in the program, and a prepared set. docs/rule-text.md is the reference.
#include <cstddef>
#include <iostream>
#include <string>
#include <vector>

#include <npufuse/io/files.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/rule_text.hpp>

namespace nf = npufuse;
using nf::ir::graph;
using nf::ir::value;

// The compiler checks this text.
constexpr nf::rule_text algebra = R"(
  DoubleNegation: Neg(Neg(x)) => x;
)";

constexpr auto x = nf::var<"x">;
constexpr auto Abs = nf::op<"Abs">;
constexpr auto double_abs = nf::rule<"DoubleAbs">(Abs(Abs(x))).to(Abs(x));

graph model() {
  graph g;
  const value p = g.add_input("p");
  const value same = g.add("Neg", {g.add("Neg", {p})});
  const value mish = g.add("Mul", {g.add("Tanh", {g.add("Softplus", {same})}), same});
  const value scores = g.add("Softmax", {mish}, {{"axis", 1}});
  g.add_output(g.add("Log", {scores}), "y");
  return g;
}

int main() {
  const std::string path = "rule_text.rules";
  const auto text = nf::io::read_file(path);
  const auto loaded = text ? nf::load_rules(*text, path) : text.error();
  if (!loaded) {
    std::cerr << loaded.error() << '\n';
    return 1;
  }
  graph g = model();
  nf::rewrite(g, *loaded);
  std::cout << to_string(g) << '\n';

  const auto all = nf::rules(algebra, *loaded, double_abs);
  std::cout << nf::to_string(all) << "\n\n";

  g = model();
  nf::for_each_match(g, *loaded, [&](std::size_t rule, const auto& m) {
    std::cout << "rule " << rule << " matches with x from " << g.op_name(*g.producer(m["x"]));
    if (m.has(nf::attr<"axis", "a">)) std::cout << " and axis " << to_string(m[nf::attr<"axis", "a">]);
    std::cout << '\n';
  });

  std::vector<graph> functions(2, model());
  const auto prepared = nf::prepare(functions[0], all);
  for (graph& function : functions) nf::rewrite(function, prepared);
  std::cout << to_string(functions[1]) << '\n';

  std::cout << nf::load_rules("Swish: Mul(x, gate = Sigmoid(x)) => Swish(gaet);", "my.rules").error() << '\n';
}
