// Tries one rule at one root. The checks run as the matcher's last step, so a refusal leads on to the next binding.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include <npufuse/rewrite/detail/edit/transaction.hpp>
#include <npufuse/rewrite/detail/operator_staging.hpp>

namespace npufuse::detail {

/// The parts of a rewrite that not every rule needs. These are pointers, so that a file with only a lone rule compiles
/// just those that the rule can reach.
template <host_with_editing G>
struct editing_code {
  typename replacement_stager<G>::involved_parts stage_involved = nullptr;
  typename transaction<G>::place_search search_for_place = nullptr;
};

template <host_with_editing G>
editing_code<G> whole_editing_code() {
  return {&replacement_stager<G>::stage_involved, &transaction<G>::search_for_place};
}

template <host_with_editing G>
class attempt {
 public:
  using check_function = std::function<result<>(const proposal<G>&)>;

  /// It refers to all that it is given.
  attempt(G& graph, dispatcher<G>& tables, const check_function& check,
          const editing_code<G>& code = whole_editing_code<G>())
      : work(graph, code.search_for_place),
        tables_(tables),
        check_(check),
        stager_(graph, tables, work.stage(), code.stage_involved) {}

  /// After `run`, holds the rewrite that is ready to commit, or else the refusal, if a binding got so far.
  transaction<G> work;

  bool run(std::size_t index, const node_t<G>& root) {
    const ready_rule<G>& rule = tables_.ready(index);
    work.refused.kind = refusal_kind::none;
    if (!rule.is_supported) {
      work.refused.kind = refusal_kind::unsupported;
      work.refused.label = work.refused.found = rule.data->problem;
      return false;
    }
    const auto is_rejected = [&] { return work.refused.kind == refusal_kind::rejected; };
    if (tables_.matcher.run(rule.pattern, root, [&] { return approve(rule) || is_rejected(); })) return !is_rejected();
    if (tables_.matcher.gave_up()) work.refused.kind = refusal_kind::effort;
    return false;
  }

 private:
  bool approve(const ready_rule<G>& rule) {
    if (const std::size_t passed = tables_.clauses_passed(rule); passed != rule.clause_count) {
      if (work.describe != nullptr && work.refused.ranks_below(refusal_kind::guard, passed))
        work.refused.found = tables_.explain_clause(rule, passed);
      work.refuse_by_guard(passed, rule.labels[passed]);
      return false;
    }
    const bindings<G>& found = tables_.matcher.found();
    if (!work.check_match(*rule.data, *rule.pattern.code, found)) return false;
    results_.clear();
    if (rule.lambdas.build != nullptr) {
      rule.lambdas.build(rule.lambdas.rule, tables_.for_lambdas(), work.stage(), results_);
    } else if (rule.data->replacement.parts != nullptr) {
      stager_.stage(rule, results_);
    } else {
      work.stage().decline("a replacement, after =>");
    }
    if (results_.size() > 1) drop_absent_roots(rule.pattern.code->roots, found);
    return work.check_staged(results_.all(), check_);
  }

  void drop_absent_roots(std::span<const root_register> roots, const bindings<G>& found) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (found.has(roots[i])) results_[kept++] = results_[i];
    }
    results_.shorten(kept);
  }

  dispatcher<G>& tables_;
  const check_function& check_;
  replacement_stager<G> stager_;
  reused_list<operand<G>> results_;
};

}  // namespace npufuse::detail
