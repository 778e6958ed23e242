// The one list of the Ascend passes. The op set, the table of kernels, the pipelines and the driver are made from it.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <utility>

#include <npufuse/ascend/detail/pass_facts.hpp>
#include <npufuse/ascend/passes/add_norm.hpp>
#include <npufuse/ascend/passes/conv3d.hpp>
#include <npufuse/ascend/passes/resize_to_upsample.hpp>
#include <npufuse/ascend/passes/softmax_grad.hpp>
#include <npufuse/ascend/passes/transfer.hpp>
#include <npufuse/ascend/passes/upsample_grad.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::detail {

/// The passes of one family and stage run in this order.
using ascend_pass_list = std::tuple<
    // clang-format off
    transfer_pass,
    softmax_grad_pass,
    softmax_grad_v2_pass,
    conv3d_input_pass,
    conv3d_filter_pass,
    softmax_grad_any_order_pass,
    add_norm_pass,
    resize_to_upsample_pass,
    upsample_grad_pass
    // clang-format on
    >;

/// Calls `visit` with a value of each pass's type, for the places in the list from `First` up to `End`.
template <std::size_t First = 0, std::size_t End = std::tuple_size_v<ascend_pass_list>, std::move_constructible Visit>
void for_each_ascend_pass(Visit visit) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (visit(std::tuple_element_t<First + I, ascend_pass_list>{}), ...);
  }(std::make_index_sequence<End - First>{});
}

inline constexpr std::array ascend_pass_facts =
    std::apply([](ascend_pass auto... each) { return std::array{decltype(each)::facts...}; }, ascend_pass_list{});

/// Only the rules of that family are compiled.
template <pass_family Family, host_with_editing G>
void add_family(pipeline<G, ascend::settings>& passes) {
  for_each_ascend_pass([&]<ascend_pass Pass>(Pass) {
    if constexpr (Pass::facts.family == Family) passes.add(make_ascend_pass<G, Pass>());
  });
}

}  // namespace npufuse::detail
