// Recognises a rewrite that has passed before, as in a model's repeated layers. Trials are seeded, so an equal pair of
// subgraphs would get the same inputs and the same verdict.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include <npufuse/verify/detail/subgraph_pair.hpp>

namespace npufuse::detail::checking {

class passed_pairs {
 public:
  bool holds(const subgraph_pair& subgraphs) const {
    const std::vector<tensor_type> declared = declared_types(subgraphs);
    return std::ranges::any_of(kept_, [&](const entry& old) {
      return old.declared == declared && old.subgraphs.approximations == subgraphs.approximations &&
             old.subgraphs.is_guessed == subgraphs.is_guessed && same(old.subgraphs.before, subgraphs.before) &&
             same(old.subgraphs.after, subgraphs.after);
    });
  }

  void add(subgraph_pair subgraphs) {
    if (kept_.size() == most_kept) kept_.pop_back();
    std::vector<tensor_type> declared = declared_types(subgraphs);
    subgraphs.declared.clear();  // it points into a graph, which may be a body that is erased later
    kept_.push_front({std::move(subgraphs), std::move(declared)});
  }

 private:
  static constexpr std::size_t most_kept = 16;

  struct entry {
    subgraph_pair subgraphs;
    std::vector<tensor_type> declared;
  };

  static std::vector<tensor_type> declared_types(const subgraph_pair& subgraphs) {
    std::vector<tensor_type> types;
    for (const auto& [v, type] : subgraphs.declared) types.push_back(*type);
    return types;
  }

  /// Whether two subgraphs are equal. Equal ones are built in the same order, so their values have the same ids.
  static bool same(const ir::graph& a, const ir::graph& b) {
    const auto same_value = [&](ir::value x, ir::value y) { return x == y && a.type_of(x) == b.type_of(y); };
    const auto same_attribute = [](const named_attribute& x, const named_attribute& y) {
      return x.name == y.name && x.value == y.value;
    };
    const auto same_node = [&](ir::node x, ir::node y) {
      if (a.outputs(x).size() != b.outputs(y).size()) return false;
      for (std::size_t i = 0; i < a.outputs(x).size(); ++i) {
        if (!same_value(a.outputs(x)[i], b.outputs(y)[i])) return false;
      }
      return a.op_name(x) == b.op_name(y) && std::ranges::equal(a.inputs(x), b.inputs(y)) &&
             std::ranges::equal(a.attributes(x), b.attributes(y), same_attribute);
    };
    return std::ranges::equal(a.inputs(), b.inputs(), same_value) && std::ranges::equal(a.outputs(), b.outputs()) &&
           std::ranges::equal(a.nodes(), b.nodes(), same_node);
  }

  std::deque<entry> kept_;
};

}  // namespace npufuse::detail::checking
