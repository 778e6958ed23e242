// The policies for a match whose inner value is also read outside it.
#include "support/catch.hpp"

#include <string>

#include <npufuse/ir/traits.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/pass/pipeline.hpp>
#include <npufuse/rewrite.hpp>
#include <npufuse/rule_text.hpp>

#include "support/plain_graph.hpp"

namespace {

namespace nf = npufuse;
using nf::sharing;
using nf::ir::graph;

const std::string factor = "Factor: Add(Mul(x, y), Mul(x, z)) => Mul(x, Add(y, z))";
const std::string products = "m = Mul a b; n = Mul a c; r = Add m n; ";
const std::string escapes = "an inner value escapes";

/// The graph afterwards, or why the first rule was refused.
std::string after(const std::string& text, const std::string& rules, const nf::rewrite_options<graph>& options) {
  graph g = to_ir(support::parse(text));
  const nf::report report = nf::rewrite(g, *nf::load_rules(rules + ";"), options);
  CHECK(nf::ir::validate(g));
  const auto& declined = report.rules[0].declined;
  return declined.empty() ? summary(support::from_ir(g)) : declined.begin()->first;
}

}  // namespace

TEST_CASE("sharing: the three policies") {
  const std::string one_shared = "r=Mul(a, Add(b, c)) m=Mul(a, b) #3";
  CHECK(after(products + "out r m", factor, {}) == escapes);
  CHECK(after(products + "out r m", factor, {.sharing = sharing::unless_larger}) == one_shared);
  CHECK(after(products + "out r m n", factor, {.sharing = sharing::unless_larger}) ==
        "the new nodes cost 2, and those freed 1");
  CHECK(after(products + "out r m n", factor, {.sharing = sharing::always}) ==
        "r=Mul(a, Add(b, c)) m=Mul(a, b) n=Mul(a, c) #4");
}

TEST_CASE("sharing: the policy is consulted only for an escape that the rule has not allowed") {
  const nf::rewrite_options<graph> careful{.sharing = sharing::unless_larger};
  CHECK(after("r = Neg a; out r", "Grow: Neg(x) => A(B(x))", careful) == "r=A(B(a)) #2");
  CHECK(after(products + "out r m n", factor + " keep_escaping()", careful).ends_with("#4"));
  CHECK(after("m = Neg a; r = Neg m; out r m", "R: Neg(used(Neg(x), 1)) => A(x)", {.sharing = sharing::always}) ==
        "r=Neg(Neg(a)) m=Neg(a) #2");
  CHECK(after("r,s = Split a; out r s", "R: Split(x) => A(x)", {.sharing = sharing::always}) == escapes);
}

TEST_CASE("sharing: a node that stays keeps its producers") {
  const std::string chain = "p = P a; q = Q p; r = R q; out r ";
  const std::string rule = "Two: R(Q(P(x))) => A(B(x))";
  CHECK(after(chain + "p", rule, {.sharing = sharing::unless_larger}) == "r=A(B(a)) p=P(a) #3");
  CHECK(after(chain + "q", rule, {.sharing = sharing::unless_larger}) == "the new nodes cost 2, and those freed 1");
}

TEST_CASE("sharing: an option gives costs, also to ops that the graph does not have yet") {
  CHECK(after(products + "out r m n", factor, {.sharing = sharing::unless_larger, .costs = {{"Mul", 0}}})
            .ends_with("#4"));
  CHECK(after("p = P a; r = R p; out r p", "One: R(P(x)) => A(B(x))",
              {.sharing = sharing::unless_larger, .costs = {{"A", 5}, {"R", 3}, {"Z", 50}}}) ==
        "the new nodes cost 6, and those freed 3");
}

TEST_CASE("sharing: a refused root is tried again when a use goes") {
  CHECK(after(products + "d = Drop a n; e = Neg d; out r m e", factor + "; Drop: Drop(x, y) => x",
              {.sharing = sharing::unless_larger}) == "r=Mul(a, Add(b, c)) m=Mul(a, b) e=Neg(a) #4");
}

TEST_CASE("sharing: a pass has a policy of its own, which its explanations follow") {
  graph g = to_ir(support::parse(products + "u = Mul b a; v = Mul b c; s = Add u v; out r m n s u"));
  nf::pipeline<graph> passes;
  passes.add(nf::make_pass<graph>({.name = "P", .sharing = sharing::unless_larger}, *nf::load_rules(factor + ";")));
  const nf::pass_report done = passes.run(g, {}, {.explain = "P"}).passes.at(0);
  CHECK(done.applied == 1);
  CHECK(done.refusals.at(0).kind == nf::refusal_kind::larger);
  CHECK(done.misses.at(0).found == "the new nodes cost 2, and those freed 1");
}
