// The ops and the helpers that the portable rules are written with. Ops have ONNX's names and newest operands.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::nn::detail::common_ops {

inline constexpr auto Add = commutative<"Add">;
inline constexpr auto Mul = commutative<"Mul">;
inline constexpr auto Product = associative<"Mul">;
inline constexpr auto Sub = op<"Sub">;
inline constexpr auto Div = op<"Div">;
inline constexpr auto Pow = op<"Pow">;
inline constexpr auto MatMul = op<"MatMul">;
/// A rule reads the target from the result's type. The other attributes concern only 8-bit floats.
inline constexpr auto Cast = op<"Cast">.with(waive_all);

using integers = std::vector<std::int64_t>;

/// The number of a named scalar that only some alternatives bind.
double number_or(const auto& m, const auto& name, double otherwise) {
  const auto found = m.get(name);
  return found ? *m.constant(*found)->number() : otherwise;
}

/// Whether every number of the type `narrow` is one of `wide` too. Integers and floats are kept apart.
constexpr bool holds_all_of(element_type wide, element_type narrow) {
  const auto is_unsigned = [](element_type element) { return to_string(element).starts_with('u'); };
  if (byte_size(wide) == 0 || byte_size(narrow) == 0) return false;
  if (wide == narrow || narrow == element_type::boolean) return true;
  return is_floating(wide) == is_floating(narrow) && byte_size(wide) > byte_size(narrow) &&
         (is_unsigned(narrow) || !is_unsigned(wide));
}

template <host G>
operand<G> integer_list(builder<G>& b, const integers& items) {
  return b.constant(tensor::from_integers(element_type::int64, {std::ssize(items)}, items));
}

/// Stages `count` dims of `of`, from the negative axis `first` on.
template <host G>
operand<G> dims_of(builder<G>& b, const operand<G>& of, std::int64_t first, std::int64_t count) {
  const std::int64_t end = first + count == 0 ? INT32_MAX : first + count;
  return b.op("Slice", {b.op("Shape", {of}), integer_list(b, {first}), integer_list(b, {end})});
}

}  // namespace npufuse::nn::detail::common_ops
