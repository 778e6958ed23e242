// What a search found, in a form that is cheap to add to and to compare.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bench {

/// The matches that a pass found, with a sum over their roots and bindings.
struct tally {
  std::size_t count = 0;
  std::uintptr_t sum = 0;

  template <class... Handles>
  [[gnu::always_inline]] void add(Handles... handles) {
    ++count;
    ((sum = sum * 3 + number(handles)), ...);
  }
  static std::uintptr_t number(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }
  static std::uintptr_t number(std::size_t handle) { return handle; }

  friend bool operator==(const tally&, const tally&) = default;
};

}  // namespace bench
