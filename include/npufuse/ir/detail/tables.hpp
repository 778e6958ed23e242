// The small tables behind the built-in graph: interned strings and types, and columns that cost nothing until set.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <npufuse/core/tensor_type.hpp>

namespace npufuse::detail {

struct intern_hash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
  std::size_t operator()(const tensor_type& type) const {
    auto hash = static_cast<std::size_t>(type.element);
    for (std::size_t i = 0; i < type.rank().value_or(0); ++i) {
      const dim extent = (*type.shape)[i];
      hash = hash * 1000003U + (extent.is_symbol() ? ~extent.symbol_id() : static_cast<std::size_t>(extent.size()));
    }
    return hash;
  }
};

/// Numbers distinct items from 0. References to items stay valid.
template <std::regular T>
class intern_table {
 public:
  template <std::equality_comparable_with<T> Key>
  std::optional<std::uint32_t> find(const Key& key) const {
    const auto found = ids_.find(key);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }

  template <std::equality_comparable_with<T> Key>
  std::uint32_t intern(const Key& key) {
    if (const auto id = find(key)) return *id;
    const std::uint32_t id = size();
    ids_.emplace(items_.emplace_back(key), id);
    return id;
  }

  const T& operator[](std::uint32_t id) const { return items_[id]; }
  std::uint32_t size() const { return static_cast<std::uint32_t>(ids_.size()); }

 private:
  std::deque<T> items_;
  std::unordered_map<T, std::uint32_t, intern_hash, std::equal_to<>> ids_;
};

/// A number for each id, 0 until set.
class id_column {
 public:
  std::uint32_t operator[](std::uint32_t id) const { return id < numbers_.size() ? numbers_[id] : 0; }
  void set(std::uint32_t id, std::uint32_t number) {
    if (id >= numbers_.size()) {
      if (number == 0) return;
      numbers_.resize(id + id / 8 + 1);
    }
    numbers_[id] = number;
  }

 private:
  std::vector<std::uint32_t> numbers_;
};

/// A `T` for each id, empty until edited. References stay valid.
template <std::default_initializable T>
class item_column {
 public:
  const T& operator[](std::uint32_t id) const { return places_[id] == 0 ? empty_ : items_[places_[id] - 1]; }
  T& edit(std::uint32_t id) {
    if (places_[id] == 0) {
      items_.emplace_back();
      places_.set(id, static_cast<std::uint32_t>(items_.size()));
    }
    return items_[places_[id] - 1];
  }

 private:
  id_column places_;
  std::deque<T> items_;
  T empty_{};
};

}  // namespace npufuse::detail
