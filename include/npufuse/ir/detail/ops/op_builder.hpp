// A short way to write op definitions, which also makes the checks that all of them need.
//
//   ops.define(op_builder("Flatten", 1).with("axis", 1).infer(1, infer_flatten).evaluate(keep_bytes));
#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/notes.hpp>
#include <npufuse/ir/detail/ops/evaluation.hpp>

namespace npufuse::detail::op_defs {

inline bool has_unknown_attribute(const op_call& call) {
  for (const named_attribute& entry : call.attributes) {
    if (entry.value.is_unknown() && call.definition.find(entry.name) != nullptr) return true;
  }
  return false;
}

/// Checks a call and finds the shapes of its results.
inline result<evaluation> prepare(const op_call& call) {
  if (has_unknown_attribute(call)) return invalid(call, "an attribute cannot be read");
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    if (!call.has(i)) continue;
    const tensor* const input = call.constant(i);
    if (input != nullptr && !is_small_enough(input->shape())) return invalid(call, "an input is too large to evaluate");
    if (input == nullptr || !input->bytes()) return invalid(call, "an input cannot be read as numbers");
  }
  // The types that the caller gave may be less exact than the tensors.
  std::vector<tensor_type> exact(call.inputs.size());
  std::vector<operand_info> operands(call.inputs.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (call.has(i)) operands[i] = {&(exact[i] = call.constant(i)->type()), call.constant(i)};
  }
  const inferred types = call.definition.infer({call.definition, operands, call.attributes, call.results});
  if (!types) return types.error();
  evaluation ready{call, {}};
  for (const tensor_type& type : *types) {
    auto shape = type.static_shape();
    if (!shape || byte_size(type.element) == 0) return invalid(call, "this form cannot be evaluated");
    if (!is_small_enough(*shape)) return invalid(call, "a result is too large to evaluate");
    ready.results.emplace_back(type.element, std::move(*shape));
  }
  return ready;
}

/// A body would silently leave out an input or attribute that it does not expect.
inline result<> check_all_is_declared(const op_call& call, std::size_t most_inputs) {
  for (std::size_t i = most_inputs; i < call.inputs.size(); ++i) {
    if (call.has(i)) return invalid(call, "it has no input " + std::to_string(i));
  }
  for (const auto& [name, given] : call.attributes) {
    if (is_note(name) || given.is_absent()) continue;
    const ir::attribute_definition* const declared = call.definition.find(name);
    if (declared == nullptr) return invalid(call, "it has no attribute " + detail::quoted(name));
    const attribute& usual = declared->fallback;
    if ((usual.as_int() && !given.as_int()) || (usual.as_float() && !given.as_float() && !given.as_int()) ||
        (usual.as_string() != nullptr && given.as_string() == nullptr))
      return invalid(call, "the attribute " + detail::quoted(name) + " is of the wrong kind");
  }
  return {};
}

/// Builds an `op_definition`, and converts to it. Its members are not inlined, which keeps the tables quick to compile.
class op_builder {
 public:
  using infer_function = inferred (*)(const op_call&);
  using evaluate_function = evaluated (*)(const evaluation&);
  using body_function = result<std::vector<ir::value>> (*)(const op_call&, ir::graph&, std::span<const ir::value>);

  [[gnu::noinline]] explicit op_builder(std::string_view name, int onnx_since = 0)
      : made_{.name = std::string(name), .onnx_since = onnx_since} {}
  [[gnu::noinline]] operator ir::op_definition() const { return made_; }

  /// Attributes that have no default.
  [[gnu::noinline]] op_builder& with(std::initializer_list<const char*> names) {
    for (const char* name : names) add(name, {});
    return *this;
  }
  [[gnu::noinline]] op_builder& with(const char* name, int fallback) { return add(name, fallback); }
  [[gnu::noinline]] op_builder& with(const char* name, bool fallback) { return add(name, fallback); }
  [[gnu::noinline]] op_builder& with(const char* name, double fallback) { return add(name, fallback); }
  [[gnu::noinline]] op_builder& with(const char* name, const char* fallback) { return add(name, fallback); }
  [[gnu::noinline]] op_builder& with(const char* name, integers fallback) { return add(name, std::move(fallback)); }
  /// The attribute that was declared last.
  ir::attribute_definition& last() { return made_.attributes.back(); }

  [[gnu::noinline]] op_builder& promotes(const char* name, std::size_t input, int since) {
    made_.promoted.push_back({name, input, since});
    return *this;
  }
  [[gnu::noinline]] op_builder& upgrade(bool (*edit)(int, std::vector<named_attribute>&)) {
    made_.upgrade = edit;
    return *this;
  }
  /// Result 0 is a view of input 0.
  [[gnu::noinline]] op_builder& view() {
    made_.aliases.push_back(alias::view(0));
    return *this;
  }
  [[gnu::noinline]] op_builder& in_place(std::size_t input = 0, std::size_t as_result = 0) {
    made_.aliases.push_back(alias::in_place(input, as_result));
    return *this;
  }
  /// GE has the op, under the same name unless another is given.
  [[gnu::noinline]] op_builder& in_ge(const char* name = nullptr) {
    made_.ge_name = name != nullptr ? name : made_.name;
    return *this;
  }
  [[gnu::noinline]] op_builder& ge_signature(std::string_view signature) {
    made_.ge_signature = signature;
    return *this;
  }

  /// `function` sees its first `required` inputs present, and no unreadable attribute unless it `needs_none`.
  [[gnu::noinline]] op_builder& infer(std::size_t required, infer_function function, bool needs_none = false) {
    made_.infer = [=](const op_call& call) -> inferred {
      for (std::size_t i = 0; i < required; ++i) {
        if (!call.has(i)) return invalid(call, "a required input is absent");
      }
      inferred types = needs_none || !has_unknown_attribute(call) ? function(call) : typed(element_type::unknown);
      if (types) types->resize(call.results);
      return types;
    };
    return *this;
  }
  [[gnu::noinline]] op_builder& evaluate(evaluate_function function) {
    if (function == nullptr) return *this;
    made_.evaluate = [=](const op_call& call) -> evaluated {
      auto ready = prepare(call);
      if (!ready) return ready.error();
      for (const tensor& wanted : ready->results) {
        if (wanted.size() != 0) return function(*ready);
      }
      for (tensor& empty : ready->results) empty = tensor::from_bytes(empty.element(), empty.shape(), {});
      return std::move(ready->results);
    };
    return *this;
  }
  [[gnu::noinline]] op_builder& propagate(std::optional<terms> (*function)(const op_call&)) {
    made_.propagate = function;
    return *this;
  }
  [[gnu::noinline]] op_builder& cost(double (*function)(const op_call&, std::span<const tensor_type>)) {
    made_.cost = function;
    return *this;
  }
  /// `function` sees at most `most_inputs` present, and only declared attributes, each of its default's kind.
  [[gnu::noinline]] op_builder& body(std::size_t most_inputs, body_function function) {
    made_.body = [=](const op_call& call, ir::graph& into,
                     std::span<const ir::value> inputs) -> result<std::vector<ir::value>> {
      const result<> known = check_all_is_declared(call, most_inputs);
      return known ? function(call, into, inputs) : known.error();
    };
    return *this;
  }
  /// For the fields that few ops set.
  ir::op_definition& definition() { return made_; }

 private:
  [[gnu::noinline]] op_builder& add(const char* name, attribute fallback) {
    made_.attributes.push_back({name, std::move(fallback)});
    return *this;
  }

  ir::op_definition made_;
};

/// For costs: the number of elements, with 1 for each dim that is not a number.
inline double volume(const tensor_type& type, std::size_t first_axis = 0) {
  double count = 1;
  for (std::size_t i = first_axis; i < type.rank().value_or(0); ++i) {
    if ((*type.shape)[i].is_static()) count *= static_cast<double>((*type.shape)[i].size());
  }
  return count;
}

}  // namespace npufuse::detail::op_defs
