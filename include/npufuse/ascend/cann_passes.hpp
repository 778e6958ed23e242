// The passes that CANN has, under its names and in its stages.
//
//   nf::pipeline<ir::graph, ascend::settings> passes(ir::infer_types);
//   ascend::add_cann_passes(passes);
//   passes.run(graph, {.soc = *ascend::parse_soc("Ascend950")});
#pragma once

#include <npufuse/ascend/detail/cann_catalogue.hpp>
#include <npufuse/ascend/detail/pass_list.hpp>
#include <npufuse/ascend/settings.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::ascend {

/// A host that cannot update a node in place gets only the softmax-gradient and Conv3D passes.
template <host_with_editing G>
void add_cann_passes(pipeline<G, settings>& passes) {
  if constexpr (host_with_updates<G>) npufuse::detail::cann::catalogue::add_to(passes);
  npufuse::detail::add_family<npufuse::detail::pass_family::cann>(passes);
}

}  // namespace npufuse::ascend
