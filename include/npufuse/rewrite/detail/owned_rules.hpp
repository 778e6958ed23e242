// A rule set for one host and one type of context, which owns a copy of its rules and has none of them in its type.
// Passes, decomposition tables and the MLIR patterns hold their rules so, and keep its tables from one run to the next.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/rule_lambdas.hpp>
#include <npufuse/rewrite/detail/rule_list.hpp>

namespace npufuse::detail {

template <host G>
struct owned_rules {
  std::shared_ptr<const void> owner;  // of what the other members refer to
  rule_list<G> list{set_strategy<G>()};
  std::vector<rule_code<G>> code;

  call_context<G> with(const void* context) const { return {code, context}; }
};

template <host G>
using shared_rules = std::shared_ptr<const owned_rules<G>>;

template <host G, class Context, rule_source Rules>
shared_rules<G> own_rules(const Rules& source) {
  const auto copy = std::make_shared<const Rules>(source);
  const auto made = std::make_shared<owned_rules<G>>();
  made->owner = copy;
  made->list.add(*copy);
  made->code = lambdas_of<G, Context, rule_use::rewrite>(*copy, made->list.index.rules.size());
  return made;
}

/// The rules of several sets for one type of context, one set after another.
template <host G>
shared_rules<G> join_rules(std::vector<shared_rules<G>> sets) {
  const auto made = std::make_shared<owned_rules<G>>();
  for (const shared_rules<G>& one : sets) {
    for (const rule_data* const rule : one->list.index.rules) made->list.index.add(*rule);
    made->code.insert(made->code.end(), one->code.begin(), one->code.end());
  }
  made->owner = std::make_shared<const std::vector<shared_rules<G>>>(std::move(sets));
  return made;
}

}  // namespace npufuse::detail
