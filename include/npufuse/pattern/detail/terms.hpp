// Checks the operators and terms of a rule for the mistakes that show without a host. The same code serves C++ rules
// and rule text, at compile time and at run time.
#pragma once

#include <cstdint>

#include <npufuse/pattern/detail/diagnostics.hpp>
#include <npufuse/pattern/detail/outline_view.hpp>

namespace npufuse::detail {

/// What a term gives. It is `open` where only the match can tell, as for an attribute.
enum class term_sort : std::uint8_t { number, truth, list, type, open };

/// Whether the part starts a term that stands in a replacement.
constexpr bool starts_term(const part& here) {
  return here.meaning == operation::fold || here.meaning == operation::type || here.kind == part_kind::attribute_term ||
         here.kind == part_kind::computed;
}

class term_checker {
 public:
  constexpr explicit term_checker(const part* parts) : parts_(parts) {}

  /// The first mistake.
  diagnostic problem;

  /// For the parts that stand for nodes.
  constexpr void pattern() {
    for (int at = 0, end = parts_->size; at < end; ++at) {
      const part& here = parts_[at];
      if (here.kind == part_kind::op ? here.meaning != operation::none : here.kind > part_kind::attribute_test)
        pattern_part(here, at);
    }
  }

  constexpr void replacement() {
    for (int at = 0, end = parts_->size; at < end;)
      at += parts_[at].kind < part_kind::attribute ? 1 : replacement_part(parts_[at], at);
  }

  constexpr void condition() { need_truth(0, true); }
  constexpr term_sort value() { return term(0, false); }

 private:
  constexpr bool note(pattern_error kind, int at) {
    if (problem.kind == pattern_error::none)
      problem = {kind, parts_[at].op_count != 0 ? parts_[at].ops[0] : parts_[at].name, at};
    return false;
  }

  static constexpr bool is_number(const part& here) {
    return here.kind == part_kind::number || here.test == test_kind::literal;
  }

  /// `x & c == 0` compares two constants, where a pattern or replacement would hold the result of that.
  constexpr bool check_brackets(const part& here, int at) {
    if (here.meaning > operation::shl) return true;
    for (int child = at + 1; child < at + here.size; child += parts_[child].size)
      if (parts_[child].size == 3 && is_comparison(parts_[child].meaning) &&
          facts_of(parts_[child].meaning).precedence != 0 && is_number(parts_[child + 1]) &&
          is_number(parts_[child + 2]))
        return note(pattern_error::comparison_as_number, child);
    return true;
  }

  constexpr bool pattern_part(const part& here, int at) {
    if (here.meaning > operation::variable || here.kind >= part_kind::computed ||
        here.kind == part_kind::attribute_term || here.test == test_kind::data) {
      return note(here.kind >= part_kind::update ? pattern_error::stray_update : pattern_error::term_in_pattern, at);
    }
    if (is_cast(here.meaning) && outline_view{parts_}.operand_count(at) == 2)
      return note(pattern_error::term_in_pattern, at);
    return here.kind != part_kind::op || check_brackets(here, at);
  }

  /// Returns how many parts it has checked.
  constexpr int replacement_part(const part& here, int at) {
    if (here.meaning == operation::fold || here.kind == part_kind::attribute_term) {
      // A flag that is not known to hold is left out, which is safe.
      return term(at + 1, here.kind == part_kind::attribute_term), here.size;
    }
    if (here.meaning >= operation::add && here.meaning <= operation::mul) return check_brackets(here, at), 1;
    if (is_cast(here.meaning) && outline_view{parts_}.operand_count(at) == 2 &&
        parts_[at + 1 + parts_[at + 1].size].meaning != operation::type) {
      note(pattern_error::needs_type, at);
    }
    if (here.meaning == operation::type && is_stated_type(at)) return term(at, false), here.size;
    if (is_term_only(here.meaning) || here.kind == part_kind::attribute_value || here.test == test_kind::data)
      note(pattern_error::unfolded, at);
    if (here.meaning != operation::none) check_brackets(here, at);
    return 1;
  }

  constexpr bool is_stated_type(int at) const {
    int parent = at - 1;
    while (parent >= 0 && parent + parts_[parent].size <= at) --parent;
    return parent >= 0 && is_cast(parts_[parent].meaning) && parent + 1 != at;
  }

  constexpr void need_truth(int at, bool may_be_fact) {
    const term_sort sort = term(at, may_be_fact);
    if (sort != term_sort::truth && sort != term_sort::open) note(pattern_error::number_as_condition, at);
  }

  constexpr term_sort term(int at, bool may_be_fact) {
    const part& here = parts_[at];
    if (here.kind == part_kind::number || here.kind == part_kind::extent ||
        (here.size > 1 && is_plain_arithmetic(&here)))
      return term_sort::number;
    if (here.kind != part_kind::op) return leaf(here, at);
    if (is_fact(here.meaning) && !may_be_fact) note(pattern_error::negated_fact, at);
    if (is_logical(here.meaning)) {
      for (int child = at + 1; child < at + here.size; child += parts_[child].size)
        need_truth(child, may_be_fact && here.meaning != operation::logical_not);
      return term_sort::truth;
    }
    return here.meaning > operation::log2 ? function(here, at) : arithmetic(here, at);
  }

  /// Most terms are, and this takes the compiler far fewer steps than the checks that they would pass.
  static constexpr bool is_plain_arithmetic(const part* here) {
    const part* const end = here + here->size;
    while (here != end && (here->kind == part_kind::number || here->test == test_kind::literal ||
                           (here->meaning >= operation::add && here->meaning <= operation::clz) ||
                           (here->meaning >= operation::div && here->meaning <= operation::umax)))
      ++here;
    return here == end;
  }

  constexpr term_sort leaf(const part& here, int at) {
    // A literal may be `true`.
    if (here.test == test_kind::literal) return term_sort::open;
    if (here.kind == part_kind::variable || here.kind == part_kind::named) {
      if (!is_in_known_) note(pattern_error::variable_in_term, at);
      return term_sort::number;
    }
    if (here.kind != part_kind::computed && here.kind != part_kind::attribute_value && here.test != test_kind::data)
      note(pattern_error::not_a_term, at);
    return term_sort::open;
  }

  constexpr term_sort arithmetic(const part& here, int at) {
    const operation op = here.meaning;
    int child = at + 1;
    if (op == operation::select) need_truth(child, false), child += parts_[child].size;
    int truth = -1;
    bool has_number = false;
    bool is_variable = op != operation::none;
    term_sort last = term_sort::open;
    for (; child < at + here.size; child += parts_[child].size) {
      if (parts_[child].kind == part_kind::op_variable) {
        is_variable = true;
      } else if (const term_sort sort = term(child, false); sort != term_sort::open) {
        (last = sort) == term_sort::truth ? void(truth = child) : void(has_number = true);
      }
    }
    if (!is_variable) note(pattern_error::not_a_term, at);
    const bool takes_truths = op == operation::select || op == operation::eq || op == operation::ne ||
                              (op >= operation::bit_and && op <= operation::bit_not);
    if (truth >= 0 && !is_cast(op) && (has_number || !takes_truths)) note(pattern_error::comparison_as_number, truth);
    if (is_comparison(op) || (truth >= 0 && !is_cast(op))) return term_sort::truth;
    if (op == operation::select) return last;
    return op == operation::none || reads_op_variable(op) ? term_sort::open : term_sort::number;
  }

  constexpr term_sort function(const part& here, int at) {
    using enum operation;
    const operation op = here.meaning;
    if (op == fold) return term(at + 1, false);
    const part& first = parts_[here.size > 1 ? at + 1 : at];
    if (inspects_name(op) || (op == length && first.kind == part_kind::list)) {
      const bool is_value = first.kind <= part_kind::named || first.kind == part_kind::number;
      const bool takes_list = op == length || op == made_by || op == not_made_by;
      if (!is_value && !(takes_list && first.kind == part_kind::list) &&
          !(op == has && (first.binds() || first.kind == part_kind::attribute_value)))
        note(pattern_error::needs_name, at);
      for (int child = at + 1 + first.size; child < at + here.size; child += parts_[child].size) {
        if (parts_[child].test != test_kind::data) note(pattern_error::needs_op_name, at);
      }
    } else {
      operands(here, at);
    }
    if (op == overflows_s || op == overflows_u) {
      const operation top = first.meaning;
      const bool can_overflow =
          first.kind == part_kind::op && (top <= neg || top == shl || top == div || top == sdiv || top == variable);
      if (!can_overflow) note(pattern_error::cannot_overflow, at);
    }
    if (op == width || op == rank || op == length) return term_sort::number;
    if (op == shape || op == values || op == list_of || op == range || op == join) return term_sort::list;
    return op == type ? term_sort::type : op == gather || op == call ? term_sort::open : term_sort::truth;
  }

  constexpr void operands(const part& here, int at) {
    const bool outer = is_in_known_;
    is_in_known_ = outer || is_fact(here.meaning);
    for (int child = at + 1; child < at + here.size; child += parts_[child].size) {
      if (here.meaning == operation::known) {
        need_truth(child, false);
      } else if (here.meaning != operation::call) {
        if (term(child, false) == term_sort::truth) note(pattern_error::comparison_as_number, child);
      } else if (parts_[child].kind > part_kind::named) {
        term(child, false);
      }
    }
    is_in_known_ = outer;
  }

  const part* parts_;
  bool is_in_known_ = false;
};

/// For a C++ pattern, which is not always outlined: it also finds a `num` and a `var` of one name.
constexpr diagnostic check_infix_pattern(const part* parts) {
  for (const part *one = parts, *end = parts + parts->size; one != end; ++one) {
    for (const part* other = parts; one->kind == part_kind::number && other != end; ++other) {
      if (other->kind == part_kind::variable && other->number == one->number && other->name == one->name)
        return {pattern_error::two_meanings, one->name};
    }
  }
  term_checker checker(parts);
  checker.pattern();
  return checker.problem;
}

}  // namespace npufuse::detail
