// A small hash table from a host's handles, or other cheap keys, to numbers. It uses open addressing, since the
// standard map's allocation for each entry would cost more than a whole rewrite.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>
#include <vector>

#include <npufuse/core/graph_traits.hpp>
#include <npufuse/match/detail/lazy_slot.hpp>

namespace npufuse::detail {

/// Equal keys have equal hashes.
template <class Key, class G>
concept hashable_in = requires(Key key) { graph_traits<G>::hash(key); } || requires(Key key) { std::hash<Key>{}(key); };

/// A key can at least be hashed by its bytes. Equal keys may then differ in their hashes, which costs a cache no more
/// than a miss.
template <class Key, class G>
concept cacheable_in = hashable_in<Key, G> || std::has_unique_object_representations_v<Key>;

inline constexpr std::uint64_t hash_multiplier = 0x9e3779b97f4a7c15U;

/// Pointers and dense ids hash to themselves, so a table must mix the bits.
template <class G, cacheable_in<G> Key>
std::uint64_t hash_of(const Key& key) {
  if constexpr (requires { graph_traits<G>::hash(key); }) {
    return static_cast<std::size_t>(graph_traits<G>::hash(key));
  } else if constexpr (hashable_in<Key, G>) {
    return std::hash<Key>{}(key);
  } else {
    std::array<std::uint64_t, (sizeof(Key) + 7) / 8> words{};
    std::memcpy(words.data(), &key, sizeof(Key));
    std::uint64_t hash = 0;
    for (const std::uint64_t word : words) hash = hash * hash_multiplier + word;
    return hash;
  }
}

/// A key that was never set has the number 0, and so has any key of a type that cannot be hashed: such a table serves
/// only as a cache. `G` is the host whose `hash` is used, or `void`. Nothing depends on the order of the entries.
template <class G, handle Key = node_t<G>>
class handle_table {
 public:
  std::size_t operator[](const Key& key) const { return count_ == 0 ? 0 : entries_[place(key)].number; }

  bool empty() const { return count_ == 0; }

  /// `number` must not be 0.
  void set(const Key& key, std::size_t number) {
    if (!cacheable_in<Key, G>) return;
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

  /// As `clear`, but keeps room for about as many keys as it had, so that a table in steady use need not grow again.
  void reuse() {
    if (entries_.size() > 16 * count_ + 256) return clear();
    if (count_ != 0) entries_.assign(entries_.size(), {});
    count_ = 0;
  }

 private:
  struct entry {
    lazy_slot<Key> key;
    std::size_t number = 0;
  };

  std::size_t place(const Key& key) const {
    std::size_t at = 0;
    if constexpr (cacheable_in<Key, G>) at = static_cast<std::size_t>((hash_of<G>(key) * hash_multiplier) >> shift_);
    while (entries_[at].number != 0 && !(*entries_[at].key == key)) at = (at + 1) & (entries_.size() - 1);
    return at;
  }

  void grow() {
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
