// The interpreter's steps that choose an operand order or a grouping.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <npufuse/match/detail/interpreter/interpreter.hpp>

namespace npufuse::detail {

template <host G>
bool interpreter<G>::swap(const step& s) {
  auto&& inputs = traits::inputs(*graph_, node_in(s.node));
  const value left = inputs[0];
  const value right = inputs[1];
  value_at(s.to).set(left);
  value_at(s.to + 1).set(right);
  if (run_from(&s + 1)) return true;
  if (left == right || !spend()) return false;
  value_at(s.to).set(right);
  value_at(s.to + 1).set(left);
  return run_from(&s + 1);
}

template <host G>
bool interpreter<G>::pick(const step& s) {
  const slot_range<value> values{&value_at(s.value), static_cast<std::size_t>(s.count)};
  const std::span<const std::size_t> earlier(&counter_at(s.counter - s.other), static_cast<std::size_t>(s.other));
  // The first position that holds the same value and is not taken. The others could only repeat its bindings.
  const auto first_equal = [&](std::size_t index, std::span<const std::size_t> taken) {
    const auto is_free = [&](std::size_t at) { return std::find(taken.begin(), taken.end(), at) == taken.end(); };
    std::size_t first = 0;
    while (first <= index && !(values[first] == values[index] && is_free(first))) ++first;
    return first;
  };
  // Starting at the operand's own position tries the order that was written first.
  for (std::size_t turn = 0; turn < values.size(); ++turn) {
    const std::size_t index = (static_cast<std::size_t>(s.node) + turn) % values.size();
    if (first_equal(index, earlier) != index) continue;
    if (s.target >= 0 && first_equal(index, {}) < first_equal(counter_at(s.target), {})) continue;
    if (!spend()) return false;
    counter_at(s.counter) = index;
    value_at(s.to).set(values[index]);
    if (run_from(&s + 1)) return true;
  }
  latest_step_ = std::max(latest_step_, &s);
  return false;
}

template <host G>
bool interpreter<G>::regroup(const step& s) {
  // Opening leaves from left to right reaches each grouping once.
  for (int index = s.count > 2 ? static_cast<int>(counter_at(s.counter - 1)) : 0; index < s.count; ++index) {
    if (!made_by(code().parts[s.part], value_in(s.value + index), node_at(s.node))) continue;
    if (!has_operands(*graph_, node_in(s.node), 2, 2) || !can_regroup(node_in(s.node))) continue;
    if (!spend()) return false;
    for (int i = 0; i < s.count; ++i) value_at(s.to + i + (i > index ? 1 : 0)) = value_at(s.value + i);
    auto&& inputs = traits::inputs(*graph_, node_in(s.node));
    value_at(s.to + index).set(inputs[0]);
    value_at(s.to + index + 1).set(inputs[1]);
    counter_at(s.counter) = static_cast<std::size_t>(index);
    if (run_after_node(s)) return true;
  }
  return miss(s);
}

}  // namespace npufuse::detail
