// A table of decompositions: for each operator overload, the rule that replaces it by simpler ops.
//
//   nf::decomposition_table<MyGraph> table({"gelu.default", "gelu.out"});
//   auto added = table.add("gelu", my_rule);   // a bare name stands for all of its overloads
//   table.remove("gelu.out");
//   const auto done = table.apply(graph);
//
// The names only identify entries; a rule's pattern decides which nodes it matches. Editing a copy of a table does not
// change the original.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/detail/suggest.hpp>
#include <npufuse/pass/pass.hpp>

namespace npufuse {

namespace detail {
inline constexpr std::string_view rejection = "invalid: ";
}

/// For a decomposition's builder: marks the node as invalid, so that `apply` fails. `decline` would only keep the node.
template <host G>
operand<G> reject(builder<G>& b, std::string_view why) {
  detail::builder_access::reject(b, std::string(detail::rejection).append(why));
  return {};
}

/// Maps overloads to rules, whose guards and builders may take a `Context`.
template <host_with_editing G, class Context = detail::no_context>
class decomposition_table {
 public:
  decomposition_table() = default;
  /// `overloads` lists the known overloads. A bare name such as `gelu` stands for each `gelu.*` that is listed or in
  /// the table; if there is none, for `gelu.default`.
  explicit decomposition_table(const std::vector<std::string>& overloads)
      : overloads_(overloads.begin(), overloads.end()) {}

  /// Fails, and changes nothing, if an overload has a rule already.
  template <rule_source Rules>
  result<> add(std::string_view name, const Rules& source) {
    for (const std::string& overload : expand(name)) {
      if (entries_.contains(overload)) return error{printable(overload) + " already has a decomposition"};
    }
    set(name, source);
    return {};
  }

  /// Overrides, whether or not there is a rule.
  template <rule_source Rules>
  decomposition_table& set(std::string_view name, const Rules& source) {
    return set_entry(name, detail::own_rules<G, Context>(source));
  }

  /// Overrides with every entry of `other`.
  decomposition_table& set(const decomposition_table& other) {
    overloads_.insert(other.overloads_.begin(), other.overloads_.end());
    for (const auto& [overload, rule] : other.entries_) entries_[overload] = rule;
    return *this;
  }

  /// Removes the entry, so that the op is not decomposed. A name that has no entry is ignored.
  decomposition_table& remove(std::string_view name) {
    for (const std::string& overload : expand(name)) entries_.erase(overload);
    return *this;
  }

  /// The name of the rule for an overload, or for the first of a bare name that has one; empty if there is none.
  std::string_view find(std::string_view name) const {
    for (const std::string& overload : expand(name)) {
      const auto found = entries_.find(overload);
      if (found == entries_.end()) continue;
      // The rule that is tried first.
      const auto& rules = found->second->list.index.rules;
      const auto first = std::ranges::max_element(rules, {}, &detail::rule_data::priority);
      if (first != rules.end()) return (*first)->name;
    }
    return {};
  }

  /// The overloads that have a rule, sorted.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& listed : entries_) all.push_back(listed.first);
    return all;
  }

  /// Decomposes, and decomposes what that makes, until every rule declines. Fails for a cycle of rules or a rejected
  /// node; the graph is then valid, but partly decomposed.
  result<report> apply(G& graph, const Context& context = {}, const rewrite_options<G>& options = {}) const {
    result<report> done = run(*merged(), graph, context, options);
    if (!done || done->stopped != stop_reason::did_not_settle) return done;
    return error{"these decompositions form a cycle: " + detail::comma_separated(done->unsettled_rules)};
  }

  /// A pass of the table as it is now. In a pipeline, a cycle shows as a pass that did not settle.
  pass<G, Context> as_pass(pass_info info) const {
    const detail::shared_rules<G> rules = merged();
    pass<G, Context> made = detail::pass_of_rules<G, Context>(std::move(info), rules);
    made.run = [rules](G& graph, const Context& context, const rewrite_options<G>& options) {
      return run(*rules, graph, context, options);
    };
    return made;
  }

 private:
  std::vector<std::string> expand(std::string_view name) const {
    if (name.find('.') != std::string_view::npos) return {std::string(name)};
    const std::string prefix = std::string(name) + '.';
    std::vector<std::string> found;
    for (auto at = overloads_.lower_bound(prefix); at != overloads_.end() && at->starts_with(prefix); ++at)
      found.push_back(*at);
    if (found.empty()) found.push_back(prefix + "default");
    return found;
  }

  decomposition_table& set_entry(std::string_view name, const detail::shared_rules<G>& made) {
    for (const std::string& overload : expand(name)) {
      overloads_.insert(overload);
      entries_[overload] = made;
    }
    return *this;
  }

  detail::shared_rules<G> merged() const {
    std::vector<detail::shared_rules<G>> distinct;
    std::set<const void*> seen;
    for (const auto& [overload, one] : entries_) {
      if (seen.insert(one.get()).second) distinct.push_back(one);
    }
    return detail::join_rules<G>(std::move(distinct));
  }

  static result<report> run(const detail::owned_rules<G>& rules, G& graph, const Context& context,
                            const rewrite_options<G>& options) {
    report done = detail::run_rules<G>(graph, rules.list, rules.with(&context), options);
    for (const rule_report& rule : done.rules) {
      for (const refusal_count& refused : rule.refusals) {
        if (refused.kind != refusal_kind::rejected) continue;
        return error{printable(rule.name + ": " + refused.reason.substr(detail::rejection.size()))};
      }
    }
    return done;
  }

  std::set<std::string> overloads_;
  std::map<std::string, detail::shared_rules<G>> entries_;
};

}  // namespace npufuse
