// Runs any program at one node. It is compiled once for each host, and serves every rule, every explanation, and the
// lone patterns that are too involved to inline. The steps are defined in the files beside this one; include steps.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <npufuse/match/detail/function_ref.hpp>
#include <npufuse/match/detail/interpreter/candidate_cache.hpp>
#include <npufuse/match/detail/interpreter/failed_chains.hpp>

namespace npufuse::detail {

template <host G>
class interpreter {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  /// Starts on a graph, or on the same one after edits that `note_erased` was not told of.
  void begin(const G& graph, const void* context) {
    graph_ = &graph;
    context_ = context;
    time = 0;
    forget();
  }
  /// Drops what earlier attempts have learnt about the graph.
  void forget() {
    candidates_.clear();
    failed_chains_.clear();
  }
  /// This value is new, and may have the handle of one that was erased.
  void forget_value(const value& made) { failed_chains_.forget(made); }
  /// The rewrite that is being made erases this node.
  void note_erased(const node& gone) { candidates_.note_erased(gone, time + 1); }

  /// Calls `accept()` for each match at `root`, with the bindings in `found()`, until it returns true.
  bool run(const bound_pattern<G>& pattern, const node& root, function_ref<bool> accept,
           std::ptrdiff_t effort = effort_limit);

  /// Does a step that is not plain, and all after it. It is called through a pointer, so that a file whose patterns
  /// have only plain steps does not compile it.
  bool run_involved(const step& s);

  const bindings<G>& found() const { return r_; }

  /// Whether the last run stopped because it had tried too many choices.
  bool gave_up() const { return effort_ < 0; }
  /// Whether it failed for a reason that a rewrite far from its root could remove.
  bool unsettled() const { return unsettled_; }
  /// Whether it relied on what was learnt before the latest rewrite.
  bool outdated() const { return outdated_; }

  /// The number of rewrites made since `begin`. The rewriter keeps it.
  std::size_t time = 0;
  /// If set, receives the furthest failure.
  trace<G>* tracer = nullptr;

 private:
  /// One finished iteration of a repetition, with what is needed to undo it.
  struct iteration {
    lazy_slot<value> input;
    std::size_t skipped;
    std::size_t trail;
    std::size_t appended;
    std::size_t saved_flags;
  };
  class root_search;

  // Each function that takes a step does that step and all after it, and is true if a match was accepted. When it is
  // false, the bindings are as it found them.

  // In steps.hpp.
  void make_room(std::size_t registers);
  bool run_from(const step* next);
  bool run_flagged(int flag, const step* next);
  bool run_after_node(const step& s);
  bool miss(const step& s, bool op_fits = false);
  void record_miss(const step& s, bool op_fits);
  bool has_op(const part& op, const node& some) const;
  bool made_by(const part& op, const value& result, lazy_slot<node>& into) const;
  bool can_regroup(const node& some) const;
  bool is_bound(const step& s) {
    return s.state == binding::bound || (s.state == binding::possible && flag_at(s.to) != 0);
  }
  // In involved_steps.hpp.
  bool bind(const step& s);
  bool set_name(const step& s);
  bool equals_name(const step& s) const;
  bool passes_test(const step& s) const;
  // In trees.hpp.
  bool run_tree(const tree_plan& tree, const node& root);
  // In operand_orders.hpp.
  bool swap(const step& s);
  bool pick(const step& s);
  bool regroup(const step& s);
  // In operators.hpp.
  bool apply(const step& s);
  bool load_operands(const step& s, const operator_form& form, bool swapped);
  bool has_one_shape(const step& s, const operator_form& form) const;
  bool passes_number_test(const step& s) const;
  bool have_same_op(const node& a, const node& b) const;
  // In repetition.hpp.
  bool cut(const step& s);
  bool repeat(const step& s);
  bool iterate(const step& s, const lazy_slot<value>& input, std::size_t skip);
  void undo_iteration();
  bool is_known_to_fail(const step& s, const value& link);
  // In further_roots.hpp.
  bool further_root(const step& s);
  bool try_roots(const step& s, const std::vector<node>& nodes, std::size_t& next, std::size_t listed_at);

  bool spend() { return --effort_ >= 0; }
  const step* step_at(int index) const { return &code().steps[static_cast<std::size_t>(index)]; }
  const program& code() const { return *pattern_->code; }
  lazy_slot<value>& value_at(int index) { return r_.values[static_cast<std::size_t>(index)]; }
  const value& value_in(int index) const { return *r_.values[static_cast<std::size_t>(index)]; }
  lazy_slot<node>& node_at(int index) { return r_.nodes[static_cast<std::size_t>(index)]; }
  const node& node_in(int index) const { return *r_.nodes[static_cast<std::size_t>(index)]; }
  std::uint8_t& flag_at(int index) { return r_.flags[static_cast<std::size_t>(index)]; }
  std::size_t& counter_at(int index) { return r_.counters[static_cast<std::size_t>(index)]; }

  const G* graph_ = nullptr;
  const void* context_ = nullptr;
  const bound_pattern<G>* pattern_ = nullptr;
  const function_ref<bool>* accept_ = nullptr;
  bindings<G> r_;
  std::ptrdiff_t effort_ = 0;
  bool unsettled_ = false;
  bool outdated_ = false;
  /// The furthest step, in program order, at which a path has ended since the present repetition began. A failure can
  /// depend only on the steps up to it.
  const step* latest_step_ = nullptr;

  std::vector<iteration> iterations_;
  std::vector<std::uint8_t> saved_flags_;
  std::vector<std::size_t> appended_;  // the slot of each list entry, oldest first
  std::vector<node> listed_;           // the candidates of the further roots that are being tried
  candidate_cache<G> candidates_;
  failed_chains<G> failed_chains_;
};

}  // namespace npufuse::detail
