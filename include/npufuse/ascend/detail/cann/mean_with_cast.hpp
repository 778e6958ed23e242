// ReduceMeanWithCast(x, axes) => ReduceMean(Cast(x; dtype), axes), with no Cast if dtype is undefined
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::mean_with_cast {

inline constexpr auto axes = var<"axes">;
inline constexpr auto y = named<"y">(Op<"ReduceMeanWithCast">(x, axes));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("ReduceMeanWithCastFusionPass", stage::compatible_inherited, any_soc,
      "Replaces ReduceMeanWithCast by Cast and ReduceMean");
  static constexpr auto rules = rule_on<"ReduceMeanWithCast">(any_soc, y).to([](const auto& m, auto& b) {
    const auto old = op_at(m, y);
    const auto data =
        old["dtype"] == ge_undefined_type ? b.use(m[x]) : b.op("ge::Cast", {m[x]}, {{"dst_type", old["dtype"]}});
    return b.op("ReduceMean", {data, m[axes]},
                old.with({"noop_with_empty_axes"}, {{"keepdims", old["keep_dims"]}})); });
};
// clang-format on

}  // namespace npufuse::detail::cann::mean_with_cast
