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

  findings run(npufuse::io::document& file) const;
};

}  // namespace opt
