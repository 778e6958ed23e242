// A list that is emptied and filled again for each rewrite. It is not a plain std::vector because g++ stops inlining
// `push_back` once matchers have made a file large, and a rewrite appends some thirty items.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

namespace npufuse::detail {

template <std::copy_constructible T>
class reused_list {
 public:
  void clear() { size_ = 0; }
  /// `size` must not be above the present one.
  void shorten(std::size_t size) { size_ = size; }

  [[gnu::always_inline]] T& push_back(T item) {
    if (size_ == room_) [[unlikely]]
      grow(item);
    return items_[size_++] = item;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }
  T* begin() { return items_.data(); }
  T* end() { return items_.data() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return items_.data() + size_; }
  std::span<const T> all() const { return {items_.data(), size_}; }

 private:
  [[gnu::noinline]] void grow(T filler) {
    items_.push_back(filler);
    ++room_;
  }

  std::vector<T> items_;
  std::size_t size_ = 0;
  std::size_t room_ = 0;
};

/// A plain loop, since `std::find` is unrolled for long lists and so is not inlined.
template <std::copy_constructible T>
[[gnu::always_inline]] inline bool holds(std::span<const T> items, const T& wanted) {
  for (const T& item : items) {
    if (item == wanted) return true;
  }
  return false;
}

}  // namespace npufuse::detail
