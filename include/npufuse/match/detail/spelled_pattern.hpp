// A copy of an infix pattern in which each operator lists a host's ops for it. Its parts keep their places, so names,
// guards and explanations refer to it as to the pattern that was written.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/operator_forms.hpp>
#include <npufuse/pattern/detail/terms.hpp>

namespace npufuse::detail {

inline constexpr std::string_view no_such_op = "npufuse.no_such_op";
inline constexpr std::string_view needs_operators =
    "the host has no operators; to name an op of its own, write it in backquotes";

constexpr bool has_operators(const part* parts) {
  return std::any_of(parts, parts + parts->size, [](const part& one) { return one.meaning != operation::none; });
}

/// Whether a term computes with a constant or a variable, and not only with numbers that have no type.
constexpr bool reads_typed_number(const part* term) {
  for (const part *here = term, *end = term + term->size; here != end;
       here += inspects_name(here->meaning) || here->meaning == operation::call ? here->size : 1) {
    if (here->kind == part_kind::number || here->kind <= part_kind::named) return true;
  }
  return false;
}

/// An operator that takes the type's own sign, if the rule is over integers alone and the host's have no sign. `none`
/// if this side of the rule has no such operator.
constexpr operation operator_without_sign(const part* parts, operator_table table, number_kinds over, bool is_term) {
  const part* term_end = is_term ? parts + parts->size : parts;
  for (const part *here = parts, *end = parts + parts->size; here != end && !over.has(number_kind::floating); ++here) {
    if (here >= term_end && starts_term(*here)) term_end = here + here->size;
    if (sign_of(here->meaning) == sign_use::of_type && (here >= term_end || reads_typed_number(here)) &&
        lacks_sign(table, here->meaning, over))
      return here->meaning;
  }
  return operation::none;
}

class spelled_pattern {
 public:
  /// `over` is the rule's kinds of number.
  [[gnu::cold]] spelled_pattern(const part* written, operator_table table, number_kinds over)
      : parts_(written, written + written->size), table_(table), over_(over) {
    for (part& here : parts_) {
      if (here.meaning != operation::none) spell(here);
    }
    for (const operator_form& form : forms_) names_.push_back(form.op);
    std::size_t first = 0;
    for (part& here : parts_) {
      if (here.meaning == operation::none) continue;
      here.forms = forms_.data() + first;
      here.ops = names_.data() + first;
      first += static_cast<std::size_t>(here.op_count);
    }
  }
  spelled_pattern(const spelled_pattern&) = delete;

  const part* parts() const { return parts_.data(); }
  /// Why the pattern cannot run on this host; empty if it can.
  std::string_view problem() const { return problem_; }

 private:
  void spell(part& here) {
    const std::size_t first = forms_.size();
    if (table_.empty()) problem_ = needs_operators;
    if (here.meaning != operation::variable) add_operator(here.meaning, here.number == 0);
    for (int i = 0; here.meaning == operation::variable && i < here.op_count; ++i) {
      if (here.ops[i] == all_comparisons) {
        add_comparisons();
      } else {
        const operation op = operator_named(here.ops[i]);
        add_operator(op, !is_comparison(op));
      }
    }
    // With no table the part stands for any op, so that each node gets the refusal.
    if (forms_.size() == first && !table_.empty()) forms_.push_back({.meaning = here.meaning, .op = no_such_op});
    const std::span<const operator_form> own(forms_.data() + first, forms_.size() - first);
    here.op_count = static_cast<int>(own.size());
    here.order = order_of(own);
    for (const operator_form& form : own) here.key = form.key.empty() ? here.key : form.key;
  }

  void add_operator(operation op, bool in_any_order) {
    const number_kinds integers = common_kinds(over_, infix::integers);
    const number_kinds integer_kinds = integers.empty() ? infix::integers : integers | number_kind::boolean;
    add_forms(op, facts_of(op).takes_floats ? over_ : integer_kinds, in_any_order);
    // A rule over floats can still select between conditions.
    if (op == operation::select && integers.empty()) {
      const std::size_t first = forms_.size();
      add_forms(op, infix::integers, false);
      for (std::size_t i = first; i < forms_.size(); ++i) forms_[i].takes_truths = true;
    }
    if (lacks_sign(table_, op, over_)) {
      problem_ = sign_needed(op);
      for (const sign_use sign : {sign_use::is_signed, sign_use::is_unsigned})
        add_forms(with_sign(op, sign), over_, false);
    }
  }

  void add_comparisons() {
    for (auto op = operation::lt; is_comparison(op); op = static_cast<operation>(static_cast<int>(op) + 1)) {
      add_forms(op, sign_of(op) == sign_use::of_type ? common_kinds(over_, floats) : over_, false);
    }
  }

  void add_forms(operation op, number_kinds kinds, bool in_any_order) {
    const auto add = [&](const operator_form& form) { forms_.emplace_back(form).commutes &= in_any_order; };
    for_each_form(table_, op, kinds, add);
    if (in_any_order) for_each_swapped_form(table_, op, kinds, add);
  }

  /// Whether the forms keep the first two operands in their places, may exchange them, or may put one elsewhere.
  static operand_order order_of(std::span<const operator_form> forms) {
    operand_order order = operand_order::fixed;
    for (const operator_form& form : forms) {
      const int arity = facts_of(form.meaning).fewest;
      for (int operand = 0; form.count != 0 && operand < std::min(arity, 2); ++operand) {
        const std::size_t place = form.place_of(operand);
        if (place > 1) return operand_order::unknown;
        if (form.commutes || place != static_cast<std::size_t>(operand)) order = operand_order::commutative;
      }
    }
    return order;
  }

  std::vector<part> parts_;
  std::vector<operator_form> forms_;
  std::vector<std::string_view> names_;
  operator_table table_;
  number_kinds over_;
  std::string_view problem_;
};

}  // namespace npufuse::detail
