// States a term as steps of a formula. It follows `term_evaluator`, which the engine runs, and leaves all arithmetic on
// numbers without a type to the same code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <npufuse/match/detail/terms/term_arithmetic.hpp>
#include <npufuse/prove/detail/operator_encoder.hpp>
#include <npufuse/prove/detail/rule_case.hpp>

namespace npufuse::detail::proving {

/// What a term needs to know of a value of the graph.
struct named_value {
  number_type type;
  step_id bits = formula::no;
  step_id is_poison = formula::no;
};

/// The answers for the names in a term.
class term_context {
 public:
  virtual ~term_context() = default;
  virtual named_value value_of(piece_id id) = 0;
  virtual step_id is_constant(piece_id id) = 0;
  /// A new bool for what only the host can tell, such as whether it finds out a fact that is true.
  virtual step_id host_knows() = 0;
};

class term_encoder {
  using place = std::optional<number_type>;
  using form = term_value::form;

  /// The term has this value when `when` holds. If the value has a type, its bits are `bits`.
  struct branch {
    step_id when = formula::yes;
    term_value value;
    step_id bits = formula::no;

    place type() const { return value.is == form::typed ? place(value.held.type()) : std::nullopt; }
  };
  /// At most one holds. If none does, the term is undefined, and the rule declines.
  using branches = std::vector<branch>;

 public:
  term_encoder(std::span<const piece> pieces, formula& steps, const integer_rules& rules, term_context& names)
      : pieces_(pieces), f_(steps), rules_(rules), arithmetic_(rules), names_(names) {}

  /// Why a term could not be stated; empty if all could.
  std::string obstacle;

  struct truth {
    step_id holds = formula::no;
    step_id fails = formula::no;
  };
  truth as_truth(piece_id id) { return truth_of(evaluate(id, std::nullopt)); }

  /// Whether the rule goes on after the clause.
  step_id passes(const case_clause& clause) {
    if (clause.is_condition) return as_truth(clause.term).holds;
    step_id defined = formula::no;
    for (const branch& one : evaluate(clause.term, std::nullopt)) defined = f_.either(defined, one.when);
    return defined;
  }

  /// The term as a constant of this type.
  partial as_number(piece_id id, number_type type) {
    partial made{f_.constant(number(type)), formula::no};
    for (const branch& one : evaluate(id, type)) {
      const std::optional<step_id> bits = bits_as(one, type);
      if (bits)
        made = {made.defined == formula::no ? *bits : f_.select(one.when, *bits, made.bits),
                f_.either(made.defined, one.when)};
    }
    return made;
  }

 private:
  static constexpr std::size_t most_branches = 64;

  branches cannot_state(const std::string& what) {
    if (obstacle.empty()) obstacle = what;
    return {};
  }

  static branch typed(number_type type, step_id bits, step_id when = formula::yes) {
    return {when, term_value::typed(number(type)), bits};
  }
  branches fixed(const term_value& value) {
    if (value.is == form::typed) return {typed(value.held.type(), f_.constant(value.held))};
    return value ? branches{{formula::yes, value}} : branches{};
  }
  static branches from_truth(truth value) {
    return {{value.holds, term_value::truth(true)}, {value.fails, term_value::truth(false)}};
  }
  branches decided_by(step_id holds) { return from_truth({holds, f_.negate(holds)}); }

  truth truth_of(const branches& value) {
    truth made;
    for (const branch& one : value) {
      const std::optional<bool> plain = one.value.as_truth();
      if (!plain) continue;
      const step_id bit = one.type() ? one.bits : *plain ? formula::yes : formula::no;
      made = {f_.either(made.holds, f_.both(one.when, bit)), f_.either(made.fails, f_.both(one.when, f_.negate(bit)))};
    }
    return made;
  }

  std::optional<step_id> bits_as(const branch& one, number_type type) {
    const std::optional<number> fitted = one.value.as(type);
    if (!fitted) return std::nullopt;
    return one.type() ? one.bits : f_.constant(*fitted);
  }

  void append(branches& into, step_id when, const branches& more) {
    for (branch one : more) {
      one.when = f_.both(when, one.when);
      if (one.when != formula::no) into.push_back(std::move(one));
    }
    if (into.size() > most_branches) into = cannot_state("a term has too many cases");
  }

  branches evaluate(piece_id id, const place& wanted) {
    const piece& here = pieces_[id];
    if (here.kind == piece_kind::absent) return {};
    if (!here.is_in_term) {
      const named_value value = names_.value_of(id);
      reads_poison_ = f_.either(reads_poison_, value.is_poison);
      return {typed(value.type, value.bits)};
    }
    if (here.kind == piece_kind::literal) return fixed(term_value::of(here.value));
    if (here.kind == piece_kind::computed) {
      if (!computed_.contains(id)) computed_[id] = evaluate(here.operands[0], std::nullopt);
      return computed_[id];
    }
    const operation op = here.meaning;
    if (op == operation::none) return cannot_state("a term reads " + printable(here.name) + ", which is not a number");
    if (op == operation::fold) return evaluate(here.operands[0], wanted);
    if (is_logical(op) || op == operation::select) return choice(here, wanted);
    if (is_cast(op)) return cast(here, wanted);
    if (is_fact(op)) return fact(here);
    if (op > operation::overflows_u) return inspect(here);
    if (op == operation::overflows_s || op == operation::overflows_u) {
      const piece& inner = pieces_[here.operands[0]];
      return for_operands(inner, std::nullopt, [&](const branch& a, const branch& b) {
        if (inner.meaning != operation::neg) return overflow(inner.meaning, a, b, op == operation::overflows_s);
        return overflow(operation::sub, {formula::yes, term_value::integer(0)}, a, op == operation::overflows_s);
      });
    }
    if (pieces_[here.operands[0]].meaning == operation::type) return compare_types(here);
    // A rule holds lane by lane, so it must hold however a test of a shape turns out.
    if (is_comparison(op) && (is_shape(here.operands[0]) || is_shape(here.operands[1])))
      return decided_by(names_.host_knows());
    return for_operands(here, op < operation::lt || op == operation::log2 ? wanted : std::nullopt,
                        [&](const branch& a, const branch& b) { return apply(op, a, b, wanted); });
  }

  bool is_shape(piece_id id) const {
    return pieces_[id].meaning == operation::rank || pieces_[id].meaning == operation::shape;
  }

  bool has_own_type(piece_id id) {
    const piece& here = pieces_[id];
    if (!here.is_in_term) return true;
    if (here.kind == piece_kind::computed) {
      const branches value = evaluate(id, std::nullopt);
      return !value.empty() && value[0].type();
    }
    if (is_cast(here.meaning)) return here.operands.size() == 2;
    return !is_comparison(here.meaning) && here.meaning <= operation::log2 &&
           std::any_of(here.operands.begin(), here.operands.end(),
                       [&](piece_id operand) { return has_own_type(operand); });
  }

  /// An operation with one operand gets it twice.
  branches for_operands(const piece& op, const place& wanted,
                        const std::function<branches(const branch&, const branch&)>& use) {
    branches made;
    if (op.operands.empty()) return made;
    const piece& first = pieces_[op.operands[0]];
    const bool in_order = first.kind != piece_kind::op || has_own_type(op.operands[0]);
    for (const branch& leading : evaluate(in_order ? op.operands.front() : op.operands.back(), wanted)) {
      const branches others = op.operands.size() == 1
                                  ? branches{leading}
                                  : evaluate(op.operands[in_order ? 1 : 0], leading.type() ? leading.type() : wanted);
      for (const branch& other : others)
        append(made, f_.both(leading.when, other.when), in_order ? use(leading, other) : use(other, leading));
      if (!obstacle.empty()) break;
    }
    const bool is_truth = std::all_of(made.begin(), made.end(), [](const branch& one) { return one.value.is_truth(); });
    return is_truth && made.size() > 2 ? from_truth(truth_of(made)) : made;
  }

  branches apply(operation op, const branch& a, const branch& b, const place& wanted) {
    if (!a.type() && !b.type()) return fixed(arithmetic_.apply(op, a.value, b.value, wanted));
    const number_type type = a.type() ? *a.type() : *b.type();
    const std::optional<step_id> left = bits_as(a, type);
    const std::optional<step_id> right = bits_as(b, type);
    if (!left || !right) return {};
    const bool is_float = type.kind == number_kind::floating;
    if (op == operation::is_nan) return decided_by(is_float ? f_.is_nan(*left) : formula::no);
    if (op == operation::exact_inverse) return decided_by(is_float ? f_.apply(op, *left) : formula::no);
    const operation meant = on_kind(op, type.kind);
    if (meant == operation::none) return {};
    if (op == operation::is_pow2 || op == operation::is_mask) {
      const step_id one = f_.constant(number(type, 1));
      const step_id next = f_.apply(op == operation::is_pow2 ? operation::sub : operation::add, *left, one);
      return decided_by(f_.both(f_.negate(f_.is_zero(*left)), f_.is_zero(f_.apply(operation::bit_and, *left, next))));
    }
    if (is_comparison(op)) return decided_by(f_.apply(meant, *left, *right));
    partial made = encode_operator(f_, meant, type, *left, *right, rules_);
    if (is_float && facts_of(op).most == 2)
      made.defined = f_.negate(f_.either(f_.is_nan(made.bits), f_.subnormal(made.bits)));
    return {typed(type, made.bits, made.defined)};
  }

  branches overflow(operation op, const branch& a, const branch& b, bool is_signed) {
    if (!a.type() && !b.type()) return fixed(arithmetic_.overflow(op, a.value, b.value, is_signed));
    const number_type type = a.type() ? *a.type() : *b.type();
    const std::optional<step_id> left = bits_as(a, type);
    const std::optional<step_id> right = bits_as(b, type);
    if (!left || !right || type.kind == number_kind::floating) return {};
    return decided_by(f_.overflow(op == operation::div ? on_kind(op, type.kind) : op, *left, *right, is_signed));
  }

  branches choice(const piece& op, const place& wanted) {
    const truth first = as_truth(op.operands[0]);
    if (op.meaning == operation::logical_not) return from_truth({first.fails, first.holds});
    if (op.meaning == operation::select) {
      branches made;
      append(made, first.holds, evaluate(op.operands[1], wanted));
      append(made, first.fails, evaluate(op.operands[2], wanted));
      return made;
    }
    const truth second = as_truth(op.operands[1]);
    if (op.meaning == operation::logical_and) {
      return from_truth(
          {f_.both(first.holds, second.holds), f_.either(first.fails, f_.both(first.holds, second.fails))});
    }
    return from_truth({f_.either(first.holds, f_.both(first.fails, second.holds)), f_.both(first.fails, second.fails)});
  }

  /// The type of the name that `type` or `width` is applied to; empty if the name is not bound.
  place inspected_type(const piece& op) {
    return pieces_[op.operands[0]].kind == piece_kind::absent ? place() : names_.value_of(op.operands[0]).type;
  }

  branches cast(const piece& op, place to) {
    branches stated{{}};
    if (op.operands.size() == 2) {
      const piece& second = pieces_[op.operands[1]];
      to = second.meaning == operation::type ? inspected_type(second) : std::nullopt;
      if (second.meaning != operation::type) stated = evaluate(op.operands[1], std::nullopt);
      if (stated.size() != 1 || stated[0].type()) return cannot_state("a cast's width depends on a constant");
    }
    const std::int64_t width = stated[0].value.as_int64().value_or(0);
    if (width > 1024) return cannot_state("a cast is to more than 1024 bits");
    branches made;
    for (const branch& from : evaluate(op.operands[0], std::nullopt)) {
      if (width > 0) to = from.type() ? place({from.type()->kind, static_cast<std::uint32_t>(width)}) : std::nullopt;
      branches result = fixed(arithmetic_.cast(op.meaning, from.value, to));
      if (from.type() && !result.empty()) result[0].bits = f_.cast(op.meaning, from.bits, *to);
      append(made, f_.both(stated[0].when, from.when), result);
    }
    return made;
  }

  branches compare_types(const piece& op) {
    const piece& second = pieces_[op.operands.back()];
    if (second.meaning != operation::type || (op.meaning != operation::eq && op.meaning != operation::ne)) return {};
    const place a = inspected_type(pieces_[op.operands[0]]);
    const place b = inspected_type(second);
    if (!a || !b) return {};
    // Types with equal lanes can still differ, as a vector does from a scalar.
    const step_id same = *a != *b                      ? formula::no
                         : op.meaning == operation::eq ? formula::yes
                                                       : f_.negate(names_.host_knows());
    return decided_by(op.meaning == operation::eq ? same : f_.negate(same));
  }

  branches inspect(const piece& op) {
    if (takes_op_names(op.meaning)) return decided_by(names_.host_knows());
    if (op.meaning != operation::width && op.meaning != operation::is_constant) {
      return cannot_state("a term uses " + std::string(facts_of(op.meaning).name) + ", which is not about numbers");
    }
    const place type = inspected_type(op);
    if (!type) return {};
    return op.meaning == operation::width ? fixed(term_value::integer(type->width))
                                          : decided_by(names_.is_constant(op.operands[0]));
  }

  /// Known bits say nothing of a value that is poison.
  branches fact(const piece& op) {
    const step_id is_asked = names_.host_knows();
    if (is_asked == formula::no) return decided_by(formula::no);
    reads_poison_ = formula::no;
    const branches value = evaluate(op.operands[0], std::nullopt);
    if (value.empty()) return {};
    if (op.meaning == operation::never_poison) return decided_by(f_.both(is_asked, f_.negate(reads_poison_)));
    branches tested = op.meaning == operation::known ? value : branches{};
    for (const branch& one : value) {
      if (op.meaning == operation::known_zero)
        append(tested, one.when, apply(operation::eq, one, {formula::yes, term_value::integer(0)}, std::nullopt));
    }
    return decided_by(f_.both(is_asked, f_.either(reads_poison_, truth_of(tested).holds)));
  }

  std::span<const piece> pieces_;
  formula& f_;
  integer_rules rules_;
  term_arithmetic arithmetic_;
  term_context& names_;
  std::map<piece_id, branches> computed_;
  step_id reads_poison_ = formula::no;  // of the fact that is being stated
};

}  // namespace npufuse::detail::proving
