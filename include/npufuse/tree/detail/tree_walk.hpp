// Rebuilds a tree from the leaves up, with a stack of its own, so a tree may be as deep as memory allows. A node is
// finished once its operands are and nothing replaces it. Each node's result is kept, so a shared subtree is visited
// once and stays shared.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/name_table.hpp>
#include <npufuse/tree/detail/finished_nodes.hpp>
#include <npufuse/tree/detail/prefetcher.hpp>
#include <npufuse/tree/detail/tree_view.hpp>

namespace npufuse::detail {

template <handle Node>
struct replacement_part {
  Node self;
  /// Null for a new node.
  const finished_node<Node>* summary;
};

template <tree_host Arena>
class tree_walk {
  using traits = tree_traits<Arena>;
  using view = tree_view<Arena>;
  using node = tree_node_t<Arena>;
  using finished = finished_node<node>;

 public:
  tree_walk(Arena& arena, const name_table<view>& names) : arena_(arena), names_(names) {}

  /// How many nodes `make` would not rebuild, over all runs. Each has kept its old operands.
  std::size_t not_rebuilt = 0;
  /// Whoever makes a replacement may append its nodes here. That saves looking each one up among all finished nodes.
  reused_list<replacement_part<node>> replacement_parts;

  /// `rules.replace(summary)` is asked about each node whose operands are finished, if `rules.may_replace(op)`. Unless
  /// it gives null, what it gives is walked in turn.
  template <class Rules>
  node run(const node& root, Rules& rules) {
    finished_.clear();
    prefetcher_.clear();
    wide_operands_.clear();
    replacement_parts.clear();
    visited_ = replacements_ = first_part_ = 0;
    are_summaries_right_ = true;
    if (frames_.empty()) frames_.resize(16);
    frame* top = frames_.data();  // the first only takes the root's result
    for (node next = root;;) {
      const finished* done = enter(next, rules, top);
      if (done == nullptr && top->count != 0) {
        next = node(operands_of(next)[0]);
        continue;
      }
      if (done != nullptr) give(*top, *done, !(*done->self == next));
      while (top->ready >= top->count) {
        if (top->outer_parts == not_replaced) {
          if (top == frames_.data()) return *done->self;
          if (const node* const other = finish_or_replace(*top, rules, done)) {
            next = *other;
            break;
          }
        } else {
          replacement_parts.shorten(std::exchange(first_part_, top->outer_parts));
          --replacements_;
        }
        leave(top, *done);
      }
      if (top->ready < top->count) next = operands_of(*top->self)[top->ready];
    }
  }

  /// So far in this run, without leaves and the nodes of replacements.
  std::size_t visited() const { return visited_; }
  /// False once a node has other operands than `make` was given, so that its summary cannot have theirs.
  bool are_summaries_right() const { return are_summaries_right_; }

 private:
  static constexpr std::size_t not_replaced = ~std::size_t{0};

  /// A node that waits for its operands, and then for its replacement if it gets one.
  struct frame {
    lazy_slot<node> self;
    /// The results of its first two operands. The third entry takes all later ones, and is not read.
    std::array<const node_summary*, 3> operands{};
    std::uint32_t ready = 0;  // how many results it has been given
    std::uint32_t count = 0;
    std::uint32_t op = 0;
    std::uint8_t fetched = 0;  // how many levels below it have been prefetched
    bool is_shared = false;
    bool is_changed = false;                 // some operand is
    std::size_t outer_parts = not_replaced;  // `first_part_` as it was before its replacement
  };

  [[gnu::always_inline]] decltype(auto) operands_of(const node& some) const {
    return traits::operands(std::as_const(arena_), some);
  }
  [[gnu::always_inline]] std::uint32_t op_of(const node& some) const {
    return names_.number_of(traits::op(std::as_const(arena_), some));
  }
  [[gnu::always_inline]] bool is_shared([[maybe_unused]] const node& some) const {
    if constexpr (tree_host_with_sharing<Arena>) return traits::is_shared(std::as_const(arena_), some);
    return true;
  }

  /// Gives the node's result if that is known, and else starts a frame for it.
  template <class Rules>
  [[gnu::always_inline]] const finished* enter(const node& some, const Rules& rules, frame*& top) {
    if (replacements_ != 0) [[unlikely]] {
      if (const finished* const known = find_part(some)) return known;
    }
    const std::uint32_t op = op_of(some);
    const auto count = static_cast<std::uint32_t>(operands_of(some).size());
    if (count == 0 && !rules.may_replace(op)) return &summarise(some, op, &no_node, &no_node);
    const bool shared = count == 0 || is_shared(some);
    if (const finished* const known = shared ? finished_.find(some) : nullptr) return known;
    std::uint8_t fetched = top->fetched;
    if (replacements_ == 0) {
      if (fetched == 0) fetched = prefetcher_.fetch(arena_, some, visited_);
      ++visited_;
    }
    if (++top == std::to_address(frames_.end())) [[unlikely]]
      top = grow_frames();
    top->self.set(some);
    top->operands[0] = top->operands[1] = &no_node;
    top->ready = 0;
    top->count = count;
    top->op = op;
    top->fetched = fetched == 0 ? fetched : --fetched;
    top->is_shared = shared;
    top->is_changed = false;
    top->outer_parts = not_replaced;
    return nullptr;
  }

  /// Returns the first new one.
  [[gnu::noinline]] frame* grow_frames() {
    frames_.resize(2 * frames_.size());
    return &frames_[frames_.size() / 2];
  }

  [[gnu::always_inline]] void give(frame& reader, const finished& result, bool is_changed) {
    if (reader.count > 2 && reader.ready < reader.count) [[unlikely]]
      wide_operands_.push_back(&result);
    reader.operands[std::min(reader.ready++, 2U)] = &result;
    reader.is_changed |= is_changed;
  }

  [[gnu::always_inline]] void leave(frame*& top, const finished& result) {
    const bool is_changed = !(*result.self == *top->self);
    if (is_changed) finished_.note_change(*top->self, result);
    if (top->is_shared) finished_.index(*top->self, result);
    if (top->count > 2) wide_operands_.shorten(wide_operands_.size() - top->count);
    give(*--top, result, is_changed);
  }

  /// A replacement can read any finished node, whether or not that was shared before.
  [[gnu::noinline]] const finished* find_part(const node& some) {
    for (const replacement_part<node>& part : replacement_parts.all().subspan(first_part_)) {
      if (part.self == some) return part.summary;
    }
    if (!tree_host_with_sharing<Arena> || operands_of(some).size() == 0) return nullptr;
    finished_.index_all();
    return finished_.find(some);
  }

  /// Gives a replacement, or else null and the node's result in `done`.
  template <class Rules>
  [[gnu::always_inline]] const node* finish_or_replace(frame& top, Rules& rules, const finished*& done) {
    if (top.is_changed) {
      bool is_known = false;
      done = rebuild(top, is_known);
      if (is_known) return nullptr;
    } else {
      done = &summarise(*top.self, top.op, top.operands[0], top.operands[1]);
    }
    const std::size_t known_parts = replacement_parts.size();
    const node* const other = rules.may_replace(done->op) ? rules.replace(*done) : nullptr;
    if (other != nullptr) {
      finished_.drop_last();
      top.outer_parts = std::exchange(first_part_, known_parts);
      ++replacements_;
    } else if (top.is_changed && is_shared(*done->self)) {
      finished_.index(*done->self, *done);
    }
    return other;
  }

  /// If `make` gives a node that is already finished, that `is_known`.
  [[gnu::noinline]] const finished* rebuild(frame& top, bool& is_known) {
    const node& old = *top.self;
    handles_.clear();
    for (std::size_t i = 0; i < top.count; ++i) {
      const auto* const one = top.count > 2 ? wide_operands_.all().last(top.count)[i] : top.operands[i];
      handles_.push_back(*static_cast<const finished*>(one)->self);
    }
    const std::optional<node> made = traits::make(arena_, traits::op(std::as_const(arena_), old), handles_.all(), old);
    if (!made) ++not_rebuilt;
    const node& self = made ? *made : old;
    if (const finished* const known = is_shared(self) ? finished_.find(self) : nullptr) {
      is_known = true;
      return known;
    }
    // A host may fold the node to a leaf, or put its operands in order.
    auto&& operands = operands_of(self);
    const auto count = static_cast<std::size_t>(operands.size());
    if (count == 0) return &summarise(self, op_of(self), &no_node, &no_node);
    if (count == 2 && top.count == 2 && !(operands[0] == handles_[0])) {
      std::swap(handles_[0], handles_[1]);
      std::swap(top.operands[0], top.operands[1]);
    }
    if (std::min<std::size_t>(count, 2) != std::min(top.count, 2U) || !(operands[0] == handles_[0]) ||
        (count > 1 && !(operands[1] == handles_[1])))
      are_summaries_right_ = false;
    return &summarise(self, op_of(self), top.operands[0], top.operands[1]);
  }

  [[gnu::always_inline]] const finished& summarise(const node& some, std::uint32_t op, const node_summary* left,
                                                   const node_summary* right) {
    finished& made = finished_.add();
    made.self.set(some);
    made.op = op;
    made.operands = {left, right};
    std::uint64_t hash = 0;
    if constexpr (!compares_values<view>) {
      hash = hash_of<view>(some);
    } else if constexpr (tree_host_with_leaf_hash<Arena>) {
      hash = left == &no_node ? traits::leaf_hash(std::as_const(arena_), some)
                              : std::uint64_t{left->hash} << 24U ^ right->hash;
      hash += std::uint64_t{op} << 56U;
    }
    made.hash = static_cast<std::uint32_t>(hash * hash_multiplier >> 32U);
    return made;
  }

  Arena& arena_;
  const name_table<view>& names_;
  finished_nodes<view> finished_;
  prefetcher<Arena> prefetcher_;
  std::vector<frame> frames_;
  reused_list<const finished*> wide_operands_;  // all the results so far of the frames with more than two operands
  reused_list<node> handles_;                   // the operands for `make`
  std::size_t visited_ = 0;
  std::size_t replacements_ = 0;  // that are being walked
  std::size_t first_part_ = 0;    // of the innermost of those
  bool are_summaries_right_ = true;
};

/// Each node of a tree once, after its operands.
template <tree_host Arena>
std::vector<tree_node_t<Arena>> nodes_of_tree(const Arena& arena, const tree_node_t<Arena>& root) {
  using node = tree_node_t<Arena>;
  std::vector<node> nodes;
  handle_table<tree_view<Arena>> seen;
  std::vector<std::pair<node, std::size_t>> path{{root, 0}};  // with the number of operands visited
  while (!path.empty()) {
    auto& [self, next] = path.back();
    auto&& operands = tree_traits<Arena>::operands(arena, self);
    if (next == static_cast<std::size_t>(operands.size())) {
      nodes.push_back(self);
      path.pop_back();
    } else if (const node operand = operands[next++]; seen[operand] == 0) {
      seen.set(operand, 1);
      path.emplace_back(operand, 0);
    }
  }
  return nodes;
}

}  // namespace npufuse::detail
