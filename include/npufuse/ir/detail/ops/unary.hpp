// ONNX's ops that map each element of one tensor: mathematical functions, activations and casts.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include <npufuse/ir/detail/ops/spelling.hpp>

namespace npufuse::detail::op_defs {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
constexpr std::int64_t negated(std::int64_t x) { return static_cast<std::int64_t>(0 - static_cast<std::uint64_t>(x)); }

/// `function` gets an element and the op's first two attributes.
[[gnu::noinline]] inline evaluated map_reals(const evaluation& e, double (*function)(double, double, double)) {
  if (!is_floating(e.input(0).element())) return only_floating(e.call);
  const auto& declared = e.call.definition.attributes;
  const double first = declared.empty() ? 0 : real(e.call, declared[0].name);
  const double second = declared.size() < 2 ? 0 : real(e.call, declared[1].name);
  numbers values = e.reals(0);
  for (double& x : values) x = function(x, first, second);
  return e.give(values);
}

struct unary_op {
  const char* name;
  int since;
  bool in_ge;
  double (*real)(double x, double first, double second);
  std::int64_t (*whole)(std::int64_t) = nullptr;
  struct {
    const char* name = nullptr;
    double fallback = 0;
  } attributes[2]{};
};

// clang-format off
inline constexpr unary_op unary_ops[] = {
    {"Abs", 1, true, [](double x, double, double) { return std::abs(x); }, [](std::int64_t x) { return x < 0 ? negated(x) : x; }},
    {"Neg", 1, true, [](double x, double, double) { return -x; }, negated},
    {"Relu", 1, true, [](double x, double, double) { return x < 0 ? 0 : x; }, [](std::int64_t x) { return x < 0 ? 0 : x; }},
    {"Sign", 9, true, [](double x, double, double) { return x > 0 ? 1 : x < 0 ? -1 : x; },
     [](std::int64_t x) { return std::clamp<std::int64_t>(x, -1, 1); }},
    {"Not", 1, false, [](double x, double, double) { return x == 0 ? 1.0 : 0.0; }, [](std::int64_t x) -> std::int64_t { return x == 0; }},
    {"Ceil", 1, true, [](double x, double, double) { return std::ceil(x); }},
    {"Floor", 1, true, [](double x, double, double) { return std::floor(x); }},
    {"Round", 11, false, [](double x, double, double) { return std::nearbyint(x); }},
    {"Reciprocal", 1, true, [](double x, double, double) { return 1 / x; }},
    {"Sqrt", 1, true, [](double x, double, double) { return std::sqrt(x); }},
    // GE's Exp and Log also take a base, a scale and a shift.
    {"Exp", 1, false, [](double x, double, double) { return std::exp(x); }},
    {"Log", 1, false, [](double x, double, double) { return std::log(x); }},
    {"Erf", 9, true, [](double x, double, double) { return std::erf(x); }},
    {"Sin", 7, true, [](double x, double, double) { return std::sin(x); }},
    {"Cos", 7, true, [](double x, double, double) { return std::cos(x); }},
    {"Tan", 7, true, [](double x, double, double) { return std::tan(x); }},
    {"Asin", 7, true, [](double x, double, double) { return std::asin(x); }},
    {"Acos", 7, true, [](double x, double, double) { return std::acos(x); }},
    {"Atan", 7, true, [](double x, double, double) { return std::atan(x); }},
    {"Sinh", 9, true, [](double x, double, double) { return std::sinh(x); }},
    {"Cosh", 9, true, [](double x, double, double) { return std::cosh(x); }},
    {"Tanh", 1, true, [](double x, double, double) { return std::tanh(x); }},
    {"Asinh", 9, true, [](double x, double, double) { return std::asinh(x); }},
    {"Acosh", 9, true, [](double x, double, double) { return std::acosh(x); }},
    {"Atanh", 9, true, [](double x, double, double) { return std::atanh(x); }},
    {"Sigmoid", 1, true, [](double x, double, double) { return sigmoid(x); }},
    {"Softplus", 1, true, [](double x, double, double) { return softplus(x); }},
    {"Softsign", 1, true, [](double x, double, double) { return x / (1 + std::abs(x)); }},
    {"Mish", 18, true, [](double x, double, double) { return x * std::tanh(softplus(x)); }},
    {"LeakyRelu", 1, false, [](double x, double a, double) { return x < 0 ? a * x : x; }, nullptr, {{"alpha", 0.01}}},
    {"ThresholdedRelu", 10, false, [](double x, double a, double) { return x > a ? x : 0; }, nullptr, {{"alpha", 1}}},
    {"Elu", 1, false, [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }, nullptr, {{"alpha", 1}}},
    {"Celu", 12, false, [](double x, double a, double) { return x < 0 ? a * std::expm1(x / a) : x; }, nullptr, {{"alpha", 1}}},
    {"Selu", 1, false, [](double x, double a, double g) { return g * (x < 0 ? a * std::expm1(x) : x); }, nullptr,
     {{"alpha", 1.67326319217681884765625}, {"gamma", 1.05070102214813232421875}}},
    {"HardSigmoid", 1, false, [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }, nullptr,
     {{"alpha", 0.2}, {"beta", 0.5}}},
    {"Shrink", 9, false, [](double x, double b, double l) { return x < -l ? x + b : x > l ? x - b : 0; }, nullptr,
     {{"bias", 0}, {"lambd", 0.5}}},
};
// clang-format on

inline evaluated evaluate_unary(const evaluation& e) {
  const unary_op* op = unary_ops;
  while (op + 1 != std::end(unary_ops) && e.call.definition.name != op->name) ++op;
  if (e.call.definition.name != op->name) return invalid(e.call, "the definition was renamed");
  const element_type element = e.input(0).element();
  if (is_floating(element) || op->whole == nullptr || element == element_type::uint64) return map_reals(e, op->real);
  integers values = e.wholes(0);
  for (std::int64_t& x : values) x = op->whole(x);
  return e.give(values);
}

inline evaluated evaluate_cast(const evaluation& e) {
  const element_type from = e.input(0).element();
  const bool is_wide = from == element_type::uint64 && is_floating(e.results[0].element());
  return is_floating(from) || is_wide ? e.give(e.reals(0)) : e.give(e.wholes(0));
}

/// Dims are taken to fit in int32, as the exporters that cast them do.
inline std::optional<terms> propagate_cast(const op_call& call) {
  const element_type to = element_in(call, "to");
  auto elements = to == element_type::int64 || to == element_type::int32 ? terms_of(call, 0) : std::nullopt;
  for (std::size_t i = 0; to == element_type::int32 && elements && i < elements->size(); ++i) {
    if (const auto number = (*elements)[i].number) (*elements)[i] = std::int64_t{static_cast<std::int32_t>(*number)};
  }
  return elements;
}

inline inferred infer_clip(const op_call& call) {
  if (volume(call.type(1)) != 1 || volume(call.type(2)) != 1) return invalid(call, "a bound is not one number");
  return like_input(call);
}

inline evaluated evaluate_clip(const evaluation& e) {
  const auto clipped = [&](auto values, auto low, auto high) {
    for (auto& x : values) x = std::min(std::max(x, low), high);
    return e.give(values);
  };
  if (is_floating(e.input(0).element())) {
    // Runtimes differ on whether an absent bound is infinite, or the type's largest number.
    const auto is_disputed = [&](double x) { return std::isinf(x) && !e.call.has(x < 0 ? 1 : 2); };
    if (std::ranges::any_of(e.reals(0), is_disputed)) return invalid(e.call, "an infinity meets an absent bound");
    return clipped(e.reals(0), e.call.has(1) ? e.reals(1)[0] : -infinity, e.call.has(2) ? e.reals(2)[0] : infinity);
  }
  if (e.input(0).element() == element_type::uint64) return only_floating(e.call);
  return clipped(e.wholes(0), e.call.has(1) ? e.wholes(1)[0] : INT64_MIN, e.call.has(2) ? e.wholes(2)[0] : INT64_MAX);
}

inline inferred infer_predicate(const op_call& call) { return typed(element_type::boolean, call.type(0).shape); }

inline spelled spell_mish(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const spelling op(call, into, inputs);
  return give({op("Mul", {inputs[0], op("Tanh", {op("Softplus", {inputs[0]})})})});
}

[[gnu::cold]] inline void define_unary_ops(ir::op_set& ops) {
  for (const unary_op& op : unary_ops) {
    op_builder made(op.name, op.since);
    made.infer(1, like_input).evaluate(evaluate_unary);
    if (op.in_ge) made.in_ge().ge_signature("x -> y");
    if (std::string_view(op.name) == "Mish") made.body(1, spell_mish);
    for (const auto& declared : op.attributes) {
      if (declared.name != nullptr) made.with(declared.name, declared.fallback);
    }
    ops.define(made);
  }
  ops.define(op_builder("BitwiseNot", 18).infer(1, like_input));
  ops.define(
      op_builder("Clip", 1).promotes("min", 1, 11).promotes("max", 2, 11).infer(1, infer_clip).evaluate(evaluate_clip));
  ops.define(op_builder("IsNaN", 9).infer(1, infer_predicate).evaluate([](const evaluation& e) {
    return map_reals(e, [](double x, double, double) { return std::isnan(x) ? 1.0 : 0.0; });
  }));
  ops.define(op_builder("IsInf", 10)
                 .with("detect_negative", 1)
                 .with("detect_positive", 1)
                 .infer(1, infer_predicate)
                 .evaluate([](const evaluation& e) {
                   return map_reals(e, [](double x, double low, double high) {
                     return !std::isinf(x) ? 0 : x < 0 ? low : high;
                   });
                 }));
  ops.define(op_builder("Cast", 1)
                 .with({"to"})
                 .with("saturate", 1)
                 .with("round_mode", "up")
                 .infer(1, [](const op_call& call) { return typed(element_in(call, "to"), call.type(0).shape); })
                 .evaluate(evaluate_cast)
                 .propagate(propagate_cast));
  ops.define(op_builder("CastLike", 15)
                 .with("saturate", 1)
                 .with("round_mode", "up")
                 .infer(2, [](const op_call& call) { return typed(call.type(1).element, call.type(0).shape); })
                 .evaluate(evaluate_cast));
}

}  // namespace npufuse::detail::op_defs
