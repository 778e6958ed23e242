// The shipped passes, compiled in groups so that two cores share the work and the tests can link them.
#pragma once

#include <string_view>

#include <npufuse/ascend/settings.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace opt {

using pass = npufuse::pass<npufuse::ir::graph, npufuse::ascend::settings>;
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

// The engine is the same for all passes, so it is compiled once, in engine.cpp.
namespace npufuse::detail {
extern template class transaction<ir::graph>;
extern template opt::pass pass_of_table(pass_info, std::shared_ptr<const void>, rule_table<ir::graph>);
extern template report run_rules(ir::graph&, const rule_table<ir::graph>&, const rewrite_options<ir::graph>&,
                                 const void*, const std::optional<ir::node>&);
extern template void explain_rules(ir::graph&, const rule_table<ir::graph>&, const void*, nearest_misses&);
}  // namespace npufuse::detail
