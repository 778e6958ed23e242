// The structure of the built-in graph, with no names, types or attributes: ops, operands, use lists, order and the
// per-op index, in flat arrays.
//
// Nodes and values share one range of ids, and a node has the id of its first result. So "is this value result 0 of a
// Mul?" is one load, which is what a matcher asks most.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/core/detail/node_order.hpp>
#include <npufuse/ir/handles.hpp>

namespace npufuse::detail {

/// A forward range over a linked list of ids that ends in 0. `Walk` gives `item(id)` and `next(id)`.
template <std::semiregular Walk>
struct linked_range {
  struct iterator {
    using value_type = ir::node;
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::input_iterator_tag;
    using iterator_concept = std::forward_iterator_tag;

    Walk walk{};
    std::uint32_t at = 0;

    ir::node operator*() const { return walk.item(at); }
    iterator& operator++() {
      at = walk.next(at);
      return *this;
    }
    iterator operator++(int) { return std::exchange(*this, iterator{walk, walk.next(at)}); }
    friend bool operator==(const iterator& a, const iterator& b) { return a.at == b.at; }
  };

  iterator first;

  iterator begin() const { return first; }
  iterator end() const { return {first.walk, 0}; }
  bool empty() const { return first.at == 0; }
};

/// The results of one node.
struct result_range {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  struct iterator {
    using value_type = ir::value;
    using difference_type = std::ptrdiff_t;

    std::uint32_t id;
    ir::value operator*() const { return {id}; }
    iterator& operator++() { return *this = {id + 1}; }
    iterator operator++(int) { return {id++}; }
    friend bool operator==(iterator, iterator) = default;
  };

  std::size_t size() const { return count; }
  ir::value operator[](std::size_t index) const { return {first + static_cast<std::uint32_t>(index)}; }
  iterator begin() const { return {first}; }
  iterator end() const { return {first + count}; }
};

/// Nodes that are either borrowed from the index or, when that is out of date, a sorted copy.
struct node_list {
  std::span<const ir::node> nodes;
  std::shared_ptr<const std::vector<ir::node>> owner;

  const ir::node* begin() const { return nodes.data(); }
  const ir::node* end() const { return nodes.data() + nodes.size(); }
  const ir::node* data() const { return nodes.data(); }
  std::size_t size() const { return nodes.size(); }
};

class topology {
  struct order_walk {
    const topology* self;
    static ir::node item(std::uint32_t id) { return {id}; }
    std::uint32_t next(std::uint32_t id) const { return self->order_.next(id); }
  };
  struct use_walk {
    const topology* self;
    ir::node item(std::uint32_t use) const { return self->uses_[use].user; }
    std::uint32_t next(std::uint32_t use) const { return self->uses_[use].next; }
  };

 public:
  /// The nodes, each after everything that it depends on. A loop may erase the node that it stands on.
  linked_range<order_walk> nodes() const { return {{{this}, order_.next(0)}}; }
  std::size_t node_count() const { return node_count_; }
  std::uint32_t id_bound() const { return static_cast<std::uint32_t>(flags_.size()); }

  ir::symbol op(ir::node node) const { return slots_[node.id].op; }
  bool is_erased(ir::node node) const { return op(node) == erased; }
  bool precedes(ir::node a, ir::node b) const { return order_.precedes(a.id, b.id); }

  /// Valid until a node is added.
  [[gnu::always_inline]] std::span<const ir::value> inputs(ir::node node) const {
    const slot* const at = &slots_[node.id];
    return {operands_.data() + at->first_operand, at[1].first_operand - at->first_operand};
  }

  [[gnu::always_inline]] result_range outputs(ir::node node) const {
    if (!has(node.id, odd_result_count)) [[likely]]
      return {node.id, 1};
    return {node.id, slots_[node.id + 1].op == later_result ? group_of(node.id).count : 0};
  }

  [[gnu::always_inline]] std::optional<ir::node> producer(ir::value value) const {
    const ir::symbol kind = slots_[value.id].op;
    if (kind >= first_op) [[likely]]
      return ir::node{value.id};
    if (kind == later_result) return ir::node{group_of(value.id).first};
    return std::nullopt;
  }

  /// One entry for each use, the newest first. A use inside a body counts as one by the node that holds the body.
  linked_range<use_walk> users(ir::value value) const { return {{{this}, first_use_[value.id]}}; }

  node_list nodes_with_op(ir::symbol op) const {
    if (static_cast<std::size_t>(op) >= index_.size()) return {};
    const op_entry& entry = index_[static_cast<std::size_t>(op)];
    if (entry.exact && !moved_) return {entry.nodes, nullptr};
    auto live = std::make_shared<std::vector<ir::node>>(entry.nodes);
    std::erase_if(*live, [&](ir::node node) { return is_erased(node); });
    const auto by_place = [&](ir::node a, ir::node b) { return precedes(a, b); };
    if (!std::is_sorted(live->begin(), live->end(), by_place)) std::sort(live->begin(), live->end(), by_place);
    return {*live, live};
  }

  /// The caller keeps the order topological.
  void move_before(ir::node node, ir::node place) {
    order_.remove(node.id);
    order_.insert_before(node.id, place.id);
    moved_ = true;
  }

  /// The caller keeps the order topological.
  void set_input(ir::node node, std::size_t index, ir::value value) {
    rewire(slots_[node.id].first_operand + static_cast<std::uint32_t>(index), value);
  }

  /// Makes room, so that building a graph of known size wastes no memory.
  void reserve(std::size_t values, std::size_t operands) {
    slots_.reserve(values + 2);
    flags_.reserve(values + 1);
    first_use_.reserve(values + 1);
    order_.reserve(values + 1);
    operands_.reserve(operands + 1);
    uses_.reserve(operands + 1);
  }

  /// The memory held for structure, use lists, order and index.
  std::size_t structure_bytes() const {
    std::size_t total = order_.bytes() + bytes(slots_) + bytes(flags_) + bytes(first_use_) + bytes(operands_);
    for (const op_entry& entry : index_) total += bytes(entry.nodes);
    return total + bytes(uses_) + bytes(groups_);
  }

 protected:
  // What a slot is when it is not a node. No node has `no_such_op`.
  static constexpr ir::symbol no_such_op{0}, source{1}, later_result{2}, erased{3}, first_op{4};
  enum flag : std::uint8_t {
    odd_result_count = 1,
    graph_output = 2,
    has_control = 4,
    holds_bodies = 8,
    captured = 16,
    has_attributes = 32,
    has_effects = 64,
    may_have_effects = 128,  // the flag above, a body or an input's value decides
  };

  bool has(std::uint32_t id, flag which) const { return (flags_[id] & which) != 0; }
  void set(std::uint32_t id, flag which, bool on = true) {
    flags_[id] = static_cast<std::uint8_t>(on ? flags_[id] | which : flags_[id] & ~which);
  }

  ir::value add_source() { return {add_slot(source)}; }

  /// `place` 0 is the end.
  ir::node add_node(ir::symbol op, std::span<const ir::value> inputs, std::size_t results, ir::node place) {
    std::vector<ir::value> copy;
    if (operands_.size() + inputs.size() > operands_.capacity()) {  // `inputs` may be another node's
      copy.assign(inputs.begin(), inputs.end());
      inputs = copy;
    }
    const ir::node node{add_slot(op)};
    for (const ir::value input : inputs) add_operand(node, input);
    set(node.id, odd_result_count, results != 1);
    if (results > 1) groups_.push_back({node.id, static_cast<std::uint32_t>(results)});
    for (std::size_t i = 1; i < results; ++i) add_slot(later_result);
    order_.insert_before(node.id, place.id);
    if (index_.size() <= static_cast<std::size_t>(op)) index_.resize(static_cast<std::size_t>(op) + 1);
    op_entry& entry = index_[static_cast<std::size_t>(op)];
    entry.exact = entry.exact && (entry.nodes.empty() || precedes(entry.nodes.back(), node));
    entry.nodes.push_back(node);
    ++node_count_;
    return node;
  }

  /// A use by `user` that is none of its inputs. Returns the operand's place.
  std::uint32_t add_hidden_use(ir::node user, ir::value value) {
    add_slot(source);
    return add_operand(user, value);
  }
  ir::value operand(std::uint32_t place) const { return operands_[place]; }

  void rewire(std::uint32_t place, ir::value value) {
    unlink(place);
    link(place, value);
  }

  void move_uses(ir::value from, ir::value to) {
    while (first_use_[from.id] != 0) rewire(first_use_[from.id], to);
  }

  void remove_node(ir::node node) {
    const std::uint32_t end = slots_[node.id + 1].first_operand;
    for (std::uint32_t place = slots_[node.id].first_operand; place != end; ++place) {
      unlink(place);
      operands_[place] = {};
    }
    prefetch_after(node.id, end);
    index_[static_cast<std::size_t>(op(node))].exact = false;
    slots_[node.id].op = erased;
    order_.remove(node.id);
    --node_count_;
  }

 private:
  struct slot {
    ir::symbol op = source;
    std::uint32_t first_operand = 1;  // the next slot's is the end
  };
  struct use {
    ir::node user;
    std::uint32_t previous = 0;
    std::uint32_t next = 0;
  };
  struct op_entry {
    std::vector<ir::node> nodes;
    bool exact = true;
  };

  template <std::semiregular T>
  static std::size_t bytes(const std::vector<T>& items) {
    return items.capacity() * sizeof(T);
  }

  /// A pass mostly edits from front to back, but too sparsely for the processor to guess what it will touch next.
  [[gnu::always_inline]] void prefetch_after(std::size_t id, std::size_t place) const {
    constexpr std::size_t lead = 64;
    if (id + 2 * lead >= order_.id_bound() || place + 4 * lead >= uses_.size()) return;
    __builtin_prefetch(&uses_[place + 2 * lead]);
    __builtin_prefetch(&uses_[place + 2 * lead + 5]);
    __builtin_prefetch(&uses_[place + 2 * lead + 10]);
    order_.prefetch(id + lead);
    order_.prefetch(id + lead + 4);
    __builtin_prefetch(&first_use_[id + lead]);
    __builtin_prefetch(&flags_[id + lead]);
  }

  [[gnu::always_inline]] void link(std::uint32_t place, ir::value value) {
    operands_[place] = value;
    if (value.is_absent()) return;
    const std::uint32_t next = std::exchange(first_use_[value.id], place);
    uses_[place].previous = 0;
    uses_[place].next = next;
    uses_[next].previous = place;
  }

  /// Whether a use is the first is as good as random, so both cases are written with no branch, one to the dummy.
  [[gnu::always_inline]] void unlink(std::uint32_t place) {
    if (operands_[place].is_absent()) return;
    const use old = uses_[place];
    std::uint32_t& first = first_use_[operands_[place].id];
    first ^= (first ^ old.next) & (0U - static_cast<std::uint32_t>(old.previous == 0));
    uses_[old.previous].next = old.next;
    uses_[old.next].previous = old.previous;
  }

  std::uint32_t add_slot(ir::symbol op) {
    slots_.back().op = op;
    slots_.push_back({source, slots_.back().first_operand});
    flags_.push_back(0);
    first_use_.push_back(0);
    return id_bound() - 1;
  }

  std::uint32_t add_operand(ir::node user, ir::value value) {
    operands_.emplace_back();
    uses_.push_back({user});
    const std::uint32_t place = slots_.back().first_operand++;
    link(place, value);
    return place;
  }

  [[gnu::noinline, gnu::pure]] result_range group_of(std::uint32_t id) const {
    return *std::prev(
        std::partition_point(groups_.begin(), groups_.end(), [&](result_range group) { return group.first <= id; }));
  }

  // Entry 0 of each array is a dummy: the absent value, and the end of a use list.
  std::vector<slot> slots_ = std::vector<slot>(2);
  std::vector<std::uint8_t> flags_ = std::vector<std::uint8_t>(1);
  std::vector<std::uint32_t> first_use_ = std::vector<std::uint32_t>(1);
  std::vector<ir::value> operands_ = std::vector<ir::value>(1);
  std::vector<use> uses_ = std::vector<use>(1);
  std::vector<result_range> groups_;  // the nodes with several results, by id
  std::vector<op_entry> index_;
  node_order order_;
  std::size_t node_count_ = 0;
  bool moved_ = false;
};

}  // namespace npufuse::detail
