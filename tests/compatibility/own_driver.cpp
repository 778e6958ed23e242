// The example of a driver of one's own, and what it printed: a line for each pass that ran, and then the graph.
#include <sstream>

#include <npufuse/ascend/cann_passes.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/ir/traits.hpp>

#include "expect.hpp"

namespace nf = npufuse;
using nf::ascend::settings;
using nf::ir::graph;

constexpr auto x = nf::var<"x">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x);

/// A softmax gradient that two negations hide.
static graph make_graph() {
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

  nf::pipeline<graph, settings> passes;
  nf::ascend::add_cann_passes(passes);
  passes.add(nf::make_pass<graph, settings>({"DoubleNegationPass", nf::stage::before_infer_shape}, double_negation));
  const nf::pipeline_report done = passes.run(g, {.soc = *nf::ascend::parse_soc("Ascend950")});

  std::ostringstream printed;
  for (const nf::pass_report& pass : done.passes) printed << pass.name << ": " << pass.applied << '\n';
  printed << to_string(g);
  expect(!done.failure);
  expect(printed.str() == R"(DoubleNegationPass: 1
SoftmaxGradExtFusionPass: 1
SoftmaxGradExtV2FusionPass: 0
Conv3DBackpropInputToV2FusionPass: 0
Conv3DBackpropFilterToV2FusionPass: 0
input %0 "grad": float16[2,32,128]
input %1 "y": float16[2,32,128]
input %2 "scale": float16[]
%3 "result" = SoftmaxGradExt(%0, %1, %2) {axes=-1, keep_dims=1}
output %3
)");
}
