// The decomposition tables of torch_npu's back ends `triton` and `mlir_dvm`, under PyTorch's op names.
//
//   const auto table = ascend::decompositions<ir::graph>().table_for("mlir_dvm");
//   if (table) passes.add(ascend::decomposition_pass(*table));
#pragma once

#include <npufuse/nn/decompositions.hpp>
#include <npufuse/nn/decompositions_batch_norm.hpp>
#include <npufuse/pass/decomposition_registry.hpp>

namespace npufuse::ascend {

/// Its `base` is empty, for a host to fill. Only ops that have a rule here are listed, among the removals too.
template <host_with_editing G, class Context = npufuse::detail::no_context>
decomposition_registry<G, Context> decompositions(nn::gelu_accuracy accuracy = nn::gelu_accuracy::exact) {
  decomposition_registry<G, Context> registry;
  registry.shared.set("expm1", nn::decompose_expm1);

  auto& triton = registry.backends["triton"];
  triton.removals = {"gelu"};
  triton.additions.set("erfc", nn::decompose_erfc);
  if (accuracy == nn::gelu_accuracy::fast) triton.additions.set("gelu", nn::decompose_gelu(accuracy));

  auto& mlir_dvm = registry.backends["mlir_dvm"];
  mlir_dvm.removals = {"gelu.default", "gelu_backward.default", "_softmax_backward_data.default",
                       "convolution_backward", "expm1"};
  mlir_dvm.additions.set("batch_norm", nn::decompose_batch_norm)
      .set("convolution_backward", nn::decompose_convolution_backward)
      .set("_softmax_backward_data", nn::decompose_softmax_grad)
      .set("gelu", nn::decompose_gelu(accuracy))
      .set("gelu_backward", nn::decompose_gelu_grad(accuracy))
      .set("erf", nn::decompose_erf);
  return registry;
}

/// It runs in the last stage, so that no fusion can put together again what it takes apart.
template <host_with_editing G, class Context>
pass<G, Context> decomposition_pass(const decomposition_table<G, Context>& table) {
  return table.as_pass({"DecompositionPass", stage::after_origin_graph_optimize,
                        "Replaces ops by simpler ones, as the back end's table says"});
}

}  // namespace npufuse::ascend
