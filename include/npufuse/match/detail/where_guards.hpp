// Lets the interpreter call the `where` guards of a C++ pattern, whose types it does not know.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include <npufuse/match/detail/interpreter/bindings.hpp>
#include <npufuse/match/match.hpp>

namespace npufuse::detail {

template <pattern P>
struct guard_parts {
  std::array<int, P::size> places{};
  std::size_t count = 0;

  constexpr guard_parts() {
    for (int at = 0; at < P::size; ++at) {
      if (parts_of<P>.items[at].kind == part_kind::guard) places[count++] = at;
    }
  }
};

template <host G, pattern P, class Context>
bool run_where_guard(const void* expr, int part, const G& graph, const bindings<G>& found,
                     const lazy_slot<value_t<G>>& here, const void* context) {
  static constexpr guard_parts<P> guards;
  return [&]<std::size_t... Each>(std::index_sequence<Each...>) {
    return (
        (part == guards.places[Each] &&
         static_cast<const P*>(expr)->template head_at<guards.places[Each]>().accepts(
             match_access::make<P, guards.places[Each]>(graph, found, here), *static_cast<const Context*>(context))) ||
        ...);
  }(std::make_index_sequence<guards.count>{});
}

/// Null if the pattern has no such guard.
template <host G, pattern P, class Context>
inline constexpr guard_function<G> where_guards_of = nullptr;
template <host G, pattern P, class Context>
  requires((P::features & feature::guards) != 0)
inline constexpr guard_function<G> where_guards_of<G, P, Context> = &run_where_guard<G, P, Context>;

}  // namespace npufuse::detail
