#include "support/catch.hpp"

#include <cstdint>
#include <string>
#include <vector>

#include <npufuse/compiled/io.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/ir/graph.hpp>

#include "ascend/run_pass.hpp"
#include "support/ge_dump.hpp"
#include "support/run.hpp"

namespace {

namespace nf = npufuse;
using support::ge_const;
using support::ge_data;
using support::ge_dump;
using support::ge_port;
using support::only;
using integers = std::vector<std::int64_t>;

/// A run of npufuse-opt for Ascend950, and its output as read back.
struct optimised {
  support::workspace folder;
  std::string summary;
  std::unique_ptr<nf::io::document> output;

  explicit optimised(const std::string& bytes, std::vector<std::string> options = {}) {
    folder.write("in", bytes);
    options.insert(options.end(), {"in", "-o", "out", "--soc", "Ascend950"});
    const support::finished done = folder.run(options);
    INFO(done.err);
    REQUIRE(done.status == 0);
    summary = done.out;
    auto loaded = nf::compiled::load(folder.path("out"), nf::compiled::ops());
    REQUIRE((loaded ? "" : loaded.error().message) == "");
    output = std::move(*loaded);
  }

  const nf::ir::graph& graph() const { return output->graph(); }
  bool says(const char* words) const { return summary.find(words) != std::string::npos; }

  std::size_t count(const char* op) const {
    std::size_t found = 0;
    for (const auto n : graph().nodes()) found += graph().op_name(n) == op ? 1U : 0U;
    return found;
  }
  /// A value with all that it is computed from.
  std::string formula(nf::ir::value v) const {
    const nf::ir::graph& g = graph();
    const nf::ir::node n = g.producer(v).value();
    if (const nf::tensor* constant = g.constant_of(v)) return to_string(*constant);
    if (g.op_name(n) == "Data") return g.name(n);
    std::string operands;
    for (const auto input : g.inputs(n)) operands.append(operands.empty() ? "" : ", ").append(formula(input));
    return g.op_name(n) + '(' + operands + "): " + to_string(g.type_of(v));
  }
  std::string result() const { return formula(graph().inputs(only(graph(), "NetOutput"))[0]); }
  std::string attribute(const char* op, const char* name) const {
    return to_string(graph().attribute_of(only(graph(), op), name));
  }
};

std::string text(const ge_dump& dump, bool native, int level = 1) {
  return native ? dump.native(level) : dump.onnx_style(level);
}

const ge_port size{"DT_INT64", {5}};

ge_dump scenario_i1() {
  return {{ge_data("size", size, 0),
           ge_data("filter", {"DT_FLOAT16", {1, 4, 4, 512, 1037}, "DHWCN"}, 1),
           ge_data("dy", {"DT_FLOAT16", {256, 1, 4, 4, 1037}, "NDHWC"}, 2),
           {"conv",
            "Conv3DBackpropInput",
            {"size:0", "filter:0", "dy:0"},
            {{"DT_FLOAT16", {256, 1, 8, 8, 512}, "NDHWC"}},
            {{"strides", integers{1, 2, 2, 2, 1}}, {"pads", integers(6, 0)}, {"data_format", "NDHWC"}}},
           {"out", "NetOutput", {"conv:0"}}}};
}

ge_dump scenario_f1() {
  return {{ge_data("x", {"DT_FLOAT16", {2, 32, 16, 16, 16}, "NCDHW"}, 0),
           ge_data("size", size, 1),
           ge_data("dy", {"DT_FLOAT16", {2, 1, 8, 8, 64}, "NDHWC"}, 2),
           {"conv",
            "Conv3DBackpropFilter",
            {"x:0", "size:0", "dy:0"},
            {{"DT_FLOAT16", {2, 1, 4, 4, 32}, "NDHWC"}},
            {{"strides", integers(5, 1)}, {"pads", integers(6, 0)}, {"data_format", "NCDHW"}}},
           {"out", "NetOutput", {"conv:0"}}}};
}

ge_dump softmax_gradient() {
  const ge_port full{"DT_FLOAT16", {2, 32, 128}};
  return {{ge_data("grad", full, 0),
           ge_data("x1", full, 1),
           ge_data("x2", full, 2),
           ge_const("axes", {-1}),
           {"other", "Relu", {"x2:0"}, {full}},
           {"mul", "Mul", {"grad:0", "x1:0"}, {full}},
           {"sum", "ReduceSum", {"mul:0", "axes:0"}, {{"DT_FLOAT16", {2, 32, 1}}}, {{"keep_dims", true}}},
           {"sub", "Sub", {"grad:0", "sum:0"}, {full}},
           {"mul1", "Mul", {"x2:0", "x1:0"}, {full}},
           {"root", "Mul", {"mul1:0", "sub:0"}, {full}},
           {"out", "NetOutput", {"root:0", "other:0"}}}};
}

support::ge_node& node_of(ge_dump& dump, const char* name) {
  return *std::ranges::find(dump.nodes, name, &support::ge_node::name);
}

}  // namespace

TEST_CASE("npufuse-opt gives the transposed Conv3D forms from a GE dump") {
  const bool native = GENERATE(false, true);
  const optimised input(text(scenario_i1(), native));
  CHECK(input.result() ==
        "ge::Transpose(Conv3DBackpropInputV2(int64[5][256,512,1,8,8], "
        "ge::Transpose(filter, int32[5][4,3,0,1,2]): float16[1037,512,1,4,4] NCDHW, "
        "ge::Transpose(dy, int32[5][0,4,1,2,3]): float16[256,1037,1,4,4] NCDHW): float16[256,512,1,8,8] NCDHW, "
        "int32[5][0,2,3,4,1]): float16[256,1,8,8,512] NDHWC");
  CHECK(input.output->node_count() == 12);
  CHECK(input.attribute("Conv3DBackpropInputV2", "strides") == "[1,1,2,2,2]");
  CHECK(input.attribute("Conv3DBackpropInputV2", "data_format") == "\"NCDHW\"");
  CHECK(input.attribute("Conv3DBackpropInputV2", "_op_impl_mode_enum") == "1");

  const optimised filter(text(scenario_f1(), native));
  CHECK(filter.result() ==
        "ge::Transpose(Conv3DBackpropFilterV2(x, int64[5][2,32,1,4,4], dy): float16[2,32,1,4,4] NCDHW, "
        "int32[5][0,2,3,4,1]): float16[2,1,4,4,32] NDHWC");
  CHECK(filter.output->node_count() == 8);

  ge_dump f9 = scenario_f1();
  node_of(f9, "x").outputs[0].shape = {2, 256, 32, 32, 32};
  node_of(f9, "conv").outputs[0].shape = {2, 1, 8, 8, 256};
  CHECK(optimised(text(f9, native)).result() == "Conv3DBackpropFilterV2(x, size, dy): float16[2,1,8,8,256] NDHWC");
  CHECK(optimised(text(f9, native), {"--conv-filter-rule", "cores"}).count("ge::Transpose") == 1);
}

TEST_CASE("npufuse-opt fuses the softmax gradient in a GE dump") {
  const bool native = GENERATE(false, true);
  ge_dump dump = softmax_gradient();
  SECTION("and keeps a control edge into the match, and a placement") {
    node_of(dump, "sum").inputs.emplace_back("other:-1");
    node_of(dump, "mul").attributes.push_back({"_user_stream_label", "a"});
    const optimised run(text(dump, native));
    CHECK(run.result() == "SoftmaxGradExt(grad, x1, x2): float16[2,32,128] ND");
    CHECK(run.output->node_count() == 6);
    CHECK(run.attribute("SoftmaxGradExt", "axes") == "-1");
    CHECK(run.attribute("SoftmaxGradExt", "_user_stream_label") == "\"a\"");
    const auto before = run.graph().control_inputs(only(run.graph(), "SoftmaxGradExt"));
    REQUIRE(before.size() == 1);
    CHECK(run.graph().name(before[0]) == "other");
  }
  const auto check_declines = [&](const char* reason, int level = 1) {
    const optimised run(text(dump, native, level));
    INFO(run.summary);
    CHECK(run.says(reason));
    CHECK(run.count("SoftmaxGradExt") == 0);
    CHECK(run.output->node_count() == dump.nodes.size());
  };
  SECTION("unless control edges would close a cycle") {
    node_of(dump, "other").inputs.emplace_back("mul:-1");
    node_of(dump, "root").inputs.emplace_back("other:-1");
    check_declines("fusing would make a cycle");
  }
  SECTION("unless its nodes are placed apart") {
    node_of(dump, "mul").attributes.push_back({"_user_stream_label", "a"});
    node_of(dump, "sub").attributes.push_back({"_user_stream_label", "b"});
    check_declines("the nodes are placed apart");
  }
  SECTION("unless the dump has lost the axes") { check_declines("DUMP_GE_GRAPH=1", 2); }
  SECTION("unless keep_dims has GE's default, which only CANN's guards let pass") {
    node_of(dump, "sum").attributes.clear();
    check_declines("--cann-compatible");
    CHECK(optimised(text(dump, native), {"--cann-compatible"}).attribute("SoftmaxGradExt", "keep_dims") == "0");
  }
}

TEST_CASE("npufuse-opt does not guess the data_format that a level-2 dump has lost") {
  for (const ge_dump& dump : {scenario_i1(), scenario_f1()}) {
    const optimised run(dump.onnx_style(2));
    CHECK(run.output->node_count() == 5);
    CHECK(run.result().find("V2") == std::string::npos);
    CHECK(run.says("DUMP_GE_GRAPH=1"));
  }
}

TEST_CASE("npufuse-opt renames devices only when asked") {
  ge_dump dump = softmax_gradient();
  node_of(dump, "other").attributes.push_back({"device", "cuda:1"});
  const std::string bytes = text(dump, GENERATE(false, true));
  CHECK(optimised(bytes).attribute("Relu", "device") == "\"cuda:1\"");
  CHECK(optimised(bytes, {"--passes", "TransferToNpuPass"}).attribute("Relu", "device") == "\"npu:1\"");
}

TEST_CASE("Each softmax gradient of the exported models goes to the pass that owns its order") {
  const struct {
    const char* model;
    std::vector<std::string> outcomes;
  } rows[] = {
      {"/../../examples/models/attention_backward.onnx", {"applied 12", "no match", "no match"}},
      {"/onnx/attention_backward_mixed.onnx", {"applied 2", "applied 8", "no match"}},
      {"/onnx/attention_backward_torch.onnx", {"no match", "no match", "applied 12"}},
  };
  for (const auto& row : rows) {
    const auto loaded = nf::compiled::load(std::string(NPUFUSE_TEST_DATA) + row.model, nf::compiled::ops());
    REQUIRE(loaded);
    nf::ir::graph& g = (*loaded)->graph();
    CHECK(support::run_pass("SoftmaxGradExtAnyOrderFusionPass", g, support::on("Ascend910_93")) ==
          "the SoC is Ascend950");
    std::vector<std::string> outcomes;
    for (const char* pass :
         {"SoftmaxGradExtFusionPass", "SoftmaxGradExtV2FusionPass", "SoftmaxGradExtAnyOrderFusionPass"}) {
      outcomes.push_back(support::run_pass(pass, g, support::on("Ascend950")));
    }
    CHECK(outcomes == row.outcomes);
  }
}
