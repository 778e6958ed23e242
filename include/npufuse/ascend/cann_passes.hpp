// The passes that CANN has, under its names and in its stages.
//
//   nf::pipeline<ir::graph, ascend::settings> passes(ir::infer_types);
//   ascend::add_cann_passes(passes);
//   passes.run(graph, {.soc = *ascend::parse_soc("Ascend950")});
#pragma once

#include <npufuse/ascend/conv3d.hpp>
#include <npufuse/ascend/settings.hpp>
#include <npufuse/ascend/softmax_grad.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::ascend {

/// Adds the two softmax-gradient passes and the two Conv3D passes.
template <host_with_editing G>
void add_cann_passes(pipeline<G, settings>& passes) {
  passes.add(make_pass<G, settings>({.name = "SoftmaxGradExtFusionPass",
                                     .stage = stage::after_infer_shape,
                                     .summary = "Fuses (x2 * x1) * (grad - sum(grad * x1)) into SoftmaxGradExt",
                                     .repeats = true},
                                    softmax_grad::fuse_v1));
  passes.add(make_pass<G, settings>({.name = "SoftmaxGradExtV2FusionPass",
                                     .stage = stage::after_infer_shape,
                                     .summary = "Fuses the four orders of (x1 * (grad - sum(grad * x1))) * x2",
                                     .repeats = true},
                                    softmax_grad::fuse_v2));
  passes.add(make_pass<G, settings>({.name = "Conv3DBackpropInputToV2FusionPass",
                                     .stage = stage::compatible_inherited,
                                     .summary = "Turns Conv3DBackpropInput into its V2 op, plain or transposed"},
                                    conv3d_input_to_v2));
  passes.add(make_pass<G, settings>({.name = "Conv3DBackpropFilterToV2FusionPass",
                                     .stage = stage::compatible_inherited,
                                     .summary = "Turns Conv3DBackpropFilter into its V2 op, plain or transposed"},
                                    conv3d_filter_to_v2));
}

}  // namespace npufuse::ascend
