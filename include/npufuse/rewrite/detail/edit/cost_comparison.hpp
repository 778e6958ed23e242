// Compares the nodes that a rewrite makes with those that it frees: for `sharing::unless_larger`, and for a match that
// takes a node from outside a loop.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <npufuse/rewrite/detail/edit/matched_set.hpp>
#include <npufuse/rewrite/options.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class cost_comparison {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  /// It keeps the references. The nodes that stay must be marked.
  cost_comparison(const G& graph, const op_costs& costs, const matched_set<G>& matched,
                  std::span<const staged_node<G>> staged)
      : graph_(graph), costs_(costs), matched_(matched), staged_(staged) {}

  /// Why the new nodes cost too much; empty if they do not.
  std::string growth() const {
    const sum made = sum_made();
    const sum freed = sum_freed(false);
    return made.cost <= freed.cost ? std::string()
                                   : both("the new nodes cost ", made.cost, ", and those freed ", freed.cost);
  }

  /// Why the rewrite would add to the work in the root's loop; empty if it would not.
  std::string growth_in_loop() const {
    bool leaves_loop = false;
    for (const auto& one : matched_.all()) leaves_loop = leaves_loop || (is_work(one) && !is_in_loop(one.self));
    if (!leaves_loop) return {};
    const sum made = sum_made();
    const sum freed = sum_freed(true);
    if (made.count > freed.count) return both("the loop would gain ", made.count, " nodes, and lose ", freed.count);
    if (host_with_costs<G> || !costs_.empty()) {
      if (made.cost <= freed.cost) return {};
      return both("the new nodes cost ", made.cost, ", and those freed in the loop ", freed.cost);
    }
    for (const staged_node<G>& one : staged_) {
      if (is_work(one) && !is_no_costlier(traits::find_op(graph_, one.op)))
        return "the loop would gain " + printable(one.op);
    }
    return {};
  }

 private:
  struct sum {
    std::size_t count = 0;
    std::size_t cost = 0;
  };

  [[gnu::cold]] static std::string both(std::string_view lead, std::size_t made, std::string_view middle,
                                        std::size_t freed) {
    return std::string(lead).append(std::to_string(made)).append(middle).append(std::to_string(freed));
  }

  static bool is_work(const staged_node<G>& one) { return one.needed && !one.constant; }
  bool is_work(const typename matched_set<G>::member& one) const {
    return !one.is_leftover && !matched_.is_constant_node(one.self);
  }

  bool is_in_loop([[maybe_unused]] const node& some) const {
    if constexpr (host_with_loops<G>) return !detail::is_outer(graph_, some) || traits::shares_loop(graph_, some);
    return !detail::is_outer(graph_, some);
  }

  std::size_t cost_of(const op_id_t<G>& op, bool is_known) const {
    for (const auto& [name, cost] : costs_) {
      if (is_known && traits::find_op(graph_, name) == op) return cost;
    }
    if constexpr (host_with_costs<G>) return traits::cost_of(graph_, op);
    return 1;
  }

  /// A host may give one id to all the names that it has not met, so those are compared as names.
  std::size_t cost_of(const staged_node<G>& one) const {
    if (!host_with_costs<G> && costs_.empty()) return 1;
    if (const auto named = costs_.find(one.op); named != costs_.end()) return named->second;
    const op_id_t<G> op = traits::find_op(graph_, one.op);
    return cost_of(op, !(op == traits::find_op(graph_, "no.such_op")));
  }

  sum sum_made() const {
    sum made;
    for (const staged_node<G>& one : staged_) {
      if (is_work(one)) made = {made.count + 1, made.cost + cost_of(one)};
    }
    return made;
  }

  sum sum_freed(bool only_in_loop) const {
    sum freed;
    for (const auto& one : matched_.all()) {
      if (one.stays || !is_work(one) || (only_in_loop && !is_in_loop(one.self))) continue;
      freed = {freed.count + 1, freed.cost + cost_of(traits::op(graph_, one.self), true)};
    }
    return freed;
  }

  /// Whether the op is cheap, or the loop loses as many nodes with it as it gains.
  bool is_no_costlier(const op_id_t<G>& op) const {
    if constexpr (host_with_cheap_ops<G>) {
      if (traits::is_cheap(graph_, op)) return true;
    }
    std::ptrdiff_t gained = 0;
    for (const staged_node<G>& one : staged_) gained += is_work(one) && traits::find_op(graph_, one.op) == op;
    for (const auto& one : matched_.all())
      gained -= !one.stays && is_work(one) && is_in_loop(one.self) && traits::op(graph_, one.self) == op;
    return gained <= 0;
  }

  const G& graph_;
  const op_costs& costs_;
  const matched_set<G>& matched_;
  std::span<const staged_node<G>> staged_;
};

}  // namespace npufuse::detail
