// BiasAdd(MM(x1, x2), bias), or an Add of the two => MM(x1, x2, bias)
#pragma once

#include <npufuse/ascend/detail/cann_rules.hpp>

namespace npufuse::detail::cann::matmul_bias {

inline constexpr auto product = named<"product">(MM(x1, x2));
inline constexpr auto sum = named<"sum">(either(Op<"BiasAdd">(product, bias), commutative<"Add">(product, bias)));

/// As CANN checks it: the vector may have a length that is not known.
inline bool may_add_rows(const tensor_type& matrix, const tensor_type& vector, bool is_batched) {
  return rank_of(vector) == 1 && (is_batched ? rank_of(matrix) >= 1 : rank_of(matrix) == 2) &&
         may_have_shape({{}, model_shape(vector)}, {dim_at(matrix, -1)});
}

// clang-format off
struct pass {
  static constexpr pass_facts facts = cann_pass("MatMulBiasAddFusionPass", stage::compatible_inherited, any_soc,
      "Takes a bias into the matrix product that it is added to");
  static constexpr auto rules = rule_on<"MatMulBiasAdd">(any_soc, sum)
      .when("one addend is a vector as long as the other's rows", [](const auto& m) {
        const bool is_batched = op_at(m, product).op().starts_with("Batch");
        return may_add_rows(m.type(product), m.type(bias), is_batched) ||
               may_add_rows(m.type(bias), m.type(product), is_batched); })
      .when("strict: the bias has one element for each column", strict([](const auto& m) {
        return rank_of(m.type(bias)) == 1 && rank_of(m.type(x2)) != 1 &&
               provably_equal(dim_at(m.type(bias), 0), dim_at(m.type(product), -1)); }))
      .when("strict: a BiasAdd runs along the last dim", strict([](const auto& m) {
        const attribute format = op_at(m, sum)["data_format"];
        return op_at(m, sum).op() == "Add" || format == "NHWC" || format == "NDHWC" || format == "ND" ||
               rank_of(m.type(product)) == 2; }))
      .to([](const auto& m, auto& b) {
        const auto old = op_at(m, product);
        return b.op(old.op() == "BatchMatMul" ? "BatchMatMulV2" : old.op(), {m[x1], m[x2], m[bias]},
                    old.with_all({{"has_bias", true}})).like(m[sum]).named(old.name()); });
};
// clang-format on

}  // namespace npufuse::detail::cann::matmul_bias
