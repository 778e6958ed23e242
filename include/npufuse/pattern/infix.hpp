// Operators and functions for rules over numbers. One expression has three readings: it is a pattern in `rule`, new
// nodes in `to`, and a term, which is computed while matching, in `fold`, `when` and `let`.
//
//   using namespace nf::infix;
//   nf::rule<"MulToShift">(x * c1).when(is_pow2(c1)).to(x << fold(log2(c1)));
//
// Argument-dependent lookup does not reach this namespace, since users have operators of their own.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <npufuse/core/host_operators.hpp>
#include <npufuse/pattern/attributes.hpp>
#include <npufuse/pattern/ops.hpp>

namespace npufuse {

namespace detail {

template <class T>
concept infix_operand = pattern<T> || std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// One must be a pattern, so that these never apply to plain numbers.
template <class... Ts>
concept infix_operands = (infix_operand<Ts> && ...) && (pattern<Ts> || ...);

/// `attr<"k"> == value` stays the test that it is without these operators.
template <class A, class B>
concept comparable_operands = infix_operands<A, B> && !attribute_and_value<A, B>;

template <class T>
inline constexpr bool is_plain_operand = false;
template <head Head, pattern... Children>
inline constexpr bool is_plain_operand<expression<Head, Children...>> = !Head::info.is_attribute();

template <class T>
constexpr auto as_operand(const T& value) {
  if constexpr (pattern<T>) {
    return as_term(value);
  } else if constexpr (std::same_as<T, element_type>) {
    return as_pattern(static_cast<int>(value));
  } else if constexpr (std::convertible_to<T, double>) {
    return as_pattern(value);
  } else {
    const auto test = test_attribute<"", "">(value);
    return compose(data_constant<decltype(test.head)>{test.head});
  }
}

/// The operands as they are, if they can be, since each further call costs the compiler time for every operator.
template <operation Meaning, class... Ts>
constexpr auto operate(const Ts&... operands) {
  if constexpr ((is_plain_operand<Ts> && ...)) {
    return expression<operation_head<Meaning>, Ts...>{{}, {{operands}...}};
  } else {
    return operate<Meaning>(as_operand(operands)...);
  }
}

template <fixed_string Label, std::copy_constructible Function>
struct call_head {
  static constexpr part info =
      part{.kind = part_kind::op, .meaning = operation::call, .name = Label.view(), .holds_state = true};
  Function function;
};

/// `inverse(o)` or `swapped(o)`, which still lacks its operands.
template <operation Meaning, pattern Name>
struct derived_comparison {
  constexpr auto operator()(const auto& left, const auto& right) const {
    return compose(operation_head<Meaning>{}, as_operand(left), as_operand(right), Name{});
  }
};

template <operation Meaning>
struct ordered_head {
  static constexpr part info =
      part{.kind = part_kind::op, .meaning = Meaning, .name = facts_of(Meaning).name, .number = 1};
};

template <int Index>
struct input_head {
  static constexpr part info = part{.kind = part_kind::input, .name = "input", .number = Index};

  static constexpr auto assigned(const infix_operand auto& value) { return compose(input_head{}, as_pattern(value)); }
};

template <fixed_string Name>
inline constexpr expression<attribute_test<Name, bool>> flag{{true}, {}};

template <literal::form Form>
inline constexpr expression<literal_head> range_end{{literal::of_form(Form)}, {}};

}  // namespace detail

namespace infix {

// Macros, because a function's name cannot be a template argument. They are undefined again below. These are function
// templates, and not objects, so that they overload C's `abs`, `log2`, `select` and `trunc`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names, not expressions
#define NPUFUSE_UNARY(name, meaning)                       \
  template <pattern A>                                     \
  constexpr auto name(const A& a) {                        \
    return detail::operate<detail::operation::meaning>(a); \
  }
#define NPUFUSE_BINARY(name, meaning)                         \
  template <class A, class B>                                 \
    requires detail::infix_operands<A, B>                     \
  constexpr auto name(const A& a, const B& b) {               \
    return detail::operate<detail::operation::meaning>(a, b); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
NPUFUSE_UNARY(operator-, neg)  NPUFUSE_UNARY(operator~, bit_not)  NPUFUSE_UNARY(operator!, logical_not)
NPUFUSE_BINARY(operator+, add)  NPUFUSE_BINARY(operator-, sub)  NPUFUSE_BINARY(operator*, mul)
NPUFUSE_BINARY(operator&, bit_and)  NPUFUSE_BINARY(operator|, bit_or)  NPUFUSE_BINARY(operator^, bit_xor)
NPUFUSE_BINARY(operator&&, logical_and)  NPUFUSE_BINARY(operator||, logical_or)  NPUFUSE_BINARY(operator<<, shl)

// With the type's own sign, which a signless integer lacks; then signed, and unsigned.
NPUFUSE_BINARY(operator/, div)   NPUFUSE_BINARY(sdiv, sdiv)  NPUFUSE_BINARY(udiv, udiv)
NPUFUSE_BINARY(operator%, rem)   NPUFUSE_BINARY(srem, srem)  NPUFUSE_BINARY(urem, urem)
NPUFUSE_BINARY(operator>>, shr)  NPUFUSE_BINARY(ashr, ashr)  NPUFUSE_BINARY(lshr, lshr)
NPUFUSE_BINARY(min, min)         NPUFUSE_BINARY(smin, smin)  NPUFUSE_BINARY(umin, umin)
NPUFUSE_BINARY(max, max)         NPUFUSE_BINARY(smax, smax)  NPUFUSE_BINARY(umax, umax)
NPUFUSE_BINARY(operator<, lt)    NPUFUSE_BINARY(slt, slt)    NPUFUSE_BINARY(ult, ult)
NPUFUSE_BINARY(operator<=, le)   NPUFUSE_BINARY(sle, sle)    NPUFUSE_BINARY(ule, ule)
NPUFUSE_BINARY(operator>, gt)    NPUFUSE_BINARY(sgt, sgt)    NPUFUSE_BINARY(ugt, ugt)
NPUFUSE_BINARY(operator>=, ge)   NPUFUSE_BINARY(sge, sge)    NPUFUSE_BINARY(uge, uge)

NPUFUSE_BINARY(rotl, rotl)  NPUFUSE_BINARY(rotr, rotr)
NPUFUSE_UNARY(abs, abs)  NPUFUSE_UNARY(popcount, popcount)  NPUFUSE_UNARY(ctz, ctz)  NPUFUSE_UNARY(clz, clz)

// A cast takes its type from its place, or from a second operand `type(x)`.
NPUFUSE_UNARY(zext, zext)   NPUFUSE_UNARY(sext, sext)   NPUFUSE_UNARY(trunc, trunc)
NPUFUSE_BINARY(zext, zext)  NPUFUSE_BINARY(sext, sext)  NPUFUSE_BINARY(trunc, trunc)

// Only in terms: of numbers, of names, facts, and of lists of integers.
NPUFUSE_UNARY(log2, log2)  NPUFUSE_UNARY(is_pow2, is_pow2)  NPUFUSE_UNARY(is_mask, is_mask)
NPUFUSE_UNARY(is_nan, is_nan)  NPUFUSE_UNARY(exact_inverse, exact_inverse)
NPUFUSE_UNARY(overflows_s, overflows_s)  NPUFUSE_UNARY(overflows_u, overflows_u)
NPUFUSE_UNARY(width, width)  NPUFUSE_UNARY(type, type)  NPUFUSE_UNARY(rank, rank)  NPUFUSE_UNARY(shape, shape)
NPUFUSE_UNARY(values, values)  NPUFUSE_UNARY(is_constant, is_constant)  NPUFUSE_UNARY(has, has)
NPUFUSE_UNARY(known, known)  NPUFUSE_UNARY(known_zero, known_zero)  NPUFUSE_UNARY(never_poison, never_poison)
NPUFUSE_UNARY(length, length)  NPUFUSE_UNARY(range, range)  NPUFUSE_BINARY(join, join)  NPUFUSE_BINARY(gather, gather)

/// In a replacement: a new constant with the term's value.
NPUFUSE_UNARY(fold, fold)

#undef NPUFUSE_UNARY
#undef NPUFUSE_BINARY

    // clang-format on

    // Each `!=` has just the constraint of an `==`. Otherwise C++20 would rewrite it as that one, and then ask for a
    // bool.
    template <class A, class B>
  requires detail::comparable_operands<A, B>
constexpr auto operator==(A a, B b) {
  return detail::operate<detail::operation::eq>(a, b);
}
template <class A, class B>
  requires detail::comparable_operands<A, B>
constexpr auto operator!=(A a, B b) {
  return detail::operate<detail::operation::ne>(a, b);
}
template <class A, class B>
  requires detail::attribute_and_value<A, B>
constexpr auto operator!=(A a, B b) {
  return detail::operate<detail::operation::ne>(a, b);
}

template <class A, class B, class C>
  requires detail::infix_operands<A, B, C>
constexpr auto select(const A& condition, const B& if_true, const C& if_false) {
  return detail::operate<detail::operation::select>(condition, if_true, if_false);
}

/// In a pattern: the operator with its operands only in the order written, as a rule that exchanges them needs.
template <detail::operation Meaning, pattern... Children>
constexpr auto ordered(const detail::expression<detail::operation_head<Meaning>, Children...>& op) {
  return detail::expression<detail::ordered_head<Meaning>, Children...>{{}, op.children};
}

/// In a term: whether each node that reads the value is in the match, or has one of these ops.
template <pattern Name, std::size_t... Sizes>
constexpr auto only_read_here(const Name& name, const char (&... ops)[Sizes]) {
  return detail::operate<detail::operation::only_read_here>(name, ops...);
}
/// In a term: whether the value, or each one of a list, is a result of one of these ops.
template <pattern Name, std::size_t... Sizes>
  requires(sizeof...(Sizes) > 0)
constexpr auto made_by(const Name& name, const char (&... ops)[Sizes]) {
  return detail::operate<detail::operation::made_by>(name, ops...);
}
/// In a term: whether the value, or each one of a list, is a result of none of these ops.
template <pattern Name, std::size_t... Sizes>
  requires(sizeof...(Sizes) > 0)
constexpr auto not_made_by(const Name& name, const char (&... ops)[Sizes]) {
  return detail::operate<detail::operation::not_made_by>(name, ops...);
}

/// A list of integers, in a term.
constexpr auto list_of(const detail::infix_operand auto&... items) {
  return detail::operate<detail::operation::list_of>(items...);
}

/// In a term: what `function` returns for these arguments. A `var` or named part is passed as the host's value, a
/// condition as a `bool`, an attribute or list as an `attribute`, and any other term as a `number`. It returns a bool,
/// a number or an attribute, or one of those in a `std::optional` that is empty to decline.
template <detail::fixed_string Label, std::copy_constructible Function>
constexpr auto call(Function function, const detail::infix_operand auto&... arguments) {
  return detail::compose(detail::call_head<Label, Function>{function}, detail::as_operand(arguments)...);
}

/// The opposite of the comparison that an op variable holds, as in `inverse(o)(x, y)`.
template <detail::fixed_string Name, detail::operand_order Order, detail::fixed_string... Names>
constexpr auto inverse(detail::op_variable_maker<Name, Order, Names...> variable) {
  return detail::derived_comparison<detail::operation::inverse, typename decltype(variable)::name>{};
}
/// The comparison that gives the same with its operands exchanged.
template <detail::fixed_string Name, detail::operand_order Order, detail::fixed_string... Names>
constexpr auto swapped(detail::op_variable_maker<Name, Order, Names...> variable) {
  return detail::derived_comparison<detail::operation::swapped, typename decltype(variable)::name>{};
}

/// A number as an operand of a named op, or where it needs `.or_poison()`. Beside an operator it can stand by itself.
template <class Number>
  requires std::is_arithmetic_v<Number>
constexpr auto literal(Number value) {
  return detail::as_pattern(value);
}

inline constexpr auto signed_min = detail::range_end<detail::literal::form::signed_min>;
inline constexpr auto signed_max = detail::range_end<detail::literal::form::signed_max>;
inline constexpr auto unsigned_max = detail::range_end<detail::literal::form::unsigned_max>;

/// For a rule's `update`, as in `input<1> = n`.
template <int Index>
  requires(Index >= 0)
inline constexpr detail::expression<detail::input_head<Index>> input{};

// Flags. `.with(nsw)` tests or sets one, and `.with(nsw = term)` sets it if the term holds.
inline constexpr auto nsw = detail::flag<"nsw">;
inline constexpr auto nuw = detail::flag<"nuw">;
inline constexpr auto exact = detail::flag<"exact">;
inline constexpr auto disjoint = detail::flag<"disjoint">;
inline constexpr auto nneg = detail::flag<"nneg">;
inline constexpr auto nnan = detail::flag<"nnan">;
inline constexpr auto ninf = detail::flag<"ninf">;
inline constexpr auto nsz = detail::flag<"nsz">;
inline constexpr auto arcp = detail::flag<"arcp">;
inline constexpr auto contract = detail::flag<"contract">;
inline constexpr auto afn = detail::flag<"afn">;
inline constexpr auto reassoc = detail::flag<"reassoc">;

}  // namespace infix

}  // namespace npufuse
