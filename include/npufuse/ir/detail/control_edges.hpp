// The control edges of the built-in graph. Adding or removing one takes O(1), however many its ends have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include <npufuse/ir/detail/tables.hpp>
#include <npufuse/ir/handles.hpp>

namespace npufuse::detail {

/// For each node, its neighbours in one direction.
class neighbour_lists {
 public:
  std::span<const ir::node> of(ir::node owner) const { return lists_[owner.id]; }

  /// Does nothing if it is there already.
  void add(ir::node owner, ir::node neighbour) {
    std::vector<ir::node>& list = lists_.edit(owner.id);
    if (places_.try_emplace(key(owner, neighbour), list.size()).second) list.push_back(neighbour);
  }

  /// A short list keeps its order, so that a saved file changes little. In a long one the last entry fills the gap.
  void remove(ir::node owner, ir::node neighbour) {
    std::vector<ir::node>& list = lists_.edit(owner.id);
    for (std::size_t gap = places_.extract(key(owner, neighbour)).mapped(); gap + 1 < list.size();) {
      const std::size_t filler = list.size() <= short_list ? gap + 1 : list.size() - 1;
      list[gap] = list[filler];
      places_[key(owner, list[gap])] = gap;
      gap = filler;
    }
    list.pop_back();
  }

 private:
  static constexpr std::size_t short_list = 32;

  static std::uint64_t key(ir::node owner, ir::node neighbour) { return std::uint64_t{owner.id} << 32U | neighbour.id; }

  item_column<std::vector<ir::node>> lists_;
  std::unordered_map<std::uint64_t, std::size_t> places_;  // of each neighbour in its owner's list
};

class control_edges {
 public:
  std::span<const ir::node> inputs(ir::node n) const { return inputs_.of(n); }
  std::span<const ir::node> outputs(ir::node n) const { return outputs_.of(n); }

  void add(ir::node from, ir::node to) {
    outputs_.add(from, to);
    inputs_.add(to, from);
  }

  void remove_all_of(ir::node n) {
    while (!inputs(n).empty()) remove(inputs(n).back(), n);
    while (!outputs(n).empty()) remove(n, outputs(n).back());
  }

 private:
  void remove(ir::node from, ir::node to) {
    outputs_.remove(from, to);
    inputs_.remove(to, from);
  }

  neighbour_lists inputs_;
  neighbour_lists outputs_;
};

}  // namespace npufuse::detail
