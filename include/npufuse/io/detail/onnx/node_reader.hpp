// Reading one ONNX node into the graph, in the newest spelling of its op.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <npufuse/io/detail/onnx/source.hpp>

namespace npufuse::detail::onnx_io {

class node_reader {
 public:
  explicit node_reader(model_source& source) : source_(source), store_(source.store) {}

  ir::value add_constant(ir::graph& g, tensor constant, node_record::kind_type kind) {
    const ir::value made = g.add_constant(constant);
    remember(g, {made.id}, {kind, nullptr, {{"value", std::move(constant)}}});
    return made;
  }

  /// Rules see its type, but not its contents.
  ir::value add_sparse_constant(ir::graph& g, const SparseTensorProto& sparse) {
    attribute_list attributes{{"sparse_value", attribute::unknown()}};
    const ir::value made = g.add("Constant", {}, attributes);
    g.set_type(made, {read_element(sparse.values().data_type()), dims(sparse.dims().begin(), sparse.dims().end())});
    remember(g, {made.id}, {node_record::initializer, nullptr, std::move(attributes)});
    return made;
  }

  /// Adds the node, without its bodies or the names of its results.
  result<ir::node> add(ir::graph& g, const NodeProto& message, std::vector<ir::value>& inputs) {
    if (message.op_type().empty()) return error{"has no op_type"};
    auto attributes = read_attributes(message);
    if (!attributes) return attributes.error();
    while (!inputs.empty() && inputs.back().is_absent()) inputs.pop_back();
    auto results = static_cast<std::size_t>(message.output_size());
    while (results != 0 && message.output(static_cast<int>(results) - 1).empty()) --results;

    const auto [definition, form] = facts(g, message.op_type());
    const bool standard = is_standard_domain(message.domain());
    const bool own = is_own_domain(message.domain()) && form != op_form::none && definition && definition->body;
    bool understood = own || (standard && form == op_form::standard);
    const bool pure = understood;
    attribute_list operands;
    if (understood && message.op_type() == "Constant") {
      understood = inputs.empty() && results == 1;
      if (understood) respell_constant(*attributes);
    } else if (std::ranges::any_of(*attributes, [](const named_attribute& one) { return one.value.is_unknown(); })) {
      understood = false;  // a rule could copy that attribute to a new node, which could then not be saved
    } else if (understood && standard && definition != nullptr) {
      understood = upgrade(g, *definition, *attributes, inputs, operands);
    }
    if (own) source_.called_functions.insert(qualified(message.domain(), message.op_type()));

    const ir::node made =
        g.add_node(understood ? message.op_type() : foreign_name(message), inputs, *attributes, results);
    if (!pure || (definition != nullptr && definition->has_side_effects)) g.mark_side_effects(made);
    if (const tensor* constant = results == 1 ? g.constant_of({made.id}) : nullptr)
      g.set_type({made.id}, constant->type());
    g.set_name(made, message.name());
    for (named_attribute& operand : operands) attributes->push_back(std::move(operand));
    remember(g, made, {node_record::node, &message, *std::move(attributes)});
    return made;
  }

 private:
  struct op_facts {
    const ir::op_definition* definition = nullptr;
    op_form form = op_form::none;
  };

  op_facts facts(const ir::graph& g, std::string_view type) {
    const auto [known, first] = facts_.try_emplace(type);
    if (first) {
      const ir::op_definition* const definition = g.ops() ? g.ops()->find(type) : nullptr;
      known->second = {definition, form_of(type, definition, source_.opset)};
    }
    return known->second;
  }

  /// A name that no pattern for today's op matches.
  std::string foreign_name(const NodeProto& message) const {
    if (!is_standard_domain(message.domain())) return qualified(message.domain(), message.op_type());
    return message.op_type() + '-' + std::to_string(source_.opset);
  }

  void remember(ir::graph& g, ir::node made, node_record record) {
    g.set_source(made, static_cast<std::uint32_t>(source_.nodes.size()));
    source_.nodes.push_back(std::move(record));
  }

  result<attribute_list> read_attributes(const NodeProto& message) const {
    if (message.attribute_size() > max_onnx_attributes) {
      return error{"has more attributes than the limit of " + std::to_string(max_onnx_attributes)};
    }
    attribute_list attributes;
    for (const AttributeProto& entry : message.attribute()) {
      if (entry.has_g() || !entry.graphs().empty()) continue;
      if (!find_attribute(attributes, entry.name()).is_absent()) {
        return error{"has the attribute " + shown(entry.name()) + " twice"};
      }
      attributes.push_back({entry.name(), read_attribute(entry, store_)});
    }
    return attributes;
  }

  static void respell_constant(attribute_list& attributes) {
    if (attributes.size() != 1 || !attributes[0].name.starts_with("value_")) return;
    if (auto constant = as_operand(attributes[0].value)) attributes[0] = {"value", *std::move(constant)};
  }

  /// Turns the attributes that are inputs today into constants, which `operands` then lists. False, with nothing
  /// changed, if today's op cannot say the same.
  bool upgrade(ir::graph& g, const ir::op_definition& definition, attribute_list& attributes,
               std::vector<ir::value>& inputs, attribute_list& operands) {
    if (!definition.upgrade && definition.promoted.empty()) return true;
    attribute_list today = attributes;
    if (definition.upgrade && !definition.upgrade(source_.opset, today)) return false;
    const element_type first = inputs.empty() ? element_type::unknown : g.type_of(inputs[0]).element;
    std::vector<std::pair<const ir::promoted_attribute*, tensor>> promoted;
    for (const ir::promoted_attribute& operand : definition.promoted) {
      if (source_.opset >= operand.input_since) continue;
      if (operand.input < inputs.size()) return false;
      const attribute& given = find_attribute(today, operand.name);
      if (given.is_absent()) continue;
      auto constant = as_operand(given, is_floating(first) ? first : element_type::float32);
      if (!constant) return false;
      if (operand.name == "k") constant = tensor(constant->element(), {1}, constant->storage());  // TopK takes a vector
      promoted.emplace_back(&operand, *std::move(constant));
    }
    for (auto& [operand, constant] : promoted) {
      const std::string& name = operand->name;
      std::erase_if(today, [&](const named_attribute& entry) { return entry.name == name; });
      inputs.resize(std::max(inputs.size(), operand->input + 1));
      inputs[operand->input] = add_constant(g, constant, node_record::operand);
      operands.push_back({name, std::move(constant)});
    }
    attributes = std::move(today);
    return true;
  }

  model_source& source_;
  std::shared_ptr<const model_store> store_;
  std::unordered_map<std::string_view, op_facts> facts_;
};

}  // namespace npufuse::detail::onnx_io
