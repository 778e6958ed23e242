// Keeps the summaries of one run's finished nodes, and which of them each visited node came to.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <vector>

#include <npufuse/match/detail/handle_table.hpp>
#include <npufuse/rewrite/detail/reused_list.hpp>
#include <npufuse/tree/detail/summary.hpp>

namespace npufuse::detail {

/// Hashing a node costs more than picking its rules. So only the nodes that may be met again are indexed at first.
template <host G>
class finished_nodes {
  using node = node_t<G>;
  using finished = finished_node<node>;

 public:
  void clear() {
    index_.reuse();
    changes_.clear();
    indexed_ = used_blocks_ = 0;
    next_ = end_ = nullptr;
  }

  /// Room for a summary, which stays where it is until `clear`.
  [[gnu::always_inline]] finished& add() {
    if (next_ == end_) [[unlikely]]
      take_block();
    return *next_++;
  }

  /// The node that was added last is not finished after all.
  void drop_last() { --next_; }

  [[gnu::always_inline]] void note_change(const node& from, const finished& to) { changes_.push_back({from, &to}); }

  void index(const node& from, const finished& to) { index_.set(from, std::bit_cast<std::size_t>(&to)); }
  /// Null if the node is not finished, or not indexed.
  const finished* find(const node& from) const { return std::bit_cast<const finished*>(index_[from]); }

  /// Of the leaves, only those that changed.
  void index_all() {
    for (const std::size_t count = used_blocks_ * block_size - static_cast<std::size_t>(end_ - next_); indexed_ < count;
         ++indexed_) {
      const finished& one = (*blocks_[indexed_ / block_size])[indexed_ % block_size];
      if (one.operands[0] != &no_node) index(*one.self, one);
    }
    for (const change& one : changes_) index(one.from, *one.to);
    changes_.clear();
  }

 private:
  static constexpr std::size_t block_size = 128;

  struct change {
    node from;
    const finished* to;
  };
  using block = std::array<finished, block_size>;

  [[gnu::noinline]] void take_block() {
    if (used_blocks_ == blocks_.size()) blocks_.push_back(std::make_unique_for_overwrite<block>());
    block& taken = *blocks_[used_blocks_++];
    next_ = taken.data();
    end_ = next_ + taken.size();
  }

  std::vector<std::unique_ptr<block>> blocks_;
  std::size_t used_blocks_ = 0;
  finished* next_ = nullptr;
  finished* end_ = nullptr;

  handle_table<G> index_;  // its numbers are addresses of summaries
  // What `index_all` has yet to add: these, and the summaries from this one on.
  reused_list<change> changes_;
  std::size_t indexed_ = 0;
};

}  // namespace npufuse::detail
