// The type of a tensor's elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <npufuse/core/float16.hpp>

namespace npufuse {

/// Numbered as in ONNX. Those after `bfloat16` can be compared and carried, but have no `byte_size`, so a `tensor` does
/// not read them as numbers. The same holds for a type without a name here, which keeps its number.
enum class element_type : std::uint8_t {
  unknown = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
  float8e4m3fn = 17,
  float8e5m2 = 19,
  int4 = 22,
  float4e2m1 = 23,
  float8e8m0 = 24,
  hifloat8 = 128,  // Huawei's tapered float. ONNX lacks it, so its number is beyond those that ONNX may give out.
};

/// As in `float16`; `?` for an unknown type.
constexpr std::string_view to_string(element_type element) {
  constexpr std::string_view names[] = {"?",      "float32", "uint8",     "int8",       "uint16",  "int16",
                                        "int32",  "int64",   "string",    "bool",       "float16", "float64",
                                        "uint32", "uint64",  "complex64", "complex128", "bfloat16"};
  if (element == element_type::float8e4m3fn) return "float8e4m3fn";
  if (element == element_type::float8e5m2) return "float8e5m2";
  if (element == element_type::int4) return "int4";
  if (element == element_type::float4e2m1) return "float4e2m1";
  if (element == element_type::float8e8m0) return "float8e8m0";
  if (element == element_type::hifloat8) return "hifloat8";
  const auto index = static_cast<std::size_t>(element);
  return index < std::size(names) ? names[index] : "other";
}

/// One of the four floating-point types of 16 bits or more.
constexpr bool is_floating(element_type element) {
  return element == element_type::float32 || element == element_type::float16 || element == element_type::bfloat16 ||
         element == element_type::float64;
}

namespace detail {

/// The numbers for which `to_string` has a name of its own.
inline constexpr std::uint8_t named_element_codes[] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11,
                                                       12, 13, 14, 15, 16, 17, 19, 22, 23, 24, 128};

/// Calls `visit` with a zero of the C++ type that stores `element`; returns false if there is none.
template <class Visit>
  requires requires(Visit visit) { visit(0.0F); }
constexpr bool with_storage_type(element_type element, Visit visit) {
  const auto as = [&](auto zero) {
    visit(zero);
    return true;
  };
  switch (element) {
    case element_type::float32:
      return as(float{});
    case element_type::float64:
      return as(double{});
    case element_type::float16:
      return as(float16{});
    case element_type::bfloat16:
      return as(bfloat16{});
    case element_type::boolean:
    case element_type::uint8:
      return as(std::uint8_t{});
    case element_type::int8:
      return as(std::int8_t{});
    case element_type::uint16:
      return as(std::uint16_t{});
    case element_type::int16:
      return as(std::int16_t{});
    case element_type::uint32:
      return as(std::uint32_t{});
    case element_type::int32:
      return as(std::int32_t{});
    case element_type::uint64:
      return as(std::uint64_t{});
    case element_type::int64:
      return as(std::int64_t{});
    default:
      return false;
  }
}

}  // namespace detail

/// Bytes in one element; 0 for a type that cannot be read as numbers.
constexpr std::size_t byte_size(element_type element) {
  std::size_t size = 0;
  detail::with_storage_type(element, [&](auto zero) { size = sizeof(zero); });
  return size;
}

/// Signed or unsigned, of 8 to 64 bits. A bool is not one.
constexpr bool is_integer(element_type element) {
  return byte_size(element) != 0 && !is_floating(element) && element != element_type::boolean;
}

}  // namespace npufuse
