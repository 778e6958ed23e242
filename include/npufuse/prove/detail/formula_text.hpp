// A formula in standard SMT-LIB 2.6. Step 7 is `v7`. A bool is a vector of one bit, and a float input is declared by
// its bits, as `b7`, so that a solver's answer has one form for all types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <npufuse/prove/detail/formula.hpp>

namespace npufuse::detail::proving {

class formula_printer {
 public:
  explicit formula_printer(const formula& steps) : steps_(steps) {}

  static std::string input_name(step_id id) { return 'b' + std::to_string(id); }

  /// Sets the logic, declares the inputs and asserts `goal`. Empty if SMT-LIB lacks one of its operations.
  std::optional<std::string> assertion(step_id goal) const {
    std::string text;
    bool has_floats = false;
    for (step_id id = 0; id < steps_.size(); ++id) {
      if (steps_[id].kind == step_kind::input) text += declaration(id, steps_.type_of(id).width);
    }
    for (const step_id id : steps_.needed_by(std::span(&goal, 1))) {
      const formula_step& step = steps_[id];
      // SMT-LIB has IEEE 754's remainder, which is not C's.
      if (step.op == operation::rem) return std::nullopt;
      has_floats = has_floats || is_float(id);
      if (step.op == operation::exact_inverse) text += bits_of_operand(id);
      text += "(define-fun " + name(id) + " () " + sort(step.value.type()) + ' ' + definition(id) + ")\n";
    }
    return (has_floats ? "(set-logic QF_BVFP)\n" : "(set-logic QF_BV)\n") + text + "(assert " + holds(goal) + ")\n";
  }

 private:
  using text = std::string;

  static text sexp(std::string_view function, std::initializer_list<text> arguments) {
    text made = '(' + text(function);
    for (const text& argument : arguments) made += ' ' + argument;
    return made + ')';
  }
  static text indexed(std::string_view function, std::uint32_t index) {
    return "(_ " + text(function) + ' ' + std::to_string(index) + ')';
  }
  static text integer(std::uint32_t value, std::uint32_t width) { return indexed("bv" + std::to_string(value), width); }
  static text extract(const text& of, std::uint32_t high, std::uint32_t low) {
    return sexp(indexed("extract " + std::to_string(high), low), {of});
  }
  static text bit(const text& condition) { return sexp("ite", {condition, "#b1", "#b0"}); }
  static text name(step_id id) { return 'v' + std::to_string(id); }
  static text holds(step_id id) { return sexp("=", {name(id), "#b1"}); }
  static text format(std::string_view function, number_type type) {
    return indexed(text(function) + ' ' + std::to_string(type.exponent_bits), type.fraction_bits() + 1);
  }
  static text sort(number_type type) {
    return type.kind == number_kind::floating ? format("FloatingPoint", type) : indexed("BitVec", type.width);
  }
  static text from_bits(const text& bits, number_type type) {
    return type.kind == number_kind::floating ? sexp(format("to_fp", type), {bits}) : bits;
  }
  static text declaration(step_id id, std::uint32_t width) {
    return sexp("declare-const", {input_name(id), indexed("BitVec", width)}) + '\n';
  }

  bool is_float(step_id id) const { return steps_.type_of(id).kind == number_kind::floating; }
  bool is_input(step_id id) const { return steps_[id].kind == step_kind::input; }

  /// SMT-LIB has no function from a float to its bits, so this declares bits that give the float.
  text bits_of_operand(step_id id) const {
    const step_id operand = steps_[id].operands[0];
    if (is_input(operand)) return {};
    const number_type type = steps_.type_of(operand);
    return declaration(id, type.width) + sexp("assert", {sexp("=", {name(operand), from_bits(input_name(id), type)})}) +
           '\n';
  }

  text definition(step_id id) const {
    const formula_step& step = steps_[id];
    const text a = name(step.operands[0]);
    const text b = name(step.operands[1]);
    const number_type type = steps_.type_of(step.operands[0]);
    if (step.kind == step_kind::input) return from_bits(input_name(id), step.value.type());
    if (step.kind == step_kind::constant) {
      text bits = "#b";
      for (std::uint32_t i = step.value.width(); i-- > 0;) bits += step.value.bits(i, 1) != 0 ? '1' : '0';
      return from_bits(bits, step.value.type());
    }
    if (step.kind == step_kind::is_same) return bit(sexp("=", {a, b}));
    if (step.kind == step_kind::is_subnormal) return bit(sexp("fp.isSubnormal", {a}));
    if (step.kind != step_kind::apply)
      return bit(overflow(step.op, a, b, type.width, step.kind == step_kind::overflows_signed));
    if (step.op == operation::select) return sexp("ite", {holds(step.operands[0]), b, name(step.operands[2])});
    if (step.op == operation::exact_inverse) {
      return bit(has_exact_inverse(input_name(is_input(step.operands[0]) ? step.operands[0] : id), type));
    }
    if (step.op == operation::trunc) return extract(a, step.value.width() - 1, 0);
    if (is_cast(step.op)) return extended(a, step.value.width() - type.width, step.op == operation::sext);
    return type.kind == number_kind::floating ? on_floats(step.op, a, b) : on_integers(step.op, a, b, type.width);
  }

  static text extended(const text& a, std::uint32_t by, bool is_signed) {
    return sexp(indexed(is_signed ? "sign_extend" : "zero_extend", by), {a});
  }

  static text overflow(operation op, const text& a, const text& b, std::uint32_t width, bool is_signed) {
    if (op == operation::shl) {
      const text back = sexp(is_signed ? "bvashr" : "bvlshr", {sexp("bvshl", {a, b}), b});
      return sexp("or", {sexp("bvuge", {b, integer(width, width)}), sexp("distinct", {back, a})});
    }
    const std::uint32_t more = op == operation::mul ? width : 1;
    const text exact = on_integers(op, extended(a, more, is_signed), extended(b, more, is_signed), width + more);
    return sexp("distinct", {exact, extended(on_integers(op, a, b, width), more, is_signed)});
  }

  static text has_exact_inverse(const text& bits, number_type type) {
    const text exponent = extract(bits, type.width - 2, type.fraction_bits());
    return sexp(
        "and",
        {sexp("=", {extract(bits, type.fraction_bits() - 1, 0), integer(0, type.fraction_bits())}),
         sexp("distinct", {exponent, integer(0, type.exponent_bits)}),
         sexp("bvult", {exponent, integer(2 * static_cast<std::uint32_t>(type.exponent_bias()), type.exponent_bits)})});
  }

  /// `popcount`, `ctz`, `clz` or `log2`, bit by bit.
  static text counted(operation op, const text& a, std::uint32_t width) {
    text made = integer(op == operation::ctz || op == operation::clz ? width : 0, width);
    for (std::uint32_t i = 0; i < width; ++i) {
      const std::uint32_t place = op == operation::ctz ? width - 1 - i : i;
      const text digit = extract(a, place, place);
      made = op == operation::popcount
                 ? sexp("bvadd", {made, extended(digit, width - 1, false)})
                 : sexp("ite", {sexp("=", {digit, "#b1"}),
                                integer(op == operation::clz ? width - 1 - place : place, width), made});
    }
    return made;
  }

  static text on_integers(operation op, const text& a, const text& b, std::uint32_t size) {
    using enum operation;
    const text own_name = "bv" + text(facts_of(op).name);
    switch (op) {
      case add:
        return sexp("bvadd", {a, b});
      case sub:
        return sexp("bvsub", {a, b});
      case mul:
        return sexp("bvmul", {a, b});
      case neg:
        return sexp("bvneg", {a});
      case bit_and:
        return sexp("bvand", {a, b});
      case bit_or:
        return sexp("bvor", {a, b});
      case bit_xor:
        return sexp("bvxor", {a, b});
      case bit_not:
        return sexp("bvnot", {a});
      case shl:
        return sexp("bvshl", {a, b});
      case eq:
        return bit(sexp("=", {a, b}));
      case ne:
        return bit(sexp("distinct", {a, b}));
      case abs:
        return sexp("ite", {sexp("bvslt", {a, integer(0, size)}), sexp("bvneg", {a}), a});
      case smin:
      case umin:
        return sexp("ite", {sexp(op == smin ? "bvslt" : "bvult", {a, b}), a, b});
      case smax:
      case umax:
        return sexp("ite", {sexp(op == smax ? "bvslt" : "bvult", {a, b}), b, a});
      case popcount:
      case ctz:
      case clz:
      case log2:
        return counted(op, a, size);
      case rotl:
      case rotr: {
        const text turn = sexp("bvurem", {b, integer(size, size)});
        const text rest = sexp("bvsub", {integer(size, size), turn});
        return sexp("bvor",
                    {sexp("bvshl", {a, op == rotl ? turn : rest}), sexp("bvlshr", {a, op == rotl ? rest : turn})});
      }
      default:
        return is_comparison(op) ? bit(sexp(own_name, {a, b})) : sexp(own_name, {a, b});
    }
  }

  static text on_floats(operation op, const text& a, const text& b) {
    using enum operation;
    switch (op) {
      case add:
        return sexp("fp.add RNE", {a, b});
      case sub:
        return sexp("fp.sub RNE", {a, b});
      case mul:
        return sexp("fp.mul RNE", {a, b});
      case div:
        return sexp("fp.div RNE", {a, b});
      case neg:
        return sexp("fp.neg", {a});
      case abs:
        return sexp("fp.abs", {a});
      case lt:
        return bit(sexp("fp.lt", {a, b}));
      case le:
        return bit(sexp("fp.leq", {a, b}));
      case gt:
        return bit(sexp("fp.gt", {a, b}));
      case ge:
        return bit(sexp("fp.geq", {a, b}));
      case eq:
        return bit(sexp("fp.eq", {a, b}));
      case ne:
        return bit(sexp("not", {sexp("fp.eq", {a, b})}));
      default:
        break;
    }
    // SMT-LIB's own minimum and maximum drop a NaN, and leave the order of the zeros open.
    const text wins_tie =
        sexp("and", {sexp("fp.eq", {a, b}), sexp(op == min ? "fp.isNegative" : "fp.isPositive", {a})});
    return sexp("ite",
                {sexp("or", {sexp("fp.isNaN", {a}), sexp(op == min ? "fp.lt" : "fp.gt", {a, b}), wins_tie}), a, b});
  }

  const formula& steps_;
};

}  // namespace npufuse::detail::proving
