// LLVM's flags and metadata: reading them, what a new instruction inherits, and what a kept one must lose.
//
// A promise, such as `nsw`, makes the result poison if it is broken. A permission, such as `reassoc`, lets the result
// differ a little, and is needed on every instruction that takes part.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include <npufuse/adapters/detail/llvm/versions.hpp>

namespace npufuse::detail {

struct llvm_flag {
  std::string_view name;
  bool (*applies)(const llvm::Instruction*);
  bool (*get)(const llvm::Instruction*);
  void (*set)(llvm::Instruction*, bool);
};

/// A flag of the instructions that are one of `Kinds`, with accessors in the class `Owner`.
template <class Owner, bool (Owner::*Get)() const, void (Owner::*Set)(bool), class... Kinds>
constexpr llvm_flag make_llvm_flag(std::string_view name) {
  return {name, [](const llvm::Instruction* n) { return llvm::isa<Kinds...>(n); },
          [](const llvm::Instruction* n) { return (static_cast<const Owner*>(n)->*Get)(); },
          [](llvm::Instruction* n, bool on) { (static_cast<Owner*>(n)->*Set)(on); }};
}

inline std::span<const llvm_flag> llvm_flags() {
  using any = llvm::Instruction;
  using wrapping = llvm::OverflowingBinaryOperator;
  using either = llvm::PossiblyDisjointInst;
  using address = llvm::GetElementPtrInst;
  using real = llvm::FPMathOperator;
  static constexpr llvm_flag flags[] = {
      make_llvm_flag<any, &any::hasNoSignedWrap, &any::setHasNoSignedWrap, wrapping, llvm::TruncInst>("nsw"),
      make_llvm_flag<any, &any::hasNoUnsignedWrap, &any::setHasNoUnsignedWrap, wrapping, llvm::TruncInst>("nuw"),
      make_llvm_flag<any, &any::isExact, &any::setIsExact, llvm::PossiblyExactOperator>("exact"),
      make_llvm_flag<either, &either::isDisjoint, &either::setIsDisjoint, either>("disjoint"),
      make_llvm_flag<any, &any::hasNonNeg, &any::setNonNeg, llvm::PossiblyNonNegInst>("nneg"),
#if LLVM_VERSION_MAJOR >= 20
      make_llvm_flag<llvm::ICmpInst, &llvm::ICmpInst::hasSameSign, &llvm::ICmpInst::setSameSign, llvm::ICmpInst>(
          "samesign"),
#endif
      make_llvm_flag<address, &address::isInBounds, &address::setIsInBounds, address>("inbounds"),
      make_llvm_flag<any, &any::hasNoNaNs, &any::setHasNoNaNs, real>("nnan"),
      make_llvm_flag<any, &any::hasNoInfs, &any::setHasNoInfs, real>("ninf"),
      make_llvm_flag<any, &any::hasNoSignedZeros, &any::setHasNoSignedZeros, real>("nsz"),
      make_llvm_flag<any, &any::hasAllowReciprocal, &any::setHasAllowReciprocal, real>("arcp"),
      make_llvm_flag<any, &any::hasAllowContract, &any::setHasAllowContract, real>("contract"),
      make_llvm_flag<any, &any::hasApproxFunc, &any::setHasApproxFunc, real>("afn"),
      make_llvm_flag<any, &any::hasAllowReassoc, &any::setHasAllowReassoc, real>("reassoc")};
  return flags;
}

inline const llvm_flag* find_llvm_flag(std::string_view name) {
  for (const llvm_flag& flag : llvm_flags()) {
    if (flag.name == name) return &flag;
  }
  return nullptr;
}

/// Whether poison in a lane of that operand always makes the same lane of the result poison.
inline bool llvm_spreads_poison(const llvm::Instruction* n, std::size_t operand) {
  if (llvm::isa<llvm::SelectInst>(n)) return operand == 0;
  if (const auto* const call = llvm::dyn_cast<llvm::IntrinsicInst>(n)) {
    namespace id = llvm::Intrinsic;
    return llvm::isa<llvm::BinaryOpIntrinsic, llvm::MinMaxIntrinsic>(call) ||
           llvm::is_contained<id::ID>({id::abs, id::ctpop, id::ctlz, id::cttz, id::bswap, id::bitreverse, id::sshl_sat,
                                       id::ushl_sat, id::fabs, id::sqrt, id::fma, id::fmuladd},
                                      call->getIntrinsicID());
  }
  return n->isBinaryOp() || n->isUnaryOp() || n->isCast() || llvm::isa<llvm::CmpInst, llvm::GetElementPtrInst>(n);
}

/// Removes the flags, metadata and attributes of a call that can make poison, except the flags that `keeps(name)`.
inline void drop_llvm_promises(llvm::Instruction* n, llvm::function_ref<bool(std::string_view)> keeps) {
  llvm::SmallVector<const llvm_flag*, 4> kept;
  for (const llvm_flag& flag : llvm_flags()) {
    if (flag.applies(n) && flag.get(n) && keeps(flag.name)) kept.push_back(&flag);
  }
  n->dropPoisonGeneratingAnnotations();
  if (auto* const call = llvm::dyn_cast<llvm::CallInst>(n)) {
    call->removeRetAttr(llvm::Attribute::NoFPClass);
    for (unsigned i = 0; i < call->arg_size(); ++i) {
      for (const auto kind : {llvm::Attribute::NoFPClass, llvm::Attribute::Range, llvm::Attribute::NonNull})
        call->removeParamAttr(i, kind);
    }
  }
  for (const llvm_flag* const flag : kept) flag->set(n, true);
}

/// Gives `made` the permissions that all floating-point instructions in both lists have, and no promise: what held of
/// the old intermediate values need not hold of the new.
inline void inherit_permissions(llvm::Instruction* made, std::span<llvm::Instruction* const> origins,
                                std::span<llvm::Instruction* const> repeated) {
  if (!llvm::isa<llvm::FPMathOperator>(made)) return;
  std::optional<llvm::FastMathFlags> shared;
  for (const auto list : {origins, repeated}) {
    for (const llvm::Instruction* const origin : list) {
      if (!llvm::isa<llvm::FPMathOperator>(origin)) continue;
      shared = shared.value_or(origin->getFastMathFlags()) & origin->getFastMathFlags();
    }
  }
  if (shared) made->setFastMathFlags(*shared);
  made->dropPoisonGeneratingFlags();
}

/// If `made` computes just what `root` does, gives it all of the root's flags and metadata, and returns true.
inline bool inherit_if_same(llvm::Instruction* made, const llvm::Instruction* root) {
  const auto* const old_call = llvm::dyn_cast<llvm::CallInst>(root);
  // `isSameOperationAs` also compares the attributes of calls, which are among the things to inherit.
  const bool same_op = old_call != nullptr
                           ? made->getOpcode() == root->getOpcode() && made->getNumOperands() == root->getNumOperands()
                           : made->isSameOperationAs(root);
  if (!same_op) return false;
  const auto same_from = [&](unsigned first) {
    return llvm::equal(llvm::drop_begin(made->operand_values(), first),
                       llvm::drop_begin(root->operand_values(), first));
  };
  const auto* const test = llvm::dyn_cast<llvm::CmpInst>(root);
  const bool commutes = test != nullptr ? test->isCommutative() : root->isCommutative();
  const bool in_order = same_from(0);
  if (!in_order && !(commutes && made->getOperand(0) == root->getOperand(1) &&
                     made->getOperand(1) == root->getOperand(0) && same_from(2))) {
    return false;
  }
  made->copyIRFlags(root);
  made->copyMetadata(*root);
  if (old_call != nullptr) {
    const llvm::AttributeList all = old_call->getAttributes();
    llvm::SmallVector<llvm::AttributeSet, 4> arguments;
    for (unsigned i = 0; i < old_call->arg_size(); ++i) arguments.push_back(all.getParamAttrs(i));
    if (!in_order) std::swap(arguments[0], arguments[1]);
    auto* const call = llvm::cast<llvm::CallInst>(made);
    call->setAttributes(llvm::AttributeList::get(made->getContext(), all.getFnAttrs(), all.getRetAttrs(), arguments));
    call->setTailCallKind(old_call->getTailCallKind());
  }
  return true;
}

/// A select between the same two arms as `root` is as likely to take each of them.
inline void inherit_branch_weights(llvm::Instruction* made, const llvm::Instruction* root) {
  if (!llvm::isa<llvm::SelectInst>(made) || !llvm::isa<llvm::SelectInst>(root)) return;
  const auto has_arms = [&](unsigned first, unsigned second) {
    return made->getOperand(1) == root->getOperand(first) && made->getOperand(2) == root->getOperand(second);
  };
  if (!has_arms(1, 2) && !has_arms(2, 1)) return;
  made->copyMetadata(*root, {llvm::LLVMContext::MD_prof});
  if (!has_arms(1, 2)) made->swapProfMetadata();
}

/// Gives `root` the operands, parameter and flags of `model`, which has its op and type.
inline void update_from(llvm::Instruction* root, const llvm::Instruction* model) {
  drop_llvm_promises(root, [](std::string_view /*flag*/) { return false; });
  if (llvm::isa<llvm::SelectInst>(root) && model->getOperand(1) == root->getOperand(2) &&
      model->getOperand(2) == root->getOperand(1)) {
    root->swapProfMetadata();
  }
  auto* const call = llvm::dyn_cast<llvm::CallInst>(root);
  for (unsigned i = 0; i < root->getNumOperands(); ++i) {
    llvm::Value* const wanted = model->getOperand(i);
    if (root->getOperand(i) == wanted) continue;
    root->setOperand(i, wanted);
    if (call == nullptr || i >= call->arg_size()) continue;
    // What was known of the old argument need not hold of the new.
    call->removeParamAttrs(i, llvm::AttributeFuncs::getUBImplyingAttributes().addAttribute(llvm::Attribute::Alignment));
    call->removeParamAttrs(i, attributes_unfit_for(call, i));
  }
  if (call != nullptr) call->mutateFunctionType(llvm::cast<llvm::CallInst>(model)->getFunctionType());
  if (auto* const test = llvm::dyn_cast<llvm::CmpInst>(root))
    test->setPredicate(llvm::cast<llvm::CmpInst>(model)->getPredicate());
  if (auto* const shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(root))
    shuffle->setShuffleMask(llvm::cast<llvm::ShuffleVectorInst>(model)->getShuffleMask());
  for (const llvm_flag& flag : llvm_flags()) {
    if (flag.applies(root)) flag.set(root, flag.get(model));
  }
}

}  // namespace npufuse::detail
