// npufuse-rules: tests, proves and lints rule files, with no model.
#include <csignal>
#include <iostream>
#include <string>
#include <vector>

#include <npufuse/compiled/detail/engine.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/compiled/verify.hpp>
#include <npufuse/io/files.hpp>
#include <npufuse/prove/detail/prover.hpp>
#include <npufuse/prove/detail/tensor_tester.hpp>
#include <npufuse/prove/lint.hpp>
#include <npufuse/text/parse.hpp>

#include "../npufuse-opt/progress.hpp"
#include "options.hpp"
#include "z3.hpp"

namespace {

using namespace checker;

namespace nf = npufuse;
namespace proving = nf::detail::proving;
using nf::detail::rule_collection;
using nf::detail::rule_data;

void tell(const std::string& message) { std::cerr << "npufuse-rules: " << message << '\n'; }

/// Reports each file that cannot be read or parsed, and is then false.
bool load(const std::vector<std::string>& paths, rule_collection& into) {
  bool has_all = true;
  for (const std::string& path : paths) {
    const auto text = nf::io::read_file(path, nf::detail::most_text_bytes);
    const auto rules = text ? nf::load_rules(*text, path) : text.error();
    if (!rules) tell(rules.error().message);
    if (rules && rules->size() == 0) tell(nf::printable(path) + " holds no rules");
    if (rules) into.add(*rules);
    has_all = has_all && rules;
  }
  return has_all;
}

/// A rule that cannot be stated becomes a comment.
void print_smtlib(const rule_collection& all, std::uint32_t width, const nf::prove::options& how) {
  for (const rule_data* const rule : all.index.rules) {
    const nf::result<std::string> text = proving::smtlib_of({*rule, how}, width, how);
    std::cout << (text ? *text : "; " + text.error().message + '\n');
  }
}

/// Prints a line for each rule. Returns whether one was refuted, or fell short of `--strict`.
bool check_each(const rule_collection& all, const options& chosen, const nf::prove::options& how) {
  const opt::progress_line progress;
  std::string place;
  z3_process z3(chosen.z3);
  const nf::prove::solver solver{
      .run = [&](const std::string& script, double seconds) { return z3.run(script, seconds); },
      .query_seconds = chosen.query_seconds,
      .wide_seconds = chosen.wide_seconds,
      .on_progress = [&](const std::string& rule,
                         const std::string& type) { progress.show(place + "proving " + rule + " at " + type); }};
  const nf::result<> started = chosen.proves ? z3.start() : nf::result<>{};
  if (!started)
    tell("nothing can be proved, since Z3 cannot be run (" + nf::printable(started.error().message) +
         "). The rules are only tested and linted. Debian's package is z3.");

  const auto ops = proving::with_definitions(nf::compiled::ops(), how.definitions.rules);
  const proving::rewrite_check check = [](const auto& offered) { return nf::compiled::make_checker()(offered); };
  bool has_failed = false;
  for (std::size_t i = 0; i < all.index.rules.size() && std::cout; ++i) {
    const rule_data& rule = *all.index.rules[i];
    place = std::to_string(i + 1) + " of " + std::to_string(all.index.rules.size()) + ": ";
    progress.show(place + "testing " + nf::printable(rule.name));
    const proving::scalar_rule scalar(rule, how);
    nf::prove::verdict found = proving::is_tensor_rule(scalar, *ops, how)
                                   ? proving::tensor_tester(proving::lone_rule(rule), ops, check, how).run()
                                   : proving::test_scalar_rule(scalar, how);
    if (chosen.proves && started) found = proving::prover(scalar, how, solver).run(found);
    progress.show("");
    std::cout << to_string(found) << '\n' << std::flush;
    const auto wanted = chosen.proves ? nf::prove::outcome::proved : nf::prove::outcome::passed;
    has_failed |= chosen.is_strict ? found.outcome != wanted : found.outcome == nf::prove::outcome::refuted;
  }
  return has_failed;
}

/// Prints a line for each finding. Returns whether one is a loop.
bool lint(const rule_collection& all) {
  const std::vector<nf::prove::lint_finding> found = proving::lint_data(all.index.rules);
  for (const nf::prove::lint_finding& one : found) std::cout << to_string(one) << '\n';
  return !found.empty() && found[0].kind == nf::prove::lint_kind::loop;
}

exit_status run(const options& chosen) {
  rule_collection definitions;
  rule_collection all;
  const bool has_definitions = load(chosen.definition_files, definitions);
  if (!load(chosen.files, all) || !has_definitions) return exit_status::bad_file;
  if (const std::string fault = proving::fault_in_definitions(definitions.index.rules); !fault.empty()) {
    tell(fault);
    return exit_status::bad_file;
  }
  nf::prove::options how{.trials = chosen.trials, .seed = chosen.seed};
  how.definitions.rules = definitions.index.rules;

  bool is_wrong = false;
  if (chosen.smtlib_width) {
    print_smtlib(all, *chosen.smtlib_width, how);
  } else {
    is_wrong = check_each(all, chosen, how);
    is_wrong = lint(all) || is_wrong;
  }
  if (std::cout.flush()) return is_wrong ? exit_status::wrong_rules : exit_status::done;
  tell("the output cannot be written");
  return exit_status::bad_file;
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe should give an error from the write, so that the solver is stopped too.
  std::signal(SIGPIPE, SIG_IGN);
  const auto parsed = parse_options(argc, argv);
  const auto* const chosen = std::get_if<options>(&parsed);
  return static_cast<int>(chosen != nullptr ? run(*chosen) : std::get<exit_status>(parsed));
}
