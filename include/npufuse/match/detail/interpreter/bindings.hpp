// What the interpreter works on: a pattern made ready for one graph, the registers, and the trace of a failure.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/match/detail/host_queries.hpp>
#include <npufuse/match/detail/lazy_slot.hpp>
#include <npufuse/match/detail/tree_plan.hpp>
#include <npufuse/pattern/detail/pattern_data.hpp>

namespace npufuse::detail {

/// How many operand orders, alternatives, groupings and further roots one root may try. Ordinary patterns need tens.
inline constexpr std::ptrdiff_t effort_limit = std::ptrdiff_t{1} << 20;

template <host G>
struct matched_node {
  node_t<G> node;
  int part;
};

/// The registers of a program. In each kind, the first ones belong to the slots.
template <host G>
struct bindings {
  std::vector<lazy_slot<value_t<G>>> values;
  std::vector<lazy_slot<node_t<G>>> nodes;
  std::vector<dim> dims;
  std::vector<std::size_t> counters;
  std::vector<std::uint8_t> flags;
  std::vector<std::vector<value_t<G>>> lists;
  /// The nodes matched inside repetitions, whose registers each iteration overwrites.
  std::vector<matched_node<G>> trail;

  /// False for an optional root that is not there.
  bool has(const root_register& root) const { return root.flag < 0 || flags[static_cast<std::size_t>(root.flag)] != 0; }
};

/// Runs the `where` guard at `part` of the C++ expression `expr`, which has met the value `here`.
template <host G>
using guard_function = bool (*)(const void* expr, int part, const G& graph, const bindings<G>& found,
                                const lazy_slot<value_t<G>>& here, const void* context);

template <host G>
class interpreter;

/// `&interpreter<G>::run_involved`, or null for a program that has only plain steps.
template <host G>
using involved_steps = bool (interpreter<G>::*)(const step&);

/// A program with what it needs to run on one graph.
template <host G>
struct bound_pattern {
  const program* code = nullptr;
  const part_value* values = nullptr;
  const op_id_t<G>* ops = nullptr;           // one for each of the program's `op_names`
  const attribute_key_t<G>* keys = nullptr;  // one for each of its `keys`
  guard_function<G> guard = nullptr;
  const void* expr = nullptr;
  involved_steps<G> involved = nullptr;
  const tree_plan* tree = nullptr;  // a quicker form of the program, if it has one
};

/// The failed step that lay furthest along its path.
template <host G>
struct trace {
  const step* failed = nullptr;
  bool op_fits = false;  // at an op: only the number of operands was wrong
  std::optional<node_t<G>> node;
  std::optional<value_t<G>> value;
  std::optional<node_t<G>> earlier_node;  // what the name was already bound to
  std::optional<value_t<G>> earlier_value;
  dim earlier_dim;

  /// Whether a failure at `other` lies further along its path.
  bool ends_before(const step& other, bool other_op_fits) const {
    return failed == nullptr || std::pair(failed->progress, op_fits) < std::pair(other.progress, other_op_fits);
  }
};

}  // namespace npufuse::detail
