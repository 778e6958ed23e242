// What the graph of a model looks like, and what is saved after edits to it.
#include "support/catch.hpp"

#include <cmath>
#include <string>
#include <vector>

#include <npufuse/ir/traits.hpp>
#include <npufuse/ir/validate.hpp>

#include "onnx_builder.hpp"

using namespace onnx_test;
using nf::element_type;
using nf::tensor;
using integers = std::vector<std::int64_t>;
namespace ir = nf::ir;

namespace {

struct opened {
  explicit opened(const std::string& bytes, const std::shared_ptr<const ir::op_set>& known = ops())
      : file(checked(npufuse::compiled::read_onnx(bytes, known))), g(file->graph()) {
    checked(ir::validate(g));
  }

  ir::value operator[](const std::string& name) const { return value_named(g, name); }

  /// Also checks that the count is the file's, and that reading and writing it again changes nothing.
  ModelProto saved() const {
    const std::string bytes = checked(file->serialize());
    const opened again(bytes, g.ops());
    CHECK((checked(again.file->serialize()) == bytes));
    CHECK(again.file->node_count() == file->node_count());
    ModelProto parsed;
    REQUIRE(parsed.ParseFromString(bytes));
    return parsed;
  }
  std::string text() const { return listing(saved().graph()); }

  /// Puts a new node in the place of the nodes with these results, as a rule would.
  ir::node fuse(const std::string& results, const std::string& op, const std::vector<ir::value>& inputs,
                const std::vector<nf::named_attribute>& attributes = {}) {
    std::vector<ir::node> old;
    for (const std::string& name : words(results)) old.push_back(node_of(g, name));
    const ir::node made = g.add_node(op, inputs, attributes, 1, old.back());
    g.record_rewrite(made, "Rule", old);
    g.replace({old.back().id}, {made.id});
    for (; !old.empty(); old.pop_back()) g.erase(old.back());
    return made;
  }
  void bypass(const std::string& result) {
    const ir::node n = node_of(g, result);
    g.replace({n.id}, g.inputs(n)[0]);
    g.erase(n);
  }
  ir::value constant(tensor contents) { return g.add_constant(std::move(contents), *g.nodes().begin()); }

  std::unique_ptr<nf::io::document> file;
  ir::graph& g;
};

bool survives(const model& source) { return checked(opened(source.bytes()).file->serialize()) == source.bytes(); }

/// `Scaled(x; by)`, whose body needs an attribute baked in, a promoted operand and an op that has a body itself.
std::shared_ptr<const ir::op_set> with_scaled() {
  auto known = std::make_shared<ir::op_set>(*ops());
  using values = nf::result<std::vector<ir::value>>;
  known->define({.name = "Twice", .body = [](const ir::op_call&, ir::graph& g, auto in) -> values {
                   return std::vector{g.add("Add", {in[0], in[0]})};
                 }});
  known->define({.name = "Scaled",
                 .attributes = {{"by", 1.0}},
                 .body = [](const ir::op_call& call, ir::graph& g, auto in) -> values {
                   const auto axes = g.add_constant(tensor::from_integers(element_type::int64, {1}, {1}));
                   const auto sum = g.add("ReduceSum", {g.add("Twice", {in[0]}), axes});
                   return std::vector{g.add("LeakyRelu", {sum}, {{"alpha", call["by"]}})};
                 }});
  return known;
}

}  // namespace

TEST_CASE("onnx: exported models are saved byte for byte") {
  const auto [name, nodes] = GENERATE(std::pair("bert_opset14", 1196U), std::pair("control_flow_opset14", 148U),
                                      std::pair("attention_backward_mixed", 690U), std::pair("unet_fpn_opset13", 123U));
  const std::string bytes = checked(nf::io::read_file(std::string(NPUFUSE_TEST_DATA "/onnx/") + name + ".onnx"));
  const opened m(bytes);
  CHECK(m.file->node_count() == nodes);
  CHECK((checked(m.file->serialize()) == bytes));
}

TEST_CASE("onnx: what the graph cannot describe survives, also when a node is rewired") {
  model source("x", "Identity x : i; Foreign i - w4 sparse - : a - b -; Relu b : y", "y");
  source.node(1).set_domain("com.example");
  source.node(1).set_doc_string("kept");
  add_attribute(source.node(1), "nan", AttributeProto::FLOAT).set_f(NAN);
  add_attribute(source.node(1), "type", AttributeProto::TYPE_PROTO).mutable_tp()->mutable_sequence_type();
  REQUIRE(source.node(1).MergeFromString(std::string("\xfa\x07\x03new")));  // field 127
  TensorProto& packed = source.weight("w4", 3);
  packed.clear_float_data();
  packed.set_data_type(22);  // int4
  packed.set_raw_data("\x21\x03");
  source.graph().add_sparse_initializer()->mutable_values()->CopyFrom(source.weight("sparse"));
  source.graph().mutable_initializer()->RemoveLast();
  source->add_functions()->set_name("Foreign");
  CHECK(survives(source));

  opened m(source.bytes());
  const ir::node foreign = node_of(m.g, "a");
  CHECK(m.g.op_name(foreign) == "com.example::Foreign");
  CHECK(m.g.has_side_effects(foreign));
  CHECK(m.g.inputs(foreign).size() == 4);
  CHECK(m.g.outputs(foreign).size() == 3);
  CHECK(m.g.constant_of(m["sparse"]) == nullptr);
  m.bypass("i");
  m.g.set_attribute(foreign, "added", 7);
  source.node(1).set_input(0, "x");
  source.node(1).mutable_input()->RemoveLast();
  add_attribute(source.node(1), "added", AttributeProto::INT).set_i(7);
  CHECK(m.saved().graph().node(0).SerializeAsString() == source.node(1).SerializeAsString());
}

TEST_CASE("onnx: a new integer constant in a body is no Constant node before opset 9") {
  for (const int opset : {8, 9}) {
    const model source("x", "If x : y", "y", opset, 3);
    add_body(source.node(0), "then_branch", "", "Shape x : s; Reshape x s : t", "t");
    opened m(source.bytes());
    ir::graph& body = *m.g.bodies(node_of(m.g, "y"))[0];
    const ir::node shape = node_of(body, "s");
    body.replace({shape.id}, body.add_constant(tensor::from_integers(nf::element_type::int64, {1}, {-1}), shape));
    body.erase(shape);
    const ModelProto out = m.saved();
    CHECK(out.ir_version() == (opset == 8 ? 4 : 3));
    CHECK(listing(out.graph().node(0).attribute(0).g()) ==
          (opset == 8 ? "| nf0 | Reshape x nf0 : t | t" : "| | Constant value= : nf0; Reshape x nf0 : t | t"));
  }
}

TEST_CASE("onnx: every spelling of a constant reads as a tensor") {
  model source("", "Constant : f; Constant : i; Constant : fs; Constant : is", "f i fs is");
  add_attribute(source.node(0), "value_float", AttributeProto::FLOAT).set_f(0.5F);
  add_attribute(source.node(1), "value_int", AttributeProto::INT).set_i(-3);
  add_attribute(source.node(2), "value_floats", AttributeProto::FLOATS).add_floats(2);
  add_attribute(source.node(3), "value_ints", AttributeProto::INTS).add_ints(4);
  TensorProto& half = source.weight("half");
  half.clear_float_data();
  half.set_data_type(TensorProto::FLOAT16);
  half.add_int32_data(0x3c00);
  half.add_int32_data(0xc000);
  const opened m(source.bytes());
  CHECK(*m.g.constant_of(m["f"]) == tensor::scalar(element_type::float32, 0.5));
  CHECK(*m.g.constant_of(m["i"]) == tensor::scalar(element_type::int64, -3));
  CHECK(*m.g.constant_of(m["fs"]) == tensor::from_numbers(element_type::float32, {1}, {2}));
  CHECK(*m.g.constant_of(m["is"]) == tensor::from_integers(element_type::int64, {1}, {4}));
  CHECK(m.g.constant_of(m["half"])->numbers() == std::vector<double>{1, -2});
  CHECK(m.file->node_count() == 4);
  CHECK(survives(source));
}

TEST_CASE("onnx: an initializer that is also an input is a constant only before IR version 4") {
  const int ir_version = GENERATE(3, 4);
  model source("x w", "Mul x w : a; Relu a : y", "y", 9, ir_version);
  source.weight("w");
  opened m(source.bytes(), with_scaled());
  CHECK((m.g.constant_of(m["w"]) != nullptr) == (ir_version == 3));
  CHECK(survives(source));
  m.fuse("y", "Add", {m["a"], m.constant(tensor::scalar(element_type::float32, 1))});
  CHECK(m.text() == std::string(ir_version == 3 ? "x w nf0" : "x w") + " | w nf0 | Mul x w : a; Add a nf0 : y | y");
  m.fuse("a", "Twice", {m["w"]});
  CHECK(m.saved().ir_version() == 8);
  CHECK(m.text() ==
        std::string(ir_version == 3 ? "x" : "x w") + " | w nf0 | npufuse::Twice w : nf1; Add nf1 nf0 : y | y");
}

TEST_CASE("onnx: an operand that was an attribute is an input in the graph, and an attribute again in the file") {
  model source("x", "ReduceMean x : a; Relu a : y", "y", 13);
  add_attribute(source.node(0), "axes", AttributeProto::INTS).add_ints(-1);
  opened m(source.bytes());
  const ir::node mean = node_of(m.g, "a");
  const ir::value axes = m.g.inputs(mean)[1];
  CHECK(m.g.constant_of(axes)->integers() == integers{-1});
  CHECK(m.g.attributes(mean).empty());
  CHECK(survives(source));
  SECTION("one opset may want it in both forms") {
    m.fuse("y", "ReduceSum", {m["a"], axes}, {{"noop_with_empty_axes", 0}});
    CHECK(m.text() == "x | nf0 | ReduceMean x axes=[-1] : a; ReduceSum a nf0 : y | y");
  }
  SECTION("a pass may change it") {
    m.g.set_input(mean, 1, m.constant(tensor::from_integers(element_type::int64, {2}, {0, 1})));
    m.g.set_attribute(mean, "keepdims", 0);
    CHECK(m.text() == "x | | ReduceMean x keepdims=0 axes=[0][1] : a; Relu a : y | y");
  }
  SECTION("it cannot be computed") {
    m.g.set_input(mean, 1, m["x"]);
    check_refused(m.file->serialize(), "in opset 13, ReduceMean needs a constant as its \"axes\"");
  }
}

TEST_CASE("onnx: new nodes mean in an old opset what they mean today") {
  opened m(model("x", "Softmax x : a; Relu a : y", "y", 10).bytes());
  CHECK(m.g.attribute_of(node_of(m.g, "a"), "axis").as_int() == 1);
  SECTION("a changed default is spelled out") {
    m.fuse("y", "Softmax", {m["x"]},
           GENERATE(std::vector<nf::named_attribute>{}, std::vector<nf::named_attribute>{{"axis", 1}}));
    CHECK(m.text() == "x | | Softmax x : a; Softmax x axis=1 : y | y");
  }
  SECTION("a changed meaning is refused") {
    m.fuse("y", "Softmax", {m["x"]}, {{"axis", 0}});
    check_refused(m.file->serialize(), "in opset 10, Softmax cannot express");
  }
  SECTION("a scalar operand") {
    m.fuse("y", "Clip", {m["a"], {}, m.constant(tensor::scalar(element_type::float32, 6))});
    CHECK(m.text() == "x | | Softmax x : a; Clip a max=6f : y | y");
  }
  SECTION("ops that the file cannot hold") {
    CHECK(m.g.allows_op("Erf"));
    for (const char* op :
         {"Range", "Resize", "NoSuchOp", "ge::Op", "::Erf", "ai.onnx.ml::Scaler", "npufuse::Op", "my::"})
      CHECK_FALSE(m.g.allows_op(op));
    CHECK(m.g.allows_op("com.example::Op"));
  }
}

TEST_CASE("onnx: a rule may make only what the opset can express") {
  const nf::tensor_type matrix{element_type::float32, nf::dims{2, 2}};
  const nf::tensor_type brain{element_type::bfloat16, nf::dims{2, 2}};
  const nf::tensor_type unranked{element_type::float32};
  const struct {
    const char* op;
    std::vector<nf::operand_info> inputs;
    std::vector<nf::named_attribute> attributes;
    int first_opset;
    const char* cause;
  } rows[] = {
      {"Pow", {{&brain}, {&brain}}, {}, 15, "Pow cannot have bfloat16 as its input 1"},
      {"HardSwish", {{&brain}}, {}, 22, "HardSigmoid cannot have bfloat16 as its input 0"},
      {"Gemm", {{&matrix}, {&matrix}}, {}, 11, "Gemm needs its input 2"},
      {"Shape", {{&matrix}}, {{"start", 1}}, 15, "Shape cannot express this node's start"},
      {"Flatten", {{&unranked}}, {{"axis", -1}}, 11, "Flatten has no negative axis, and the rank is unknown"},
      {"Mod", {{&matrix}, {&matrix}}, {}, 28, "Mod needs fmod for floats"},
      {"Det", {{&brain}}, {}, 22, "Det cannot have bfloat16 as its input 0"},
  };
  for (const auto& row : rows) {
    INFO(row.op);
    const auto propose = [&](int opset) {
      const opened m(model("x", "Relu x : y", "y", opset).bytes());
      return nf::graph_traits<ir::graph>::infer(m.g, row.op, row.inputs, row.attributes, 1);
    };
    CHECK(static_cast<bool>(propose(row.first_opset)));
    check_refused(propose(row.first_opset - 1), row.cause);
  }
}

TEST_CASE("onnx: an unknown opset is passed through with a warning") {
  const int opset = GENERATE(6, 30);
  const model source("x", "Relu x : y", "y", opset);
  const opened m(source.bytes());
  CHECK(m.file->warnings().size() == 1);
  CHECK(m.g.op_name(node_of(m.g, "y")) == "Relu-" + std::to_string(opset));
  CHECK(m.g.has_side_effects(node_of(m.g, "y")));
  CHECK_FALSE(m.g.allows_op("Relu"));
  CHECK(survives(source));
}

TEST_CASE("onnx: a node with an attribute that cannot be read is kept from rules") {
  model source("x", "Transpose x : y", "y", 13);
  add_attribute(source.node(0), "perm", AttributeProto::UNDEFINED);
  const opened m(source.bytes());
  CHECK(m.g.op_name(node_of(m.g, "y")) == "Transpose-13");
  CHECK(survives(source));
}

TEST_CASE("onnx: nodes are sorted, with what their bodies read") {
  model source("x", "Neg b : y; If x : b; Relu x : a", "y");
  add_body(source.node(1), "then_branch", "", "Abs a : t", "t");
  CHECK(opened(source.bytes()).text() == "x | | Relu x : a; If x then_branch={| | Abs a : t | t} : b; Neg b : y | y");

  model chain("v0", "", "v20000");
  for (int i = 20000; i > 0; --i)
    fill(chain.graph(), "", "Neg v" + std::to_string(i - 1) + " : v" + std::to_string(i), "");
  const opened m(chain.bytes());
  CHECK(m.g.name(*m.g.nodes().begin()) == "n_v1");
}

TEST_CASE("onnx: a new node says where it came from, under names that are free") {
  model source("x", "Sigmoid x : s; Mul x s : m; Neg m : nf0; Abs nf0 : y", "y", 24);
  source.node(2).set_name("Swish_0");
  for (const char* name : {"s", "m", "nf0"}) declare(*source.graph().add_value_info(), name);
  opened m(source.bytes());
  CHECK(to_string(m.g.type_of(m["m"])) == "float32[s0,2]");
  m.fuse("s m", "Swish", {m["x"]});
  const ModelProto out = m.saved();
  CHECK(listing(out.graph()) == "x | | Swish x : nf1; Neg nf1 : nf0; Abs nf0 : y | y");
  CHECK(out.graph().node(0).name() == "Swish_1");
  CHECK(out.graph().node(0).doc_string() == "Rule: n_s, n_m");
  REQUIRE(out.graph().value_info_size() == 1);
  CHECK(out.graph().value_info(0).name() == "nf0");
}

TEST_CASE("onnx: a new node counts its origins only if they are not very many") {
  const int count = GENERATE(100, 1000);
  model chain("v0", "", "v" + std::to_string(count));
  std::string results;
  for (int i = 1; i <= count; ++i) {
    fill(chain.graph(), "", "Neg v" + std::to_string(i - 1) + " : v" + std::to_string(i), "");
    results += " v" + std::to_string(i);
  }
  opened m(chain.bytes());
  m.fuse(results, "Abs", {m["v0"]});
  CHECK(m.saved().graph().node(0).doc_string().ends_with(count == 100 ? ", n_v64 and 36 more" : ", n_v64 and more"));
}

TEST_CASE("onnx: a clean-up that frees no node does not grow the file") {
  const model source("x", "Softsign x : a; Softsign a : y", "a y");
  opened m(source.bytes());
  m.fuse("y", GENERATE("Softsign", "Identity"), {m["x"]});
  CHECK(m.saved().ByteSizeLong() <= source.bytes().size());
}

TEST_CASE("onnx: inputs and outputs keep their names, whatever replaces them") {
  model source("x", "Identity x : p; Identity w : q; Relu x : r; Identity r : s", "p q r s r");
  source.weight("w");
  opened m(source.bytes());
  for (const char* name : {"p", "q", "s"}) m.bypass(name);
  CHECK(m.text() == "x | q | Relu x : r; Identity x : p; Identity r : s | p q r s r");
}

TEST_CASE("onnx: bodies follow the outer values that they read, and never hide them") {
  model source("x", "Relu x : a; Identity a : b; Loop - - x : l; Neg x : n; Identity a : y", "l y");
  GraphProto& loop = add_body(source.node(2), "body", "x", "If x : y; Abs y : o", "o");
  add_body(*loop.mutable_node(0), "then_branch", "", "Add b x : t", "t");
  CHECK(survives(source));
  opened m(source.bytes());
  CHECK(m.file->node_count() == 8);
  m.g.erase(node_of(m.g, "n"));
  SECTION("an outer value takes a name that the body uses") {
    m.bypass("b");
    m.bypass("y");
    CHECK(m.text() ==
          "x | | Relu x : y; Loop - - x body={x | | If x then_branch={| | Add y x : t | t} : nf0; Abs nf0 : o | o} : l "
          "| l y");
  }
  SECTION("the body comes to read a value that its input hides") {
    m.bypass("b");
    m.bypass("a");
    CHECK(m.text() ==
          "x | | Loop - - x body={nf0 | | If nf0 then_branch={| | Add x nf0 : t | t} : y; Abs y : o | o} : l; Identity "
          "x : y | l y");
  }
}

TEST_CASE("onnx: an op that the opset lacks is saved as a function, one for each body") {
  opened m(model("x", "Relu x : a; Relu a : b; Relu b : y", "y", 12, 7).bytes(), with_scaled());
  m.fuse("y", "Scaled", {m["b"]}, {{"by", 2.0}});
  m.fuse("b", "Scaled", {m["a"]}, {{"by", 3.0}});
  m.fuse("a", "Scaled", {m["x"]}, {{"by", 2.0}});
  const ModelProto out = m.saved();
  CHECK(listing(out.graph().node()) ==
        "npufuse::Scaled x by=2f : nf0; npufuse.v2::Scaled nf0 by=3f : nf1; npufuse::Scaled nf1 by=2f : y");
  CHECK(out.ir_version() == 8);
  CHECK(out.opset_import_size() == 3);
  REQUIRE(out.functions_size() == 2);
  CHECK(listing(out.functions(1).node()) == "Add x0 x0 : t1; ReduceSum t1 axes=[1] : t2; LeakyRelu t2 alpha=3f : t3");

  // Read back, it is our op again: changing it finds the function that is there, and drops the one left unused.
  opened again(out.SerializeAsString(), with_scaled());
  const ir::node middle = node_of(again.g, "nf1");
  CHECK(again.g.op_name(middle) == "Scaled");
  again.g.set_attribute(middle, "by", 2.0);
  CHECK(again.saved().functions_size() == 1);
  CHECK(again.saved().opset_import_size() == 2);
}

TEST_CASE("onnx: values that training or quantisation refer to are protected") {
  model source("x", "Mul x w : a; Relu a : b; Neg b : y", "y");
  source.weight("w");
  source.weight("scale");
  auto& training = *source->add_training_info();
  fill(*training.mutable_algorithm(), "", "Add w a : next", "next");
  training.add_update_binding()->set_key("w");
  auto& annotation = *source.graph().add_quantization_annotation();
  annotation.set_tensor_name("b");
  annotation.add_quant_parameter_tensor_names()->set_value("scale");
  CHECK(survives(source));
  opened m(source.bytes());
  CHECK(m.g.constant_of(m["w"]) == nullptr);
  for (const char* name : {"a", "b", "scale"}) CHECK(m.g.is_output(m[name]));
  m.fuse("b", "Abs", {m["a"]});
  CHECK(m.text() == "x | w scale | Mul x w : a; Abs a : b; Neg b : y | y");
  CHECK(m.saved().graph().quantization_annotation_size() == 1);
}
