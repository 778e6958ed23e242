// The example's peepholes beside LLVM's InstCombine, on what clang and mem2reg make of examples/llvm/real_code.c. Each
// run has a fresh copy of the module. Ours includes parsing and preparing the rules, and InstCombine its analyses.
#include <concepts>
#include <memory>
#include <string>

#include <benchmark/benchmark.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>

#include <npufuse/adapters/llvm.hpp>
#include <npufuse/rule_text.hpp>

namespace {

namespace nf = npufuse;

/// Times `optimise(module)`, and counts the instructions before and after.
template <std::invocable<llvm::Module&> Optimise>
void time_on_module(benchmark::State& state, Optimise optimise) {
  for ([[maybe_unused]] auto iteration : state) {
    state.PauseTiming();
    {
      llvm::LLVMContext context;
      llvm::SMDiagnostic fault;
      const std::unique_ptr<llvm::Module> module = llvm::parseIRFile(NPUFUSE_MODULE, fault, context);
      if (!module) return state.SkipWithError(fault.getMessage().str().c_str());
      state.counters["before"] = module->getInstructionCount();
      state.ResumeTiming();
      optimise(*module);
      state.PauseTiming();
      if (llvm::verifyModule(*module)) return state.SkipWithError("the module does not verify");
      state.counters["after"] = module->getInstructionCount();
    }
    state.ResumeTiming();
  }
}

void peepholes(benchmark::State& state, nf::reach reach, nf::sharing sharing) {
  const auto file = llvm::MemoryBuffer::getFile(NPUFUSE_PEEPHOLES);
  if (!file || !nf::load_rules((*file)->getBuffer())) return state.SkipWithError("the rules cannot be loaded");
  time_on_module(state, [&](llvm::Module& module) {
    const nf::llvm_block sample(module.getFunction("main")->getEntryBlock());
    const auto rules = nf::prepare(sample, *nf::load_rules((*file)->getBuffer()));
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) nf::rewrite_function(function, rules, {.reach = reach}, {.sharing = sharing});
    }
  });
}
BENCHMARK_CAPTURE(peepholes, defaults, nf::reach::block, nf::sharing::refuse)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(peepholes, dominating_unless_larger, nf::reach::dominating, nf::sharing::unless_larger)
    ->Unit(benchmark::kMillisecond);

void instcombine(benchmark::State& state) {
  time_on_module(state, [](llvm::Module& module) {
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager calls;
    llvm::ModuleAnalysisManager modules;
    llvm::PassBuilder builder;
    builder.registerModuleAnalyses(modules);
    builder.registerFunctionAnalyses(functions);
    builder.crossRegisterProxies(loops, functions, calls, modules);
    llvm::ModulePassManager passes;
    passes.addPass(llvm::createModuleToFunctionPassAdaptor(llvm::InstCombinePass()));
    passes.run(module, modules);
  });
}
BENCHMARK(instcombine)->Unit(benchmark::kMillisecond);

}  // namespace
