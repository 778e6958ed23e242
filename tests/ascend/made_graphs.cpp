// The driver with all its passes, on whole graphs in GE's spelling.
#include "support/catch.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "io/ge_saved_dump.hpp"
#include "support/split.hpp"

namespace {

namespace nf = npufuse;
using namespace ge_saved_dump;
using support::ge_port;

/// The driver's output, as GE would load it. Every rewrite must pass `--verify`, but for those that are `too_large`.
struct driven {
  loaded_graph graph;

  driven(const std::string& dump, words options, int too_large = 0) {
    const support::workspace folder;
    folder.write("in", dump);
    options.insert(options.end(), {"in", "-o", "out", "--verify"});
    const support::finished done = folder.run(options);
    INFO(done.out << done.err);
    REQUIRE(done.status == 0);
    CHECK(done.out.find(" 0 failed, " + std::to_string(too_large) + " unverified") != std::string::npos);
    graph = load_whole(folder.read("out"));
  }

  /// The types of the nodes, sorted, but for inputs, outputs, constants and Reshapes.
  std::string ops() const {
    std::map<std::string, int> counts;
    for (const auto& [name, node] : graph.nodes) ++counts[node.type];
    for (const char* type : {"Data", "NetOutput", "Const", "Reshape"}) counts.erase(type);
    std::string text;
    for (const auto& [type, count] : counts)
      text += (text.empty() ? "" : " ") + type + (count > 1 ? '*' + std::to_string(count) : "");
    return text;
  }

  /// The node of this type that reads `source` first, with its operands and the attribute `key`.
  std::string reader(const std::string& type, const std::string& source, const std::string& key) const {
    for (const auto& [name, node] : graph.nodes) {
      if (node.type != type || !node.inputs.at(0).source.starts_with(source)) continue;
      std::string text;
      for (const loaded_port& port : node.inputs)
        text += port.source.empty() ? "_ " : port.source.substr(0, port.source.find(':')) + ' ';
      return text + node.attributes.at(key);
    }
    return "none";
  }
  words inputs_of(const std::string& name) const { return each(graph.at(name).inputs, &loaded_port::source); }
  std::string attribute(const std::string& name, const std::string& key) const {
    return graph.at(name).attributes.at(key);
  }
};

std::string sample(const std::string& name) { return support::workspace().read(NPUFUSE_TEST_DATA "/ge/" + name); }

/// A dump of `name Type operand...` statements, where x is a [2,8] input, w and b are [8] inputs, r a [1,8] one, and a
/// number is a constant. A ReduceMean is over the last axis, and its result and all that follows from it alone are
/// [2,1].
std::string dump_of(const std::string& statements) {
  std::map<std::string, ge_port> ports{
      {"x", {"DT_FLOAT", {2, 8}}}, {"w", {"DT_FLOAT", {8}}}, {"b", {"DT_FLOAT", {8}}}, {"r", {"DT_FLOAT", {1, 8}}}};
  support::ge_dump dump{{support::ge_const("axes", {-1})}};
  for (const auto& [name, port] : ports)
    dump.nodes.push_back(support::ge_data(name, port, static_cast<int>(dump.nodes.size()) - 1));
  for (const std::string& statement : support::split(statements, ';')) {
    const words parts = support::split(statement, ' ');
    support::ge_node node{parts[0], parts[1], {}, {{"DT_FLOAT", {2, 1}}}};
    for (const std::string& operand : words(parts.begin() + 2, parts.end())) {
      node.inputs.push_back(operand + ":0");
      if (ports.emplace(operand, ge_port{"DT_FLOAT", {}}).second) {
        dump.nodes.push_back({operand,
                              "Const",
                              {},
                              {ports[operand]},
                              {{"value", nf::tensor::scalar(nf::element_type::float32, std::stod(operand))}}});
      }
      if (node.type != "ReduceMean" && !ports[operand].shape.empty() && ports[operand].shape.back() == 8)
        node.outputs[0].shape = {2, 8};
    }
    if (node.type == "ReduceMean") {
      node.inputs.emplace_back("axes:0");
      node.attributes = {{"keep_dims", true}, {"noop_with_empty_axes", true}};
    }
    ports[node.name] = node.outputs[0];
    dump.nodes.push_back(node);
  }
  dump.nodes.push_back({"out", "NetOutput", {"y:0"}});
  return dump.native_for_loader();
}

}  // namespace

TEST_CASE("a quantised decoder block is fused as each SoC allows") {
  const std::string soc = GENERATE("Ascend950", "Ascend910B3", "Ascend910_9391");
  INFO(soc);
  const driven run(sample("llm_block.txt"), {"--soc", soc});
  const std::map<std::string, std::string> expected{
      {"Ascend950",
       "Add*2 AddRmsNorm AddRmsNormDynamicQuantV2 BatchMatMulV3*2 DynamicQuant MatMulV3 QuantBatchMatmulV3*3 "
       "QuantUpdateScatter SoftmaxV2 SwiGlu WeightQuantBatchMatmulV2"},
      {"Ascend910B3",
       "AddRmsNormDynamicQuantV2 AscendQuantV2 BatchMatMul BatchMatMulV2 MatMulV2 MultiAddRmsNormDynamicQuant "
       "QuantBatchMatmulV3*3 Scatter SoftmaxV2 SwiGlu WeightQuantBatchMatmulV2"},
      {"Ascend910_9391",
       "AscendQuantV2 BatchMatMul BatchMatMulV2 Cast MatMulV2 MultiAddRmsNormDynamicQuant*2 "
       "QuantBatchMatmulV3*3 Scatter SoftmaxV2 SwiGlu WeightQuantBatchMatmulV2"}};
  CHECK(run.ops() == expected.at(soc));
  if (soc == "Ascend910_9391") {
    CHECK(run.reader("MultiAddRmsNormDynamicQuant", "x:", "epsilon") == "x residual gamma1 smooth_q smooth_k f: 1e-05");
  } else {
    CHECK(run.reader("AddRmsNormDynamicQuantV2", "x:", "epsilon") == "x residual gamma1 smooth_q smooth_k _ f: 1e-05");
    CHECK(run.reader("AddRmsNormDynamicQuantV2", "x:", "output_mask").ends_with("list { val_type: VT_LIST_BOOL }"));
  }
  if (soc == "Ascend950") {
    CHECK(run.reader("MatMulV3", "context_rows", "transpose_x2") == "context_rows wo o_bias _ b: false");
  } else {
    CHECK(run.inputs_of("o_proj") == words{"context_rows:0", "wo:0", "o_bias:0", ""});
    const std::string sums = run.reader("MultiAddRmsNormDynamicQuant", "o_proj:", "epsilon");
    CHECK(sums.starts_with("o_proj shared_expert routed_expert "));
    CHECK(sums.ends_with(" gamma2 _ _ f: 1e-05"));
  }
  CHECK(run.inputs_of("q_proj").at(1) == "wq:0");
  CHECK(run.attribute("q_proj", "transpose_x2") == "b: true");
  CHECK(run.inputs_of("down_proj") == words{"act:0", "w_down:0", "w_down_scale:0", "", "", "", ""});
  CHECK(run.attribute("down_proj", "transpose_weight") == "b: true");
  CHECK(run.graph.at("down_proj").inputs.at(1).shape == words{"64", "128"});
}

TEST_CASE("the near misses of that block stay") {
  const std::string soc = GENERATE("Ascend950", "Ascend910B3", "Ascend910_9391");
  INFO(soc);
  const driven run(sample("llm_near_misses.txt"), {"--soc", soc});
  CHECK(run.ops() == "Add AddRmsNorm AscendQuantV2 " +
                         std::string(soc == "Ascend950" ? "BatchMatMulV3 BiasAdd Cast DynamicQuant MatMulV3"
                                                        : "BatchMatMulV2 BiasAdd Cast DynamicQuant MatMulV2") +
                         " QuantBatchMatmulV3*2 Scatter Transpose*2");
  CHECK(run.inputs_of("batch_swap").at(0) == "swap_batch:0");
  CHECK(run.inputs_of("mm_f").at(1) == "wf:0");
  CHECK(run.attribute("mm_f", "transpose_x2") == "b: true");
}

TEST_CASE("the other made graphs are fused on Ascend950 alone, and cleaned up on each SoC") {
  const std::string soc = GENERATE("Ascend950", "Ascend910B3", "Ascend910_9391");
  INFO(soc);
  const auto count = [&](const char* file, const char* type, int too_large = 0) {
    const driven run(sample(file), {"--soc", soc, "--level-1-dump"}, too_large);
    return std::ranges::count_if(run.graph.nodes, [&](const auto& entry) { return entry.second.type == type; });
  };
  const int fused = soc == "Ascend950" ? 1 : 0;
  CHECK(count("softmax_grad_readers.txt", "SoftmaxGradExt") == 2 * fused);
  CHECK(count("softmax_grad_readers.pbtxt", "SoftmaxGradExt") == 2 * fused);
  CHECK(count("conv3d_filter_layout.txt", "Conv3DBackpropFilterV2", fused) == fused);
  CHECK(count("identity_fanout.txt", "Identity") == 3);
}

TEST_CASE("GE's Mish is ONNX's") {
  const support::workspace folder;
  folder.write("mish.rules", "Mish: commutative Mul(x, Tanh(Softplus(x))) => Mish(x);");
  const driven run(dump_of("s Softplus x; t Tanh s; m Mul t x; y Mish m"), {"--rules", folder.path("mish.rules")});
  CHECK(run.ops() == "Mish*2");
}

TEST_CASE("the portable fusions make GE's ops in a dump, with no SoC") {
  const std::string spread = "v ReduceMean s; e Add v 0.25; i Rsqrt e;";
  const std::string rms = "s Square x;" + spread;
  const std::string layer = "m ReduceMean x; c Sub x m; s Square c;" + spread;
  const auto [statements, type, key, expected] =
      GENERATE_COPY(table<std::string, std::string, std::string, std::string>(
          {{rms + "n Mul x i; y Mul n w", "RmsNorm", "epsilon", "x w f: 0.25"},
           {rms + "n Mul x i; y Mul n r", "RmsNorm", "epsilon", "f: 0.25"},
           {rms + "y Mul x i", "RmsNorm", "epsilon", "f: 0.25"},
           {layer + "n Mul c i; p Mul n w; y Add p b", "LayerNorm", "begin_norm_axis", "x w b i: -1"},
           {layer + "y Mul c i", "LayerNorm", "epsilon", "f: 0.25"},
           {"a Mul x 1.702; g Sigmoid a; y Mul x g", "Swish", "scale", "x f: 1.702"},
           {"a RealDiv x 1.41421356; e Erf a; g Add e 1; h Mul x 0.5; y Mul h g", "Gelu", "_npufuse_rule", "x s: Gelu"},
           {"p Pow x 3; c Mul p 0.044715; a Add x c; s Mul a 0.79788456; t Tanh s; g Add t 1; h Mul x 0.5; y Mul h g",
            "GeluV2", "approximate", "x s: tanh"}}));
  INFO(statements);
  const driven run(dump_of(statements), {});
  CHECK(run.ops() == type);
  CHECK_THAT(run.reader(type, "x:", key), Catch::Matchers::EndsWith(expected));
}

TEST_CASE("the switch file cannot turn off the pass that is built into GE") {
  const ge_port heads{"DT_FLOAT16", {1, 2, 2, 4}};
  const support::ge_dump dump{{support::ge_data("x", heads),
                               {"q", "Neg", {"x:0"}, {heads}},
                               {"k", "Abs", {"x:0"}, {heads}},
                               {"copy", "TensorMove", {"q:0"}, {heads}},
                               {"rope", "ApplyRotaryPosEmb", {"copy:0", "k:0", "x:0", "x:0"}, {heads, heads}},
                               {"out", "NetOutput", {"rope:0", "rope:1"}}}};
  const support::workspace folder;
  folder.write("off", R"({"Switch": {"GraphFusion": {"ALL": "off"}}})");
  const driven run(dump.native_for_loader(), {"--soc", "Ascend910B", "--fusion-switch-file", folder.path("off")});
  CHECK(run.inputs_of("rope") == words{"q:0", "k:0", "x:0", "x:0"});
}
