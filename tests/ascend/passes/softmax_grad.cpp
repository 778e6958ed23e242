#include "support/catch.hpp"

#include <array>
#include <string>
#include <vector>

#include <npufuse/ascend/passes/softmax_grad.hpp>
#include <npufuse/ir/traits.hpp>

#include "ascend/run_pass.hpp"
#include "support/graph_text.hpp"

namespace {

namespace nf = npufuse;
using support::graph_text;
using support::on;
using support::only;
using support::op_list;
using support::replaced;
using support::run_pass;

constexpr auto v1_pass = "SoftmaxGradExtFusionPass";
constexpr auto v2_pass = "SoftmaxGradExtV2FusionPass";
constexpr auto any_pass = "SoftmaxGradExtAnyOrderFusionPass";

const std::string v1 = "mul1 = Mul x2 x1; root = Mul mul1 sub";
const std::array<std::string, 4> v2{"mul1 = Mul x1 sub; root = Mul mul1 x2", "mul1 = Mul sub x1; root = Mul mul1 x2",
                                    "mul1 = Mul x1 sub; root = Mul x2 mul1", "mul1 = Mul sub x1; root = Mul x2 mul1"};

const std::string fused = "applied 1";
const std::string no_match = "no match";
const std::string wrong_soc = "the SoC is Ascend950";
const std::string dynamic = "the shapes are static";
const std::string no_axis = "one axis and keepdims are known";
const std::string misaligned = "strict: the sum broadcasts along its own axis";
const std::string wrong_x1 = "strict: x1 has the shape of grad";
const std::string wrong_x2 = "strict: x2 is a scalar or has the shape of grad";
const std::string not_last = "strict: the axis is the last";
const std::string wrong_element = "strict: all is float16, bfloat16 or float32";
const std::string wrong_layout = "strict: the data is unpacked, not empty, and of rank 1 to 6";
const std::string escapes = "an inner value escapes";
const std::string cycle = "fusing would make a cycle";

struct gradient {
  std::string tail = v1;
  std::string type = "f16[2,32,128]";
  std::string axes = "i64[1]=-1";
  int keepdims = 1;
  std::string x1 = type;
  std::string x2 = type;

  std::string text() const {
    return "grad = " + type + "; x1 = " + x1 + "; x2 = " + x2 + "; axes = " + axes +
           "; mul = Mul grad x1; sum = ReduceSum mul axes keepdims=" + std::to_string(keepdims) +
           "; sub = Sub grad sum; " + tail;
  }
};

std::string outcome(const char* pass, const std::string& text, bool compatible = false) {
  graph_text t(text);
  return run_pass(pass, t.g, on("Ascend950", compatible));
}

nf::ir::node node_of(const graph_text& t, const char* name) { return {t.values.at(name).id}; }

template <class T>
std::vector<T> all(std::span<const T> items) {
  return {items.begin(), items.end()};
}

}  // namespace

TEST_CASE("The softmax gradient's guards, strict and compatible") {
  struct row {
    const char* scenario;
    gradient graph;
    std::string compatible;
    std::string strict;
    const char* soc = "Ascend950";
  };
  const row rows[] = {
      {"1, 16, 36", {}, fused, fused},
      {"2", {v1, "f32[1,64,256]", "i64[1]=1", 0}, fused, not_last},
      {"3", {v1, "f16[?,32,128]"}, dynamic, dynamic},
      {"4", {}, wrong_soc, wrong_soc, "Ascend910_93"},
      {"5", {v2[0]}, fused, fused},
      {"6", {v2[1], "f16[1,64,256]", "i64[1]=1"}, fused, not_last},
      {"7", {v2[2], "f32[2,32,128]", "i64[1]=-1", 0}, fused, misaligned},
      {"8", {v2[3], "f16[1,64,256]", "i64[1]=2"}, fused, fused},
      {"9", {v2[0], "f16[?,32,128]"}, dynamic, dynamic},
      {"10", {v2[0]}, wrong_soc, wrong_soc, "Ascend910_93"},
      {"28, rank 0", {.x2 = "f16[]"}, fused, fused},
      {"28, rank 1", {.x2 = "f16[1]"}, fused, fused},
      {"29, a row", {.x2 = "f16[128]"}, fused, wrong_x2},
      {"29, rank 3", {.x2 = "f16[1,1,1]"}, fused, wrong_x2},
      {"30, two axes", {.axes = "i64[2]=1,2"}, no_axis, no_axis},
      {"30, no axis", {.axes = "i64[0]="}, no_axis, no_axis},
      {"31", {v1, "bf16[2,32,128]", "i32[]=-1"}, fused, fused},
      {"32", {v1, "f16[2,2]", "i64[1]=-1", 0}, fused, misaligned},
      {"33", {v1, "f16[1,1,128]", "i64[1]=-1", 0}, fused, fused},
      {"34, unknown rank", {v1, "f16[*]"}, dynamic, dynamic},
      {"34, rank 7", {v1, "f16[1,1,1,1,1,2,8]"}, fused, wrong_layout},
      {"34, int32", {v1, "i32[2,8]"}, fused, wrong_element},
      {"34, float64", {v1, "f64[2,8]"}, fused, wrong_element},
      {"37", {.axes = "i64[1]"}, no_match, no_match},
      {"the same architecture", {}, wrong_soc, wrong_soc, "Ascend350"},
      {"x1 is broadcast", {.x1 = "f16[32,128]"}, fused, wrong_x1},
      {"x2 has another type", {.x2 = "f32[]"}, fused, wrong_element},
      {"an empty tensor", {v1, "f16[0,8]"}, fused, wrong_layout},
      {"an axis out of range", {.axes = "i64[1]=-9", .keepdims = 0}, fused, not_last},
      {"axes of another type", {.axes = "u8[1]=2"}, no_axis, no_axis},
      {"axes of rank 2", {.axes = "i64[1,1]=2"}, no_axis, no_axis},
  };
  for (const row& one : rows) {
    for (const bool compatible : {false, true}) {
      CAPTURE(one.scenario, compatible);
      graph_text t(one.graph.text());
      const auto axis = t.g.constant_of(t.values["axes"]) ? t.g.constant_of(t.values["axes"])->number() : std::nullopt;
      const std::string found = run_pass(one.graph.tail == v1 ? v1_pass : v2_pass, t.g, on(one.soc, compatible));
      CHECK(found == (compatible ? one.compatible : one.strict));
      if (found != fused) continue;
      REQUIRE(op_list(t.g) == "SoftmaxGradExt");
      const auto made = only(t.g, "SoftmaxGradExt");
      CHECK(all(t.g.inputs(made)) == all(t.g.inputs()));
      CHECK(t.g.attribute_of(made, "axes") == *axis);
      CHECK(t.g.attribute_of(made, "keep_dims") == (!compatible || one.graph.keepdims != 0));
      CHECK(t.output_types() == one.graph.type);
    }
  }
}

TEST_CASE("The softmax gradient needs a SoC, readable axes and an unpacked layout") {
  graph_text plain(gradient{}.text());
  CHECK(run_pass(v1_pass, plain.g, {}) == wrong_soc);
  for (const bool compatible : {false, true}) {  // scenario 30
    graph_text t(gradient{}.text());
    t.g.set_attribute(node_of(t, "axes"), "value", nf::tensor(nf::element_type::int64, {1}));
    CHECK(run_pass(v1_pass, t.g, on("Ascend950", compatible)) == no_axis);
  }
  const auto with_layout = [](const char* format, const char* origin) {
    graph_text t(gradient{v1, "f16[2,4,4,16]"}.text());
    t.g.set_type(t.values["x1"], {nf::element_type::float16, nf::dims{2, 4, 4, 16}, format, origin});
    return run_pass(v1_pass, t.g, on("Ascend950"));
  };
  CHECK(with_layout("ND", "") == fused);
  CHECK(with_layout("NCHW", "") == fused);
  CHECK(with_layout("FRACTAL_NZ", "") == wrong_layout);
  CHECK(with_layout("NC1HWC0", "") == wrong_layout);
  CHECK(with_layout("NCHW", "NHWC") == wrong_layout);
}

TEST_CASE("Only CANN's guards let a broadcast grad pass") {
  const std::string text = gradient{.type = "f16[32,128]", .x1 = "f16[2,32,128]"}.text();
  CHECK(outcome(v1_pass, text) == wrong_x1);
  CHECK(outcome(v1_pass, text, true) == fused);
}

TEST_CASE("Of the 24 spellings, CANN's passes take their five and the any-order pass takes all") {
  std::vector<std::string> tails;
  for (const auto& [a, b, c] : {std::array{"x2", "x1", "sub"}, {"x1", "sub", "x2"}, {"x2", "sub", "x1"}}) {
    for (const std::string& inner : {std::string(a) + ' ' + b, std::string(b) + ' ' + a}) {
      tails.push_back("mul1 = Mul " + inner + "; root = Mul mul1 " + c);
      tails.push_back("mul1 = Mul " + inner + "; root = Mul " + c + " mul1");
    }
  }
  for (const std::string& tail : tails) {  // scenarios 11 and 12 are among these
    for (const bool swapped : {false, true}) {
      const std::string text =
          replaced(gradient{tail, "f32[2,3,4]"}.text(), "Mul grad x1", swapped ? "Mul x1 grad" : "Mul grad x1");
      CAPTURE(text);
      CHECK(outcome(v1_pass, text) == (!swapped && tail == v1 ? fused : no_match));
      CHECK(outcome(v2_pass, text) == (!swapped && std::ranges::count(v2, tail) == 1 ? fused : no_match));
      graph_text t(text);
      CHECK(run_pass(any_pass, t.g, on("Ascend950")) == fused);
      CHECK(all(t.g.inputs(only(t.g, "SoftmaxGradExt"))) == all(t.g.inputs()));
      support::check_same_results(graph_text(text).g, t.g);
    }
  }
}

TEST_CASE("PyTorch's softmax gradient fuses in any order, and only in the any-order pass") {
  const std::string stock =
      replaced(gradient{"part = Mul x1 sum; sub = Sub mul part; root = Mul sub x2", "f32[2,3,4]"}.text(),
               "sub = Sub grad sum;", "");
  for (const std::string& text : {stock, replaced(stock, "grad x1", "x1 grad"), replaced(stock, "x1 sum", "sum x1"),
                                  replaced(stock, "sub x2", "x2 sub")}) {
    CAPTURE(text);
    CHECK(outcome(v1_pass, text) == no_match);
    CHECK(outcome(v2_pass, text) == no_match);
    graph_text t(text);
    CHECK(run_pass(any_pass, t.g, on("Ascend950")) == fused);
    CHECK(op_list(t.g) == "SoftmaxGradExt");
    support::check_same_results(graph_text(text).g, t.g);
  }
  CHECK(outcome(any_pass, replaced(stock, "mul part", "part mul")) == no_match);
  CHECK(outcome(any_pass, replaced(stock, "x1 sum", "x2 sum")) == no_match);
  // CANN has no such pass, so there is no decision of its to reproduce.
  CHECK(outcome(any_pass, gradient{v1, "f16[4,4]", "i64[1]=-1", 0}.text(), true) == misaligned);
}

TEST_CASE("What is not a softmax gradient matches in no pass") {
  for (const std::string& tail : {v1, v2[0], v2[3]}) {
    const std::string right = "a,b = Split f16[4,32,128] num_outputs=2;" + gradient{tail}.text();
    const std::string wrong[] = {
        replaced(right, "Sub grad sum", "Sub sum grad"),
        replaced(right, "Sub grad sum", "Sub x2 sum"),
        replaced(right, "Mul grad x1", "Mul grad a"),
        replaced(replaced(right, "Mul grad x1", "Mul a x1"), "Sub grad", "Sub b"),
        replaced(replaced(right, tail, replaced(tail, "x1", "b")), "Mul grad x1", "Mul grad a"),
        replaced(replaced(right, "Mul grad x1", "Mul x1 grad"), "Sub grad", "Sub x1"),  // scenario 13
    };
    CHECK(outcome(any_pass, right) == fused);
    for (const std::string& text : wrong) {
      CAPTURE(text);
      for (const char* pass : {v1_pass, v2_pass, any_pass}) CHECK(outcome(pass, text, true) == no_match);
    }
  }
}

TEST_CASE("The softmax gradient among other nodes") {
  const auto target = on("Ascend950", GENERATE(false, true));
  const std::string base = gradient{}.text();
  SECTION("14: the result and an operand have a reader") {
    graph_text t(base + "; Add root grad");
    CHECK(run_pass(v1_pass, t.g, target) == fused);
    REQUIRE(op_list(t.g) == "SoftmaxGradExt Add");
    CHECK(all(t.g.inputs(t.last)) == std::vector{t.g.outputs(only(t.g, "SoftmaxGradExt"))[0], t.values["grad"]});
  }
  SECTION("15: the axes are shared") {
    graph_text t(base + "; ReduceSum x2 axes");
    t.g.add_output(t.values["root"]);
    CHECK(run_pass(v1_pass, t.g, target) == fused);
    CHECK(op_list(t.g) == "Constant SoftmaxGradExt ReduceSum");
  }
  SECTION("17, 24, 25: control edges out of, into and within the match") {
    graph_text t("p = Relu f16[1];" + base + "; ext = Add x2 x1");
    t.g.add_output(t.values["root"]);
    t.g.add_control_edge(node_of(t, "root"), node_of(t, "ext"));
    t.g.add_control_edge(node_of(t, "p"), node_of(t, "sum"));
    t.g.add_control_edge(node_of(t, "mul"), node_of(t, "mul1"));
    CHECK(run_pass(v1_pass, t.g, target) == fused);
    const auto made = only(t.g, "SoftmaxGradExt");
    CHECK(all(t.g.control_inputs(made)) == std::vector{node_of(t, "p")});
    CHECK(all(t.g.control_outputs(made)) == std::vector{node_of(t, "ext")});
  }
  SECTION("18: a second copy reads inner values") {
    graph_text t(base + "; c = Cast root x1 to=7; sum2 = ReduceSum mul c; sub2 = Sub grad sum2; Mul mul1 sub2");
    CHECK(run_pass(v1_pass, t.g, target) == escapes);
  }
  SECTION("22: control edges leave and come back") {
    graph_text t(replaced(base, "sub =", "e = Relu x2; sub ="));
    t.g.add_control_edge(node_of(t, "mul"), node_of(t, "e"));
    t.g.add_control_edge(node_of(t, "e"), node_of(t, "root"));
    CHECK(run_pass(v1_pass, t.g, target) == cycle);
  }
  SECTION("23: a control edge leads to an operand") {
    graph_text t(replaced(base, "mul1 =", "x2 = Relu x1; mul1 ="));
    t.g.add_control_edge(node_of(t, "mul"), node_of(t, "x2"));
    CHECK(run_pass(v1_pass, t.g, target) == cycle);
  }
  SECTION("26: two copies in a row") {
    graph_text t(base + "; mul = Mul root x1; sum = ReduceSum mul axes; sub = Sub root sum;" + v1);
    CHECK(run_pass(v1_pass, t.g, target) == "applied 2");
    CHECK(op_list(t.g) == "SoftmaxGradExt SoftmaxGradExt");
  }
  SECTION("27: an inner value is an output") {
    graph_text t(base);
    t.g.add_output(t.values["sub"]);
    CHECK(run_pass(v1_pass, t.g, target) == escapes);
  }
  SECTION("35: x2 is x1") {
    graph_text t(replaced(base, "Mul x2 x1", "Mul x1 x1"));
    CHECK(run_pass(v1_pass, t.g, target) == fused);
    CHECK(all(t.g.inputs(only(t.g, "SoftmaxGradExt"))) ==
          std::vector{t.values["grad"], t.values["x1"], t.values["x1"]});
  }
  SECTION("the scale is itself a product") {
    graph_text t(replaced(base, "mul1 =", "x2 = Mul x2 x2; mul1 ="));
    CHECK(run_pass(any_pass, t.g, target) == fused);
    CHECK(op_list(t.g) == "Mul SoftmaxGradExt");
  }
}

TEST_CASE("SoftmaxGradExt has the type of grad") {  // scenarios 19 to 21
  for (const std::string type : {"f16[2,32,128]", "f32[1,64,256,512]", "f16[*]", "bf16[n,8]"}) {
    graph_text t("x = " + type + "; SoftmaxGradExt x x x axes=-1");
    nf::compiled::infer_types(t.g);
    CHECK(t.output_types() == type);
  }
}

TEST_CASE("The softmax gradient's axes can be a constant or a variable in a pattern") {  // scenario 38
  using namespace nf::ascend::softmax_grad;
  constexpr auto Mul = nf::op<"Mul">;
  constexpr auto Sub = nf::op<"Sub">;
  constexpr auto any_axes = nf::var<"axes">;
  constexpr auto with_variable = Mul(Mul(x2, x1), Sub(grad, nf::op<"ReduceSum">(Mul(grad, x1), any_axes)));
  graph_text t(gradient{}.text());
  CHECK(nf::match_at(t.g, t.last, nf::ascend::softmax_grad::v1).value()[axes] == t.values["axes"]);
  CHECK(nf::match_at(t.g, t.last, with_variable).value()[any_axes] == t.values["axes"]);
}
