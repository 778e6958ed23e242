// Asking MLIR to verify or parse something without its complaints reaching the user. They are reasons to decline.
#pragma once

#include <optional>
#include <string>
#include <thread>

#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Operation.h>

namespace npufuse::detail {

/// Takes this thread's diagnostics from the first `listen` until its end. Those of other threads pass through.
class mlir_complaints {
 public:
  explicit mlir_complaints(mlir::MLIRContext* context) : context_(context) {}

  void listen() {
    if (handler_) return;
    handler_.emplace(context_, [this, own = std::this_thread::get_id()](mlir::Diagnostic& said) {
      if (std::this_thread::get_id() != own) return mlir::failure();
      last_ = said.str();
      return mlir::success();
    });
  }
  const std::string& last() const { return last_; }

 private:
  mlir::MLIRContext* context_;
  std::string last_;
  std::optional<mlir::ScopedDiagnosticHandler> handler_;
};

/// Null if the text is no attribute. `mlir::parseAttribute` would print its errors, so this parses a module around it.
inline mlir::Attribute parse_quietly(const std::string& text, mlir::MLIRContext* context) {
  mlir_complaints ignored(context);
  ignored.listen();
  llvm::SourceMgr source;
  source.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy("module attributes {the.value = " + text + "} {}"),
                            {});
  mlir::Block parsed;
  if (mlir::failed(mlir::parseAsmSourceFile(source, &parsed, mlir::ParserConfig(context, false)))) return {};
  return parsed.front().getAttr("the.value");
}

}  // namespace npufuse::detail
