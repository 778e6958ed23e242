// ONNX's spellings of nearest-neighbour upsampling and of its gradient, as the Ascend ops for them.
//
//   nf::rewrite(graph, nf::rules(ascend::resize_to_upsample, ascend::fuse_upsample_grad), {}, target);
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <npufuse/ascend/detail/type_tests.hpp>
#include <npufuse/ascend/settings.hpp>
#include <npufuse/ir/detail/ops/images.hpp>
#include <npufuse/kernels/nearest_index.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail::upsample_rules {

using integers = std::vector<std::int64_t>;

/// Up to this extent, indices are quick to compare and exact in float32.
inline constexpr std::int64_t longest_side = 1 << 20;

/// NCHW, with a known height and width.
inline bool is_image(const tensor_type& type) {
  const auto is_side = [&](std::size_t i) {
    return (*type.shape)[i].size() > 0 && (*type.shape)[i].size() <= longest_side;
  };
  return type.rank() == 4 && is_side(2) && is_side(3) &&
         (has_layout(type, "") || has_layout(type, "ND") || has_layout(type, "NCHW"));
}

inline integers height_and_width(const tensor_type& image) {
  return {(*image.shape)[2].size(), (*image.shape)[3].size()};
}

inline constexpr auto x = var<"x">;
inline constexpr auto scales = var<"scales">;
inline constexpr auto sizes = var<"sizes">;
inline constexpr auto axes = attr<"axes">;
inline constexpr auto coordinates = attr<"coordinate_transformation_mode">;
inline constexpr auto rounding = attr<"nearest_mode">;
inline constexpr auto nearest = attr<"mode"> == "nearest";

// The waived attributes concern interpolation and cropping.
inline constexpr auto Resize = op<"Resize">.with(
    nearest, coordinates, rounding, axes, attr<"keep_aspect_ratio_policy"> == "stretch", waive<"cubic_coeff_a">,
    waive<"exclude_outside">, waive<"antialias">, waive<"extrapolation_value">);
inline constexpr auto resized = named<"resized">(either(Resize(x, optional(any), optional(scales), optional(sizes)),
                                                        op<"Resize-10", "Upsample">(x, scales).with(nearest)));

/// The factor for each of the four dims that the Resize states; 0 where it states a size. Empty if they are not known.
std::optional<std::array<double, 4>> stated_scales(const auto& m) {
  if (const auto given = m.get(sizes); given && m.type(*given).shape != dims{dim{0}}) return std::array<double, 4>{};
  if (!m.has(scales)) return std::nullopt;
  const auto contents = m.constant(*m.get(scales));
  const auto factors = contents && contents->size() <= 4 ? contents->numbers() : std::nullopt;
  const attribute listed = m.get(axes).value_or(attribute{});
  const integers places = listed.as_ints() != nullptr ? *listed.as_ints() : integers{0, 1, 2, 3};
  if (!factors || factors->size() != places.size()) return std::nullopt;
  std::array<double, 4> all{1, 1, 1, 1};
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i] < -4 || places[i] >= 4 || !((*factors)[i] > 0)) return std::nullopt;
    all[static_cast<std::size_t>((places[i] + 4) % 4)] = (*factors)[i];
  }
  return all;
}

/// The `scales_h` or `scales_w` with which UpsampleNearest reads the same pixels along `axis` as the Resize does.
inline std::optional<double> matching_step(const ir::op_call& resize, kernels::nearest_axis axis, double stated) {
  const float factor =
      stated != 0 ? static_cast<float>(stated) : static_cast<float>(axis.output) / static_cast<float>(axis.input);
  // The device ignores a scale where the extent stays the same.
  for (const double step : {0.0F, axis.output == axis.input ? 0.0F : 1 / factor}) {
    axis.scale = step == 0 ? 0 : 1 / step;
    std::int64_t o = 0;
    while (o < axis.output &&
           op_defs::nearest_source(resize, o, factor, axis.input, axis.output) == kernels::source_index(axis, o)) {
      ++o;
    }
    if (o == axis.output) return step;
  }
  return std::nullopt;
}

/// The attributes of the UpsampleNearest that equals a Resize with these `modes` (none before opset 11), if one does.
inline std::optional<std::vector<named_attribute>> upsample_attributes(const integers& from, const integers& to,
                                                                       const std::array<double, 4>& stated,
                                                                       const std::vector<named_attribute>& modes) {
  const ir::op_definition version{.name = modes.empty() ? "Upsample" : "Resize"};
  const ir::op_call resize{.definition = version, .inputs = {}, .attributes = modes};
  for (const auto mode : {kernels::nearest_mode::floor, kernels::nearest_mode::exact}) {
    const auto rows = matching_step(resize, {from[0], to[0], mode}, stated[2]);
    const auto columns = matching_step(resize, {from[1], to[1], mode}, stated[3]);
    if (!rows || !columns) continue;
    return std::vector<named_attribute>{{"output_size", to},
                                        {"scales_h", *rows},
                                        {"scales_w", *columns},
                                        {"exact_mode", mode == kernels::nearest_mode::exact}};
  }
  return std::nullopt;
}

inline constexpr auto forward =
    rule<"ResizeToUpsampleNearest">(resized)
        .when("the SoC has UpsampleNearest for this element type",
              [](const auto& m, const ascend::settings& target) {
                return m.type(x).element != element_type::unknown &&
                       target.has_kernel("UpsampleNearest", m.type(x).element);
              })
        .when("the images are NCHW with known heights and widths",
              [](const auto& m) { return is_image(m.type(x)) && is_image(m.type(resized)); })
        .when("nothing is cropped",
              [](const auto& m) { return m.get(coordinates).value_or(attribute{}) != "tf_crop_and_resize"; })
        .when("the scales are constant", [](const auto& m) { return stated_scales(m).has_value(); })
        .when("only height and width change",
              [](const auto& m) {
                const auto stays = [&](std::size_t i) {
                  const double factor = (*stated_scales(m))[i];
                  return factor == 1 ||
                         (factor == 0 && provably_equal((*m.type(x).shape)[i], (*m.type(resized).shape)[i]));
                };
                return stays(0) && stays(1);
              })
        .to([](const auto& m, auto& b) {
          std::vector<named_attribute> modes;
          if (m.has(coordinates)) {
            modes = {{"coordinate_transformation_mode", *m.get(coordinates)}, {"nearest_mode", *m.get(rounding)}};
          }
          const auto attributes = upsample_attributes(height_and_width(m.type(x)), height_and_width(m.type(resized)),
                                                      *stated_scales(m), modes);
          return attributes ? b.op("UpsampleNearest", {m[x]}, *attributes)
                            : b.decline("UpsampleNearest reads the same pixels");
        });

// With whole factors, the gradient is the sum over dims 3 and 5 of [N, C, H, factor, W, factor], in one step or two.
inline constexpr auto grad = var<"grad">;
inline constexpr auto first_axes = named<"first_axes">(constant);
inline constexpr auto second_axes = named<"second_axes">(constant);
inline constexpr auto ReduceSum = op<"ReduceSum">.with(attr<"keepdims"> == 0, waive<"noop_with_empty_axes">);
inline constexpr auto blocks = named<"blocks">(op<"Reshape">(grad, any).with(waive<"allowzero">));
inline constexpr auto block_sums = maybe(ReduceSum(link, second_axes), ReduceSum(blocks, first_axes));

/// The dims of `left` that remain after a sum over `summed`; none if that is not a list of different axes.
inline integers without(integers left, const tensor& summed) {
  const integers places = (summed.size() <= 2 ? summed.integers() : std::nullopt).value_or(integers{});
  const std::int64_t rank = std::ssize(left);
  for (const std::int64_t place : places) {
    if (place < -rank || place >= rank) return {};
    left[static_cast<std::size_t>((place + rank) % rank)] = -1;
  }
  const bool is_list = !places.empty() && std::erase(left, -1) == places.size();
  return is_list ? left : integers{};
}

inline bool splits_height_and_width(const tensor_type& image, const tensor_type& split) {
  const auto from = image.static_shape();
  const auto to = split.static_shape();
  if (!is_image(image) || !from || !to || to->size() != 6 || element_count(*to).value_or(0) == 0) return false;
  return *from == integers{(*to)[0], (*to)[1], (*to)[2] * (*to)[3], (*to)[4] * (*to)[5]};
}

inline constexpr auto backward =
    rule<"UpsampleNearest2dGrad">(block_sums)
        .when("the SoC has UpsampleNearest2dGrad for this element type",
              [](const auto& m, const ascend::settings& target) {
                return is_device_float(m.type(grad).element) && target.has_kernel("UpsampleNearest2dGrad");
              })
        .when("the Reshape splits the height and width of a static NCHW image",
              [](const auto& m) { return splits_height_and_width(m.type(grad), m.type(blocks)); })
        .when("the sums are over the two factors",
              [](const auto& m) {
                integers left = without({0, 1, 2, 3, 4, 5}, *m.constant(first_axes));
                if (const auto second = m.get(second_axes)) left = without(left, *m.constant(*second));
                return left == integers{0, 1, 2, 4};
              })
        .to([](const auto& m, auto& b) {
          const integers split = *m.type(blocks).static_shape();
          return b.op("UpsampleNearest2dGrad", {m[grad]},
                      {{"output_size", height_and_width(m.type(grad))},
                       {"input_size", integers{split[0], split[1], split[2], split[4]}}});
        });

}  // namespace npufuse::detail::upsample_rules

namespace npufuse::ascend {

/// Makes UpsampleNearest from a Resize or Upsample that reads the same pixels. The context is `settings`.
inline constexpr auto resize_to_upsample = npufuse::detail::upsample_rules::forward;
/// Makes UpsampleNearest2dGrad from a Reshape and sums over blocks of pixels. The context is `settings`.
inline constexpr auto fuse_upsample_grad = npufuse::detail::upsample_rules::backward;

}  // namespace npufuse::ascend
