// Conv2D(x, filter, bias) => Conv2DV2(x, filter, bias; pad_mode, enable_hf32)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::conv_to_v2 {

inline constexpr auto filter = var<"filter">;
inline constexpr auto y = named<"y">(Op<"Conv2D">(x, filter, optional(bias), optional(offset_w)));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("Conv2dToConv2dV2FusionPass", stage::compatible_inherited, only_950,
      "Replaces Conv2D by Conv2DV2");
  static constexpr auto rules = rule_on<"Conv2dToConv2dV2">(only_950, y)
      .when("all is of one float type, or hifloat8 with a float32 bias", [](const auto& m) {
        const element_type data = m.type(x).element;
        return is(data, {f32, f16, bf16, hif8}) && is(m.type(filter), {data}) && is(m.type(y), {data}) &&
               (!m.has(bias) || is(type_or(m, bias), {data == hif8 ? f32 : data})); })
      .when("strict: there is no offset_w", strict([](const auto& m) { return !m.has(offset_w); }))
      .to([](const auto& m, auto& b) {
        const auto old = op_at(m, y);
        const attribute mode = old["_op_impl_mode_enum"];
        return b.op("Conv2DV2", {m[x], m[filter], m.get(bias)},
                    old.tuned({"strides", "pads", "dilations", "groups", "data_format", "offset_x"},
                              {{"pad_mode", ge_pad_mode(old["padding"], old["auto_pad"])},
                               {"enable_hf32", is(m.type(x), {f32}) && (mode == 1 || mode == 2 || mode == 0x40)},
                               {"_op_impl_mode_enum", 1}})).like(m[y]); });
};
// clang-format on

}  // namespace npufuse::detail::cann::conv_to_v2
