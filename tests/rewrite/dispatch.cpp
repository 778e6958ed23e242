// However a rule set is dispatched (by the automaton, from a list of roots, or walking with no list), it
// must do what its rules do one by one.
#include "support/catch.hpp"

#include <random>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite.hpp>

#include "test_rules.hpp"

namespace {

/// The built-in graph, seen as a linked list.
struct linked_graph : npufuse::ir::graph {};

/// An op's id that lasts only as long as the node that it was read from, as a view of the node's own text would.
struct borrowed_op {
  npufuse::ir::symbol symbol;
  const linked_graph* graph;
  npufuse::ir::node owner{};

  bool operator==(const borrowed_op& other) const {
    if (graph->is_erased(owner) || graph->is_erased(other.owner)) FAIL("the op of an erased node was read");
    return symbol == other.symbol;
  }
};

}  // namespace

template <>
struct npufuse::graph_traits<linked_graph> {
  using built_in = graph_traits<ir::graph>;
  using node = ir::node;
  using value = ir::value;
  using op_id = borrowed_op;

  static op_id find_op(const linked_graph& g, std::string_view name) { return {g.find_symbol(name), &g}; }
  static op_id op(const linked_graph& g, node n) { return {g.op(n), &g, n}; }
  static constexpr auto nodes = built_in::nodes;
  static constexpr auto inputs = built_in::inputs;
  static constexpr auto outputs = built_in::outputs;
  static constexpr auto producer = built_in::producer;
  static constexpr auto users = built_in::users;
  static constexpr auto is_output = built_in::is_output;
  static constexpr auto create = built_in::create;
  static constexpr auto replace = built_in::replace;
  static constexpr auto erase = built_in::erase;
  static constexpr auto move_before = built_in::move_before;

  static std::optional<node> next_node(const linked_graph& g, node n) {
    REQUIRE_FALSE(g.is_erased(n));
    const auto next = std::next(std::find(g.nodes().begin(), g.nodes().end(), n));
    return next == g.nodes().end() ? std::nullopt : std::optional(*next);
  }
};

namespace {

namespace nf = npufuse;
namespace ir = npufuse::ir;
using nf::op, nf::rule;
using support::parse;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto Mul = nf::commutative<"Mul">;
constexpr auto Sub = op<"Sub">;
constexpr auto Neg = op<"Neg">;
constexpr auto Abs = op<"Abs">;
constexpr auto Exp = op<"Exp">;

/// Each of the five ops is left out of one graph in four.
support::plain_graph random_graph(std::mt19937& random) {
  std::vector<std::string> ops{"Mul"};
  for (const char* name : {"Sub", "Neg", "Abs", "Exp", "Split"}) {
    if (random() % 4 != 0) ops.emplace_back(name);
  }
  support::plain_graph graph;
  graph.add_input("x");
  const auto recent = [&] { return std::max(1, graph.values.count() - 1 - static_cast<int>(random() % 3)); };
  for (int i = 0; i < 150; ++i) {
    const std::string& name = random() % 4 == 0 ? ops[0] : ops[random() % ops.size()];
    support::table<int> inputs{recent()};
    if (name == "Mul" || name == "Sub") inputs.push_back(recent());
    graph.add_node(name, inputs, name == "Split" ? 2 : 1);
  }
  for (int value = 2; value < graph.values.count(); ++value) {
    if (graph.values[value].users.empty()) graph.add_output(value, std::to_string(value));
  }
  return graph;
}

constexpr auto mixed = nf::rules(
    rule<"0">(Mul(Neg(x), Sub(x, y))), rule<"1">(Mul(Neg(Abs(x)), y)),
    rule<"2">(Mul(Sub(Mul(Exp(x), y), nf::any), nf::any)), rule<"3">(Mul(nf::either(Abs(x), Exp(x)), Neg(y))),
    rule<"4">(Mul(nf::maybe(Exp, Neg(x)), y)), rule<"5">(Mul(nf::output<1>(op<"Split">(x)), op<"Abs", "Neg">(y))),
    rule<"6">(Mul(nf::chain<1>(Abs, Neg(x)), y)));

using found_roots = std::vector<std::pair<std::size_t, int>>;

template <class G>
found_roots one_by_one(const G& graph, auto id) {
  found_roots found;
  std::size_t place = 0;
  const auto search = [&](const auto& one) {
    for (const auto& m : nf::matches(graph, one.expr)) found.emplace_back(place, id(m.root()));
    ++place;
  };
  mixed.sources.apply([&](const auto&... each) { (search(each), ...); });
  std::ranges::stable_sort(found, {}, &found_roots::value_type::second);
  return found;
}

constexpr auto pair = nf::named<"pair">(op<"Pair">(x));
constexpr auto edits = nf::rules(rule<"Twice">(Neg(Neg(x))).to(Abs(x)), rule<"Square">(Mul(x, x)).to(Exp(x)),
                                 rule<"Inner">(Sub(Abs(x), y)).to(op<"Inner">(x, y)),
                                 rule<"Pair">(nf::roots(Abs(x), Exp(x))).to(nf::roots(pair, nf::output<1>(pair))));

}  // namespace

TEST_CASE("dispatch: a set finds what its rules find one by one") {
  std::mt19937 random(3);
  std::array<int, 7> seen{};
  const auto id = [](ir::node node) { return static_cast<int>(node.id); };
  for (int i = 0; i < 120; ++i) {
    const ir::graph graph = to_ir(random_graph(random));
    found_roots found;
    CHECK(nf::for_each_match(graph, mixed, [&](std::size_t place, const auto& m) {
      found.emplace_back(place, id(m.root()));
      ++seen[place];
    }));
    REQUIRE(found == one_by_one(graph, id));
  }
  CHECK(std::ranges::min(seen) > 10);
}

TEST_CASE("dispatch: a rule applies once a rewrite brings in its op") {
  const auto text = "a = Neg x; b = Neg a; c = Sub b z; out c";
  ir::graph graph = to_ir(parse(text));
  CHECK(test_rules::counts(nf::rewrite(graph, edits, {.one_sweep = true})) == "Twice 1/1, Inner 1/1");
  CHECK(summary(support::from_ir(graph)) == "c=Inner(x, z) #1");
}

TEST_CASE("dispatch: walking a linked list rewrites as listing the roots does") {
  std::mt19937 random(4);
  std::size_t pairs = 0;
  for (int i = 0; i < 40; ++i) {
    ir::graph listed = to_ir(random_graph(random));
    linked_graph walked{listed};
    const nf::report report = nf::rewrite(listed, edits);
    REQUIRE(test_rules::counts(nf::rewrite(walked, edits)) == test_rules::counts(report));
    REQUIRE(dump(support::from_ir(walked)) == dump(support::from_ir(listed)));
    pairs += report.rules.back().applied;
  }
  CHECK(pairs > 20);
}

TEST_CASE("builder: describing an operand that is not staged does nothing") {
  constexpr auto careless = rule<"Careless">(Sub(x, y)).to([](const auto& m, auto& b) {
    const auto made = m[x] == m[y] ? b.decline("x is y") : b.use(m[x]);
    return made.output(0).like(m[y]).typed({}).within(1).named("made");
  });
  ir::graph graph = to_ir(parse("a = Sub x x; b = Sub x z; c = Mul a b; out c"));
  CHECK(test_rules::counts(nf::rewrite(graph, careless)) == "Careless 1/2 (x is y 1)");
}
