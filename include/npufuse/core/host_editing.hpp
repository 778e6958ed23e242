// What a host offers so that rules can rewrite it. The engine decides whether an edit is legal and where it goes; the
// host only carries it out. A member takes O(1) for each operand or use that it touches.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/host_abilities.hpp>
#include <npufuse/core/result.hpp>

namespace npufuse {

/// One result of a node that is to be created.
template <detail::handle Value>
struct new_result {
  /// The type that the rule stated or that `infer` gave; null if neither did.
  const tensor_type* type = nullptr;
  /// A value of this type: the one that the result replaces, else the one that the rule named, else the first input.
  std::optional<Value> like{};
  /// Whether `like` is the value to be replaced.
  bool replaces = false;
};

/// A node that is to be created. For a constant, only `results` and the members after it are set.
template <detail::handle Node, detail::handle Value>
struct new_node {
  std::string_view op;
  std::span<const Value> inputs;
  std::span<const named_attribute> attributes;
  std::span<const new_result<Value>> results;
  /// In a host that keeps its nodes in order, the new one goes just before this one.
  Node before;
  /// The matched nodes, the root first. They are still in the graph.
  std::span<const Node> origins;
  std::string_view rule;
  /// What the rule would like the node to be called; often empty.
  std::string_view name;
  /// For a host with promises: the matched nodes that stay only for readers outside the match. The new nodes do their
  /// work too, so permissions are needed on these as on the origins.
  std::span<const Node> repeated{};
};

/// What type inference knows of one operand. Both are null for an absent input.
struct operand_info {
  const tensor_type* type = nullptr;
  const tensor* constant = nullptr;
};

/// A rewrite that is about to be made; defined in rewrite/options.hpp.
template <class G>
struct proposal;

namespace detail {

// Single members of the concepts below, so that a compile error can name the one at fault.

template <class G>
concept can_create = requires(G& graph, const new_node<node_t<G>, value_t<G>>& made) {
  { graph_traits<G>::create(graph, made) } -> std::convertible_to<std::optional<node_t<G>>>;
};

template <class G>
concept can_move_uses = requires(G& graph, value_t<G> value) { graph_traits<G>::replace(graph, value, value); };

template <class G>
concept can_erase = requires(G& graph, node_t<G> node) { graph_traits<G>::erase(graph, node); };

template <class G>
concept can_update = requires(G& graph, node_t<G> node, const new_node<node_t<G>, value_t<G>>& made) {
  { graph_traits<G>::update(graph, node, made) } -> std::convertible_to<bool>;
  { graph_traits<G>::op_name(std::as_const(graph), node) } -> std::convertible_to<std::string_view>;
};

template <class G>
concept lists_attributes = requires(const G& graph, node_t<G> node, void (*visit)(std::string_view)) {
  graph_traits<G>::for_each_attribute(graph, node, visit);
};

template <class G>
concept compares_places = requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::precedes(graph, node, node) } -> std::convertible_to<bool>;
};

template <class G>
concept gives_next_node = requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::next_node(graph, node) } -> std::convertible_to<std::optional<node_t<G>>>;
};

}  // namespace detail

/// `create` adds a node and returns it; it may return a `std::optional` instead, empty if the host cannot build that
/// node. `replace` moves every use of one value to another, graph outputs and nested bodies included. `erase` removes a
/// node whose results are unused, with its control edges.
template <class G>
concept host_with_editing = host_with_users<G> && host_with_hash<G> && detail::can_create<G> &&
                            detail::can_move_uses<G> && detail::can_erase<G>;

/// `create_constant` returns a value that holds the tensor, or an empty `std::optional` if the host cannot.
template <class G>
concept host_with_new_constants =
    host<G> && requires(G& graph, const tensor& constant, const new_node<node_t<G>, value_t<G>>& made) {
      { graph_traits<G>::create_constant(graph, constant, made) } -> std::convertible_to<std::optional<value_t<G>>>;
    };

/// The engine creates a replacement between `begin_draft(place)` and either `commit_draft` or `discard_draft`. Until
/// then the host may keep the new nodes outside the graph; the engine asks only for their `outputs`. Committing puts
/// them before `place`, in the order of their creation, and discarding leaves no trace of them. `explain` also builds
/// and discards, so it can tell which rewrites the host would not create.
template <class G>
concept host_with_drafts = host<G> && requires(G& graph, node_t<G> node) {
  graph_traits<G>::begin_draft(graph, node);
  graph_traits<G>::commit_draft(graph);
  graph_traits<G>::discard_draft(graph);
};

/// `creation_error` says what was wrong with the last node or constant that the host would not create.
template <class G>
concept host_with_creation_errors = host_with_drafts<G> && requires(const G& graph) {
  { graph_traits<G>::creation_error(graph) } -> std::convertible_to<std::string>;
};

/// For nodes with promises, such as `nsw`, that make a result poison when they are broken. `spreads_poison(node, i)`
/// says that poison in operand `i` always makes the node's results poison. `drop_promises(node, required)` removes all
/// of a node's promises but the attributes named. The engine calls it when a replacement reads a matched node whose
/// poison did not reach the root before.
template <class G>
concept host_with_promises =
    host<G> && requires(G& graph, node_t<G> node, std::size_t index, std::span<const std::string_view> required) {
      { graph_traits<G>::spreads_poison(std::as_const(graph), node, index) } -> std::convertible_to<bool>;
      graph_traits<G>::drop_promises(graph, node, required);
    };

/// `update(node, changed)` edits a node in place, or returns false and leaves it. `changed` has all its inputs, but
/// only the attributes to set, or to remove if they are absent. The node keeps its results, name, bodies and other
/// attributes, and loses its promises. In a draft it is the last call, and takes effect at `commit_draft`. `op_name`
/// gives a name for which `find_op` gives the node's op. A host with attributes also needs `for_each_attribute`, which
/// calls back with the name of each one that an update could remove.
template <class G>
concept host_with_updates =
    host<G> && detail::can_update<G> && (detail::lists_attributes<G> || !host_with_attributes<G>);

/// `cost_of` gives the cost of a node with that op, for `sharing::unless_larger` and for loops. Without it, that is 1.
template <class G>
concept host_with_costs = host<G> && requires(const G& graph, op_id_t<G> op) {
  { graph_traits<G>::cost_of(graph, op) } -> std::convertible_to<std::size_t>;
};

/// `add_control_edge(from, to)` does nothing if the edge is there. An editable host with control edges needs it.
template <class G>
concept host_with_new_control_edges = host_with_control_edges<G> && requires(G& graph, node_t<G> node) {
  graph_traits<G>::add_control_edge(graph, node, node);
};

/// `nodes` is a topological order, and stays one: the engine calls `move_before(node, place)` when a fusion needs it.
template <class G>
concept host_with_order =
    host<G> && requires(G& graph, node_t<G> node) { graph_traits<G>::move_before(graph, node, node); };

/// `precedes` compares places in that order, also straight after an edit. Without it the engine numbers the nodes
/// itself, once, when a rewrite first needs a cycle search.
template <class G>
concept host_with_precedence = host_with_order<G> && detail::compares_places<G>;

/// `next_node` gives the node after this one in that order, if any, also straight after an edit. It lets the engine
/// rewrite while it walks a linked list of nodes; listing the roots first would read the list twice.
template <class G>
concept host_with_next_node = host_with_order<G> && detail::gives_next_node<G>;

/// `is_erased` can be asked of any node that the graph ever had, which saves the engine a table of its own.
template <class G>
concept host_with_lasting_handles = host<G> && requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::is_erased(graph, node) } -> std::convertible_to<bool>;
};

/// `for_each_body` calls back with each graph nested directly in this one, as a `G&`. Rules run there too.
template <class G>
concept host_with_bodies =
    host<G> && requires(G& graph, void (*visit)(G&)) { graph_traits<G>::for_each_body(graph, visit); };

/// `can_replace(from, to)` says whether a value that is already in the graph may take over another's uses.
template <class G>
concept host_with_forwarding_check = host<G> && requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::can_replace(graph, value, value) } -> std::convertible_to<bool>;
};

/// `can_merge` says whether these nodes may become one, as nodes placed on different streams may not.
template <class G>
concept host_with_merge_check = host<G> && requires(const G& graph, std::span<const node_t<G>> nodes) {
  { graph_traits<G>::can_merge(graph, nodes) } -> std::convertible_to<bool>;
};

/// `infer` gives the result types of a node that does not exist yet (fewer if it cannot tell), or says why the node
/// would be invalid.
template <class G>
concept host_with_inference =
    host_with_types<G> && requires(const G& graph, std::string_view op, std::span<const operand_info> inputs,
                                   std::span<const named_attribute> attributes, std::size_t results) {
      {
        graph_traits<G>::infer(graph, op, inputs, attributes, results)
      } -> std::same_as<result<std::vector<tensor_type>>>;
    };

/// `veto` returns why the host forbids a rewrite, or an empty string. The report counts the match under that reason.
template <class G>
concept host_with_veto = host<G> && requires(const G& graph, const proposal<G>& proposed) {
  { graph_traits<G>::veto(graph, proposed) } -> std::convertible_to<std::string_view>;
};

}  // namespace npufuse
