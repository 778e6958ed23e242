// The shipped passes and the engine for `ir::graph`, already compiled. Link npufuse::compiled.
//
//   compiled::pipeline passes(compiled::infer_types);
//   compiled::add_fusion_passes(passes);
//   passes.add(make_pass<ir::graph, ascend::settings>({"MyPass"}, my_rule));   // only the rule is compiled here
#pragma once

#include <string_view>

#include <npufuse/ascend/detail/settings.hpp>
#include <npufuse/compiled/detail/engine.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/pass/decomposition_registry.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::compiled {

using pipeline = npufuse::pipeline<ir::graph, ascend::settings>;

/// `nn::add_cleanup_passes`.
void add_cleanup_passes(pipeline& passes);
/// `nn::add_simplification_passes`.
void add_simplification_passes(pipeline& passes);
/// `nn::add_folding_passes`.
void add_folding_passes(pipeline& passes);
/// `nn::add_fusion_passes`.
void add_fusion_passes(pipeline& passes);
/// `ascend::add_cann_passes`.
void add_cann_passes(pipeline& passes);
/// `ascend::add_all_cann_passes`.
void add_all_cann_passes(pipeline& passes);
/// `ascend::add_ascend_passes`.
void add_ascend_passes(pipeline& passes);
/// `ascend::add_transfer_pass`.
void add_transfer_pass(pipeline& passes);

/// `ascend::decompositions`; `fast_gelu` stands for `nn::gelu_accuracy::fast`.
decomposition_registry<ir::graph, ascend::settings> decompositions(bool fast_gelu = false);
/// Adds `ascend::decomposition_pass` with that back end's table. Fails for an unknown back end.
result<> add_decomposition_pass(pipeline& passes, std::string_view backend, bool fast_gelu = false);

}  // namespace npufuse::compiled
