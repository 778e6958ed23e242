// Everything that is known about one op, in one place: attributes and defaults, spellings in files, type inference,
// evaluation, and its body in simpler ops.
//
//   ops.define({.name = "Twice", .infer = [](const op_call& call) -> inferred { return {{call.type(0)}}; }});
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/host_editing.hpp>
#include <npufuse/core/host_storage.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/ir/handles.hpp>

namespace npufuse::detail {
struct dim_facts;
}

namespace npufuse::ir {

class graph;
struct op_definition;

/// One element of a small integer tensor, such as a shape: a number, the value of a symbolic dim, or unknown.
struct term {
  std::optional<std::int64_t> number;
  /// Unknown for a negative number.
  dim extent;

  term() = default;
  term(std::int64_t known) : number(known), extent(known) {}
  term(dim size) : number(size.is_static() ? std::optional(size.size()) : std::nullopt), extent(size) {}
  bool is_unknown() const { return !number && extent.is_unknown(); }
};
/// The elements of such a tensor.
using terms = std::vector<term>;

/// One attribute of an op.
struct attribute_definition {
  std::string name;
  /// Absent if there is no default. A bool here marks the attribute as a bool for formats that tell them apart.
  attribute fallback{};
  /// GE's name for it, if that differs.
  std::string ge_name{};
  /// GE's default, if that differs.
  attribute ge_fallback{};
  /// Set by `upgrade` to keep an old meaning, and never written to a file.
  bool internal = false;
};

/// An operand that ONNX spelled as an attribute before some opset. In the graph it is always an input.
struct promoted_attribute {
  std::string name;
  std::size_t input = 0;
  int input_since = 0;
};

/// One use of an op, as its definition sees it.
struct op_call {
  const op_definition& definition;
  /// In evaluation, every input that is present has its `constant`.
  std::span<const operand_info> inputs;
  std::span<const named_attribute> attributes;
  std::size_t results = 1;
  /// For `body`: the ONNX opset that it will be saved in, or 0 for the newest.
  int opset = 0;
  /// For `evaluate`, if the caller has them: the types that the graph declares for the results. They give layouts.
  std::span<const tensor_type> result_types{};
  /// From `infer_types`: what `propagate` found for each input, or null.
  std::span<const terms* const> contents{};
  /// For the shipped definitions only: how symbolic dims are related.
  detail::dim_facts* facts = nullptr;

  bool has(std::size_t input) const { return input < inputs.size() && inputs[input].type != nullptr; }
  /// Unknown for an absent input.
  const tensor_type& type(std::size_t input) const;
  const tensor* constant(std::size_t input) const { return has(input) ? inputs[input].constant : nullptr; }
  /// With the default applied.
  const attribute& operator[](std::string_view name) const;
};

/// What `infer` and `evaluate` give: an entry for each result.
using inferred = result<std::vector<tensor_type>>;
using evaluated = result<std::vector<tensor>>;

/// Only the name is required.
struct op_definition {
  std::string name;
  std::vector<attribute_definition> attributes{};
  /// The result types, as far as they can be told; an error if the use is certainly invalid.
  std::function<inferred(const op_call&)> infer{};
  std::function<evaluated(const op_call&)> evaluate{};
  /// Adds the op's meaning to `into`, in standard ONNX ops, and returns its results. A file whose opset lacks the op
  /// carries this as a function. The inputs may be absent; their contents must not be assumed.
  std::function<result<std::vector<value>>(const op_call&, graph& into, std::span<const value> inputs)> body{};
  /// The first ONNX opset that has the op; 0 if none does.
  int onnx_since = 0;
  std::vector<promoted_attribute> promoted{};
  /// For an op whose meaning or defaults changed in ONNX: given the opset and the attributes as read, edits them to
  /// today's meaning. False if that cannot be done; the node is then read as the separate op `<name>-<opset>`.
  std::function<bool(int opset, std::vector<named_attribute>&)> upgrade{};
  /// The type of the GE op that has the same operands and meaning; empty if none has.
  std::string ge_name{};
  bool has_side_effects = false;
  /// An input that gives the op side effects unless it is absent or a constant false, as Dropout's training mode does.
  std::optional<std::size_t> side_effects_input{};
  /// The elements of result 0, asked only when that is a short vector or scalar of integers or bools.
  std::function<std::optional<terms>(const op_call&)> propagate{};
  /// The steps that `evaluate` takes for the given result types, if far more than one for each element.
  std::function<double(const op_call&, std::span<const tensor_type>)> cost{};
  /// Whether all inputs have the element type of the result, so that one known type gives the others.
  bool has_one_element_type = false;
  /// The ports and attributes of the op `ge_name`, in GE's names and order: `x, bias?, rest* -> y {axis, mask: bools}`.
  /// A GE dump needs them for each new node. docs/ge-files.md has the syntax.
  std::string ge_signature{};
  /// The inputs that it overwrites, and the results that lie in an input's memory: `{alias::in_place(0)}`, or
  /// `{alias::view(0)}`. `evaluate` still returns new tensors.
  std::vector<alias> aliases{};
  /// An input that cancels `side_effects_input` if it is a constant 0, as Dropout's ratio does.
  std::optional<std::size_t> side_effects_rate{};

  const attribute_definition* find(std::string_view attribute_name) const {
    for (const attribute_definition& entry : attributes) {
      if (entry.name == attribute_name) return &entry;
    }
    return nullptr;
  }
};

}  // namespace npufuse::ir

namespace npufuse::detail {
inline const tensor_type unknown_type{};
}  // namespace npufuse::detail

namespace npufuse::ir {

inline const tensor_type& op_call::type(std::size_t input) const {
  return has(input) ? *inputs[input].type : detail::unknown_type;
}

inline const attribute& op_call::operator[](std::string_view name) const {
  const attribute& given = find_attribute(attributes, name);
  const attribute_definition* declared = given.is_absent() ? definition.find(name) : nullptr;
  return declared != nullptr ? declared->fallback : given;
}

/// The ops that a graph knows. A graph may hold others; those have no defaults, types or values.
class op_set {
 public:
  /// Replaces an earlier definition of that name.
  void define(op_definition definition) {
    std::string name = definition.name;
    definitions_.insert_or_assign(std::move(name), std::move(definition));
  }

  const op_definition* find(std::string_view name) const {
    const auto found = definitions_.find(name);
    return found == definitions_.end() ? nullptr : &found->second;
  }

  auto begin() const { return definitions_.begin(); }
  auto end() const { return definitions_.end(); }

 private:
  std::map<std::string, op_definition, std::less<>> definitions_;
};

}  // namespace npufuse::ir
