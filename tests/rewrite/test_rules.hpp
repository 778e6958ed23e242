// One rule set, compiled once for the built-in graph and once for the minimal host. Each rule has ops of its own, so a
// test picks its rules by the graph that it builds.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <npufuse/ir/traits.hpp>
#include <npufuse/match/near_miss.hpp>
#include <npufuse/rewrite/options.hpp>
#include <npufuse/rewrite/report.hpp>

#include "support/hosts.hpp"

namespace test_rules {

using minimal = support::minimal_editable_host;
using built_in = npufuse::ir::graph;

struct context {
  /// Called when `Pair` has matched and before the cycle check, with the places of its roots in `now`.
  std::function<void(const support::plain_graph& now, int left, int right)> on_pair{};
  bool allows_gate = true;
};

npufuse::report run(minimal& graph, const npufuse::rewrite_options<minimal>& options = {}, const context& with = {});
npufuse::report run(built_in& graph, const npufuse::rewrite_options<built_in>& options = {}, const context& with = {});
npufuse::report run_at(minimal& graph, int node);
std::vector<npufuse::near_miss> explain(built_in& graph, std::size_t most = 10);

inline support::plain_graph plain(const minimal& graph) { return graph.plain; }
inline support::plain_graph plain(const built_in& graph) { return support::from_ir(graph); }

/// The rules that matched, as in `Swish 2/3 (an inner value escapes 1)` for two applied of three.
inline std::string counts(const npufuse::report& report) {
  std::string text;
  for (const npufuse::rule_report& rule : report.rules) {
    if (rule.matched == 0) continue;
    text += (text.empty() ? "" : ", ") + rule.name + " " + std::to_string(rule.applied) + "/" +
            std::to_string(rule.matched);
    for (const auto& [reason, count] : rule.declined) text += " (" + reason + " " + std::to_string(count) + ")";
  }
  return text;
}

}  // namespace test_rules
