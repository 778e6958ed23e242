// ApplyRotaryPosEmb(TensorMove(query), TensorMove(key), cos, sin) => ApplyRotaryPosEmb(query, key, cos, sin)
// The op overwrites both, so a copy goes only if nothing else can see the original. Either may go alone.
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::rotary_tensor_move {

using namespace infix;

inline constexpr auto query = var<"query">;
inline constexpr auto key = var<"key">;
inline constexpr auto cosines = var<"cos">;
inline constexpr auto sines = var<"sin">;
inline constexpr auto query_copy = named<"query copy">(op<"TensorMove">(used(link, 1)));
inline constexpr auto key_copy = named<"key copy">(op<"TensorMove">(used(link, 1)));
inline constexpr auto old =
    named<"old">(Op<"ApplyRotaryPosEmb">(maybe(query_copy, query), maybe(key_copy, key), cosines, sines));
inline constexpr auto made =
    named<"made">(op<"ApplyRotaryPosEmb">(query, key, cosines, sines).with(attributes_of(old)));

/// Whether the value is computed into memory of its own.
template <host G>
bool is_temporary(const G& graph, const value_t<G>& data) {
  const auto maker = graph_traits<G>::producer(graph, data);
  return maker && !is_writer(graph, *maker) &&
         !is_made_by(graph, data,
                     {"Data", "RefData", "PlaceHolder", "Variable", "Const", "Constant", "ge::Reshape", "ge::Squeeze",
                      "ge::Unsqueeze", "Bitcast", "Identity", "npufuse::InputDescriptor"});
}

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("ApplyRotaryPosEmbTensorMoveFusionPass", stage::compatible_inherited,
      any_soc, "Removes the copies of the query and key that ApplyRotaryPosEmb overwrites", {.ignores_switches = true});
  static constexpr auto rules = rule_on<"ApplyRotaryPosEmbTensorMove">(any_soc, roots(old, output<1>(old)))
      .when(has(query_copy) || has(key_copy))
      .when("strict: the original is computed into memory of its own", strict([](const auto& m) {
        return (!m.has(query_copy) || is_temporary(m.graph(), m[query])) &&
               (!m.has(key_copy) || is_temporary(m.graph(), m[key])); }))
      .to(roots(made, output<1>(made)));
};
// clang-format on

}  // namespace npufuse::detail::cann::rotary_tensor_move
