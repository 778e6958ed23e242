// A user's own IR, with every optional member of graph_traits. Nothing here is fast.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/host_abilities.hpp>
#include <npufuse/core/host_editing.hpp>
#include <npufuse/rewrite/options.hpp>

namespace own {

struct operation;

struct port {
  operation* owner = nullptr;  // null for an absent input
  std::size_t index = 0;
  friend bool operator==(port, port) = default;
};

struct operation {
  std::string op;  // empty for an input of the program
  std::vector<port> inputs{};
  std::vector<npufuse::named_attribute> attributes{};
  std::size_t results = 1;
  npufuse::tensor_type type{npufuse::element_type::float32, npufuse::dims{2, 2}};
  std::optional<npufuse::tensor> constant{};
  std::vector<operation*> runs_after{};
  std::string name{};
  std::string rule{};
  std::size_t origins = 0;
};

struct program {
  std::deque<operation> storage;
  std::vector<operation*> order;
  std::vector<port> outputs;
  mutable std::set<std::string, std::less<>> names;

  port input() { return {&storage.emplace_back()}; }
  port add(operation added, operation* before = nullptr) {
    return {*order.insert(std::ranges::find(order, before), &storage.emplace_back(std::move(added)))};
  }
  port add(std::string op, std::vector<port> inputs) { return add({std::move(op), std::move(inputs)}); }
  port add(const npufuse::tensor& constant, operation* before = nullptr) {
    return add({.op = "Constant", .type = constant.type(), .constant = constant}, before);
  }
  port output(port shown) { return outputs.emplace_back(shown); }
};

/// A view that offers only the six basic functions.
struct view {
  const program* whole;
};

}  // namespace own

template <>
struct npufuse::graph_traits<own::program> {
  using graph = own::program;
  using node = own::operation*;
  using value = own::port;
  using op_id = std::string_view;
  struct key {
    std::string name;
  };

  static op_id find_op(const graph& g, std::string_view name) { return *g.names.emplace(name).first; }
  static op_id op(const graph& g, node n) { return find_op(g, n->op); }
  static const std::vector<node>& nodes(const graph& g) { return g.order; }
  static std::span<const value> inputs(const graph&, node n) { return n->inputs; }
  static std::vector<value> outputs(const graph&, node n) {
    std::vector<value> all;
    while (all.size() < n->results) all.push_back({n, all.size()});
    return all;
  }
  static std::optional<node> producer(const graph&, value v) {
    return v.owner != nullptr && !v.owner->op.empty() ? std::optional(v.owner) : std::nullopt;
  }

  // Reading.
  static value absent_input(const graph&) { return {}; }
  static std::vector<node> users(const graph& g, value v) {
    std::vector<node> all;
    for (node n : g.order) all.insert(all.end(), static_cast<std::size_t>(std::ranges::count(n->inputs, v)), n);
    return all;
  }
  static bool is_output(const graph& g, value v) { return std::ranges::count(g.outputs, v) != 0; }
  static attribute attribute_of(const graph&, node n, std::string_view name) {
    return find_attribute(n->attributes, name);
  }
  static key find_attribute_key(const graph&, std::string_view name) { return {std::string(name)}; }
  static attribute attribute_of(const graph& g, node n, const key& found) { return attribute_of(g, n, found.name); }
  template <class Visit>
  static void for_each_non_default(const graph&, node n, Visit visit) {
    for (const named_attribute& set : n->attributes) visit(std::string_view(set.name));
  }
  static std::optional<tensor> constant_of(const graph&, value v) { return v.owner ? v.owner->constant : std::nullopt; }
  static tensor_type type_of(const graph&, value v) { return v.owner ? v.owner->type : tensor_type{}; }
  static std::vector<node> control_inputs(const graph&, node n) { return n->runs_after; }
  static std::vector<node> control_outputs(const graph& g, node n) {
    return nodes_where(g, [&](node later) { return std::ranges::count(later->runs_after, n) != 0; });
  }
  static bool has_side_effects(const graph&, node n) { return n->name == "effect"; }
  static bool can_regroup(const graph&, node n) { return n->name != "strict"; }
  static std::vector<node> nodes_with_op(const graph& g, op_id wanted) {
    return nodes_where(g, [&](node n) { return n->op == wanted; });
  }
  static op_id producer_op(const graph& g, value v) { return v.owner && v.index == 0 ? op(g, v.owner) : ""; }
  static std::string describe(const graph&, node n) { return "my " + n->op; }
  static std::string name_of(const graph&, value v) { return v.owner ? v.owner->name : ""; }
  static std::size_t hash(node n) { return std::hash<node>{}(n); }
  static std::size_t hash(op_id id) { return std::hash<op_id>{}(id); }

  // Editing.
  static std::optional<node> create(graph& g, const new_node<node, value>& made) {
    if (made.op == "Unknown") return std::nullopt;
    own::operation added{.op = std::string(made.op),
                         .inputs = {made.inputs.begin(), made.inputs.end()},
                         .attributes = {made.attributes.begin(), made.attributes.end()},
                         .results = made.results.size(),
                         .name = std::string(made.name),
                         .rule = std::string(made.rule),
                         .origins = made.origins.size()};
    const auto& first = made.results[0];
    if (first.type != nullptr && !first.replaces) {
      added.type = *first.type;
    } else if (first.like) {
      added.type = type_of(g, *first.like);
    }
    return g.add(std::move(added), made.before).owner;
  }
  static void replace(graph& g, value from, value to) {
    for (node n : g.order) std::ranges::replace(n->inputs, from, to);
    std::ranges::replace(g.outputs, from, to);
  }
  static void erase(graph& g, node n) {
    std::erase(g.order, n);
    for (node other : g.order) std::erase(other->runs_after, n);
  }
  static std::optional<value> create_constant(graph& g, const tensor& constant, const new_node<node, value>& made) {
    return g.add(constant, made.before);
  }
  static void add_control_edge(graph&, node from, node to) {
    if (std::ranges::count(to->runs_after, from) == 0) to->runs_after.push_back(from);
  }
  static void move_before(graph& g, node n, node place) {
    std::erase(g.order, n);
    g.order.insert(std::ranges::find(g.order, place), n);
  }
  static bool precedes(const graph& g, node a, node b) {
    return std::ranges::find(g.order, a) < std::ranges::find(g.order, b);
  }
  static std::optional<node> next_node(const graph& g, node n) {
    const auto next = std::ranges::find(g.order, n) + 1;
    return next == g.order.end() ? std::nullopt : std::optional(*next);
  }
  static bool is_erased(const graph& g, node n) { return std::ranges::count(g.order, n) == 0; }
  template <class Visit>
  static void for_each_body(graph&, Visit) {}  // it has none
  static bool can_replace(const graph&, value from, value) { return from.owner->name != "pinned"; }
  static bool can_merge(const graph&, std::span<const node> all) {
    return std::ranges::none_of(all, [](node n) { return n->name == "apart"; });
  }
  static result<std::vector<tensor_type>> infer(const graph&, std::string_view op, std::span<const operand_info>,
                                                std::span<const named_attribute>, std::size_t) {
    if (op == "Invalid") return error{"there is no such op"};
    return std::vector<tensor_type>{};
  }
  // A template, since `proposal` needs these traits to be complete.
  template <class Proposal>
  static std::string_view veto(const graph&, const Proposal& proposed) {
    return proposed.matched[0]->name == "vetoed" ? "my veto" : "";
  }

 private:
  static std::vector<node> nodes_where(const graph& g, const std::function<bool(node)>& wanted) {
    std::vector<node> all = g.order;
    std::erase_if(all, std::not_fn(wanted));
    return all;
  }
};

template <>
struct npufuse::graph_traits<own::view> {
  using full = graph_traits<own::program>;
  using node = own::operation*;
  using value = own::port;
  using op_id = std::string_view;

  static op_id find_op(own::view g, std::string_view name) { return full::find_op(*g.whole, name); }
  static op_id op(own::view g, node n) { return full::op(*g.whole, n); }
  static const std::vector<node>& nodes(own::view g) { return g.whole->order; }
  static std::span<const value> inputs(own::view, node n) { return n->inputs; }
  static std::vector<value> outputs(own::view g, node n) { return full::outputs(*g.whole, n); }
  static std::optional<node> producer(own::view g, value v) { return full::producer(*g.whole, v); }
};
