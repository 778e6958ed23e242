// An immutable constant tensor. Copies share the bytes, which may stay on disk until someone reads them.
//
//   const auto perm = tensor::from_integers(element_type::int32, {3}, {2, 0, 1});
//   if (const auto values = perm.integers()) use(*values);
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/core/element_type.hpp>
#include <npufuse/core/number.hpp>
#include <npufuse/core/tensor_type.hpp>

namespace npufuse {

/// The product of the extents; empty if one is negative or the product overflows.
constexpr std::optional<std::int64_t> element_count(std::span<const std::int64_t> extents) {
  std::int64_t count = 1;
  bool empty = false;
  bool overflow = false;
  for (const std::int64_t extent : extents) {
    if (extent < 0) return std::nullopt;
    empty = empty || extent == 0;
    overflow = __builtin_mul_overflow(count, extent, &count) || overflow;
  }
  if (empty) return 0;
  return overflow ? std::nullopt : std::optional(count);
}

/// Where a tensor's bytes come from: row-major, little-endian, with no alignment promised.
class tensor_storage {
 public:
  virtual ~tensor_storage() = default;
  /// Empty if the bytes cannot be read. They stay valid as long as this object.
  virtual std::optional<std::span<const std::byte>> bytes() const = 0;
};

namespace detail {

class owned_bytes final : public tensor_storage {
 public:
  explicit owned_bytes(std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {}
  std::optional<std::span<const std::byte>> bytes() const override { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

template <class T>
concept numeric = std::is_convertible_v<T, double>;

/// An integer of up to 64 bits, or what stands for one, such as a plain enumerator.
template <class T>
concept integer_like = requires(const T& value) {
  { +value } -> std::integral;
  requires sizeof(+value) <= 8;
};

/// Like `static_cast`, but defined for every value: floating-point to integer saturates, and NaN gives 0.
template <numeric To, numeric From>
constexpr To convert_number(From from) {
  if constexpr (std::is_class_v<From>) {
    return convert_number<To>(static_cast<float>(from));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (from >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
    if (from > static_cast<From>(std::numeric_limits<To>::min())) return static_cast<To>(from);
    return from < 0 ? std::numeric_limits<To>::min() : To{};
  } else {
    return static_cast<To>(from);
  }
}

}  // namespace detail

/// An element type, a static shape and the bytes. The accessors return an empty optional if the bytes cannot be read.
class tensor {
 public:
  using extents = std::vector<std::int64_t>;

  tensor() = default;
  /// Without storage, the tensor is a constant whose contents were lost.
  tensor(element_type element, extents shape, std::shared_ptr<const tensor_storage> storage = nullptr)
      : element_(element), shape_(std::move(shape)), storage_(std::move(storage)) {}

  static tensor from_bytes(element_type element, extents shape, std::vector<std::byte> bytes) {
    return {element, std::move(shape), std::make_shared<detail::owned_bytes>(std::move(bytes))};
  }
  /// Each number is rounded to `element`.
  static tensor from_numbers(element_type element, extents shape, const std::vector<double>& numbers) {
    return from_bytes(element, std::move(shape), encode(element, numbers));
  }
  static tensor from_integers(element_type element, extents shape, const std::vector<std::int64_t>& integers) {
    return from_bytes(element, std::move(shape), encode(element, integers));
  }
  /// A tensor of rank 0.
  static tensor scalar(element_type element, double number) { return from_numbers(element, {}, {number}); }
  /// The integer stays exact if `element` can hold it. Like a double, it saturates in an integer type that cannot.
  template <detail::integer_like Integer>
  static tensor scalar(element_type element, const Integer& integer) {
    using wide = std::conditional_t<std::is_signed_v<decltype(+integer)>, std::int64_t, std::uint64_t>;
    wide held = +integer;
    detail::with_storage_type(element, [&]<class Stored>(Stored) {
      if constexpr (std::integral<Stored>) {
        using limits = std::numeric_limits<Stored>;
        if (element == element_type::boolean) return;
        if (std::cmp_less(held, limits::min())) held = static_cast<wide>(+limits::min());
        if (std::cmp_greater(held, limits::max())) held = static_cast<wide>(+limits::max());
      }
    });
    return from_bytes(element, {}, encode(element, std::vector{held}));
  }

  element_type element() const { return element_; }
  const extents& shape() const { return shape_; }
  tensor_type type() const { return {element_, dims(shape_.begin(), shape_.end())}; }
  /// The number of elements, or -1 if the shape is not a valid one.
  std::int64_t size() const { return element_count(shape_).value_or(-1); }
  const std::shared_ptr<const tensor_storage>& storage() const { return storage_; }

  /// Empty if the bytes are lost, are not numbers, or disagree with the shape. May read a file.
  std::optional<std::span<const std::byte>> bytes() const {
    const std::size_t width = byte_size(element_);
    if (!storage_ || width == 0) return std::nullopt;
    const auto stored = storage_->bytes();
    if (!stored || stored->size() % width != 0 || std::cmp_not_equal(stored->size() / width, size())) return {};
    return stored;
  }

  /// Element `index` in row-major order, without allocating.
  std::optional<double> number_at(std::size_t index) const {
    const auto stored = bytes();
    if (!stored || std::cmp_greater_equal(index, size())) return std::nullopt;
    double number = 0;
    decode(stored->subspan(index * byte_size(element_)), std::span<double>(&number, 1));
    return number;
  }
  /// The same element with all its bits. `number_at` rounds an integer beyond 2^53, and may change a NaN's payload.
  std::optional<npufuse::number> exact_at(std::size_t index) const {
    const auto stored = bytes();
    if (!stored || std::cmp_greater_equal(index, size())) return std::nullopt;
    std::uint64_t bits = 0;
    std::memcpy(&bits, &(*stored)[index * byte_size(element_)], byte_size(element_));
    return npufuse::number(*number_type_of(element_), element_ == element_type::boolean && bits != 0 ? 1 : bits);
  }
  /// The value of a tensor with one element, of any rank.
  std::optional<double> number() const { return size() == 1 ? number_at(0) : std::nullopt; }
  std::optional<std::vector<double>> numbers() const { return read<double>(); }
  /// Empty for floating-point tensors too.
  std::optional<std::vector<std::int64_t>> integers() const {
    return is_floating(element_) ? std::nullopt : read<std::int64_t>();
  }

  /// The same type and the same bytes. Lost bytes equal nothing.
  friend bool operator==(const tensor& a, const tensor& b) {
    if (a.element_ != b.element_ || a.shape_ != b.shape_ || !a.storage_) return false;
    if (a.storage_ == b.storage_) return true;
    const auto left = a.bytes();
    const auto right = b.bytes();
    return left && right && (left->empty() || std::memcmp(left->data(), right->data(), left->size()) == 0);
  }

 private:
  template <detail::numeric T>
  static std::vector<std::byte> encode(element_type element, const std::vector<T>& values) {
    std::vector<std::byte> bytes(values.size() * byte_size(element));
    detail::with_storage_type(element, [&]<class Stored>(Stored stored) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        const T number = element == element_type::boolean ? static_cast<T>(values[i] != 0) : values[i];
        stored = detail::convert_number<Stored>(number);
        std::memcpy(&bytes[i * sizeof stored], &stored, sizeof stored);
      }
    });
    return bytes;
  }

  template <detail::numeric T>
  void decode(std::span<const std::byte> bytes, std::span<T> values) const {
    detail::with_storage_type(element_, [&](auto stored) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        std::memcpy(static_cast<void*>(&stored), &bytes[i * sizeof stored], sizeof stored);
        values[i] = detail::convert_number<T>(stored);
      }
    });
  }

  template <detail::numeric T>
  std::optional<std::vector<T>> read() const {
    const auto stored = bytes();
    if (!stored) return std::nullopt;
    std::vector<T> values(static_cast<std::size_t>(size()));
    decode(*stored, std::span(values));
    return values;
  }

  element_type element_ = element_type::unknown;
  extents shape_;
  std::shared_ptr<const tensor_storage> storage_;
};

namespace detail {

/// A tensor of rank 0 with the bits of `value`, which must be as wide as `element`.
inline tensor scalar_with_bits(element_type element, const number& value) {
  std::vector<std::byte> bytes(byte_size(element));
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(value.word(0) >> (8 * i));
  return tensor::from_bytes(element, {}, std::move(bytes));
}

}  // namespace detail

}  // namespace npufuse
