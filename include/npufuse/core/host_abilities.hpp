// What else a host can tell about its graph. Each concept is a group of optional members of `graph_traits`; the
// engine uses those that are there. A member takes O(1) unless its concept says otherwise.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/graph_traits.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/tensor.hpp>
#include <npufuse/core/tensor_type.hpp>

namespace npufuse {

/// `absent_input` is the value that `inputs` gives for an optional input that was left out.
template <class G>
concept host_with_absent_inputs = host<G> && requires(const G& graph) {
  { graph_traits<G>::absent_input(graph) } -> std::convertible_to<value_t<G>>;
};

/// `users` gives a node of this graph for each use, lazily and in a repeatable order; a use inside a nested body counts
/// as one by the node that holds the body. `is_output` says that something other than those nodes reads the value.
/// A constant with no producer may list no users; it then cannot be all that joins a pattern's roots.
template <class G>
concept host_with_users = host<G> && requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::users(graph, value) } -> detail::sequence_of<node_t<G>>;
  { graph_traits<G>::is_output(graph, value) } -> std::convertible_to<bool>;
};

/// `attribute_of` gives the attribute with its default applied, by value or by reference.
template <class G>
concept host_with_attributes = host<G> && requires(const G& graph, node_t<G> node, std::string_view name) {
  { graph_traits<G>::attribute_of(graph, node, name) } -> std::convertible_to<attribute>;
};

/// `find_attribute_key` is asked once a search, and `attribute_of` also takes its answer in place of the name.
template <class G>
concept host_with_attribute_keys = host_with_attributes<G> && requires(const G& graph, node_t<G> node) {
  graph_traits<G>::attribute_of(graph, node, graph_traits<G>::find_attribute_key(graph, std::string_view{}));
};

/// `for_each_non_default` calls back with the name of each attribute that differs from its default and is not private
/// bookkeeping. A rule must test, bind or waive each of those.
template <class G>
concept host_with_defaults = host<G> && requires(const G& graph, node_t<G> node, void (*visit)(std::string_view)) {
  graph_traits<G>::for_each_non_default(graph, node, visit);
};

/// `constant_of` gives a `const tensor*` or a `std::optional<tensor>`, empty unless the value is fixed for good.
template <class G>
concept host_with_constants = host<G> && requires(const G& graph, value_t<G> value) {
  { *graph_traits<G>::constant_of(graph, value) } -> std::convertible_to<const tensor&>;
  static_cast<bool>(graph_traits<G>::constant_of(graph, value));
};

/// `type_of` gives what is known of a value's type, by value or by reference.
template <class G>
concept host_with_types = host<G> && requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::type_of(graph, value) } -> std::convertible_to<tensor_type>;
};

/// The nodes that must run before and after a node although no value joins them.
template <class G>
concept host_with_control_edges = host<G> && requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::control_inputs(graph, node) } -> detail::sequence_of<node_t<G>>;
  { graph_traits<G>::control_outputs(graph, node) } -> detail::sequence_of<node_t<G>>;
};

/// A node with side effects is never erased, copied or moved. Without this member, no node has any.
template <class G>
concept host_with_side_effects = host<G> && requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::has_side_effects(graph, node) } -> std::convertible_to<bool>;
};

/// `can_regroup` says whether an `associative` pattern may treat this node as associative. Without it, all are.
template <class G>
concept host_with_regrouping = host<G> && requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::can_regroup(graph, node) } -> std::convertible_to<bool>;
};

/// `nodes_with_op` gives the nodes of one op in the order of `nodes`, in about the time that it takes to list them.
template <class G>
concept host_with_op_index = host<G> && requires(const G& graph, op_id_t<G> op) {
  { graph_traits<G>::nodes_with_op(graph, op) } -> detail::sequence_of<node_t<G>>;
};

/// `producer_op` is a shortcut for hosts that can read it from the value: the op of the node whose result 0 the value
/// is. For any other value (an absent input too) it gives an id that no op has. Unlike `producer`, it may see nodes
/// outside the graph.
template <class G>
concept host_with_producer_ops = host<G> && requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::producer_op(graph, value) } -> std::convertible_to<op_id_t<G>>;
};

/// `check_op` gives an error, which names the op, if no node can ever have that name. Explanations list it.
template <class G>
concept host_with_op_check = host<G> && requires(const G& graph, std::string_view name) {
  { graph_traits<G>::check_op(graph, name) } -> std::same_as<result<>>;
};

/// `describe` names a node for people, as in `Mul "scale_3"`. Explanations use it.
template <class G>
concept host_with_descriptions = host<G> && requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::describe(graph, node) } -> std::convertible_to<std::string>;
};

/// `name_of` gives a value's name, or an empty one. Explanations use it for values that no node produced.
template <class G>
concept host_with_value_names = host<G> && requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::name_of(graph, value) } -> std::convertible_to<std::string_view>;
};

/// `node_name` gives a node's own name, or an empty one. A new node that copies its attributes also asks for that name.
template <class G>
concept host_with_node_names = host<G> && requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::node_name(graph, node) } -> std::convertible_to<std::string_view>;
};

/// Nodes can be hashed, by a `hash(node)` member or else by `std::hash`.
template <class G>
concept host_with_hash = host<G> && (requires(node_t<G> node) { graph_traits<G>::hash(node); } ||
                                     requires(node_t<G> node) { std::hash<node_t<G>>{}(node); });

namespace detail {

template <host G>
[[gnu::always_inline]] inline bool is_absent([[maybe_unused]] const G& graph,
                                             [[maybe_unused]] const value_t<G>& value) {
  if constexpr (host_with_absent_inputs<G>) return value == graph_traits<G>::absent_input(graph);
  return false;
}

template <class G>
concept compares_values = requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::same_value(graph, value, value) } -> std::convertible_to<bool>;
};

/// Whether two values can be the uses of one repeated name. Equal trees need not be one object, so their host is asked.
template <host G>
[[gnu::always_inline]] inline bool same_value([[maybe_unused]] const G& graph, const value_t<G>& a,
                                              const value_t<G>& b) {
  if constexpr (compares_values<G>) return a == b || graph_traits<G>::same_value(graph, a, b);
  return a == b;
}

/// True for a host of ours whose `users` lists none, so that no pattern may read them.
template <class G>
inline constexpr bool hides_users = false;

}  // namespace detail

}  // namespace npufuse
