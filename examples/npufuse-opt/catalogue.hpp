// The shipped passes, and which of them a command line selects.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <npufuse/io/ge_switch_table.hpp>

#include "options.hpp"
#include "parts/passes.hpp"

namespace opt {

enum class family : std::uint8_t { cann, portable, ascend, transfer, decomposition };

class catalogue {
 public:
  /// Fails, with a suggestion, for a back end or pass that does not exist.
  static npufuse::result<catalogue> make(const options& chosen);

  const pipeline& passes() const { return passes_; }
  family family_of(const std::string& pass) const { return families_.at(pass); }
  std::vector<std::string> names() const;

  bool needs_soc(const std::string& pass) const;
  /// The first that applies decides: the command line, the pass's own switch, the switch `ALL`, the default.
  bool is_selected(const std::string& pass, const options& chosen, const npufuse::io::fusion_switches& switches) const;

 private:
  catalogue();
  /// Gives this family to the passes that have none yet.
  void claim(family owner);

  pipeline passes_;
  std::map<std::string, family> families_;
};

}  // namespace opt
