// Scatter(cache, indices, AscendQuantV2(x, scale, offset)) => QuantUpdateScatter(cache, indices, x, scale, offset)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::quant_scatter {

inline constexpr auto cache = var<"cache">;
inline constexpr auto scale = var<"scale">;
inline constexpr auto offset = var<"offset">;
inline constexpr auto axis = attr<"axis">;
inline constexpr auto quant_axis = attr<"axis", "quant_axis">;
inline constexpr auto q =
    named<"q">(op<"AscendQuantV2">(x, scale, optional(offset))
                   .with(attr<"sqrt_mode"> == false, attr<"round_mode"> == "round", quant_axis, waive<"dst_type">));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("AscendQuantV2ScatterFusionPass", stage::after_infer_shape, only_950,
      "Fuses AscendQuantV2 with the Scatter that stores its result");
  static constexpr auto rules = rule_on<"QuantUpdateScatter">(only_950,
          op<"ge::Scatter">(cache, indices, q).with(attr<"reduce"> == "update", axis))
      .when("the element types are CANN's", [](const auto& m) {
        return is(m.type(x), {f16, bf16}) && is(m.type(scale), {bf16, f32}) &&
               is(type_or(m, offset, {i32}), {bf16, i32}) && is(m.type(q), {i8, hif8, e5m2, e4m3}); })
      .when("the Scatter's axis is neither 0 nor -1", [](const auto& m) { return m[axis] != 0 && m[axis] != -1; })
      .when("strict: the scales run along the last dim", strict([](const auto& m) {
        const auto scales = m.type(scale).static_shape();
        return names_axis(m[quant_axis], m.type(x), -1) && scales &&
               element_count(*scales) == dim_at(m.type(x), -1).size(); }))
      .when("strict: the Scatter's axis is neither the first nor the last", strict([](const auto& m) {
        return !names_axis(m[axis], m.type(x), 0) && !names_axis(m[axis], m.type(x), -1); }))
      .when("strict: all is bfloat16, or float16 with float32 scales and int32 offsets", strict([](const auto& m) {
        const bool is_half = is(m.type(x), {f16});
        return is(m.type(scale), {is_half ? f32 : bf16}) &&
               (!m.has(offset) || is(type_or(m, offset), {is_half ? i32 : bf16})); }))
      .to([](const auto& m, auto& b) {
        return b.op("QuantUpdateScatter", {m[cache], m[indices], m[x], m[scale], m.get(offset)},
                    {{"reduce", "update"}, {"axis", m[axis]}, {"quant_axis", -1}, {"reciprocal_scale", true},
                     {"round_mode", is(m.type(q), {hif8}) ? "round" : "rint"}}); });
};
// clang-format on

}  // namespace npufuse::detail::cann::quant_scatter
