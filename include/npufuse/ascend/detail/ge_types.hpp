// GE's numbers for element types, and its layouts.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <npufuse/core/attribute.hpp>

namespace npufuse::detail {

/// The numbers of GE's API, which attributes such as `dst_type` hold. They are not ONNX's.
inline constexpr std::pair<element_type, std::int64_t> ge_element_numbers[] = {
    {element_type::float32, 0},     {element_type::float16, 1},       {element_type::int8, 2},
    {element_type::int32, 3},       {element_type::uint8, 4},         {element_type::int16, 6},
    {element_type::uint16, 7},      {element_type::uint32, 8},        {element_type::int64, 9},
    {element_type::uint64, 10},     {element_type::float64, 11},      {element_type::boolean, 12},
    {element_type::string, 13},     {element_type{14}, 16},           {element_type{15}, 17},  // complex
    {element_type::bfloat16, 27},   {element_type::int4, 29},         {element_type::hifloat8, 34},
    {element_type::float8e5m2, 35}, {element_type::float8e4m3fn, 36}, {element_type::float8e8m0, 37},
    {element_type::float4e2m1, 40}};

inline constexpr int ge_undefined_type = 28;

/// The element type that an attribute names; `unknown` if it names none that we have.
inline element_type ge_element(const attribute& number) {
  for (const auto& [element, own] : ge_element_numbers) {
    if (number.as_int() == own) return element;
  }
  return element_type::unknown;
}

/// Empty for a type that has no number here.
constexpr std::optional<std::int64_t> ge_number(element_type wanted) {
  for (const auto& [element, number] : ge_element_numbers) {
    if (element == wanted) return number;
  }
  return std::nullopt;
}

/// 0 if it is not known.
constexpr std::int64_t bits_in(element_type element) {
  if (element == element_type::int4 || element == element_type::float4e2m1) return 4;
  return element > element_type::bfloat16 && ge_number(element) ? 8 : 8 * static_cast<std::int64_t>(byte_size(element));
}

/// The shape that the model gave.
inline const std::optional<dims>& model_shape(const tensor_type& type) {
  return type.origin_shape ? type.origin_shape : type.shape;
}

/// The layout that the model gave, which is the one that axes and attributes refer to.
inline std::string_view layout_of(const tensor_type& type) {
  return type.origin_format.empty() ? type.format : type.origin_format;
}

inline bool is_image_layout(std::string_view layout) { return layout == "NCHW" || layout == "NHWC"; }

/// The dim that the layout calls `letter`; unknown if it has none, or does not fit the rank.
inline dim dim_called(const tensor_type& type, char letter) {
  const std::optional<dims>& shape = model_shape(type);
  const std::string_view layout = layout_of(type);
  return shape && shape->size() == layout.size() && layout.find(letter) != std::string_view::npos
             ? (*shape)[layout.find(letter)]
             : dim{};
}

/// How a 2-D convolution is padded, in the words of Conv2DV2's `pad_mode`.
inline attribute ge_pad_mode(const attribute& padding, const attribute& auto_pad) {
  const attribute& given = padding.is_absent() || padding == "" ? auto_pad : padding;
  return given.is_absent() || given == "" || given == "NOTSET" || given == "EXPLICIT" ? attribute("SPECIFIC") : given;
}

}  // namespace npufuse::detail
