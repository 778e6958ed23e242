// A plain reference evaluator for the built-in graph, by the definitions of its ops. It is not a runtime: it runs no
// If or Loop, and stops at a limit of cost.
//
//   const auto outputs = verify::evaluate(g, std::vector{tensor::from_numbers(element_type::float32, {2}, {1, 2})});
//   if (!outputs) report(outputs.error().message);
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>

#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::verify {

/// An evaluation that is beyond these fails.
struct evaluation_limits {
  /// In steps: one for each element that an op reads or writes, and one for each product in a MatMul or the like.
  double max_cost = 1e9;
};

}  // namespace npufuse::verify

namespace npufuse::detail {

class graph_evaluator {
 public:
  graph_evaluator(const ir::graph& g, verify::evaluation_limits limits)
      : g_(g), values_(g.id_bound()), left_(limits.max_cost) {}

  /// Sees each result of a node as it is made, and may change it.
  std::function<void(ir::node, ir::value, tensor&)> on_result{};
  /// After a failed run: true if an op's operands were invalid, false if the op merely could not be evaluated.
  bool met_invalid_op = false;
  /// The steps taken so far.
  double spent = 0;
  bool is_over_limit() const { return left_ < 0; }

  result<std::vector<tensor>> run(std::span<const tensor> inputs) {
    if (inputs.size() != g_.inputs().size()) {
      return error{"the graph has " + std::to_string(g_.inputs().size()) + " inputs, but " +
                   std::to_string(inputs.size()) + " were given"};
    }
    for (const auto& [i, given] : ::ranges::views::enumerate(inputs)) {
      const ir::value input = g_.inputs()[i];
      const tensor_type& declared = g_.type_of(input);
      if (contradict(declared, given.type())) {
        return error{"input " + std::to_string(i) + " is " + to_string(given.type()) + ", but the graph takes " +
                     to_string(declared)};
      }
      values_[input.id] = given;
    }
    for (const ir::node n : needed_nodes()) {
      if (const auto done = step(n); !done) {
        return g_.name(n).empty() ? done.error() : error{done.error().message + ", at " + detail::quoted(g_.name(n))};
      }
    }
    std::vector<tensor> outputs;
    for (const ir::value output : g_.outputs()) {
      if (find(output) == nullptr) return error{"the output " + detail::quoted(g_.name(output)) + " has no value"};
      outputs.push_back(*find(output));
    }
    return outputs;
  }

 private:
  const tensor* find(ir::value v) const { return values_[v.id] ? &*values_[v.id] : g_.constant_of(v); }

  /// The nodes that the outputs depend on, except constants, in topological order.
  std::vector<ir::node> needed_nodes() const {
    std::vector<bool> is_needed(g_.id_bound());
    std::vector<ir::node> found;
    const auto need = [&](std::span<const ir::value> values) {
      for (const ir::value v : values) {
        const auto n = g_.producer(v);
        if (!n || is_needed[n->id] || g_.constant_of(v) != nullptr) continue;
        is_needed[n->id] = true;
        found.push_back(*n);
      }
    };
    need(g_.outputs());
    for (std::size_t i = 0; i < found.size(); ++i) need(g_.inputs(found[i]));
    found.clear();
    for (const ir::node n : g_.nodes()) {
      if (is_needed[n.id]) found.push_back(n);
    }
    return found;
  }

  static double elements(std::span<const tensor_type> types) {
    double total = 0;
    for (const tensor_type& type : types) {
      double count = 1;
      for (const dim extent : type.shape.value_or(dims{}))
        count *= static_cast<double>(extent.is_static() ? extent.size() : 1);
      total += count;
    }
    return total;
  }

  result<> step(ir::node n) {
    const auto failure = [&](const char* why) { return error{printable(g_.op_name(n)) + ": " + why}; };
    const ir::op_definition* const definition = g_.definition(n);
    if (definition == nullptr || !definition->evaluate) return failure("the op has no evaluation");
    const auto inputs = g_.inputs(n);
    std::vector<tensor_type> types(inputs.size());
    std::vector<operand_info> operands(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].is_absent()) continue;
      const tensor* const given = find(inputs[i]);
      if (given == nullptr) return failure("an input has no value");
      const tensor_type& declared = g_.type_of(inputs[i]);
      types[i] = {given->element(), given->type().shape, declared.format, declared.origin_format};
      operands[i] = {&types[i], given};
    }
    std::vector<tensor_type> declared;
    for (const ir::value v : g_.outputs(n)) declared.push_back(g_.type_of(v));
    const ir::op_call call{*definition, operands, g_.attributes(n), declared.size(), 0, declared};

    const ir::inferred expected = definition->infer ? definition->infer(call) : declared;
    met_invalid_op = !expected;
    if (!expected) return expected.error();
    double cost = elements(types) + elements(*expected);
    if (definition->cost && !expected->empty()) cost += definition->cost(call, *expected);
    left_ -= cost;
    if (left_ < 0) return failure("the evaluation would cost too much");
    spent += cost;

    ir::evaluated results = definition->evaluate(call);
    if (!results) return results.error();
    if (results->size() < declared.size()) return failure("the evaluation gave too few results");
    for (std::size_t i = 0; i < declared.size(); ++i) {
      if (on_result) on_result(n, g_.outputs(n)[i], (*results)[i]);
      values_[g_.outputs(n)[i].id] = std::move((*results)[i]);
    }
    return {};
  }

  const ir::graph& g_;
  std::vector<std::optional<tensor>> values_;
  double left_;  // of the cost limit
};

}  // namespace npufuse::detail

namespace npufuse::verify {

/// The graph's outputs, given one tensor for each of its inputs. Only what the outputs depend on is computed.
inline result<std::vector<tensor>> evaluate(const ir::graph& g, std::span<const tensor> inputs,
                                            evaluation_limits limits = {}) {
  return npufuse::detail::graph_evaluator(g, limits).run(inputs);
}

}  // namespace npufuse::verify
