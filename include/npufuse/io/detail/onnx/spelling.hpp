// Between a node as an opset spells it and the one spelling that it has in the graph, in both directions.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>

#include <npufuse/io/detail/onnx/opsets.hpp>
#include <npufuse/io/detail/onnx/tensors.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail::onnx_io {

using attribute_list = std::vector<named_attribute>;

inline attribute read_attribute(const AttributeProto& entry, const std::shared_ptr<const model_store>& store) {
  if (!entry.ref_attr_name().empty()) return attribute::unknown();
  switch (entry.type()) {
    case AttributeProto::INT:
      return entry.i();
    case AttributeProto::FLOAT:
      return entry.f();
    case AttributeProto::STRING:
      return entry.s();
    case AttributeProto::INTS:
      return std::vector<std::int64_t>(entry.ints().begin(), entry.ints().end());
    case AttributeProto::FLOATS:
      return std::vector<double>(entry.floats().begin(), entry.floats().end());
    case AttributeProto::STRINGS:
      return std::vector<std::string>(entry.strings().begin(), entry.strings().end());
    case AttributeProto::TENSOR:
      return entry.has_t() ? read_tensor(entry.t(), store) : attribute::unknown();
    default:
      return attribute::unknown();
  }
}

inline result<> write_attribute(const named_attribute& entry, const model_store& store, AttributeProto& out) {
  out.set_name(entry.name);
  if (const auto integer = entry.value.as_int()) {
    out.set_type(AttributeProto::INT);
    out.set_i(*integer);
  } else if (const auto number = entry.value.as_float()) {
    out.set_type(AttributeProto::FLOAT);
    out.set_f(static_cast<float>(*number));
  } else if (const auto* text = entry.value.as_string()) {
    out.set_type(AttributeProto::STRING);
    out.set_s(*text);
  } else if (const auto* integers = entry.value.as_ints()) {
    out.set_type(AttributeProto::INTS);
    for (const std::int64_t item : *integers) out.add_ints(item);
  } else if (const auto* numbers = entry.value.as_floats()) {
    out.set_type(AttributeProto::FLOATS);
    for (const double item : *numbers) out.add_floats(static_cast<float>(item));
  } else if (const auto* texts = entry.value.as_strings()) {
    out.set_type(AttributeProto::STRINGS);
    for (const std::string& item : *texts) out.add_strings(item);
  } else if (const tensor* constant = entry.value.as_tensor()) {
    out.set_type(AttributeProto::TENSOR);
    return write_tensor(*constant, store, *out.mutable_t());
  } else {
    return error{"the attribute " + shown(entry.name) + " has no value"};
  }
  return {};
}

/// Whether `now` is a copy of `before`. Unlike `==`, this holds for NaN and unknown values, and reads no tensor.
inline bool is_unchanged(const attribute& before, const attribute& now) {
  const auto same_bits = [](double a, double b) {
    return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
  };
  if (before.is_unknown()) return now.is_unknown();
  if (const auto number = before.as_float()) return now.as_float() && same_bits(*number, *now.as_float());
  if (const auto* list = before.as_floats())
    return now.as_floats() && std::ranges::equal(*list, *now.as_floats(), same_bits);
  const tensor* const a = before.as_tensor();
  const tensor* const b = now.as_tensor();
  if (a == nullptr || b == nullptr) return before == now;
  return a->storage() == b->storage() && a->element() == b->element() && a->shape() == b->shape();
}

/// A number as a scalar and a list as a vector. A lone float gets the type `scalar_element`.
inline std::optional<tensor> as_operand(const attribute& given, element_type scalar_element = element_type::float32) {
  const auto length = [](const auto* list) { return tensor::extents{std::ssize(*list)}; };
  if (const auto integer = given.as_int()) return tensor::from_integers(element_type::int64, {}, {*integer});
  if (const auto number = given.as_float()) return tensor::scalar(scalar_element, *number);
  if (const auto* list = given.as_ints()) return tensor::from_integers(element_type::int64, length(list), *list);
  if (const auto* list = given.as_floats()) return tensor::from_numbers(element_type::float32, length(list), *list);
  if (const auto* list = given.as_strings()) return tensor(element_type::string, length(list));
  if (given.as_string() != nullptr) return tensor(element_type::string, {});
  return std::nullopt;
}

/// The reverse of `as_operand`, for the attribute `name`; absent if the contents cannot be read or do not fit it.
inline attribute as_attribute(const tensor& constant, std::string_view name) {
  const bool scalar = is_floating(constant.element()) ? name != "scales" : name == "k" || name == "axis";
  if (scalar && constant.size() != 1) return {};
  if (auto integers = constant.integers()) return scalar ? attribute(integers->front()) : *std::move(integers);
  if (auto numbers = constant.numbers()) return scalar ? attribute(numbers->front()) : *std::move(numbers);
  return {};
}

/// The attribute that stands for operand `input` in this opset, if one does.
inline const ir::promoted_attribute* promoted_at(const ir::op_definition* definition, std::size_t input, int opset) {
  if (definition == nullptr) return nullptr;
  for (const ir::promoted_attribute& operand : definition->promoted) {
    if (operand.input == input && opset < operand.input_since) return &operand;
  }
  return nullptr;
}

/// A node of a graph as a call of its op. An op with no definition gets an empty one.
class node_call {
 public:
  node_call(const ir::graph& g, ir::node n) : definition_(g.definition(n)), attributes_(g.attributes(n)) {
    if (definition_ == nullptr) definition_ = &empty_.emplace(ir::op_definition{g.op_name(n)});
    for (const ir::value input : g.inputs(n)) {
      inputs_.push_back(input.is_absent() ? operand_info{} : operand_info{&g.type_of(input), g.constant_of(input)});
    }
    for (const ir::value v : g.outputs(n)) results_.push_back(g.type_of(v));
  }
  node_call(const node_call&) = delete;
  node_call& operator=(const node_call&) = delete;

  operator ir::op_call() const { return {*definition_, inputs_, attributes_, results_.size(), 0, results_}; }

 private:
  std::optional<ir::op_definition> empty_;
  const ir::op_definition* definition_;
  std::span<const named_attribute> attributes_;
  std::vector<operand_info> inputs_;
  std::vector<tensor_type> results_;
};

/// Lists the operands that are inputs in `opset`, with no absent ones at the end.
template <std::invocable<ir::value> NameOf>
void write_inputs(const ir::graph& g, ir::node n, int opset, NameOf name_of, NodeProto& out) {
  out.clear_input();
  for (const auto [i, input] : ranges::views::enumerate(g.inputs(n))) {
    if (input.is_absent() || promoted_at(g.definition(n), i, opset) != nullptr) continue;
    while (std::cmp_less(out.input_size(), i)) out.add_input();
    out.add_input()->assign(name_of(input));
  }
}

inline tensor_type read_type(const TypeProto& declared, ir::graph& g) {
  const auto& message = declared.tensor_type();
  tensor_type type{read_element(message.elem_type())};
  if (!message.has_shape()) return type;
  type.shape.emplace();
  for (const auto& extent : message.shape().dim()) {
    const std::string& name = extent.dim_param();
    // Exporters write these for "any size", and do not mean that two such dims are equal.
    const bool symbol = !name.empty() && name != "?" && name != "*" && name != "None" && name != "-1";
    type.shape->push_back(symbol ? g.symbolic_dim(name) : dim(extent.has_dim_value() ? extent.dim_value() : -1));
  }
  return type;
}

inline void declare(std::string_view name, const tensor_type& type, const ir::graph& g, ValueInfoProto& out) {
  out.mutable_name()->assign(name);
  if (type.element == element_type::unknown) return;
  auto& message = *out.mutable_type()->mutable_tensor_type();
  message.set_elem_type(static_cast<std::int32_t>(type.element));
  if (!type.shape) return;
  auto& shape = *message.mutable_shape();
  for (const dim extent : *type.shape) {
    auto& written = *shape.add_dim();
    if (extent.is_static()) written.set_dim_value(extent.size());
    if (!g.dim_name(extent).empty()) written.mutable_dim_param()->assign(g.dim_name(extent));
  }
}

}  // namespace npufuse::detail::onnx_io
