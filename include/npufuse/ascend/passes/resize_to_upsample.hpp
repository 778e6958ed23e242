// ONNX's spellings of nearest-neighbour upsampling, as UpsampleNearest on NCHW images.
//
//   nf::rewrite(graph, ascend::resize_to_upsample, {}, ascend::settings{.soc = chip});
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/ascend/detail/ops/from_kernel.hpp>
#include <npufuse/ascend/detail/ops/upsample.hpp>
#include <npufuse/ascend/detail/pass_facts.hpp>
#include <npufuse/ascend/detail/type_tests.hpp>
#include <npufuse/ir/detail/ops/images.hpp>
#include <npufuse/ir/detail/ops/spelling.hpp>
#include <npufuse/kernels/nearest_index.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail::op_defs {

inline evaluated evaluate_upsample(const evaluation& e) {
  numbers y(e.size());
  const auto arguments = upsample_arguments_of(e.call, e.input(0).shape());
  return from_kernel(e, kernels::upsample_nearest2d<double>(e.reals(0), y, arguments), y);
}

/// A Resize where both axes repeat each pixel evenly, since runtimes have a fast path for that; otherwise two Gathers.
inline spelled spell_upsample(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const auto arguments = tabled_arguments(call);
  if (!arguments) return arguments.error();
  integers sources[2];
  numbers factors{1, 1};
  bool repeats = call.opset == 0 || call.opset >= 11;
  for (const kernels::nearest_axis axis : {arguments->rows(), arguments->columns()}) {
    const std::int64_t factor = axis.output / axis.input;
    repeats = repeats && axis.output % axis.input == 0;
    for (std::int64_t o = 0; o < axis.output; ++o) {
      sources[factors.size() - 2].push_back(kernels::source_index(axis, o));
      repeats = repeats && sources[factors.size() - 2].back() == o / factor;
    }
    factors.push_back(static_cast<double>(factor));
  }
  const spelling op(call, into, inputs);
  if (!repeats) {
    const value wide = op("Gather", {inputs[0], op.table(call, {arguments->output.width}, sources[1])}, "axis", 3);
    return give({op("Gather", {wide, op.table(call, {arguments->output.height}, sources[0])}, "axis", 2)});
  }
  // Opsets 11 and 12 require the region of interest, which may be empty.
  const value region = into.add_constant(tensor::from_numbers(element_type::float32, {0}, {}));
  const value y =
      op("Resize", {inputs[0], region, into.add_constant(tensor::from_numbers(element_type::float32, {4}, factors))});
  return give({op.set(op.set(y, "coordinate_transformation_mode", "asymmetric"), "nearest_mode", "floor")});
}

[[gnu::cold]] inline void define_upsample_nearest(ir::op_set& ops) {
  ops.define(upsample_op("UpsampleNearest")
                 .ge_signature("x -> y {output_size, scales_h, scales_w, exact_mode}")
                 .with("exact_mode", false)
                 .evaluate(evaluate_upsample)
                 .body(1, spell_upsample));
}

}  // namespace npufuse::detail::op_defs

namespace npufuse::detail::resize_rules {

using integers = std::vector<std::int64_t>;

inline constexpr op_support support[] = {
    {"UpsampleNearest",
     {"Ascend910B", "Ascend910_93"},
     {element_type::float32, element_type::float16, element_type::bfloat16, element_type::uint8}},
    {"UpsampleNearest", {"Ascend310P", "KirinX90", "Kirin9030"}, {element_type::float32, element_type::float16}},
};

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

inline constexpr auto to_upsample =
    rule<"ResizeToUpsampleNearest">(resized)
        .when("the SoC has UpsampleNearest for this element type",
              [](const auto& m, const ascend::settings& target) {
                return m.type(x).element != element_type::unknown &&
                       has_kernel(target, support, "UpsampleNearest", m.type(x).element);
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

}  // namespace npufuse::detail::resize_rules

namespace npufuse::ascend {

/// Makes UpsampleNearest from a Resize or Upsample that reads the same pixels. The context is `settings`.
inline constexpr auto resize_to_upsample = npufuse::detail::resize_rules::to_upsample;

}  // namespace npufuse::ascend

namespace npufuse::detail {

struct resize_to_upsample_pass {
  static constexpr pass_facts facts{
      .name = "ResizeToUpsampleNearestPass",
      .summary = "Turns a nearest Resize into UpsampleNearest where both read the same pixels",
      .stage = stage::after_builtin_fusion_pass,
      .family = pass_family::ascend,
      .support = resize_rules::support};
  static constexpr const auto& rules = ascend::resize_to_upsample;
  static constexpr auto define_ops = op_defs::define_upsample_nearest;
};

}  // namespace npufuse::detail
