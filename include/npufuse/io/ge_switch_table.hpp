// What GE's switch file says, as plain data. Unlike its parser in ge_switches.hpp, this needs no JSON library.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npufuse::io {

/// Which passes are switched on.
struct fusion_switches {
  /// The entries that name a pass.
  std::map<std::string, bool, std::less<>> passes;
  /// The entry `ALL`, if there is one.
  std::optional<bool> all;
  /// What was passed over although it looks like a mistake, each as one printable sentence.
  std::vector<std::string> warnings;

  /// By the pass's own entry, else by `ALL`, else on.
  bool enabled(std::string_view pass) const {
    const auto found = passes.find(pass);
    return found != passes.end() ? found->second : all.value_or(true);
  }
};

}  // namespace npufuse::io
