// Runs a rule set on one graph to a fixed point. The first sweep visits every root. Later rounds visit only new nodes
// and the roots above a changed operand; when there are none, they retry the roots refused before the latest rewrite.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/rewrite/detail/attempt.hpp>
#include <npufuse/rewrite/detail/dispatch.hpp>
#include <npufuse/rewrite/detail/postponed_roots.hpp>
#include <npufuse/rewrite/detail/retry_list.hpp>

namespace npufuse::detail {

/// What a graph and the bodies nested in it share during one call.
template <host_with_editing G>
struct run_state {
  const rule_table<G>& table;
  const rewrite_options<G>& options;
  const void* context;
  report outcome{};
  std::size_t applied = 0;
  std::size_t budget = options.budget.value_or(1000);
  std::vector<std::size_t> last_applied = std::vector<std::size_t>(table.entries.size());

  bool over() const { return applied > budget || (options.max_rewrites && applied >= *options.max_rewrites); }
};

template <host_with_editing G>
class worklist {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  [[gnu::cold]] worklist(G& graph, run_state<G>& shared)
      : graph_(graph),
        shared_(shared),
        dispatch_(graph, shared.table.facts),
        attempt_{transaction<G>(graph)},
        retries_(graph) {
    attempt_.check = shared.options.check;
    attempt_.context = shared.context;
    attempt_.memory.rewriter = &retries_;
    attempt_.memory.erased_since = [](const void* known, const node& some, std::size_t time) {
      return static_cast<const retry_list<G>*>(known)->erased_since(some, time);
    };
    for (std::size_t rule = 0; rule < shared.table.facts.size(); ++rule) {
      contexts_.push_back(dispatch_.names().context_of(rule, attempt_.memory));
      height_ = std::max(height_, shared.table.facts[rule].parts.height(0));
      note_chained_ops(rule);
    }
  }

  /// Only the first run on a nested body adds to the budget; otherwise rules that never settle would never exhaust it.
  void run(bool first_time = true) {
    dispatch_.take_census();
    earns_budget_ = first_time && !shared_.options.budget;
    in_order_ = host_with_order<G> && shared_.options.order == direction::forward;
    if (host_with_next_node<G> && in_order_) {
      walk();
    } else {
      dispatch_.for_each_batch([&](std::span<const node> roots) { list(roots); });
      if (shared_.options.order == direction::backward) std::reverse(round_.begin(), round_.end());
    }
    sweep();
    in_order_ = false;
    settle();
    if constexpr (host_with_bodies<G>) run_bodies(first_time);
    retries_.count_declined(shared_.outcome.rules);
  }

  /// Tries the rules at this node alone.
  void run_at(const node& root) {
    if (!shared_.over()) visit(root);
    retries_.count_declined(shared_.outcome.rules);
  }

  /// Like `run_at`, but keeps nothing between calls, so the caller may edit the graph. The host's op ids must not
  /// change. Calls `declined(reason)` for each rule that matched and was refused.
  template <std::invocable<std::string_view> Declined>
  bool try_at(const node& root, Declined declined) {
    attempt_.work.forget_order();
    attempt_.memory.candidate_cache.clear();
    return dispatch_.any_feasible(root, [&](std::size_t rule) {
      const auto ignore = [](const node& /*some*/) {};
      std::span<const node> roots(&root, 1);
      const bool done = attempt(rule, roots) && attempt_.work.commit(false, ignore, ignore);
      if (!done && attempt_.work.refused.kind != refusal_kind::none) declined(attempt_.work.refused.reason());
      reset_attempt();
      return done;
    });
  }

 private:
  /// A node that a rewrite created or gave a new operand. The next round looks for roots at and above it.
  struct seed {
    node self;
    std::size_t time;
    int levels;  // how many user edges above this node a root can be affected
  };

  std::size_t& now() { return attempt_.memory.time; }

  /// Alternates between the nested bodies and this graph until neither changes: a rewrite in a body can remove a use of
  /// an outer value, and one outside can change what a body reads.
  [[gnu::cold]] void run_bodies(bool first_time) {
    std::vector<rule_report> without_bodies;
    for (; !shared_.over(); first_time = false) {
      // Drop the refusals that the bodies counted on their last run, since this run counts them again.
      for (std::size_t i = 0; i < without_bodies.size(); ++i) {
        rule_report& rule = shared_.outcome.rules[i];
        rule.declined = without_bodies[i].declined;
        rule.matched = rule.applied + without_bodies[i].matched - without_bodies[i].applied;
      }
      const std::size_t before = shared_.applied;
      traits::for_each_body(graph_, [&](G& body) {
        if (without_bodies.empty()) without_bodies = shared_.outcome.rules;
        if (!shared_.over()) worklist(body, shared_).run(first_time);
      });
      const std::size_t after = shared_.applied;
      if (after == before) return;
      ++now();
      settle();
      if (shared_.applied == after) return;
    }
  }

  /// Adds 4 rewrites a node, since a rule that sinks an op down a chain fires at each. Counting is O(n), so it waits
  /// until the budget runs out.
  void extend_budget() {
    earns_budget_ = false;
    auto&& nodes = traits::nodes(graph_);
    for (auto at = nodes.begin(); at != nodes.end(); ++at) shared_.budget += 4;
  }

  void settle() {
    for (bool backward = false; !shared_.options.one_sweep && !shared_.over();) {
      round_.clear();
      list_affected();
      if (round_.empty()) {
        retries_.list_retries(now(), round_);
        // Reverse later retries: if each rewrite unblocks the root before it, one direction would take a round each.
        if (!round_.empty() && std::exchange(backward, true)) std::reverse(round_.begin(), round_.end());
      }
      if (round_.empty()) return;
      revisiting_ = true;
      listed_at_ = now();
      sweep();
    }
  }

  void earn_budget(std::size_t roots) { shared_.budget += earns_budget_ ? 16 * roots : 0; }

  void list(std::span<const node> roots) {
    round_.insert(round_.end(), roots.begin(), roots.end());
    earn_budget(roots.size());
  }

  /// Takes the next root from the nodes that `walk` has not reached.
  [[gnu::always_inline]] bool take_unread(lazy_slot<node>& root) {
    if constexpr (host_with_next_node<G>) {
      while (unread_) {
        root.set(*unread_);
        unread_ = traits::next_node(graph_, *root);
        if (dispatch_.is_root(*root)) return true;
      }
    }
    return false;
  }

  /// The first sweep, following `next_node` with no list of roots. At the first rewrite that is not local, `commit`
  /// lists the remaining roots for `sweep`.
  void walk() {
    if (auto&& nodes = traits::nodes(graph_); nodes.begin() != nodes.end()) unread_ = *nodes.begin();
    for (lazy_slot<node> root; !shared_.over() && take_unread(root);) {
      earn_budget(1);
      visit(*root);
    }
  }

  void sweep() {
    attempt_.memory.candidate_cache.clear();
    attempt_.work.may_postpone = revisiting_ || !host_with_order<G> || shared_.options.order != direction::forward;
    for (std::span<const node> rest = round_; !rest.empty() && !shared_.over(); rest = rest.subspan(1)) {
      if (in_order_ && dispatch_.lone_rule()) {
        apply(*dispatch_.lone_rule(), rest);
      } else if (in_order_ || (!retries_.erased_since(rest.front(), listed_at_) && !postponed_.delays(rest.front()))) {
        visit(rest.front());
      }
    }
    attempt_.work.may_postpone = false;
    if (!postponed_.empty()) visit_postponed();
  }

  [[gnu::cold]] void visit_postponed() {
    revisiting_ = true;
    for (const node& root : postponed_.take(attempt_.work, retries_, listed_at_)) {
      if (!shared_.over() && !retries_.erased_since(root, listed_at_)) visit(root);
    }
  }

  [[gnu::noinline]] void visit(const node& root) {
    if (revisiting_) retries_.revisit(root);
    dispatch_.any_feasible(root, [&](std::size_t rule) __attribute__((always_inline)) {
      std::span<const node> roots(&root, 1);
      return apply(rule, roots);
    });
  }

  [[gnu::always_inline]] bool attempt(std::size_t rule, std::span<const node>& roots) {
    const auto& entry = shared_.table.entries[rule];
    attempt_.facts = &shared_.table.facts[rule];
    return entry.attempt(attempt_, contexts_[rule], entry.rule, roots);
  }

  /// Attempts the rule and commits its rewrite, or records the failure. `roots` is advanced as by `detail::attempt`.
  [[gnu::always_inline]] bool apply(std::size_t rule, std::span<const node>& roots) {
    if (attempt(rule, roots) && commit(shared_.table.entries[rule].place)) return true;
    const scratch<G>& memory = attempt_.memory;
    if (attempt_.work.refused.kind != refusal_kind::none || memory.unsettled || memory.effort != effort_limit) {
      note_failure(roots.front(), shared_.table.entries[rule].place);
    }
    return false;
  }

  [[gnu::noinline]] void note_failure(const node& root, std::size_t rule) {
    refusal& refused = attempt_.work.refused;
    if (attempt_.memory.gave_up()) refused.kind = refusal_kind::effort;
    const std::size_t seen_at = attempt_.memory.outdated ? listed_at_ : now();
    if (refused.kind != refusal_kind::none) {
      retries_.add(root, seen_at, rule, refused.reason());
    } else if (attempt_.memory.unsettled) {
      retries_.add(root, seen_at);
    }
    reset_attempt();
  }

  void reset_attempt() {
    attempt_.work.refused.kind = refusal_kind::none;
    attempt_.memory.unsettled = attempt_.memory.outdated = false;
    attempt_.memory.effort = effort_limit;
  }

  [[gnu::noinline]] bool commit(std::size_t rule) {
    if (attempt_.work.is_postponed()) {
      postponed_.add(attempt_.work);
      reset_attempt();
      return true;
    }
    // While a forward sweep makes only local rewrites, erased nodes lie behind it and affected roots ahead, so neither
    // needs tracking.
    in_order_ = in_order_ && attempt_.work.is_local();
    for (lazy_slot<node> root; !in_order_ && take_unread(root);) list({&*root, 1});
    const bool holds_handles = !in_order_ || !seeds_.empty() || retries_.has_roots();
    const std::size_t time = now();
    const bool done = attempt_.work.commit(
        !in_order_, [&](const node& reader) { seeds_.push_back({reader, time, height_ - 1}); },
        [&](const node& gone) {
          if (holds_handles) retries_.note_erased(gone, time + 1);
        });
    if (!done) return false;
    ++now();
    for (const auto& made : attempt_.work.created()) {
      learn_names(*made.from, made.self);
      if (dispatch_.is_root(made.self)) seeds_.push_back({made.self, now(), 0});
    }
    ++shared_.outcome.rules[rule].matched;
    ++shared_.outcome.rules[rule].applied;
    shared_.last_applied[rule] = ++shared_.applied;
    if (shared_.applied > shared_.budget && earns_budget_) extend_budget();
    reset_attempt();
    return true;
  }

  /// Looks up again the op and attribute names that a new node introduces, since the host may have had no id for them
  /// before. The node's own op id is not stored, because it may point into the node.
  [[gnu::always_inline]] void learn_names(const staged_node<G>& made, const node& self) {
    const auto is_new = [](std::vector<std::string>& known, const std::string& name) __attribute__((always_inline)) {
      if (holds<std::string>(known, name)) return false;
      known.push_back(name);
      return true;
    };
    // Constants all have the empty name, but may have several ops.
    bool any_new = is_new(known_ops_, made.op) || (made.constant && dispatch_.lacked(self));
    if (any_new) dispatch_.note_op(made.op, traits::op(graph_, self));
    for (const named_attribute& entry : made.attributes) any_new = is_new(known_keys_, entry.name) || any_new;
    if (any_new) dispatch_.names().refresh_keys();
  }

  void note_chained_ops(std::size_t rule) {
    const rule_facts& facts = shared_.table.facts[rule];
    for (int at = 0, wrapper_end = 0; at < facts.parts.end(0); ++at) {
      const part& here = facts.parts[at];
      if (here.kind == part_kind::chain) wrapper_end = std::max(wrapper_end, facts.parts.inner(at));
      if (at >= wrapper_end || here.kind != part_kind::op) continue;
      chains_any_op_ = chains_any_op_ || here.op_count == 0;
      for (int i = 0; i < here.op_count; ++i) chained_.push_back(&contexts_[rule].ops[facts.op_uses[here.index + i]]);
    }
  }

  /// Whether a `chain` can match this node. If so, any number of such nodes may lie between a change and a root.
  bool is_chained(const node& some) const {
    return chains_any_op_ || std::any_of(chained_.begin(), chained_.end(),
                                         [&](const op_id_t<G>* id) { return *id == traits::op(graph_, some); });
  }

  void list_affected() {
    climbed_.clear();
    std::erase_if(seeds_, [&](const seed& one) { return retries_.erased_since(one.self, one.time); });
    for (std::size_t i = 0; i < seeds_.size(); ++i) {
      const seed next = seeds_[i];
      const std::size_t before = climbed_[next.self];
      const auto levels = static_cast<std::size_t>(std::max(next.levels, 0));
      if (before > levels) continue;
      climbed_.set(next.self, levels + 1);
      if (before == 0 && dispatch_.is_root(next.self)) round_.push_back(next.self);
      const int above = is_chained(next.self) ? next.levels : next.levels - 1;
      if (above < 0 || !dispatch_.is_inner(next.self)) continue;
      for_each_output(graph_, next.self, [&](const value_t<G>& result) {
        for (const node user : traits::users(graph_, result)) seeds_.push_back({user, 0, above});
      });
    }
    seeds_.clear();
  }

  G& graph_;
  run_state<G>& shared_;
  dispatcher<G> dispatch_;
  attempt_state<G> attempt_;
  retry_list<G> retries_;
  postponed_roots<G> postponed_;
  std::vector<match_context<G>> contexts_;
  int height_ = 0;
  std::vector<const op_id_t<G>*> chained_;  // the ops in the wrappers of chains
  bool chains_any_op_ = false;

  std::vector<node> round_;
  std::optional<node> unread_;
  std::vector<seed> seeds_;
  handle_table<G> climbed_;  // one more than the levels climbed from each node
  bool in_order_ = false;
  bool revisiting_ = false;
  bool earns_budget_ = false;
  std::size_t listed_at_ = 0;  // the time when this round began
  std::vector<std::string> known_ops_;
  std::vector<std::string> known_keys_;
};

}  // namespace npufuse::detail
