// A place for a host's handle, which may have no default constructor.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <type_traits>

namespace npufuse::detail {

/// It must be set before it is read.
template <std::copy_constructible T>
struct lazy_slot {
  T item{};
  [[gnu::always_inline]] const T& operator*() const { return item; }
  [[gnu::always_inline]] void set(const T& next) { item = next; }
};
template <std::copy_constructible T>
  requires(!std::is_default_constructible_v<T>)
struct lazy_slot<T> {
  std::optional<T> item;
  const T& operator*() const { return *item; }
  void set(const T& next) { item = next; }
};

/// Some slots in a row, as an array of their handles.
template <std::copy_constructible T>
struct slot_range {
  const lazy_slot<T>* first = nullptr;
  std::size_t count = 0;

  std::size_t size() const { return count; }
  const T& operator[](std::size_t index) const { return *first[index]; }
};

}  // namespace npufuse::detail
