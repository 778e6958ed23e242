// Hosts that meet the concepts and no more. Each counts the work that is asked of it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/host_editing.hpp>

#include "support/plain_graph.hpp"

namespace support {

/// A handle with no default constructor, order or `std::hash`.
template <int Kind>
class opaque {
 public:
  explicit opaque(int id) : id_(id) {}
  bool operator==(const opaque& other) const { return id_ == other.id_; }
  friend int id_of(opaque handle) { return handle.id_; }

 private:
  int id_;
};
inline int id_of(int handle) { return handle; }

struct host_state {
  plain_graph plain;
  mutable std::size_t work = 0;  // calls of traits, and steps through their ranges
  mutable std::size_t lookups = 0;
  std::vector<std::string> ops{};

  explicit host_state(plain_graph graph) : plain(std::move(graph)) {
    for (const plain_node& node : plain.nodes) learn(node.op);
  }
  /// An unknown name gets the id that the next new op will have.
  int op_number(std::string_view name) const { return static_cast<int>(std::ranges::find(ops, name) - ops.begin()); }
  void learn(std::string_view op) {
    if (std::ranges::find(ops, op) == ops.end()) ops.emplace_back(op);
  }
};

/// Only `size()` and `[]`.
template <class Item>
class indexed {
 public:
  explicit indexed(const table<int>& ids) : ids_(&ids) {}
  unsigned size() const { return static_cast<unsigned>(ids_->size()); }
  Item operator[](std::size_t index) const { return Item(ids_->at(index)); }

 private:
  const table<int>* ids_;
};

/// Only `begin()` and `end()`, over a list of nodes or, with none, over all that are not erased.
template <class Node>
class walked {
 public:
  class cursor {
   public:
    cursor(const walked& over, int at) : host_(over.host_), ids_(over.ids_), at_(at) { skip_erased(); }
    Node operator*() const { return Node(ids_ != nullptr ? (*ids_)[at_] : at_); }
    void operator++() {
      ++host_->work;
      ++at_;
      skip_erased();
    }
    bool operator!=(const cursor& other) const { return at_ != other.at_; }

   private:
    void skip_erased() {
      while (ids_ == nullptr && at_ < host_->plain.nodes.count() && host_->plain.nodes[at_].op.empty()) ++at_;
    }
    const host_state* host_;
    const table<int>* ids_;
    int at_;
  };

  walked(const host_state& host, const table<int>* ids) : host_(&host), ids_(ids) {}
  cursor begin() const { return {*this, 0}; }
  cursor end() const { return {*this, ids_ != nullptr ? ids_->count() : host_->plain.nodes.count()}; }

 private:
  const host_state* host_;
  const table<int>* ids_;
};

template <class Node, class Value, class Op>
struct six_functions {
  using node = Node;
  using value = Value;
  using op_id = Op;

  static op_id find_op(const host_state& g, std::string_view name) {
    ++g.lookups;
    return op_id(g.op_number(name));
  }
  static op_id op(const host_state& g, node n) { return op_id(g.op_number(at(g, n).op)); }
  static walked<node> nodes(const host_state& g) { return {g, nullptr}; }
  static indexed<value> inputs(const host_state& g, node n) { return indexed<value>(at(g, n).inputs); }
  static indexed<value> outputs(const host_state& g, node n) { return indexed<value>(at(g, n).outputs); }
  static std::optional<node> producer(const host_state& g, value v) {
    ++g.work;
    const int made_by = g.plain.values[id_of(v)].producer;
    return made_by < 0 ? std::nullopt : std::optional(node(made_by));
  }

 private:
  static const plain_node& at(const host_state& g, node n) {
    ++g.work;
    const plain_node& found = g.plain.nodes[id_of(n)];
    if (found.op.empty()) throw std::logic_error("an erased node was read");
    return found;
  }
};

struct minimal_host : host_state {
  using host_state::host_state;
};
/// Its nodes, values and ops are all `int`.
struct int_host : host_state {
  using host_state::host_state;
};
/// The same, with its nodes in an array.
struct array_host : host_state {
  using host_state::host_state;
};
/// It keeps no order and no op index, and gives the handle of an erased node to the next new one.
struct minimal_editable_host : host_state {
  using host_state::host_state;
};

}  // namespace support

template <>
struct npufuse::graph_traits<support::minimal_host>
    : support::six_functions<support::opaque<0>, support::opaque<1>, support::opaque<2>> {};

template <>
struct npufuse::graph_traits<support::int_host> : support::six_functions<int, int, int> {};

template <>
struct npufuse::graph_traits<support::array_host> : support::six_functions<int, int, int> {
  static std::vector<int> nodes(const support::array_host& g) {
    std::vector<int> all(g.plain.nodes.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
};

template <>
struct npufuse::graph_traits<support::minimal_editable_host> : graph_traits<support::minimal_host> {
  using graph = support::minimal_editable_host;

  static std::size_t hash(node n) { return static_cast<std::size_t>(id_of(n)); }
  static support::walked<node> users(const graph& g, value v) { return {g, &g.plain.values[id_of(v)].users}; }
  static bool is_output(const graph& g, value v) { return g.plain.values[id_of(v)].is_output; }

  /// It cannot create an op called `Impossible`.
  static std::optional<node> create(graph& g, const new_node<node, value>& made) {
    if (made.op == "Impossible") return std::nullopt;
    g.learn(made.op);
    support::table<int> inputs;
    for (const value input : made.inputs) inputs.push_back(id_of(input));
    return node(g.plain.add_node(std::string(made.op), inputs, static_cast<int>(made.results.size())));
  }
  static void replace(graph& g, value from, value to) {
    g.work += g.plain.values[id_of(from)].users.size();
    g.plain.replace(id_of(from), id_of(to));
  }
  static void erase(graph& g, node n) { g.plain.erase(id_of(n)); }
};
