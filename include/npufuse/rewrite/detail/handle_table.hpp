// A small hash table from a host's handles to numbers. Open addressing: the standard map's allocation for each entry
// would cost more than a whole rewrite.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <npufuse/match/detail/inlined/frame.hpp>

namespace npufuse::detail {

template <class Key, class G>
concept hashable_in = requires(Key key) { graph_traits<G>::hash(key); } || requires(Key key) { std::hash<Key>{}(key); };

/// A key that was never set has the number 0. Nothing depends on the order of the entries.
template <host G, hashable_in<G> Key = node_t<G>>
class handle_table {
 public:
  std::size_t operator[](const Key& key) const { return count_ == 0 ? 0 : entries_[place(key)].number; }

  bool empty() const { return count_ == 0; }

  /// `number` must not be 0.
  void set(const Key& key, std::size_t number) {
    if (2 * (count_ + 1) > entries_.size()) grow();
    entry& found = entries_[place(key)];
    if (found.number == 0) ++count_;
    found.key.set(key);
    found.number = number;
  }

  /// Takes O(1), amortised, however large the table once was.
  void clear() {
    entries_.clear();
    count_ = 0;
  }

 private:
  struct entry {
    lazy_slot<Key> key;
    std::size_t number = 0;
  };

  std::size_t place(const Key& key) const {
    std::uint64_t hash = 0;
    if constexpr (requires { graph_traits<G>::hash(key); }) {
      hash = static_cast<std::size_t>(graph_traits<G>::hash(key));
    } else {
      hash = std::hash<Key>{}(key);
    }
    // Pointers and dense ids hash to themselves, so the bits are mixed first.
    auto at = static_cast<std::size_t>((hash * 0x9e3779b97f4a7c15U) >> shift_);
    while (entries_[at].number != 0 && !(*entries_[at].key == key)) at = (at + 1) & (entries_.size() - 1);
    return at;
  }

  [[gnu::noinline]] void grow() {
    std::vector<entry> old;
    if (count_ != 0) old.swap(entries_);
    entries_.resize(old.empty() ? 32 : 2 * old.size());
    shift_ = 64 - std::countr_zero(entries_.size());
    for (const entry& kept : old) {
      if (kept.number != 0) entries_[place(*kept.key)] = kept;
    }
  }

  std::vector<entry> entries_;
  std::size_t count_ = 0;
  int shift_ = 0;
};

}  // namespace npufuse::detail
