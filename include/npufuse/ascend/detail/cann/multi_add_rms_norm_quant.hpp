// n = AddRmsNorm(a0 + ... + ak, x2, gamma), perhaps reshaped, with one or two DynamicQuant(n.y, s)
// => MultiAddRmsNormDynamicQuant([a0 ... ak], x2, gamma, s1, s2), and the Reshape on each result
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::multi_add_rms_norm_quant {

inline constexpr soc_set socs{"the SoC is Ascend910B or Ascend910_93",
                              [](const soc& chip) { return is_one_of(chip, "Ascend910B Ascend910_93"); }};
inline constexpr auto s1 = var<"s1">;
inline constexpr auto s2 = var<"s2">;
inline constexpr auto addends = list<"addends">;
inline constexpr auto shape = named<"shape">(constant);
inline constexpr auto n = named<"n">(Op<"AddRmsNorm">(chain<0, 4>(op<"Add">(link, addends), x1), x2, gamma));
inline constexpr auto r = named<"r">(maybe(op<"ge::Reshape">(link, shape), n));
inline constexpr auto q1 = named<"q1">(Op<"DynamicQuant">(r, optional(s1)));
inline constexpr auto q2 = named<"q2">(Op<"DynamicQuant">(r, s2));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("MultiAddRmsNormDynamicQuantFusionPass", stage::after_infer_shape, socs,
      "Fuses up to four Adds, AddRmsNorm and one or two DynamicQuants");
  static constexpr auto rules = rule_on<"MultiAddRmsNormDynamicQuant">(socs,
          roots(q1, output<1>(q1), r, output<2>(n), optional(q2), optional(output<1>(q2))))
      .when("all is float16 or all bfloat16, and the smooth scales are vectors like gamma", [](const auto& m) {
        const tensor_type row{m.type(x2).element, m.type(gamma).shape};
        return is(row, {f16, bf16}) && is(m.type(x1), {row.element}) && row.rank() == 1 &&
               !contradict(type_or(m, s1), row) && !contradict(type_or(m, s2), row) && (!m.has(q2) || m.has(s1)); })
      .when("the sum nests on the left only", infix::not_made_by(addends, "Add"))
      .when("strict: the quantisers give int8", strict([](const auto& m) {
        return is(m.type(q1), {i8}) && is(type_or(m, q2, {i8}), {i8}); }))
      .when("strict: no Add broadcasts", strict([](const auto& m) {
        const auto fits = [&](auto one) { return provably_equal(m.type(one).shape, m.type(x2).shape); };
        return m[addends].empty() || (fits(m[x1]) && std::ranges::all_of(m[addends], fits)); }))
      .when("strict: the Reshape keeps the last dim", strict([](const auto& m) {
        return !m.has(shape) || provably_equal(dim_at(m.type(r), -1), dim_at(m.type(n), -1)); }))
      .to([]<class G>(const auto& m, builder<G>& b) {
        std::vector<operand<G>> inputs{m[x1]};
        inputs.insert(inputs.end(), m[addends].rbegin(), m[addends].rend());
        const named_attribute count{"__dynamic_input_x1_cnt", inputs.size()};
        inputs.insert(inputs.end(), {m[x2], m[gamma], m.get(s1), m.get(s2)});
        const operand<G> f = b.op("MultiAddRmsNormDynamicQuant", inputs, op_at(m, n).with({"epsilon"}, {count}));
        const integers sizes = m.has(shape) ? integers_in(m.graph(), *m.get(shape)).value_or(integers{}) : integers{};
        if (m.has(shape) && sizes.empty()) b.decline("the Reshape's shape is known");
        const auto data = [&](std::size_t i) {
          return sizes.empty() ? f.output(i) : b.op("ge::Reshape", {f.output(i), m.get(shape)}); };
        const auto scale = [&](std::size_t i) {
          return sizes.empty() ? f.output(i)
                               : b.op("ge::Reshape", {f.output(i), int64_list(b, {sizes.begin(), sizes.end() - 1})}); };
        return std::array{data(0).like(m[q1]), scale(4), data(3), f.output(2), data(1), scale(5)}; });
};
// clang-format on

}  // namespace npufuse::detail::cann::multi_add_rms_norm_quant
