// One fault that the lint found in a rule set.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace npufuse::prove {

enum class lint_kind : std::uint8_t {
  loop,           // the rules undo each other, or make an expression grow without end
  duplicate,      // the first rule says the same as the second, which is earlier
  shadowed,       // the second rule is tried first, and takes every match of the first
  never_matches,  // the rule contradicts itself
  added_read,     // the replacement reads a variable more often than the pattern does
};

struct lint_finding {
  lint_kind kind = lint_kind::loop;
  std::vector<std::string> rules{};
  /// Safe to print. For a loop, it shows an expression that loops.
  std::string message{};
};

/// One line, which starts with `loop:` or `warning:`.
inline std::string to_string(const lint_finding& found) {
  return (found.kind == lint_kind::loop ? "loop: " : "warning: ") + found.message;
}

}  // namespace npufuse::prove
