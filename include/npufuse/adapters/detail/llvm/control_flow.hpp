// What a view that reaches across blocks must know of its function: which blocks can run, and its loops.
#pragma once

#include <optional>

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Function.h>

namespace npufuse::detail {

/// Each answer is worked out for the whole function when it is first needed.
class llvm_control_flow {
 public:
  explicit llvm_control_flow(llvm::Function* function) : function_(function) {}

  const llvm::Function* function() const { return function_; }

  bool is_reachable(const llvm::BasicBlock* block) {
    if (function_ == nullptr) return false;
    if (block->isEntryBlock()) return true;
    if (reachable_.empty()) {
      for ([[maybe_unused]] const llvm::BasicBlock* const one : llvm::depth_first_ext(function_, reachable_)) {
      }
    }
    return reachable_.contains(block);
  }

  /// Whether `other` lies in the innermost loop around `block`, if there is one. Unlike `LoopInfo`, `CycleInfo` also
  /// knows the loops that have several entries.
  bool shares_loop(const llvm::BasicBlock* block, const llvm::BasicBlock* other) {
    if (!loops_) loops_.emplace().compute(*function_);
    const llvm::Cycle* const loop = loops_->getCycle(block);
    return loop == nullptr || loop->contains(other);
  }

 private:
  llvm::Function* function_;
  llvm::df_iterator_default_set<llvm::BasicBlock*> reachable_;
  std::optional<llvm::CycleInfo> loops_;
};

}  // namespace npufuse::detail
