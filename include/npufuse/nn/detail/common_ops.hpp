// The ops and the helpers that the portable rules are written with. Ops have ONNX's names and newest operands.
#pragma once

#include <cstddef>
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

/// A place where a scalar may multiply or divide.
template <npufuse::detail::fixed_string Factor, npufuse::detail::fixed_string Divisor>
struct scaling {
  static constexpr auto factor = named<Factor>(scalar());
  static constexpr auto divisor = named<Divisor>(scalar());

  constexpr auto operator()(pattern auto of) const { return maybe(either(Mul(link, factor), Div(link, divisor)), of); }
  double in(const auto& m) const { return number_or(m, factor, 1) / number_or(m, divisor, 1); }
};

/// The one node that reads `of`. None if several do, or if it is a graph output.
template <host_with_users G>
std::optional<node_t<G>> sole_reader(const G& graph, const value_t<G>& of) {
  std::optional<node_t<G>> reader;
  if (graph_traits<G>::is_output(graph, of)) return reader;
  for (const node_t<G> user : graph_traits<G>::users(graph, of)) {
    if (reader && !(*reader == user)) return std::nullopt;
    reader = user;
  }
  return reader;
}

/// Puts back the dims that a reduction has dropped. A rule checks the result with `keeps_axes`.
inline constexpr auto restored = op<"Reshape", "Unsqueeze">(link, any).with(waive_all);

/// Whether `reduced` has the shape of `data` with a 1 at each of the axes, of which there are some.
inline bool keeps_axes(const tensor_type& data, const integers& axes, const tensor_type& reduced) {
  if (!data.shape || axes.empty()) return false;
  dims shape = *data.shape;
  const std::int64_t rank = std::ssize(shape);
  for (const std::int64_t axis : axes) {
    if (axis < -rank || axis >= rank) return false;
    shape[static_cast<std::size_t>((axis + rank) % rank)] = 1;
  }
  return provably_equal(shape, reduced.shape);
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
