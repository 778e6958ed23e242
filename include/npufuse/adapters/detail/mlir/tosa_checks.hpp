// TOSA's type inference, which its verifiers call first, indexes and divides by attributes and constant operands
// without checking them. So a new TOSA op is checked here before MLIR sees it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/adapters/detail/mlir/tables.hpp>

namespace npufuse::detail {

/// `rank` is that of the op's first operand.
inline bool is_safe_tosa_list(std::string_view key, const std::vector<std::int64_t>& list,
                              std::optional<std::size_t> rank) {
  const auto has_below = [&](std::int64_t least) { return llvm::any_of(list, [&](auto one) { return one < least; }); };
  if (key == "stride" || key == "scale") return !has_below(1);
  if (key == "new_shape") return !has_below(0) || !llvm::is_contained(list, 0);
  if (!rank) return true;
  if (key == "multiples" || key == "start" || key == "size") return list.size() == *rank;
  if (key == "padding") return list.size() == 2 * *rank;
  if (key != "perms") return true;
  std::vector<std::int64_t> axes(*rank);
  std::iota(axes.begin(), axes.end(), 0);
  return std::ranges::is_permutation(list, axes);
}

/// An error's message follows the op's name. Faults that the verifier finds safely are left to it.
inline result<> check_tosa_arguments(mlir_tables& tables, const mlir::OperationState& state) {
  const llvm::StringRef op = state.name.getStringRef();
  if (!op.starts_with("tosa.") || op == "tosa.custom" || state.operands.empty()) return {};
  const auto rank_of = [&](mlir::Value operand) { return tables.type_of(operand.getType()).rank(); };
  std::optional<std::size_t> rank = rank_of(state.operands[0]);
  for (const mlir::Value operand : op == "tosa.concat" ? state.operands : decltype(state.operands){}) {
    if (rank && rank_of(operand).value_or(*rank) != *rank) return error{"of operands of different ranks"};
    if (!rank) rank = rank_of(operand);
  }
  const auto bad = [&](std::string_view key, const attribute& value) {
    const std::string operand = rank ? " for an operand of rank " + std::to_string(*rank) : "";
    return error{"with " + std::string(key) + " = " + to_string(value) + operand};
  };

  for (const mlir::NamedAttribute entry : state.attributes) {
    const std::string_view key = entry.getName().getValue();
    const attribute& value = tables.value_of(entry.getValue());
    if (key == "axis" && value.as_int()) {
      // A reduction or a reversal takes axis 0 of a scalar.
      const std::size_t least = op == "tosa.concat" || op == "tosa.argmax" ? 0 : 1;
      if (*value.as_int() < 0 || (rank && std::cmp_greater_equal(*value.as_int(), std::max(*rank, least))))
        return bad(key, value);
    }
    if (value.as_ints() == nullptr) continue;
    if (!is_safe_tosa_list(key, *value.as_ints(), rank)) return bad(key, value);
  }

  // Some lists are constant operands: two before TOSA 1.0, and since then all that give shapes.
  constexpr struct {
    std::string_view op;
    std::size_t operand;
    std::string_view key;
  } lists[] = {{"tosa.transpose", 1, "perms"}, {"tosa.pad", 1, "padding"}, {"tosa.tile", 1, "multiples"},
               {"tosa.slice", 1, "start"},     {"tosa.slice", 2, "size"},  {"tosa.reshape", 1, "new_shape"},
               {"tosa.resize", 1, "scale"}};
  for (const auto& [name, operand, key] : lists) {
    if (op != llvm::StringRef(name) || operand >= state.operands.size()) continue;
    const tensor* const constant = tables.constant_of(state.operands[operand]);
    const auto list = constant != nullptr ? constant->integers() : std::nullopt;
    if (list && !is_safe_tosa_list(key, *list, rank)) return bad(key, *list);
  }
  return {};
}

}  // namespace npufuse::detail
