// Whether a back end may run a match as one kernel, in the place of its last node, with no change to the graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/match/detail/interpreter/bindings.hpp>
#include <npufuse/rewrite/detail/edit/overwrite_check.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>

namespace npufuse::detail {

template <host_with_users G>
class fusion_check {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  explicit fusion_check(const G& graph) : graph_(graph), matched_(graph) {}

  bool passes(const rule_data& rule, const program& code, const bindings<G>& found) {
    if (!collect(rule, code, found) || !matched_.check_escapes()) return false;
    fused_.clear();
    for (const auto& one : matched_.all()) {
      if (matched_.has_side_effects(one.self)) return false;
      if (!one.stays) fused_.push_back(one.self);
    }
    std::sort(fused_.begin(), fused_.end(), [&](const node& a, const node& b) { return precedes(a, b); });
    if constexpr (host_with_merge_check<G>) {
      if (!traits::can_merge(graph_, fused_)) return false;
    }
    if (std::any_of(fused_.begin(), fused_.end(), [&](const node& one) { return is_needed_early(one); })) return false;
    if constexpr (host_with_overwrites<G>) return !overwrites_.applies({}) || overwrites_.passes({fused_.back()});
    return true;
  }

  /// After `passes`: the nodes that the kernel stands for, in the order of running.
  std::span<const node> fused() const { return fused_; }

 private:
  bool precedes(const node& a, const node& b) { return order_.precedes(graph_, a, b); }

  bool collect(const rule_data& rule, const program& code, const bindings<G>& found) {
    matched_.clear();
    for (const root_register root : code.roots) {
      if (!found.has(root)) continue;
      const node& self = *found.nodes.data()[root.node];
      auto&& outputs = traits::outputs(graph_, self);
      if (std::cmp_less_equal(outputs.size(), root.result)) return false;
      matched_.add_root(self, outputs[static_cast<unsigned>(root.result)]);
    }
    for (const node_register one : code.matched) {
      const bool is_matched = one.flag < 0 || found.flags.data()[one.flag] != 0;
      if (is_matched && !add(rule, *found.nodes.data()[one.node], one.part)) return false;
    }
    return std::all_of(found.trail.begin(), found.trail.end(),
                       [&](const matched_node<G>& one) { return add(rule, one.node, one.part); });
  }

  /// False if the rule passes over one of the node's attributes, or the node lies in another block.
  bool add(const rule_data& rule, const node& matched, int part) {
    matched_.add(matched, rule.keeps != nullptr && rule.keeps[part]);
    bool handled = !detail::is_outer(graph_, matched);
    if constexpr (host_with_defaults<G>) {
      traits::for_each_non_default(
          graph_, matched, [&](std::string_view key) { handled = handled && rule.pattern.view().covers(part, key); });
    }
    return handled;
  }

  /// Whether a node outside the match waits for this one, and runs before the kernel would. Every cycle has such a
  /// node.
  bool is_needed_early(const node& one) {
    return !(one == fused_.back()) && any_successor(graph_, one, [&](const node& next) {
      return !matched_.is_removed(next) && precedes(next, fused_.back());
    });
  }

  const G& graph_;
  matched_set<G> matched_;
  topological_order<G> order_;
  [[no_unique_address]] overwrite_check<G> overwrites_{graph_, order_, matched_};
  std::vector<node> fused_;
};

}  // namespace npufuse::detail
