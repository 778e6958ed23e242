// Concat(Conv2D(p[0], w0, b0), ..., Conv2D(p[n-1], ...)) for the parts p of Split(x) along the channels
// => Conv2D(x, ConcatV2(w), ConcatV2(b); groups = n)
#pragma once

#include <npufuse/ascend/detail/joined_weights.hpp>

namespace npufuse::detail::cann::split_conv_concat {

inline constexpr auto split_axis = named<"split axis">(constant);
inline constexpr auto concat_axis = named<"concat axis">(constant);
inline constexpr auto parts = list<"parts">;
inline constexpr auto convs = list<"convs">;
inline constexpr auto filters = list<"filters">;
inline constexpr auto biases = list<"biases">;
inline constexpr auto offsets = list<"offsets">;
inline constexpr auto split = named<"split">(either(Op<"ge::Split">(split_axis, x), Op<"SplitV">(x, any, split_axis)));
inline constexpr auto branches =
    each(named(convs, Op<"Conv2D">(named(parts, any_output(split)), filters, optional(biases), optional(offsets))));

// clang-format off
constexpr auto fuse(pattern auto concat) {
  const auto y = named<"y">(concat);
  return rule_on<"SplitConv2dConcat">(any_soc, y)
      .when("all the channels are split and joined again", [y](const auto& m) {
        const std::string layout(layout_of(m.type(x)));
        const auto axis = integers_in(m.graph(), m[split_axis]);
        return axis == integers_in(m.graph(), m[concat_axis]) && layout_of(m.type(split)) == layout &&
               layout_of(m.type(y)) == layout && std::ranges::is_permutation(m[parts], op_at(m, split).results()) &&
               (layout == "NCHW" ? axis == integers{1}
                                 : layout == "NHWC" && (axis == integers{3} || axis == integers{-1})); })
      .when("the filters are constants", are_weights(filters))
      .when("the biases are constants", are_weights(biases))
      .when("the filters are alike, in HWCN or NCHW, and all have like biases or none has", [](const auto& m) {
        const std::string layout(layout_of(m.type(m[filters][0])));
        return (layout == "HWCN" || layout == "NCHW") && can_join(m.graph(), m[filters]) &&
               can_join(m.graph(), m[biases]) && (m[biases].empty() || m[biases].size() == m[convs].size()); })
      .when("strict: the parts are joined in their order", strict([](const auto& m) {
        return std::ranges::equal(m[parts], op_at(m, split).results()); }))
      .when("strict: the Conv2Ds are alike, with one group and no offset_w", strict([](const auto& m) {
        const matched_op first(m.graph(), m[convs][0]);
        return m[offsets].empty() && first["groups"] == 1 && std::ranges::all_of(m[convs], [&](auto conv) {
          return first.agrees_with({m.graph(), conv}, {"strides", "pads", "dilations", "groups", "data_format",
                                                       "offset_x", "padding", "auto_pad"}); }); }))
      .to([y](const auto& m, auto& b) {
        const int outputs = layout_of(m.type(m[filters][0])) == "HWCN" ? 3 : 0;
        return b.op("Conv2D", {m[x], joined(b, m[filters], outputs), joined(b, m[biases], 0)},
                    matched_op(m.graph(), m[convs][0]).with_all({{"groups", m[convs].size()}})).like(m[y]); });
}

struct pass {
  static constexpr pass_facts facts = cann_pass("ASplitConv2dConcatPass", stage::after_infer_shape, any_soc,
      "Makes one grouped Conv2D of a Split, a Conv2D on each part, and a Concat");
  static constexpr auto rules = npufuse::rules(fuse(Op<"ge::Concat">(concat_axis, branches)),
                                               fuse(Op<"ConcatV2">(branches, concat_axis)));
};
// clang-format on

}  // namespace npufuse::detail::cann::split_conv_concat
