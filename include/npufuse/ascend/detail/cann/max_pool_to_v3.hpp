// MaxPool(x) => MaxPoolV3(x; padding_mode = padding, data_format = the layout of x)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::max_pool_to_v3 {

inline constexpr auto y = named<"y">(Op<"ge::MaxPool">(x));

inline bool has_four_entries(const attribute& given) {
  return given.as_ints() != nullptr && given.as_ints()->size() == 4;
}

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("MaxPoolFusionPass", stage::compatible_inherited, mc62_or_950,
      "Replaces MaxPool by MaxPoolV3");
  static constexpr auto rules = rule_on<"MaxPoolV3">(mc62_or_950, y)
      .when("x is NCHW or NHWC, and its element type is CANN's", [](const auto& m) {
        return is_image_layout(layout_of(m.type(x))) && is(m.type(x), {f32, f16, bf16, i8, i16, i32, i64, u8, u16}); })
      .when("ksize and strides have four entries, and padding is SAME or VALID", [](const auto& m) {
        const auto old = op_at(m, y);
        return has_four_entries(old["ksize"]) && has_four_entries(old["strides"]) &&
               (old["padding"] == "SAME" || old["padding"] == "VALID"); })
      .when("strict: data_format is the layout of x", strict([](const auto& m) {
        return op_at(m, y)["data_format"] == layout_of(m.type(x)); }))
      .to([](const auto& m, auto& b) {
        const auto old = op_at(m, y);
        return b.op("MaxPoolV3", {m[x]}, old.with({"ksize", "strides"},
            {{"padding_mode", old["padding"]}, {"pads", integers(4)}, {"data_format", layout_of(m.type(x))}}))
            .like(m[y]); });
};
// clang-format on

}  // namespace npufuse::detail::cann::max_pool_to_v3
