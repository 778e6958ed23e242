// Makes a ggml graph a host. Ops have the names that `ggml_op_desc` gives, and the attribute `inplace` is true of a
// node that overwrites an operand.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <npufuse/core/host_editing.hpp>
#include <npufuse/core/host_storage.hpp>

#include "graph.hpp"

template <>
struct npufuse::graph_traits<ggml_example::graph> {
  using graph = ggml_example::graph;
  using node = ggml_tensor*;
  using value = ggml_tensor*;
  using op_id = std::string;

  static op_id find_op(const graph& /*g*/, std::string_view name) { return op_id(name); }
  static op_id op(const graph& /*g*/, node n) { return ggml_op_desc(n); }
  static const auto& nodes(const graph& g) { return g.nodes(); }
  static std::span<const value> inputs(const graph& /*g*/, node n) { return ggml_example::operands(n); }
  static std::array<value, 1> outputs(const graph& /*g*/, node n) { return {n}; }
  static std::optional<node> producer(const graph& g, value v) { return g.has(v) ? std::optional(v) : std::nullopt; }
  static value absent_input(const graph& /*g*/) { return nullptr; }
  static auto users(const graph& g, value v) { return g.readers(v); }
  static bool is_output(const graph& /*g*/, value v) { return (v->flags & GGML_TENSOR_FLAG_OUTPUT) != 0; }
  static std::string describe(const graph& g, node n) { return op(g, n) + " " + n->name; }
  static std::string_view name_of(const graph& /*g*/, value v) { return v->name; }

  static std::optional<value> overwrites(const graph& /*g*/, node n) {
    return ggml_example::is_in_place(n) ? std::optional(ggml_example::destination(n)) : std::nullopt;
  }
  static value storage_of(const graph& /*g*/, value v) { return v->view_src != nullptr ? v->view_src : v; }
  static std::optional<alias> aliases_of(const graph& /*g*/, std::string_view /*op*/,
                                         std::span<const named_attribute> attributes) {
    return find_attribute(attributes, "inplace") == true ? std::optional(alias::in_place(0)) : std::nullopt;
  }

  static attribute attribute_of(const graph& /*g*/, node n, std::string_view name) {
    if (name == "inplace") return ggml_example::is_in_place(n);
    const auto* const known =
        std::ranges::find_if(parameters, [&](const parameter& one) { return one.op == n->op && one.name == name; });
    return known == parameters.end() ? attribute() : std::bit_cast<float>(n->op_params[known->index]);
  }
  /// Parameters that have no name here count as one attribute, so that no rule drops them unawares.
  static void for_each_non_default(const graph& g, node n, std::invocable<std::string_view> auto visit) {
    int named = n->op == GGML_OP_UNARY || n->op == GGML_OP_GLU ? 1 : 0;  // the first is part of the op's name
    for (const parameter& one : parameters) {
      if (one.op == n->op && attribute_of(g, n, one.name) != one.fallback) visit(one.name);
      if (one.op == n->op) ++named;
    }
    if (std::any_of(n->op_params + named, std::end(n->op_params), [](int word) { return word != 0; }))
      visit("op_params");
  }

  /// Readers and views have fixed strides, so a replacement must have the layout of what it replaces.
  static bool can_replace(const graph& g, value from, value to) {
    return has_same_layout(from, to) && (!is_output(g, from) || (g.has(to) && !is_output(g, to)));
  }
  static std::optional<node> create(graph& g, const new_node<node, value>& made) {
    ggml_tensor* const n = build(g.context, made);
    if (n == nullptr || (made.results[0].replaces && !has_same_layout(n, *made.results[0].like))) return std::nullopt;
    g.insert(n, made.before);
    return n;
  }
  static void replace(graph& g, value from, value to) { g.replace(from, to); }
  static void erase(graph& g, node n) { g.erase(n); }
  static void move_before(graph& g, node n, node place) { g.move(n, place); }

 private:
  struct parameter {
    ggml_op op;
    std::string_view name;
    int index;
    float fallback;
  };
  static constexpr std::array<parameter, 5> parameters{{{GGML_OP_SCALE, "scale", 0, 1},
                                                        {GGML_OP_SCALE, "bias", 1, 0},
                                                        {GGML_OP_SOFT_MAX, "scale", 0, 1},
                                                        {GGML_OP_SOFT_MAX, "max_bias", 1, 0},
                                                        {GGML_OP_RMS_NORM, "eps", 0, 0}}};

  static bool has_same_layout(value a, value b) {
    return a->type == b->type && ggml_are_same_shape(a, b) && ggml_are_same_stride(a, b);
  }

  /// Null for an op that is not listed here. ggml aborts on operands that do not fit, so they are checked first.
  static ggml_tensor* build(ggml_context* context, const new_node<node, value>& made) {
    const auto is_plain = [](value v) { return v != nullptr && v->type == GGML_TYPE_F32 && ggml_is_contiguous(v); };
    if (made.inputs.empty() || made.inputs.size() > 2 || !std::ranges::all_of(made.inputs, is_plain)) return nullptr;
    const auto real = [&](std::string_view name, double fallback) {
      return static_cast<float>(find_attribute(made.attributes, name).as_float().value_or(fallback));
    };
    const bool in_place = find_attribute(made.attributes, "inplace") == true;
    ggml_tensor* const a = made.inputs[0];
    if (made.inputs.size() == 1) {
      if (made.op == "DUP") return (in_place ? ggml_dup_inplace : ggml_dup)(context, a);
      if (made.op == "NEG") return (in_place ? ggml_neg_inplace : ggml_neg)(context, a);
      if (made.op == "RELU") return (in_place ? ggml_relu_inplace : ggml_relu)(context, a);
      if (made.op != "SCALE") return nullptr;
      return (in_place ? ggml_scale_bias_inplace : ggml_scale_bias)(context, a, real("scale", 1), real("bias", 0));
    }
    ggml_tensor* const b = made.inputs[1];
    if (!ggml_can_repeat(b, a)) return nullptr;
    if (made.op == "ADD") return (in_place ? ggml_add_inplace : ggml_add)(context, a, b);
    if (made.op == "SUB") return (in_place ? ggml_sub_inplace : ggml_sub)(context, a, b);
    if (made.op == "MUL") return (in_place ? ggml_mul_inplace : ggml_mul)(context, a, b);
    if (made.op == "SWIGLU" && !in_place && ggml_are_same_shape(a, b)) return ggml_swiglu_split(context, a, b);
    if (made.op != "SOFT_MAX" || a->ne[0] != b->ne[0] || a->ne[1] != b->ne[1]) return nullptr;
    return (in_place ? ggml_soft_max_ext_inplace : ggml_soft_max_ext)(context, a, b, real("scale", 1),
                                                                      real("max_bias", 0));
  }
};
