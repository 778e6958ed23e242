// What the portable fusions make in a graph of GE, CANN's graph compiler, whose ops are not ONNX's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <npufuse/nn/detail/common_ops.hpp>

namespace npufuse::nn::detail::common_ops {

/// Whether the graph takes GE's ops instead of ONNX's. A host tells through `allows_op(graph, name)` in its traits.
template <host G>
bool is_in_ge([[maybe_unused]] const G& graph) {
  using traits = graph_traits<G>;
  if constexpr (requires { traits::allows_op(graph, std::string_view()); })
    return traits::allows_op(graph, "LayerNorm") && !traits::allows_op(graph, "LayerNormalization");
  return false;
}

/// `approximate` is absent for the erf form.
template <host G>
operand<G> make_gelu(const G& graph, builder<G>& b, const value_t<G>& x, const attribute& approximate) {
  const char* const in_ge = approximate.is_absent() ? "ge::Gelu" : "GeluV2";
  return b.op(is_in_ge(graph) ? in_ge : "Gelu", {x}, {{"approximate", approximate}});
}

template <host G>
operand<G> make_swish(const G& graph, builder<G>& b, const value_t<G>& x, const attribute& alpha) {
  return is_in_ge(graph) ? b.op("ge::Swish", {x}, {{"scale", alpha}}) : b.op("Swish", {x}, {{"alpha", alpha}});
}

/// GE's LayerNorm or RmsNorm over the dims `row`, which are the last of the data. They need all their weights, in just
/// that shape.
template <host G>
struct ge_norm {
  const G& graph;
  builder<G>& b;
  tensor_type row;
  double epsilon;

  operand<G> rms(const operand<G>& data, const std::optional<value_t<G>>& scale) const {
    const operand<G> y = b.op("RmsNorm", {data, weight(scale, 1)}, {{"epsilon", epsilon}});
    y.output(1);
    return y;
  }
  operand<G> layer(const operand<G>& data, const std::optional<value_t<G>>& scale,
                   const std::optional<value_t<G>>& bias) const {
    const std::int64_t axis = -std::ssize(*row.shape);
    const operand<G> y = b.op("LayerNorm", {data, weight(scale, 1), weight(bias, 0)},
                              {{"begin_norm_axis", axis}, {"begin_params_axis", axis}, {"epsilon", epsilon}});
    y.output(2);
    return y;
  }

  operand<G> weight(const std::optional<value_t<G>>& given, std::int64_t otherwise) const {
    constexpr std::int64_t most_made = 1 << 20;
    if (row.element == element_type::float64) return b.decline("GE's norms do not take float64");
    if (given && graph_traits<G>::type_of(graph, *given).rank() == row.rank()) return given;
    const auto shape = row.static_shape();
    const std::int64_t count = shape ? element_count(*shape).value_or(-1) : -1;
    if (count < 0 || count > most_made)
      return b.decline("the normalised dims are known, for a weight that must be made");
    if (given) return b.op("ge::Reshape", {given, integer_list(b, *shape)});
    return b.constant(tensor::from_integers(row.element, *shape, integers(static_cast<std::size_t>(count), otherwise)));
  }
};

}  // namespace npufuse::nn::detail::common_ops
