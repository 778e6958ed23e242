// LayerNorm(x, BroadcastTo(gamma, shape), BroadcastTo(beta, shape)) => LayerNorm(x, gamma, beta)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::layer_norm_broadcast {

using namespace infix;
using infix::operator==;  // which the one in `detail` would hide

inline constexpr auto beta = var<"beta">;
inline constexpr auto sizes = var<"sizes">;
inline constexpr auto axis = attr<"begin_norm_axis">;
inline constexpr auto BroadcastTo = op<"BroadcastTo">;

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("LayerNormRemoveBroadcastFusionPass", stage::after_infer_shape,
      mc62_or_950, "Removes the BroadcastTo nodes from a LayerNorm's gamma and beta", {.erases_unread = true});
  static constexpr auto rules = rule_on<"LayerNormRemoveBroadcast">(mc62_or_950,
          op<"LayerNorm">(x, BroadcastTo(gamma, sizes), BroadcastTo(beta, sizes)).with(axis))
      .when("x is static, and gamma and beta have one type and its last dims", [](const auto& m) {
        const auto data = m.type(x).static_shape();
        const auto row = m.type(gamma).static_shape();
        return data && row && !row->empty() && row->size() <= data->size() &&
               std::equal(row->rbegin(), row->rend(), data->rbegin()) && m.type(beta).static_shape() == row &&
               is(m.type(beta), {m.type(gamma).element}); })
      .when(axis == rank(x) - rank(gamma) || axis == -rank(gamma))
      .update(input<1> = gamma, input<2> = beta, axis = rank(x) - rank(gamma),
              attr<"begin_params_axis"> = rank(x) - rank(gamma));
};
// clang-format on

}  // namespace npufuse::detail::cann::layer_norm_broadcast
