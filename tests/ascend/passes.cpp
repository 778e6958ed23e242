#include "support/catch.hpp"

#include <cstdint>
#include <string>
#include <vector>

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

const std::string fused = "applied 1";

/// Runs the pass, and compares the numbers if it changed a graph whose shapes are static.
std::string outcome(const char* pass, const std::string& text, const char* soc = "Ascend910B") {
  graph_text t(text);
  const std::string found = run_pass(pass, t.g, on(soc));
  const auto is_static = [&](nf::ir::value input) { return t.g.type_of(input).static_shape().has_value(); };
  if (found == fused && std::ranges::all_of(t.g.inputs(), is_static))
    support::check_same_results(graph_text(text).g, t.g);
  return found;
}

}  // namespace

TEST_CASE("A residual Add fuses with its norm, and the sum stays available") {
  constexpr auto pass = "AddNormFusionPass";
  const std::string sum = "a = f32[2,3,4]; b = f32[2,3,4]; sum = Add a b; early = Relu sum;";
  for (const std::string norm : {"LayerNormalization sum f32[4] f32[4]", "LayerNormalization sum f32[4] epsilon=0.5",
                                 "LayerNormalization sum f32[3,4] f32[3,4] axis=1",
                                 "RMSNormalization sum f32[4] epsilon=0.5", "RMSNormalization sum f32[3,4] axis=-2"}) {
    const std::string text = sum + "y = " + norm + "; Sum y sum early";
    CAPTURE(text);
    CHECK(outcome(pass, text) == fused);
    graph_text t(text);
    t.g.add_output(t.values["sum"], "hidden");
    CHECK(run_pass(pass, t.g, {}) == "a SoC is chosen");
    CHECK(run_pass(pass, t.g, on("Ascend950")) == fused);
    const std::string op = "Add" + norm.substr(0, norm.find(' '));
    CHECK(op_list(t.g) == op + " Relu Sum");
    CHECK(t.g.outputs()[1] == t.g.outputs(only(t.g, op))[1]);
    CHECK(t.g.name(t.g.outputs()[1]) == "hidden");
  }
  const std::string plain = sum + "LayerNormalization sum f32[4]";
  CHECK(outcome(pass, replaced(plain, "f32[2,3,4]", "f32[n,?,4]")) == fused);
  CHECK(outcome(pass, replaced(plain, "Add a b", "Add a a")) == fused);
  CHECK(outcome(pass, replaced(plain, "Add a b", "Add a f32[4]")) == "the addends do not differ in shape");
  CHECK(outcome(pass, replaced(plain, "f32", "f64")) == "the data is float16, bfloat16 or float32");
  CHECK(outcome(pass, sum + "LayerNormalization a sum") == "no match");
  CHECK(outcome(pass, sum + "LayerNormalization sum early") == "fusing would make a cycle");
  CHECK(outcome(pass, sum + "LayerNormalization sum sum") == "the replacement reads what it replaces");
  CHECK(outcome(pass, sum + "y,mean = LayerNormalization sum f32[4]") == "an inner value escapes");
  CHECK(outcome(pass, sum + "y = RMSNormalization sum f32[4]; z = RMSNormalization sum f32[4]; Mul y z") == fused);
}

TEST_CASE("A nearest Resize becomes UpsampleNearest only where it reads the same pixels") {
  constexpr auto pass = "ResizeToUpsampleNearestPass";
  const std::string floor = " coordinate_transformation_mode=asymmetric nearest_mode=floor";
  const std::string twice = "Resize f32[1,2,4,6] _ f32[4]=1,1,2,2";
  const std::string differs = "UpsampleNearest reads the same pixels";
  const std::string not_image = "the images are NCHW with known heights and widths";
  const std::string no_kernel = "the SoC has UpsampleNearest for this element type";
  const std::pair<std::string, std::string> rows[] = {
      {twice + floor, fused},
      {twice, fused},
      {twice + " cubic_coeff_a=-0.5 exclude_outside=1", fused},
      {replaced(twice, "[1,2,4,6]", "[n,2,4,6]"), fused},
      {"Resize f32[1,2,4,6] f32[0]= f32[0]= i64[4]=1,2,7,9" + floor, fused},
      {"Resize f32[1,2,5,7] _ f32[4]=1,1,1.7,0.6" + floor, fused},
      {"Resize f32[1,2,4,6] _ f32[2]=3,2 axes=[-1,2]", fused},
      {"Resize f32[1,2,4,6] _ _ i64[4]=1,2,6,9 nearest_mode=round_prefer_ceil", fused},
      {"Resize-10 f32[1,2,4,6] f32[4]=1,1,3,2", fused},
      {"Upsample f32[1,2,4,6] f32[4]=1,1,1.5,2", fused},
      {"Resize f32[1,2,4,6] _ _ i64[4]=1,2,3,6", differs},
      {twice + " coordinate_transformation_mode=asymmetric nearest_mode=ceil", differs},
      {"Resize f32[1,2,4,6] _ f32[4]=1,1,1.1,2" + floor, differs},
      {"Resize f32[1,2,4,6] _ f32[4]=1,2,2,2", "only height and width change"},
      {"Resize f32[1,4,4,6] _ f32[4]=1,1.1,2,2" + floor, "only height and width change"},
      {"Resize f32[1,2,4,6] _ _ i64[4]=2,2,8,12", "only height and width change"},
      {"Resize f32[1,2,4,6] f32[8]=0,0,0,0,1,1,0.5,0.5 _ i64[4]=1,2,4,6 "
       "coordinate_transformation_mode=tf_crop_and_resize",
       "nothing is cropped"},
      {"Resize f32[1,2,4,6] _ f32[4]", not_image},
      {"Resize f32[1,2,h,w] _ f32[4]=1,1,2,2", not_image},
      {"Resize f32[1,2,4] _ f32[3]=1,1,2", not_image},
      {replaced(twice, "f32[1,", "f64[1,"), no_kernel},
      {twice + " mode=linear", "no match"},
  };
  for (const auto& [text, expected] : rows) {
    CAPTURE(text);
    CHECK(outcome(pass, text) == expected);
  }
  CHECK(outcome(pass, twice, "Ascend950") == no_kernel);
  CHECK(outcome(pass, twice, "Ascend310P") == fused);
  CHECK(outcome(pass, replaced(twice, "f32[1,", "bf16[1,"), "Ascend310P") == no_kernel);

  // Whatever fuses has its numbers compared.
  for (const char* coordinates : {"asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"}) {
    for (const char* rounding : {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"}) {
      for (const char* sizes : {"1,3", "7,4", "13,23", "28,12"}) {
        const std::string text = std::string("Resize f32[1,1,14,6] _ _ i64[4]=1,1,") + sizes +
                                 " coordinate_transformation_mode=" + coordinates + " nearest_mode=" + rounding;
        CAPTURE(text);
        const std::string found = outcome(pass, text);
        CHECK((found == fused || found == differs));
      }
    }
  }
}

TEST_CASE("A Reshape and a sum over blocks become UpsampleNearest2dGrad") {
  constexpr auto pass = "UpsampleNearest2dGradFusionPass";
  const std::string blocks = "r = Reshape f32[2,3,8,15] i64[6]=2,3,4,2,5,3;";
  const std::string one_sum = blocks + "ReduceSum r i64[2]=3,5 keepdims=0";
  const std::string two_sums = blocks + "s = ReduceSum r i64[1]=5 keepdims=0; ReduceSum s i64[1]=3 keepdims=0";
  const std::string wrong_axes = "the sums are over the two factors";
  const std::string wrong_split = "the Reshape splits the height and width of a static NCHW image";
  const std::string no_kernel = "the SoC has UpsampleNearest2dGrad for this element type";
  const std::pair<std::string, std::string> rows[] = {
      {one_sum, fused},
      {replaced(one_sum, "=3,5", "=-1,-3"), fused},
      {replaced(one_sum, "=2,3,4,2,5,3", "=0,0,8,1,-1,3"), fused},
      {one_sum + "; ReduceSum y i64[1]=0 keepdims=0", fused},
      {two_sums, fused},
      {replaced(replaced(two_sums, "=3 ", "=4 "), "=5 ", "=3 "), fused},
      {replaced(two_sums, "=3 ", "=4 "), wrong_axes},
      {replaced(one_sum, "=3,5", "=2,4"), wrong_axes},
      {replaced(one_sum, "=3,5", "=3,9"), wrong_axes},
      {replaced(one_sum, "i64[2]=3,5", "i64[0]="), wrong_axes},
      {replaced(one_sum, "=2,3,4,2,5,3", "=2,3,5,3,4,2"), wrong_split},
      {replaced(one_sum, "=2,3,4,2,5,3", "=3,2,4,2,5,3"), wrong_split},
      {replaced(one_sum, "f32[2,", "f32[n,"), wrong_split},
      {replaced(one_sum, "f32", "i32"), no_kernel},
      {replaced(one_sum, "keepdims=0", "keepdims=1"), "no match"},
  };
  for (const auto& [text, expected] : rows) {
    CAPTURE(text);
    CHECK(outcome(pass, text) == expected);
  }
  CHECK(outcome(pass, one_sum, "Ascend910_93") == fused);
  CHECK(outcome(pass, one_sum, "Ascend950") == no_kernel);
}

TEST_CASE("TransferToNpuPass renames devices on any node, in bodies too") {
  graph_text t(
      "a = Load f32[1] map_location=cuda:1 file=cuda device=cuda_model.pt; b = Copy a device_ids=[0,1];"
      "c = aten::to b device_ids=[0,1]; AllReduce c backend=cpu:gloo,cuda:nccl");
  nf::ir::graph& body = t.g.add_body(t.last, "body");
  const nf::ir::node inner{body.add("Empty", {}, {{"device", 2}}).id};
  CHECK(run_pass("TransferToNpuPass", t.g, {}) == "applied 4");
  const auto text = [&](const char* op, const char* name) { return to_string(t.g.attribute_of(only(t.g, op), name)); };
  CHECK(text("Load", "map_location") == R"("npu:1")");
  CHECK(text("Load", "file") == R"("cuda")");
  CHECK(text("Load", "device") == R"("cuda_model.pt")");
  CHECK(text("Copy", "device_ids") == "[0,1]");
  CHECK(text("aten::to", "device_ids") == R"(["npu:0","npu:1"])");
  CHECK(text("AllReduce", "backend") == R"("cpu:gloo,npu:hccl")");
  CHECK(body.attribute_of(inner, "device") == "npu:2");
}
