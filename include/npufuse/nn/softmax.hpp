// Softmax, from the arithmetic that JAX and hand-written models have for it.
//
//   nf::rewrite(graph, nn::fuse_softmax);
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include <npufuse/nn/detail/common_ops.hpp>

namespace npufuse::nn::detail::softmax {

using namespace common_ops;

inline constexpr auto x = var<"x">;
inline constexpr auto sum_axes = named<"sum axes">(constant);
inline constexpr auto peak_axes = named<"peak axes">(constant);
inline constexpr auto at_least_lowest = commutative<"Max">(link, scalar(-std::numeric_limits<double>::infinity()));
inline constexpr auto peak =
    named<"peak">(maybe(restored, maybe(at_least_lowest, op<"ReduceMax">(x, peak_axes).with(waive_all))));
inline constexpr auto powers = named<"powers">(op<"Exp">(either(Sub(x, peak), x)));
inline constexpr auto total = named<"total">(maybe(restored, op<"ReduceSum">(powers, sum_axes).with(waive_all)));

/// The one axis that a reduction of `data` names, counted from the end, if its result has a 1 in that place.
inline std::optional<std::int64_t> reduced_axis(const tensor& axes, const tensor_type& data,
                                                const tensor_type& result) {
  const auto listed = axes.size() == 1 ? axes.integers() : std::nullopt;
  if (!listed || !keeps_axes(data, *listed, result)) return std::nullopt;
  return listed->front() < 0 ? listed->front() : listed->front() - std::ssize(*data.shape);
}

std::optional<std::int64_t> axis_of(const auto& m) {
  return reduced_axis(*m.constant(sum_axes), m.type(x), m.type(total));
}

// clang-format off
inline constexpr auto fuse_softmax = rule<"Softmax">(either(Div(powers, total), Mul(powers, op<"Reciprocal">(total))))
    .when("the sum is over one axis, which it keeps", [](const auto& m) { return axis_of(m).has_value(); })
    .when("the maximum is over the same axis", [](const auto& m) {
      return !m.has(peak) || reduced_axis(*m.constant(*m.get(peak_axes)), m.type(x), m.type(*m.get(peak))) == axis_of(m); })
    .to([](const auto& m, auto& b) { return b.op("Softmax", {m[x]}, {{"axis", *axis_of(m)}}); });
// clang-format on

}  // namespace npufuse::nn::detail::softmax

namespace npufuse::nn {

/// Makes Softmax from `exp(x - max(x)) / sum(exp(x - max(x)))`, with or without the maximum.
using detail::softmax::fuse_softmax;

}  // namespace npufuse::nn
