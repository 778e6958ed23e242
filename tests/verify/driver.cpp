#include "support/catch.hpp"

#include <cstdint>
#include <string>
#include <vector>

#include "support/ge_dump.hpp"
#include "support/run.hpp"

namespace {

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

std::string model(const std::string& name) { return NPUFUSE_TEST_DATA "/onnx/" + name + ".onnx"; }

}  // namespace

TEST_CASE("--verify checks and passes the rewrites of exported models") {
  const support::workspace folder;
  const std::string bundled = NPUFUSE_TEST_DATA "/../../examples/models/attention_backward.onnx";
  const std::vector<std::string> runs[] = {{bundled, "--soc", "Ascend950", "--passes", "SoftmaxGradExtFusionPass"},
                                           {model("bert_opset14"), "--max-rewrites", "150"},
                                           {model("control_flow_opset14"), "--backend", "mlir_dvm"},
                                           {model("control_flow_opset14"), "--backend", "triton", "--fast-gelu"}};
  for (std::vector<std::string> arguments : runs) {
    arguments.emplace_back("--verify");
    const support::finished done = folder.run(arguments);
    INFO(done.out << done.err);
    CHECK(done.status == 0);
    CHECK(has(done.out, " passed, 0 failed, 0 unverified."));
    CHECK(!has(done.out, "Verification: 0 passed"));
  }
}

TEST_CASE("--verify catches the softmax gradient that CANN fuses wrongly") {
  const support::workspace folder;
  const support::ge_port square{"DT_FLOAT16", {4, 4}};
  for (const bool keeps : {false, true}) {
    const support::ge_port sums{"DT_FLOAT16", keeps ? std::vector<std::int64_t>{4, 1} : std::vector<std::int64_t>{4}};
    const support::ge_dump dump{{support::ge_data("grad", square),
                                 support::ge_data("x1", square),
                                 support::ge_data("x2", square),
                                 {"axes",
                                  "Const",
                                  {},
                                  {{"DT_INT64", {1}}},
                                  {{"value", npufuse::tensor::from_integers(npufuse::element_type::int64, {1}, {-1})}}},
                                 {"product", "Mul", {"grad:0", "x1:0"}, {square}},
                                 {"sum", "ReduceSum", {"product:0", "axes:0"}, {sums}, {{"keep_dims", keeps}}},
                                 {"centred", "Sub", {"grad:0", "sum:0"}, {square}},
                                 {"scaled", "Mul", {"x2:0", "x1:0"}, {square}},
                                 {"result", "Mul", {"scaled:0", "centred:0"}, {square}},
                                 {"out", "NetOutput", {"result:0"}}}};
    folder.write("in.pbtxt", dump.onnx_style());
    const support::finished done =
        folder.run({"in.pbtxt", "--soc", "Ascend950", "--cann-compatible", "--verify", "-o", "out.pbtxt"});
    INFO(done.out << done.err);
    CHECK(done.status == (keeps ? 0 : 3));
    CHECK(folder.has("out.pbtxt") == keeps);
    CHECK(has(done.out, keeps ? "1 passed, 0 failed" : "0 passed, 1 failed"));
    CHECK(has(done.err, "SoftmaxGradExt at Mul \"result\"") == !keeps);
  }
}

TEST_CASE("--verify checks a transposed Conv3D gradient whose size is fed at run time") {
  using integers = std::vector<std::int64_t>;
  const support::ge_dump dump{{support::ge_data("x", {"DT_FLOAT16", {2, 3, 3, 4, 5}, "NCDHW"}, 0),
                               support::ge_data("size", {"DT_INT64", {5}}, 1),
                               support::ge_data("dy", {"DT_FLOAT16", {2, 4, 2, 3, 3}, "NCDHW"}, 2),
                               {"conv",
                                "Conv3DBackpropFilter",
                                {"x:0", "size:0", "dy:0"},
                                {{"DT_FLOAT16", {2, 2, 3, 3, 4}, "DHWCN"}},
                                {{"strides", integers(5, 1)}, {"pads", integers(6, 0)}, {"data_format", "NCDHW"}}},
                               {"out", "NetOutput", {"conv:0"}}}};
  const support::workspace folder;
  folder.write("in.pbtxt", dump.onnx_style());
  const support::finished done = folder.run({"in.pbtxt", "--soc", "Ascend950", "--verify", "-o", "out.pbtxt"});
  INFO(done.out << done.err);
  CHECK(has(done.out, "1 passed, 0 failed, 0 unverified"));
  CHECK(has(folder.read("out.pbtxt"), "Transpose"));
}
