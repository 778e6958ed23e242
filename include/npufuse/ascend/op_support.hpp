// Which SoC has a kernel for which op, and for which element types.
//
//   can_run(chip, "UpsampleNearest", element_type::bfloat16);                       // for a rule's guard
//   if (const auto why = why_unsupported(chip, "UpsampleNearest2dGrad")) warn(*why);   // for a report
//
// The table is made of the rows that each pass gives for its ops. Where it says nothing, `can_run` is false and
// `why_unsupported` is empty: no rule should bring such an op in, and no report should blame it.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include <npufuse/ascend/detail/pass_list.hpp>
#include <npufuse/ascend/soc.hpp>
#include <npufuse/core/element_type.hpp>

namespace npufuse::ascend {

/// Whether `chip` is known to have a kernel for `op`. `element` is the type of the op's data (not of its size or axes
/// operands); an unknown one is not held against it.
constexpr bool can_run(const soc& chip, std::string_view op, element_type element = element_type::unknown) {
  return std::ranges::any_of(npufuse::detail::ascend_pass_facts, [&](const npufuse::detail::pass_facts& facts) {
    return npufuse::detail::is_supported(facts.support, chip, op, element);
  });
}

/// A sentence, if `chip` is known to lack such a kernel.
inline std::optional<std::string> why_unsupported(const soc& chip, std::string_view op,
                                                  element_type element = element_type::unknown) {
  if (can_run(chip, op, element)) return std::nullopt;
  const bool has_op = can_run(chip, op);
  const auto rules_out = [&](const npufuse::detail::pass_facts& facts) {
    return std::ranges::any_of(facts.support, [&](const auto& row) { return row.op == op && row.complete; });
  };
  if (!has_op && std::ranges::none_of(npufuse::detail::ascend_pass_facts, rules_out)) return std::nullopt;
  std::string reason = std::string(chip.short_name).append(" cannot run ").append(op);
  if (has_op) reason.append(" on ").append(to_string(element));
  return reason;
}

}  // namespace npufuse::ascend
