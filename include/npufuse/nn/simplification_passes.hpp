// The passes that make a model smaller and faster without making new kinds of ops, for the built-in graph.
//
//   nn::add_cleanup_passes(passes);
//   nn::add_simplification_passes(passes);
//   nn::add_fusion_passes(passes);
//   nn::add_folding_passes(passes);
#pragma once

#include <npufuse/nn/detail/function_pass.hpp>
#include <npufuse/nn/linear_folds.hpp>
#include <npufuse/nn/no_ops.hpp>
#include <npufuse/nn/repeated_nodes.hpp>
#include <npufuse/nn/shape_simplification.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::nn {

/// Add these before the fusions, from which they clear away what would hide a pattern.
template <class Context>
void add_simplification_passes(pipeline<ir::graph, Context>& passes) {
  passes.add(make_pass<ir::graph, Context>({.name = "NoOpEliminationPass",
                                            .summary = "Removes Slices, Pads and arithmetic that change nothing",
                                            .repeats = true},
                                           eliminate_no_ops));
  passes.add(detail::function_pass<Context>(
      "ShapeSimplificationPass", "Gives Reshapes constant shapes, and computes equal dims once", simplify_shapes));
}

/// Add these after the fusions, since they take nodes that a fusion could have had.
template <class Context>
void add_folding_passes(pipeline<ir::graph, Context>& passes) {
  passes.add(
      make_pass<ir::graph, Context>({.name = "LinearFoldingPass",
                                     .summary = "Folds constant scales, shifts and Pads into Conv, Gemm and MatMul",
                                     .repeats = true},
                                    fold_into_layers));
  passes.add(detail::function_pass<Context>("RepeatedNodeEliminationPass",
                                            "Computes equal nodes with equal inputs once", merge_repeated_nodes));
}

}  // namespace npufuse::nn
