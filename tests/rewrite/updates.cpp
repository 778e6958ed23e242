// Updates in place, the nodes that a rewrite leaves unread, and new nodes with results that nothing reads.
#include "support/catch.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <string>

#include <npufuse/ir/print.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/rewrite.hpp>
#include <npufuse/rule_text.hpp>

#include "support/plain_graph.hpp"

namespace {

namespace nf = npufuse;
using nf::ir::graph;
using options = nf::rewrite_options<graph>;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;

using edit = std::function<nf::operand<graph>(nf::builder<graph>&, nf::ir::value, nf::ir::value)>;
constexpr auto edit_root =
    nf::rule<"Edit">(nf::op<"Root">(x, y).with(nf::waive_all)).to([](const auto& m, auto& b, const edit& with) {
      return with(b, m[x], m[y]);
    });

graph parse(const std::string& text) { return to_ir(support::parse(text)); }

nf::ir::node node_of(const graph& g, const char* op) { return *g.nodes_with_op(g.find_symbol(op)).begin(); }

/// The graph after one rewrite, or why there was none.
std::string after(graph& g, const edit& with, options chosen = {}) {
  const std::string before = to_string(g);
  chosen.max_rewrites = 1;
  const nf::report report = nf::rewrite(g, nf::rules(edit_root), chosen, with);
  CHECK(nf::ir::validate(g));
  if (report.applied() != 0) return summary(support::from_ir(g));
  CHECK(to_string(g) == before);
  return report.rules[0].declined.begin()->first;
}
std::string after(const std::string& text, const edit& with, const options& chosen = {}) {
  graph g = parse(text);
  return after(g, with, chosen);
}

nf::operand<graph> read_x_twice(nf::builder<graph>& b, nf::ir::value first, nf::ir::value /*second*/) {
  return b.update({{1, first}});
}

nf::tensor number(double value) { return nf::tensor::scalar(nf::element_type::float32, value); }

}  // namespace

TEST_CASE("update: the node keeps its name, its bodies and its other attributes") {
  graph g = parse("r = Root p q k=3; s = Neg r; out s");
  const nf::ir::node root = node_of(g, "Root");
  g.set_name(root, "mine");
  g.set_attribute(root, "_note", "kept");
  g.set_attribute(root, "old", 1);
  g.add_body(root, "body");
  after(g, [](auto& b, auto first, auto) { return b.update({{1, b.op("Abs", {first})}}, {{"old", {}}, {"new", 2}}); });
  REQUIRE(node_of(g, "Root") == root);
  CHECK(g.op_name(*g.producer(g.inputs(root)[1])) == "Abs");
  CHECK(g.name(root) == "mine");
  CHECK(g.bodies(root).size() == 1);
  CHECK(g.attributes(root).size() == 3);
  CHECK(
      (g.attribute_of(root, "k") == 3 && g.attribute_of(root, "_note") == "kept" && g.attribute_of(root, "new") == 2));
}

TEST_CASE("update: one that changes nothing is declined") {
  const std::string text = "r = Root p q k=3; out r";
  const std::string nothing = "the update changes nothing";
  CHECK(after(text, [](auto& b, auto, auto second) { return b.update({{1, second}}, {{"k", 3}}); }) == nothing);
  CHECK(after(text, [](auto& b, auto, auto) { return b.update({{5, b.absent()}}, {{"other", {}}}); }) == nothing);

  graph g = parse(text);
  const nf::ir::node root = node_of(g, "Root");
  g.set_input(root, 1, g.add_constant(number(1), root));
  const edit to_two = [](auto& b, auto, auto) { return b.update({{1, b.constant(number(2))}}); };
  const nf::report report = nf::rewrite(g, nf::rules(edit_root), {}, to_two);
  CHECK((report.applied() == 1 && report.rules[0].declined.contains(nothing)));
  CHECK(*g.constant_of(g.inputs(root)[1]) == number(2));
  CHECK(g.node_count() == 2);
}

TEST_CASE("update: it must be the whole replacement, and name operands that the root has") {
  const std::string text = "r = Root p q; out r";
  CHECK(after(text, [](auto& b, auto first, auto) { return b.op("Neg", {b.update({{1, first}})}); }) ==
        "the replacement is invalid");
  CHECK(after(text, [](auto& b, auto first, auto) { return b.update({{2, first}}); }) ==
        "the root has no such operand");
  CHECK(after(text, [](auto& b, auto first, auto) { return b.update({{1, b.update({{1, first}})}}); }) ==
        "a replacement has only one update");
  CHECK(after(text, [](auto& b, auto, auto) { return b.update({{1, b.absent()}}); }) == "r=Root(p, _) #1");
}

TEST_CASE("update: the root moves behind a later operand, unless that makes a cycle") {
  const auto read = [](graph& g, const char* op) {
    const nf::ir::value later = g.outputs(node_of(g, op))[0];
    return after(g, [&](auto& b, auto, auto) { return b.update({{1, b.op("Abs", {later})}}); });
  };
  graph g = parse("r = Root p q; u = User r; l = Later p; out u l");
  CHECK(read(g, "User") == "fusing would make a cycle");
  CHECK(read(g, "Root") == "the replacement reads what it replaces");
  read(g, "Later");
  CHECK(op_sequence(support::from_ir(g)) == "Later Abs Root User");

  g = parse("a = A p; r = Root p q; z = Z p; a ~> r; r ~> z; out a r z");
  after(g, read_x_twice);
  CHECK(op_sequence(support::from_ir(g)) == "A Root<A Z<Root");
}

TEST_CASE("update: a check sees the whole node as it will be") {
  const auto check = [](const nf::proposal<graph>& offered) -> nf::result<> {
    const auto& root = offered.staged[offered.results[0].node_index()];
    CHECK((root.is_update && root.op == "Root" && root.inputs.size() == 2 && root.inputs[0] == root.inputs[1]));
    CHECK(nf::find_attribute(root.attributes, "k") == 3);
    CHECK(offered.results.size() == 2);
    return nf::error{"no"};
  };
  CHECK(after("r,s = Root p q k=3; out r", read_x_twice, {.check = check}) == "the check failed");
}

TEST_CASE("update: unread inner nodes go, and the node and its readers are visited again") {
  const auto skip = nf::rule<"Skip">(nf::op<"Root">(x, nf::op<"Id">(y))).to([](const auto& m, auto& b) {
    return b.update({{1, m[y]}});
  });
  const auto all = nf::rules(skip, *nf::load_rules("Same: Neg(Root(x, x)) => Done(x);"));
  for (const auto order : {nf::direction::forward, nf::direction::backward}) {
    graph g = parse("a = Id p; b = Id a; r = Root p b; n = Neg r; out n");
    nf::rewrite(g, all, {.order = order}, edit{});
    CHECK(summary(support::from_ir(g)) == "n=Done(p) #1");
  }
}

TEST_CASE("unread nodes: on request, the pure producers that a rewrite leaves unread go") {
  const edit drop_y = [](auto& b, auto first, auto) { return b.op("Neg", {first}); };
  const std::string diamond = "a = A p; b = B a; c = C a; d = D b c; r = Root p d; out r";
  CHECK(after(diamond, drop_y) == "r=Neg(p) #5");
  const options erasing{.erases_unread = true};
  CHECK(after(diamond, drop_y, erasing) == "r=Neg(p) #1");
  CHECK(after(diamond, read_x_twice, erasing) == "r=Root(p, p) #1");
  CHECK(after(diamond + " b", drop_y, erasing) == "r=Neg(p) b=B(A(p)) #3");
  CHECK(after("a,b = Split p; r = Root b a; out r", drop_y, erasing) == "r=Neg(Split.1(p)) #2");
  CHECK(after("a = !Print p; b = B a; r = Root p b; out r", drop_y, erasing) == "r=Neg(p) #2");
  CHECK(after("a = A p; z = Z p; a ~> z; r = Root p a; out r", drop_y, erasing) == "r=Neg(p) #3");
}

TEST_CASE("results: a new node has those up to the last that the rule asks for, read or not") {
  graph g = parse("r = Root p q; out r");
  after(g, [](auto& b, auto first, auto) { return b.op("Norm", {first}).output(2).output(0); });
  CHECK(g.outputs(node_of(g, "Norm")).size() == 3);
}

TEST_CASE("update: in rule text, the root's other attributes, results and shared operands are no reason to refuse") {
  const auto rules = nf::load_rules("Skip: Root(Keep(x), Id(y)) => update(input<1> = y, new = 2);");
  REQUIRE(rules);
  graph g = parse("a = Keep p; b = Id q; r,s = Root a b k=3; out a r s");
  const nf::ir::node root = node_of(g, "Root");
  CHECK(nf::rewrite(g, *rules).applied() == 1);
  CHECK((g.name(g.inputs(root)[1]) == "q" && g.attribute_of(root, "k") == 3 && g.attribute_of(root, "new") == 2));
  CHECK(g.node_count() == 2);

  g = parse("a = Keep p; b = Id q; r = Root a b; out b r");
  CHECK(nf::rewrite(g, *rules).rules[0].declined.contains("an inner value escapes"));
  CHECK(nf::rewrite(g, *rules, {.sharing = nf::sharing::unless_larger}).applied() == 1);
}

TEST_CASE("update: the root takes over the outgoing control edges of the nodes that go") {
  const auto rules = nf::load_rules("Skip: Root(x, Id(y)) => update(input<1> = y);");
  REQUIRE(rules);
  const std::string text = "b = Id q; z = Z p; b ~> z; r = Root p b; out z r";
  graph g = parse(text);
  CHECK(nf::rewrite(g, *rules).applied() == 1);
  CHECK(nf::ir::validate(g));
  CHECK(std::ranges::equal(g.control_inputs(node_of(g, "Z")), std::array{node_of(g, "Root")}));

  // So many nodes follow the edge that the root moves up instead.
  std::string many = "b = Id q; z0 = Z p; b ~> z0;";
  for (int i = 1; i <= 200; ++i) many += "z" + std::to_string(i) + " = Neg z" + std::to_string(i - 1) + ";";
  g = parse(many + "a = Abs p; r = Root a b; out z200 r");
  CHECK(nf::rewrite(g, *rules).applied() == 1);
  CHECK(nf::ir::validate(g));

  g = parse("b = Id q; z = Z p; b ~> z; r = Root z b; out r");
  CHECK(nf::rewrite(g, *rules).rules[0].declined.contains("fusing would make a cycle"));

  // The same cycle, through what the root's body reads.
  g = parse(text);
  graph& body = g.add_body(node_of(g, "Root"), "body");
  body.add_output(body.add("Neg", {body.capture(g.outputs(node_of(g, "Z"))[0])}));
  CHECK(nf::rewrite(g, *rules).rules[0].declined.contains("no new node can take the control edges"));
}
