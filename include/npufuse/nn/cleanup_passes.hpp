// The clean-up passes. Add them before the fusions.
//
//   nf::pipeline<ir::graph> passes(ir::infer_types);
//   nn::add_cleanup_passes(passes);
//   nn::add_fusion_passes(passes);
#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include <npufuse/nn/cleanups.hpp>
#include <npufuse/nn/constant_folding.hpp>
#include <npufuse/nn/dead_nodes.hpp>
#include <npufuse/nn/detail/function_pass.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::nn {

/// Constant folding and the removal of dead nodes are for the built-in graph; other hosts have their own.
template <host_with_editing G, class Context>
void add_cleanup_passes(pipeline<G, Context>& passes) {
  const auto add = [&](const char* name, const char* summary, const auto& set) {
    passes.add(make_pass<G, Context>({.name = name, .summary = summary, .repeats = true}, set));
  };
  add("IdentityEliminationPass", "Removes Identity, and Dropout that is not training", eliminate_identities);
  add("CastEliminationPass", "Removes Casts that change nothing, and merges lossless chains", eliminate_casts);
  add("TransposeEliminationPass", "Merges chains of Transposes, and removes those that move nothing",
      eliminate_transposes);
  add("ReshapeEliminationPass", "Merges chains of Reshapes, and removes those that change nothing", eliminate_reshapes);
  if constexpr (std::same_as<G, ir::graph>) {
    using detail::function_pass;
    auto folding = function_pass<Context>(
        "ConstantFoldingPass", "Computes what follows from constants, unless the file would grow much", fold_constants);
    folding.explain = [](G& g, const Context&, std::size_t most) {
      return npufuse::detail::folding_limits_met(g, most);
    };
    passes.add(std::move(folding));
    passes.add(
        function_pass<Context>("DeadNodeEliminationPass", "Removes what no output depends on", remove_dead_nodes));
    passes.add(function_pass<Context>("LateDeadNodeEliminationPass", "Removes what the later stages left unused",
                                      remove_dead_nodes, stage::after_origin_graph_optimize));
  }
}

}  // namespace npufuse::nn
