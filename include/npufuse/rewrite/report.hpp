// What a rewrite did, and why it stopped.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace npufuse {

/// Why a match was not applied, in the order of the checks.
enum class refusal_kind : std::uint8_t {
  none,
  unsupported,  // a rule from text asks what the host cannot tell
  effort,
  guard,  // the reason is the guard's label
  no_result,
  roots_apart,
  attribute,
  side_effects,
  escape,
  declined,  // the reason was given to `decline`
  reads_replaced,
  larger,  // by `sharing::unless_larger`; the reason has both costs
  loop,    // the reason says what a loop would gain
  invalid,
  type,
  forwarding,
  placement,
  veto,  // the reason is the host's
  control,
  cycle,
  reorders,
  overwrite,  // the reason names the hazard of a write in place
  check,
  creation,
  rejected,  // by `reject`
};

/// How many roots were refused for one reason.
struct refusal_count {
  refusal_kind kind = refusal_kind::none;
  std::string reason;
  std::size_t count = 0;
};

/// A root counts once, however often it was tried, so `matched` is `applied` plus all of `declined`.
struct rule_report {
  std::string name;
  std::size_t matched = 0;
  std::size_t applied = 0;
  /// By the guard's label or the engine's reason. Of several bindings at one root, the one that got furthest counts.
  std::map<std::string, std::size_t, std::less<>> declined{};
  /// The same counts, with the kind of each reason. Tell refusals apart by this, since any words can be a label.
  std::vector<refusal_count> refusals{};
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

namespace detail {

/// Keeps `refusals` sorted by reason and kind, with one entry for each.
inline void add_refusals(std::vector<refusal_count>& refusals, const refusal_count& more) {
  const auto known = std::partition_point(refusals.begin(), refusals.end(), [&](const refusal_count& one) {
    return std::tie(one.reason, one.kind) < std::tie(more.reason, more.kind);
  });
  if (known != refusals.end() && known->kind == more.kind && known->reason == more.reason) {
    known->count += more.count;
  } else {
    refusals.insert(known, more);
  }
}

/// Counts one root at which the rule matched and was refused.
inline void count_refusal(rule_report& rule, refusal_kind kind, const std::string& reason) {
  ++rule.matched;
  ++rule.declined[reason];
  add_refusals(rule.refusals, {kind, reason, 1});
}

}  // namespace detail

}  // namespace npufuse
