// Applies an operation to the values of terms: it settles their type, and gives an undefined value where the rule must
// decline.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include <npufuse/match/detail/operator_forms.hpp>
#include <npufuse/match/detail/terms/term_value.hpp>

namespace npufuse::detail {

/// Of an integer with no type, and of a width that a term states. Dividing takes quadratic time.
inline constexpr std::uint32_t most_whole_bits = 8192;

class term_arithmetic {
  using form = term_value::form;
  using place = std::optional<number_type>;

 public:
  explicit term_arithmetic(const integer_rules& rules) : rules_(rules) {}

  /// Why the latest undefined value is so.
  std::string_view problem;

  term_value undefined(std::string_view reason) {
    problem = reason;
    return {};
  }

  /// `wanted` is the type that the result's place demands, if that is known. An operation with one operand gets it
  /// twice.
  term_value apply(operation op, const term_value& a, const term_value& b, const place& wanted) {
    if (!a || !b) return {};
    if (a.is == form::typed || b.is == form::typed) return in_type(op, a, b, (a.is == form::typed ? a : b).held.type());
    if (a.is == form::whole && b.is == form::whole && is_exact(op, a.held, b.held))
      return on_wholes(op, a.held, b.held);
    const bool is_equality = op == operation::eq || op == operation::ne;
    if (is_equality && (a.is == form::data || b.is == form::data || a.is_real() || b.is_real()))
      return term_value::truth((a.as_attribute() == b.as_attribute()) == (op == operation::eq));
    if (a.is_truth() || b.is_truth()) return without_type(in_type(op, a, b, {number_kind::boolean, 1}));
    if (wanted && !is_comparison(op)) return in_type(op, a, b, *wanted);
    if (a.is_real() || b.is_real()) return without_type(in_type(op, a, b, *number_type_of(element_type::float64)));
    return undefined("a term needs a type here, and none of its operands has one");
  }

  /// Whether `a op b` overflows as a signed or an unsigned operation.
  term_value overflow(operation op, const term_value& a, const term_value& b, bool is_signed) {
    if (!a || !b) return {};
    if (a.is != form::typed && b.is != form::typed) return term_value::truth(false);
    const number_type type = (a.is == form::typed ? a : b).held.type();
    const std::optional<number> left = a.as(type);
    const std::optional<number> right = b.as(type);
    if (!left || !right || type.kind == number_kind::floating) return undefined(mixed);
    return term_value::truth(overflows(op == operation::div ? on_kind(op, type.kind) : op, *left, *right, is_signed));
  }

  term_value cast(operation op, const term_value& a, const place& to) {
    if (!a) return {};
    if (!to) return undefined("a cast needs a type; write it as in zext(c, type(x))");
    const std::optional<number> from = a.is == form::typed || a.is_truth() ? a.as_number() : a.as(*to);
    if (!from || from->kind() == number_kind::floating || to->kind == number_kind::floating) return undefined(mixed);
    if (op == operation::trunc ? from->width() < to->width : from->width() > to->width)
      return undefined("a cast goes the wrong way: trunc narrows, and zext and sext widen");
    return term_value::typed(resized(*from, *to, op == operation::sext));
  }

 private:
  static constexpr std::string_view mixed = "a term mixes types, or a number does not fit its type";

  static bool is_unary(operation op) { return facts_of(op).most == 1; }

  static term_value without_type(const term_value& value) {
    if (value.is != form::typed) return value;
    return value.held.kind() == number_kind::boolean ? term_value::truth(!value.held.is_zero())
                                                     : term_value::of(*value.as_literal());
  }

  term_value in_type(operation op, const term_value& a, const term_value& b, number_type type) {
    const std::optional<number> left = a.as(type);
    const std::optional<number> right = b.as(type);
    if (!left || !right) return undefined(mixed);
    const bool is_float = type.kind == number_kind::floating;
    if (op == operation::is_nan) return term_value::truth(left->is_nan());
    if (op == operation::exact_inverse) return term_value::truth(exact_inverse(*left));
    const operation meant = on_kind(op, type.kind);
    if (meant == operation::none) {
      const bool lacks_sign = type.kind == number_kind::signless;
      return undefined(lacks_sign ? sign_needed(op) : "an operator does not apply to the type of its operands");
    }
    if (op == operation::is_pow2) return term_value::truth(is_pow2(*left));
    if (op == operation::is_mask) return term_value::truth(is_mask(*left));
    if (is_comparison(op)) return term_value::truth(compare(meant, *left, *right));
    const std::optional<number> made =
        is_unary(op) ? compute(meant, *left, rules_) : compute(meant, *left, *right, rules_);
    if (!made) return undefined("a term is undefined, as for a division by 0 or a shift by the whole width");
    // Targets differ in what they make of these.
    if (is_float && !is_unary(op) && (made->is_nan() || is_subnormal(*made)))
      return undefined("a term gives a NaN or a subnormal");
    return term_value::typed(made);
  }

  /// Whether the result is the same at any width that holds it.
  static bool is_exact(operation op, const number& a, const number& b) {
    using enum operation;
    if (op == rotl || op == rotr || op == clz || op == is_nan || op == exact_inverse || (op == ctz && a.is_zero()))
      return false;
    const bool reads_bits = sign_of(op) == sign_use::is_unsigned || op == popcount || op >= log2;
    return !reads_bits || (!a.is_negative() && !b.is_negative());
  }

  term_value on_wholes(operation op, const number& a, const number& b) {
    const bool is_shift = op == operation::shl || (op >= operation::shr && op <= operation::lshr);
    const std::optional<std::int64_t> amount = is_shift ? term_value{form::whole, b}.as_int64() : 0;
    if (!amount || *amount < 0 || *amount > most_whole_bits) return undefined("a shift is negative or too large");
    const std::uint32_t width = a.width() + b.width() + static_cast<std::uint32_t>(*amount) + 1;
    if (width > most_whole_bits) return undefined("an integer with no type has at most 8192 bits");
    const number_type wide{number_kind::signed_integer, width};
    if (sign_of(op) != sign_use::none) op = with_sign(op, sign_use::is_signed);
    const term_value made =
        in_type(op, term_value::typed(resized(a, wide, true)), term_value::typed(resized(b, wide, true)), wide);
    return made.is == form::typed ? term_value::whole(made.held) : made;
  }

  integer_rules rules_;
};

}  // namespace npufuse::detail
