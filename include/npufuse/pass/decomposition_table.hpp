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
  return b.decline(std::string(detail::rejection).append(why));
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
    const auto held = std::make_shared<const decltype(rules(source))>(rules(source));
    return set_entry(name, held, detail::rule_table<G>::template of<Context, true>(*held));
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
      if (found != entries_.end() && !found->second->table.facts.empty()) return found->second->table.facts[0].name;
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
    result<report> done = run(graph, context, options);
    if (!done || done->stopped != stop_reason::did_not_settle) return done;
    return error{"these decompositions form a cycle: " + detail::comma_separated(done->unsettled_rules)};
  }

  /// A pass of the table as it is now. In a pipeline, a cycle shows as a pass that did not settle.
  pass<G, Context> as_pass(pass_info info) const {
    const auto table = std::make_shared<const decomposition_table>(*this);
    return {std::move(info),
            [table](G& graph, const Context& context, const rewrite_options<G>& options) {
              return table->run(graph, context, options);
            },
            [table](G& graph, const Context& context, std::size_t most) {
              detail::nearest_misses nearest(most);
              detail::explain_rules(graph, table->merged(), &context, nearest);
              return nearest.take();
            }};
  }

 private:
  struct entry {
    std::shared_ptr<const void> owner;  // of the rules that `table` refers to
    detail::rule_table<G> table;
  };

  std::vector<std::string> expand(std::string_view name) const {
    if (name.find('.') != std::string_view::npos) return {std::string(name)};
    const std::string prefix = std::string(name) + '.';
    std::vector<std::string> found;
    for (auto at = overloads_.lower_bound(prefix); at != overloads_.end() && at->starts_with(prefix); ++at)
      found.push_back(*at);
    if (found.empty()) found.push_back(prefix + "default");
    return found;
  }

  [[gnu::noinline]] decomposition_table& set_entry(std::string_view name, std::shared_ptr<const void> owner,
                                                   detail::rule_table<G> table) {
    const auto made = std::make_shared<const entry>(entry{std::move(owner), std::move(table)});
    for (const std::string& overload : expand(name)) {
      overloads_.insert(overload);
      entries_[overload] = made;
    }
    return *this;
  }

  detail::rule_table<G> merged() const {
    detail::rule_table<G> all;
    std::set<const entry*> seen;
    for (const auto& [overload, one] : entries_) {
      if (seen.insert(one.get()).second) all.append(one->table);
    }
    return all;
  }

  result<report> run(G& graph, const Context& context, const rewrite_options<G>& options) const {
    report done = detail::run_rules<G>(graph, merged(), options, &context);
    for (const rule_report& rule : done.rules) {
      for (const auto& [reason, count] : rule.declined) {
        if (!reason.starts_with(detail::rejection)) continue;
        return error{printable(rule.name + ": " + reason.substr(detail::rejection.size()))};
      }
    }
    return done;
  }

  std::set<std::string> overloads_;
  std::map<std::string, std::shared_ptr<const entry>> entries_;
};

}  // namespace npufuse
