// What every kernel shares: the element types and the checks on a span.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <npufuse/core/float16.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/tensor.hpp>

namespace npufuse::kernels {

/// An element type that the devices compute with.
template <class T>
concept device_float = std::same_as<T, float> || std::same_as<T, float16> || std::same_as<T, bfloat16>;

/// The plain references also take `double`, to serve as the yardstick for the narrower types.
template <class T>
concept reference_float = device_float<T> || std::same_as<T, double>;

/// An operand to read. It takes no part in deducing `T`, so a `std::span<T>` converts to it.
template <class T>
using input_span = std::span<const std::type_identity_t<T>>;

}  // namespace npufuse::kernels

namespace npufuse::detail {

/// The element at a signed index that the caller has validated.
template <class Elements>
  requires requires(Elements& elements) { elements[std::size_t{}]; }
constexpr decltype(auto) element_at(Elements& elements, std::int64_t index) {
  return elements[static_cast<std::size_t>(index)];
}

inline std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text = "[";
  for (const std::int64_t extent : shape) text.append(text.size() == 1 ? "" : ",").append(std::to_string(extent));
  return text + "]";
}

/// One span of a call, with the shape that it must have.
struct kernel_operand {
  template <class T>
  kernel_operand(std::string_view label, std::span<T> data, std::span<const std::int64_t> extents)
      : name(label), bytes(std::as_bytes(data)), size(data.size()), shape(extents) {}

  std::string_view name;
  std::span<const std::byte> bytes;
  std::size_t size;
  std::span<const std::int64_t> shape;
};

inline result<std::int64_t> checked_count(std::string_view name, std::span<const std::int64_t> shape) {
  if (const auto count = element_count(shape)) return *count;
  return error{std::string(name) + " has the shape " + shape_text(shape) +
               ", whose element count is negative or overflows int64"};
}

/// Each span has the length of its shape, and the last, which is written, overlaps no other.
inline result<> check_operands(std::initializer_list<kernel_operand> operands) {
  const kernel_operand& written = *(operands.end() - 1);
  for (const kernel_operand& operand : operands) {
    const auto count = checked_count(operand.name, operand.shape);
    if (!count) return count.error();
    if (std::cmp_not_equal(*count, operand.size)) {
      return error{std::string(operand.name) + " has " + std::to_string(operand.size) + " elements, but its shape " +
                   shape_text(operand.shape) + " needs " + std::to_string(*count)};
    }
  }
  const auto starts_before_end = [](const kernel_operand& a, const kernel_operand& b) {
    return std::less<>{}(a.bytes.data(), b.bytes.data() + b.bytes.size());
  };
  for (const kernel_operand& read : std::span(operands.begin(), &written)) {
    if (starts_before_end(read, written) && starts_before_end(written, read)) {
      return error{std::string(written.name).append(" overlaps ").append(read.name)};
    }
  }
  return {};
}

}  // namespace npufuse::detail
