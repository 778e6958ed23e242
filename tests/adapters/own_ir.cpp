// The example IR, which has no order and no op index, and the conformance check on adapters with one fault each.
#include "support/catch.hpp"

#include <map>
#include <string>
#include <vector>

#include <npufuse/adapters/vocabulary.hpp>
#include <npufuse/ir/traits.hpp>

#include "../../examples/own_ir/adapter.hpp"
#include "hazards.hpp"

namespace nf = npufuse;

namespace {

using sound = nf::graph_traits<calc::sheet>;

struct calculator {
  calc::sheet graph;
  std::vector<calc::cell*> variables{graph.variable("x"), graph.variable("y"), graph.variable("z")};
  calc::cell* last = nullptr;

  explicit calculator(const std::vector<hazards::statement>& statements) {
    std::map<std::string, calc::cell*> cells{{"x", variables[0]}, {"y", variables[1]}, {"z", variables[2]}};
    for (const auto& [name, op, inputs] : statements) {
      std::vector<calc::cell*> operands;
      operands.reserve(inputs.size());
      for (const std::string& input : inputs) operands.push_back(cells.at(input));
      last = cells[name] = graph.make(op == "Out" ? calc::kind::show : sound::find_op(graph, op), operands);
    }
  }

  std::vector<calc::cell*> outputs() const { return last->operands; }
  bool is_valid() const { return last->readers.empty(); }
};

enum class fault {
  none,
  ignores_update,
  wrong_op_name,
  unknown_name,
  wrong_name,
  node_twice,
  no_producer,
  user_once,
  stale_index,
  swaps_inputs,
  keeps_uses,
  keeps_node,
  wrong_constant,
};

struct faulty {
  calc::sheet& sheet;
  fault has;
};

}  // namespace

template <>
struct npufuse::graph_traits<faulty> {
  using node = calc::cell*;
  using value = calc::cell*;
  using op_id = calc::kind;

  static op_id find_op(const faulty& g, std::string_view name) {
    const op_id id = sound::find_op(g.sheet, name);
    if (g.has == fault::unknown_name && id == sound::no_op) return calc::kind::variable;
    return g.has == fault::wrong_name ? sound::no_op : id;
  }
  static op_id op(const faulty& /*g*/, node n) { return n->what; }
  static auto nodes(const faulty& g) {
    std::list<node> all = g.sheet.cells();
    if (g.has == fault::node_twice) all.push_back(all.front());
    return all;
  }
  static auto nodes_with_op(const faulty& g, op_id id) {
    std::list<node> all = nodes(g);
    all.remove_if([&](node n) { return n->what != id; });
    if (g.has == fault::stale_index) all.reverse();
    return all;
  }
  static auto inputs(const faulty& g, node n) { return sound::inputs(g.sheet, n); }
  static auto outputs(const faulty& g, node n) { return sound::outputs(g.sheet, n); }
  static std::optional<node> producer(const faulty& g, value v) {
    return g.has == fault::no_producer && v->operands.empty() ? std::nullopt : std::optional(v);
  }
  static auto users(const faulty& g, value v) {
    std::list<node> all = v->readers;
    if (g.has == fault::user_once) all.unique();
    return all;
  }
  static bool is_output(const faulty& /*g*/, value /*v*/) { return false; }
  static auto constant_of(const faulty& g, value v) { return sound::constant_of(g.sheet, v); }
  static node create(faulty& g, const new_node<node, value>& made) {
    std::vector<value> operands(made.inputs.begin(), made.inputs.end());
    if (g.has == fault::swaps_inputs) std::swap(operands.front(), operands.back());
    return g.sheet.make(find_op(g, made.op), operands);
  }
  static value create_constant(faulty& g, const tensor& constant, const new_node<node, value>& /*made*/) {
    return g.sheet.number(g.has == fault::wrong_constant ? 0 : *constant.number());
  }
  static bool update(faulty& g, node n, const new_node<node, value>& changed) {
    for (std::size_t i = 0; g.has != fault::ignores_update && i < n->operands.size(); ++i) {
      changed.inputs[i]->readers.splice(changed.inputs[i]->readers.end(), n->operands[i]->readers, n->entries[i]);
      n->operands[i] = changed.inputs[i];
    }
    return true;
  }
  static std::string_view op_name(const faulty& g, node /*n*/) { return g.has == fault::wrong_op_name ? "Add" : "Sub"; }
  static void replace(faulty& g, value from, value to) {
    if (g.has != fault::keeps_uses) calc::redirect(from, to);
  }
  static void erase(faulty& g, node n) {
    if (g.has != fault::keeps_node) g.sheet.remove(n);
  }
};

TEST_CASE("the example IR survives the hazards") { hazards::check<calculator>(); }

TEST_CASE("many fusions that each need a cycle search share one order") {
  constexpr int count = 5000;
  std::ostringstream text;
  text << "v0 Neg x;";
  for (int i = 0; i < count; ++i) {
    text << 'm' << i << " Mul v" << i << " y; s" << i << " Sub v" << i << " z; v" << i + 1 << " Add m" << i << " s" << i
         << ';';
  }
  text << "- Out v" << count;
  calculator host(hazards::statements(text.str()));
  CHECK(nf::rewrite(host.graph, hazards::pair).applied() == count);
  CHECK(nf::matches(host.graph, hazards::Mul(hazards::a, hazards::b)).empty());
}

TEST_CASE("the conformance check names the trait and the promise") {
  const auto [has, expected] = GENERATE(table<fault, std::string>({
      {fault::none, ""},
      {fault::unknown_name, "find_op must give an unknown name an id that no node has, but fails at node 4\n"},
      {fault::wrong_name, "find_op must give the id that `op` gives for nodes of that name, but fails at Sub\n"},
      {fault::node_twice, "nodes must give each node once, but fails at node 7\n"},
      {fault::no_producer, "producer must give the node for each of its outputs, but fails at node 4\n"},
      {fault::user_once, "users must give the reader once for each use, but fails at node 2\n"},
      {fault::stale_index,
       "nodes_with_op must give the nodes of that op in the order of `nodes`, but fails at node 4\n"},
      {fault::swaps_inputs, "create must give the node the inputs named, but fails at the first Sub\n"},
      {fault::ignores_update,
       "update must give the node the inputs named, or leave it and return false, but fails at the first Sub\n"},
      {fault::wrong_op_name, "op_name must give a name of the node's op, but fails at the first Sub\n"},
      {fault::keeps_uses, "replace must move every use, but fails at the first Sub\n"},
      {fault::keeps_node, "erase must remove just that node, but fails at the first Sub\n"},
      {fault::wrong_constant,
       "create_constant must return a value that holds the constant, but fails at the first Sub\n"},
  }));
  calculator host(hazards::statements("s Sub x y; m Mul s s; n Neg m; - Out n"));
  const std::string found = hazards::text_of(nf::check_editing(faulty{host.graph, has}, "Sub"));
  CHECK(found == expected);
}

TEST_CASE("the built-in graph passes the conformance check") {
  nf::ir::graph g;
  const auto x = g.add_input("x", {nf::element_type::float32, nf::dims{2, 8}});
  const auto soft = g.add("Softmax", {g.add("Neg", {x})}, {{"axis", 0}});
  g.add_output(soft, "soft");
  g.add_output(g.add("Mul", {soft, g.add_constant(nf::tensor::scalar(nf::element_type::float32, 3))}), "y");
  CHECK(hazards::text_of(nf::check_reading(g, {"Neg", "Mul"})) == hazards::nothing);
  CHECK(hazards::text_of(nf::check_editing(g, "Softmax")) == hazards::nothing);
}

TEST_CASE("a vocabulary translates names and attributes") {
  const nf::vocabulary words{{.name = "Sum",
                              .host = "x.sum",
                              .renamed = {{"axis", "dim"}},
                              .defaults = {{"mode", "wrap"}},
                              .implied = {{"keepdims", 1}}},
                             {"Neg", "x.neg"}};
  CHECK(words.host_name("Neg") == "x.neg");
  CHECK(words.host_name("x.abs") == "x.abs");
  CHECK(words.with({{"Neg", "y.neg"}}).host_name("Neg") == "y.neg");
  CHECK(words.reading_of("x.sum") == words.find("Sum"));
  CHECK(words.with({{"Total", "x.sum"}}).reading_of("x.sum") == nullptr);

  const nf::op_spelling& sum = *words.find("Sum");
  const auto spelled = sum.host_attributes(std::vector<nf::named_attribute>{{"axis", 2}, {"keepdims", true}});
  REQUIRE(spelled);
  CHECK(spelled->size() == 2);
  CHECK(nf::find_attribute(*spelled, "dim").as_int() == 2);
  CHECK(sum.settles("mode", nf::find_attribute(*spelled, "mode")));
  CHECK_FALSE(sum.settles("mode", "saturate"));
  CHECK_FALSE(sum.host_attributes(std::vector<nf::named_attribute>{{"keepdims", 0}}));
}
