#include "test_rules.hpp"

#include <npufuse/compiled/passes.hpp>
#include <npufuse/rewrite.hpp>

namespace test_rules {
namespace {

namespace nf = npufuse;
using nf::named, nf::op, nf::output, nf::roots, nf::rule;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto xs = nf::list<"xs">;
constexpr auto Add = nf::commutative<"Add">;
constexpr auto Mul = nf::commutative<"Mul">;
constexpr auto Relu = op<"Relu">;
constexpr auto kept = named<"kept">(op<"Tanh">(x));
constexpr auto f = named<"f">(op<"F">(x));
constexpr auto fg = named<"fg">(op<"FG">(x, y));
constexpr auto inner = named<"inner">(op<"Inner">(x));
constexpr auto second = named<"second">(op<"R", "K">(x, y));

int place_of(const minimal& /*graph*/, support::opaque<0> node) { return id_of(node); }
int place_of(const built_in& graph, nf::ir::node node) {
  return static_cast<int>(
      std::ranges::count_if(graph.nodes(), [&](auto other) { return graph.precedes(other, node); }));
}

/// `K` ignores its second operand, so its replacement does not read it.
constexpr auto fuse_pair = [](const auto& m, auto& b, const context& with) {
  using traits = nf::graph_traits<std::remove_cvref_t<decltype(m.graph())>>;
  if (with.on_pair) with.on_pair(plain(m.graph()), place_of(m.graph(), m.root()), place_of(m.graph(), m.node(second)));
  const bool drops = traits::op(m.graph(), m.node(second)) == traits::find_op(m.graph(), "K");
  const auto made = drops ? b.op("LK", {m[x]}) : b.op("LR", {m[x], m[y]});
  return std::array{made, made.output(1)};
};

constexpr auto common = nf::rules(
    rule<"Swish">(Mul(x, op<"Sigmoid">(x))).to(op<"Swish">(x)),
    rule<"Mish">(Mul(x, kept)).keep_escaping(kept).to(op<"Mish">(x)),
    rule<"Merge">(roots(op<"G">(f, y), f)).to(roots(fg, output<1>(fg))),
    rule<"Pair">(roots(op<"L">(x), second)).to(fuse_pair),
    rule<"Siblings">(roots(op<"P">(x, y), op<"P">(x, y))).to(roots(fg, fg)),
    rule<"ReluAdd">(Add(Relu(x), y)).to(op<"ReluAdd">(x, y)), rule<"Relu">(Relu(Relu(x))).to(Relu(x)),
    rule<"Abs">(nf::chain<2>(op<"Abs">, x)).to(op<"Abs">(x)), rule<"Cast">(op<"Cast">(x)).to(x),
    rule<"Cancel">(op<"Sub">(Add(x, y), x)).to(y), rule<"Third">(output<2>(op<"Split">(x))).to(op<"Third">(x)),
    rule<"Both">(op<"Outer">(inner)).to(op<"Both">(inner, x)),
    rule<"Hoist">(op<"Cat">(nf::each(op<"Neg">(xs)))).to(op<"Neg">(op<"Cat">(nf::each(xs)))),
    rule<"Lift">(op<"Lift">(op<"Step">(x))).to(op<"Step">(op<"Lift">(x))),
    rule<"Rename">(op<"Later">(x, y)).to(op<"R">(x, y)), rule<"Ping">(op<"Ping">(x)).to(op<"Pong">(x)),
    rule<"Pong">(op<"Pong">(x)).to(op<"Ping">(x)), rule<"Low">(op<"Gate">(x, y)).to([](const auto& m, auto& b) {
      const auto unused = b.op("Unused", {m[x]});
      if (m[x] == m[y]) return b.op("Impossible", {unused});
      return b.op("Low", {m[x]}).named("low");
    }),
    rule<"High">(op<"Gate">(x, y))
        .when("gates are allowed", [](const auto&, const context& with) { return with.allows_gate; })
        .priority(1)
        .to([](const auto& m, auto& b) {
          const auto made = b.op("High", {m[x]});
          return m[x] == m[y] ? b.decline("x is y") : made;
        }));

constexpr auto weight = named<"weight">(nf::constant);
constexpr auto with_abilities =
    nf::rules(rule<"Fold">(op<"Double">(op<"Conv">(x, weight))).to([](const auto& m, auto& b) {
      const auto doubled = nf::tensor::scalar(nf::element_type::float32, 2 * m.constant(weight)->number().value());
      return b.op("Conv", {m[x], b.constant(doubled)});
    }),
              rule<"Clip">(op<"Clip">(x, nf::optional(y), nf::any).with(nf::attr<"k">, nf::waive<"note">))
                  .to(op<"Bound">(x, nf::optional(y), nf::scalar(0.5)).with(nf::attr<"k">)),
              rule<"Self">(named<"self">(op<"Self">(x))).to(Relu(named<"self">(op<"Self">(x)))));

const nf::pass<built_in, context>& as_pass() {
  static const auto made = nf::make_pass<built_in, context>({.name = "All"}, nf::rules(common, with_abilities));
  return made;
}

}  // namespace

nf::report run(minimal& graph, const nf::rewrite_options<minimal>& options, const context& with) {
  return nf::rewrite(graph, common, options, with);
}

nf::report run(built_in& graph, const nf::rewrite_options<built_in>& options, const context& with) {
  return *as_pass().run(graph, with, options);
}

nf::report run_at(minimal& graph, int node) {
  return nf::rewrite_at(graph, support::opaque<0>(node), common, {}, context{});
}

std::vector<nf::near_miss> explain(built_in& graph, std::size_t most) { return as_pass().explain(graph, {}, most); }

}  // namespace test_rules
