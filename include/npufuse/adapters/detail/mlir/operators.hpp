// How MLIR's Arith and Math dialects spell the operators of infix rules, and the facts that can be read off their ops.
#pragma once

#include <optional>

#include <mlir/IR/TypeUtilities.h>

#include <npufuse/adapters/detail/mlir/tables.hpp>
#include <npufuse/core/host_operators.hpp>
#include <npufuse/match/detail/terms/known_bits.hpp>

namespace npufuse::detail {

// clang-format off
inline constexpr operator_spelling mlir_operators[] = {
    {"+", signless, "arith.addi"},  {"-", signless, "arith.subi"},  {"*", signless, "arith.muli"},
    {"&", signless, "arith.andi"},  {"|", signless, "arith.ori"},   {"^", signless, "arith.xori"},
    {"sdiv", signless, "arith.divsi"},  {"udiv", signless, "arith.divui"},
    {"srem", signless, "arith.remsi"},  {"urem", signless, "arith.remui"},
    {"<<", signless, "arith.shli"},  {"ashr", signless, "arith.shrsi"},  {"lshr", signless, "arith.shrui"},
    {"smin", signless, "arith.minsi"},  {"umin", signless, "arith.minui"},
    {"smax", signless, "arith.maxsi"},  {"umax", signless, "arith.maxui"},
    {"abs", signless, "math.absi"},  {"popcount", signless, "math.ctpop"},
    {"ctz", signless, "math.cttz"},  {"clz", signless, "math.ctlz"},
    {"zext", signless, "arith.extui"},  {"sext", signless, "arith.extsi"},  {"trunc", signless, "arith.trunci"},
    {"select", signless | floats, "arith.select"},
    {"==", signless, "arith.cmpi", "", "predicate", "eq"},    {"!=", signless, "arith.cmpi", "", "predicate", "ne"},
    {"slt", signless, "arith.cmpi", "", "predicate", "slt"},  {"sle", signless, "arith.cmpi", "", "predicate", "sle"},
    {"sgt", signless, "arith.cmpi", "", "predicate", "sgt"},  {"sge", signless, "arith.cmpi", "", "predicate", "sge"},
    {"ult", signless, "arith.cmpi", "", "predicate", "ult"},  {"ule", signless, "arith.cmpi", "", "predicate", "ule"},
    {"ugt", signless, "arith.cmpi", "", "predicate", "ugt"},  {"uge", signless, "arith.cmpi", "", "predicate", "uge"},

    {"+", floats, "arith.addf"},  {"-", floats, "arith.subf"},  {"*", floats, "arith.mulf"},
    {"/", floats, "arith.divf"},  {"%", floats, "arith.remf"},  {"neg", floats, "arith.negf"},
    {"abs", floats, "math.absf"},  {"min", floats, "arith.minimumf"},  {"max", floats, "arith.maximumf"},
    {"==", floats, "arith.cmpf", "", "predicate", "oeq"},  {"!=", floats, "arith.cmpf", "", "predicate", "une"},
    {"<", floats, "arith.cmpf", "", "predicate", "olt"},   {"<=", floats, "arith.cmpf", "", "predicate", "ole"},
    {">", floats, "arith.cmpf", "", "predicate", "ogt"},   {">=", floats, "arith.cmpf", "", "predicate", "oge"}};
// clang-format on

inline std::optional<number_type> read_lane_type(mlir::Value value) {
  return read_number_type(mlir::getElementTypeOrSelf(value.getType()));
}

/// The operator of Arith's op on integers; `none` for any other op, and for a comparison.
inline operation arith_operator_of(mlir::Operation* op) {
  for (const operator_spelling& one : mlir_operators) {
    if (op != nullptr && one.kinds.has(number_kind::signless) && one.key.empty() &&
        op->getName().getStringRef() == llvm::StringRef(one.op))
      return operator_named(one.name);
  }
  return operation::none;
}

/// MLIR has no such analysis, so this follows bitwise ops, shifts, casts and selects for a few levels.
inline known_bits arith_known_bits(mlir_tables& tables, mlir::Value value, number_type lane, int levels = 6) {
  using enum operation;
  if (const std::optional<number> fixed = tables.number_of(value)) return all_known(*fixed);
  mlir::Operation* const source = value.getDefiningOp();
  const operation op = levels == 0 ? none : arith_operator_of(source);
  const auto of_operand = [&](unsigned index) {
    return arith_known_bits(tables, source->getOperand(index), *read_lane_type(source->getOperand(index)), levels - 1);
  };
  if (is_cast(op)) {
    const known_bits from = of_operand(0);
    const number may_be_ones = resized(wrapping::complement(from.zeros), lane, op == sext);
    return {wrapping::complement(may_be_ones), resized(from.ones, lane, op == sext)};
  }
  if (op == select) {
    const known_bits first = of_operand(1);
    const known_bits second = of_operand(2);
    return {combined(bit_and, first.zeros, second.zeros), combined(bit_and, first.ones, second.ones)};
  }
  const bool is_bitwise = op == bit_and || op == bit_or || op == bit_xor || op == shl || op == lshr || op == ashr;
  return is_bitwise ? known_result(op, of_operand(0), of_operand(1)) : none_known(lane);
}

/// Constants, frozen values and arguments marked `llvm.noundef`, and what ops that never make poison make of those.
inline bool arith_is_never_poison(mlir_tables& tables, mlir::Value value, int levels = 6) {
  using enum operation;
  if (tables.number_of(value)) return true;
  mlir::Operation* const source = value.getDefiningOp();
  if (source == nullptr) {
    const auto argument = mlir::cast<mlir::BlockArgument>(value);
    mlir::Operation* const function = argument.getOwner()->getParentOp();
    if (function == nullptr || !argument.getOwner()->isEntryBlock()) return false;
    const auto all = function->getAttrOfType<mlir::ArrayAttr>("arg_attrs");
    const auto own = all && argument.getArgNumber() < all.size()
                         ? mlir::dyn_cast<mlir::DictionaryAttr>(all[argument.getArgNumber()])
                         : nullptr;
    return own && own.contains("llvm.noundef");
  }
  const llvm::StringRef name = source->getName().getStringRef();
  if (name == "llvm.freeze") return true;
  const operation op = arith_operator_of(source);
  const bool passes_on =
      name == "arith.cmpi" || op == bit_and || op == bit_or || op == bit_xor || op == select || op == sext;
  return passes_on && levels != 0 && llvm::all_of(source->getOperands(), [&](mlir::Value operand) {
           return arith_is_never_poison(tables, operand, levels - 1);
         });
}

}  // namespace npufuse::detail
