// Where the results of staged nodes will lie, and what those nodes will overwrite. A storage is named by the operand
// that owns it: a value of the graph, or a staged result.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <npufuse/core/host_storage.hpp>
#include <npufuse/rewrite/builder.hpp>

namespace npufuse::detail {

template <host_with_overwrites G>
class staged_storage {
 public:
  struct write {
    std::size_t writer;  // among the staged nodes
    std::size_t input;
    operand<G> storage;
  };

  explicit staged_storage(const G& graph) : graph_(graph) {}

  [[gnu::always_inline]] bool has_writer(std::span<const staged_node<G>> staged) const {
    bool found = false;
    for (const staged_node<G>& one : staged)
      for_each_alias(one, [&](const alias& shared) { found = found || shared.overwrites; });
    return found;
  }

  void assign(std::span<const staged_node<G>> staged) {
    staged_ = staged;
    writes_.clear();
    shared_.clear();
    shared_.resize(staged.size());
    for (std::size_t i = 0; i < staged.size(); ++i) {
      for_each_alias(staged[i], [&](const alias& shared) {
        const operand<G> storage = of(staged[i].inputs[shared.input]);
        shared_[i].push_back({shared.result, storage});
        if (shared.overwrites) writes_.push_back({i, shared.input, storage});
      });
    }
  }

  operand<G> of(const operand<G>& one) const {
    if (!one.is_staged()) return is_present(one) ? operand<G>(detail::storage_of(graph_, *one.existing())) : one;
    for (const shared_result& shared : shared_[one.node_index()]) {
      if (shared.result == one.result_index()) return shared.storage;
    }
    return one;
  }

  std::span<const write> writes() const { return writes_; }

  bool is_constant(const operand<G>& one) const { return one.is_staged() && staged_[one.node_index()].op.empty(); }

  bool is_written(const operand<G>& storage) const {
    for (const write& one : writes_) {
      if (one.storage == storage) return true;
    }
    return false;
  }

  /// Whether the write would change a new constant, or what the replacement itself still needs: another operand of
  /// the writer, a later node's operand, or one of `results`.
  bool spoils_replacement(const write& one, std::span<const operand<G>> results) const {
    if (is_constant(one.storage)) return true;
    const auto is_outdated = [&](const operand<G>& read) {
      return of(read) == one.storage && !(read.is_staged() && read.node_index() >= one.writer);
    };
    for (std::size_t i = one.writer; i < staged_.size(); ++i) {
      for (std::size_t input = 0; staged_[i].needed && input < staged_[i].inputs.size(); ++input) {
        if ((i != one.writer || input != one.input) && is_outdated(staged_[i].inputs[input])) return true;
      }
    }
    for (const operand<G>& result : results) {
      if (is_outdated(result)) return true;
    }
    return false;
  }

 private:
  struct shared_result {
    std::size_t result;
    operand<G> storage;
  };

  bool is_present(const operand<G>& one) const {
    return one.is_staged() || (one.existing() && !is_absent(graph_, *one.existing()));
  }

  template <std::invocable<alias> Visit>
  [[gnu::always_inline]] void for_each_alias([[maybe_unused]] const staged_node<G>& one,
                                             [[maybe_unused]] Visit visit) const {
    if constexpr (host_with_new_aliases<G>) {
      if (!one.needed || one.op.empty()) return;
      for_each_of<alias>(graph_traits<G>::aliases_of(graph_, one.op, one.attributes), [&](const alias& shared) {
        if (shared.input < one.inputs.size() && is_present(one.inputs[shared.input])) visit(shared);
      });
    }
  }

  const G& graph_;
  std::span<const staged_node<G>> staged_;
  std::vector<std::vector<shared_result>> shared_;  // for each staged node
  std::vector<write> writes_;
};

}  // namespace npufuse::detail
