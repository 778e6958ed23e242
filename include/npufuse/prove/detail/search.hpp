// Looks for values that break a claim: all of them where they are few, and otherwise edge values and seeded random
// ones.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <npufuse/prove/detail/claim.hpp>
#include <npufuse/prove/detail/number_source.hpp>

namespace npufuse::detail::proving {

class claim_search {
 public:
  explicit claim_search(const claim& tested) : claim_(tested), values_(tested.steps.initial_values()) {
    const formula& f = tested.steps;
    for (step_id id = 0; id < f.size(); ++id) {
      if (f[id].kind == step_kind::input) inputs_.push_back(id);
    }
    condition_ = f.needed_by(std::array{tested.applies});
    for (const step_id id : f.needed_by(std::array{tested.is_broken, tested.is_exercised})) {
      if (!std::binary_search(condition_.begin(), condition_.end(), id)) rest_.push_back(id);
    }
  }

  /// How many of the values tried so far the rule applied to, with an old result that is a number.
  std::size_t exercised = 0;

  /// Whether all values can be tried in so many trials.
  bool is_exhaustive(std::size_t trials) const {
    std::uint64_t bits = 0;
    for (const step_id id : inputs_) bits += values_[id].width();
    return bits < 63 && std::uint64_t{1} << bits <= trials;
  }

  /// Gives a counter-example if it finds one.
  std::optional<std::string> run(std::size_t trials, number_source& source) {
    if (claim_.applies == formula::no) return std::nullopt;
    return (is_exhaustive(trials) ? try_all() : try_some(trials, source)) ? std::optional(described()) : std::nullopt;
  }

  /// The steps that a solver must give values for.
  const std::vector<step_id>& inputs() const { return inputs_; }
  /// Gives a counter-example if these values, one for each of `inputs`, are one.
  std::optional<std::string> replay(const std::vector<number>& given) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) values_[inputs_[i]] = given[i];
    return applies() && is_broken() ? std::optional(described()) : std::nullopt;
  }

 private:
  bool applies() {
    claim_.steps.run(condition_, values_);
    return !values_[claim_.applies].is_zero();
  }
  bool is_broken() {
    claim_.steps.run(rest_, values_);
    exercised += values_[claim_.is_exercised].word(0);
    return !values_[claim_.is_broken].is_zero();
  }

  /// Puts small numbers in place of those that need not be large, so that the counter-example is easy to follow.
  void simplify() {
    for (const step_id id : inputs_) {
      const number found = values_[id];
      for (const int small : {0, 1, -1, 2}) {
        values_[id] = literal(small).as(found.type()).value_or(found);
        if (applies() && is_broken()) break;
        values_[id] = found;
      }
    }
  }

  std::string described() {
    simplify();
    for (step_id id = 0; id < values_.size(); ++id) claim_.steps.run(std::span(&id, 1), values_);
    return counter_example(claim_, values_);
  }

  /// Counts upwards, with the bools as the highest digits, so that poison comes last.
  bool try_all() {
    std::vector<step_id> digits;
    for (const bool takes_bools : {false, true}) {
      for (const step_id id : inputs_) {
        if ((values_[id].width() == 1) == takes_bools) digits.push_back(id);
      }
    }
    while (!applies() || !is_broken()) {
      const auto carries = [&](step_id id) {
        return (values_[id] = number(values_[id].type(), values_[id].word(0) + 1)).word(0) == 0;
      };
      if (std::all_of(digits.begin(), digits.end(), carries)) return false;
    }
    return true;
  }

  /// Values for which the conditions hold can be rare. So once it has some, it often changes only one or two of them.
  bool try_some(std::size_t trials, number_source& source) {
    std::vector<number> related;
    for (step_id id = 0; id < values_.size(); ++id) {
      if (claim_.steps.is_constant(id)) related.push_back(values_[id]);
    }
    const std::size_t first_input = related.size();
    for (const step_id id : inputs_) related.push_back(values_[id]);
    std::vector<step_id> poison_bits;
    for (const claim::input& one : claim_.inputs) poison_bits.push_back(one.value.is_poison);

    std::vector<number> last_applied;
    for (std::size_t tried = 0; exercised < trials && tried < 8 * trials; ++tried) {
      const bool stays_near = !last_applied.empty() && source.below(2) == 0;
      if (stays_near) related = last_applied;
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        number& value = related[first_input + i];
        if (std::find(poison_bits.begin(), poison_bits.end(), inputs_[i]) != poison_bits.end()) {
          value = number(bool_type, source.below(12) == 0 ? 1 : 0);
        } else if (!stays_near || source.below(3) == 0) {
          value = source.draw(value.type(), related);
        }
        values_[inputs_[i]] = value;
      }
      if (!applies()) continue;
      const std::size_t before = exercised;
      if (is_broken()) return true;
      if (exercised != before) last_applied = related;
    }
    return false;
  }

  const claim& claim_;
  std::vector<number> values_;
  std::vector<step_id> inputs_;
  std::vector<step_id> condition_;  // the steps that tell whether the rule applies
  std::vector<step_id> rest_;
};

}  // namespace npufuse::detail::proving
