// Gives a new op the final operands that the vocabulary hides from rules, such as the shift of TOSA 1.0's `mul`.
#pragma once

#include <cstddef>
#include <optional>

#include <mlir/IR/TypeUtilities.h>

#include <npufuse/adapters/detail/mlir/constant_creation.hpp>

namespace npufuse::detail {

/// False if a zero cannot be made; the draft then has the reason.
inline bool add_zero_operands(mlir_tables& tables, mlir::RewriterBase& rewriter, const mlir_request& made,
                              const op_spelling& spelling, llvm::SmallVectorImpl<mlir::Value>& operands) {
  for (const zero_operand& wanted : spelling.zero_operands) {
    if (operands.size() != wanted.index || operands.empty()) continue;
    const mlir::Type like_first = mlir::RankedTensorType::get({1}, mlir::getElementTypeOrSelf(operands[0]));
    const mlir::Type type = wanted.element == element_type::unknown
                                ? like_first
                                : write_type(rewriter, {wanted.element, dims{1}}, like_first);
    const std::optional<mlir::Value> zero = mlir_constant_creation(tables, rewriter, made).leading_zero(type);
    if (!zero) return false;
    operands.push_back(*zero);
  }
  return true;
}

}  // namespace npufuse::detail
