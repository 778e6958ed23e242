// Which of a file's declared shapes reach the graph, and what is saved of stale ones.
#include "support/catch.hpp"

#include <string>

#include "onnx_builder.hpp"

using namespace onnx_test;

namespace {

/// `extents` is as in "n 3", with "?" for an unknown dim.
void reshape(ValueInfoProto& info, const std::string& extents) {
  auto& shape = *info.mutable_type()->mutable_tensor_type()->mutable_shape();
  shape.clear_dim();
  for (const std::string& word : words(extents)) {
    auto& extent = *shape.add_dim();
    if (word == "?") continue;
    word[0] <= '9' ? extent.set_dim_value(std::stoi(word)) : extent.set_dim_param(word);
  }
}

void add_info(GraphProto& graph, const std::string& name, const std::string& extents) {
  declare(*graph.add_value_info(), name);
  reshape(*graph.mutable_value_info()->rbegin(), extents);
}

model shaped(const std::string& nodes, const std::string& input, const std::string& output) {
  model made("x", nodes, "y");
  reshape(*made.graph().mutable_input(0), input);
  reshape(*made.graph().mutable_output(0), output);
  for (NodeProto& node : *made.graph().mutable_node()) {
    if (node.op_type() == "Concat") add_attribute(node, "axis", AttributeProto::INT).set_i(0);
    if (node.op_type() == "Foreign") node.set_domain("com.example");
  }
  return made;
}

struct inferred {
  explicit inferred(const model& source)
      : file(checked(npufuse::compiled::read_onnx(source.bytes(), ops()))), g(file->graph()) {
    npufuse::compiled::infer_types(g);
  }

  /// As rules and folding see it; "*" for an unknown rank.
  static std::string shape(const nf::ir::graph& in, const std::string& name) {
    const auto& extents = in.type_of(value_named(in, name)).shape;
    if (!extents) return "*";
    std::string text;
    for (const nf::dim extent : *extents) {
      const std::string symbol(in.dim_name(extent));
      text.append(text.empty() ? "" : " ").append(symbol.empty() ? to_string(nf::dim{extent.size()}) : symbol);
    }
    return text;
  }
  std::string operator[](const std::string& name) const { return shape(g, name); }
  const nf::ir::graph& body() const { return *g.bodies().begin()->second.front(); }

  std::unique_ptr<nf::io::document> file;
  nf::ir::graph& g;
};

}  // namespace

TEST_CASE("onnx: a declared shape is trusted only while it agrees with the inputs") {
  const struct {
    const char *nodes, *input, *declared, *a, *y;
    bool warns;
  } rows[] = {
      {"Relu x : a; Foreign a : y", "1 3", "1 3", "1 3", "1 3", false},
      {"Relu x : a; Foreign a : y", "n 3", "n 3", "n 3", "n 3", false},
      {"Relu x : a; Foreign a : y", "n 3", "1 3", "n 3", "*", true},
      {"Relu x : a; Foreign a : y", "? 3", "1 3", "? 3", "*", true},
      {"Relu x : a; Foreign a : y", "4 3", "1 3", "4 3", "*", true},
      {"Relu x : a; Foreign a : y", "4 1 3", "1 3", "4 1 3", "*", true},
      {"Concat x x : a; Foreign a : y", "n 3", "2 3", "? 3", "*", true},
      {"Concat x x : a; Foreign a : y", "n m", "128 m", "? m", "*", true},
      {"Foreign x : a; Relu a : y", "n 3", "n 5", "n 5", "n 5", false},
      {"Foreign x : a; Relu a : y", "n 3", "1 5", "*", "*", false},
      {"Relu x : a; Foreign a : y", "n m", "n n", "n m", "*", false},
  };
  for (const auto& row : rows) {
    INFO(row.nodes << ", from " << row.input << ", declared " << row.declared);
    const model source = shaped(row.nodes, row.input, row.declared);
    add_info(source.graph(), "a", row.declared);
    const inferred m(source);
    CHECK(m["a"] == row.a);
    CHECK(m["y"] == row.y);
    CHECK(m.file->warnings().size() == (row.warns ? 1 : 0));
    CHECK((checked(m.file->serialize()) == source.bytes()));
  }
}

TEST_CASE("onnx: a rewritten model is saved without its stale shapes") {
  const std::string batch = GENERATE("n", "4");
  const model source = shaped("Relu x : a; Identity a : b; Neg b : y", batch + " 3", "1 3");
  add_info(source.graph(), "a", "1 3");
  inferred m(source);
  REQUIRE(m.file->warnings().size() == 1);
  CHECK(m.file->warnings()[0].starts_with("\"a\" is declared as [1,3], but the inputs make it [" + batch + ",3]"));
  m.g.replace(value_named(m.g, "b"), value_named(m.g, "a"));
  m.g.erase(node_of(m.g, "b"));
  ModelProto saved;
  REQUIRE(saved.ParseFromString(checked(m.file->serialize())));
  CHECK(saved.graph().value_info().empty());
  CHECK(saved.graph().output(0).type().SerializeAsString() == source.graph().input(0).type().SerializeAsString());
}

TEST_CASE("onnx: a Loop's declared shapes count only where its body provably keeps them") {
  const auto [step, expected] = GENERATE(std::pair("Add", "2 3"), std::pair("Concat", "? 3"));
  const model source = shaped("Loop - - x : y", "2 3", "2 3");
  GraphProto& body = add_body(source.node(0), "body", "i c v", "Neg v : w; " + std::string(step) + " v w : o", "c o");
  if (body.node(1).op_type() == "Concat") add_attribute(*body.mutable_node(1), "axis", AttributeProto::INT).set_i(0);
  for (ValueInfoProto* info : {body.mutable_input(0), body.mutable_input(1), body.mutable_output(0)})
    info->clear_type();
  reshape(*body.mutable_input(2), "2 3");
  reshape(*body.mutable_output(1), "? 3");
  add_info(body, "w", "2 3");
  const inferred m(source);
  CHECK(inferred::shape(m.body(), "v") == expected);
  CHECK(inferred::shape(m.body(), "w") == expected);
  CHECK(m["y"] == expected);
}

TEST_CASE("onnx: a Scan's body takes its shapes from the Scan's inputs") {
  const model source = shaped("Scan x x : y", "n 3", "n 3");
  add_attribute(source.node(0), "num_scan_inputs", AttributeProto::INT).set_i(1);
  GraphProto& body = add_body(source.node(0), "body", "state row", "Add state row : o", "o");
  reshape(*body.mutable_input(0), "1 3");
  reshape(*body.mutable_input(1), "3");
  reshape(*body.mutable_output(0), "1 3");
  const inferred m(source);
  CHECK(inferred::shape(m.body(), "state") == "n 3");
  CHECK(inferred::shape(m.body(), "o") == "n 3");
}
