// ONNX's ops that combine tensors element by element: arithmetic, comparison, logic and selection.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <npufuse/ir/detail/ops/op_builder.hpp>

namespace npufuse::detail::op_defs {

enum class operation : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  remainder,
  modulo,
  power,
  maximum,
  minimum,
  equal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  both,
  either,
  differ,
};

/// Comparisons and logic, which are the same for every type.
template <numeric T>
constexpr bool holds(operation what, T a, T b) {
  switch (what) {
    case operation::equal:
      return a == b;
    case operation::less:
      return a < b;
    case operation::less_or_equal:
      return a <= b;
    case operation::greater:
      return a > b;
    case operation::greater_or_equal:
      return a >= b;
    case operation::both:
      return a != 0 && b != 0;
    case operation::either:
      return a != 0 || b != 0;
    default:
      return a != b;
  }
}

inline double combine(operation what, double a, double b) {
  switch (what) {
    case operation::add:
      return a + b;
    case operation::subtract:
      return a - b;
    case operation::multiply:
      return a * b;
    case operation::divide:
      return a / b;
    case operation::remainder:
      return std::fmod(a, b);
    case operation::modulo: {
      const double rest = std::fmod(a, b);
      return rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case operation::power:
      return std::pow(a, b);
    case operation::maximum:
      return std::isnan(b) ? b : std::max(a, b);
    case operation::minimum:
      return std::isnan(b) ? b : std::min(a, b);
    default:
      return holds(what, a, b) ? 1 : 0;
  }
}

/// Wraps around. Empty where the result is not defined, as for a division by zero.
inline std::optional<std::int64_t> combine(operation what, std::int64_t a, std::int64_t b) {
  auto left = static_cast<std::uint64_t>(a);
  auto right = static_cast<std::uint64_t>(b);
  const bool divides = what == operation::divide || what == operation::remainder || what == operation::modulo;
  if ((divides && (b == 0 || (b == -1 && a == INT64_MIN))) || (what == operation::power && b < 0)) return std::nullopt;
  switch (what) {
    case operation::add:
      return static_cast<std::int64_t>(left + right);
    case operation::subtract:
      return static_cast<std::int64_t>(left - right);
    case operation::multiply:
      return static_cast<std::int64_t>(left * right);
    case operation::divide:
      return a / b;
    case operation::remainder:
      return a % b;
    case operation::modulo:
      return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;
    case operation::maximum:
      return std::max(a, b);
    case operation::minimum:
      return std::min(a, b);
    case operation::power: {
      std::uint64_t total = 1;
      for (; right != 0; right /= 2, left *= left) total *= right % 2 != 0 ? left : 1;
      return static_cast<std::int64_t>(total);
    }
    default:
      return holds(what, a, b) ? 1 : 0;
  }
}

inline term combine(const op_call& call, operation what, const term& a, const term& b) {
  if (a.number && b.number) {
    const auto number = combine(what, *a.number, *b.number);
    // A narrower type would have wrapped around.
    const element_type element = call.type(0).element;
    const bool fits = element == element_type::int64 || what >= operation::equal ||
                      (element == element_type::int32 && number && std::in_range<std::int32_t>(*number));
    return number && fits ? term{*number} : term{};
  }
  if (a.is_unknown() || b.is_unknown()) return {};
  // From here on, at least one is a symbol, and so not negative.
  if (a.extent.is_unknown() || b.extent.is_unknown() || a.extent == b.extent) {
    const bool compares = what >= operation::equal && what <= operation::greater_or_equal;
    if (compares) return std::int64_t{holds(what, a.number.value_or(0), b.number.value_or(0))};
  }
  const dim_algebra math{call.facts};
  switch (what) {
    case operation::add:
      return math.sum(a.extent, b.extent);
    case operation::subtract:
      return b.number == 0 ? a : a.extent == b.extent ? term{std::int64_t{0}} : term{};
    case operation::multiply:
      return math.product(a.extent, b.extent);
    case operation::divide:
      return math.quotient(a.extent, b.extent);
    case operation::minimum:
      return math.minimum(a.extent, b.extent);
    default:
      return {};
  }
}

struct binary_op {
  const char* name;
  int since;
  operation what;
  const char* ge_name = nullptr;
};

inline constexpr binary_op binary_ops[] = {
    {"Add", 1, operation::add, "Add"},
    {"Sub", 1, operation::subtract, "Sub"},
    {"Mul", 1, operation::multiply, "Mul"},
    {"Div", 1, operation::divide, "RealDiv"},
    {"Mod", 10, operation::modulo},
    {"Pow", 1, operation::power, "Pow"},
    {"Max", 1, operation::maximum},
    {"Min", 1, operation::minimum},
    {"Sum", 1, operation::add},
    {"Equal", 1, operation::equal, "Equal"},
    {"Less", 1, operation::less, "Less"},
    {"LessOrEqual", 12, operation::less_or_equal, "LessEqual"},
    {"Greater", 1, operation::greater, "Greater"},
    {"GreaterOrEqual", 12, operation::greater_or_equal, "GreaterEqual"},
    {"And", 1, operation::both, "LogicalAnd"},
    {"Or", 1, operation::either, "LogicalOr"},
    {"Xor", 1, operation::differ},
};

inline operation operation_of(const op_call& call) {
  for (const binary_op& op : binary_ops) {
    if (call.definition.name != op.name) continue;
    return op.what == operation::modulo && flag(call, "fmod") ? operation::remainder : op.what;
  }
  return operation::add;
}

/// The element type of the inputs from `first` on, which must all be present and agree.
inline result<element_type> common_element(const op_call& call, std::size_t first = 0) {
  element_type common = element_type::unknown;
  for (std::size_t i = first; i < call.inputs.size(); ++i) {
    if (!call.has(i)) return invalid(call, "a required input is absent");
    const element_type own = call.type(i).element;
    if (own == element_type::unknown) continue;
    if (common != element_type::unknown && own != common) return invalid(call, "the operands differ in element type");
    common = own;
  }
  return common;
}

inline inferred infer_arithmetic(const op_call& call) {
  const auto element = common_element(call);
  return element ? broadcast_inputs(call, *element, call.inputs.size()) : element.error();
}
inline inferred infer_comparison(const op_call& call) {
  const auto element = common_element(call);
  return element ? broadcast_inputs(call, element_type::boolean, call.inputs.size()) : element.error();
}
inline inferred infer_power(const op_call& call) {
  return call.inputs.size() == 2 ? broadcast_inputs(call, call.type(0).element, 2) : invalid(call, "too many inputs");
}

inline evaluated evaluate_binary(const evaluation& e) {
  const operation what = operation_of(e.call);
  const std::size_t count = e.call.inputs.size();
  if (is_floating(e.input(0).element()) || is_floating(e.input(count - 1).element())) {
    numbers values = e.reals(0, e.shape());
    for (std::size_t i = 1; i < count; ++i) {
      const numbers other = e.reals(i, e.shape());
      for (std::size_t k = 0; k < values.size(); ++k) values[k] = combine(what, values[k], other[k]);
    }
    return e.give(values);
  }
  integers values = e.wholes(0, e.shape());
  const bool is_unsigned = e.input(0).element() == element_type::uint64;
  for (std::size_t i = 1; i < count; ++i) {
    const integers other = e.wholes(i, e.shape());
    for (std::size_t k = 0; k < values.size(); ++k) {
      const auto number = combine(what, values[k], other[k]);
      if (!number) return invalid(e.call, "an integer result is not defined");
      if (is_unsigned && (values[k] < 0 || other[k] < 0)) return invalid(e.call, "an operand is beyond int64");
      values[k] = *number;
    }
  }
  return e.give(values);
}

/// Element `i` of a vector that may be broadcast.
inline const term& broadcast_term(const terms& elements, std::size_t i) { return elements[i % elements.size()]; }

inline std::optional<terms> propagate_binary(const op_call& call) {
  const auto a = terms_of(call, 0);
  const auto b = terms_of(call, 1);
  if (call.inputs.size() != 2 || !a || !b || a->empty() || b->empty()) return std::nullopt;
  const operation what = operation_of(call);
  terms made(std::max(a->size(), b->size()));
  for (std::size_t i = 0; i < made.size(); ++i)
    made[i] = combine(call, what, broadcast_term(*a, i), broadcast_term(*b, i));
  return made;
}

inline inferred infer_where(const op_call& call) {
  const auto element = common_element(call, 1);
  return element ? broadcast_inputs(call, *element, 3) : element.error();
}

inline evaluated evaluate_where(const evaluation& e) {
  const integers condition = e.wholes(0, e.shape());
  offsets places = spread(e.input(1).shape(), e.shape());
  const offsets otherwise = spread(e.input(2).shape(), e.shape());
  const std::size_t skipped = to_index(e.input(1).size());
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (condition[k] == 0) places[k] = skipped + otherwise[k];
  }
  return e.give_picked(places, 1, 3);
}

inline std::optional<terms> propagate_where(const op_call& call) {
  const auto condition = terms_of(call, 0);
  const auto a = terms_of(call, 1);
  const auto b = terms_of(call, 2);
  if (!condition || !a || !b || condition->empty() || a->empty() || b->empty()) return std::nullopt;
  terms made(std::max({condition->size(), a->size(), b->size()}));
  for (std::size_t i = 0; i < made.size(); ++i) {
    if (const auto chosen = broadcast_term(*condition, i).number) made[i] = broadcast_term(*chosen != 0 ? *a : *b, i);
  }
  return made;
}

[[gnu::cold]] inline void define_broadcasting_ops(ir::op_set& ops) {
  for (const binary_op& op : binary_ops) {
    const std::string_view name = op.name;
    const bool is_variadic = name == "Max" || name == "Min" || name == "Sum";
    const auto infer = op.what >= operation::equal ? infer_comparison : name == "Pow" ? infer_power : infer_arithmetic;
    op_builder made(op.name, op.since);
    made.infer(is_variadic ? 1 : 2, infer).evaluate(evaluate_binary).propagate(propagate_binary);
    made.definition().has_one_element_type = infer == infer_arithmetic;
    if (op.ge_name != nullptr) made.in_ge(op.ge_name).ge_signature("x1, x2 -> y");
    if (name == "Mod") made.with("fmod", 0);
    ops.define(made);
  }
  for (const char* name : {"BitwiseAnd", "BitwiseOr", "BitwiseXor"})
    ops.define(op_builder(name, 18).infer(2, infer_arithmetic));
  ops.define(op_builder("BitShift", 11).with({"direction"}).infer(2, infer_arithmetic));
  ops.define(op_builder("Mean", 1).infer(1, infer_arithmetic));
  ops.define(op_builder("PRelu", 1).infer(2, like_input));
  ops.define(op_builder("Where", 9).infer(3, infer_where).evaluate(evaluate_where).propagate(propagate_where));
}

}  // namespace npufuse::detail::op_defs
