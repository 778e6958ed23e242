// What the tests spell differently for MLIR 19 and 22.
#pragma once

#include <string>
#include <utility>

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/Regex.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

namespace mlir_version {

inline constexpr bool has_tosa_1 = LLVM_VERSION_MAJOR >= 21;

template <class Where>
mlir::LogicalResult apply_greedily(Where&& where, const mlir::FrozenRewritePatternSet& patterns,
                                   mlir::RewriterBase::Listener* listener = nullptr) {
  mlir::GreedyRewriteConfig config;
#if LLVM_VERSION_MAJOR >= 21
  return mlir::applyPatternsGreedily(std::forward<Where>(where), patterns, config.setListener(listener));
#else
  config.listener = listener;
  return mlir::applyPatternsAndFoldGreedily(std::forward<Where>(where), patterns, config);
#endif
}

/// Text in the TOSA of MLIR 19, in that of this version. Since TOSA 1.0, shifts and zero points are operands.
inline std::string with_own_tosa(std::string text) {
  const std::pair<const char*, const char*> changes[] = {
      {R"(\{value = dense)", "{values = dense"},
      {R"(%([a-z0-9]+) = (tosa.mul [^{:]*) \{shift = ([0-9]) : i8\} : \(([^)]*)\))",
       R"(%shift\1 = "tosa.const"() {values = dense<\3> : tensor<1xi8>} : () -> tensor<1xi8>\n)"
       R"(%\1 = \2, %shift\1 : (\4, tensor<1xi8>))"},
      {R"(%([a-z0-9]+) = (tosa.negate %[a-z0-9]+) : \(([^)]*)\))",
       R"(%zero\1 = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>\n)"
       R"(%\1 = \2, %zero\1, %zero\1 : (\3, tensor<1xf32>, tensor<1xf32>))"}};
  for (const auto& [from, to] : changes) {
    for (const llvm::Regex old(from); has_tosa_1 && old.match(text);) text = old.sub(to, text);
  }
  return text;
}

}  // namespace mlir_version
