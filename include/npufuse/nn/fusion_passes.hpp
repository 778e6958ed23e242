// The portable fusion passes. Add them after the clean-ups, which let them see through no-op nodes.
//
//   nf::pipeline<ir::graph> passes(ir::infer_types);
//   nn::add_cleanup_passes(passes);
//   nn::add_fusion_passes(passes);
#pragma once

#include <npufuse/nn/activations.hpp>
#include <npufuse/nn/attention.hpp>
#include <npufuse/nn/linear.hpp>
#include <npufuse/nn/norms.hpp>
#include <npufuse/nn/softmax.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::detail {

/// By default consumers are visited first, so that of two overlapping matches the larger one wins.
template <host_with_editing G, class Context>
void add_fusion(pipeline<G, Context>& passes, const char* name, const char* summary, const rule_source auto& set,
                direction order = direction::backward) {
  passes.add(make_pass<G, Context>({.name = name, .summary = summary, .order = order, .repeats = true}, set));
}

}  // namespace npufuse::detail

namespace npufuse::nn {

/// Adds a pass for each of the rules in norms.hpp, activations.hpp, softmax.hpp, attention.hpp and linear.hpp.
template <host_with_editing G, class Context>
void add_fusion_passes(pipeline<G, Context>& passes) {
  using npufuse::detail::add_fusion;
  add_fusion(passes, "LayerNormFusionPass", "Makes LayerNormalization", fuse_layer_norm);
  add_fusion(passes, "RMSNormFusionPass", "Makes RMSNormalization", fuse_rms_norm);
  add_fusion(passes, "GeluFusionPass", "Makes Gelu from its erf and tanh forms", fuse_gelu);
  add_fusion(passes, "SwishFusionPass", "Makes Swish (SiLU)", fuse_swish);
  add_fusion(passes, "HardSwishFusionPass", "Makes HardSwish", fuse_hard_swish);
  add_fusion(passes, "SoftmaxFusionPass", "Makes Softmax from exponentials and their sum", fuse_softmax);
  add_fusion(passes, "AttentionFusionPass", "Makes Attention from scaled dot-product attention", fuse_attention);
  add_fusion(passes, "MatMulBiasFusionPass", "Makes Gemm from a matrix product and a bias", fuse_matmul_bias);
  add_fusion(passes, "BatchNormFoldingPass", "Folds BatchNormalization into the Conv or Gemm before it",
             fold_batch_norm, direction::forward);
}

}  // namespace npufuse::nn
