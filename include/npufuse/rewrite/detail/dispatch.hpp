// The tables with which one thread runs a rule set: its names in the graph, its filter, its programs and the
// interpreter. They are kept from one call to the next, and a rule is planned when it first becomes a candidate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include <npufuse/match/detail/batch.hpp>
#include <npufuse/rewrite/detail/match_terms.hpp>
#include <npufuse/rewrite/detail/rule_filter.hpp>

namespace npufuse::detail {

/// The parts of the engine that a set's rules are matched with. These are pointers, so that a file with only a lone
/// rule compiles no automaton, planner or terms, and only the steps that the rule has.
template <host G>
struct rule_strategy {
  std::unique_ptr<rule_filter<G>> (*make_filter)(const rule_strategy&, const rule_index&, const name_table<G>&);
  std::shared_ptr<const program> (*plan)(const part*) = nullptr;
  std::unique_ptr<clause_terms<G>> (*make_terms)() = nullptr;
  involved_steps<G> involved = nullptr;
  const void* lone_pattern = nullptr;
  std::size_t most_table_bytes = 0;
};

/// What one call adds to a set's data.
template <host G>
struct call_context {
  /// One for each rule.
  std::span<const rule_code<G>> code;
  const void* context;
  /// The caller has said that all its graphs are of one kind.
  bool trusts_op_ids = false;
};

/// One rule, ready to run on the present graph.
template <host G>
struct ready_rule {
  std::size_t stamp = 0;
  const rule_data* data = nullptr;
  rule_code<G> lambdas{};
  bound_pattern<G> pattern{};
  /// For each part of the replacement, the slot that it reads; -1 if none.
  std::vector<int> replacement_slots;
  /// False if the rule asks what the host cannot tell. Only rule text can: for C++ it is a compile error.
  bool is_supported = true;
  /// Whether the replacement has operators, numbers or terms.
  bool makes_infix = false;
  std::size_t clause_count = 0;
  /// For each clause, what a report calls its failure.
  std::vector<std::string> labels;
  tree_plan tree;

  std::shared_ptr<const program> planned;
  std::vector<std::uint32_t> op_names;
  std::vector<op_id_t<G>> ops;
  std::vector<attribute_key_t<G>> keys;
};

template <host G>
class dispatcher {
  using traits = graph_traits<G>;
  using node = node_t<G>;

 public:
  dispatcher(const rule_index& index, const rule_strategy<G>& strategy)
      : rules(index),
        names(index),
        filter(strategy.make_filter(strategy, index, names)),
        terms(strategy.make_terms != nullptr ? strategy.make_terms() : nullptr),
        plan_(strategy.plan),
        involved_(strategy.involved),
        ready_(index.rules.size()) {}

  const rule_index& rules;
  name_table<G> names;
  const std::unique_ptr<rule_filter<G>> filter;
  interpreter<G> matcher;
  /// Further tables that `simplify` keeps with these.
  std::shared_ptr<void> tree_tables;
  /// Null for a lone rule.
  const std::unique_ptr<clause_terms<G>> terms;

  /// `is_whole` says that all of the graph will be searched, and `same_ids` that its op ids are those of the last.
  void begin(const G& graph, const call_context<G>& call, bool is_whole, bool same_ids = false) {
    graph_ = &graph;
    call_ = call;
    same_ids ? names.move_to(graph) : names.begin(graph, call.trusts_op_ids);
    filter->begin(graph, is_whole);
    matcher.begin(graph, call.context);
    matcher.tracer = nullptr;
  }

  /// The graph has changed in any way.
  void forget() {
    filter->forget();
    matcher.forget();
  }

  /// This value is new, and may have the handle of one that was erased.
  void forget_value(const value_t<G>& made) {
    filter->forget_value(made);
    matcher.forget_value(made);
  }

  /// Ends a call. Handles that own something must not outlive their graph, nor keep it alive.
  void end() {
    if constexpr (!std::is_trivially_destructible_v<std::tuple<node, value_t<G>, op_id_t<G>, attribute_key_t<G>>>) {
      names.release();
      filter->release();
      matcher = {};
      if (evaluator_ != nullptr) evaluator_->computed.clear();
      for (const std::unique_ptr<ready_rule<G>>& rule : ready_) {
        if (!rule) continue;
        rule->ops.clear();
        rule->keys.clear();
      }
    }
  }

  const ready_rule<G>& ready(std::size_t rule) {
    const ready_rule<G>* const known = ready_[rule].get();
    return known != nullptr && known->stamp == names.stamp() ? *known : resolve(rule);
  }

  /// Runs the rule's clauses on the match that the interpreter has found, and counts those before the first failure.
  std::size_t clauses_passed(const ready_rule<G>& rule) {
    return rule.clause_count == 0 && !rule.makes_infix ? 0 : run_clauses(rule);
  }
  lambda_arguments<G> for_lambdas() { return {*graph_, matcher.found(), call_.context, evaluator_}; }

  /// What an explanation says of the clause that has just failed.
  [[gnu::cold]] std::string explain_clause(const ready_rule<G>& rule, std::size_t index) {
    const clause& failed = rule.data->clauses[index];
    if (failed.term.parts == nullptr) return detail::quoted(rule.labels[index]);
    return (failed.label.empty() ? printable(rule.labels[index]) : detail::quoted(failed.label)) +
           printable(terms->values_in(index));
  }

  /// Calls `visit(roots)` with the nodes whose op a rule's root can have, in node order, some at a time.
  template <std::invocable<std::span<const node>> Visit>
  void for_each_batch(Visit visit) {
    if constexpr (host_with_op_index<G>) {
      if (names.only_root() != 0) {
        const op_id_t<G> op = names.id(names.only_root());
        return for_each_batch_of<G>(traits::nodes_with_op(*graph_, op), every_node{}, visit);
      }
    }
    const auto is_root = [&](const node& some) { return names.has_role(some, op_role::root); };
    for_each_batch_of<G>(traits::nodes(*graph_), is_root, visit);
  }

 private:
  std::size_t run_clauses(const ready_rule<G>& rule) {
    if (terms) evaluator_ = &terms->begin(*graph_, *rule.data, rule.lambdas, rule.pattern, matcher.found());
    for (std::size_t index = 0; index < rule.clause_count; ++index) {
      const bool is_lambda = rule.data->clauses[index].term.parts == nullptr;
      if (!(is_lambda ? rule.lambdas.clause(rule.lambdas.rule, index, for_lambdas()) : terms->passes(index)))
        return index;
    }
    return rule.clause_count;
  }

  const ready_rule<G>& resolve(std::size_t index) {
    if (!ready_[index]) ready_[index] = plan(*rules.rules[index]);
    ready_rule<G>& rule = *ready_[index];
    rule.ops.clear();
    for (const std::uint32_t name : rule.op_names) rule.ops.push_back(names.id(name));
    rule.keys.clear();
    for (const std::string_view key : rule.pattern.code->keys) rule.keys.push_back(attribute_key(*graph_, key));
    rule.lambdas = call_.code[index];
    rule.pattern.ops = rule.ops.data();
    rule.pattern.keys = rule.keys.data();
    rule.pattern.guard = rule.lambdas.where;
    rule.pattern.expr = rule.lambdas.expr;
    rule.stamp = names.stamp();
    return rule;
  }

  [[gnu::cold]] std::unique_ptr<ready_rule<G>> plan(const rule_data& data) const {
    auto rule = std::make_unique<ready_rule<G>>();
    rule->data = &data;
    if (data.code == nullptr) rule->planned = plan_(data.pattern.parts);
    const program& code = data.code != nullptr ? *data.code : *rule->planned;
    rule->pattern.code = &code;
    rule->pattern.involved = involved_;
    if (rule->tree.make_from(code)) rule->pattern.tree = &rule->tree;
    rule->pattern.values = data.pattern.values.data();
    for (const std::string_view name : code.op_names) rule->op_names.push_back(rules.number_of(name));
    const part* const made = data.replacement.parts;
    for (int at = 0; made != nullptr && at < made->size; ++at) {
      rule->replacement_slots.push_back(
          made[at].binds() || made[at].kind == part_kind::attribute_copy ? code.find(made[at]) : -1);
      rule->makes_infix = rule->makes_infix || (made[at].features() & feature::infix) != 0;
    }
    rule->is_supported = is_supported<G>(data);
    rule->clause_count = data.clauses.size();
    for (const clause& one : data.clauses) {
      std::string& label = rule->labels.emplace_back(one.name.empty() ? one.label : "let ");
      label += one.name;
      if (one.term.parts == nullptr || !one.label.empty()) continue;
      label.append(one.name.empty() ? "" : " = ").append(terms->text_of(one.term));
    }
    return rule;
  }

  std::shared_ptr<const program> (*plan_)(const part*);
  involved_steps<G> involved_;
  term_evaluator* evaluator_ = nullptr;  // of `terms`, once they have begun
  std::vector<std::unique_ptr<ready_rule<G>>> ready_;
  const G* graph_ = nullptr;
  call_context<G> call_{};
};

}  // namespace npufuse::detail
