// Whether a value in a graph is a constant that matches a literal. These depend on the host alone, not on a pattern.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <npufuse/core/detail/literal.hpp>
#include <npufuse/core/host_numbers.hpp>
#include <npufuse/pattern/expression.hpp>

namespace npufuse::detail {

template <host G>
auto constant_of(const G& graph, const value_t<G>& value) {
  if constexpr (host_with_constants<G>) {
    return graph_traits<G>::constant_of(graph, value);
  } else {
    static_assert(never<G>, "npufuse: this reads constants, so the host must meet host_with_constants");
    return static_cast<const tensor*>(nullptr);
  }
}

/// Whether there are elements, and each one matches.
inline bool all_match(const tensor& constant, const literal& expected) {
  for (std::size_t i = 0; std::cmp_less(i, constant.size()); ++i) {
    const std::optional<number> found = constant.exact_at(i);
    if (!found || !expected.matches(*found)) return false;
  }
  return constant.size() > 0;
}

/// `splat(n)`: a constant of any shape whose every lane matches.
template <host G>
bool matches_splat(const G& graph, const value_t<G>& value, const literal& expected) {
  if constexpr (host_with_numbers<G>) {
    if (const std::optional<number> found = graph_traits<G>::number_of(graph, value)) return expected.matches(*found);
    // Lanes that differ can still all lie within a tolerance, or be zeros of both signs.
    if (expected.is_exact()) return false;
  }
  if constexpr (host_with_constants<G> || !host_with_numbers<G>) {
    const auto constant = detail::constant_of(graph, value);
    return constant && all_match(*constant, expected);
  }
  return false;
}

/// Whether a constant of this rank cannot raise the rank of a broadcast. `beside` holds all operands of the op that
/// reads it. `own` is the one among them that leads to it: the constant itself, or the result of the wrappers around
/// it.
template <host G, array_of<value_t<G>> Operands>
bool keeps_rank([[maybe_unused]] const G& graph, std::size_t rank, [[maybe_unused]] const value_t<G>& own,
                [[maybe_unused]] Operands beside) {
  if (rank == 0) return true;
  if constexpr (host_with_types<G>) {
    for (std::size_t i = 0; i < static_cast<std::size_t>(beside.size()); ++i) {
      const value_t<G> other = beside[i];
      if (other == own || is_absent(graph, other)) continue;
      if (graph_traits<G>::type_of(graph, other).rank().value_or(0) >= rank) return true;
    }
  }
  return false;
}

/// The rank of a constant that has one element; empty for any other.
template <host G>
std::optional<std::size_t> rank_of_single([[maybe_unused]] const G& graph, [[maybe_unused]] const value_t<G>& value) {
  if constexpr (host_with_numbers<G> && host_with_types<G>) {
    // The type is enough, and a tensor could take O(n) to build.
    const tensor_type& type = graph_traits<G>::type_of(graph, value);
    if (type.shape) {
      for (const dim extent : *type.shape) {
        if (extent != dim{1}) return std::nullopt;
      }
      return type.rank();
    }
  }
  if constexpr (host_with_constants<G>) {
    const auto constant = graph_traits<G>::constant_of(graph, value);
    if (constant) return constant->size() == 1 ? std::optional(constant->shape().size()) : std::nullopt;
  }
  return 0;  // the host tells of no shape
}

/// `scalar(n)`, or `scalar()` if `expected` is null. For `own` and `beside`, see `keeps_rank`.
template <host G, array_of<value_t<G>> Operands>
bool matches_scalar(const G& graph, const value_t<G>& value, const literal* expected, const value_t<G>& own,
                    Operands beside) {
  if constexpr (host_with_numbers<G>) {
    // `scalar()` goes on to the tensor, since its rule reads the number from there.
    if (expected != nullptr || !host_with_constants<G>) {
      const std::optional<number> found = graph_traits<G>::number_of(graph, value);
      if (!found || (expected != nullptr && !expected->matches(*found))) return false;
      const std::optional<std::size_t> rank = rank_of_single(graph, value);
      return rank && keeps_rank(graph, *rank, own, beside);
    }
  }
  if constexpr (host_with_constants<G> || !host_with_numbers<G>) {
    const auto constant = detail::constant_of(graph, value);
    if (!constant || constant->size() != 1) return false;
    const bool fits = expected != nullptr ? all_match(*constant, *expected) : constant->bytes().has_value();
    return fits && keeps_rank(graph, constant->shape().size(), own, beside);
  }
  return false;
}

}  // namespace npufuse::detail
