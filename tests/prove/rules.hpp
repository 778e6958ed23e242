// Rule text for the tests of the checks.
#pragma once

#include "support/catch.hpp"

#include <fstream>
#include <sstream>
#include <string>

#include <npufuse/text/parse.hpp>

namespace prove_tests {

/// `c1`, `c2`, `c3` and `k` are numbers.
inline npufuse::loaded_rules parsed(const std::string& text) {
  const auto rules = npufuse::load_rules("numbers c1, c2, c3, k; " + text);
  if (!rules) FAIL(rules.error().message);
  return *rules;
}

inline npufuse::loaded_rules rule_file(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(NPUFUSE_TEST_DATA "/rule/" + name).rdbuf();
  const auto rules = npufuse::load_rules(text.str(), name);
  if (!rules) FAIL(rules.error().message);
  return *rules;
}

inline bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

}  // namespace prove_tests
