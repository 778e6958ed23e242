// What one operator gives, when that is defined, and when one of its flags is broken, as steps of a formula.
#pragma once

#include <string_view>

#include <npufuse/prove/detail/formula.hpp>

namespace npufuse::detail::proving {

/// `bits` mean something only where `defined` holds.
struct partial {
  step_id bits = formula::no;
  step_id defined = formula::yes;
};

constexpr bool is_integer_division(operation op) {
  return op == operation::sdiv || op == operation::udiv || op == operation::srem || op == operation::urem;
}

inline partial encode_division(formula& f, operation op, step_id a, step_id b, const integer_rules& rules) {
  using enum operation;
  const bool is_signed = sign_of(op) == sign_use::is_signed;
  const step_id zero = f.zero_like(a);
  step_id bits = f.apply(op, a, b);
  if (is_signed && rules.is_euclidean) {
    const step_id one = f.constant(number(f.type_of(a), 1));
    const step_id by = op == sdiv ? f.apply(neg, one) : b;
    const step_id moved = f.select(f.apply(slt, b, zero), f.apply(sub, bits, by), f.apply(add, bits, by));
    bits = f.select(f.apply(slt, f.apply(srem, a, b), zero), moved, bits);
  }
  if (rules.divides_by_zero) return {f.select(f.is_zero(b), zero, bits)};
  return {bits, f.negate(f.either(f.is_zero(b), is_signed ? f.overflow(sdiv, a, b, true) : formula::no))};
}

/// The same as `compute`, for the operands' `type`. An operator with one operand ignores `b`.
inline partial encode_operator(formula& f, operation op, number_type own, step_id a, step_id b,
                               const integer_rules& rules) {
  using enum operation;
  const bool is_unsigned = own.kind == number_kind::unsigned_integer || own.kind == number_kind::boolean;
  if (op == abs && is_unsigned) return {a};
  partial made = is_integer_division(op) ? encode_division(f, op, a, b, rules)
                                         : partial{facts_of(op).most == 1 ? f.apply(op, a) : f.apply(op, a, b)};
  if (op == log2) made.defined = f.negate(f.is_zero(a));
  if (op == shl || op == ashr || op == lshr) made.defined = f.apply(ult, b, f.constant(number(own, own.width)));
  if (excludes_overflow(rules, own)) {
    const step_id wraps =
        op == neg || op == abs ? f.overflow(sub, f.zero_like(a), a, true) : f.overflow(op, a, b, true);
    made.defined = f.both(made.defined, f.negate(wraps));
  }
  return made;
}

/// Whether the promise `flag` is broken by an operator that gives `result`. A flag that the operator cannot have is
/// never broken.
inline step_id breaks(formula& f, std::string_view flag, operation op, step_id a, step_id b, step_id result) {
  using enum operation;
  const number_type own = f.type_of(a);
  if (own.kind == number_kind::floating) {
    const auto is_excluded = [&](step_id value) {
      if (f.type_of(value) != own || (flag != "nnan" && flag != "ninf")) return formula::no;
      return flag == "nnan" ? f.is_nan(value) : f.apply(eq, f.apply(abs, value), f.constant(soft_float::infinity(own)));
    };
    return op == select ? is_excluded(result) : f.either(is_excluded(result), f.either(is_excluded(a), is_excluded(b)));
  }
  const step_id zero = f.zero_like(a);
  if (flag == "nsw" || flag == "nuw") {
    if (op == trunc) return f.apply(ne, a, f.cast(flag == "nsw" ? sext : zext, result, own));
    if (op == neg) return f.overflow(sub, zero, a, flag == "nsw");
    return op == sdiv ? formula::no : f.overflow(op, a, b, flag == "nsw");
  }
  if (flag == "exact" && (op == ashr || op == lshr)) return f.apply(ne, a, f.apply(shl, result, b));
  if (flag == "exact" && (op == sdiv || op == udiv)) return f.apply(ne, zero, f.apply(op == sdiv ? srem : urem, a, b));
  if (flag == "disjoint" && op == bit_or) return f.apply(ne, zero, f.apply(bit_and, a, b));
  if (flag == "nneg" && op == zext) return f.apply(slt, a, zero);
  if (flag == "samesign" && is_comparison(op)) return f.apply(slt, f.apply(bit_xor, a, b), zero);
  return formula::no;
}

}  // namespace npufuse::detail::proving
