// Folds constant scales, shifts and zero padding into the Conv, ConvTranspose, Gemm or MatMul beside them, in the
// built-in graph.
//
//   nf::rewrite(graph, nn::fold_into_layers);
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <npufuse/nn/detail/common_ops.hpp>
#include <npufuse/nn/detail/layers.hpp>

namespace npufuse::nn::detail::folds {

using namespace common_ops;
using linear::affine;
using linear::channel_axis;
using linear::layer;
using staged = operand<ir::graph>;

inline constexpr auto x = var<"x">;
inline constexpr auto c = named<"c">(constant);
inline constexpr auto weight = named<"weight">(constant);
inline constexpr auto added = named<"added">(constant);
inline constexpr auto Layer = op<"Conv", "ConvTranspose", "Gemm", "MatMul">.with(waive_all);

inline constexpr auto scaled = either(Mul(link, c), Div(link, c));
inline constexpr auto shifted = either(Add(link, c), Sub(link, c), Sub(c, link));
inline constexpr auto step = named<"step">(either(scaled, shifted));
inline constexpr auto view =
    named<"view">(op<"Transpose", "Squeeze", "Unsqueeze">(link, optional(constant)).with(waive_all));
/// For asking a match; `layer_of` gives the part.
inline constexpr auto the_layer = named<"layer">(any);

/// A MatMul has its bias in a node of its own.
constexpr auto layer_of(pattern auto data) {
  return maybe(Add(link, added), named<"layer">(Layer(data, weight, optional(constant))));
}

inline constexpr std::string_view by_channel = "each constant has one number for each channel";

/// What a matched `step` does to each channel.
inline std::optional<affine> map_of(const ir::graph& g, ir::node n, ir::value fixed,
                                    const std::optional<channel_axis>& where) {
  auto numbers = where ? where->read(*g.constant_of(fixed)) : std::nullopt;
  if (!numbers) return std::nullopt;
  const std::string_view op = g.op_name(n);
  const bool negates_data = op == "Sub" && g.inputs(n)[0] == fixed;
  for (double& one : *numbers) one = op == "Div" ? 1 / one : op == "Sub" && !negates_data ? -one : one;
  if (op == "Mul" || op == "Div") return affine(*numbers, affine::numbers(numbers->size()));
  return affine(affine::numbers(numbers->size(), negates_data ? -1 : 1), *numbers);
}

/// The matched layer, with the bias that is `added` to it.
inline std::optional<layer> read_layer(const ir::graph& g, ir::node n, std::optional<ir::value> bias) {
  auto found = layer::of(g, n);
  if (!found || !bias) return found;
  const auto terms = found->result_channels().read(*g.constant_of(*bias));
  return terms && found->fold_after({affine::numbers(terms->size(), 1), *terms}) ? found : std::nullopt;
}
std::optional<layer> read_layer(const auto& m) { return read_layer(m.graph(), m.node(the_layer), m.get(added)); }

/// A shift beside a MatMul that has no bias would only move.
bool saves_a_node(const auto& m) {
  const std::string_view op = m.graph().op_name(m.node(step));
  return op == "Mul" || op == "Div" || m.has(added) || m.graph().op_name(m.node(the_layer)) != "MatMul";
}

/// A scale makes a new weight, and the file keeps the old one for its other readers.
inline bool may_copy(const ir::graph& g, ir::value v) {
  const std::int64_t size = g.constant_of(v)->size();
  return size <= 1024 || (size <= 1 << 24 && g.producer(v) && npufuse::detail::use_count(g, v, 2) == 1);
}
inline constexpr std::string_view copies_little =
    "the weight has at most 2^24 elements and, if over 1,024, no other reader";

/// The op that makes `v`, past any Casts and arithmetic with constants.
inline std::optional<ir::node> source_of(const ir::graph& g, ir::value v) {
  for (int steps = 0; steps < 4 && g.producer(v); ++steps) {
    const std::string_view op = g.op_name({v.id});
    const auto inputs = g.inputs(*g.producer(v));
    const bool has_constant = inputs.size() == 2 && (g.constant_of(inputs[0]) || g.constant_of(inputs[1]));
    if (!(op == "Cast" && inputs.size() == 1) &&
        !(has_constant && (op == "Add" || op == "Sub" || op == "Mul" || op == "Div")))
      break;
    v = inputs[g.constant_of(inputs[0]) != nullptr ? inputs.size() - 1 : 0];
  }
  return g.producer(v);
}

/// Whether scaling or shifting `v` may be the last step of a written-out norm or activation. Without that step neither
/// we nor a runtime could fuse it.
inline bool is_inside_composite(const ir::graph& g, ir::value v) {
  const auto product = source_of(g, v);
  if (!product || (g.op_name(*product) != "Mul" && g.op_name(*product) != "Div")) return false;
  return std::ranges::any_of(g.inputs(*product), [&](ir::value factor) {
    const auto gate = source_of(g, factor);
    const std::string_view op = gate ? std::string_view(g.op_name(*gate)) : "";
    return op == "Sqrt" || op == "Reciprocal" || op == "Erf" || op == "Tanh" || op == "Clip";
  });
}
inline constexpr std::string_view not_a_tail = "it does not end a written-out norm or activation";

/// The layer sums the data before it is shifted, which loses the digits that a shift would have cancelled first.
inline bool keeps_digits(const affine& map, element_type element) {
  return !map.shifts() ||
         (byte_size(element) >= 4 && std::ranges::all_of(map.terms(), [](double one) { return std::abs(one) <= 256; }));
}

/// Stages the layer with `map` folded in, and then the `view` that stood between the two.
inline staged fold_after(const ir::graph& g, builder<ir::graph>& b, layer into, const affine& map, ir::node n,
                         std::optional<ir::node> between) {
  if (map.scales() && !may_copy(g, g.inputs(n)[1])) return b.decline(copies_little);
  if (!into.fold_after(map)) return b.decline(layer::fits);
  const staged folded = into.stage(b, g.inputs(n)[0]);
  if (!between) return folded;
  const auto inputs = g.inputs(*between);
  return b.op(g.op_name(*between), {folded, inputs.size() == 2 ? b.use(inputs[1]) : b.absent()},
              g.attributes(*between));
}

inline std::optional<channel_axis> channels_after(const ir::graph& g, const layer& one, ir::node n,
                                                  std::optional<ir::node> between) {
  if (!between) return one.result_channels();
  return g.type_of({n.id}).shape ? one.result_channels().after(g, *between) : std::nullopt;
}

inline constexpr auto scale_after =
    rule<"ScaleAfterLayer">(where(through(step, maybe(view, layer_of(x))), "a scale, or a layer with a bias",
                                  [](const auto& m) { return saves_a_node(m); }))
        .to([](const auto& m, auto& b) {
          const ir::graph& g = m.graph();
          const auto between = m.has(view) ? g.producer(*m.get(view)) : std::nullopt;
          const auto into = read_layer(m);
          const auto map =
              into ? map_of(g, m.root(), m[c], channels_after(g, *into, m.node(the_layer), between)) : std::nullopt;
          return map ? fold_after(g, b, *into, *map, m.node(the_layer), between) : b.decline(by_channel);
        });

inline std::optional<affine> batch_norm_map(const ir::graph& g, ir::node norm,
                                            const std::optional<channel_axis>& where) {
  const auto operand = [&](std::size_t i) { return *g.constant_of(g.inputs(norm)[i]); };
  const auto floor = g.attribute_of(norm, "epsilon").as_float();
  if (!where || where->axis != 1 || !floor || operand(1).size() != where->count) return std::nullopt;
  return affine::of_batch_norm(operand(1), operand(2), operand(3), operand(4), *floor);
}

inline constexpr auto norm_after_view =
    rule<"BatchNormAfterView">(
        op<"BatchNormalization">(through(view, layer_of(x)), constant, constant, constant, constant)
            .with(waive<"epsilon">, waive<"momentum">))
        .when("the norm is not training", [](const auto& m) { return m.graph().outputs(m.root()).size() == 1; })
        .to([](const auto& m, auto& b) {
          const ir::graph& g = m.graph();
          const auto into = read_layer(m);
          const auto map = into ? batch_norm_map(g, m.root(), channels_after(g, *into, m.node(the_layer), m.node(view)))
                                : std::nullopt;
          return map ? fold_after(g, b, *into, *map, m.node(the_layer), m.node(view)) : b.decline(by_channel);
        });

inline constexpr auto scale_before =
    rule<"ScaleBeforeLayer">(where(layer_of(through(step, x)), "a scale, or a layer with a bias",
                                   [](const auto& m) { return saves_a_node(m); }))
        .when(not_a_tail, [](const auto& m) { return !is_inside_composite(m.graph(), m[x]); })
        .to([](const auto& m, auto& b) {
          auto into = read_layer(m);
          const auto map = into ? map_of(m.graph(), m.node(step), m[c], into->input_channels(m.type(x), *m.constant(c)))
                                : std::nullopt;
          if (!map) return b.decline(by_channel);
          if (map->shifts() && !into->reads_no_padding()) return b.decline("the layer does not pad shifted data");
          if (!keeps_digits(*map, into->element())) return b.decline("a shift is at most 256, in float32 or float64");
          if (map->scales() && !may_copy(m.graph(), m[weight])) return b.decline(copies_little);
          return into->fold_before(*map) ? into->stage(b, m[x]) : b.decline(layer::fits);
        });

/// `x * c + offset` is `(x + offset / c) * c`, so the scale can go into a layer that pads, though the shift cannot.
inline constexpr auto offset = named<"offset">(scalar());
inline constexpr auto factor = named<"factor">(scalar());
inline constexpr auto scale_before_shift =
    rule<"ScaleBeforeShift">(
        named<"layer">(
            op<"Conv", "ConvTranspose">(Add(Mul(x, factor), offset), weight, optional(constant)).with(waive_all)))
        .when(not_a_tail, [](const auto& m) { return !is_inside_composite(m.graph(), m[x]); })
        .when(copies_little, [](const auto& m) { return may_copy(m.graph(), m[weight]); })
        .to([](const auto& m, auto& b) {
          auto into = layer::of(m.graph(), m.root());
          const auto where = into ? into->input_channels(m.type(x), *m.constant(factor)) : std::nullopt;
          const auto factors = where ? where->read(*m.constant(factor)) : std::nullopt;
          if (!factors) return b.decline(by_channel);
          const double shift = *m.constant(offset)->number() / factors->front();
          if (byte_size(into->element()) < 4 || !(std::abs(shift) <= 0x1p24) ||
              !into->fold_before({*factors, affine::numbers(factors->size())}))
            return b.decline(layer::fits);
          return into->stage(b, b.op("Add", {m[x], b.constant(tensor::scalar(into->element(), shift))}));
        });

/// The `pads` of a Conv that also does the padding of `pad`. Empty if that crops, or pads the batch or the channels.
inline std::optional<integers> merged_pads(const ir::graph& g, ir::node conv, ir::node pad) {
  const auto list = [&](std::size_t i) { return g.constant_of(g.inputs(pad)[i])->integers().value_or(integers{}); };
  const integers amounts = list(1);
  const bool has_axes = g.inputs(pad).size() > 3 && !g.inputs(pad)[3].is_absent();
  const auto rank =
      static_cast<std::int64_t>(has_axes ? g.type_of(g.inputs(conv)[1]).rank().value_or(0) : amounts.size() / 2);
  const integers axes = has_axes ? list(3) : integers{};
  const auto* const own = g.attribute_of(conv, "pads").as_ints();
  if (rank < 3 || (has_axes && amounts.size() != 2 * axes.size())) return std::nullopt;
  const auto spatial = static_cast<std::size_t>(rank - 2);
  integers pads = own != nullptr ? *own : integers(2 * spatial);
  if (pads.size() != 2 * spatial) return std::nullopt;
  for (std::size_t i = 0, half = amounts.size() / 2; i < 2 * half; ++i) {
    const std::int64_t given = has_axes ? axes[i % half] : static_cast<std::int64_t>(i % half);
    const std::int64_t axis = given < 0 ? given + rank : given;
    if (amounts[i] == 0) continue;
    if (amounts[i] < 0 || amounts[i] > INT32_MAX || axis < 2 || axis >= rank) return std::nullopt;
    std::int64_t& sum = pads[static_cast<std::size_t>(axis - 2) + i / half * spatial];
    if (sum > INT32_MAX) return std::nullopt;
    sum += amounts[i];
  }
  return pads;
}

inline constexpr auto w = var<"w">;
inline constexpr auto bias = var<"bias">;
inline constexpr auto auto_pad = attr<"auto_pad">;
inline constexpr auto padded = named<"padded">(op<"Pad">(x, constant, optional(any_zero), optional(constant)));
inline constexpr auto pad_before =
    rule<"PadBeforeConv">(op<"Conv">(padded, w, optional(bias)).with(auto_pad, waive_all))
        .when("the Conv does not choose its own padding",
              [](const auto& m) { return m[auto_pad] == "NOTSET" || m[auto_pad] == "VALID"; })
        .to([](const auto& m, auto& b) {
          const ir::graph& g = m.graph();
          const auto pads = merged_pads(g, m.root(), m.node(padded));
          if (!pads) return b.decline("the Pad only adds to the spatial dims");
          std::vector<named_attribute> kept(g.attributes(m.root()).begin(), g.attributes(m.root()).end());
          std::erase_if(kept, [](const named_attribute& one) { return one.name == "pads" || one.name == "auto_pad"; });
          kept.push_back({"pads", *pads});
          return b.op("Conv", {m[x], m[w], m.get(bias)}, kept);
        });

inline constexpr auto fold_into_layers =
    rules(scale_after, norm_after_view, scale_before, scale_before_shift, pad_before);

}  // namespace npufuse::nn::detail::folds

namespace npufuse::nn {

/// Folds constant scales and shifts on either side of a layer, a BatchNormalization behind a Transpose, and a Pad of
/// zeros before a Conv.
using detail::folds::fold_into_layers;

}  // namespace npufuse::nn
