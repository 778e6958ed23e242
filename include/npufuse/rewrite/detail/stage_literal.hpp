// Stages a number that a replacement writes, such as the 0 in `Cmp(x, scalar(0))`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/detail/literal.hpp>
#include <npufuse/match/detail/number_queries.hpp>
#include <npufuse/pattern/types.hpp>
#include <npufuse/rewrite/builder.hpp>

namespace npufuse::detail {

inline constexpr std::string_view scalar_does_not_fit = "a new scalar does not fit the element type";

template <class G>
concept can_make_constants =
    host_with_new_numbers<G> || (host_with_new_constants<G> && (host_with_types<G> || host_with_number_types<G>));

/// A host with `create_number` gives the number a type later, from the place where the result is used. On any other it
/// is a tensor of rank 0 with the element type of `root`, the first replaced value. `written` is null for `scalar()`.
template <host G>
operand<G> stage_literal(builder<G>& into, [[maybe_unused]] const G& graph, [[maybe_unused]] const value_t<G>& root,
                         const literal* written) {
  constexpr std::string_view incomplete = "a new scalar needs a number and a known type";
  if (written == nullptr) return into.decline(incomplete);
  if constexpr (host_with_new_numbers<G>) {
    return builder_access::number(into, {*written});
  } else {
    const std::optional<number_type> type = lane_type(graph, root);
    const element_type element = type ? element_type_of(*type) : element_type::unknown;
    if (element == element_type::unknown) return into.decline(incomplete);
    const std::optional<number> value = written->as(*type);
    return value ? into.constant(scalar_with_bits(element, *value)) : into.decline(scalar_does_not_fit);
  }
}

/// A number that has its type already. On a host without `create_number` it is a tensor, which has the shape of `like`
/// if that is given.
template <host G>
operand<G> stage_typed_number(builder<G>& into, [[maybe_unused]] const G& graph, const number& value,
                              [[maybe_unused]] const value_t<G>* like) {
  if constexpr (host_with_new_numbers<G>) {
    return builder_access::number(into, {{}, value});
  } else {
    constexpr std::int64_t most_filled = 1 << 20;
    const element_type element = element_type_of(value.type());
    if (element == element_type::unknown) return into.decline(scalar_does_not_fit);
    const tensor one = scalar_with_bits(element, value);
    tensor_type model = one.type();
    if constexpr (host_with_types<G>) {
      if (like != nullptr) model = graph_traits<G>::type_of(graph, *like);
    }
    if (model.rank() == 0 || (!model.shape && !operators_broadcast<G>)) return into.constant(one);
    const std::optional<tensor::extents> shape = model.static_shape();
    const std::int64_t count = shape ? element_count(*shape).value_or(-1) : -1;
    if (count < 0 || count > most_filled)
      return into.decline("a new number needs a known shape, of at most 2^20 elements");
    std::vector<std::byte> bytes;
    for (std::int64_t i = 0; i < count; ++i) bytes.insert(bytes.end(), one.bytes()->begin(), one.bytes()->end());
    return into.constant(tensor::from_bytes(element, *shape, std::move(bytes)));
  }
}

}  // namespace npufuse::detail
