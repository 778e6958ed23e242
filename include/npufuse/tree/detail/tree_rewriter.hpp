// Runs a rule set on trees: tries the rules at each node of a walk, and keeps the budget and the report.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/attempt.hpp>
#include <npufuse/rewrite/detail/new_names.hpp>
#include <npufuse/rewrite/detail/rule_list.hpp>
#include <npufuse/tree/detail/direct_rewriter.hpp>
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
        walk_(arena, tables_.names),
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
    variants_.catch_up(tables_.names.merges());
    root_.set(root);
    before_ = applied_;
    budget_ = before_ + std::min(options_.budget.value_or(least_budget), ~std::size_t{0} - before_);
    earns_budget_ = !options_.budget;
    is_stopped_ = is_at_limit();
    const node result = walk_.run(root, *this);
    if (is_over_budget()) {
      note_unsettled();
    } else if (is_at_limit() && outcome.stopped == stop_reason::settled) {
      outcome.stopped = stop_reason::limit_reached;
    }
    return result;
  }

 private:
  friend tree_walk<Arena>;

  static constexpr std::size_t least_budget = 1000;
  static constexpr std::size_t for_each_node = 4;
  static constexpr std::size_t for_each_root = 16;

  static variant_tables& variants_in(dispatcher<view>& tables) {
    if (!tables.tree_tables) {
      const auto merged = [&tables](std::uint32_t name) { return tables.names.merged_into(name); };
      const auto plan = [&tables](std::uint32_t rule) { return tables.ready(rule).pattern.code; };
      tables.tree_tables = std::make_shared<variant_tables>(
          variant_source{tables.rules, operators_of<view>(), allows_direct_rewrites<view>, merged, plan});
    }
    return *static_cast<variant_tables*>(tables.tree_tables.get());
  }

  // These two are for the walk.
  [[gnu::always_inline]] bool may_replace(std::uint32_t op) const { return variants_.has_rules(op); }

  /// Null if the node stays.
  [[gnu::always_inline]] const node* replace(const finished_node<node>& root) {
    if (is_stopped_ || !walk_.are_summaries_right()) [[unlikely]] {
      const node* const result = is_stopped_ ? nullptr : interpret(*root.self);
      variants_.catch_up(tables_.names.merges());
      return result;
    }
    const node* result = nullptr;
    bool has_hit = false;
    variants_.find(root, [&](const tree_variant& variant, const summary_window& window) {
      const auto found = direct_.apply(variant, variants_.steps(), window, walk_.replacement_parts);
      if (found == verdict_of_variant::applied) result = note_applied(variant.rule);
      if (found == verdict_of_variant::undecided) result = interpret(*root.self);
      has_hit = true;
      return found != verdict_of_variant::no_match;
    });
    if (has_hit) variants_.catch_up(tables_.names.merges());
    return result;
  }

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
  bool is_over_budget() {
    if (earns_budget_ && applied_ > budget_ + for_each_node * walk_.visited()) set_whole_budget();
    return !earns_budget_ && applied_ > budget_;
  }

  [[gnu::cold]] void set_whole_budget() {
    earns_budget_ = false;
    for (const node& some : nodes_of_tree(view_.arena(), *root_))
      budget_ += for_each_node + (tables_.names.has_role(some, op_role::root) ? for_each_root : 0);
  }

  [[gnu::cold]] void note_unsettled() {
    outcome.stopped = stop_reason::did_not_settle;
    for (std::size_t rule = 0; rule < last_applied_.size(); ++rule) {
      const std::string& name = outcome.rules[rule].name;
      if (2 * last_applied_[rule] > before_ + applied_ && !holds<std::string>(outcome.unsettled_rules, name))
        outcome.unsettled_rules.push_back(name);
    }
  }

  /// Tries all the rules at a node as on a graph, with every check. Gives the replacement, or null.
  [[gnu::noinline]] const node* interpret(const node& root) {
    std::span<const std::uint32_t> rules = tables_.filter->rules_at(root);
    if (rules.size() > 1 && tables_.rules.has_priorities) {
      tables_.rules.sort_by_priority(rules, by_priority_);
      rules = by_priority_;
    }
    const auto ignore = [](const node& /*some*/) {};
    for (const std::uint32_t rule : rules) {
      if (attempt_.run(rule, root) && attempt_.work.commit(false, ignore, ignore)) {
        // Only `create` takes names, and so can bring in one that had no id.
        if constexpr (tree_host_with_creation<Arena>) {
          for (const auto& made : attempt_.work.created()) new_names_.learn(tables_, *made.from, made.self);
        }
        return note_applied(rule);
      }
      const refusal& refused = attempt_.work.refused;
      if (refused.kind != refusal_kind::none)
        count_refusal(outcome.rules[rule], refused.kind, std::string(refused.reason()));
    }
    return nullptr;
  }

  /// Gives the replacement.
  const node* note_applied(std::size_t rule) {
    ++outcome.rules[rule].matched;
    ++outcome.rules[rule].applied;
    last_applied_[rule] = ++applied_;
    is_stopped_ = is_over_budget() || is_at_limit();
    return &*view_.replacement;
  }

  view view_;
  call_context<view> call_;
  simplify_options options_;
  rewrite_options<view> graph_options_;
  typename rule_list<view>::lease lease_;
  dispatcher<view>& tables_ = *lease_;
  attempt<view> attempt_{view_, tables_, graph_options_.check};
  variant_tables& variants_ = variants_in(tables_);
  direct_rewriter<Arena> direct_{view_, tables_.rules, tables_.names};
  tree_walk<Arena> walk_;
  new_names<view> new_names_;
  std::vector<std::uint32_t> by_priority_;

  bool has_run_ = false;
  bool knows_all_names_ = false;
  std::size_t applied_ = 0;
  std::vector<std::size_t> last_applied_;  // for each rule, `applied_` just after its latest rewrite

  // Of the present run.
  lazy_slot<node> root_;
  std::size_t before_ = 0;  // `applied_` at its start
  std::size_t budget_ = 0;
  bool earns_budget_ = false;
  bool is_stopped_ = false;
};

}  // namespace npufuse::detail
