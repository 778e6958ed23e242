// A driver of one's own: CANN's passes, and one more pass that clears the way for them. Link npufuse::compiled.
#include <iostream>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/pattern.hpp>

namespace nf = npufuse;
using nf::ascend::settings;
using nf::ir::graph;

constexpr auto x = nf::var<"x">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x);

/// A softmax gradient that two negations hide. To read a file instead, see `compiled::load`.
graph make_graph() {
  graph g;
  const nf::tensor_type scores{nf::element_type::float16, nf::dims{2, 32, 128}};
  const auto grad = g.add_input("grad", scores);
  const auto y = g.add_input("y", scores);
  const auto scale = g.add_input("scale", {nf::element_type::float16, nf::dims{}});
  const auto axes = g.add_constant(nf::tensor::from_integers(nf::element_type::int64, {1}, {-1}));
  const auto sum = g.add("ReduceSum", {g.add("Mul", {grad, y}), axes}, {{"keepdims", 1}});
  const auto centred = g.add("Sub", {grad, g.add("Neg", {g.add("Neg", {sum})})});
  g.add_output(g.add("Mul", {g.add("Mul", {scale, y}), centred}), "result");
  return g;
}

int main() {
  graph g = make_graph();

  nf::compiled::pipeline passes;
  nf::compiled::add_cann_passes(passes);
  passes.add(nf::make_pass<graph, settings>({"DoubleNegationPass", nf::stage::before_infer_shape}, double_negation));
  const nf::pipeline_report done = passes.run(g, {.soc = *nf::ascend::parse_soc("Ascend950")});

  for (const nf::pass_report& pass : done.passes) std::cout << pass.name << ": " << pass.applied << '\n';
  std::cout << to_string(g);
  if (done.failure) std::cerr << done.failure->message << '\n';
  return done.failure ? 1 : 0;
}
