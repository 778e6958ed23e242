// Joins the weights of several nodes into one, with a ConcatV2 that GE folds later.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann {

/// A term: whether the values of the list are constant by the time that GE folds constants.
constexpr auto are_weights(const pattern auto& weights) {
  return infix::made_by(weights, "Const", "Constant", "AscendWeightQuant", "QuantWeightRollBack",
                        "QuantBiasOptimization", "QuantBiasRollBack");
}

/// Whether they have one static type, which GE can fold.
template <host G>
bool can_join(const G& graph, std::span<const value_t<G>> weights) {
  return std::ranges::all_of(weights, [&](const value_t<G>& one) {
    const tensor_type type = graph_traits<G>::type_of(graph, one);
    return type == graph_traits<G>::type_of(graph, weights[0]) && type.static_shape() && is(type, {f32, f16, i8, i32});
  });
}

/// Absent if there are none.
template <host G>
operand<G> joined(builder<G>& b, std::span<const value_t<G>> weights, int axis) {
  std::vector<operand<G>> inputs(weights.begin(), weights.end());
  inputs.push_back(b.constant(tensor::scalar(i32, axis)));
  return weights.empty() ? b.absent() : b.op("ConcatV2", inputs, {{"N", weights.size()}});
}

}  // namespace npufuse::detail::cann
