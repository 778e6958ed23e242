// States rules over numbers in SMT-LIB, and proves them with a solver that the caller supplies. npufuse links none.
//
//   const auto script = prove::to_smtlib(my_rule, 8);   // each answer must be unsat
//   const prove::verdicts found = prove::prove_rule(my_rules, {.run = run_my_solver});
#pragma once

#include <cstdint>
#include <string>

#include <npufuse/core/result.hpp>
#include <npufuse/prove/detail/prover.hpp>
#include <npufuse/prove/solver.hpp>
#include <npufuse/prove/test_rule.hpp>

namespace npufuse::prove {

/// A script with a `check-sat` for each way to type each rule so that its widest type has `width` bits, from 1 to 1024.
/// The rules hold there if every answer is `unsat`. That is also the answer for a condition that can never hold.
template <rule_source Rules>
result<std::string> to_smtlib(const Rules& rules, std::uint32_t width, const options& how = {}) {
  if (width == 0 || width > 1024) return error{"the width must be from 1 to 1024"};
  npufuse::detail::rule_collection all;
  all.add(rules);
  std::string text;
  for (const auto* const rule : all.index.rules) {
    const result<std::string> one = npufuse::detail::proving::smtlib_of({*rule, how}, width, how);
    if (!one) return one.error();
    text += *one;
  }
  return text;
}

/// Tests each rule, and then tries to prove those that were not refuted.
template <rule_source Rules>
verdicts prove_rule(const Rules& rules, const solver& asked, const options& how = {}) {
  namespace proving = npufuse::detail::proving;
  npufuse::detail::rule_collection all;
  all.add(rules);
  verdicts found;
  for (const auto* const rule : all.index.rules) {
    const proving::scalar_rule scalar(*rule, how);
    found.rules.push_back(proving::prover(scalar, how, asked).run(proving::test_scalar_rule(scalar, how)));
  }
  return found;
}

}  // namespace npufuse::prove
