// Rewrites of random graphs, judged by oracles that search and evaluate the whole graph each time.
#include "support/catch.hpp"

#include <cstdint>
#include <random>
#include <set>

#include <npufuse/ir/validate.hpp>

#include "test_rules.hpp"

namespace {

namespace nf = npufuse;
using support::plain_graph, support::plain_node;
using test_rules::built_in, test_rules::minimal, test_rules::plain;

struct recipe {
  int nodes = 24;
  bool control_edges = false;
  bool side_effects = false;
  bool refuses = false;  // the caller's check refuses a third of the rewrites
};

plain_graph random_graph(std::mt19937& random, recipe wanted) {
  static const std::pair<const char*, int> ops[] = {{"L", 1},    {"L", 1},     {"L", 1},   {"R", 2},       {"R", 2},
                                                    {"K", 2},    {"Later", 2}, {"H", 2},   {"Cast", 1},    {"Relu", 1},
                                                    {"Relu", 1}, {"Abs", 1},   {"Abs", 1}, {"Sigmoid", 1}, {"Tanh", 1},
                                                    {"Add", 2},  {"Mul", 2}};
  const auto below = [&](int bound) { return static_cast<int>(random() % static_cast<unsigned>(bound)); };
  plain_graph graph;
  graph.add_input("p");
  graph.add_input("q");
  for (int node = 0; node < wanted.nodes; ++node) {
    const int last = graph.values.count() - 1;
    auto [op, count] = ops[random() % std::size(ops)];
    const bool pairs = std::string_view("LRK").find(op[0]) != std::string_view::npos && op != std::string("Relu");
    support::table<int> inputs{pairs && below(4) != 0 ? 1 + below(2) : last - below(2)};
    if (count == 2) inputs.push_back(last - below(std::min(last, 6)));
    if (node > 0 && graph.nodes[node - 1].op.size() >= 4 && below(3) == 0) {
      op = "Mul";
      inputs = {graph.nodes[node - 1].inputs[0], last};
    }
    graph.add(wanted.side_effects && below(6) == 0 ? "!E" + std::to_string(node) : op, inputs);
    if (wanted.control_edges && node > 0 && below(5) == 0) graph.nodes[node].after.push_back(below(node));
  }
  for (int value = 3; value < graph.values.count(); ++value) {
    if (graph.values[value].users.empty() || below(10) == 0) graph.add_output(value, "v" + std::to_string(value));
  }
  return graph;
}

/// Gives the ops meanings under which the rules are right. Throws on a cycle or a dangling operand.
class evaluator {
 public:
  explicit evaluator(const plain_graph& graph) : graph_(graph) {}

  std::map<std::string, std::uint64_t> outputs() {
    for (const plain_node& node : graph_.nodes) {
      if (!node.op.empty()) value_of(node.outputs[0]);
    }
    std::map<std::string, std::uint64_t> all;
    for (const auto& [name, value] : graph_.outputs) all[name] = value_of(value);
    return all;
  }

 private:
  static std::uint64_t mix(const std::string& op, std::uint64_t a = 0, std::uint64_t b = 0) {
    return std::hash<std::string>{}(op + std::to_string(a) + "," + std::to_string(b));
  }

  std::uint64_t value_of(int value) {
    if (graph_.values[value].producer < 0) return mix(graph_.values[value].name);
    const auto [known, is_new] = known_.try_emplace(value);
    if (!is_new) return known->second.value();
    const plain_node& node = graph_.nodes[graph_.values[value].producer];
    const std::uint64_t a = value_of(node.inputs[0]);
    const std::uint64_t b = node.inputs.count() > 1 ? value_of(node.inputs[1]) : 0;
    return *(known->second = apply(node.op, node.outputs[0] == value, a, b));
  }

  static std::uint64_t apply(const std::string& op, bool first, std::uint64_t a, std::uint64_t b) {
    if (op == "Cast") return a;
    if (op == "Relu" || op == "ReluAdd") return (a | 0xffU) + b;
    if (op == "Abs") return a | 0xff00U;
    if (op == "Add") return a + b;
    if (op == "Mul") return a * b;
    if (op == "Swish" || op == "Mish") return a * mix(op == "Swish" ? "Sigmoid" : "Tanh", a);
    if (op == "LR" || op == "LK") return first ? mix("L", a) : mix(op.substr(1), a, b);
    return mix(op == "Later" ? "R" : op, a, op == "K" ? 0 : b);
  }

  const plain_graph& graph_;
  std::map<int, std::optional<std::uint64_t>> known_;
};

/// The nodes that must run before this one. `K` has no need of its second operand.
std::set<int> needs_of(const plain_graph& graph, int node, bool with_ignored) {
  const plain_node& self = graph.nodes[node];
  std::set<int> needs(self.after.begin(), self.after.end());
  for (int i = 0; i < self.inputs.count(); ++i) {
    if (with_ignored || self.op != "K" || i == 0) needs.insert(graph.values[self.inputs[i]].producer);
  }
  needs.erase(-1);
  return needs;
}

std::set<int> with_ancestors(const plain_graph& graph, std::set<int> nodes, bool with_ignored = true) {
  for (std::vector<int> open(nodes.begin(), nodes.end()); !open.empty();) {
    const std::set<int> needs = needs_of(graph, open.back(), with_ignored);
    open.pop_back();
    std::ranges::copy_if(needs, std::back_inserter(open), [&](int node) { return nodes.insert(node).second; });
  }
  return nodes;
}

/// Whether one node in place of the two would have to wait for itself.
bool makes_cycle(const plain_graph& graph, int left, int right) {
  std::set<int> needs = needs_of(graph, left, false);
  needs.merge(needs_of(graph, right, false));
  needs.erase(left);  // a control edge between the two goes with them
  needs.erase(right);
  if (graph.nodes[right].op == "R") needs.insert(graph.values[graph.nodes[right].inputs[1]].producer);
  needs.erase(-1);
  const std::set<int> earlier = with_ancestors(graph, needs);
  return earlier.contains(left) || earlier.contains(right);
}

/// Each node with side effects, in order, with those that the edges put before it.
std::vector<std::set<std::string>> effects_of(const plain_graph& graph, std::string& sequence, bool with_ignored) {
  std::vector<std::set<std::string>> all;
  for (int node = 0; node < graph.nodes.count(); ++node) {
    if (!graph.nodes[node].op.starts_with('!')) continue;
    sequence += graph.nodes[node].op;
    all.emplace_back();
    for (const int earlier : with_ancestors(graph, {node}, with_ignored)) {
      if (graph.nodes[earlier].op.starts_with('!')) all.back().insert(graph.nodes[earlier].op);
    }
  }
  return all;
}

void check_effects(const plain_graph& before, const plain_graph& after) {
  std::string old_sequence;
  std::string new_sequence;
  const auto needed = effects_of(before, old_sequence, false);
  const auto kept = effects_of(after, new_sequence, true);
  REQUIRE(new_sequence == old_sequence);
  for (std::size_t i = 0; i < needed.size(); ++i) REQUIRE(std::ranges::includes(kept[i], needed[i]));
}

bool has_legal_pair(const plain_graph& graph) {
  for (int left = 0; left < graph.nodes.count(); ++left) {
    for (int right = 0; graph.nodes[left].op == "L" && right < graph.nodes.count(); ++right) {
      const plain_node& other = graph.nodes[right];
      if ((other.op != "R" && other.op != "K") || other.inputs[0] != graph.nodes[left].inputs[0]) continue;
      if (!makes_cycle(graph, left, right)) return true;
    }
  }
  return false;
}

/// Whether a matched value that is not replaced is read outside the match.
template <class G>
bool lets_escape(const nf::proposal<G>& offered) {
  using traits = nf::graph_traits<G>;
  for (const auto inner : offered.matched.subspan(offered.replaced.size())) {
    const auto value = traits::outputs(offered.graph, inner)[0];
    if (traits::is_output(offered.graph, value)) return true;
    for (const auto reader : traits::users(offered.graph, value)) {
      if (std::count(offered.matched.begin(), offered.matched.end(), reader) == 0) return true;
    }
  }
  return false;
}

struct tally {
  std::size_t applied = 0;
  std::size_t cycles = 0;
};

template <class G>
void check_run(G graph, recipe wanted, std::mt19937& random, tally& seen) {
  const plain_graph original = plain(graph);
  INFO(dump(original));
  const auto expected = evaluator(original).outputs();
  std::string must_be;                // the graph, if no rewrite has been approved since it was last looked at
  std::optional<bool> open_is_cycle;  // the oracle's verdict on a pair that the engine is deciding
  const auto look = [&](bool approved) {
    if constexpr (std::same_as<G, built_in>) REQUIRE(validate(graph));
    const plain_graph now = plain(graph);
    if (must_be.empty()) REQUIRE(evaluator(now).outputs() == expected);
    if (!must_be.empty()) REQUIRE(dump(now) == must_be);
    must_be = dump(now);
    if (open_is_cycle && (approved || !wanted.side_effects)) REQUIRE(*open_is_cycle == !approved);
    open_is_cycle.reset();
  };
  const auto on_pair = [&](const plain_graph& now, int left, int right) {
    look(false);
    open_is_cycle = makes_cycle(now, left, right);
    seen.cycles += *open_is_cycle ? 1U : 0U;
  };
  const auto check = [&](const nf::proposal<G>& offered) -> nf::result<> {
    look(offered.rule == "Pair");
    REQUIRE((offered.rule == "Mish" || !lets_escape(offered)));
    if (wanted.refuses && random() % 3 == 0) return nf::error{"refused"};
    must_be.clear();
    return {};
  };
  const auto order = random() % 2 == 0 ? nf::direction::forward : nf::direction::backward;
  const nf::report report = test_rules::run(graph, {.order = order, .check = check}, {.on_pair = on_pair});
  look(false);
  seen.applied += report.applied();
  REQUIRE(report.stopped == nf::stop_reason::settled);
  check_effects(original, plain(graph));
  if (wanted.refuses) return;
  if (!wanted.side_effects) REQUIRE_FALSE(has_legal_pair(plain(graph)));
  REQUIRE(test_rules::run(graph).applied() == 0);
  look(false);
}

template <class G>
void check_runs(int count, recipe wanted) {
  std::mt19937 random(5);
  tally seen;
  for (int i = 0; i < count; ++i) {
    const plain_graph made = random_graph(random, wanted);
    if constexpr (std::same_as<G, built_in>) {
      check_run(to_ir(made), wanted, random, seen);
    } else {
      check_run(G(made), wanted, random, seen);
    }
  }
  CHECK(seen.applied > 100);
  CHECK(seen.cycles > 10);
}

}  // namespace

TEST_CASE("random rewrites: on the minimal host") {
  check_runs<minimal>(80, {});
  check_runs<minimal>(30, {.refuses = true});
  check_runs<minimal>(2, {.nodes = 200});
}

TEST_CASE("random rewrites: on the built-in graph") {
  check_runs<built_in>(60, {});
  check_runs<built_in>(60, {.control_edges = true});
  check_runs<built_in>(60, {.control_edges = true, .side_effects = true});
  check_runs<built_in>(30, {.control_edges = true, .refuses = true});
}
