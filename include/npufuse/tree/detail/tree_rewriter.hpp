// Runs a rule set on trees: tries the rules at each node of a walk, and keeps the budget and the report.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/attempt.hpp>
#include <npufuse/rewrite/detail/new_names.hpp>
#include <npufuse/rewrite/detail/rule_list.hpp>
#include <npufuse/tree/detail/tree_walk.hpp>
#include <npufuse/tree/options.hpp>

namespace npufuse::detail {

template <tree_host Arena>
class tree_rewriter {
  using view = tree_view<Arena>;
  using node = tree_node_t<Arena>;

 public:
  /// It refers to the arena, the rules and what `call` refers to.
  tree_rewriter(Arena& arena, const rule_list<view>& rules, const call_context<view>& call,
                const simplify_options& options)
      : view_(arena),
        call_(call),
        options_(options),
        lease_(rules),
        walk_(arena),
        last_applied_(rules.index.rules.size()) {
    attempt_.work.options = &graph_options_;
    outcome.rules.resize(rules.index.rules.size());
    for (std::size_t i = 0; i < outcome.rules.size(); ++i) outcome.rules[i].name = rules.index.rules[i]->name;
  }

  /// Of all runs so far.
  report outcome;
  std::size_t not_rebuilt() const { return walk_.not_rebuilt; }

  node run(const node& root) {
    knows_all_names_ ? tables_.forget() : look_up_names();
    const std::size_t before = applied_;
    budget_ = before + std::min(options_.budget.value_or(least_budget), ~std::size_t{0} - before);
    earns_budget_ = !options_.budget;
    const auto stays = [&](const node& leaf) { return !is_root(leaf); };
    const auto replace = [&](const node& some) -> std::optional<node> {
      if (earns_budget_ && !walk_.is_in_replacement()) budget_ += for_each_node;
      if (applied_ > budget_ || is_at_limit()) return std::nullopt;
      const std::span<const std::uint32_t> rules = tables_.filter->rules_at(some);
      if (rules.empty() || !apply_first(rules, some)) return std::nullopt;
      if (applied_ > budget_ && earns_budget_) set_whole_budget(root, before);
      return view_.replacement;
    };
    const node result = walk_.run(root, stays, replace);
    if (applied_ > budget_) {
      note_unsettled(before);
    } else if (is_at_limit() && outcome.stopped == stop_reason::settled) {
      outcome.stopped = stop_reason::limit_reached;
    }
    return result;
  }

 private:
  static constexpr std::size_t least_budget = 1000;
  static constexpr std::size_t for_each_node = 4;
  static constexpr std::size_t for_each_root = 16;

  [[gnu::always_inline]] bool is_root(const node& some) const { return tables_.names.has_role(some, op_role::root); }
  bool is_at_limit() const { return options_.max_rewrites && applied_ >= *options_.max_rewrites; }

  /// An arena may come to have ids for more names between two trees, but it does not change those that it has.
  void look_up_names() {
    tables_.begin(view_, call_, false);
    if (host_with_attribute_keys<view> || !std::exchange(has_run_, true)) return;
    const auto unknown = graph_traits<view>::find_op(view_, "npufuse.no_such_op");
    knows_all_names_ =
        std::none_of(tables_.rules.names.begin() + 1, tables_.rules.names.end(),
                     [&](std::string_view name) { return graph_traits<view>::find_op(view_, name) == unknown; });
  }

  /// The budget grows with the nodes visited. Counting all of it takes another walk, so that waits until it runs out.
  [[gnu::cold]] void set_whole_budget(const node& root, std::size_t before) {
    earns_budget_ = false;
    budget_ = before + least_budget;
    for (const node& some : nodes_of_tree(view_.arena(), root))
      budget_ += for_each_node + (is_root(some) ? for_each_root : 0);
  }

  [[gnu::cold]] void note_unsettled(std::size_t before) {
    outcome.stopped = stop_reason::did_not_settle;
    for (std::size_t rule = 0; rule < last_applied_.size(); ++rule) {
      const std::string& name = outcome.rules[rule].name;
      if (2 * last_applied_[rule] > before + applied_ && !holds<std::string>(outcome.unsettled_rules, name))
        outcome.unsettled_rules.push_back(name);
    }
  }

  /// If true, the view holds the replacement.
  [[gnu::noinline]] bool apply_first(std::span<const std::uint32_t> rules, const node& root) {
    if (rules.size() > 1 && tables_.rules.has_priorities) {
      tables_.rules.sort_by_priority(rules, by_priority_);
      rules = by_priority_;
    }
    const auto ignore = [](const node& /*some*/) {};
    for (const std::uint32_t rule : rules) {
      if (attempt_.run(rule, root) && attempt_.work.commit(false, ignore, ignore)) {
        note_applied(rule);
        return true;
      }
      const refusal& refused = attempt_.work.refused;
      if (refused.kind != refusal_kind::none)
        count_refusal(outcome.rules[rule], refused.kind, std::string(refused.reason()));
    }
    return false;
  }

  void note_applied(std::size_t rule) {
    ++outcome.rules[rule].matched;
    ++outcome.rules[rule].applied;
    last_applied_[rule] = ++applied_;
    // Only `create` takes names, and so can bring in one that had no id.
    if constexpr (tree_host_with_creation<Arena>) {
      for (const auto& made : attempt_.work.created()) new_names_.learn(tables_, *made.from, made.self);
    }
  }

  view view_;
  call_context<view> call_;
  simplify_options options_;
  rewrite_options<view> graph_options_;
  typename rule_list<view>::lease lease_;
  dispatcher<view>& tables_ = *lease_;
  attempt<view> attempt_{view_, tables_, graph_options_.check};
  tree_walk<Arena> walk_;
  new_names<view> new_names_;
  std::vector<std::uint32_t> by_priority_;

  bool has_run_ = false;
  bool knows_all_names_ = false;
  std::size_t applied_ = 0;
  std::size_t budget_ = 0;
  bool earns_budget_ = false;
  std::vector<std::size_t> last_applied_;  // for each rule, `applied_` just after its latest rewrite
};

}  // namespace npufuse::detail
