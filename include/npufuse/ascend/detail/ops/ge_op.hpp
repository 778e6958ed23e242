// How the ops that only GE has are defined. One whose type ONNX uses for another op is named `ge::Type`.
//
//   ops.define(ge_op("ge::Cast", "x -> y {dst_type}", 1, infer_ge_cast, evaluate_cast).with({"dst_type"}));
//
// None has a body, so none can be saved in an ONNX model.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ascend/detail/ge_types.hpp>
#include <npufuse/ascend/detail/type_tests.hpp>
#include <npufuse/ir/detail/ops/narrow_types.hpp>
#include <npufuse/ir/detail/ops/op_builder.hpp>

namespace npufuse::detail::op_defs {

/// GE takes a node whose operands do not fit together, and fails only when it runs it. CANN's passes make such nodes,
/// and `cann_compatible` must be able to. So `function`'s errors count only once all the operands have values.
inline inferred infer_ge_op(const op_call& call, std::size_t required, op_builder::infer_function function) {
  if (has_unknown_attribute(call)) return invalid(call, "an attribute cannot be read");
  bool has_values = true;
  bool is_plain = true;
  for (std::size_t i = 0; i < std::max(required, call.inputs.size()); ++i) {
    if (i < required && !call.has(i)) return invalid(call, "a required input is absent");
    has_values = has_values && (!call.has(i) || call.constant(i) != nullptr);
    is_plain = is_plain && is_unpacked(call.type(i));
  }
  inferred types = is_plain ? function(call) : typed(element_type::unknown);
  if (!types && !has_values) types = typed(element_type::unknown);
  if (types) types->resize(call.results);
  return types;
}

/// `function` sees the layouts, all the results that the op declares, no empty input, and data in its `unpacked_type`.
inline evaluated evaluate_ge_op(const op_call& call, std::size_t declared, op_builder::evaluate_function function) {
  std::vector<tensor> values(call.inputs.size());
  std::vector<tensor_type> exact(values.size());
  std::vector<operand_info> operands(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!call.has(i)) continue;
    const tensor* const input = call.constant(i);
    if (input != nullptr && !is_small_enough(input->shape())) return invalid(call, "an input is too large to evaluate");
    if (input != nullptr) values[i] = unpacked(*input);
    if (!values[i].bytes() || values[i].size() == 0)
      return invalid(call, "an input is empty, or cannot be read as numbers");
    exact[i] = {input->element(), input->type().shape, call.type(i).format, call.type(i).origin_format};
    operands[i] = {&exact[i], &values[i]};
  }
  const op_call whole{call.definition,  operands, call.attributes, std::max(declared, call.results), 0,
                      call.result_types};
  const inferred types = call.definition.infer(whole);
  if (!types) return types.error();
  evaluation ready{whole, {}};
  for (const tensor_type& type : *types) {
    auto shape = type.static_shape();
    const element_type element = unpacked_type(type.element);
    if (!shape || byte_size(element) == 0) return invalid(call, "this form cannot be evaluated");
    if (!is_small_enough(*shape)) return invalid(call, "a result is too large to evaluate");
    ready.results.emplace_back(element, std::move(*shape));
  }
  evaluated made = function(ready);
  if (made) made->resize(call.results);
  for (std::size_t i = 0; made && i < made->size(); ++i) {
    const element_type element = (*types)[i].element;
    if (unpacked_type(element) != element) (*made)[i] = packed((*made)[i], element);
  }
  return made;
}

/// The first `required` inputs must be present.
[[gnu::noinline]] inline op_builder ge_op(std::string_view name, std::string_view signature, std::size_t required,
                                          op_builder::infer_function infer,
                                          op_builder::evaluate_function evaluate = nullptr) {
  op_builder made(name);
  ir::op_definition& definition = made.ge_signature(signature).definition();
  definition.ge_name = name.substr(name.starts_with("ge::") ? 4 : 0);
  definition.infer = [=](const op_call& call) { return infer_ge_op(call, required, infer); };
  const std::string_view outputs = signature.substr(0, signature.find('{')).substr(signature.find("->"));
  const auto declared = to_index(std::count(outputs.begin(), outputs.end(), ',') + 1);
  if (evaluate != nullptr)
    definition.evaluate = [=](const op_call& call) { return evaluate_ge_op(call, declared, evaluate); };
  return made;
}

/// Some ops give whatever element type their node declares, such as a product of float16 that is kept in float32.
inline element_type declared_or(const op_call& call, element_type usual) {
  const bool is_declared = !call.result_types.empty() && call.result_types[0].element != element_type::unknown;
  return is_declared ? call.result_types[0].element : usual;
}

/// `types`, with the layout of input `model` on each.
inline inferred laid_out(inferred types, const op_call& call, std::size_t model) {
  for (std::size_t i = 0; types && i < types->size(); ++i) (*types)[i].format = call.type(model).format;
  return types;
}

/// Whether the input is absent, or may have one element for each of `length`.
inline bool may_be_vector(const op_call& call, std::size_t input, dim length) {
  return !call.has(input) || !contradict({{}, call.type(input).shape}, {{}, dims{length}});
}

/// The input `index` for each element of `shape`, if it has one element or one for each place along `axis`. All 0 if it
/// is absent.
inline std::optional<numbers> along_axis(const evaluation& e, std::size_t index, const integers& shape,
                                         std::int64_t axis) {
  numbers values(count_of(shape));
  if (!e.call.has(index)) return values;
  const numbers own = e.reals(index);
  const auto at = axis_in(axis, shape.size());
  if (!at || (own.size() != 1 && std::ssize(own) != shape[*at])) return std::nullopt;
  const std::size_t stride = to_index(strides_of(shape)[*at]);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = own[i / stride % own.size()];
  return values;
}

/// Subtracts the zero points of a product or convolution: the attribute `offset_x` from `data`, and input 3,
/// `offset_w`, from `weights`, along their axis of outputs. False if that input does not fit.
inline bool subtract_zero_points(const evaluation& e, numbers& data, numbers& weights, const integers& weight_shape,
                                 std::int64_t axis) {
  const auto zeros = along_axis(e, 3, weight_shape, axis);
  const auto offset = static_cast<double>(integer(e.call, "offset_x"));
  for (double& x : data) x -= offset;
  for (std::size_t i = 0; zeros && i < weights.size(); ++i) weights[i] -= (*zeros)[i];
  return zeros.has_value();
}

/// The values as `element` holds them.
inline numbers rounded(element_type element, const numbers& values) {
  return tensor::from_numbers(element, {std::ssize(values)}, values).numbers().value_or(values);
}

inline error cannot_evaluate(const op_call& call) { return invalid(call, "this form cannot be evaluated"); }

}  // namespace npufuse::detail::op_defs
