// The adapter for GE against each trap of GE's public API, and what it costs in calls.
#include "support/catch.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <npufuse/rewrite/conformance.hpp>

#include "live.hpp"

namespace {

using namespace live_ge;
using support::ge_data;
using support::ge_dump;
using support::ge_node;
using support::ge_port;

const ge_port matrix{"DT_FLOAT", {2, 8}};

/// `x`, then the nodes, then a NetOutput.
ge_dump between(std::vector<ge_node> nodes, const lines& outputs = {"y:0"}) {
  nodes.insert(nodes.begin(), ge_data("x", matrix));
  nodes.push_back({"out", "NetOutput", outputs});
  return {nodes};
}
ge_node unary(const std::string& name, const std::string& type, const std::string& input) {
  return {name, type, {input + ":0"}, {matrix}};
}
ge_dump negated_twice() { return between({unary("a", "Neg", "x"), unary("y", "Neg", "a")}); }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  REQUIRE(text.find(from) != std::string::npos);
  return text.replace(text.find(from), from.size(), to);
}

std::size_t apply_rules(nf::live_ge_graph& live, const std::string& rules) {
  const auto loaded = nf::load_rules(rules);
  if (!loaded) FAIL(loaded.error());
  return nf::rewrite(live.graph(), *loaded).applied();
}

/// Gives the number of rewrites.
std::size_t rewrite_live(const ge::Graph& graph, const std::string& rules, const nf::live_ge_options& options = {}) {
  nf::live_ge_graph live = read(graph, options);
  const std::size_t applied = apply_rules(live, rules);
  commit(live);
  return applied;
}

/// The lines about one node that start so.
lines about(const ge::Graph& graph, const std::string& name, const std::string& start) {
  const ge_double::description nodes = ge_double::describe(graph);
  REQUIRE(nodes.count(name) == 1);
  lines found = nodes.find(name)->second;
  std::erase_if(found, [&](const std::string& line) { return !line.starts_with(start); });
  return found;
}

nf::ir::node node_named(const nf::ir::graph& g, const std::string& name) {
  for (const nf::ir::node n : g.nodes()) {
    if (g.name(n) == name) return n;
  }
  FAIL("no node is named " << name);
  return {};
}

const std::string to_abs = "R: Neg(Neg(x)) => Abs(x);";

}  // namespace

TEST_CASE("a live GE graph passes the conformance check, whose edits reach GE") {
  const ge::GraphPtr graph = load(support::workspace().read(NPUFUSE_TEST_DATA "/ge/softmax_grad_readers.txt"));
  const std::size_t size = graph->GetDirectNode().size();
  nf::live_ge_graph live = read(*graph);
  for (const nf::broken_promise& fault : nf::check_reading(live.graph(), {"Mul", "Sub"})) FAIL(nf::to_string(fault));
  for (const nf::broken_promise& fault : nf::check_editing(live.graph(), "Mul")) FAIL(nf::to_string(fault));
  commit(live);
  CHECK(ge_double::take_usage().edits != 0);
  CHECK(graph->GetDirectNode().size() >= size);
  check_is_sound(*graph);
  CHECK(live.commit().error().message.starts_with("the edits have already been committed"));
}

TEST_CASE("the adapter's calls to GE grow with the nodes and edges, however many readers a value has") {
  const auto calls = [](int count) {
    std::vector<ge_node> nodes;
    lines outputs;
    for (int i = 0; i < count; ++i) {
      const std::string id = std::to_string(i);
      nodes.push_back(unary("i" + id, "Identity", "x"));
      nodes.push_back(unary("s" + id, "Sigmoid", "i" + id));
      nodes.push_back({"y" + id, "Mul", {"i" + id + ":0", "s" + id + ":0", "x:-1"}, {matrix}});
      outputs.push_back("y" + id + ":0");
    }
    const ge::GraphPtr graph = load(between(nodes, outputs).native_for_loader());
    run_shipped_passes(*graph);
    const ge_double::usage used = ge_double::take_usage();
    CHECK(used.errors == 0);
    CHECK(std::ssize(graph->GetDirectNode()) == count + 2);
    return used.calls;
  };
  const std::size_t small = calls(50);
  const std::size_t medium = calls(100);
  CHECK(calls(200) - medium <= 2 * (medium - small));
  CHECK(medium - small <= 20 * 50 * (3 + 6));  // for each node and edge
}

TEST_CASE("a large constant of a live GE graph is copied only when it is read, and then once") {
  const std::vector<double> numbers(8 * 4096, 0.5);
  const ge_node weights{"w",
                        "Const",
                        {},
                        {{"DT_FLOAT", {8, 4096}}},
                        {{"value", nf::tensor::from_numbers(nf::element_type::float32, {8, 4096}, numbers)}}};
  const ge::GraphPtr graph =
      load(between({weights, {"y", "MatMul", {"x:0", "w:0"}, {{"DT_FLOAT", {2, 4096}}}}}).native());
  run_shipped_passes(*graph);
  CHECK(ge_double::take_usage().copied_tensor_bytes == 0);
  CHECK(about(*graph, "out", "input 0 reads") != lines{"input 0 reads y:0"});

  const nf::live_ge_graph live = read(*graph);
  const nf::tensor* const constant = live.graph().constant_of({node_named(live.graph(), "w").id});
  CHECK(constant->numbers() == numbers);
  CHECK(constant->number_at(9) == 0.5);
  CHECK(ge_double::take_usage().copied_tensor_bytes == 4 * numbers.size());
}

TEST_CASE("the adapter finds inputs after any run of holes, and those whose descriptor is invalid") {
  ge_node wide{"y", "Custom", lines(40, ""), {matrix}};
  wide.inputs.back() = "a:0";
  for (std::size_t i = 0; i < 40; ++i) wide.own_inputs[i] = {"DT_UNDEFINED", {}, "FORMAT_RESERVED"};
  const ge::GraphPtr graph = load(between({unary("a", "Identity", "x"), wide}).native());
  CHECK(graph->GetDirectNode()[2].GetInputsSize() == 0);
  run_shipped_passes(*graph);
  CHECK(ge_double::take_usage().errors == 0);
  CHECK(about(*graph, "y", "input 39 reads") == lines{"input 39 reads x:0"});
}

TEST_CASE("the adapter tells an unknown rank from a scalar, and keeps dtypes and sub-formats") {
  const auto [port, expected] = GENERATE(Catch::Generators::table<ge_port, std::string>(
      {{{"DT_FLOAT", {-2}}, "dtype 0 [-2] format 2 from [-2] format 2"},
       {{"DT_FLOAT16", {}}, "dtype 1 [] format 2 from [] format 2"},
       {{"DT_QINT8", {-1, 3}}, "dtype 18 [-1,3] format 2 from [-1,3] format 2"},
       {{"DT_FLOAT16", {1, 1, 16, 16}, "FRACTAL_Z", "NCHW", {{4, 1, 1, 1}}},
        "dtype 1 [1,1,16,16] format 1028 from [4,1,1,1] format 0"}}));
  const ge::GraphPtr graph = load(ge_dump{
      {ge_data("x", port), {"a", "Neg", {"x:0"}, {port}}, {"y", "Neg", {"a:0"}, {port}}, {"out", "NetOutput", {"y:0"}}}}
                                      .native());
  for (ge::GNode node : graph->GetDirectNode()) {
    ge::TensorDesc given;
    if (node.GetOutputsSize() == 0 || node.GetOutputDesc(0, given) != ge::GRAPH_SUCCESS) continue;
    given.SetOriginShape(ge::Shape(port.origin_shape.value_or(port.shape)));
    if (port.layout == "FRACTAL_Z")
      given.SetFormat(static_cast<ge::Format>(ge::GetFormatFromSub(ge::FORMAT_FRACTAL_Z, 4)));
    node.UpdateOutputDesc(0, given);
  }
  REQUIRE(rewrite_live(*graph, to_abs) == 1);
  CHECK(about(*graph, "y_Abs", "input 0 is") == lines{"input 0 is " + expected});
  CHECK(about(*graph, "y_Abs", "output 0 is") == lines{"output 0 is " + expected});
}

TEST_CASE("the adapter makes up no origin shape for a packed tensor that has none") {
  const ge_port packed{"DT_FLOAT16", {1, 1, 4, 4, 16}, "NC1HWC0", "NCHW", std::vector<std::int64_t>{}};
  const ge::GraphPtr graph = load(ge_dump{
      {ge_data("x", packed),
       {"a", "Neg", {"x:0"}, {packed}},
       {"y", "Neg", {"a:0"}, {packed}},
       {"out", "NetOutput", {"y:0"}}}}.native());
  REQUIRE(rewrite_live(*graph, to_abs) == 1);
  CHECK(about(*graph, "y_Abs", "output 0 is") ==
        lines{"output 0 is dtype 1 [1,1,4,4,16] format 3 from unset format 0"});
}

TEST_CASE("the adapter leaves the descriptors of readers alone, and an unchanged graph untouched") {
  const std::string dump =
      replaced(between({unary("a", "Identity", "x"),
                        {"y", "Custom", {"a:0"}, {matrix}, {}, {{0, {"DT_FLOAT", {2, 8}, "NCHW"}}}}})
                   .native(),
               "layout: \"NCHW\"", "layout: \"NCHW\" attr { key: \"own\" value { i: 1 } }");
  const ge::GraphPtr graph = load(dump);
  const lines before = about(*graph, "y", "input 0 ");
  REQUIRE(std::ranges::count(before, "input 0 notes own") == 1);
  run_shipped_passes(*graph);
  lines expected = before;
  std::ranges::replace(expected, "input 0 reads a:0", "input 0 reads x:0");
  CHECK(expected != before);
  CHECK(about(*graph, "y", "input 0 ") == expected);
  ge_double::take_usage();
  run_shipped_passes(*graph);
  CHECK(ge_double::take_usage().edits == 0);
}

TEST_CASE("a new node in GE gets a free name, its provenance, its placement and each control edge once") {
  ge_dump dump = between(
      {unary("y_Abs", "Custom", "x"), unary("a", "Neg", "x"), unary("y", "Neg", "a"), unary("late", "Custom", "x")});
  for (ge_node* const node : {&dump.nodes[2], &dump.nodes[3]}) {
    node->inputs.emplace_back("y_Abs:-1");
    node->attributes = {{"_user_stream_label", "s"}};
    dump.nodes[4].inputs.push_back(node->name + ":-1");
  }
  const ge::GraphPtr graph = load(dump.native());
  std::vector<ge::GNode> nodes = graph->GetDirectNode();
  graph->AddControlEdge(nodes[1], nodes[2]);
  REQUIRE(rewrite_live(*graph, to_abs) == 1);
  check_is_sound(*graph);
  CHECK(about(*graph, "y_Abs_1", "after") == lines{"after y_Abs"});
  CHECK(about(*graph, "late", "after") == lines{"after y_Abs_1"});
  CHECK(about(*graph, "y_Abs_1", "_") ==
        lines{R"(_datadump_original_op_names = ["a","y"])", R"(_npufuse_rule = "R")", R"(_user_stream_label = "s")"});
  CHECK(nodes[3].GetOutputsSize() == 4294967295U);  // what a removed node says
}

TEST_CASE("the adapter keeps nodes that GE protects or places apart, and possible outputs") {
  ge_dump dump = negated_twice();
  std::size_t expected = 0;
  SECTION("protected") {
    dump.nodes[1].attributes = {GENERATE(
        nf::named_attribute{"_cannot_be_deleted", true}, nf::named_attribute{"_do_not_constant_folding", true},
        nf::named_attribute{"no_need_constant_folding", false}, nf::named_attribute{"_is_inserted_by_cann", false})};
  }
  SECTION("not protected") {
    dump.nodes[1].attributes = {{"_cannot_be_deleted", false}};
    expected = 1;
  }
  SECTION("placed apart") {
    dump.nodes[1].attributes = {{"_op_aicore_num", "4"}};
    dump.nodes[2].attributes = {{"_op_aicore_num", "8"}};
  }
  SECTION("unread, with no NetOutput") { dump.nodes.pop_back(); }
  SECTION("read, with no NetOutput") {
    dump.nodes.back() = unary("z", "Sigmoid", "y");
    expected = 1;
  }
  CHECK(rewrite_live(*load(dump.native()), to_abs) == expected);
}

TEST_CASE("the adapter rewrites nested subgraphs, with names that are free in all of them") {
  const auto graph_of = [](const std::string& name, const lines& bodies) {
    ge_dump made{{ge_data(name + "x", matrix),
                  unary(name + "a", "Neg", name + "x"),
                  unary(name + "y", "Neg", name + "a"),
                  {name + "if", "If", {name + "y:0"}, {matrix}, {}, {}, bodies},
                  {name + "out", "NetOutput", {name + "if:0"}}}};
    made.name = name;
    return made;
  };
  ge_dump dump = graph_of("r", {"t", "e"});
  dump.subgraphs = {graph_of("t", {"n"}), graph_of("e", {}), graph_of("n", {})};
  dump.subgraphs[2].nodes.push_back({"ry_Abs", "NoOp"});
  const ge::GraphPtr graph = load(dump.native());
  CHECK(rewrite_live(*graph, to_abs) == 4);
  check_is_sound(*graph);
  CHECK(about(*graph, "rif", "input 0 reads") == lines{"input 0 reads ry_Abs_1:0"});
  for (const std::string name : {"t", "e", "n"})
    CHECK(about(*graph, name + "if", "input 0 reads") == lines{"input 0 reads " + name + "y_Abs:0"});
}

TEST_CASE("the adapter reads the attributes that it is asked for, and hands on each in its own type") {
  const std::string values[][2] = {
      {"i: 3", "3"},
      {"b: true", "true"},
      {"f: 0.5", "0.5f"},
      {"dt: 27", "dtype 27"},
      {"s: \"a\"", "\"a\""},
      {"list { b: true val_type: VT_LIST_BOOL }", "bools[true]"},
      {"list { val_type: VT_LIST_FLOAT }", "floats[]"},
      {"list { i: 1 i: 2 val_type: VT_LIST_INT }", "[1,2]"},
      {"list { s: \"a\" val_type: VT_LIST_STRING }", "[\"a\"]"},
      {"list_list_int { list_list_i { list_i: 1 } }", "list_list_int { list_list_i { list_i: 1 } }"}};
  for (const auto& [written, expected] : values) {
    const std::string dump = replaced(negated_twice().native(), "name: \"y\"",
                                      "name: \"y\" attr { key: \"mine\" value { " + written + " } }");
    for (const bool is_named : {false, true}) {
      const ge::GraphPtr graph = load(dump);
      REQUIRE(rewrite_live(*graph, "R: old = Neg(Neg(x)) => Abs(x){...old};", {is_named ? lines{"mine"} : lines{}}) ==
              1);
      CHECK(about(*graph, "y", "type") == lines{"type Abs"});
      CHECK(about(*graph, "y", "mine") == (is_named ? lines{"mine = " + expected} : lines{}));
      CHECK(about(*graph, "out", "input 0 reads") == lines{"input 0 reads y:0"});
    }
  }
}

TEST_CASE("a rule declines to bring in an op that GE has not registered") {
  const ge::GraphPtr graph = load(negated_twice().native());
  CHECK(rewrite_live(*graph, "R: Neg(Neg(x)) => ge::Unheard(x);") == 0);
  ge_double::define_operator("Heard", {{"x"}, {"y"}});
  CHECK(rewrite_live(*graph, "R: Neg(Neg(x)) => ge::Heard(x);") == 1);
  CHECK(about(*graph, "y_Heard", "input 0 reads") == lines{"input 0 reads x:0"});
}

TEST_CASE("a commit that GE cannot take leaves its graph as it was") {
  ge_dump dump = between({unary("s", "Sigmoid", "x"), unary("a", "Neg", "s"), unary("y", "Neg", "a")});
  dump.nodes[1].attributes = {{"mine", 1}};
  const ge::GraphPtr graph = load(dump.native());
  const ge_double::description before = ge_double::describe(*graph);
  nf::live_ge_graph live = read(*graph, {{"mine"}});
  std::string cause;
  SECTION("other port names") {
    ge_double::define_operator("Add", {{"x2", "x1"}, {"y"}});
    apply_rules(live, "R: Neg(Neg(x)) => Add(Abs(x), x);");
    cause = R"(the op "Add", since it is not registered with "x1" as input 0)";
  }
  SECTION("too few ports") {
    ge_double::define_operator("Unary", {{"x"}, {"y"}});
    apply_rules(live, "R: Neg(Neg(x)) => ge::Unary(Abs(x), x);");
    cause = R"(the op "Unary" with more operands or results than it is registered with)";
  }
  SECTION("an attribute removed") {
    apply_rules(live, to_abs);
    live.graph().set_attribute(node_named(live.graph(), "s"), "mine", {});
    cause = R"(node "s" without its attribute "mine")";
  }
  SECTION("a layout that GE lacks") {
    live.graph().set_type(live.graph().add("Abs", {{node_named(live.graph(), "s").id}}), {{}, nf::dims{2, 8}, "tiled"});
    cause = R"(the layout "tiled")";
  }
  const nf::result<> done = live.commit();
  REQUIRE(!done);
  CHECK(done.error().message == "GE's graph cannot hold " + cause);
  CHECK(ge_double::describe(*graph) == before);
}

TEST_CASE("the adapter refuses the graphs that GE accepts but names cannot describe, or that have no order") {
  const ge::GraphPtr graph = load(negated_twice().native());
  std::vector<ge::GNode> nodes = graph->GetDirectNode();
  std::string cause;
  SECTION("a cycle") {
    REQUIRE(graph->AddControlEdge(nodes[2], nodes[1]) == ge::GRAPH_SUCCESS);
    cause = R"(node "y" is on a cycle through "a")";
  }
  SECTION("a name used twice") {
    graph->AddNodeByOp(ge::OperatorFactory::CreateOperator("a", "Abs"));
    cause = R"(node "a" is defined twice)";
  }
  const auto live = nf::live_ge_graph::read(*graph, support::all_ops());
  REQUIRE(!live);
  CHECK(live.error().message == cause);
}
