// The roots whose rewrites wait for the end of a sweep, because they would forward a value that has many users.
//
// A sweep that forwards along a chain from its far end would move the users of all later links again at each link. The
// postponed rewrites are made in topological order instead, which moves each user once.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/edit/transaction.hpp>
#include <npufuse/rewrite/detail/retry_list.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class postponed_roots {
  using node = node_t<G>;

 public:
  bool empty() const { return roots_.empty(); }

  /// Postpones the rewrite that `work` holds, and reserves its nodes, so that no match that it overlaps takes them
  /// first.
  void add(const transaction<G>& work) {
    roots_.push_back(work.removed()[0]);
    for (const node& one : work.removed()) reserved_.set(one, 1);
  }

  /// Whether a visit to `root` has to wait, since a postponed rewrite will remove it. If so it is noted.
  bool delays(const node& root) {
    if (reserved_[root] == 0) return false;
    delayed_.push_back(root);
    return true;
  }

  /// Gives up the postponed roots in topological order, and then the delayed ones. All were listed at `listed_at`.
  std::vector<node> take(transaction<G>& work, const retry_list<G>& retries, std::size_t listed_at) {
    std::vector<node> all = std::exchange(roots_, {});
    std::erase_if(all, [&](const node& root) { return retries.erased_since(root, listed_at); });
    work.sort(all);
    all.insert(all.end(), delayed_.begin(), delayed_.end());
    delayed_.clear();
    reserved_.clear();
    return all;
  }

 private:
  std::vector<node> roots_;
  std::vector<node> delayed_;
  handle_table<G> reserved_;
};

}  // namespace npufuse::detail
