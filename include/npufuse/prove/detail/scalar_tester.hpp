// Tests a rule over numbers, at a fixed list of types.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <npufuse/prove/detail/obstacles.hpp>
#include <npufuse/prove/detail/search.hpp>
#include <npufuse/prove/options.hpp>

namespace npufuse::detail::proving {

/// As in `i1 to i8, i16 and float32`.
inline std::string type_list(std::vector<number_type> types) {
  std::sort(types.begin(), types.end(), [](number_type a, number_type b) {
    return a.kind != b.kind     ? a.kind < b.kind
           : a.width != b.width ? a.width < b.width
                                : a.exponent_bits < b.exponent_bits;
  });
  std::string text;
  for (std::size_t first = 0, last = 0; first < types.size(); first = ++last) {
    while (last + 1 < types.size() && types[last + 1] == integer_type(types[last].width + 1)) ++last;
    if (last == first + 1) last = first;
    text += first == 0 ? "" : last + 1 == types.size() ? " and " : ", ";
    text += type_text(types[first]) + (last == first ? "" : " to " + type_text(types[last]));
  }
  return text;
}

/// The cases of a rule over numbers, each with its classes of types.
struct scalar_rule {
  const rule_data& data;
  case_list cases;
  std::vector<case_types> types{};
  /// Why it cannot be checked; empty if it can.
  std::string obstacle;

  scalar_rule(const rule_data& rule, const prove::options& options)
      : data(rule),
        cases(cases_of(rule, {options.definitions.rules})),
        obstacle(fault_in_definitions(options.definitions.rules)) {
    if (obstacle.empty()) obstacle = obstacle_to_formulas(rule, cases);
    for (std::size_t i = 0; obstacle.empty() && i < cases.all.size(); ++i) {
      types.emplace_back(cases.all[i]).sign_matters |= options.integers.no_signed_overflow_from != 0;
    }
  }
  scalar_rule(const scalar_rule&) = delete;

  prove::verdict refuted(std::size_t which, const std::string& example) const {
    const rule_case& one = cases.all[which];
    if (has_permission(one.pieces))
      return undecided(data, "its results differ, which its fast-math flags may allow: " + example);
    const std::string place = cases.all.size() > 1 ? "for " + piece_printer(one.pieces)(one.roots[0]) + ' ' : "";
    return {std::string(data.name), prove::outcome::refuted, place + example};
  }

  /// Adds to `used` those of `candidates` that the typing has.
  void note_types(std::size_t which, const typing& chosen, std::span<const number_type> candidates,
                  std::vector<number_type>& used) const {
    for (const number_type type : candidates) {
      if (types[which].uses(chosen, type) && std::find(used.begin(), used.end(), type) == used.end())
        used.push_back(type);
    }
  }
};

/// 8 bits come first, since their counter-examples are the easiest to read.
inline constexpr number_type tested_types[] = {integer_type(8),  float_type,       integer_type(16), integer_type(1),
                                               integer_type(2),  integer_type(3),  integer_type(4),  integer_type(5),
                                               integer_type(32), integer_type(33), integer_type(64), integer_type(128),
                                               half_type,        bfloat_type,      double_type};

inline prove::verdict test_scalar_rule(const scalar_rule& rule, const prove::options& options) {
  constexpr std::size_t most_typings = 24;  // for each case and type
  if (!rule.obstacle.empty()) return undecided(rule.data, rule.obstacle);
  number_source source(options.seed);
  std::vector<number_type> used;
  std::size_t exercised = 0;
  for (std::size_t count = 1; count <= std::size(tested_types); ++count) {
    const std::span<const number_type> allowed = std::span(tested_types).first(count);
    for (std::size_t which = 0; which < rule.types.size(); ++which) {
      std::vector<typing> typings = rule.types[which].typings_with(allowed).all;
      for (std::size_t i = 1; i < most_typings && typings.size() > most_typings; ++i) {
        std::swap(typings[i], typings[i + source.below(typings.size() - i)]);
      }
      typings.resize(std::min(typings.size(), most_typings));
      for (const typing& chosen : typings) {
        const claim tested = claim_of(rule.cases.all[which], rule.types[which], chosen, options.integers);
        if (!tested.obstacle.empty()) return undecided(rule.data, tested.obstacle);
        const std::size_t trials = options.trials / std::min<std::size_t>(typings.size() * rule.types.size(), 8) + 1;
        claim_search search(tested);
        if (const auto example = search.run(search.is_exhaustive(16 * trials) ? 16 * trials : trials, source))
          return rule.refuted(which, *example);
        exercised += search.exercised;
        if (search.exercised != 0) rule.note_types(which, chosen, allowed, used);
      }
    }
  }
  if (exercised == 0) return undecided(rule.data, "it applied to none of the values that were tried");
  return {std::string(rule.data.name), prove::outcome::passed,
          "on " + std::to_string(exercised) + " sets of values at " + type_list(used)};
}

}  // namespace npufuse::detail::proving
