// Runs the selected passes on a loaded file.
#pragma once

#include <npufuse/io/document.hpp>

#include "catalogue.hpp"
#include "findings.hpp"

namespace opt {

struct job {
  const options& chosen;
  const catalogue& known;
  const std::vector<rule_file>& rule_files;
  npufuse::ascend::settings target;
  npufuse::io::fusion_switches switches{};

  /// Applies the options that say what the model is to become, and runs the passes. Fails if the model contradicts one.
  npufuse::result<findings> run(npufuse::io::document& file) const;
};

}  // namespace opt
