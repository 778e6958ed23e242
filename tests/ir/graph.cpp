#include "support/catch.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <npufuse/ir/dot.hpp>
#include <npufuse/ir/graph.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/ir/validate.hpp>

namespace {

namespace ir = npufuse::ir;
using npufuse::dims;
using npufuse::element_type;
using npufuse::tensor;

std::string fault_of(const ir::graph& g) {
  const auto valid = ir::validate(g);
  return valid ? "" : valid.error().message;
}

bool holds(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// A graph with one of everything.
struct sample {
  ir::graph g;
  ir::value x = g.add_input("x", {element_type::float16, dims{g.symbolic_dim("batch"), 8}, "ND"});
  ir::value half = g.add_constant(tensor::scalar(element_type::float32, 0.5));
  ir::node split = g.add_node("Split", std::vector{x, ir::value{}}, {}, 2);
  ir::value product = g.add("Mul", {g.outputs(split)[1], half}, {{"z", "a\nb"}, {"axis", -1}});
  ir::node branch = g.add_node("If", std::vector{x});
  ir::graph* body = &g.add_body(branch, "then");

  sample() {
    body->add_output(body->add("Neg", {body->capture(product)}));
    g.add_control_edge(split, branch);
    g.set_name(branch, "choice");
    g.add_output({branch.id}, "y");
  }
};

/// The same structure, kept in the simplest way.
struct naive_graph {
  struct entry {
    std::string op;
    std::vector<ir::value> inputs;
    std::size_t results;
  };
  std::vector<ir::node> order;
  std::map<ir::node, entry> nodes;
  std::set<std::pair<ir::node, ir::node>> control;
  std::vector<ir::value> inputs;
  std::vector<ir::value> outputs;

  /// What a node at `place` may read.
  std::vector<ir::value> values_before(std::size_t place) const {
    std::vector<ir::value> values = inputs;
    for (std::size_t i = 0; i < place; ++i) {
      for (std::uint32_t k = 0; k < nodes.at(order[i]).results; ++k) values.push_back({order[i].id + k});
    }
    return values;
  }
  std::multiset<ir::node> users(ir::value v) const {
    std::multiset<ir::node> found;
    for (const auto& [n, node] : nodes) {
      for (const ir::value input : node.inputs) {
        if (input == v) found.insert(n);
      }
    }
    return found;
  }
  bool feeds(ir::node from, ir::node to) const {
    return control.contains({from, to}) || std::ranges::any_of(nodes.at(to).inputs, [&](ir::value v) {
             return v.id >= from.id && v.id < from.id + nodes.at(from).results;
           });
  }

  bool describes(const ir::graph& g) const {
    bool same = std::ranges::equal(g.nodes(), order) && std::ranges::equal(g.outputs(), outputs);
    std::set<std::pair<ir::node, ir::node>> edges;
    for (const auto& [n, node] : nodes) {
      same = same && g.op_name(n) == node.op && std::ranges::equal(g.inputs(n), node.inputs) &&
             g.outputs(n).size() == node.results;
      for (const ir::node from : g.control_inputs(n)) edges.emplace(from, n);
    }
    for (const ir::value v : values_before(order.size())) {
      same = same && users(v) == std::multiset<ir::node>(g.users(v).begin(), g.users(v).end());
    }
    return same && edges == control;
  }
};

void edit_at_random(ir::graph& g, naive_graph& model, std::mt19937& random) {
  const auto below = [&](std::size_t bound) { return static_cast<std::size_t>(random() % bound); };
  const std::size_t kind = model.order.size() < 3 ? 0 : below(8);
  const std::size_t place = below(model.order.size() + (kind < 2 ? 1 : 0));
  const auto position = model.order.begin() + static_cast<std::ptrdiff_t>(place);
  const ir::node n = place < model.order.size() ? *position : ir::node{};
  const auto earlier = model.values_before(place);
  const ir::value other = earlier[below(earlier.size())];
  if (kind < 2) {
    naive_graph::entry made{std::string(1, "ABC"[below(3)]), {}, below(4)};
    for (std::size_t i = below(4); i > 0; --i)
      made.inputs.push_back(below(6) ? earlier[below(earlier.size())] : ir::value{});
    model.nodes[*model.order.insert(position, g.add_node(made.op, made.inputs, {}, made.results, n))] = made;
    return;
  }
  auto& node = model.nodes.at(n);
  if (kind == 2 && !node.inputs.empty()) {
    const std::size_t index = below(node.inputs.size());
    g.set_input(n, index, node.inputs[index] = other);
  } else if (kind == 3 && place != 0) {
    const ir::node from = model.order[below(place)];
    g.add_control_edge(from, n);
    model.control.emplace(from, n);
  } else if (kind == 4 && node.results != 0) {
    g.add_output(model.outputs.emplace_back(g.outputs(n)[below(node.results)]));
  } else if (kind == 5 && place != 0 && !model.feeds(position[-1], n)) {
    g.move_before(n, position[-1]);
    std::swap(position[-1], *position);
  } else if (kind >= 6) {
    for (const ir::value from : g.outputs(n)) {
      g.replace(from, other);
      std::ranges::replace(model.outputs, from, other);
      for (auto& entry : model.nodes) std::ranges::replace(entry.second.inputs, from, other);
    }
    if (kind == 6) return;
    g.erase(n);
    model.order.erase(position);
    model.nodes.erase(n);
    std::erase_if(model.control, [&](const auto& edge) { return edge.first == n || edge.second == n; });
  }
}

}  // namespace

TEST_CASE("a graph prints with everything that it holds") {
  const sample s;
  CHECK(fault_of(s.g).empty());
  CHECK(ir::to_string(s.g) == R"(input %0 "x": float16[batch,8] ND
%1: float32[] = Constant() {value=float32[][0.5]}
%2, %3 = Split(%0, _)
%4 = Mul(%3, %1) {axis=-1, z="a\x0ab"}
%5 "y" = If(%0) named "choice" after %2
  body "then" {
    %6 = Neg(%4)
    output %6
  }
output %5
)");
}

TEST_CASE("the printout tells large constants apart, and ignores how a graph was built") {
  const auto printed = [](double last, bool with_detour) {
    ir::graph g;
    if (with_detour) g.erase({g.add("Unused", {}).id});
    g.add_output(g.add_constant(tensor::from_numbers(element_type::float32, {9}, {1, 2, 3, 4, 5, 6, 7, 8, last})));
    return ir::to_string(g);
  };
  CHECK(printed(9, false) == printed(9, true));
  CHECK(printed(9, false) != printed(10, false));
}

TEST_CASE("validate names each kind of fault") {
  const auto after = [](void (*damage)(sample&)) {
    sample s;
    damage(s);
    CHECK(!ir::to_string(s.g).empty());
    return fault_of(s.g);
  };
  CHECK(holds(after([](sample& s) { s.g.erase({s.half.id}); }), "reads a value that was erased"));
  CHECK(holds(after([](sample& s) { s.g.erase(s.split); }), "reads a value that was erased"));
  CHECK(holds(after([](sample& s) { s.g.erase({s.product.id}); }), "If \"choice\" reads a value that was erased"));
  CHECK(holds(after([](sample& s) { s.g.erase(s.branch); }), "output 0 is a value that was erased"));
  CHECK(holds(after([](sample& s) { s.g.set_input(s.split, 0, s.product); }), "defined later"));
  CHECK(holds(after([](sample& s) { s.g.move_before(s.branch, {s.product.id}); }), "defined later"));
  CHECK(holds(after([](sample& s) { s.g.add_control_edge(s.branch, s.split); }), "control edge"));
  CHECK(holds(after([](sample& s) { s.body->erase(*s.body->nodes().begin()); }), "invalid body \"then\": output 0"));
}

TEST_CASE("a body follows the outer value that it reads, until it lets go") {
  sample s;
  const ir::value inner = s.body->capture(s.product);
  s.g.replace(s.product, s.half);
  s.g.erase({s.product.id});
  CHECK(s.body->outer_value(inner) == s.half);
  CHECK(s.body->constant_of(inner)->number() == 0.5);
  CHECK(*s.g.users(s.half).begin() == s.branch);
  s.body->set_input(*s.body->nodes().begin(), 0, s.body->add_input());
  s.body->drop_unused_captures();
  CHECK(s.g.users(s.half).empty());
  CHECK(fault_of(s.g).empty());
  s.body->mark_side_effects(*s.body->nodes().begin());
  CHECK(s.g.has_side_effects(s.branch));
}

TEST_CASE("copied and moved graphs stand alone") {
  auto s = std::make_unique<sample>();
  const std::string before = ir::to_string(s->g);
  ir::graph copy = s->g;
  s->body->add("Abs", {s->body->capture(s->x)});
  s.reset();
  const ir::graph moved = std::move(copy);
  CHECK(ir::to_string(moved) == before);
  CHECK(fault_of(moved).empty());
}

TEST_CASE("the copy of a body has inputs for what the body captures") {
  auto s = std::make_unique<sample>();
  const ir::value inner = s->body->capture(s->x);
  ir::graph& nested = s->body->add_body(s->body->add_node("Loop", {}), "body");
  const ir::value innermost = nested.capture(inner);
  nested.add_output(innermost);
  const std::string whole = ir::to_string(s->g);

  ir::graph copy;
  switch (GENERATE(0, 1, 2)) {
    case 0:
      copy = *s->body;
      break;
    case 1:
      copy = std::move(*s->body);
      break;
    default:
      copy = s->g;
      copy = std::move(*copy.bodies(s->branch)[0]);
  }
  CHECK(ir::to_string(s->g) == whole);
  const ir::graph deepest = nested;
  s.reset();

  CHECK(fault_of(copy).empty());
  CHECK(copy.parent() == nullptr);
  REQUIRE(copy.inputs().size() == 2);
  CHECK(copy.inputs()[1] == inner);
  CHECK(copy.name(inner) == "x");
  CHECK(copy.bodies().begin()->second[0]->outer_value(innermost) == inner);
  CHECK(fault_of(deepest).empty());
  CHECK(deepest.dim_name(deepest.type_of(innermost).shape->front()) == "batch");
}

TEST_CASE("a body that is assigned to stays with its holder, and lets go of what it captured") {
  sample s;
  ir::graph other;
  other.add_output(other.add_constant(tensor::scalar(element_type::float32, 1)));
  *s.body = other;
  CHECK(fault_of(s.g).empty());
  CHECK(s.body->holder() == s.branch);
  CHECK(s.body->role() == "then");
  CHECK(s.g.users(s.product).empty());
}

TEST_CASE("erasing a node beside very many control edges moves at most one of them") {
  ir::graph g;
  const ir::node first = g.add_node("First", {});
  std::vector<ir::node> between;
  while (between.size() < 200) between.push_back(g.add_node("Between", {}));
  const ir::node last = g.add_node("Last", {});
  for (const ir::node n : between) {
    g.add_control_edge(first, n);
    g.add_control_edge(n, last);
    g.add_control_edge(n, last);
  }
  std::shuffle(between.begin(), between.end(), std::mt19937(5));
  while (!between.empty()) {
    const std::vector<ir::node> before(g.control_inputs(last).begin(), g.control_inputs(last).end());
    g.erase(between.back());
    between.pop_back();
    CHECK(std::ranges::is_permutation(g.control_outputs(first), between));
    REQUIRE(std::ranges::is_permutation(g.control_inputs(last), between));
    std::size_t moved = 0;
    for (std::size_t i = 0; i < between.size(); ++i) moved += before[i] != g.control_inputs(last)[i] ? 1U : 0U;
    CHECK((moved <= 1 || between.size() < 32));
  }
  CHECK(fault_of(g).empty());
}

TEST_CASE("attributes fall back to their definition") {
  auto ops = std::make_shared<ir::op_set>();
  ops->define({.name = "Softmax", .attributes = {{"axis", -1}}});
  ir::graph g(ops);
  const ir::node n{g.add("Softmax", {g.add_input()}, {{"axis", 2}}).id};
  CHECK(g.attribute_of(n, "axis").as_int() == 2);
  g.set_attribute(n, "axis", {});
  CHECK(g.attributes(n).empty());
  CHECK(g.attribute_of(n, "axis").as_int() == -1);
  CHECK(g.attribute_of(n, "other").is_absent());
}

TEST_CASE("origins reach through several rewrites") {
  ir::graph g;
  std::vector<ir::node> n;
  while (n.size() < 5) n.push_back(g.add_node("A", {}));
  g.record_rewrite(n[3], "First", std::vector{n[0], n[1]});
  g.record_rewrite(n[4], "Second", std::vector{n[3], n[2]});
  CHECK(g.made_by(n[4]) == "Second");
  CHECK(g.made_by(n[0]).empty());
  CHECK(g.origins(n[4]) == std::vector{n[0], n[1], n[2]});
  CHECK(g.origins(n[0]).empty());
  CHECK(g.nearest_origins(n[4], 4).is_complete);
  CHECK_FALSE(g.nearest_origins(n[4], 3).is_complete);
  CHECK(g.nearest_origins(n[4], 3).nodes == std::vector{n[0], n[2]});
}

TEST_CASE("the order survives many insertions at one place") {
  const bool at_front = GENERATE(false, true);
  ir::graph g;
  ir::node place = g.add_node("A", {});
  for (int i = 0; i < 5000; ++i) {
    const ir::node made = g.add_node("A", {}, {}, 1, place);
    if (at_front) place = made;
  }
  CHECK(fault_of(g).empty());
}

TEST_CASE("random edits agree with a naive model") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    ir::graph g;
    naive_graph model;
    model.inputs = {g.add_input(), g.add_input()};
    for (int step = 0; step < 120; ++step) {
      CAPTURE(seed, step);
      edit_at_random(g, model, random);
      REQUIRE(fault_of(g).empty());
      REQUIRE(model.describes(g));
    }
  }
}

TEST_CASE("a drawing marks rewritten nodes and keeps names as text") {
  sample s;
  s.g.record_rewrite({s.product.id}, "Scale", std::vector{s.split});
  s.g.set_name(s.split, "a\"]; b\\N&lt;\n");
  const std::string dot = ir::to_dot(s.g);
  CHECK(holds(dot, R"(label="Mul\nby Scale\n", penwidth=2)"));
  CHECK(holds(dot, R"(label="Split\na\"]; b\\N&amp;lt;\\x0a\n"])"));
  CHECK(holds(dot, "style=dashed"));
  CHECK(holds(dot, "subgraph cluster_"));
  s.g.set_name(s.split, "\xef\xbf\xbe\xef\xbf\xbf\xef\xbf\xbd");
  CHECK(holds(ir::to_dot(s.g), R"(\\xef\\xbf\\xbe\\xef\\xbf\\xbf)"
                               "\xef\xbf\xbd"));
}

TEST_CASE("of a large graph, only the neighbourhood of a rewrite is drawn") {
  ir::graph g;
  ir::value last = g.add_input();
  for (int i = 0; i < 1000; ++i) {
    last = g.add("Op" + std::to_string(i), {last});
    if (i == 500) g.record_rewrite({last.id}, "Rule", {});
  }
  const std::string dot = ir::to_dot(g);
  CHECK(holds(dot, "1000 nodes, 1 made by rules; 5 drawn"));
  CHECK((holds(dot, "Op498") && holds(dot, "Op502")));
  CHECK((!holds(dot, "Op496") && !holds(dot, "Op503")));
}
