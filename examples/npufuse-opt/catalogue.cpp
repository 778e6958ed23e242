#include "catalogue.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <npufuse/compiled/detail/ascend_passes.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/core/detail/suggest.hpp>

namespace opt {

namespace compiled = npufuse::compiled;

namespace {

/// The file's name without its extension, or else the first longer form that is not `taken`.
std::string pass_name_for(const std::filesystem::path& file, const std::vector<std::string>& taken) {
  const auto is_free = [&](const std::string& name) { return std::ranges::find(taken, name) == taken.end(); };
  for (const std::filesystem::path& form : {file.stem(), file.filename(), file}) {
    if (std::string name = npufuse::printable(form.string()); is_free(name)) return name;
  }
  for (int number = 2;; ++number) {
    if (std::string name = npufuse::printable(file.string()) + '#' + std::to_string(number); is_free(name)) return name;
  }
}

}  // namespace

family family_of(std::string_view pass) {
  using npufuse::detail::pass_family;
  const auto listed = npufuse::detail::compiled_pass_facts();
  const auto found = std::ranges::find(listed, pass, &npufuse::detail::pass_facts::name);
  if (found == listed.end()) return pass == "DecompositionPass" ? family::decomposition : family::portable;
  if (found->family == pass_family::cann) return family::cann;
  return found->family == pass_family::transfer ? family::transfer : family::ascend;
}

bool needs_soc(std::string_view pass) { return family_of(pass) == family::cann || family_of(pass) == family::ascend; }

bool ignores_switches(std::string_view pass) {
  return std::ranges::any_of(npufuse::detail::catalogue_facts(),
                             [&](const auto& facts) { return facts.name == pass && facts.ignores_switches; });
}

catalogue::catalogue() : passes_(compiled::infer_types) {
  // CANN's passes come first in their stage, so that they meet the graph as GE's would.
  compiled::add_all_cann_passes(passes_);
  compiled::add_cleanup_passes(passes_);
  add_for_onnx(compiled::add_simplification_passes);
  compiled::add_fusion_passes(passes_);
  compiled::add_ascend_passes(passes_);
  add_for_onnx(compiled::add_folding_passes);
  compiled::add_transfer_pass(passes_);
}

void catalogue::add_for_onnx(void (*add)(compiled::pipeline&)) {
  compiled::pipeline added;
  add(added);
  for (const auto& pass : added.passes()) {
    passes_.add(pass);
    onnx_passes_.push_back(pass.info.name);
  }
}

bool catalogue::is_for_onnx(const std::string& pass) const {
  return std::ranges::find(onnx_passes_, pass) != onnx_passes_.end();
}

bool catalogue::is_from_file(const std::string& pass) const {
  return std::ranges::find(file_passes_, pass, &file_pass::name) != file_passes_.end();
}

// Users write rules for the graph that they see, so these passes meet it before any clean-up. They repeat, and so also
// meet what the others make.
void catalogue::add_first(const std::vector<rule_file>& files) {
  std::vector<std::string> taken = names();
  const compiled::pipeline shipped = std::exchange(passes_, compiled::pipeline(compiled::infer_types));
  for (const rule_file& file : files) {
    const std::string name = taken.emplace_back(pass_name_for(file.path, taken));
    const std::string count = std::to_string(file.rules.size()) + (file.rules.size() == 1 ? " rule" : " rules");
    passes_.add(npufuse::make_pass<npufuse::ir::graph, npufuse::ascend::settings>(
        {.name = name,
         .summary = "Applies " + count + " from " + npufuse::printable(file.path),
         .order = npufuse::direction::backward,
         .repeats = true},
        file.rules));
    file_passes_.push_back({name, file.path});
  }
  for (const auto& pass : shipped.passes()) passes_.add(pass);
}

npufuse::result<catalogue> catalogue::make(const options& chosen, const std::vector<rule_file>& files) {
  catalogue made;
  // Without a back end the pass is only listed, so any will do.
  const auto added =
      compiled::add_decomposition_pass(made.passes_, chosen.backend.value_or("triton"), chosen.fast_gelu);
  if (!added) return added.error();
  made.add_first(files);

  std::vector<std::string> named = chosen.passes.value_or(std::vector<std::string>{});
  if (chosen.explain) named.push_back(*chosen.explain);
  const std::vector<std::string> known = made.names();
  for (const std::string& name : named) {
    if (std::ranges::find(known, made.pass_called(name)) == known.end()) {
      const std::string hint = npufuse::detail::did_you_mean(name, known);
      return npufuse::error{"there is no pass \"" + npufuse::printable(name) + '"' +
                            (hint.empty() ? "; see --list-passes" : hint) +
                            (files.empty() || !hint.empty() ? "" : ". A rule file is one pass, named as the file is")};
    }
    if (family_of(name) == family::decomposition && !chosen.backend) return npufuse::error{name + " needs --backend"};
  }
  return made;
}

std::vector<std::string> catalogue::names() const {
  std::vector<std::string> all;
  for (const auto& pass : passes_.passes()) all.push_back(pass.info.name);
  return all;
}

std::string catalogue::pass_called(const std::string& given) const {
  const std::vector<std::string> known = names();
  std::string name = npufuse::printable(given);
  if (std::ranges::find(known, name) != known.end()) return name;
  for (const file_pass& pass : file_passes_) {
    if (pass.path == given || std::filesystem::path(pass.path).filename() == given) return pass.name;
  }
  return name;
}

bool catalogue::is_selected(const std::string& pass, const options& chosen,
                            const npufuse::io::fusion_switches& switches) const {
  if (is_from_file(pass)) return true;
  const family kind = family_of(pass);
  if (kind == family::decomposition) return chosen.backend.has_value();
  if (chosen.passes) return std::ranges::find(*chosen.passes, pass) != chosen.passes->end();
  if (ignores_switches(pass)) return true;
  const bool by_default = kind == family::cann || (kind != family::transfer && !chosen.cann_compatible);
  return (by_default || switches.passes.contains(pass)) && switches.enabled(pass);
}

}  // namespace opt
