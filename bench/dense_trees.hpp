// The dense rule set with replacements, for a simplifier of trees. Each replacement has fewer ops than its pattern and
// reads a variable at most once, so the rules settle.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "random_sets.hpp"

namespace bench {

inline const rule_family dense_family(set_shape::dense);

struct tree_rule {
  term pattern;
  term replacement;
};

inline std::vector<tree_rule> dense_tree_rules() {
  random_source random(2);
  std::vector<tree_rule> rules;
  for (const term& pattern : dense_family.rules(256)) {
    const std::string text = dense_family.text_of(pattern);
    const std::size_t variables = text.find("v2") != std::string::npos   ? 3
                                  : text.find("v1") != std::string::npos ? 2
                                                                         : 1;
    tree_rule& rule = rules.emplace_back(tree_rule{pattern, {}});
    const std::size_t new_ops = random.below(variables);
    for (std::size_t i = 1; i <= new_ops; ++i) {
      const auto op = static_cast<int>(random.below(dense_family.ops.size()));
      rule.replacement = {op, 0, {rule.replacement, {-1, i}}};
    }
  }
  return rules;
}

/// In the infix spelling that Halide and npufuse share.
inline std::string infix(const term& one) {
  if (one.op < 0) return "v" + std::to_string(one.variable);
  const std::string left = infix(one.operands[0]);
  const std::string right = infix(one.operands[1]);
  const std::string& op = dense_family.op_of(one).name;
  if (op == "Min" || op == "Max") return (op == "Min" ? "min(" : "max(") + left + ", " + right + ")";
  return "(" + left + (op == "Add" ? " + " : op == "Sub" ? " - " : op == "Mul" ? " * " : " / ") + right + ")";
}

}  // namespace bench
