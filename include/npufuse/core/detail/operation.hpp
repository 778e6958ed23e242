// The operators and functions of infix rules, and what is known of each. An operation names a meaning: a host spells it
// as an op of its own, a term computes it, and the prover states it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

#include <npufuse/core/number.hpp>

namespace npufuse::detail {

/// The flags whose op gives poison if they are broken.
inline constexpr std::string_view promise_flags[] = {"nsw",  "nuw",      "exact", "disjoint",
                                                     "nneg", "samesign", "nnan",  "ninf"};

enum class operation : std::uint8_t {
  none,
  // These stand for nodes in a pattern or replacement, and are computed in a term.
  add,
  sub,
  mul,
  neg,
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shl,
  rotl,
  rotr,
  abs,
  popcount,
  ctz,
  clz,
  zext,
  sext,
  trunc,
  select,
  logical_not,
  logical_and,
  logical_or,
  // In threes: with the type's own sign, signed, and unsigned.
  div,
  sdiv,
  udiv,
  rem,
  srem,
  urem,
  shr,
  ashr,
  lshr,
  min,
  smin,
  umin,
  max,
  smax,
  umax,
  lt,
  slt,
  ult,
  le,
  sle,
  ule,
  gt,
  sgt,
  ugt,
  ge,
  sge,
  uge,
  eq,
  ne,
  // The op that an op variable holds, or a comparison that is derived from it.
  variable,
  inverse,
  swapped,
  // Only in terms: of numbers.
  log2,
  is_pow2,
  is_mask,
  is_nan,
  exact_inverse,
  overflows_s,
  overflows_u,
  // Of a name.
  width,
  type,
  rank,
  shape,
  values,
  is_constant,
  has,
  // Of a name, and any number of names of ops.
  only_read_here,
  made_by,
  not_made_by,
  // Facts, which a host may know.
  never_poison,
  known,
  known_zero,
  // Of lists of integers.
  list_of,
  length,
  range,
  join,
  gather,
  // A C++ function, and a term in a replacement.
  call,
  fold,
};

inline constexpr int any_operand_count = 1 << 16;

struct operation_facts {
  /// As it is written, and as a host's table lists it. Unary minus is "neg".
  std::string_view name;
  int fewest = 2;
  int most = 2;
  /// C's, for an operator that stands between its operands: the higher, the tighter. 0 for any other.
  int precedence = 0;
  bool commutes = false;
  /// Whether it applies to floats, besides integers.
  bool takes_floats = false;
};

// clang-format off
inline constexpr operation_facts operations[] = {
    {"", 0, 0},
    {"+", 2, 2, 9, true, true}, {"-", 2, 2, 9, false, true}, {"*", 2, 2, 10, true, true}, {"neg", 1, 1, 0, false, true},
    {"&", 2, 2, 5, true}, {"|", 2, 2, 3, true}, {"^", 2, 2, 4, true}, {"~", 1, 1},
    {"<<", 2, 2, 8}, {"rotl"}, {"rotr"},
    {"abs", 1, 1, 0, false, true}, {"popcount", 1, 1}, {"ctz", 1, 1}, {"clz", 1, 1},
    {"zext", 1, 2}, {"sext", 1, 2}, {"trunc", 1, 2},
    {"select", 3, 3, 0, false, true}, {"!", 1, 1}, {"&&", 2, 2, 2}, {"||", 2, 2, 1},
    {"/", 2, 2, 10, false, true}, {"sdiv"}, {"udiv"},
    {"%", 2, 2, 10, false, true}, {"srem"}, {"urem"},
    {">>", 2, 2, 8}, {"ashr"}, {"lshr"},
    {"min", 2, 2, 0, true, true}, {"smin", 2, 2, 0, true}, {"umin", 2, 2, 0, true},
    {"max", 2, 2, 0, true, true}, {"smax", 2, 2, 0, true}, {"umax", 2, 2, 0, true},
    {"<", 2, 2, 7, false, true}, {"slt"}, {"ult"},
    {"<=", 2, 2, 7, false, true}, {"sle"}, {"ule"},
    {">", 2, 2, 7, false, true}, {"sgt"}, {"ugt"},
    {">=", 2, 2, 7, false, true}, {"sge"}, {"uge"},
    {"==", 2, 2, 6, true, true}, {"!=", 2, 2, 6, true, true},
    {"op_var", 0, any_operand_count}, {"inverse"}, {"swapped"},
    {"log2", 1, 1}, {"is_pow2", 1, 1}, {"is_mask", 1, 1}, {"is_nan", 1, 1}, {"exact_inverse", 1, 1},
    {"overflows_s", 1, 1}, {"overflows_u", 1, 1},
    {"width", 1, 1}, {"type", 1, 1}, {"rank", 1, 1}, {"shape", 1, 1}, {"values", 1, 1}, {"is_constant", 1, 1},
    {"has", 1, 1},
    {"only_read_here", 1, any_operand_count}, {"made_by", 2, any_operand_count}, {"not_made_by", 2, any_operand_count},
    {"never_poison", 1, 1}, {"known", 1, 1}, {"known_zero", 1, 1},
    {"list_of", 0, any_operand_count}, {"length", 1, 1}, {"range", 1, 1}, {"join"}, {"gather"},
    {"call", 0, any_operand_count}, {"fold", 1, 1},
};
// clang-format on
static_assert(std::size(operations) == static_cast<std::size_t>(operation::fold) + 1);

constexpr const operation_facts& facts_of(operation op) { return operations[static_cast<std::size_t>(op)]; }

/// Whether a host can spell it as an op.
constexpr bool is_operator(operation op) { return op != operation::none && op <= operation::ne; }
constexpr bool is_term_only(operation op) { return op >= operation::log2; }
constexpr bool is_comparison(operation op) { return op >= operation::lt && op <= operation::ne; }
constexpr bool is_cast(operation op) { return op >= operation::zext && op <= operation::trunc; }
constexpr bool is_logical(operation op) { return op >= operation::logical_not && op <= operation::logical_or; }
constexpr bool reads_op_variable(operation op) { return op >= operation::variable && op <= operation::swapped; }
/// Whether its operand is a name, whose value need not be a number.
constexpr bool inspects_name(operation op) { return op >= operation::width && op <= operation::never_poison; }
constexpr bool takes_op_names(operation op) { return op >= operation::only_read_here && op <= operation::not_made_by; }
constexpr bool is_fact(operation op) { return op >= operation::never_poison && op <= operation::known_zero; }

/// `none` if no operator has the name.
constexpr operation operator_named(std::string_view name) {
  for (auto op = operation::add; is_operator(op); op = static_cast<operation>(static_cast<int>(op) + 1)) {
    if (facts_of(op).name == name) return op;
  }
  return operation::none;
}

enum class sign_use : std::int8_t { none = -1, of_type, is_signed, is_unsigned };

constexpr sign_use sign_of(operation op) {
  if (op < operation::div || op > operation::uge) return sign_use::none;
  return static_cast<sign_use>((static_cast<int>(op) - static_cast<int>(operation::div)) % 3);
}

/// The same operation with another use of the sign. It must have one.
constexpr operation with_sign(operation op, sign_use sign) {
  return static_cast<operation>(static_cast<int>(op) - static_cast<int>(sign_of(op)) + static_cast<int>(sign));
}

/// What an operator does to operands of one kind: `/` is `sdiv` on signed integers, and stays `/` on floats. `none` if
/// it does not apply to them, as neither `/` does to signless integers nor `sdiv` to unsigned ones.
constexpr operation on_kind(operation op, number_kind kind) {
  if (kind == number_kind::floating) return facts_of(op).takes_floats ? op : operation::none;
  const sign_use sign = sign_of(op);
  if (sign == sign_use::none) return op;
  if (kind == number_kind::signless) return sign == sign_use::of_type ? operation::none : op;
  const sign_use own = kind == number_kind::signed_integer ? sign_use::is_signed : sign_use::is_unsigned;
  return sign == sign_use::of_type || sign == own ? with_sign(op, own) : operation::none;
}

/// The comparison that gives the same with its operands exchanged; `none` for any other operation.
constexpr operation swapped_comparison(operation op) {
  if (!is_comparison(op)) return operation::none;
  if (op >= operation::eq) return op;
  return static_cast<operation>(static_cast<int>(op) + (op < operation::gt ? 6 : -6));
}

/// The comparison that gives the opposite; `none` if there is none. Of floats, `<` and `>=` are both false for a NaN.
constexpr operation inverse_comparison(operation op, number_kind kind) {
  using enum operation;
  if (op == eq || op == ne) return op == eq ? ne : eq;
  if (!is_comparison(op) || kind == number_kind::floating) return none;
  const operation plain = with_sign(op, sign_use::of_type);
  return with_sign(plain == lt ? ge : plain == le ? gt : plain == gt ? le : lt, sign_of(op));
}

}  // namespace npufuse::detail
