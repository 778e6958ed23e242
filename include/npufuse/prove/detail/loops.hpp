// Finds rules that never settle. It draws a sample for each rule's pattern, and rewrites it as the engine would: from
// the leaves up, by the first rule that applies. Only a sample that does loop is reported.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <npufuse/prove/detail/lint_rules.hpp>
#include <npufuse/prove/detail/sample_rewriter.hpp>
#include <npufuse/prove/lint_finding.hpp>

namespace npufuse::detail::proving {

class loop_finder {
 public:
  explicit loop_finder(const lint_rules& set) : set_(set) {
    for (const lint_rule& rule : set.rules) {
      types_.emplace_back();
      for (const rule_case& one : rule.cases.all) types_.back().emplace_back(one);
    }
  }

  std::vector<prove::lint_finding> run() && {
    for (std::size_t place = 0; place < set_.rules.size(); ++place) {
      const lint_rule& rule = set_.rules[place];
      if (rule.data->replacement.parts == nullptr || !rule.is_plain()) continue;
      rewriter_ = {};
      settled_.clear();
      for (std::size_t which = 0; which < rule.cases.all.size() && !looping_.contains(place); ++which)
        start_from(place, which);
    }
    return std::move(found_);
  }

 private:
  // A sample's integers have 8 bits, so a rule that counts through them repeats itself within these limits.
  static constexpr std::size_t most_nested_rewrites = 300;
  static constexpr std::size_t most_depth = 1500;
  static constexpr std::size_t most_rewrites = 3000;

  struct rewrite_step {
    piece_id before;
    piece_id after;
    std::size_t rule;
  };

  void start_from(std::size_t place, std::size_t which) {
    const rule_case& one = set_.rules[place].cases.all[which];
    const bool has_numbers = std::any_of(one.pieces.begin(), one.pieces.end(),
                                         [](const piece& here) { return here.kind == piece_kind::constant; });
    std::size_t starts = 0;
    for (int draw = 0; draw < (has_numbers ? 100 : 1) && starts < 6 && !looping_.contains(place); ++draw) {
      const std::optional<piece_id> sample = rewriter_.draw(one, types_[place][which], source_);
      if (!sample) return;
      if (!rewriter_.apply(one, types_[place][which], *sample)) continue;
      ++starts;
      path_.clear();
      rewrites_ = 0;
      settle(*sample, 0);
    }
  }

  std::optional<rewrite_step> first_rewrite(piece_id root) {
    if (rewriter_.samples[root].kind != piece_kind::op) return std::nullopt;
    for (const std::size_t place : set_.candidates(rewriter_.samples[root])) {
      const std::vector<rule_case>& cases = set_.rules[place].cases.all;
      for (std::size_t which = 0; which < cases.size() && !cases[which].results.empty(); ++which) {
        if (const auto made = rewriter_.apply(cases[which], types_[place][which], root))
          return rewrite_step{root, *made, place};
      }
    }
    return std::nullopt;
  }

  /// What is left when no rule applies. Empty if the rules loop, or run past the limits.
  std::optional<piece_id> settle(piece_id sample, std::size_t depth) {
    if (const auto known = settled_.find(sample); known != settled_.end()) return known->second;
    if (depth > most_depth || path_.size() > most_nested_rewrites) return report_growth();
    piece rebuilt = rewriter_.samples[sample];
    for (piece_id& operand : rebuilt.operands) {
      const std::optional<piece_id> done = settle(operand, depth + 1);
      if (!done) return std::nullopt;
      operand = *done;
    }
    std::optional<piece_id> result = rewriter_.intern(std::move(rebuilt));
    for (std::size_t first = 0; first < path_.size(); ++first) {
      if (path_[first].before == *result) return report(first, path_.size());
    }
    if (const std::optional<rewrite_step> step = first_rewrite(*result)) {
      if (++rewrites_ > most_rewrites) return std::nullopt;
      path_.push_back(*step);
      result = settle(step->after, depth + 1);
      path_.pop_back();
    }
    if (result) settled_[sample] = *result;
    return result;
  }

  /// A long run may yet end. It does not if it comes to an earlier expression again with more in place of its
  /// variables.
  std::nullopt_t report_growth() {
    for (std::size_t first = 0; first < std::min<std::size_t>(path_.size(), 32); ++first) {
      for (std::size_t next = first + 1; next < path_.size(); ++next) {
        const std::size_t period = next - first;
        bool repeats = true;
        for (std::size_t i = next; repeats && i < path_.size(); ++i) repeats = path_[i].rule == path_[i - period].rule;
        if (repeats &&
            piece_matcher(rewriter_.samples, rewriter_.samples).match(path_[first].before, path_[next].before, [] {
              return true;
            })) {
          return report(first, next);
        }
      }
    }
    return std::nullopt;
  }

  /// The steps of the path from `first` up to `end` are one turn of a loop.
  std::nullopt_t report(std::size_t first, std::size_t end) {
    constexpr std::size_t most_shown = 4;
    std::set<std::size_t> places;
    std::string steps;
    piece_printer text(rewriter_.samples);
    for (std::size_t i = first; i < end; ++i) {
      places.insert(path_[i].rule);
      if (i - first >= most_shown) continue;
      steps += printable(set_.rules[path_[i].rule].data->name) + " turns " + text(path_[i].before) + " into " +
               text(path_[i].after) + "; ";
    }
    if (!reported_.insert(places).second) return std::nullopt;
    looping_.insert(places.begin(), places.end());
    prove::lint_finding& loop = found_.emplace_back(prove::lint_finding{prove::lint_kind::loop});
    for (const std::size_t place : places) loop.rules.emplace_back(set_.rules[place].data->name);
    loop.message = steps + "and so on without end";
    return std::nullopt;
  }

  const lint_rules& set_;
  std::vector<std::vector<case_types>> types_;  // for each case of each rule
  number_source source_{1};
  sample_rewriter rewriter_;
  std::map<piece_id, piece_id> settled_;
  std::vector<rewrite_step> path_;  // each was found in what the one before it made
  std::size_t rewrites_ = 0;
  std::set<std::set<std::size_t>> reported_;
  std::set<std::size_t> looping_;
  std::vector<prove::lint_finding> found_;
};

}  // namespace npufuse::detail::proving
