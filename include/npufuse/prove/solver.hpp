// The solver that proves rules, which the caller supplies, and the time that it is given.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace npufuse::prove {

struct solver {
  /// Runs a script of SMT-LIB from a fresh state, and returns all that it prints. Empty if that takes over `seconds`.
  std::function<std::optional<std::string>(const std::string& script, double seconds)> run;
  /// For each query.
  double query_seconds = 60;
  /// For each rule, at the types beyond 8 bits and float16. Those that it does not reach are left out of the proof.
  double wide_seconds = 4;
  /// If set, hears of each rule and type before the work on it starts. Both are safe to print.
  std::function<void(const std::string& rule, const std::string& type)> on_progress{};
};

}  // namespace npufuse::prove
