// The instructions of one replacement while it is being made, and why one of them could not be.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <llvm/IR/Function.h>
#include <llvm/IR/Instruction.h>
#include <llvm/IR/Intrinsics.h>

#include <npufuse/adapters/detail/llvm/flags.hpp>
#include <npufuse/core/detail/suggest.hpp>

namespace npufuse::detail {

/// Says that LLVM lacks an op, and which one is nearest. Slow, since there are thousands of intrinsics.
[[gnu::cold]] inline std::string unknown_llvm_op(std::string_view name) {
  if (name == "phi") return "phi, which is an input of its block and no op";
  std::vector<std::string_view> known;
  for (unsigned opcode = 1; opcode < llvm::Instruction::OtherOpsEnd; ++opcode) {
    const std::string_view opcode_name = llvm::Instruction::getOpcodeName(opcode);
    if (opcode != llvm::Instruction::PHI && !opcode_name.starts_with('<')) known.push_back(opcode_name);
  }
  for (llvm::Intrinsic::ID id = 1; id < llvm::Intrinsic::num_intrinsics; ++id) {
    const std::string_view intrinsic = llvm::Intrinsic::getBaseName(id);
    if (name.starts_with("llvm.") || intrinsic.substr(intrinsic.find('.') + 1) == name) known.push_back(intrinsic);
  }
  return "the unknown op " + std::string(name) + did_you_mean(name, known);
}

/// Nothing listens to an LLVM block, so new instructions go straight into it, and discarding takes them out again.
class llvm_draft {
 public:
  void begin(llvm::Instruction* place) {
    place_ = place;
    previous_ = place->getPrevNode();
    declared_.clear();
    model_ = nullptr;
  }
  /// `model` is one of the new instructions, and shows what `root` is to become.
  void note_update(llvm::Instruction* root, llvm::Instruction* model) {
    updated_ = root;
    model_ = model;
  }
  void commit() {
    if (model_ == nullptr) return;
    update_from(updated_, model_);
    model_->eraseFromParent();
  }
  /// Notes a declaration that the module did not have before.
  void note_declaration(llvm::Function* function) { declared_.push_back(function); }
  void discard() {
    while (place_->getPrevNode() != previous_) place_->getPrevNode()->eraseFromParent();
    for (llvm::Function* const function : declared_) function->eraseFromParent();
  }

  void fail(std::string reason) {
    error_ = std::move(reason);
    is_unknown_op_ = false;
  }
  void fail_on_unknown_op(std::string_view name) {
    error_ = name;
    is_unknown_op_ = true;
  }
  std::string error() const { return is_unknown_op_ ? unknown_llvm_op(error_) : error_; }

 private:
  llvm::Instruction* place_ = nullptr;
  llvm::Instruction* previous_ = nullptr;
  llvm::Instruction* updated_ = nullptr;
  llvm::Instruction* model_ = nullptr;
  std::vector<llvm::Function*> declared_;
  std::string error_;
  bool is_unknown_op_ = false;
};

}  // namespace npufuse::detail
