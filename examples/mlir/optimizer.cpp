// mlir-opt with a pass made of npufuse's rules.
//
//   example_mlir_optimizer --npufuse-rules input.mlir
//   example_mlir_optimizer --npufuse-rules=rules=my.rules input.mlir
//   example_mlir_optimizer --npufuse-rules='reach=dominating sharing=unless_larger count' input.mlir
#include <optional>
#include <string>

#include <llvm/Support/MemoryBuffer.h>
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
#include <npufuse/rule_text.hpp>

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

  Option<std::string> path{*this, "rules", llvm::cl::desc("A file of further rules")};
  Option<nf::reach> reach{*this, "reach", llvm::cl::desc("Where an operand's producer may match"),
                          llvm::cl::init(nf::reach::block),
                          llvm::cl::values(clEnumValN(nf::reach::block, "block", "in the root's block"),
                                           clEnumValN(nf::reach::dominating, "dominating", "in any block"))};
  Option<nf::sharing> sharing{
      *this, "sharing", llvm::cl::desc("What to do if an inner value has other readers"),
      llvm::cl::init(nf::sharing::refuse),
      llvm::cl::values(clEnumValN(nf::sharing::refuse, "refuse", "leave the match"),
                       clEnumValN(nf::sharing::unless_larger, "unless_larger", "rewrite it unless that adds ops"),
                       clEnumValN(nf::sharing::always, "always", "rewrite it"))};
  Option<bool> counts{*this, "count", llvm::cl::desc("Remark on the number of rewrites in each function")};
  nf::loaded_rules from_file = *nf::load_rules("");
  std::optional<nf::prepared<nf::mlir_block, decltype(nf::rules(from_file, rules))>> prepared;

  rules_pass() = default;
  // MLIR copies a pass for each thread. The copies share the rules, but each prepares its own tables.
  rules_pass(const rules_pass& other) : PassWrapper(other), from_file(other.from_file) {}

  llvm::StringRef getArgument() const override { return "npufuse-rules"; }
  llvm::StringRef getDescription() const override { return "Factor integer products and fuse softmax gradients"; }

  // A rule can create only the ops of a dialect that is loaded.
  void getDependentDialects(mlir::DialectRegistry& dialects) const override {
    dialects.insert<mlir::arith::ArithDialect, mlir::math::MathDialect, mlir::tosa::TosaDialect>();
  }

  mlir::LogicalResult initialize(mlir::MLIRContext* context) override {
    if (path.empty()) return mlir::success();
    const auto fail = [&](const std::string& why) { return mlir::emitError(mlir::UnknownLoc::get(context), why); };
    const auto text = llvm::MemoryBuffer::getFile(path);
    if (!text) return fail(nf::printable(path) + ": " + text.getError().message());
    const auto loaded = nf::load_rules((*text)->getBuffer(), path);
    if (!loaded) return fail(loaded.error().message);
    from_file = *loaded;
    prepared.reset();
    return mlir::success();
  }

  mlir::LogicalResult prepare_for(const nf::mlir_block& sample) {
    const mlir::Location nowhere = mlir::UnknownLoc::get(&getContext());
    const auto warnings = nf::check_rules(sample, from_file);
    if (!warnings) return mlir::emitError(nowhere, warnings.error().message);
    for (const std::string& warning : *warnings) mlir::emitWarning(nowhere, warning);
    prepared = nf::prepare(sample, nf::rules(from_file, rules));
    return mlir::success();
  }

  void runOnOperation() override {
    mlir::Region& body = getOperation().getBody();
    if (body.empty()) return markAllAnalysesPreserved();
    mlir::IRRewriter rewriter(&getContext());
    const nf::vocabulary vocabulary = nf::tosa_vocabulary().with({nf::tosa_custom("SoftmaxGradExt")});
    const nf::ascend::settings target{.soc = *nf::ascend::parse_soc("Ascend950")};
    if (!prepared && mlir::failed(prepare_for(nf::mlir_block(body.front(), vocabulary)))) return signalPassFailure();
    const nf::mlir_options settings{.words = vocabulary, .reach = reach};
    const nf::report report = nf::rewrite_region(body, rewriter, *prepared, settings, {.sharing = sharing}, target);
    if (counts) mlir::emitRemark(getOperation().getLoc()) << report.applied() << " rewrites";
    if (report.stopped == nf::stop_reason::did_not_settle) {
      getOperation().emitError("this rule kept applying: " + nf::printable(report.unsettled_rules.front()));
      signalPassFailure();
    }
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
