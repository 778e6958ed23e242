// Permute(x) => TransposeD(x; perm) on the older SoCs, and Transpose(x, perm) on the others
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::permute_to_transpose {

inline constexpr auto perm = attr<"perm">;
inline constexpr auto order = attr<"order">;

inline bool is_permutation(integers axes, std::int64_t rank) {
  for (std::int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  std::ranges::sort(axes);
  return std::ssize(axes) == rank && rank != 0 && axes.front() == 0 && axes.back() == rank - 1 &&
         std::ranges::adjacent_find(axes) == axes.end();
}

integers list_in(const auto& m) {
  const attribute given = m[perm].is_absent() ? m[order] : m[perm];
  return given.as_ints() != nullptr ? *given.as_ints() : integers{};
}

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("PermuteFusionPass", stage::compatible_inherited, any_soc,
      "Replaces Permute by TransposeD or Transpose");
  static constexpr auto rules = rule_on<"Permute">(any_soc, op<"Permute">(x).with(perm, order))
      .when("the list of axes is known", [](const auto& m) { return !list_in(m).empty(); })
      .when("strict: the list is a whole permutation", strict([](const auto& m) {
        return is_permutation(list_in(m), rank_of(m.type(x))); }))
      .to([](const auto& m, auto& b, const settings& target) {
        repeat_mistake(b, !is_permutation(list_in(m), rank_of(m.type(x))));
        if (is_one_of(*target.soc, "Ascend310B Ascend310P Ascend910 Ascend910B Ascend910_93"))
          return b.op("TransposeD", {m[x]}, {{"perm", list_in(m)}});
        return b.op("ge::Transpose", {m[x], int64_list(b, list_in(m))}); });
};
// clang-format on

}  // namespace npufuse::detail::cann::permute_to_transpose
