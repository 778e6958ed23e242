// Names that are private to one use of a helper.
//
//   constexpr auto square_of_something() {
//     return nf::scoped([](auto own) { const auto t = own(nf::var<"t">); return Mul(t, t); });
//   }
//   constexpr auto sum_of_squares = Add(square_of_something(), square_of_something());   // two values, not one
#pragma once

#include <npufuse/pattern/variables.hpp>

namespace npufuse {

namespace detail {

template <int Level>
struct owner {
  template <head Head, pattern... Children>
  constexpr auto operator()(const expression<Head, Children...>& shared) const {
    static_assert(Head::info.binds(), "npufuse: only a var, named part, list, attr or extent can be made private");
    return expression<typename Head::template at_level<Level>, Children...>{{}, shared.children};
  }
};

}  // namespace detail

/// Calls `make(own)` for a pattern. `own(name)` is a name that no other pattern, and no other use of this one, shares.
template <std::invocable<detail::owner<-1>> Make>
constexpr auto scoped(Make make) {
  // Our level must exceed that of every nested scope, or one would capture our names. A trial call finds their levels.
  constexpr int level = std::invoke_result_t<Make, detail::owner<-1>>::scope_level + 1;
  return detail::compose(detail::plain<detail::part_kind::scope, "scoped", level>{}, make(detail::owner<level>{}));
}

}  // namespace npufuse
