// Checks a rewrite's numbers before it is made: the match and its replacement are evaluated on the same seeded inputs.
//
//   verify::checker check;
//   nf::rewrite(graph, rules, {.check = [&](const auto& rewrite) -> nf::result<> {
//     const verify::verdict found = check(rewrite);
//     if (found.outcome == verify::outcome::failed) return nf::error{found.message};
//     return {};
//   }});
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>
#include <range/v3/view/zip.hpp>

#include <npufuse/ir/detail/ops/narrow_types.hpp>
#include <npufuse/match/detail/describe.hpp>
#include <npufuse/verify/detail/comparison.hpp>
#include <npufuse/verify/detail/new_writes.hpp>
#include <npufuse/verify/detail/repeats.hpp>
#include <npufuse/verify/detail/shrinking.hpp>
#include <npufuse/verify/verdict.hpp>

namespace npufuse::verify {

/// A rewrite that exceeds these limits is unverified.
struct check_limits {
  /// For each evaluation of one side, in the steps of `evaluation_limits`.
  double max_cost = 5e7;
  /// In elements. A larger constant is not read.
  std::int64_t max_constant = std::int64_t{1} << 20;
  /// For all the rewrites that one checker sees. If it is finite, large inputs are tried at reduced sizes, and a large
  /// rewrite may take only a share of what is left.
  double max_total_cost = std::numeric_limits<double>::infinity();
};

}  // namespace npufuse::verify

namespace npufuse::detail::checking {

/// All the trials of one pair of subgraphs.
class numeric_check {
 public:
  numeric_check(const subgraph_pair& subgraphs, verify::check_limits limits) : subgraphs_(subgraphs), limits_(limits) {}

  /// The steps that the trials have taken, without those for finding the tolerance.
  double spent = 0;
  /// Whether `max_cost` stopped a trial.
  bool is_too_costly = false;

  verify::verdict run() {
    double elements = 0;
    for (const ir::value input : subgraphs_.before.inputs()) {
      const tensor_type& type = subgraphs_.before.type_of(input);
      if (byte_size(op_defs::unpacked_type(type.element)) == 0)
        return {verify::outcome::unverified, "an input does not hold plain numbers"};
      elements += static_cast<double>(element_count(*type.static_shape()).value_or(INT64_MAX));
    }
    if (subgraphs_.largest_constant > limits_.max_constant)
      return {verify::outcome::unverified, "a constant is too large to read"};
    is_too_costly = 8 * elements > limits_.max_cost;
    if (is_too_costly) return {verify::outcome::unverified, "the inputs are too large"};

    // Inputs with few elements can agree by luck, so each of their trials is repeated.
    const int rounds = elements == 0 ? 1 : std::clamp(static_cast<int>(32 / elements), 1, 8);
    for (const trial kind : trials) {
      if (kind == trial::positive && has_evidence_ && !has_gaps_) continue;
      if (kind > trial::positive && (elements == 0 || (kind > trial::constant && !has_run_))) break;
      for (int round = 0; round < (kind == trial::constant || kind == trial::zero ? 1 : rounds); ++round) {
        if (auto mismatch = attempt(kind)) return {verify::outcome::failed, std::move(*mismatch)};
        if (is_too_costly && !has_run_) return {verify::outcome::unverified, *obstacle_};
      }
    }
    if (has_evidence_) return {verify::outcome::passed};
    return {verify::outcome::unverified, obstacle_.value_or("the match gives no finite result on random inputs")};
  }

 private:
  /// Notes why a trial could not run; the first reason is the one reported. Such a trial finds no mismatch.
  std::nullopt_t blocked(const std::string& reason) {
    if (!obstacle_) obstacle_ = reason;
    return std::nullopt;
  }

  void charge(const graph_evaluator& done) {
    spent += done.spent;
    is_too_costly = is_too_costly || done.is_over_limit();
  }

  /// Runs one trial. Returns a description of the mismatch, if there is one.
  std::optional<std::string> attempt(trial kind) {
    const verify::evaluation_limits limits{limits_.max_cost};
    const std::vector<tensor> inputs = draw_inputs(subgraphs_, kind, random_);
    sizes_.clear();
    bool is_possible = true;
    for (const auto& [input, drawn] : ::ranges::views::zip(subgraphs_.before.inputs(), inputs))
      is_possible = fits(input, drawn) && is_possible;
    graph_evaluator before(subgraphs_.before, limits);
    before.on_result = [&](ir::node, ir::value v, tensor& made) { is_possible = fits(v, made) && is_possible; };
    auto expected = before.run(inputs);
    charge(before);
    if (!expected) return blocked(expected.error().message);
    if (!is_possible) return blocked("no sizes were found that fit the declared shapes");

    const std::string lead = std::string("on ").append(name_of(kind)).append(" inputs, ");
    graph_evaluator after(subgraphs_.after, limits);
    auto found = after.run(inputs);
    charge(after);
    if (!found && after.met_invalid_op && !subgraphs_.is_guessed)
      return lead + "the replacement is invalid: " + found.error().message;
    if (!found) return blocked(found.error().message);
    has_run_ = true;

    bool is_empty = true;
    for (const auto& [i, wanted] : ::ranges::views::enumerate(*expected)) {
      tensor& got = (*found)[i];
      if (wanted.type() != got.type()) {
        return lead + "result " + std::to_string(i) + " is " + to_string(got.type()) + " but should be " +
               to_string(wanted.type());
      }
      (*expected)[i] = op_defs::unpacked(wanted);
      got = op_defs::unpacked(got);
      if (!wanted.bytes() || !got.bytes()) return blocked("a constant cannot be read as numbers");
      is_empty = is_empty && wanted.size() == 0;
    }
    comparison both(subgraphs_, inputs, *expected, *found, limits);
    if (const auto worst = both.worst(kind, random_)) return lead + describe(*worst, (*expected)[worst->result]);
    const bool is_varied = kind != trial::constant && kind != trial::zero;
    has_evidence_ = has_evidence_ || (is_varied && both.compared != 0) || is_empty;
    has_gaps_ = has_gaps_ || both.undefined != 0;
    return std::nullopt;
  }

  /// Whether `made` has the shape declared for `v`, with one size for each symbol. A rule may rely on declared shapes,
  /// so a trial that contradicts one is skipped.
  bool fits(ir::value v, const tensor& made) {
    const tensor_type& declared = *subgraphs_.declared.at(v);
    if (contradict({{}, declared.shape}, made.type())) return false;
    if (!declared.shape) return true;
    for (const auto& [extent, size] : ::ranges::views::zip(*declared.shape, made.shape())) {
      if (extent.is_symbol() && sizes_.try_emplace(extent.symbol_id(), size).first->second != size) return false;
    }
    return true;
  }

  static std::string describe(const difference& worst, const tensor& expected) {
    std::vector<std::int64_t> index = expected.shape();
    auto rest = static_cast<std::int64_t>(worst.index);
    for (std::size_t axis = index.size(); axis-- > 0; rest /= expected.shape()[axis]) index[axis] = rest % index[axis];
    const auto text = [](double number) { return std::isnan(number) ? "nan" : number_text(number); };
    return "element " + to_string(attribute(index)) + " of result " + std::to_string(worst.result) + " (" +
           to_string(expected.type()) + ") is " + text(worst.found) + " but should be " + text(worst.expected) +
           " within " + text(static_cast<float>(worst.tolerance()));
  }

  const subgraph_pair& subgraphs_;
  verify::check_limits limits_;
  random_source random_;
  std::map<std::uint32_t, std::int64_t> sizes_;  // of the symbols, in this trial
  std::optional<std::string> obstacle_;
  bool has_run_ = false;       // both sides were evaluated in some trial
  bool has_evidence_ = false;  // some trial with varied inputs compared an element
  bool has_gaps_ = false;      // some element was not compared, because the match gave NaN or overflowed
};

inline std::string describe_rewrite(const proposal<ir::graph>& rewrite) {
  constexpr std::size_t most_named = 12;
  std::string text = printable(rewrite.rule) + " at ";
  for (std::size_t i = 0; i < std::min(rewrite.matched.size(), most_named); ++i)
    text.append(i == 0 ? "" : ", ").append(graph_traits<ir::graph>::describe(rewrite.graph, rewrite.matched[i]));
  if (rewrite.matched.size() > most_named)
    text.append(" and ").append(std::to_string(rewrite.matched.size() - most_named)).append(" more");
  return text;
}

}  // namespace npufuse::detail::checking

namespace npufuse::verify {

/// Checks the rewrites of one graph and its bodies. It remembers the shapes that it works out, which keeps a whole run
/// linear in the size of the graph, so use a new one for another graph.
class checker {
 public:
  explicit checker(check_limits limits = {}) : limits_(limits), left_(limits.max_total_cost) {
    for (const auto way : detail::checking::sizings) runs_.emplace_back(way);
  }

  verdict operator()(const proposal<ir::graph>& rewrite) {
    namespace checking = detail::checking;
    if (const std::optional<ir::value> lost = checking::wrongly_overwritten(rewrite)) {
      return {outcome::failed, checking::describe_rewrite(rewrite) + ": the replacement overwrites " +
                                   detail::describe_value(rewrite.graph, *lost) + ", which is still needed"};
    }
    std::optional<verdict> first;
    for (checking::sample_run& run : runs_) {
      checking::subgraph_pair subgraphs = checking::subgraph_pair_maker(rewrite, run).make();
      auto small = std::isfinite(left_) ? checking::shrunk(subgraphs) : std::nullopt;
      if (small && (passed_.holds(*small) || check(*small, share()).outcome == outcome::passed)) {
        if (!passed_.holds(*small)) passed_.add(*std::move(small));
        return {outcome::passed, {}, true};
      }
      if (passed_.holds(subgraphs)) return {outcome::passed};
      // A rule may rely on a size, so a mismatch at reduced sizes counts only if the true sizes show it too.
      verdict found = check(subgraphs, small && has_failed_ && left_ > 0 ? limits_.max_cost : share());
      if (found.outcome == outcome::failed) found.message = checking::describe_rewrite(rewrite) + ": " + found.message;
      if (found.outcome == outcome::passed) {
        passed_.add(std::move(subgraphs));
        return found;
      }
      if (found.outcome == outcome::failed) return found;
      if (!first) first = std::move(found);
      const auto is_fixed = [](const auto& entry) { return entry.second->static_shape().has_value(); };
      if (!subgraphs.is_guessed && std::ranges::all_of(subgraphs.declared, is_fixed)) break;
    }
    return *first;
  }

 private:
  /// For one evaluation, of which a check makes about twelve. Small rewrites are checked even when nothing is left.
  double share() const { return std::min(limits_.max_cost, std::max(2e5, left_ / 50)); }

  verdict check(const detail::checking::subgraph_pair& subgraphs, double max_cost) {
    detail::checking::numeric_check trials(subgraphs, {max_cost, limits_.max_constant});
    verdict found = trials.run();
    left_ -= trials.spent;
    has_failed_ = found.outcome == outcome::failed;
    if (found.outcome == outcome::unverified && trials.is_too_costly && max_cost < limits_.max_cost)
      found.message = "too large for what was left of the budget";
    return found;
  }

  check_limits limits_;
  double left_;              // of the total cost
  bool has_failed_ = false;  // in the latest check
  std::vector<detail::checking::sample_run> runs_;
  detail::checking::passed_pairs passed_;
};

/// Checks one rewrite.
inline verdict check_rewrite(const proposal<ir::graph>& rewrite, check_limits limits = {}) {
  return checker(limits)(rewrite);
}

}  // namespace npufuse::verify
