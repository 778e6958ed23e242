#include "catalogue.hpp"

#include <algorithm>

#include <npufuse/core/detail/suggest.hpp>

#include "parts/ops.hpp"

namespace opt {

catalogue::catalogue() : passes_(infer_types) {
  // CANN's passes come first in their stage, so that they meet the graph as GE's would.
  add_cann_passes(passes_);
  claim(family::cann);
  add_cleanup_passes(passes_);
  add_fusion_passes(passes_);
  claim(family::portable);
  add_ascend_passes(passes_);
  claim(family::ascend);
  add_transfer_pass(passes_);
  claim(family::transfer);
}

void catalogue::claim(family owner) {
  for (const auto& pass : passes_.passes()) families_.try_emplace(pass.info.name, owner);
}

npufuse::result<catalogue> catalogue::make(const options& chosen) {
  catalogue made;
  // Without a back end the pass is only listed, so any will do.
  const auto added = add_decomposition_pass(made.passes_, chosen.backend.value_or("triton"), chosen.fast_gelu);
  if (!added) return added.error();
  made.claim(family::decomposition);

  std::vector<std::string> named = chosen.passes.value_or(std::vector<std::string>{});
  if (chosen.explain) named.push_back(*chosen.explain);
  for (const std::string& name : named) {
    if (!made.families_.contains(name)) {
      const std::string hint = npufuse::detail::did_you_mean(name, made.names());
      return npufuse::error{"there is no pass \"" + npufuse::printable(name) + '"' +
                            (hint.empty() ? "; see --list-passes" : hint)};
    }
    if (made.family_of(name) == family::decomposition && !chosen.backend)
      return npufuse::error{name + " needs --backend"};
  }
  return made;
}

std::vector<std::string> catalogue::names() const {
  std::vector<std::string> all;
  for (const auto& pass : passes_.passes()) all.push_back(pass.info.name);
  return all;
}

bool catalogue::needs_soc(const std::string& pass) const {
  return family_of(pass) == family::cann || family_of(pass) == family::ascend;
}

bool catalogue::is_selected(const std::string& pass, const options& chosen,
                            const npufuse::io::fusion_switches& switches) const {
  const family kind = family_of(pass);
  if (kind == family::decomposition) return chosen.backend.has_value();
  if (chosen.passes) return std::ranges::find(*chosen.passes, pass) != chosen.passes->end();
  const bool by_default = kind == family::cann || (kind != family::transfer && !chosen.cann_compatible);
  return (by_default || switches.passes.contains(pass)) && switches.enabled(pass);
}

}  // namespace opt
