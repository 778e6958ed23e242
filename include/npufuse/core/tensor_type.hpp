// What is known about a value: element type, shape and layout. Any of it may be unknown.
//
//   const tensor_type image{element_type::float16, dims{dim{}, 3, 224, 224}, "NCHW"};
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <npufuse/core/element_type.hpp>

namespace npufuse {

/// One extent: a number, a symbol that stands for the same number wherever it appears, or unknown.
class dim {
 public:
  constexpr dim() = default;
  /// A negative size is unknown.
  constexpr dim(std::int64_t size) : code_(size < 0 ? -1 : size) {}
  /// The host gives out the ids.
  static constexpr dim symbol(std::uint32_t id) {
    dim made;
    made.code_ = -2 - static_cast<std::int64_t>(id);
    return made;
  }

  constexpr bool is_static() const { return code_ >= 0; }
  constexpr bool is_symbol() const { return code_ < -1; }
  constexpr bool is_unknown() const { return code_ == -1; }
  /// The number, or -1.
  constexpr std::int64_t size() const { return is_static() ? code_ : -1; }
  constexpr std::uint32_t symbol_id() const { return static_cast<std::uint32_t>(-2 - code_); }

  /// Compares the descriptions. To ask whether two extents are equal at run time, use `provably_equal`.
  friend constexpr bool operator==(dim, dim) = default;

 private:
  std::int64_t code_ = -1;
};

/// A shape, outermost dim first.
using dims = std::vector<dim>;

/// The default says that nothing is known.
struct tensor_type {
  element_type element = element_type::unknown;
  /// As stored. Empty when even the rank is unknown.
  std::optional<dims> shape{};
  /// The storage layout, such as "NCHW" or "FRACTAL_NZ"; empty where the host has no layouts.
  std::string format{};
  /// The layout and shape that the model gave, where a compiler has since changed them; otherwise empty.
  std::string origin_format{};
  std::optional<dims> origin_shape{};

  std::optional<std::size_t> rank() const { return shape ? std::optional(shape->size()) : std::nullopt; }

  /// The extents, if every one is a number.
  std::optional<std::vector<std::int64_t>> static_shape() const {
    if (!shape) return std::nullopt;
    std::vector<std::int64_t> sizes;
    for (const dim extent : *shape) {
      if (!extent.is_static()) return std::nullopt;
      sizes.push_back(extent.size());
    }
    return sizes;
  }

  friend bool operator==(const tensor_type&, const tensor_type&) = default;
};

/// Equal numbers or the same symbol. Two unknown dims are never equal.
constexpr bool provably_equal(dim a, dim b) { return a == b && !a.is_unknown(); }

/// Both ranks are known and equal, and each pair of dims is provably equal.
inline bool provably_equal(const std::optional<dims>& a, const std::optional<dims>& b) {
  if (!a || !b || a->size() != b->size()) return false;
  for (std::size_t i = 0; i < a->size(); ++i) {
    if (!provably_equal((*a)[i], (*b)[i])) return false;
  }
  return true;
}

/// Whether no one tensor can have both element types and both shapes.
inline bool contradict(const tensor_type& a, const tensor_type& b) {
  if (a.element != b.element && a.element != element_type::unknown && b.element != element_type::unknown) return true;
  if (!a.shape || !b.shape) return false;
  if (a.shape->size() != b.shape->size()) return true;
  for (std::size_t i = 0; i < a.shape->size(); ++i) {
    const dim left = (*a.shape)[i];
    const dim right = (*b.shape)[i];
    if (left.is_static() && right.is_static() && left != right) return true;
  }
  return false;
}

/// `declared`, with what it leaves unknown taken from `inferred`.
inline tensor_type refined(tensor_type declared, const tensor_type& inferred) {
  if (declared.element == element_type::unknown) declared.element = inferred.element;
  if (declared.format.empty()) declared.format = inferred.format;
  if (!declared.shape) {
    declared.shape = inferred.shape;
  } else if (declared.rank() == inferred.rank()) {
    for (std::size_t i = 0; i < declared.shape->size(); ++i) {
      if ((*declared.shape)[i].is_unknown()) (*declared.shape)[i] = (*inferred.shape)[i];
    }
  }
  return declared;
}

/// As in `8`, `s0` for a symbol, or `?`.
inline std::string to_string(dim extent) {
  if (extent.is_symbol()) return "s" + std::to_string(extent.symbol_id());
  return extent.is_static() ? std::to_string(extent.size()) : "?";
}

/// As in `float16[2,?,s0] NCHW`; an unknown rank is `[*]`.
[[gnu::cold]] inline std::string to_string(const tensor_type& type) {
  std::string text(to_string(type.element));
  text += '[';
  if (!type.shape) text += '*';
  for (std::size_t i = 0; i < type.rank().value_or(0); ++i) {
    if (i != 0) text += ',';
    text += to_string((*type.shape)[i]);
  }
  text += ']';
  if (!type.format.empty()) text.append(" ").append(type.format);
  return text;
}

}  // namespace npufuse
