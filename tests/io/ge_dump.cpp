#include "support/catch.hpp"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

#include <npufuse/compiled/io.hpp>
#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/ir/validate.hpp>

#include "support/ge_dump.hpp"

namespace {

namespace ir = npufuse::ir;
namespace io = npufuse::io;
using npufuse::dims;
using npufuse::element_type;
using support::ge_const;
using support::ge_data;
using support::ge_dump;
using support::ge_port;
using traits = npufuse::graph_traits<ir::graph>;
using ints = std::vector<std::int64_t>;
using strings = std::vector<std::string>;

std::shared_ptr<const ir::op_set> few_ops() {
  auto ops = std::make_shared<ir::op_set>();
  ops->define({.name = "Neg", .ge_name = "Neg"});
  ops->define({.name = "Div", .ge_name = "RealDiv"});
  ops->define({.name = "Sum", .attributes = {{"keepdims", true, "keep_dims", false}}, .ge_name = "ReduceSum"});
  ops->define({.name = "Conv", .attributes = {{"data_format", "NDHWC"}, {"groups", 1}}, .ge_name = "Conv"});
  ops->define({.name = "Cast"});
  return ops;
}

std::unique_ptr<io::document> read(const std::string& text, bool assume_level_1 = false) {
  REQUIRE(npufuse::compiled::is_ge_dump(text));
  auto dump = npufuse::compiled::read_ge_dump(text, few_ops(), {.assume_level_1 = assume_level_1});
  if (!dump) FAIL(dump.error());
  const auto valid = ir::validate((*dump)->graph());
  if (!valid) FAIL(valid.error());
  return *std::move(dump);
}

std::string written(const io::document& dump) {
  const auto text = dump.serialize();
  if (!text) FAIL(text.error());
  onnx::ModelProto model;
  if (text->starts_with("ir_version")) CHECK(google::protobuf::TextFormat::ParseFromString(*text, &model));
  return *text;
}

/// With single spaces for all layout.
std::string flat(const std::string& text) {
  std::string out;
  for (const char letter : text) {
    const bool blank = letter == ' ' || letter == '\n';
    if (!blank || !out.ends_with(' ')) out += blank ? ' ' : letter;
  }
  return out;
}

bool holds(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  REQUIRE(holds(text, from));
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

ir::node named(const ir::graph& g, const std::string& name) {
  for (const ir::node n : g.nodes()) {
    if (g.name(n) == name) return n;
  }
  FAIL("no node " << name);
  return {};
}

/// Replaces one node as the engine would.
ir::node substitute(ir::graph& g, const std::string& name, const std::string& op, std::vector<ir::value> inputs,
                    const std::vector<npufuse::named_attribute>& attributes = {}) {
  const ir::node old = named(g, name);
  const ir::node made = g.add_node(op, inputs, attributes, 1, old);
  g.record_rewrite(made, "Rule", std::vector{old});
  g.set_type({made.id}, g.type_of({old.id}));
  g.set_name(ir::value{made.id}, g.name(ir::value{old.id}));
  for (const ir::node from : g.control_inputs(old)) g.add_control_edge(from, made);
  g.replace({old.id}, {made.id});
  g.erase(old);
  return made;
}

/// Runs a test once for each spelling.
struct spelling {
  bool is_native;
  std::string operator()(const ge_dump& dump, int level = 1) const {
    return is_native ? dump.native(level) : dump.onnx_style(level);
  }
};

const ge_port& matrix() {
  static const ge_port port{"DT_BF16", {-1, 8}};
  return port;
}

ge_dump sample() {
  return {{ge_data("a:b/x", matrix()),
           ge_const("axes", {-1}),
           {"sum", "ReduceSum", {"a:b/x:0", "axes:0"}, {{"DT_BF16", {-1}}}},
           {"split", "Split", {"", "sum:0", "", "axes:-1"}, {{"DT_UINT1", {-2}}, matrix()}, {{"eps", 0.25}}},
           {"conv", "Conv", {"split:1", "sum:-1"}, {matrix()}, {{"data_format", "NCDHW"}}},
           {"cast", "Cast", {"conv:0"}, {{"DT_FLOAT16", {1, 1, 16, 16}, "FRACTAL_NZ", "ND", ints{2, 8}}}},
           {"out", "NetOutput", {"cast:0"}}},
          {"conv:0"}};
}

}  // namespace

TEST_CASE("both GE dumps read as the same graph, and are written back as they were") {
  const std::string text = spelling{GENERATE(false, true)}(sample());
  const auto dump = read(text);
  CHECK(ir::to_string(dump->graph()) ==
        R"(%0 "a:b/x:0": bfloat16[?,8] ND = Data() named "a:b/x" {index=0} with side effects
%1 "axes:0": int32[1] ND = Const() named "axes" {value=int32[1][-1]}
%2 "sum:0": bfloat16[?] ND = Sum(%0, %1) named "sum" {keepdims=0}
%3 "split:0": other129[*] ND, %4 "split:1": bfloat16[?,8] ND = Split(_, %2) named "split" {eps=0.25} after %1 with side effects
%5 "conv:0": bfloat16[?,8] ND = Conv(%4) named "conv" {data_format="NCDHW"} after %2
%6 "cast:0": float16[1,1,16,16] FRACTAL_NZ from [2,8] ND = ge::Cast(%5) named "cast" with side effects
%7 (no results) = NetOutput(%6) named "out" with side effects
output %5
)");
  CHECK(dump->node_count() == 7);
  CHECK(!dump->lost_data());
  CHECK(flat(written(*dump)) == flat(text));
  CHECK((dump->graph().allows_op("Div") && dump->graph().allows_op("ge::Own") && !dump->graph().allows_op("Cast")));
}

TEST_CASE("what a GE dump level lost is unknown, also after a rewrite") {
  const int level = GENERATE(2, 3);
  const std::string text = sample().onnx_style(level);
  auto dump = read(text);
  CHECK(flat(written(*dump)) == flat(text));
  substitute(dump->graph(), "cast", "Neg", {{named(dump->graph(), "conv").id}}, {{"note", "text"}});
  for (int round = 0; round < 2; ++round, dump = read(written(*dump))) {
    const ir::graph& g = dump->graph();
    CHECK(dump->lost_data());
    CHECK(g.attribute_of(named(g, "conv"), "data_format").is_unknown());
    CHECK(g.attribute_of(named(g, "conv"), "groups").is_unknown() == (level == 3));
    CHECK(g.attribute_of(named(g, "sum"), "keepdims").is_unknown() == (level == 3));
    const npufuse::tensor* const axes = g.constant_of({named(g, "axes").id});
    CHECK((level == 3 ? axes == nullptr : axes->shape() == ints{1} && !axes->bytes()));
    CHECK(g.type_of({named(g, "sum").id}).shape.has_value() == (level == 2));
  }
  const auto trusted = read(text, true);
  CHECK(trusted->graph().attribute_of(named(trusted->graph(), "conv"), "data_format") == "NDHWC");
  CHECK(read(sample().native(level))->lost_data());
}

TEST_CASE("a new node is written with GE's names, descriptors, edges and provenance") {
  const spelling spell{GENERATE(false, true)};
  const auto dump = read(spell(sample()));
  ir::graph& g = dump->graph();
  const ir::value perm =
      g.add_constant(npufuse::tensor::from_integers(element_type::int64, {2}, {1, 0}), named(g, "conv"));
  substitute(g, "conv", "Sum", {{named(g, "split").id}, perm}, {{"list", strings{"\"\n\xff"}}, {"scale", 0.1}});
  g.set_attribute(named(g, "split"), "eps", 0);

  const std::string text = written(*dump);
  CHECK((holds(text, "keep_dims") && !holds(text, "keepdims") && !holds(text, "\"conv:0\"")));
  CHECK(holds(text, spell.is_native ? "dtype: DT_BF16" : "DT_BFLOAT16"));
  if (!spell.is_native) CHECK((holds(text, "output: \"split:0\"") && !holds(text, "output: \"split:1\"")));
  const auto again = read(text);
  const ir::graph& h = again->graph();
  const ir::node made = named(h, "conv_ReduceSum");
  CHECK(h.op_name(made) == "Sum");
  CHECK(h.attribute_of(made, "keepdims") == true);  // our default, which is not GE's
  CHECK(h.attribute_of(made, "scale") == 0.1);
  CHECK(h.attribute_of(made, "list") == strings{"\"\n\xff"});
  CHECK(h.attribute_of(made, "_datadump_original_op_names") == strings{"conv"});
  CHECK(h.attribute_of(named(h, "split"), "eps").as_int() == 0);
  CHECK(h.type_of({made.id}) == npufuse::tensor_type{element_type::bfloat16, dims{-1, 8}, "ND"});
  CHECK(h.inputs(made)[0] == ir::value{named(h, "split").id});
  CHECK(h.constant_of(h.inputs(made)[1])->integers() == ints{1, 0});
  CHECK(std::ranges::equal(h.control_inputs(made), std::vector{named(h, "sum")}));
  CHECK(h.outputs()[0] == ir::value{made.id});
  CHECK(again->node_count() == 8);
  CHECK(written(*again) == text);

  substitute(g, "cast", "Cast", {perm});
  CHECK(holds(dump->serialize().error().message, "cannot store the op \"Cast\""));
}

TEST_CASE("new GE names are unique and bounded") {
  const std::string stem(500, 'n');
  const auto dump = read(ge_dump{
      {ge_data("x", matrix()), {"1" + stem, "Neg", {"x:0"}, {matrix()}}, {"2" + stem, "Neg", {"x:0"}, {matrix()}}}}
                             .native());
  for (const char* start : {"1", "2"}) substitute(dump->graph(), start + stem, "Neg", {{named(dump->graph(), "x").id}});
  const auto again = read(written(*dump));
  const std::string bounded = std::string(196, 'n') + "_Neg";
  CHECK(named(again->graph(), bounded) != named(again->graph(), bounded + "_1"));
  CHECK(again->graph().outputs().size() == 2);  // with no NetOutput, what nothing reads is kept
}

TEST_CASE("a reader's own descriptor refines the value, or is kept apart where it conflicts") {
  const auto port = [](const char* layout) { return ge_port{"DT_FLOAT", {1, 2, 3, 4, 5}, layout}; };
  const std::string text =
      spelling{GENERATE(false, true)}({{ge_data("w", port("ND")),
                                        {"first", "Neg", {"w:0"}, {port("ND")}, {}, {{0, port("DHWCN")}}},
                                        {"second", "Neg", {"w:0"}, {port("ND")}, {}, {{0, port("NCDHW")}}}}});
  auto dump = read(text);
  const auto seen_by = [&](const char* name) { return dump->graph().inputs(named(dump->graph(), name))[0]; };
  CHECK(dump->graph().type_of(seen_by("first")).format == "DHWCN");
  CHECK(dump->graph().type_of(seen_by("second")).format == "NCDHW");
  CHECK(dump->node_count() == 3);
  CHECK(flat(written(*dump)) == flat(text));

  substitute(dump->graph(), "second", "Div", {seen_by("second")});
  dump->graph().set_type({named(dump->graph(), "first").id}, {element_type::int8, dims{7}});
  dump = read(written(*dump));
  CHECK(dump->graph().type_of(seen_by("second_RealDiv")).format == "NCDHW");
  CHECK(to_string(dump->graph().type_of({named(dump->graph(), "first").id})) == "int8[7] ND");
}

TEST_CASE("before GE's inference an empty shape is unknown, and after it a scalar") {
  const bool inferred = GENERATE(false, true);
  const auto dump = read(ge_dump{{ge_data("x", matrix()),
                                  ge_data("k", {}, 1),
                                  {"a", "Neg", {"x:0"}, {inferred ? matrix() : ge_port{}}},
                                  {"c", "Neg", {"x:0"}, {ge_port{}}},
                                  {"b", "Neg", {"k:0"}, {ge_port{}}}}}
                             .onnx_style());
  const ir::graph& g = dump->graph();
  CHECK(to_string(g.type_of({named(g, "k").id})) == "float32[] ND");
  CHECK(to_string(g.type_of({named(g, "b").id})) == (inferred ? "float32[] ND" : "?[*]"));
  CHECK(to_string(g.type_of({named(g, "c").id})) == "?[*]");

  // A shape that a rule brought in is no sign that GE has inferred the others.
  const ir::node made = substitute(dump->graph(), "c", "Neg", {{named(g, "x").id}});
  dump->graph().set_type({made.id}, g.type_of({named(g, "x").id}));
  const auto again = read(written(*dump));
  CHECK(again->graph().type_of({named(again->graph(), "b").id}).shape.has_value() == inferred);
}

TEST_CASE("GE subgraphs are bodies, and rewrites in them are saved") {
  const spelling spell{GENERATE(false, true)};
  const ge_dump inner{
      {ge_data("in", matrix()), {"neg", "Neg", {"in:0"}, {matrix()}}, {"ret", "NetOutput", {"neg:0"}}}, {}, "then"};
  const ge_dump outer{
      {ge_data("x", matrix()), {"if", "If", {"x:0"}, {matrix()}, {}, {}, {"then", "then", ""}}}, {}, "root", {inner}};
  auto dump = read(spell(outer));
  const auto body = [&]() -> ir::graph& { return *dump->graph().bodies().begin()->second.at(0); };
  CHECK(flat(written(*dump)) == flat(spell(outer)));
  CHECK((body().holder() == named(dump->graph(), "if")) == spell.is_native);
  substitute(body(), "neg", "Div", {{named(body(), "in").id}});
  dump = read(written(*dump));
  CHECK(body().op_name(named(body(), "neg_RealDiv")) == "Div");
  CHECK(dump->node_count() == 5);
}

TEST_CASE("GE nodes that disagree on placement cannot be merged") {
  const auto neg = [](const char* name, int cores) {
    return support::ge_node{name, "Neg", {"x:0"}, {matrix()}, {{"_op_aicore_num", cores}}};
  };
  const auto dump = read(ge_dump{{ge_data("x", matrix()), neg("a", 4), neg("b", 4), neg("c", 8)}}.native());
  const ir::graph& g = dump->graph();
  CHECK(traits::can_merge(g, std::vector{named(g, "a"), named(g, "b")}));
  CHECK(!traits::can_merge(g, std::vector{named(g, "a"), named(g, "c")}));
}

TEST_CASE("a long GE dump in reverse order is read without recursion, and keeps its order") {
  std::string text = "graph { ";
  for (int i = 20000; i > 0; --i) {
    text += "op { name: \"" + std::to_string(i) + "\" type: \"Neg\" input: \"" + std::to_string(i - 1) + ":0\" } ";
  }
  text += R"(op { name: "0" type: "Data" } } )";
  CHECK((flat(written(*read(text))) == text));
}

TEST_CASE("a GE dump as people save it gives the same result") {
  const std::string clean = written(*read(spelling{GENERATE(false, true)}(sample())));
  for (const std::string& text :
       {"\xef\xbb\xbf" + clean, replaced(clean, "\n", "\r\n"), "# note\n\n" + clean + "\n\n \n",
        replaced(clean, "\\377", "\\xff"), replaced(clean, " {\n", ": {\t")}) {
    CHECK(written(*read(text)) == clean);
  }
  const auto accented = read(replaced(clean, "\"out\"", "\"\xe5\x87\xba\""));
  CHECK(holds(written(*accented), R"("\345\207\272")"));
}

TEST_CASE("lists, JSON descriptors and unknown fields of a GE dump are read and carried") {
  const auto dump = read(R"(graph { future { deep: [1, -2.5e3, WORD] } node { op_type: 'ge:Data' name: "x"
      attribute { name: "output_desc_0" type: STRING s: '{"dtype":"DT_INT8","shape":[2,3],"layout":"ND","own":1}' }
      attribute { name: "perm" ints: [0x10, -1] } attribute { name: "low" f: -inf type: FLOAT } } })");
  ir::graph& g = dump->graph();
  const ir::node x = named(g, "x");
  CHECK(to_string(g.type_of({x.id})) == "int8[2,3] ND");
  CHECK(g.attribute_of(x, "perm") == ints{16, -1});
  CHECK(to_string(g.attribute_of(x, "low")) == "-inf");
  g.set_type({x.id}, {element_type::int8, dims{6}});
  const std::string text = flat(written(*dump));
  CHECK(holds(text, "future { deep: 1 deep: -2.5e3 deep: WORD }"));
  CHECK(holds(text, R"(\"own\":1,\"shape\":[6])"));
}

TEST_CASE("a malformed GE dump is refused with the line and the cause") {
  const std::string good = spelling{GENERATE(false, true)}(sample());
  const bool is_native = good.starts_with("graph");
  const auto with_dim = [&](const std::string& to) { return replaced(good, ": 8 ", to); };
  std::string deep;
  while (deep.size() < 100000) deep += "graph { ";
  const std::pair<std::string, std::string> cases[] = {
      {good.substr(0, good.size() - 3), "may be truncated"},
      {good + "}", "expected a field name"},
      {good + "name: \"open\n", "line boundaries"},
      {deep, "nest deeper than the limit of 100"},
      {replaced(good, "input: \"axes:0\"", "input: \"nowhere:0\""), "\"sum\" reads \"nowhere:0\""},
      {replaced(good, "input: \"axes:0\"", "input: \"axes:1\""), "\"sum\" reads \"axes:1\""},
      {replaced(good, "input: \"axes:0\"", "input: \"out:2000000000\""), "port count"},
      {replaced(good, "input: \"axes:0\"", "input: \"cast:-1\""), "is on a cycle"},
      {replaced(good, "input: \"axes:0\"", "input: axes"), "input should be a quoted string"},
      {replaced(good, "name: \"cast\"", "name: \"sum\""), "\"sum\" is defined twice"},
      {replaced(good, "name: \"cast\"", ""), "has no name"},
      {replaced(good, "\\377\\377\\377\\377", "\\377"), "has 1 bytes, which do not fit int32[1]"},
      {with_dim(is_native ? ": 4294967296 dim: 4294967296 " : ": 4294967296 ints: 4294967296 "),
       "] whose dims overflow"},
      {with_dim(": -7 "), "] with a dim below -2"},
      {support::ge_dump{{ge_data("x", {.shape = ints(65, 1)})}}.native(), "of rank 65, above the limit of 64"},
      {sample().onnx_style() + sample().onnx_style(), "a second graph"},
      {with_dim(": 99999999999999999999 "), "64-bit integer"},
      {replaced(good, "0.25", "much"), "should be a number"},
      {"ir_version: 8 graph { node { op_type: \"Relu\" } }", "not a GE dump"},
      {R"(graph { node { op_type: "ge:A" attribute { name: "input_desc_nums" i: 999999999 } } })", "port count"},
      {R"(graph { node { op_type: "ge:A" attribute { name: "input_desc_0" s: "{" } } })", "JSON object"},
  };
  for (const auto& [text, cause] : cases) {
    const auto dump = npufuse::compiled::read_ge_dump(text, few_ops());
    const std::string message = dump ? "accepted" : dump.error().message;
    CAPTURE(cause, message);
    CHECK((message.starts_with("line ") && holds(message, cause)));
  }
  CHECK(npufuse::compiled::read_ge_dump("ir_version: 6", nullptr).error().message == "the dump holds no graph");
  for (const char* other : {"", "\x08\x07\x12graph {", "{\"graph\": 1}", "a graph of words"})
    CHECK(!npufuse::compiled::is_ge_dump(other));
}
