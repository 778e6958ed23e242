// QuantBatchMatmulV3 reads v for an operand Transpose(v), with that side's flag inverted; its scale turns with it.
// Either may be under a Bitcast, which stays. Each side is one rewrite.
#pragma once

#include <npufuse/ascend/detail/transposed_operands.hpp>

namespace npufuse::detail::cann::quant_matmul_transpose {

inline constexpr auto cast = named<"cast">(Op<"Bitcast">(link));
inline constexpr auto scale_cast = named<"scale cast">(Op<"Bitcast">(link));
inline constexpr auto stored = var<"stored">;
inline constexpr auto turned = named<"turned">(Turn);
inline constexpr auto data = named<"data">(maybe(cast, transposed));
inline constexpr auto scale = named<"scale">(either(maybe(scale_cast, through(turned, stored)), any));
inline constexpr auto Product = Op<"QuantBatchMatmulV3">;
inline constexpr auto y = named<"y">(either(Product(data, any, any, optional(any), optional(any), optional(scale)),
                                            Product(x1, data, scale, optional(any), optional(any), optional(any))));

inline bool has_few_rows(const tensor_type& type, bool is_x2, const soc& chip) {
  return dim_at(type, -2).size() <= 65535 || has_ability(chip, ability::bf16_bias_table) ||
         (is_x2 && type.format == "FRACTAL_NZ");
}

// clang-format off
constexpr auto bypass(const soc_set& socs, decltype(&has_few_rows) takes) {
  return rule_on<"QuantBatchMatmulV3Transpose">(socs, y)
      .when("the operands are quantised matrices, and the result's type is CANN's", [](const auto& m) {
        const auto fits = [](const auto& t) { return is(t, {i8, i4, e4m3, e5m2, hif8, e2m1}) && rank_of(t) >= 2; };
        return fits(op_at(m, y).type(0)) && fits(op_at(m, y).type(1)) && is(m.type(y), {i8, f16, bf16, i32, f32}); })
      .when("the SoC can read the operand transposed", [takes](const auto& m, const settings& target) {
        return takes(m.type(data), m.has(x1), *target.soc) &&
               !((m.has(cast) || m.has(scale_cast)) && has_ability(*target.soc, ability::s8s4)); })
      .when("a Reshape of the scale acts as a Transpose", [](const auto& m) {
        return !m.has(turned) || op_at(m, turned).op() != "ge::Reshape" || seems_swapped(type_or(m, turned)); })
      .when("strict: the Transpose swaps just the last two dims", strict([](const auto& m) {
        return only_swaps(m.graph(), m[transposed]); }))
      .when("strict: a scale of rank 2 or more turns with its operand", strict([](const auto& m) {
        if (m.has(turned)) return only_swaps(m.graph(), *m.get(turned));
        return !m.has(scale) || type_or(m, scale).rank().value_or(2) < 2; }))
      .when("strict: a Bitcast keeps the element width", strict([](const auto& m) {
        return bits_in(m.type(data).element) == bits_in(m.type(source).element) &&
               (!m.has(scale_cast) || bits_in(type_or(m, scale).element) == bits_in(type_or(m, stored).element)); }))
      .keep_escaping()
      .to([]<class G>(const auto& m, builder<G>& b) {
        const auto recast = [&](const auto& old, operand<G> v) {
          return m.has(old) ? b.op("Bitcast", {v}, op_at(m, old).with({"type", "keep_dim"})) : v; };
        std::vector<std::pair<std::size_t, operand<G>>> inputs{{m.has(x1) ? 1 : 0, recast(cast, m[source])}};
        if (m.has(turned)) inputs.emplace_back(m.has(x1) ? 2 : 5, recast(scale_cast, m.get(stored)));
        const char* const flag = m.has(x1) ? "transpose_x2" : "transpose_x1";
        return b.update(inputs, {{flag, inverted(op_at(m, y)[flag])}}); });
}

struct pass {
  static constexpr pass_facts facts = cann_pass("QuantBatchMatmulV3TransposeFusionPass", stage::compatible_inherited,
      any_soc, "Folds Transposes into the flags of QuantBatchMatmulV3");
  static constexpr auto rules = bypass(any_soc, has_few_rows);
};
// clang-format on

}  // namespace npufuse::detail::cann::quant_matmul_transpose
