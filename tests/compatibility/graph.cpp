// Values, the built-in graph, op definitions, verification, pipelines and decomposition tables.
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/element_type.hpp>
#include <npufuse/core/float16.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/tensor.hpp>
#include <npufuse/core/tensor_type.hpp>
#include <npufuse/core/text.hpp>

#include "expect.hpp"

namespace nf = npufuse;
using element = nf::element_type;

static void values() {
  int onnx_number = 0;
  for (const element type : {element::unknown, element::float32, element::uint8, element::int8, element::uint16,
                             element::int16, element::int32, element::int64, element::string, element::boolean,
                             element::float16, element::float64, element::uint32, element::uint64}) {
    expect(static_cast<int>(type) == onnx_number++);
  }
  expect(static_cast<int>(element::bfloat16) == 16 && nf::byte_size(element::float16) == 2);
  expect(nf::is_floating(element::bfloat16) && nf::is_integer(element::int8) && to_string(element::int8) == "int8");
  expect(static_cast<float>(nf::float16(0.5F)) == 0.5F && static_cast<float>(nf::bfloat16(2.0F)) == 2.0F);

  const nf::dim batch = nf::dim::symbol(3);
  expect(nf::dim{8}.is_static() && batch.is_symbol() && batch.symbol_id() == 3 && nf::dim{}.is_unknown());
  expect(batch.size() == -1 && nf::provably_equal(batch, batch) && !nf::provably_equal(nf::dim{}, nf::dim{}));
  const nf::tensor_type type{.element = element::float32,
                             .shape = nf::dims{2, 8},
                             .format = "NC",
                             .origin_format = "CN",
                             .origin_shape = nf::dims{8, 2}};
  expect(type.rank() == 2U && type.static_shape()->at(1) == 8 && nf::provably_equal(type.shape, type.shape));
  expect(nf::contradict(type, {element::int8}) && nf::refined({}, type).shape == type.shape &&
         type != nf::tensor_type{});

  struct one_byte : nf::tensor_storage {
    std::byte held[1]{std::byte{7}};
    std::optional<std::span<const std::byte>> bytes() const override { return held; }
  };
  const nf::tensor stored(element::int8, {1}, std::make_shared<one_byte>());
  expect(stored.number() == 7 && stored.storage() && stored.bytes()->size() == 1 && stored.type().rank() == 1U);
  expect(!nf::tensor(element::int8, {1}).numbers() && nf::tensor::scalar(element::float32, 2).number() == 2);
  expect(nf::tensor::from_bytes(element::int8, {1}, {std::byte{7}}).integers() == stored.integers());
  const auto pair = nf::tensor::from_integers(element::int64, {2}, {4, 5});
  expect(pair.element() == element::int64 && pair.size() == 2 && pair.number_at(1) == 5);
  expect(nf::element_count(pair.shape()) == 2);

  const std::vector<nf::named_attribute> list{{.name = "flag", .value = true}, {"mode", "text"}};
  expect(nf::find_attribute(list, "flag").is_bool() && *nf::find_attribute(list, "mode").as_string() == "text");
  expect(nf::find_attribute(list, "other").is_absent() && nf::attribute::unknown().is_unknown());
  expect(nf::attribute(element::float32).as_int() == 1 && nf::attribute(0.5).as_float() == 0.5);
  expect(nf::attribute(pair).as_tensor() && nf::attribute(std::vector<std::int64_t>{1}).as_ints());
  expect(nf::attribute(std::vector{0.5}).as_floats() && nf::attribute(std::vector<std::string>{"a"}).as_strings());
  expect(!(to_string(batch) + to_string(type) + to_string(pair) + to_string(list[0].value)).empty());

  const nf::result<int> failed = nf::error{"why"};
  expect(!failed && failed.error().message == "why" && (std::ostringstream() << failed.error()).str() == "why");
  expect(*nf::result<int>(3) == 3 && nf::result<>{} && nf::printable("a\n").starts_with("a\\x0"));
}

#include <npufuse/ir/graph.hpp>

namespace ir = nf::ir;
using ir::graph;

static_assert(requires(graph& g, ir::node n, ir::value v, std::span<const ir::value> inputs) {
  are<ir::value>(g.add_input(), g.add("Op", {v, ir::value{}}), g.capture(v), g.inputs()[0], g.inputs(n)[0]);
  are<ir::node>(g.add_node("Op", inputs), g.add_node("Op", {v}, {{"axis", 1}}, 2, n), g.control_outputs(n)[0]);
  are<bool>(g.is_erased(n), g.is_output(v));
  exist(g.bodies(n).size(), g.attributes(n)[0].name, g.users(v).begin(), g.nodes().begin(), *g.constant_of(v));
  g.add_output(v);
  g.set_name(v, "name");
  g.set_type(v, {});
  g.move_before(n, n);
  g.record_rewrite(n, "Rule", std::array{n});
  g.mark_side_effects(n);
  g.set_allowed_ops([](std::string_view) { return true; });
  g.set_placement_attributes({"stream"});
  g.set_undeclared_attributes_matter(false);
});

#include <npufuse/ir/dot.hpp>
#include <npufuse/ir/infer.hpp>
#include <npufuse/ir/print.hpp>
#include <npufuse/ir/validate.hpp>

static void editing_by_hand() {
  graph g;
  const ir::value input = g.add_input("input", {element::float32, nf::dims{g.symbolic_dim("batch"), 8}});
  const ir::value one = g.add_constant(nf::tensor::scalar(element::float32, 1));
  const ir::value negated = g.add("Neg", {input}, {{"axis", 1}});
  const ir::node holder = g.add_node("If", {negated});
  graph& body = g.add_body(holder, "then_branch");
  body.add_output(body.add("Abs", {body.capture(input)}));
  g.add_output(g.outputs(holder)[0], "y");
  g.add_control_edge(*g.producer(one), holder);
  g.set_name(holder, "holder");
  g.set_source(holder, 7);
  g.set_attribute(holder, "mode", 2);
  expect(g.op_name(holder) == "If" && g.name(holder) == "holder" && g.name(g.outputs()[0]) == "y");
  expect(g.source_of(holder) == 7 && g.attribute_of(holder, "mode").as_int() == 2 &&
         g.control_inputs(holder).size() == 1);

  g.replace(negated, one);
  expect(g.inputs(holder)[0] == one);
  g.set_input(holder, 0, input);
  g.erase(*g.producer(negated));
  expect(g.node_count() == 2 && validate(g) && to_string(graph(g)) == to_string(g));
  expect(to_dot(g, ir::dot_options{.whole_up_to = 120, .radius = 2, .max_nodes = 400}).find("digraph") !=
         std::string::npos);
}

static_assert(requires(const ir::op_call& call, ir::op_definition& op, const ir::term& term, graph& g) {
  are<std::size_t>(call.results, *op.side_effects_input);
  are<int>(call.opset, op.onnx_since);
  are<bool>(call.has(0), op.has_side_effects, op.has_one_element_type);
  are<nf::tensor_type>(call.result_types[0]);
  are<const ir::terms*>(call.contents[0]);
  are<std::int64_t>(*term.number);
  are<nf::dim>(term.extent);
  are<std::string>(op.ge_name);
  are<ir::terms>(*op.propagate(call));
  are<double>(op.cost(call, call.result_types));
  are<ir::value>(op.body(call, g, g.inputs())->at(0));
  exist(op.upgrade);
  op.promoted.push_back(ir::promoted_attribute{"axes", 1, 13});
  op.attributes.push_back(ir::attribute_definition{.name = "a", .fallback = 1, .ge_name = "b", .ge_fallback = 2});
});

/// One input of two floats, scaled by 2 and then by 3.
static graph scaled_twice() {
  auto ops = std::make_shared<ir::op_set>();
  ops->define(ir::op_definition{
      .name = "Scale",
      .attributes = {{"factor", 2.0}},
      .infer = [](const ir::op_call& call) -> ir::inferred { return std::vector{call.type(0)}; },
      .evaluate = [](const ir::op_call& call) -> ir::evaluated {
        const nf::tensor& x = *call.constant(0);
        auto numbers = x.numbers();
        if (!numbers) return nf::error{"Scale: the input cannot be read"};
        for (double& number : *numbers) number *= call["factor"].as_float().value_or(1);
        return std::vector{nf::tensor::from_numbers(x.element(), x.shape(), *numbers)};
      },
  });
  for (const auto& [name, definition] : *ops) expect(ops->find(name)->name == "Scale" && !ops->find("Other"));
  graph g(ops);
  g.add_output(
      g.add("Scale", {g.add("Scale", {g.add_input("x", {element::float32, nf::dims{2}})})}, {{"factor", 3.0}}));
  ir::infer_types(g);
  expect(g.type_of(g.outputs()[0]).rank() == 1U);
  return g;
}

#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite.hpp>

constexpr auto x = nf::var<"x">;
constexpr auto Scale = nf::op<"Scale">;

/// The context is the factor of the new node.
constexpr auto merge =
    nf::rule<"Merge">(Scale(Scale(x)).with(nf::waive_all)).to([](const auto& m, auto& b, double factor) {
      return std::array{b.op("Scale", {m[x]}, {{"factor", factor}})};
    });

static void pipelines() {
  static_assert(requires {
    exist(nf::stage::after_infer_shape, nf::stage::compatible_inherited, nf::stage::after_builtin_fusion_pass);
  });
  int inferences = 0;
  nf::pipeline<graph, double> passes([&](graph&) { ++inferences; });
  passes.add(nf::make_pass<graph, double>({.name = "Merge",
                                           .stage = nf::stage::after_origin_graph_optimize,
                                           .summary = "Merges.",
                                           .order = nf::direction::backward,
                                           .repeats = false},
                                          merge));
  passes.add(nf::pass<graph, double>{.info = {"Function", nf::stage::before_infer_shape},
                                     .run = [](graph&, const double&, const auto&) { return nf::report{}; }});

  graph g = scaled_twice();
  std::vector<std::string> order;
  const nf::pipeline_report done =
      passes.run(g, 6,
                 {.enabled = [](const nf::pass_info&) { return true; },
                  .max_rewrites = 10,
                  .check = [](const nf::proposal<graph>&) { return nf::result<>{}; },
                  .explain = "Merge",
                  .on_pass = [&](const nf::pass_info& info) { order.push_back(info.name); }});
  expect(!done.failure && inferences > 0 && order == std::vector<std::string>{"Function", "Merge"});
  const nf::pass_report& merged = done.passes.at(1);
  expect(merged.name == "Merge" && merged.matched == 1 && merged.applied == 1 && merged.declined.empty());
  expect(merged.outcome == nf::pass_outcome::changed && done.passes[0].outcome == nf::pass_outcome::not_changed);
  const ir::node made = *g.producer(g.outputs()[0]);
  expect(g.made_by(made) == "Merge" && g.origins(made).size() == 2);
  static_assert(requires { exist(nf::pass_outcome::failed, done.failure->message, nf::pipeline_options<graph>{}); });
}

#include <npufuse/verify/evaluate.hpp>

static void evaluation() {
  const std::vector inputs{nf::tensor::from_numbers(element::float32, {2}, {1, 2})};
  expect(nf::verify::evaluate(scaled_twice(), inputs)->at(0).numbers() == std::vector<double>{6, 12});
  expect(!nf::verify::evaluate(scaled_twice(), inputs, nf::verify::evaluation_limits{.max_cost = 1}));
}

#include <npufuse/verify/check.hpp>

static_assert(requires(nf::verify::checker checker, const nf::proposal<graph>& proposed, nf::verify::verdict verdict) {
  are<nf::verify::verdict>(checker(proposed), nf::verify::check_rewrite(proposed));
  are<nf::verify::outcome>(verdict.outcome, nf::verify::outcome::passed, nf::verify::outcome::failed,
                           nf::verify::outcome::unverified);
  are<std::string>(verdict.message);
  nf::verify::checker(nf::verify::check_limits{});
});

#include <npufuse/verify/check_rules.hpp>

static void verification() {
  const nf::verify::rule_check good = nf::verify::check_rules(scaled_twice(), merge, 6.0);
  expect(good && good.applied == 1 && good.passed == 1 && good.unverified.empty() && !to_string(good).empty());
  const nf::verify::rule_check bad = nf::verify::check_rules(scaled_twice(), merge, 5.0);
  expect(!bad && bad.applied == 0 && bad.failed.size() == 1);
  nf::verify::tally sum;
  expect(sum.add({.outcome = nf::verify::outcome::passed}) && sum.passed == 1);
}

#include <npufuse/pass/decomposition_table.hpp>

using table = nf::decomposition_table<graph, double>;

static_assert(requires(table& edited, nf::builder<graph>& b, nf::pipeline<graph, double>& passes) {
  edited.set("scale", merge);
  passes.add(edited.as_pass({.name = "Decompose"}));
  are<nf::operand<graph>>(nf::reject(b, "why"));
});

#include <npufuse/pass/decomposition_registry.hpp>

static void decomposition() {
  nf::decomposition_registry<graph, double> registry;
  registry.base = table({"scale.default", "scale.out"});
  expect(registry.base.add("scale", merge) && !registry.base.add("scale.out", merge));
  registry.backends["mine"].removals.emplace_back("scale.out");
  registry.backends["mine"].additions.set(registry.shared);
  auto chosen = registry.table_for("mine");
  expect(chosen && chosen->names().size() == 1 && chosen->find("scale.default") == "Merge" &&
         !registry.table_for("other"));
  graph g = scaled_twice();
  expect(chosen->apply(g, 6, {})->applied() == 1);
  chosen->remove("scale");
  expect(chosen->names().empty());
}

int main() {
  values();
  editing_by_hand();
  pipelines();
  evaluation();
  verification();
  decomposition();
}
