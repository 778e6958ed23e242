// The command line of npufuse-rules, and its exit status.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace checker {

enum class exit_status : std::uint8_t { done = 0, bad_file = 1, bad_usage = 2, wrong_rules = 3 };

struct options {
  std::vector<std::string> files;
  std::vector<std::string> definition_files;
  bool proves = false;
  bool is_strict = false;
  std::string z3 = "z3";
  double query_seconds = 0;
  double wide_seconds = 0;
  std::size_t trials = 1000;
  std::uint32_t seed = 1;
  std::optional<std::uint32_t> smtlib_width;
};

/// Gives a status if the program is to end: after `--help`, or after it has reported wrong usage.
std::variant<options, exit_status> parse_options(int argc, char** argv);

}  // namespace checker
