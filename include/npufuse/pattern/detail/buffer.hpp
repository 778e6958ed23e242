// Storage for code that runs both on a pattern whose size is in its type and on one that is only known at run time.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace npufuse::detail {

/// The capacity of an outline or plan that grows as needed.
inline constexpr int any_size = 0;

/// An array that grows to hold any index that is used. Growing invalidates references into it.
template <std::semiregular T>
class growing_array {
 public:
  constexpr T& operator[](int index) {
    const auto at = static_cast<std::size_t>(index);
    if (at >= items_.size()) items_.resize(at + at / 2 + 8);
    return items_[at];
  }
  /// The index must have been used before.
  constexpr const T& operator[](int index) const { return items_[static_cast<std::size_t>(index)]; }
  constexpr const T* data() const { return items_.data(); }

 private:
  std::vector<T> items_;
};

/// A built-in array where the capacity is known, since compilers evaluate those several times as fast as a vector.
template <std::semiregular T, int Capacity>
using buffer = std::conditional_t<Capacity == any_size, growing_array<T>,
                                  T[Capacity == any_size ? 1 : static_cast<std::size_t>(Capacity)]>;

/// An array that may be empty.
template <std::default_initializable T, int Size>
using fixed_array = T[Size > 0 ? static_cast<std::size_t>(Size) : 1];

}  // namespace npufuse::detail
