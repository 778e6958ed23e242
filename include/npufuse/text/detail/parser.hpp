// Parses rule text one rule at a time: declarations, a rule's name and clauses, and the checks of a whole rule. The
// same code checks `constexpr` text while it is compiled, and reads any text at run time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string_view>
#include <type_traits>

#include <npufuse/rewrite/detail/replacement.hpp>
#include <npufuse/text/detail/infix_parser.hpp>

namespace npufuse::detail {

inline constexpr std::size_t most_text_bytes = std::size_t{16} << 20U;
inline constexpr std::size_t most_text_parts = std::size_t{1} << 20U;

class parser : public pattern_parser {
 public:
  constexpr explicit parser(std::string_view text) : pattern_parser(text) {
    if (text.size() > most_text_bytes) in.fail("rule text has at most 16 MiB; split it into several", in.begin());
  }

  // Of the latest rule, with its parts.
  name_token name;
  int priority = 0;
  bool keeps_any = false;
  bool keeps[most_parts]{};  // valid if `keeps_any`
  number_kinds over;

  /// An `if`, which has no name, or a `let`.
  struct clause_source {
    name_token name{};
    int term = 0;  // its first part
    name_token label{};
  };
  static constexpr int most_clauses = 64;
  clause_source clauses[most_clauses]{};
  int clause_count = 0;

  constexpr const symbol_table& symbols() const { return symbols_; }

  /// False at the end of the text, and after an error.
  constexpr bool next_rule() {
    while (!in.is_done()) {
      const char* const place = in.at;
      if (!in.at_name()) return in.fail("expected a rule, as in Name: Neg(Neg(x)) => x;");
      name = in.name();
      if (in.next == ':') return in.skip() && rule();
      declaration(place);
    }
    return false;
  }

 private:
  constexpr bool declaration(const char* place) {
    const int word = symbols_.find(name).keyword;
    if (word < 0 || (keywords[word].use != keyword_use::order && keywords[word].use != keyword_use::numbers)) {
      if (!in.at_name() && in.next != ';')
        return in.fail("a rule starts with its name and a colon, as in Name: Neg(Neg(x)) => x;", place);
      return in.fail("expected a rule's name and a colon, or a declaration", place, name.view(),
                     expected_name::declaration);
    }
    for (bool more = true; more; more = in.accept(',')) {
      if (!in.at_name()) return in.fail("expected a name, as in commutative Add, Mul; or numbers c1, c2;");
      if (!symbols_.declare(in.name(), keywords[word])) return in.fail("a text declares at most 1000 names", place);
    }
    return in.expect(';', "expected , or ; in a declaration");
  }

  constexpr bool rule() {
    begin_rule(), priority = clause_count = 0, keeps_any = false, over = infix::integers;
    if (!value(0)) return false;
    for (is_pattern_unchecked_ = has_infix_; in.next != ';';)
      if (in.next == '=' && replacement == 0 && in.after_next() == '>' ? !right_side() : !clause()) return false;
    all_parts_ += static_cast<std::size_t>(part_count);
    if (all_parts_ > most_text_parts) {
      return in.fail("a text has at most 1048576 parts in all its rules; split it into several");
    }
    return in.error.message == nullptr && (!has_computed_ || check_computed()) && (!has_infix_ || check_infix()) &&
           (is_plain_ || check_structure()) && in.skip();
  }

  constexpr bool right_side() { return in.skip(2), replacement = part_count, value(0); }

  constexpr int pattern_size() const { return parts[0].size; }

  constexpr bool clause() {
    const char* const place = in.at;
    if (!in.at_name()) return fail_unfinished(place, {}, expected_name::none);
    const std::string_view word = in.name().view();
    if (in.next == ':') return in.fail("expected ; before this rule", place);
    if (word.size() == 2 && place[0] == 'i' && place[1] == 'f') return term_clause(false, place);
    if (word == "let") return term_clause(true, place);
    if (word == "over" && in.accept('(')) return kinds() && in.expect(')', "expected , or )");
    if (word == "priority" && in.accept('(')) {
      constexpr int most = std::numeric_limits<int>::max();
      priority =
          static_cast<int>(integer(-most - 1, most, "a priority is a whole number that fits an int").value_or(0));
      return in.expect(')', "expected )");
    }
    if (word == "keep_escaping" && in.accept('(')) return kept_parts() && in.expect(')', "expected , or )");
    return fail_unfinished(place, word, expected_name::clause);
  }

  constexpr bool term_clause(bool is_let, const char* place) {
    if (clause_count == most_clauses) return in.fail("a rule has at most 64 clauses with if or let", place);
    clause_source made{.term = part_count};
    if (is_let) {
      place = in.at;
      if (!in.at_name()) return in.fail("expected a name, as in let n = c1 + c2");
      made.name = in.name();
      if (binder_of(made.name, pattern_size()) >= 0 || definition_of(made.name) >= 0)
        return report(pattern_error::set_twice, place);
      if (!in.expect('=', "expected =, as in let n = c1 + c2")) return false;
    }
    clauses[clause_count++] = made;
    if (!term(0)) return false;
    if (!is_let && in.next == 'e' && in.at_word("else")) {
      if (in.skip(4), in.next != '"') return in.fail("expected a label, as in if c != 0 else \"c is not zero\"");
      clauses[clause_count - 1].label = in.quoted();
    }
    term_checker checker(parts + made.term);
    is_let ? void(checker.value()) : checker.condition();
    return passes(checker.problem, made.term);
  }

  /// The `let` that sets a name; -1 if there is none.
  constexpr int definition_of(const name_token& wanted) const {
    int at = clause_count - 1;
    while (at >= 0 && (clauses[at].name.text == nullptr || !clauses[at].name.equals(wanted))) --at;
    return at;
  }

  /// A `let` may follow the replacement, so this waits for the end of the rule.
  constexpr bool check_computed() {
    for (int at = pattern_size(); at < part_count; ++at) {
      if (parts[at].kind != part_kind::computed) continue;
      const int definition = definition_of(sources[at].name);
      if (definition < 0)
        return in.fail("this name is not bound by the pattern", sources[at].place, parts[at].name,
                       expected_name::bound);
      const int term = clauses[definition].term;
      const bool is_in_replacement =
          replacement != 0 && at >= replacement && at < replacement + parts[replacement].size;
      if (!is_in_replacement && at < term + parts[term].size) return report(pattern_error::unset, sources[at].place);
    }
    return true;
  }

  constexpr bool check_infix() {
    return (!is_pattern_unchecked_ || passes(check_infix_pattern(parts), 0)) &&
           (replacement == 0 || passes(check_infix_replacement(parts + replacement), replacement));
  }

  /// `first` is the part from which the problem's place counts.
  constexpr bool passes(const diagnostic& problem, int first) {
    return problem.kind == pattern_error::none || report(problem.kind, sources[first + problem.at].place);
  }

  /// `over(integers, floats)`, after its bracket.
  constexpr bool kinds() {
    over = {};
    for (bool more = true; more; more = in.accept(',')) {
      const char* const place = in.at;
      const std::string_view word = in.at_name() ? in.name().view() : std::string_view();
      number_kinds named;
      for (const auto& [name_of_kinds, kinds] : kind_names) named = word == name_of_kinds ? kinds : named;
      if (named.empty()) return in.fail("expected floats, integers, signed, unsigned, signless or bools", place);
      over = over | named;
    }
    return true;
  }

  /// Each message is written in a call of its own, since g++ shows a call's arguments as they are written.
  constexpr bool fail_unfinished(const char* place, std::string_view word, expected_name expected) {
    if (replacement == 0) return in.fail("expected => and a replacement, or ;", place, word, expected);
    return in.fail("expected ; after the rule", place, word, expected);
  }

  constexpr bool kept_parts() {
    if (!keeps_any || in.next == ')') std::fill_n(keeps, pattern_size(), in.next == ')');
    keeps_any = true;
    for (bool more = in.next != ')'; more; more = in.accept(',')) {
      const char* const place = in.at;
      if (!in.at_name()) return in.fail("expected the name of a part, as in keep_escaping(gate)");
      const name_token kept = in.name();
      if (binder_of(kept, pattern_size()) < 0) {
        return in.fail("this name is not bound by the pattern", place, kept.view(), expected_name::bound);
      }
      for (int at = 0; at < pattern_size(); ++at) {
        const bool is_kept = parts[at].binds() && parts[at].number == 0 && sources[at].name.equals(kept);
        if (is_kept) std::fill_n(keeps + at, parts[at].size, true);
      }
    }
    return true;
  }

  template <int Capacity>
  constexpr bool check_with() {
    const outline<Capacity> shape(parts);
    diagnostic problem = shape.problem;
    const outline_view view = shape.view();
    if (view.has_kind(0, part_kind::roots) || view.has_kind(0, part_kind::output)) {
      problem = planner<Capacity>(shape).run().problem;
    }
    if (problem.kind == pattern_error::none && replacement != 0) {
      problem = check_replacement(shape, {parts + replacement});
      problem.at += replacement;
    }
    return problem.kind == pattern_error::none || report(problem.kind, sources[problem.at].place);
  }

  /// Runs the checks that a C++ rule gets. The compiler evaluates small arrays far sooner than vectors.
  constexpr bool check_structure() {
    if (std::is_constant_evaluated()) {
      int size = 0;
      for (int at = 0; at < pattern_size(); ++at) size += std::max(parts[at].op_count, 1);
      if (size <= 16) return check_with<16>();
      if (size <= 64) return check_with<64>();
    }
    return check_with<any_size>();
  }

  /// Each message stands in its own call, so that the compiler quotes it.
  constexpr bool report(pattern_error kind, const char* at) {
    using enum pattern_error;
    switch (kind) {
      case two_meanings:
        return in.fail("one name stands for two things; rename one, and define a named part at its first use", at);
      case cyclic:
        return in.fail("a named part refers to itself, so the pattern is cyclic", at);
      case disconnected:
        return in.fail("the roots are disconnected; each must share a name with another, in every alternative", at);
      case unbound:
        return in.fail("this name is not bound by the pattern", at);
      case uncertain:
        return in.fail("this name is bound in only some alternatives; write optional(name)", at);
      case private_name:
        return in.fail("a name with a prime is private, so it belongs inside scoped()", at);
      case stray_link:
        return in.fail("link belongs in the wrapper of maybe(), through() or chain()", at);
      case missing_link:
        return in.fail("a wrapper must hold link in every alternative, as in maybe(Cast(link), x)", at);
      case stray_list:
        return in.fail("a list belongs inside exactly one each() or chain() wrapper", at);
      case uncertain_list:
        return in.fail("a list must be bound in every iteration, in every alternative, unless it is in optional()", at);
      case stray_operand:
        return in.fail("each() and optional() must be direct operands of an op whose operands keep their order", at);
      case operand_mix:
        return in.fail("an op takes each() or optional(), but not both", at);
      case stray_roots:
        return in.fail("roots() must be the outermost part of a pattern", at);
      case mixed_results:
        return in.fail(
            "the alternatives of a root must all stand for the same result of their node, and not for any_output()",
            at);
      case result_count:
        return in.fail("the replacement needs one result for each root of the pattern, as in roots(a, b)", at);
      case unbuildable:
        return in.fail(
            "a replacement is made of single ops, names, numbers, output(), roots(), optional(name) and each(list)",
            at);
      case term_in_pattern:
        return in.fail(
            "a pattern cannot compute; bind a number, and test it after if. An op of this name goes in backquotes", at);
      case unfolded:
        return in.fail(
            "this is computed while matching, so it belongs inside fold(). An op of this name goes in backquotes", at);
      case not_a_term:
        return in.fail("a term is made of operators, functions, numbers and names, with no op, flag or test", at);
      case variable_in_term:
        return in.fail("a variable has no number to compute with; declare a constant with numbers, or ask known()", at);
      case needs_op_name:
        return in.fail("the names of ops are strings here, as in made_by(x, \"Add\")", at);
      case needs_name:
        return in.fail("this function takes a name that the pattern binds", at);
      case needs_type:
        return in.fail("the second operand of a new cast is a type, as in zext(a, type(x))", at);
      case unset:
        return in.fail("this name is read before its let", at);
      case set_twice:
        return in.fail("this name is already taken, so let cannot set it", at);
      case negated_fact:
        return in.fail("a fact is false when it is not known, so only && and || may stand above it, and never !", at);
      case comparison_as_number:
        return in.fail("a comparison is used as a number; add brackets, as in (x & c) == 0", at);
      case number_as_condition:
        return in.fail("a condition must be true or false; compare the number, as in c != 0", at);
      case cannot_overflow:
        return in.fail(
            "overflows_s() and overflows_u() take a sum, difference, product, negation, left shift or quotient", at);
      case stray_update:
        return in.fail("update() is the whole replacement of a rule with one root", at);
      case stray_output:
        return in.fail("each_output() belongs inside each()", at);
      case stray_copy:
        return in.fail("...name stands in a replacement, and takes a named op that every match binds", at);
      default:  // the grammar has no way to misplace an attribute or a dim
        return in.fail("this part is out of its place", at);
    }
  }

  std::size_t all_parts_ = 0;
  bool is_pattern_unchecked_ = false;
};

}  // namespace npufuse::detail
