// Sample expressions, and what a rule makes of one. A sample has types and numbers, so conditions and folds are
// computed on it. Its variables stand for inputs of which nothing is known.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/prove/detail/case_types.hpp>
#include <npufuse/prove/detail/number_source.hpp>
#include <npufuse/prove/detail/piece_matcher.hpp>
#include <npufuse/prove/detail/piece_text.hpp>
#include <npufuse/prove/detail/term_encoder.hpp>

namespace npufuse::detail::proving {

/// Gives each class that has no type yet the first of a few that suits it. False if a class has none.
inline bool complete_typing(const rule_case& one, const case_types& types, typing& chosen) {
  const number_kind kind = types.sign_matters ? number_kind::signed_integer : number_kind::signless;
  const number_type for_named_ops{number_kind::signed_integer, 64};
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    if (chosen[index].width != 0) continue;
    const auto suits = [&](number_type type) {
      chosen[index] = type;
      for (piece_id id = 0; id < one.pieces.size(); ++id) {
        const piece& here = one.pieces[id];
        if (here.kind == piece_kind::literal && types.is_value(id) && types.class_of(id) == index &&
            !here.value.as(type))
          return false;
      }
      return types.allows(index, type) && types.keeps_order(chosen);
    };
    if (!types.classes[index].meets_operator && suits(for_named_ops)) continue;
    if (!suits({kind, 8}) && !suits({kind, 16}) && !suits({kind, 32}) && !suits({kind, 64}) && !suits({kind, 4}) &&
        !suits({number_kind::unsigned_integer, 8}) && !suits(bool_type) && !suits(double_type)) {
      return false;
    }
  }
  return true;
}

class sample_rewriter : term_context {
 public:
  /// Each after its operands. Equal expressions are one piece.
  std::vector<piece> samples;

  piece_id intern(piece made) {
    std::string key = std::to_string(made.name.size()) + ':' + made.name + (made.exact ? to_string(*made.exact) : "");
    for (const std::size_t field :
         {static_cast<std::size_t>(made.kind), static_cast<std::size_t>(made.meaning), made.result})
      key += ' ' + std::to_string(field);
    key += type_text(*made.type);
    for (const piece_id operand : made.operands) key += ',' + std::to_string(operand);
    for (const setting& one : made.settings) key += ';' + one.key + '=' + one.name + to_string(one.value);
    for (const value_test& test : made.tests) key += ';' + test.text;
    const auto [entry, is_new] = places_.try_emplace(std::move(key), samples.size());
    if (is_new) samples.push_back(std::move(made));
    return entry->second;
  }

  /// An expression that the case's pattern matches, with numbers for which its conditions may not hold.
  std::optional<piece_id> draw(const rule_case& one, const case_types& types, number_source& source) {
    typing chosen(types.classes.size());
    if (!complete_typing(one, types, chosen)) return std::nullopt;
    std::vector<piece_id> made;
    std::vector<number> drawn;
    for (piece_id id = 0; id < one.pattern_end; ++id) {
      const piece& here = one.pieces[id];
      piece sample = copy_of(here, types.is_value(id) ? chosen[types.class_of(id)] : bool_type);
      if (here.kind == piece_kind::constant) {
        sample.kind = piece_kind::literal;
        sample.exact = drawn.emplace_back(source.draw(*sample.type, drawn));
      }
      sample.tests = here.tests;
      for (const piece_id operand : here.operands) sample.operands.push_back(made[operand]);
      for (const setting& given : here.settings) add_setting(sample, given);
      made.push_back(intern(std::move(sample)));
    }
    return made[one.roots[0]];
  }

  /// What the case makes of the sample; empty if it does not apply.
  std::optional<piece_id> apply(const rule_case& one, const case_types& types, piece_id root) {
    piece_matcher matcher(one.pieces, samples);
    std::optional<piece_id> result;
    if (!matcher.may_match(one.roots[0], root)) return result;
    matcher.match(one.roots[0], root, [&] { return (result = replacement(one, types, matcher, root)).has_value(); });
    return result;
  }

 private:
  static piece copy_of(const piece& from, number_type type) {
    piece made{.kind = from.kind,
               .meaning = from.meaning,
               .kinds = infix::integers | floats,
               .breadth = breadth::scalar,
               .result = from.result,
               .type = type};
    if (!from.is_constant()) made.name = from.name;
    if (from.kind == piece_kind::literal) made.exact = from.value.as(type);
    return made;
  }

  static void add_setting(piece& into, const setting& one) {
    const bool is_unset_flag = is_flag(one.key) && one.how == setting::use::equals && one.value == attribute(false);
    if (one.how != setting::use::waives && !is_unset_flag) into.settings.push_back(one);
  }

  std::optional<piece_id> replacement(const rule_case& one, const case_types& types, const piece_matcher& matcher,
                                      piece_id root) {
    made_ = matcher.bound;
    typing chosen(types.classes.size());
    for (const auto& [id, sample] : made_) {
      if (!types.is_value(id)) continue;
      number_type& type = chosen[types.class_of(id)];
      if (type.width != 0 && type != samples[sample].type) return std::nullopt;
      type = *samples[sample].type;
    }
    if (!types.keeps_order(chosen) || !complete_typing(one, types, chosen)) return std::nullopt;
    steps_ = {};
    term_encoder terms(one.pieces, steps_, {}, *this);
    for (const case_clause& clause : one.clauses) {
      if (terms.passes(clause) != formula::yes) return std::nullopt;
    }
    for (piece_id id = one.pattern_end; id < one.pieces.size(); ++id) {
      if (!types.is_value(id)) continue;
      const std::optional<piece> sample = new_sample(one.pieces[id], chosen[types.class_of(id)], terms, matcher);
      if (!sample) return std::nullopt;
      made_[id] = intern(*sample);
    }
    const auto result = made_.find(one.results[0]);
    // The engine declines an update that changes nothing.
    if (result == made_.end() || (result->second == root && one.is_update)) return std::nullopt;
    return result->second;
  }

  std::optional<piece> new_sample(const piece& here, number_type type, term_encoder& terms,
                                  const piece_matcher& matcher) {
    if (here.meaning == operation::fold) {
      const partial folded = terms.as_number(here.operands[0], type);
      if (folded.defined != formula::yes || !steps_.is_constant(folded.bits)) return std::nullopt;
      return piece{.kind = piece_kind::literal,
                   .breadth = breadth::scalar,
                   .type = type,
                   .exact = resized(steps_[folded.bits].value, type, false)};
    }
    piece sample = copy_of(here, type);
    if (here.kind == piece_kind::literal && !sample.exact) return std::nullopt;
    for (std::size_t i = 0; i < (is_cast(here.meaning) ? 1 : here.operands.size()); ++i) {
      const auto operand = made_.find(here.operands[i]);
      sample.operands.push_back(operand != made_.end() ? operand->second
                                                       : intern({.kind = piece_kind::absent, .type = bool_type}));
    }
    for (setting one : here.settings) {
      if (one.how == setting::use::binds) {
        const auto bound = matcher.attributes.find(one.name);
        if (bound == matcher.attributes.end() || !bound->second) continue;
        one = {bound->second->how, one.key, bound->second->value, bound->second->name};
      } else if (one.how == setting::use::computes) {
        const term_encoder::truth flag = terms.as_truth(one.term);
        if (flag.holds != formula::yes && flag.fails != formula::yes) return std::nullopt;
        one = {.key = one.key, .value = flag.holds == formula::yes};
      }
      add_setting(sample, one);
    }
    return sample;
  }

  named_value value_of(piece_id id) override {
    const auto bound = made_.find(id);
    if (bound == made_.end()) return {bool_type, steps_.input(bool_type)};
    const piece& sample = samples[bound->second];
    return {*sample.type, sample.exact ? steps_.constant(*sample.exact) : steps_.input(*sample.type)};
  }
  step_id is_constant(piece_id id) override {
    return steps_.is_constant(value_of(id).bits) ? formula::yes : formula::no;
  }
  step_id host_knows() override { return formula::no; }

  std::map<std::string, piece_id> places_;
  std::map<piece_id, piece_id> made_;  // the sample for each piece of the case that is being applied
  formula steps_;
};

}  // namespace npufuse::detail::proving
