// What a run found, and the two ways of telling it.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <npufuse/io/document.hpp>
#include <npufuse/pass/pipeline_report.hpp>
#include <npufuse/verify/tally.hpp>

namespace opt {

struct findings {
  std::size_t nodes_before = 0;
  std::size_t nodes_after = 0;
  npufuse::io::op_counts ops_before;
  npufuse::io::op_counts ops_after;
  npufuse::pipeline_report run;
  std::optional<npufuse::verify::tally> checks;
  /// Sentences for people, safe to print.
  std::vector<std::string> notes;
};

/// A table of the passes that matched, with their reasons for declining, one of the ops whose number changed, then the
/// notes.
void print_summary(std::ostream& out, const findings& found);
void print_explanation(std::ostream& out, const findings& found, const std::string& pass);
std::string report_json(const findings& found);

}  // namespace opt
