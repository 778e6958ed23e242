// Models of many layers, in which each layer's rewrite depends on another's.
#include <npufuse/match/matches.hpp>
#include <npufuse/nn/attention.hpp>

#include "passes.hpp"

namespace {

namespace nf = npufuse;
namespace ir = nf::ir;
using nf::element_type;

/// Resizes `x` to its own dims times a factor, computed in floats as exporters write it.
ir::value resized(ir::graph& g, ir::value x, double factor) {
  const ir::value factors =
      g.add_constant(nf::tensor::from_numbers(element_type::float32, {4}, {1, 1, factor, factor}));
  const ir::value dims = g.add("Cast", {g.add("Shape", {x})}, {{"to", element_type::float32}});
  const ir::value sizes =
      g.add("Cast", {g.add("Floor", {g.add("Mul", {dims, factors})})}, {{"to", element_type::int64}});
  return g.add("Resize", {x, {}, {}, sizes});
}

/// How often the pass runs when all the portable ones do.
int runs_of(const std::string& pass, ir::graph& g) {
  int runs = 0;
  portable::run(g, {.on_pass = [&](const nf::pass_info& info) { runs += info.name == pass ? 1 : 0; }});
  return runs;
}

}  // namespace

TEST_CASE("Any number of computed sizes is folded in a few rounds") {
  const bool in_bodies = GENERATE(false, true);
  ir::graph g(support::all_ops());
  const ir::value condition = g.add_input("condition", {element_type::boolean, nf::dims{}});
  ir::value x = g.add_input("x", {element_type::float32, nf::dims{1, 2, 4, 4}});
  for (int layer = 0; layer < 101; ++layer) {
    const double factor = layer % 2 == 0 ? 2 : 0.5;
    const ir::value result = in_bodies ? g.add("If", {condition}) : resized(g, x, factor);
    for (const char* role : {"then_branch", "else_branch"}) {
      if (!in_bodies) break;
      ir::graph& body = g.add_body({result.id}, role);
      body.add_output(resized(body, body.capture(x), factor));
    }
    x = result;
  }
  g.add_output(x);
  CHECK(runs_of("ConstantFoldingPass", g) == 2);
  CHECK(to_string(g.type_of(x)) == "float32[1,2,8,8]");
}

TEST_CASE("Clean-ups that take a round for each layer settle") {
  ir::graph g(support::all_ops());
  ir::value x = g.add_input("x", {element_type::float32, nf::dims{2, 3}});
  const auto transposed = [&](ir::value of) {
    return g.add("Transpose", {of}, {{"perm", std::vector<std::int64_t>{1, 0}}});
  };
  const auto reshaped = [&](ir::value of, std::int64_t rows) {
    return g.add("Reshape",
                 {of, g.add_constant(nf::tensor::from_integers(element_type::int64, {2}, {rows, 6 / rows}))});
  };
  for (int layer = 0; layer < 50; ++layer) x = reshaped(transposed(x), 2);
  for (int layer = 0; layer < 50; ++layer) x = transposed(reshaped(x, 3));
  g.add_output(g.add("Neg", {x}));
  CHECK(runs_of("TransposeEliminationPass", g) > 50);
  CHECK(portable::ops_of(g) == "Neg");
}

TEST_CASE("Attention does not search the scores of earlier blocks") {
  ir::graph g(support::all_ops());
  const nf::tensor_type type{element_type::float32, nf::dims{1, 2, 4, 4}};
  const ir::value weight = g.add_input("weight", type);
  ir::value x = g.add_input("x", type);
  ir::value scores = g.add_input("scores", type);
  for (int block = 0; block < 20; ++block) {
    scores = g.add("Add", {scores, g.add("MatMul", {x, weight})});
    x = g.add("MatMul", {g.add("Softmax", {scores}, {{"axis", -1}}), weight});
  }
  g.add_output(x);
  CHECK(nf::all_matches_at(g, ir::node{x.id}, nf::nn::detail::attention::block)->size() == 1);

  const ir::graph before = g;
  const nf::pipeline_report done = portable::passes().run(g);
  const auto attention = std::ranges::find(done.passes, "AttentionFusionPass", &nf::pass_report::name);
  CHECK(attention->applied == 1);
  CHECK(attention->declined.at("an inner value escapes") == 19);
  portable::check_same_values(before, g, portable::inputs_for(before, 0, 0.1));
}
