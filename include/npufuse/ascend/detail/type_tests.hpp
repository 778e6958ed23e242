// What the Ascend rules ask about a tensor's type.
#pragma once

#include <algorithm>
#include <string_view>

#include <npufuse/ascend/op_support.hpp>
#include <npufuse/core/tensor_type.hpp>

namespace npufuse::detail {

inline bool is_device_float(element_type element) { return std::ranges::count(device_floats, element) != 0; }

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

}  // namespace npufuse::detail
