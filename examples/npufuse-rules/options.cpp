#include "options.hpp"

#include <cmath>
#include <iostream>

#include <CLI/CLI.hpp>

#include <npufuse/core/text.hpp>
#include <npufuse/prove/solver.hpp>

namespace checker {

std::variant<options, exit_status> parse_options(int argc, char** argv) {
  constexpr double most_seconds = 86400;
  const npufuse::prove::solver defaults;
  options chosen;
  chosen.query_seconds = defaults.query_seconds;
  chosen.wide_seconds = defaults.wide_seconds;

  CLI::App app("Tests, proves and lints rule files, with no model. The files are linted as one set, in order.",
               "npufuse-rules");
  app.footer(
      "Exit status: 0; 1 if a file cannot be read or parsed; 2 for wrong usage; 3 if a rule is refuted or rules loop.");
  app.set_version_flag("--version", "npufuse-rules " NPUFUSE_VERSION);
  app.add_option("FILE", chosen.files, "Rule files")->required();
  CLI::Option* const prove = app.add_flag("--prove", chosen.proves, "Also prove the rules over numbers, with Z3");
  app.add_flag("--strict", chosen.is_strict, "Fail unless every rule passes, or with --prove is proved");
  app.add_option("--define", chosen.definition_files, "Rules that give a meaning to ops of your own; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_option("--z3", chosen.z3, "The solver's program")->type_name("PATH")->capture_default_str()->needs(prove);
  app.add_option("--query-seconds", chosen.query_seconds, "The time limit for each query")
      ->check(CLI::Range(0.001, most_seconds))
      ->capture_default_str()
      ->needs(prove);
  app.add_option("--wide-seconds", chosen.wide_seconds, "The time for each rule at types beyond 8 bits and float16")
      ->check(CLI::Range(0.0, most_seconds))
      ->capture_default_str()
      ->needs(prove);
  app.add_option("--trials", chosen.trials, "Random trials for each rule and type")
      ->check(CLI::Range(1, 100'000'000))
      ->capture_default_str();
  app.add_option("--seed", chosen.seed, "The seed of those trials")
      ->check(CLI::Range(std::int64_t{0}, std::int64_t{UINT32_MAX}))
      ->capture_default_str();
  app.add_option("--smtlib", chosen.smtlib_width, "Check nothing, and print the rules as SMT-LIB at this width")
      ->check(CLI::Range(1, 1024))
      ->excludes(prove);

  const auto usage_error = [](const std::string& cause) {
    std::cerr << "npufuse-rules: " << npufuse::printable(cause) << "\nTry npufuse-rules --help.\n";
    return exit_status::bad_usage;
  };
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    if (stop.get_exit_code() != 0) return usage_error(stop.what());
    app.exit(stop);
    return exit_status::done;
  }
  if (std::isnan(chosen.query_seconds + chosen.wide_seconds)) return usage_error("a time in seconds cannot be nan");
  return chosen;
}

}  // namespace checker
