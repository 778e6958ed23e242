// The ways in which graph optimisers have corrupted graphs, each with its neighbours. The rules are in test_rules.cpp.
#include "support/catch.hpp"

#include <npufuse/ir/print.hpp>
#include <npufuse/ir/validate.hpp>

#include "test_rules.hpp"

namespace {

namespace nf = npufuse;
namespace ir = npufuse::ir;
using support::parse;
using test_rules::counts, test_rules::minimal, test_rules::run;

const std::string unchanged = "unchanged";

/// Rewrites the built-in graph, and returns its ops in order.
std::string built_in_gives(const std::string& text, const std::string& expected, const std::string& report) {
  INFO(text);
  ir::graph graph = to_ir(parse(text));
  const std::string before = to_string(graph);
  const auto ids = graph.id_bound();
  CHECK(counts(run(graph)) == report);
  REQUIRE(validate(graph));
  const bool same = to_string(graph) == before && graph.id_bound() == ids;
  CHECK((same ? unchanged : summary(support::from_ir(graph))) == expected);
  return op_sequence(support::from_ir(graph));
}

/// The same on both hosts.
std::string gives(const std::string& text, const std::string& expected, const std::string& report) {
  INFO(text);
  minimal graph(parse(text));
  CHECK(counts(run(graph)) == report);
  CHECK((dump(graph.plain) == dump(parse(text)) ? unchanged : summary(graph.plain)) == expected);
  return built_in_gives(text, expected, report);
}

ir::value value_named(const ir::graph& graph, std::string_view name) {
  for (std::uint32_t id = 1; id < graph.id_bound(); ++id) {
    if (graph.name(ir::value{id}) == name) return {id};
  }
  throw std::out_of_range(std::string(name));
}

}  // namespace

TEST_CASE("hazard: an inner value escapes") {
  const std::string refused = "Swish 0/1 (an inner value escapes 1)";
  gives("s = Sigmoid x; y = Mul s x; out y", "y=Swish(x) #1", "Swish 1/1");
  gives("s = Sigmoid x; y = Mul x s; out y s", unchanged, refused);
  gives("s = Sigmoid x; y = Mul x s; z = Neg s; out y z", unchanged, refused);
  gives("s,t = Sigmoid x; y = Mul x s; out y t", unchanged, refused);
  gives("s = Sigmoid x; y,z = Mul x s; out y z", unchanged, refused);
  // A rule may keep it, return it as a second result, or read it.
  gives("t = Tanh x; y = Mul x t; out y t", "y=Mish(x) t=Tanh(x) #2", "Mish 1/1");
  gives("t = Tanh x; y = Mul x t; out y", "y=Mish(x) #1", "Mish 1/1");
  gives("a = F x; b = G a z; out a b", "a=FG.1(x, z) b=FG(x, z) #1", "Merge 1/1");
  gives("i = Inner x; y = Outer i; out y", "y=Both(Inner(x), x) #2", "Both 1/1");
  // A refused binding leads to the next.
  gives("a = Relu x; b = Relu z; y = Add a b; out y a", "y=ReluAdd(z, Relu(x)) a=Relu(x) #2", "ReluAdd 1/1");
  // A later rewrite takes the other reader away.
  gives("s = Sigmoid x; y = Mul x s; g = Gate z s; out y g", "y=Swish(x) g=High(z) #2", "Swish 1/1, High 1/1");
}

TEST_CASE("hazard: a use inside a nested body") {
  ir::graph graph = to_ir(parse("t = Cast x; s = Sigmoid x; m = Mul x s; y = If c; out y m"));
  ir::graph& then = graph.add_body({value_named(graph, "y").id}, "then");
  const ir::value loop = then.add("Loop", {then.capture(value_named(graph, "s"))});
  then.add_output(loop, "l");
  ir::graph& deep = then.add_body({loop.id}, "body");
  const ir::value inner = deep.capture(then.capture(value_named(graph, "t")));
  deep.add_output(deep.add("Relu", {deep.add("Relu", {inner})}), "r");

  CHECK(counts(run(graph)) == "Swish 0/1 (an inner value escapes 1), Relu 1/1, Cast 1/1");
  REQUIRE(validate(graph));
  CHECK(then.outer_value(deep.outer_value(inner)) == value_named(graph, "x"));
  CHECK(deep.node_count() == 1);
  CHECK(deep.name(deep.outputs()[0]) == "r");
}

TEST_CASE("hazard: the interface stays as it is") {
  gives("a = Relu x; y = Add a c; z = Neg y; out z y", "z=Neg(ReluAdd(x, c)) y=ReluAdd(x, c) #2", "ReluAdd 1/1");
  gives("a = Neg x; y = Cast a; out y", "y=Neg(x) #1", "Cast 1/1");
  const std::string refused = " (the host cannot forward the value ";
  built_in_gives("y = Cast x; out y", unchanged, "Cast 0/1" + refused + "1)");
  built_in_gives("a = Neg x; y = Cast a; out a y", unchanged, "Cast 0/1" + refused + "1)");
  gives("a = P x z; b = P x z; out a b", unchanged, "Siblings 0/2" + refused + "2)");

  ir::graph graph = to_ir(parse("s = Sigmoid x; y = Mul x s; l = Loop y; c = Cast x; d = Neg c; out y l d"));
  const nf::tensor_type type{nf::element_type::float16, nf::dims{2, 8}};
  graph.set_type(value_named(graph, "y"), type);
  graph.set_type(value_named(graph, "x"), type);
  graph.set_type(value_named(graph, "c"), {nf::element_type::int32});
  ir::graph& body = graph.add_body({value_named(graph, "l").id}, "body");
  body.add_output(body.add("Cast", {body.add_input("go")}), "go_on");
  CHECK(counts(run(graph)) == "Swish 1/1, Cast 0/2" + refused + "1) (the replacement has another type 1)");
  CHECK(graph.type_of(graph.outputs()[0]) == type);
  CHECK(body.name(body.inputs()[0]) == "go");
  CHECK(body.name(body.outputs()[0]) == "go_on");
}

TEST_CASE("hazard: cycles") {
  const std::string refused = " (fusing would make a cycle 1)";
  gives("a = F x; u = H a; b = G a u; out b", unchanged, "Merge 0/1" + refused);
  gives("r = R x z; u = H r; l = L x; out u l", "u=H(LR.1(x, z)) l=LR(x, z) #2", "Pair 1/1");
  // Each pair is legal alone, and the first fusion makes the second a cycle.
  gives("a = L x; b = L z; c = R x b; d = R z a; out c d", "c=LR.1(x, L(z)) d=R(z, LR(x, L(z))) #3",
        "Pair 1/2" + refused);
  // No path leads to what the replacement reads.
  gives("a = L x; u = H a; b = K x u; out b u", "b=LK.1(x) u=H(LK(x)) #2", "Pair 1/1");
  gives("a = L x; b = R x a; out b", unchanged, "Pair 0/1 (the replacement reads what it replaces 1)");
  built_in_gives("y = Self x; out y", unchanged, "Self 0/1 (the replacement reads what it replaces 1)");
}

TEST_CASE("hazard: node order") {
  CHECK(gives("a = F x; u = Sqrt a; w = Neg z; b = G a w; out u b", "u=Sqrt(FG.1(x, Neg(z))) b=FG(x, Neg(z)) #3",
              "Merge 1/1") == "Neg FG Sqrt");
  CHECK(gives("a = L x; u = A a; w = B z; v = C u w; b = R x w; out v b",
              "v=C(A(LR(x, B(z))), B(z)) b=LR.1(x, B(z)) #4", "Pair 1/1") == "B LR A C");
}

TEST_CASE("hazard: control edges") {
  CHECK(built_in_gives("p = P z; a = Sigmoid x; b = Mul x a; q = Q z; p ~> a; a ~> b; b ~> q; out b", "b=Swish(x) #3",
                       "Swish 1/1") == "P Swish<P Q<Swish");
  CHECK(built_in_gives("a = Sigmoid x; q = Q z; p = P z; b = Mul x a; a ~> q; p ~> b; out b", "b=Swish(x) #3",
                       "Swish 1/1") == "P Swish<P Q<Swish");
  CHECK(built_in_gives("p = P z; a = Neg x; b = Cat a; q = Q z; p ~> b; a ~> q; out b", "b=Neg(Cat(x)) #4",
                       "Hoist 1/1") == "P Cat<P Neg Q<Neg");
  built_in_gives("a = Sigmoid x; q = Q z; b = Mul x a; a ~> q; q ~> b; out b", unchanged,
                 "Swish 0/1 (fusing would make a cycle 1)");
  built_in_gives("p = P z; a = Cast x; y = Neg a; p ~> a; out y", unchanged,
                 "Cast 0/1 (no new node can take the control edges 1)");
}

TEST_CASE("hazard: side effects are not dropped, repeated or reordered") {
  for (const char* name : {"t", "y"}) {
    ir::graph graph = to_ir(parse("t = Tanh x; y = Mul x t; out y t"));
    graph.mark_side_effects({value_named(graph, name).id});
    CHECK(counts(run(graph)) == "Mish 0/1 (a matched node has side effects 1)");
  }
  built_in_gives("a = L x; p = !Print a; w = !Read z; b = R x w; out b", unchanged,
                 "Pair 0/1 (fusing would reorder side effects 1)");
}

TEST_CASE("hazard: stale matches") {
  gives("a = Relu x; b = Relu a; c = Relu b; out c", "c=Relu(x) #1", "Relu 2/2");
  gives("a = Abs x; b = Abs a; c = Abs b; d = Abs c; out d b", "d=Abs(Abs(x)) b=Abs(x) #2",
        "Abs 2/4 (an inner value escapes 2)");
  gives("a = P x z; b = P x z; c = Sum a b; out c", "c=Sum(FG(x, z), FG(x, z)) #2", "Siblings 1/1");
  minimal graph(parse("a = Relu x; b = Relu a; c = Relu b; d = Relu c; e = Relu d; out e"));
  CHECK(counts(run(graph, {.order = nf::direction::backward})) == "Relu 4/4");
  CHECK(summary(graph.plain) == "e=Relu(x) #1");
}

TEST_CASE("hazard: a rewrite that is given up half way") {
  ir::graph graph = to_ir(parse("y = Gate x x; out y"));
  graph.set_allowed_ops([](std::string_view op) { return op != "Impossible"; });
  const auto ids = graph.id_bound();
  CHECK(counts(run(graph)) == "Low 0/1 (the replacement is invalid 1), High 0/1 (x is y 1)");
  CHECK(graph.id_bound() == ids);

  minimal host(parse("y = Gate x x; out y"));
  CHECK(counts(run(host)) == "Low 0/1 (the host cannot create the replacement 1), High 0/1 (x is y 1)");
  CHECK(summary(host.plain) == "y=Gate(x, x) #1");
}

TEST_CASE("hazard: no fixed point") {
  ir::graph graph = to_ir(parse("a = Cast x; y = Ping a; out y"));
  const nf::report report = run(graph);
  CHECK(report.stopped == nf::stop_reason::did_not_settle);
  CHECK(report.unsettled_rules == std::vector<std::string>{"Ping", "Pong"});
  CHECK(validate(graph));
  CHECK(graph.node_count() == 1);
  CHECK(run(graph, {.budget = 5}).applied() == 6);
}

TEST_CASE("hazard: missed matches") {
  gives("a = Add p q; s = Sub a q; y = Neg s; out y", "y=Neg(p) #1", "Cancel 1/1");
  // A match that only a rewrite makes, of an op that only a rewrite brings in.
  gives("l = L x; r = Later x z; out l r", "l=LR(x, z) r=LR.1(x, z) #1", "Pair 1/1, Rename 1/1");
  // The same among so many users that they are listed once for all roots.
  std::string text = "a = L x; u = H a; r = Later x u; b = L x; out r b";
  for (int i = 0; i < 40; ++i) text += "; o = Other x";
  gives(text, "r=LR.1(x, H(L(x))) b=LR(x, H(L(x))) #43", "Pair 1/1, Rename 1/1");
}

TEST_CASE("hazard: the same result on every run") {
  std::vector<ir::graph> copies(4, to_ir(parse("a = L x; b = R x p; c = R x q; d = L x; e = R x r; out a b c d e")));
  for (ir::graph& graph : copies) {
    CHECK(counts(run(graph)) == "Pair 2/2");
    CHECK(to_string(graph) == to_string(copies[0]));
  }
}

TEST_CASE("hazard: arity") {
  gives("a,b = Split x; out b", unchanged, "");
  gives("a,b,c = Split x; out c", "c=Third(x) #1", "Third 1/1");
  gives("a,b,c = Split x; out a c", unchanged, "Third 0/1 (an inner value escapes 1)");
  gives("a = Relu x z; b = Relu a; c = Cast; d = Cat; out b c d", unchanged, "");
  built_in_gives("a = Relu _; b = Relu a; c = Gate x _; d = Clip x z; out b c d", unchanged, "");
  built_in_gives("a = Relu x _; b = Relu a _ _; out b", "b=Relu(x) #1", "Relu 1/1");

  ir::graph graph;
  graph.add_node("Cast", std::vector{graph.add_input()}, {}, 0);
  CHECK(counts(run(graph)) == "Cast 0/1 (the root has no result 1)");
}

TEST_CASE("hazard: a shared constant") {
  const bool shared = GENERATE(true, false);
  ir::graph graph;
  const ir::value x = graph.add_input("x");
  const ir::value weight = graph.add_constant(nf::tensor::scalar(nf::element_type::float32, 3));
  graph.add_output(graph.add("Double", {graph.add("Conv", {x, weight})}), "a");
  if (shared) graph.add_output(graph.add("Conv", {x, weight}), "b");
  CHECK(counts(run(graph)) == "Fold 1/1");
  const auto weight_of = [&](ir::value conv) { return graph.constant_of(graph.inputs({conv.id})[1])->number(); };
  CHECK(weight_of(graph.outputs().front()) == 6);
  CHECK(weight_of(graph.outputs().back()) == (shared ? 3 : 6));
  CHECK(graph.node_count() == (shared ? 4U : 2U));
}

TEST_CASE("hazard: lost metadata") {
  ir::graph graph = to_ir(parse("a = Relu x; b = Relu a; c = Add b z; d = Other c k=3; e = Gate d z; out e"));
  run(graph);
  const ir::node low{graph.outputs()[0].id};
  const ir::node other{graph.inputs(low)[0].id};
  const ir::node fused{graph.inputs(other)[0].id};
  std::string origins;
  for (const ir::node origin : graph.origins(fused)) origins += graph.name(origin);
  CHECK(origins == "abc");
  CHECK(graph.made_by(fused) == "ReluAdd");
  CHECK(graph.made_by(other).empty());
  CHECK(graph.name(other) == "d");
  CHECK(graph.attribute_of(other, "k") == 3);
}

TEST_CASE("hazard: an attribute that the rule ignores") {
  built_in_gives("s = Sigmoid x k=2; y = Mul x s; out y", unchanged, "Swish 0/1 (an attribute is not handled 1)");
  built_in_gives("a = Abs x k=2; b = Abs a; out b", unchanged, "Abs 0/1 (an attribute is not handled 1)");

  ir::graph graph = to_ir(parse("y = Clip x _ z k=2; i = Clip x z z; out y i"));
  const ir::value y = value_named(graph, "y");
  graph.set_type(y, {nf::element_type::float16});
  graph.set_type(value_named(graph, "i"), {nf::element_type::int32});
  graph.set_attribute({y.id}, "note", 1);
  graph.set_attribute({y.id}, "_private", 1);
  CHECK(counts(run(graph)) == "Clip 1/2 (a new scalar does not fit the element type 1)");
  CHECK(summary(support::from_ir(graph)) == "y=Bound(x, _, Constant(); k=2) i=Clip(x, z, z) #3");
}
