// How a rewrite runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <npufuse/core/result.hpp>
#include <npufuse/rewrite/builder.hpp>

namespace npufuse {

/// A rewrite that has passed the engine's checks and is about to be made.
///
/// This and the types in it do not require `host<G>`: a `veto` names them inside the traits, where members that return
/// `auto` have no type yet, so the concept would fail.
template <class G>
struct proposal {
  const G& graph;
  std::string_view rule;
  /// The roots first. Matched constants are not among them.
  std::span<const node_t<G>> matched;
  std::span<const value_t<G>> replaced;
  /// Each after those that it reads. Those that are not `needed` will not be created.
  std::span<const staged_node<G>> staged;
  /// One for each replaced value.
  std::span<const operand<G>> results;
};

enum class direction : std::uint8_t {
  forward,   // producers first
  backward,  // consumers first, so that of two overlapping matches the outer one wins
};

/// What to do with a match whose inner value is read outside it, unless the rule says `keep_escaping`. If the rule is
/// applied, that value's node stays for its other readers.
enum class sharing : std::uint8_t {
  refuse,
  unless_larger,  // apply it if the nodes made cost no more than the nodes freed
  always,
};

/// The cost of a node, by the name of its op. Any other costs what the host says, or else 1. Constants cost nothing.
using op_costs = std::map<std::string, std::size_t, std::less<>>;

template <host G>
struct rewrite_options {
  /// The order of the first sweep.
  direction order = direction::forward;
  /// Visit each node once, and not what rewrites make or enable.
  bool one_sweep = false;
  /// Stop after this many rewrites. That is no failure.
  std::optional<std::size_t> max_rewrites{};
  /// After more rewrites than this, the run stops with `did_not_settle`. By default it is 1000, plus 4 for each node,
  /// plus 16 for each node with a root's op.
  std::optional<std::size_t> budget{};
  /// Called on each rewrite after all other checks; an error refuses it.
  std::function<result<>(const proposal<G>&)> check{};
  npufuse::sharing sharing = sharing::refuse;
  op_costs costs{};
  /// Erase every node that a rewrite leaves unread, and not only constants. Nodes with side effects or control edges
  /// stay.
  bool erases_unread = false;
};

}  // namespace npufuse
