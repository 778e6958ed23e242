// The adapter for LLVM IR.
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/SourceMgr.h>

#include <npufuse/adapters/llvm.hpp>

#include "expect.hpp"

namespace nf = npufuse;

constexpr auto a = nf::var<"a">;
constexpr auto b = nf::var<"b">;
constexpr auto twice = nf::op<"Add">(a, a);
constexpr auto to_product = nf::rule<"Twice">(twice).to(nf::op<"mul">(a, nf::scalar(2)));

static_assert(requires(llvm::Function& function, llvm::BasicBlock& block) {
  are<nf::report>(nf::rewrite(nf::llvm_block(block), to_product), nf::rewrite_function(function, to_product),
                  nf::rewrite_function(function, to_product, {}, {.one_sweep = true}, 0));
  nf::op<"add">(a, b).with(nf::attr<"nuw"> == true);
});

int main() {
  llvm::LLVMContext context;
  llvm::SMDiagnostic fault;
  const auto module =
      llvm::parseAssemblyString("define i32 @f(i32 %x) { %y = add i32 %x, %x  ret i32 %y }", fault, context);
  expect(module);
  llvm::Function& function = *module->getFunction("f");
  llvm::BasicBlock& block = function.front();
  const nf::vocabulary words{{"Add", "add"}};

  int found = 0;
  for (const auto& m : nf::matches(nf::llvm_block(block, {.words = words}).on(block), twice)) {
    const llvm::Instruction* root = m.root();
    const llvm::Value* bound = m[a];
    found += root == &block.front() && bound == function.getArg(0);
  }
  expect(found == 1);
  expect(nf::rewrite_function(function, to_product, {.words = words, .rules_keep_rounding = true}).applied() == 1);
  expect(block.size() == 2 && block.front().getOpcode() == llvm::Instruction::Mul && block.front().getName() == "y");
}
