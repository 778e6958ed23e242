// Rules, and the engine that applies them. The engine, not the rule, takes care of escaping values, cycles, order,
// names and rollback.
//
//   constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x);
//   const nf::report report = nf::rewrite(graph, nf::rules(double_negation));
//
// rules        rule  .when  .let  .over  .keep_escaping  .priority  .to  .update  rules
// running      prepare  rewrite  rewrite_at  rewrite_options  report  explain  check_rules
// listing      for_each_match  for_each_legal_match
// passes       pass  make_pass  pipeline
#pragma once

#include <npufuse/core/host_editing.hpp>
#include <npufuse/pass/pipeline.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/check_rules.hpp>
#include <npufuse/rewrite/driver.hpp>
#include <npufuse/rewrite/explain.hpp>
#include <npufuse/rewrite/legal_matches.hpp>
#include <npufuse/rewrite/prepare.hpp>
#include <npufuse/rewrite/rule.hpp>
#include <npufuse/rewrite/scan.hpp>
