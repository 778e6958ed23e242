// What a numerical check of a rewrite found.
#pragma once

#include <cstdint>
#include <string>

namespace npufuse::verify {

enum class outcome : std::uint8_t { same, different, unverified };

struct verdict {
  verify::outcome outcome = outcome::unverified;
  /// For `different`: the rule, the nodes and the worst element. For `unverified`: the reason, worded so that equal
  /// reasons can be counted together. Safe to print.
  std::string message{};
};

}  // namespace npufuse::verify
