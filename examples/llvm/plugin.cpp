// A pass plug-in made of npufuse's rules. `rules=FILE` adds a file's rules, and `reach` and `sharing` choose those
// settings. With `report` it says what it did in each function, and with `count` how many rewrites it made in all.
//
//   opt-19 -load-pass-plugin=./libexample_llvm_plugin.so -passes=mem2reg,npufuse-peepholes -S input.ll
//   opt-19 -load-pass-plugin=./libexample_llvm_plugin.so -passes='npufuse-peepholes<report;rules=my.rules>' -S input.ll
//   opt-19 ... -passes='npufuse-peepholes<count;reach=dominating;sharing=unless_larger>' -S input.ll
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Passes/PassBuilder.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)  // since LLVM 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif
#include <llvm/Support/MemoryBuffer.h>

#include <npufuse/adapters/llvm.hpp>
#include <npufuse/rule_text.hpp>

namespace nf = npufuse;

namespace {

using namespace nf::infix;

constexpr auto a = nf::var<"a">;
constexpr auto b = nf::var<"b">;
constexpr auto c = nf::var<"c">;

constexpr auto peepholes = nf::rules(nf::rule<"Factor">(a * b + a * c).to(a * (b + c)),
                                     nf::rule<"FactorFloats">(a* b + a * c).over(nf::floats).to(a*(b + c)),
                                     nf::rule<"Cancel">((a + b) - a).to(b),  //
                                     nf::rule<"Double">(a * 2).to(a << 1));

/// A function pass is not told of a module's end, so this prints when the pipeline is destroyed.
struct rewrite_count {
  std::size_t total = 0;

  ~rewrite_count() { llvm::errs() << "npufuse-peepholes: " << total << " rewrites\n"; }
};

struct peephole_pass : llvm::PassInfoMixin<peephole_pass> {
  bool reports = false;
  bool counts = false;
  std::unique_ptr<rewrite_count> count;  // made on first use, since opt also builds a pipeline that it never runs
  nf::llvm_options settings;
  nf::rewrite_options<nf::llvm_block> options;
  nf::loaded_rules from_file = *nf::load_rules("");
  std::optional<nf::prepared<nf::llvm_block, decltype(nf::rules(from_file, peepholes))>> prepared;

  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& /*analyses*/) {
    if (!prepared) prepare_for(nf::llvm_block(function.getEntryBlock()));
    const nf::report report = nf::rewrite_function(function, *prepared, settings, options);
    if (counts && !count) count = std::make_unique<rewrite_count>();
    if (counts) count->total += report.applied();
    if (reports) print(function.getName(), report);
    if (report.stopped == nf::stop_reason::did_not_settle)
      function.getContext().emitError("this rule kept applying: " + nf::printable(report.unsettled_rules.front()));
    if (report.applied() == 0) return llvm::PreservedAnalyses::all();
    return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
  }

  void prepare_for(const nf::llvm_block& sample) {
    const auto warnings = nf::check_rules(sample, from_file);
    if (!warnings) llvm::ExitOnError("npufuse-peepholes: ")(llvm::createStringError(warnings.error().message));
    for (const std::string& warning : *warnings) llvm::errs() << "npufuse-peepholes: warning: " << warning << '\n';
    prepared = nf::prepare(sample, nf::rules(from_file, peepholes));
  }

  static void print(llvm::StringRef function, const nf::report& report) {
    for (const nf::rule_report& rule : report.rules) {
      if (rule.matched == 0) continue;
      const std::string lead = nf::printable(function) + ": " + nf::printable(rule.name);
      if (rule.applied != 0) llvm::errs() << lead << " applied " << rule.applied << '\n';
      for (const auto& [reason, count] : rule.declined) {
        llvm::errs() << lead << " declined " << count << ": " << reason << '\n';
      }
    }
  }
};

llvm::Expected<peephole_pass> parse_parameters(llvm::StringRef parameters) {
  peephole_pass pass;
  bool has_file = false;
  for (llvm::StringRef one : llvm::split(parameters, ';')) {
    if (one == "report") {
      pass.reports = true;
    } else if (one == "count") {
      pass.counts = true;
    } else if (one.consume_front("reach=")) {
      const std::optional<nf::reach> chosen = llvm::StringSwitch<std::optional<nf::reach>>(one)
                                                  .Case("block", nf::reach::block)
                                                  .Case("dominating", nf::reach::dominating)
                                                  .Default(std::nullopt);
      if (!chosen) return llvm::createStringError("reach is block or dominating, not " + nf::printable(one));
      pass.settings.reach = *chosen;
    } else if (one.consume_front("sharing=")) {
      const std::optional<nf::sharing> chosen = llvm::StringSwitch<std::optional<nf::sharing>>(one)
                                                    .Case("refuse", nf::sharing::refuse)
                                                    .Case("unless_larger", nf::sharing::unless_larger)
                                                    .Case("always", nf::sharing::always)
                                                    .Default(std::nullopt);
      if (!chosen)
        return llvm::createStringError("sharing is refuse, unless_larger or always, not " + nf::printable(one));
      pass.options.sharing = *chosen;
    } else if (one.consume_front("rules=") && !std::exchange(has_file, true)) {
      const auto text = llvm::MemoryBuffer::getFile(one);
      if (!text) return llvm::createStringError(nf::printable(one) + ": " + text.getError().message());
      const auto loaded = nf::load_rules((*text)->getBuffer(), one);
      if (!loaded) return llvm::createStringError(loaded.error().message);
      pass.from_file = *loaded;
    } else if (!one.empty()) {
      return llvm::createStringError(
          "the parameters are report, count, reach=..., sharing=... and one rules=FILE, not " +
          nf::printable(parameters));
    }
  }
  return pass;
}

bool add_by_name(llvm::StringRef name, llvm::FunctionPassManager& passes,
                 llvm::ArrayRef<llvm::PassBuilder::PipelineElement> /*inner*/) {
  constexpr llvm::StringLiteral own_name = "npufuse-peepholes";
  if (!llvm::PassBuilder::checkParametrizedPassName(name, own_name)) return false;
  // This callback has no way to return an error: for `false`, opt would say that the pass is unknown.
  const llvm::ExitOnError or_exit("npufuse-peepholes: ");
  passes.addPass(or_exit(llvm::PassBuilder::parsePassParameters(parse_parameters, name, own_name)));
  return true;
}

}  // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "npufuse-peepholes", "1",
          [](llvm::PassBuilder& builder) { builder.registerPipelineParsingCallback(add_by_name); }};
}
