// One pattern on LLVM IR, against hand-written code and PatternMatch.h on the same block.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <npufuse/adapters/llvm.hpp>

#include "by_hand.hpp"
#include "harness.hpp"
#include "workload.hpp"

namespace bench {
namespace {

namespace pm = llvm::PatternMatch;

struct program {
  llvm::LLVMContext context;
  llvm::Module module{"workload", context};
  llvm::BasicBlock* block;
  nf::vocabulary words{{"Mul", "fmul"}, {"Sub", "fsub"}, {"Neg", "fneg"}};

  explicit program(const workload& work) {
    llvm::Type* const number = llvm::Type::getFloatTy(context);
    auto* const type = llvm::FunctionType::get(number, {number, number, number}, false);
    auto* const function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "f", module);
    block = llvm::BasicBlock::Create(context, "", function);
    llvm::IRBuilder<> builder(block);
    std::vector<llvm::Value*> values{function->getArg(0), function->getArg(1), function->getArg(2)};
    constexpr std::array binary{llvm::Instruction::FMul, llvm::Instruction::FAdd, llvm::Instruction::FSub,
                                llvm::Instruction::FDiv};
    for (const workload::node& node : work.nodes) {
      values.push_back(node.op == opcode::neg ? builder.CreateFNeg(values[node.a])
                                              : builder.CreateBinOp(binary[static_cast<std::size_t>(node.op)],
                                                                    values[node.a], values[node.b]));
    }
    builder.CreateRet(values.back());
  }
};

struct accessors {
  template <class Instruction>
  static Instruction* with(llvm::Value* v, unsigned op) {
    return v->getValueID() == llvm::Value::InstructionVal + op ? static_cast<Instruction*>(v) : nullptr;
  }
  static auto* mul(llvm::Value* v) { return with<llvm::BinaryOperator>(v, llvm::Instruction::FMul); }
  static auto* sub(llvm::Value* v) { return with<llvm::BinaryOperator>(v, llvm::Instruction::FSub); }
  static auto* neg(llvm::Value* v) { return with<llvm::UnaryOperator>(v, llvm::Instruction::FNeg); }
  static llvm::Value* operand(auto* n, unsigned index) { return n->getOperand(index); }
};

template <style How>
[[gnu::noinline]] tally by_hand(program& p) {
  tally found;
  for_each_root<How>(
      *p.block, [](llvm::Instruction& n) { return &n; },
      [](llvm::Instruction* n) { return n->getOpcode() == llvm::Instruction::FMul; },
      [&](llvm::Instruction* root) __attribute__((always_inline)) {
        match_by_hand<How>(accessors{}, llvm::cast<llvm::BinaryOperator>(root),
                           [&](auto, auto, auto, auto, auto kk, auto yy, auto gg) { found.add(root, kk, yy, gg); });
      });
  return found;
}

[[gnu::noinline]] tally by_pattern(program& p) {
  tally found;
  for (const auto& m : nf::matches(nf::llvm_block(*p.block, {.words = p.words}), softmax_grad))
    found.add(m.root(), m[k], m[y], m[g]);
  return found;
}

/// Nested commutative matchers do not backtrack, so this is complete only with the operands reordered by hand.
template <bool Reordered>
[[gnu::noinline]] tally by_pattern_match(program& p) {
  tally found;
  for (llvm::Instruction& root : *p.block) {
    llvm::Value* kk = nullptr;
    llvm::Value* yy = nullptr;
    llvm::Value* gg = nullptr;
    const bool matched =
        Reordered
            ? pm::match(&root, pm::m_c_FMul(pm::m_FSub(pm::m_Value(gg),
                                                       pm::m_FNeg(pm::m_c_FMul(pm::m_Deferred(gg), pm::m_Value(yy)))),
                                            pm::m_c_FMul(pm::m_Value(kk), pm::m_Deferred(yy))))
            : pm::match(&root, pm::m_c_FMul(pm::m_c_FMul(pm::m_Value(kk), pm::m_Value(yy)),
                                            pm::m_FSub(pm::m_Value(gg), pm::m_FNeg(pm::m_c_FMul(pm::m_Deferred(gg),
                                                                                                pm::m_Deferred(yy))))));
    if (matched) found.add(&root, kk, yy, gg);
  }
  return found;
}

/// The share of the matches that PatternMatch.h finds with the pattern as one would write it.
void share_as_written(benchmark::State& state) {
  program p(make_workload(usual_size));
  for ([[maybe_unused]] auto iteration : state) {
    state.counters["value"] =
        static_cast<double>(by_pattern_match<false>(p).count) / static_cast<double>(by_pattern(p).count);
  }
}
BENCHMARK(share_as_written)->Iterations(1)->Repetitions(1);

void add_benchmarks(std::size_t size) {
  const auto graph = shared([=] { return program(make_workload(size)); });
  for_each_style([&]<style How> { add_search("match/llvm/" + How.name(), size, graph, by_hand<How>, by_pattern); });
  add_search("match/llvm/pattern_match", size, graph, by_pattern_match<true>, by_pattern);
  add_search("match/llvm/npufuse", size, graph, by_pattern, by_hand<style{}>);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  for (const std::size_t size : bench::sizes) bench::add_benchmarks(size);
  return bench::run_all(argc, argv);
}
