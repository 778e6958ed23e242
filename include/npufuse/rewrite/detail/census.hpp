// Which of a rule set's ops a graph holds. A model uses few of the ops that a compiler has rules for, and a rule that
// needs any other cannot match.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/name_table.hpp>

namespace npufuse::detail {

/// Until it is taken, it allows every rule.
template <host G>
class census {
  using traits = graph_traits<G>;

 public:
  void take(const G& graph, const name_table<G>& names) {
    // Names that share an id are found under the number of the first.
    std::vector<char> found(names.size() + 1);
    if constexpr (host_with_op_index<G>) {
      for (std::size_t name = 1; name <= names.size(); ++name) {
        auto&& nodes = traits::nodes_with_op(graph, names.id(name));
        found[name] = static_cast<char>(nodes.begin() != nodes.end());
      }
    } else {
      const auto number = names.numbering();
      for (const node_t<G> node : traits::nodes(graph)) found[number(traits::op(graph, node))] = 1;
    }
    lacks_.assign(found.size(), 0);
    for (std::size_t name = 1; name <= names.size(); ++name) {
      lacks_[name] = static_cast<char>(found[names.number_of(names.id(name))] == 0);
    }
  }

  bool lacks(std::size_t name) const { return !lacks_.empty() && lacks_[name] != 0; }

  /// True if the graph lacked this op until now.
  bool add(const name_table<G>& names, const op_id_t<G>& op) {
    bool is_new = false;
    for (std::size_t name = 1; name < lacks_.size(); ++name) {
      if (names.id(name) == op) is_new = std::exchange(lacks_[name], 0) != 0 || is_new;
    }
    return is_new;
  }

  /// False only if every match of the part needs an op that the graph lacks.
  bool allows(const name_table<G>& names, outline_view parts, std::size_t rule, int at = 0) const {
    const part& here = parts[at];
    if (lacks_.empty() || here.kind == part_kind::optional) return true;
    // A root is tried again when a node below it is new, but not when one below a further root is.
    if (here.kind == part_kind::roots) return allows(names, parts, rule, at + 1);
    bool found = here.op_count == 0;
    for (int i = 0; i < here.op_count; ++i) found = found || !lacks(names.name_of(rule, here, i));
    const bool needs_one = here.kind == part_kind::either;
    for (int child = parts.first_needed(at); found && child < parts.end(at); child = parts.end(child)) {
      if (allows(names, parts, rule, child) == needs_one) return needs_one;
    }
    return found && !needs_one;
  }

 private:
  std::vector<char> lacks_;  // by name
};

}  // namespace npufuse::detail
