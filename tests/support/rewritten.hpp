// Rewrites a graph that is given as text, and shows the result as expressions, so that tests of rules can be tables.
#pragma once

#include <string>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/validate.hpp>
#include <npufuse/rule_text.hpp>

#include "catch.hpp"
#include "graph_text.hpp"

namespace support {

/// As in `Split.1(x; axis=1)`. An input shows as its name.
inline std::string expression_of(const graph_text& text, npufuse::ir::value v) {
  const npufuse::ir::graph& g = text.g;
  if (v == npufuse::ir::value{}) return "_";
  if (const npufuse::tensor* const contents = g.constant_of(v)) return to_string(*contents);
  const std::optional<npufuse::ir::node> source = g.producer(v);
  for (const auto& [name, named] : text.values) {
    if (!source && named == v) return name;
  }
  std::size_t index = 0;
  while (g.outputs(source.value())[index] != v) ++index;
  std::string shown = g.op_name(*source) + (index == 0 ? "" : "." + std::to_string(index)) + "(";
  for (const npufuse::ir::value input : g.inputs(*source))
    shown.append(shown.ends_with('(') ? "" : ", ").append(expression_of(text, input));
  for (const npufuse::named_attribute& entry : g.attributes(*source))
    shown.append("; " + entry.name + "=" + to_string(entry.value));
  return shown + ")";
}

/// The outputs after the rules have run. If none applied: the first reason for that, or "no match".
inline std::string rewritten_by(const npufuse::rule_source auto& rules, graph_text& text) {
  npufuse::compiled::infer_types(text.g);
  const npufuse::report report = npufuse::rewrite(text.g, rules);
  CHECK(npufuse::ir::validate(text.g));
  CHECK(report.stopped == npufuse::stop_reason::settled);
  if (report.applied() == 0)
    return report.rules[0].declined.empty() ? "no match" : report.rules[0].declined.begin()->first;
  std::string shown;
  for (const npufuse::ir::value output : text.g.outputs())
    shown.append(shown.empty() ? "" : " | ").append(expression_of(text, output));
  return shown;
}

/// The rules must also print as text that parses back to itself.
inline npufuse::loaded_rules loaded(const std::string& rules) {
  const auto made = npufuse::load_rules(rules);
  if (!made) FAIL(made.error());
  const auto again = npufuse::load_rules(to_string(*made));
  if (!again) FAIL(again.error());
  CHECK(to_string(*again) == to_string(*made));
  return *made;
}

inline std::string rewritten(const std::string& rules, const std::string& graph) {
  graph_text text(graph);
  return rewritten_by(loaded(rules), text);
}

}  // namespace support
