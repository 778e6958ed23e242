// For a host with nodes that overwrite an operand, and with views: results that share an operand's memory. The order of
// `nodes` is then the order in which they run. docs/in-place.md lists what the engine refuses because of them.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include <npufuse/core/host_abilities.hpp>

namespace npufuse {

/// A result of an op that lies in the memory of one of its inputs.
struct alias {
  std::size_t input = 0;
  /// An op that writes an input and does not return it gives a result that it does not have.
  std::size_t result = 0;
  bool overwrites = false;

  static constexpr alias view(std::size_t of, std::size_t as_result = 0) { return {of, as_result, false}; }
  static constexpr alias in_place(std::size_t of, std::size_t as_result = 0) { return {of, as_result, true}; }
};

namespace detail {

template <class T, class Item>
concept optional_or_sequence_of = std::same_as<T, std::optional<Item>> || sequence_of<T, Item>;

}  // namespace detail

/// `overwrites` gives the operands that a node writes, as a `std::optional` or a range of values. `storage_of` gives
/// the value whose memory a value lies in, through all views and in-place results, or else the value itself. It may
/// stop at an operand of the producer; the engine then asks again. Values with no producer share no memory.
template <class G>
concept host_with_overwrites = host_with_users<G> && requires(const G& graph, node_t<G> node, value_t<G> value) {
  { graph_traits<G>::overwrites(graph, node) } -> detail::optional_or_sequence_of<value_t<G>>;
  { graph_traits<G>::storage_of(graph, value) } -> std::convertible_to<value_t<G>>;
};

/// `aliases_of` tells the same of a node that does not exist yet, as a `std::optional` or a range of `alias`. An
/// editable host with `overwrites` needs it.
template <class G>
concept host_with_new_aliases = host_with_overwrites<G> && requires(const G& graph, std::string_view op,
                                                                    std::span<const named_attribute> attributes) {
  { graph_traits<G>::aliases_of(graph, op, attributes) } -> detail::optional_or_sequence_of<alias>;
};

/// `may_overwrite` is false only if no node overwrites an operand. It saves the engine one pass over the nodes.
template <class G>
concept host_with_overwrite_hint = host_with_overwrites<G> && requires(const G& graph) {
  { graph_traits<G>::may_overwrite(graph) } -> std::convertible_to<bool>;
};

/// `captures_of` gives the values that a node's nested bodies read. A host with `overwrites` and such bodies needs it.
template <class G>
concept host_with_captures = host_with_overwrites<G> && requires(const G& graph, node_t<G> node) {
  { graph_traits<G>::captures_of(graph, node) } -> detail::sequence_of<value_t<G>>;
};

namespace detail {

template <std::copy_constructible Item, optional_or_sequence_of<Item> Items, std::invocable<Item> Visit>
void for_each_of(Items items, Visit visit) {
  if constexpr (std::same_as<Items, std::optional<Item>>) {
    if (items) visit(*items);
  } else {
    for (const Item one : items) visit(one);
  }
}

template <host G, std::invocable<value_t<G>> Visit>
void for_each_overwritten([[maybe_unused]] const G& graph, [[maybe_unused]] const node_t<G>& node,
                          [[maybe_unused]] Visit visit) {
  if constexpr (host_with_overwrites<G>) for_each_of<value_t<G>>(graph_traits<G>::overwrites(graph, node), visit);
}

template <host G>
bool is_writer(const G& graph, const node_t<G>& node) {
  bool writes = false;
  for_each_overwritten(graph, node, [&](const value_t<G>& /*operand*/) { writes = true; });
  return writes;
}

/// The value that owns the memory of `value`.
template <host_with_overwrites G>
value_t<G> storage_of(const G& graph, value_t<G> value) {
  for (value_t<G> next = graph_traits<G>::storage_of(graph, value); !(next == value);
       next = graph_traits<G>::storage_of(graph, value))
    value = next;
  return value;
}

}  // namespace detail

}  // namespace npufuse
