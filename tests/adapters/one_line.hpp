// IR written on one line, and outcomes that fit on one, so that tests of rules can be tables.
#pragma once

#include <string>

#include <npufuse/rewrite/report.hpp>

namespace one_line {

/// `$` stands for `type`, and `;` ends a line.
inline std::string expanded(const std::string& line, const std::string& type) {
  std::string text;
  for (const char c : line) text += c == '$' ? type : std::string(1, c == ';' ? '\n' : c);
  return text;
}

/// Why the first rule was not applied.
inline std::string refusal_in(const npufuse::report& report) {
  return report.rules[0].declined.empty() ? "no match" : report.rules[0].declined.begin()->first;
}

}  // namespace one_line
