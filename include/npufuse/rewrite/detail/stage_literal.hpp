// Stages a number that a replacement writes, such as the 0 in `Cmp(x, scalar(0))`.
#pragma once

#include <optional>
#include <string_view>

#include <npufuse/core/detail/literal.hpp>
#include <npufuse/core/host_numbers.hpp>
#include <npufuse/pattern/types.hpp>
#include <npufuse/rewrite/builder.hpp>

namespace npufuse::detail {

inline constexpr std::string_view scalar_does_not_fit = "a new scalar does not fit the element type";

template <class G>
concept can_make_constants = host_with_new_numbers<G> || (host_with_new_constants<G> && host_with_types<G>);

/// A host with `create_number` gives the number a type later, from the place where the result is used. On any other it
/// is a tensor of rank 0 with the element type of `root`, the first replaced value. `written` is null for `scalar()`.
template <host G>
operand<G> stage_literal(builder<G>& into, [[maybe_unused]] const G& graph, [[maybe_unused]] const value_t<G>& root,
                         const literal* written) {
  constexpr std::string_view incomplete = "a new scalar needs a number and a known type";
  if (written == nullptr) return into.decline(incomplete);
  if constexpr (host_with_new_numbers<G>) {
    return builder_access::untyped_number(into, *written);
  } else {
    const element_type element = detail::type_of(graph, root).element;
    const std::optional<number_type> type = number_type_of(element);
    if (!type) return into.decline(incomplete);
    const std::optional<number> value = written->as(*type);
    return value ? into.constant(scalar_with_bits(element, *value)) : into.decline(scalar_does_not_fit);
  }
}

}  // namespace npufuse::detail
