#include "support/catch.hpp"

#include <map>
#include <string>
#include <vector>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/verify/check_rules.hpp>

#include "support/graph_text.hpp"

namespace {

namespace nf = npufuse;
using support::graph_text;

constexpr auto xs = nf::list<"xs">;
constexpr auto ys = nf::list<"ys">;
constexpr auto last = nf::any_op.with(nf::waive_all);

/// The replacement is a graph whose inputs stand for the matched operands, in order.
struct claim {
  graph_text replacement;
  /// Whether the match takes in the node that makes the first operand.
  bool spans_two = false;
  double error_bound = 0;
};

nf::operand<nf::ir::graph> stage(const claim& given, const std::vector<nf::ir::value>& operands,
                                 nf::builder<nf::ir::graph>& b) {
  const nf::ir::graph& g = given.replacement.g;
  std::map<nf::ir::value, nf::operand<nf::ir::graph>> staged;
  for (std::size_t i = 0; i < g.inputs().size() && i < operands.size(); ++i) staged[g.inputs()[i]] = operands[i];
  for (const nf::ir::node n : g.nodes()) {
    std::vector<nf::operand<nf::ir::graph>> inputs;
    for (const nf::ir::value input : g.inputs(n)) inputs.push_back(staged[input]);
    const nf::tensor* const constant = g.constant_of({n.id});
    staged[{n.id}] = constant != nullptr ? b.constant(*constant) : b.op(g.op_name(n), inputs, g.attributes(n));
  }
  return staged[g.outputs()[0]].within(given.error_bound);
}

constexpr auto claimed =
    nf::rule<"Claim">(nf::either(last(last(nf::each(xs)), nf::each<0>(ys)), last(nf::each(nf::list<"zs">))))
        .when("it is the original output",
              [](const auto& m, const claim& given) {
                return m.graph().is_output({m.root().id}) && m.graph().bodies(m.root()).empty() &&
                       m.graph().made_by(m.root()).empty() && m[xs].empty() != given.spans_two;
              })
        .to([](const auto& m, auto& b, const claim& given) {
          std::vector<nf::ir::value> operands;
          for (const auto part : {m[xs], m[ys], m[nf::list<"zs">]})
            operands.insert(operands.end(), part.begin(), part.end());
          return stage(given, operands, b);
        });

/// In the replacement, the operands are called a, b and c. Each T stands for `element`.
nf::verify::rule_check check(std::string original, std::string replacement, const std::string& element = "f32",
                             bool spans_two = false, double error_bound = 0) {
  for (std::string* text : {&original, &replacement}) {
    while (text->find("T[") != std::string::npos) text->replace(text->find("T["), 1, element);
  }
  graph_text before(original);
  nf::compiled::infer_types(before.g);
  return nf::verify::check_rules(
      before.g, claimed,
      claim{graph_text("a = any[*]; b = any[*]; c = any[*]; " + replacement), spans_two, error_bound});
}

struct row {
  const char* original;
  const char* replacement;
  bool spans_two = false;
};

// clang-format off
constexpr row right_rows[] = {
    {"Add T[3,4] T[4]", "Add b a"},
    {"p = Mul T[64,64] T[64,64]; Mul p T[]", "q = Mul b c; Mul a q", true},
    {"s = Add T[64,64] T[64,64]; Add s T[64,64]", "t = Add b c; Add a t", true},
    {"s = Sub T[64,64] T[64,64]; Mul s T[64,64]", "p = Mul a c; q = Mul b c; Sub p q", true},
    {"s = Sub T[] T[]; Mul s T[]", "p = Mul a c; q = Mul b c; Sub p q", true},
    {"p = MatMul T[8,16] T[16,8]; MatMul p T[8,4]", "q = MatMul b c; MatMul a q", true},
    {"Div T[50] T[]=3", "Mul a T[]=0.33333333333"},
    {"LayerNormalization T[n,m,16] T[16] epsilon=0.001",
     "m = ReduceMean a i64[1]=-1; x = Sub a m; s = Mul x x; v = ReduceMean s i64[1]=-1; "
     "e = Add v T[]=0.001; r = Sqrt e; q = Div x r; Mul q b"},
    {"SoftmaxGrad T[16,32] T[16,32]", "p = Mul a b; s = ReduceSum p i64[1]=-1; t = Sub a s; Mul b t"},
    {"r = Sqrt T[9]; Log r", "l = Log a; Mul l T[]=0.5", true},
    {"Gather T[2,3] i64[5]", "t = Transpose a; g = Gather t b axis=1; Transpose g"},
    // Dims that are tied without saying so, related through shape arithmetic, or not known at all.
    {"Add T[?,?] T[?,?]", "Add b a"},
    {"x = T[n,m,4]; s = Shape x; f = Reshape x i64[2]=-1,4; Reshape f s", "n = Neg a; r = Reshape n b; Neg r"},
    {"x = T[n,m,4]; y = T[n,m,4]; f = Reshape x i64[2]=-1,4; s = Shape y; r = Reshape f s; Add r y",
     "r = Reshape a b; Add c r", true},
    {"u = Mystery T[2]; Mul u T[3]=1,2,3", "Mul b a"},
};

constexpr row wrong_rows[] = {
    {"Sub T[3,4] T[3,4]", "Sub b a"},
    {"Div T[] T[]", "Div b a"},
    {"MatMul T[4,4] T[4,4]", "MatMul b a"},
    {"Sub i64[n] i64[n]", "Sub b a"},
    {"Softmax T[4,4]", "Softmax a axis=0"},
    {"Softmax T[n,m]", "Softmax a axis=0"},
    {"ReduceSum T[n,m] i64[1]=0 keepdims=0", "ReduceSum a i64[1]=1 keepdims=0"},
    {"LayerNormalization T[4,4] T[4]", "LayerNormalization a b axis=0"},
    {"LayerNormalization T[4,8] T[8] epsilon=1.0e-12", "LayerNormalization a b epsilon=0.0"},
    {"LayerNormalization T[4,8] T[8]",
     "m = ReduceMean a i64[1]=-1; x = Sub a m; s = Mul x x; v = ReduceMean s i64[1]=-1; "
     "r = Sqrt v; q = Div x r; Mul q b"},
    {"RMSNormalization T[4,8] T[8] epsilon=1.0e-12", "RMSNormalization a b epsilon=0.0"},
    {"RMSNormalization T[4,8] T[8] epsilon=1.0e-6", "RMSNormalization a b epsilon=1.0e-5"},
    {"Clip T[64] T[]=0 T[]=6", "Relu a"},
    {"s = Mul T[8] T[8]; Neg s", "Mul a b", true},
    {"Where bool[8] T[]=-inf T[8]", "Identity c"},
    {"Add T[n,m] T[m]", "t = Transpose a; Add t b"},
    {"u = Mystery T[2]; Sub u T[3]=1,2,3", "Sub b a"},
    {"n = Cast i64[8] to=6; Cast n to=7", "Identity a", true},
};
// clang-format on

}  // namespace

TEST_CASE("a right rewrite passes, however it rounds") {
  for (const auto& [original, replacement, spans_two] : right_rows) {
    for (const char* element : {"f32", "f16", "bf16", "f64"}) {
      const auto checked = check(original, replacement, element, spans_two);
      INFO(original << ", " << element << ": " << to_string(checked));
      CHECK(checked);
      CHECK(checked.applied == 1);
    }
  }
}

TEST_CASE("a wrong rewrite is refused") {
  for (const auto& [original, replacement, spans_two] : wrong_rows) {
    for (const char* element : {"f32", "f16", "bf16", "f64"}) {
      const auto checked = check(original, replacement, element, spans_two);
      INFO(original << ", " << element << ": " << to_string(checked));
      CHECK(!checked);
      CHECK(checked.applied == 0);
      CHECK(checked.failed.size() == 1);
    }
  }
}

TEST_CASE("float32 is held to more digits than float16") {
  for (const char* rough : {"Gelu a approximate=tanh", "h = Cast a to=10; g = Gelu h; Cast g to=1"})
    CHECK(check("Gelu f32[256]", rough).failed.size() == 1);
  CHECK(check("Gelu f16[256]", "Gelu a approximate=tanh", "f16"));
}

TEST_CASE("a rule may be as far off as it states, and no further") {
  CHECK(check("Gelu T[256]", "Gelu a approximate=tanh", "f32", false, 4.8e-4));
  CHECK(check("Gelu T[256]", "Gelu a approximate=tanh", "f32", false, 1e-4).failed.size() == 1);
  CHECK(check("Gelu T[256]", "Swish a alpha=1.702", "f32", false, 4.8e-4).failed.size() == 1);
}

TEST_CASE("a mismatch names the rule, the nodes and the worst element") {
  const auto checked = check("s = Add T[2,2]=1,2,3,4 T[]=0; Abs s", "Mul a T[2,2]=1,1.5,3,1", "f32", true);
  REQUIRE(checked.failed.size() == 1);
  CHECK(checked.failed[0].starts_with("Claim at Abs #"));
  for (const char* part : {", Add #", "element [1,0] of result 0 (float32[2,2]) is 9 but should be 3 within "})
    CHECK(checked.failed[0].find(part) != std::string::npos);
}

TEST_CASE("one proposal gets one of three verdicts") {
  const auto outcome_of = [](const std::string& replacement) {
    graph_text before("Abs f32[8]");
    nf::compiled::infer_types(before.g);
    std::vector<nf::verify::outcome> found;
    const auto note = [&](const nf::proposal<nf::ir::graph>& offered) -> nf::result<> {
      found.push_back(nf::verify::check_rewrite(offered).outcome);
      return {};
    };
    nf::rewrite(before.g, claimed, {.check = note}, claim{graph_text("a = any[*]; " + replacement)});
    return found.at(0);
  };
  CHECK(outcome_of("Abs a") == nf::verify::outcome::passed);
  CHECK(outcome_of("Neg a") == nf::verify::outcome::failed);
  CHECK(outcome_of("Undefined a") == nf::verify::outcome::unverified);
}

TEST_CASE("what cannot be checked is unverified, with the reason") {
  // clang-format off
  const std::pair<row, const char*> rows[] = {
      {{"Mystery T[2]", "Neg a"}, "Mystery: the op has no evaluation"},
      {{"Neg T[2]", "Mystery a"}, "Mystery: the op has no evaluation"},
      {{"Neg T[100000,100000]", "Abs a"}, "the inputs are too large"},
      {{"Identity str[2]", "Identity a"}, "an input does not hold plain numbers"},
      {{"Neg T[2000,1000]=0", "Abs a"}, "a constant is too large to read"},
      {{"Neg T[3]=0", "Abs a"}, "Neg: an input cannot be read as numbers"},
      {{"Expand T[1] i64[2]=100000,100000", "Expand a b"}, "Expand: the evaluation would cost too much"},
      {{"Mul T[4] T[]=nan", "Neg a"}, "the match gives no finite result on random inputs"},
  };
  // clang-format on
  for (const auto& [rewrite, reason] : rows) {
    const auto checked = check(rewrite.original, rewrite.replacement);
    INFO(rewrite.original << ": " << to_string(checked));
    CHECK(!checked);
    CHECK(checked.passed == 0);
    CHECK(checked.unverified == std::map<std::string, std::size_t>{{reason, 1}});
  }
}

TEST_CASE("a check of rules that never apply fails") {
  const auto checked = check("Neg T[2]", "Neg a", "f32", true);
  CHECK(!checked);
  CHECK(to_string(checked) == "0 applied, 0 passed\nnothing was checked, since no rule applied");
}

TEST_CASE("a body's rewrite sees the constants that it captures") {
  for (const double factor : {1.0, 2.0}) {
    graph_text outer("x = f32[n]; If bool[]");
    const nf::ir::value scale = outer.g.add_constant(nf::tensor::scalar(nf::element_type::float32, factor), outer.last);
    nf::ir::graph& body = outer.g.add_body(outer.last, "then_branch");
    body.add_output(body.add("Mul", {body.capture(outer.values["x"]), body.capture(scale)}));
    const auto checked =
        nf::verify::check_rules(outer.g, claimed, claim{graph_text("a = any[*]; b = any[*]; Max a a")});
    INFO(to_string(checked));
    CHECK(checked.passed == (factor == 1 ? 1 : 0));
  }
}

TEST_CASE("a value that only the replacement reads is computed from the match's own inputs") {
  const auto reuse =
      nf::rule<"Reuse">(nf::op<"Abs">(nf::op<"Neg">(nf::any))).to([](const auto& /*m*/, auto& b, nf::ir::value twin) {
        return b.use(twin);
      });
  for (const std::string twin : {"Abs", "Relu"}) {
    graph_text t("x = f32[n]; twin = " + twin + " x; n = Neg x; a = Abs n; Add a twin");
    const auto checked = nf::verify::check_rules(t.g, reuse, t.values["twin"]);
    INFO(to_string(checked));
    CHECK((twin == "Abs" ? checked.passed : checked.failed.size()) == 1);
  }
}

TEST_CASE("a rewrite that repeats one that passed is not evaluated again") {
  int evaluations = 0;
  auto known = std::make_shared<nf::ir::op_set>(*graph_text("Neg f32[2]").g.ops());
  nf::ir::op_definition counted = *known->find("Mul");
  counted.evaluate = [&, multiply = counted.evaluate](const nf::ir::op_call& call) {
    ++evaluations;
    return multiply(call);
  };
  known->define(counted);
  const auto drop = nf::rule<"Drop">(nf::op<"Mul">(nf::any, nf::any)).to([](const auto& m, auto& b) {
    return b.use(m.graph().inputs(m.root())[0]);
  });
  const auto run = [&](const std::vector<std::pair<std::int64_t, double>>& lengths_and_factors) {
    nf::ir::graph g(known);
    for (const auto& [length, factor] : lengths_and_factors) {
      const nf::ir::value x = g.add_input({}, {nf::element_type::float32, nf::dims{length}});
      const nf::ir::value by = g.add_constant(nf::tensor::scalar(nf::element_type::float32, factor));
      g.add_output(g.add("Neg", {g.add("Mul", {x, by})}));
    }
    nf::compiled::infer_types(g);
    evaluations = 0;
    return nf::verify::check_rules(g, drop);
  };
  REQUIRE(run({{40, 1}}));
  const int once = evaluations;
  CHECK(run({{40, 1}, {40, 1}, {40, 1}}).passed == 3);
  CHECK(evaluations == once);
  CHECK(run({{40, 1}, {41, 1}}).passed == 2);
  CHECK(evaluations > once);
  CHECK(run({{40, 1}, {40, 2}, {40, 1}}).passed == 2);
}
