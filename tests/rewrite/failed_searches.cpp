// Searches that fail again and again over the same nodes do not repeat their work, and lose no match by that.
#include "support/catch.hpp"

#include <random>

#include <npufuse/rule_text.hpp>

#include "support/hosts.hpp"

namespace {

namespace nf = npufuse;
using support::plain_graph;
using host = support::minimal_editable_host;

/// How many times the work grows when the graph grows fourfold. `grow(graph, x, last)` returns the new `last`.
double growth(std::string_view rules, nf::direction order, int (*grow)(plain_graph&, int x, int last), int size = 100) {
  const auto work = [&](int count) {
    plain_graph plain;
    const int x = plain.add_input("x");
    int last = x;
    for (int i = 0; i < count; ++i) last = grow(plain, x, last);
    plain.add_output(plain.add("Top", {last}), "y");
    host graph(std::move(plain));
    CHECK(nf::rewrite(graph, *nf::load_rules(rules), {.order = order}).stopped == nf::stop_reason::settled);
    return static_cast<double>(graph.work);
  };
  return work(4 * size) / work(size);
}

}  // namespace

TEST_CASE("failed searches: a chain that matches nowhere takes linear work") {
  const auto negations = [](plain_graph& g, int /*x*/, int last) { return g.add("Neg", {last}); };
  const auto sums = [](plain_graph& g, int x, int last) { return g.add("Add", {last, x}); };
  const auto with_readers = [](plain_graph& g, int /*x*/, int last) {
    g.add("Sub", {last, g.add_input({})});
    g.add("Top", {g.add("Abs", {g.add("Abs", {last})})});
    return g.add("Neg", {last});
  };
  for (const nf::direction order : {nf::direction::forward, nf::direction::backward}) {
    CHECK(growth("R: chain(Neg(link), Exp(x)) => x;", order, negations) < 5);
    CHECK(growth("R: chain<3>(used(either(Abs(link), Neg(link)), 1), Exp(x)) => x;", order, negations) < 5);
    CHECK(growth("R: chain(commutative Add(link, list(xs)), Exp(x)) => x;", order, sums) < 5);
    CHECK(growth("R: chain(Add(link, same), Exp(x)) => x;", order, sums) < 5);
    CHECK(growth("R: Sub(chain(Neg(link), Exp(x)), x) => x; Other: Abs(Abs(x)) => Abs(x);", order, with_readers) < 5);
  }
}

TEST_CASE("failed searches: a chain's failure is not taken for another binding's") {
  // match_at starts afresh at each node, so it remembers nothing.
  constexpr auto x = nf::var<"x">;
  constexpr auto y = nf::var<"y">;
  constexpr auto Sub = nf::op<"Sub">;
  constexpr auto Neg = nf::op<"Neg">;
  constexpr auto Add = nf::op<"Add">;
  constexpr auto link = nf::either(Neg(nf::link), Add(nf::link, y));
  std::mt19937 random(1);
  plain_graph plain;
  const int inputs[] = {plain.add_input("p"), plain.add_input("q")};
  for (int run = 0; run < 30; ++run) {
    int last = plain.add("Exp", {inputs[random() % 2]});
    for (int i = 0; i < 20; ++i) {
      last = random() % 6 == 0 ? plain.add("Add", {last, inputs[random() % 2]}) : plain.add("Neg", {last});
      plain.add("Sub", {last, random() % 2 == 0 ? inputs[random() % 2] : plain.add("Neg", {inputs[random() % 2]})});
    }
  }
  const support::int_host graph(plain);
  const auto agrees = [&](const auto& pattern) {
    std::vector<int> afresh;
    for (int node = 0; node < plain.nodes.count(); ++node) {
      if (nf::match_at(graph, node, pattern)) afresh.push_back(node);
    }
    std::vector<int> in_one_search;
    for (const auto& m : nf::matches(graph, pattern)) in_one_search.push_back(m.root());
    CHECK(afresh.size() > 30);
    CHECK(in_one_search == afresh);
  };
  constexpr auto down = nf::chain(link, nf::op<"Exp">(x));
  agrees(Sub(down, x));
  agrees(Sub(down, y));
  agrees(Sub(down, nf::chain(Neg, x)));
  agrees(Sub(down, nf::maybe(Neg, nf::chain<0>(Neg, x))));
  agrees(nf::where(Sub(down, nf::var<"z">), "x is z", [=](const auto& m) { return m[x] == m[nf::var<"z">]; }));
}

TEST_CASE("failed searches: a chain is tried again after a rewrite at its far end") {
  for (const nf::direction order : {nf::direction::forward, nf::direction::backward}) {
    plain_graph plain;
    int last = plain.add("Log", {plain.add_input("x")});
    for (int i = 0; i < 30; ++i) last = plain.add("Neg", {last});
    plain.add_output(plain.add("Top", {last}), "y");
    host graph(std::move(plain));
    nf::rewrite(graph, *nf::load_rules("A: chain<20>(Neg(link), Exp(x)) => x; B: Log(x) => Exp(x);"), {.order = order});
    CHECK(summary(graph.plain).find("Exp") == std::string::npos);
  }
}

TEST_CASE("failed searches: each pair of roots that would make a cycle takes constant work") {
  // Four times the roots are sixteen times the pairs.
  const auto dependent = [](plain_graph& g, int x, int last) {
    return g.add("Relu", {g.add("MatMul", {x, g.add("Neg", {last})})});
  };
  for (const nf::direction order : {nf::direction::forward, nf::direction::backward}) {
    CHECK(growth("R: roots(MatMul(x, a), MatMul(x, b)) => roots(both = Both(x, a, b), output<1>(both));", order,
                 dependent, 20) < 18);
  }
}

TEST_CASE("failed searches: a chain's failure depends on what follows a repetition inside it") {
  plain_graph plain;
  const int a = plain.add_input("a");
  const int b = plain.add_input("b");
  const int of_a = plain.add("Cat", {a});
  int last = plain.add("Add", {of_a, plain.add("Cat", {b, b})});
  for (int i = 0; i < 10; ++i) last = plain.add("Add", {last, of_a});
  for (const int first : {b, a}) plain.add("Top", {first, last});
  int matches = 0;
  nf::for_each_match(host(plain), *nf::load_rules("R: Top(y, chain(commutative Add(link, Cat(each(_))), Cat(y)));"),
                     [&](std::size_t /*rule*/, const auto& /*m*/) { ++matches; });
  CHECK(matches == 1);
}

TEST_CASE("failed searches: every root of a long chain is explained by the failure at its far end") {
  plain_graph plain;
  int last = plain.add("Sub", {plain.add_input("a"), plain.add_input("b")});
  for (int i = 0; i < 12; ++i) last = plain.add("Neg", {last});
  const auto misses = nf::explain(host(plain), *nf::load_rules("R: chain(Neg(link), Sub(x, x)) => x;"), 20);
  CHECK(misses.size() == 12);
  for (const nf::near_miss& miss : misses) CHECK(miss.expected.starts_with("x, which is"));
}
