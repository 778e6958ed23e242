// What a pipeline did.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/match/near_miss.hpp>
#include <npufuse/rewrite/report.hpp>

namespace npufuse {

/// A pass that did not settle has failed too.
enum class pass_outcome : std::uint8_t { not_changed, changed, failed };

/// The sum over a pass's rules. For a pass that ran again, `declined` is that of its last run.
struct pass_report : rule_report {
  pass_outcome outcome = pass_outcome::not_changed;
  /// For the pass that `explain` named: its nearest misses, just after it last ran.
  std::vector<near_miss> misses{};
};

/// What `pipeline::run` gives.
struct pipeline_report {
  /// The passes that ran, in order.
  std::vector<pass_report> passes{};
  stop_reason stopped = stop_reason::settled;
  /// Set if a pass failed or did not settle. No later pass has run then.
  std::optional<error> failure{};
};

}  // namespace npufuse
