// How LLVM IR spells the operators of infix rules, and the facts that its analyses know.
#pragma once

#include <optional>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>

#include <npufuse/adapters/detail/llvm/numbers.hpp>
#include <npufuse/adapters/detail/llvm/versions.hpp>
#include <npufuse/core/host_operators.hpp>

namespace npufuse::detail {

// The second spelling of `abs`, `ctz` and `clz` is poison for one operand, so a rule that holds for the first holds
// for it too.
// clang-format off
inline constexpr operator_spelling llvm_operators[] = {
    {"+", signless, "add"},  {"-", signless, "sub"},  {"*", signless, "mul"},
    {"&", signless, "and"},  {"|", signless, "or"},   {"^", signless, "xor"},
    {"sdiv", signless, "sdiv"},  {"udiv", signless, "udiv"},  {"srem", signless, "srem"},  {"urem", signless, "urem"},
    {"<<", signless, "shl"},  {"ashr", signless, "ashr"},  {"lshr", signless, "lshr"},
    {"rotl", signless, "llvm.fshl", "aab"},  {"rotr", signless, "llvm.fshr", "aab"},
    {"smin", signless, "llvm.smin"},  {"umin", signless, "llvm.umin"},
    {"smax", signless, "llvm.smax"},  {"umax", signless, "llvm.umax"},  {"popcount", signless, "llvm.ctpop"},
    {"abs", signless, "llvm.abs", "a0"},   {"abs", signless, "llvm.abs", "a1"},
    {"ctz", signless, "llvm.cttz", "a0"},  {"ctz", signless, "llvm.cttz", "a1"},
    {"clz", signless, "llvm.ctlz", "a0"},  {"clz", signless, "llvm.ctlz", "a1"},
    {"zext", signless, "zext"},  {"sext", signless, "sext"},  {"trunc", signless, "trunc"},
    {"select", signless | floats, "select"},
    {"==", signless, "icmp", "", "predicate", "eq"},    {"!=", signless, "icmp", "", "predicate", "ne"},
    {"slt", signless, "icmp", "", "predicate", "slt"},  {"sle", signless, "icmp", "", "predicate", "sle"},
    {"sgt", signless, "icmp", "", "predicate", "sgt"},  {"sge", signless, "icmp", "", "predicate", "sge"},
    {"ult", signless, "icmp", "", "predicate", "ult"},  {"ule", signless, "icmp", "", "predicate", "ule"},
    {"ugt", signless, "icmp", "", "predicate", "ugt"},  {"uge", signless, "icmp", "", "predicate", "uge"},

    {"+", floats, "fadd"},  {"-", floats, "fsub"},  {"*", floats, "fmul"},  {"/", floats, "fdiv"},  {"%", floats, "frem"},
    {"neg", floats, "fneg"},  {"abs", floats, "llvm.fabs"},
    {"min", floats, "llvm.minimum"},  {"max", floats, "llvm.maximum"},
    {"==", floats, "fcmp", "", "predicate", "oeq"},  {"!=", floats, "fcmp", "", "predicate", "une"},
    {"<", floats, "fcmp", "", "predicate", "olt"},   {"<=", floats, "fcmp", "", "predicate", "ole"},
    {">", floats, "fcmp", "", "predicate", "ogt"},   {">=", floats, "fcmp", "", "predicate", "oge"}};
// clang-format on

/// An `undef` lane is no poison, and so is never passed over.
inline std::optional<number> read_number_or_poison(const llvm::Value* value) {
  const auto* const lanes = llvm::dyn_cast<llvm::ConstantVector>(value);
  if (lanes == nullptr) return read_number(value);
  const llvm::Value* common = nullptr;
  for (const llvm::Value* const lane : lanes->operand_values()) {
    if (llvm::isa<llvm::PoisonValue>(lane)) continue;
    if (common != nullptr && lane != common) return std::nullopt;
    common = lane;
  }
  return common != nullptr ? read_number(common) : std::nullopt;
}

inline std::optional<known_bits> read_known_bits(const llvm::Value* value, const llvm::Instruction* place) {
  const std::optional<number_type> type = read_number_type(value->getType());
  if (!value->getType()->isIntOrIntVectorTy() || place->getFunction() == nullptr || place->getModule() == nullptr)
    return std::nullopt;
  const llvm::KnownBits found = known_bits_at(value, place);
  // Bits that are known to be both belong to a value that is always poison.
  if (found.hasConflict()) return std::nullopt;
  return known_bits{to_number(*type, found.Zero), to_number(*type, found.One)};
}

}  // namespace npufuse::detail
