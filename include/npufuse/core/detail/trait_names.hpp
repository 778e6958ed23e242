// Tells whether a host's traits have a member of a given name, whatever its signature.
//
//   declares<MyGraph, trait_name::has_side_effects>
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <npufuse/core/graph_traits.hpp>

namespace npufuse::detail {

namespace trait_name {

// A macro, because a member's name cannot be a template argument. It is undefined again below.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name, not an expression
#define NPUFUSE_TRAIT_NAME(name)                                                                               \
  struct name {                                                                                                \
    struct decoy {                                                                                             \
      int name;                                                                                                \
    };                                                                                                         \
    template <class T>                                                                                         \
    static constexpr bool has_address = requires { &T::name; };                                                \
    template <class T>                                                                                         \
    static constexpr bool is_null = requires { requires std::is_null_pointer_v<decltype(T::name)>; };          \
    template <class T, class... Arguments>                                                                     \
    static constexpr bool takes = requires(T& traits, Arguments&... arguments) { traits.name(arguments...); }; \
  }
// NOLINTEND(bugprone-macro-parentheses)

NPUFUSE_TRAIT_NAME(absent_input);
NPUFUSE_TRAIT_NAME(users);
NPUFUSE_TRAIT_NAME(is_output);
NPUFUSE_TRAIT_NAME(attribute_of);
NPUFUSE_TRAIT_NAME(find_attribute_key);
NPUFUSE_TRAIT_NAME(for_each_non_default);
NPUFUSE_TRAIT_NAME(constant_of);
NPUFUSE_TRAIT_NAME(type_of);
NPUFUSE_TRAIT_NAME(control_inputs);
NPUFUSE_TRAIT_NAME(control_outputs);
NPUFUSE_TRAIT_NAME(has_side_effects);
NPUFUSE_TRAIT_NAME(can_regroup);
NPUFUSE_TRAIT_NAME(nodes_with_op);
NPUFUSE_TRAIT_NAME(producer_op);
NPUFUSE_TRAIT_NAME(describe);
NPUFUSE_TRAIT_NAME(name_of);
NPUFUSE_TRAIT_NAME(hash);
NPUFUSE_TRAIT_NAME(create);
NPUFUSE_TRAIT_NAME(replace);
NPUFUSE_TRAIT_NAME(erase);
NPUFUSE_TRAIT_NAME(create_constant);
NPUFUSE_TRAIT_NAME(add_control_edge);
NPUFUSE_TRAIT_NAME(move_before);
NPUFUSE_TRAIT_NAME(precedes);
NPUFUSE_TRAIT_NAME(next_node);
NPUFUSE_TRAIT_NAME(is_erased);
NPUFUSE_TRAIT_NAME(for_each_body);
NPUFUSE_TRAIT_NAME(can_replace);
NPUFUSE_TRAIT_NAME(can_merge);
NPUFUSE_TRAIT_NAME(infer);
NPUFUSE_TRAIT_NAME(veto);
NPUFUSE_TRAIT_NAME(number_type_at);
NPUFUSE_TRAIT_NAME(begin_draft);
NPUFUSE_TRAIT_NAME(commit_draft);
NPUFUSE_TRAIT_NAME(discard_draft);
NPUFUSE_TRAIT_NAME(creation_error);
NPUFUSE_TRAIT_NAME(spreads_poison);
NPUFUSE_TRAIT_NAME(drop_promises);
NPUFUSE_TRAIT_NAME(broadcasts);
NPUFUSE_TRAIT_NAME(number_type_of);
NPUFUSE_TRAIT_NAME(same_type);
NPUFUSE_TRAIT_NAME(known_bits_of);
NPUFUSE_TRAIT_NAME(is_never_poison);
NPUFUSE_TRAIT_NAME(reaches_out);
NPUFUSE_TRAIT_NAME(shares_loop);
NPUFUSE_TRAIT_NAME(overwrites);
NPUFUSE_TRAIT_NAME(storage_of);
NPUFUSE_TRAIT_NAME(may_overwrite);
NPUFUSE_TRAIT_NAME(captures_of);

#undef NPUFUSE_TRAIT_NAME

}  // namespace trait_name

/// A name that both bases have is ambiguous here, even if it is overloaded, a template or private in `Traits`.
template <class Traits, class Decoy>
struct beside_decoy : Traits, Decoy {};

/// Fits any parameter, a visitor included. Only for unevaluated calls.
struct any_argument {
  template <class T>
  operator T&() const;
  void operator()(const auto&... /*arguments*/) const {}
};

/// Whether the member can be called with `Arguments` and then more of any type, up to the five that `infer` has.
template <class Name, class Traits, class... Arguments>
constexpr bool takes_some() {
  if constexpr (Name::template takes<Traits, Arguments...>) {
    return true;
  } else if constexpr (sizeof...(Arguments) < 5) {
    return takes_some<Name, Traits, Arguments..., any_argument>();
  } else {
    return false;
  }
}

template <host G, class Name>
constexpr bool has_trait_named() {
  using traits = graph_traits<G>;
  if constexpr (!std::is_final_v<traits>) {
    return !Name::template has_address<beside_decoy<traits, typename Name::decoy>>;
  } else {
    // Final traits cannot be a base, and overloads and templates have no address. Those show only by taking a call.
    return requires {
      requires Name::template has_address<traits> || (takes_some<Name, traits, G>()) || (takes_some<Name, traits>());
    };
  }
}

/// A member that is `nullptr` does not count: that is how traits hide one that they inherit.
template <class G, class Name>
concept declares = has_trait_named<G, Name>() && !Name::template is_null<graph_traits<G>>;

}  // namespace npufuse::detail
