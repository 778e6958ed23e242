// Parses rule text one rule at a time: declarations, a rule's name and clauses, and the checks of a whole rule. The
// same code checks `constexpr` text while it is compiled, and reads any text at run time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string_view>
#include <type_traits>

#include <npufuse/rewrite/detail/replacement.hpp>
#include <npufuse/text/detail/pattern_parser.hpp>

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
    if (word < 0 || keywords[word].use != keyword_use::order) {
      if (!in.at_name() && in.next != ';')
        return in.fail("a rule starts with its name and a colon, as in Name: Neg(Neg(x)) => x;", place);
      return in.fail("expected a rule's name and a colon, or a declaration", place, name.view(),
                     expected_name::declaration);
    }
    for (bool more = true; more; more = in.accept(',')) {
      if (!in.at_name()) return in.fail("expected an op's name, as in commutative Add, Mul;");
      if (!symbols_.declare(in.name(), keywords[word].made.order))
        return in.fail("a text declares at most 1000 ops", place);
    }
    return in.expect(';', "expected , or ; in a declaration");
  }

  constexpr bool rule() {
    begin_rule(), priority = 0, keeps_any = false;
    if (!value(0)) return false;
    if (in.next == '=' && in.after_next() == '>') {
      in.skip(2);
      replacement = part_count;
      if (!value(0)) return false;
    }
    while (in.next != ';')
      if (!clause()) return false;
    all_parts_ += static_cast<std::size_t>(part_count);
    if (all_parts_ > most_text_parts) {
      return in.fail("a text has at most 1048576 parts in all its rules; split it into several");
    }
    return in.error.message == nullptr && (is_plain_ || check_structure()) && in.skip();
  }

  constexpr int pattern_size() const { return parts[0].size; }

  constexpr bool clause() {
    const char* const place = in.at;
    if (!in.at_name()) return fail_unfinished(place, {}, expected_name::none);
    const std::string_view word = in.name().view();
    if (word == "priority" && in.accept('(')) {
      constexpr int most = std::numeric_limits<int>::max();
      priority =
          static_cast<int>(integer(-most - 1, most, "a priority is a whole number that fits an int").value_or(0));
      return in.expect(')', "expected )");
    }
    if (word == "keep_escaping" && in.accept('(')) return kept_parts() && in.expect(')', "expected , or )");
    if (in.next == ':') return in.fail("expected ; before this rule", place);
    return fail_unfinished(place, word, expected_name::clause);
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
        return in.fail("a list must be bound in every iteration, in every alternative", at);
      case stray_operand:
        return in.fail("each() and optional() must be direct operands of an op whose operands keep their order", at);
      case operand_mix:
        return in.fail("an op takes one each(), and then no optional()", at);
      case stray_roots:
        return in.fail("roots() must be the outermost part of a pattern", at);
      case mixed_results:
        return in.fail("the alternatives of a root must all stand for the same result of their node", at);
      case result_count:
        return in.fail("the replacement needs one result for each root of the pattern, as in roots(a, b)", at);
      case unbuildable:
        return in.fail(
            "a replacement is made of single ops, names, numbers, output(), roots(), optional(name) and each(list)",
            at);
      default:  // the grammar has no way to misplace an attribute or a dim
        return in.fail("this part is out of its place", at);
    }
  }

  std::size_t all_parts_ = 0;
};

}  // namespace npufuse::detail
