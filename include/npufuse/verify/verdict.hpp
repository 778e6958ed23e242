// What a numerical check of a rewrite found.
#pragma once

#include <cstdint>
#include <string>

namespace npufuse::verify {

/// Only `failed` is a reason to refuse the rewrite.
enum class outcome : std::uint8_t {
  passed,      // every trial that could run agreed
  failed,      // the replacement gives another result, or is invalid
  unverified,  // it could not be evaluated, or not within the limits
};

/// The outcome for one rewrite, and why.
struct verdict {
  verify::outcome outcome = outcome::unverified;
  /// For `failed`: the rule, the nodes and the worst element. For `unverified`: the reason, worded so that equal
  /// reasons can be counted together. Safe to print.
  std::string message{};
  /// For `passed`: whether large dims were replaced by small ones.
  bool is_reduced = false;
};

}  // namespace npufuse::verify
