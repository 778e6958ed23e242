// CANN's passes for the softmax gradient and the Conv3D gradients, under its names and in its stages.
// all_cann_passes.hpp has its other passes too, and takes longer to compile.
//
//   nf::pipeline<ir::graph, ascend::settings> passes(ir::infer_types);
//   ascend::add_cann_passes(passes);
//   passes.run(graph, {.soc = *ascend::parse_soc("Ascend950")});
#pragma once

#include <npufuse/ascend/detail/pass_list.hpp>
#include <npufuse/ascend/settings.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::ascend {

/// Adds the two softmax-gradient passes and the two Conv3D passes.
template <host_with_editing G>
void add_cann_passes(pipeline<G, settings>& passes) {
  npufuse::detail::add_family<npufuse::detail::pass_family::cann>(passes);
}

}  // namespace npufuse::ascend
