// LayerNormalization and RMSNormalization, from the arithmetic that exporters write for them.
//
//   nf::rewrite(graph, nf::rules(nn::fuse_layer_norm, nn::fuse_rms_norm),
//               {.order = nf::direction::backward});   // so that the scale and the bias are taken in
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <npufuse/nn/detail/common_ops.hpp>

namespace npufuse::nn::detail::norms {

using namespace common_ops;

/// How many axes these are, if they are the last ones; otherwise 0. No axes means all.
inline std::size_t count_trailing(integers axes, std::optional<std::size_t> rank) {
  if (axes.empty()) return rank.value_or(0);
  for (std::int64_t& axis : axes) axis -= axis >= 0 && rank ? static_cast<std::int64_t>(*rank) : 0;
  std::sort(axes.begin(), axes.end());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] != static_cast<std::int64_t>(i) - std::ssize(axes)) return 0;
  }
  return axes.size() <= rank.value_or(axes.size()) ? axes.size() : 0;
}

/// The same for the axes of a matched `Mean`.
template <host G>
std::size_t trailing_axes(const G& graph, const value_t<G>& mean, std::optional<std::size_t> rank) {
  using traits = graph_traits<G>;
  const node_t<G> node = *traits::producer(graph, mean);
  if (traits::op(graph, node) == traits::find_op(graph, "GlobalAveragePool")) return rank > 2U ? *rank - 2 : 0;
  auto&& inputs = traits::inputs(graph, node);
  if (inputs.size() < 2 || npufuse::detail::is_absent(graph, inputs[1])) return count_trailing({}, rank);
  const auto axes = traits::constant_of(graph, inputs[1])->integers();
  return axes ? count_trailing(*axes, rank) : 0;
}

inline constexpr auto source = var<"source">;
inline constexpr auto x = named<"x">(maybe(Cast, source));
/// Exporters cast 16-bit data once for each use.
inline constexpr auto x_again = named<"x again">(maybe(Cast, source));
inline constexpr auto scale = var<"scale">;
inline constexpr auto bias = var<"bias">;
inline constexpr auto epsilon = named<"epsilon">(scalar());
inline constexpr auto narrowed = named<"narrowed">(Cast(link));
/// For asking a match; `spread_of` gives the part.
inline constexpr auto variance = named<"variance">(any);

inline std::size_t axes_of(const auto& m, const auto& mean) { return trailing_axes(m.graph(), mean, m.type(x).rank()); }

constexpr auto Mean(pattern auto of) { return op<"ReduceMean", "GlobalAveragePool">(of, optional(constant)); }
constexpr auto mean_of(pattern auto of) {
  return where(Mean(of), "a mean over the axes of the variance",
               [](const auto& m) { return axes_of(m, m.value()) == axes_of(m, m[variance]); });
}
constexpr auto spread_of(pattern auto of) {
  return Add(named<"variance">(Mean(through(either(Pow(link, scalar(2)), Mul(link, link)), of))), epsilon);
}
inline constexpr auto root = op<"Sqrt">(link);
inline constexpr auto inverse_root = either(op<"Reciprocal">(root), Div(scalar(1), root), Pow(link, scalar(-0.5)));

/// `top / sqrt(spread) * scale`, with the scale anywhere in the product or nowhere.
constexpr auto normalised(pattern auto top, pattern auto spread) {
  const auto unscaled = either(Div(top, root), Mul(top, inverse_root));
  return through(either(maybe(Mul(link, scale), maybe(narrowed, unscaled)), Div(Mul(top, scale), root),
                        Product(top, scale, inverse_root)),
                 spread);
}

inline constexpr auto centred = through(Sub(link, mean_of(link)), x);
inline constexpr auto layer_norm = maybe(Add(link, bias), normalised(centred, spread_of(centred)));
inline constexpr auto rms_norm = normalised(x_again, spread_of(x));
/// TensorFlow multiplies out the bracket: `x * factor + (bias - mean * factor)`.
inline constexpr auto expanded_layer_norm = through(Add(Mul(x, link), Sub(bias, Mul(mean_of(x), link))),
                                                    maybe(Mul(link, scale), through(inverse_root, spread_of(centred))));

/// The dims that are normalised, as the data has them and as the weights do.
struct row {
  std::size_t rank;
  dims of_data;
  dims of_weights;

  row(const tensor_type& data, std::size_t axes) : rank(data.rank().value_or(axes)), of_data(axes) {
    if (data.shape) std::copy_n(data.shape->rbegin(), axes, of_data.rbegin());
    of_weights = of_data;
  }

  /// Whether the weight has one element for each of a row. It may tell a dim that is not a number in the data.
  bool take(const tensor_type& weight) {
    if (!weight.shape || weight.rank() > rank || weight.rank() < of_data.size()) return false;
    const auto own = weight.shape->end() - std::ssize(of_data);
    for (std::size_t i = 0; i < of_data.size(); ++i) {
      const dim extent = own[static_cast<std::ptrdiff_t>(i)];
      if (!of_weights[i].is_static() && extent.size() > 1) of_weights[i] = extent;
      if (!provably_equal(of_weights[i], extent)) return false;
    }
    return std::all_of(weight.shape->begin(), own, [](dim extent) { return extent == 1; });
  }

  /// A dim that only a weight tells may be 1 in the data, and the matched nodes would then broadcast it.
  template <host G>
  operand<G> broadcast(builder<G>& b, const operand<G>& data) const {
    if (of_data == of_weights) return data;
    integers shape;
    for (const dim extent : of_weights) shape.push_back(extent.is_static() ? extent.size() : 1);
    return b.op("Expand", {data, integer_list(b, shape)});
  }

  /// The scale of a norm that has none. A long one is computed, so that the file does not grow.
  template <host G>
  operand<G> ones(builder<G>& b, const operand<G>& data, element_type element) const {
    const auto shape = tensor_type{element, of_weights}.static_shape();
    const std::int64_t count = shape ? element_count(*shape).value_or(-1) : -1;
    if (count >= 0 && count <= 32) {
      return b.constant(tensor::from_integers(element, *shape, integers(static_cast<std::size_t>(count), 1)));
    }
    const std::int64_t axes = std::ssize(of_data);
    return b.op("Expand", {b.constant(tensor::scalar(element, 1)),
                           shape ? integer_list(b, *shape) : dims_of(b, data, -axes, axes)});
  }
};

enum class kind : std::uint8_t { layer, expanded_layer, rms };

template <kind Kind>
std::optional<row> row_of(const auto& m) {
  row found(m.type(x), axes_of(m, m[variance]));
  if (m.has(scale) && !found.take(m.type(*m.get(scale)))) return std::nullopt;
  if constexpr (Kind != kind::rms) {
    if (m.has(bias) && !found.take(m.type(*m.get(bias)))) return std::nullopt;
  }
  return found;
}

template <kind Kind>
bool is_narrowed(const auto& m) {
  if constexpr (Kind == kind::expanded_layer) {
    return false;
  } else {
    return m.has(narrowed);
  }
}

/// The op computes in a wider type by itself, so it takes the place of Casts that go there and back.
template <kind Kind>
bool casts_cancel(const auto& m) {
  const element_type wide = m.constant(epsilon)->element();
  if constexpr (Kind == kind::rms) {
    if (m[x] != m[x_again] && (m.type(x).element != wide || m.type(x_again).element != wide)) return false;
  }
  if constexpr (Kind != kind::expanded_layer) {
    const element_type stored = m.type(source).element;
    if (m.has(narrowed))
      return m.type(*m.get(narrowed)).element == stored && is_floating(stored) && holds_all_of(wide, stored);
  }
  return true;
}

template <npufuse::detail::fixed_string Name, kind Kind>
constexpr auto fuse(pattern auto spelling) {
  // clang-format off
  return rule<Name>(spelling)
      .when("the mean is over the last axes", [](const auto& m) { return axes_of(m, m[variance]) != 0; })
      .when("epsilon is a float32", [](const auto& m) {
        const double number = *m.constant(epsilon)->number();
        return is_floating(m.constant(epsilon)->element()) &&
               std::abs(static_cast<double>(static_cast<float>(number)) - number) <= 1e-7 * number; })
      .when("the Casts go to a wider type and back", [](const auto& m) { return casts_cancel<Kind>(m); })
      .when("the weights have the normalised dims", [](const auto& m) { return row_of<Kind>(m).has_value(); })
      .keep_escaping(x)
      .to([]<class G>(const auto& m, builder<G>& b) {
        const row normal = *row_of<Kind>(m);
        const element_type wide = m.constant(epsilon)->element();
        const operand<G> data = normal.broadcast(b, b.use(is_narrowed<Kind>(m) ? m[source] : m[x]));
        const element_type stored = is_narrowed<Kind>(m) ? m.type(source).element : wide;
        const operand<G> factor = m.has(scale) ? operand<G>(m.get(scale)) : normal.ones(b, data, stored);
        operand<G> offset;
        if constexpr (Kind != kind::rms) offset = m.get(bias);
        return b.op(Kind == kind::rms ? "RMSNormalization" : "LayerNormalization", {data, factor, offset},
                    {{"axis", -std::ssize(normal.of_data)},
                     {"epsilon", *m.constant(epsilon)->number()},
                     {"stash_type", wide == element_type::float64 ? attribute(wide) : attribute{}}});
      });
  // clang-format on
}

inline constexpr auto fuse_layer_norm = rules(fuse<"LayerNorm", kind::layer>(layer_norm),
                                              fuse<"ExpandedLayerNorm", kind::expanded_layer>(expanded_layer_norm));
inline constexpr auto fuse_rms_norm = fuse<"RMSNorm", kind::rms>(rms_norm).keep_escaping(x_again);

}  // namespace npufuse::nn::detail::norms

namespace npufuse::nn {

/// Makes LayerNormalization.
using detail::norms::fuse_layer_norm;
/// Makes RMSNormalization. A LayerNorm holds an RMSNorm of the centred data, so run this after `fuse_layer_norm`.
using detail::norms::fuse_rms_norm;

}  // namespace npufuse::nn
