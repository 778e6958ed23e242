// The interpreter's steps that are not plain: it hands on those that have files of their own, and does the tests and
// the names that stand for something other than a value.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include <npufuse/match/detail/interpreter/further_roots.hpp>
#include <npufuse/match/detail/interpreter/operand_orders.hpp>
#include <npufuse/match/detail/interpreter/operators.hpp>
#include <npufuse/match/detail/interpreter/repetition.hpp>

namespace npufuse::detail {

template <host G>
bool interpreter<G>::run_involved(const step& s) {
  switch (s.kind) {
    case step_kind::apply:
      return apply(s);
    case step_kind::pick:
      return pick(s);
    case step_kind::regroup:
      return regroup(s);
    case step_kind::cut:
      return cut(s);
    case step_kind::repeat:
      return repeat(s);
    case step_kind::further_root:
      return further_root(s);
    case step_kind::bind:
      return bind(s);
    default:
      if (passes_test(s)) return run_from(&s + 1);
      unsettled_ = unsettled_ || code().parts[s.part].reads_users;
      return miss(s);
  }
}

template <host G>
bool interpreter<G>::bind(const step& s) {
  if (is_bound(s)) return equals_name(s) ? run_from(&s + 1) : miss(s);
  return set_name(s) ? run_flagged(code().flagged[s.to] != 0 ? s.to : -1, &s + 1) : miss(s);
}

/// An attribute's slot holds the node that has it, so that nothing is copied.
template <host G>
inline bool interpreter<G>::set_name(const step& s) {
  const part_kind kind = code().parts[s.part].kind;
  if (kind >= part_kind::attribute && kind <= part_kind::op_variable) {
    node_at(s.to) = node_at(s.node);
  } else if (kind == part_kind::extent) {
    if constexpr (host_with_types<G>) {
      const auto& type = traits::type_of(*graph_, value_in(s.value));
      r_.dims[static_cast<std::size_t>(s.to)] = (*type.shape)[static_cast<std::size_t>(s.count)];
    }
  } else {
    if (is_absent(*graph_, value_in(s.value))) return false;
    if (!number_in(*graph_, value_in(s.value), code().parts[s.part].takes_poison)) return false;
    value_at(s.to) = value_at(s.value);
  }
  return true;
}

template <host G>
inline bool interpreter<G>::equals_name(const step& s) const {
  const part& name = code().parts[s.part];
  if (name.kind == part_kind::attribute) {
    const auto& key = pattern_->keys[name.index];
    return detail::attribute_of(*graph_, node_in(s.node), key) == detail::attribute_of(*graph_, node_in(s.to), key);
  }
  if (name.kind == part_kind::op_variable) return have_same_op(node_in(s.node), node_in(s.to));
  if (name.kind == part_kind::number) {
    const std::optional<number> found = number_in(*graph_, value_in(s.value), name.takes_poison);
    return found && found == number_in(*graph_, value_in(s.to), true);
  }
  if constexpr (host_with_types<G>) {
    if (name.kind == part_kind::extent) {
      const auto& type = traits::type_of(*graph_, value_in(s.value));
      return provably_equal(r_.dims[static_cast<std::size_t>(s.to)], (*type.shape)[static_cast<std::size_t>(s.count)]);
    }
  }
  return false;
}

/// A test that the host cannot answer fails; callers do not run such a pattern.
template <host G>
bool interpreter<G>::passes_test(const step& s) const {
  const G& graph = *graph_;
  const part& test = code().parts[s.part];
  [[maybe_unused]] const auto held = [&]() -> const part_value& { return pattern_->values[s.part]; };
  if (test.kind == part_kind::attribute_test) {
    return detail::attribute_of(graph, node_in(s.node), pattern_->keys[test.index]) == held().expected;
  }
  const value& tested = value_in(s.value);
  if (is_absent(graph, tested)) return false;
  if constexpr (host_with_constants<G>) {
    if (test.test == test_kind::constant) return constant_test{}.accepts(graph, tested);
  }
  if constexpr ((unreadable_features<G> & feature::reads_numbers) == 0) {
    if (test.test == test_kind::literal || test.kind == part_kind::number) return passes_number_test(s);
    if (test.test == test_kind::splat) return held().splat.accepts(graph, tested);
    if (test.test == test_kind::scalar) {
      const scalar_test& scalar = held().scalar;
      if (s.to < 0 && s.node >= 0) {
        return scalar.accepts(graph, tested, value_in(s.other), traits::inputs(graph, node_in(s.node)));
      }
      if (s.to < 0) return scalar.accepts(graph, tested, tested, slot_range<value>{});
      const slot_range<value> beside{&r_.values[static_cast<std::size_t>(s.to)], static_cast<std::size_t>(s.count)};
      return scalar.accepts(graph, tested, value_in(s.other), beside);
    }
  }
  if constexpr (host_with_users<G>) {
    if (test.test == test_kind::used) return use_test{static_cast<std::size_t>(held().count)}.accepts(graph, tested);
  }
  if constexpr (host_with_types<G>) {
    const tensor_type& type = traits::type_of(graph, tested);
    if (test.test == test_kind::ranked) return type.rank() == static_cast<std::size_t>(held().count);
    if (test.kind == part_kind::size)
      return provably_equal((*type.shape)[static_cast<std::size_t>(s.count)], held().count);
    if (test.test == test_kind::typed)
      return std::count(held().elements.begin(), held().elements.end(), type.element) != 0;
  }
  return false;
}

}  // namespace npufuse::detail
