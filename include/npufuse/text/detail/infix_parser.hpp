// The parser's operators, functions and terms. This file completes `pattern_parser`, so it is the one to include.
#pragma once

#include <cstddef>
#include <string_view>

#include <npufuse/text/detail/pattern_parser.hpp>

namespace npufuse::detail {

/// The operator that stands between two operands here; `none` if there is none.
constexpr operation pattern_parser::binary_operator() const {
  using enum operation;
  const char second = in.next == '+' || in.next == '*' ? '\0' : in.after_next();
  // clang-format off
  return in.next == '+' ? add : in.next == '*' ? mul : in.next == '/' ? div : in.next == '%' ? rem
       : in.next == '^' ? bit_xor
       : in.next == '-' ? (second == '>' ? none : sub)  // `->` is a mistaken `=>`
       : in.next == '&' ? (second == '&' ? logical_and : bit_and)
       : in.next == '|' ? (second == '|' ? logical_or : bit_or)
       : in.next == '<' ? (second == '<' ? shl : second == '=' ? le : lt)
       : in.next == '>' ? (second == '>' ? shr : second == '=' ? ge : gt)
       : second != '=' ? none : in.next == '=' ? eq : in.next == '!' ? ne : none;
  // clang-format on
}

/// Reads on after the operand that starts at part `first`, as long as the operators bind at least this tightly.
constexpr bool pattern_parser::operators(int first, int least, int depth) {
  for (operation op = binary_operator(); operations[static_cast<int>(op)].precedence >= least;
       op = (character::kinds.of[in.next] & character::starts_operator) != 0 ? binary_operator() : operation::none) {
    const operation_facts& facts = operations[static_cast<int>(op)];
    const char* const place = in.at;
    const int second = part_count;
    if (!in.skip(static_cast<std::ptrdiff_t>(facts.name.size())) || !operand(++depth) ||
        ((character::kinds.of[in.next] & character::starts_operator) != 0 &&
         !operators(second, facts.precedence + 1, depth)) ||
        (op >= operation::bit_and && op <= operation::bit_xor && !check_brackets(first, second)) ||
        !enclose(first, op, place)) {
      return false;
    }
  }
  if (in.next != '?' || least > 1) return true;
  const char* const place = in.at;
  return in.skip() && value(depth + 1) && in.expect(':', "expected : as in p ? x : y") && value(depth + 1) &&
         enclose(first, operation::select, place);
}

/// Puts an operator before its operands, which are all the parts from `first` on.
constexpr bool pattern_parser::enclose(int first, operation op, const char* place) {
  if (part_count == most_parts) return fail_on_size();
  for (int at = part_count++; at != first; --at) parts[at] = parts[at - 1], sources[at] = sources[at - 1];
  return parts[first] = operation_part(op), sources[first] = {place},
         finish_operator(first, operations[static_cast<int>(op)].commutes);
}

constexpr bool pattern_parser::finish_operator(int at, bool commutes) {
  return parts[at].size = part_count - at,
         !commutes || is_in_term_ || replacement != 0 || (orders_ *= 2) <= most_orders || count_orders(at, 0);
}

/// In C, `x & c == 0` compares first. That is meant only if both operands are conditions.
constexpr bool pattern_parser::check_brackets(int first, int second) {
  const auto is_condition = [&](int at) {
    while (parts[at].meaning >= operation::bit_and && parts[at].meaning <= operation::bit_not) ++at;
    return is_comparison(parts[at].meaning);
  };
  for (const int side : {first, second}) {
    if (is_comparison(parts[side].meaning) && facts_of(parts[side].meaning).precedence != 0 &&
        !sources[side].is_in_brackets && !is_condition(first + second - side)) {
      return in.fail("a comparison is used as a number; add brackets, as in (x & c) == 0", sources[side].place);
    }
  }
  return true;
}

/// An operand that does not start with a name.
constexpr bool pattern_parser::unnamed(int depth) {
  const char* const place = in.at;
  const int at = part_count;
  if (depth > most_depth) return in.fail("a rule nests at most 64 deep");
  if (in.next == '(') {
    return in.skip() && value(depth + 1) && in.expect(')', "expected )") && (sources[at].is_in_brackets = true) &&
           (in.next != '{' || flags(at, depth));
  }
  if (in.at_literal()) return in.number(), add(test_part(test_kind::literal, "literal"), {place, place});
  if (in.next == '-' || in.next == '~' || in.next == '!') {
    const operation op = in.next == '-' ? operation::neg : in.next == '~' ? operation::bit_not : operation::logical_not;
    return add(operation_part(op), {place}) && in.skip() && operand(depth + 1) && close(at);
  }
  if (!is_in_term_) {
    return in.next == '[' ? op_choice(std::nullopt, place, depth)
                          : in.fail("expected a pattern, such as a name, a number or Op(x, y)");
  }
  if (in.next == '"') return in.quoted(), add(test_part(test_kind::data, {}), {place, place});
  if (in.next != '[') return in.fail("expected a term, such as a name, a number or log2(c)");
  add(operation_part(operation::list_of), {place});
  for (bool more = in.skip() && in.next != ']'; more; more = in.accept(',')) value(depth + 1);
  return in.expect(']', "expected , or ] in a list") && close(at);
}

/// The braces after an op or operator.
constexpr bool pattern_parser::flags(int at, int depth) {
  if (is_in_term_ || parts[at].kind != part_kind::op || is_term_only(parts[at].meaning))
    return in.fail("only an op or operator has attributes, and none in a term, as in (x + y){nsw}");
  return attributes(at, depth) && close(at);
}

constexpr bool pattern_parser::term(int depth) {
  const bool outer = is_in_term_;
  return is_in_term_ = true, value(depth) && (is_in_term_ = outer, true);
}

/// `sdiv(x, y)`, `log2(c)` or `fold(t)`, from its opening bracket.
constexpr bool pattern_parser::function(operation op, const char* place, int depth) {
  if (op == operation::variable) return define_op_variable(std::nullopt, place, depth);
  if (reads_op_variable(op)) return derived_comparison(op, place, depth);
  const int at = part_count;
  int count = 0;
  if (!add(operation_part(op), {place})) return false;
  for (bool more = in.skip() && in.next != ')'; more; more = in.accept(','), ++count)
    is_term_only(op) || (is_cast(op) && count == 1) ? term(depth + 1) : value(depth + 1);
  if (!in.expect(')', "expected , or ) after an operand")) return false;
  if (count < facts_of(op).fewest || count > facts_of(op).most)
    return in.fail("this function takes another number of operands; an op of this name goes in backquotes", place);
  has_infix_ = has_infix_ || (!is_in_term_ && (op > operation::ne || (count == 2 && is_cast(op))));
  return finish_operator(at, operations[static_cast<int>(op)].commutes) && (in.next != '{' || flags(at, depth));
}

/// A name in a term.
constexpr bool pattern_parser::term_name(const name_token& name, const symbol_table::symbol& known, const char* place,
                                         int depth) {
  if (in.next == '(') {
    if (const op_variable* const variable = find_op_variable(name)) return apply_op_variable(*variable, place, depth);
    if (known.meaning != operation::none) return function(known.meaning, place, depth);
    return in.fail("a term has no ops, and no function of this name", place, name.view(), expected_name::function);
  }
  const int binder = binder_of(name, parts[0].size);
  if (binder >= 0) {
    const part_kind kind = parts[binder].kind;
    return add_name(kind == part_kind::attribute ? part_kind::attribute_value : kind, name, 0, place);
  }
  if (known.keyword >= 0 && !name.is_quoted && keywords[known.keyword].use == keyword_use::number)
    return add(test_part(test_kind::literal, "literal"), {place, place});
  if (!name.is_quoted && element_named(name.view())) return add(test_part(test_kind::data, {}), {place, place});
  return has_computed_ = true, add_name(part_kind::computed, name, 0, place);
}

constexpr auto pattern_parser::find_op_variable(const name_token& name) const -> const op_variable* {
  for (int i = 0; i < op_variable_count_; ++i) {
    if (op_variables_[i].name.equals(name)) return &op_variables_[i];
  }
  return nullptr;
}

/// `op_var(o, +, *)(x, y)`, from its first bracket.
constexpr bool pattern_parser::define_op_variable(std::optional<operand_order> stated, const char* place, int depth) {
  if (!in.skip() || !in.at_name()) return in.fail("expected the variable's name, as in op_var(o, +, *)(x, y)");
  op_variable made{in.name(), op_name_count};
  if (replacement != 0 || is_in_term_ || find_op_variable(made.name) != nullptr ||
      op_variable_count_ == most_op_variables)
    return in.fail("a pattern defines up to 8 op variables, each once; after that write only the name, as in o(x, y)",
                   place);
  bool commutes = true;
  while (in.accept(',')) {
    const operation op = in.next == '~' ? operation::bit_not : binary_operator();
    name_token name{in.at, op != operation::none ? facts_of(op).name.size() : in.next == '!' ? 1U : 0U};
    if (name.size == 0 && !in.at_name())
      return in.fail("expected an operator or an op's name, as in op_var(o, +, sdiv)(x, y)");
    name.size != 0 ? void(in.skip(static_cast<std::ptrdiff_t>(name.size))) : void(name = in.name());
    const symbol_table::symbol& known = symbols_.find(name);
    const std::string_view text = name.view();
    made.has_operators = made.has_operators && !name.is_quoted && !known.is_op && are_operators(&text, 1);
    commutes = commutes && known.order != operand_order::fixed;
    made.count += add_op_name(name) ? 1 : 0;
  }
  if (made.count == 0) return in.fail("expected , and the variable's ops, as in op_var(o, +, *)(x, y)");
  if (!made.has_operators &&
      stated.value_or(commutes ? operand_order::commutative : operand_order::fixed) != operand_order::fixed)
    made.order = operand_order::commutative;
  op_variables_[op_variable_count_++] = made;
  return in.expect(')', "expected , or ) in the list of an op variable") && apply_op_variable(made, place, depth);
}

/// `o(x, y)`, from its bracket. `derived` is `inverse` or `swapped`, if one of those stands around the name.
constexpr bool pattern_parser::apply_op_variable(const op_variable& variable, const char* place, int depth,
                                                 operation derived) {
  const int at = part_count;
  int count = 0;
  is_plain_ = false, has_infix_ = has_infix_ || derived != operation::none;
  const part plain{.kind = part_kind::op,
                   .meaning = variable.has_operators ? operation::variable : operation::none,
                   .order = variable.order,
                   .ops = op_names + variable.first,
                   .op_count = variable.count};
  if (!add(derived == operation::none ? plain : operation_part(derived), {place}) ||
      !in.expect('(', "expected ( and the op's operands")) {
    return false;
  }
  for (bool more = in.next != ')'; more; more = in.accept(','), ++count) value(depth + 1);
  if ((variable.has_operators || derived != operation::none) && (count == 0 || count > 3))
    return in.fail("an operator takes one to three operands", place);
  const part name{.kind = part_kind::op_variable,
                  .name = variable.name.view(),
                  .key = variable.has_operators ? operator_key.view() : ""};
  return in.expect(')', "expected , or ) after an operand") && add(name, {place, nullptr, variable.name}) &&
         close(at) &&
         (is_in_term_ || count_orders(at, variable.has_operators                   ? 2
                                          : variable.order == operand_order::fixed ? 0
                                                                                   : count)) &&
         (in.next != '{' || flags(at, depth));
}

/// `inverse(o)(x, y)`, from its first bracket.
constexpr bool pattern_parser::derived_comparison(operation op, const char* place, int depth) {
  const char* const name_place = in.skip() ? in.at : nullptr;
  const op_variable* const variable = in.at_name() ? find_op_variable(in.name()) : nullptr;
  if (variable == nullptr) return in.fail("expected an op variable, as in inverse(o)(x, y)", name_place);
  return in.expect(')', "expected )") && apply_op_variable(*variable, place, depth, op);
}

/// `num(c)`, `or_poison(c)`, `ordered(x + y)` or `update(...)`, from its bracket.
constexpr bool pattern_parser::infix_keyword(const keyword& word, const char* place, int depth) {
  const int at = part_count;
  in.skip();
  if (word.made.kind == part_kind::update) return update(place, depth);
  if (word.made.kind == part_kind::number) {
    if (!in.at_name() || replacement != 0)
      return in.fail("num(c) stands in the pattern; after that write only the name", place);
    is_plain_ = false, has_definitions_ = true;
    const name_token name = in.name();
    return add_name(part_kind::number, name, level(), place) && in.expect(')', "expected )");
  }
  if (!value(depth + 1) || !in.expect(')', "expected )")) return false;
  if (word.use == keyword_use::order) {
    parts[at].number = 1;
    return (is_operator(parts[at].meaning) && word.made.order == operand_order::fixed) ||
           in.fail("only ordered takes brackets, and they hold an operator, as in ordered(c + x)", place);
  }
  parts[at].takes_poison = true;
  return parts[at].kind == part_kind::number || parts[at].test == test_kind::literal ||
         in.fail("or_poison() is for a num or a number", place);
}

/// `update(input<1> = n, nsw)`, after its bracket.
constexpr bool pattern_parser::update(const char* place, int depth) {
  const int at = part_count;
  if (at != replacement || at == 0) return in.fail("update() is the whole replacement of a rule with one root", place);
  is_plain_ = false, has_infix_ = true;
  add({.kind = part_kind::update, .name = "update"}, {place});
  for (bool more = true; more; more = in.accept(',')) {
    const char* const start = in.at;
    const int change = part_count;
    if (!in.at_name()) return in.fail("expected a change, as in update(input<1> = n, axis = 0)");
    const name_token name = in.name();
    if (name.view() != "input" || in.next != '<') {
      attribute(name.view(), at, start, depth);
    } else if (add({.kind = part_kind::input, .name = "input"}, {start}) && index(change)) {
      in.expect('=', "expected =, as in input<1> = n") && value(depth + 1) && close(change);
    }
  }
  return in.expect(')', "expected , or ) after a change") && close(at);
}

/// Whether what follows an attribute's `=` is one value or name, and no term.
constexpr bool pattern_parser::at_plain_attribute() const {
  lexer ahead = in;
  const auto skip_item = [&] {
    if (ahead.next == '"') return ahead.quoted(), true;
    return (ahead.at_literal() || ahead.at_word("inf") || ahead.at_word("nan")) && (ahead.number(), true);
  };
  if (ahead.at_name()) {
    const name_token name = ahead.name();
    const int binder = binder_of(name, parts[0].size);
    const bool is_plain = is_wildcard(name) || (!name.is_quoted && is_attribute_value(name.view())) ||
                          ahead.next == '\'' || (binder >= 0 && parts[binder].kind == part_kind::attribute);
    if (!is_plain || ahead.next == '\'' || ahead.next == '[') return is_plain;
  } else if (ahead.accept('[')) {
    while (skip_item() && ahead.accept(',')) continue;
    if (!ahead.accept(']')) return false;
  } else if (!skip_item()) {
    return false;
  }
  return !ahead.at_operator() && ahead.next != '(';
}

}  // namespace npufuse::detail
