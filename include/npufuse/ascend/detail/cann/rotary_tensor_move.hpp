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

bool copies_only_temporaries(const auto& m) {
  return (!m.has(query_copy) || is_temporary(m.graph(), m[query])) &&
         (!m.has(key_copy) || is_temporary(m.graph(), m[key]));
}

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("ApplyRotaryPosEmbTensorMoveFusionPass", stage::compatible_inherited,
      any_soc, "Removes the copies of the query and key that ApplyRotaryPosEmb overwrites", {.ignores_switches = true});
  static constexpr auto rules = rule_on<"ApplyRotaryPosEmbTensorMove">(any_soc, roots(old, output<1>(old)))
      .when(has(query_copy) || has(key_copy))
      .when("strict: the original is computed into memory of its own", strict([](const auto& m) {
        return copies_only_temporaries(m); }))
      .to([](const auto& m, auto& b) {
        repeat_mistake(b, !copies_only_temporaries(m));
        const auto made = b.op("ApplyRotaryPosEmb", {m[query], m[key], m[cosines], m[sines]}, op_at(m, old).with_all());
        return std::array{made.named(op_at(m, old).name()), made.output(1)}; });
};
// clang-format on

}  // namespace npufuse::detail::cann::rotary_tensor_move
