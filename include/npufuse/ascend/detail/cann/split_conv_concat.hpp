// Concat(Conv2D(p[0], w0, b0), ..., Conv2D(p[n-1], ...)) for the parts p of Split(x) along the channels
// => Conv2D(x, ConcatV2(w), ConcatV2(b); groups = n)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::split_conv_concat {

inline constexpr auto split_axis = named<"split axis">(constant);
inline constexpr auto concat_axis = named<"concat axis">(constant);
inline constexpr auto convs = list<"convs">;
inline constexpr auto filters = list<"filters">;
inline constexpr auto split = named<"split">(either(Op<"ge::Split">(split_axis, x), Op<"SplitV">(x, any, split_axis)));
inline constexpr auto branches =
    each(named(convs, Op<"Conv2D">(each_output(split), filters, optional(any), optional(any))));

/// A list cannot be optional, so these are read from the nodes.
template <host G>
std::vector<value_t<G>> biases_of(const G& graph, std::span<const value_t<G>> results) {
  std::vector<value_t<G>> found;
  for (const value_t<G>& result : results) {
    if (const matched_op conv(graph, result); conv.has(2)) found.push_back(conv.input(2));
  }
  return found;
}

/// Whether the weights are alike, static, and constant by the time that GE folds constants.
template <host G>
bool can_join(const G& graph, std::span<const value_t<G>> weights) {
  return std::ranges::all_of(weights, [&](const value_t<G>& one) {
    const tensor_type type = graph_traits<G>::type_of(graph, one);
    return type == graph_traits<G>::type_of(graph, weights[0]) && type.static_shape() &&
           is(type, {f32, f16, i8, i32}) &&
           is_made_by(graph, one,
                      {"Const", "Constant", "AscendWeightQuant", "QuantWeightRollBack", "QuantBiasOptimization",
                       "QuantBiasRollBack"});
  });
}

template <host G>
operand<G> joined(builder<G>& b, std::span<const value_t<G>> weights, int axis) {
  std::vector<operand<G>> inputs(weights.begin(), weights.end());
  inputs.push_back(b.constant(tensor::scalar(i32, axis)));
  return weights.empty() ? b.absent() : b.op("ConcatV2", inputs, {{"N", weights.size()}});
}

inline constexpr std::array<std::string_view, 7> settings_of_conv{"strides",  "pads",    "dilations", "data_format",
                                                                  "offset_x", "padding", "auto_pad"};

// clang-format off
constexpr auto fuse(pattern auto concat) {
  const auto y = named<"y">(concat);
  return rule_on<"SplitConv2dConcat">(any_soc, y)
      .when("all the channels are split and joined again", [y](const auto& m) {
        const std::string layout(layout_of(m.type(x)));
        const auto axis = integers_in(m.graph(), m[split_axis]);
        return axis == integers_in(m.graph(), m[concat_axis]) && op_at(m, split).result_count() == m[convs].size() &&
               (layout == "NCHW" ? axis == integers{1}
                                 : layout == "NHWC" && (axis == integers{3} || axis == integers{-1})) &&
               layout_of(m.type(split)) == layout && layout_of(m.type(y)) == layout; })
      .when("the filters are like constants in HWCN or NCHW, and so are all the biases or none", [](const auto& m) {
        const std::string layout(layout_of(m.type(m[filters][0])));
        const auto biases = biases_of(m.graph(), m[convs]);
        return (layout == "HWCN" || layout == "NCHW") && can_join(m.graph(), m[filters]) &&
               can_join(m.graph(), biases) && (biases.empty() || biases.size() == m[convs].size()); })
      .when("strict: the Conv2Ds are alike, with one group and no offset_w", strict([](const auto& m) {
        const matched_op first(m.graph(), m[convs][0]);
        return std::ranges::all_of(m[convs], [&](auto result) {
          const matched_op conv(m.graph(), result);
          return conv["groups"] == 1 && !conv.has(3) &&
                 std::ranges::all_of(settings_of_conv, [&](auto key) { return conv[key] == first[key]; }); }); }))
      .to([y](const auto& m, auto& b) {
        const int outputs = layout_of(m.type(m[filters][0])) == "HWCN" ? 3 : 0;
        return b.op("Conv2D", {m[x], joined(b, m[filters], outputs), joined(b, biases_of(m.graph(), m[convs]), 0)},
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
