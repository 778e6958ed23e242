// Element types, ranks and dims. What the host does not know matches nothing.
//
//   constexpr auto K = nf::extent<"K">;
//   MatMul(nf::shaped(a, nf::any, K), nf::shaped(b, K, 64))
//   nf::typed(x, nf::element_type::float16, nf::element_type::bfloat16)
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <npufuse/core/host_abilities.hpp>
#include <npufuse/pattern/variables.hpp>

namespace npufuse {

namespace detail {

template <host G>
decltype(auto) type_of(const G& graph, const value_t<G>& value) {
  if constexpr (host_with_types<G>) {
    return graph_traits<G>::type_of(graph, value);
  } else {
    static_assert(never<G>, "npufuse: this reads types, so the host must meet host_with_types");
    return tensor_type{};
  }
}

template <std::size_t Count>
struct element_test {
  static constexpr part info =
      part{.kind = part_kind::test, .test = test_kind::typed, .name = "typed", .holds_state = true};
  std::array<element_type, Count> allowed;

  template <host G>
  bool accepts(const G& graph, const value_t<G>& value) const {
    return std::find(allowed.begin(), allowed.end(), detail::type_of(graph, value).element) != allowed.end();
  }
};

struct rank_test {
  static constexpr part info =
      part{.kind = part_kind::test, .test = test_kind::ranked, .name = "ranked", .holds_state = true};
  std::size_t rank;

  template <host G>
  bool accepts(const G& graph, const value_t<G>& value) const {
    return detail::type_of(graph, value).rank() == rank;
  }
};

struct fixed_size {
  static constexpr part info = part{.kind = part_kind::size, .holds_state = true};
  std::int64_t size;
};

template <std::copy_constructible Dim>
constexpr auto as_dim(Dim dim) {
  if constexpr (std::integral<Dim>) {
    return compose(fixed_size{static_cast<std::int64_t>(dim)});
  } else {
    return dim;
  }
}

}  // namespace detail

/// A named dim. Its uses must be equal numbers or the same symbol; two unknown dims are never equal.
template <detail::fixed_string Name>
inline constexpr detail::expression<detail::binder<detail::part_kind::extent, Name>> extent{};

/// `part`, with one of these element types.
constexpr auto typed(auto part, element_type first, std::same_as<element_type> auto... others) {
  return detail::compose(detail::element_test<1 + sizeof...(others)>{{first, others...}}, part);
}

/// `part`, with this rank.
constexpr auto ranked(auto part, std::size_t rank) { return detail::compose(detail::rank_test{rank}, part); }

/// `part`, with exactly these dims: each a number, an `extent` or `any`.
constexpr auto shaped(pattern auto part, auto... extents) {
  return detail::compose(detail::plain<detail::part_kind::shape, "shaped">{}, part, detail::as_dim(extents)...);
}

/// A predicate on a match: the values are known to have one shape.
template <detail::name A, detail::name B>
constexpr auto same_shape(A a, B b) {
  return [a, b](const auto& match) { return provably_equal(match.type(a).shape, match.type(b).shape); };
}

}  // namespace npufuse
