// GlobalAveragePool(x) => ReduceMean(x, [2 ... rank - 1]; keep_dims = true)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::global_average_pool {

inline constexpr auto y = named<"y">(op<"ge::GlobalAveragePool">(x));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("GlobalavgpoolPass", stage::compatible_inherited, any_soc,
      "Replaces GlobalAveragePool by ReduceMean");
  static constexpr auto rules = rule_on<"Globalavgpool">(any_soc, y)
      .when("x has rank 3, 4 or 5", [](const auto& m) { return rank_of(m.type(x)) >= 3 && rank_of(m.type(x)) <= 5; })
      .when("strict: the channels are not last", strict([](const auto& m) {
        return !layout_of(m.type(x)).ends_with('C'); }))
      .to([](const auto& m, auto& b) {
        integers axes{2, 3, 4};
        axes.resize(static_cast<std::size_t>(rank_of(m.type(x)) - 2));
        return b.op("ReduceMean", {m[x], int64_list(b, axes)}, {{"keepdims", true}, {"noop_with_empty_axes", true}})
            .like(m[y]); });
};
// clang-format on

}  // namespace npufuse::detail::cann::global_average_pool
