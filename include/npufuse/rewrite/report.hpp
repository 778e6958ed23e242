// What a rewrite did, and why it stopped.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace npufuse {

/// A root counts once, however often it was tried, so `matched` is `applied` plus all of `declined`.
struct rule_report {
  std::string name;
  std::size_t matched = 0;
  std::size_t applied = 0;
  /// By the guard's label or the engine's reason. Of several bindings at one root, the one that got furthest counts.
  std::map<std::string, std::size_t, std::less<>> declined{};
};

enum class stop_reason : std::uint8_t {
  settled,         // no rule applies any more
  swept,           // the one sweep that was asked for is done
  limit_reached,   // `max_rewrites` were made
  did_not_settle,  // the budget ran out; the graph is valid
};

struct report {
  /// In the order of the rule set.
  std::vector<rule_report> rules{};
  stop_reason stopped = stop_reason::settled;
  /// After `did_not_settle`: the rules that were still being applied.
  std::vector<std::string> unsettled_rules{};

  std::size_t applied() const {
    std::size_t total = 0;
    for (const rule_report& rule : rules) total += rule.applied;
    return total;
  }
};

}  // namespace npufuse
