// On random graphs, both matchers find exactly the bindings that brute force finds.
#include "support/catch.hpp"

#include <random>

#include <npufuse/ir/traits.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/scan.hpp>

#include "brute_force.hpp"
#include "support/hosts.hpp"

namespace {

namespace nf = npufuse;
namespace bf = brute_force;
using support::plain_graph;

// One vocabulary twice, so that one expression is a pattern in both.
namespace real {
using nf::any, nf::any_op, nf::chain, nf::each, nf::either, nf::link, nf::maybe, nf::optional, nf::output, nf::roots;
using nf::through, nf::used;
constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto z = nf::var<"z">;
constexpr auto xs = nf::list<"xs">;
constexpr auto ys = nf::list<"ys">;
constexpr auto k = nf::attr<"k">;
constexpr auto k_is_1 = k == 1;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto NegOrAbs = nf::op<"Neg", "Abs">;
constexpr auto Sub = nf::op<"Sub">;
constexpr auto Cat = nf::op<"Cat">;
constexpr auto Split = nf::op<"Split">;
constexpr auto Add = nf::commutative<"Add">;
constexpr auto Max = nf::associative<"Max">;
constexpr auto a(auto part) { return nf::named<"a">(part); }
constexpr auto as_ys(auto part) { return nf::named(ys, part); }
constexpr auto sized(auto part) { return nf::shaped(part, nf::extent<"n">); }
constexpr auto x_is_not_y(auto part) {
  return nf::where(part, "x is not y", [](const auto& m) { return !(m[x] == m[y]); });
}
constexpr auto doubled() {
  return nf::scoped([](auto own) { return Add(own(x), own(x)); });
}
}  // namespace real

namespace naive {
using bf::part, bf::sized, bf::used;
auto op(std::vector<std::string> names, bf::order kind = bf::order::fixed) {
  return [=](const auto&... operands) { return bf::make_op(names, kind, {operands...}); };
}
const part x = bf::variable("x"), y = bf::variable("y"), z = bf::variable("z"), k = bf::variable("k");
const part xs = bf::variable("@xs"), ys = bf::variable("@ys"), link = bf::variable("#link"), any = bf::anything();
constexpr int k_is_1 = 1;
const auto Neg = op({"Neg"}), NegOrAbs = op({"Neg", "Abs"}), Sub = op({"Sub"}), Cat = op({"Cat"});
const auto Split = op({"Split"}), any_op = op({});
const auto Add = op({"Add"}, bf::order::commutative), Max = op({"Max"}, bf::order::associative);
part a(const part& inner) { return bf::name("a", inner); }
part as_ys(const part& inner) { return bf::name("@ys", inner); }
part x_is_not_y(const part& inner) { return bf::distinct(inner, "x", "y"); }
part doubled() {
  const part own = bf::private_variable();
  return Add(own, own);
}
part either(const auto&... choices) { return bf::one_of({choices...}); }
part roots(const auto&... all) { return bf::all_roots({all...}); }
part maybe(const part& wrapper, const part& inner) { return bf::wrapped(wrapper, inner, 0, 1); }
part through(const part& wrapper, const part& inner) { return bf::wrapped(wrapper, inner, 1, 1); }
template <int Fewest = 1>
part chain(const part& wrapper, const part& inner) {
  return bf::wrapped(wrapper, inner, Fewest, -1);
}
template <int Index>
part output(const part& inner) {
  return bf::result_of(Index, inner);
}
template <int Fewest = 1>
part each(const part& operand) {
  return {operand.match, operand.ops, part::role::each, Fewest};
}
part optional(const part& operand) { return {operand.match, operand.ops, part::role::optional}; }
}  // namespace naive

/// Few values and the pattern's own ops, so that matches and near misses are both common.
plain_graph random_graph(std::mt19937& random, const bf::part& pattern, bool with_absent_inputs) {
  const auto below = [&](int bound) { return static_cast<int>(random() % static_cast<unsigned>(bound)); };
  plain_graph graph;
  graph.add_input("p");
  graph.add_input("q");
  for (int i = 0; i < 9; ++i) {
    auto [op, count] = pattern.ops[random() % pattern.ops.size()];
    if (below(12) == 0) op = "Other";
    if (below(12) == 0) count = below(4);
    support::table<int> inputs;
    while (inputs.count() < count) {
      const int known = graph.values.count() - 1;
      inputs.push_back(with_absent_inputs && below(16) == 0 ? 0 : known - below(below(3) == 0 ? known : 2));
    }
    graph.nodes[graph.add_node(op, inputs, op == "Split" || below(16) == 0 ? 2 + below(2) : 1)].k = 1 + below(2);
  }
  for (support::plain_value& value : graph.values) value.size = std::min(below(6) - 1, 2);
  graph.add_output(graph.values.count() - 1 - below(4), "out");
  return graph;
}

using support::id_of;
int id_of(nf::ir::value value) { return static_cast<int>(value.id); }
int id_of(nf::dim extent) { return static_cast<int>(extent.size()); }
int id_of(const nf::attribute& number) { return static_cast<int>(*number.as_int()); }

template <class P, class Name>
void read(const auto& match, const Name& name, bf::bindings& into) {
  constexpr auto info = Name::head_type::info;
  if constexpr (nf::detail::outline_of<P>.find(info, 0) >= 0) {
    if constexpr (info.kind == nf::detail::part_kind::list) {
      for (const auto& value : match[name]) into[std::string(info.name)].push_back(id_of(value));
    } else if (const auto found = match.get(name)) {
      into[std::string(info.name)] = {id_of(*found)};
    }
  }
}

template <class P>
void read_all(const auto& match, bf::bindings& into) {
  const auto read_each = [&](const auto&... names) { (read<P>(match, names, into), ...); };
  read_each(real::x, real::y, real::z, real::xs, real::ys, real::k, real::a(nf::any), nf::extent<"n">);
}

using found_by_node = std::vector<std::vector<bf::bindings>>;

void compare(const char* text, const bf::part& expected, bool with_absent_inputs,
             found_by_node (*find)(const plain_graph&)) {
  std::mt19937 random(1);
  int hits = 0;
  for (int round = 0; round < 40 || (hits < 20 && round < 3000); ++round) {
    const plain_graph graph = random_graph(random, expected, with_absent_inputs);
    const found_by_node found = find(graph);
    for (int node = 0; node < graph.nodes.count(); ++node) {
      const bf::ways wanted = bf::matches_at(graph, node, expected);
      const auto& got = found.at(static_cast<std::size_t>(node));
      hits += wanted.empty() ? 0 : 1;
      if (bf::ways(got.begin(), got.end()) == wanted && got.size() == wanted.size()) continue;
      FAIL(text << " at node " << node << " of " << dump(graph) << got.size() << " bindings, not " << wanted.size());
    }
  }
  INFO(text);
  CHECK(hits >= 20);
}

template <class G, class P>
found_by_node find_all(const plain_graph& plain, const P& pattern) {
  const G graph = [&] {
    if constexpr (std::same_as<G, nf::ir::graph>) {
      return to_ir(plain);
    } else {
      return G(plain);
    }
  }();
  found_by_node found;
  for (const auto node : nf::graph_traits<G>::nodes(graph)) {
    found.emplace_back();
    const auto all = nf::all_matches_at(graph, node, pattern);
    for (const auto& match : *all) read_all<P>(match, found.back().emplace_back());
  }
  // Above, a pattern with no loop ran on the inlined matcher. In a set it is planned at run time, and interpreted.
  if constexpr (nf::detail::inlinable<P>) {
    std::map<int, std::set<bf::bindings>> interpreted;
    const auto record = [&](const auto& match) {
      bf::bindings way;
      read_all<P>(match, way);
      interpreted[id_of(nf::graph_traits<G>::outputs(graph, match.root())[0])].insert(way);
      return false;
    };
    nf::for_each_match(graph, nf::rules(nf::rule<"All">(pattern).when("never", record)), [](auto, const auto&) {});
    for (int node = 0; node < plain.nodes.count(); ++node) {
      const auto& inlined = found[static_cast<std::size_t>(node)];
      if (interpreted[plain.nodes[node].outputs[0]] != std::set(inlined.begin(), inlined.end())) {
        FAIL("the two matchers differ on " << nf::to_string(pattern) << " at node " << node << " of " << dump(plain));
      }
    }
  }
  return found;
}

#define AGREES_ON(G, ...)                       \
  compare(                                      \
      #__VA_ARGS__,                             \
      [] {                                      \
        using namespace naive;                  \
        using naive::link;                      \
        return __VA_ARGS__;                     \
      }(),                                      \
      nf::host_with_absent_inputs<G>,           \
      [](const plain_graph& graph) {            \
        using namespace real;                   \
        using real::link;                       \
        return find_all<G>(graph, __VA_ARGS__); \
      })
#define AGREES(...) AGREES_ON(nf::ir::graph, __VA_ARGS__)

}  // namespace

TEST_CASE("bindings: operand orders, groupings and twins") {
  AGREES_ON(support::minimal_host, Sub(Add(x, y), x));
  AGREES_ON(support::int_host, Add(x, x, NegOrAbs(y), any));
  AGREES_ON(support::minimal_host, Max(x, y, x, Neg(z)));
  AGREES(Add(Add(any, any), Add(any, any), x));
  AGREES(Max(x, any_op(y, any), z));
  // Too many choices to be unrolled.
  AGREES_ON(support::int_host, Add(Add(Add(x, y), maybe(Neg(link), z)), Add(either(x, Neg(y)), any)));
}

TEST_CASE("bindings: named parts, alternatives and private names") {
  AGREES_ON(support::minimal_host, Add(either(a(Add(x, y)), Neg(z)), either(Neg(a(Add(x, y))), x)));
  AGREES(Sub(a(maybe(Neg(link), either(Neg(x), y))), Add(a(maybe(Neg(link), either(Neg(x), y))), x)));
  AGREES(maybe(maybe(Neg(link), Add(link, y)), Cat(optional(x), y, optional(Neg(x)))));
  AGREES_ON(support::int_host, Add(doubled(), either(x_is_not_y(Sub(x, y)), Sub(x, doubled()))));
  AGREES(roots(through(either(Add(link, link), Sub(y, link)), Neg(x)), through(Neg(link), x)));
  AGREES(output<1>(Split(Add(output<2>(a(Split(x))), either(a(Split(x)), y)))));
}

TEST_CASE("bindings: attributes, dims and use counts unbind with the match") {
  AGREES(Add(either(Neg(sized(x)).with(k), used(x, 2)), NegOrAbs(sized(y)).with(k)));
  AGREES(Cat(each(either(Neg(xs).with(k), sized(Neg(xs).with(k_is_1))))));
}

TEST_CASE("bindings: repetition with inner choices and shared names") {
  AGREES_ON(support::minimal_host, Cat(y, each<0>(Add(xs, x)), x));
  AGREES(Add(Cat(each(as_ys(either(a(Neg(x)), Add(any, y)))), z), maybe(Neg(link), a(Neg(x)))));
  AGREES_ON(support::minimal_host, chain(Add(link, xs), either(Neg(x), y)));
  AGREES(Sub(chain<0>(either(Neg(link), x_is_not_y(Add(link, x, y))), z), maybe(Neg(link), x)));
  AGREES_ON(support::int_host, Cat(each(chain<0>(Add(link, xs), Add(ys, x)))));
  AGREES(chain<2>(maybe(Neg(link), Cat(link, each<0>(Add(xs, x)))), y));
}

TEST_CASE("bindings: several roots") {
  AGREES_ON(support::minimal_editable_host, roots(Add(x, y), maybe(Neg(link), Add(x, z))));
  AGREES(roots(a(Split(x)), Neg(y), Add(output<1>(a(Split(x))), y)));
  AGREES(x_is_not_y(roots(Neg(x), either(Max(x, y, any), Neg(Sub(y, x))))));
}
