// dx, da = PReluGrad(g, x, w) => dx, u = PReluGradUpdate(g, x, w); da = PReluGradReduce(g, x, w, u)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::prelu_grad {

inline constexpr auto g = var<"g">;
inline constexpr auto w = var<"w">;
inline constexpr auto whole = named<"whole">(op<"PReluGrad">(g, x, w));
inline constexpr auto update = named<"update">(op<"PReluGradUpdate">(g, x, w));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("PReluGradFusionPass", stage::after_infer_shape, only_950,
      "Splits PReluGrad into PReluGradUpdate and PReluGradReduce");
  static constexpr auto rules = rule_on<"PReluGrad">(only_950, roots(whole, output<1>(whole)))
      .to(roots(update, op<"PReluGradReduce">(g, x, w, output<1>(update))));
};
// clang-format on

}  // namespace npufuse::detail::cann::prelu_grad
