// The roots that were refused and may be retried after a later rewrite, and the nodes that have been erased. A `time`
// is the number of rewrites made so far.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/host_editing.hpp>
#include <npufuse/match/detail/handle_table.hpp>
#include <npufuse/rewrite/report.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class retry_list {
  using node = node_t<G>;

 public:
  static constexpr std::size_t no_rule = std::numeric_limits<std::size_t>::max();

  explicit retry_list(const G& graph) : graph_(graph) {}

  /// `time` includes the rewrite that erases the node.
  void note_erased([[maybe_unused]] const node& gone, [[maybe_unused]] std::size_t time) {
    if constexpr (!host_with_lasting_handles<G>) erased_at_.set(gone, time);
  }

  /// Whether the node that this handle named at `time` has been erased. A host may have reused the handle since.
  bool erased_since(const node& some, [[maybe_unused]] std::size_t time) const {
    if constexpr (host_with_lasting_handles<G>) {
      return graph_traits<G>::is_erased(graph_, some);
    } else {
      return erased_at_[some] > time;
    }
  }

  bool has_roots() const { return !entries_.empty(); }

  /// Records that `root` should be retried once the graph changes and, if `rule` is given, why that rule was refused.
  void add(const node& root, std::size_t time, std::size_t rule = no_rule, refusal_kind kind = refusal_kind::none,
           std::string_view reason = {}) {
    auto known = reasons_.find(reason);
    if (known == reasons_.end()) known = reasons_.emplace(reason).first;
    entries_.push_back({root, time, rule, &*known, kind});
  }

  /// Discards the entries of an earlier visit to `root`, so that the report counts it once.
  void revisit(const node& root) {
    for (; indexed_ < entries_.size(); ++indexed_) last_entry_.set(entries_[indexed_].root, indexed_ + 1);
    for (std::size_t at = last_entry_[root]; at > 0 && entries_[at - 1].root == root; --at) {
      if (!erased_since(root, entries_[at - 1].time)) entries_[at - 1].outdated = true;
    }
  }

  /// Appends to `roots` the recorded roots that still exist and were last tried before `now`.
  void list_retries(std::size_t now, std::vector<node>& roots) {
    std::erase_if(entries_, [](const entry& one) { return one.outdated; });
    last_entry_.clear();
    indexed_ = 0;
    for (const entry& one : entries_) {
      if (one.time == now || erased_since(one.root, one.time)) continue;
      if (roots.empty() || !(roots.back() == one.root)) roots.push_back(one.root);
    }
  }

  void count_declined(std::span<rule_report> rules) const {
    for (const entry& one : entries_) {
      if (!one.outdated && one.rule != no_rule) count_refusal(rules[one.rule], one.kind, *one.reason);
    }
  }

 private:
  struct entry {
    node root;
    std::size_t time;
    std::size_t rule;
    const std::string* reason;
    refusal_kind kind;
    bool outdated = false;
  };

  const G& graph_;
  handle_table<G> erased_at_;
  std::vector<entry> entries_;  // the entries of one visit lie together
  std::set<std::string, std::less<>> reasons_;
  handle_table<G> last_entry_;
  std::size_t indexed_ = 0;
};

}  // namespace npufuse::detail
