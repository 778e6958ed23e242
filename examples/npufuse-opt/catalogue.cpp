#include "catalogue.hpp"

#include <algorithm>

#include <npufuse/compiled/detail/ascend_passes.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/core/detail/suggest.hpp>

namespace opt {

namespace compiled = npufuse::compiled;

family family_of(std::string_view pass) {
  using npufuse::detail::pass_family;
  const auto listed = npufuse::detail::compiled_pass_facts();
  const auto found = std::ranges::find(listed, pass, &npufuse::detail::pass_facts::name);
  if (found == listed.end()) return pass == "DecompositionPass" ? family::decomposition : family::portable;
  if (found->family == pass_family::cann) return family::cann;
  return found->family == pass_family::transfer ? family::transfer : family::ascend;
}

bool needs_soc(std::string_view pass) { return family_of(pass) == family::cann || family_of(pass) == family::ascend; }

catalogue::catalogue() : passes_(compiled::infer_types) {
  // CANN's passes come first in their stage, so that they meet the graph as GE's would.
  compiled::add_cann_passes(passes_);
  compiled::add_cleanup_passes(passes_);
  compiled::add_fusion_passes(passes_);
  compiled::add_ascend_passes(passes_);
  compiled::add_transfer_pass(passes_);
}

npufuse::result<catalogue> catalogue::make(const options& chosen) {
  catalogue made;
  // Without a back end the pass is only listed, so any will do.
  const auto added =
      compiled::add_decomposition_pass(made.passes_, chosen.backend.value_or("triton"), chosen.fast_gelu);
  if (!added) return added.error();

  std::vector<std::string> named = chosen.passes.value_or(std::vector<std::string>{});
  if (chosen.explain) named.push_back(*chosen.explain);
  const std::vector<std::string> known = made.names();
  for (const std::string& name : named) {
    if (std::ranges::find(known, name) == known.end()) {
      const std::string hint = npufuse::detail::did_you_mean(name, known);
      return npufuse::error{"there is no pass \"" + npufuse::printable(name) + '"' +
                            (hint.empty() ? "; see --list-passes" : hint)};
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

bool is_selected(const std::string& pass, const options& chosen, const npufuse::io::fusion_switches& switches) {
  const family kind = family_of(pass);
  if (kind == family::decomposition) return chosen.backend.has_value();
  if (chosen.passes) return std::ranges::find(*chosen.passes, pass) != chosen.passes->end();
  const bool by_default = kind == family::cann || (kind != family::transfer && !chosen.cann_compatible);
  return (by_default || switches.passes.contains(pass)) && switches.enabled(pass);
}

}  // namespace opt
