// q = DynamicQuantV2(x), with q.y scattered into a cache of int32 words, and q.scale and -q.offset into theirs
// => DynamicQuantUpdateScatterV2(x, indices, Bitcast(cache), scales, offsets)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::int4_cache_update {

inline constexpr soc_set socs{"the SoC is Ascend910B, Ascend910_93 or Ascend950",
                              [](const soc& chip) { return is_one_of(chip, "Ascend910B Ascend910_93 Ascend950"); }};
inline constexpr auto cache = var<"cache">;
inline constexpr auto scales = var<"scales">;
inline constexpr auto offsets = var<"offsets">;
inline constexpr auto Reshape = op<"ge::Reshape">(link, constant);
constexpr auto recast(pattern auto of) { return Op<"Bitcast">(chain<0>(Reshape, of)); }
constexpr auto store(pattern auto into, pattern auto rows) {
  return Op<"ge::Scatter">(maybe(op<"Identity">, into), indices, rows);
}

inline constexpr auto q = named<"q">(Op<"DynamicQuantV2">(x));
inline constexpr auto s0 = named<"s0">(store(cache, chain<0>(Reshape, recast(q))));
inline constexpr auto s1 = named<"s1">(store(scales, output<1>(q)));
inline constexpr auto s2 = named<"s2">(store(offsets, op<"Neg">(output<2>(q))));
inline constexpr auto o0 = named<"o0">(op<"ge::Reshape">(chain<0>(Reshape, recast(s0)), constant));
inline constexpr auto o1 = named<"o1">(Op<"ge::Unsqueeze">(s1));
inline constexpr auto o2 = named<"o2">(Op<"ge::Unsqueeze">(s2));

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("DynamicQuantUpdateScatterV2FusionPass", stage::after_infer_shape, socs,
      "Fuses DynamicQuantV2 with the three Scatters that store it in an int4 cache", {.order = direction::backward});
  static constexpr auto rules = rule_on<"DynamicQuantUpdateScatterV2">(socs, roots(o0, o1, o2))
      .when("the element types are CANN's", [](const auto& m) {
        return is(m.type(x), {f16, bf16}) && is(m.type(cache), {i32}) && is(m.type(indices), {i32}) &&
               is(m.type(scales), {f32}) && is(m.type(offsets), {f32}) && is(m.type(q), {i4}) &&
               is(m.type(o0), {i4}); })
      .when("x is [_,_,H] and the cache [_,_,1,H/8], with H at most 14,960", [](const auto& m) {
        const std::int64_t width = dim_at(m.type(x), 2).size();
        return rank_of(m.type(x)) == 3 && width % 8 == 0 && width <= 14960 && rank_of(m.type(cache)) == 4 &&
               dim_at(m.type(cache), 2) == 1 && dim_at(m.type(cache), 3) == width / 8; })
      .when("strict: each Scatter updates along axis 1, at one index for each batch", strict([](const auto& m) {
        const auto updates_rows = [](const auto& s) {
          return s["reduce"] == "update" && names_axis(s["axis"], s.type(0), 1) && rank_of(s.type(1)) == 1; };
        return updates_rows(op_at(m, s0)) && updates_rows(op_at(m, s1)) && updates_rows(op_at(m, s2)); }))
      .when("strict: the quantiser has its defaults", strict([](const auto& m) {
        const auto quant = op_at(m, q);
        return quant["is_symmetrical"] == false && quant["quant_mode"] == "pertoken" && quant["dst_type_max"] == 0; }))
      .when("strict: x is [B,1,H], and the results are [B,S,H] and [1,B,S]", strict([](const auto& m) {
        const dim batch = dim_at(m.type(cache), 0), rows = dim_at(m.type(cache), 1), width = dim_at(m.type(x), 2);
        return may_have_shape(m.type(x), {batch, 1, width}) && dim_at(m.type(x), 1) == 1 &&
               may_have_shape(m.type(o0), {batch, rows, width}) && dim_at(m.type(o0), 2) == width &&
               may_have_shape(m.type(o1), {1, batch, rows}) && may_have_shape(m.type(o2), {1, batch, rows}); }))
      .to([](const auto& m, auto& b) {
        const auto nibbles = b.op("Bitcast", {m[cache]}, {{"type", *ge_number(i4)}, {"keep_dim", true}});
        const auto f = b.op("DynamicQuantUpdateScatterV2", {m[x], m[indices], nibbles, m[scales], m[offsets]});
        return std::array{f.like(m[o0]), f.output(1).like(m[o1]), f.output(2).like(m[o2])}; });
};
// clang-format on

}  // namespace npufuse::detail::cann::int4_cache_update
