// Ops. Each stands for result 0 of a node that has exactly the operands written.
//
//   constexpr auto Sub = nf::op<"Sub">;
//   constexpr auto Mul = nf::commutative<"Mul">;
//   constexpr auto Product = nf::associative<"Mul">;   // Product(a, b, c): any order, any brackets
//   constexpr auto Rectifier = nf::op<"Relu", "Relu6">;
#pragma once

#include <string_view>
#include <type_traits>

#include <npufuse/pattern/constants.hpp>
#include <npufuse/pattern/variables.hpp>

namespace npufuse {

namespace detail {

template <operand_order Order, fixed_string... Names>
struct op_head {
  static constexpr std::string_view names[] = {Names.view()..., {}};
  static constexpr part info = part{.kind = part_kind::op, .order = Order, .ops = names, .op_count = sizeof...(Names)};
};

/// An op that still lacks its operands.
template <head Head, pattern... Attributes>
struct op_maker {
  pack<Attributes...> attributes;

  constexpr auto operator()(auto... operands) const {
    static_assert(Head::info.order != operand_order::associative || sizeof...(operands) >= 2,
                  "npufuse: an associative op needs at least two operands");
    if constexpr (sizeof...(Attributes) == 0) {
      return compose(Head{}, operands...);
    } else {
      return attributes.apply([&](const Attributes&... all) { return compose(Head{}, operands...).with(all...); });
    }
  }

  /// The same op, with these attribute tests, bindings and waivers on every use.
  template <pattern... More>
  constexpr auto with(More... more) const {
    return attributes.apply(
        [&](const Attributes&... all) { return op_maker<Head, Attributes..., More...>{{{all}..., {more}...}}; });
  }
};

/// Whether these are all operators, or the word that stands for all comparisons.
constexpr bool are_operators(const std::string_view* names, int count) {
  for (int i = 0; i < count; ++i) {
    if (names[i] != all_comparisons && operator_named(names[i]) == operation::none) return false;
  }
  return true;
}

template <operand_order Order, fixed_string... Names>
struct op_variable_head {
  static constexpr std::string_view names[] = {Names.view()...};
  static constexpr bool has_operators = are_operators(names, sizeof...(Names));
  static constexpr part info = part{.kind = part_kind::op,
                                    .meaning = has_operators ? operation::variable : operation::none,
                                    .order = has_operators ? operand_order::fixed : Order,
                                    .ops = names,
                                    .op_count = sizeof...(Names)};
};

/// An op variable that still lacks its operands.
template <fixed_string Name, operand_order Order, fixed_string... Names>
struct op_variable_maker {
  using head = op_variable_head<Order, Names...>;
  // The empty key covers all attributes, which a variable over the host's ops keeps when it is rebuilt.
  using name = expression<std::conditional_t<head::has_operators, binder<part_kind::op_variable, Name, operator_key>,
                                             binder<part_kind::op_variable, Name>>>;

  constexpr auto operator()(const auto&... operands) const { return compose(head{}, as_pattern(operands)..., name{}); }
  /// The same with the operands in any order. Operators need not say so.
  constexpr auto commutative() const { return op_variable_maker<Name, operand_order::commutative, Names...>{}; }
};

}  // namespace detail

/// One of the ops or operators named, which it binds: every use must meet the same one, a replacement makes it again,
/// and a term computes it. `"comparisons"` stands for all of those.
template <detail::fixed_string Name, detail::fixed_string First, detail::fixed_string... Others>
inline constexpr detail::op_variable_maker<Name, detail::operand_order::fixed, First, Others...> op_var{};

/// One of the ops named, with its operands in the order written.
template <detail::fixed_string Name, detail::fixed_string... Others>
inline constexpr detail::op_maker<detail::op_head<detail::operand_order::fixed, Name, Others...>> op{};

/// One of the ops named, with its operands in any order.
template <detail::fixed_string Name, detail::fixed_string... Others>
inline constexpr detail::op_maker<detail::op_head<detail::operand_order::commutative, Name, Others...>> commutative{};

/// A tree of two-operand nodes of this op whose leaves are the operands written, in any order and grouping.
template <detail::fixed_string Name>
inline constexpr detail::op_maker<detail::op_head<detail::operand_order::associative, Name>> associative{};

/// Any op, with its operands in the order written.
inline constexpr detail::op_maker<detail::op_head<detail::operand_order::fixed>> any_op{};

/// Result `Index` of the node whose result 0 matches `node`.
template <int Index>
  requires(Index >= 0)
constexpr auto output(auto node) {
  return detail::compose(detail::plain<detail::part_kind::output, "output", Index>{}, node);
}

/// Any result of the node whose result 0 matches `node`. It cannot be a root.
constexpr auto any_output(auto node) {
  return detail::compose(detail::plain<detail::part_kind::output, "any_output", detail::any_index>{}, node);
}

/// Several patterns that share values, matched together. The first one's node is the match's root; a rule replaces
/// the value of each. A later one may be `optional`.
constexpr auto roots(auto first, auto... others) {
  return detail::compose(detail::plain<detail::part_kind::roots, "roots">{}, first, others...);
}

}  // namespace npufuse
