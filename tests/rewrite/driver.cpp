// Options, reports and explanations. The rules are in test_rules.cpp.
#include "support/catch.hpp"

#include "test_rules.hpp"

namespace {

namespace nf = npufuse;
namespace ir = npufuse::ir;
using support::parse;
using test_rules::counts, test_rules::minimal, test_rules::run;

std::string nearest_miss(const std::string& text) {
  ir::graph graph = to_ir(parse(text));
  const std::string before = dump(support::from_ir(graph));
  const auto misses = test_rules::explain(graph, 1);
  CHECK(dump(support::from_ir(graph)) == before);
  return misses.empty() ? "" : to_string(misses[0]);
}

}  // namespace

TEST_CASE("driver: the higher priority goes first, and a guard reads the context") {
  minimal graph(parse("y = Gate x z; out y"));
  minimal copy = graph;
  CHECK(counts(run(graph)) == "High 1/1");
  CHECK(counts(run(copy, {}, {.allows_gate = false})) == "Low 1/1, High 0/1 (gates are allowed 1)");
  CHECK(summary(copy.plain) == "y=Low(x) #1");

  ir::graph named = to_ir(parse("y = Gate x z; out y"));
  run(named, {}, {.allows_gate = false});
  CHECK(named.name(ir::node{named.outputs()[0].id}) == "low");
}

TEST_CASE("driver: limits, one sweep and one root") {
  const auto chain = parse("a = Step x; b = Step a; c = Step b; y = Lift c; out y");
  for (std::size_t limit = 0; limit <= 4; ++limit) {
    minimal graph(chain);
    const nf::report report = run(graph, {.max_rewrites = limit});
    CHECK(report.applied() == std::min<std::size_t>(limit, 3));
    CHECK(report.stopped == (limit <= 3 ? nf::stop_reason::limit_reached : nf::stop_reason::settled));
  }
  minimal graph(chain);
  CHECK(run(graph, {.one_sweep = true}).stopped == nf::stop_reason::swept);
  CHECK(summary(graph.plain) == "y=Step(Lift(Step(Step(x)))) #4");

  minimal relus(parse("a = Relu x; b = Relu a; c = Relu b; out c"));
  CHECK(counts(test_rules::run_at(relus, 0)).empty());
  CHECK(counts(test_rules::run_at(relus, 2)) == "Relu 1/1");
}

TEST_CASE("driver: the direction decides between overlapping matches") {
  const auto overlapping = parse("a = Abs x; b = Abs a; c = Abs b; out c");
  minimal forward(overlapping);
  minimal backward(overlapping);
  CHECK(counts(run(forward)) == "Abs 2/2");
  CHECK(counts(run(backward, {.order = nf::direction::backward})) == "Abs 1/1");
}

TEST_CASE("driver: the check sees each rewrite and can refuse it") {
  minimal graph(parse("s = Sigmoid x; y = Mul x s; out y"));
  const auto refuse = [](const nf::proposal<minimal>& offered) -> nf::result<> {
    CHECK(offered.rule == "Swish");
    CHECK(offered.matched.size() == 2);
    CHECK(id_of(offered.matched[0]) == 1);
    CHECK(offered.staged[offered.results[0].node_index()].op == "Swish");
    return nf::error{"no"};
  };
  CHECK(counts(run(graph, {.check = refuse})) == "Swish 0/1 (the check failed 1)");
}

TEST_CASE("driver: a new op may take the id that an unknown name was given") {
  minimal graph(parse("s = Sigmoid x; y = Mul x s; out y"));
  CHECK(counts(run(graph)) == "Swish 1/1");
  CHECK(summary(graph.plain) == "y=Swish(x) #1");
}

TEST_CASE("driver: a body that runs again counts its refusals once") {
  ir::graph graph = to_ir(parse("y = If c; a = Cast x; z = Neg a; out y z"));
  ir::graph& body = graph.add_body({graph.outputs()[0].id}, "then");
  const ir::value input = body.add_input("i");
  body.add_output(body.add("Cast", {input}), "o");
  body.add_output(body.add("Relu", {body.add("Relu", {input})}), "r");
  // The outer rewrite has to wait for the one in the body.
  const auto after_body = [&](const nf::proposal<ir::graph>& offered) -> nf::result<> {
    if (offered.rule == "Cast" && body.node_count() == 3) return nf::error{"not yet"};
    return {};
  };
  CHECK(counts(run(graph, {.check = after_body})) == "Relu 1/1, Cast 1/2 (the host cannot forward the value 1)");
}

TEST_CASE("explain: a rule's nearest miss names the cause") {
  CHECK(nearest_miss("s = Sigmoid z; y = Mul x s; out y") ==
        R"(Swish at Mul "y": in Sigmoid(x): expected x, which is the input "x", found the input "z")");
  CHECK(
      nearest_miss("s = Sigmoid x; y = Mul x s; n = Neg s; out y") ==
      R"(Swish at Mul "y": expected no inner value to be read outside the match, found Sigmoid "s", read by Neg "n")");
  CHECK(nearest_miss("a = F x; u = H a; v = H u; b = G a v; out b") ==
        R"(Merge at G "b": expected no path that leaves the match and comes back, )"
        R"(found F "a" -> H "u" -> H "v" -> the replacement)");
  CHECK(nearest_miss("y = Cast x k=2; out y") ==
        R"(Cast at Cast "y": expected each attribute that is not at its default to be tested, bound or waived, )"
        R"(found k = 2 on Cast "y")");
  CHECK(nearest_miss("y = Clip x; out y") == R"(Clip at Clip "y": in Clip(x, optional(y), any; k, waive note): )"
                                             R"(expected Clip with 3 operands, found Clip "y" with 1 operand)");
  CHECK(nearest_miss("y = Gate x x; out y") == R"(High at Gate "y": expected the rule to accept, found x is y)");
  CHECK(nearest_miss("y = Ping x; out y").empty());
}

TEST_CASE("explain: nearer misses come first") {
  ir::graph graph = to_ir(parse("a = Sub x z; b = Add x z; c = Sub b w; d = Add x z; e = Sub d x; out d e"));
  std::string roots;
  for (const nf::near_miss& miss : test_rules::explain(graph)) roots += miss.rule == "Cancel" ? miss.root : "";
  CHECK(roots == R"(Sub "e"Sub "c"Sub "a")");
}
