// What the checks in conformance.hpp report: a trait of a host that does not keep its contract.
#pragma once

#include <string>

namespace npufuse {

struct broken_promise {
  /// The member of `graph_traits`,
  std::string trait;
  /// what it must do,
  std::string promise;
  /// and the first place where it does not.
  std::string where;
};

inline std::string to_string(const broken_promise& fault) {
  return fault.trait + " must " + fault.promise + ", but fails at " + fault.where;
}

}  // namespace npufuse
