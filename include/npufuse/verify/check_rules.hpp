// One call to test rules: it applies them to a copy of a graph, and checks each rewrite's numbers.
//
//   const verify::rule_check checked = verify::check_rules(graph, my_rule);
//   INFO(to_string(checked));
//   REQUIRE(checked);
#pragma once

#include <cstddef>
#include <string>

#include <npufuse/rewrite/driver.hpp>
#include <npufuse/verify/check.hpp>
#include <npufuse/verify/tally.hpp>

namespace npufuse::verify {

/// What `check_rules` found.
struct rule_check : tally {
  std::size_t applied = 0;
  bool settled = true;

  /// True only if there was a rewrite, every one passed, and the rules came to rest.
  explicit operator bool() const { return passed != 0 && unverified.empty() && failed.empty() && settled; }
};

/// The counts, then a line for each thing that went wrong.
inline std::string to_string(const rule_check& checked) {
  std::string text = std::to_string(checked.applied) + " applied, " + std::to_string(checked.passed) + " passed";
  if (checked.applied == 0 && checked.failed.empty()) text += "\nnothing was checked, since no rule applied";
  if (!checked.settled) text += "\nthe rules did not settle";
  for (const auto& [reason, count] : checked.unverified)
    text.append("\n").append(std::to_string(count)).append(" unverified: ").append(reason);
  for (const std::string& mismatch : checked.failed) text.append("\nmismatch: ").append(mismatch);
  return text;
}

/// Guards and builders may take `context`. If they read types, infer those first.
template <rule_source Rules, class Context = detail::no_context>
rule_check check_rules(ir::graph graph, const Rules& rules, const Context& context = {}, check_limits limits = {}) {
  rule_check checked;
  checker check(limits);
  const report done =
      rewrite(graph, rules, {.check = [&](const proposal<ir::graph>& offered) { return checked.add(check(offered)); }},
              context);
  checked.applied = done.applied();
  checked.settled = done.stopped != stop_reason::did_not_settle;
  return checked;
}

}  // namespace npufuse::verify
