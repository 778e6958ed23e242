// The list of CANN's passes that work on GE's own ops. It is apart from pass_list.hpp, which more headers include,
// because its rules take long to parse.
#pragma once

#include <array>

#include <npufuse/ascend/detail/cann/add_rms_norm_quant.hpp>
#include <npufuse/ascend/detail/cann/cast_like.hpp>
#include <npufuse/ascend/detail/cann/conv_to_v2.hpp>
#include <npufuse/ascend/detail/cann/copy_then_scatter.hpp>
#include <npufuse/ascend/detail/cann/depthwise_to_conv.hpp>
#include <npufuse/ascend/detail/cann/gather_to_v2.hpp>
#include <npufuse/ascend/detail/cann/gemm_to_matmul.hpp>
#include <npufuse/ascend/detail/cann/global_average_pool.hpp>
#include <npufuse/ascend/detail/cann/int4_cache_update.hpp>
#include <npufuse/ascend/detail/cann/layer_norm_broadcast.hpp>
#include <npufuse/ascend/detail/cann/matmul_bias.hpp>
#include <npufuse/ascend/detail/cann/matmul_to_quant.hpp>
#include <npufuse/ascend/detail/cann/matmul_to_v3.hpp>
#include <npufuse/ascend/detail/cann/matmul_unsqueeze.hpp>
#include <npufuse/ascend/detail/cann/max_pool_to_v3.hpp>
#include <npufuse/ascend/detail/cann/mean_with_cast.hpp>
#include <npufuse/ascend/detail/cann/multi_add_rms_norm_quant.hpp>
#include <npufuse/ascend/detail/cann/permute_to_transpose.hpp>
#include <npufuse/ascend/detail/cann/prelu_grad.hpp>
#include <npufuse/ascend/detail/cann/quant_matmul_transpose.hpp>
#include <npufuse/ascend/detail/cann/quant_matmul_transpose_limit.hpp>
#include <npufuse/ascend/detail/cann/quant_matmul_v4_to_v3.hpp>
#include <npufuse/ascend/detail/cann/quant_matmul_v4_transpose.hpp>
#include <npufuse/ascend/detail/cann/quant_scatter.hpp>
#include <npufuse/ascend/detail/cann/rotary_tensor_move.hpp>
#include <npufuse/ascend/detail/cann/split_conv_concat.hpp>
#include <npufuse/ascend/detail/cann/weight_quant_transpose.hpp>
#include <npufuse/ascend/detail/cann/where_to_non_zero.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::detail::cann {

template <ascend_pass... Passes>
struct pass_list {
  static constexpr std::array facts{Passes::facts...};

  template <host_with_updates G>
  static void add_to(pipeline<G, settings>& passes) {
    (passes.add(make_ascend_pass<G, Passes>()), ...);
  }
};

/// Within `AfterInferShape` they run by name, as in GE. Within `CompatibleInherited`, later passes consume what earlier
/// ones make, up to MaxPoolFusionPass.
using catalogue = pass_list<
    // clang-format off
    split_conv_concat::pass,
    add_rms_norm_quant::pass,
    quant_scatter::pass,
    cast_like::pass,
    int4_cache_update::pass,
    layer_norm_broadcast::pass,
    multi_add_rms_norm_quant::pass,
    prelu_grad::pass,
    permute_to_transpose::pass,
    gemm_to_matmul::pass,
    matmul_unsqueeze::pass,
    matmul_bias::pass,
    quant_matmul_v4_to_v3::pass,
    quant_matmul_transpose::pass,
    quant_matmul_transpose_limit::pass,
    weight_quant_transpose::pass,
    weight_quant_transpose::nz_pass,
    quant_matmul_v4_transpose::pass,
    matmul_to_quant::pass,
    matmul_to_v3::pass,
    depthwise_to_conv::pass,
    conv_to_v2::pass,
    max_pool_to_v3::pass,
    mean_with_cast::pass,
    global_average_pool::pass,
    gather_to_v2::pass,
    where_to_non_zero::pass,
    copy_then_scatter::add_pass,
    copy_then_scatter::sub_pass,
    copy_then_scatter::update_pass,
    copy_then_scatter::tensor_add_pass,
    rotary_tensor_move::pass
    // clang-format on
    >;

}  // namespace npufuse::detail::cann
