// A user's pointer-based IR. Its traits have the six functions that every host needs, and no more.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <npufuse/core/graph_traits.hpp>

namespace bench {

struct instruction {
  int op;  // -1 for an input
  std::uint32_t count;
  const instruction* operands[2];
};

/// The ops' names, which all functions of a program share.
using op_table = std::unordered_map<std::string_view, int>;

struct function {
  const op_table* ops;
  std::deque<instruction> storage{};
  std::vector<const instruction*> body{};
};

}  // namespace bench

template <>
struct npufuse::graph_traits<bench::function> {
  using graph = bench::function;
  using node = const bench::instruction*;
  using value = node;
  using op_id = int;

  static op_id find_op(const graph& f, std::string_view name) {
    const auto found = f.ops->find(name);
    return found == f.ops->end() ? static_cast<int>(f.ops->size()) : found->second;
  }
  static op_id op(const graph& /*f*/, node n) { return n->op; }
  static std::span<const node> nodes(const graph& f) { return f.body; }
  static std::span<const value> inputs(const graph& /*f*/, node n) { return {n->operands, n->count}; }
  static std::array<value, 1> outputs(const graph& /*f*/, node n) { return {n}; }
  static std::optional<node> producer(const graph& /*f*/, value v) {
    return v->op < 0 ? std::nullopt : std::optional(v);
  }
};
