// Runs a rule set on one graph to a fixed point. The first sweep visits every root. Later rounds visit only new nodes
// and the roots above a changed operand; when there are none, they retry the roots refused before the latest rewrite.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/rewrite/detail/attempt.hpp>
#include <npufuse/rewrite/detail/new_names.hpp>
#include <npufuse/rewrite/detail/postponed_roots.hpp>
#include <npufuse/rewrite/detail/retry_list.hpp>
#include <npufuse/rewrite/detail/rule_list.hpp>

namespace npufuse::detail {

/// What a graph and the bodies nested in it share during one call.
template <host_with_editing G>
struct run_state {
  const rule_list<G>& rules;
  call_context<G> call;
  const rewrite_options<G>& options;
  editing_code<G> editing = whole_editing_code<G>();
  report outcome{};
  std::size_t applied = 0;
  std::size_t budget = options.budget.value_or(1000);
  std::vector<std::size_t> last_applied = std::vector<std::size_t>(rules.index.rules.size());

  bool over() const { return applied > budget || (options.max_rewrites && applied >= *options.max_rewrites); }
};

template <host_with_editing G>
class worklist {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  /// `is_whole` says that `run` will be called. `outer` is for the graph that this one is a body of.
  [[gnu::cold]] worklist(G& graph, run_state<G>& shared, bool is_whole, worklist* outer = nullptr)
      : graph_(graph),
        shared_(shared),
        outer_(outer),
        knows_names_(bodies_share_op_ids<G> && outer != nullptr && outer->body_lease_),
        tables_(borrow_tables()),
        attempt_(graph, tables_, shared.options.check, shared.editing),
        retries_(graph) {
    attempt_.work.options = &shared.options;
    tables_.begin(graph, shared.call, is_whole, knows_names_);
  }

  /// Only the first run on a nested body adds to the budget; otherwise rules that never settle would never exhaust it.
  void run(bool first_time = true) {
    earns_budget_ = first_time && !shared_.options.budget;
    in_order_ = host_with_order<G> && shared_.options.order == direction::forward;
    if (host_with_next_node<G> && in_order_) {
      if (auto&& nodes = traits::nodes(graph_); nodes.begin() != nodes.end()) unread_ = *nodes.begin();
    } else {
      tables_.for_each_batch([&](std::span<const node> roots) { list(roots); });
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
    tables_.forget();
    for (const std::uint32_t rule : rules_at(root)) {
      const auto ignore = [](const node& /*some*/) {};
      if (attempt_.run(rule, root) && attempt_.work.commit(false, ignore, ignore)) return true;
      if (attempt_.work.refused.kind != refusal_kind::none) declined(attempt_.work.refused.reason());
    }
    return false;
  }

 private:
  /// A node that a rewrite created or gave a new operand. The next round looks for roots at and above it.
  struct seed {
    node self;
    std::size_t time;
    int levels;  // how many user edges above this node a root can be affected
  };

  /// A function has many small blocks, so they take turns with one set of tables, and only the first looks up names.
  dispatcher<G>& borrow_tables() {
    auto& lease = bodies_share_op_ids<G> && outer_ != nullptr ? outer_->body_lease_ : lease_;
    return lease ? **lease : *lease.emplace(shared_.rules);
  }

  std::size_t& now() { return tables_.matcher.time; }

  /// Alternates between the nested bodies and this graph until neither changes: a rewrite in a body can remove a use of
  /// an outer value, and one outside can change what a body reads. Where patterns reach across blocks or values may be
  /// shared, a rewrite in one body also matters to the others, so the outermost graph runs them all again.
  [[gnu::cold]] void run_bodies(bool first_time) {
    std::vector<rule_report> without_bodies;
    for (; !shared_.over(); first_time = false) {
      // Drop the refusals that the bodies counted on their last run, since this run counts them again.
      for (std::size_t i = 0; i < without_bodies.size(); ++i) {
        rule_report& rule = shared_.outcome.rules[i];
        rule.declined = without_bodies[i].declined;
        rule.refusals = without_bodies[i].refusals;
        rule.matched = rule.applied + without_bodies[i].matched - without_bodies[i].applied;
      }
      const std::size_t before = shared_.applied;
      traits::for_each_body(graph_, [&](G& body) {
        if (without_bodies.empty()) without_bodies = shared_.outcome.rules;
        if (!shared_.over()) worklist(body, shared_, true, this).run(first_time);
      });
      const std::size_t after = shared_.applied;
      if (after == before) return;
      ++now();
      attempt_.work.forget_paths();
      if (detail::reaches_out(graph_)) revisit_all();
      settle();
      const bool bodies_interact = detail::reaches_out(graph_) || shared_.options.sharing != sharing::refuse;
      if (shared_.applied == after && (outer_ != nullptr || !bodies_interact || shared_.options.one_sweep)) return;
    }
  }

  /// After rewrites in the bodies have erased or changed nodes of this graph.
  void revisit_all() {
    if constexpr (host_with_outer_nodes<G>) {
      attempt_.work.forget_order();
      for (const node some : traits::nodes(graph_)) seeds_.push_back({some, now(), 0});
    }
  }

  /// The node may belong to any of the graphs around this one, whose worklists may hold its handle.
  void note_erased_outside(const node& gone) {
    for (worklist* around = outer_; around != nullptr; around = around->outer_) {
      if (detail::is_outer(around->graph_, gone)) continue;
      around->retries_.note_erased(gone, around->now() + 1);
      around->tables_.matcher.note_erased(gone);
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
      next_ = 0;
      tables_.forget();
      sweep();
    }
  }

  void earn_budget(std::size_t roots) { shared_.budget += earns_budget_ ? 16 * roots : 0; }

  void list(std::span<const node> roots) {
    round_.insert(round_.end(), roots.begin(), roots.end());
    earn_budget(roots.size());
  }

  [[gnu::always_inline]] bool is_root(const node& some) const { return tables_.names.is_root(some); }

  /// On a host with `next_node`, the first sweep follows that and lists the roots a batch at a time, so that their
  /// nodes are still in the cache. At the first rewrite that is not local, `commit` lists all that are left.
  void list_unread() {
    if constexpr (host_with_next_node<G>) {
      lazy_slot<node> kept[batch_size];
      std::size_t count = 0;
      std::optional<node> next = unread_;
      // As in `fill_batch`, nothing branches on a node's op.
      for (std::size_t i = 0; i < batch_size && next; ++i, next = traits::next_node(graph_, *next)) {
        kept[count].set(*next);
        count += static_cast<std::size_t>(is_root(*next));
      }
      unread_ = next;
      for (std::size_t i = 0; i < count; ++i) round_.push_back(*kept[i]);
      earn_budget(count);
    }
  }

  bool take_listed(lazy_slot<node>& root) {
    while (next_ == round_.size() && unread_) {
      round_.clear();
      next_ = 0;
      list_unread();
    }
    while (next_ < round_.size()) {
      root.set(round_[next_++]);
      if (in_order_ || (!retries_.erased_since(*root, listed_at_) && !postponed_.delays(*root))) return true;
    }
    return false;
  }

  void sweep() {
    attempt_.work.may_postpone = revisiting_ || !host_with_order<G> || shared_.options.order != direction::forward;
    for (lazy_slot<node> root; !shared_.over() && take_listed(root);) visit(*root);
    attempt_.work.may_postpone = false;
    if (!postponed_.empty()) visit_postponed();
  }

  /// The rules that may match at the node, in the order that they are tried.
  std::span<const std::uint32_t> rules_at(const node& root) {
    const std::span<const std::uint32_t> rules = tables_.filter->rules_at(root);
    if (rules.size() < 2 || !tables_.rules.has_priorities) return rules;
    tables_.rules.sort_by_priority(rules, by_priority_);
    return by_priority_;
  }

  void visit(const node& root) {
    if (revisiting_) retries_.revisit(root);
    for (const std::uint32_t rule : rules_at(root)) {
      if (attempt_.run(rule, root) && commit(rule)) return;
      const refusal& refused = attempt_.work.refused;
      const std::size_t seen_at = tables_.matcher.outdated() ? listed_at_ : now();
      if (refused.kind != refusal_kind::none) {
        retries_.add(root, seen_at, rule, refused.kind, refused.reason());
      } else if (tables_.matcher.unsettled()) {
        retries_.add(root, seen_at);
      }
    }
  }

  [[gnu::cold]] void visit_postponed() {
    revisiting_ = true;
    for (const node& root : postponed_.take(attempt_.work, retries_, listed_at_)) {
      if (!shared_.over() && !retries_.erased_since(root, listed_at_)) visit(root);
    }
  }

  [[gnu::noinline]] bool commit(std::size_t rule) {
    if (attempt_.work.is_postponed()) {
      postponed_.add(attempt_.work);
      return true;
    }
    // While a forward sweep makes only local rewrites, erased nodes lie behind it and affected roots ahead, so neither
    // needs tracking.
    in_order_ = in_order_ && attempt_.work.is_local();
    while (!in_order_ && unread_) list_unread();
    const bool holds_handles = !in_order_ || !seeds_.empty() || retries_.has_roots();
    const std::size_t time = now();
    const bool done = attempt_.work.commit(
        !in_order_, [&](const node& reader) { seeds_.push_back({reader, time, tables_.rules.height - 1}); },
        [&](const node& gone) {
          if (holds_handles) retries_.note_erased(gone, time + 1);
          tables_.matcher.note_erased(gone);
          if (detail::is_outer(graph_, gone)) note_erased_outside(gone);
        });
    if (!done) return false;
    ++now();
    if (!in_order_) tables_.filter->forget();
    for (const auto& made : attempt_.work.created()) {
      new_names_.learn(tables_, *made.from, made.self);
      for_each_output(graph_, made.self, [&](const value_t<G>& result) { tables_.forget_value(result); });
      if (is_root(made.self)) seeds_.push_back({made.self, now(), 0});
    }
    ++shared_.outcome.rules[rule].matched;
    ++shared_.outcome.rules[rule].applied;
    shared_.last_applied[rule] = ++shared_.applied;
    if (shared_.applied > shared_.budget && earns_budget_) extend_budget();
    return true;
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
      if (before == 0 && is_root(next.self)) round_.push_back(next.self);
      // Any number of nodes that a `chain` can match may lie between a change and a root.
      const int above = tables_.names.has_role(next.self, op_role::chained) ? next.levels : next.levels - 1;
      if (above < 0 || !tables_.names.has_role(next.self, op_role::matched)) continue;
      for_each_output(graph_, next.self, [&](const value_t<G>& result) {
        for (const node user : traits::users(graph_, result)) seeds_.push_back({user, 0, above});
      });
    }
    seeds_.clear();
  }

  G& graph_;
  run_state<G>& shared_;
  worklist* outer_;
  std::optional<typename rule_list<G>::lease> lease_;
  std::optional<typename rule_list<G>::lease> body_lease_;
  bool knows_names_;
  dispatcher<G>& tables_;
  attempt<G> attempt_;
  retry_list<G> retries_;
  postponed_roots<G> postponed_;
  std::vector<std::uint32_t> by_priority_;

  std::vector<node> round_;
  std::size_t next_ = 0;  // in `round_`
  std::optional<node> unread_;
  std::vector<seed> seeds_;
  handle_table<G> climbed_;  // one more than the levels climbed from each node
  bool in_order_ = false;
  bool revisiting_ = false;
  bool earns_budget_ = false;
  std::size_t listed_at_ = 0;  // the time when this round began
  new_names<G> new_names_;
};

}  // namespace npufuse::detail
