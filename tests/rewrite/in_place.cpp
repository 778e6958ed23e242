// Nodes that overwrite an operand, and views, on the built-in graph: each hazard, beside a graph that is safe.
#include "support/catch.hpp"

#include <map>
#include <memory>
#include <string>

#include <npufuse/compiled/detail/engine.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/nn/constant_folding.hpp>
#include <npufuse/rewrite.hpp>
#include <npufuse/rewrite/conformance.hpp>
#include <npufuse/rule_text.hpp>

#include "support/graph_text.hpp"

namespace {

namespace nf = npufuse;
namespace ir = npufuse::ir;

/// Ops whose names end in `_` write their first operand.
std::shared_ptr<const ir::op_set> ops_with_writers() {
  static const auto all = [] {
    auto ops = std::make_shared<ir::op_set>(*support::all_ops());
    for (const char* name : {"Relu_", "Add_", "AddRelu_", "Neg_"})
      ops->define({.name = name, .aliases = {nf::alias::in_place(0)}});
    ops->define({.name = "Both_", .aliases = {nf::alias::in_place(0, 0), nf::alias::in_place(1, 1)}});
    ops->define({.name = "View", .aliases = {nf::alias::view(0)}});
    return ops;
  }();
  return all;
}

/// From statements such as `y = Add x b; out y`. A name that nothing made is an input, and `one` is a constant.
ir::graph with_writers(const std::string& text) {
  ir::graph g(ops_with_writers());
  std::map<std::string, ir::value> values;
  const auto value_of = [&](const std::string& name) {
    if (!values.contains(name))
      values[name] =
          name == "one" ? g.add_constant(nf::tensor::scalar(nf::element_type::float32, 1)) : g.add_input(name);
    return values[name];
  };
  for (const std::string& statement : support::split(text, ';')) {
    const std::vector<std::string> words = support::split(statement, ' ');
    if (words[0] == "out") {
      for (std::size_t i = 1; i < words.size(); ++i) g.add_output(value_of(words[i]));
      continue;
    }
    std::vector<ir::value> inputs;
    for (std::size_t i = 3; i < words.size(); ++i) inputs.push_back(value_of(words[i]));
    const std::vector<std::string> names = support::split(words[0], ',');
    const ir::node made = g.add_node(words[2], inputs, {}, names.size());
    for (std::size_t i = 0; i < names.size(); ++i) g.set_name(values[names[i]] = g.outputs(made)[i], names[i]);
  }
  return g;
}

std::string ops_of(const ir::graph& g) {
  std::string text;
  for (const ir::node n : g.nodes()) text += (text.empty() ? "" : " ") + g.op_name(n);
  return text;
}

/// The ops after rewriting, and then the reason of each refusal.
std::string outcome(const std::string& rules, ir::graph g, const nf::rewrite_options<ir::graph>& options = {}) {
  const nf::report report = nf::rewrite(g, *nf::load_rules(rules), options);
  CHECK(ir::validate(g));
  std::string text = report.applied() != 0 ? ops_of(g) : "";
  for (const nf::rule_report& rule : report.rules) {
    for (const nf::refusal_count& refused : rule.refusals) {
      CHECK(refused.kind == nf::refusal_kind::overwrite);
      text += (text.empty() ? "" : ": ") + refused.reason;
    }
  }
  return text;
}
std::string outcome(const std::string& rules, const std::string& text,
                    const nf::rewrite_options<ir::graph>& options = {}) {
  return outcome(rules, with_writers(text), options);
}

const std::string later_read = "an operand is overwritten before the replacement would read it";
const std::string two_contents = "the match reads a value that was overwritten";
const std::string new_alias = "the replacement would share memory that is overwritten later";
const std::string lost_write = "a write in place would be lost";
const std::string lost_alias = "the replaced value shares memory that is overwritten later";
const std::string reordering = "fusing would reorder a write in place";
const std::string new_write = "the replacement would overwrite a value that is still needed";

const std::string fuse_fma = "Fma: Add(Mul(x, k), b) => Fma(x, k, b);";

}  // namespace

TEST_CASE("in place: a later read") {
  CHECK(outcome(fuse_fma, "t = Mul x k; w = Relu_ x; y = Add t b; out y") == later_read);
  CHECK(outcome(fuse_fma, "v = View x; u = Reshape v s; t = Mul x k; w = Relu_ u; y = Add t b; out y") == later_read);
  CHECK(outcome(fuse_fma, "t = Mul x k; p,q = Both_ z k; y = Add t b; out y") == later_read);
  CHECK(outcome(fuse_fma, "w = Relu_ x; t = Mul x k; y = Add t b; z = Relu_ x; out y") == "Relu_ Fma Relu_");
  CHECK(outcome(fuse_fma, "t = Mul x k; w = Relu_ b; y = Add t b; out y") == "Relu_ Fma");

  ir::graph g = with_writers("t = Mul x k; w = Relu_ x; y = Add t b; out y");
  CHECK(nf::explain(g, *nf::load_rules(fuse_fma)).at(0).found == later_read + ": see Relu_ \"w\"");
}

TEST_CASE("in place: one name, two contents") {
  const std::string cancel = "Cancel: Add(Neg(x), x) => ZerosLike(x);";
  CHECK(outcome(cancel, "t = Neg x; w = Relu_ x; y = Add t x; out y") == later_read);
  CHECK(outcome(cancel, "w = Relu_ x; t = Neg x; y = Add t x; out y") == "Relu_ ZerosLike");
  CHECK(outcome(fuse_fma, "t = Mul x k; w = Relu_ t; y = Add t b; out y", {.sharing = nf::sharing::always}) ==
        two_contents);
  CHECK(outcome("F: Add(Relu_(x), x) => F(x);", "x = Exp i; w = Relu_ x; y = Add w x; out y") == two_contents);
  CHECK(outcome("One: Mul(x, 1) => Copy(x);", "w = Neg_ one; y = Mul x one; out y") == two_contents);
}

TEST_CASE("in place: a new alias") {
  const std::string twice = "Twice: Neg(Neg(x)) => x;";
  CHECK(outcome(twice, "t = Neg x; y = Neg t; w = Relu_ y; e = Exp x; out w e") == new_alias);
  CHECK(outcome(twice, "t = Neg x; y = Neg t; w = Relu_ x; e = Exp y; out e") == new_alias);
  CHECK(outcome(twice, "w = Relu_ x; t = Neg x; y = Neg t; e = Exp y; out e") == "Relu_ Exp");
  CHECK(outcome("V: Copy(x) => View(x);", "y = Copy x; w = Relu_ y; out w") == new_alias);
  ir::graph typed = with_writers("y = Sub x x; w = Add_ y b; out w");
  for (std::uint32_t id = 1; id < typed.id_bound(); ++id) typed.set_type({id}, {nf::element_type::float32, nf::dims{}});
  CHECK(outcome("Zero: Sub(x, x) => 0.0;", typed) == new_alias);
  CHECK(outcome("Same: roots(Exp(x), Exp2(x)) => roots(e = E(x), e);",
                "a = Exp x; b = Exp2 x; w = Relu_ a; n = Neg b; out w n") == new_alias);
}

TEST_CASE("in place: a lost write") {
  const std::string pure = "Pure: Relu(Add_(x, b)) => AddRelu(x, b);";
  CHECK(outcome(pure, "x = Exp i; u = Add_ x b; y = Relu u; n = Neg x; out y n") == lost_write);
  CHECK(outcome(pure, "u = Add_ x b; y = Relu u; out y") == lost_write);
  CHECK(outcome(pure, "x = Exp i; v = View x; u = Add_ x b; y = Relu u; out y v") == lost_write);
  CHECK(outcome(pure, "x = Exp i; n = Neg x; u = Add_ x b; y = Relu u; out y n") == "Exp Neg AddRelu");
}

TEST_CASE("in place: a write that the replacement makes too") {
  const std::string both = "Both: Relu_(Add_(x, b)) => AddRelu_(x, b);";
  CHECK(outcome(both, "u = Add_ x b; y = Relu_ u; n = Neg x; out n") == "AddRelu_ Neg");
  CHECK(outcome(both, "u = Add_ x b; n = Neg x; y = Relu_ u; out n") == lost_write);
  CHECK(outcome("Other: Relu(Add_(x, b)) => AddRelu_(x, b);", "u = Add_ x b; y = Relu u; out y") == lost_write);
}

TEST_CASE("in place: a writer is not repeated, or dropped as unread") {
  CHECK(outcome("Pure: Relu(Add_(x, b)) => AddRelu(x, b) keep_escaping();",
                "x = Exp i; u = Add_ x b; y = Relu u; out y u") == later_read);
  CHECK(outcome("First: First(x, y) => Neg(x);", "w = Relu_ z; y = First x w; out y", {.erases_unread = true}) ==
        "Relu_ Neg");
}

TEST_CASE("in place: a lost alias") {
  const std::string copy = "Copy: View(x) => Copy(x);";
  CHECK(outcome(copy, "v = View x; w = Relu_ x; n = Neg v; out n") == lost_alias);
  CHECK(outcome(copy, "x = Exp i; v = View x; w = Relu_ v; n = Neg x; out n") == lost_alias);
  CHECK(outcome(copy, "w = Relu_ x; v = View x; n = Neg v; out n") == "Relu_ Copy Neg");
  CHECK(outcome("Views: View(View(x)) => View(x);", "u = View x; v = View u; w = Relu_ x; n = Neg v; out n") ==
        "View Relu_ Neg");
}

TEST_CASE("in place: reordering") {
  const std::string pair = "Pair: roots(F(x), G(x, y)) => roots(both = FG(x, y), output<1>(both));";
  CHECK(outcome(pair, "f = F x; r = Add f z; w = Relu_ z; y = Exp i; g = G x y; out r g") == reordering);
  CHECK(outcome(pair, "f = F x; w = Add_ z f; r = Neg z; y = Exp i; g = G x y; out r g") == reordering);
  CHECK(outcome(pair, "f = F x; r = Add f z; y = Exp i; g = G x y; w = Relu_ z; out r g") == "Exp FG Add Relu_");
}

TEST_CASE("in place: a new write") {
  const std::string reuse = "Reuse: Add(x, b) => Add_(x, b);";
  CHECK(outcome(reuse, "y = Add x b; out y") == new_write);
  CHECK(outcome(reuse, "y = Add one b; out y") == new_write);
  CHECK(outcome(reuse, "x = Exp i; y = Add x b; out x y") == new_write);
  CHECK(outcome(reuse, "x = Exp i; v = View x; y = Add x b; n = Neg v; out y n") == new_write);
  CHECK(outcome(reuse, "x = Exp i; v = View x; y = Add x v; out y") == new_write);
  CHECK(outcome("Own: F(x) => Add(Relu_(x), x);", "x = Exp i; y = F x; out y") == new_write);
  CHECK(outcome(reuse, "x = Exp i; n = Neg x; t = Add x b; y = Add t n; out y") == "Exp Neg Add_ Add_");
}

TEST_CASE("in place: later rules see a write that a rule made") {
  const std::string rules = "Copy: F(x, b) => Add_(Copy(x), b); NoCopy: Copy(x) => x;";
  CHECK(outcome(rules, "y = F x b; out y") == "Copy Add_: " + new_alias);
  const std::string own = "Own: Add_(Copy(x), b) => Add_(x, b);";
  CHECK(outcome(own, "c = Copy x; y = Add_ c b; out y") == new_write);
  CHECK(outcome(own, "x = Exp i; c = Copy x; y = Add_ c b; out y") == "Exp Add_");
}

TEST_CASE("in place: a write in a body counts as one by its holder") {
  ir::graph g = with_writers("t = Mul x k; h = If c; y = Add t b; out y h");
  ir::graph& body = g.add_body(*g.producer(g.outputs()[1]), "then_branch");
  body.add_output(body.add("Relu_", {body.add("View", {body.capture(g.inputs()[0])})}));
  CHECK(nf::check_reading(g).empty());
  CHECK(outcome(fuse_fma, g) == later_read);
}

TEST_CASE("in place: clean-ups leave writers and what they write") {
  ir::graph g = with_writers("w = Relu_ x; n = Neg x; unread = Exp x; out n");
  nf::nn::remove_dead_nodes(g);
  CHECK(ops_of(g) == "Relu_ Neg");

  const auto folds = [](const std::string& text) {
    ir::graph constants = with_writers(text);
    return nf::nn::fold_constants(constants).applied();
  };
  CHECK(folds("c = Neg one; y = Add c x; out y") == 1);
  CHECK(folds("c = Neg one; v = View c; y = Add_ v x; out y") == 0);
  CHECK(folds("w = Add_ one x; c = Neg one; y = Add c x; out y") == 0);
}

TEST_CASE("in place: the built-in graph conforms") {
  ir::graph g = with_writers("v = View x; p,q = Both_ v z; y = Add p q; out y");
  CHECK(nf::check_editing(g, "Both_").empty());
}

namespace {

/// The ops of each listed match, as in `Mul Add, Neg`.
std::string listed(const nf::rule_source auto& rules, const ir::graph& g, const nf::listing_options& options = {}) {
  std::string text;
  const auto add = [&](std::size_t /*rule*/, const auto& m, std::span<const ir::node> nodes) {
    CHECK(std::ranges::count(nodes, m.root()) == 1);
    text += text.empty() ? "" : ",";
    for (const ir::node n : nodes) text += (text.empty() ? "" : " ") + g.op_name(n);
  };
  CHECK(nf::for_each_legal_match(g, rules, add, options));
  return text;
}
std::string listed(const char* rules, const std::string& text, const nf::listing_options& options = {}) {
  return listed(*nf::load_rules(rules), with_writers(text), options);
}

}  // namespace

TEST_CASE("listing: only what may run as one kernel") {
  const char* const fma = "Fma: Add(Mul(x, k), b);";
  CHECK(listed(fma, "t = Mul x k; n = Neg x; y = Add t b; out y n") == "Mul Add");
  CHECK(listed(fma, "t = Mul x k; y = Add t b; out y t").empty());
  CHECK(listed(fma, "t = Mul x k; w = Relu_ x; y = Add t b; out y").empty());
  CHECK(listed("Fma: Add(Mul(x, k), b) keep_escaping();", "t = Mul x k; y = Add t b; out y t") == "Add");
  CHECK(listed("Noise: Neg(RandomNormalLike(x));", "r = RandomNormalLike x; y = Neg r; out y").empty());

  ir::graph g = with_writers("t = Mul x k; y = Add t b; out y");
  g.set_attribute(*g.nodes().begin(), "saturate", true);
  CHECK(listed(*nf::load_rules(fma), g).empty());
  CHECK(listed(*nf::load_rules("Fma: Add(Mul(x, k){saturate = _}, b);"), g) == "Mul Add");

  const char* const pair = "Pair: roots(G(x, y), F(x));";
  CHECK(listed(pair, "f = F x; y = Exp i; g = G x y; n = Neg f; out n g") == "F G");
  CHECK(listed(pair, "f = F x; y = Exp f; g = G x y; out g").empty());
  CHECK(listed(pair, "f = F x; n = Neg f; g = G x y; out n g").empty());
}

TEST_CASE("listing: the kernel writes where the root does") {
  CHECK(listed("Both: Relu_(Add_(x, b));", "u = Add_ x b; y = Relu_ u; out y") == "Add_ Relu_");
  CHECK(listed("Both: Relu_(Add_(x, b));", "u = Add_ x b; n = Neg x; y = Relu_ u; out y n").empty());
  CHECK(listed("Inner: Relu(Add_(x, b));", "u = Add_ x b; y = Relu u; out y").empty());
  CHECK(listed("Inner: Relu(Add_(x, b));", "x = Exp i; u = Add_ x b; y = Relu u; out y") == "Add_ Relu");
}

TEST_CASE("listing: overlaps, priorities and guards") {
  const char* const rules = "Two: B(A(x)); Short: C(B(x)); Three: C(B(A(x))) priority(1);";
  const std::string chain = "a = A x; b = B a; c = C b; out c";
  CHECK(listed(rules, chain) == "A B, A B C, B C");
  CHECK(listed(rules, chain, {.disjoint = true}) == "A B");
  CHECK(listed(rules, chain, {.disjoint = true, .order = nf::direction::backward}) == "A B C");

  constexpr auto x = nf::var<"x">;
  const auto is_wanted = [x](const auto& m) { return m.graph().name(m[x]) == "wanted"; };
  const auto guarded = nf::rule<"Guarded">(nf::op<"A">(x)).when("it is wanted", is_wanted);
  CHECK(listed(guarded, with_writers("a = A other; b = A wanted; out a b")) == "A");
}
