// Tests rules over numbers with no graph and no solver. For rules over tensors, see test_tensor_rule.hpp.
//
//   const prove::verdicts found = prove::test_rule(my_rules);
//   INFO(to_string(found));
//   REQUIRE(found);
#pragma once

#include <npufuse/prove/detail/scalar_tester.hpp>
#include <npufuse/prove/options.hpp>
#include <npufuse/prove/verdict.hpp>

namespace npufuse::prove {

/// Takes one rule or a set. A rule with a lambda, or with an op that is neither an operator nor defined, is undecided.
template <rule_source Rules>
verdicts test_rule(const Rules& rules, const options& how = {}) {
  namespace proving = npufuse::detail::proving;
  npufuse::detail::rule_collection all;
  all.add(rules);
  verdicts found;
  for (const auto* const rule : all.index.rules) found.rules.push_back(proving::test_scalar_rule({*rule, how}, how));
  return found;
}

}  // namespace npufuse::prove
