// ONNX's ops that resample or rearrange images, and those of detection models.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/op_builder.hpp>

namespace npufuse::detail::op_defs {

/// Upsample, and Resize in opset 10, take (x, scales) and have no attribute but `mode`.
inline bool is_old_resize(const op_call& call) { return call.definition.name != "Resize"; }
/// An absent list of sizes may also be spelled as an empty one.
inline bool resizes_by_scales(const op_call& call) { return !call.has(3) || volume(call.type(3)) == 0; }

inline std::optional<numbers> resize_scales(const op_call& call) {
  const tensor* const scales = call.constant(is_old_resize(call) ? 1 : 2);
  return scales != nullptr && scales->size() <= longest_list ? scales->numbers() : std::nullopt;
}

inline dim scaled_extent(const op_call& call, dim extent, double scale) {
  if (!(scale > 0 && scale < 1e6) || extent.size() > INT32_MAX) return {};
  if (!extent.is_static()) {
    return scale == std::floor(scale) ? dim_algebra{call.facts}.product(extent, static_cast<std::int64_t>(scale))
                                      : dim{};
  }
  // Runtimes multiply in float32 or in float64.
  const auto exact = static_cast<std::int64_t>(static_cast<double>(extent.size()) * scale);
  return exact == static_cast<std::int64_t>(static_cast<float>(extent.size()) * static_cast<float>(scale)) ? exact
                                                                                                           : dim{};
}

inline inferred infer_resize(const op_call& call) {
  if (!call.type(0).shape) return shaped(call);
  dims shape = *call.type(0).shape;
  const integers axes = call["axes"].is_absent() ? first_axes(shape.size()) : list(call, "axes");
  if (!axis_marks(axes, shape.size())) return bad_axis(call);
  const bool by_scales = resizes_by_scales(call);
  const bool is_plain = by_scales ? text(call, "coordinate_transformation_mode") != "tf_crop_and_resize"
                                  : text(call, "keep_aspect_ratio_policy") == "stretch";
  const numbers scales = (by_scales && is_plain ? resize_scales(call) : std::nullopt).value_or(numbers(axes.size()));
  const dims sizes = (!by_scales && is_plain ? dims_of(call, 3) : std::nullopt).value_or(dims(axes.size()));
  if (scales.size() != axes.size() || sizes.size() != axes.size())
    return invalid(call, "scales or sizes has the wrong length");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    dim& extent = shape[axis_in(axes[i], shape.size()).value_or(0)];
    extent = by_scales ? scaled_extent(call, extent, scales[i]) : sizes[i];
  }
  return shaped(call, std::move(shape));
}

/// The input index that a nearest Resize reads, in float32 as ONNX Runtime computes it; empty for other modes.
inline std::optional<std::int64_t> nearest_source(const op_call& call, std::int64_t index, float scale, std::int64_t in,
                                                  std::int64_t out) {
  const bool is_old = is_old_resize(call);
  const std::string_view transform = is_old ? "asymmetric" : text(call, "coordinate_transformation_mode");
  const std::string_view rounding = !is_old ? text(call, "nearest_mode") : scale < 1 ? "ceil" : "floor";
  auto x = static_cast<float>(index);
  if (scale == 1 && transform != "tf_crop_and_resize") return std::min(index, in - 1);
  if (transform == "asymmetric") {
    x /= scale;
  } else if (transform == "half_pixel" || transform == "pytorch_half_pixel") {
    x = out == 1 && transform != "half_pixel" ? 0 : (x + 0.5F) / scale - 0.5F;
  } else if (transform == "tf_half_pixel_for_nn") {
    x = (x + 0.5F) / scale;
  } else if (transform == "align_corners") {
    x = out == 1 ? 0 : x * static_cast<float>(in - 1) / static_cast<float>(out - 1);
  } else {
    return std::nullopt;
  }
  const double place = x;
  const double rounded = rounding == "floor"               ? std::floor(place)
                         : rounding == "ceil"              ? std::ceil(place)
                         : rounding == "round_prefer_ceil" ? std::floor(place + 0.5)
                                                           : std::ceil(place - 0.5);
  return std::clamp<std::int64_t>(convert_number<std::int64_t>(rounded), 0, in - 1);
}

inline evaluated evaluate_resize(const evaluation& e) {
  const integers& from = e.input(0).shape();
  if (text(e.call, "mode") != "nearest") return invalid(e.call, "only the nearest mode can be evaluated");
  if (e.input(0).size() == 0) return invalid(e.call, "the input is empty");
  numbers scales(from.size());
  for (std::size_t i = 0; i < from.size(); ++i)
    scales[i] = static_cast<float>(e.shape()[i]) / static_cast<float>(from[i]);
  const integers axes = e.call["axes"].is_absent() ? first_axes(from.size()) : list(e.call, "axes");
  const numbers given = (resizes_by_scales(e.call) ? resize_scales(e.call) : std::nullopt).value_or(numbers{});
  for (std::size_t i = 0; i < given.size(); ++i) scales[axis_in(axes[i], from.size()).value_or(0)] = given[i];
  offsets places(1);
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    offsets sources(to_index(e.shape()[axis]));
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const auto source =
          nearest_source(e.call, to_signed(i), static_cast<float>(scales[axis]), from[axis], e.shape()[axis]);
      if (!source) return invalid(e.call, "this coordinate transformation cannot be evaluated");
      sources[i] = to_index(*source);
    }
    for (const std::size_t outer : std::exchange(places, {})) {
      for (const std::size_t source : sources) places.push_back(outer * to_index(from[axis]) + source);
    }
  }
  return e.give_picked(places);
}

inline inferred infer_block_move(const op_call& call) {
  dims shape = call.type(0).shape.value_or(dims(4));
  if (shape.size() != 4) return bad_rank(call);
  const dim_algebra math{call.facts};
  const dim block = integer(call, "blocksize");
  const bool to_space = call.definition.name == "DepthToSpace";
  shape[1] =
      to_space ? math.quotient(shape[1], math.product(block, block)) : math.product(dims{shape[1], block, block});
  for (std::size_t i = 2; i < 4; ++i)
    shape[i] = to_space ? math.product(shape[i], block) : math.quotient(shape[i], block);
  return shaped(call, std::move(shape));
}

/// Unknown if the input has no such dim.
inline dim extent_of(const op_call& call, std::size_t input, std::size_t axis) {
  return axis < call.type(input).rank().value_or(0) ? (*call.type(input).shape)[axis] : dim{};
}

inline inferred infer_grid_sample(const op_call& call) {
  const auto rank = call.type(0).shape ? call.type(0).rank() : call.type(1).rank();
  if (!rank) return shaped(call);
  dims shape(*rank);
  for (std::size_t i = 0; i < *rank; ++i) shape[i] = i < 2 ? extent_of(call, 0, i) : extent_of(call, 1, i - 1);
  return shaped(call, std::move(shape));
}

inline bool upgrade_grid_sample(int opset, std::vector<named_attribute>& attributes) {
  for (named_attribute& entry : attributes) {
    const std::string* const mode = entry.name == "mode" ? entry.value.as_string() : nullptr;
    if (opset >= 20 || mode == nullptr || *mode == "nearest") continue;
    if (!mode->starts_with("bi")) return false;
    entry.value = mode->substr(2);
  }
  return true;
}

inline bool upgrade_roi_align(int opset, std::vector<named_attribute>& attributes) {
  if (opset < 16) attributes.push_back({"coordinate_transformation_mode", "output_half_pixel"});
  return true;
}

[[gnu::cold]] inline void define_image_ops(ir::op_set& ops) {
  ops.define(op_builder("Resize", 10)
                 .with("mode", "nearest")
                 .with("coordinate_transformation_mode", "half_pixel")
                 .with("nearest_mode", "round_prefer_floor")
                 .with("keep_aspect_ratio_policy", "stretch")
                 .with("cubic_coeff_a", -0.75)
                 .with("extrapolation_value", 0.0)
                 .with("exclude_outside", 0)
                 .with("antialias", 0)
                 .with({"axes"})
                 .upgrade([](int opset, std::vector<named_attribute>&) { return opset > 10; })
                 .infer(1, infer_resize)
                 .evaluate(evaluate_resize));
  ops.define(op_builder("Resize-10").with("mode", "nearest").infer(2, infer_resize).evaluate(evaluate_resize));
  ops.define(op_builder("Upsample", 7)
                 .with("mode", "nearest")
                 .promotes("scales", 1, 9)
                 .infer(2, infer_resize)
                 .evaluate(evaluate_resize));
  ops.define(op_builder("DepthToSpace", 1).with({"blocksize"}).with("mode", "DCR").infer(1, infer_block_move));
  ops.define(op_builder("SpaceToDepth", 1).with({"blocksize"}).with("mode", "DCR").infer(1, infer_block_move));
  ops.define(op_builder("GridSample", 16)
                 .with("mode", "linear")
                 .with("padding_mode", "zeros")
                 .with("align_corners", 0)
                 .upgrade(upgrade_grid_sample)
                 .infer(2, infer_grid_sample));
  ops.define(op_builder("RoiAlign", 10)
                 .with("coordinate_transformation_mode", "half_pixel")
                 .with("mode", "avg")
                 .with("output_height", 1)
                 .with("output_width", 1)
                 .with("sampling_ratio", 0)
                 .with("spatial_scale", 1.0)
                 .upgrade(upgrade_roi_align)
                 .infer(3, [](const op_call& call) {
                   return shaped(call, dims{extent_of(call, 1, 0), extent_of(call, 0, 1),
                                            integer(call, "output_height"), integer(call, "output_width")});
                 }));
  ops.define(op_builder("NonMaxSuppression", 10).with("center_point_box", 0).infer(2, [](const op_call&) {
    return typed(element_type::int64, dims{dim{}, 3});
  }));
}

}  // namespace npufuse::detail::op_defs
