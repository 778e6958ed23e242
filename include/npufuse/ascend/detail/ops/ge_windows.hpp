// GE's 2-D convolutions and pools. Each is computed in NCHW, as ONNX's op would be.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ascend/detail/ops/ge_op.hpp>
#include <npufuse/ir/detail/ops/windows.hpp>

namespace npufuse::detail::op_defs {

/// Four dims, which are in the order `from`, in the order `to`.
inline dims reordered(const dims& shape, std::string_view from, std::string_view to) {
  dims moved;
  for (const char letter : to) moved.push_back(shape[from.find(letter)]);
  return moved;
}

/// For each element of a tensor in NCHW order, its place in the tensor as stored in `layout`.
inline offsets places_in(const integers& stored, std::string_view layout) {
  const integers strides = strides_of(stored);
  integers shape;
  integers steps;
  for (const char letter : std::string_view("NCHW")) {
    shape.push_back(stored[layout.find(letter)]);
    steps.push_back(strides[layout.find(letter)]);
  }
  return walk(shape, steps);
}

/// A convolution or pool in ONNX's terms.
struct onnx_window {
  std::string_view layout;
  tensor_type x;
  tensor_type filter{};
  std::vector<named_attribute> attributes{};

  op_call as_call(const op_call& call) const { return {call.definition, {}, attributes, 1, 0, {}, {}, call.facts}; }
};

/// `mode` is a `pad_mode` or `padding_mode`.
inline result<onnx_window> onnx_window_of(const op_call& call, std::string_view layout, const attribute& mode) {
  if (!is_image_layout(layout) || call.type(0).rank() != 4) return bad_rank(call);
  onnx_window made{layout, {call.type(0).element, reordered(*call.type(0).shape, layout, "NCHW")}};
  for (const auto& [own, name] :
       {std::pair{"ksize", "kernel_shape"}, {"strides", "strides"}, {"dilations", "dilations"}}) {
    const integers all = list(call, own, 4, 1);
    if (all.size() != 4 || all[0] != 1 || all[layout.find('C')] != 1)
      return invalid(call, "the window moves along N or C");
    made.attributes.push_back({name, integers{all[layout.find('H')], all[layout.find('W')]}});
  }
  const bool is_listed = mode == "SPECIFIC" || mode == "CALCULATED";
  const integers pads = is_listed ? list(call, "pads", 4) : integers(4);
  if (pads.size() != 4) return invalid(call, "pads does not have four entries");
  made.attributes.push_back({"pads", integers{pads[0], pads[2], pads[1], pads[3]}});
  made.attributes.push_back({"auto_pad", mode});
  made.attributes.push_back({"ceil_mode", is_listed && flag(call, "ceil_mode")});
  return made;
}

inline result<onnx_window> conv_2d_of(const op_call& call) {
  const std::string_view layout =
      is_image_layout(layout_of(call.type(0))) ? layout_of(call.type(0)) : text(call, "data_format");
  auto made = onnx_window_of(
      call, layout, call["pad_mode"].is_absent() ? ge_pad_mode(call["padding"], call["auto_pad"]) : call["pad_mode"]);
  const std::string_view filter_layout = layout_of(call.type(1));
  if (!made || call.type(1).rank() != 4 || (!is_image_layout(filter_layout) && filter_layout != "HWCN")) return made;
  dims filter = reordered(*call.type(1).shape, filter_layout, "NCHW");
  const bool is_depthwise = call.definition.name == "DepthwiseConv2D";
  // A depthwise filter may have a C dim of all the channels. Merging that into N moves no element in these layouts.
  if (is_depthwise && filter_layout != "NHWC")
    filter[0] = dim_algebra{call.facts}.product(filter[0], std::exchange(filter[1], 1));
  made->filter.shape = filter;
  made->attributes.push_back({"group", is_depthwise ? (*made->x.shape)[1].size() : integer(call, "groups")});
  return made;
}

inline inferred infer_conv_2d(const op_call& call) {
  const element_type element =
      declared_or(call, call.type(0).element == element_type::int8 ? element_type::int32 : call.type(0).element);
  const auto conv = conv_2d_of(call);
  if (!conv) return conv.error();
  if (!conv->filter.shape) return typed(element);
  inferred types = convolved(conv->as_call(call), element, conv->x, conv->filter, false);
  if (!types) return types;
  if (!may_be_vector(call, 2, (*conv->filter.shape)[0])) return bad_shapes(call);
  return laid_out(typed(element, reordered(*types->front().shape, "NCHW", conv->layout)), call, 0);
}
inline evaluated evaluate_conv_2d(const evaluation& e) {
  const onnx_window form = *conv_2d_of(e.call);
  const auto read = [&](std::size_t input, const tensor_type& type, std::string_view layout) {
    const numbers stored = e.reals(input);
    convolution::operand made{*type.static_shape(), {}};
    for (const std::size_t at :
         places_in(*tensor_type{{}, reordered(*type.shape, "NCHW", layout)}.static_shape(), layout))
      made.values.push_back(stored[at]);
    return made;
  };
  const tensor_type result{{}, reordered(*e.results[0].type().shape, form.layout, "NCHW")};
  convolution conv{
      read(0, form.x, form.layout), read(1, form.filter, layout_of(e.call.type(1))), {*result.static_shape(), {}}};
  if (!subtract_zero_points(e, conv.x.values, conv.w.values, conv.w.shape, 0)) return cannot_evaluate(e.call);
  conv.solve(form.as_call(e.call), conv.y);
  const numbers bias = e.reals(2, {conv.y.shape[1]});
  const offsets places = places_in(e.shape(), form.layout);
  const std::size_t area = to_index(conv.y.shape[2] * conv.y.shape[3]);
  numbers y(e.size());
  for (std::size_t i = 0; i < y.size(); ++i) y[places[i]] = conv.y.values[i] + bias[i / area % bias.size()];
  return e.give(y);
}

inline result<onnx_window> max_pool_of(const op_call& call) {
  return onnx_window_of(call, text(call, "data_format"),
                        call[call.definition.name == "MaxPoolV3" ? "padding_mode" : "padding"]);
}
inline inferred infer_ge_max_pool(const op_call& call) {
  const auto pool = max_pool_of(call);
  if (!pool) return pool.error();
  const op_call as_onnx = pool->as_call(call);
  const auto slide = window_of(as_onnx, list(as_onnx, "kernel_shape"));
  if (!slide) return slide.error();
  dims shape = *pool->x.shape;
  for (const std::size_t i : {0U, 1U})
    shape[i + 2] = flag(call, "global_pooling") ? 1 : slide->result_extent(as_onnx, i, shape[i + 2]);
  return laid_out(shaped(call, reordered(shape, "NCHW", pool->layout)), call, 0);
}
inline evaluated evaluate_ge_max_pool(const evaluation& e) {
  const onnx_window pool = *max_pool_of(e.call);
  const op_call as_onnx = pool.as_call(e.call);
  const window slide = *window_of(as_onnx, list(as_onnx, "kernel_shape"));
  const integers in = *pool.x.static_shape();
  const integers out{e.shape()[pool.layout.find('H')], e.shape()[pool.layout.find('W')]};
  const auto covered = [&](std::size_t axis, std::int64_t place) {
    const std::int64_t spare =
        std::max<std::int64_t>(0, (out[axis] - 1) * slide.strides[axis] + slide.kernel[axis] - in[axis + 2]);
    const std::int64_t first = place * slide.strides[axis] - (slide.keeps_size() ? spare / 2 : slide.pads[axis]);
    if (flag(e.call, "global_pooling")) return std::pair<std::int64_t, std::int64_t>{0, in[axis + 2]};
    return std::pair{std::max<std::int64_t>(first, 0), std::min(first + slide.kernel[axis], in[axis + 2])};
  };
  const numbers x = e.reals(0);
  const offsets from = places_in(e.input(0).shape(), pool.layout);
  const offsets to = places_in(e.shape(), pool.layout);
  numbers y(e.size(), -HUGE_VAL);
  for (std::int64_t i = 0; i < std::ssize(y); ++i) {
    const auto [top, bottom] = covered(0, i / out[1] % out[0]);
    const auto [left, right] = covered(1, i % out[1]);
    double& most = y[to[to_index(i)]];
    for (std::int64_t h = top; h < bottom; ++h) {
      for (std::int64_t w = left; w < right; ++w)
        most = std::max(most, x[from[to_index((i / out[1] / out[0] * in[2] + h) * in[3] + w)]]);
    }
  }
  return e.give(y);
}

/// 1 for each dim but those of the batch and the channels.
inline integers spatial_marks(const tensor_type& x) {
  integers marks(x.rank().value_or(0), 1);
  if (marks.size() > 1) marks[0] = marks[layout_of(x).ends_with('C') ? marks.size() - 1 : 1] = 0;
  return marks;
}
inline inferred infer_ge_global_pool(const op_call& call) {
  tensor_type type = call.type(0);
  const integers marks = spatial_marks(type);
  for (std::size_t i = 0; i < marks.size(); ++i) (*type.shape)[i] = marks[i] != 0 ? 1 : (*type.shape)[i];
  return std::vector{type};
}

[[gnu::cold]] inline void define_ge_window_ops(ir::op_set& ops) {
  const auto conv = [](const char* name, const char* attributes, const char* layout) -> op_builder {
    return ge_op(name, std::string("x, filter, bias?, offset_w? -> y ") + attributes, 2, infer_conv_2d,
                 evaluate_conv_2d)
        .with({"strides"})
        .with("dilations", integers(4, 1))
        .with("data_format", layout)
        .with("offset_x", 0)
        .cost([](const op_call& call, std::span<const tensor_type> results) {
          return volume(results[0]) * volume(call.type(1)) /
                 std::max(1.0, static_cast<double>(dim_called(call.type(1), 'N').size()));
        });
  };
  ops.define(conv("Conv2D", "{strides, pads, dilations, groups, data_format, offset_x}", "NHWC")
                 .with({"pads"})
                 .with("groups", 1));
  ops.define(conv("DepthwiseConv2D", "{strides, dilations, pads, data_format, offset_x}", "NHWC").with({"pads"}));
  ops.define(
      conv("Conv2DV2", "{strides, pads, dilations, groups, data_format, offset_x, pad_mode, enable_hf32}", "NCHW")
          .with("pads", integers(4))
          .with("groups", 1)
          .with("pad_mode", "SPECIFIC")
          .with("enable_hf32", false));

  ops.define(
      ge_op("ge::MaxPool", "x -> y {ksize, strides, padding, data_format}", 1, infer_ge_max_pool, evaluate_ge_max_pool)
          .with({"ksize", "strides", "padding"})
          .with("data_format", "NHWC"));
  ops.define(ge_op("MaxPoolV3", "x -> y {ksize, strides, padding_mode, pads, data_format, global_pooling, ceil_mode}",
                   1, infer_ge_max_pool, evaluate_ge_max_pool)
                 .with({"ksize", "strides"})
                 .with("padding_mode", "CALCULATED")
                 .with("pads", integers(4))
                 .with("data_format", "NCHW")
                 .with("global_pooling", false)
                 .with("ceil_mode", false));
  ops.define(ge_op("ge::GlobalAveragePool", "x -> y", 1, infer_ge_global_pool, [](const evaluation& e) {
    return e.give(groups(e.input(0).shape(), spatial_marks(e.call.type(0))).means(e.reals(0)));
  }));
}

}  // namespace npufuse::detail::op_defs
