// What GE's loader makes of the dumps that the shipped passes, and other rules, have rewritten.
#include "support/catch.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "io/ge_saved_dump.hpp"

namespace {

using namespace ge_saved_dump;
using npufuse::attribute;
using npufuse::named_attribute;
using support::ge_const;
using support::ge_data;
using support::ge_dump;
using support::ge_port;
using ints = std::vector<std::int64_t>;

/// A file that GE's serialiser wrote.
std::string sample(const std::string& name) { return support::workspace().read(NPUFUSE_TEST_DATA "/ge/" + name); }

words sources(const loaded_node& node) { return each(node.inputs, &loaded_port::source); }
words formats(const loaded_node& node) { return each(node.inputs, &loaded_port::format); }
words input_names(const loaded_node& node) { return each(node.inputs, &loaded_port::name); }

words of_type(const loaded_graph& graph, const std::string& type) {
  words names;
  for (const auto& [name, node] : graph.nodes) {
    if (node.type == type) names.push_back(name);
  }
  return names;
}

const loaded_node& only(const loaded_graph& graph, const std::string& type) {
  REQUIRE(of_type(graph, type).size() == 1);
  return graph.at(of_type(graph, type)[0]);
}

ir::node named(const ir::graph& g, const std::string& name) {
  for (const ir::node n : g.nodes()) {
    if (g.name(n) == name) return n;
  }
  FAIL("no node " << name);
  return {};
}

/// Adds a node called `made` at the end, as a rule that replaces `origin` would.
void add(ir::graph& g, const std::string& op, const words& inputs, const std::vector<named_attribute>& attributes = {},
         const std::string& origin = "x") {
  std::vector<ir::value> values;
  for (const std::string& name : inputs) values.push_back(name.empty() ? ir::value{} : g.outputs(named(g, name))[0]);
  const ir::node made = g.add_node(op, values, attributes);
  g.record_rewrite(made, "Rule", std::vector{named(g, origin)});
  g.set_name(made, "made");
  g.set_type(g.outputs(made)[0], g.type_of(values.at(0)));
}

ge_port matrix() { return {"DT_FLOAT", {2, 8}}; }
ge_port image(const char* layout) { return {"DT_FLOAT16", {2, 2, 2, 2}, layout}; }

}  // namespace

TEST_CASE("GE's own dumps load whole, and come back byte for byte if nothing changes") {
  for (const char* name : {"conv3d_filter_layout.txt", "identity_fanout.txt", "llm_block.txt",
                           "softmax_grad_readers.txt", "softmax_grad_readers.pbtxt"}) {
    INFO(name);
    const std::string text = sample(name);
    CHECK(load_whole(text).nodes.size() == read(text)->node_count());
    CHECK((saved(*read(text)) == text));
  }
  // GE lists a control edge twice if it was added twice.
  const std::string twice =
      saved(*read(ge_dump{{ge_data("x", matrix()), {"a", "Neg", {"x:0", "x:-1", "x:-1"}, {matrix()}}}}.native()));
  CHECK(twice.find("input: \"x:-1\"\n    input: \"x:-1\"") != std::string::npos);
}

TEST_CASE("the test's loader drops an edge whose peer index is taken, as GE's does") {
  std::string text = ge_dump{{ge_data("x", matrix()), {"a", "Add", {"x:0", "x:0"}, {matrix()}}}}.native_for_loader();
  CHECK(sources(support::load_as_ge(text)[0].at("a")) == words{"x:0", "x:0"});
  text.replace(text.find("i: 1 i: 0"), 4, "i: 0");
  CHECK(sources(support::load_as_ge(text)[0].at("a")) == words{"x:0", ""});
  CHECK(support::load_as_ge(text)[0].dropped_edges == 1);
}

TEST_CASE("GE loads every edge after the clean-up passes, and its protected nodes stay") {
  const loaded_graph before = load_whole(sample("identity_fanout.txt"));
  const loaded_graph after = load_whole(optimised(sample("identity_fanout.txt")));
  CHECK(of_type(after, "Identity") == words{"kept_cannot_be_deleted", "kept_inserted", "kept_no_folding_false"});
  CHECK(of_type(after, "Add") == words{"kept_do_not_fold", "kept_no_folding"});
  for (const auto& [name, node] : before.nodes) {
    if (!name.starts_with("kept_")) continue;
    CHECK(after.at(name).attributes == node.attributes);
    CHECK(after.readers.at(name + ":0") == before.readers.at(name + ":0"));
  }
  CHECK(after.readers.at("x:0") == words{"direct", "neg", "abs", "exp"});
  // The readers that were there keep their order, which is not the file's.
  CHECK(after.readers.at("direct:0") ==
        words{"kept_cannot_be_deleted", "kept_no_folding_false", "kept_inserted", "out", "after_unmarked"});
  CHECK(sources(after.at("use_folded")) == words{"n:0", "folded_Const:0"});
  CHECK(after.at("folded_Const").declared == before.at("u").declared);
}

TEST_CASE("a protected GE node is not removed, folded, fused or decomposed") {
  const bool native = GENERATE(false, true);
  const auto [mark, protects] = GENERATE(table<named_attribute, bool>({{{"_cannot_be_deleted", true}, true},
                                                                       {{"_cannot_be_deleted", false}, false},
                                                                       {{"_do_not_constant_folding", true}, true},
                                                                       {{"_do_not_constant_folding", false}, false},
                                                                       {{"no_need_constant_folding", false}, true},
                                                                       {{"_is_inserted_by_cann", false}, true}}));
  CAPTURE(native, mark.name, protects);
  ge_dump dump{{ge_data("x", matrix()),
                ge_const("axes", {-1}),
                ge_const("unread", {1}),
                {"copy", "Identity", {"x:0"}, {matrix()}},
                {"dead", "Neg", {"x:0"}, {matrix()}},
                {"fixed", "Neg", {"axes:0"}, {{"DT_INT32", {1}}}},
                {"erfc", "Erfc", {"copy:0"}, {matrix()}},
                {"mul", "Mul", {"x:0", "x:0"}, {matrix()}},
                {"sum", "ReduceSum", {"mul:0", "axes:0"}, {{"DT_FLOAT", {2, 1}}}, {{"keep_dims", true}}},
                {"sub", "Sub", {"x:0", "sum:0"}, {matrix()}},
                {"scaled", "Mul", {"x:0", "x:0"}, {matrix()}},
                {"root", "Mul", {"scaled:0", "sub:0"}, {matrix()}},
                {"out", "NetOutput", {"fixed:0", "erfc:0", "root:0"}}}};
  const std::set<std::string> marked{"unread", "copy", "dead", "fixed", "erfc", "sub"};
  for (support::ge_node& node : dump.nodes) {
    if (marked.contains(node.name)) node.attributes.push_back(mark);
  }
  const loaded_graph after = load_whole(optimised(text_of(dump, native), {"--backend", "triton"}));
  for (const std::string& name : marked) CHECK(after.nodes.contains(name) == protects);
  if (protects) CHECK(after.nodes.size() == dump.nodes.size());
}

TEST_CASE("GE loads fused softmax gradients with their edges, ports and attributes") {
  const bool native = GENERATE(false, true);
  const std::string text = sample(native ? "softmax_grad_readers.txt" : "softmax_grad_readers.pbtxt");
  const loaded_graph after = load_whole(
      GENERATE(false, true) ? optimised(text, {"--passes", "SoftmaxGradExtAnyOrderFusionPass"}) : optimised(text));
  CHECK(after.nodes.size() == 21);
  std::size_t control_edges = 0;
  REQUIRE(of_type(after, "SoftmaxGradExt").size() == 2);
  for (const std::string& name : of_type(after, "SoftmaxGradExt")) {
    const loaded_node& fused = after.at(name);
    control_edges += fused.control_inputs.size();
    CHECK(input_names(fused) == words{"grad", "x1", "x2"});
    if (!native) continue;
    CHECK(fused.attributes.at("keep_dims") == "b: true");
    CHECK(fused.declared == std::map<std::string, words>{{"_input_name_key", {"grad", "x1", "x2"}},
                                                         {"_input_name_value", {"0", "1", "2"}},
                                                         {"_ir_attr_names", {"axes", "keep_dims"}},
                                                         {"_ir_inputs_key", {"grad", "x1", "x2"}},
                                                         {"_ir_inputs_value", {"0", "0", "0"}},
                                                         {"_ir_outputs_key", {"y"}},
                                                         {"_ir_outputs_value", {"0"}},
                                                         {"_output_name_key", {"y"}},
                                                         {"_output_name_value", {"0"}}});
  }
  CHECK(control_edges == 1);
}

TEST_CASE("GE reads the layouts of the Conv3D filter pass's nodes") {
  const loaded_graph after = load_whole(optimised(sample("conv3d_filter_layout.txt")));
  const loaded_node& conv = only(after, "Conv3DBackpropFilterV2");
  CHECK(input_names(conv) == words{"x", "filter_size", "out_backprop"});
  CHECK(conv.declared.at("_input_name_key") == words{"filter_size", "out_backprop", "x"});
  CHECK(conv.declared.at("_ir_attr_names") ==
        words{"strides", "pads", "dilations", "groups", "data_format", "enable_hf32"});
  CHECK(formats(conv) == words{"NDHWC", "ND", "NDHWC"});
  CHECK(each(conv.inputs, &loaded_port::origin_format) == formats(conv));
  CHECK(conv.outputs.at(0).format == "NCDHW");
  const loaded_node& transpose = only(after, "Transpose");
  CHECK(input_names(transpose) == words{"x", "perm"});
  CHECK(transpose.outputs.at(0).format == "DHWCN");
  CHECK(after.at("x").outputs.at(0).format == "ND");
}

TEST_CASE("a layout that an Identity hides still guides the Conv3D input pass") {
  const char* const made_as = GENERATE("ND", "NCDHW");
  const ge_port filter{"DT_FLOAT16", {1, 4, 4, 512, 1037}, "DHWCN"};
  const ge_port unlabelled{filter.dtype, filter.shape};
  const ge_dump dump{{ge_data("size", {"DT_INT64", {5}}, 0),
                      ge_data("w", {filter.dtype, filter.shape, made_as}, 1),
                      ge_data("dy", {"DT_FLOAT16", {256, 1, 4, 4, 1037}, "NDHWC"}, 2),
                      {"first", "Identity", {"w:0"}, {unlabelled}},
                      {"second", "Identity", {"first:0"}, {unlabelled}},
                      {"conv",
                       "Conv3DBackpropInput",
                       {"size:0", "second:0", "dy:0"},
                       {{"DT_FLOAT16", {256, 1, 8, 8, 512}, "NDHWC"}},
                       {{"strides", ints{1, 2, 2, 2, 1}}, {"pads", ints(6, 0)}, {"data_format", "NDHWC"}},
                       {{1, filter}}},
                      {"out", "NetOutput", {"conv:0"}}}};
  const loaded_graph after = load_whole(optimised(text_of(dump, GENERATE(false, true))));
  CHECK(of_type(after, "Identity").empty());
  CHECK(input_names(only(after, "Conv3DBackpropInputV2")) == words{"input_size", "filter", "out_backprop"});
  CHECK(after.at("w").outputs.at(0).format == made_as);
  CHECK(sources(after.at("filter_transpose")).at(0) == "w:0");
  CHECK(formats(after.at("filter_transpose")).at(0) == "DHWCN");
}

TEST_CASE("a reader keeps its layout when the Identity before it goes") {
  ge_dump dump{{ge_data("x", image("NCHW")),
                {"relabel", "Identity", {"x:0"}, {image("NHWC")}},
                {"neg", "Neg", {"relabel:0"}, {image("NHWC")}},
                {"out", "NetOutput", {"neg:0", "x:0"}}}};
  const bool native = GENERATE(false, true);
  const loaded_graph after = load_whole(optimised(text_of(dump, native)));
  CHECK(sources(after.at("neg")) == words{"x:0"});
  CHECK(formats(after.at("neg")) == words{"NHWC"});
  CHECK(after.at("neg").inputs.at(0).origin_format == "NHWC");

  // A graph output has no descriptor but its producer's, so there the Identity stays.
  dump.outputs = {"x:0", "relabel:0"};
  CHECK(load_whole(optimised(text_of(dump, native))).outputs == dump.outputs);
}

TEST_CASE("a folded constant keeps the layout of the value that it replaces") {
  const ge_port labelled{"DT_INT32", {2}, "NHWC"};
  const ge_dump dump{{ge_const("k", {1, 2}), {"neg", "Neg", {"k:0"}, {labelled}}, {"out", "NetOutput", {"neg:0"}}}};
  CHECK(only(load_whole(optimised(text_of(dump, GENERATE(false, true)))), "Const").outputs.at(0).format == "NHWC");
}

TEST_CASE("GE loads the decompositions, in a subgraph too") {
  const ge_dump body{{ge_data("in", matrix()),
                      {"a", "Expm1", {"in:0"}, {matrix()}},
                      {"b", "Erf", {"in:0", "a:-1"}, {matrix()}},
                      {"c", "Erfc", {"in:0"}, {matrix()}},
                      {"ret", "NetOutput", {"a:0", "b:0", "c:0", "in:0"}}},
                     {},
                     "body"};
  const ge_dump dump{
      {ge_data("x", matrix()), {"call", "PartitionedCall", {"x:0"}, {matrix()}, {}, {}, {"body"}}}, {}, "root", {body}};
  const std::string text = text_of(dump, GENERATE(false, true));
  const loaded_graph triton = load_whole(optimised(text, {"--backend", "triton"}), 1);
  CHECK(of_type(triton, "Erfc").empty());
  CHECK(triton.at("b").control_inputs.size() == 1);
  CHECK(triton.readers.at("in:0").size() >= 4);
  CHECK(load_whole(optimised(text, {"--backend", "mlir_dvm"}), 1).at("ret").inputs.at(3).source == "in:0");
}

TEST_CASE("a pass that only sets attributes leaves GE's edges as they were") {
  const std::string text = ge_dump{{ge_data("x", matrix()),
                                    {"a", "Add", {"x:0", "x:0"}, {matrix()}, {{"device", "cuda"}}},
                                    {"out", "NetOutput", {"a:0", "x:0"}}}}
                               .native_for_loader();
  const loaded_graph after = load_whole(optimised(text, {"--passes", "TransferToNpuPass"}));
  CHECK(after.at("a").attributes.at("device") == "s: npu");
  CHECK(after.readers == load_whole(text).readers);
}

TEST_CASE("every shipped op that a dump can store names its ports") {
  const auto ops = npufuse::compiled::ops();
  for (const auto& [name, definition] : *ops) {
    if (definition.ge_name.empty() || definition.ge_name.starts_with("Const")) continue;
    INFO(name);
    const auto dump = read(ge_dump{{ge_data("x", matrix())}}.native(), ops);
    add(dump->graph(), name, {"x"});
    const loaded_node made = load_whole(saved(*dump)).at("made");
    for (const ir::attribute_definition& declared : definition.attributes) {
      if (!declared.fallback.is_absent())
        CHECK(made.attributes.contains(declared.ge_name.empty() ? declared.name : declared.ge_name));
    }
  }
}

TEST_CASE("a new GE node has every declared port and attribute, in GE's types") {
  auto ops = std::make_shared<ir::op_set>();
  ops->define({.name = "Own",
               .attributes = {{"scale", 1.5}, {"exact", false}, {"mask", ints{}}},
               .ge_name = "Own",
               .ge_signature = "x1*, gamma, smooth?, beta? -> y, y2, rest* {scale, exact, mask: bools, type: dtype, "
                               "keep: bools, steps: floats}"});
  ops->define({.name = "Malformed", .ge_name = "Malformed", .ge_signature = "x, -> y"});
  ops->define({.name = "Unary", .ge_name = "Unary", .ge_signature = "x -> y"});
  const auto dump = read(ge_dump{{ge_data("x", {"DT_BF16", {2, 8}})}}.native_for_loader(), ops);

  SECTION("where a variadic port takes the operands that are left over") {
    add(dump->graph(), "Own", {"x", "x", "x", "", "x"},
        {{"exact", 1}, {"scale", 2}, {"type", 27}, {"keep", ints{1, 0}}, {"steps", ints{}}});
    const std::string text = saved(*dump);
    const loaded_node made = load_whole(text).at("made");
    CHECK(input_names(made) == words{"x10", "x11", "gamma", "smooth", "beta"});
    CHECK(sources(made) == words{"x:0", "x:0", "x:0", "", "x:0"});
    CHECK(made.declared.at("_opt_input") == words{"beta", "smooth"});
    CHECK(made.declared.at("_ir_inputs_value") == words{"2", "0", "1", "1"});
    CHECK(made.declared.at("_ir_outputs_value") == words{"0", "0", "1"});
    CHECK(each(made.outputs, &loaded_port::name) == words{"y", "y2"});
    CHECK(made.outputs.at(1).shape == words{"1"});
    CHECK(made.outputs.at(0).attributes.at("origin_data_type").flat() == "s: DT_BFLOAT16");
    CHECK(made.attributes.at("scale") == "f: 2");
    CHECK(made.attributes.at("exact") == "b: true");
    CHECK(made.attributes.at("type") == "dt: 27");
    CHECK(made.attributes.at("mask") == "list { val_type: VT_LIST_BOOL }");
    CHECK(made.attributes.at("keep") == "list { b: true b: false val_type: VT_LIST_BOOL }");
    CHECK(made.attributes.at("steps") == "list { val_type: VT_LIST_FLOAT }");
    CHECK(made.attributes.at("__dynamic_input_x1_cnt") == "i: 2");

    // Without the definition, a second node of the type takes its signature from the first.
    const auto again = read(text, std::make_shared<ir::op_set>());
    again->graph().set_name(named(again->graph(), "made"), "first");
    add(again->graph(), "ge::Own", {"x", "x", "", ""},
        {{"type", again->graph().attribute_of(named(again->graph(), "first"), "type")}}, "first");
    const loaded_node second = load_whole(saved(*again)).at("made_1");
    CHECK(input_names(second) == words{"x10", "gamma", "smooth", "beta"});
    CHECK(second.attributes.at("type") == "dt: 27");
  }
  SECTION("or as many as the rule says, and then absent inputs come before the control inputs") {
    add(dump->graph(), "Own", {"x", "x", "x"}, {{"__dynamic_input_x1_cnt", 2}});
    dump->graph().add_control_edge(named(dump->graph(), "x"), named(dump->graph(), "made"));
    const loaded_node made = load_whole(saved(*dump)).at("made");
    CHECK(sources(made) == words{"x:0", "x:0", "x:0", "", ""});
    CHECK(made.control_inputs == std::set<std::string>{"x"});
  }
  SECTION("unless the signature is wrong") {
    const bool malformed = GENERATE(false, true);
    add(dump->graph(), malformed ? "Malformed" : "Unary", {"x", "x"});
    CHECK(dump->serialize().error().message ==
          (malformed
               ? R"(a GE dump cannot store the op "Malformed", which has the malformed signature "x, -> y")"
               : R"(a GE dump cannot store the op "Unary" with more operands or results than its signature "x -> y")"));
  }
}

TEST_CASE("a descriptor that is rewritten loses what has become wrong, and nothing else") {
  std::string text = ge_dump{{ge_data("x", image("NCHW")), {"out", "NetOutput", {"x:0"}}}}.native_for_loader();
  text.insert(text.rfind("device_type"), R"(size: 32 attr { key: "_parent_node_index" value { i: 3 } }
      attr { key: "shape_range" value { list_list_int { } } } )");
  const auto dump = read(text);
  ir::graph& g = dump->graph();
  g.set_type(g.outputs(named(g, "x"))[0], {npufuse::element_type::float16, npufuse::dims{1, 4, 4, 3}, "NHWC"});
  const loaded_graph after = load_whole(saved(*dump));
  const loaded_port& port = after.at("out").inputs.at(0);
  CHECK((after.at("x").outputs.at(0).format == "NHWC" && port.format == "NHWC" && port.origin_format == "NHWC"));
  CHECK(port.origin_shape == words{"1", "4", "4", "3"});
  CHECK((port.attributes.contains("_parent_node_index") && !port.attributes.contains("shape_range")));
  CHECK(saved(*dump).find("size: 32") == std::string::npos);
}

TEST_CASE("a dump that release 1.0 rewrote opens whole, and is repaired when it changes again") {
  const std::string text = sample("conv3d_filter_layout_saved_by_1.0.txt");
  CHECK(formats(only(support::load_as_ge(text)[0], "Conv3DBackpropFilterV2")).at(0) == "ND");
  const auto dump = read(text);
  CHECK((saved(*dump) == text));
  dump->graph().set_attribute(named(dump->graph(), "reader"), "note", 1);
  const loaded_graph after = load_whole(saved(*dump));
  CHECK(formats(only(after, "Conv3DBackpropFilterV2")) == words{"NDHWC", "ND", "NDHWC"});
  CHECK(input_names(only(after, "Transpose")) == words{"x", "perm"});
}
