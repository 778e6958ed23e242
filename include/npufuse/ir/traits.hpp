// Makes the built-in graph a host with every ability.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/host_editing.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/ir/detail/operators.hpp>
#include <npufuse/ir/detail/storage.hpp>
#include <npufuse/ir/graph.hpp>

template <std::derived_from<npufuse::ir::graph> G>
inline constexpr bool npufuse::detail::numbers_ops_per_graph<G> = true;
template <>
inline constexpr bool npufuse::detail::numbers_nodes_as_values<npufuse::ir::graph> = true;

template <>
struct npufuse::graph_traits<npufuse::ir::graph> {
  using graph = ir::graph;
  using node = ir::node;
  using value = ir::value;
  using op_id = ir::symbol;

  static op_id find_op(const graph& g, std::string_view name) { return g.find_symbol(name); }
  static op_id op(const graph& g, node n) { return g.op(n); }
  static auto nodes(const graph& g) { return g.nodes(); }
  [[gnu::always_inline]] static auto inputs(const graph& g, node n) { return g.inputs(n); }
  [[gnu::always_inline]] static auto outputs(const graph& g, node n) { return g.outputs(n); }
  [[gnu::always_inline]] static std::optional<node> producer(const graph& g, value v) { return g.producer(v); }

  static op_id producer_op(const graph& g, value v) { return g.op({v.id}); }
  static auto nodes_with_op(const graph& g, op_id id) { return g.nodes_with_op(id); }
  static value absent_input(const graph& /*g*/) { return {}; }
  static auto users(const graph& g, value v) { return g.users(v); }
  static bool is_output(const graph& g, value v) { return g.is_output(v); }
  static const tensor* constant_of(const graph& g, value v) { return g.constant_of(v); }
  static const tensor_type& type_of(const graph& g, value v) { return g.type_of(v); }
  [[gnu::always_inline]] static auto control_inputs(const graph& g, node n) { return g.control_inputs(n); }
  [[gnu::always_inline]] static auto control_outputs(const graph& g, node n) { return g.control_outputs(n); }
  [[gnu::always_inline]] static bool has_side_effects(const graph& g, node n) { return g.has_side_effects(n); }
  static bool precedes(const graph& g, node a, node b) { return g.precedes(a, b); }
  static bool is_erased(const graph& g, node n) { return g.is_erased(n); }

  static bool may_overwrite(const graph& g) { return g.may_overwrite(); }
  static std::vector<value> overwrites(const graph& g, node n) { return npufuse::detail::overwritten_by(g, n); }
  static value storage_of(const graph& g, value v) { return npufuse::detail::aliased_operand(g, v); }
  static std::vector<value> captures_of(const graph& g, node n) { return npufuse::detail::captured_by(g, n); }
  static std::span<const alias> aliases_of(const graph& g, std::string_view op,
                                           std::span<const named_attribute> /*attributes*/) {
    const ir::op_definition* const definition = g.ops() ? g.ops()->find(op) : nullptr;
    return definition != nullptr ? definition->aliases : std::span<const alias>{};
  }

  static constexpr const auto& operators = npufuse::detail::onnx_operators;
  static constexpr bool broadcasts = true;
  static bool is_never_poison(const graph& /*g*/, value /*v*/, node /*place*/) { return true; }

  static ir::symbol find_attribute_key(const graph& g, std::string_view name) { return g.find_symbol(name); }
  static const attribute& attribute_of(const graph& g, node n, ir::symbol key) { return g.attribute_of(n, key); }
  static const attribute& attribute_of(const graph& g, node n, std::string_view name) {
    return g.attribute_of(n, name);
  }

  [[gnu::always_inline]] static void for_each_non_default(const graph& g, node n,
                                                          std::invocable<std::string_view> auto visit) {
    for (const named_attribute& entry : g.attributes(n)) {
      if (entry.name.starts_with('_')) continue;
      const auto* declared = g.definition(n) != nullptr ? g.definition(n)->find(entry.name) : nullptr;
      if (declared != nullptr ? entry.value != declared->fallback : g.undeclared_attributes_matter()) visit(entry.name);
    }
  }

  static std::string_view name_of(const graph& g, value v) { return g.name(v); }
  static std::string describe(const graph& g, node n) {
    const std::string& name = g.name(n).empty() && g.outputs(n).size() != 0 ? g.name(g.outputs(n)[0]) : g.name(n);
    return printable(g.op_name(n)) + (name.empty() ? " #" + std::to_string(n.id) : " " + detail::quoted(name));
  }

  static node create(graph& g, const new_node<node, value>& made) {
    const node n = g.add_node(made.op, made.inputs, made.attributes, made.results.size(), made.before);
    complete(g, n, made);
    return n;
  }
  static value create_constant(graph& g, const tensor& constant, const new_node<node, value>& made) {
    const value v = g.add_constant(constant, made.before);
    complete(g, {v.id}, made);
    return v;
  }
  static bool update(graph& g, node n, const new_node<node, value>& changed) {
    for (std::size_t i = 0; i < changed.inputs.size(); ++i) {
      if (g.inputs(n)[i] != changed.inputs[i]) g.set_input(n, i, changed.inputs[i]);
    }
    for (const named_attribute& entry : changed.attributes) g.set_attribute(n, entry.name, entry.value);
    return true;
  }
  static bool allows_op(const graph& g, std::string_view op) { return g.allows_op(op); }
  static std::string_view node_name(const graph& g, node n) { return g.name(n); }
  static std::string_view op_name(const graph& g, node n) { return g.op_name(n); }
  static void for_each_attribute(const graph& g, node n, std::invocable<std::string_view> auto visit) {
    for (const named_attribute& entry : g.attributes(n)) visit(entry.name);
  }
  static void replace(graph& g, value from, value to) { g.replace(from, to); }
  static void erase(graph& g, node n) { g.erase(n); }
  static void move_before(graph& g, node n, node place) { g.move_before(n, place); }
  static void add_control_edge(graph& g, node from, node to) { g.add_control_edge(from, to); }

  static void for_each_body(graph& g, std::invocable<graph&> auto visit) {
    for (const auto& [holder, bodies] : g.bodies()) {
      for (const auto& body : bodies) visit(*body);
    }
  }

  /// An output keeps its name, and an input, a captured value or another output cannot give up its own.
  static bool can_replace(const graph& g, value from, value to) {
    return !g.is_output(from) || (g.producer(to) && !g.is_output(to));
  }

  static bool can_merge(const graph& g, std::span<const node> merged) {
    return std::ranges::all_of(g.placement_attributes(), [&](const std::string& name) {
      const attribute& agreed = first_set(g, merged, name);
      return std::ranges::all_of(merged, [&](node n) {
        const attribute& own = g.attribute_of(n, name);
        return own.is_absent() || &own == &agreed || own == agreed;
      });
    });
  }

  static result<std::vector<tensor_type>> infer(const graph& g, std::string_view op,
                                                std::span<const operand_info> inputs,
                                                std::span<const named_attribute> attributes, std::size_t results) {
    if (!g.allows_op(op)) return error{"the graph's format cannot store " + std::string(op)};
    const ir::op_definition* const definition = g.ops() ? g.ops()->find(op) : nullptr;
    ir::inferred types = std::vector<tensor_type>{};
    if (definition != nullptr && definition->infer)
      types = definition->infer({*definition, inputs, attributes, results});
    if (!types || !g.new_node_check()) return types;
    const auto check = [&](const ir::op_definition& as) {
      return g.new_node_check()({as, inputs, attributes, results, 0, *types});
    };
    const result<> allowed = definition != nullptr ? check(*definition) : check({std::string(op)});
    return allowed ? std::move(types) : allowed.error();
  }

 private:
  static const attribute& first_set(const graph& g, std::span<const node> among, std::string_view name) {
    const auto found = std::ranges::find_if(among, [&](node n) { return !g.attribute_of(n, name).is_absent(); });
    return found == among.end() ? detail::absent_attribute : g.attribute_of(*found, name);
  }

  static void complete(graph& g, node n, const new_node<node, value>& made) {
    g.record_rewrite(n, made.rule, made.origins);
    if (!made.name.empty()) g.set_name(n, std::string(made.name));
    for (const std::string& name : g.placement_attributes()) {
      const attribute& inherited = first_set(g, made.origins, name);
      if (!inherited.is_absent()) g.set_attribute(n, name, inherited);
    }
    for (std::size_t i = 0; i < made.results.size(); ++i) {
      const new_result<value>& wanted = made.results[i];
      const value v = g.outputs(n)[i];
      if (wanted.replaces) {
        const tensor_type& old = g.type_of(*wanted.like);
        wanted.type != nullptr ? g.set_type(v, refined(old, *wanted.type)) : g.set_type(v, old);
        if (!g.name(*wanted.like).empty()) g.set_name(v, g.name(*wanted.like));
      } else if (wanted.type != nullptr) {
        g.set_type(v, *wanted.type);
      }
    }
  }
};
