// The adapter for MLIR.
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Parser/Parser.h>

#include <npufuse/adapters/mlir.hpp>

#include "expect.hpp"

namespace nf = npufuse;

constexpr auto x = nf::var<"x">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x);

static_assert(requires(mlir::Region& region, mlir::Block& block, mlir::RewriterBase& rewriter,
                       mlir::RewritePatternSet& patterns, const nf::vocabulary& words) {
  are<nf::report>(nf::rewrite(nf::mlir_block(block, rewriter), double_negation),
                  nf::rewrite(nf::mlir_block(block, rewriter, words).without_regions(), double_negation),
                  nf::rewrite_region(region, rewriter, double_negation),
                  nf::rewrite_region(region, rewriter, double_negation, words, {.one_sweep = true}, 0));
  nf::mlir_block(block);
  nf::add_rules(patterns, double_negation);
  nf::add_rules(patterns, double_negation, words, 2, 0);
});

#include <npufuse/adapters/tosa.hpp>

int main() {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  auto module = mlir::parseSourceString<mlir::ModuleOp>(R"(
    %0 = "my.input"() : () -> f32
    %1 = "my.neg"(%0) : (f32) -> f32
    %2 = "my.neg"(%1) : (f32) -> f32
    "my.output"(%2) : (f32) -> ())",
                                                        &context);
  expect(module.get());
  mlir::Block& block = *module->getBody();
  const mlir::Value input = block.front().getResult(0);
  const nf::vocabulary words{{.name = "Neg", .host = "my.neg", .pure = true}};

  int found = 0;
  for (const auto& m : nf::matches(nf::mlir_block(block, words).on(block), Neg(Neg(x)))) {
    const mlir::Operation* root = m.root();
    found += root == block.back().getPrevNode() && m[x] == input;
  }
  expect(found == 1);
  mlir::IRRewriter rewriter(&context);
  expect(nf::rewrite_region(module->getBodyRegion(), rewriter, double_negation, words).applied() == 1);
  expect(block.getOperations().size() == 2 && block.back().getOperand(0) == input);

  const nf::vocabulary tosa = nf::tosa_vocabulary().with({nf::tosa_custom("Fused")});
  expect(tosa.host_name("Mul") == "tosa.mul" && tosa.host_name("Fused") == "tosa.custom");
}
