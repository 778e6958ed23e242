// A custom pass for GE. It runs a rule file, a C++ rule and the shipped passes on each graph that GE compiles.
//
//   NPUFUSE_RULES=my.rules atc ...    with the library in $ASCEND_OPP_PATH/vendors/npufuse/custom_fusion_passes
#include <cstdlib>
#include <exception>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

#include <register/register_custom_pass.h>

#include <npufuse/adapters/ge.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/compiled/passes.hpp>
#include <npufuse/io/files.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rule_text.hpp>

namespace {

namespace nf = npufuse;
using nf::ascend::settings;

constexpr auto x = nf::var<"x">;
constexpr auto Neg = nf::op<"Neg">;
constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(x))).to(x);

void warn(const std::string& message) { std::cerr << "npufuse: " << message << '\n'; }

std::optional<nf::ascend::soc> soc_of(const ge::CustomPassContext& context) {
  ge::AscendString option;
  if (context.GetOptionValue("ge.socVersion", option) != ge::GRAPH_SUCCESS) return std::nullopt;
  // GE gives the name of a part. Ascend910B is then a first-generation one, not the Atlas A2 family.
  const std::string_view name = option.GetString();
  const auto chip = nf::ascend::parse_soc(name == "Ascend910B" ? "Ascend910ProB" : name);
  if (!chip) warn("only the portable passes run: " + chip.error().message);
  return chip ? std::optional(*chip) : std::nullopt;
}

/// In the order of npufuse-opt.
nf::result<nf::compiled::pipeline> make_passes(bool has_soc) {
  nf::compiled::pipeline passes(nf::compiled::infer_types);
  if (const char* const path = std::getenv("NPUFUSE_RULES"); path != nullptr && *path != '\0') {
    const auto text = nf::io::read_file(path);
    const auto rules = text ? nf::load_rules(*text, path) : text.error();
    if (!rules) return rules.error();
    passes.add(nf::make_pass<nf::ir::graph, settings>(
        {.name = "RuleFilePass", .order = nf::direction::backward, .repeats = true}, *rules));
  }
  passes.add(nf::make_pass<nf::ir::graph, settings>({.name = "DoubleNegationPass", .repeats = true}, double_negation));
  if (has_soc) nf::compiled::add_all_cann_passes(passes);
  nf::compiled::add_cleanup_passes(passes);
  nf::compiled::add_fusion_passes(passes);
  if (has_soc) nf::compiled::add_ascend_passes(passes);
  return passes;
}

void warn_of_invalid_rules(const nf::pipeline_report& done) {
  for (const nf::pass_report& pass : done.passes) {
    for (const nf::refusal_count& refused : pass.refusals) {
      if (pass.name == "RuleFilePass" && refused.kind == nf::refusal_kind::invalid)
        warn("a replacement in NPUFUSE_RULES is invalid, or names an op that GE has not registered");
    }
  }
}

nf::result<> rewrite(const ge::Graph& graph, const settings& target) {
  static const auto ops = nf::compiled::ops();
  const auto passes = make_passes(target.soc.has_value());
  if (!passes) return passes.error();
  auto live = nf::live_ge_graph::read(graph, ops);
  if (!live) {  // such as one with the cycle of a TensorFlow 1 loop, which GE can still compile
    warn("the graph is left as it is: " + live.error().message);
    return {};
  }
  const nf::pipeline_report done = passes->run(live->graph(), target);
  warn_of_invalid_rules(done);
  return done.failure ? *done.failure : live->commit();
}

/// Any status but SUCCESS stops the compilation, and GE catches no exception.
ge::Status run(ge::GraphPtr& graph, ge::CustomPassContext& context) try {
  const nf::result<> done = rewrite(*graph, {.soc = soc_of(context)});
  if (!done) context.SetErrorMessage(done.error().message.c_str());
  return done ? ge::SUCCESS : ge::FAILED;
} catch (const std::exception& thrown) {
  context.SetErrorMessage(thrown.what());
  return ge::FAILED;
}

}  // namespace

REGISTER_CUSTOM_PASS("NpufusePass").CustomPassFn(run).Stage(ge::CustomPassStage::kAfterInferShape);
