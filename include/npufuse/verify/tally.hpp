// The verdicts of a run, added up.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/verify/verdict.hpp>

namespace npufuse::verify {

/// Has a member for each outcome.
struct tally {
  std::size_t passed = 0;
  /// By reason.
  std::map<std::string, std::size_t> unverified{};
  std::vector<std::string> failed{};

  /// Gives what `rewrite_options::check` should: an error for a mismatch, so that the rewrite is refused.
  result<> add(const verdict& found) {
    if (found.outcome == outcome::passed) ++passed;
    if (found.outcome == outcome::unverified) ++unverified[found.message];
    if (found.outcome != outcome::failed) return {};
    // A refused match is tried again after other rewrites.
    if (std::find(failed.begin(), failed.end(), found.message) == failed.end()) failed.push_back(found.message);
    return error{found.message};
  }
};

}  // namespace npufuse::verify
