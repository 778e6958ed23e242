// The gradient of a scaled softmax, `x2 * x1 * (grad - sum(grad * x1))`, as one SoftmaxGradExt.
//
//   nf::matches(graph, ascend::softmax_grad::v1);
//   nf::rewrite(graph, ascend::softmax_grad::fuse_v1, {}, ascend::settings{.soc = chip});
//
// The host needs attributes, constants and types, and ONNX's names: `Mul`, `Sub`, and `ReduceSum` with `keepdims`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <npufuse/ascend/detail/ops/from_kernel.hpp>
#include <npufuse/ascend/detail/pass_facts.hpp>
#include <npufuse/ascend/detail/type_tests.hpp>
#include <npufuse/ir/detail/ops/spelling.hpp>
#include <npufuse/kernels/softmax_grad.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail::op_defs {

inline evaluated evaluate_softmax_grad_ext(const evaluation& e) {
  const dims shape(e.shape().begin(), e.shape().end());
  if (!may_fit(e.input(1).type().shape, shape) || !may_fit(e.input(2).type().shape, shape)) return bad_shapes(e.call);
  numbers y(e.size());
  const auto done = kernels::softmax_grad_ext<double>(e.reals(0), e.reals(1, e.shape()), e.reals(2, e.shape()), y,
                                                      {.shape = e.shape(), .axis = integer(e.call, "axes")});
  return from_kernel(e, done, y);
}

/// Like the device, it computes in float32, and keeps the summed dim whatever `keep_dims` says.
inline spelled spell_softmax_grad_ext(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const spelling data(call, into, inputs);
  const spelling op = data.widened();
  const value grad = op.from(data, inputs[0]);
  const value y = op.from(data, inputs[1]);
  const value sum = op("ReduceSum", {op("Mul", {grad, y}), op.list({integer(call, "axes")})});
  return give({data.from(op, op("Mul", {op("Mul", {op.from(data, inputs[2]), y}), op("Sub", {grad, sum})}))});
}

[[gnu::cold]] inline void define_softmax_grad_ext(ir::op_set& ops) {
  ops.define(op_builder("SoftmaxGradExt")
                 .in_ge()
                 .ge_signature("grad, x1, x2 -> y {axes, keep_dims}")
                 .with("axes", 1)
                 .with("keep_dims", true)
                 .infer(3, like_input, true)
                 .evaluate(evaluate_softmax_grad_ext)
                 .body(3, spell_softmax_grad_ext));
}

}  // namespace npufuse::detail::op_defs

namespace npufuse::ascend::softmax_grad {

/// The names that the patterns bind.
inline constexpr auto grad = var<"grad">;  // arrives at the softmax's output
inline constexpr auto x1 = var<"x1">;      // the softmax's output
inline constexpr auto x2 = var<"x2">;      // the scale
inline constexpr auto axes = named<"axes">(constant);
inline constexpr auto keepdims = attr<"keepdims">;

namespace detail {

inline constexpr npufuse::detail::op_support support[] = {
    {"SoftmaxGradExt", {"Ascend950"}, npufuse::detail::device_floats}};

inline constexpr auto Sub = op<"Sub">;
inline constexpr auto Mul = op<"Mul">;
inline constexpr auto AnyMul = commutative<"Mul">;
constexpr auto sum(pattern auto of) { return op<"ReduceSum">(of, axes).with(keepdims, waive<"noop_with_empty_axes">); }

inline constexpr auto v1 = Mul(Mul(x2, x1), Sub(grad, sum(Mul(grad, x1))));
inline constexpr auto v2 = AnyMul(AnyMul(x1, Sub(grad, sum(Mul(grad, x1)))), x2);
inline constexpr auto any_order = associative<"Mul">(x2, x1, Sub(grad, sum(AnyMul(grad, x1))));
inline constexpr auto product = named<"product">(AnyMul(grad, x1));
inline constexpr auto pytorch = AnyMul(Sub(product, AnyMul(x1, sum(product))), x2);

/// The axis as written, if the constant holds just one.
std::optional<std::int64_t> axis_of(const auto& m) {
  const auto list = m.constant(axes);
  const bool is_index = list->element() == element_type::int32 || list->element() == element_type::int64;
  const auto values = is_index && list->shape().size() <= 1 && list->size() == 1 ? list->integers() : std::nullopt;
  return values ? std::optional(values->front()) : std::nullopt;
}

/// Without `keepdims`, Sub lines the sum up from the right, which shifts the dims before the axis.
bool sum_lines_up(const auto& m) {
  const dims shape = *m.type(grad).shape;
  const std::int64_t rank = std::ssize(shape);
  const std::int64_t before = std::clamp<std::int64_t>(*axis_of(m) + (*axis_of(m) < 0 ? rank : 0), 0, rank);
  return m[keepdims] != 0 || std::count(shape.begin(), shape.begin() + before, dim{1}) == before;
}

bool all_operands(const auto& m, std::predicate<const tensor_type&> auto holds) {
  return holds(m.type(grad)) && holds(m.type(x1)) && holds(m.type(x2));
}

/// The rule for one spelling. If CANN has that rule, `settings::cann_compatible` lifts the guards that CANN lacks.
template <npufuse::detail::fixed_string Name, bool InCann>
constexpr auto fuse(pattern auto spelling) {
  const auto strict = [](auto holds) {
    return [holds](const auto& m, const settings& target) { return (InCann && target.cann_compatible) || holds(m); };
  };
  const auto y = named<"y">(spelling);
  // clang-format off
  return rule<Name>(y)
      .when("the SoC is Ascend950", [](const auto&, const settings& target) {
        return npufuse::detail::has_kernel(target, support, "SoftmaxGradExt"); })
      .when("the shapes are static", [](const auto& m) {
        return all_operands(m, [](const tensor_type& type) { return type.static_shape().has_value(); }); })
      .when("one axis and keepdims are known", [](const auto& m) { return axis_of(m) && m[keepdims].as_int(); })
      .when("strict: the sum broadcasts along its own axis", strict([](const auto& m) { return sum_lines_up(m); }))
      .when("strict: x1 has the shape of grad", strict(same_shape(x1, grad)))
      .when("strict: x2 is a scalar or has the shape of grad", strict([](const auto& m) {
        return m.type(x2).rank() == 0 || m.type(x2).shape == dims{dim{1}} || same_shape(x2, grad)(m); }))
      .when("strict: the axis is the last", strict([](const auto& m) {
        return axis_of(m) == -1 || axis_of(m) == std::ssize(*m.type(grad).shape) - 1; }))
      .when("strict: all is float16, bfloat16 or float32", strict([](const auto& m) {
        const element_type element = m.type(grad).element;
        return npufuse::detail::is_device_float(element) && m.type(x1).element == element &&
               m.type(x2).element == element; }))
      .when("strict: the data is unpacked, not empty, and of rank 1 to 6", strict([](const auto& m) {
        const auto shape = *m.type(grad).static_shape();
        return !shape.empty() && shape.size() <= 6 && element_count(shape) > 0 &&
               all_operands(m, npufuse::detail::is_unpacked); }))
      .to([y](const auto& m, auto& b, const settings& target) {
        const bool as_cann = InCann && target.cann_compatible;
        const auto fused = b.op("SoftmaxGradExt", {m[grad], m[x1], m[x2]},
                                {{"axes", *axis_of(m)}, {"keep_dims", !as_cann || m[keepdims] != 0}});
        return as_cann ? fused.like(m[y]) : fused;  // CANN fuses even where the result is larger than grad
      });
  // clang-format on
}

}  // namespace detail

/// The one order of SoftmaxGradExtFusionPass, and the four of SoftmaxGradExtV2FusionPass.
using detail::v1;
using detail::v2;
/// All 24 orders and groupings, and PyTorch's form, which multiplies out the bracket.
using detail::any_order;
using detail::pytorch;

/// The rules for those patterns; the last takes PyTorch's form too. Their context is `settings`.
inline constexpr auto fuse_v1 = detail::fuse<"SoftmaxGradExt", true>(v1);
inline constexpr auto fuse_v2 = detail::fuse<"SoftmaxGradExtV2", true>(v2);
inline constexpr auto fuse_any_order = detail::fuse<"SoftmaxGradExtAnyOrder", false>(either(any_order, pytorch));

}  // namespace npufuse::ascend::softmax_grad

namespace npufuse::detail {

struct softmax_grad_pass {
  static constexpr pass_facts facts{.name = "SoftmaxGradExtFusionPass",
                                    .summary = "Fuses (x2 * x1) * (grad - sum(grad * x1)) into SoftmaxGradExt",
                                    .stage = stage::after_infer_shape,
                                    .family = pass_family::cann,
                                    .repeats = true,
                                    .support = ascend::softmax_grad::detail::support};
  static constexpr const auto& rules = ascend::softmax_grad::fuse_v1;
  static constexpr auto define_ops = op_defs::define_softmax_grad_ext;
};

struct softmax_grad_v2_pass {
  static constexpr pass_facts facts{.name = "SoftmaxGradExtV2FusionPass",
                                    .summary = "Fuses the four orders of (x1 * (grad - sum(grad * x1))) * x2",
                                    .stage = stage::after_infer_shape,
                                    .family = pass_family::cann,
                                    .repeats = true,
                                    .support = ascend::softmax_grad::detail::support};
  static constexpr const auto& rules = ascend::softmax_grad::fuse_v2;
};

struct softmax_grad_any_order_pass {
  static constexpr pass_facts facts{
      .name = "SoftmaxGradExtAnyOrderFusionPass",
      .summary = "Fuses a softmax gradient in any order and grouping, or in PyTorch's form",
      .stage = stage::after_builtin_fusion_pass,
      .family = pass_family::ascend,
      .support = ascend::softmax_grad::detail::support};
  static constexpr const auto& rules = ascend::softmax_grad::fuse_any_order;
};

}  // namespace npufuse::detail
