// Lists the cases of a rule, or draws one.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/prove/detail/case_maker.hpp>

namespace npufuse::detail::proving {

/// Empty if it would be too large.
inline std::optional<rule_case> make_case(const rule_data& rule, const case_options& options, const chooser& choose) {
  rule_case made;
  return case_maker(rule, options, choose, made).make() ? std::optional(std::move(made)) : std::nullopt;
}

struct case_list {
  std::vector<rule_case> all;
  /// Whether every match of the rule is one of these cases.
  bool is_complete = true;
};

inline case_list cases_of(const rule_data& rule, const case_options& options = {}) {
  constexpr std::size_t most_cases = 256;
  struct choice {
    std::size_t taken;
    std::size_t options;
  };
  std::vector<choice> path;
  case_list found;
  for (std::size_t count = 0; count < most_cases; ++count) {
    std::size_t depth = 0;
    std::optional<rule_case> one = make_case(rule, options, [&](std::size_t how_many) {
      if (depth == path.size()) path.push_back({0, how_many});
      return path[depth++].taken;
    });
    found.is_complete = found.is_complete && one && !one->is_sample;
    if (one) found.all.push_back(*std::move(one));
    while (!path.empty() && ++path.back().taken == path.back().options) path.pop_back();
    if (path.empty()) return found;
  }
  found.is_complete = false;
  return found;
}

}  // namespace npufuse::detail::proving
