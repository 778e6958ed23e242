// The nodes of one match, and which of them a rewrite would erase.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/core/host_numbers.hpp>
#include <npufuse/core/host_storage.hpp>
#include <npufuse/rewrite/detail/edit/topological_order.hpp>
#include <npufuse/rewrite/detail/reused_list.hpp>

namespace npufuse::detail {

template <host_with_users G>
class matched_set {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  struct member {
    node self;
    bool is_root = false;
    bool may_stay = false;
    bool stays = false;
    bool is_leftover = false;  // not matched: the rewrite leaves it without readers
  };
  /// A value that is read outside the match although its node must be erased. `reader` is empty for a graph output.
  struct escape {
    value what;
    std::optional<node> reader;
  };

  explicit matched_set(const G& graph) : graph_(graph) {}

  void clear() {
    all_.clear();
    replaced_.clear();
    some_may_stay_ = false;
    if (!index_.empty()) index_.clear();
  }

  [[gnu::always_inline]] void add_root(const node& root, const value& result) {
    add(root, false).is_root = true;
    replaced_.push_back(result);
  }

  [[gnu::always_inline]] member& add(const node& matched, bool may_stay) {
    member* found = find(matched);
    if (found == nullptr) {
      found = &all_.push_back({matched});
      if (all_.size() > few) [[unlikely]]
        index_newest();
    }
    if (may_stay) some_may_stay_ = found->may_stay = true;
    return *found;
  }

  /// For an update, which leaves each result of the one root to its readers.
  void replace_all_results() {
    replaced_.clear();
    for_each_output(graph_, all_[0].self, [&](const value& result) { replaced_.push_back(result); });
  }

  std::span<const member> all() const { return all_.all(); }
  std::span<const value> replaced() const { return replaced_.all(); }
  [[gnu::always_inline]] bool replaces(const value& result) const { return holds(replaced(), result); }
  [[gnu::always_inline]] bool is_removed(const node& some) {
    const member* found = find(some);
    return found != nullptr && !found->stays;
  }

  [[gnu::always_inline]] member* find(const node& some) {
    if (all_.size() > few) [[unlikely]]
      return look_up(some);
    for (member& one : all_) {
      if (one.self == some) return &one;
    }
    return nullptr;
  }

  /// Marks as staying the nodes that have outside readers and `may_stay`. False if any other node has such a reader.
  [[gnu::always_inline]] bool check_escapes() {
    if (some_may_stay_ && !keep_escaping()) return false;
    for (const member& one : all_) {
      if (!one.stays && (one.is_root || !one.may_stay) && is_read_outside(one.self)) return false;
    }
    return true;
  }

  /// Marks as staying all the nodes that have outside readers. False if a root would have to stay.
  bool keep_shared() {
    for (member& one : all_) one.may_stay = true;
    some_may_stay_ = true;
    return check_escapes();
  }

  /// Keeps the matched node that makes `needed`, if one does, and the matched nodes that it reads. False if a root's
  /// value would have to be kept.
  [[gnu::always_inline]] bool keep(const value& needed) {
    std::optional<node> source = traits::producer(graph_, needed);
    return !source || find(*source) == nullptr || keep_from(needed);
  }

  /// After `check_escapes` or `keep` has failed: the value at fault.
  const escape& escaped() const { return *escaped_; }

  /// Adds the constants, or with `any_op` all nodes, whose readers will all be erased, unless `is_needed(result)`.
  template <std::predicate<value> Needed>
  [[gnu::always_inline]] void add_leftovers(bool any_op, const Needed& is_needed) {
    if (!host_with_constants<G> && !any_op) return;
    for (std::size_t i = 0; i < all_.size(); ++i) {
      if (all_[i].stays) continue;
      for_each_input(graph_, node(all_[i].self), [&](const value& input) __attribute__((always_inline)) {
        std::optional<node> source = traits::producer(graph_, input);
        if (source && (any_op || traits::inputs(graph_, *source).size() == 0))
          add_if_unused(*source, input, any_op, is_needed);
      });
    }
  }

  bool is_constant([[maybe_unused]] const value& some) const {
    if constexpr (host_with_numbers<G>) {
      if (traits::number_of(graph_, some)) return true;
    }
    if constexpr (host_with_constants<G>) return static_cast<bool>(traits::constant_of(graph_, some));
    return false;
  }

  bool is_constant_node(const node& some) const {
    auto&& outputs = traits::outputs(graph_, some);
    return traits::inputs(graph_, some).size() == 0 && outputs.size() == 1 && is_constant(outputs[0]);
  }

  [[gnu::always_inline]] bool has_side_effects([[maybe_unused]] const node& some) const {
    if constexpr (host_with_side_effects<G>) return traits::has_side_effects(graph_, some);
    return false;
  }

 private:
  static constexpr std::size_t few = 24;

  [[gnu::noinline]] void index_newest() {
    for (std::size_t i = all_.size() == few + 1 ? 0 : all_.size() - 1; i < all_.size(); ++i)
      index_.set(all_[i].self, i + 1);
  }
  [[gnu::noinline]] member* look_up(const node& some) { return index_[some] == 0 ? nullptr : &all_[index_[some] - 1]; }

  bool has_control_edges([[maybe_unused]] const node& some) const {
    if constexpr (host_with_control_edges<G>) {
      auto&& earlier = traits::control_inputs(graph_, some);
      auto&& later = traits::control_outputs(graph_, some);
      return earlier.begin() != earlier.end() || later.begin() != later.end();
    }
    return false;
  }

  template <std::predicate<value> Needed>
  [[gnu::noinline]] void add_if_unused(node source, value input, bool any_op, const Needed& is_needed) {
    if (find(source) != nullptr || !((any_op && !has_control_edges(source)) || is_constant(input))) return;
    bool needed = false;
    for_each_output(graph_, source, [&](const value& result) { needed = needed || is_needed(result); });
    if (!needed && !is_read_outside(source) && !has_side_effects(source) && !is_writer(graph_, source))
      add(source, false).is_leftover = true;
  }

  [[gnu::noinline]] bool keep_escaping() {
    for (const member& one : all_) {
      if (one.may_stay && !one.is_root && !one.stays && is_read_outside(one.self) && !keep(escaped_->what))
        return false;
    }
    return true;
  }

  [[gnu::noinline]] bool keep_from(value needed) {
    pending_.assign(1, {needed, std::nullopt});
    while (!pending_.empty()) {
      const escape next = pending_.back();
      pending_.pop_back();
      std::optional<node> source = traits::producer(graph_, next.what);
      member* const found = source ? find(*source) : nullptr;
      if (found == nullptr || found->stays || replaces(next.what)) continue;
      if (found->is_root) {
        escaped_ = next;
        return false;
      }
      found->stays = true;
      for_each_input(graph_, found->self, [&](const value& input) { pending_.push_back({input, found->self}); });
    }
    return true;
  }

  /// Stops at the first outside reader, so a constant with very many costs no more than any other value.
  [[gnu::always_inline]] bool is_read_outside(const node& source) {
    const auto escapes = [&](const value& result, std::optional<node> reader) __attribute__((always_inline)) {
      escaped_ = escape{result, reader};
      return true;
    };
    auto&& outputs = traits::outputs(graph_, source);
    for (std::size_t i = 0; i < static_cast<std::size_t>(outputs.size()); ++i) {
      const value result = outputs[i];
      if (replaces(result)) continue;
      if (traits::is_output(graph_, result)) return escapes(result, std::nullopt);
      if constexpr (host_with_outer_nodes<G>) {
        if (traits::is_outer(graph_, source)) [[unlikely]] {
          for (const node user : traits::all_users(graph_, result)) {
            if (!is_removed(user)) return escapes(result, user);
          }
          continue;
        }
      }
      for (const node user : traits::users(graph_, result)) {
        if (!is_removed(user)) return escapes(result, user);
      }
    }
    return false;
  }

  const G& graph_;
  reused_list<member> all_;  // the roots first
  reused_list<value> replaced_;
  handle_table<G> index_;  // once there are more than a few
  bool some_may_stay_ = false;
  std::optional<escape> escaped_;
  std::vector<escape> pending_;
};

}  // namespace npufuse::detail
