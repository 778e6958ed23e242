// The conformance check on what a host says of memory, and listing on a host that cannot be edited.
#include "support/catch.hpp"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <npufuse/ir/traits.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/conformance.hpp>
#include <npufuse/rewrite/legal_matches.hpp>
#include <npufuse/rewrite/rule.hpp>

#include "support/hosts.hpp"

namespace {

namespace nf = npufuse;
using honest = nf::graph_traits<nf::ir::graph>;

enum class lie : std::uint8_t { none, writes_result, shared_inputs, foreign_storage, no_writers, no_new_aliases };

struct lying_graph : nf::ir::graph {
  lie tells = lie::none;
};

struct read_only_host : support::minimal_host {};

}  // namespace

template <>
struct npufuse::graph_traits<lying_graph> : honest {
  static std::vector<value> overwrites(const lying_graph& g, node n) {
    return g.tells == lie::writes_result ? std::vector{g.outputs(n)[0]} : honest::overwrites(g, n);
  }
  static value storage_of(const lying_graph& g, value v) {
    const bool is_wrong = g.tells == (g.producer(v) ? lie::foreign_storage : lie::shared_inputs);
    return is_wrong ? g.inputs()[1] : honest::storage_of(g, v);
  }
  static bool may_overwrite(const lying_graph& g) { return g.tells != lie::no_writers; }
  static std::span<const alias> aliases_of(const lying_graph& g, std::string_view op,
                                           std::span<const named_attribute> attributes) {
    return g.tells == lie::no_new_aliases ? std::span<const alias>{} : honest::aliases_of(g, op, attributes);
  }
};

template <>
struct npufuse::graph_traits<read_only_host> : graph_traits<support::minimal_host> {
  static std::size_t hash(node n) { return static_cast<std::size_t>(id_of(n)); }
  static support::walked<node> users(const read_only_host& g, value v) { return {g, &g.plain.values[id_of(v)].users}; }
  static bool is_output(const read_only_host& g, value v) { return g.plain.values[id_of(v)].is_output; }
};

TEST_CASE("the conformance check finds what a host says wrongly of memory") {
  const auto blamed = [](lie told) {
    auto ops = std::make_shared<nf::ir::op_set>();
    ops->define({.name = "Relu_", .aliases = {nf::alias::in_place(0)}});
    lying_graph g{nf::ir::graph(ops), told};
    const nf::ir::value first = g.add_input();
    g.add_input();
    g.add_output(g.add("Neg", {g.add("Relu_", {first})}));
    const std::vector<nf::broken_promise> faults = nf::check_editing(g, "Relu_");
    return faults.empty() ? "" : faults[0].trait;
  };
  CHECK(blamed(lie::none).empty());
  CHECK(blamed(lie::writes_result) == "overwrites");
  CHECK(blamed(lie::shared_inputs) == "storage_of");
  CHECK(blamed(lie::foreign_storage) == "storage_of");
  CHECK(blamed(lie::no_writers) == "may_overwrite");
  CHECK(blamed(lie::no_new_aliases) == "aliases_of");
}

TEST_CASE("listing needs only users") {
  static_assert(!nf::host_with_editing<read_only_host> && !nf::host_with_overwrites<read_only_host>);
  const read_only_host host{support::minimal_host(support::parse("a = A x; b = B a; c = A x; d = B c; out b c d"))};
  std::vector<int> listed;
  const auto note = [&](std::size_t /*rule*/, const auto& /*m*/, auto nodes) {
    for (const auto one : nodes) listed.push_back(id_of(one));
  };
  CHECK(nf::for_each_legal_match(host, nf::rule<"Two">(nf::op<"B">(nf::op<"A">(nf::var<"x">))), note));
  CHECK(listed == std::vector{0, 1});
}
