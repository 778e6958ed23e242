// Where an MLIR block stands in the control flow, as far as a view that reaches across blocks must know.
#pragma once

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <mlir/IR/Operation.h>
#include <mlir/IR/RegionGraphTraits.h>
#include <mlir/IR/RegionKindInterface.h>

namespace npufuse::detail {

/// Whether control can get to the block, and to those around it whose values it may read. Takes O(1) for an entry
/// block, and up to the size of its region for any other.
inline bool is_reachable(mlir::Block* block) {
  const auto is_entry = [](mlir::Block* one) { return one->isEntryBlock(); };
  while (block != nullptr && block->getParent() != nullptr) {
    if (!is_entry(block) && llvm::none_of(llvm::inverse_depth_first(block), is_entry)) return false;
    mlir::Operation* const holder = block->getParentOp();
    if (holder == nullptr || holder->hasTrait<mlir::OpTrait::IsIsolatedFromAbove>()) break;
    block = holder->getBlock();
  }
  return true;
}

/// The blocks of a region that control can get to from its entry.
inline llvm::df_iterator_default_set<mlir::Block*> reachable_blocks(mlir::Region& region) {
  llvm::df_iterator_default_set<mlir::Block*> reached;
  for ([[maybe_unused]] mlir::Block* const one : llvm::depth_first_ext(&region.front(), reached)) {
  }
  return reached;
}

/// Whether the block's values are defined before they are used, wherever control can get to.
inline bool has_dominance(mlir::Block* block) {
  return block != nullptr && block->getParentOp() != nullptr && !mlir::mayBeGraphRegion(*block->getParent());
}

}  // namespace npufuse::detail
