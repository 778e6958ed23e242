// A list that is emptied and filled again for each rewrite. It is not a std::vector because g++ stops inlining
// `push_back` once matchers have made a file large, and a rewrite appends some thirty items. A vector of each type of
// item also takes long to compile.
#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

namespace npufuse::detail {

template <std::copy_constructible T>
class reused_list {
 public:
  reused_list() = default;
  reused_list(reused_list&& other) noexcept { *this = std::move(other); }
  reused_list& operator=(reused_list&& other) noexcept {
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(made_, other.made_);
    std::swap(room_, other.room_);
    return *this;
  }
  ~reused_list() { release(); }

  void clear() { size_ = 0; }
  /// `size` must not be above the present one.
  void shorten(std::size_t size) { size_ = size; }

  [[gnu::always_inline]] T& push_back(T item) {
    if (size_ == made_) [[unlikely]]
      grow(item);
    return items_[size_++] = item;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return items_[index]; }
  const T& operator[](std::size_t index) const { return items_[index]; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  std::span<const T> all() const { return {items_, size_}; }

 private:
  [[gnu::noinline]] void grow(T item) {
    if (made_ == room_) {
      const std::size_t room = 2 * room_ + 4;
      T* const items = std::allocator<T>().allocate(room);
      for (std::size_t i = 0; i < made_; ++i) ::new (static_cast<void*>(items + i)) T(std::move(items_[i]));
      release();
      items_ = items;
      room_ = room;
    }
    ::new (static_cast<void*>(items_ + made_)) T(std::move(item));
    ++made_;
  }

  void release() {
    for (std::size_t i = 0; i < made_; ++i) items_[i].~T();
    if (room_ != 0) std::allocator<T>().deallocate(items_, room_);
  }

  T* items_ = nullptr;
  std::size_t size_ = 0;
  std::size_t made_ = 0;  // the items that have been constructed; they stay so when the list is emptied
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
