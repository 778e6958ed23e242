// Turns defining rules into definitions of tensor ops. Such an op is inferred and evaluated by applying its rule to a
// graph of one node.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/ir/traits.hpp>
#include <npufuse/prove/detail/cases.hpp>
#include <npufuse/prove/detail/sample_graph.hpp>
#include <npufuse/rewrite/driver.hpp>
#include <npufuse/verify/evaluate.hpp>

namespace npufuse::detail::proving {

/// One rule of a set, ready to run by itself. The rule must outlive it.
struct lone_rule {
  const rule_data& data;
  rule_list<ir::graph> list{set_strategy<ir::graph>()};
  rule_code<ir::graph> code;
  const void* context;

  explicit lone_rule(const rule_data& rule, const rule_code<ir::graph>& lambdas = {}, const void* its_context = nullptr)
      : data(rule), code(lambdas), context(its_context) {
    list.add_own(rule);
  }

  call_context<ir::graph> call() const { return {std::span(&code, 1), context}; }
};

/// A graph whose one output is what the rule makes of the call.
inline result<ir::graph> expanded(const ir::op_call& call, const lone_rule& rule,
                                  std::shared_ptr<const ir::op_set> ops) {
  ir::graph made(std::move(ops));
  made.set_new_node_check(check_operand_types);
  std::vector<ir::value> inputs;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    inputs.push_back(!call.has(i)                  ? ir::value{}
                     : call.constant(i) != nullptr ? made.add_constant(*call.constant(i))
                                                   : made.add_input({}, call.type(i)));
  }
  const ir::node node = made.add_node(call.definition.name, inputs, call.attributes);
  const ir::node reader = made.add_node(reader_op, {made.outputs(node)[0]});
  if (run_rules<ir::graph>(made, rule.list, rule.call(), {}, node).applied() == 0) {
    return error{"the definition of " + detail::quoted(call.definition.name) + " does not apply"};
  }
  made.add_output(made.inputs(reader)[0]);
  return made;
}

/// The rules must outlive the result.
inline std::shared_ptr<const ir::op_set> with_definitions(std::shared_ptr<const ir::op_set> ops,
                                                          std::span<const rule_data* const> rules) {
  for (const rule_data* const rule : rules) {
    if (defined_op(*rule).empty()) continue;
    const auto ready = std::make_shared<const lone_rule>(*rule);
    ir::op_definition defined{.name = std::string(defined_op(*rule))};
    for (const part& one : std::span(rule->pattern.parts, static_cast<std::size_t>(rule->pattern.parts->size))) {
      if (one.kind == part_kind::attribute) defined.attributes.push_back({std::string(one.key)});
    }
    defined.infer = [ready, ops](const ir::op_call& call) -> ir::inferred {
      const result<ir::graph> body = expanded(call, *ready, ops);
      if (!body) return body.error();
      return std::vector{body->type_of(body->outputs()[0])};
    };
    defined.evaluate = [ready, ops](const ir::op_call& call) -> ir::evaluated {
      const result<ir::graph> body = expanded(call, *ready, ops);
      if (!body) return body.error();
      return verify::evaluate(*body, {});
    };
    const auto more = std::make_shared<ir::op_set>(*ops);
    more->define(std::move(defined));
    ops = more;
  }
  return ops;
}

}  // namespace npufuse::detail::proving
