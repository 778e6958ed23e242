// What the passes share that fold a Transpose into a quantised product's flag.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann {

inline constexpr auto source = var<"source">;
inline constexpr auto transposed = named<"transposed">(Op<"ge::Transpose", "TransposeD">(source, optional(any)));
/// What may turn a scale along with its operand.
inline constexpr auto Turn = Op<"ge::Transpose", "TransposeD", "ge::Reshape">(link, optional(any));

/// The first of the two dims that a transposed operand has swapped: the last two, but dims 0 and 1 of an e8m0 scale of
/// rank 3.
inline std::int64_t first_swapped(const tensor_type& type) {
  return is(type, {e8m0}) && rank_of(type) == 3 ? 0 : rank_of(type) - 2;
}

/// Whether CANN takes a Reshape with this result for a Transpose.
inline bool seems_swapped(const tensor_type& type) {
  const std::int64_t first = first_swapped(type);
  return !type.static_shape() || (first >= 0 && (dim_at(type, first) == 1 || dim_at(type, first + 1) == 1));
}

/// Whether the Transpose or Reshape that gives `turned` is known to swap those two dims, and to do nothing else.
template <host_with_updates G>
bool only_swaps(const G& graph, const value_t<G>& turned) {
  const matched_op<G> turn(graph, turned);
  const tensor_type type = graph_traits<G>::type_of(graph, turned);
  const std::int64_t rank = rank_of(type);
  if (rank < 2) return false;
  const auto at = static_cast<std::size_t>(first_swapped(type));
  if (turn.op() == "ge::Reshape") {
    dims before = *model_shape(type);
    std::swap(before[at], before[at + 1]);
    return (before[at] == 1 || before[at + 1] == 1) && provably_equal(before, model_shape(turn.type(0)));
  }
  const attribute listed = turn["perm"];
  std::optional<integers> perm = listed.as_ints() != nullptr ? std::optional(*listed.as_ints()) : std::nullopt;
  if (turn.op() == "ge::Transpose") perm = turn.has(1) ? integers_in(graph, turn.input(1)) : std::nullopt;
  if (!perm) return false;
  for (std::int64_t& axis : *perm) axis += axis < 0 ? rank : 0;
  integers swap(static_cast<std::size_t>(rank));
  std::iota(swap.begin(), swap.end(), 0);
  std::swap(swap[at], swap[at + 1]);
  return perm == swap;
}

/// A scale or offset of a weight. `turned` is the result of a `Turn` of `given`, if the match has one to bypass.
template <host_with_updates G>
struct weight_scale {
  const G& graph;
  std::optional<value_t<G>> given;
  std::optional<value_t<G>> turned;

  /// CANN bypasses a Reshape of a vector, and declines the node for any other.
  bool has_no_other_reshape(bool takes_rank_1) const {
    if (!given || !is_made_by(graph, turned.value_or(*given), {"ge::Reshape"})) return true;
    const tensor_type from = graph_traits<G>::type_of(graph, *given);
    if (!turned || rank_of(from) != 1) return turned && rank_of(from) == 2 && is_vector(from);
    return takes_rank_1 && rank_of(graph_traits<G>::type_of(graph, *turned)) == 1;
  }
  /// Whether it still fits the weight once that is stored the other way. A vector fits either way.
  bool follows_weight() const {
    if (turned && !is_made_by(graph, *turned, {"ge::Reshape"})) return only_swaps(graph, *turned);
    return !given || is_vector(graph_traits<G>::type_of(graph, turned.value_or(*given)));
  }

  static bool is_vector(const tensor_type& type) {
    return type.rank() < 2U ? type.shape.has_value()
                            : rank_of(type) == 2 && (dim_at(type, 0) == 1 || dim_at(type, 1) == 1);
  }
};

template <class Match>
weight_scale<typename Match::graph_type> scale_in(const Match& m, const auto& given, const auto& turned) {
  return {m.graph(), m.get(given), m.get(turned)};
}

/// The flag, inverted; unknown if it is.
inline attribute inverted(const attribute& flag) {
  return flag.is_unknown() ? flag : attribute(flag.as_int().value_or(0) == 0);
}

}  // namespace npufuse::detail::cann
