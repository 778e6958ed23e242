// The example's peepholes on random functions with branches, loops, shared values and poison flags. Under every reach
// and every policy for sharing, the IR must verify, the rules settle, and the new function refine the old.
#include "support/catch.hpp"

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <npufuse/adapters/llvm.hpp>
#include <npufuse/rule_text.hpp>

#include "llvm_evaluator.hpp"
#include "llvm_random_functions.hpp"

namespace {

namespace nf = npufuse;
using nf::detail::host_text;

nf::loaded_rules load(const std::string& text) {
  const auto loaded = nf::load_rules(text);
  if (!loaded) FAIL(loaded.error().message);
  return *loaded;
}

nf::loaded_rules peepholes() {
  const auto file = llvm::MemoryBuffer::getFile(NPUFUSE_TEST_DATA "/../../examples/llvm/peepholes.rules");
  REQUIRE(file);
  return load((*file)->getBuffer().str());
}

class trials {
 public:
  /// `rules` are applied to functions that are written after the patterns of `models`.
  trials(const nf::loaded_rules& rules, const nf::loaded_rules& models) {
    models_.add(models);
    llvm::Function* const sample = functions_.make({});
    prepared_ = nf::prepare(nf::llvm_block(sample->front()), nf::rules(models, rules));
  }

  std::set<std::string> fired;
  /// By reach, and then by sharing.
  std::size_t rewrites[2][3] = {};
  std::size_t comparisons = 0;

  /// The first fault in `rounds` functions for each model; empty if there is none.
  std::string run(std::size_t rounds) {
    const auto& models = models_.index.rules;
    for (std::size_t i = 0; i < rounds * models.size(); ++i) {
      llvm::Function* const function =
          functions_.make({models[i % models.size()], models[functions_.below(models.size())]});
      if (llvm::verifyFunction(*function, &llvm::errs())) return "this does not verify:\n" + host_text(*function);
      draw_inputs(*function);
      for (const nf::reach reach : {nf::reach::block, nf::reach::dominating}) {
        for (const nf::sharing sharing : {nf::sharing::refuse, nf::sharing::unless_larger, nf::sharing::always}) {
          llvm::ValueToValueMapTy copies;
          llvm::Function* const copy = llvm::CloneFunction(function, copies);
          copy->setName("rewritten");
          const std::string fault = rewrite_and_compare(*copy, reach, sharing);
          if (!fault.empty()) return fault + "\n" + host_text(*function) + host_text(*copy);
          copy->eraseFromParent();
        }
      }
      function->eraseFromParent();
    }
    return {};
  }

 private:
  struct input {
    std::vector<llvm::Constant*> arguments;
    llvm_evaluator::outcome expected;
  };

  /// Keeps those for which the function has just one right outcome.
  void draw_inputs(llvm::Function& function) {
    inputs_.clear();
    compared_.clear();
    for (int i = 0; i < 16; ++i) {
      input drawn;
      for (const llvm::Argument& one : function.args())
        drawn.arguments.push_back(functions_.one_in(16) ? llvm::PoisonValue::get(one.getType())
                                                        : functions_.number(one.getType()));
      drawn.expected = llvm_evaluator::run(function, drawn.arguments);
      if (!drawn.expected.is_undefined && !drawn.expected.froze_poison) inputs_.push_back(drawn);
    }
  }

  std::string rewrite_and_compare(llvm::Function& function, nf::reach reach, nf::sharing sharing) {
    const nf::report report = nf::rewrite_function(function, *prepared_, {.reach = reach},
                                                   {.sharing = sharing, .erases_unread = functions_.one_in(4)});
    if (report.applied() == 0) return {};
    rewrites[static_cast<int>(reach)][static_cast<int>(sharing)] += report.applied();
    std::string applied;
    for (const nf::rule_report& rule : report.rules) {
      if (rule.applied != 0) applied += " " + *fired.insert(rule.name).first;
    }
    if (report.stopped != nf::stop_reason::settled) return "these do not settle:" + applied;
    if (llvm::verifyFunction(function, &llvm::errs())) return "invalid after" + applied;
    if (!compared_.insert(host_text(function)).second) return {};
    for (const input& one : inputs_) {
      ++comparisons;
      if (llvm_evaluator::refines(llvm_evaluator::run(function, one.arguments), one.expected)) continue;
      std::string arguments;
      for (const llvm::Constant* const argument : one.arguments) arguments += " " + host_text(*argument);
      return "wrong after" + applied + ", for" + arguments;
    }
    return {};
  }

  llvm::LLVMContext context_;
  llvm::Module module_{"random", context_};
  random_functions functions_{module_, 1};
  nf::detail::rule_collection models_{nf::detail::operators_of<nf::llvm_block>()};
  std::optional<nf::prepared<nf::llvm_block, decltype(nf::rules(load(""), load("")))>> prepared_;
  std::vector<input> inputs_;
  std::set<std::string> compared_;
};

}  // namespace

TEST_CASE("llvm properties: the example's peepholes refine random functions") {
  const nf::loaded_rules rules = peepholes();
  trials all(load(""), rules);
  CHECK(all.run(8) == "");
  CHECK(10 * all.fired.size() >= 9 * rules.size());
  CHECK(all.comparisons > 20 * rules.size());
  for (const auto& by_sharing : all.rewrites) CHECK((by_sharing[0] < by_sharing[1] && by_sharing[1] < by_sharing[2]));
  CHECK(all.rewrites[0][0] < all.rewrites[1][0]);
}

TEST_CASE("llvm properties: a wrong rule among the peepholes is found") {
  const std::string wrong = GENERATE("sdiv(x, c1) => ashr(x, fold(log2(c1))) if is_pow2(c1)", "sgt(x + 1, x) => 1",
                                     "((x + c1){nsw} + c2){nsw} => (x + fold(c1 + c2)){nsw}",
                                     "select(p, q, 0) => p & q", "(x << c1) << c2 => x << fold(c1 + c2)",
                                     "0 - sdiv(x, c1) => sdiv(x, fold(0 - c1))", "x + 0.0 => x over(floats)");
  trials one(peepholes(), load("numbers c1, c2; Wrong: " + wrong + ";"));
  const std::string fault = one.run(3000);
  INFO(wrong << ": " << fault);
  CHECK(fault.starts_with("wrong after Wrong"));
}
