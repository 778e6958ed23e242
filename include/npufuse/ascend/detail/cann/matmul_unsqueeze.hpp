// MM(x1, x2) where an operand has rank 1 => Squeeze(MM(Unsqueeze(x1), x2)), or the same for x2, or for both
// With fixpipe, an AscendDequant stays next to the product, and the Squeeze follows it.
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::matmul_unsqueeze {

inline constexpr auto scale = var<"scale">;
inline constexpr auto product = named<"product">(MM(x1, x2, optional(bias), optional(offset_w)));
inline constexpr auto y = named<"y">(maybe(Op<"AscendDequant">(link, scale), product));

/// The dims that the new product has and the old one lacks. That of two vectors may be declared with rank 0, 1 or 2.
inline integers added_axes(const tensor_type& left, const tensor_type& right, const tensor_type& old) {
  if (rank_of(left) != rank_of(right)) return {rank_of(left) == 1 ? rank_of(right) - 2 : rank_of(left) - 1};
  return rank_of(old) == 0 ? integers{0, 1} : rank_of(old) == 1 ? integers{0} : integers{};
}

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("MatMulUnsqueezeSqueezeFusionPass",
      stage::compatible_inherited, any_soc,
      "Gives a matrix product's operands of rank 1 a second dim", {.order = direction::backward});
  static constexpr auto rules = rule_on<"MatMulUnsqueezeSqueeze">(any_soc, y)
      .when("an operand has rank 1", [](const auto& m) {
        return std::min(rank_of(m.type(x1)), rank_of(m.type(x2))) == 1; })
      .when("an AscendDequant joins only with fixpipe", [](const auto& m, const settings& target) {
        return !m.has(scale) || with_fixpipe(m, target); })
      .to([](const auto& m, auto& b) {
        const auto old = op_at(m, product);
        attribute_list cleared;
        const auto side = [&](auto v, std::size_t axis) {
          if (rank_of(m.type(v)) != 1) return b.use(v);
          cleared.push_back({transpose_flag(old.op(), axis), false});
          return b.op("ge::Unsqueeze", {v}, {{"axes", integers{static_cast<std::int64_t>(axis)}}}); };
        const auto left = side(m[x1], 0), right = side(m[x2], 1);
        const integers axes = added_axes(m.type(x1), m.type(x2), m.type(product));
        tensor_type wider{m.type(product).element, m.type(product).shape};
        for (const std::int64_t axis : axes) {
          if (wider.shape) wider.shape->insert(wider.shape->begin() + std::min(axis, rank_of(wider)), 1);
        }
        const std::string type = m.has(bias) && old.op() == "BatchMatMul" ? "BatchMatMulV2" : old.op();
        auto made = b.op(type, {left, right, m.get(bias), m.get(offset_w)}, old.with_all(cleared)).typed(wider);
        if (m.has(scale)) made = b.op("AscendDequant", {made, m.get(scale)}, op_at(m, y).with_all());
        return axes.empty() ? made : b.op("ge::Squeeze", {made}, {{"axis", axes}}); });
};
// clang-format on

}  // namespace npufuse::detail::cann::matmul_unsqueeze
