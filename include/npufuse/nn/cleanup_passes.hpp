// The clean-up passes. Add them before the fusions.
//
//   nf::pipeline<ir::graph> passes(ir::infer_types);
//   nn::add_cleanup_passes(passes);
//   nn::add_fusion_passes(passes);
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>

#include <npufuse/nn/cleanups.hpp>
#include <npufuse/nn/constant_folding.hpp>
#include <npufuse/nn/dead_nodes.hpp>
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
    using function = report (*)(ir::graph&, std::optional<std::size_t>);
    const auto add_function = [&](const char* name, stage when, const char* summary, function run) {
      passes.add({{.name = name, .stage = when, .summary = summary, .repeats = true},
                  [run](G& g, const Context&, const rewrite_options<G>& options) -> result<report> {
                    return run(g, options.max_rewrites);
                  }});
    };
    add_function("ConstantFoldingPass", stage::after_infer_shape, "Computes small shape arithmetic ahead of time",
                 fold_constants);
    add_function("DeadNodeEliminationPass", stage::after_infer_shape, "Removes what no output depends on",
                 remove_dead_nodes);
    add_function("LateDeadNodeEliminationPass", stage::after_origin_graph_optimize,
                 "Removes what the later stages left unused", remove_dead_nodes);
  }
}

}  // namespace npufuse::nn
