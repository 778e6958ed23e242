// The files that `--rules` names: reading one, and checking its names against a model.
#pragma once

#include <string>
#include <vector>

#include <npufuse/io/document.hpp>
#include <npufuse/text/parse.hpp>

namespace opt {

struct rule_file {
  std::string path;
  npufuse::loaded_rules rules;
  /// Those that a declaration such as `commutative` names.
  std::vector<std::string> declared_ops;
};

npufuse::result<rule_file> read_rule_file(const std::string& path);

/// Why some of its rules may never apply to the input, such as a misspelt op. Each is a sentence that is safe to print.
std::vector<std::string> warnings_about(const rule_file& file, const npufuse::io::document& input);

}  // namespace opt
