// npufuse-opt: runs the shipped passes, and rule files, on an ONNX model or a GE dump. docs/driver.md is its manual.
#include <algorithm>
#include <cerrno>
#include <csignal>
#include <iomanip>
#include <iostream>
#include <new>

#include <npufuse/compiled/io.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/core/detail/suggest.hpp>
#include <npufuse/ir/dot.hpp>

#include "job.hpp"
#include "progress.hpp"

namespace opt {
namespace {

namespace nf = npufuse;

void tell(std::string_view message) { std::cerr << "npufuse-opt: " << message << '\n'; }

exit_status fail(exit_status status, const nf::error& why) {
  tell(why.message);
  return status;
}

/// A reader that has closed its pipe, as `head` does, has had what it wanted.
nf::result<> flush(std::ostream& out) {
  if (out.flush() || errno == EPIPE) return {};
  return nf::detail::system_error("standard output", "cannot be written");
}

void list_passes(const catalogue& known) {
  std::size_t width = 0;
  for (const std::string& name : known.names()) width = std::max(width, name.size());
  for (const auto& pass : known.passes().passes()) {
    const family kind = family_of(pass.info.name);
    std::cout << std::left << std::setw(static_cast<int>(width) + 2) << pass.info.name << std::setw(26)
              << to_string(pass.info.stage) << pass.info.summary;
    if (needs_soc(pass.info.name)) std::cout << " (needs --soc)";
    if (kind == family::transfer) std::cout << " (only if named)";
    if (kind == family::decomposition) std::cout << " (needs --backend)";
    std::cout << '\n';
  }
}

nf::result<nf::io::fusion_switches> read_switches(const std::string& path, const catalogue& known) {
  const auto text = nf::io::read_file(path);
  if (!text) return text.error();
  auto switches = nf::compiled::parse_fusion_switches(*text);
  if (!switches) return nf::error{nf::printable(path) + ": " + switches.error().message};
  for (const std::string& warning : switches->warnings) tell("warning: " + nf::printable(path) + ": " + warning);
  const std::vector<std::string> names = known.names();
  for (const auto& [name, on] : switches->passes) {
    if (std::ranges::find(names, name) != names.end()) continue;
    tell("warning: " + nf::printable(path) + ": there is no pass \"" + nf::printable(name) + '"' +
         nf::detail::did_you_mean(name, names));
  }
  return switches;
}

nf::result<std::vector<rule_file>> read_rule_files(const options& chosen) {
  std::vector<rule_file> files;
  for (const std::string& path : chosen.rule_files) {
    const auto file = read_rule_file(path);
    if (!file) return file.error();
    files.push_back(*file);
  }
  return files;
}

nf::io::loaded read_input(const options& chosen) {
  const progress_line progress;
  progress.show("Reading");
  nf::io::loaded file = nf::compiled::load(chosen.input, nf::compiled::ops(), {.assume_level_1 = chosen.level_1_dump});
  if (file && chosen.level_1_dump && (*file)->format_name() == "ONNX")
    return nf::error{nf::printable(chosen.input) + ": is not a GE dump, as --level-1-dump says"};
  return file;
}

nf::result<> write_reports(const options& chosen, const nf::io::document& file, const findings& found) {
  if (chosen.report) {
    if (auto written = nf::io::write_file(*chosen.report, report_json(found)); !written) return written;
  }
  if (chosen.dot) {
    const nf::ir::dot_options drawn{.every_rewrite = true, .around = chosen.dot_around.value_or("")};
    if (auto written = nf::io::write_file(*chosen.dot, nf::ir::to_dot(file.graph(), drawn)); !written) return written;
  }
  if (!chosen.fusion_result) return {};
  return nf::io::write_file(*chosen.fusion_result, nf::compiled::fusion_result_json(found.run.passes));
}

nf::result<> save(const nf::io::document& file, const std::string& path) {
  const progress_line progress;
  progress.show("Writing");
  return file.save(path);
}

exit_status process(const job& work) {
  const options& chosen = work.chosen;
  const nf::io::loaded loaded = read_input(chosen);
  if (!loaded) return fail(exit_status::bad_file, loaded.error());
  nf::io::document& file = **loaded;
  for (const auto& [option, path] : chosen.written_files()) {
    if (file.keeps_data_in(path))
      return fail(exit_status::bad_usage,
                  {std::string(option) + " names a file that holds the external data of INPUT"});
  }
  for (const std::string& warning : file.warnings()) tell("warning: " + nf::printable(chosen.input) + ": " + warning);
  for (const rule_file& rules : work.rule_files) {
    for (const std::string& warning : warnings_about(rules, file))
      tell("warning: " + nf::printable(rules.path) + ": " + warning);
  }

  const nf::result<findings> outcome = work.run(file);
  if (!outcome) return fail(exit_status::bad_usage, outcome.error());
  const findings& found = *outcome;
  std::ostream& out = chosen.writes_to_stdout ? std::cerr : std::cout;
  print_summary(out, found);
  if (chosen.explain) print_explanation(out, found, work.known.pass_called(*chosen.explain));
  const nf::result<> shown = flush(out);
  if (const auto written = write_reports(chosen, file, found); !written)
    return fail(exit_status::bad_file, written.error());

  const bool mismatch = found.checks && !found.checks->failed.empty();
  for (std::size_t i = 0; mismatch && i < found.checks->failed.size(); ++i)
    tell("verification failed: " + found.checks->failed[i]);
  if (found.run.failure) tell(nf::printable(found.run.failure->message));
  if (mismatch || found.run.stopped == nf::stop_reason::did_not_settle) return exit_status::check_failed;
  if (found.run.failure) return exit_status::bad_file;
  if (!shown) return fail(exit_status::bad_file, shown.error());

  if (chosen.output) {
    if (const auto saved = save(file, *chosen.output); !saved) return fail(exit_status::bad_file, saved.error());
    out << "Wrote " << nf::printable(*chosen.output) << '\n';
  }
  return exit_status::done;
}

exit_status run(const options& chosen) {
  const auto rule_files = read_rule_files(chosen);
  if (!rule_files) return fail(exit_status::bad_file, rule_files.error());
  const auto known = catalogue::make(chosen, *rule_files);
  if (!known) return fail(exit_status::bad_usage, known.error());
  if (chosen.list_passes) {
    list_passes(*known);
    const nf::result<> shown = flush(std::cout);
    return shown ? exit_status::done : fail(exit_status::bad_file, shown.error());
  }
  job work{chosen, *known, *rule_files, {.cann_compatible = chosen.cann_compatible}};
  if (chosen.filter_rule_by_cores) work.target.filter_rule = nf::ascend::conv_filter_rule::cores;
  if (chosen.soc) {
    const auto soc = nf::ascend::parse_soc(*chosen.soc);
    if (!soc) return fail(exit_status::bad_usage, soc.error());
    work.target.soc = *soc;
  }
  if (chosen.switch_file) {
    auto switches = read_switches(*chosen.switch_file, *known);
    if (!switches) return fail(exit_status::bad_file, switches.error());
    work.switches = *std::move(switches);
  }
  return process(work);
}

}  // namespace
}  // namespace opt

int main(int argc, char** argv) {
  // A file-size limit or a closed pipe should give an error from the write, not end the program halfway.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  const auto parsed = opt::parse_options(argc, argv);
  const auto* const chosen = std::get_if<opt::options>(&parsed);
  if (chosen == nullptr) return static_cast<int>(std::get<opt::exit_status>(parsed));
  try {
    return static_cast<int>(opt::run(*chosen));
  } catch (const std::bad_alloc&) {
    opt::tell(npufuse::printable(chosen->input) + ": there is not enough memory for it" +
              (chosen->rule_files.empty() ? "" : ", or a rule applies without end; --max-rewrites would show which"));
    return static_cast<int>(opt::exit_status::bad_file);
  }
}
