// One match of a pattern: what each name is bound to. It is a plain value, and holds the host's own handles.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/match/detail/host_queries.hpp>
#include <npufuse/match/detail/lazy_slot.hpp>
#include <npufuse/match/detail/number_queries.hpp>
#include <npufuse/match/detail/planner.hpp>
#include <npufuse/pattern/constants.hpp>
#include <npufuse/pattern/types.hpp>

namespace npufuse {

namespace detail {
struct match_access;

template <class T>
concept register_file = requires(const T& registers) { *registers.values[0], *registers.nodes[0], registers.flags[0]; };
}  // namespace detail

/// In a `where` guard, `At` is the index of that guard's part, which decides the names in scope. Elsewhere it is 0.
template <host G, pattern P, int At = 0>
class match {
  static constexpr const auto& shape = detail::outline_of<P>;
  static constexpr bool has_lists = shape.view().has_kind(0, detail::part_kind::list);
  static constexpr int slots_if(bool needed) { return needed ? shape.slot_count : 0; }
  using list_storage = std::vector<std::vector<value_t<G>>>;

 public:
  using graph_type = G;

  const G& graph() const { return *bound_.graph; }
  /// The node at the top of the pattern, or of the first of its `roots`.
  node_t<G> root() const { return *bound_.root; }

  /// For a variable or named part, its value; for a `list`, a span of values; for an `attr`, the attribute; for an
  /// `extent`, the dim.
  template <class Name>
  decltype(auto) operator[](const Name& /*name*/) const {
    return read<slot_of<Name, true>()>();
  }

  /// The same in a `std::optional`, for a name that only some alternatives bind.
  template <class Name>
  auto get(const Name& name) const {
    constexpr int slot = slot_of<Name, false>();
    using item = std::remove_cvref_t<decltype(read<slot>())>;
    return has(name) ? std::optional<item>(read<slot>()) : std::nullopt;
  }

  template <class Name>
  bool has(const Name& /*name*/) const {
    constexpr int slot = slot_of<Name, false>();
    if constexpr (slot < 0 || is_certain(slot)) return true;
    return bound_.flags[slot < 0 ? 0 : slot];
  }

  /// The node that a named part matched.
  template <class Name>
  node_t<G> node(const Name& /*name*/) const {
    constexpr int slot = slot_of<Name, true>();
    static_assert(slot < 0 || names_op(slot),
                  "npufuse: only a named op has a node; for a variable, ask graph_traits for the value's producer");
    return *bound_.nodes[slot < 0 ? 0 : slot];
  }

  /// In a `where` guard: the value that the guarded part matched.
  value_t<G> value() const {
    static_assert(shape.parts[At].kind == detail::part_kind::guard, "npufuse: value() is for the guard of a where()");
    return *bound_.here;
  }

  /// What the host knows of the type of a name's value, or of any value.
  template <class Name>
  decltype(auto) type(const Name& name) const {
    return detail::type_of(*bound_.graph, value_of(name));
  }

  /// Its contents: a `const tensor*` or `std::optional<tensor>`, empty if it is not a constant.
  template <class Name>
  auto constant(const Name& name) const {
    return detail::constant_of(*bound_.graph, value_of(name));
  }

  /// The number in the lanes of a `num`.
  template <class Name>
  npufuse::number number(const Name& name) const {
    static_assert(Name::head_type::info.kind == detail::part_kind::number, "npufuse: only a num has a number");
    return *detail::number_in(*bound_.graph, (*this)[name], true);
  }

  /// The same root and the same bindings.
  friend bool operator==(const match& a, const match& b) {
    return *a.bound_.root == *b.bound_.root && a.same_slots(b, std::make_integer_sequence<int, shape.slot_count>{});
  }

  /// Only for assigning to.
  match() = default;

 private:
  friend detail::match_access;

  struct bound_names;

  /// `from` holds the registers of either matcher.
  [[gnu::always_inline]] static void load(bound_names& into, const G& graph, const detail::register_file auto& from) {
    into.graph = &graph;
    into.root = from.nodes[detail::root_register_of<P>];
    copy_slots(into, from, std::make_integer_sequence<int, shape.slot_count>{});
    if constexpr (has_lists) into.lists = {std::shared_ptr<const void>{}, &from.lists};
  }
  static void detach([[maybe_unused]] bound_names& bound) {
    if constexpr (has_lists) bound.lists = std::make_shared<const list_storage>(*bound.lists);
  }

  static constexpr bool in_repeat(int repeat) { return repeat >= 0 && shape.view().contains(repeat + 1, At); }
  static constexpr bool runs_each_time_round() {
    for (int at = 0; at < At; ++at) {
      if (shape.parts[at].repeats() && in_repeat(at)) return true;
    }
    return false;
  }
  static constexpr bool is_whole_list(int slot) {
    return shape.kind_of(slot) == detail::part_kind::list && !in_repeat(shape.slots[slot].repeat);
  }
  static constexpr bool is_certain(int slot) {
    return is_whole_list(slot) || shape.view().certain(At, slot) ||
           (!runs_each_time_round() && shape.view().certain(0, slot));
  }
  static constexpr bool names_op(int slot) {
    return shape.kind_of(slot) == detail::part_kind::named && shape.view().is_op(shape.slots[slot].part);
  }

  /// -1 after a compile error.
  template <class Name, bool NeedsCertain>
  static constexpr int slot_of() {
    if constexpr (detail::name<Name>) {
      constexpr detail::part name = Name::head_type::info;
      constexpr int slot = shape.find(name, At);
      constexpr auto problem = [&] {
        if (slot < 0 || (runs_each_time_round() && !shape.view().mentions(At, slot)))
          return detail::pattern_error::unbound;
        if (shape.kind_of(slot) != name.kind) return detail::pattern_error::two_meanings;
        return NeedsCertain && !is_certain(slot) ? detail::pattern_error::uncertain : detail::pattern_error::none;
      }();
      return detail::concerning<detail::fixed_string<name.name.size() + 1>(name.name), problem>::fine ? slot : -1;
    } else {
      static_assert(detail::never<Name>, "npufuse: a match is asked about a var, named part, list, attr or extent");
      return -1;
    }
  }

  template <int Slot>
  decltype(auto) read() const {
    if constexpr (Slot < 0) {
      return value_t<G>(*bound_.here);
    } else if constexpr (is_whole_list(Slot)) {
      return std::span<const value_t<G>>((*bound_.lists)[Slot]);
    } else if constexpr (shape.kind_of(Slot) == detail::part_kind::attribute) {
      return detail::attribute_of(*bound_.graph, *bound_.nodes[Slot], shape.parts[shape.slots[Slot].part].key);
    } else if constexpr (shape.kind_of(Slot) == detail::part_kind::op_variable) {
      return op_id_t<G>(graph_traits<G>::op(*bound_.graph, *bound_.nodes[Slot]));
    } else if constexpr (shape.kind_of(Slot) == detail::part_kind::extent) {
      return dim(bound_.dims[Slot]);
    } else {
      return value_t<G>(*bound_.values[Slot]);
    }
  }

  template <class Name>
  value_t<G> value_of(const Name& name) const {
    if constexpr (pattern<Name>) {
      return (*this)[name];
    } else {
      return name;
    }
  }

  template <int... Slots>
  [[gnu::always_inline]] static void copy_slots([[maybe_unused]] bound_names& into,
                                                [[maybe_unused]] const detail::register_file auto& from,
                                                std::integer_sequence<int, Slots...> /*slots*/) {
    (copy_slot<Slots>(into, from), ...);
  }

  template <int Slot>
  [[gnu::always_inline]] static void copy_slot(bound_names& into, const detail::register_file auto& from) {
    constexpr detail::part_kind kind = shape.kind_of(Slot);
    constexpr bool certain = is_certain(Slot);
    if constexpr (!certain) into.flags[Slot] = from.flags[Slot];
    if constexpr (kind == detail::part_kind::attribute || kind == detail::part_kind::op_variable) {
      into.nodes[Slot] = from.nodes[Slot];
    } else if constexpr (kind == detail::part_kind::extent) {
      into.dims[Slot] = from.dims[Slot];
    } else {
      into.values[Slot] = from.values[Slot];
    }
    // Looked up now, so that it can still be read once the graph has been edited. A name private to another scope may
    // be unbound.
    if constexpr (certain && names_op(Slot) && shape.view().contains(shape.slots[Slot].scope, At)) {
      into.nodes[Slot].set(*graph_traits<G>::producer(*into.graph, *into.values[Slot]));
    }
  }

  template <int... Slots>
  bool same_slots([[maybe_unused]] const match& other, std::integer_sequence<int, Slots...> /*slots*/) const {
    return (same_slot<Slots>(other) && ...);
  }

  template <int Slot>
  bool same_slot([[maybe_unused]] const match& other) const {
    constexpr detail::part first = shape.parts[shape.slots[Slot].part];
    if constexpr (!first.binds() || first.number != 0) {
      return true;  // links and private names are not the user's to see
    } else if constexpr (first.kind == detail::part_kind::list) {
      return (*bound_.lists)[Slot] == (*other.bound_.lists)[Slot];
    } else {
      if (bound_.flags[Slot] != other.bound_.flags[Slot]) return false;
      if (!is_certain(Slot) && !bound_.flags[Slot]) return true;
      if (first.kind == detail::part_kind::attribute && *bound_.nodes[Slot] == *other.bound_.nodes[Slot]) return true;
      return read<Slot>() == other.template read<Slot>();
    }
  }

  struct no_lists {};

  /// Apart from `owner_`, so that a search can keep and copy it without counting references.
  struct bound_names {
    const G* graph = nullptr;
    detail::lazy_slot<node_t<G>> root;
    detail::lazy_slot<value_t<G>> here;
    detail::fixed_array<detail::lazy_slot<value_t<G>>, shape.slot_count> values{};
    detail::fixed_array<detail::lazy_slot<node_t<G>>, shape.slot_count> nodes{};
    detail::fixed_array<bool, shape.slot_count> flags{};
    detail::fixed_array<dim, slots_if(shape.view().has_kind(0, detail::part_kind::extent))> dims{};
    [[no_unique_address]] std::conditional_t<has_lists, std::shared_ptr<const list_storage>, no_lists> lists;
  };

  bound_names bound_;
  std::shared_ptr<const void> owner_;  // of the graph, if the search was given a temporary one
};

/// Lets the engine fill a match. The match's lists point into the registers until `detach` copies them.
struct detail::match_access {
  template <host G, pattern P>
  using bound_names = typename match<G, P>::bound_names;

  template <pattern P, int At = 0, host G>
  [[gnu::always_inline]] static match<G, P, At> make(const G& graph, const register_file auto& from,
                                                     const lazy_slot<value_t<G>>& here = {}) {
    match<G, P, At> made;
    made.bound_.here = here;
    match<G, P, At>::load(made.bound_, graph, from);
    return made;
  }

  /// Stores what a match that outlives the registers is made from. It writes in place, because copying a struct that
  /// was just written field by field stalls the processor's loads.
  template <pattern P, host G>
  [[gnu::always_inline]] static void store(bound_names<G, P>& into, const G& graph, const register_file auto& from) {
    match<G, P>::load(into, graph, from);
    match<G, P>::detach(into);
  }

  /// A match that outlives the registers. `owner` keeps the graph alive, or is null.
  template <pattern P, host G>
  [[gnu::always_inline]] static match<G, P> detached(const G& graph, const register_file auto& from,
                                                     const std::shared_ptr<const G>& owner) {
    match<G, P> made;
    store<P>(made.bound_, graph, from);
    made.owner_ = owner;
    return made;
  }

  /// `owner` keeps the graph alive, or is null.
  template <host G, pattern P>
  [[gnu::always_inline]] static match<G, P> lasting(const bound_names<G, P>& bound, std::shared_ptr<const void> owner) {
    match<G, P> made;
    made.bound_ = bound;
    made.owner_ = std::move(owner);
    return made;
  }
};

}  // namespace npufuse
