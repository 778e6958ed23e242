// What each operation computes on exact numbers. Terms are folded by it, and rules are tested by it.
//
//   const number_type i8{number_kind::signless, 8};
//   compute(operation::add, number(i8, 200), number(i8, 100));   // 44
//   compute(operation::udiv, number(i8, 1), number(i8, 0));      // empty: undefined
//
// Two operands have one type. On integers an operation names its own sign, as `on_kind` makes it do.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include <npufuse/core/detail/float_arithmetic.hpp>
#include <npufuse/core/detail/integer_arithmetic.hpp>
#include <npufuse/core/detail/operation.hpp>
#include <npufuse/core/host_operators.hpp>
#include <npufuse/core/number.hpp>

namespace npufuse::detail {

/// Of the bits as an unsigned number, so the most negative number is one.
inline bool is_pow2(const number& a) { return wrapping::popcount(a) == 1; }

/// Whether one or more low bits are set, and no other.
inline bool is_mask(const number& a) {
  return wrapping::popcount(a) != 0 && wrapping::popcount(a) == wrapping::active_bits(a);
}

inline bool is_subnormal(const number& a) {
  return a.kind() == number_kind::floating && soft_float::stored_exponent(a) == 0 && !a.is_zero();
}

/// Whether a float and its reciprocal are both normal powers of two, of either sign.
inline bool exact_inverse(const number& a) {
  return a.kind() == number_kind::floating && wrapping::trailing_zeros(a) >= a.type().fraction_bits() &&
         soft_float::stored_exponent(a) != 0 && soft_float::stored_exponent(a) < 2 * a.type().exponent_bias();
}

/// Drops high bits, or adds zeros or copies of the top bit.
inline number resized(const number& a, number_type to, bool extends_sign) {
  number made(to);
  for (std::uint32_t i = 0; i < a.word_count(); ++i) made.set_bits(64 * i, a.word(i));
  return extends_sign && wrapping::top_bit(a) ? wrapping::with_ones_from(made, a.width()) : made;
}

/// Of floats, only `ne` holds for a NaN.
inline bool compare(operation op, const number& a, const number& b) {
  using enum operation;
  std::strong_ordering order = std::strong_ordering::equal;
  if (a.kind() != number_kind::floating) {
    order = wrapping::order(
        a, b, sign_of(on_kind(op, a.kind())) == sign_use::is_signed || sign_of(op) == sign_use::is_signed);
  } else if (a.is_nan() || b.is_nan()) {
    return op == ne;
  } else if (!a.is_zero() || !b.is_zero()) {
    order = soft_float::order(a, b);
  }
  if (op == eq || op == ne) return std::is_eq(order) == (op == eq);
  const operation plain = with_sign(op, sign_use::of_type);
  if (std::is_eq(order)) return plain == le || plain == ge;
  return std::is_lt(order) == (plain == lt || plain == le);
}

/// Whether the exact result of `add`, `sub`, `mul`, `shl` or `sdiv` lies outside the signed or the unsigned range. That
/// is what breaks LLVM's `nsw` and `nuw`. A shift by the width or more overflows.
inline bool overflows(operation op, const number& a, const number& b, bool is_signed) {
  using namespace wrapping;
  switch (op) {
    case operation::add:
      if (!is_signed) return std::is_lt(order(add(a, b), a, false));
      return top_bit(a) == top_bit(b) && top_bit(add(a, b)) != top_bit(a);
    case operation::sub:
      if (!is_signed) return std::is_lt(order(a, b, false));
      return top_bit(a) != top_bit(b) && top_bit(subtract(a, b)) != top_bit(a);
    case operation::mul:
      if (b.is_zero()) return false;
      if (!is_signed) return divide_unsigned(multiply(a, b), b).quotient != a;
      return (is_signed_min(a) && is_all_ones(b)) || divide_signed(multiply(a, b), b, false).quotient != a;
    case operation::shl: {
      const std::uint32_t amount = shift_amount(b);
      return amount == a.width() || shift_right(shift_left(a, amount), amount, is_signed) != a;
    }
    case operation::sdiv:
      return is_signed && is_signed_min(a) && is_all_ones(b);
    default:
      return false;
  }
}

inline bool excludes_overflow(const integer_rules& rules, number_type type) {
  return type.kind == number_kind::signed_integer && rules.no_signed_overflow_from != 0 &&
         type.width >= rules.no_signed_overflow_from;
}

/// Empty if the result is undefined, or the operation does not apply. The result has the operand's type.
inline std::optional<number> compute(operation op, const number& a, const integer_rules& rules = {}) {
  using enum operation;
  if (op == abs && !a.is_negative()) return a;
  if (op == neg || op == abs) {
    if (excludes_overflow(rules, a.type()) && wrapping::is_signed_min(a)) return std::nullopt;
    return -a;
  }
  if (a.kind() == number_kind::floating || (op == log2 && a.is_zero())) return std::nullopt;
  switch (op) {
    case bit_not:
      return wrapping::complement(a);
    case popcount:
      return number(a.type(), wrapping::popcount(a));
    case ctz:
      return number(a.type(), wrapping::trailing_zeros(a));
    case clz:
      return number(a.type(), a.width() - wrapping::active_bits(a));
    case log2:
      return number(a.type(), wrapping::active_bits(a) - 1);
    default:
      return std::nullopt;
  }
}

inline std::optional<number> compute_on_floats(operation op, const number& a, const number& b) {
  using enum operation;
  const bool applies = op == add || op == sub || op == mul || op == div || op == rem || op == min || op == max;
  if (!applies || !soft_float::is_supported(a.type())) return std::nullopt;
  if (a.is_nan() || b.is_nan()) return soft_float::quiet_nan(a.type());
  switch (op) {
    case add:
      return soft_float::add(a, b);
    case sub:
      return soft_float::add(a, -b);
    case mul:
      return soft_float::multiply(a, b);
    case div:
      return soft_float::divide(a, b);
    case rem:
      return soft_float::remainder(a, b);
    default:
      return std::is_lt(soft_float::order(a, b)) == (op == min) ? a : b;
  }
}

/// A host that can divide by zero has no undefined division at all, so there MIN / -1 is an overflow like any other.
inline std::optional<number> compute_division(operation op, const number& a, const number& b,
                                              const integer_rules& rules) {
  const bool is_signed = sign_of(op) == sign_use::is_signed;
  if (!rules.divides_by_zero && (b.is_zero() || overflows(operation::sdiv, a, b, is_signed))) return std::nullopt;
  if (b.is_zero()) return b;
  const wrapping::division made =
      is_signed ? wrapping::divide_signed(a, b, rules.is_euclidean) : wrapping::divide_unsigned(a, b);
  return op == operation::sdiv || op == operation::udiv ? made.quotient : made.remainder;
}

/// Empty if the result is undefined, or the operation does not apply. Integers wrap, and floats are rounded to their
/// own format. Of floats, `min` and `max` are IEEE 754's minimum and maximum: a NaN spreads, and -0.0 is less than 0.0.
inline std::optional<number> compute(operation op, const number& a, const number& b, const integer_rules& rules = {}) {
  using enum operation;
  using wrapping::bitwise;
  if (a.kind() == number_kind::floating) return compute_on_floats(op, a, b);
  if (excludes_overflow(rules, a.type()) && overflows(op, a, b, true)) return std::nullopt;
  switch (op) {
    case add:
      return wrapping::add(a, b);
    case sub:
      return wrapping::subtract(a, b);
    case mul:
      return wrapping::multiply(a, b);
    case bit_and:
      return wrapping::combine(bitwise::both, a, b);
    case bit_or:
      return wrapping::combine(bitwise::either, a, b);
    case bit_xor:
      return wrapping::combine(bitwise::one, a, b);
    case shl:
    case ashr:
    case lshr: {
      const std::uint32_t amount = wrapping::shift_amount(b);
      if (amount == a.width()) return std::nullopt;
      return op == shl ? wrapping::shift_left(a, amount) : wrapping::shift_right(a, amount, op == ashr);
    }
    case rotl:
    case rotr:
      return wrapping::rotate(a, b, op == rotl);
    case sdiv:
    case udiv:
    case srem:
    case urem:
      return compute_division(op, a, b, rules);
    case smin:
    case umin:
      return std::is_lt(wrapping::order(a, b, op == smin)) ? a : b;
    case smax:
    case umax:
      return std::is_gt(wrapping::order(a, b, op == smax)) ? a : b;
    default:
      return std::nullopt;
  }
}

}  // namespace npufuse::detail
