// All that npufuse needs to know of calc.hpp.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include <npufuse/core/host_operators.hpp>

#include "calc.hpp"

template <>
struct npufuse::graph_traits<calc::sheet> {
  // To be searched. A cell has one result, so one pointer serves as node and as value.
  using node = calc::cell*;
  using value = calc::cell*;
  using op_id = calc::kind;

  static constexpr op_id no_op = static_cast<calc::kind>(-1);

  static op_id find_op(const calc::sheet& /*sheet*/, std::string_view name) {
    if (name == "Add") return calc::kind::add;
    if (name == "Sub") return calc::kind::subtract;
    if (name == "Mul") return calc::kind::multiply;
    if (name == "Neg") return calc::kind::negate;
    return name == "Fma" ? calc::kind::multiply_add : no_op;
  }
  static op_id op(const calc::sheet& /*sheet*/, node n) { return n->what; }
  static const auto& nodes(const calc::sheet& sheet) { return sheet.cells(); }
  static std::span<const value> inputs(const calc::sheet& /*sheet*/, node n) { return n->operands; }
  static std::array<value, 1> outputs(const calc::sheet& /*sheet*/, node n) { return {n}; }
  static std::optional<node> producer(const calc::sheet& /*sheet*/, value v) { return v; }

  // To be rewritten.
  static const auto& users(const calc::sheet& /*sheet*/, value v) { return v->readers; }
  static bool is_output(const calc::sheet& /*sheet*/, value /*v*/) { return false; }  // a `show` cell is a user
  static std::optional<node> create(calc::sheet& sheet, const new_node<node, value>& made) {
    const op_id what = find_op(sheet, made.op);
    if (what == no_op) return std::nullopt;
    return sheet.make(what, {made.inputs.begin(), made.inputs.end()});
  }
  static void replace(calc::sheet& /*sheet*/, value from, value to) { calc::redirect(from, to); }
  static void erase(calc::sheet& sheet, node n) { sheet.remove(n); }

  // For rules that read or make constants.
  static std::optional<tensor> constant_of(const calc::sheet& /*sheet*/, value v) {
    if (v->what != calc::kind::number) return std::nullopt;
    return tensor::scalar(element_type::float64, v->number);
  }
  static std::optional<value> create_constant(calc::sheet& sheet, const tensor& constant,
                                              const new_node<node, value>& /*made*/) {
    const std::optional<double> number = constant.number();
    return number ? std::optional(sheet.number(*number)) : std::nullopt;
  }

  // For infix rules.
  static constexpr operator_spelling operators[] = {
      {"+", floats, "Add"}, {"-", floats, "Sub"}, {"*", floats, "Mul"}, {"neg", floats, "Neg"}};
  static number_type number_type_of(const calc::sheet& /*sheet*/, value /*v*/) {
    return {number_kind::floating, 64, 11};
  }
};
