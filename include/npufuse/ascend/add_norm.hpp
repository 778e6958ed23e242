// A residual Add and the norm that reads it, as one op with two results: the norm, and the sum for its other readers.
//
//   nf::rewrite(graph, ascend::fuse_add_norm, {}, ascend::settings{.soc = chip});
#pragma once

#include <npufuse/ascend/detail/type_tests.hpp>
#include <npufuse/ascend/settings.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail::add_norm_rules {

inline constexpr auto a = var<"a">;
inline constexpr auto b = var<"b">;
inline constexpr auto scale = var<"scale">;
inline constexpr auto bias = var<"bias">;
inline constexpr auto sum = named<"sum">(op<"Add">(a, b));

template <fixed_string Name>
inline constexpr auto norm = op<Name>.with(attr<"axis">, attr<"epsilon">, attr<"stash_type">);

template <fixed_string Norm, fixed_string Fused>
constexpr auto fuse(pattern auto... weights) {
  const auto fused = named<"fused">(norm<Fused>(a, b, weights...));
  return rule<Fused>(roots(norm<Norm>(sum, weights...), sum))
      .when("a SoC is chosen", [](const auto&, const ascend::settings& target) { return target.soc.has_value(); })
      .when("the data is float16, bfloat16 or float32",
            [](const auto& m) { return is_device_float(m.type(sum).element); })
      // Adding a bias or a table of positions is no residual connection.
      .when("the addends do not differ in shape", [](const auto& m) { return !contradict(m.type(a), m.type(b)); })
      .to(roots(fused, output<1>(fused)));
}

inline constexpr auto all = rules(fuse<"LayerNormalization", "AddLayerNormalization">(scale, optional(bias)),
                                  fuse<"RMSNormalization", "AddRMSNormalization">(scale));

}  // namespace npufuse::detail::add_norm_rules

namespace npufuse::ascend {

/// Makes AddLayerNormalization and AddRMSNormalization. The context is `settings`, with any SoC.
inline constexpr auto fuse_add_norm = npufuse::detail::add_norm_rules::all;

}  // namespace npufuse::ascend
