// Compares a match with its replacement on one set of inputs.
//
// An element's tolerance has three parts: a share of its size (or of the result's median size, if that is larger), the
// effect of the approximations that the rule states, and a few times the effect of rounding. The last is measured, by
// evaluating the match again with each value moved by about a unit in its last place. So cancellation widens the
// tolerance only for the elements where it happens.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>

#include <npufuse/verify/detail/trials.hpp>
#include <npufuse/verify/evaluate.hpp>

namespace npufuse::detail::checking {

struct precision {
  /// The relative error that is always allowed.
  double share = 0;
  /// A unit in the last place of 1, and the least number above 0.
  double unit = 0;
  double least = 0;
};

/// Float64 is held only to float32's unit, because attributes are stored as that.
constexpr precision precision_of(element_type element) {
  if (element == element_type::float16) return {4e-3, 0x1p-10, 0x1p-24};
  if (element == element_type::bfloat16) return {2e-2, 0x1p-7, 0x1p-133};
  if (element == element_type::float32) return {2e-5, 0x1p-23, 0x1p-149};
  return element == element_type::float64 ? precision{2e-7, 0x1p-23, 0} : precision{};
}

using numbers = std::vector<double>;
inline numbers numbers_of(const tensor& values) { return values.numbers().value_or(numbers{}); }

inline bool has_infinity(const tensor& values) {
  const numbers all = is_floating(values.element()) ? numbers_of(values) : numbers{};
  return std::any_of(all.begin(), all.end(), [](double x) { return std::isinf(x); });
}

struct difference {
  std::size_t result;
  std::size_t index;
  double expected;
  double found;
  double allowed;
  /// The effects of stated approximations and of rounding. They are measured only if `allowed` is not enough.
  double stated = 0;
  double noise = 0;

  double tolerance() const { return allowed + 1.25 * stated + 4 * noise; }
  /// Above 1 for a mismatch.
  double excess() const {
    const double gap = std::abs(found - expected);
    return std::isfinite(gap) && tolerance() > 0 ? gap / tolerance() : HUGE_VAL;
  }
};

class comparison {
 public:
  /// The results must agree in element type and shape.
  comparison(const subgraph_pair& subgraphs, std::span<const tensor> inputs, std::span<const tensor> expected,
             std::span<const tensor> found, verify::evaluation_limits limits)
      : subgraphs_(subgraphs), inputs_(inputs), expected_(expected), limits_(limits) {
    for (const auto& [i, replaced] : ::ranges::views::enumerate(found)) collect(i, replaced);
  }

  /// Counts of elements. One is undefined, and not compared, where the match gives NaN or overflows.
  std::size_t compared = 0;
  std::size_t undefined = 0;

  /// The element that is furthest beyond its tolerance, if any is.
  std::optional<difference> worst(trial kind, random_source& random) {
    allow_for_approximations();
    for (int run = 0; run < noise_runs && !open_.empty(); ++run) allow_for_rounding(random);
    if (!open_.empty() && overflows()) {
      // Skips the infinite elements, and on large inputs all of them: an overflow spoils finite results too, as when
      // it is a divisor.
      const std::size_t dropped =
          std::erase_if(open_, [&](const difference& one) { return kind == trial::large || std::isinf(one.expected); });
      compared -= dropped;
      undefined += dropped;
    }
    const auto milder = [](const difference& a, const difference& b) { return a.excess() < b.excess(); };
    return open_.empty() ? std::nullopt : std::optional(*std::max_element(open_.begin(), open_.end(), milder));
  }

 private:
  /// With this many runs, the chance of underestimating an element's rounding error is below one in a billion.
  static constexpr int noise_runs = 20;

  static double typical_size(numbers values) {
    std::erase_if(values, [](double x) { return x == 0 || !std::isfinite(x); });
    if (values.empty()) return 0;
    const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
    std::nth_element(values.begin(), middle, values.end(), [](double a, double b) { return a * a < b * b; });
    return std::abs(*middle);
  }

  void collect(std::size_t result, const tensor& replaced) {
    const numbers expected = numbers_of(expected_[result]);
    const auto nans = std::count_if(expected.begin(), expected.end(), [](double x) { return std::isnan(x); });
    undefined += static_cast<std::size_t>(nans);
    compared += expected.size() - static_cast<std::size_t>(nans);
    if (expected_[result] == replaced) return;
    const numbers found = numbers_of(replaced);
    const precision fine = precision_of(replaced.element());
    const double typical = typical_size(expected);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (expected[i] == found[i] || std::isnan(expected[i])) continue;
      const double size = std::isinf(expected[i]) ? 0 : std::max(std::abs(expected[i]), typical);
      const difference one{result, i, expected[i], found[i], fine.share * size + fine.least};
      if (one.excess() > 1) open_.push_back(one);
    }
  }

  /// Evaluates again and passes each mismatch's new value to `widen`, which raises its tolerance. Then drops the
  /// mismatches that are within tolerance.
  void reconsider(graph_evaluator& again, std::span<const tensor> inputs, void (*widen)(difference&, double)) {
    auto results = again.run(inputs);
    if (!results) return;
    for (tensor& result : *results) result = op_defs::unpacked(result);
    for (difference& one : open_) {
      const tensor& moved = (*results)[one.result];
      const auto number = moved.shape() == expected_[one.result].shape() ? moved.number_at(one.index) : std::nullopt;
      if (number && std::isfinite(*number) && std::isfinite(one.expected) && std::isfinite(one.found))
        widen(one, *number);
    }
    std::erase_if(open_, [](const difference& one) { return one.excess() <= 1; });
  }

  void allow_for_approximations() {
    for (const auto& approximation : subgraphs_.approximations) {
      if (open_.empty()) return;
      graph_evaluator again(subgraphs_.after, limits_);
      again.on_result = [&](ir::node, ir::value v, tensor& made) {
        if (v != approximation.first) return;
        numbers values = numbers_of(made);
        for (double& x : values) x += approximation.second;
        made = tensor::from_numbers(made.element(), made.shape(), values);
      };
      reconsider(again, inputs_, [](difference& one, double moved) { one.stated += std::abs(moved - one.found); });
    }
  }

  static void perturb(tensor& values, random_source& random) {
    if (!is_floating(values.element())) return;
    const precision fine = precision_of(values.element());
    numbers all = numbers_of(values);
    for (double& x : all) {
      if (std::isfinite(x)) x = std::copysign(x + random.roll() * std::max(std::abs(x) * fine.unit, fine.least), x);
    }
    values = tensor::from_numbers(values.element(), values.shape(), all);
  }

  /// Measures rounding by perturbing the inputs and each result. A value that is computed from constants and shapes
  /// alone is not perturbed, since it may be an exponent or a size.
  void allow_for_rounding(random_source& random) {
    const ir::graph& g = subgraphs_.before;
    std::set<ir::value> moved(g.inputs().begin(), g.inputs().end());
    std::vector<tensor> inputs(inputs_.begin(), inputs_.end());
    for (tensor& input : inputs) perturb(input, random);
    graph_evaluator again(g, limits_);
    again.on_result = [&](ir::node n, ir::value v, tensor& made) {
      const bool is_data = std::ranges::any_of(g.inputs(n), [&](ir::value input) { return moved.contains(input); });
      if (!is_floating(made.element()) || (!is_data && !inputs.empty())) return;
      moved.insert(v);
      perturb(made, random);
    };
    reconsider(again, inputs,
               [](difference& one, double now) { one.noise = std::max(one.noise, std::abs(now - one.expected)); });
  }

  /// Whether the match makes an infinity out of finite numbers.
  bool overflows() const {
    const ir::graph& g = subgraphs_.before;
    std::set<ir::value> infinite;
    bool found = false;
    graph_evaluator again(g, limits_);
    again.on_result = [&](ir::node n, ir::value v, tensor& made) {
      if (!has_infinity(made)) return;
      infinite.insert(v);
      found = found || std::ranges::none_of(g.inputs(n), [&](ir::value input) {
                return infinite.contains(input) || (g.constant_of(input) && has_infinity(*g.constant_of(input)));
              });
    };
    return again.run(inputs_) && found;
  }

  const subgraph_pair& subgraphs_;
  std::span<const tensor> inputs_;
  std::span<const tensor> expected_;
  verify::evaluation_limits limits_;
  std::vector<difference> open_;  // the elements that are out of bounds so far
};

}  // namespace npufuse::detail::checking
