// The built-in graph as text, for reading and for comparing two graphs.
//
//   input %0 "x": float32[batch,8]
//   %1 = Softmax(%0) {axis=-1}
//   %2 "y" = Mul(%0, %1)
//   output %2
//
// Values are numbered in order of appearance, so the text does not depend on how the graph was built or edited.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/text.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

/// Like `to_string(type)`, with the origin and the graph's names for symbolic dims.
class type_printer {
 public:
  std::string operator()(const ir::graph& g, const tensor_type& type) {
    std::string text = std::string(to_string(type.element));
    if (text == "other") text += std::to_string(static_cast<int>(type.element));
    text += shape_text(g, type.shape);
    if (!type.format.empty()) text.append(" ").append(printable(type.format));
    if (type.origin_shape || !type.origin_format.empty()) text += " from";
    if (type.origin_shape) text.append(" ").append(shape_text(g, type.origin_shape));
    if (!type.origin_format.empty()) text.append(" ").append(printable(type.origin_format));
    return text;
  }

 private:
  std::string shape_text(const ir::graph& g, const std::optional<dims>& shape) {
    if (!shape) return "[*]";
    return list_text(*shape, [&](dim extent) {
      if (!extent.is_symbol()) return to_string(extent);
      if (!g.dim_name(extent).empty()) return printable(g.dim_name(extent));
      return std::to_string(unnamed_.emplace(extent.symbol_id(), unnamed_.size()).first->second).insert(0, 1, '?');
    });
  }

  std::map<std::uint32_t, std::size_t> unnamed_;
};

class graph_printer {
 public:
  std::string text;

  void print(const ir::graph& g, const std::string& indent) {
    // Numbered first, so that an invalid graph, which uses a value before its definition, can be shown too.
    std::vector<std::size_t>& numbers = numbers_[&g];
    numbers.resize(g.id_bound());
    for (const ir::value input : g.inputs()) numbers[input.id] = ++count_;
    for (const ir::node n : g.nodes()) {
      for (std::size_t i = 0; i < id_count(g, n); ++i) numbers[n.id + i] = ++count_;
    }
    for (const ir::value input : g.inputs()) add(indent, "input ", declaration(g, input), "\n");
    for (const ir::node n : g.nodes()) print(g, n, indent);
    for (const ir::value output : g.outputs()) add(indent, "output ", reference(g, output), "\n");
  }

 private:
  static std::size_t id_count(const ir::graph& g, ir::node n) { return std::max<std::size_t>(g.outputs(n).size(), 1); }

  void add(const auto&... parts) { (text.append(parts), ...); }

  void print(const ir::graph& g, ir::node n, const std::string& indent) {
    add(indent, g.outputs(n).size() == 0 ? reference(g, {n.id}).append(" (no results)") : "");
    for (const ir::value v : g.outputs(n)) add(v.id == n.id ? "" : ", ", declaration(g, v));
    add(" = ", printable(g.op_name(n)), "(");
    for (std::size_t i = 0; i < g.inputs(n).size(); ++i) add(i == 0 ? "" : ", ", reference(g, g.inputs(n)[i]));
    add(")");
    if (!g.name(n).empty()) add(" named ", detail::quoted(g.name(n)));

    std::map<std::string_view, const attribute*> sorted;
    for (const named_attribute& entry : g.attributes(n)) sorted.emplace(entry.name, &entry.value);
    const char* separator = " {";
    for (const auto& [name, value] : sorted) {
      add(std::exchange(separator, ", "), printable(name), "=", to_string(*value));
      if (const tensor* constant = value->as_tensor()) add(fingerprint(*constant));
    }
    if (!sorted.empty()) add("}");

    std::vector<ir::node> after(g.control_inputs(n).begin(), g.control_inputs(n).end());
    std::ranges::sort(after, [&](ir::node a, ir::node b) { return g.precedes(a, b); });
    for (const ir::node from : after) add(from == after.front() ? " after " : ", ", reference(g, {from.id}));
    add(g.has_side_effects(n) ? " with side effects\n" : "\n");
    for (const auto& body : g.bodies(n)) {
      add(indent, "  body ", detail::quoted(body->role()), " {\n");
      print(*body, indent + "    ");
      add(indent, "  }\n");
    }
  }

  /// Tells apart the tensors whose values `to_string` leaves out or rounds.
  static std::string fingerprint(const tensor& constant) {
    const auto bytes = constant.storage() ? constant.storage()->bytes() : std::nullopt;
    if (!bytes) return " lost";
    const auto numbers = constant.size() <= 8 ? constant.numbers() : std::nullopt;
    const auto exact = [](double number) { return number > -0x1p53 && number < 0x1p53; };
    if (numbers && (is_floating(constant.element()) || std::ranges::all_of(*numbers, exact))) return "";
    std::uint64_t hash = 0xcbf29ce484222325U;  // FNV-1a
    for (const std::byte byte : *bytes) hash = (hash ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3U;
    return std::to_string(hash).insert(0, 1, '#');
  }

  std::string reference(const ir::graph& g, ir::value v) {
    if (v.is_absent()) return "_";
    if (v.id >= g.id_bound()) return "%invalid";
    if (const ir::value outer = g.outer_value(v); !outer.is_absent()) return reference(*g.parent(), outer);
    const std::vector<std::size_t>& numbers = numbers_[&g];
    if (numbers.empty()) return "outer " + detail::quoted(g.name(v));  // a body that is printed alone
    return numbers[v.id] == 0 ? "%undefined" : std::to_string(numbers[v.id] - 1).insert(0, 1, '%');
  }

  std::string declaration(const ir::graph& g, ir::value v) {
    std::string shown = reference(g, v);
    if (!g.name(v).empty()) shown.append(" ").append(detail::quoted(g.name(v)));
    if (g.type_of(v) != unknown_type) shown.append(": ").append(type_text_(g, g.type_of(v)));
    return shown;
  }

  std::map<const ir::graph*, std::vector<std::size_t>> numbers_;  // by id; 0 for what the graph does not define
  std::size_t count_ = 0;
  type_printer type_text_;
};

}  // namespace npufuse::detail

namespace npufuse::ir {

/// One line for each input, node and output, with names, types, attributes, control edges and bodies. A large constant
/// is shown as a hash of its bytes, which reads them. Provenance is left out.
inline std::string to_string(const graph& g) {
  detail::graph_printer printer;
  printer.print(g, "");
  return std::move(printer.text);
}

}  // namespace npufuse::ir
