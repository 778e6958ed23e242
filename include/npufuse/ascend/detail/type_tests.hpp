// What the Ascend rules ask about a tensor's type.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <npufuse/ascend/detail/op_support.hpp>
#include <npufuse/core/tensor_type.hpp>

namespace npufuse::detail {

/// As in `can_run`, an unknown type is not held against the tensor.
inline bool is_device_float(element_type element) {
  return element == element_type::unknown || std::ranges::count(device_floats, element) != 0;
}

/// Whether the tensor is stored as the model gave it, so that the model's axes name its stored dims.
inline bool keeps_its_layout(const tensor_type& type) {
  return (type.origin_format.empty() || type.origin_format == type.format) &&
         (!type.origin_shape || type.origin_shape == type.shape);
}

inline bool has_layout(const tensor_type& type, std::string_view format) {
  return type.format == format && keeps_its_layout(type);
}

/// Row-major, with one letter for each dim or none named: ND and NCHW are, NC1HWC0 and FRACTAL_NZ are not.
inline bool is_unpacked(const tensor_type& type) {
  return type.format.find_first_not_of("NCDHWL") == std::string_view::npos && keeps_its_layout(type);
}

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

inline std::vector<std::int64_t> height_and_width(const tensor_type& image) {
  return {(*image.shape)[2].size(), (*image.shape)[3].size()};
}

}  // namespace npufuse::detail
