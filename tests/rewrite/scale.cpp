// The work that the engine asks of a host grows in step with the graph. The rules are in test_rules.cpp.
#include "support/catch.hpp"

#include "test_rules.hpp"

namespace {

namespace nf = npufuse;
using support::plain_graph;

/// `grow(graph, x, last)` adds one unit to a graph with the input `x`, and returns the new `last`.
using unit = int (*)(plain_graph&, int x, int last);

struct outcome {
  std::size_t work;
  std::size_t applied;
};

outcome rewrite_units(int count, unit grow, nf::direction order, const char* top) {
  plain_graph plain;
  const int x = plain.add_input("x");
  int last = x;
  for (int i = 0; i < count; ++i) last = grow(plain, x, last);
  plain.add_output(plain.add(top, {last}), "y");
  test_rules::minimal graph(std::move(plain));
  const nf::report report = test_rules::run(graph, {.order = order});
  CHECK(report.stopped == nf::stop_reason::settled);
  return {graph.work, report.applied()};
}

void is_linear(const char* name, std::size_t fewest_applied, unit grow, const char* top = "Top") {
  for (const nf::direction order : {nf::direction::forward, nf::direction::backward}) {
    INFO(name << (order == nf::direction::forward ? ", forward" : ", backward"));
    const outcome small = rewrite_units(150, grow, order, top);
    const outcome large = rewrite_units(600, grow, order, top);
    CHECK(large.work < 5 * small.work);
    CHECK(large.applied >= fewest_applied);
  }
}

}  // namespace

TEST_CASE("scale: long chains") {
  is_linear("a rule that shortens it", 599, [](plain_graph& g, int, int last) { return g.add("Relu", {last}); });
  is_linear("one match of all of it", 1, [](plain_graph& g, int, int last) { return g.add("Abs", {last}); });
  is_linear(
      "a node that travels along it", 600, [](plain_graph& g, int, int last) { return g.add("Step", {last}); }, "Lift");
  is_linear("pairs that need a cycle search", 600, [](plain_graph& g, int x, int last) {
    const int moved = g.add("H", {g.add("L", {last})});
    return g.add("Join", {moved, g.add("R", {last, x})});
  });
  is_linear("matches that are all refused", 0, [](plain_graph& g, int, int last) {
    const int gate = g.add("Sigmoid", {last});
    return g.add("Join", {gate, g.add("Mul", {last, gate})});
  });
}

TEST_CASE("scale: a value that is forwarded along a chain, with a user at each link") {
  is_linear("one node at a time", 600, [](plain_graph& g, int, int last) {
    g.add("H", {last});
    return g.add("Cast", {last});
  });
  is_linear("two at a time", 600, [](plain_graph& g, int x, int last) {
    g.add("H", {last});
    return g.add("Sub", {g.add("Add", {x, last}), x});
  });
}

TEST_CASE("scale: a rewrite that waits because of its many users keeps its nodes, and is checked once") {
  plain_graph plain;
  const int x = plain.add_input("x");
  const int relu = plain.add("Relu", {plain.add_input("y")});
  const int cancelled = plain.add("Sub", {plain.add("Add", {x, relu}), x});  // `ReluAdd` matches the Add
  for (int i = 0; i < 100; ++i) plain.add("H", {cancelled});
  test_rules::built_in graph = support::to_ir(plain);
  int checks = 0;
  const auto count = [&](const auto& /*proposal*/) -> nf::result<> {
    ++checks;
    return {};
  };
  CHECK(test_rules::counts(test_rules::run(graph, {.order = nf::direction::backward, .check = count})) == "Cancel 1/1");
  CHECK(checks == 1);
}

TEST_CASE("scale: matches whose roots lie far apart") {
  const bool reversed = GENERATE(false, true);
  const nf::direction order = GENERATE(nf::direction::forward, nf::direction::backward);
  const auto work = [&](std::size_t count) {
    plain_graph plain;
    const int x = plain.add_input("x");
    std::vector<int> states;
    while (states.size() < count) states.push_back(plain.add("F", {states.empty() ? x : states.back()}));
    if (reversed) std::ranges::reverse(states);
    for (const int state : states) plain.add("G", {state, plain.add("H", {x})});
    test_rules::minimal graph(std::move(plain));
    CHECK(test_rules::run(graph, {.order = order}).applied() == count);
    return graph.work;
  };
  CHECK(work(2400) < 5 * work(600));
}

TEST_CASE("scale: a value with many users") {
  is_linear("each with a partner", 600, [](plain_graph& g, int x, int last) {
    g.add("R", {x, x});
    g.add("L", {x});
    return last;
  });
  is_linear("none with a partner", 0, [](plain_graph& g, int x, int) { return g.add("L", {x}); });
  is_linear("all partners of each other", 300, [](plain_graph& g, int x, int) { return g.add("P", {x, x}); });
  is_linear("partners that a second value tells apart", 0,
            [](plain_graph& g, int x, int last) { return g.add("P", {x, last}); });
  is_linear("behind one that is no partner", 600, [](plain_graph& g, int x, int last) {
    if (last == x) g.add("R", {x, x, x});
    g.add("R", {x, x});
    return g.add("L", {x});
  });
}

TEST_CASE("scale: neither a chain nor a list of operands is matched by recursion") {
  constexpr int count = 30'000;
  plain_graph plain;
  int last = plain.add_input("x");
  support::table<int> negated;
  for (int i = 0; i < count; ++i) last = plain.add("Abs", {last});
  for (int i = 0; i < count / 10; ++i) negated.push_back(plain.add("Neg", {plain.add_input({})}));
  plain.add_output(last, "y");
  plain.add_output(plain.add("Cat", negated), "z");
  test_rules::minimal graph(std::move(plain));
  CHECK(test_rules::counts(test_rules::run(graph, {.order = nf::direction::backward})) == "Abs 1/1, Hoist 1/1");
  CHECK(graph.work < 50 * count);
}

TEST_CASE("scale: the default budget lets one node travel the length of the graph") {
  const unit step = [](plain_graph& g, int, int last) { return g.add("Step", {last}); };
  CHECK(rewrite_units(2000, step, nf::direction::forward, "Lift").applied == 2000);
}
