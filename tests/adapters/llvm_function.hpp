// A function of LLVM IR from one line of text, so that tests of rules can be tables.
#pragma once

#include "support/catch.hpp"

#include <memory>
#include <string>

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <npufuse/adapters/llvm.hpp>

#include "one_line.hpp"

namespace llvm_tests {

namespace nf = npufuse;

inline std::unique_ptr<llvm::Module> parse(llvm::LLVMContext& context, const std::string& line,
                                           const std::string& type) {
  const std::string text = one_line::expanded(line, type);
  llvm::SMDiagnostic fault;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(text, fault, context);
  if (!module) FAIL(fault.getMessage().str() << " in " << text);
  return module;
}

/// `@f(%x, %y, %c)`, which returns the `%r` of `body`. `$` stands for `type`, and `;` ends a line.
struct function {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  llvm::Function* f = nullptr;

  function(const std::string& type, const std::string& body, const std::string& result = "$") {
    module = parse(context, "define " + result + " @f($ %x, $ %y, i1 %c) {;" + body + ";ret " + result + " %r;}", type);
    f = module->getFunction("f");
  }

  /// The instructions on one line, without the `ret` of `%r`.
  std::string body() const {
    CHECK_FALSE(llvm::verifyModule(*module, &llvm::errs()));
    std::string text;
    for (const llvm::Instruction& one : f->front()) {
      const std::string line = llvm::StringRef(nf::detail::host_text(one)).ltrim().str();
      if (!line.starts_with("ret") || !line.ends_with("%r")) text += (text.empty() ? "" : "; ") + line;
    }
    return text;
  }

  std::string after(const auto& rules) {
    const std::string before = body();
    const nf::report report = nf::rewrite_function(*f, rules, {.rules_keep_rounding = true}, {.max_rewrites = 1});
    if (report.applied() != 0) return body();
    CHECK(body() == before);
    return one_line::refusal_in(report);
  }

  /// What the nearest miss found.
  std::string why_not(const auto& rules) {
    const std::string before = nf::detail::host_text(*module);
    const auto misses = nf::explain(nf::llvm_block(f->front()), rules);
    CHECK(nf::detail::host_text(*module) == before);
    return misses.empty() ? "no miss" : misses[0].found;
  }
};

}  // namespace llvm_tests
