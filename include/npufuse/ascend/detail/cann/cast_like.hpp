// CastLike(x, model) => Cast(x; dst_type = the type of model)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::cast_like {

inline constexpr auto model = var<"model">;

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("CastlikeFusionPass", stage::after_infer_shape, only_950,
      "Replaces CastLike by Cast", {.erases_unread = true});
  static constexpr auto rules = rule_on<"Castlike">(only_950, op<"ge::CastLike">(x, model))
      .when("strict: the type is known", strict([](const auto& m) {
        return ge_number(m.type(model).element).has_value(); }))
      .to([](const auto& m, auto& b) { return cast_to(b, b.use(m[x]), m.type(model).element); });
};
// clang-format on

}  // namespace npufuse::detail::cann::cast_like
