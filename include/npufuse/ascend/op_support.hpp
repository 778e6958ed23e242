// Which SoC has a kernel for which op, and for which element types.
//
//   can_run(chip, "UpsampleNearest", element_type::bfloat16);                       // for a rule's guard
//   if (const auto why = why_unsupported(chip, "UpsampleNearest2dGrad")) warn(*why);   // for a report
//
// The table has only the ops that npufuse's rules emit. Where it says nothing, `can_run` is false and
// `why_unsupported` is empty: no rule should bring such an op in, and no report should blame it.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include <npufuse/ascend/soc.hpp>
#include <npufuse/core/element_type.hpp>

namespace npufuse::detail {

struct op_support_row {
  std::string_view op;
  std::array<std::string_view, 3> socs;
  std::array<element_type, 4> elements;
  /// Whether the SoCs in no row of this op are known to lack it.
  bool complete = true;
};

inline constexpr std::array<element_type, 4> device_floats{element_type::float32, element_type::float16,
                                                           element_type::bfloat16};

inline constexpr op_support_row op_support_rows[] = {
    {"UpsampleNearest",
     {"Ascend910B", "Ascend910_93"},
     {element_type::float32, element_type::float16, element_type::bfloat16, element_type::uint8}},
    {"UpsampleNearest", {"Ascend310P", "KirinX90", "Kirin9030"}, {element_type::float32, element_type::float16}},
    {"UpsampleNearest2dGrad", {"Ascend910B", "Ascend910_93"}, device_floats},
    {"UpsampleNearestExact2dGrad", {"Ascend910B", "Ascend910_93", "Ascend950"}, device_floats},
    {"SoftmaxGradExt", {"Ascend950"}, device_floats},
    {"Conv3DBackpropInputV2", {"Ascend950"}, device_floats, false},
    {"Conv3DBackpropFilterV2", {"Ascend950"}, device_floats, false},
};

constexpr const op_support_row* find_support(const ascend::soc& chip, std::string_view op) {
  for (const op_support_row& row : op_support_rows) {
    if (row.op == op && !chip.short_name.empty() && std::ranges::count(row.socs, chip.short_name) != 0) return &row;
  }
  return nullptr;
}

}  // namespace npufuse::detail

namespace npufuse::ascend {

/// Whether `chip` is known to have a kernel for `op`. `element` is the type of the op's data (not of its size or axes
/// operands); an unknown one is not held against it.
constexpr bool can_run(const soc& chip, std::string_view op, element_type element = element_type::unknown) {
  const auto* row = npufuse::detail::find_support(chip, op);
  return row != nullptr && (element == element_type::unknown || std::ranges::count(row->elements, element) != 0);
}

/// A sentence, if `chip` is known to lack such a kernel.
inline std::optional<std::string> why_unsupported(const soc& chip, std::string_view op,
                                                  element_type element = element_type::unknown) {
  if (can_run(chip, op, element)) return std::nullopt;
  const bool has_op = can_run(chip, op);
  const auto rules_out = [&](const auto& row) { return row.op == op && row.complete; };
  if (!has_op && std::ranges::none_of(npufuse::detail::op_support_rows, rules_out)) return std::nullopt;
  std::string reason = std::string(chip.short_name).append(" cannot run ").append(op);
  if (has_op) reason.append(" on ").append(to_string(element));
  return reason;
}

}  // namespace npufuse::ascend
