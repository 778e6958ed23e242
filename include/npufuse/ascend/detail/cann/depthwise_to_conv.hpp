// DepthwiseConv2D(x, filter, bias) => Conv2D(x, filter, bias; groups = the channels of x)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::depthwise_to_conv {

inline constexpr auto filter = var<"filter">;
inline constexpr auto y = named<"y">(Op<"DepthwiseConv2D">(x, filter, optional(bias), optional(offset_w)));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("DepthwiseToConv2dFusionPass", stage::compatible_inherited, any_soc,
      "Replaces DepthwiseConv2D by a Conv2D with one group for each channel");
  static constexpr auto rules = rule_on<"DepthwiseToConv2d">(any_soc, y)
      .when("the SoC is Ascend950, or x has a dynamic shape", [](const auto& m, const settings& target) {
        return only_950(m, target) || !m.type(x).static_shape(); })
      .when("x is NCHW or NHWC, with known channels", [](const auto& m) {
        return is_image_layout(layout_of(m.type(x))) && dim_called(m.type(x), 'C').is_static(); })
      .when("strict: the filter's C dim is 1, and there is no offset_w", strict([](const auto& m) {
        return dim_called(m.type(filter), 'C') == 1 && !m.has(offset_w); }))
      .to([](const auto& m, auto& b) {
        return b.op("Conv2D", {m[x], m[filter], m.get(bias)},
                    op_at(m, y).tuned({"strides", "pads", "dilations", "data_format", "offset_x",
                                       "padding", "auto_pad"},
                                      {{"groups", dim_called(m.type(x), 'C').size()}})).like(m[y]); });
};
// clang-format on

}  // namespace npufuse::detail::cann::depthwise_to_conv
