// The compile-time checks of a host, made at every entry point. The engine takes an optional member that fails its
// concept to be absent, so without them a mistyped `has_side_effects` would turn a safety check off unnoticed.
#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include <npufuse/core/detail/trait_names.hpp>
#include <npufuse/core/host_blocks.hpp>
#include <npufuse/core/host_editing.hpp>
#include <npufuse/core/host_numbers.hpp>
#include <npufuse/core/host_storage.hpp>

namespace npufuse::detail {

/// A concept, so that `||` short-circuits: `declares` must not try made-up arguments on a valid member template.
template <class G, class Name, bool Valid>
concept valid_or_absent = Valid || !declares<G, Name>;

template <class G, class Key>
concept hashes = requires(Key key) { static_cast<std::size_t>(graph_traits<G>::hash(key)); };

/// Deduces the graph type that a `find_attribute_key` was written for. Never called.
template <class Key, class Graph>
Graph* graph_parameter(Key (*)(const Graph&, std::string_view));

template <class Other, class G>
concept converts_to_keyed_host = std::convertible_to<const G&, const Other&> && host_with_attribute_keys<Other>;

/// Traits that inherit another host's may override `attribute_of` for names alone. The engine then asks by name.
template <class G>
concept inherits_attribute_keys =
    converts_to_keyed_host<std::remove_pointer_t<decltype(graph_parameter(graph_traits<G>::find_attribute_key))>, G>;

/// Takes the bodies of another host to which `G` converts. A lambda, so that it also converts to a function pointer.
template <class G>
inline constexpr auto visit_other_body = []<host_with_bodies Other>(Other& /*body*/) -> void
  requires std::convertible_to<G&, Other&>
{};

/// A `for_each_body` that is inherited from another host gives bodies of that type. Rules for `G` do not run there.
template <class G>
concept has_or_inherits_bodies =
    host_with_bodies<G> || requires(G& graph) { graph_traits<G>::for_each_body(graph, visit_other_body<G>); };

/// Checks the members that read a graph: the required ones, and those of host_abilities.hpp. If it returns false the
/// caller instantiates nothing more, so one mistake gives one error.
template <class G>
constexpr bool check_host() {
  static_assert(host<G>,
                "npufuse: the graph does not meet the concept host; specialise npufuse::graph_traits for it with node, "
                "value, op_id, find_op, op, nodes, inputs, outputs and producer");
  if constexpr (host<G>) {
    static_assert(valid_or_absent<G, trait_name::absent_input, host_with_absent_inputs<G>>,
                  "npufuse: graph_traits::absent_input must be `static value absent_input(const G&)`");
    static_assert(valid_or_absent<G, trait_name::users, host_with_users<G>> &&
                      valid_or_absent<G, trait_name::is_output, host_with_users<G>>,
                  "npufuse: graph_traits::users and is_output go together, and must be `static NodeRange users(const "
                  "G&, value)` and `static bool is_output(const G&, value)`");
    static_assert(valid_or_absent<G, trait_name::attribute_of, host_with_attributes<G>>,
                  "npufuse: graph_traits::attribute_of must be `static attribute attribute_of(const G&, node, "
                  "std::string_view)`");
    static_assert(valid_or_absent < G, trait_name::find_attribute_key,
                  host_with_attribute_keys<G> || inherits_attribute_keys < G >>,
                  "npufuse: graph_traits::find_attribute_key must be `static Key find_attribute_key(const G&, "
                  "std::string_view)`, and needs `static attribute attribute_of(const G&, node, Key)`");
    static_assert(valid_or_absent<G, trait_name::for_each_non_default, host_with_defaults<G>>,
                  "npufuse: graph_traits::for_each_non_default must be `static void for_each_non_default(const G&, "
                  "node, std::invocable<std::string_view> auto)`");
    static_assert(valid_or_absent<G, trait_name::constant_of, host_with_constants<G>>,
                  "npufuse: graph_traits::constant_of must be `static const tensor* constant_of(const G&, value)`, or "
                  "return std::optional<tensor>");
    static_assert(valid_or_absent<G, trait_name::type_of, host_with_types<G>>,
                  "npufuse: graph_traits::type_of must be `static tensor_type type_of(const G&, value)`");
    static_assert(valid_or_absent<G, trait_name::control_inputs, host_with_control_edges<G>> &&
                      valid_or_absent<G, trait_name::control_outputs, host_with_control_edges<G>>,
                  "npufuse: graph_traits::control_inputs and control_outputs go together, and must be `static "
                  "NodeRange control_inputs(const G&, node)` and `static NodeRange control_outputs(const G&, node)`");
    static_assert(valid_or_absent<G, trait_name::has_side_effects, host_with_side_effects<G>>,
                  "npufuse: graph_traits::has_side_effects must be `static bool has_side_effects(const G&, node)`");
    static_assert(valid_or_absent<G, trait_name::overwrites, host_with_overwrites<G>> &&
                      valid_or_absent<G, trait_name::storage_of, host_with_overwrites<G>>,
                  "npufuse: graph_traits::overwrites and storage_of go together, need users, and must be `static "
                  "std::optional<value> overwrites(const G&, node)`, or give a range, and `static value "
                  "storage_of(const G&, value)`");
    static_assert(valid_or_absent < G, trait_name::may_overwrite,
                  host_with_overwrite_hint<G> || !host_with_overwrites < G >>,
                  "npufuse: graph_traits::may_overwrite must be `static bool may_overwrite(const G&)`");
    static_assert(valid_or_absent < G, trait_name::captures_of, host_with_captures<G> || !host_with_overwrites < G >>,
                  "npufuse: graph_traits::captures_of must be `static ValueRange captures_of(const G&, node)`");
    static_assert(valid_or_absent<G, trait_name::can_regroup, host_with_regrouping<G>>,
                  "npufuse: graph_traits::can_regroup must be `static bool can_regroup(const G&, node)`");
    static_assert(valid_or_absent<G, trait_name::nodes_with_op, host_with_op_index<G>>,
                  "npufuse: graph_traits::nodes_with_op must be `static NodeRange nodes_with_op(const G&, op_id)`");
    static_assert(valid_or_absent<G, trait_name::producer_op, host_with_producer_ops<G>>,
                  "npufuse: graph_traits::producer_op must be `static op_id producer_op(const G&, value)`");
    static_assert(valid_or_absent<G, trait_name::describe, host_with_descriptions<G>>,
                  "npufuse: graph_traits::describe must be `static std::string describe(const G&, node)`");
    static_assert(valid_or_absent<G, trait_name::name_of, host_with_value_names<G>>,
                  "npufuse: graph_traits::name_of must be `static std::string_view name_of(const G&, value)`");
    static_assert(
        valid_or_absent < G, trait_name::hash, hashes<G, node_t<G>> || hashes < G, op_id_t < G >>>,
        "npufuse: graph_traits::hash must be `static std::size_t hash(node)` or `static std::size_t hash(op_id)`");
  }
  return host<G>;
}

/// Also checks the members of host_editing.hpp. A search does not, since a read-only view may inherit editing members
/// that it cannot call. `precedes` and `next_node` only save time, so they are allowed, unused, without `move_before`.
template <class G>
constexpr bool check_editable() {
  if constexpr (check_host<G>()) {
    static_assert(valid_or_absent<G, trait_name::create, can_create<G>>,
                  "npufuse: graph_traits::create must be `static node create(G&, const new_node<node, value>&)`, or "
                  "return std::optional<node>");
    static_assert(valid_or_absent<G, trait_name::replace, can_move_uses<G>>,
                  "npufuse: graph_traits::replace must be `static void replace(G&, value, value)`");
    static_assert(valid_or_absent<G, trait_name::erase, can_erase<G>>,
                  "npufuse: graph_traits::erase must be `static void erase(G&, node)`");
    static_assert(valid_or_absent<G, trait_name::create_constant, host_with_new_constants<G>>,
                  "npufuse: graph_traits::create_constant must be `static value create_constant(G&, const tensor&, "
                  "const new_node<node, value>&)`, or return std::optional<value>");
    static_assert(valid_or_absent<G, trait_name::number_type_at, host_with_new_numbers<G>>,
                  "npufuse: graph_traits::number_type_at and create_number go together, and must be `static "
                  "std::optional<number_type> number_type_at(G&, const number_place<value>&)` and `static value "
                  "create_number(G&, const number&, const number_place<value>&, const new_node<node, value>&)`");
    static_assert(
        host_with_drafts<G> || !(declares<G, trait_name::begin_draft> || declares<G, trait_name::commit_draft> ||
                                 declares<G, trait_name::discard_draft>),
        "npufuse: graph_traits::begin_draft, commit_draft and discard_draft go together, and must be `static "
        "void begin_draft(G&, node)`, `static void commit_draft(G&)` and `static void discard_draft(G&)`");
    static_assert(valid_or_absent<G, trait_name::creation_error, host_with_creation_errors<G>>,
                  "npufuse: graph_traits::creation_error must be `static std::string creation_error(const G&)`, and "
                  "needs drafts");
    static_assert(
        host_with_promises<G> || !(declares<G, trait_name::spreads_poison> || declares<G, trait_name::drop_promises>),
        "npufuse: graph_traits::spreads_poison and drop_promises go together, and must be `static bool "
        "spreads_poison(const G&, node, std::size_t)` and `static void drop_promises(G&, node, "
        "std::span<const std::string_view>)`");
    static_assert(valid_or_absent<G, trait_name::reaches_out, host_with_outer_nodes<G>>,
                  "npufuse: graph_traits::reaches_out must be `static bool reaches_out(const G&)`, and needs `static "
                  "bool is_outer(const G&, node)` and `static NodeRange all_users(const G&, value)`");
    static_assert(valid_or_absent<G, trait_name::shares_loop, host_with_loops<G>>,
                  "npufuse: graph_traits::shares_loop must be `static bool shares_loop(const G&, node)`, and needs "
                  "reaches_out");
    static_assert(valid_or_absent<G, trait_name::add_control_edge, host_with_new_control_edges<G>>,
                  "npufuse: graph_traits::add_control_edge must be `static void add_control_edge(G&, node, node)`, and "
                  "needs control_inputs and control_outputs");
    static_assert(valid_or_absent<G, trait_name::move_before, host_with_order<G>>,
                  "npufuse: graph_traits::move_before must be `static void move_before(G&, node, node)`");
    static_assert(valid_or_absent<G, trait_name::precedes, compares_places<G>>,
                  "npufuse: graph_traits::precedes must be `static bool precedes(const G&, node, node)`");
    static_assert(valid_or_absent<G, trait_name::next_node, gives_next_node<G>>,
                  "npufuse: graph_traits::next_node must be `static std::optional<node> next_node(const G&, node)`");
    static_assert(valid_or_absent<G, trait_name::is_erased, host_with_lasting_handles<G>>,
                  "npufuse: graph_traits::is_erased must be `static bool is_erased(const G&, node)`");
    static_assert(
        valid_or_absent<G, trait_name::for_each_body, has_or_inherits_bodies<G>>,
        "npufuse: graph_traits::for_each_body must be `static void for_each_body(G&, std::invocable<G&> auto)`");
    static_assert(valid_or_absent<G, trait_name::can_replace, host_with_forwarding_check<G>>,
                  "npufuse: graph_traits::can_replace must be `static bool can_replace(const G&, value, value)`");
    static_assert(valid_or_absent<G, trait_name::can_merge, host_with_merge_check<G>>,
                  "npufuse: graph_traits::can_merge must be `static bool can_merge(const G&, std::span<const node>)`");
    static_assert(valid_or_absent<G, trait_name::infer, host_with_inference<G>>,
                  "npufuse: graph_traits::infer must be `static result<std::vector<tensor_type>> infer(const G&, "
                  "std::string_view, std::span<const operand_info>, std::span<const named_attribute>, std::size_t)`, "
                  "and needs type_of");
    static_assert(valid_or_absent<G, trait_name::veto, host_with_veto<G>>,
                  "npufuse: graph_traits::veto must be `static std::string_view veto(const G&, const proposal<G>&)`");
    static_assert(
        host_with_editing<G>,
        "npufuse: to be rewritten, the host must meet host_with_editing: give its graph_traits users, is_output, "
        "create, replace and erase, and hash if std::hash does not take its nodes");
    static_assert(host_with_new_aliases<G> || !host_with_overwrites<G>,
                  "npufuse: a host with overwrites must meet host_with_new_aliases to be rewritten: give its "
                  "graph_traits `static std::optional<alias> aliases_of(const G&, std::string_view op, "
                  "std::span<const named_attribute>)`, or return a range");
    static_assert(host_with_new_control_edges<G> || !host_with_control_edges<G>,
                  "npufuse: a host with control edges must meet host_with_new_control_edges to be rewritten: give its "
                  "graph_traits `static void add_control_edge(G&, node, node)`");
  }
  return host_with_editing<G>;
}

}  // namespace npufuse::detail
