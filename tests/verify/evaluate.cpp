#include "support/catch.hpp"

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <npufuse/verify/evaluate.hpp>

#include "support/golden.hpp"

namespace {

using namespace npufuse;
using namespace support::golden;
using support::graph_text;

struct row {
  const char* text;
  const char* expected;
};

// clang-format off
constexpr row value_rows[] = {
    {"Sub f32[2,1]=10,20 f32[2]=1,2", "f32[2,2]=9,8,19,18"},
    {"Add f16[]=2048 f16[]=1", "f16[]=2048"},
    {"Add i64[]=9007199254740992 i64[]=1", "i64[]=9007199254740993"},
    {"Div i64[2]=-7,7 i64[]=2", "i64[2]=-3,3"},
    {"Mod i64[2]=-7,7 i64[2]=2,-2", "i64[2]=1,-1"},
    {"Mod i64[2]=-7,7 i64[2]=2,-2 fmod=1", "i64[2]=-1,1"},
    {"Mul i32[]=65536 i32[]=65536", "i32[]=0"},
    {"Pow i64[]=3 i64[]=39", "i64[]=4052555153018976267"},
    {"Pow f32[]=-3 i64[]=2", "f32[]=9"},
    {"Max f32[2]=1,5 f32[]=2 f32[2]=3,0", "f32[2]=3,5"},
    {"Equal i64[2]=9007199254740993,1 i64[2]=9007199254740992,1", "bool[2]=0,1"},
    {"Where bool[2]=1,0 i64[]=5 i64[2,1]=6,7", "i64[2,2]=5,6,5,7"},
    {"c = Cast f32[2]=0.5,-1.5 to=6; Cast c to=9", "bool[2]=0,1"},
    {"Cast f32[]=0.5 to=9", "bool[]=1"},
    {"Clip f64[3]=-1,3,9 _ f64[]=6", "f64[3]=-1,3,6"},
    {"HardSigmoid f32[3]=-9,1,9 alpha=0.25", "f32[3]=0,0.75,1"},
    {"Round f32[3]=0.5,1.5,2.5", "f32[3]=0,2,2"},
    {"Shape f32[1,2,1]=0,0 start=-2", "i64[2]=2,1"},
    {"Range i64[]=10 i64[]=3 i64[]=-3", "i64[3]=10,7,4"},
    {"ConstantOfShape i64[1]=2 value=i32[1]=7", "i32[2]=7,7"},
    {"Expand i64[2,1]=1,2 i64[2]=1,2", "i64[2,2]=1,1,2,2"},
    {"Transpose i8[2,3]=1,2,3,4,5,6", "i8[3,2]=1,4,2,5,3,6"},
    {"ge::Transpose f16[2,3]=1,2,3,4,5,6 i32[2]=1,0", "f16[3,2]=1,4,2,5,3,6"},
    {"Concat i64[2,1]=1,2 i64[2,0]= i64[2,2]=3,4,5,6 axis=1", "i64[2,3]=1,3,4,2,5,6"},
    {"a,b = Split f32[2,3]=1,2,3,4,5,6 i64[2]=1,2 axis=1; Neg b", "f32[2,2]=-2,-3,-5,-6"},
    {"Slice i64[5]=0,1,2,3,4 i64[1]=-1 i64[1]=-99 _ i64[1]=-2", "i64[3]=4,2,0"},
    {"Gather f32[2,3]=1,2,3,4,5,6 i64[2]=-1,0 axis=1", "f32[2,2]=3,1,6,4"},
    {"Tile i64[2,1]=1,2 i64[2]=2,2", "i64[4,2]=1,1,2,2,1,1,2,2"},
    {"Pad f32[2]=1,2 i64[2]=1,2 f32[]=9", "f32[5]=9,1,2,9,9"},
    {"ReduceMean f32[2,2]=1,2,3,6 i64[1]=0", "f32[1,2]=2,4"},
    {"ReduceL2 f32[2]=3,4 keepdims=0", "f32[]=5"},
    {"ReduceProd i64[2]=4294967297,2097153", "i64[1]=9007203551805441"},
    {"Softmax f32[2,2]=1000,1000,0,-inf", "f32[2,2]=0.5,0.5,1,0"},
    {"MatMul f32[2,1,2]=1,2,3,4 f32[2]=10,1", "f32[2,1]=12,34"},
    {"Gemm f32[2,1]=1,2 f32[2,2]=1,2,3,4 f32[]=1 transA=1 transB=1 alpha=2.0 beta=3.0", "f32[1,2]=13,25"},
    {"Conv f32[1,2,3]=1,2,3,4,5,6 f32[2,1,2]=1,10,1,0 f32[2]=0,100 group=2 pads=[1,0] strides=[2]", "f32[1,2,2]=10,32,100,105"},
    {"ConvTranspose f32[1,1,2]=1,2 f32[1,1,3]=1,10,100 strides=[2]", "f32[1,1,5]=1,10,102,20,200"},
    {"BatchNormalization f32[2,1]=1,5 f32[1]=3 f32[1]=1 f32[1]=1 f32[1]=4 epsilon=0.0", "f32[2,1]=1,7"},
    {"y,m,v = BatchNormalization f32[2,1]=1,5 f32[1]=3 f32[1]=1 f32[1]=1 f32[1]=8 training_mode=1 momentum=0.75;"
     "Concat m v axis=0", "f32[2]=1.5,7"},
    {"Resize f32[3]=1,2,3 _ _ i64[1]=5 coordinate_transformation_mode=asymmetric nearest_mode=floor", "f32[5]=1,1,2,2,3"},
    {"Resize f32[4]=1,2,3,4 _ f32[1]=0.5", "f32[2]=1,3"},
    {"LayerNormalization f32[2]=1,5 f32[2]=2,3 f32[]=1 epsilon=12.0", "f32[2]=0,2.5"},
    {"RMSNormalization f32[2]=1,7 f32[]=5 epsilon=0.0", "f32[2]=1,7"},
    {"Attention f32[1,2,2,1]=0,0,0,0 f32[1,1,2,1]=1,2 f32[1,1,2,1]=2,4 is_causal=1", "f32[1,2,2,1]=2,3,2,3"},
    {"Attention f32[1,1,1,1]=1 f32[1,1,2,1]=1,2 f32[1,1,2,1]=2,4 bool[2]=0,1", "f32[1,1,1,1]=4"},
    {"SoftmaxGradExt f32[2,2]=1,2,3,4 f32[2,2]=0.5,0.5,0.25,0.75 f32[]=1 axes=-1", "f32[2,2]=-0.25,0.25,-0.1875,0.1875"},
    {"UpsampleNearest u8[1,1,1,3]=1,2,3 output_size=[1,4] scales_w=0.5", "u8[1,1,1,4]=1,1,2,2"},
    {"UpsampleNearestExact2dGrad f32[1,1,1,3]=1,10,100 output_size=[1,3] input_size=[1,1,1,2]", "f32[1,1,1,2]=1,110"},
    {"UpsampleNearest2dGrad f32[1,1,1,3]=1,10,100 output_size=[1,3] input_size=[1,1,1,2]", "f32[1,1,1,2]=11,100"},
};

constexpr row error_rows[] = {
    {"Div i64[]=1 i64[]=0", "Div: an integer result is not defined"},
    {"Gather f32[2]=1,2 i64[]=2", "Gather: an index is out of range"},
    {"ge::Transpose f32[]=1 f32[1]=0", "ge::Transpose: an operand has the wrong rank"},
    {"Range i64[0]= i64[]=1 i64[]=1", "Range: an operand has the wrong rank"},
    {"Mystery f32[]=1", "Mystery: the op has no evaluation"},
    {"Neg f32[3]=1,2", "Neg: an input cannot be read as numbers"},
    {"ConstantOfShape i64[1]=500000000", "ConstantOfShape: a result is too large to evaluate"},
    {"ConstantOfShape i64[2]=4000000000,4000000000", "ConstantOfShape: the evaluation would cost too much"},
    {"Neg f32[2]", "the graph has 1 inputs, but 0 were given"},
};

// T is each floating-point type in turn.
constexpr const char* body_rows[] = {
    "LayerNormalization T[2,3,8] T[8] T[8]",
    "y,m,d = LayerNormalization T[2,3,8] T[3,8] axis=1 epsilon=0.5",
    "RMSNormalization T[2,8] T[8] epsilon=0.25",
    "y,s = AddLayerNormalization T[2,8] T[8] T[8] T[8] epsilon=0.5",
    "y,s = AddRMSNormalization T[2,3,4] T[2,3,4] T[4] axis=-2",
    "Gelu T[32]",
    "Gelu T[32] approximate=tanh",
    "Swish T[32]",
    "Swish T[32] alpha=1.702",
    "x = T[32]; HardSwish x",
    "Attention T[2,2,3,4] T[2,2,5,4] T[2,2,5,3]",
    "Attention T[2,2,3,4] T[2,1,5,4] T[2,1,5,3] T[2,1,1,5] scale=0.3 softmax_precision=1",
    "SoftmaxGradExt T[2,3,4] T[2,3,4] T[] axes=-1",
    "SoftmaxGradExt T[2,3,4] T[2,3,4] T[2,3,4] keep_dims=0",
    "UpsampleNearest T[1,2,3,4] output_size=[9,8]",
    "UpsampleNearest T[1,2,26,14] output_size=[22,46]",
    "UpsampleNearest T[1,1,2,14] output_size=[41,23] exact_mode=1",
    "UpsampleNearest2dGrad T[2,1,6,8] output_size=[6,8] input_size=[2,1,2,4]",
    "UpsampleNearest2dGrad T[1,2,22,9] output_size=[22,9] input_size=[1,2,26,4] scales_w=1.5",
    "UpsampleNearestExact2dGrad T[1,2,7,23] output_size=[7,23] input_size=[1,2,26,14]",
};
// clang-format on

}  // namespace

TEST_CASE("each op evaluates to known values, bit for bit") {
  for (const auto& [text, expected] : value_rows) {
    INFO(text);
    const tensor found = outputs_of(graph_text(text).g)[0];
    INFO(to_string(found));
    CHECK(found == outputs_of(graph_text(std::string("Identity ") + expected).g)[0]);
  }
}

TEST_CASE("what cannot be evaluated is an error that names the cause") {
  for (const auto& [text, expected] : error_rows) {
    const auto outputs = verify::evaluate(graph_text(text).g, {});
    REQUIRE(!outputs);
    CHECK(outputs.error().message == expected);
  }
  const graph_text product("unused = Mystery; MatMul f32[20,20] f32[20,20]");
  CHECK(verify::evaluate(product.g, product.random_inputs(), {.max_cost = 10000}));
  CHECK(!verify::evaluate(product.g, product.random_inputs(), {.max_cost = 8000}));
  CHECK(verify::evaluate(graph_text("Neg f16[2]").g, graph_text("Neg f32[2]").random_inputs()).error().message ==
        "input 0 is float32[2], but the graph takes float16[2]");
}

TEST_CASE("each export body evaluates to the same as its op") {
  for (std::string text : body_rows) {
    for (const auto& [element, tolerance] : {std::pair{"f32", 2e-6}, {"f16", 4e-3}, {"bf16", 3e-2}}) {
      std::string typed = text;
      while (typed.find("T[") != std::string::npos) typed.replace(typed.find("T["), 1, element);
      const graph_text t(typed);
      const std::vector<tensor> inputs = t.random_inputs();
      const std::vector<tensor> expected = outputs_of(t.g, inputs);
      // With its types, for an old opset, and with shapes alone.
      for (const int opset : {0, 7, 18}) {
        INFO(typed << ", opset " << opset);
        ir::graph body(t.g.ops());
        std::vector<operand_info> operands;
        for (const tensor& input : inputs) {
          const tensor_type type{opset == 18 ? element_type::unknown : input.element(), input.type().shape};
          operands.push_back({&body.type_of(body.add_input({}, type))});
        }
        const ir::op_definition& definition = *t.g.definition(t.last);
        const std::vector<ir::value> parameters(body.inputs().begin(), body.inputs().end());
        const auto results =
            definition.body({definition, operands, t.g.attributes(t.last), expected.size(), opset}, body, parameters);
        REQUIRE(results);
        for (const ir::value result : *results) body.add_output(result);
        for (const ir::node n : body.nodes()) {
          const tensor* const constant = body.constant_of({n.id});
          const bool is_operand = constant != nullptr && body.op_name(*body.users({n.id}).begin()) == "Gather";
          REQUIRE(body.definition(n)->onnx_since > 0);
          REQUIRE(!(opset == 7 && is_operand));  // Constant held no integers then
        }
        const std::vector<tensor> found = outputs_of(body, inputs);
        for (std::size_t i = 0; i < expected.size(); ++i)
          check_close(found.at(i), expected[i], 2 * tolerance, tolerance);
      }
    }
  }
}

TEST_CASE("the ops that decompositions take apart give PyTorch's values") {
  for (const json& test : golden_cases("decompositions.json")) {
    INFO(test["name"].get<std::string>());
    check_torch_results(torch_op_graph(test), test, "expected");
  }
}

TEST_CASE("the Conv3D gradient ops give PyTorch's values in the layouts that their types name") {
  for (const json& test : golden_cases("conv3d_backprop.json")) {
    INFO(test["name"].get<std::string>());
    const std::vector<named_attribute> attributes{{"strides", test["strides"].get<integers>()},
                                                  {"pads", test["pads"].get<integers>()},
                                                  {"dilations", test["dilations"].get<integers>()},
                                                  {"groups", test["groups"].get<int>()},
                                                  {"data_format", test["data_format"].get<std::string>()}};
    const tensor_type filter_type{element_type::float32, {}, test["filter_format"].get<std::string>()};
    ir::graph g(support::all_ops());
    const auto data = [&](const char* name) { return g.add_constant(tensor_of(test[name])); };
    const auto size = [&](const char* name) {
      return g.add_constant(tensor::from_integers(element_type::int32, {5}, test[name]["shape"].get<integers>()));
    };
    const ir::value filter = data("filter");
    g.set_type(filter, filter_type);
    g.add_output(g.add("Conv3DBackpropInput", {size("x"), filter, data("out_backprop")}, attributes));
    g.add_output(g.add("Conv3DBackpropFilterV2", {data("x"), size("filter"), data("out_backprop")}, attributes));
    g.set_type(g.outputs()[1], filter_type);
    const std::vector<tensor> found = outputs_of(g);
    check_close(found[0], tensor_of(test["grad_x"]), 1e-5, 1e-5);
    check_close(found[1], tensor_of(test["grad_filter"]), 1e-5, 1e-5);
  }
}

TEST_CASE("a user's op is defined in one place") {
  // clang-format off
  auto ops = std::make_shared<ir::op_set>(*compiled::ops());
  ops->define({
      .name = "Scale",
      .attributes = {{"factor", 2.0}},
      .infer = [](const ir::op_call& call) -> ir::inferred { return std::vector{call.type(0)}; },
      .evaluate = [](const ir::op_call& call) -> ir::evaluated {
        const tensor& x = *call.constant(0);
        auto numbers = x.numbers();
        if (!numbers) return error{"Scale: the input cannot be read"};
        for (double& number : *numbers) number *= call["factor"].as_float().value_or(1);
        return std::vector{tensor::from_numbers(x.element(), x.shape(), *numbers)};
      },
  });
  // clang-format on
  ir::graph g(ops);
  g.add_output(g.add("Neg", {g.add("Scale", {g.add_input("x", {element_type::float32, dims{}})})}));
  compiled::infer_types(g);
  CHECK(to_string(g.type_of(g.outputs()[0])) == "float32[]");
  CHECK(outputs_of(g, {tensor::scalar(element_type::float32, 3)})[0].number() == -6);
}
