// A pass plug-in made of npufuse's rules. `npufuse-peepholes<report>` also says what it did.
//
//   opt-19 -load-pass-plugin=./libexample_llvm_plugin.so -passes=mem2reg,npufuse-peepholes -S input.ll
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

#include <npufuse/adapters/llvm.hpp>

namespace nf = npufuse;

namespace {

constexpr auto a = nf::var<"a">;
constexpr auto b = nf::var<"b">;
constexpr auto c = nf::var<"c">;
constexpr auto add = nf::commutative<"add">;
constexpr auto mul = nf::commutative<"mul">;
constexpr auto fadd = nf::commutative<"fadd">;
constexpr auto fmul = nf::commutative<"fmul">;

constexpr auto peepholes = nf::rules(nf::rule<"Factor">(add(mul(a, b), mul(a, c))).to(mul(a, add(b, c))),
                                     nf::rule<"FactorFloats">(fadd(fmul(a, b), fmul(a, c))).to(fmul(a, fadd(b, c))),
                                     nf::rule<"Cancel">(nf::op<"sub">(add(a, b), a)).to(b),
                                     nf::rule<"Double">(mul(a, nf::splat(2))).to(nf::op<"shl">(a, nf::scalar(1))));

struct peephole_pass : llvm::PassInfoMixin<peephole_pass> {
  bool reports = false;

  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& /*analyses*/) const {
    const nf::report report = nf::rewrite_function(function, peepholes);
    if (reports) print(function.getName(), report);
    if (report.applied() == 0) return llvm::PreservedAnalyses::all();
    return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
  }

  static void print(llvm::StringRef function, const nf::report& report) {
    for (const nf::rule_report& rule : report.rules) {
      if (rule.applied != 0) llvm::errs() << function << ": " << rule.name << " applied " << rule.applied << '\n';
      for (const auto& [reason, count] : rule.declined) {
        llvm::errs() << function << ": " << rule.name << " declined " << count << ": " << reason << '\n';
      }
    }
  }
};

bool add_by_name(llvm::StringRef name, llvm::FunctionPassManager& passes,
                 llvm::ArrayRef<llvm::PassBuilder::PipelineElement> /*inner*/) {
  const bool reports = name.consume_back("<report>");
  if (name != "npufuse-peepholes") return false;
  passes.addPass(peephole_pass{{}, reports});
  return true;
}

}  // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "npufuse-peepholes", "1",
          [](llvm::PassBuilder& builder) { builder.registerPipelineParsingCallback(add_by_name); }};
}
