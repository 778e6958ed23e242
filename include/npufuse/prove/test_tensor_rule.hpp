// Tests rules over tensors with no model, through the definitions of their ops, on shapes that it draws itself.
//
//   const prove::verdicts found = prove::test_rule(nn::fuse_gelu, compiled::ops());
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>

#include <npufuse/prove/detail/tensor_tester.hpp>
#include <npufuse/prove/test_rule.hpp>
#include <npufuse/verify/check.hpp>

namespace npufuse::prove {

/// A rule that names ops of `ops` runs on `ir::graph`, with its lambdas, which may take `context`. Any other rule is
/// tested as a rule over numbers.
template <rule_source Rules, std::convertible_to<const ir::op_set&> Ops, class Context = npufuse::detail::no_context>
verdicts test_rule(const Rules& rules, const std::shared_ptr<Ops>& ops, const options& how = {},
                   const Context& context = {}) {
  namespace inner = npufuse::detail;
  inner::rule_collection all;
  all.add(rules);
  const auto code = inner::lambdas_of<ir::graph, Context, inner::rule_use::rewrite>(rules, all.index.rules.size());
  const inner::proving::rewrite_check check = [](const proposal<ir::graph>& offered) {
    return verify::check_rewrite(offered);
  };
  const auto known = inner::proving::with_definitions(ops, how.definitions.rules);
  verdicts found;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const inner::proving::scalar_rule scalar(*all.index.rules[i], how);
    found.rules.push_back(inner::proving::is_tensor_rule(scalar, *known, how)
                              ? inner::proving::tensor_tester(inner::proving::lone_rule(scalar.data, code[i], &context),
                                                              known, check, how)
                                    .run()
                              : inner::proving::test_scalar_rule(scalar, how));
  }
  return found;
}

}  // namespace npufuse::prove
