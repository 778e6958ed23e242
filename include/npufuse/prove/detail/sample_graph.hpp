// Builds a small graph that one case of a rule's pattern matches. It goes from the leaves up, and at each op it draws
// what is still open until the op's definition can evaluate it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/operators.hpp>
#include <npufuse/ir/graph.hpp>
#include <npufuse/prove/detail/op_draw.hpp>

namespace npufuse::detail::proving {

/// A node of this op reads the results. Were they the graph's outputs, an input could not take their place.
inline constexpr std::string_view reader_op = "npufuse::Reader";

class sample_graph {
 public:
  sample_graph(const rule_case& one, std::shared_ptr<const ir::op_set> ops, tensor_source& source)
      : graph(std::move(ops)), case_(one), source_(source), values_(one.pattern_end) {
    graph.set_new_node_check(check_operand_types);
  }

  ir::graph graph;
  /// What was drawn for each name, as in `x = float32[2,3], Softmax's axis = 1`.
  std::string description;
  /// Whether the first root's result is not empty.
  bool has_elements = false;

  /// The first root; empty if the draws did not fit together.
  std::optional<ir::node> build() {
    for (piece_id id = 0; id < case_.pattern_end; ++id) {
      const piece& here = case_.pieces[id];
      if (here.kind == piece_kind::op ? !add_op(id) : here.kind == piece_kind::output && values_[id].is_absent())
        return std::nullopt;
    }
    std::vector<ir::value> roots;
    for (const piece_id root : case_.roots) {
      if (roots.emplace_back(values_[root]).is_absent()) return std::nullopt;
    }
    graph.add_output(graph.outputs(graph.add_node(reader_op, roots))[0]);
    has_elements = drawn_.tensors[case_.roots[0]].size() != 0;
    return graph.producer(roots[0]);
  }

 private:
  static constexpr int most_attempts = 16;
  static constexpr std::int64_t most_elements = 1 << 16;

  /// The op that stands for an operator; empty if there is none.
  std::string_view spelling_of(const piece& op) const {
    const ir::value last = op.operands.empty() ? ir::value{} : values_[op.operands.back()];
    const number_kind kind = number_type_of(last.is_absent() ? source_.element : graph.type_of(last).element)->kind;
    for (const operator_spelling& one : onnx_operators) {
      if (one.name == facts_of(op.meaning).name && one.kinds.has(kind) && one.key.empty()) return one.op;
    }
    return {};
  }

  bool is_result_of(piece_id output, piece_id op) const {
    return case_.pieces[output].kind == piece_kind::output && case_.pieces[output].operands[0] == op;
  }

  bool add_op(piece_id id) {
    const piece& op = case_.pieces[id];
    const ir::op_definition* const definition = graph.ops()->find(op.name.empty() ? spelling_of(op) : op.name);
    if (definition == nullptr || !definition->infer || !definition->evaluate) return false;
    std::size_t count = 1;
    for (piece_id other = id; other < case_.pattern_end; ++other) {
      if (is_result_of(other, id)) count = std::max(count, case_.pieces[other].result + 1);
    }
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      op_draw draw(case_, op, *definition, source_, drawn_, attempt == 0 && !source_.one_in(8));
      const std::vector<tensor> results = evaluated(op, *definition, draw, count);
      if (results.empty()) continue;
      drawn_ = std::move(draw.values);
      add_node(id, definition->name, draw.attributes, results);
      return true;
    }
    return false;
  }

  /// Empty if the draw is not valid, or too large.
  static std::vector<tensor> evaluated(const piece& op, const ir::op_definition& definition, const op_draw& draw,
                                       std::size_t count) {
    std::vector<tensor_type> types(op.operands.size());
    std::vector<operand_info> operands(op.operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto found = draw.values.tensors.find(op.operands[i]);
      if (found != draw.values.tensors.end()) operands[i] = {&(types[i] = found->second.type()), &found->second};
    }
    const ir::op_call call{definition, operands, draw.attributes, count};
    ir::inferred inferred = definition.infer(call);
    if (!inferred || inferred->size() < count) return {};
    inferred->resize(count);
    for (const tensor_type& type : *inferred) {
      if (byte_size(type.element) == 0 || !type.static_shape() ||
          element_count(*type.static_shape()).value_or(INT64_MAX) > most_elements)
        return {};
    }
    if (!operand_types(definition.name).accepts(operands, *inferred)) return {};
    ir::evaluated results = definition.evaluate(call);
    if (!results || results->size() < count) return {};
    results->resize(count);
    return *std::move(results);
  }

  void note(const std::string& name, const std::string& value) {
    description.append(description.empty() ? "" : ", ").append(printable(name + " = " + value));
  }

  /// A variable that holds axes or a shape becomes a constant, since random ones would be invalid.
  ir::value add_leaf(const piece& wanted, const tensor& value) {
    const bool is_constant =
        wanted.is_constant() || (value.element() == element_type::int64 && source_.element != element_type::int64);
    const bool is_shown = is_constant && wanted.kind != piece_kind::literal && value.size() <= 4;
    note(wanted.kind == piece_kind::literal ? wanted.value.text() : wanted.name,
         to_string(value.type()) + (is_shown ? ' ' + to_string(attribute(*value.numbers())) : ""));
    return is_constant ? graph.add_constant(value) : graph.add_input({}, value.type());
  }

  void add_node(piece_id id, const std::string& op, std::span<const named_attribute> attributes,
                std::span<const tensor> results) {
    std::vector<ir::value> inputs;
    for (const piece_id operand : case_.pieces[id].operands) {
      if (values_[operand].is_absent() && drawn_.tensors.contains(operand))
        values_[operand] = add_leaf(case_.pieces[operand], drawn_.tensors[operand]);
      inputs.push_back(values_[operand]);
    }
    for (const named_attribute& one : attributes) note(op + "'s " + one.name, to_string(one.value));
    const ir::node node = graph.add_node(op, inputs, attributes, results.size());
    for (std::size_t i = 0; i < results.size(); ++i) graph.set_type(graph.outputs(node)[i], results[i].type());
    for (piece_id other = id; other < case_.pattern_end; ++other) {
      if (other != id && !is_result_of(other, id)) continue;
      values_[other] = graph.outputs(node)[case_.pieces[other].result];
      drawn_.tensors[other] = results[case_.pieces[other].result];
    }
  }

  const rule_case& case_;
  tensor_source& source_;
  std::vector<ir::value> values_;  // for each piece of the pattern; absent until it is placed
  drawn_values drawn_;
};

}  // namespace npufuse::detail::proving
