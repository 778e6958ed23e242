// Gather(x, indices) => GatherV2(x, indices, axis = batch_dims)
// CANN writes the axis 0, which is wrong with batch dims.
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::gather_to_v2 {

inline constexpr auto y = named<"y">(Op<"ge::Gather">(x, indices));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("GatherToGatherV2FusionPass", stage::compatible_inherited, mc62_or_950,
      "Replaces Gather by GatherV2");
  static constexpr auto rules = rule_on<"GatherV2">(mc62_or_950, y).to([](const auto& m, auto& b) {
    const auto old = op_at(m, y);
    std::int64_t axis = old["batch_dims"].as_int().value_or(0);
    if (axis < 0) axis += rank_of(m.type(indices));
    if (axis < 0) return b.decline("the number of batch dims is known");
    return b.op("GatherV2", {m[x], m[indices], b.constant(tensor::scalar(i64, axis))},
                old.with({"batch_dims", "is_preprocessed", "negative_index_support"})); });
};
// clang-format on

}  // namespace npufuse::detail::cann::gather_to_v2
