// A plain product of hifloat8, or on Ascend950 of int8 => QuantBatchMatmulV3(x1, x2, 1, _, bias)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::matmul_to_quant {

inline constexpr auto y =
    named<"y">(Op<"ge::MatMul", "MatMulV2", "MatMulV3", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3">(
        x1, x2, optional(bias), optional(offset_w)));

/// A uint64 scale holds a float32 in its low word.
inline constexpr std::int64_t bits_of_one = 0x3F800000;

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("ZZMatMulTOQBMMV3FusionPass", stage::compatible_inherited, any_soc,
      "Replaces a plain product of hifloat8 or int8 by QuantBatchMatmulV3");
  static constexpr auto rules = rule_on<"MatMulToQuantBatchMatmulV3">(any_soc, y)
      .when("x1 is hifloat8, or the product is int8 to int32 on Ascend950", [](const auto& m, const settings& target) {
        return (is(m.type(x1), {hif8}) && ge_number(m.type(y).element)) ||
               (only_950(m, target) && is(m.type(x1), {i8}) && is(m.type(x2), {i8}) && is(m.type(y), {i32})); })
      .when("strict: the operands have no zero points", strict([](const auto& m) {
        const attribute offset_x = op_at(m, y)["offset_x"];
        return !m.has(offset_w) && (offset_x.is_absent() || offset_x == 0); }))
      .to([](const auto& m, auto& b) {
        const auto old = op_at(m, y);
        const auto one = b.constant(tensor::from_integers(u64, {1}, {bits_of_one}));
        return b.op("QuantBatchMatmulV3", {m[x1], m[x2], one, b.absent(), m.get(bias)},
                    old.tuned({}, {{"dtype", *ge_number(m.type(y).element)},
                                   {"transpose_x1", old[transpose_flag(old.op(), 0)]},
                                   {"transpose_x2", old[transpose_flag(old.op(), 1)]}})).like(m[y]); });
};
// clang-format on

}  // namespace npufuse::detail::cann::matmul_to_quant
