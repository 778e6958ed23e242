// The shipped passes, compiled in groups so that two cores share the work and the tests can link them.
#pragma once

#include <string_view>

#include <npufuse/ascend/settings.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace opt {

using pipeline = npufuse::pipeline<npufuse::ir::graph, npufuse::ascend::settings>;

void add_cleanup_passes(pipeline& passes);
void add_fusion_passes(pipeline& passes);
/// The passes that CANN has. They need a SoC.
void add_cann_passes(pipeline& passes);
/// Our further passes for Ascend. They need a SoC too.
void add_ascend_passes(pipeline& passes);
void add_transfer_pass(pipeline& passes);
/// Fails for an unknown back end.
npufuse::result<> add_decomposition_pass(pipeline& passes, std::string_view backend, bool fast_gelu);

}  // namespace opt
