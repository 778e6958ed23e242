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

/// How many rewrites passed, and the messages of the others.
struct tally {
  std::size_t passed = 0;
  /// A count for each reason.
  std::map<std::string, std::size_t> unverified{};
  std::vector<std::string> failed{};
  /// Those of `passed` that were tried at reduced sizes.
  std::size_t reduced = 0;

  /// Records a verdict. Returns an error for a mismatch, which `rewrite_options::check` passes on to refuse the
  /// rewrite.
  result<> add(const verdict& found) {
    if (found.outcome == outcome::passed) ++passed;
    if (found.is_reduced) ++reduced;
    if (found.outcome == outcome::unverified) ++unverified[found.message];
    if (found.outcome != outcome::failed) return {};
    // Keeps each message once, since a refused match is tried again after other rewrites.
    if (std::find(failed.begin(), failed.end(), found.message) == failed.end()) failed.push_back(found.message);
    return error{found.message};
  }
};

}  // namespace npufuse::verify
