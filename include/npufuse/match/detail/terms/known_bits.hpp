// Computes with bits of which only some are known, for the facts `known` and `known_zero`.
#pragma once

#include <optional>

#include <npufuse/core/detail/arithmetic.hpp>

namespace npufuse::detail {

inline known_bits all_known(const number& value) { return {wrapping::complement(value), value}; }
inline known_bits none_known(number_type type) { return {number(type), number(type)}; }

inline number combined(operation op, const number& a, const number& b) { return *compute(op, a, b); }

inline bool is_fully_known(const known_bits& a) {
  return wrapping::is_all_ones(combined(operation::bit_or, a.zeros, a.ones));
}

/// The operands have one type. Nothing is known of the result of an operation that is not handled here.
inline known_bits known_result(operation op, const known_bits& a, const known_bits& b) {
  using enum operation;
  const auto both = [](const number& left, const number& right) { return combined(bit_and, left, right); };
  const auto either = [](const number& left, const number& right) { return combined(bit_or, left, right); };
  if (op == bit_not) return {a.ones, a.zeros};
  if (op == bit_and) return {either(a.zeros, b.zeros), both(a.ones, b.ones)};
  if (op == bit_or) return {both(a.zeros, b.zeros), either(a.ones, b.ones)};
  if (op == bit_xor) {
    return {either(both(a.zeros, b.zeros), both(a.ones, b.ones)), either(both(a.zeros, b.ones), both(a.ones, b.zeros))};
  }
  if ((op == shl || op == lshr || op == ashr) && is_fully_known(b)) {
    const std::optional<number> may_be_ones = compute(op, wrapping::complement(a.zeros), b.ones);
    if (may_be_ones) return {wrapping::complement(*may_be_ones), *compute(op, a.ones, b.ones)};
  }
  return none_known(a.zeros.type());
}

/// Whether a comparison with a sign in its name, or `==` or `!=`, holds whatever the other bits are.
inline bool is_known_to_hold(operation op, const known_bits& a, const known_bits& b) {
  using enum operation;
  if (op == eq) return is_fully_known(a) && is_fully_known(b) && a.ones == b.ones;
  if (op == ne) return !known_result(bit_xor, a, b).ones.is_zero();
  if (op >= gt) return is_known_to_hold(swapped_comparison(op), b, a);
  number sign(a.zeros.type());
  if (sign_of(op) == sign_use::is_signed) sign.set_bits(sign.width() - 1, 1);
  // An unknown bit counts as 1 for the largest value and as 0 for the least, and a sign bit the other way round.
  const auto unknown_sign = [&](const known_bits& of) {
    return combined(bit_and, sign, wrapping::complement(combined(bit_or, of.zeros, of.ones)));
  };
  return compare(op, combined(bit_xor, wrapping::complement(a.zeros), unknown_sign(a)),
                 combined(bit_or, b.ones, unknown_sign(b)));
}

}  // namespace npufuse::detail
