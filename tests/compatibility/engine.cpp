// Patterns and rules, on a user's own host.
#include <array>
#include <ranges>
#include <string>
#include <vector>

#include <npufuse/pattern.hpp>

#include "expect.hpp"
#include "own_host.hpp"

namespace nf = npufuse;
using own::port;
using own::program;

static_assert(nf::host<own::view> && !nf::host_with_users<own::view> && !nf::host_with_editing<own::view>);
static_assert(nf::host<program> && nf::host_with_absent_inputs<program> && nf::host_with_users<program> &&
              nf::host_with_attributes<program> && nf::host_with_attribute_keys<program> &&
              nf::host_with_defaults<program> && nf::host_with_constants<program> && nf::host_with_types<program> &&
              nf::host_with_control_edges<program> && nf::host_with_side_effects<program> &&
              nf::host_with_regrouping<program> && nf::host_with_op_index<program> &&
              nf::host_with_producer_ops<program> && nf::host_with_descriptions<program> &&
              nf::host_with_value_names<program> && nf::host_with_hash<program>);
static_assert(nf::host_with_editing<program> && nf::host_with_new_constants<program> &&
              nf::host_with_new_control_edges<program> && nf::host_with_order<program> &&
              nf::host_with_precedence<program> && nf::host_with_next_node<program> &&
              nf::host_with_lasting_handles<program> && nf::host_with_bodies<program> &&
              nf::host_with_forwarding_check<program> && nf::host_with_merge_check<program> &&
              nf::host_with_inference<program> && nf::host_with_veto<program>);

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto z = nf::var<"z">;
constexpr auto xs = nf::list<"xs">;
constexpr auto axis = nf::attr<"axis">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto Sub = nf::op<"Sub">;
constexpr auto Mul = nf::commutative<"Mul">;
constexpr auto float32 = nf::element_type::float32;

static_assert(requires {
  exist(nf::any_op(x, y), nf::through(Neg, x), nf::named(xs, Neg(nf::any)), nf::each<2>(xs),
        nf::chain<2>(Sub(nf::link, y), x), nf::constant, nf::scalar(1.41421, 1e-3), nf::splat(1, 1e-3),
        Neg(x).with(nf::waive_all), Neg(x).with(nf::attr<"key", "name">),
        Neg(x).with(nf::attr<"flag"> == true, nf::attr<"to"> == float32, nf::attr<"mode"> == "text",
                    nf::attr<"alpha"> == 0.5, nf::attr<"perm"> == std::array{1, 0}));
});

static void searching() {
  program g;
  const port p = g.input();
  const port q = g.input();
  const port inner = g.add("Mul", {q, g.add("Neg", {p})});
  const port top = g.add("Mul", {p, inner});

  constexpr auto negated = nf::named<"negated">(Neg(x));
  auto found = nf::matches(own::view{&g}, Mul(negated, y));
  static_assert(std::ranges::forward_range<decltype(found)> && std::ranges::common_range<decltype(found)>);
  expect(std::ranges::distance(found) == 1 && !found.gave_up());
  const auto m = *found.begin();
  expect(m.root() == inner.owner && m[x] == p && m[y] == q && m.node(negated)->op == "Neg" && m.graph().whole == &g);
  expect(!nf::to_string(negated).empty());

  constexpr auto product = nf::associative<"Mul">(x, y, z);
  expect(nf::all_matches_at(g, top.owner, product)->size() == 6);
  inner.owner->name = "strict";
  expect(nf::all_matches_at(g, top.owner, product)->empty());

  constexpr auto square = nf::scoped([](auto own) { return Mul(own(x), own(x)); });
  const std::vector<nf::near_miss> misses = nf::explain(g, square, 1);
  expect(misses.size() == 1 && misses[0].root == "my Mul" && !to_string(misses[0]).empty());
}

static void pieces() {
  program g;
  const port p = g.input();
  const port q = g.input();

  const port conv = g.add("Conv", {g.add("Cast", {p}), port{}});
  constexpr auto choice = nf::either(Neg(x), nf::op<"Gemm", "Conv">(nf::maybe(nf::op<"Cast">, x), nf::optional(z)));
  const auto chosen = nf::match_at(g, conv.owner, choice);
  expect(chosen && (*chosen)[x] == p && !chosen->has(z) && !chosen->get(z));

  const port joined = g.add("Concat", {g.add("Neg", {p}), g.add("Neg", {g.add("Neg", {q})})});
  const auto listed = nf::match_at(g, joined.owner, nf::op<"Concat">(nf::each(nf::chain(Neg, xs))));
  expect(listed && (*listed)[xs].size() == 2 && (*listed)[xs][1] == q);

  const port half = g.add(nf::tensor::scalar(float32, 0.5));
  const port zeros = g.add(nf::tensor::from_numbers(float32, {2}, {0, 0}));
  const port tested = g.add({"Test", {p, q, half, zeros}, {{"axis", 1}, {"keepdims", 1}}});
  constexpr auto K = nf::extent<"K">;
  constexpr auto scale = nf::named<"scale">(nf::scalar(0.5));
  constexpr auto tests =
      nf::op<"Test">(nf::shaped(nf::typed(x, float32), K, 2),
                     nf::where(nf::ranked(y, 2), "an input", [](const auto& m) { return m.value().owner->op.empty(); }),
                     scale, nf::used(nf::splat(0), 1))
          .with(axis, nf::attr<"keepdims"> == 1);
  const auto m = nf::match_at(g, tested.owner, tests);
  expect(m && (*m)[K].size() == 2 && (*m)[axis].as_int() == 1);
  expect(m->type(x).element == float32 && m->constant(scale)->number() == 0.5);
}

#include <npufuse/rewrite.hpp>

constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x).with(nf::waive<"saturate">))).to(x);

static_assert(requires(const nf::proposal<program>& proposed, const nf::near_miss& miss) {
  are<const program&>(proposed.graph);
  are<std::string_view>(proposed.rule, proposed.staged[0].op);
  are<port>(proposed.replaced[0], *proposed.results[0].existing());
  are<bool>(proposed.staged[0].needed, proposed.results[0].is_staged());
  are<std::size_t>(proposed.results[0].node_index(), proposed.results[0].result_index());
  are<nf::operand<program>>(proposed.results[0], proposed.staged[0].inputs[0]);
  exist(*proposed.staged[0].constant, proposed.staged[0].attributes[0].name, proposed.staged[0].results[0]);
  are<std::string>(miss.rule, miss.root, miss.part, miss.expected, miss.found);
  nf::rule<"Kept">(Neg(Neg(x))).keep_escaping().to(Mul(x, nf::scalar(1)).with(axis == 1));
  nf::rule<"Listed">(nf::op<"Sum">(nf::each(xs))).to(nf::op<"Max">(nf::each(xs)));
  nf::rule<"Optional">(Sub(x, nf::optional(y)).with(axis)).to(nf::op<"Max">(x, nf::optional(y)).with(axis));
});

static void rewriting() {
  struct target {
    std::string op;
  };
  constexpr auto gate = nf::named<"gate">(nf::op<"Sigmoid">(x));
  constexpr auto both = nf::named<"both">(nf::op<"ExpAndPow">(x, y));
  constexpr auto all = nf::rules(
      nf::rule<"Swish">(Mul(x, gate)).keep_escaping(gate).priority(1).to(nf::op<"Swish">(x)),
      nf::rule<"Merge">(nf::roots(nf::op<"Exp">(x), nf::op<"Pow">(x, y))).to(nf::roots(both, nf::output<1>(both))),
      nf::rule<"Code">(Sub(x, y))
          .when("alike", nf::same_shape(x, y))
          .when("has an op", [](const auto&, const target& chip) { return !chip.op.empty(); })
          .to([](const auto& m, auto& b, const target& chip) {
            if (m[x] == m[y]) return b.decline("my reason");
            const auto one = b.constant(nf::tensor::scalar(float32, 1));
            const auto inner = b.op("Inner", {m[x], b.absent(), one}).typed(m.type(x)).within(1e-6);
            return b.op(chip.op, {inner.output(0), b.use(m[y])}, {{"axis", 1}}).like(m[x]).named("mine");
          }));

  program g;
  const port p = g.input();
  const port q = g.input();
  g.output(g.add("Mul", {g.output(g.add("Sigmoid", {p})), p}));
  g.output(g.add("Exp", {p}));
  g.output(g.add("Pow", {p, q}));
  g.output(g.add("Sub", {p, q}));
  g.output(g.add("Sub", {p, p}));

  const nf::report first = nf::rewrite(g, all, {}, target{});
  expect(first.stopped == nf::stop_reason::settled && first.applied() == 2 && first.unsettled_rules.empty());
  const nf::rule_report& code = first.rules[2];
  expect(code.name == "Code" && code.matched == 2 && code.applied == 0 && code.declined.at("has an op") == 2);
  expect(g.outputs[0].owner->op == "Sigmoid" && g.outputs[1].owner->op == "Swish");
  expect(g.outputs[2].owner->op == "ExpAndPow" && g.outputs[3] == port{g.outputs[2].owner, 1});

  for (const char* op : {"Unknown", "Invalid"}) expect(nf::rewrite(g, all, {}, target{op}).applied() == 0);
  const auto refuse = [](const nf::proposal<program>&) -> nf::result<> { return nf::error{"no"}; };
  expect(nf::rewrite(g, all, {.check = refuse}, target{"Outer"}).applied() == 0);
  expect(nf::rewrite(g, all, {}, target{"Outer"}).rules[2].declined.at("my reason") == 1);
  const own::operation& made = *g.outputs[4].owner;
  expect(made.op == "Outer" && made.name == "mine" && made.rule == "Code" && made.origins == 1);
  expect(made.inputs[1] == q && made.attributes[0].value.as_int() == 1 && made.inputs[0].owner->inputs[1] == port{});
}

static void options_and_refusals() {
  program g;
  const port p = g.input();
  const auto add_pair = [&](const char* name) {
    const port top = g.add("Neg", {g.add("Neg", {p})});
    top.owner->name = name;
    g.output(g.add("Abs", {top}));
    return top.owner;
  };
  for (const char* refused : {"effect", "pinned", "vetoed"}) add_pair(refused);
  add_pair("")->attributes = {{"unhandled", 1}};
  const nf::report refusals = nf::rewrite(g, double_negation);
  expect(refusals.applied() == 0 && refusals.rules[0].matched == 4 && refusals.rules[0].declined.at("my veto") == 1);
  const auto misses = nf::explain(g, double_negation, 2);
  expect(misses.size() == 2 && misses[0].rule == "DoubleNegation");

  int seen = 0;
  expect(nf::for_each_match(g, double_negation,
                            [&](std::size_t index, const auto& m) { seen += index == 0 && m[x] == p; }));
  expect(seen == 4);

  own::operation* const root = add_pair("");
  for (int i = 0; i < 3; ++i) add_pair("");
  expect(nf::rewrite_at(g, root, double_negation).applied() == 1);
  expect(nf::rewrite(g, double_negation, {.max_rewrites = 1}).stopped == nf::stop_reason::limit_reached);
  const nf::report swept = nf::rewrite(g, double_negation, {.order = nf::direction::backward, .one_sweep = true});
  expect(swept.stopped == nf::stop_reason::swept && swept.applied() == 2);

  g.output(g.add("Sub", {p, g.input()}));
  const nf::report endless =
      nf::rewrite(g, nf::rule<"Swap">(Sub(x, y)).to(Sub(y, x)), {.order = nf::direction::forward, .budget = 5});
  expect(endless.stopped == nf::stop_reason::did_not_settle && endless.unsettled_rules.at(0) == "Swap");
}

#include <npufuse/adapters/vocabulary.hpp>
#include <npufuse/rewrite/conformance.hpp>

static void adapting() {
  program g;
  const port p = g.input();
  g.output(g.add("Mul", {p, g.add("Neg", {p})}));
  expect(nf::check_editing(g, "Neg").empty());
  const std::vector<nf::broken_promise> faults = nf::check_reading(g, {"Mul", "Lacking"});
  expect(faults.size() == 1 && !nf::to_string(faults[0]).empty());

  const nf::vocabulary words = nf::vocabulary{{"Add", "my.add"}}.with({{.name = "Sum",
                                                                        .host = "my.sum",
                                                                        .renamed = {{"keepdims", "keep_dims"}},
                                                                        .defaults = {{"shift", 0}},
                                                                        .implied = {{"noop", 1}},
                                                                        .last_operand = "axis",
                                                                        .pure = true}});
  expect(words.host_name("Add") == "my.add" && words.host_name("other") == "other");
  const auto& entry = *words.reading_of("my.sum");
  expect(entry.host_key("keepdims") == "keep_dims" && entry.rule_key("keep_dims") == "keepdims");
  expect(entry.settles("shift", 0) && !entry.settles("shift", 1));
  const std::vector<nf::named_attribute> wanted{{"keepdims", 1}, {"noop", 1}};
  expect(nf::find_attribute(*entry.host_attributes(wanted), "keep_dims").as_int() == 1);
}

int main() {
  searching();
  pieces();
  rewriting();
  options_and_refusals();
  adapting();
}
