// What `matches` promises, on hosts that give no more than they must.
#include "support/catch.hpp"

#include <array>
#include <cstdlib>
#include <new>
#include <random>

#include <range/v3/range/concepts.hpp>
#include <range/v3/view/transform.hpp>

#include <npufuse/pattern.hpp>

#include "support/hosts.hpp"

namespace {

std::size_t allocations = 0;

}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size == 0 ? 1 : size);
}
void* operator new(std::size_t size) {
  if (void* const memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace {

namespace nf = npufuse;
using support::id_of, support::int_host, support::minimal_host, support::parse;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto Add = nf::commutative<"Add">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto sum = nf::named<"sum">(Add(x, y));
constexpr auto difference = nf::op<"Sub">(sum, x);
const char* const two_differences = "a = Add p q; s = Sub a q; n = Sub a a; t = Sub a p";

static_assert(nf::host<minimal_host> && nf::host<int_host> && nf::host_with_editing<support::minimal_editable_host>);
static_assert(!nf::host_with_users<minimal_host> && !nf::host_with_hash<minimal_host>);
static_assert(!nf::host_with_order<support::minimal_editable_host>);
static_assert(!std::default_initializable<nf::node_t<minimal_host>>);

template <class View>
constexpr bool is_common_forward_view =
    std::ranges::view<View> && std::ranges::forward_range<View> && std::ranges::common_range<View> &&
    ranges::view_<View> && ranges::forward_range<View> && ranges::common_range<View>;
static_assert(is_common_forward_view<decltype(nf::matches(std::declval<const minimal_host&>(), difference))>);
static_assert(is_common_forward_view<decltype(nf::matches(std::declval<int_host>(), difference))>);

std::vector<int> listed(auto&& numbers) {
  std::vector<int> all;
  for (const int number : numbers) all.push_back(number);
  return all;
}
constexpr auto root_id = [](const auto& m) { return id_of(m.root()); };

}  // namespace

TEST_CASE("matches: the first binding at each root, in node order") {
  const minimal_host graph(parse(two_differences));
  const auto found = nf::matches(graph, difference);
  CHECK(listed(found | std::views::transform(root_id)) == std::vector{1, 3});
  CHECK(listed(found | ranges::views::transform([](const auto& m) { return id_of(m[x]); })) == std::vector{2, 1});
  CHECK(id_of(found.front()[sum]) == 3);
  CHECK(id_of(found.front().node(sum)) == 0);

  auto first = found.begin();
  const auto copy = first++;
  CHECK(copy == found.begin());
  CHECK(root_id(*copy) == 1);
  CHECK(std::next(first) == found.end());
  CHECK(nf::match_at(graph, support::opaque<0>(3), difference) == *first);
  CHECK_FALSE(nf::match_at(graph, support::opaque<0>(2), difference));
}

TEST_CASE("matches: owns a temporary graph, and a match outlives the search") {
  auto found = nf::matches(int_host(parse(two_differences)), decltype(difference)(difference));
  const auto moved = std::move(found);
  CHECK(listed(moved | std::views::transform(root_id)) == std::vector{1, 3});
  const auto kept = nf::matches(int_host(parse(two_differences)), difference).front();
  CHECK(kept[y] == 1);
  CHECK(kept.node(sum) == 0);
  CHECK(nf::matches(int_host(parse("")), difference).empty());
}

TEST_CASE("matches: is lazy, looks each op up once, and does not allocate for a node") {
  std::string text = two_differences;
  for (int i = 0; i < 500; ++i) text += "; a = Add a p; s = Sub a p";
  const minimal_host graph(parse(text));
  const auto found = nf::matches(graph, difference);
  CHECK(root_id(found.front()) == 1);
  CHECK(graph.work < 20);

  const std::size_t before = allocations;
  const auto count = std::ranges::distance(found);
  const std::size_t after = allocations;
  CHECK(after == before);
  CHECK(count == 502);
  CHECK(graph.lookups == 2);
}

TEST_CASE("matches: a search that runs out of effort says so") {
  constexpr auto xs = nf::list<"xs">;
  // Every operand matches in two ways, and the last fails whichever were taken.
  constexpr auto hopeless = nf::op<"Cat">(nf::each(Add(xs, nf::any)));
  std::string text = "a = Add p q; c = Cat";
  for (int i = 0; i < 40; ++i) text += " a";
  const int_host graph(parse(text + " p"));
  const auto found = nf::matches(graph, hopeless);
  CHECK(found.empty());
  CHECK(found.gave_up());

  const int_host easy(parse(text));
  const auto kept = nf::matches(easy, hopeless).front();
  CHECK(kept[xs].size() == 40);
}

TEST_CASE("matches: a named part used twice") {
  const int_host graph(parse("a = Neg p; b = Neg q; c = Add a a; d = Add a b; e = Add a q"));
  // As a wrapper, it binds the link of each place.
  constexpr auto negated = nf::named<"negated">(Neg(nf::link));
  const auto both = nf::match_at(graph, 2, Add(nf::maybe(negated, x), nf::maybe(negated, y)));
  CHECK((*both)[x] == 1);
  CHECK((*both)[y] == 1);

  // Its private names are bound once.
  constexpr auto hidden = nf::named<"hidden">(nf::scoped([](auto own) { return own(nf::named<"n">(Neg(x))); }));
  CHECK(nf::match_at(graph, 2, Add(hidden, hidden)));
  CHECK_FALSE(nf::match_at(graph, 3, Add(hidden, hidden)));
}

TEST_CASE("explain: on a host with no names, a node is known by its place") {
  const minimal_host graph(parse("a = Add p q; n = Sub p q; s = Sub a a; t = Sub a q; w = Sub a"));
  const auto misses = nf::explain(graph, difference);
  REQUIRE(misses.size() == 3);
  CHECK(to_string(misses[0]) == "at node 2: in Add(x, y): expected x, which is node 0, found an input");
  CHECK(to_string(misses[1]) == "at node 1: in Sub(sum=Add(x, y), x): expected Add, found an input");
  CHECK(to_string(misses[2]) ==
        "at node 4: in Sub(sum=Add(x, y), x): expected Sub with 2 operands, found node 4 with 1 operand");
}

TEST_CASE("matches: a list that is read in batches gives the same roots, and as lazily") {
  std::string text = two_differences;
  for (int i = 0; i < 200; ++i) text += i % 7 < 3 ? "; a = Add a p; s = Sub a p" : "; s = Sub s q";
  const support::array_host graph(parse(text));
  const auto found = nf::matches(graph, difference);
  CHECK(found.front().root() == 1);
  CHECK(graph.work < 20);

  std::vector<int> roots;
  for (const auto& m : found) roots.push_back(m.root());
  std::vector<int> expected;
  for (const auto& m : nf::matches(minimal_host(parse(text)), difference)) expected.push_back(root_id(m));
  CHECK(roots.size() > 80);
  CHECK(roots == expected);
  CHECK((*std::next(found.begin(), 70)).root() == expected[70]);
}

TEST_CASE("matches: dropping roots by their operands' ops loses none, in an array or a list") {
  std::mt19937 random(1);
  support::plain_graph plain;
  plain.add_input("p");
  for (int i = 0; i < 6000; ++i) {
    const std::string op = std::array{"Add", "Sub", "Neg"}[random() % 3];
    support::table<int> inputs(random() % 8 == 0 ? random() % 4 : op == "Neg" ? 1 : 2);
    for (int& input : inputs) input = std::max(1, plain.values.count() - 1 - static_cast<int>(random() % 4));
    plain.add_node(op, inputs, random() % 8 == 0 ? 2 : 1);
  }
  const int_host list(plain);
  const support::array_host array(plain);
  const auto check = [&](const auto& pattern) {
    std::vector<int> expected;
    for (int node = 0; node < plain.nodes.count(); ++node) {
      if (nf::match_at(list, node, pattern)) expected.push_back(node);
    }
    CHECK(expected.size() > 10);
    const auto root = [](const auto& m) { return m.root(); };
    CHECK(listed(nf::matches(list, pattern) | ranges::views::transform(root)) == expected);
    CHECK(listed(nf::matches(array, pattern) | ranges::views::transform(root)) == expected);
  };
  constexpr auto Sub = nf::op<"Sub">;
  check(Add(Neg(x), Sub(y, nf::any)));
  check(Sub(x, Neg(y)));
  check(Sub(Neg(x), Add(x, y)));
}
