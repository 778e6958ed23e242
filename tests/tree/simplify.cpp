// What `simplify` promises: each kind of rule, sharing, limits, reports and explanations.
#include "support/catch.hpp"

#include <cstddef>
#include <string>
#include <vector>

#include "arena.hpp"

namespace {

namespace nf = npufuse;
using trees::arena;
using trees::id;
using trees::load;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto Sub = nf::op<"Sub">;
constexpr auto Add = nf::commutative<"Add">;

template <nf::rule_source Rules>
std::string simplified(const std::string& text, const Rules& rules, bool compares_structure = true) {
  arena a;
  a.compares_structure = compares_structure;
  const id root = a.parse(text);
  const auto done = nf::simplify(a, root, rules);
  CHECK(done.report.stopped == nf::stop_reason::settled);
  CHECK(a.text(root) == text);
  return a.text(done.root);
}

}  // namespace

TEST_CASE("trees: what did not change is not rebuilt, and a shared subtree is rewritten once") {
  const auto rules = load("Twice: Neg(Neg(x)) => x;");
  arena a;
  const id untouched = a.parse("Add(p,Neg(q))");
  const std::size_t before = a.items.size();
  CHECK(nf::simplify(a, untouched, rules).root == untouched);
  CHECK(a.items.size() == before);

  // 2^60 paths lead to the one match.
  id root = a.add("Add", {untouched, a.parse("Neg(Neg(r))")});
  for (int level = 0; level < 60; ++level) root = a.add("Mul", {root, root});
  const std::size_t size = a.items.size();
  const auto done = nf::simplify(a, root, rules);
  CHECK(done.report.applied() == 1);
  CHECK(a.items.size() == size + 61);
  id at = done.root;
  for (; a.op_of(at) == "Mul"; at = a.items[at].operands[0]) CHECK(a.items[at].operands[1] == a.items[at].operands[0]);
  CHECK(a.items[at].operands[0] == untouched);
  CHECK(a.text(at) == "Add(Add(p,Neg(q)),r)");
}

TEST_CASE("trees: what a replacement reuses is not visited again, though it had one reader") {
  for (const std::string lift : {"Lift: Abs(Neg(x)) => Pair(x, x);", "Lift: Abs(chain(Neg(link), x)) => x;"}) {
    arena a;
    const auto done = nf::simplify(a, a.parse("Abs(Neg(Wide(p,Exp(Exp(Exp(Log(p)))),Sub(q,q))))"),
                                   load(lift + "Never: Log(x) => x if width(x) == 8; Same: Sub(x, x) => x;"));
    CHECK(done.report.rules[0].applied == 1);
    CHECK(done.report.rules[1].matched == 1);
    CHECK(a.text(done.root).find("Wide(p,Exp(Exp(Exp(Log(p)))),q)") != std::string::npos);
  }
}

TEST_CASE("trees: a tree may be a million deep") {
  constexpr std::size_t depth = 1'000'000;
  arena a;
  const id leaf = a.add("p");
  id root = a.add("Old", {leaf});
  for (std::size_t level = 0; level < depth; ++level) root = a.add("Abs", {root});
  const auto done = nf::simplify(a, root, load("Drop: Old(x) => x;"));
  std::size_t levels = 0;
  id at = done.root;
  for (; !a.items[at].operands.empty(); at = a.items[at].operands[0]) ++levels;
  CHECK(levels == depth);
  CHECK(at == leaf);
}

TEST_CASE("trees: what a rule makes is simplified, however deep it sinks") {
  CHECK(simplified("Neg(Sub(p,Neg(q)))", load("Flip: Neg(Sub(x, y)) => Plus(Neg(x), y); Two: Plus(Neg(x), Neg(y)) "
                                              "=> Neg(Plus(x, y));")) == "Neg(Plus(p,q))");
  CHECK(simplified("Neg(Zero)", load("Leaf: Zero() => One(); Outer: Neg(One()) => Two();")) == "Two");
  arena a;
  id root = a.add("p");
  for (int level = 0; level < 20'000; ++level) root = a.add("Abs", {root});
  const auto done = nf::simplify(a, a.add("Sink", {root}), load("Sink: Sink(Abs(x)) => Abs(Sink(x));"));
  CHECK(done.report.stopped == nf::stop_reason::settled);
  CHECK(done.report.applied() == 20'000);
}

TEST_CASE("trees: a repeated name takes equal subtrees in every matcher") {
  const auto check = [](const auto& rules) {
    const std::string equal = "Sub(Add(q,Neg(p)),Neg(p))";
    CHECK(simplified(equal, rules) == "q");
    CHECK(simplified("Sub(Add(Neg(p),q),Neg(p))", rules) == "q");
    CHECK(simplified(equal, rules, false) == equal);
    CHECK(simplified("Sub(Add(q,Neg(p)),Neg(r))", rules) == "Sub(Add(q,Neg(p)),Neg(r))");
  };
  check(nf::rule<"Inlined">(Sub(Add(x, y), y)).to(x));
  constexpr auto negated = nf::named<"n">(Neg(y));
  check(nf::rule<"Named">(Sub(Add(x, negated), negated)).to(x));
  check(load("Text: Sub(commutative Add(x, y), y) => x;"));
  check(load("Named: Sub(commutative Add(x, n = Neg(_)), n) => x;"));
  check(load("Either: Sub(either(Add(x, y), Add(y, x)), y) => x;"));
  check(load("Infix: (x + y) - y => x;"));
}

TEST_CASE("trees: infix rules fold by the host's arithmetic") {
  const auto rules = load(R"(numbers c1, c2;
      AddAdd: (x + c1) + c2 => x + fold(c1 + c2);
      Divide: c1 / c2 => fold(c1 / c2);
      Shift: x * c1 => x << fold(log2(c1)) if is_pow2(c1);
      Zero: x - x => 0;)");
  CHECK(simplified("Mul(8,Add(Div(-7,2),Add(5,p)))", rules) == "Shl(Add(p,1),3)");
  CHECK(simplified("Div(7,Sub(p,p))", rules) == "0");
  CHECK(simplified("Add(Add(p,2147483647),1)", rules) == "Add(Add(p,2147483647),1)");

  using namespace nf::infix;
  constexpr auto c1 = nf::num<"c1">;
  CHECK(simplified("Mul(p,16)", nf::rule<"Shift">(x * c1).when(is_pow2(c1)).to(x << fold(log2(c1)))) == "Shl(p,4)");
}

TEST_CASE("trees: attributes are tested, kept, set and updated") {
  arena a;
  const id soft = a.add("Softmax", {a.parse("Neg(Neg(p))")}, {{"axis", 2}, {"fast", 1}});
  const auto text = [&](id root, const std::string& rules) { return a.text(nf::simplify(a, root, load(rules)).root); };
  CHECK(text(soft, "Twice: Neg(Neg(x)) => x;") == "Softmax(p){axis=2}{fast=1}");
  CHECK(text(a.add("Log", {soft}), "Fuse: Log(Softmax(x){axis = a, fast = 1}) => LogSoftmax(x){axis = a};") ==
        "LogSoftmax(Neg(Neg(p))){axis=2}");
  CHECK(text(soft, "Peel: Softmax(Neg(x)) => update(input<0> = x);") == "Softmax(p){axis=2}{fast=1}");
  CHECK(text(soft, "Last: Softmax(x){axis = 2} => update(axis = -1);") == "Softmax(Neg(Neg(p))){axis=-1}{fast=1}");
  const auto ignoring = nf::simplify(a, soft, load("Ignores: Softmax(x){axis = 2} => x;"));
  CHECK(ignoring.root == soft);
  CHECK(ignoring.report.rules[0].refusals.at(0).kind == nf::refusal_kind::attribute);
}

TEST_CASE("trees: lambdas, priorities and refusals give the reports and explanations of a graph") {
  struct target {
    std::string wanted;
  };
  const auto is_wanted = [](const auto& m, const target& t) { return m.graph().arena().text(m[x]) == t.wanted; };
  const auto build = [](const auto& m, auto& b) {
    const arena& a = m.graph();
    return a.op_of(m[y]) == "no" ? b.decline("y is no") : b.op("Pair", {m[y], b.op("Neg", {m[x]})});
  };
  const auto rules = nf::rules(load("Low: Sub(x, r()) => x priority(-1); Counts: Abs(used(Neg(x), 1)) => x;"),
                               nf::rule<"Code">(Sub(x, y)).when("x is wanted", is_wanted).to(build));
  arena a;
  const id refused = a.parse("Sub(q,p)");
  const id root = a.add("All", {a.parse("Sub(p,r)"), a.parse("Sub(p,no)"), refused, refused, a.parse("Abs(Neg(p))")});
  const auto prepared = nf::prepare(a, rules);
  for (const auto& done :
       {nf::simplify(a, root, rules, {}, target{"p"}), nf::simplify(a, root, prepared, {}, target{"p"})}) {
    CHECK(a.text(done.root) == "All(Pair(r,Neg(p)),Sub(p,no),Sub(q,p),Sub(q,p),Abs(Neg(p)))");
    CHECK(done.report.rules[0].matched == 0);
    CHECK(done.report.rules[1].refusals.at(0).kind == nf::refusal_kind::unsupported);
    const nf::rule_report& code = done.report.rules[2];
    CHECK(code.matched == 3);
    CHECK(code.applied == 1);
    CHECK(code.declined == decltype(code.declined){{"x is wanted", 1}, {"y is no", 1}});
  }
  CHECK(to_string(nf::explain(a, refused, prepared, 1, target{"p"}).at(0)) ==
        "Code at Sub(q,p): expected \"x is wanted\"");

  const auto explained = [&](const std::string& text, const std::string& rule) {
    return to_string(nf::explain(a, a.parse(text), load(rule)).at(0));
  };
  CHECK(explained("Neg(Abs(p))", "Twice: Neg(Neg(x)) => x;") ==
        "Twice at Neg(Abs(p)): in Neg(Neg(x)): expected Neg, found Abs(p)");
  CHECK(explained("Mul(p,12)", "numbers c; Shift: x * c => x << fold(log2(c)) if is_pow2(c);") ==
        "Shift at Mul(p,12): expected is_pow2(c), with c = 12");
}

TEST_CASE("trees: a node that the host will not make loses nothing") {
  arena a;
  const id root = a.parse("Add(Abs(Neg(Neg(p))),Neg(Neg(q)))");
  a.refused_op = "Abs";
  const auto rules = load("First: Neg(Neg(x)) => Abs(x); Second: Neg(Neg(x)) => x;");
  const auto done = nf::simplify(a, root, rules);
  CHECK(a.text(done.root) == "Add(Abs(Neg(Neg(p))),q)");
  CHECK(done.not_rebuilt == 1);
  CHECK(done.report.rules[0].refusals.at(0).kind == nf::refusal_kind::creation);
  CHECK(nf::explain(a, root, rules).at(0).found == "no Abs with these operands");
}

TEST_CASE("trees: rules that never settle are stopped and named") {
  arena a;
  const id root = a.parse("All(Neg(Neg(p)),Sub(p,q),Neg(Neg(q)))");
  const auto rules = load("Twice: Neg(Neg(x)) => x; Swap: Sub(x, y) => Sub(y, x);");
  const auto endless = nf::simplify(a, root, rules);
  CHECK(endless.report.stopped == nf::stop_reason::did_not_settle);
  CHECK(endless.report.unsettled_rules == std::vector<std::string>{"Swap"});
  CHECK(endless.report.applied() == 1000 + 4 * 10 + 16 * 5 + 1);
  CHECK(a.text(nf::simplify(a, root, rules, {.budget = 3}).root) == "All(p,Sub(q,p),Neg(Neg(q)))");
  const auto limited = nf::simplify(a, root, rules, {.max_rewrites = 1});
  CHECK(limited.report.stopped == nf::stop_reason::limit_reached);
  CHECK(a.text(limited.root) == "All(p,Sub(p,q),Neg(Neg(q)))");
  CHECK(nf::simplify(a, root, load("Grow: Neg(x) => Abs(Neg(x));")).report.unsettled_rules.at(0) == "Grow");
}

TEST_CASE("trees: a simplifier serves many trees, and prepared rules many arenas") {
  arena a;
  nf::simplifier simplify(a, load("Twice: Neg(Neg(x)) => x; Swap: Sub(x, y) => Sub(y, x);"), {.budget = 4});
  CHECK(a.text(simplify(a.parse("Abs(p)"))) == "Abs(p)");
  for (int i = 0; i < 10; ++i) CHECK(a.text(simplify(a.parse("Abs(Neg(Neg(p)))"))) == "Abs(p)");
  CHECK(simplify.report().stopped == nf::stop_reason::settled);
  CHECK(a.text(simplify(a.parse("Sub(p,q)"))) == "Sub(q,p)");
  CHECK(a.text(simplify(a.parse("Neg(Neg(p))"))) == "p");
  CHECK(simplify.report().rules[0].applied == 11);
  CHECK(simplify.report().unsettled_rules == std::vector<std::string>{"Swap"});

  const auto prepared = nf::prepare(a, load("Twice: Neg(Neg(x)) => x;"));
  CHECK(simplified("Add(Abs(Abs(p)),Neg(Neg(q)))", prepared) == "Add(Abs(Abs(p)),q)");
}
