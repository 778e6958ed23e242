// Each way into the engine checks the host's optional members. traits.cpp tests the checks themselves.
#include <npufuse/pass/pass.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/conformance.hpp>

#include "host.hpp"

template <int Which>
struct mistyped : bare {};

template <int Which>
struct npufuse::graph_traits<mistyped<Which>> : graph_traits<editable> {
  static bool has_side_effects(bare&, int);
};

constexpr auto x = nf::var<"x">;
constexpr auto negation = nf::op<"Neg">(x);
constexpr auto removal = nf::rule<"R">(negation).to(x);

// expect: has_side_effects must be
void search(const mistyped<0>& graph) { nf::matches(graph, negation); }
// expect: has_side_effects must be
void rewrite(mistyped<1>& graph) { nf::rewrite(graph, removal); }
// expect: has_side_effects must be
void make_pass() { nf::make_pass<mistyped<2>>({.name = "P"}, removal); }
// expect: has_side_effects must be
void check_reading(const mistyped<3>& graph) { nf::check_reading(graph); }
// expect: has_side_effects must be
void check_editing(mistyped<4>& graph) { nf::check_editing(graph, "Neg"); }
