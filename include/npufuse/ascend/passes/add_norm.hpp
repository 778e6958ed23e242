// A residual Add and the norm that reads it, as one op with two results: the norm, and the sum for its other readers.
//
//   nf::rewrite(graph, ascend::fuse_add_norm, {}, ascend::settings{.soc = chip});
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <npufuse/ascend/detail/pass_facts.hpp>
#include <npufuse/ascend/detail/type_tests.hpp>
#include <npufuse/ir/detail/ops/spelling.hpp>
#include <npufuse/nn/detail/ops/norms.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail::op_defs {

/// Inputs (a, b, scale, bias); results the norm of a + b, then a + b.
inline inferred infer_add_norm(const op_call& call) {
  inferred sum = broadcast_inputs(call, first_known_element(call), 2);
  if (!sum) return sum;
  const tensor_type type = sum->front();
  if (const auto valid = check_norm(call, type.shape, 2); !valid) return valid.error();
  return also(typed(is_centred(call) ? type.element : call.type(2).element, type.shape), type.element, type.shape);
}

inline evaluated evaluate_add_norm(const evaluation& e) {
  numbers sum = e.reals(0, e.shape());
  const numbers other = e.reals(1, e.shape());
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += other[i];
  // The norm is that of the second result, so it sees the sum as rounded.
  sum = tensor::from_numbers(e.input(0).element(), e.shape(), sum).numbers().value_or(sum);
  const normalised made = normalise(e, sum, 2);
  return e.give_all({&made.y, &sum});
}

inline spelled spell_add_norm(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const value sum = into.add("Add", {inputs[0], inputs[1]});
  std::vector<value> operands(inputs.begin() + 1, inputs.end());
  operands[0] = sum;
  const ir::node norm = into.add_node(is_centred(call) ? "LayerNormalization" : "RMSNormalization", operands);
  for (const ir::attribute_definition& declared : call.definition.attributes) {
    into.set_attribute(norm, declared.name, call[declared.name]);
  }
  return give({into.outputs(norm)[0], sum});
}

[[gnu::cold]] inline void define_add_norm_ops(ir::op_set& ops) {
  for (const auto& [name, inputs] : {std::pair("AddLayerNormalization", 4U), std::pair("AddRMSNormalization", 3U)}) {
    ops.define(norm_op(name).infer(3, infer_add_norm).evaluate(evaluate_add_norm).body(inputs, spell_add_norm));
  }
}

}  // namespace npufuse::detail::op_defs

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

namespace npufuse::detail {

struct add_norm_pass {
  static constexpr pass_facts facts{
      .name = "AddNormFusionPass",
      .summary = "Fuses a residual Add with the LayerNormalization or RMSNormalization that reads it",
      .stage = stage::after_builtin_fusion_pass,
      .family = pass_family::ascend};
  static constexpr const auto& rules = ascend::fuse_add_norm;
  static constexpr auto define_ops = op_defs::define_add_norm_ops;
};

}  // namespace npufuse::detail
