// QuantBatchMatmulV4(x1, x2, bias, x1_scale, x2_scale, _, _, x2_offset)
// => QuantBatchMatmulV3(x1, x2, x2_scale, x2_offset, bias, x1_scale)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::quant_matmul_v4_to_v3 {

inline constexpr auto x1_scale = var<"x1_scale">;
inline constexpr auto x2_scale = var<"x2_scale">;
inline constexpr auto x2_offset = var<"x2_offset">;
inline constexpr auto y_scale = var<"y_scale">;
inline constexpr auto x1_offset = var<"x1_offset">;
inline constexpr auto y_offset = var<"y_offset">;
inline constexpr auto x2_table = var<"x2_table">;
inline constexpr auto y = named<"y">(
    Op<"QuantBatchMatmulV4">(x1, x2, optional(bias), optional(x1_scale), optional(x2_scale), optional(y_scale),
                             optional(x1_offset), optional(x2_offset), optional(y_offset), optional(x2_table)));

inline bool has_block_scales(const tensor_type& data, const tensor_type& scale) {
  return is(data, {i8}) && is(scale, {f32}) && rank_of(scale) == rank_of(data);
}

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("QuantBatchMatmulV4ToV3FusionPass",
      stage::compatible_inherited, any_soc,
      "Replaces QuantBatchMatmulV4 by QuantBatchMatmulV3");
  static constexpr auto rules = rule_on<"QuantBatchMatmulV4ToV3">(any_soc, y)
      .when("it is not one of the two forms that only V4 has", [](const auto& m) {
        return !(is(m.type(x1), {e4m3}) && is(m.type(x2), {e2m1, f32}) && is(m.type(y), {f16, bf16})) &&
               !(has_block_scales(m.type(x1), type_or(m, x1_scale)) &&
                 has_block_scales(m.type(x2), type_or(m, x2_scale)) && is(m.type(y), {bf16})); })
      .when("strict: there is an x2_scale, which V3 needs", strict([](const auto& m) { return m.has(x2_scale); }))
      .when("strict: V3 has all the operands and attributes that are set", strict([](const auto& m) {
        return !m.has(y_scale) && !m.has(x1_offset) && !m.has(y_offset) && !m.has(x2_table) &&
               op_at(m, y)["compute_type"] == -1; }))
      .to([](const auto& m, auto& b) {
        const auto old = op_at(m, y);
        repeat_mistake(b, !m.has(x2_scale));
        return b.op("QuantBatchMatmulV3",
                    {m[x1], m[x2], m.get(x2_scale), m.get(x2_offset), m.get(bias), m.get(x1_scale)},
                    old.tuned({"dtype", "transpose_x1", "transpose_x2"},
                              {{"group_size", old["group_size"] == -1 ? attribute(0) : old["group_size"]}}))
            .like(m[y]); });
};
// clang-format on

}  // namespace npufuse::detail::cann::quant_matmul_v4_to_v3
