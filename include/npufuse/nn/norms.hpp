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
#include <string_view>
#include <vector>

#include <npufuse/nn/detail/common_ops.hpp>
#include <npufuse/nn/detail/ge_spelling.hpp>
#include <npufuse/nn/detail/target.hpp>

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
  const bool has_axes = inputs.size() > 1 && !npufuse::detail::is_absent(graph, inputs[1]);
  const auto axes = has_axes ? traits::constant_of(graph, inputs[1])->integers() : integers{};
  const attribute skips = npufuse::detail::attribute_of(graph, node, std::string_view("noop_with_empty_axes"));
  if (axes == integers{} && !skips.is_absent() && skips != 0) return 0;
  return axes ? count_trailing(*axes, rank) : 0;
}

inline constexpr auto Cast = op<"Cast", "ge::Cast">.with(waive_all);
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

inline constexpr auto Square = either(Pow(link, scalar(2)), Mul(link, link), op<"Square">(link));
constexpr auto Mean(pattern auto of) {
  return op<"ReduceMean", "GlobalAveragePool">(of, optional(constant)).with(waive<"noop_with_empty_axes">);
}
constexpr auto mean_of(pattern auto of) {
  return where(Mean(of), "a mean over the axes of the variance",
               [](const auto& m) { return axes_of(m, m.value()) == axes_of(m, m[variance]); });
}
constexpr auto spread_of(pattern auto of) { return Add(named<"variance">(Mean(through(Square, of))), epsilon); }
inline constexpr auto root = op<"Sqrt">(link);
inline constexpr auto inverse_root =
    either(op<"Reciprocal">(root), Div(scalar(1), root), Pow(link, scalar(-0.5)), op<"Rsqrt">(link));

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

// Flax takes the variance as `max(0, mean(x * x) - mean(x) * mean(x))`. Its means are scaled sums that drop their dims.
inline constexpr auto Reduce = op<"ReduceMean", "ReduceSum">.with(waive_all);
inline constexpr scaling<"mean factor", "mean divisor"> mean_share;
inline constexpr scaling<"power factor", "power divisor"> power_share;
inline constexpr auto total = named<"total">(Reduce(x, constant));
inline constexpr auto moment = named<"moment">(mean_share(total));
inline constexpr auto centre = named<"centre">(maybe(restored, moment));
inline constexpr auto power = power_share(named<"variance">(Reduce(through(Square, x), constant)));
inline constexpr auto at_least_zero = either(commutative<"Max">(link, scalar(any_zero)), op<"Relu">(link));
inline constexpr auto dispersion =
    named<"dispersion">(maybe(restored, maybe(at_least_zero, Sub(power, through(Square, moment)))));

/// Whether a matched `Reduce` times `share` is a mean of `data`, whose dims `kept` has with a 1 for each of its axes.
template <host G>
bool is_mean(const G& graph, const value_t<G>& reduced, double share, const tensor_type& data,
             const tensor_type& kept) {
  using traits = graph_traits<G>;
  const node_t<G> node = *traits::producer(graph, reduced);
  const integers axes = traits::constant_of(graph, traits::inputs(graph, node)[1])->integers().value_or(integers{});
  if (!keeps_axes(data, axes, kept)) return false;
  if (traits::op(graph, node) == traits::find_op(graph, "ReduceMean")) return share == 1;
  const std::int64_t rank = std::ssize(*data.shape);
  double count = 1;
  for (const std::int64_t axis : axes) {
    const dim extent = (*data.shape)[static_cast<std::size_t>((axis + rank) % rank)];
    count *= static_cast<double>(extent.is_static() ? extent.size() : 0);
  }
  return count != 0 &&
         (std::abs(share * count - 1) <= 1e-6 || tensor::scalar(data.element, 1 / count).number() == share);
}

inline constexpr auto layer_norm_by_moments =
    where(maybe(Add(link, bias), normalised(Sub(x, centre), Add(dispersion, epsilon))), "two means over the same axes",
          [](const auto& m) {
            return is_mean(m.graph(), m[total], mean_share.in(m), m.type(x), m.type(centre)) &&
                   is_mean(m.graph(), m[variance], power_share.in(m), m.type(x), m.type(dispersion)) &&
                   axes_of(m, m[total]) == axes_of(m, m[variance]) &&
                   provably_equal(m.type(total).shape, m.type(variance).shape);
          });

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

template <kind Kind>
constexpr std::string_view op_of = Kind == kind::rms ? "RMSNormalization" : "LayerNormalization";

/// Whether the one reader of the match applies a weight that the rule could not take in.
template <host G>
bool leaves_a_weight([[maybe_unused]] const G& graph, [[maybe_unused]] const node_t<G>& norm,
                     [[maybe_unused]] std::string_view op) {
  if constexpr (host_with_users<G>) {
    using traits = graph_traits<G>;
    const auto reader = sole_reader(graph, traits::outputs(graph, norm)[0]);
    if (!reader || !(traits::op(graph, *reader) == traits::find_op(graph, op))) return false;
    for (const auto& input : traits::inputs(graph, *reader)) {
      if (traits::constant_of(graph, input) || traits::type_of(graph, input).rank() == 1U) return true;
    }
  }
  return false;
}

/// A target that fuses norms does so also where this rule needs further nodes, and it takes a sum before them in too.
template <kind Kind>
bool suits_target(const auto& m) {
  const row normal = *row_of<Kind>(m);
  const bool is_whole = m.has(scale) && normal.of_data == normal.of_weights;
  if (target_lacks(m.graph(), op_of<Kind>) && !is_whole) return false;
  std::vector operands{is_narrowed<Kind>(m) ? m[source] : m[x]};
  if (m.has(scale)) operands.push_back(*m.get(scale));
  if constexpr (Kind != kind::rms) {
    if (m.has(bias)) operands.push_back(*m.get(bias));
  }
  if (target_fuses(m.graph(), op_of<Kind>)) {
    const bool lacks_weight = operands.size() < (Kind == kind::rms ? 2 : 3);
    if (normal.of_data != normal.of_weights) return false;
    if (lacks_weight && leaves_a_weight(m.graph(), m.root(), m.has(scale) ? "Add" : "Mul")) return false;
  }
  return !m.has(scale) || is_worth_making(m, op_of<Kind>, operands, {{"axis", -std::ssize(normal.of_data)}});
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
      .when("the target gains by the op, or by its body", [](const auto& m) { return suits_target<Kind>(m); })
      .keep_escaping(x)
      .to([]<class G>(const auto& m, builder<G>& b) {
        const row normal = *row_of<Kind>(m);
        const element_type wide = m.constant(epsilon)->element();
        const operand<G> data = normal.broadcast(b, b.use(is_narrowed<Kind>(m) ? m[source] : m[x]));
        const element_type stored = is_narrowed<Kind>(m) ? m.type(source).element : wide;
        if (is_in_ge(m.graph())) {
          const ge_norm<G> norm{m.graph(), b, {stored, normal.of_weights}, *m.constant(epsilon)->number()};
          if constexpr (Kind != kind::rms) return norm.layer(data, m.get(scale), m.get(bias));
          return norm.rms(data, m.get(scale));
        }
        const operand<G> factor = m.has(scale) ? operand<G>(m.get(scale)) : normal.ones(b, data, stored);
        operand<G> offset;
        if constexpr (Kind != kind::rms) offset = m.get(bias);
        return b.op(op_of<Kind>, {data, factor, offset},
                    {{"axis", -std::ssize(normal.of_data)},
                     {"epsilon", *m.constant(epsilon)->number()},
                     {"stash_type", wide == element_type::float64 ? attribute(wide) : attribute{}}});
      });
  // clang-format on
}

inline constexpr auto fuse_layer_norm = rules(fuse<"LayerNorm", kind::layer>(layer_norm),
                                              fuse<"ExpandedLayerNorm", kind::expanded_layer>(expanded_layer_norm),
                                              fuse<"LayerNormByMoments", kind::layer>(layer_norm_by_moments));
inline constexpr auto fuse_rms_norm = fuse<"RMSNorm", kind::rms>(rms_norm).keep_escaping(x_again);

}  // namespace npufuse::nn::detail::norms

namespace npufuse::nn {

/// Makes LayerNormalization.
using detail::norms::fuse_layer_norm;
/// Makes RMSNormalization. A LayerNorm holds an RMSNorm of the centred data, so run this after `fuse_layer_norm`.
using detail::norms::fuse_rms_norm;

}  // namespace npufuse::nn
