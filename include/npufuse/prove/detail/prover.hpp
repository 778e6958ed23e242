// Proves a rule over numbers, one type after another. A type joins the proof once the rule holds at every typing from
// that type and those that have joined before, so the proof covers any mixture of the types that it lists.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/prove/detail/formula_text.hpp>
#include <npufuse/prove/detail/scalar_tester.hpp>
#include <npufuse/prove/solver.hpp>

namespace npufuse::detail::proving {

/// Asks whether `goal` can hold, with comments that name the inputs. Empty if SMT-LIB cannot say it.
inline std::optional<std::string> query_for(const claim& stated, step_id goal) {
  const std::optional<std::string> assertion = formula_printer(stated.steps).assertion(goal);
  if (!assertion) return std::nullopt;
  std::string text;
  for (const claim::input& one : stated.inputs) {
    text += "; " + formula_printer::input_name(one.value.bits) + " is " + printable(one.name);
    text +=
        one.is_constant ? "\n" : ", which is poison if " + formula_printer::input_name(one.value.is_poison) + " is 1\n";
  }
  return text + "(set-option :produce-models true)\n" + *assertion + "(check-sat)\n";
}

inline constexpr std::string_view lacks_remainder = "SMT-LIB lacks C's remainder of floats";

/// Reads the answer to `get-value`: the next number in binary or hexadecimal for each input.
inline std::optional<std::vector<number>> read_values(std::string_view answer, const formula& steps,
                                                      const std::vector<step_id>& inputs) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::vector<number> values;
  for (const step_id input : inputs) {
    const std::size_t start = answer.find('#');
    if (start == std::string_view::npos || start + 2 >= answer.size()) return std::nullopt;
    const std::uint32_t digit_bits = answer[start + 1] == 'x' ? 4 : 1;
    answer.remove_prefix(start + 2);
    const std::size_t count = std::min(answer.find_first_not_of(digits), answer.size());
    number& value = values.emplace_back(steps.type_of(input));
    if (count * digit_bits != value.width()) return std::nullopt;
    for (std::uint32_t i = 0; i < count; ++i) value.set_bits(i * digit_bits, digits.find(answer[count - 1 - i]));
  }
  return values;
}

class prover {
 public:
  prover(const scalar_rule& rule, const prove::options& options, const prove::solver& solver)
      : rule_(rule), options_(options), solver_(solver), source_(options.seed) {}

  /// `tested` is the tester's verdict, which stands unless the solver proves or refutes the rule.
  prove::verdict run(prove::verdict tested) {
    if (!rule_.obstacle.empty() || tested.outcome == prove::outcome::refuted) return tested;
    const std::vector<number_type> order = types_in_order();
    std::optional<number_type> too_hard;
    bool has_narrow_types = true;
    for (std::size_t i = 0; i < order.size() && has_narrow_types && !refutation_; ++i) {
      // A rule that applies only to wide types gets the full time for the first of them.
      if (i >= narrow_types && !used_.empty() && !deadline_) deadline_ = now() + solver_.wide_seconds;
      if (too_hard && too_hard->kind == order[i].kind && too_hard->width <= order[i].width) continue;
      if (add_type(order[i])) continue;
      too_hard = order[i];
      has_narrow_types = deadline_.has_value();
    }
    if (refutation_) return *refutation_;
    if (has_narrow_types && !used_.empty() && rule_.cases.is_complete) {
      return {tested.rule, prove::outcome::proved,
              "at " + type_list(used_) + (too_hard ? "; other types were not decided in time" : "")};
    }
    if (!has_narrow_types) {
      if (tested.detail.ends_with(failure_)) return tested;
      tested.detail += "; at " + type_text(*too_hard) + ", " + failure_;
    } else if (!used_.empty()) {
      tested.detail += "; it has more cases than can be proved";
    } else if (tested.outcome == prove::outcome::undecided) {
      return undecided(rule_.data,
                       "its conditions can never hold, or its pattern never gives a number, at up to 64 bits");
    }
    return tested;
  }

 private:
  enum class answer : std::uint8_t { sat, unsat, none };

  /// The first so many of `types_in_order` must all be proved.
  static constexpr std::size_t narrow_types = 9;
  /// Enough for four values whose widths are independent.
  static constexpr std::size_t most_narrow_queries = 4500;

  static std::vector<number_type> types_in_order() {
    std::vector<number_type> order;
    for (std::uint32_t width = 1; width <= 8; ++width) order.push_back(integer_type(width));
    order.insert(order.end(), {half_type, bfloat_type, integer_type(16), integer_type(32), float_type, integer_type(64),
                               double_type});
    for (std::uint32_t width = 9; width < 64; ++width) {
      if (width != 16 && width != 32) order.push_back(integer_type(width));
    }
    return order;
  }

  static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  bool fail(std::string reason) {
    failure_ = std::move(reason);
    return false;
  }

  bool add_type(number_type type) {
    if (solver_.on_progress) solver_.on_progress(printable(rule_.data.name), type_text(type));
    std::vector<number_type> allowed = joined_;
    allowed.push_back(type);
    std::vector<number_type> used = used_;
    for (std::size_t which = 0; which < rule_.types.size(); ++which) {
      const case_types::typings typings = rule_.types[which].typings_with(allowed);
      if (!typings.is_complete) return fail("there are too many mixtures of types");
      for (const typing& chosen : typings.all) {
        if (deadline_ && now() >= *deadline_) return fail("the time ran out");
        const claim stated = claim_of(rule_.cases.all[which], rule_.types[which], chosen, options_.integers);
        if (!stated.obstacle.empty()) return fail(stated.obstacle);
        if (stated.applies == formula::no) continue;
        if (!deadline_ && proved_queries_.size() > most_narrow_queries)
          return fail("there are too many mixtures of types");
        if (!holds(stated, which)) return false;
        std::vector<number_type> with_these = used;
        rule_.note_types(which, chosen, allowed, with_these);
        if (with_these.size() != used.size() && is_exercised(stated)) used = std::move(with_these);
      }
    }
    joined_ = std::move(allowed);
    used_ = std::move(used);
    return true;
  }

  bool is_exercised(const claim& stated) {
    claim_search search(stated);
    search.run(16, source_);
    return search.exercised != 0 || ask(query_for(stated, stated.is_exercised)) == answer::sat;
  }

  bool holds(const claim& stated, std::size_t which) {
    std::optional<std::string> query = query_for(stated, stated.is_broken);
    // Signed and unsigned typings often give the query of the signless one.
    if (query && proved_queries_.contains(*query)) return true;
    claim_search search(stated);
    std::string names;
    for (const step_id input : search.inputs()) names += formula_printer::input_name(input) + ' ';
    const answer found = ask(query && !names.empty() ? *query + "(get-value (" + names + "))\n" : query);
    if (found == answer::unsat) proved_queries_.insert(*query);
    if (found != answer::sat) return found == answer::unsat;
    const auto values = read_values(output_, stated.steps, search.inputs());
    const std::optional<std::string> example = values ? search.replay(*values) : std::nullopt;
    refutation_ = example ? rule_.refuted(which, *example)
                          : undecided(rule_.data, "the solver's counter-example does not replay");
    return false;
  }

  answer ask(const std::optional<std::string>& query) {
    // Half of what is left, so that narrower types still get their turn after a wide one has proved too hard.
    const double seconds =
        deadline_ ? std::min(solver_.query_seconds, (*deadline_ - now()) / 2) : solver_.query_seconds;
    const std::optional<std::string> printed = query && seconds > 0 ? solver_.run(*query, seconds) : std::nullopt;
    output_ = printed.value_or("");
    // An error in the script is printed first, and what follows it counts for nothing.
    const std::string first_line = output_.substr(0, output_.find_first_of("\r\n"));
    if (first_line == "sat" || first_line == "unsat") return first_line == "sat" ? answer::sat : answer::unsat;
    fail(!query    ? std::string(lacks_remainder)
         : printed ? "the solver said " + detail::quoted(first_line.substr(0, 200))
                   : "the solver gave no answer in " + number_text(seconds) + " s");
    return answer::none;
  }

  const scalar_rule& rule_;
  const prove::options& options_;
  const prove::solver& solver_;
  number_source source_;
  std::vector<number_type> joined_;
  std::vector<number_type> used_;  // those of `joined_` at which the rule is known to apply
  std::set<std::string> proved_queries_;
  std::optional<double> deadline_;
  std::optional<prove::verdict> refutation_;
  std::string output_;   // of the latest query
  std::string failure_;  // why the latest type did not join
};

/// A query for each case, and each typing whose widest type has this width.
inline result<std::string> smtlib_of(const scalar_rule& rule, std::uint32_t width, const prove::options& options) {
  const auto failure = [&](std::string_view reason) {
    return error{printable(rule.data.name) + " cannot be stated, since " + std::string(reason)};
  };
  if (!rule.obstacle.empty()) return failure(rule.obstacle);
  if (!rule.cases.is_complete) return failure("it has more cases than can be listed");
  std::vector<number_type> types;
  for (std::uint32_t narrower = 1; narrower <= width; ++narrower) types.push_back(integer_type(narrower));
  for (const number_type format : {half_type, bfloat_type, float_type, double_type}) {
    if (format.width <= width) types.insert(format.width == width ? types.end() : types.begin(), format);
  }
  std::string text;
  for (std::size_t count = 1; count <= types.size(); ++count) {
    for (std::size_t which = 0; types[count - 1].width == width && which < rule.types.size(); ++which) {
      const rule_case& one = rule.cases.all[which];
      const case_types::typings typings = rule.types[which].typings_with(std::span(types).first(count));
      if (!typings.is_complete) return failure("there are too many mixtures of types");
      for (const typing& chosen : typings.all) {
        const claim stated = claim_of(one, rule.types[which], chosen, options.integers);
        if (!stated.obstacle.empty()) return failure(stated.obstacle);
        if (stated.applies == formula::no) continue;
        const std::optional<std::string> query = query_for(stated, stated.is_broken);
        if (!query) return failure(lacks_remainder);
        text += "; " + printable(rule.data.name) + ": " + piece_printer(one.pieces)(one.roots[0]) + '\n' + *query +
                "(reset)\n";
      }
    }
  }
  if (text.empty()) return failure("it applies to no type of " + std::to_string(width) + " bits");
  return text;
}

}  // namespace npufuse::detail::proving
