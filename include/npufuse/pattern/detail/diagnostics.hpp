// The compile-time errors of a pattern, and their messages. C++20 cannot put a name into a static_assert message, so
// the name at fault shows as the template argument of `concerning`, in the compiler's lines beside it.
#pragma once

#include <cstdint>
#include <string_view>

#include <npufuse/pattern/expression.hpp>

namespace npufuse::detail {

enum class pattern_error : std::uint8_t {
  none,
  two_meanings,
  cyclic,
  disconnected,
  unbound,
  uncertain,
  private_name,
  stray_link,
  missing_link,
  stray_list,
  uncertain_list,
  stray_operand,
  operand_mix,
  stray_roots,
  stray_attribute,
  stray_extent,
  mixed_results,
  unbuildable,
  result_count,
  term_in_pattern,
  unfolded,
  not_a_term,
  variable_in_term,
  needs_name,
  needs_op_name,
  needs_type,
  unset,
  set_twice,
  negated_fact,
  comparison_as_number,
  number_as_condition,
  cannot_overflow,
  stray_update,
  stray_output,
  stray_copy,
};

struct diagnostic {
  pattern_error kind = pattern_error::none;
  std::string_view name{};
  int at = 0;  // the part
};

template <fixed_string Name, pattern_error Kind>
struct concerning {
  static_assert(Kind != pattern_error::two_meanings,
                "npufuse: one name stands for two things; rename one, or use the same named part in both places");
  static_assert(Kind != pattern_error::cyclic, "npufuse: a named part refers to itself, so the pattern is cyclic");
  static_assert(Kind != pattern_error::disconnected,
                "npufuse: the roots are disconnected; each must share with another a variable or named part that is "
                "bound in every match, and not only at the far end of a chain");
  static_assert(Kind != pattern_error::unbound, "npufuse: this name is not bound by the pattern");
  static_assert(Kind != pattern_error::uncertain,
                "npufuse: this name is bound in only some alternatives; read it with m.get(name), or write "
                "optional(name) in a replacement");
  static_assert(Kind != pattern_error::private_name, "npufuse: a private name is used outside its scoped()");
  static_assert(Kind != pattern_error::stray_link, "npufuse: link belongs in the wrapper of maybe() or chain()");
  static_assert(Kind != pattern_error::missing_link,
                "npufuse: the wrapper of maybe() or chain() must hold link, in every alternative");
  static_assert(Kind != pattern_error::stray_list,
                "npufuse: a list belongs inside exactly one each() or chain() wrapper");
  static_assert(Kind != pattern_error::uncertain_list,
                "npufuse: a list must be bound every time round, in every alternative, unless it is in optional()");
  static_assert(Kind != pattern_error::stray_operand,
                "npufuse: each() and optional() must be direct operands of an op whose operands keep their order");
  static_assert(Kind != pattern_error::operand_mix, "npufuse: an op takes each() or optional(), but not both");
  static_assert(Kind != pattern_error::stray_roots, "npufuse: roots() must be the outermost part of a pattern");
  static_assert(Kind != pattern_error::stray_attribute,
                "npufuse: an attribute is not an operand; pass it to the op's with()");
  static_assert(Kind != pattern_error::stray_extent,
                "npufuse: the dims of shaped() are numbers, extents or any, and an extent stands nowhere else");
  static_assert(
      Kind != pattern_error::mixed_results,
      "npufuse: the alternatives of a root must all stand for the same result of their node, and not for any_output()");
  static_assert(Kind != pattern_error::unbuildable,
                "npufuse: a replacement is made of single ops, names, output(), roots(), optional(name), each(list) "
                "and scalar(number); for anything else, pass to() a function");
  static_assert(Kind != pattern_error::result_count,
                "npufuse: the replacement has the wrong number of results; it needs one for each root of the pattern");
  static_assert(Kind != pattern_error::term_in_pattern,
                "npufuse: a pattern cannot compute; bind a num or an attribute, and test it in when()");
  static_assert(Kind != pattern_error::unfolded,
                "npufuse: this is computed while matching, so in a replacement it belongs inside fold()");
  static_assert(Kind != pattern_error::not_a_term,
                "npufuse: a term is made of operators, functions, numbers and names, with no op, flag or test");
  static_assert(Kind != pattern_error::variable_in_term,
                "npufuse: a var has no number to compute with; bind a constant with num, or ask known()");
  static_assert(Kind != pattern_error::needs_name, "npufuse: this function takes a name that the pattern binds");
  static_assert(Kind != pattern_error::needs_op_name, "npufuse: after its first operand, this function takes strings");
  static_assert(Kind != pattern_error::needs_type,
                "npufuse: the second operand of a new cast is a type, as in zext(a, type(x))");
  static_assert(Kind != pattern_error::unset, "npufuse: this name is read before its let()");
  static_assert(Kind != pattern_error::set_twice, "npufuse: this name is already taken, so let() cannot set it");
  static_assert(Kind != pattern_error::negated_fact,
                "npufuse: a fact is false when it is not known, so only && and || may stand above it, and never !");
  static_assert(Kind != pattern_error::comparison_as_number,
                "npufuse: a comparison is used as a number; add brackets, as in (x & c) == 0");
  static_assert(Kind != pattern_error::number_as_condition,
                "npufuse: a condition must be true or false; compare the number, as in c != 0");
  static_assert(
      Kind != pattern_error::cannot_overflow,
      "npufuse: overflows_s() and overflows_u() take a sum, difference, product, negation, left shift or quotient");
  static_assert(
      Kind != pattern_error::stray_update,
      "npufuse: update() is the whole replacement of a rule with one root, and takes input<n> = value and attributes");
  static_assert(Kind != pattern_error::stray_output, "npufuse: each_output() belongs inside each()");
  static_assert(Kind != pattern_error::stray_copy,
                "npufuse: attributes_of() stands in a replacement, and takes a named op that every match binds");
  static constexpr bool fine = Kind == pattern_error::none;
};

}  // namespace npufuse::detail
