// As quant_matmul_transpose.hpp, but only for an operand whose rows are too long for the kernel to read as they are.
#pragma once

#include <npufuse/ascend/detail/cann/quant_matmul_transpose.hpp>

namespace npufuse::detail::cann::quant_matmul_transpose_limit {

inline constexpr soc_set socs{"the SoC lacks a bfloat16 bias table",
                              [](const soc& chip) { return !has_ability(chip, ability::bf16_bias_table); }};

inline bool has_long_rows(const tensor_type& type, bool /*is_x2*/, const soc& /*chip*/) {
  return dim_at(type, -2).size() > 0 && dim_at(type, -2).size() <= 65535 && dim_at(type, -1).size() > 65535;
}

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("QuantBatchMatmulV3TransposeLimitFusionPass",
      stage::compatible_inherited, socs, "Folds into QuantBatchMatmulV3 the Transposes with very long rows");
  static constexpr auto rules = quant_matmul_transpose::bypass(socs, has_long_rows);
};
// clang-format on

}  // namespace npufuse::detail::cann::quant_matmul_transpose_limit
