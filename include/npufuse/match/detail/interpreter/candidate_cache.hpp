// The candidates for a further root above a value with many users, kept so that each first root does not list them
// again. A `time` is the number of rewrites made so far.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/match/detail/handle_table.hpp>
#include <npufuse/match/detail/plan.hpp>

namespace npufuse::detail {

template <host G>
class candidate_cache {
 public:
  struct list {
    const step* search;
    value_t<G> anchor;
    std::size_t listed_at;
    std::vector<node_t<G>> nodes{};
    std::size_t first_live = 0;
  };

  /// Removes a list and returns it. It is out of the cache while in use, since a later root may add lists of its own.
  std::optional<list> take(const step& search, const value_t<G>& anchor) {
    const auto known = std::find_if(lists_.begin(), lists_.end(),
                                    [&](const list& one) { return one.search == &search && one.anchor == anchor; });
    if (known == lists_.end()) return std::nullopt;
    std::optional<list> taken = std::move(*known);
    lists_.erase(known);
    return taken;
  }

  /// Stores a list whose nodes before `tried` have just been read. The erased ones among those are dropped, so that the
  /// next root does not pass over them again.
  void put(list kept, std::size_t tried) {
    const auto before = [&](std::size_t index) { return kept.nodes.rend() - static_cast<std::ptrdiff_t>(index); };
    const auto live = std::remove_if(before(tried), before(kept.first_live),
                                     [&](const node_t<G>& node) { return erased_since(node, kept.listed_at); });
    kept.first_live = static_cast<std::size_t>(kept.nodes.rend() - live);
    if (lists_.size() >= most_lists) lists_.erase(lists_.begin());
    lists_.push_back(std::move(kept));
  }

  /// `time` includes the rewrite that erases the node.
  void note_erased(const node_t<G>& gone, std::size_t time) {
    if (!lists_.empty()) erased_at_.set(gone, time);
  }
  bool erased_since(const node_t<G>& node, std::size_t time) const { return erased_at_[node] > time; }

  void clear() {
    lists_.clear();
    erased_at_.clear();
  }

 private:
  static constexpr std::size_t most_lists = 256;

  std::vector<list> lists_;
  handle_table<G> erased_at_;
};

}  // namespace npufuse::detail
