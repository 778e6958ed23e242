// The parts that test constants, types and attributes.
#include "support/catch.hpp"

#include <npufuse/ir/traits.hpp>
#include <npufuse/pattern.hpp>

namespace {

namespace nf = npufuse;
namespace ir = npufuse::ir;
using nf::dims;
using enum nf::element_type;

constexpr auto x = nf::var<"x">;
constexpr auto Mul = nf::commutative<"Mul">;

bool last_matches(const ir::graph& graph, const auto& pattern) {
  return nf::match_at(graph, ir::node{graph.id_bound() - 1}, pattern).has_value();
}

ir::graph product(const nf::tensor_type& type, const nf::tensor& factor, bool cast = false) {
  ir::graph graph;
  const ir::value input = graph.add_input("x", type);
  ir::value constant = graph.add_constant(factor);
  if (cast) graph.set_type(constant = graph.add("Cast", {constant}), factor.type());
  graph.add("Mul", {constant, input});
  return graph;
}

}  // namespace

TEST_CASE("constants: exact unless a tolerance is stated") {
  const auto is = [](nf::element_type element, double stored, double number, double tolerance = 0) {
    return last_matches(product({}, nf::tensor::scalar(element, stored)), Mul(x, nf::scalar(number, tolerance)));
  };
  CHECK(is(float16, 0.1, 0.1));
  CHECK(is(int64, 2, 2));
  CHECK(is(float32, -1.4142, -1.41421, 1e-4));
  CHECK_FALSE(is(float32, 1.4142, 1.41421));
  CHECK_FALSE(is(float16, 1e-5, 0));
  CHECK_FALSE(is(float16, 1e-5, 0, 0.1));
  CHECK_FALSE(is(float16, 0, 1e-12));
  CHECK_FALSE(is(int64, 0, 0.5));
}

TEST_CASE("constants: a scalar cannot raise the rank, also from behind a wrapper") {
  const auto one = nf::tensor::from_numbers(float32, {1, 1, 1}, {1});
  constexpr auto scaled = Mul(x, nf::maybe(nf::op<"Cast">, nf::scalar(1)));
  for (const bool cast : {false, true}) {
    CHECK(last_matches(product({float32, dims{2, 3, 4}}, one, cast), scaled));
    CHECK_FALSE(last_matches(product({float32, dims{4}}, one, cast), scaled));
    CHECK_FALSE(last_matches(product({}, one, cast), scaled));
  }
  const auto ones = nf::tensor::from_numbers(float32, {2}, {1, 1});
  CHECK_FALSE(last_matches(product({float32, dims{2}}, ones), scaled));
  CHECK(last_matches(product({}, ones), Mul(x, nf::splat(1))));
  CHECK_FALSE(last_matches(product({}, nf::tensor::from_numbers(float32, {2}, {1, 2})), Mul(x, nf::splat(1))));
  CHECK_FALSE(last_matches(product({}, nf::tensor::from_numbers(float32, {0}, {})), Mul(x, nf::splat(1))));
}

TEST_CASE("types: what is unknown matches nothing") {
  const auto fits = [](const nf::tensor_type& left, const nf::tensor_type& right) {
    constexpr auto K = nf::extent<"K">;
    ir::graph graph;
    graph.add("MatMul", {graph.add_input("a", left), graph.add_input("b", right)});
    return last_matches(graph, nf::op<"MatMul">(nf::shaped(nf::typed(x, float16, float32), nf::any, K),
                                                nf::shaped(nf::ranked(nf::any, 2), K, 64)));
  };
  const nf::dim unknown;
  const nf::dim n = nf::dim::symbol(0);
  CHECK(fits({float32, dims{unknown, 8}}, {float32, dims{8, 64}}));
  CHECK(fits({float16, dims{1, n}}, {{}, dims{n, 64}}));
  CHECK_FALSE(fits({float32, dims{1, n}}, {float32, dims{nf::dim::symbol(1), 64}}));
  CHECK_FALSE(fits({float32, dims{1, unknown}}, {float32, dims{unknown, 64}}));
  CHECK_FALSE(fits({float32, dims{1, 8}}, {float32, dims{8, unknown}}));
  CHECK_FALSE(fits({float32, dims{1, 1, 8}}, {float32, dims{8, 64}}));
  CHECK_FALSE(fits({float32}, {float32, dims{8, 64}}));
  CHECK_FALSE(fits({{}, dims{1, 8}}, {float32, dims{8, 64}}));
}

TEST_CASE("attributes: a default reads like an explicit value") {
  const auto ops = std::make_shared<ir::op_set>();
  ops->define({.name = "Pool", .attributes = {{"mode", "max"}, {"axis", -1}}});
  const auto axis_of = [&](std::initializer_list<nf::named_attribute> attributes) -> std::optional<std::int64_t> {
    constexpr auto axis = nf::attr<"axis">;
    ir::graph graph(ops);
    const ir::node pool{graph.add("Pool", {graph.add_input()}, attributes).id};
    const auto found = nf::match_at(
        graph, pool, nf::op<"Pool">(x).with(axis, nf::attr<"mode"> == "max", nf::attr<"size"> == std::array{2, 2}));
    return found ? (*found)[axis].as_int() : std::nullopt;
  };
  const nf::named_attribute size{"size", std::vector<std::int64_t>{2, 2}};
  CHECK(axis_of({size}) == -1);
  CHECK(axis_of({size, {"mode", "max"}, {"axis", 2}}) == 2);
  CHECK_FALSE(axis_of({size, {"mode", "mean"}}));
  CHECK_FALSE(axis_of({{"size", std::vector<std::int64_t>{2}}}));
  CHECK_FALSE(axis_of({}));
}

TEST_CASE("print: a pattern prints as the expression that it is") {
  constexpr auto gate = nf::named<"gate">(nf::op<"Sigmoid", "Tanh">(x));
  CHECK(nf::to_string(nf::roots(Mul(gate, nf::scalar(0.5, 0.25)), nf::output<1>(nf::any_op(gate, nf::any)))) ==
        "roots(Mul(gate=Sigmoid|Tanh(x), scalar(0.5, 0.25)), output<1>(any_op(gate, any)))");
  CHECK(nf::to_string(nf::op<"Cat">(nf::each<2>(nf::chain(nf::op<"Neg">, nf::list<"xs">)))
                          .with(nf::attr<"axis"> == 1, nf::attr<"to", "type">, nf::waive_all)) ==
        "Cat(each<2>(chain(Neg(link), xs)); axis == 1, to as type, waive_all)");
  CHECK(nf::to_string(nf::either(nf::used(nf::constant, 1), nf::shaped(nf::typed(x, float16), 2, nf::extent<"n">))) ==
        "either(used(constant, 1), shaped(typed(x, float16), 2, n))");
}
