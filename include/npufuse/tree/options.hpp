// How trees are simplified, and what comes of it.
#pragma once

#include <cstddef>
#include <optional>

#include <npufuse/core/graph_traits.hpp>
#include <npufuse/rewrite/report.hpp>

namespace npufuse {

struct simplify_options {
  /// Stop after this many rewrites. That is no failure.
  std::optional<std::size_t> max_rewrites{};
  /// After more rewrites than this in one tree, the run stops with `did_not_settle`. By default it is 1000, plus 4 for
  /// each node, plus 16 for each node with a root's op.
  std::optional<std::size_t> budget{};
};

template <detail::handle Node>
struct simplified {
  /// The handle that was given, if nothing changed.
  Node root;
  npufuse::report report;
  /// How many nodes `make` would not rebuild. Each has kept its old operands, without the rewrites made in them.
  std::size_t not_rebuilt = 0;
};

}  // namespace npufuse
