// How a host's IR becomes matchable: one specialisation, written from outside.
//
//   template <> struct npufuse::graph_traits<MyGraph> {
//     using node = ...; using value = ...; using op_id = ...;       // cheap, copyable, with ==; may be one type
//     static op_id find_op(const MyGraph&, std::string_view name);  // for an unknown name, an id that no node has
//     static op_id op(const MyGraph&, node);
//     static auto nodes(const MyGraph&);                            // anything with copyable begin() and end()
//     static auto inputs(const MyGraph&, node);                     // anything with size() and [], giving values
//     static auto outputs(const MyGraph&, node);                    // likewise
//     static std::optional<node> producer(const MyGraph&, value);   // empty for what no node here produced
//   };
//
// Further abilities are in host_abilities.hpp and host_editing.hpp.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string_view>

namespace npufuse {

template <class Graph>
struct graph_traits {};

template <class Graph>
using node_t = typename graph_traits<Graph>::node;
template <class Graph>
using value_t = typename graph_traits<Graph>::value;
template <class Graph>
using op_id_t = typename graph_traits<Graph>::op_id;

namespace detail {

// These ask less than the standard concepts, which MLIR's handles and ranges do not meet.
template <class T>
concept handle = std::is_copy_constructible_v<T> && std::is_copy_assignable_v<T> && requires(const T& a) {
  { a == a } -> std::convertible_to<bool>;
};

template <class Range, class Item>
concept sequence_of = requires(Range& range) {
  { *range.begin() } -> std::convertible_to<Item>;
  { range.begin() != range.end() } -> std::convertible_to<bool>;
};

template <class Range, class Item>
concept array_of = requires(Range& range, std::size_t index) {
  { range.size() } -> std::convertible_to<std::size_t>;
  { range[index] } -> std::convertible_to<Item>;
};

/// True for a host of ours whose graphs each give op ids of their own.
template <class G>
inline constexpr bool numbers_ops_per_graph = false;

/// True for a host of ours in which a value has its producer's `id` whenever `producer_op` agrees with `find_op`.
template <class G>
inline constexpr bool numbers_nodes_as_values = false;

}  // namespace detail

/// A graph that can be searched. `find_op` is asked once a search and may be slow; the rest should take O(1).
template <class G>
concept host = detail::handle<node_t<G>> && detail::handle<value_t<G>> && detail::handle<op_id_t<G>> &&
               requires(const G& graph, node_t<G> node, value_t<G> value, std::string_view name) {
                 { graph_traits<G>::find_op(graph, name) } -> std::convertible_to<op_id_t<G>>;
                 { graph_traits<G>::op(graph, node) } -> std::convertible_to<op_id_t<G>>;
                 { graph_traits<G>::nodes(graph) } -> detail::sequence_of<node_t<G>>;
                 { graph_traits<G>::inputs(graph, node) } -> detail::array_of<value_t<G>>;
                 { graph_traits<G>::outputs(graph, node) } -> detail::array_of<value_t<G>>;
                 { graph_traits<G>::producer(graph, value) } -> std::convertible_to<std::optional<node_t<G>>>;
                 // Rejects a plain node, which converts to an optional but would fail inside the engine.
                 { *graph_traits<G>::producer(graph, value) } -> std::convertible_to<node_t<G>>;
               };

}  // namespace npufuse
