// The command line of npufuse-opt.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <npufuse/io/document.hpp>

namespace opt {

enum class exit_status : std::uint8_t { done = 0, bad_file = 1, bad_usage = 2, check_failed = 3 };

struct options {
  std::string input;
  std::optional<std::string> output;
  std::optional<std::string> soc;
  std::optional<std::vector<std::string>> passes;
  std::vector<std::string> rule_files;
  std::optional<npufuse::io::target> target;
  std::vector<npufuse::io::input_shape> input_shapes;
  std::optional<std::vector<std::string>> outputs;
  bool list_passes = false;
  std::optional<std::string> backend;
  bool fast_gelu = false;
  bool cann_compatible = false;
  bool filter_rule_by_cores = false;
  bool level_1_dump = false;
  std::optional<std::string> report;
  std::optional<std::string> explain;
  bool verify = false;
  std::optional<std::size_t> max_rewrites;
  std::optional<std::string> dot;
  std::optional<std::string> dot_around;
  std::optional<std::string> switch_file;
  std::optional<std::string> fusion_result;
  /// One of the files to write is standard output, so the summary must go elsewhere.
  bool writes_to_stdout = false;

  struct written_file {
    const char* option;
    std::string path;
  };
  /// Those that were asked for, `-o` first.
  std::vector<written_file> written_files() const;
};

/// The options, or the status to exit with once help, the version or a usage error has been printed.
std::variant<options, exit_status> parse_options(int argc, char** argv);

}  // namespace opt
