// MatMul or MatMulV2 => MatMulV3, and BatchMatMul or BatchMatMulV2 => BatchMatMulV3
// An int8 operand beside a float one is first cast to that type, which the product then has too.
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::matmul_to_v3 {

inline constexpr soc_set socs{"the SoC has a bfloat16 bias table",
                              [](const soc& chip) { return has_ability(chip, ability::bf16_bias_table); }};
inline constexpr auto y = named<"y">(MM(x1, x2, optional(bias), optional(offset_w)));

/// The type of the float operand, if the other is int8.
inline std::optional<element_type> mixed_type(const tensor_type& left, const tensor_type& right) {
  if (is(left, {i8}) == is(right, {i8})) return std::nullopt;
  return is(left, {i8}) ? right.element : left.element;
}

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("MatMulToMatmulV3FusionPass", stage::compatible_inherited, socs,
      "Replaces the plain matrix products by MatMulV3 and BatchMatMulV3");
  static constexpr auto rules = rule_on<"MatMulV3">(socs, y)
      .when("the operands are float16, bfloat16, float32 or int8", [](const auto& m) {
        return is(m.type(x1), {f16, bf16, f32, i8}) && is(m.type(x2), {f16, bf16, f32, i8}); })
      .when("strict: the result keeps its type", strict([](const auto& m) {
        return is(m.type(y), {mixed_type(m.type(x1), m.type(x2)).value_or(m.type(y).element)}); }))
      .to([](const auto& m, auto& b) {
        const auto mixed = mixed_type(m.type(x1), m.type(x2));
        const auto side = [&](auto v) {
          return mixed && is(m.type(v), {i8}) ? cast_to(b, b.use(v), *mixed) : b.use(v); };
        const auto old = op_at(m, y);
        const bool is_batched = old.op().starts_with("Batch");
        const std::int64_t mode = old["_op_impl_mode_enum"].as_int().value_or(0);
        const auto own =
            is_batched ? named_attribute{"enable_hf32", (mode & 0x40) != 0} : named_attribute{"opImplMode", mode};
        const auto made = b.op(is_batched ? "BatchMatMulV3" : "MatMulV3",
            {side(m[x1]), side(m[x2]), m.get(bias), m.get(offset_w)},
            old.tuned({transpose_flag(old.op(), 0), transpose_flag(old.op(), 1), "offset_x"}, {own}));
        tensor_type type = m.type(y);
        if (!mixed || is(type, {*mixed, element_type::unknown})) return made.like(m[y]);
        const element_type expected = std::exchange(type.element, *mixed);  // by the readers
        return cast_to(b, made.typed(type), expected); });
};
// clang-format on

}  // namespace npufuse::detail::cann::matmul_to_v3
