// All the passes that npufuse shares with CANN, under its names and in its stages.
//
//   nf::pipeline<ir::graph, ascend::settings> passes(ir::infer_types);
//   ascend::add_all_cann_passes(passes);
//   passes.run(graph, {.soc = *ascend::parse_soc("Ascend950")});
#pragma once

#include <npufuse/ascend/cann_passes.hpp>
#include <npufuse/ascend/detail/cann_catalogue.hpp>

namespace npufuse::ascend {

/// Adds the passes that work on GE's own ops, and those of `add_cann_passes`.
template <host_with_updates G>
void add_all_cann_passes(pipeline<G, settings>& passes) {
  npufuse::detail::cann::catalogue::add_to(passes);
  add_cann_passes(passes);
}

}  // namespace npufuse::ascend
