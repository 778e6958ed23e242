// Rules as rule text.
//
//   nf::to_string(nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x))   // DoubleNegation: Neg(Neg(x)) => x;
#pragma once

#include <string>

#include <npufuse/rewrite/detail/rule_collection.hpp>
#include <npufuse/text/detail/rule_printer.hpp>

namespace npufuse {

/// One line for each rule, with no newline after the last. A rule with no lambda parses back to itself; a lambda shows
/// as `<lambda>`, which does not parse.
template <rule_source Rules>
std::string to_string(const Rules& rules) {
  detail::rule_collection all;
  all.add(rules);
  std::string text;
  for (const detail::rule_data* const rule : all.index.rules)
    text.append(text.empty() ? "" : "\n").append(rule_line(*rule));
  return text;
}

}  // namespace npufuse
