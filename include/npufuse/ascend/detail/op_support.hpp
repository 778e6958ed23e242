// The rows in which a pass says which SoCs have a kernel for the ops that it makes.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include <npufuse/ascend/soc.hpp>
#include <npufuse/core/element_type.hpp>

namespace npufuse::detail {

using element_list = std::array<element_type, 16>;

inline constexpr element_list device_floats{element_type::float32, element_type::float16, element_type::bfloat16};

/// These SoCs, by their short names, run `op` on these element types. Unused places in both lists stay empty.
struct op_support {
  std::string_view op;
  std::array<const char*, 8> socs;  // g++ 12 cannot read an unused string_view in a constant expression
  element_list elements;
  /// Whether the SoCs in no row of this op are known to lack it.
  bool complete = true;
};

/// Whether one of the rows says so. An unknown `element` fits any row.
constexpr bool is_supported(std::span<const op_support> rows, const ascend::soc& chip, std::string_view op,
                            element_type element) {
  const auto is_chip = [&](const char* name) { return name != nullptr && name == chip.short_name; };
  return std::ranges::any_of(rows, [&](const op_support& row) {
    return row.op == op && std::ranges::any_of(row.socs, is_chip) &&
           (element == element_type::unknown || std::ranges::count(row.elements, element) != 0);
  });
}

}  // namespace npufuse::detail
