// A refusal's kind is in the report, and its words decide nothing.
#include "support/catch.hpp"

#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/pass/decomposition_table.hpp>
#include <npufuse/rewrite.hpp>

#include "support/plain_graph.hpp"

namespace {

namespace nf = npufuse;
using nf::ir::graph;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto Add = nf::commutative<"Add">;

graph sum() { return to_ir(support::parse("a = Add p q; b = Neg a; out b")); }

bool table_succeeds(const nf::rule_source auto& rules) {
  graph g = sum();
  return static_cast<bool>(nf::decomposition_table<graph>().set("entry", rules).apply(g));
}

}  // namespace

TEST_CASE("refusals: only reject fails a decomposition table") {
  const auto keep = [](const auto& /*m*/, auto& b) { return b.decline("invalid: for this back end"); };
  CHECK(table_succeeds(nf::rule<"Keep">(Add(x, y)).to(keep)));
  CHECK(table_succeeds(nf::rule<"Keep">(Add(x, y)).when("invalid: kept", [](const auto&) { return false; }).to(x)));
}

TEST_CASE("refusals: reject outranks whatever another binding, or the same one, comes to") {
  enum { declines_first, declines_in_the_same_call, accepts_later };
  for (const auto way : {declines_first, declines_in_the_same_call, accepts_later}) {
    const auto judge = [way](const auto& m, auto& b) {
      const bool is_first = m.graph().name(m[x]) == "p";
      if (way == declines_first && is_first) return b.decline("not in this order");
      if (way == accepts_later && !is_first) return b.op("Sub", {m[x], m[y]});
      if (way == declines_in_the_same_call) b.decline("not at all");
      return nf::reject(b, "the node is malformed");
    };
    CHECK_FALSE(table_succeeds(nf::rule<"Judge">(Add(x, y)).to(judge)));
  }
}

TEST_CASE("refusals: a label with the engine's words keeps its own kind, also in a pipeline's report") {
  constexpr std::string_view words = "an inner value escapes";
  const auto is_first = [](const auto& m) { return m.graph().name(m.graph().outputs(m.root())[0]) == "b"; };
  graph g = to_ir(support::parse("a = Add p q; b = Neg a; c = Neg a; out b c"));
  nf::pipeline<graph> passes;
  passes.add(nf::make_pass<graph>({"P"}, nf::rule<"R">(nf::op<"Neg">(Add(x, y))).when(words, is_first).to(x)));
  const nf::pass_report done = passes.run(g).passes.at(0);
  CHECK(done.declined.at(std::string(words)) == 2);
  REQUIRE(done.refusals.size() == 2);
  CHECK((done.refusals[0].kind == nf::refusal_kind::guard && done.refusals[0].count == 1));
  CHECK((done.refusals[1].kind == nf::refusal_kind::escape && done.refusals[1].reason == words));
}

TEST_CASE("refusals: a constant has no second result") {
  graph g = sum();
  const std::string before = to_string(g);
  const auto second = [](const auto& /*m*/, auto& b) {
    return b.op("Neg", {b.constant(nf::tensor::scalar(nf::element_type::float32, 1)).output(1)});
  };
  CHECK(nf::rewrite(g, nf::rules(nf::rule<"Second">(Add(x, y)).to(second))).rules[0].matched == 1);
  CHECK(to_string(g) == before);
}
