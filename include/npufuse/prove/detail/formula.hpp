// A formula over bit vectors and floats, in which every step has a value. Poison and undefined behaviour are steps of
// one bit in it. The tester evaluates a formula and the prover prints it, so both ask the same question.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include <npufuse/core/detail/arithmetic.hpp>

namespace npufuse::detail::proving {

/// An index into a formula's steps.
using step_id = std::size_t;

inline constexpr number_type bool_type{number_kind::signless, 1};

enum class step_kind : std::uint8_t {
  input,
  constant,
  apply,  // its operation
  // The rest give one bit.
  overflows_signed,
  overflows_unsigned,
  is_subnormal,
  is_same,  // equal bits, or two NaNs
};

struct formula_step {
  step_kind kind = step_kind::input;
  operation op = operation::none;
  std::array<step_id, 3> operands{};
  std::size_t operand_count = 0;
  /// Gives the step's type, in which an integer is signless. For a constant, also its value.
  number value;

  friend bool operator==(const formula_step&, const formula_step&) = default;
};

/// Where `compute` has no result, this gives any value: a formula must not depend on it there.
inline number evaluate(const formula_step& step, const number& a, const number& b, const number& c) {
  const auto truth = [](bool holds) { return number(bool_type, holds ? 1 : 0); };
  if (step.kind == step_kind::is_subnormal) return truth(is_subnormal(a));
  if (step.kind == step_kind::is_same) return truth(a == b || (a.is_nan() && b.is_nan()));
  if (step.kind != step_kind::apply) return truth(overflows(step.op, a, b, step.kind == step_kind::overflows_signed));
  if (step.op == operation::select) return a.is_zero() ? c : b;
  if (step.op == operation::exact_inverse) return truth(exact_inverse(a));
  if (is_comparison(step.op)) return truth(compare(step.op, a, b));
  if (is_cast(step.op)) return resized(a, step.value.type(), step.op == operation::sext);
  // With these rules MIN / -1 wraps, as it does in SMT-LIB.
  const integer_rules total{.divides_by_zero = true};
  return (step.operand_count == 1 ? compute(step.op, a) : compute(step.op, a, b, total)).value_or(step.value);
}

/// Equal steps are made once, and steps on constants are folded.
class formula {
 public:
  static constexpr step_id no = 0;
  static constexpr step_id yes = 1;

  formula() { constant(number(bool_type, 0)), constant(number(bool_type, 1)); }

  std::size_t size() const { return steps_.size(); }
  const formula_step& operator[](step_id id) const { return steps_[id]; }
  number_type type_of(step_id id) const { return steps_[id].value.type(); }
  bool is_constant(step_id id) const { return steps_[id].kind == step_kind::constant; }

  step_id input(number_type type) {
    steps_.push_back({.value = number(plain(type))});
    return steps_.size() - 1;
  }
  step_id constant(const number& value) {
    return add({.kind = step_kind::constant, .value = resized(value, plain(value.type()), false)});
  }
  step_id zero_like(step_id other) { return constant(number(type_of(other))); }

  step_id apply(operation op, step_id a) {
    return make(step_kind::apply, op, {a}, op == operation::exact_inverse ? bool_type : type_of(a));
  }
  step_id apply(operation op, step_id a, step_id b) {
    return make(step_kind::apply, op, {a, b}, is_comparison(op) ? bool_type : type_of(a));
  }
  step_id cast(operation op, step_id a, number_type to) {
    return to.width == type_of(a).width ? a : make(step_kind::apply, op, {a}, plain(to));
  }
  step_id select(step_id condition, step_id a, step_id b) {
    if (is_constant(condition) || a == b) return condition == no ? b : a;
    return make(step_kind::apply, operation::select, {condition, a, b}, type_of(a));
  }
  /// As `overflows`.
  step_id overflow(operation op, step_id a, step_id b, bool is_signed) {
    if (op == operation::sdiv && is_signed) {
      return both(same(a, constant(wrapping::signed_min(type_of(a)))),
                  same(b, constant(wrapping::all_ones(type_of(a)))));
    }
    if (op != operation::add && op != operation::sub && op != operation::mul && op != operation::shl) return no;
    return make(is_signed ? step_kind::overflows_signed : step_kind::overflows_unsigned, op, {a, b}, bool_type);
  }
  step_id subnormal(step_id a) { return make(step_kind::is_subnormal, operation::none, {a}, bool_type); }
  step_id same(step_id a, step_id b) {
    return a == b ? yes : make(step_kind::is_same, operation::none, {a, b}, bool_type);
  }
  step_id is_zero(step_id a) { return apply(operation::eq, a, zero_like(a)); }
  step_id is_nan(step_id a) { return apply(operation::ne, a, a); }

  step_id negate(step_id a) { return apply(operation::bit_not, a); }
  step_id both(step_id a, step_id b) {
    if (a == no || b == no) return no;
    return a == yes || a == b ? b : b == yes ? a : apply(operation::bit_and, a, b);
  }
  step_id either(step_id a, step_id b) {
    if (a == yes || b == yes) return yes;
    return a == no || a == b ? b : b == no ? a : apply(operation::bit_or, a, b);
  }

  /// The steps that these depend on, themselves included, in order.
  std::vector<step_id> needed_by(std::span<const step_id> goals) const {
    std::vector<char> is_needed(size());
    for (const step_id goal : goals) is_needed[goal] = 1;
    for (step_id id = size(); id-- > 0;) {
      for (std::size_t i = 0; is_needed[id] != 0 && i < steps_[id].operand_count; ++i)
        is_needed[steps_[id].operands[i]] = 1;
    }
    std::vector<step_id> needed;
    for (step_id id = 0; id < size(); ++id) {
      if (is_needed[id] != 0) needed.push_back(id);
    }
    return needed;
  }

  /// A value for each step. Those of the constants are right.
  std::vector<number> initial_values() const {
    std::vector<number> values;
    for (const formula_step& step : steps_) values.push_back(step.value);
    return values;
  }
  /// Brings these steps' values up to date with the inputs'.
  void run(std::span<const step_id> steps, std::span<number> values) const {
    for (const step_id id : steps) {
      const formula_step& step = steps_[id];
      if (step.operand_count == 0) continue;
      values[id] = evaluate(step, values[step.operands[0]], values[step.operands[1]], values[step.operands[2]]);
    }
  }

 private:
  static number_type plain(number_type type) {
    return type.kind == number_kind::floating ? type : number_type{number_kind::signless, type.width};
  }

  step_id make(step_kind kind, operation op, std::initializer_list<step_id> operands, number_type type) {
    formula_step step{.kind = kind, .op = op, .value = number(type)};
    bool is_known = true;
    for (const step_id operand : operands) {
      step.operands[step.operand_count++] = operand;
      is_known = is_known && is_constant(operand);
    }
    const auto value = [&](std::size_t i) -> const number& { return steps_[step.operands[i]].value; };
    return is_known ? constant(evaluate(step, value(0), value(1), value(2))) : add(step);
  }

  step_id add(const formula_step& step) {
    for (step_id id = 0; id < size(); ++id) {
      if (steps_[id] == step) return id;
    }
    steps_.push_back(step);
    return steps_.size() - 1;
  }

  std::vector<formula_step> steps_;
};

}  // namespace npufuse::detail::proving
