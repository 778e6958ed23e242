// The control edges between a match and the rest of the graph, which its replacement takes over.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/detail/edit/matched_set.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class crossing_edges {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  /// The nodes that stay must be marked.
  void collect([[maybe_unused]] const G& graph, [[maybe_unused]] matched_set<G>& matched) {
    if constexpr (host_with_control_edges<G>) {
      before_.clear();
      after_.clear();
      leaves_inner_node_ = false;
      for (const auto& one : matched.all()) {
        // The replacement recomputes a node that stays, so it inherits that node's control inputs too.
        for (const node earlier : traits::control_inputs(graph, one.self)) {
          if (!matched.is_removed(earlier)) before_.push_back(earlier);
        }
        if (one.stays) continue;
        for (const node later : traits::control_outputs(graph, one.self)) {
          if (matched.is_removed(later)) continue;
          leaves_inner_node_ = leaves_inner_node_ || !one.is_root;
          after_.push_back(later);
        }
      }
    }
  }

  bool empty() const { return !host_with_control_edges<G> || (before_.empty() && after_.empty()); }
  /// The outside nodes with an edge into the match.
  std::span<const node> before() const { return before_.all(); }
  /// Whether an edge leaves the match from a node that is no root.
  bool leaves_inner_node() const { return leaves_inner_node_; }

  /// `made` was created from `from`, one of `staged`. It gets the incoming edges if it reads no other new op, and the
  /// outgoing ones if it gives a result.
  [[gnu::cold]] void pass_on([[maybe_unused]] G& graph, [[maybe_unused]] const node& made,
                             [[maybe_unused]] const staged_node<G>& from,
                             [[maybe_unused]] std::span<const staged_node<G>> staged,
                             [[maybe_unused]] std::span<const operand<G>> results) const {
    if constexpr (host_with_new_control_edges<G>) {
      if (from.constant) return;
      const bool is_first = std::none_of(from.inputs.begin(), from.inputs.end(), [&](const operand<G>& input) {
        return input.is_staged() && !staged[input.node_index()].constant;
      });
      const bool is_last = std::any_of(results.begin(), results.end(), [&](const operand<G>& one) {
        return one.is_staged() && &staged[one.node_index()] == &from;
      });
      for (std::size_t i = 0; is_first && i < before_.size(); ++i) traits::add_control_edge(graph, before_[i], made);
      for (std::size_t i = 0; is_last && i < after_.size(); ++i) traits::add_control_edge(graph, made, after_[i]);
    }
  }

 private:
  reused_list<node> before_;
  reused_list<node> after_;
  bool leaves_inner_node_ = false;
};

}  // namespace npufuse::detail
