#include "options.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iostream>
#include <sstream>

#include <CLI/CLI.hpp>

#include <npufuse/core/detail/suggest.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>

namespace opt {
namespace {

namespace fs = std::filesystem;

bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code failed;
  if (fs::exists(a, failed)) return fs::is_regular_file(a, failed) && fs::equivalent(a, b, failed);
  const fs::path first = fs::weakly_canonical(fs::absolute(a, failed), failed);
  return !failed && first == fs::weakly_canonical(fs::absolute(b, failed), failed);
}

/// The result may replace the input, but nothing else that is written may replace another of the run's files.
npufuse::result<> check_files(options& chosen) {
  const auto files = chosen.written_files();
  for (auto written = files.begin(); written != files.end(); ++written) {
    const std::string option = written->option;
    const auto clash = [&](const char* other) { return npufuse::error{option + " names the same file as " + other}; };
    if (written->path.empty()) return npufuse::error{option + " needs a file name"};
    chosen.writes_to_stdout = chosen.writes_to_stdout || written->path == "/dev/stdout";
    if (option != "-o" && same_file(written->path, chosen.input)) return clash("INPUT");
    if (chosen.switch_file && same_file(written->path, *chosen.switch_file)) return clash("--fusion-switch-file");
    for (const std::string& rule_file : chosen.rule_files) {
      if (same_file(written->path, rule_file)) return clash("--rules");
    }
    for (auto other = files.begin(); other != written; ++other) {
      if (same_file(written->path, other->path)) return clash(other->option);
    }
  }
  return {};
}

std::vector<std::string> split_names(const std::string& list) {
  std::vector<std::string> names;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    const std::size_t first = item.find_first_not_of(' ');
    if (first != std::string::npos) names.push_back(item.substr(first, item.find_last_not_of(' ') + 1 - first));
  }
  return names;
}

npufuse::result<npufuse::io::target> find_target(const std::string& name) {
  std::vector<std::string_view> known;
  for (const npufuse::io::target& one : {npufuse::io::standard_target, npufuse::io::onnxruntime_target}) {
    if (one.name == name) return one;
    known.push_back(one.name);
  }
  return npufuse::error{"--for takes standard or onnxruntime, not \"" + name + '"' +
                        npufuse::detail::did_you_mean(name, known)};
}

/// Reads `NAME=2,5,16`. The name may hold `=` too.
npufuse::result<npufuse::io::input_shape> parse_input_shape(const std::string& given) {
  const npufuse::error wrong{"--input-shape takes a name and dims from 1 up, such as x=2,5,16, not \"" + given + '"'};
  const std::size_t split = given.rfind('=');
  if (split == 0 || split == std::string::npos) return wrong;
  npufuse::io::input_shape shape{given.substr(0, split), {}};
  for (const std::string& item : split_names(given.substr(split + 1))) {
    const auto [stopped, problem] = std::from_chars(item.data(), item.data() + item.size(), shape.dims.emplace_back());
    if (problem != std::errc{} || stopped != item.data() + item.size() || shape.dims.back() < 1) return wrong;
  }
  const auto commas = std::count(given.begin() + static_cast<std::ptrdiff_t>(split), given.end(), ',');
  if (commas != 0 && commas + 1 != std::ssize(shape.dims)) return wrong;
  return shape;
}

/// The options that say what the model is to become, as the user wrote them.
struct model_options {
  std::optional<std::string> target;
  std::vector<std::string> input_shapes;
  std::optional<std::string> outputs;

  npufuse::result<> parse_into(options& chosen) const {
    if (target) {
      const auto found = find_target(*target);
      if (!found) return found.error();
      chosen.target = *found;
    }
    for (const std::string& given : input_shapes) {
      const auto shape = parse_input_shape(given);
      if (!shape) return shape.error();
      chosen.input_shapes.push_back(*shape);
    }
    if (outputs) chosen.outputs = split_names(*outputs);
    if (outputs && chosen.outputs->empty()) return npufuse::error{"--outputs needs the names of values"};
    return {};
  }
};

/// For the first argument that is written as an option, but is none.
std::string suggested_option(const CLI::App& app) {
  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back(name);
  }
  for (const std::string& given : app.remaining()) {
    const std::size_t start = given.find_first_not_of('-');
    if (start == 0 || start == std::string::npos) continue;
    const auto nearest = npufuse::detail::nearest_name(given.substr(start, given.find('=') - start), known);
    return nearest ? "; did you mean --" + *nearest + '?' : "";
  }
  return "";
}

/// CLI11 takes whatever follows an option as its value, so `--report --verify` would silently verify nothing.
npufuse::result<> check_values(const CLI::App& app) {
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& given : option->results()) {
      if (option->nonpositional() && given.starts_with('-') &&
          app.get_option_no_throw(given.substr(0, given.find('='))) != nullptr)
        return npufuse::error{option->get_name() + " needs a value, but " + given + " follows it"};
    }
  }
  return {};
}

exit_status usage_error(std::string_view message) {
  std::cerr << "npufuse-opt: " << npufuse::printable(message) << "\nRun npufuse-opt --help for the options.\n";
  return exit_status::bad_usage;
}

}  // namespace

std::vector<options::written_file> options::written_files() const {
  std::vector<written_file> files;
  if (output) files.push_back({"-o", *output});
  if (report) files.push_back({"--report", *report});
  if (dot) files.push_back({"--dot", *dot});
  if (fusion_result) files.push_back({"--fusion-result", *fusion_result});
  return files;
}

std::variant<options, exit_status> parse_options(int argc, char** argv) {
  options chosen;
  std::optional<std::string> passes;
  std::optional<std::string> max_rewrites;
  std::optional<std::string> filter_rule;
  model_options model;

  CLI::App app("Fuses and cleans up an ONNX model or a graph dump of CANN's Graph Engine (GE).", "npufuse-opt");
  app.footer(
      "Exit status: 0 done, changed or not; 1 unreadable or invalid input, or output not written; 2 wrong usage;\n"
      "3 a verification failed or the rules did not settle. Only status 0 creates or changes the -o file.");
  app.get_formatter()->column_width(34);
  const auto text = [&](const char* name, const char* what, std::optional<std::string>& into, const char* help) {
    app.add_option_function<std::string>(
           name, [&into](const std::string& given) { into = given; }, help)
        ->type_name(what);
  };
  app.set_version_flag("--version", "npufuse-opt " NPUFUSE_VERSION);
  app.add_option("INPUT", chosen.input, "The model or dump; its content tells the format")->type_name("");
  text("-o,--output", "FILE", chosen.output, "Write the result, in the input's format; without it, only report");
  text("--for", "TARGET", model.target, "Write an ONNX model for standard (any tool) or onnxruntime");
  app.add_option("--input-shape", model.input_shapes, "Fix an input's dims; may be repeated")
      ->type_name("NAME=2,5,16")
      ->allow_extra_args(false);
  text("--outputs", "A,B", model.outputs, "Keep only these values as outputs");
  text("--soc", "NAME", chosen.soc, "The Ascend target, such as Ascend950; the Ascend passes need one");
  text("--passes", "A,B", passes, "Run only these, in stage order; none for no pass");
  app.add_option("--rules", chosen.rule_files, "Also apply the rules in this file; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_flag("--list-passes", chosen.list_passes, "List the passes with their stages, and exit");
  text("--backend", "NAME", chosen.backend, "Also apply the decompositions of triton or mlir_dvm");
  app.add_flag("--fast-gelu", chosen.fast_gelu, "Let the back end use the sigmoid form of GELU");
  app.add_flag("--cann-compatible", chosen.cann_compatible, "Use CANN's guards, forms and passes, right or not");
  text("--conv-filter-rule", "fixed|cores", filter_rule, "The work threshold of the Conv3D filter pass");
  text("--report", "FILE", chosen.report, "Write the counts as JSON");
  text("--explain", "PASS", chosen.explain, "Show that pass's nearest misses");
  app.add_flag("--verify", chosen.verify, "Check each rewrite numerically");
  text("--max-rewrites", "N", max_rewrites, "Stop after N rewrites, for bisecting");
  text("--dot", "FILE", chosen.dot, "Draw the result for Graphviz, with the rewritten places marked");
  text("--dot-around", "NAME", chosen.dot_around, "Draw only the place of this node or value");
  text("--fusion-switch-file", "FILE", chosen.switch_file, "Switch passes on and off as GE does");
  text("--fusion-result", "FILE", chosen.fusion_result, "Write GE's fusion_result.json");
  app.add_flag("--level-1-dump", chosen.level_1_dump, "Take a GE dump as complete, even if it does not show that");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ExtrasError& stop) {
    return usage_error(stop.what() + suggested_option(app));
  } catch (const CLI::ParseError& stop) {
    if (stop.get_exit_code() != 0) return usage_error(stop.what());
    app.exit(stop);
    return exit_status::done;
  }

  if (const auto given = check_values(app); !given) return usage_error(given.error().message);
  if (app.count("INPUT") == 0 && !chosen.list_passes) return usage_error("no INPUT was given");
  for (const std::string& rule_file : chosen.rule_files) {
    if (rule_file.empty()) return usage_error("--rules needs a file name");
  }
  if (filter_rule && filter_rule != "fixed" && filter_rule != "cores") {
    return usage_error("--conv-filter-rule takes fixed or cores, not \"" + *filter_rule + '"');
  }
  chosen.filter_rule_by_cores = filter_rule == "cores";
  if (max_rewrites) {
    const char* const end = max_rewrites->data() + max_rewrites->size();
    const auto [stopped, problem] = std::from_chars(max_rewrites->data(), end, chosen.max_rewrites.emplace());
    if (problem != std::errc{} || stopped != end) {
      return usage_error("--max-rewrites takes a whole number from 0 up, not \"" + *max_rewrites + '"');
    }
  }
  if (passes) {
    chosen.passes = split_names(*passes);
    if (chosen.passes->empty()) return usage_error("--passes needs the names of passes, or none");
    if (*chosen.passes == std::vector<std::string>{"none"}) chosen.passes->clear();
  }
  if (const auto parsed = model.parse_into(chosen); !parsed) return usage_error(parsed.error().message);
  if (chosen.dot_around && !chosen.dot) return usage_error("--dot-around needs --dot");
  if (const auto distinct = check_files(chosen); !distinct) return usage_error(distinct.error().message);
  return chosen;
}

}  // namespace opt
