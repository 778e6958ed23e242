// The adapter must leave GE with the graph that GE would load from the rewritten dump.
#include "support/catch.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <npufuse/compiled/detail/ascend_passes.hpp>

#include "live.hpp"
#include "support/catalogue_cases.hpp"

namespace {

using namespace live_ge;

/// All but what only a file holds: its level, and the attributes of the descriptors that new nodes copy.
lines facts_of(const ge::Graph& graph) {
  lines all;
  for (const auto& [name, node] : ge_double::describe(graph)) {
    for (const std::string& line : node) {
      if (line.find(" notes ") == std::string::npos && !line.starts_with("_npufuse_dump_level"))
        all.push_back(name + ": " + line);
    }
  }
  std::ranges::sort(all);
  return all;
}

void check_same(const ge::Graph& graph, const std::string& dump) {
  check_is_sound(graph);
  const lines live = facts_of(graph);
  const lines saved = facts_of(*load(dump));
  lines only_live;
  lines only_saved;
  std::ranges::set_difference(live, saved, std::back_inserter(only_live));
  std::ranges::set_difference(saved, live, std::back_inserter(only_saved));
  CHECK(only_live == only_saved);  // so both are empty
}

/// The dump of a graph in the notation of `graph_text`, after shape inference.
std::string dump_of(const std::string& text) {
  support::graph_text given(text);
  nf::compiled::infer_types(given.g);
  const auto dump = ge_saved_dump::read("graph { name: \"root\" }");
  nf::ir::graph& g = dump->graph();
  std::map<nf::ir::value, nf::ir::value> values{{{}, {}}};
  std::map<nf::ir::node, nf::ir::node> nodes;
  for (const nf::ir::value input : given.g.inputs())
    g.set_type(values[input] = g.add("ge::Data", {}), given.g.type_of(input));
  for (const nf::ir::node n : given.g.nodes()) {
    std::vector<nf::ir::value> inputs;
    for (const nf::ir::value input : given.g.inputs(n)) inputs.push_back(values.at(input));
    const std::string& op = given.g.op_name(n);
    const bool has_ge_name = !nf::detail::ge_type_name(g.ops().get(), op).empty();
    const std::size_t results = op == "NetOutput" ? 0 : given.g.outputs(n).size();
    nodes[n] = g.add_node(has_ge_name ? op : "ge::" + op, inputs, given.g.attributes(n), results);
    for (std::size_t i = 0; i < results; ++i)
      g.set_type(values[given.g.outputs(n)[i]] = g.outputs(nodes[n])[i], given.g.type_of(given.g.outputs(n)[i]));
    for (const nf::ir::node earlier : given.g.control_inputs(n)) g.add_control_edge(nodes.at(earlier), nodes[n]);
  }
  if (given.g.op_name(given.last) != "NetOutput") {
    std::vector<nf::ir::value> outputs;
    for (const nf::ir::value output : given.g.outputs()) outputs.push_back(values.at(output));
    g.add_node("ge::NetOutput", outputs, {}, 0);
  }
  return ge_saved_dump::saved(*dump);
}

}  // namespace

TEST_CASE("the adapter for GE gives what the driver gives, on graphs that GE wrote") {
  const std::string name = GENERATE("llm_block.txt", "llm_near_misses.txt", "softmax_grad_readers.txt",
                                    "identity_fanout.txt", "conv3d_filter_layout.txt");
  const std::string soc = GENERATE("Ascend950", "Ascend910B3", "Ascend910_9391");
  INFO(name << " on " << soc);
  const support::workspace folder;
  const std::string path = NPUFUSE_TEST_DATA "/ge/" + name;
  REQUIRE(folder.run({path, "-o", "out", "--soc", soc}).status == 0);

  const ge::GraphPtr graph = load(folder.read(path));
  run_shipped_passes(*graph, soc);
  const ge_double::usage used = ge_double::take_usage();
  CHECK(used.errors == 0);
  CHECK((used.edits != 0) == (folder.read("out") != folder.read(path)));
  check_same(*graph, folder.read("out"));
}

TEST_CASE("the adapter for GE gives what a dump gives, on every case of CANN's passes") {
  std::set<std::string> applied;
  for (const support::catalogue_case& one : support::catalogue_cases()) {
    const std::string text = dump_of(one.graph);
    for (const bool as_cann : {false, true}) {
      if (as_cann && one.line[0] != '!' && one.line[0] != '~') continue;
      INFO(one.pass << ": " << one.line << (as_cann ? ", as CANN" : ""));
      const nf::ascend::settings target{.soc = *nf::ascend::parse_soc(one.soc), .cann_compatible = as_cann};
      const auto run = [&](nf::ir::graph& g) {  // its own pass first, which another might forestall
        const auto is_own = [&](const nf::pass_info& pass) { return pass.name == one.pass; };
        const std::size_t count = shipped_passes().run(g, target, {.enabled = is_own}).passes.at(0).applied;
        shipped_passes().run(g, target);
        return count;
      };
      const auto dump = ge_saved_dump::read(text);
      run(dump->graph());

      const ge::GraphPtr graph = load(text);
      nf::live_ge_graph live = read(*graph);
      if (run(live.graph()) != 0) applied.insert(one.pass);
      commit(live);
      CHECK(ge_double::take_usage().errors == 0);
      check_same(*graph, ge_saved_dump::saved(*dump));
    }
  }
  CHECK(applied.size() == nf::detail::catalogue_facts().size());
}

TEST_CASE("the portable fusions make GE's ops in a live graph") {
  const auto [type, text] = GENERATE(Catch::Generators::table<std::string, std::string>(
      {{"Swish", "x = f32[2,8]; s = Sigmoid x; y = Mul x s; NetOutput y"},
       {"Gelu",
        "x = f32[2,8]; a = Div x f32[]=1.4142135; e = Erf a; p = Add e f32[]=1; m = Mul x p; y = Mul m f32[]=0.5; "
        "NetOutput y"},
       {"RmsNorm",
        "x = f32[2,8]; s = Square x; m = ReduceMean s i32[1]=-1 keepdims=1; e = Add m f32[]=0.00001; r = Rsqrt e; "
        "n = Mul x r; y = Mul n f32[8]; NetOutput y"}}));
  const std::string dump = dump_of(text);
  const ge::GraphPtr graph = load(dump);
  run_shipped_passes(*graph);
  CHECK(std::ranges::count_if(facts_of(*graph), [wanted = ": type " + type](const std::string& fact) {
          return fact.ends_with(wanted);
        }) == 1);
  check_same(*graph, ge_saved_dump::optimised(dump));
}

TEST_CASE("an update that connects or cuts an optional input also sets its descriptor") {
  const std::string text = dump_of(
      "a = f16[2,4]; b = f16[4,8]; c = f16[8]; d = i8[8]; y = MatMulV2 a b _ d; z = MatMulV2 a b c d; NetOutput y z");
  const auto swap_biases = [](nf::ir::graph& g) {
    std::vector<nf::ir::node> products;
    for (const nf::ir::node n : g.nodes_with_op(g.find_symbol("MatMulV2"))) products.push_back(n);
    g.set_input(products.at(0), 2, g.inputs(products.at(1))[2]);
    g.set_input(products.at(1), 2, {});
  };
  const auto dump = ge_saved_dump::read(text);
  swap_biases(dump->graph());
  const ge::GraphPtr graph = load(text);
  nf::live_ge_graph live = read(*graph);
  swap_biases(live.graph());
  commit(live);
  const lines facts = facts_of(*graph);
  CHECK(std::ranges::count(facts, "MatMulV2: input 2 is dtype 1 [8] format 2 from [8] format 2") == 1);
  CHECK(std::ranges::count(facts, "MatMulV2_1: input 2 is invalid") == 1);
  check_same(*graph, ge_saved_dump::saved(*dump));
}
