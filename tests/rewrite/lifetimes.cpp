// What is handed to the library as a temporary lasts as long as what was made from it.
#include "support/catch.hpp"

#include <npufuse/rewrite.hpp>

#include "support/hosts.hpp"

namespace {

/// A cheap view. It forgets its graph when it ends, so that a late read shows without a sanitizer.
struct view {
  const support::int_host* viewed;

  ~view() { *const_cast<const support::int_host* volatile*>(&viewed) = nullptr; }
  operator const support::host_state&() const { return *viewed; }
};

}  // namespace

/// Its op ids share in something of the graph's.
struct counted_host : support::int_host {
  std::shared_ptr<int> shared = std::make_shared<int>();
  using int_host::int_host;
};
template <>
struct npufuse::graph_traits<counted_host> : graph_traits<support::int_host> {
  using op_id = std::pair<int, std::shared_ptr<int>>;

  static op_id find_op(const counted_host& g, std::string_view name) { return {g.op_number(name), g.shared}; }
  static op_id op(const counted_host& g, node n) { return find_op(g, g.plain.nodes[n].op); }
};

template <>
struct npufuse::graph_traits<view> : graph_traits<support::int_host> {};

namespace {

namespace nf = npufuse;

constexpr auto x = nf::var<"x">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto never = [](const auto& /*m*/) { return false; };

}  // namespace

TEST_CASE("lifetimes: a match keeps a temporary view alive") {
  const support::int_host graph(support::parse("a = Neg x; out a"));
  const auto first = nf::match_at(view{&graph}, 0, Neg(x));
  const auto all = nf::all_matches_at(view{&graph}, 0, Neg(x));
  const auto front = nf::matches(view{&graph}, Neg(x)).front();
  const auto iterator = nf::matches(view{&graph}, Neg(x)).begin();
  std::vector<nf::match<view, std::remove_const_t<decltype(Neg(x))>>> copies;
  const auto keep = [&](std::size_t /*rule*/, const auto& m) { copies.push_back(m); };
  nf::for_each_match(view{&graph}, nf::rule<"Lone">(Neg(x)), keep);
  nf::for_each_match(view{&graph}, nf::rules(nf::rule<"InSet">(Neg(x))), keep);
  for (const auto& m : {*first, all->front(), front, *iterator, copies.at(0), copies.at(1)})
    CHECK(m.graph().viewed == &graph);
}

TEST_CASE("lifetimes: a label or an attribute's text that is made at run time is copied") {
  std::string text = "a label that is too long to lie in the string itself";
  const std::string original = text;
  const auto rule = nf::rule<"Guarded">(Neg(x)).when(text, never).to(x);
  const auto guarded = nf::where(Neg(x), text.c_str(), never);
  const auto tested = Neg(x).with(nf::attr<"mode"> == std::string_view(text));
  std::ranges::fill(text, '?');
  support::minimal_editable_host graph(support::parse("a = Neg x; out a"));
  CHECK(nf::rewrite(graph, nf::rules(rule)).rules[0].declined.begin()->first == original);
  CHECK(nf::to_string(guarded).find(original) != std::string::npos);
  CHECK(nf::to_string(tested).find(original) != std::string::npos);
}

TEST_CASE("lifetimes: prepared rules keep nothing of a graph between calls") {
  const counted_host graph(support::parse("a = Neg x; out a"));
  const auto prepared = nf::prepare(graph, nf::rule<"R">(Neg(x)));
  int matches = 0;
  for (int call = 0; call < 2; ++call)
    nf::for_each_match(graph, prepared, [&](auto /*rule*/, const auto& /*m*/) { ++matches; });
  CHECK((matches == 2 && graph.shared.use_count() == 1));
}
