// Which values of the built-in graph share memory, and which nodes write it, as the ops' definitions declare.
#pragma once

#include <algorithm>
#include <span>
#include <unordered_set>
#include <vector>

#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

/// The operand that the value is a view or the in-place result of; otherwise the value itself.
inline ir::value aliased_operand(const ir::graph& g, ir::value v) {
  const auto source = g.producer(v);
  if (!source || g.definition(*source) == nullptr) return v;
  const std::span<const ir::value> inputs = g.inputs(*source);
  for (const alias& shared : g.definition(*source)->aliases) {
    if (source->id + shared.result == v.id && shared.input < inputs.size() && !inputs[shared.input].is_absent())
      return inputs[shared.input];
  }
  return v;
}

inline ir::value storage_owner(const ir::graph& g, ir::value v) {
  while (aliased_operand(g, v) != v) v = aliased_operand(g, v);
  return v;
}

/// A node with bodies writes what they capture and write. If they write an input, it may be any of the node's.
inline std::vector<ir::value> overwritten_by(const ir::graph& g, ir::node n) {
  std::vector<ir::value> written;
  if (!g.may_overwrite()) return written;
  const std::span<const ir::value> inputs = g.inputs(n);
  if (const ir::op_definition* const definition = g.definition(n)) {
    for (const alias& shared : definition->aliases) {
      if (shared.overwrites && shared.input < inputs.size()) written.push_back(inputs[shared.input]);
    }
  }
  for (const auto& body : g.bodies(n)) {
    for (const ir::node inner : body->nodes()) {
      for (const ir::value v : overwritten_by(*body, inner)) {
        const ir::value owner = storage_owner(*body, v);
        written.push_back(body->outer_value(owner));
        if (std::ranges::count(body->inputs(), owner) != 0) written.insert(written.end(), inputs.begin(), inputs.end());
      }
    }
  }
  std::erase(written, ir::value{});
  return written;
}

/// The values of `g` that the node's bodies read.
inline std::vector<ir::value> captured_by(const ir::graph& g, ir::node n) {
  std::vector<ir::value> captured;
  for (const auto& body : g.bodies(n)) {
    for (ir::value v{1}; v.id < body->id_bound(); ++v.id) captured.push_back(body->outer_value(v));
  }
  std::erase(captured, ir::value{});
  return captured;
}

/// Whether any node writes the memory that the value lies in. Linear in the uses of that memory.
inline bool is_overwritten(const ir::graph& g, ir::value v) {
  if (v.is_absent()) return false;
  if (g.parent() != nullptr && is_overwritten(*g.parent(), g.outer_value(storage_owner(g, v)))) return true;
  if (!g.may_overwrite()) return false;
  std::vector<ir::value> pending{storage_owner(g, v)};
  std::unordered_set<ir::value> seen;
  while (!pending.empty()) {
    const ir::value shared = pending.back();
    pending.pop_back();
    for (const ir::node user : g.users(shared)) {
      if (std::ranges::count(overwritten_by(g, user), shared) != 0) return true;
      for (const ir::value result : g.outputs(user)) {
        if (aliased_operand(g, result) == shared && seen.insert(result).second) pending.push_back(result);
      }
    }
  }
  return false;
}

/// Whether an operand or result of the node is ever overwritten. If so it can be neither folded nor merged.
inline bool uses_overwritten(const ir::graph& g, ir::node n) {
  const auto is_written = [&](ir::value v) { return is_overwritten(g, v); };
  return std::ranges::any_of(g.inputs(n), is_written) || std::ranges::any_of(g.outputs(n), is_written);
}

}  // namespace npufuse::detail
