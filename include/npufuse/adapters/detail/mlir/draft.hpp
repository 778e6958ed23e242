// The ops of one replacement while it is being made, and why one of them could not be. They stay outside the block
// until all are valid, so a listener hears nothing of a refused rewrite.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mlir/IR/Dialect.h>
#include <mlir/IR/PatternMatch.h>

#include <npufuse/core/detail/suggest.hpp>

namespace npufuse::detail {

inline bool can_exist(mlir::OperationName name) {
  if (name.isRegistered()) return true;
  if (const mlir::Dialect* const dialect = name.getDialect()) return dialect->allowsUnknownOperations();
  return name.getContext()->allowsUnregisteredDialects();
}

/// Says that the context lacks an op, and which of its ops is nearest.
[[gnu::cold]] inline std::string unknown_mlir_op(mlir::OperationName name) {
  std::vector<std::string_view> known;
  for (const mlir::RegisteredOperationName one : name.getContext()->getRegisteredOperations()) {
    known.emplace_back(one.getStringRef());
  }
  const bool lacks_dialect = name.getStringRef().contains('.') && name.getDialect() == nullptr;
  return "the unknown op " + name.getStringRef().str() + (lacks_dialect ? ", whose dialect is not loaded" : "") +
         did_you_mean(name.getStringRef(), known);
}

class mlir_draft {
 public:
  void begin(mlir::Operation* place) { place_ = place; }

  /// Takes an op that is in no block. Outside a draft, it goes before `place` at once.
  void add(mlir::Operation* op, mlir::RewriterBase& rewriter, mlir::Operation* place) {
    ops_.push_back(op);
    if (place_ != nullptr) return;
    begin(place);
    commit(rewriter);
  }

  /// Takes a constant that is to go at the start of the block.
  void add_leading(mlir::Operation* op) { leading_.push_back(op); }
  const std::vector<mlir::Operation*>& leading() const { return leading_; }

  /// Takes `model`, a copy of `root` in no block, which shows what `root` is to become.
  void note_update(mlir::Operation* root, mlir::Operation* model) {
    updated_ = root;
    model_ = model;
  }

  void commit(mlir::RewriterBase& rewriter) {
    const mlir::OpBuilder::InsertionGuard guard(rewriter);
    rewriter.setInsertionPointToStart(place_->getBlock());
    for (mlir::Operation* const op : leading_) rewriter.insert(op);
    leading_.clear();
    rewriter.setInsertionPoint(std::exchange(place_, nullptr));
    for (mlir::Operation* const op : ops_) rewriter.insert(op);
    ops_.clear();
    if (model_ == nullptr) return;
    rewriter.modifyOpInPlace(updated_, [&] {
      updated_->setOperands(model_->getOperands());
      if (updated_->getPropertiesStorageSize() != 0) updated_->copyProperties(model_->getPropertiesStorage());
      updated_->setDiscardableAttrs(model_->getRawDictionaryAttrs());
      std::exchange(model_, nullptr)->destroy();
    });
  }

  void discard() {
    if (model_ != nullptr) std::exchange(model_, nullptr)->destroy();
    for (mlir::Operation* const op : llvm::reverse(ops_)) op->destroy();
    for (mlir::Operation* const op : llvm::reverse(leading_)) op->destroy();
    ops_.clear();
    leading_.clear();
    place_ = nullptr;
  }

  void fail(std::string reason) {
    error_ = std::move(reason);
    unknown_op_.reset();
  }
  void fail_on_unknown_op(mlir::OperationName name) { unknown_op_ = name; }
  std::string error() const { return unknown_op_ ? unknown_mlir_op(*unknown_op_) : error_; }

 private:
  mlir::Operation* place_ = nullptr;  // null outside a draft
  std::vector<mlir::Operation*> ops_;
  std::vector<mlir::Operation*> leading_;
  mlir::Operation* updated_ = nullptr;
  mlir::Operation* model_ = nullptr;
  std::string error_;
  std::optional<mlir::OperationName> unknown_op_;  // put into words only on demand, since a suggestion is slow
};

}  // namespace npufuse::detail
