// What infix rules ask a host about numbers, types and the nodes that stand for operators.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <npufuse/core/detail/literal.hpp>
#include <npufuse/match/detail/host_queries.hpp>
#include <npufuse/match/detail/operator_forms.hpp>

namespace npufuse::detail {

template <class G>
concept operators_broadcast = requires { requires graph_traits<G>::broadcasts; };
/// Ops other than operators may broadcast, unless the host says that none does.
template <class G>
concept never_broadcasts = !host_with_types<G> || requires { requires !graph_traits<G>::broadcasts; };

template <host G>
constexpr integer_rules integer_rules_of() {
  if constexpr (requires { graph_traits<G>::integer_arithmetic; }) return graph_traits<G>::integer_arithmetic;
  return {};
}

/// Empty also on a host that cannot tell.
template <host G>
std::optional<number> number_in([[maybe_unused]] const G& graph, [[maybe_unused]] const value_t<G>& value,
                                [[maybe_unused]] bool takes_poison = false) {
  if (is_absent(graph, value)) return std::nullopt;
  if constexpr (host_with_poison_lanes<G>) {
    if (takes_poison) return graph_traits<G>::number_or_poison_of(graph, value);
  }
  if constexpr (host_with_numbers<G> || host_with_constants<G>) return npufuse::number_of(graph, value);
  return std::nullopt;
}

template <host G>
std::optional<number_type> lane_type([[maybe_unused]] const G& graph, [[maybe_unused]] const value_t<G>& value) {
  if (is_absent(graph, value)) return std::nullopt;
  if constexpr (host_with_number_types<G>) {
    return graph_traits<G>::number_type_of(graph, value);
  } else if constexpr (host_with_types<G>) {
    return npufuse::number_type_of(graph_traits<G>::type_of(graph, value).element);
  }
  return std::nullopt;
}

/// Empty if the host cannot tell.
template <host G>
std::optional<bool> have_same_type(const G& graph, const value_t<G>& a, const value_t<G>& b) {
  if (a == b) return true;
  if constexpr (host_with_type_equality<G>) {
    return graph_traits<G>::same_type(graph, a, b);
  } else {
    const std::optional<number_type> left = lane_type(graph, a);
    const std::optional<number_type> right = lane_type(graph, b);
    if (!left || !right) return std::nullopt;
    if constexpr (host_with_types<G>) {
      const tensor_type& first = graph_traits<G>::type_of(graph, a);
      const tensor_type& second = graph_traits<G>::type_of(graph, b);
      if (contradict(first, second)) return false;
      if (left == right && !provably_equal(first.shape, second.shape)) return std::nullopt;
    }
    return left == right;
  }
}

/// Whether the host's `number_type_of` tells the two apart. It covers types that `type_of` cannot express, such as i3.
template <host G>
bool differ_in_lanes([[maybe_unused]] const G& graph, [[maybe_unused]] const value_t<G>& a,
                     [[maybe_unused]] const value_t<G>& b) {
  if constexpr (host_with_number_types<G>) {
    if constexpr (host_with_type_equality<G>) {
      if (graph_traits<G>::same_type(graph, a, b)) return false;
    }
    const std::optional<number_type> left = lane_type(graph, a);
    const std::optional<number_type> right = lane_type(graph, b);
    return left && right && *left != *right;
  }
  return false;
}

/// Whether the host's types forbid that `to` takes over the uses of `from`, beyond what `type_of` tells. Without
/// `type_of`, only `same_type` can tell a vector from a scalar.
template <host G>
bool changes_type(const G& graph, const value_t<G>& from, const value_t<G>& to) {
  if constexpr (host_with_type_equality<G> && !host_with_types<G>) return !graph_traits<G>::same_type(graph, from, to);
  return differ_in_lanes(graph, from, to);
}

/// Whether broadcasting a constant with `other` is known to give the shape of `other`.
template <host_with_types G>
bool fits_shape_of(const G& graph, const value_t<G>& constant, const value_t<G>& other) {
  std::optional<dims> own = graph_traits<G>::type_of(graph, constant).shape;
  if constexpr (host_with_constants<G>) {
    if (const auto contents = own ? decltype(graph_traits<G>::constant_of(graph, constant)){}
                                  : graph_traits<G>::constant_of(graph, constant))
      own = contents->type().shape;
  }
  if (!own || own->empty()) return true;
  const tensor_type& wide = graph_traits<G>::type_of(graph, other);
  bool fits = wide.rank() >= own->size();
  for (std::size_t i = 1; fits && i <= own->size(); ++i) {
    const dim extent = own->end()[-static_cast<std::ptrdiff_t>(i)];
    fits = extent == dim{1} || provably_equal(extent, wide.shape->end()[-static_cast<std::ptrdiff_t>(i)]);
  }
  return fits || have_same_type(graph, constant, other) == true;
}

/// Whether a constant cannot enlarge the result of the op that reads it. `beside` holds all that op's operands, and
/// `own` is the one among them that leads to the constant.
template <host G, array_of<value_t<G>> Operands>
bool keeps_shape([[maybe_unused]] const G& graph, [[maybe_unused]] const value_t<G>& constant,
                 [[maybe_unused]] const value_t<G>& own, [[maybe_unused]] Operands beside) {
  if constexpr (!never_broadcasts<G>) {
    bool has_other = false;
    for (std::size_t i = 0; i < static_cast<std::size_t>(beside.size()); ++i) {
      const value_t<G> other = beside[i];
      if (other == own || is_absent(graph, other)) continue;
      if (fits_shape_of(graph, constant, other)) return true;
      has_other = true;
    }
    return !has_other;
  }
  return true;
}

/// Whether a node that has the form's op stands for its operator, as far as its attribute and types tell.
template <host G>
bool has_form(const G& graph, const node_t<G>& node, const operator_form& form) {
  auto&& inputs = graph_traits<G>::inputs(graph, node);
  if (form.count == 0 || !has_operands(graph, node, form.count, form.count)) return false;
  const std::optional<number_type> type = lane_type<G>(graph, inputs[form.typed_place()]);
  if (!type || !form.kinds.has(type->kind) || (form.takes_truths && type->width != 1)) return false;
  if (!form.key.empty() && !detail::attribute_of(graph, node, form.key).is_text(form.value)) return false;
  // A host may have one op for all casts, or a select with one condition for all lanes.
  if (is_cast(form.meaning)) {
    const std::optional<number_type> made = lane_type<G>(graph, graph_traits<G>::outputs(graph, node)[0]);
    return made && made->kind != number_kind::floating && made->width != type->width &&
           (made->width < type->width) == (form.meaning == operation::trunc);
  }
  return !form.takes_truths || form.count != 3 || form.meaning == operation::select ||
         have_same_type<G>(graph, inputs[0], inputs[1]) == true;
}

/// Whether a value is the constant that a form has in place of an operand.
template <host G>
bool is_form_constant(const G& graph, const value_t<G>& value, std::int8_t source) {
  const std::optional<number> found = number_in(graph, value);
  if (!found) return false;
  return source == operator_form::zero ? *found == number(found->type()) : *found == -number(found->type(), 1);
}

}  // namespace npufuse::detail
