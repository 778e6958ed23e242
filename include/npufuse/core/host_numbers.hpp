// How a host gives and takes exact numbers, for types that a `tensor` cannot hold (i24, i128, scalable vectors) and for
// splats that it stores as one number. Without these members, numbers are read and made as tensors.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <npufuse/core/host_editing.hpp>
#include <npufuse/core/number.hpp>

namespace npufuse {

/// `number_of` gives the number that a constant has in every lane. It is empty for any other value, and if a lane is
/// poison or undefined. It takes O(1) where the host stores a splat.
template <class G>
concept host_with_numbers = host<G> && requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::number_of(graph, value) } -> std::convertible_to<std::optional<number>>;
};

/// Where a new number goes: it is operand `index` of a new node, or it has no reader and takes the type of `like`.
template <detail::handle Value>
struct number_place {
  /// The reader's op; empty if there is no reader.
  std::string_view op{};
  std::size_t index = 0;
  /// The reader's operands. New numbers are empty here, and so are the results of nodes that are not yet created.
  std::span<const std::optional<Value>> operands{};
  /// Where the reader's result goes, for an op such as `select(c, 1, 0)` whose operands do not settle the type. Null
  /// only if there is no reader.
  const number_place* result = nullptr;
  /// If there is no reader: the value that is replaced, or one that the rule gives as a model.
  std::optional<Value> like{};

  /// A value of the type that this place demands, if all of an op's operands and its result have one type.
  Value partner() const {
    for (std::size_t i = operands.size(); i-- > 0;) {
      if (operands[i]) return *operands[i];
    }
    return like ? *like : result->partner();
  }
};

/// `number_type_at` gives the type of number that a place demands, or is empty if it takes none. `create_number`
/// returns a constant for that place with the number in every lane, or an empty `std::optional` if the host cannot make
/// it. Its `new_node` is filled in as for `create_constant`, but has no results.
template <class G>
concept host_with_new_numbers =
    host<G> && requires(G& graph, const number& value, const number_place<value_t<G>>& place,
                        const new_node<node_t<G>, value_t<G>>& made) {
      { graph_traits<G>::number_type_at(graph, place) } -> std::convertible_to<std::optional<number_type>>;
      { graph_traits<G>::create_number(graph, value, place, made) } -> std::convertible_to<std::optional<value_t<G>>>;
    };

/// The number that a constant has in every lane: from the host's `number_of`, or else from its `constant_of`.
template <host G>
  requires host_with_numbers<G> || host_with_constants<G>
std::optional<number> number_of(const G& graph, const value_t<G>& value) {
  if constexpr (host_with_numbers<G>) {
    return graph_traits<G>::number_of(graph, value);
  } else {
    const auto constant = graph_traits<G>::constant_of(graph, value);
    std::optional<number> first = constant ? constant->exact_at(0) : std::nullopt;
    for (std::size_t i = 1; first && std::cmp_less(i, constant->size()); ++i) {
      if (constant->exact_at(i) != first) return std::nullopt;
    }
    return first;
  }
}

}  // namespace npufuse
