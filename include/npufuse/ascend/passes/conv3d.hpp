// Conv3DBackpropInput and Conv3DBackpropFilter as their V2 ops: plainly, or computed in NCDHW between Transposes where
// that is the faster form.
//
//   nf::rewrite(graph, ascend::conv3d_input_to_v2, {}, ascend::settings{.soc = chip});
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/ascend/detail/ops/from_kernel.hpp>
#include <npufuse/ascend/detail/ops/transpose.hpp>
#include <npufuse/ascend/detail/pass_facts.hpp>
#include <npufuse/ascend/detail/type_tests.hpp>
#include <npufuse/kernels/conv3d.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail::op_defs {

/// The filter ops take (x, filter_size, out_backprop), and the others (input_size, filter, out_backprop).
inline bool gives_filter_grad(const op_call& call) { return call.definition.name.starts_with("Conv3DBackpropFilter"); }

inline inferred infer_conv3d_backprop(const op_call& call) {
  const bool of_filter = gives_filter_grad(call);
  const tensor_type& data = call.type(of_filter ? 0 : 1);
  const auto size = data.static_shape() ? integers_of(call, of_filter ? 1 : 0) : std::nullopt;
  if (size && size->size() != 5) return invalid(call, "the size operand does not have five elements");
  const bool widens = of_filter && call.definition.name.ends_with("V2");
  return typed(widens ? element_type::float32 : data.element, size ? dims(size->begin(), size->end()) : dims(5));
}

inline evaluated evaluate_conv3d_backprop(const evaluation& e) {
  const op_call& call = e.call;
  const bool of_filter = gives_filter_grad(call);
  const tensor_type& declared = call.result_types.empty() ? unknown_type : call.result_types[0];
  const tensor_type& filter = of_filter ? declared : call.type(1);
  const kernels::conv3d_arguments arguments{
      .x_shape = of_filter ? e.input(0).shape() : e.shape(),
      .filter_shape = of_filter ? e.shape() : e.input(1).shape(),
      .y_shape = e.input(2).shape(),
      .strides = list(call, "strides"),
      .pads = list(call, "pads"),
      .dilations = list(call, "dilations"),
      .groups = integer(call, "groups"),
      .data_format = std::string(text(call, "data_format")),
      .filter_format = filter.format.empty() ? filter.origin_format : filter.format,
  };
  numbers y(e.size());
  const auto done = of_filter ? kernels::conv3d_backprop_filter<double>(e.reals(0), e.reals(2), y, arguments)
                              : kernels::conv3d_backprop_input<double>(e.reals(1), e.reals(2), y, arguments);
  // A pass keeps the declared type of the result, even where the op would give float32.
  const element_type element = is_floating(declared.element) ? declared.element : e.results[0].element();
  return from_kernel({call, {tensor(element, e.shape())}}, done, y);
}

inline double conv3d_backprop_cost(const op_call& call, std::span<const tensor_type> results) {
  const auto& shape = call.type(2).shape;
  const dim channels = shape && shape->size() == 5 ? (*shape)[text(call, "data_format") == "NCDHW" ? 1 : 4] : dim{};
  return volume(call.type(2)) * volume(gives_filter_grad(call) ? results[0] : call.type(1)) /
         std::max(1.0, static_cast<double>(channels.size()));
}

[[gnu::cold]] inline void define_conv3d_ops(ir::op_set& ops) {
  for (const std::string_view name :
       {"Conv3DBackpropInput", "Conv3DBackpropInputV2", "Conv3DBackpropFilter", "Conv3DBackpropFilterV2"}) {
    op_builder made(name);
    made.in_ge().with({"strides", "pads", "padding"}).with("dilations", integers(5, 1)).with("groups", 1);
    made.with("data_format", "NDHWC").infer(3, infer_conv3d_backprop, true);
    made.evaluate(evaluate_conv3d_backprop).cost(conv3d_backprop_cost);
    const bool is_v2 = name.ends_with("V2");
    const bool of_filter = name.starts_with("Conv3DBackpropFilter");
    if (is_v2) made.with("enable_hf32", false);
    if (of_filter) made.with("from_depthwise", false);
    made.ge_signature(std::string(of_filter ? "x, filter_size" : "input_size, filter") +
                      ", out_backprop -> y {strides, pads, dilations, groups, data_format" +
                      (is_v2 ? ", enable_hf32}" : "}"));
    ops.define(made);
  }
  define_ge_transpose(ops);
}

}  // namespace npufuse::detail::op_defs

namespace npufuse::detail::conv3d_rules {

using integers = std::vector<std::int64_t>;

inline constexpr op_support support[] = {
    {"Conv3DBackpropInputV2", {"Ascend950"}, device_floats, false},
    {"Conv3DBackpropFilterV2", {"Ascend950"}, device_floats, false},
};

inline constexpr auto size = var<"size">;
inline constexpr auto x = var<"x">;
inline constexpr auto filter = var<"filter">;
inline constexpr auto dy = var<"out_backprop">;
inline constexpr auto strides = attr<"strides">;
inline constexpr auto pads = attr<"pads">;
inline constexpr auto dilations = attr<"dilations">;
inline constexpr auto groups = attr<"groups">;
inline constexpr auto data_format = attr<"data_format">;
inline constexpr auto padding = attr<"padding">;
inline constexpr auto impl_mode = attr<"_op_impl_mode_enum">;
inline constexpr auto from_depthwise = attr<"from_depthwise">;

constexpr auto convolution(pattern auto node) {
  return node.with(strides, pads, dilations, groups, data_format, padding, impl_mode);
}
inline constexpr auto dx = named<"dx">(convolution(op<"Conv3DBackpropInput">(size, filter, dy)));
inline constexpr auto dw = named<"dw">(convolution(op<"Conv3DBackpropFilter">(x, size, dy).with(from_depthwise)));

/// Where each dim of layout `to` stands in layout `from`.
inline integers permutation(std::string_view from, std::string_view to) {
  integers places;
  for (const char letter : to) places.push_back(static_cast<std::int64_t>(from.find(letter)));
  return places;
}

inline integers in_ncdhw(const integers& values, std::string_view from) {
  integers moved;
  for (const std::int64_t place : permutation(from, "NCDHW")) moved.push_back(values[static_cast<std::size_t>(place)]);
  return moved;
}

inline tensor_type in_ncdhw(const tensor_type& type) {
  const integers shape = in_ncdhw(*type.static_shape(), type.format);
  return {type.element, dims(shape.begin(), shape.end()), "NCDHW"};
}

/// Whether the tensor has five known dims, stored in one of these layouts.
inline bool is_volume(const tensor_type& type, std::initializer_list<std::string_view> formats) {
  return type.rank() == 5 && type.static_shape() && keeps_its_layout(type) &&
         std::find(formats.begin(), formats.end(), type.format) != formats.end();
}

/// The size operand for a result of this type. It is a new constant, since the old one may be shared or computed.
inline tensor size_operand(const tensor_type& result, element_type element) {
  return tensor::from_integers(element == element_type::int32 ? element : element_type::int64, {5},
                               *result.static_shape());
}

template <host G>
operand<G> transpose(builder<G>& b, const operand<G>& data, std::string_view from, const tensor_type& to,
                     std::string_view name) {
  const auto perm = b.constant(tensor::from_integers(element_type::int32, {5}, permutation(from, to.format)));
  return b.op("ge::Transpose", {data, perm}).typed(to).named(name);
}

/// With `to_ncdhw`, the attributes of a node whose data was NDHWC.
std::vector<named_attribute> v2_attributes(const auto& m, bool to_ncdhw) {
  constexpr int hf32_mode = 0x40;
  constexpr int default_mode = 0x1;
  const bool hf32 = m.type(dy).element == element_type::float32 && m[impl_mode] == hf32_mode;
  const auto per_dim = [&](const attribute& list) { return to_ncdhw ? in_ncdhw(*list.as_ints(), "NDHWC") : list; };
  return {{"strides", per_dim(m[strides])},
          {"pads", m[pads]},
          {"dilations", per_dim(m[dilations])},
          {"groups", m[groups]},
          {"data_format", to_ncdhw ? attribute("NCDHW") : m[data_format]},
          {"padding", m[padding]},
          {"enable_hf32", hf32},
          {"_op_impl_mode_enum", hf32 ? hf32_mode : default_mode}};
}

/// CANN looks up each of the three shapes in its own column, so it also takes mixtures of rows.
inline bool is_in_table(const integers& y, const integers& weights, const integers& out_backprop,
                        const ascend::settings& target) {
  std::array<bool, 3> found{};
  for (const ascend::conv_shapes& row : target.transposed_shapes) {
    if (!target.cann_compatible) found = {};
    found[0] = found[0] || std::ranges::equal(row.y, y);
    found[1] = found[1] || std::ranges::equal(row.filter, weights);
    found[2] = found[2] || std::ranges::equal(row.out_backprop, out_backprop);
    if (found[0] && found[1] && found[2]) return true;
  }
  return false;
}

bool transposes_input(const auto& m, const ascend::settings& target) {
  const auto has_h_and_w = [](const attribute& list, std::int64_t step) {
    return list.as_ints()->size() == 5 && (*list.as_ints())[2] == step && (*list.as_ints())[3] == step;
  };
  return is_volume(m.type(filter), {"DHWCN"}) && is_volume(m.type(dy), {"NDHWC"}) && is_volume(m.type(dx), {"NDHWC"}) &&
         m[data_format] == "NDHWC" && m[groups] == 1 && has_h_and_w(m[strides], 2) && has_h_and_w(m[dilations], 1) &&
         is_in_table(*m.type(dx).static_shape(), *m.type(filter).static_shape(), *m.type(dy).static_shape(), target);
}

inline bool transposes_filter(const tensor_type& input, const tensor_type& out_backprop, const tensor_type& y,
                              const ascend::settings& target) {
  if (!is_volume(y, {"NDHWC", "DHWCN"}) || !is_volume(input, {"NCDHW", "NDHWC", "DHWCN"})) return false;
  if (!out_backprop.static_shape() || !keeps_its_layout(out_backprop)) return false;
  // CANN finds the depth of x by the layout of y.
  const std::size_t depth_at = !target.cann_compatible ? input.format.find('D') : y.format == "NDHWC" ? 1 : 2;
  const std::int64_t depth = (*input.shape)[depth_at].size();
  const integers weights = in_ncdhw(*y.static_shape(), y.format);
  const auto work = element_count(std::array{depth, weights[0], weights[1]});
  if (!work) return false;
  if (target.filter_rule == ascend::conv_filter_rule::fixed) return *work < 16384;
  const std::int64_t cores = target.soc->ai_cores;
  return cores > 0 && *work <= (depth == 1 ? cores / 2 * 1024 : cores * 4096);
}

template <fixed_string Name>
constexpr auto to_v2(pattern auto node) {
  return rule<Name>(node)
      .when("the SoC is Ascend950",
            [](const auto&, const ascend::settings& target) {
              return has_kernel(target, support, "Conv3DBackpropInputV2");
            })
      .when("strides and pads are given", [](const auto& m) { return m[strides].as_ints() && m[pads].as_ints(); })
      .when("dilations, groups, data_format and padding are known", [](const auto& m) {
        return m[dilations].as_ints() && m[groups].as_int() && m[data_format].as_string() && !m[padding].is_unknown();
      });
}

inline constexpr auto input_to_v2 =
    to_v2<"Conv3DBackpropInputToV2">(dx).to([](const auto& m, auto& b, const ascend::settings& target) {
      constexpr std::string_view v2 = "Conv3DBackpropInputV2";
      if (!transposes_input(m, target)) {
        return b.op(v2, {m[size], m[filter], m[dy]}, v2_attributes(m, false)).like(m[dx]);
      }
      const tensor_type inner = in_ncdhw(m.type(dx));
      const auto n = b.constant(size_operand(inner, m.type(size).element));
      const auto f = transpose(b, b.use(m[filter]), "DHWCN", in_ncdhw(m.type(filter)), "filter_transpose");
      const auto d = transpose(b, b.use(m[dy]), "NDHWC", in_ncdhw(m.type(dy)), "dedy_transpose");
      const auto t = b.op(v2, {n, f, d}, v2_attributes(m, true)).typed(inner);
      return transpose(b, t, "NCDHW", m.type(dx), "y_transpose");
    });

inline constexpr auto filter_to_v2 =
    to_v2<"Conv3DBackpropFilterToV2">(dw).to([](const auto& m, auto& b, const ascend::settings& target) {
      constexpr std::string_view v2 = "Conv3DBackpropFilterV2";
      std::vector<named_attribute> attributes = v2_attributes(m, false);
      attributes.push_back({"from_depthwise", m[from_depthwise].as_int().value_or(0) != 0});
      if (!transposes_filter(m.type(x), m.type(dy), m.type(dw), target)) {
        return b.op(v2, {m[x], m[size], m[dy]}, attributes).like(m[dw]);
      }
      const tensor_type inner = in_ncdhw(m.type(dw));
      const auto n = b.constant(size_operand(inner, m.type(size).element));
      const auto t = b.op(v2, {m[x], n, m[dy]}, attributes).typed(inner);
      return transpose(b, t, "NCDHW", m.type(dw), "y_transpose");
    });

}  // namespace npufuse::detail::conv3d_rules

namespace npufuse::ascend {

/// Makes Conv3DBackpropInputV2. The context is `settings`, whose `transposed_shapes` choose the form.
inline constexpr auto conv3d_input_to_v2 = npufuse::detail::conv3d_rules::input_to_v2;
/// Makes Conv3DBackpropFilterV2. The context is `settings`, whose `filter_rule` chooses the form.
inline constexpr auto conv3d_filter_to_v2 = npufuse::detail::conv3d_rules::filter_to_v2;

}  // namespace npufuse::ascend

namespace npufuse::detail {

struct conv3d_input_pass {
  static constexpr pass_facts facts{.name = "Conv3DBackpropInputToV2FusionPass",
                                    .summary = "Turns Conv3DBackpropInput into its V2 op, plain or transposed",
                                    .stage = stage::compatible_inherited,
                                    .family = pass_family::cann,
                                    .support = conv3d_rules::support};
  static constexpr const auto& rules = ascend::conv3d_input_to_v2;
  static constexpr auto define_ops = op_defs::define_conv3d_ops;
};

struct conv3d_filter_pass {
  static constexpr pass_facts facts{.name = "Conv3DBackpropFilterToV2FusionPass",
                                    .summary = "Turns Conv3DBackpropFilter into its V2 op, plain or transposed",
                                    .stage = stage::compatible_inherited,
                                    .family = pass_family::cann,
                                    .support = conv3d_rules::support};
  static constexpr const auto& rules = ascend::conv3d_filter_to_v2;
};

}  // namespace npufuse::detail
