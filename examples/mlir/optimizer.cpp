// mlir-opt with a pass made of npufuse's rules.
//
//   example_mlir_optimizer --npufuse-rules input.mlir
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Tosa/IR/TosaOps.h>
#include <mlir/Pass/Pass.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include <npufuse/adapters/mlir.hpp>
#include <npufuse/adapters/tosa.hpp>
#include <npufuse/ascend/passes/softmax_grad.hpp>

namespace nf = npufuse;

namespace {

constexpr auto a = nf::var<"a">;
constexpr auto b = nf::var<"b">;
constexpr auto c = nf::var<"c">;
constexpr auto addi = nf::commutative<"arith.addi">;
constexpr auto muli = nf::commutative<"arith.muli">;

// Two rules in MLIR's own names, and a shipped one that needs a vocabulary.
constexpr auto rules =
    nf::rules(nf::rule<"Factor">(addi(muli(a, b), muli(a, c))).to(muli(a, addi(b, c))),
              nf::rule<"Cancel">(nf::op<"arith.subi">(addi(a, b), a)).to(b), nf::ascend::softmax_grad::fuse_any_order);

struct rules_pass : mlir::PassWrapper<rules_pass, mlir::OperationPass<mlir::func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(rules_pass)

  llvm::StringRef getArgument() const override { return "npufuse-rules"; }
  llvm::StringRef getDescription() const override { return "Factor integer products and fuse softmax gradients"; }

  void runOnOperation() override {
    mlir::IRRewriter rewriter(&getContext());
    const nf::vocabulary vocabulary = nf::tosa_vocabulary().with({nf::tosa_custom("SoftmaxGradExt")});
    const nf::ascend::settings target{.soc = *nf::ascend::parse_soc("Ascend950")};
    const nf::report report = nf::rewrite_region(getOperation().getBody(), rewriter, rules, vocabulary, {}, target);
    if (report.applied() == 0) markAllAnalysesPreserved();
  }
};

}  // namespace

int main(int argc, char** argv) {
  mlir::DialectRegistry dialects;
  dialects.insert<mlir::arith::ArithDialect, mlir::func::FuncDialect, mlir::math::MathDialect, mlir::scf::SCFDialect,
                  mlir::tosa::TosaDialect>();
  const mlir::PassRegistration<rules_pass> registration;
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "npufuse's rules in MLIR\n", dialects));
}
