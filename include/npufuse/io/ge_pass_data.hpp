// What GE's switch file and its `fusion_result.json` say about passes, as plain data. This header needs no JSON
// library.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace npufuse::io {

struct fusion_switches {
  std::map<std::string, bool, std::less<>> passes;
  /// The entry `ALL`, if there is one.
  std::optional<bool> all;

  /// By the pass's own entry, else by `ALL`, else on.
  bool enabled(std::string_view pass) const {
    const auto found = passes.find(pass);
    return found != passes.end() ? found->second : all.value_or(true);
  }
};

/// What one pass did.
struct fusion_count {
  std::string name;
  /// Structural matches, before guards.
  std::size_t matched = 0;
  std::size_t applied = 0;
};

}  // namespace npufuse::io
