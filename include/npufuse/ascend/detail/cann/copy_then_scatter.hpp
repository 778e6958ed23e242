// Op(x, indices, v), which leaves x as it is => New(TensorMove(x), indices, v), which overwrites the copy
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::copy_then_scatter {

inline constexpr soc_set socs{"the SoC is not Ascend310",
                              [](const soc& chip) { return !is_one_of(chip, "Ascend310"); }};
inline constexpr auto v = var<"v">;

template <fixed_string New>
inline constexpr auto on_a_copy = op<New>(op<"TensorMove">(x), indices, v).with(attr<"use_locking"> == false);

// clang-format off
template <fixed_string Old, fixed_string New>
constexpr auto split(std::same_as<element_type> auto... more) {
  const auto data = [=](auto part) { return typed(part, f16, f32, bf16, i32, i8, u8, more...); };
  return rule_on<Old>(socs, op<Old>(data(x), typed(indices, i32, i64), data(v))).to(on_a_copy<New>);
}

struct add_pass {
  static constexpr pass_facts facts = cann_pass("AInplaceAddFusionPass", stage::compatible_inherited, socs,
      "Replaces InplaceAdd by TensorMove and ScatterAdd");
  static constexpr auto rules = split<"InplaceAdd", "ScatterAdd">();
};
struct sub_pass {
  static constexpr pass_facts facts = cann_pass("AInplaceSubFusionPass", stage::compatible_inherited, socs,
      "Replaces InplaceSub by TensorMove and ScatterSub");
  static constexpr auto rules = split<"InplaceSub", "ScatterSub">();
};
struct update_pass {
  static constexpr pass_facts facts = cann_pass("AInplaceUpdateFusionPass", stage::compatible_inherited, socs,
      "Replaces InplaceUpdate by TensorMove and ScatterUpdate");
  static constexpr auto rules = split<"InplaceUpdate", "ScatterUpdate">(i64, u32, u64, e5m2, e4m3, e8m0);
};

inline constexpr auto y = named<"y">(op<"TensorScatterAdd", "ScatterNonAliasingAdd">(x, indices, v));
struct tensor_add_pass {
  static constexpr pass_facts facts = cann_pass("TensorScatterAddFusionPass", stage::compatible_inherited, any_soc,
      "Replaces TensorScatterAdd and ScatterNonAliasingAdd by TensorMove and ScatterNdAdd");
  static constexpr auto rules = rule_on<"TensorScatterAdd">(any_soc, y)
      .when("Ascend950 keeps ScatterNonAliasingAdd", [](const auto& m, const settings& target) {
        return !only_950(m, target) || op_at(m, y).op() == "TensorScatterAdd"; })
      .to(on_a_copy<"ScatterNdAdd">);
};
// clang-format on

}  // namespace npufuse::detail::cann::copy_then_scatter
