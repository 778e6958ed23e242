// How a host's immutable trees become rewritable: one specialisation, written from outside.
//
//   template <> struct npufuse::tree_traits<MyArena> {
//     using node = ...; using op_id = ...;                          // cheap; equal nodes are one object
//     static op_id find_op(const MyArena&, std::string_view name);  // for an unknown name, an id that no node has
//     static op_id op(const MyArena&, node);
//     static auto operands(const MyArena&, node);                   // anything with size() and [], giving nodes
//     static std::optional<node> make(MyArena&, op_id, std::span<const node> operands, node like);
//     static bool same_value(const MyArena&, node, node);           // optional: structural equality
//   };
//
// The members of `graph_traits` for attributes, numbers, types and operators are optional here too, under the same
// names. A node is its own value.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include <npufuse/core/host_editing.hpp>

namespace npufuse {

template <class Arena>
struct tree_traits {};

template <class Arena>
using tree_node_t = typename tree_traits<Arena>::node;

/// What owns some immutable trees, whose subtrees may be shared. A handle must stay valid while `simplify` runs.
///
/// `make` gives a node with that op and those operands, or nothing if there can be none. `like` is the node that is
/// being rebuilt with new operands, or else the one that a rule replaces.
template <class Arena>
concept tree_host =
    detail::handle<tree_node_t<Arena>> && detail::handle<typename tree_traits<Arena>::op_id> &&
    requires(Arena& arena, const Arena& fixed, tree_node_t<Arena> node, typename tree_traits<Arena>::op_id op,
             std::span<const tree_node_t<Arena>> operands, std::string_view name) {
      { tree_traits<Arena>::find_op(fixed, name) } -> std::convertible_to<decltype(op)>;
      { tree_traits<Arena>::op(fixed, node) } -> std::convertible_to<decltype(op)>;
      { tree_traits<Arena>::operands(fixed, node) } -> detail::array_of<decltype(node)>;
      { tree_traits<Arena>::make(arena, op, operands, node) } -> std::convertible_to<std::optional<decltype(node)>>;
    };

/// `create` makes the nodes of replacements, in place of `make`. Unlike that, it is told their attributes and types.
template <class Arena>
concept tree_host_with_creation =
    tree_host<Arena> && requires(Arena& arena, const new_node<tree_node_t<Arena>, tree_node_t<Arena>>& made) {
      { tree_traits<Arena>::create(arena, made) } -> std::convertible_to<std::optional<tree_node_t<Arena>>>;
    };

/// `is_shared` may be false only for a node that at most one operand refers to, and that `make` and `create` will never
/// return again. `simplify` then need not remember it. A reference count can tell this, unless equal nodes are merged.
template <class Arena>
concept tree_host_with_sharing = tree_host<Arena> && requires(const Arena& arena, tree_node_t<Arena> node) {
  { tree_traits<Arena>::is_shared(arena, node) } -> std::convertible_to<bool>;
};

/// `leaf_hash` takes a node with no operands. By having it, a host says that `same_value` holds only for nodes with one
/// op whose operands are the same in turn, and for leaves with one hash. Most unequal trees then need no comparing.
template <class Arena>
concept tree_host_with_leaf_hash = tree_host<Arena> && requires(const Arena& arena, tree_node_t<Arena> leaf) {
  { tree_traits<Arena>::leaf_hash(arena, leaf) } -> std::convertible_to<std::size_t>;
};

}  // namespace npufuse
