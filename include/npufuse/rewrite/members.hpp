// The nodes of one match, and which of them a rewrite would erase.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/rewrite/places.hpp>

namespace npufuse::detail {

template <editable_host G>
class members {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  struct member {
    node self;
    bool is_root = false;
    bool may_stay = false;
    bool stays = false;
    bool is_constant = false;  // not matched, but left without readers
  };
  /// A value that something still reads although its node must go; no reader means a graph output.
  struct escape {
    value what;
    std::optional<node> reader;
  };

  explicit members(const G& graph) : graph_(graph) {}

  void clear() {
    all_.clear();
    replaced_.clear();
    index_.clear();
  }

  void add_root(const node& root, const value& result) {
    add(root, false).is_root = true;
    replaced_.push_back(result);
  }

  member& add(const node& matched, bool may_stay) {
    member* found = find(matched);
    if (found == nullptr) {
      found = &all_.emplace_back(member{matched});
      if (all_.size() > few) [[unlikely]] {
        for (std::size_t i = all_.size() == few + 1 ? 0 : all_.size() - 1; i < all_.size(); ++i)
          index_.set(all_[i].self, i + 1);
      }
    }
    found->may_stay = found->may_stay || may_stay;
    return *found;
  }

  std::span<const member> all() const { return all_; }
  std::span<const value> replaced() const { return replaced_; }
  bool replaces(const value& result) const {
    return std::find(replaced_.begin(), replaced_.end(), result) != replaced_.end();
  }
  bool goes(const node& some) {
    const member* found = find(some);
    return found != nullptr && !found->stays;
  }

  member* find(const node& some) {
    if (all_.size() > few) [[unlikely]]
      return index_[some] == 0 ? nullptr : &all_[index_[some] - 1];
    for (member& one : all_) {
      if (one.self == some) return &one;
    }
    return nullptr;
  }

  /// Keeps the nodes that have outside readers and may stay. Returns a value that escapes all the same.
  std::optional<escape> find_escape() {
    for (member& one : all_) {
      if (!one.may_stay || one.is_root || one.stays) continue;
      if (auto found = outside_reader(one.self)) {
        if (const auto blocked = keep(found->what)) return blocked;
      }
    }
    for (const member& one : all_) {
      if (one.stays || (one.may_stay && !one.is_root)) continue;
      if (auto found = outside_reader(one.self)) return found;
    }
    return std::nullopt;
  }

  /// Keeps the matched node that makes `needed`, if one does, and the matched nodes that it reads. Returns a value that
  /// would have to be kept but is a root's.
  std::optional<escape> keep(const value& needed) {
    std::optional<node> source = traits::producer(graph_, needed);
    if (!source || find(*source) == nullptr) return std::nullopt;
    return keep_from(needed);
  }

  /// Adds the constants that only doomed nodes read, unless `is_needed(value)`.
  template <std::predicate<value> Needed>
  void add_dying_constants([[maybe_unused]] Needed is_needed) {
    if constexpr (host_with_constants<G>) {
      for (std::size_t i = 0, count = all_.size(); i < count; ++i) {
        if (all_[i].stays) continue;
        for_each_input(graph_, node(all_[i].self), [&](const value& input) {
          std::optional<node> source = traits::producer(graph_, input);
          if (!source || traits::inputs(graph_, *source).size() != 0 || find(*source) != nullptr) return;
          if (!traits::constant_of(graph_, input) || is_needed(input) || outside_reader(*source)) return;
          if (!has_side_effects(*source)) add(*source, false).is_constant = true;
        });
      }
    }
  }

  bool has_side_effects([[maybe_unused]] const node& some) const {
    if constexpr (host_with_side_effects<G>) return traits::has_side_effects(graph_, some);
    return false;
  }

 private:
  static constexpr std::size_t few = 24;

  [[gnu::noinline]] std::optional<escape> keep_from(const value& needed) {
    pending_.assign(1, {needed, std::nullopt});
    while (!pending_.empty()) {
      const escape next = pending_.back();
      pending_.pop_back();
      std::optional<node> source = traits::producer(graph_, next.what);
      member* const found = source ? find(*source) : nullptr;
      if (found == nullptr || found->stays || replaces(next.what)) continue;
      if (found->is_root) return next;
      found->stays = true;
      for_each_input(graph_, found->self, [&](const value& input) { pending_.push_back({input, found->self}); });
    }
    return std::nullopt;
  }

  /// Stops at the first outside reader, so a constant with very many costs no more than any other value.
  std::optional<escape> outside_reader(const node& source) {
    auto&& outputs = traits::outputs(graph_, source);
    for (std::size_t i = 0; i < static_cast<std::size_t>(outputs.size()); ++i) {
      const value result = outputs[i];
      if (replaces(result)) continue;
      if (traits::is_output(graph_, result)) return escape{result, std::nullopt};
      for (const node user : traits::users(graph_, result)) {
        if (!goes(user)) return escape{result, user};
      }
    }
    return std::nullopt;
  }

  const G& graph_;
  std::vector<member> all_;  // the roots first
  std::vector<value> replaced_;
  handle_table<G> index_;  // once there are more than a few
  std::vector<escape> pending_;
};

}  // namespace npufuse::detail
