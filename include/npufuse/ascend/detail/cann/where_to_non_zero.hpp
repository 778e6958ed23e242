// Where(x) => NonZero(x)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::where_to_non_zero {

inline constexpr soc_set socs{"the SoC is Ascend950 or MC62CM12A",
                              [](const soc& chip) { return is_one_of(chip, "Ascend950 MC62CM12A"); }};

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("WhereFusionPass", stage::compatible_inherited, socs,
      "Replaces Where by NonZero");
  static constexpr auto rules = rule_on<"NonZero">(socs, op<"ge::Where">(x))
      .when("x is a bool, or a number of at most 32 bits", [](const auto& m) {
        return is(m.type(x), {f32, f16, bf16, element_type::boolean, i8, u8, i16, u16, i32, u32}); })
      .to(op<"ge::NonZero">(x));
};
// clang-format on

}  // namespace npufuse::detail::cann::where_to_non_zero
