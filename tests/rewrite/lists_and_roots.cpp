// Several lists in one op, bounded repetitions, optional roots, and rebuilding a node with its attributes.
#include "support/catch.hpp"

#include <array>
#include <string>

#include <npufuse/pattern.hpp>

#include "support/rewritten.hpp"

namespace {

namespace nf = npufuse;
using namespace nf::infix;
using support::rewritten;

constexpr auto x = nf::var<"x">;
constexpr auto axis = nf::attr<"axis", "a">;
constexpr auto Concat = nf::op<"Concat">.with(axis);
constexpr auto before = nf::list<"as">;
constexpr auto inner = nf::list<"bs">;
constexpr auto after = nf::list<"cs">;

constexpr auto flatten = nf::rule<"G4">(Concat(nf::each<0>(before), Concat(nf::each(inner)), nf::each<0>(after)))
                             .to(Concat(nf::each(before), nf::each(inner), nf::each(after)));

const std::string inputs = "a = f32[2,2]; b = f32[2,2]; c = f32[2,2]; d = f32[2,2];";

}  // namespace

TEST_CASE("several lists in one op: a Concat takes in those among its operands, wherever they stand") {
  const std::string rule = nf::to_string(flatten);
  CHECK(rule ==
        "G4: Concat(each<0>(list(as)), Concat(each(list(bs))){axis = a}, each<0>(list(cs))){axis = a} => "
        "Concat(each(list(as)), each(list(bs)), each(list(cs))){axis = a};");
  const std::string flat = "Concat(a, b, c, d; axis=0)";
  CHECK(rewritten(rule, inputs + "s = Concat b c axis=0; Concat a s d axis=0") == flat);
  CHECK(rewritten(rule, inputs + "s = Concat a b axis=0; Concat s c d axis=0") == flat);
  CHECK(rewritten(rule, inputs + "s = Concat a b axis=0; t = Concat c d axis=0; Concat s t axis=0") == flat);
  CHECK(rewritten(rule, inputs + "s = Concat a b c d axis=0; Concat s axis=0") == flat);
  CHECK(rewritten(rule, inputs + "s = Concat a b axis=1; t = Concat c d axis=1; Concat s t axis=0") == "no match");

  support::graph_text text(inputs + "s = Concat c d axis=0; Concat a b s axis=0");
  CHECK(support::rewritten_by(flatten, text) == flat);
}

TEST_CASE("several lists in one op: every division of the operands is found, once") {
  const support::graph_text text(inputs + "F a b c d a b");
  const auto count = [&](const auto& pattern) { return nf::all_matches_at(text.g, text.last, pattern)->size(); };
  constexpr auto F = nf::op<"F">;
  CHECK(count(F(nf::each<0>(before), nf::each<0>(inner), nf::each<0>(after))) == 28);
  CHECK(count(F(x, nf::each<0>(before), x, nf::each(inner))) == 1);
  CHECK(count(F(nf::each<1, 2>(before), nf::each<1, 4>(inner), x)) == 2);
}

TEST_CASE("a chain with an upper bound takes the longest that it may") {
  const std::string rule = "R: Top(chain<1, 2>(Add(link, list(xs)), x)) => Fused(x, each(xs));";
  CHECK(rewritten(rule, inputs + "s = Add a b; t = Add s c; u = Add t d; Top u") == "Fused(Add(a, b), d, c)");
  CHECK(rewritten(rule, inputs + "s = Add a b; Top s") == "Fused(a, b)");
  CHECK(rewritten("R: F(each<1, 3>(list(xs))) => G(each(xs));", inputs + "F a b c d") == "no match");

  // Only the root near the far end reaches the Exp, so the failures of the others say nothing of it.
  std::string chain = inputs + "n0 = Exp a;";
  for (int i = 1; i <= 30; ++i) chain += "n" + std::to_string(i) + " = Neg n" + std::to_string(i - 1) + ";";
  support::graph_text text(chain + "Abs n30");
  const auto bounded = support::loaded("R: chain<12, 12>(Neg(link), Exp(x)) => Fused(x);");
  CHECK(nf::rewrite(text.g, bounded, {.order = nf::direction::backward}).applied() == 1);
}

TEST_CASE("an optional root is matched if it is there, and its result is made only then") {
  const std::string rule =
      "R: roots(Q(n = Norm(x), s), optional(Q(n, t))) => roots(f = Fused(x, s, optional(t)), output<1>(f));";
  CHECK(rewritten(rule, inputs + "n = Norm a; q = Q n b; Out q") == "Out(Fused(a, b))");
  CHECK(rewritten(rule, inputs + "n = Norm a; q = Q n b; r = Q n c; Out q r") ==
        "Out(Fused(a, b, c), Fused.1(a, b, c))");
  CHECK(rewritten(rule, inputs + "n = Norm a; q = Q n b; r = Q n c; s = Q n d; Out q r s") == "an inner value escapes");

  const std::string own_names = "R: roots(Exp(x), optional(Pow(x, y))) => roots(E(x), P(x, y));";
  CHECK(rewritten(own_names, inputs + "e = Exp a; p = Pow a b; Out e p") == "Out(E(a), P(a, b))");
  CHECK(rewritten(own_names, inputs + "e = Exp a; p = Pow c b; Out e p") == "Out(E(a), Pow(c, b))");

  const auto by_lambda =
      nf::rule<"R">(nf::roots(nf::op<"Exp">(x), nf::optional(nf::op<"Log">(x)))).to([](const auto& m, auto& b) {
        return std::array{b.op("E", {m[x]}), b.op("L", {m[x]})};
      });
  support::graph_text text(inputs + "e = Exp a; f = Exp b; l = Log b; Out e f l");
  CHECK(support::rewritten_by(by_lambda, text) == "Out(E(a), E(b), L(b))");
}

TEST_CASE("only_read_here holds if the match has all the readers of a value") {
  const std::string rule = "R: roots(Exp(x), optional(Log(x))) => roots(E(x), L(x)) if only_read_here(x);";
  CHECK(rewritten(rule, inputs + "e = Exp a; l = Log a; Out e l") == "Out(E(a), L(a))");
  CHECK(rewritten(rule, inputs + "e = Exp a; l = Log a; Out e l a") == "only_read_here(x)");

  constexpr auto but_for_outputs =
      nf::rule<"R">(nf::op<"Exp">(x)).when(only_read_here(x, "End", "Out")).to(nf::op<"E">(x));
  CHECK(nf::to_string(but_for_outputs) == R"(R: Exp(x) => E(x) if only_read_here(x, "End", "Out");)");
  CHECK(rewritten(nf::to_string(but_for_outputs), inputs + "e = Exp a; Out e a") == "Out(E(a), a)");
  CHECK(rewritten(nf::to_string(but_for_outputs), inputs + "e = Exp a; Log e a") ==
        R"(only_read_here(x, "End", "Out"))");
}

TEST_CASE("made_by and not_made_by ask which op gives a value, or each value of a list") {
  const std::string made = inputs + "e = Exp a; p,q = Parts b; l = Log c;";
  const std::string one = R"(R: F(x) => G(x) if made_by(x, "Exp", "Parts") else "no";)";
  CHECK(rewritten(one, made + "F e") == "G(Exp(a))");
  CHECK(rewritten(one, made + "F q") == "G(Parts.1(b))");
  CHECK(rewritten(one, made + "F l") == "no");
  CHECK(rewritten(one, made + "F a") == "no");

  const std::string all = R"(R: F(each<0>(list(xs))) => G(each(xs)) if made_by(xs, "Exp") else "no";)";
  CHECK(rewritten(all, made + "F e e") == "G(Exp(a), Exp(a))");
  CHECK(rewritten(all, made + "F e l") == "no");
  CHECK(rewritten(all, made + "F") == "G()");

  constexpr auto none = nf::rule<"R">(nf::op<"F">(nf::each(inner)))
                            .when("no", not_made_by(inner, "Exp", "Unheard"))
                            .to(nf::op<"G">(nf::each(inner)));
  CHECK(rewritten(nf::to_string(none), made + "F a l") == "G(a, Log(c))");
  support::graph_text text(made + "F l e");
  CHECK(support::rewritten_by(none, text) == "no");
}

TEST_CASE("a list in an optional operand skips the iterations that lack it") {
  const std::string rule =
      "R: Join(each(Conv(list(xs), optional(Neg(list(bs)))))) => G(each(xs), each(bs)){n = length(bs)};";
  const std::string convs = inputs + "n = Neg c; m = Neg d; s = Conv a n; t = Conv b; u = Conv a m; v = Conv b _;";
  CHECK(rewritten(rule, convs + "Join s t u") == "G(a, b, a, c, d; n=2)");
  CHECK(rewritten(rule, convs + "Join t v") == "G(b, b; n=0)");
  CHECK(rewritten(rule, convs + "w = Conv a c; Join t w") == "no match");

  // The search takes back the later iterations, and what they collected.
  const support::graph_text text(convs + "Join s t u");
  const auto found = nf::all_matches_at(
      text.g, text.last, nf::op<"Join">(nf::each(nf::op<"Conv">(nf::any, nf::optional(inner))), nf::each<0>(after)));
  REQUIRE(found->size() == 3);
  for (const auto& m : *found) CHECK(m[inner].size() == (m[after].empty() ? 2 : 1));
}

TEST_CASE("has tells which optional parts matched") {
  const std::string rule =
      "R: F(maybe(s = T(link), x), maybe(t = T(link), y)) => G(x, y){left = has(s), right = has(t)} if has(s) || "
      "has(t);";
  CHECK(rewritten(rule, inputs + "t = T b; F a t") == "G(a, b; left=0; right=1)");
  CHECK(rewritten(rule, inputs + "F a b") == "has(s) || has(t)");
}

TEST_CASE("a named part that holds a list can be used twice") {
  const std::string rule =
      "R: roots(P(n = Norm(chain(Add(link, list(xs)), x))), Q(n)) => roots(f = Fused(x, each(xs)), output<1>(f));";
  CHECK(rewritten(rule, inputs + "s = Add a b; t = Add s c; n = Norm t; p = P n; q = Q n; Out p q") ==
        "Out(Fused(a, c, b), Fused.1(a, c, b))");
  // The second use is nearer to the root, and so is matched first.
  CHECK(rewritten("R: F(Neg(Neg(n = Sum(each(list(xs))))), n) => G(each(xs));",
                  inputs + "n = Sum a b c; s = Neg n; t = Neg s; F t n") == "G(a, b, c)");
}

TEST_CASE("each_output pairs operand i with result i") {
  const std::string rule = "R: Join(each(Conv(each_output(p = Parts(x)), list(ws)))) => Grouped(x, each(ws));";
  const std::string parts = inputs + "p,q = Parts a; s = Conv p b; t = Conv q c;";
  CHECK(rewritten(rule, parts + "Join s t") == "Grouped(a, b, c)");
  CHECK(rewritten(rule, parts + "Join t s") == "no match");
  CHECK(rewritten(rule, parts + "u,v = Parts d; w = Conv v c; Join s w") == "no match");
}

TEST_CASE("any_output takes each result of a node") {
  const std::string rule = "R: Join(each(list(ps, any_output(p = Parts(x))))) => G(x, each(ps));";
  const std::string parts = inputs + "p,q = Parts a; u,v = Parts b;";
  CHECK(rewritten(rule, parts + "Join q p q") == "G(a, Parts.1(a), Parts(a), Parts.1(a))");
  CHECK(rewritten(rule, parts + "Join p v") == "no match");
  CHECK(rewritten(rule, parts + "Join a") == "no match");

  constexpr auto inlined = nf::op<"Neg">(nf::any_output(nf::op<"Parts">(x)));
  CHECK(nf::to_string(inlined) == "Neg(any_output(Parts(x)))");
  const support::graph_text text(parts + "e = Exp a; r = Neg p; s = Neg v; t = Neg e; Neg a");
  CHECK(std::ranges::distance(nf::matches(text.g, inlined)) == 2);
}

TEST_CASE("a new node can take the name and all the attributes of a matched one") {
  constexpr auto product = nf::named<"p">(nf::op<"Product">(x).with(nf::waive_all));
  const std::string rule =
      nf::to_string(nf::rule<"R">(nf::op<"Bias">(product))
                        .to(nf::op<"Biased">(x).with(nf::attributes_of(product), nf::attr<"k"> = 7, nf::waive<"j">)));
  CHECK(rule == "R: Bias(p = Product(x){...}) => Biased(x){...p, k = 7, j = _};");
  support::graph_text text(inputs + "p = Product a i=1 j=2 k=3; Bias p");
  text.g.set_name(*text.g.producer(text.values["p"]), "mine");
  CHECK(support::rewritten_by(support::loaded(rule), text) == "Biased(a; i=1; k=7)");
  CHECK(text.g.name(*text.g.producer(text.g.outputs()[0])) == "mine");
}
