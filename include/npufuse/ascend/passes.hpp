// The Ascend passes that CANN lacks. They run in a later stage than its own, which so keep their matches.
//
//   ascend::add_cann_passes(passes);   // from cann_passes.hpp
//   ascend::add_ascend_passes(passes);
#pragma once

#include <npufuse/ascend/add_norm.hpp>
#include <npufuse/ascend/settings.hpp>
#include <npufuse/ascend/softmax_grad.hpp>
#include <npufuse/ascend/upsample.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::ascend {

/// Adds the passes for the softmax gradient in any order, a residual Add with its norm, and upsampling.
template <host_with_editing G>
void add_ascend_passes(pipeline<G, settings>& passes) {
  const auto add = [&](const char* name, const char* summary, const auto& rules) {
    passes.add(make_pass<G, settings>({name, stage::after_builtin_fusion_pass, summary}, rules));
  };
  add("SoftmaxGradExtAnyOrderFusionPass", "Fuses a softmax gradient in any order and grouping, or in PyTorch's form",
      softmax_grad::fuse_any_order);
  add("AddNormFusionPass", "Fuses a residual Add with the LayerNormalization or RMSNormalization that reads it",
      fuse_add_norm);
  add("ResizeToUpsampleNearestPass", "Turns a nearest Resize into UpsampleNearest where both read the same pixels",
      resize_to_upsample);
  add("UpsampleNearest2dGradFusionPass", "Fuses a Reshape and a sum over blocks of pixels into UpsampleNearest2dGrad",
      fuse_upsample_grad);
}

}  // namespace npufuse::ascend
