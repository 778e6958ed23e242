// The vocabulary that lets rules written with ONNX's op names, as the shipped ones are, run on MLIR's TOSA dialect.
//
//   nf::rewrite_region(function.getBody(), rewriter, rules, nf::tosa_vocabulary().with({nf::tosa_custom("Swish")}));
#pragma once

#include <string>
#include <utility>

#if __has_include(<llvm/Config/llvm-config.h>)
#include <llvm/Config/llvm-config.h>
#endif

#include <npufuse/adapters/vocabulary.hpp>

namespace npufuse {

/// For TOSA as the included version of MLIR has it: 1.0 from MLIR 21 on.
inline vocabulary tosa_vocabulary() {
  const auto reduction = [](std::string name, std::string host) {
    return op_spelling{.name = std::move(name),
                       .host = std::move(host),
                       .implied = {{"keepdims", 1}, {"noop_with_empty_axes", 0}},
                       .last_operand = "axis"};
  };
  return {{"Abs", "tosa.abs"},
          {"Add", "tosa.add"},
          {"Erf", "tosa.erf"},
          {"Exp", "tosa.exp"},
          {"Identity", "tosa.identity"},
          {"Log", "tosa.log"},
          {"Max", "tosa.maximum"},
          {"Min", "tosa.minimum"},
          {"Pow", "tosa.pow"},
          {"Reciprocal", "tosa.reciprocal"},
          {"Sigmoid", "tosa.sigmoid"},
          {"Sub", "tosa.sub"},
          {"Tanh", "tosa.tanh"},
          {"Where", "tosa.select"},
          reduction("ReduceMax", "tosa.reduce_max"),
          reduction("ReduceMin", "tosa.reduce_min"),
#if LLVM_VERSION_MAJOR >= 21
          {.name = "Mul", .host = "tosa.mul", .zero_operands = {{2, element_type::int8}}},
          {.name = "Neg", .host = "tosa.negate", .zero_operands = {{1}, {2}}},
          reduction("ReduceProd", "tosa.reduce_product"),
#else
          {.name = "Mul", .host = "tosa.mul", .defaults = {{"shift", 0}}},
          {"Neg", "tosa.negate"},
          reduction("ReduceProd", "tosa.reduce_prod"),
#endif
          reduction("ReduceSum", "tosa.reduce_sum")};
}

/// Spells a fused op that TOSA lacks as a `tosa.custom` of that name.
inline op_spelling tosa_custom(const std::string& name, const std::string& domain = "npufuse") {
  return {.name = name,
          .host = "tosa.custom",
          .defaults = {{"operator_name", name}, {"domain_name", domain}, {"implementation_attrs", ""}}};
}

}  // namespace npufuse
