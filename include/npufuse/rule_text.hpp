// Rules as text, one line each: checked by the C++ compiler, or loaded at run time.
//
//   constexpr nf::rule_text algebra = R"(
//     commutative Mul;
//     DoubleNegation: Neg(Neg(x)) => x;
//     Mish:           Mul(x, Tanh(Softplus(x))) => Mish(x);
//   )";
//   if (const auto more = nf::load_rules(text)) nf::rewrite(graph, nf::rules(algebra, *more));
//
// reading      rule_text  load_rules  loaded_rules
// writing      to_string
#pragma once

#include <npufuse/rewrite.hpp>
#include <npufuse/text/parse.hpp>
#include <npufuse/text/print.hpp>
