// A rule set for one host: its data, and the tables that run it.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/automaton_filter.hpp>
#include <npufuse/rewrite/detail/dispatch.hpp>
#include <npufuse/rewrite/detail/rule_collection.hpp>

namespace npufuse::detail {

inline constexpr std::size_t default_table_bytes = std::size_t{32} << 20U;

/// Runs a set on the automaton, and plans its rules at run time.
template <host G>
rule_strategy<G> set_strategy(std::size_t most_table_bytes = default_table_bytes) {
  return {.make_filter = [](const rule_strategy<G>& strategy, const rule_index& rules,
                            const name_table<G>& names) -> std::unique_ptr<rule_filter<G>> {
            return std::make_unique<automaton_filter<G>>(rules, names, strategy.most_table_bytes);
          },
          .plan =
              [](const part* parts) {
                const auto planned = std::make_shared<const planned_pattern<G>>(parts);
                return std::shared_ptr<const program>(planned, &planned->code);
              },
          .make_terms = []() -> std::unique_ptr<clause_terms<G>> { return std::make_unique<match_terms<G>>(); },
          .involved = &interpreter<G>::run_involved,
          .most_table_bytes = most_table_bytes};
}

/// Runs a lone rule on its inlined matcher. The pattern must outlive the strategy.
template <host G, pattern P>
rule_strategy<G> lone_strategy(const P& expr) {
  involved_steps<G> involved = nullptr;
  if constexpr (!has_only_plain_steps(static_program<P>)) involved = &interpreter<G>::run_involved;
  return {.make_filter = [](const rule_strategy<G>& strategy, const rule_index& /*rules*/,
                            const name_table<G>& names) -> std::unique_ptr<rule_filter<G>> {
            return std::make_unique<inlined_filter<G, P>>(*static_cast<const P*>(strategy.lone_pattern), names);
          },
          .involved = involved,
          .lone_pattern = &expr};
}

/// Each use borrows a dispatcher and gives it back, so uses may nest, as those on a graph's bodies do, or run on
/// several threads. No rule may be added after the first use.
template <host G>
class rule_list : public rule_collection {
 public:
  explicit rule_list(const rule_strategy<G>& strategy) : rule_collection(operators_of<G>()), strategy_(strategy) {}
  /// The rule must outlive the list.
  template <lone_rule Rule>
  explicit rule_list(const Rule& rule) : strategy_(lone_strategy<G>(rule.expr)) {
    add_planned(rule);
  }

  class lease {
   public:
    explicit lease(const rule_list& from) : from_(from) {
      {
        const std::lock_guard lock(from.mutex_);
        if (!from.idle_.empty()) {
          tables_ = std::move(from.idle_.back());
          from.idle_.pop_back();
        }
      }
      if (!tables_) tables_ = std::make_unique<dispatcher<G>>(from.index, from.strategy_);
    }
    lease(const lease&) = delete;
    ~lease() {
      tables_->end();
      const std::lock_guard lock(from_.mutex_);
      from_.idle_.push_back(std::move(tables_));
    }

    dispatcher<G>& operator*() const { return *tables_; }

   private:
    const rule_list& from_;
    std::unique_ptr<dispatcher<G>> tables_;
  };

 private:
  rule_strategy<G> strategy_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<dispatcher<G>>> idle_;
};

}  // namespace npufuse::detail
