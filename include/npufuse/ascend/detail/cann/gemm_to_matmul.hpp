// GEMM(a, b, c, alpha, beta) => MatMulV2(a, b) * alpha + c * beta
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::gemm_to_matmul {

inline constexpr auto c = var<"c">;
inline constexpr auto alpha = var<"alpha">;
inline constexpr auto beta = var<"beta">;
inline constexpr auto y = named<"y">(Op<"GEMM">(x1, x2, c, alpha, beta));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("GemmToMatmulFusionPass", stage::compatible_inherited, with_fixpipe,
      "Writes GEMM as a MatMulV2, two Muls and an Add");
  static constexpr auto rules = rule_on<"GemmToMatmul">(with_fixpipe, y)
      .when("a, b and c have rank 2, and alpha and beta rank 1", [](const auto& m) {
        return rank_of(m.type(x1)) == 2 && rank_of(m.type(x2)) == 2 && rank_of(m.type(c)) == 2 &&
               rank_of(m.type(alpha)) == 1 && rank_of(m.type(beta)) == 1; })
      .when("the result is not int8", [](const auto& m) { return !is(m.type(y), {i8}); })
      .to([](const auto& m, auto& b) {
        const bool widens = is(m.type(x1), {i8}) && is(m.type(x2), {i8}) && is(m.type(y), {f32});
        const auto side = [&](auto v) { return widens ? cast_to(b, b.use(v), f16) : b.use(v); };
        const auto old = op_at(m, y);
        const auto product = b.op("MatMulV2", {side(m[x1]), side(m[x2])},
            old.tuned({}, {{"transpose_x1", old["transpose_a"]}, {"transpose_x2", old["transpose_b"]}})).like(m[y]);
        return b.op("Add", {b.op("Mul", {product, m[alpha]}), b.op("Mul", {m[c], m[beta]})}); });
};
// clang-format on

}  // namespace npufuse::detail::cann::gemm_to_matmul
