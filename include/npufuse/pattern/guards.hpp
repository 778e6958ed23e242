// Use counts and arbitrary predicates.
//
//   nf::used(Relu(x), 1)
//   nf::where(Add(x, y), "x is not y", [](const auto& m) { return m[x] != m[y]; })
#pragma once

#include <cstddef>
#include <string_view>

#include <npufuse/core/host_abilities.hpp>
#include <npufuse/pattern/detail/label.hpp>
#include <npufuse/pattern/expression.hpp>

namespace npufuse {

namespace detail {

/// The context of a search that was given none.
struct no_context {};

/// Counts no further than `most`, so that a value with very many users costs no more than any other.
template <host_with_users G>
std::size_t use_count(const G& graph, const value_t<G>& value, std::size_t most) {
  std::size_t count = graph_traits<G>::is_output(graph, value) ? 1 : 0;
  auto&& users = graph_traits<G>::users(graph, value);
  for (auto at = users.begin(); count < most && at != users.end(); ++at) ++count;
  return count;
}

struct use_test {
  static constexpr part info =
      part{.kind = part_kind::test, .test = test_kind::used, .name = "used", .holds_state = true, .reads_users = true};
  std::size_t count;

  template <host G>
  bool accepts(const G& graph, const value_t<G>& value) const {
    static_assert(host_with_users<G>, "npufuse: used() counts uses, so the host must meet host_with_users");
    if constexpr (host_with_users<G>) return use_count(graph, value, count + 1) == count;
    return false;
  }
};

template <std::copy_constructible Predicate>
struct guard {
  static constexpr part info =
      part{.kind = part_kind::guard, .name = "where", .holds_state = true, .reads_users = true};
  detail::label label;
  Predicate predicate;

  template <class Match, class Context>
  bool accepts(const Match& match, const Context& context) const {
    if constexpr (std::invocable<const Predicate&, const Match&>) {
      return static_cast<bool>(predicate(match));
    } else if constexpr (std::invocable<const Predicate&, const Match&, const Context&>) {
      return static_cast<bool>(predicate(match, context));
    } else {
      static_assert(never<Match>,
                    "npufuse: a guard takes (const auto& match), or (const auto& match, const Context&) when the "
                    "search is given a context of that type");
      return false;
    }
  }
};

}  // namespace detail

/// `part`, with exactly `count` uses. Being a graph output is one use.
constexpr auto used(auto part, std::size_t count) { return detail::compose(detail::use_test{count}, part); }

/// `part`, if `predicate(match)` holds. It runs once the structure has matched; `match.value()` is what `part` met.
/// The label says what must hold, and is what an explanation shows.
constexpr auto where(auto part, std::string_view label, std::copy_constructible auto predicate) {
  return detail::compose(detail::guard<decltype(predicate)>{detail::label(label), predicate}, part);
}

}  // namespace npufuse
