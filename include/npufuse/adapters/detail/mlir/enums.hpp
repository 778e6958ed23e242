// The names of the enums that MLIR stores as plain integers. Only an op's own printer knows them, and the adapter links
// no dialect, so they are listed here. A test compares the lists with the dialects' own.
#pragma once

#include <span>
#include <string_view>

namespace npufuse::detail {

struct mlir_enum {
  /// The attribute that holds it; empty if the op has none.
  std::string_view key;
  /// By number.
  std::span<const std::string_view> names;
};

inline mlir_enum mlir_enum_of(std::string_view op) {
  static constexpr std::string_view integer_tests[] = {"eq",  "ne",  "slt", "sle", "sgt",
                                                       "sge", "ult", "ule", "ugt", "uge"};
  static constexpr std::string_view float_tests[] = {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
                                                     "ueq",   "ugt", "uge", "ult", "ule", "une", "uno", "true"};
  static constexpr std::string_view roundings[] = {"to_nearest_even", "downward", "upward", "toward_zero",
                                                   "to_nearest_away"};
  if (op == "arith.cmpi" || op == "llvm.icmp") return {"predicate", integer_tests};
  if (op == "arith.cmpf" || op == "llvm.fcmp") return {"predicate", float_tests};
  if (op == "arith.truncf") return {"roundingmode", roundings};
  return {};
}

/// Whether a comparison with this predicate gives the same with its operands exchanged.
constexpr bool is_symmetric_predicate(std::string_view name) {
  for (const std::string_view symmetric : {"eq", "ne", "oeq", "one", "ord", "ueq", "une", "uno", "false", "true"}) {
    if (name == symmetric) return true;
  }
  return false;
}

}  // namespace npufuse::detail
