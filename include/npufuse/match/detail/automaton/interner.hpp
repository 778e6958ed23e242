// Gives each distinct sequence of words a number, so that sets can be compared and stored as numbers.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <npufuse/match/detail/handle_table.hpp>

namespace npufuse::detail {

/// Numbers count from 0, in the order of first use.
class interner {
 public:
  using words = std::span<const std::uint32_t>;

  std::uint32_t size() const { return static_cast<std::uint32_t>(hashes_.size()); }
  std::size_t bytes() const { return 4 * (words_.size() + table_.size() + 2 * hashes_.size()); }

  /// Valid until the next `number_of`.
  words operator[](std::uint32_t number) const {
    return {words_.data() + starts_[number], starts_[number + 1] - starts_[number]};
  }

  /// All sequences, one after another.
  words all() const { return words_; }

  /// A new sequence gets the number that `size` gave before.
  std::uint32_t number_of(words sequence) {
    if (2 * hashes_.size() >= table_.size()) grow();
    std::uint64_t mixed = sequence.size();
    for (const std::uint32_t word : sequence) mixed = (std::rotl(mixed, 23) ^ word) * hash_multiplier;
    const auto hash = static_cast<std::uint32_t>(mixed >> 32U);
    std::size_t at = hash & (table_.size() - 1);
    for (; table_[at] != 0; at = (at + 1) & (table_.size() - 1)) {
      const std::uint32_t known = table_[at] - 1;
      if (hashes_[known] != hash) continue;
      const words other = (*this)[known];
      if (std::equal(other.begin(), other.end(), sequence.begin(), sequence.end())) return known;
    }
    words_.insert(words_.end(), sequence.data(), sequence.data() + sequence.size());
    starts_.push_back(static_cast<std::uint32_t>(words_.size()));
    hashes_.push_back(hash);
    table_[at] = size();
    return size() - 1;
  }

 private:
  void grow() {
    table_.assign(std::max<std::size_t>(16, 4 * table_.size()), 0);
    for (std::uint32_t number = 0; number < size(); ++number) {
      std::size_t at = hashes_[number] & (table_.size() - 1);
      while (table_[at] != 0) at = (at + 1) & (table_.size() - 1);
      table_[at] = number + 1;
    }
  }

  std::vector<std::uint32_t> words_;
  std::vector<std::uint32_t> starts_{0};
  std::vector<std::uint32_t> hashes_;
  std::vector<std::uint32_t> table_;  // one more than a sequence's number; 0 for a free place
};

}  // namespace npufuse::detail
