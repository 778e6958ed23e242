// Converts between `ge::TensorDesc` and the descriptor of a dump, which has names where GE's API has numbers.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include <graph/tensor.h>

#include <npufuse/core/result.hpp>
#include <npufuse/io/detail/ge/dialect.hpp>

namespace npufuse::detail {

/// The names of one of GE's enums. A number that is not listed, such as one from a later GE, is spelled as `prefix` and
/// its digits.
struct ge_enum_names {
  std::string_view prefix;
  std::span<const std::string_view> names;

  std::string name_of(int number) const {
    const auto index = static_cast<std::size_t>(number);
    if (index < names.size() && !names[index].empty()) return std::string(names[index]);
    return std::string(prefix) + std::to_string(number);
  }

  std::optional<int> number_of(std::string_view name) const {
    const auto found = std::ranges::find(names, name);
    if (found != names.end() && !name.empty()) return static_cast<int>(found - names.begin());
    if (!name.starts_with(prefix)) return std::nullopt;
    int number = 0;
    const char* const end = name.data() + name.size();
    const auto [stop, code] = std::from_chars(name.data() + prefix.size(), end, number);
    return code == std::errc{} && stop == end ? std::optional(number) : std::nullopt;
  }
};

// clang-format off
inline constexpr std::string_view ge_dtype_list[] = {
    "DT_FLOAT", "DT_FLOAT16", "DT_INT8", "DT_INT32", "DT_UINT8", "", "DT_INT16", "DT_UINT16", "DT_UINT32", "DT_INT64",
    "DT_UINT64", "DT_DOUBLE", "DT_BOOL", "DT_STRING", "", "", "DT_COMPLEX64", "DT_COMPLEX128", "", "", "", "", "", "",
    "", "", "", "DT_BF16", "DT_UNDEFINED", "DT_INT4", "", "", "", "", "DT_HIFLOAT8", "DT_FLOAT8_E5M2",
    "DT_FLOAT8_E4M3FN", "DT_FLOAT8_E8M0", "", "", "DT_FLOAT4_E2M1"};
inline constexpr std::string_view ge_format_list[] = {
    "NCHW", "NHWC", "ND", "NC1HWC0", "FRACTAL_Z", "NC1C0HWPAD", "NHWC1C0", "FSR_NCHW", "FRACTAL_DECONV", "C1HWNC0", "",
    "", "NC1HWC0_C04", "FRACTAL_Z_C04", "CHWN", "", "HWCN", "NC1KHKWHWC0", "BN_WEIGHT", "FILTER_HWCK", "", "", "", "",
    "", "C1HWNCoC0", "MD", "NDHWC", "FRACTAL_ZZ", "FRACTAL_NZ", "NCDHW", "DHWCN", "NDC1HWC0", "FRACTAL_Z_3D", "CN", "NC",
    "DHWNC", "FRACTAL_Z_3D_TRANSPOSE", "FRACTAL_ZN_LSTM", "FRACTAL_Z_G", "FORMAT_RESERVED", "ALL", "NULL",
    "ND_RNN_BIAS", "FRACTAL_ZN_RNN", "NYUV", "NYUV_A", "NCL", "FRACTAL_Z_WINO", "C1HWC0", "FRACTAL_NZ_C0_16",
    "FRACTAL_NZ_C0_32"};
// clang-format on
inline constexpr ge_enum_names ge_dtype_names{"DT_", ge_dtype_list};
inline constexpr ge_enum_names ge_format_names{"FORMAT_", ge_format_list};

/// The higher bytes of a format hold a sub-format or a block size, which its name does not show.
inline std::string ge_format_name(ge::Format format) { return ge_format_names.name_of(ge::GetPrimaryFormat(format)); }

/// The public API does not give the origin dtype.
inline ge_descriptor from_live(const ge::TensorDesc& given) {
  return {.dtype = ge_dtype_names.name_of(given.GetDataType()),
          .shape = given.GetShape().GetDims(),
          .layout = ge_format_name(given.GetFormat()),
          .origin_shape = given.GetOriginShape().GetDims(),
          .origin_layout = ge_format_name(given.GetOriginFormat())};
}

/// `like`, if given, is an older descriptor of the same tensor. Its sub-formats stay while the layouts do, and its size
/// and shape range while the dtype and shape do.
inline result<ge::TensorDesc> to_live(const ge_descriptor& port, const ge::TensorDesc* like = nullptr) {
  const auto dtype = ge_dtype_names.number_of(port.dtype);
  const auto format = ge_format_names.number_of(port.layout);
  const auto origin_format = ge_format_names.number_of(port.origin_layout);
  if (!dtype) return error{"the element type " + detail::quoted(port.dtype)};
  if (!format || !origin_format)
    return error{"the layout " + detail::quoted(format ? port.origin_layout : port.layout)};

  const ge_descriptor old = like != nullptr ? from_live(*like) : ge_descriptor{};
  ge::TensorDesc made =
      like != nullptr && old.dtype == port.dtype && old.shape == port.shape ? *like : ge::TensorDesc();
  made.SetDataType(static_cast<ge::DataType>(*dtype));
  made.SetShape(ge::Shape(*port.shape));
  made.SetFormat(like != nullptr && old.layout == port.layout ? like->GetFormat() : static_cast<ge::Format>(*format));
  made.SetOriginFormat(like != nullptr && old.origin_layout == port.origin_layout
                           ? like->GetOriginFormat()
                           : static_cast<ge::Format>(*origin_format));
  // A type that lacks an origin shape gives its stored one, which is not that of another layout.
  const bool lacks_origin = like != nullptr && old.origin_shape->empty() && old.shape == port.origin_shape &&
                            port.layout != port.origin_layout && port.layout != "ND" && port.origin_layout != "ND";
  if (port.origin_shape && !lacks_origin) made.SetOriginShape(ge::Shape(*port.origin_shape));
  return made;
}

}  // namespace npufuse::detail
