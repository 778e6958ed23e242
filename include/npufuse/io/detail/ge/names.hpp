// What GE calls the nodes and values of a rewritten graph: names for the new nodes, and the port that gives a value.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <npufuse/io/detail/ge/model.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

inline bool is_in_ge_file(const ir::graph& g, ir::node n) {
  return g.op_name(n) != ge_view_op && g.op_name(n) != ge_holder_op;
}

/// The node that gives `v` in GE, which has no views, and its port.
inline result<std::pair<ir::node, int>> ge_port_of(const ir::graph& g, ir::value v) {
  auto from = g.producer(v);
  while (from && g.op_name(*from) == ge_view_op) from = g.producer(v = g.inputs(*from)[0]);
  if (!from) return error{"a value that no node of its graph gives; inputs are Data nodes"};
  return std::pair(*from, static_cast<int>(v.id - from->id));
}

/// Names that are unique over a graph and all its subgraphs.
class ge_names {
 public:
  static constexpr std::size_t max_length = 200;

  /// Call this for every node that stays, before any `take`.
  void reserve(const std::string& name) { taken_.insert(name); }

  std::string take(const ge_model& model, const ir::graph& g, ir::node n) {
    std::string name = g.name(n);
    if (name.empty()) {
      const auto from = model.origins_of(g, n);
      name = (from.empty() ? "" : from.back()->op.name + '_').append(ge_type_name(g.ops().get(), g.op_name(n)));
    }
    if (name.size() > max_length) {  // the end of a path-like name says the most
      std::size_t cut = name.size() - max_length;
      while ((static_cast<unsigned char>(name[cut]) & 0xc0U) == 0x80 && cut + 1 < name.size()) ++cut;
      name.erase(0, cut);
    }
    std::string unique = name;
    while (!taken_.insert(unique).second) unique = name + '_' + std::to_string(++counters_[name]);
    return unique;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, std::size_t> counters_;
};

}  // namespace npufuse::detail
