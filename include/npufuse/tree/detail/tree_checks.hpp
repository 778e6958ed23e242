// The compile-time checks of a host of trees, made at every entry point.
#pragma once

#include <type_traits>

#include <npufuse/core/detail/host_checks.hpp>
#include <npufuse/tree/detail/tree_view.hpp>

namespace npufuse::detail {

/// Takes any root, so that a call on an arena without traits gets as far as the check.
struct unknown_node {
  unknown_node(const auto& /*root*/) {}
};

template <class Arena>
struct tree_node_for {
  using type = unknown_node;
};
template <tree_host Arena>
struct tree_node_for<Arena> {
  using type = tree_node_t<Arena>;
};

/// If it returns false the caller instantiates nothing more, so one mistake gives one error.
template <class Arena>
constexpr bool check_tree_host() {
  static_assert(!std::is_const_v<Arena>, "npufuse: rules make new nodes, so the arena must not be const");
  static_assert(std::is_const_v<Arena> || tree_host<Arena>,
                "npufuse: the arena does not meet the concept tree_host; specialise npufuse::tree_traits for it with "
                "node, op_id, find_op, op, operands and make");
  if constexpr (tree_host<Arena>) {
    using traits = tree_traits<Arena>;
    using view = tree_view<Arena>;
    constexpr bool compares = compares_values<view> || !requires { &traits::same_value; };
    constexpr bool creates = tree_host_with_creation<Arena> || !requires { &traits::create; };
    constexpr bool hints = (tree_host_with_sharing<Arena> || !requires { &traits::is_shared; }) &&
                           (tree_host_with_leaf_hash<Arena> || !requires { &traits::leaf_hash; });
    constexpr bool is_pure =
        !declares<view, trait_name::has_side_effects> && !declares<view, trait_name::spreads_poison>;
    static_assert(host_with_hash<view>,
                  "npufuse: std::hash does not take the nodes, so tree_traits needs `static std::size_t hash(node)`");
    static_assert(compares,
                  "npufuse: tree_traits::same_value must be `static bool same_value(const Arena&, node, node)`");
    static_assert(creates,
                  "npufuse: tree_traits::create must be `static std::optional<node> create(Arena&, const "
                  "new_node<node, node>&)`");
    static_assert(hints,
                  "npufuse: tree_traits::is_shared must be `static bool is_shared(const Arena&, node)`, and leaf_hash "
                  "`static std::size_t leaf_hash(const Arena&, node)`");
    static_assert(is_pure,
                  "npufuse: rules drop, copy and keep subtrees freely, so tree_traits cannot have has_side_effects or "
                  "spreads_poison");
    if constexpr (host_with_hash<view> && compares && creates && hints && is_pure) return check_editable<view>();
  }
  return false;
}

}  // namespace npufuse::detail
