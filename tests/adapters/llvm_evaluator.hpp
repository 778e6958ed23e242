// Runs an LLVM function of scalars on constants, with poison and undefined behaviour. LLVM's constant folder gives the
// values, and the flags, which it ignores, are checked here. No code of npufuse takes part.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace llvm_evaluator {

struct outcome {
  /// The argument of each call that is no intrinsic, in order.
  std::vector<llvm::Constant*> observed;
  /// Set by undefined behaviour, and by a run that does not end.
  bool is_undefined = false;
  /// The run chose a value where any would do.
  bool froze_poison = false;
};

inline bool is_poison(const llvm::Constant* value) { return llvm::isa<llvm::UndefValue>(value); }

/// Whether the exact result of a sum, difference, product or shift differs from `result`.
inline bool wraps(unsigned opcode, std::span<llvm::Constant* const> in, const llvm::APInt& result, bool is_signed) {
  const auto widen = [&](const llvm::APInt& one) { return is_signed ? one.sext(256) : one.zext(256); };
  const llvm::APInt a = widen(in[0]->getUniqueInteger());
  if (opcode == llvm::Instruction::Trunc) return a != widen(result);
  const llvm::APInt b = widen(in[1]->getUniqueInteger());
  if (opcode == llvm::Instruction::Shl) return a.shl(in[1]->getUniqueInteger().zext(256)) != widen(result);
  return (opcode == llvm::Instruction::Add ? a + b : opcode == llvm::Instruction::Sub ? a - b : a * b) != widen(result);
}

/// None of the constants is poison.
inline bool breaks_promise(const llvm::Instruction& n, std::span<llvm::Constant* const> in, llvm::Constant* result) {
  using op = llvm::Instruction;
  if (llvm::isa<llvm::FPMathOperator>(n)) {
    const auto is_excluded = [&](const llvm::Constant* one) {
      const auto* const real = llvm::dyn_cast<llvm::ConstantFP>(one);
      return real != nullptr && ((n.hasNoNaNs() && real->isNaN()) || (n.hasNoInfs() && real->isInfinity()));
    };
    return is_excluded(result) || llvm::any_of(in, is_excluded);
  }
  if (llvm::isa<llvm::OverflowingBinaryOperator, llvm::TruncInst>(n)) {
    return (n.hasNoSignedWrap() && wraps(n.getOpcode(), in, result->getUniqueInteger(), true)) ||
           (n.hasNoUnsignedWrap() && wraps(n.getOpcode(), in, result->getUniqueInteger(), false));
  }
  if (llvm::isa<llvm::PossiblyExactOperator>(n) && n.isExact()) {
    const llvm::APInt& a = in[0]->getUniqueInteger();
    const llvm::APInt& b = in[1]->getUniqueInteger();
    if (n.isShift()) return b.ugt(a.countr_zero());
    return !(n.getOpcode() == op::SDiv ? a.srem(b) : a.urem(b)).isZero();
  }
  if (const auto* const either = llvm::dyn_cast<llvm::PossiblyDisjointInst>(&n))
    return either->isDisjoint() && in[0]->getUniqueInteger().intersects(in[1]->getUniqueInteger());
  return llvm::isa<llvm::PossiblyNonNegInst>(n) && n.hasNonNeg() && in[0]->getUniqueInteger().isNegative();
}

inline bool traps(const llvm::Instruction& n, std::span<llvm::Constant* const> in) {
  if (!n.isIntDivRem()) return false;
  if (is_poison(in[1]) || in[1]->isNullValue()) return true;
  const bool is_signed = n.getOpcode() == llvm::Instruction::SDiv || n.getOpcode() == llvm::Instruction::SRem;
  return is_signed && in[1]->isAllOnesValue() && (is_poison(in[0]) || in[0]->isMinSignedValue());
}

/// Null if the folder does not know the instruction.
inline llvm::Constant* compute(llvm::Instruction& n, std::span<llvm::Constant* const> in) {
  llvm::Constant* const poison = llvm::PoisonValue::get(n.getType());
  if (llvm::isa<llvm::FreezeInst>(n)) return is_poison(in[0]) ? llvm::Constant::getNullValue(n.getType()) : in[0];
  if (llvm::isa<llvm::SelectInst>(n)) {
    llvm::Constant* const taken = is_poison(in[0]) ? poison : in[in[0]->isOneValue() ? 1 : 2];
    return is_poison(taken) || breaks_promise(n, {}, taken) ? poison : taken;
  }
  if (llvm::any_of(in, is_poison)) return poison;
  llvm::Constant* const result =
      llvm::ConstantFoldInstOperands(&n, {in.data(), in.size()}, n.getModule()->getDataLayout());
  return result != nullptr && (is_poison(result) || breaks_promise(n, in, result)) ? poison : result;
}

inline outcome run(llvm::Function& function, std::span<llvm::Constant* const> arguments) {
  llvm::DenseMap<const llvm::Value*, llvm::Constant*> values;
  for (const llvm::Argument& one : function.args()) values[&one] = arguments[one.getArgNo()];
  const auto value_of = [&](llvm::Value* one) {
    return llvm::isa<llvm::Constant>(one) ? llvm::cast<llvm::Constant>(one) : values.at(one);
  };
  outcome done{.observed = {}, .is_undefined = true};
  llvm::BasicBlock* from = nullptr;
  llvm::BasicBlock* block = &function.front();
  std::vector<llvm::Constant*> in;
  for (int steps = 0; steps < 1000; ++steps) {
    in.clear();
    for (const llvm::PHINode& phi : block->phis()) in.push_back(value_of(phi.getIncomingValueForBlock(from)));
    for (const auto& [phi, incoming] : llvm::zip(block->phis(), in)) values[&phi] = incoming;
    for (llvm::Instruction& n : llvm::make_range(block->getFirstNonPHIIt(), block->getTerminator()->getIterator())) {
      in.clear();
      for (llvm::Value* const operand : n.operand_values()) in.push_back(value_of(operand));
      if (traps(n, in)) return done;
      done.froze_poison = done.froze_poison || (llvm::isa<llvm::FreezeInst>(n) && is_poison(in[0]));
      if (n.getType()->isVoidTy()) {
        done.observed.push_back(in[0]);
        continue;
      }
      llvm::Constant* const result = compute(n, in);
      if (result == nullptr) llvm::report_fatal_error(llvm::Twine("the folder does not know ") + n.getOpcodeName());
      values[&n] = result;
    }
    const auto* const branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
    if (branch == nullptr) {
      done.is_undefined = false;
      return done;
    }
    const llvm::Constant* const test = branch->isConditional() ? value_of(branch->getCondition()) : nullptr;
    if (test != nullptr && is_poison(test)) return done;
    from = std::exchange(block, branch->getSuccessor(test != nullptr && test->isNullValue() ? 1 : 0));
  }
  return done;
}

/// Whether `after` may stand for `before`, which must be defined. Poison may become anything, and a NaN any other.
inline bool refines(const outcome& after, const outcome& before) {
  if (after.is_undefined || after.observed.size() != before.observed.size()) return false;
  for (const auto& [now, old] : llvm::zip(after.observed, before.observed)) {
    if (now != old && !is_poison(old) && !(now->isNaN() && old->isNaN())) return false;
  }
  return true;
}

}  // namespace llvm_evaluator
