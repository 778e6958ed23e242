// The element types that an op takes. Its definition computes on any, so for a standard op they come from ONNX's
// signatures: a graph with `Not` on floats is no counter-example.
#pragma once

#include <cctype>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/io/detail/onnx/opsets.hpp>

namespace npufuse::detail::proving {

class operand_types {
 public:
  explicit operand_types(std::string_view op) {
    for (const onnx_io::signature& one : onnx_io::signatures_of(op)) {
      if (!one.results.empty()) signature_ = &one;
    }
  }

  bool is_standard() const { return signature_ != nullptr; }

  bool allows(std::size_t operand, element_type element) const {
    const int letter = letter_of(operand);
    return letter < 0 ||
           (signature_->types[static_cast<std::size_t>(letter)] >> static_cast<unsigned>(element)) % 2 != 0;
  }
  /// Whether two operands must have one type.
  bool are_tied(std::size_t a, std::size_t b) const { return letter_of(a) >= 0 && letter_of(a) == letter_of(b); }

  /// `i`, `f`, `I` and so on, as in `signature::attributes`; 0 if it is not known.
  char kind_of(std::string_view key) const { return slot_of(key).kind; }
  bool requires_attribute(std::string_view key) const { return slot_of(key).is_required; }

  bool accepts(std::span<const operand_info> operands, std::span<const tensor_type> results) const {
    if (!is_standard()) return true;
    std::vector<std::optional<element_type>> given;
    std::vector<std::optional<element_type>> made;
    for (const operand_info& one : operands)
      given.push_back(one.type != nullptr ? std::optional(one.type->element) : std::nullopt);
    for (const tensor_type& one : results) made.emplace_back(one.element);
    return static_cast<bool>(signature_->check(given, made));
  }

 private:
  /// Counting from `a`; -1 for an operand of any type.
  int letter_of(std::size_t operand) const {
    std::string_view letters = is_standard() ? signature_->inputs : "";
    if (letters.ends_with('*') && operand + 1 >= letters.size()) operand = letters.size() - 2;
    return operand < letters.size() && letters[operand] != '.' ? std::tolower(letters[operand]) - 'a' : -1;
  }

  onnx_io::signature::attribute_slot slot_of(std::string_view key) const {
    const auto found =
        is_standard() ? signature_->find_attribute([&](const auto& slot) { return slot.name == key; }) : std::nullopt;
    return found.value_or(onnx_io::signature::attribute_slot{key, false, 0});
  }

  const onnx_io::signature* signature_ = nullptr;
};

/// Makes the engine refuse a new standard op on types that it does not take.
inline result<> check_operand_types(const ir::op_call& call) {
  if (operand_types(call.definition.name).accepts(call.inputs, call.result_types)) return {};
  return error{call.definition.name + " does not take these types"};
}

}  // namespace npufuse::detail::proving
