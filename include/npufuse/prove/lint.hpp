// Finds loops, duplicates and rules that never apply, for any ops, known or not.
//
//   for (const prove::lint_finding& found : prove::lint(my_rules)) std::cout << to_string(found) << '\n';
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/prove/detail/lone_faults.hpp>
#include <npufuse/prove/detail/loops.hpp>
#include <npufuse/prove/detail/shadowing.hpp>
#include <npufuse/prove/lint_finding.hpp>

namespace npufuse::detail::proving {

inline std::vector<prove::lint_finding> lint_data(std::span<const rule_data* const> rules) {
  const lint_rules set(rules);
  std::vector<prove::lint_finding> found = loop_finder(set).run();
  for (std::size_t place = 0; place < set.rules.size(); ++place) {
    std::optional<prove::lint_finding> fault = find_contradiction(set.rules[place]);
    if (!fault) fault = find_shadowing(set, place);
    if (!fault) fault = find_added_read(set.rules[place]);
    if (fault) found.push_back(*fault);
  }
  return found;
}

}  // namespace npufuse::detail::proving

namespace npufuse::prove {

/// The loops come first. It finds no loop through a rule with a lambda or with several roots.
template <rule_source Rules>
std::vector<lint_finding> lint(const Rules& rules) {
  npufuse::detail::rule_collection all;
  all.add(rules);
  return npufuse::detail::proving::lint_data(all.index.rules);
}

}  // namespace npufuse::prove
