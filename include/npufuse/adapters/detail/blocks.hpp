// What the adapters of LLVM and MLIR share. In both, a graph is one block, and a use in another block counts as one by
// the block's terminator. So `is_output` never has to scan a value's uses, of which a constant can have very many.
#pragma once

#include <concepts>
#include <string_view>

#include <npufuse/rewrite/detail/edit/topological_order.hpp>

namespace npufuse::detail {

/// A host's list, with each entry turned into a handle.
template <std::copyable Iterator, std::copyable Convert>
struct handle_range {
  struct iterator {
    Iterator at;
    [[no_unique_address]] Convert convert;

    auto operator*() const { return convert(*at); }
    iterator& operator++() {
      ++at;
      return *this;
    }
    friend bool operator==(const iterator& a, const iterator& b) { return a.at == b.at; }
  };

  Iterator first;
  Iterator last;
  [[no_unique_address]] Convert convert{};

  iterator begin() const { return {first, convert}; }
  iterator end() const { return {last, convert}; }
};

struct address_of {
  auto* operator()(auto& item) const { return &item; }
};

inline constexpr std::string_view unordered_block = "the block has a use before its definition";
inline constexpr std::string_view unreachable_block = "the block is unreachable";

/// Whether every use follows its definition, as need not be so in unreachable code or a graph region.
template <host_with_users G, std::predicate<node_t<G>, node_t<G>> Before>
bool defines_before_use(const G& graph, const node_t<G>& last, Before before) {
  bool ordered = true;
  for (const node_t<G> node : graph_traits<G>::nodes(graph)) {
    for_each_input(graph, node, [&](const value_t<G>& input) {
      ordered = ordered && graph_traits<G>::producer(graph, input) != node;
    });
    for_each_successor(graph, node, [&](const node_t<G>& user) {
      ordered = ordered && (user == last || before(node, user));  // `last` also stands for its own uses elsewhere
    });
  }
  return ordered;
}

}  // namespace npufuse::detail
