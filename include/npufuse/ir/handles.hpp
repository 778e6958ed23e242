// The handles of the built-in graph. Each belongs to one graph or body, and is never used again for something else.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace npufuse::ir {

/// Ids are dense and below `graph::id_bound()`, so they can index a side table.
struct node {
  std::uint32_t id = 0;
  friend auto operator<=>(node, node) = default;
};

/// Result `k` of a node has the id of that node plus `k`. The default value is the absent input.
struct value {
  std::uint32_t id = 0;
  bool is_absent() const { return id == 0; }
  friend auto operator<=>(value, value) = default;
};

/// An op type or attribute name, interned by one graph.
enum class symbol : std::uint32_t {};

}  // namespace npufuse::ir

template <>
struct std::hash<npufuse::ir::node> {
  std::size_t operator()(npufuse::ir::node node) const noexcept { return node.id; }
};

template <>
struct std::hash<npufuse::ir::value> {
  std::size_t operator()(npufuse::ir::value value) const noexcept { return value.id; }
};
