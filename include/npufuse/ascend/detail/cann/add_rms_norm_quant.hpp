// n = AddRmsNorm(x1, x2, gamma), with Cast(n.y) and one or two DynamicQuant(n.y, s)
// => AddRmsNormDynamicQuantV2(x1, x2, gamma, s1, s2)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::add_rms_norm_quant {

using namespace infix;

inline constexpr soc_set socs{"the SoC is Ascend910B or Ascend950",
                              [](const soc& chip) { return is_one_of(chip, "Ascend910B Ascend950"); }};
inline constexpr auto s1 = var<"s1">;
inline constexpr auto s2 = var<"s2">;
inline constexpr auto dst_type = attr<"dst_type">;
inline constexpr auto n = named<"n">(op<"AddRmsNorm">(x1, x2, gamma).with(attr<"epsilon">));
inline constexpr auto wide = named<"wide">(Op<"ge::Cast">(n));
inline constexpr auto q1 = named<"q1">(op<"DynamicQuant">(n, optional(s1)).with(dst_type));
inline constexpr auto q2 = named<"q2">(op<"DynamicQuant">(n, s2).with(dst_type));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("AddRmsNormDynamicQuantV2FusionPass", stage::after_infer_shape, socs,
      "Fuses AddRmsNorm with the Cast and the one or two DynamicQuants that read it");
  static constexpr auto rules = rule_on<"AddRmsNormDynamicQuantV2">(socs,
          roots(q1, output<1>(q1), wide, n, output<2>(n), optional(q2), optional(output<1>(q2))))
      .when("x1 and the smooth scales are all float16 or all bfloat16", [](const auto& m) {
        const tensor_type& data = m.type(x1);
        return is(data, {f16, bf16}) && is(type_or(m, s1, data), {data.element}) &&
               is(type_or(m, s2, data), {data.element}); })
      .when("the Cast gives float32", [](const auto& m) { return is(m.type(wide), {f32}); })
      .when("the quantised type is int8, int4, hifloat8 or float8", [](const auto& m) {
        return is(m.type(q1), {i8, i4, hif8, e5m2, e4m3}) && is(m.type(q1), {ge_element(m[dst_type])}); })
      .when("only the Cast, the quantisers and graph outputs read the norm",
            only_read_here(n, "NetOutput", "End") && (!has(q2) || has(s1)))
      .when("strict: gamma has rank 1, and the addends one shape", strict([](const auto& m) {
        return rank_of(m.type(gamma)) == 1 && !contradict(m.type(x1), m.type(x2)); }))
      .to([](const auto& m, auto& b) {
        const auto f = b.op("AddRmsNormDynamicQuantV2", {m[x1], m[x2], m[gamma], m.get(s1), m.get(s2)},
                            op_at(m, n).with({"epsilon"}, {{"dst_type", m[dst_type]}}));
        return std::array{f, f.output(5), f.output(2), f.output(3), f.output(4), f.output(1), f.output(6)}; });
};
// clang-format on

}  // namespace npufuse::detail::cann::add_rms_norm_quant
