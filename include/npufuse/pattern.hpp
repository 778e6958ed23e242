// Describe a subgraph as a constexpr expression, and find it in any graph that has `graph_traits`.
//
//   namespace nf = npufuse;
//   constexpr auto x = nf::var<"x">;
//   constexpr auto swish = nf::commutative<"Mul">(x, nf::op<"Sigmoid">(x));
//   for (const auto& m : nf::matches(graph, swish)) use(m.root(), m[x]);
//
// names        var  num  named  any  list  attr  extent  scoped
// ops          op  commutative  associative  any_op  op_var  output  roots  .with(attr == value, waive, waive_all)
// choices      either  maybe  through  optional  each  chain  link
// tests        constant  scalar  splat  typed  ranked  shaped  used  where
// operators    in npufuse::infix
// searching    matches  match_at  all_matches_at  explain  to_string
#pragma once

#include <npufuse/core/graph_traits.hpp>
#include <npufuse/core/host_abilities.hpp>
#include <npufuse/match/explain.hpp>
#include <npufuse/match/matches.hpp>
#include <npufuse/pattern/attributes.hpp>
#include <npufuse/pattern/choices.hpp>
#include <npufuse/pattern/constants.hpp>
#include <npufuse/pattern/guards.hpp>
#include <npufuse/pattern/infix.hpp>
#include <npufuse/pattern/ops.hpp>
#include <npufuse/pattern/print.hpp>
#include <npufuse/pattern/repetition.hpp>
#include <npufuse/pattern/scope.hpp>
#include <npufuse/pattern/types.hpp>
#include <npufuse/pattern/variables.hpp>
