// Traits that are valid but unusual, which the compile-time checks of a host must accept.
#include "support/catch.hpp"

#include <cstddef>
#include <string>
#include <string_view>

#include <npufuse/ir/traits.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/driver.hpp>

#include "support/hosts.hpp"

namespace nf = npufuse;

namespace {

using built_in = nf::graph_traits<nf::ir::graph>;
using minimal = nf::graph_traits<support::minimal_editable_host>;

struct derived : nf::ir::graph {};
struct own_attributes : nf::ir::graph {};
struct without_order : nf::ir::graph {};
struct vetoing : nf::ir::graph {};
struct sealed : support::minimal_editable_host {};
struct plain_bodies : support::minimal_editable_host {};
struct inherits_plain_bodies : plain_bodies {};
struct hashed_ops : support::minimal_host {};

struct const_view {
  const nf::ir::graph* viewed;
  operator const nf::ir::graph&() const { return *viewed; }
};

}  // namespace

template <>
struct npufuse::graph_traits<derived> : built_in {};

template <>
struct npufuse::graph_traits<const_view> : built_in {};

template <>
struct npufuse::graph_traits<own_attributes> : built_in {
  [[maybe_unused]] static attribute attribute_of(const own_attributes& /*g*/, node /*n*/, std::string_view /*name*/) {
    return 1;
  }
};

template <>
struct npufuse::graph_traits<without_order> : built_in {
  [[maybe_unused]] static constexpr auto move_before = nullptr;
};

template <>
struct npufuse::graph_traits<sealed> final : minimal {
  // Its body is instantiated to deduce the result, and compiles only with a real node.
  static auto has_side_effects(const sealed& /*g*/, auto n) { return id_of(n) == 0; }
};

template <>
struct npufuse::graph_traits<plain_bodies> : minimal {
  [[maybe_unused]] static void for_each_body(plain_bodies& /*g*/, void (* /*visit*/)(plain_bodies&)) {}
};

template <>
struct npufuse::graph_traits<inherits_plain_bodies> : graph_traits<plain_bodies> {};

template <>
struct npufuse::graph_traits<hashed_ops> : graph_traits<support::minimal_host> {
  [[maybe_unused]] static std::size_t hash(op_id id) { return static_cast<std::size_t>(id_of(id)); }
};

template <>
struct npufuse::graph_traits<vetoing> : built_in {
  static std::string veto(const vetoing& /*g*/, const proposal<vetoing>& proposed) {
    const staged_node<vetoing>& made = proposed.staged[proposed.results[0].node_index()];
    return made.op == "Abs" ? "this host has no kernel for " + made.op : "";
  }
  static auto nodes(const vetoing& g) { return g.nodes(); }
  static std::size_t cost_of(const vetoing& g, op_id op) { return op == g.find_symbol("Exp") ? 7 : 2; }
};

// An inherited member that does not fit is unused, where that turns no safety check off.
static_assert(nf::detail::check_editable<derived>() && !nf::host_with_bodies<derived>);
static_assert(nf::detail::check_editable<inherits_plain_bodies>() && !nf::host_with_bodies<inherits_plain_bodies>);
static_assert(nf::detail::check_editable<own_attributes>() && !nf::host_with_attribute_keys<own_attributes>);
static_assert(nf::detail::check_editable<without_order>() && !nf::host_with_precedence<without_order>);

static_assert(nf::detail::check_host<const_view>() && !nf::host_with_editing<const_view>);
static_assert(nf::detail::check_host<hashed_ops>() && !nf::host_with_hash<hashed_ops>);
static_assert(nf::detail::check_editable<sealed>());

TEST_CASE("a veto need not be a template, and may return a string that it built") {
  constexpr auto x = nf::var<"x">;
  vetoing g;
  g.add_output(g.add("Neg", {g.add_input("x", {nf::element_type::float32, nf::dims{2}})}), "y");

  const nf::report done = nf::rewrite(g, nf::rule<"ToAbs">(nf::op<"Neg">(x)).to(nf::op<"Abs">(x)));

  CHECK(done.applied() == 0);
  CHECK(done.rules[0].declined.count("this host has no kernel for Abs") == 1);
}

TEST_CASE("a host gives costs, which an option overrides") {
  constexpr auto x = nf::var<"x">;
  constexpr auto rule = nf::rule<"ToExp">(nf::op<"Neg">(nf::op<"Exp">(x))).to(nf::op<"Exp">(x));
  vetoing g;
  const nf::ir::value shared = g.add("Exp", {g.add_input("x")});
  g.add_output(shared, "shared");
  g.add_output(g.add("Neg", {shared}), "y");

  const nf::report refused = nf::rewrite(g, rule, {.sharing = nf::sharing::unless_larger});
  CHECK(refused.rules[0].declined.contains("the new nodes cost 7, and those freed 2"));
  CHECK(nf::rewrite(g, rule, {.sharing = nf::sharing::unless_larger, .costs = {{"Neg", 7}}}).applied() == 1);
}
