// The shipped passes and those of rule files, and which of them a command line selects.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/io/ge_switch_table.hpp>

#include "options.hpp"
#include "rule_file.hpp"

namespace opt {

enum class family : std::uint8_t { cann, portable, ascend, transfer, decomposition };

family family_of(std::string_view pass);
bool needs_soc(std::string_view pass);
/// Whether the pass is built into GE, so that the switch file cannot turn it off.
bool ignores_switches(std::string_view pass);

/// All the passes, in one pipeline.
class catalogue {
 public:
  /// Fails, with a suggestion, for a back end or pass that does not exist.
  static npufuse::result<catalogue> make(const options& chosen, const std::vector<rule_file>& files);

  const npufuse::compiled::pipeline& passes() const { return passes_; }
  std::vector<std::string> names() const;
  /// The name of the pass that a user means: a rule file's is also known by the file's name or path.
  std::string pass_called(const std::string& given) const;
  /// The first that applies decides: the command line, the pass's own switch, the switch `ALL`, the default.
  bool is_selected(const std::string& pass, const options& chosen, const npufuse::io::fusion_switches& switches) const;
  /// Whether the pass runs on a GE dump only if it is named. GE does such work itself, and knows the layouts.
  bool is_for_onnx(const std::string& pass) const;
  bool is_from_file(const std::string& pass) const;

 private:
  struct file_pass {
    std::string name;
    std::string path;
  };

  catalogue();
  void add_for_onnx(void (*add)(npufuse::compiled::pipeline&));
  void add_first(const std::vector<rule_file>& files);

  npufuse::compiled::pipeline passes_;
  std::vector<file_pass> file_passes_;
  std::vector<std::string> onnx_passes_;
};

}  // namespace opt
