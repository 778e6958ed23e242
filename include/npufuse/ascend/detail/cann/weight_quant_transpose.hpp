// WeightQuantBatchMatmulV2 reads v for an x or a weight that is Transpose(v), with that side's flag inverted. The
// weight's scale and offset turn with it. Each side is one rewrite.
#pragma once

#include <npufuse/ascend/detail/transposed_operands.hpp>

namespace npufuse::detail::cann::weight_quant_transpose {

inline constexpr soc_set without_fixpipe{"the SoC lacks fixpipe",
                                         [](const soc& chip) { return !has_ability(chip, ability::fixpipe); }};
inline constexpr auto scale = var<"scale">;
inline constexpr auto offset = var<"offset">;
inline constexpr auto turned_scale = named<"turned scale">(Turn);
inline constexpr auto turned_offset = named<"turned offset">(Turn);
constexpr auto Product(pattern auto... first_four) {
  return Op<"WeightQuantBatchMatmulV2">(first_four..., optional(any), optional(any), optional(any));
}
inline constexpr auto y =
    named<"y">(either(Product(x, transposed, maybe(turned_scale, scale), optional(maybe(turned_offset, offset))),
                      Product(transposed, x2, scale, optional(offset))));

// clang-format off
constexpr auto bypass(const soc_set& socs) {
  return rule_on<"WeightQuantBatchMatmulV2Transpose">(socs, y)
      .when("x and the weight are matrices, and the element types are CANN's", [](const auto& m) {
        const tensor_type data = op_at(m, y).type(0), weight = op_at(m, y).type(1);
        return is(data, {f16, bf16}) && is(weight, {i4, i8, i32, f32, e2m1, e4m3, hif8}) &&
               is(m.type(y), {f16, bf16, i8}) && rank_of(data) == 2 && rank_of(weight) == 2; })
      .when("a transposed weight's scale and offset have no Reshape but a simple one", [](const auto& m) {
        return !is_made_by(m.graph(), op_at(m, y).input(1), {"ge::Transpose", "TransposeD"}) ||
               (scale_in(m, scale, turned_scale).has_no_other_reshape(true) &&
                scale_in(m, offset, turned_offset).has_no_other_reshape(true)); })
      .when("strict: the permutation is [1,0]", strict([](const auto& m) {
        return only_swaps(m.graph(), m[transposed]); }))
      .when("strict: the scale and the offset turn with the weight", strict([](const auto& m) {
        return !m.has(x) || (scale_in(m, scale, turned_scale).follows_weight() &&
                             scale_in(m, offset, turned_offset).follows_weight()); }))
      .keep_escaping()
      .to([](const auto& m, auto& b) {
        const char* const flag = m.has(x) ? "transpose_weight" : "transpose_x";
        return b.update({{m.has(x) ? 1 : 0, m[source]}, {2, m[scale]}, {3, m.get(offset)}},
                        {{flag, inverted(op_at(m, y)[flag])}}); });
}

struct pass {
  static constexpr pass_facts facts = cann_pass("WeightQuantBatchMatmulV2TransposeFusionPass",
      stage::compatible_inherited, with_fixpipe, "Folds Transposes into the flags of WeightQuantBatchMatmulV2");
  static constexpr auto rules = bypass(with_fixpipe);
};
struct nz_pass {
  static constexpr pass_facts facts = cann_pass("WeightQuantBatchMatmulV2TransposeNZFusionPass",
      stage::compatible_inherited, without_fixpipe, "Folds Transposes into WeightQuantBatchMatmulV2, without fixpipe");
  static constexpr auto rules = bypass(without_fixpipe);
};
// clang-format on

}  // namespace npufuse::detail::cann::weight_quant_transpose
