// QuantBatchMatmulV4 reads v for an x2 that is Transpose(v), with `transpose_x2` inverted; its scale turns with it.
// The nodes that computed the shape for a Reshape of the scale go too, unless others read them.
#pragma once

#include <npufuse/ascend/detail/transposed_operands.hpp>

namespace npufuse::detail::cann::quant_matmul_v4_transpose {

using namespace infix;

inline constexpr auto scale = var<"scale">;
inline constexpr auto packed =
    named<"packed">(Op<"ge::Pack">(Op<"ge::Gather">(Op<"ge::Shape">(any), any), each<0>(any)));
inline constexpr auto sizes = named<"sizes">(either(packed, any));
inline constexpr auto turned = named<"turned">(Op<"ge::Transpose", "TransposeD", "ge::Reshape">(link, optional(sizes)));
inline constexpr auto y =
    named<"y">(Op<"QuantBatchMatmulV4">(x1, transposed, optional(any), optional(any), maybe(turned, scale),
                                        optional(any), optional(any), optional(any), optional(any), optional(any)));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("QuantBatchMatmulV4TransposeFusionPass", stage::compatible_inherited,
      any_soc, "Folds the Transpose of x2 into the flag of QuantBatchMatmulV4", {.erases_unread = true});
  static constexpr auto rules = rule_on<"QuantBatchMatmulV4Transpose">(any_soc, y)
      .when("x1 is a float8 matrix, x2 a float4 or float32 one, and the result has 16 bits", [](const auto& m) {
        return is(m.type(x1), {e4m3}) && is(m.type(transposed), {e2m1, f32}) && rank_of(m.type(x1)) == 2 &&
               rank_of(m.type(transposed)) == 2 && is(ge_element(op_at(m, y)["dtype"]), {f16, bf16}); })
      .when("the scale has no Reshape but a simple one", [](const auto& m) {
        return scale_in(m, scale, turned).has_no_other_reshape(false); })
      .when("a Pack for its shape starts with a dim of some shape",
            has(packed) || !has(sizes) || not_made_by(sizes, "ge::Pack"))
      .when("strict: the permutation is [1,0]", strict([](const auto& m) {
        return only_swaps(m.graph(), m[transposed]); }))
      .when("strict: the scale turns with x2", strict([](const auto& m) {
        return scale_in(m, scale, turned).follows_weight(); }))
      .keep_escaping()
      .to([](const auto& m, auto& b) {
        return b.update({{1, m[source]}, {4, m[scale]}}, {{"transpose_x2", inverted(op_at(m, y)["transpose_x2"])}}); });
};
// clang-format on

}  // namespace npufuse::detail::cann::quant_matmul_v4_transpose
