// Writes down what a listener hears: `+` for an op inserted, `~` for one modified and `-` for one erased.
#pragma once

#include <string>

#include <mlir/IR/PatternMatch.h>

struct mlir_edit_log : mlir::RewriterBase::Listener {
  std::string text;
  void note(const char* event, mlir::Operation* op) { text += event + op->getName().stripDialect().str() + " "; }
  void notifyOperationInserted(mlir::Operation* op, mlir::OpBuilder::InsertPoint /*previous*/) override {
    note("+", op);
  }
  void notifyOperationModified(mlir::Operation* op) override { note("~", op); }
  void notifyOperationErased(mlir::Operation* op) override { note("-", op); }
};
