// A place where a pattern or rule nearly matched, and why it did not.
#pragma once

#include <string>

namespace npufuse {

/// All of its text is safe to print.
struct near_miss {
  std::string rule;  // empty for a bare pattern
  std::string root;  // the node where the match was tried
  std::string part;  // the part of the pattern that failed; empty if all of it matched
  std::string expected;
  std::string found;
  /// 0 to 1: the share of the pattern that matched. Above 1: all of it did; higher the more guards and checks passed.
  double nearness = 0;
};

inline std::string to_string(const near_miss& miss) {
  std::string text = miss.rule.empty() ? "at " : miss.rule + " at ";
  text.append(miss.root).append(": ");
  if (!miss.part.empty()) text.append("in ").append(miss.part).append(": ");
  text.append("expected ").append(miss.expected);
  return miss.found.empty() ? text : text.append(", found ").append(miss.found);
}

}  // namespace npufuse
