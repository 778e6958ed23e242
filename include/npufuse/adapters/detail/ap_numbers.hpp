// Converts between `number` and LLVM's APInt and APFloat, which MLIR uses too.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APInt.h>
#include <llvm/ADT/SmallVector.h>

#include <npufuse/core/host_operators.hpp>

namespace npufuse::detail {

inline constexpr number_kinds signless = number_kind::signless;

/// Empty for a format that is not laid out as in IEEE 754: PowerPC's pair of doubles, and small floats without
/// infinity.
inline std::optional<number_type> float_type_of(const llvm::fltSemantics& format) {
  using llvm::APFloat;
  const auto layout = [](std::uint32_t width, std::uint32_t exponent_bits) {
    return number_type{number_kind::floating, width, exponent_bits};
  };
  if (&format == &APFloat::IEEEsingle()) return layout(32, 8);
  if (&format == &APFloat::IEEEdouble()) return layout(64, 11);
  if (&format == &APFloat::IEEEhalf()) return layout(16, 5);
  if (&format == &APFloat::BFloat()) return layout(16, 8);
  if (&format == &APFloat::IEEEquad()) return layout(128, 15);
  if (&format == &APFloat::x87DoubleExtended()) return layout(80, 15);
  if (&format == &APFloat::FloatTF32()) return layout(19, 8);
  if (&format == &APFloat::Float8E5M2()) return layout(8, 5);
  if (&format == &APFloat::Float8E4M3()) return layout(8, 4);
  return std::nullopt;
}

inline number to_number(number_type type, const llvm::APInt& bits) {
  if (bits.isSingleWord()) return number(type, *bits.getRawData());
  return {type, std::span(bits.getRawData(), bits.getNumWords())};
}

inline std::optional<number> to_number(const llvm::APFloat& real) {
  const std::optional<number_type> type = float_type_of(real.getSemantics());
  return type ? std::optional(to_number(*type, real.bitcastToAPInt())) : std::nullopt;
}

inline llvm::APInt bits_of(const number& value) {
  llvm::SmallVector<std::uint64_t, 2> words;
  for (std::size_t i = 0; i < value.word_count(); ++i) words.push_back(value.word(i));
  return {value.width(), words};
}

}  // namespace npufuse::detail
