// The calls into LLVM that are spelled differently from version 19 to 22.
#pragma once

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>

namespace npufuse::detail {

#if LLVM_VERSION_MAJOR >= 20

inline llvm::Intrinsic::ID intrinsic_named(llvm::StringRef name) { return llvm::Intrinsic::lookupIntrinsicID(name); }
inline llvm::Function* declare_intrinsic(llvm::Module* module, llvm::Intrinsic::ID id,
                                         llvm::ArrayRef<llvm::Type*> overloads) {
  return llvm::Intrinsic::getOrInsertDeclaration(module, id, overloads);
}
inline llvm::AttributeMask attributes_unfit_for(const llvm::CallInst* call, unsigned argument) {
  return llvm::AttributeFuncs::typeIncompatible(call->getArgOperand(argument)->getType(),
                                                call->getAttributes().getParamAttrs(argument));
}

#else

inline llvm::Intrinsic::ID intrinsic_named(llvm::StringRef name) { return llvm::Function::lookupIntrinsicID(name); }
inline llvm::Function* declare_intrinsic(llvm::Module* module, llvm::Intrinsic::ID id,
                                         llvm::ArrayRef<llvm::Type*> overloads) {
  return llvm::Intrinsic::getDeclaration(module, id, overloads);
}
inline llvm::AttributeMask attributes_unfit_for(const llvm::CallInst* call, unsigned argument) {
  return llvm::AttributeFuncs::typeIncompatible(call->getArgOperand(argument)->getType());
}

#endif
#if LLVM_VERSION_MAJOR >= 21

inline llvm::AttributeList intrinsic_attributes(llvm::Intrinsic::ID id, llvm::FunctionType* type) {
  return llvm::Intrinsic::getAttributes(type->getContext(), id, type);
}
inline llvm::KnownBits known_bits_at(const llvm::Value* value, const llvm::Instruction* place) {
  return llvm::computeKnownBits(value, place->getModule()->getDataLayout(), nullptr, place);
}
/// Plain constants no longer list their uses, and may not be asked for them.
inline llvm::Value::use_iterator first_use(llvm::Value* value) {
  return value->hasUseList() ? value->use_begin() : value->use_end();
}

#else

inline llvm::AttributeList intrinsic_attributes(llvm::Intrinsic::ID id, llvm::FunctionType* type) {
  return llvm::Intrinsic::getAttributes(type->getContext(), id);
}
inline llvm::KnownBits known_bits_at(const llvm::Value* value, const llvm::Instruction* place) {
  return llvm::computeKnownBits(value, place->getModule()->getDataLayout(), 0, nullptr, place);
}
inline llvm::Value::use_iterator first_use(llvm::Value* value) { return value->use_begin(); }

#endif

}  // namespace npufuse::detail
