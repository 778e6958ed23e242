// The claim that one case of a rule makes at one typing, as a formula: wherever the rule applies, the replacement
// refines the pattern. That is, unless the old code has undefined behaviour the new code has none, and unless the old
// result is poison the new one equals it.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <npufuse/prove/detail/case_types.hpp>
#include <npufuse/prove/detail/piece_text.hpp>
#include <npufuse/prove/detail/term_encoder.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>

namespace npufuse::detail::proving {

struct claim {
  struct input {
    std::string name;
    named_value value;
    bool is_constant = false;
  };
  struct side {
    std::vector<named_value> results;
    step_id is_undefined = formula::no;
  };

  formula steps;
  /// The rule's variables and constants. The formula's other inputs are bools, for what the host may know or choose.
  std::vector<input> inputs;
  side before;
  side after;
  /// The pattern matches, the conditions hold, and every term is defined.
  step_id applies = formula::yes;
  /// It applies, and the old result is a number. A claim that is never exercised says nothing.
  step_id is_exercised = formula::no;
  step_id is_broken = formula::no;
  /// Why the claim could not be stated; empty if it could.
  std::string obstacle;
};

/// Whether a `typed` lets a value of this type through. LLVM's signless integers read as signed ones.
inline bool passes_typed(const part_value& test, number_type type) {
  for (const element_type element : test.elements) {
    const std::optional<number_type> named = number_type_of(element);
    if (named && named->width == type.width && named->exponent_bits == type.exponent_bits &&
        (type.kind == number_kind::signless || type.width == 1 || named->kind == type.kind)) {
      return true;
    }
  }
  return false;
}

class claim_encoder : term_context {
 public:
  /// Every op of the case must have a meaning.
  claim_encoder(const rule_case& one, const case_types& types, const typing& chosen, const integer_rules& rules)
      : case_(one),
        types_(types),
        typing_(chosen),
        rules_(rules),
        terms_(one.pieces, f_, rules, *this),
        values_(one.pieces.size()) {}

  claim make() && {
    for (const case_clause& clause : case_.clauses) require(terms_.passes(clause));
    // `nsz` lets an op give either zero. The new code may choose as it likes, and some choice of the old code must
    // then agree with it, so the old code is stated once for each of its choices.
    made_.is_broken = formula::yes;
    for (; made_.applies != formula::no && old_choices_ >> std::min(old_choice_of_.size(), most_old_choices) == 0;
         ++old_choices_) {
      claim::side before = side(0, case_.pattern_end, case_.roots);
      claim::side after = side(case_.pattern_end, case_.pieces.size(), case_.results);
      made_.is_broken = f_.both(made_.is_broken, fails_to_refine(before, after));
      if (old_choices_ == 0) std::tie(made_.before, made_.after) = std::pair(std::move(before), std::move(after));
      for (piece_id id = 0; id < values_.size(); ++id) {
        if (case_.pieces[id].kind == piece_kind::op) values_[id].reset();
      }
    }
    for (const auto& [id, input] : inputs_) made_.inputs.push_back(input);
    made_.is_broken = f_.both(made_.applies, made_.is_broken);
    for (const named_value& result : made_.before.results)
      made_.is_exercised = f_.either(made_.is_exercised, f_.negate(result.is_poison));
    made_.is_exercised = f_.both(made_.applies, f_.both(made_.is_exercised, f_.negate(made_.before.is_undefined)));
    made_.obstacle = old_choice_of_.size() > most_old_choices ? "too many ops have nsz" : terms_.obstacle;
    return std::move(made_);
  }

 private:
  static constexpr std::size_t most_old_choices = 6;

  struct node_value : named_value {
    step_id is_undefined = formula::no;
  };

  void require(step_id condition) { made_.applies = f_.both(made_.applies, condition); }
  node_value never(number_type type) {
    require(formula::no);
    return {{type, f_.constant(number(type))}};
  }

  claim::side side(piece_id first, piece_id end, const std::vector<piece_id>& results) {
    claim::side made;
    for (piece_id id = first; id < end; ++id) {
      if (types_.is_value(id)) made.is_undefined = f_.either(made.is_undefined, node(id).is_undefined);
    }
    for (const piece_id id : results) made.results.push_back(node(id));
    return made;
  }

  step_id fails_to_refine(const claim::side& before, const claim::side& after) {
    step_id differs = after.is_undefined;
    for (std::size_t i = 0; i < after.results.size() && made_.applies != formula::no; ++i) {
      const named_value& old = before.results[i];
      const step_id wrong = f_.either(after.results[i].is_poison, f_.negate(f_.same(old.bits, after.results[i].bits)));
      differs = f_.either(differs, f_.both(f_.negate(old.is_poison), wrong));
    }
    return f_.both(f_.negate(before.is_undefined), differs);
  }

  named_value value_of(piece_id id) override { return node(id); }
  step_id host_knows() override { return f_.input(bool_type); }
  step_id is_constant(piece_id id) override {
    if (case_.pieces[id].kind != piece_kind::variable)
      return case_.pieces[id].is_constant() ? formula::yes : formula::no;
    return free_bit({id, -1});
  }
  step_id free_bit(std::pair<piece_id, int> key) {
    if (!free_bits_.contains(key)) free_bits_[key] = f_.input(bool_type);
    return free_bits_[key];
  }

  node_value node(piece_id id) {
    if (!types_.is_value(id)) return never(bool_type);
    if (values_[id]) return *values_[id];
    const piece& here = case_.pieces[id];
    const number_type type = typing_[types_.class_of(id)];
    for (const value_test& test : here.tests) {
      const pattern_data& pattern = case_.rule->pattern;
      if (pattern.parts[test.at].test == test_kind::typed && !passes_typed(pattern.value_of(test.at), type))
        require(formula::no);
    }
    return *(values_[id] = here.kind == piece_kind::op ? op(id, type) : leaf(id, type));
  }

  node_value leaf(piece_id id, number_type type) {
    const piece& here = case_.pieces[id];
    if (here.kind == piece_kind::literal) {
      const std::optional<number> value = here.value.as(type);
      if (!value) return never(type);
      const step_id bits = f_.constant(*value);
      const bool takes_either_zero = id < case_.pattern_end && here.value.written == literal::form::any_zero;
      return {{type, takes_either_zero ? f_.select(free_bit({id, 0}), f_.apply(operation::neg, bits), bits) : bits}};
    }
    const step_id bits = f_.input(type);
    const named_value value{type, bits, here.is_constant() ? formula::no : f_.input(bool_type)};
    inputs_[id] = {here.name, value, here.is_constant()};
    return {value};
  }

  /// Whether the op has the flag.
  step_id flag(const setting& one) {
    if (one.how != setting::use::computes)
      return one.how == setting::use::equals && one.value == attribute(true) ? formula::yes : formula::no;
    if (!flags_.contains(one.term)) flags_[one.term] = terms_.as_truth(one.term);
    require(f_.either(flags_[one.term].holds, flags_[one.term].fails));
    return flags_[one.term].holds;
  }

  /// The value, or under `nsz` maybe the other zero. `which` tells an op's choices apart.
  step_id with_either_zero(piece_id id, int which, step_id bits) {
    const setting* const nsz = case_.pieces[id].find("nsz");
    if (nsz == nullptr || f_.type_of(bits).kind != number_kind::floating || flag(*nsz) == formula::no) return bits;
    step_id flips = formula::no;
    if (id >= case_.pattern_end) {
      flips = f_.both(flag(*nsz), free_bit({id, which}));
    } else if (const std::size_t choice = old_choice_of_.try_emplace({id, which}, old_choice_of_.size()).first->second;
               choice < most_old_choices && (old_choices_ >> choice) % 2 != 0) {
      flips = formula::yes;
    }
    return f_.select(f_.both(flips, f_.is_zero(bits)), f_.apply(operation::neg, bits), bits);
  }

  node_value chosen(number_type type, const named_value& condition, const named_value& a, const named_value& b) {
    const step_id is_poison = f_.either(condition.is_poison, f_.select(condition.bits, a.is_poison, b.is_poison));
    return {{type, f_.select(condition.bits, a.bits, b.bits), is_poison}};
  }

  node_value op(piece_id id, number_type own) {
    using enum operation;
    const piece& here = case_.pieces[id];
    if (here.meaning == fold) {
      const partial folded = terms_.as_number(here.operands[0], own);
      require(folded.defined);
      return {{own, folded.bits}};
    }
    std::vector<named_value> operands;
    for (std::size_t i = 0; i < (is_cast(here.meaning) ? 1 : here.operands.size()); ++i)
      operands.push_back(node(here.operands[i]));
    const named_value a = operands[here.meaning == select ? 1 : 0];
    named_value b = operands.back();
    // A bool has no sign.
    const bool is_bool =
        a.type == bool_type && sign_of(here.meaning) == sign_use::of_type && types_.is_bool(here.operands[0]);
    const operation meant = on_kind(here.meaning, is_bool ? number_kind::boolean : a.type.kind);
    if (meant == none || made_.applies == formula::no) return never(own);
    if (meant == div) b.bits = with_either_zero(id, 1, b.bits);

    node_value made{{own, formula::no, f_.either(a.is_poison, b.is_poison)}};
    if (meant == select) {
      made = chosen(own, operands[0], a, b);
    } else if (meant == logical_and || meant == logical_or) {
      made = meant == logical_and ? chosen(own, a, b, {own, formula::no}) : chosen(own, a, {own, formula::yes}, b);
    } else if (is_cast(meant)) {
      made.bits = f_.cast(meant, a.bits, own);
    } else {
      const partial result =
          encode_operator(f_, meant == logical_not ? bit_not : meant, a.type, a.bits, b.bits, rules_);
      made.bits = here.is_negated ? f_.negate(result.bits) : result.bits;
      if (is_integer_division(meant) && !rules_.divides_by_zero) {
        // A dividend that is poison may be MIN.
        const step_id by_minus_one = f_.same(b.bits, f_.constant(wrapping::all_ones(own)));
        const step_id may_overflow =
            sign_of(meant) == sign_use::is_signed ? f_.both(a.is_poison, by_minus_one) : formula::no;
        made.is_undefined = f_.either(f_.either(b.is_poison, may_overflow), f_.negate(result.defined));
      } else {
        made.is_poison = f_.either(made.is_poison, f_.negate(result.defined));
      }
    }
    for (const setting& one : here.settings) {
      if (!is_promise(one.key)) continue;
      made.is_poison =
          f_.either(made.is_poison, f_.both(flag(one), breaks(f_, one.key, meant, a.bits, b.bits, made.bits)));
    }
    made.bits = with_either_zero(id, 0, made.bits);
    return made;
  }

  const rule_case& case_;
  const case_types& types_;
  const typing& typing_;
  integer_rules rules_;
  claim made_;
  formula& f_ = made_.steps;
  term_encoder terms_;
  std::vector<std::optional<node_value>> values_;
  std::map<piece_id, claim::input> inputs_;
  std::map<piece_id, term_encoder::truth> flags_;
  std::map<std::pair<piece_id, int>, step_id> free_bits_;
  std::map<std::pair<piece_id, int>, std::size_t> old_choice_of_;
  std::size_t old_choices_ = 0;  // a bit for each
};

inline claim claim_of(const rule_case& one, const case_types& types, const typing& chosen, const integer_rules& rules) {
  return claim_encoder(one, types, chosen, rules).make();
}

/// Each input and both results, given the values of all steps.
inline std::string counter_example(const claim& broken, std::span<const number> values) {
  const auto shown = [&](const named_value& value) -> std::string {
    return values[value.is_poison].is_zero() ? exact_text(resized(values[value.bits], value.type, false)) : "poison";
  };
  const auto outcome = [&](const claim::side& side) -> std::string {
    if (!values[side.is_undefined].is_zero()) return "undefined behaviour";
    std::string text;
    for (const named_value& result : side.results) text.append(text.empty() ? "" : " and ").append(shown(result));
    return text;
  };
  std::string text = broken.inputs.empty() ? "for " + type_text(broken.before.results[0].type) : "";
  for (const claim::input& one : broken.inputs) {
    text.append(text.empty() ? "with " : ", ")
        .append(type_text(one.value.type) + ' ' + printable(one.name) + " = " + shown(one.value));
  }
  return text + ", the pattern gives " + outcome(broken.before) + " and the replacement " + outcome(broken.after);
}

}  // namespace npufuse::detail::proving
