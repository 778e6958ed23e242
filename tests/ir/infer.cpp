#include "support/catch.hpp"

#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <npufuse/verify/evaluate.hpp>

#include "support/graph_text.hpp"

namespace {

using namespace npufuse;
using support::graph_text;

struct row {
  const char* text;
  const char* expected;
};

// clang-format off
constexpr row typed_rows[] = {
    {"Add f32[n,1,4] f32[3,1]", "f32[n,3,4]"},
    {"Add f32[n] f32[m]", "f32[?]"},
    {"Add f32[n] f32[5]", "f32[5]"},
    {"Mul any[*] f16[]", "f16[*]"},
    {"Less i64[n,1] i64[m]", "bool[n,m]"},
    {"Where bool[n,1] f32[] f32[4]", "f32[n,4]"},
    {"Cast f32[n] to=10", "f16[n]"},
    {"MatMul f32[b,1,m,4] f32[3,4,5]", "f32[b,3,m,5]"},
    {"MatMul f32[4] f32[b,4,5]", "f32[b,5]"},
    {"Gemm f32[4,n] f32[5,4] f32[5] transA=1 transB=1", "f32[n,5]"},
    {"Einsum f32[b,i,4] f32[b,j,4] equation=bid,bjd->bij", "f32[b,i,j]"},
    {"ReduceSum f32[n,3,4] i64[1]=-1", "f32[n,3,1]"},
    {"ReduceMean f32[n,3] keepdims=0", "f32[]"},
    {"ReduceSum f32[n,3] noop_with_empty_axes=1", "f32[n,3]"},
    {"ReduceMax f32[n,3] i64[1]", "f32[?,?]"},
    {"ArgMax f32[n,3] axis=1 keepdims=0", "i64[n]"},
    {"Reshape f32[n,s,8] i64[4]=0,0,-1,2", "f32[n,s,4,2]"},
    {"Reshape f32[0,6,2] i64[3]=0,0,3 allowzero=1", "f32[0,0,3]"},
    {"Reshape f32[2,6] i64[3]", "f32[?,?,?]"},
    {"Reshape f32[2,6] i64[4000000000]", "f32[*]"},
    {"Flatten f32[n,3,4]", "f32[n,12]"},
    {"Flatten f32[4000000000,4000000000,4] axis=0", "f32[1,?]"},
    {"Squeeze f32[1,3,1]", "f32[3]"},
    {"Squeeze f32[1,n]", "f32[*]"},
    {"Unsqueeze f32[n,3] i64[2]=-1,0", "f32[1,n,3,1]"},
    {"Transpose f32[n,3,4]", "f32[4,3,n]"},
    {"Concat f32[n,2] f32[n,3] axis=-1", "f32[n,5]"},
    {"a,b,c = Split f32[n,7] axis=1 num_outputs=3", "f32[n,3] f32[n,3] f32[n,1]"},
    {"Slice f32[n,9] i64[1]=-1 i64[1]=-9223372036854775808 i64[1]=1 i64[1]=-2", "f32[n,5]"},
    {"Slice f32[n] i64[1]=0 i64[1]=9223372036854775807", "f32[n]"},
    {"Slice f32[n] i64[1]=0 i64[1]=2", "f32[?]"},
    {"Gather f32[9,4] i64[n,s]", "f32[n,s,4]"},
    {"GatherND f32[2,3,4] i64[2,n,1] batch_dims=1", "f32[2,n,4]"},
    {"Tile f32[n,3] i64[2]=1,2", "f32[n,6]"},
    {"Pad f32[n,3] i64[4]=0,2,0,-1", "f32[n,4]"},
    {"Range i64[]=10 i64[]=3 i64[]=-3", "i64[3]"},
    {"Conv f32[n,4,h,9] f32[6,2,3,3] f32[6] group=2 pads=[1,0,1,0] strides=[1,2]", "f32[n,6,h,4]"},
    {"Conv f32[n,4,9] f32[6,4,3] auto_pad=SAME_UPPER strides=[2]", "f32[n,6,5]"},
    {"ConvTranspose f32[n,4,5] f32[4,3,3] strides=[2] pads=[1,1] output_padding=[1]", "f32[n,3,10]"},
    {"y,i = MaxPool f32[n,3,8] kernel_shape=[3] strides=[2] ceil_mode=1", "f32[n,3,4] i64[n,3,4]"},
    {"Resize f32[n,3,5,5] _ f32[4]=1,1,2,0.5", "f32[n,3,10,2]"},
    {"Resize f32[n,3,5,5] _ _ i64[2]=7,8 axes=[2,3]", "f32[n,3,7,8]"},
    {"Upsample f32[n,3,5,5] f32[4]=1,1,2,2", "f32[n,3,10,10]"},
    {"DepthToSpace f32[n,8,2,3] blocksize=2", "f32[n,2,4,6]"},
    {"v,i = TopK f32[n,9] i64[1]=3", "f32[n,3] i64[n,3]"},
    {"y,h = LSTM f32[t,n,4] f32[2,20,4] f32[2,20,5] direction=bidirectional", "f32[t,2,n,5] f32[2,n,5]"},
    {"y,m,d = LayerNormalization f16[n,3,4] f16[3,4] axis=1", "f16[n,3,4] f32[n,1,1] f32[n,1,1]"},
    {"Attention f32[b,4,l,8] f32[b,2,s,8] f32[b,2,s,6] f32[l,s]", "f32[b,4,l,6]"},
    {"y,s = AddRMSNormalization f32[n,4] f32[4] f32[4]", "f32[n,4] f32[n,4]"},
    {"SoftmaxGradExt f16[2,n,128] f16[*] f32[]", "f16[2,n,128]"},
    {"Conv3DBackpropInputV2 i32[5]=2,1,8,8,3 f16[1,4,4,3,5] f16[*]", "f16[2,1,8,8,3]"},
    {"Conv3DBackpropInputV2 i32[5]=2,1,8,8,3 f16[1,4,4,?,5] f16[*]", "f16[?,?,?,?,?]"},
    {"Conv3DBackpropFilterV2 f16[2,3,4,4,4] i64[5] f16[*]", "f32[?,?,?,?,?]"},
    {"ge::Transpose f16[1,4,5,6,7] i32[5]=4,3,0,1,2", "f16[7,6,1,4,5]"},
    {"UpsampleNearest u8[n,3,h,w] output_size=[5,6]", "u8[n,3,5,6]"},
    {"UpsampleNearest2dGrad f32[2,3,5,6] output_size=[5,6] input_size=[2,3,2,2]", "f32[2,3,2,2]"},
    {"Mystery f32[2]", "any[*]"},
    // Shape arithmetic as exporters write it.
    {"x = f32[b,s,8]; h = Shape x; g = Gather h i64[]=1; u = Unsqueeze g i64[1]=0; l = Slice h i64[1]=0 i64[1]=1;"
     "c = Concat l u i64[2]=-1,4 axis=0; Reshape x c", "f32[b,s,2,4]"},
    {"x = f32[b,s,8]; r = Reshape x i64[2]=-1,8; h = Shape x end=2; c = Concat h i64[1]=-1 axis=0; Reshape r c", "f32[b,s,8]"},
    {"h = Shape f32[n,m]; c = Concat i64[1]=-1 h axis=0; k = Shape c; o = ConstantOfShape k value=i64[1]=1;"
     "m = Mul o i64[]=-1; e = Equal c m; w = Where e o c; Expand f32[3,1,1] w", "f32[3,n,m]"},
    {"h = Shape f32[n]; c = Cast h to=6; m = Mul c i32[]=6; d = Div m i32[]=6; e = Cast d to=7; s = Squeeze e;"
     "Range i64[]=0 s i64[]=1", "i64[n]"},
    {"x = f32[s]; h = Shape x; p = Slice f32[512] i64[1]=0 h; Add x p", "f32[s]"},
    {"h = Shape f32[300]; c = Cast h to=2; e = Cast c to=7; ConstantOfShape e", "f32[?]"},
    // With m = 0 the first dim would be 6.
    {"h = Shape f32[m]; c = Concat h i64[1]=-1 axis=0; Reshape f32[6,4] c", "f32[?,?]"},
};

constexpr row invalid_rows[] = {
    {"Add f32[2] f32[3]", "Add: the shapes of the operands do not fit together"},
    {"Add f32[2] f16[2]", "Add: the operands differ in element type"},
    {"Add f32[2] _", "Add: a required input is absent"},
    {"Softmax f32[2] axis=1", "Softmax: an axis is out of range or repeated"},
    {"Reshape f32[6] i64[1]=5", "Reshape: the shape changes the number of elements"},
    {"Transpose f32[2,3] perm=[0,0]", "Transpose: perm is not a permutation of the axes"},
    {"Gemm f32[3,3] f32[3,1] f32[1,4]", "Gemm: the shapes of the operands do not fit together"},
    {"LayerNormalization f32[8] f32[2,1]", "LayerNormalization: the scale or the bias does not fit the data"},
    {"Attention f32[2,2,3,4] f32[2,2,3,4] f32[2,2,3,4] f32[5,1,3,3]", "Attention: the mask does not fit the scores"},
    {"Gelu f32[2] approximate=fast", "Gelu: approximate is neither none nor tanh"},
    {"BatchNorm f32[2,3]", "BatchNorm: inference needs the running statistics"},
    {"BatchNorm f32[1,3] training=1", "BatchNorm: training needs more than one value for each channel"},
    {"UpsampleNearest f32[1,1,2,2] output_size=[4,4] scales_h=-1.0", "UpsampleNearest: scales_h is negative or not finite"},
};
// clang-format on

const tensor_type matrix{element_type::float32, dims{2, 3}};

/// A Loop that carries `matrix` through `op` of the value and itself, and also stacks each round's result.
ir::node add_loop(ir::graph& g, ir::value start, const char* op, ir::graph** made = nullptr) {
  const ir::node loop = g.add_node("Loop", std::vector<ir::value>{{}, {}, start}, {}, 2);
  ir::graph& body = g.add_body(loop, "body");
  body.add_input();
  body.add_output(body.add_input());
  const ir::value x = body.add_input();
  body.add_output(body.add(op, {x, x}, {{"axis", 0}}));
  body.add_output(body.add("Neg", {body.capture(start)}));
  if (made != nullptr) *made = &body;
  return loop;
}

}  // namespace

TEST_CASE("inference gives each op its types, and a second run changes nothing") {
  for (const auto& [text, expected] : typed_rows) {
    INFO(text);
    graph_text t(text);
    compiled::infer_types(t.g);
    CHECK(t.output_types() == expected);
    const tensor_type first = t.g.type_of(t.g.outputs()[0]);
    compiled::infer_types(t.g);
    CHECK(t.g.type_of(t.g.outputs()[0]) == first);
  }
}

TEST_CASE("an invalid use of an op gets no type, and an error that names the cause") {
  for (const auto& [text, expected] : invalid_rows) {
    INFO(text);
    graph_text t(text);
    const auto outputs = verify::evaluate(t.g, t.random_inputs());
    REQUIRE(!outputs);
    CHECK(outputs.error().message == expected);
    compiled::infer_types(t.g);
    CHECK(t.output_types() == "any[*]");
  }
}

TEST_CASE("symbols prove dims equal only where they are") {
  graph_text t(
      "a = f32[?]; b = f32[?]; r = Relu a; p = Add a b; q = Mul b r; s = Sub p a; c = Concat a b axis=0;"
      "d = Concat b a axis=0");
  compiled::infer_types(t.g);
  const auto same = [&](const char* a, const char* b) {
    return provably_equal(t.g.type_of(t.values[a]).shape, t.g.type_of(t.values[b]).shape);
  };
  CHECK((same("a", "r") && same("p", "q") && same("p", "s") && same("c", "d")));
  CHECK(!(same("a", "b") || same("a", "p") || same("b", "p") || same("c", "p")));
}

TEST_CASE("inference keeps what is declared, and guesses nothing from what cannot be read") {
  graph_text t(
      "r = Relu f32[2,3]; n = Neg f32[2,3]; u = Mystery r; k = ReduceSum f32[2,3] i64[1]=0; s = Abs f32[m]; Div u "
      "f16[]");
  t.g.set_type(t.values["s"], {element_type::unknown, dims{t.g.symbolic_dim("rows")}});
  t.g.set_type(t.values["r"], {element_type::unknown, dims{t.g.symbolic_dim("rows"), dim{}}});
  t.g.set_type(t.values["n"], {element_type::float16, dims{7}});
  t.g.set_attribute({t.values["k"].id}, "keepdims", attribute::unknown());
  compiled::infer_types(t.g);
  CHECK(t.show(t.values["r"]) == "f32[2,3]");  // no input has "rows", so it gives way to the number
  CHECK(t.show(t.values["s"]) == "f32[rows]");
  CHECK(t.show(t.values["n"]) == "f16[7]");
  CHECK(t.show(t.values["k"]) == "any[*]");
  CHECK(t.show(t.values["u"]) == "f16[*]");
}

TEST_CASE("inference reads no large constant") {
  struct counted final : tensor_storage {
    mutable int reads = 0;
    std::optional<std::span<const std::byte>> bytes() const override {
      ++reads;
      return std::nullopt;
    }
  };
  const auto storage = std::make_shared<counted>();
  graph_text t("Relu f32[2]");
  const ir::value table = t.g.add_constant(tensor(element_type::int64, {1000}, storage));
  const ir::value one = t.g.add("Gather", {table, t.g.add_constant(tensor::scalar(element_type::int64, 3))});
  t.g.add("Reshape", {t.values["y"], table});
  compiled::infer_types(t.g);
  CHECK(t.show(one) == "i64[]");
  CHECK(storage->reads == 0);
}

TEST_CASE("a loop-carried shape is kept only where the body keeps it") {
  graph_text t("x = Relu f32[n,3]");
  ir::graph* growing_body = nullptr;
  const ir::node steady = add_loop(t.g, t.values["x"], "Add");
  const ir::node growing = add_loop(t.g, t.values["x"], "Concat", &growing_body);
  const ir::node opaque = add_loop(t.g, t.values["x"], "Mystery");
  for (int run = 0; run < 2; ++run) {
    compiled::infer_types(t.g);
    CHECK(t.show(t.g.outputs(steady)[0]) == "f32[n,3]");
    CHECK(t.show(t.g.outputs(steady)[1]) == "f32[?,?,3]");
    CHECK(t.show(t.g.outputs(growing)[0]) == "f32[?,3]");
    CHECK(t.show(t.g.outputs(opaque)[0]) == "f32[*]");
    CHECK(t.g.dim_name(growing_body->type_of(growing_body->inputs()[2]).shape.value()[0]).empty());
  }
}

TEST_CASE("types flow through If and Scan") {
  graph_text t("x = f32[n,3]; c = bool[]; h = Shape x");
  const ir::node choice = t.g.add_node("If", std::vector{t.values["c"]});
  ir::graph& yes = t.g.add_body(choice, "then_branch");
  yes.add_output(yes.add("ConstantOfShape", {yes.capture(t.values["h"])}));
  ir::graph& no = t.g.add_body(choice, "else_branch");
  no.add_output(no.add("Concat", {no.capture(t.values["x"]), no.capture(t.values["x"])}, {{"axis", 1}}));

  const std::vector<named_attribute> attributes{{"num_scan_inputs", 1},
                                                {"scan_output_axes", std::vector<std::int64_t>{-1}}};
  const ir::node scan = t.g.add_node("Scan", std::vector{t.g.add_input("state", matrix), t.values["x"]}, attributes, 2);
  ir::graph& body = t.g.add_body(scan, "body");
  const ir::value state = body.add_input();
  const ir::value sum = body.add("Add", {state, body.add_input()});
  body.add_output(sum);
  body.add_output(sum);

  compiled::infer_types(t.g);
  CHECK(t.show(t.g.outputs(choice)[0]) == "f32[n,?]");
  CHECK(t.show(t.g.outputs(scan)[0]) == "f32[2,3]");
  CHECK(t.show(t.g.outputs(scan)[1]) == "f32[2,3,n]");
}

TEST_CASE("random ops and training Dropout have side effects") {
  for (const auto& [text, acts] : {std::pair{"RandomUniformLike f32[2]", true},
                                   {"Dropout f32[2] _ bool[]", true},
                                   {"Dropout f32[2] _ bool[]=1", true},
                                   {"Dropout f32[2] _ bool[]=0", false},
                                   {"Dropout f32[2]", false}}) {
    const graph_text t(text);
    CHECK(t.g.has_side_effects(t.last) == acts);
  }
}

TEST_CASE("Softmax keeps the meaning of its opset") {
  for (const auto& [opset, expected] : {std::pair{11, 0.25}, {13, 0.5}}) {
    graph_text t("Softmax f32[1,2,2]=0,0,0,0");
    std::vector<named_attribute> attributes{{"axis", 1}};
    REQUIRE(t.g.definition(t.last)->upgrade(opset, attributes));
    for (const auto& [name, given] : attributes) t.g.set_attribute(t.last, name, given);
    CHECK((*verify::evaluate(t.g, {}))[0].numbers() == std::vector<double>(4, expected));
  }
}

TEST_CASE("GridSample's modes are renamed, and a new name is refused in an old opset") {
  const auto& upgrade = support::all_ops()->find("GridSample")->upgrade;
  std::vector<named_attribute> attributes{{"mode", "bicubic"}};
  CHECK(upgrade(16, attributes));
  CHECK(attributes[0].value == "cubic");
  CHECK(upgrade(20, attributes));
  CHECK(!upgrade(16, attributes));
}

TEST_CASE("on random and mostly invalid uses of every op, what is inferred agrees with what is evaluated") {
  std::mt19937 random(1);
  const auto small = [&] { return static_cast<std::int64_t>(random() % 4); };
  const auto number = [&] {
    constexpr std::int64_t extremes[] = {INT64_MIN, INT64_MAX, INT32_MAX, -2};
    return random() % 12 == 0 ? extremes[small()] : small() - (random() % 4 == 0 ? 1 : 0);
  };
  int evaluated = 0;
  for (const auto& [name, definition] : *support::all_ops()) {
    for (int round = 0; round < 60; ++round) {
      INFO(name << ", round " << round);
      ir::graph g(support::all_ops());
      std::vector<ir::value> operands(1 + random() % (round % 2 == 0 ? 2 : 5));
      std::vector<tensor> inputs;
      for (ir::value& operand : operands) {
        const bool is_list = random() % 3 == 0;
        std::vector<std::int64_t> shape(random() % (is_list ? 2 : 5));
        for (std::int64_t& extent : shape) extent = random() % 8 == 0 ? 0 : is_list ? 1 + small() : 1 + small() / 2;
        std::vector<std::int64_t> data(static_cast<std::size_t>(*element_count(shape)));
        for (std::int64_t& element : data) element = number();
        const auto given = tensor::from_integers(is_list ? element_type::int64 : element_type::float32, shape, data);
        if (random() % 16 == 0) continue;
        const tensor_type vague{given.element(), dims(shape.size())};
        operand = is_list ? g.add_constant(given) : g.add_input({}, random() % 2 == 0 ? vague : given.type());
        if (!is_list) inputs.push_back(given);
      }
      const ir::node n = g.add_node(name, operands, {}, random() % 4 == 0 ? random() % 5 : 1);
      for (const ir::attribute_definition& declared : definition.attributes) {
        std::vector<std::int64_t> list(random() % 5);
        for (std::int64_t& element : list) element = number();
        if (random() % 3 == 0) g.set_attribute(n, declared.name, random() % 2 == 0 ? attribute(list) : number());
      }
      for (const ir::value output : g.outputs(n)) g.add_output(output);
      compiled::infer_types(g);
      const auto outputs = verify::evaluate(g, inputs, {.max_cost = 1e5});
      for (std::size_t i = 0; outputs && i < outputs->size(); ++i, ++evaluated) {
        if (contradict(g.type_of(g.outputs()[i]), (*outputs)[i].type()) || !(*outputs)[i].bytes()) FAIL("result " << i);
      }
    }
  }
  CHECK(evaluated > 1000);
}
