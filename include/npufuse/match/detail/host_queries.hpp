// Questions to a host that both matchers ask, and the check that a host can answer all those of a pattern.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include <npufuse/core/detail/host_checks.hpp>
#include <npufuse/core/host_operators.hpp>
#include <npufuse/pattern/expression.hpp>

namespace npufuse::detail {

/// The features of a pattern that this host cannot serve.
template <host G>
inline constexpr unsigned unreadable_features =
    (host_with_attributes<G> ? 0 : feature::reads_attributes) |
    (host_with_constants<G> ? 0 : feature::reads_constants) |
    (host_with_constants<G> || host_with_numbers<G> ? 0 : feature::reads_numbers) |
    (host_with_types<G> ? 0 : feature::reads_types) |
    (host_with_users<G> && !hides_users<G> ? 0 : feature::reads_users) |
    (host_with_operators<G> ? 0 : feature::operators);

/// Fails to compile if the host lacks an ability that a pattern with these features needs.
template <host G, unsigned Features>
constexpr bool check_abilities() {
  constexpr unsigned missing = Features & unreadable_features<G>;
  static_assert((missing & feature::reads_attributes) == 0,
                "npufuse: this reads attributes, so the host must meet host_with_attributes");
  static_assert((missing & (feature::reads_constants | feature::reads_numbers)) == 0,
                "npufuse: this reads constants, so the host must meet host_with_constants");
  static_assert((missing & feature::reads_types) == 0,
                "npufuse: this reads types, so the host must meet host_with_types");
  static_assert((missing & feature::reads_users) == 0,
                "npufuse: used() and roots() read a value's users, so the host must meet host_with_users");
  static_assert((missing & feature::operators) == 0,
                "npufuse: this has operators, so the host must meet host_with_operators");
  return missing == 0;
}

template <host G>
auto attribute_key([[maybe_unused]] const G& graph, std::string_view name) {
  if constexpr (host_with_attribute_keys<G>) {
    return graph_traits<G>::find_attribute_key(graph, name);
  } else {
    return name;
  }
}
template <host G>
using attribute_key_t = decltype(attribute_key(std::declval<const G&>(), {}));

/// Absent on a host that has no attributes.
template <host G, std::copy_constructible Key>
decltype(auto) attribute_of([[maybe_unused]] const G& graph, [[maybe_unused]] const node_t<G>& node,
                            [[maybe_unused]] const Key& key) {
  if constexpr (host_with_attributes<G>) {
    return graph_traits<G>::attribute_of(graph, node, key);
  } else {
    return attribute{};
  }
}

/// The node whose result 0 is `value`, if there is one.
template <host G>
std::optional<node_t<G>> first_result_producer(const G& graph, const value_t<G>& value) {
  if (is_absent(graph, value)) return std::nullopt;
  std::optional<node_t<G>> node = graph_traits<G>::producer(graph, value);
  if (node && graph_traits<G>::outputs(graph, *node)[0] == value) return node;
  return std::nullopt;
}

template <host_with_absent_inputs G>
[[gnu::noinline, gnu::cold]] bool is_absent_past(const G& graph, node_t<G> node, std::size_t most) {
  auto&& inputs = graph_traits<G>::inputs(graph, node);
  auto count = static_cast<std::size_t>(inputs.size());
  while (count > most && is_absent<G>(graph, inputs[count - 1])) --count;
  return count == most;
}

/// Absent inputs at the end do not count. `most` is -1 for no limit.
template <host G>
[[gnu::always_inline]] inline bool has_operands(const G& graph, const node_t<G>& node, int fewest, int most) {
  const auto count = static_cast<std::size_t>(graph_traits<G>::inputs(graph, node).size());
  if (most < 0) return count >= static_cast<std::size_t>(fewest);
  if (count - static_cast<std::size_t>(fewest) <= static_cast<std::size_t>(most - fewest)) [[likely]]
    return true;
  if constexpr (host_with_absent_inputs<G>) return is_absent_past<G>(graph, node, static_cast<std::size_t>(most));
  return false;
}

}  // namespace npufuse::detail
