// The interpreter's steps for infix patterns: operators, numbers and op variables.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <npufuse/match/detail/interpreter/interpreter.hpp>
#include <npufuse/match/detail/number_queries.hpp>

namespace npufuse::detail {

/// Tries each form that the node has, and each order of its operands.
template <host G>
bool interpreter<G>::apply(const step& s) {
  if constexpr (host_with_operators<G>) {
    const part& op = code().parts[s.part];
    const node self = node_in(s.node);
    const op_id_t<G> found = traits::op(*graph_, self);
    bool fits = false;
    for (int i = 0; i < op.op_count; ++i) {
      const operator_form& form = op.forms[i];
      if (!(found == pattern_->ops[code().op_uses[op.index + i]]) || !has_form(*graph_, self, form)) continue;
      for (const bool swapped : {false, true}) {
        auto&& inputs = traits::inputs(*graph_, self);
        if (swapped && (!form.commutes || inputs[0] == inputs[1])) break;
        if (!load_operands(s, form, swapped)) continue;
        if (std::exchange(fits, true) && !spend()) return false;
        if (run_from(&s + 1)) return true;
      }
    }
    if (fits) return false;
  }
  return miss(s);
}

template <host G>
bool interpreter<G>::load_operands(const step& s, const operator_form& form, bool swapped) {
  if (facts_of(form.meaning).fewest != s.count) return false;
  auto&& inputs = traits::inputs(*graph_, node_in(s.node));
  for (std::size_t place = 0; place < form.count; ++place) {
    const value input = inputs[swapped && place < 2 ? 1 - place : place];
    const std::int8_t source = form.sources[place];
    if (source < 0) {
      if (!is_form_constant(*graph_, input, source)) return false;
    } else if (form.place_of(source) == place) {
      value_at(s.to + source).set(input);
    } else if (!detail::same_value(*graph_, value_in(s.to + source), input)) {
      return false;
    }
  }
  return has_one_shape(s, form);
}

/// An infix rule holds lane by lane. So where operators broadcast, all operands must have one shape, but for constants
/// that the pattern reads as numbers, which must fit that shape.
template <host G>
bool interpreter<G>::has_one_shape([[maybe_unused]] const step& s, [[maybe_unused]] const operator_form& form) const {
  if constexpr (operators_broadcast<G>) {
    const outline_view parts = code().parts;
    const auto is_number = [&](int operand) {
      const part& core = parts[parts.core(parts.child(s.part, operand))];
      return core.kind == part_kind::number || core.may_broadcast();
    };
    int first = 0;
    while (first < s.count && is_number(first)) ++first;
    const value model = first < s.count ? value_in(s.to + first) : traits::outputs(*graph_, node_in(s.node))[0];
    for (int operand = first + 1; operand < s.count; ++operand) {
      const value& other = value_in(s.to + operand);
      if (is_number(operand) || other == model) continue;
      if (!provably_equal(traits::type_of(*graph_, other).shape, traits::type_of(*graph_, model).shape)) return false;
    }
    auto&& inputs = traits::inputs(*graph_, node_in(s.node));
    for (std::size_t place = 0; first < s.count && place < form.count; ++place) {
      if (number_in<G>(*graph_, inputs[place]) && !fits_shape_of<G>(*graph_, inputs[place], model)) return false;
    }
  }
  return true;
}

/// A literal, or a `num` that is already bound. The step names the op that reads it, unless that is an operator.
template <host G>
bool interpreter<G>::passes_number_test(const step& s) const {
  const part& test = code().parts[s.part];
  const value& tested = value_in(s.value);
  if (test.kind == part_kind::test) {
    const std::optional<number> found = number_in(*graph_, tested, test.takes_poison);
    if (!found || !pattern_->values[s.part].splat.expected.matches(*found)) return false;
  }
  if (s.to >= 0) {
    const slot_range<value> beside{&r_.values[static_cast<std::size_t>(s.to)], static_cast<std::size_t>(s.count)};
    return keeps_shape(*graph_, tested, value_in(s.other), beside);
  }
  return s.node < 0 || keeps_shape(*graph_, tested, value_in(s.other), traits::inputs(*graph_, node_in(s.node)));
}

/// Whether two nodes have one op, and the same attributes where those are not at their defaults.
template <host G>
bool interpreter<G>::have_same_op(const node& a, const node& b) const {
  bool same = traits::op(*graph_, a) == traits::op(*graph_, b);
  const auto compare = [&](std::string_view key) {
    same = same && detail::attribute_of(*graph_, a, key) == detail::attribute_of(*graph_, b, key);
  };
  if constexpr (host_with_defaults<G>) {
    if (same) traits::for_each_non_default(*graph_, a, compare);
    if (same) traits::for_each_non_default(*graph_, b, compare);
  } else {
    for (const operator_form& form : operators_of<G>()) {
      if (!form.key.empty()) compare(form.key);
    }
  }
  return same;
}

}  // namespace npufuse::detail
