// What checking a rule found.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/text.hpp>

namespace npufuse::prove {

enum class outcome : std::uint8_t {
  proved,     // by a solver, at the types that the verdict lists
  passed,     // on all the values that were tried
  refuted,    // by a counter-example
  undecided,  // it could not be checked
};

struct verdict {
  std::string rule;
  prove::outcome outcome = outcome::undecided;
  /// What was covered, the counter-example, or the reason. It reads on from the outcome, and is safe to print.
  std::string detail{};
};

/// One line, as in `AddAdd: proved at i1 to i64`.
inline std::string to_string(const verdict& found) {
  constexpr std::string_view words[] = {"proved", "passed", "refuted", "undecided"};
  return printable(found.rule) + ": " + std::string(words[static_cast<int>(found.outcome)]) + ' ' + found.detail;
}

/// A verdict for each rule of a set, in order.
struct verdicts {
  std::vector<verdict> rules;

  /// True only if there is a rule, and each one was proved or passed.
  explicit operator bool() const {
    return !rules.empty() &&
           std::all_of(rules.begin(), rules.end(), [](const verdict& one) { return one.outcome <= outcome::passed; });
  }
};

/// A line for each rule, with no newline after the last.
inline std::string to_string(const verdicts& found) {
  std::string text;
  for (const verdict& one : found.rules) text.append(text.empty() ? "" : "\n").append(to_string(one));
  return text;
}

}  // namespace npufuse::prove
