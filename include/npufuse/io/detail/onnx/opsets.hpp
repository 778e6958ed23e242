// Which ops an ONNX opset has, and how nodes are named in the graph. The linked ONNX library is not asked, because it
// may be older than the model.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <string_view>

#include <npufuse/io/detail/onnx/signature_table.hpp>
#include <npufuse/ir/op_definition.hpp>

namespace npufuse::detail::onnx_io {

/// The opsets whose ops are understood. A model of another is passed through, with a warning.
inline constexpr int oldest_onnx_opset = 7;
inline constexpr int newest_onnx_opset = 29;

inline constexpr std::string_view own_domain = "npufuse";
inline constexpr std::string_view domain_separator = "::";

constexpr bool is_standard_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }
constexpr bool is_own_domain(std::string_view domain) {
  return domain.starts_with(own_domain) && (domain.size() == own_domain.size() || domain[own_domain.size()] == '.');
}
constexpr bool is_known_opset(std::int64_t opset) { return opset >= oldest_onnx_opset && opset <= newest_onnx_opset; }

constexpr bool is_one_of(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

/// The oldest first; none unless it is a standard op.
inline std::span<const signature> signatures_of(std::string_view op) {
  return std::ranges::equal_range(signature_table, op, {}, &signature::op);
}

/// Null if the opset has no such op.
inline const signature* signature_of(std::string_view op, int opset) {
  const auto all = signatures_of(op);
  const auto next = std::ranges::upper_bound(all, opset, {}, &signature::since);
  return next == all.begin() ? nullptr : &*std::prev(next);
}

/// The first known opset that has the standard op; 0 if none does.
inline int first_opset_with(std::string_view op) {
  const auto all = signatures_of(op);
  const auto first = std::ranges::find_if(all, [](const signature& one) { return !one.results.empty(); });
  return first == all.end() ? 0 : first->since;
}

/// How a file can hold an op of the graph.
enum class op_form : std::uint8_t {
  none,
  standard,  ///< as a node of the default domain
  function,  ///< as a call of a local function made from the op's body
};

inline op_form form_of(std::string_view op, const ir::op_definition* definition, int opset) {
  if (!is_known_opset(opset)) return op_form::none;
  const int since = std::max(first_opset_with(op), definition != nullptr ? definition->onnx_since : 0);
  if (since != 0 && since <= opset) return op_form::standard;
  return definition != nullptr && definition->body ? op_form::function : op_form::none;
}

}  // namespace npufuse::detail::onnx_io
