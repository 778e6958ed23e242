#include "support/golden.hpp"

#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/compiled/verify.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/verify/tally.hpp>

namespace {

using namespace support::golden;
using support::graph_text;
using names = std::vector<std::string>;
using table = npufuse::decomposition_table<npufuse::ir::graph, npufuse::ascend::settings>;

table table_of(const char* backend, bool fast_gelu = false) {
  auto found = npufuse::compiled::decompositions(fast_gelu).table_for(backend);
  REQUIRE(found);
  return *std::move(found);
}

/// Every rewrite must pass the numerical check. Gives their number.
std::size_t decompose(const table& rules, ir::graph& g) {
  npufuse::compiled::infer_types(g);
  verify::tally checks;
  const npufuse::compiled::checker check = npufuse::compiled::make_checker();
  const auto done = rules.apply(g, {}, {.check = [&](const auto& rewrite) { return checks.add(check(rewrite)); }});
  if (!done) FAIL(done.error().message);
  CHECK(checks.failed == names{});
  CHECK(checks.passed == done->applied());
  return done->applied();
}

std::size_t count(const ir::graph& g, const std::string& op) {
  std::size_t found = 0;
  for (const ir::node n : g.nodes()) found += g.op_name(n) == op ? 1U : 0U;
  return found;
}

std::string failure_of(const table& rules, const std::string& text) {
  graph_text t(text);
  const auto done = rules.apply(t.g);
  return done ? "" : done.error().message;
}

constexpr auto x = var<"x">;
constexpr auto rename_to(const char* op) {
  return [op](const auto& m, auto& b) { return b.op(op, {m[x]}); };
}
constexpr auto from_a = rule<"FromA">(op<"A">(x));
constexpr auto from_b = rule<"FromB">(op<"B">(x));

}  // namespace

TEST_CASE("a decomposition table registers, removes and overrides by overload") {
  table rules({"a.default", "a.out", "ab.default"});
  REQUIRE(rules.add("a.out", from_b.to(rename_to("C"))));
  CHECK(rules.add("a", from_a.to(rename_to("B"))).error().message == "a.out already has a decomposition");
  CHECK(rules.names() == names{"a.out"});
  CHECK(rules.find("a") == "FromB");

  rules.set("a", from_a.to(rename_to("B")));
  REQUIRE(rules.add("b", from_b.to(rename_to("C"))));
  REQUIRE(rules.add("ab", from_b.to(rename_to("C"))));
  CHECK(rules.names() == names{"a.default", "a.out", "ab.default", "b.default"});
  CHECK(rules.find("a.out") == "FromA");
  CHECK(rules.remove("a.out").remove("absent").find("a.out").empty());
  CHECK(rules.remove("a").names() == names{"ab.default", "b.default"});
}

TEST_CASE("what a decomposition makes is decomposed in turn, and a cycle is an error") {
  table rules;
  rules.set("b", from_b.to(rename_to("C"))).set("a", from_a.to(rename_to("B")));
  graph_text t("A f32[2]");
  CHECK(rules.apply(t.g)->applied() == 2);
  CHECK(count(t.g, "C") == 1);

  rules.set("b", from_b.to(rename_to("A")));
  CHECK(failure_of(rules, "A f32[2]") == "these decompositions form a cycle: FromA, FromB");
  rules.set("b", from_b.to(rename_to("B")));
  CHECK(failure_of(rules, "A f32[2]") == "these decompositions form a cycle: FromB");
}

TEST_CASE("each back end has a table of its own") {
  auto registry = npufuse::compiled::decompositions();
  const auto listed = [&](const char* backend) { return registry.table_for(backend)->names(); };
  CHECK(listed("triton") == names{"erfc.default", "expm1.default"});
  CHECK(table_of("triton", true).names() == names{"erfc.default", "expm1.default", "gelu.default"});
  CHECK(listed("mlir_dvm") == names{"_softmax_backward_data.default", "batch_norm.default",
                                    "convolution_backward.default", "erf.default", "expm1.default", "gelu.default",
                                    "gelu_backward.default"});

  for (const char* op : {"gelu.default", "gelu.out", "erf", "expm1"}) registry.base.set(op, from_a.to(rename_to("B")));
  for (int round = 0; round < 2; ++round) {
    CHECK(listed("triton") == names{"erf.default", "erfc.default", "expm1.default"});
    CHECK(registry.table_for("triton")->find("erf") == "FromA");
    CHECK(registry.table_for("triton")->find("expm1") == "DecomposeExpm1");
    CHECK(registry.table_for("mlir_dvm")->find("erf") == "DecomposeErf");
    CHECK(registry.table_for("mlir_dvm")->find("gelu.out") == "FromA");
    CHECK(registry.base.names().size() == 4);
  }
  CHECK(registry.table_for("tritn").error().message ==
        "there is no back end \"tritn\" (known: mlir_dvm, triton); did you mean triton?");
}

TEST_CASE("the decompositions give PyTorch's values") {
  for (const json& test : golden_cases("decompositions.json")) {
    INFO(test["name"].get<std::string>());
    ir::graph g = torch_op_graph(test);
    const std::string op = g.op_name(*g.producer(g.outputs()[0]));
    CHECK(decompose(table_of(op == "Erfc" ? "triton" : "mlir_dvm"), g) == 1);
    CHECK(count(g, op) == (test["expected"].contains("grad_input") ? 1 : 0));
    check_torch_results(g, test, "expected");
    check_torch_results(g, test, "decomposed");
  }
}

TEST_CASE("each decomposition computes in float32, passes the check, and declines other types") {
  const char* const rows[] = {"Expm1 T[n,40]",
                              "Erf T[200]",
                              "Erfc T[200]",
                              "Gelu T[200]",
                              "Gelu T[]",
                              "Gelu T[200] approximate=tanh",
                              "GeluGrad T[200] T[200]",
                              "GeluGrad T[200] T[200] approximate=tanh",
                              "SoftmaxGrad T[n,9,m] T[n,9,m] axis=1",
                              "y,m,v = BatchNorm T[n,3,w] T[3] _ f32[3] f32[3] training=1",
                              "BatchNorm T[4,3] training=1",
                              "BatchNormalization T[n,3,2,2] T[3] T[3] T[3] T[3]",
                              "y,m,v = BatchNormalization T[2,3,4] T[3] T[3] T[3] T[3] training_mode=1 momentum=0.75",
                              "i,w,b = ConvolutionBackward T[2,3,4] T[2,2,6] T[3,2,3] output_mask=[0,1,1]"};
  for (const bool fast : {false, true}) {
    const table all = table_of("triton", fast).set(table_of("mlir_dvm", fast));
    for (const std::string row : rows) {
      if (fast && !row.starts_with("Gelu")) continue;
      for (const std::string element : {"f32", "f16", "bf16", "f64", "i32"}) {
        std::string text = row;
        while (text.find("T[") != std::string::npos) text.replace(text.find("T["), 1, element);
        INFO(text << (fast ? ", fast" : ""));
        graph_text t(text);
        CHECK((decompose(all, t.g) != 0) == (element != "f64" && element != "i32"));
        if (element == "f32" && !row.starts_with("y,m,v = BatchNorm ")) CHECK(count(t.g, "Cast") == 0);
        for (const ir::node n : t.g.nodes()) {
          const std::set<std::string> arithmetic{"Add", "Sub", "Mul", "Div", "Exp", "ReduceSum", "ReduceMean"};
          if (arithmetic.contains(t.g.op_name(n))) REQUIRE(t.g.type_of({n.id}).element == element_type::float32);
        }
      }
    }
  }
}

TEST_CASE("GELU takes the sigmoid form for the exact one only when asked") {
  for (const bool fast : {false, true}) {
    graph_text t("Gelu f32[]=-2.7");
    decompose(table_of("mlir_dvm", fast), t.g);
    const double exact = -2.7 * std::erfc(2.7 / std::sqrt(2.0)) / 2;
    CHECK(std::abs(outputs_of(t.g)[0].number().value() - exact - (fast ? 4.73e-4 : 0)) < 2e-6);
  }
  graph_text t("GeluGrad f32[2]=1,1 f32[2]=-30,nan approximate=tanh");
  decompose(table_of("mlir_dvm"), t.g);
  CHECK(outputs_of(t.g)[0].number_at(0) == 0);
  CHECK(std::isnan(outputs_of(t.g)[0].number_at(1).value()));
}

TEST_CASE("a node that PyTorch would refuse is an error, and a declined one is not") {
  const table rules = table_of("mlir_dvm");
  CHECK(failure_of(rules, "Gelu f32[2] approximate=cubic") == "DecomposeGelu: approximate is neither none nor tanh");
  CHECK(failure_of(rules, "BatchNorm f32[2,3]") == "DecomposeBatchNorm: inference needs the running statistics");
  CHECK(failure_of(rules, "BatchNorm f32[1,3] training=1") ==
        "DecomposeBatchNorm: training needs more than one value for each channel");
  graph_text t("i,w,b = ConvolutionBackward f32[2,3,4] f32[2,2,6] f32[3,2,3] output_mask=[1,1,0]");
  CHECK(decompose(rules, t.g) == 0);
}

TEST_CASE("a fusion does not put together again what was decomposed") {
  npufuse::compiled::pipeline passes(npufuse::compiled::infer_types);
  REQUIRE(npufuse::compiled::add_decomposition_pass(passes, "mlir_dvm", false));
  npufuse::compiled::add_fusion_passes(passes);
  graph_text t("x = f32[4]; d = Div x f32[]=1.41421356; e = Erf d; a = Add e f32[]=1; m = Mul x a; Mul m f32[]=0.5");
  const pipeline_report first = passes.run(t.g);
  CHECK(!first.failure);
  CHECK(first.passes.back().name == "DecompositionPass");
  CHECK(first.passes.back().applied == 1);
  CHECK(count(t.g, "Gelu") + count(t.g, "Erf") == 0);
  for (const pass_report& again : passes.run(t.g).passes) CHECK(again.applied == 0);
}
