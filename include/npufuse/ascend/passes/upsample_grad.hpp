// The gradient of nearest-neighbour upsampling, a Reshape and sums over blocks of pixels, as UpsampleNearest2dGrad.
//
//   nf::rewrite(graph, ascend::fuse_upsample_grad, {}, ascend::settings{.soc = chip});
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <npufuse/ascend/detail/ops/from_kernel.hpp>
#include <npufuse/ascend/detail/ops/upsample.hpp>
#include <npufuse/ascend/detail/pass_facts.hpp>
#include <npufuse/ascend/detail/type_tests.hpp>
#include <npufuse/ir/detail/ops/spelling.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail::op_defs {

/// The op is defined to add in float32.
inline evaluated evaluate_upsample_grad(const evaluation& e) {
  if (!is_floating(e.input(0).element()) || e.input(0).element() == element_type::float64) {
    return invalid(e.call, "grad_output is not float16, bfloat16 or float32");
  }
  const numbers given = e.reals(0);
  const std::vector<float> grad(given.begin(), given.end());
  std::vector<float> sums(e.size());
  const auto done =
      kernels::reference::upsample_nearest2d_grad<float>(grad, sums, upsample_arguments_of(e.call, e.shape()));
  return from_kernel(e, done, numbers(sums.begin(), sums.end()));
}

/// Sums the windows of each axis: by reshaping if all are equally long, or else by gathering, with an added zero to
/// fill the short ones.
inline spelled spell_upsample_grad(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const auto arguments = tabled_arguments(call);
  if (!arguments) return arguments.error();
  const spelling data(call, into, inputs);
  const spelling op = data.widened();
  value x = op.from(data, inputs[0]);
  integers shape{arguments->batch, arguments->channels, arguments->output.height, arguments->output.width};
  for (const std::int64_t at : {2, 3}) {
    const kernels::nearest_axis axis = at == 2 ? arguments->rows() : arguments->columns();
    const integers bounds = kernels::gradient_windows(axis, kernels::gradient_rule::window);
    std::int64_t longest = 1;
    for (std::size_t i = 1; i < bounds.size(); ++i) longest = std::max(longest, bounds[i] - bounds[i - 1]);
    if (longest * axis.input > most_elements) return invalid(call, "the windows are too long to save");
    integers members;
    for (std::size_t i = 1; i < bounds.size(); ++i) {
      for (std::int64_t o = bounds[i - 1]; o < bounds[i - 1] + longest; ++o)
        members.push_back(o < bounds[i] ? o : axis.output);
    }
    shape[to_index(at)] = axis.input;
    if (members == first_axes(to_index(axis.output))) {
      integers split = shape;
      split.insert(split.begin() + at + 1, longest);
      x = op("Reshape", {x, op.table(call, {5}, split)});
    } else {
      integers pads(8);
      pads[to_index(at + 4)] = 1;
      x = op("Gather", {op("Pad", {x, op.list(pads)}), op.table(call, {axis.input, longest}, members)}, "axis", at);
    }
    x = op("ReduceSum", {x, op.list({at + 1})}, "keepdims", 0);
  }
  return give({data.from(op, x)});
}

[[gnu::cold]] inline void define_upsample_grad_ops(ir::op_set& ops) {
  for (const char* name : {"UpsampleNearest2dGrad", "UpsampleNearestExact2dGrad"}) {
    ops.define(upsample_op(name)
                   .ge_signature("grad_output -> grad_input {output_size, input_size, scales_h, scales_w}")
                   .with({"input_size"})
                   .evaluate(evaluate_upsample_grad)
                   .body(1, spell_upsample_grad));
  }
}

}  // namespace npufuse::detail::op_defs

namespace npufuse::detail::upsample_grad_rules {

using integers = std::vector<std::int64_t>;

inline constexpr op_support support[] = {
    {"UpsampleNearest2dGrad", {"Ascend910B", "Ascend910_93"}, device_floats},
    {"UpsampleNearestExact2dGrad", {"Ascend910B", "Ascend910_93", "Ascend950"}, device_floats},
};

// With whole factors, the gradient is the sum over dims 3 and 5 of [N, C, H, factor, W, factor], in one step or two.
inline constexpr auto grad = var<"grad">;
inline constexpr auto first_axes = named<"first_axes">(constant);
inline constexpr auto second_axes = named<"second_axes">(constant);
inline constexpr auto ReduceSum = op<"ReduceSum">.with(attr<"keepdims"> == 0, waive<"noop_with_empty_axes">);
inline constexpr auto blocks = named<"blocks">(op<"Reshape">(grad, any).with(waive<"allowzero">));
inline constexpr auto block_sums = maybe(ReduceSum(link, second_axes), ReduceSum(blocks, first_axes));

/// The dims of `left` that remain after a sum over `summed`; none if that is not a list of different axes.
inline integers without(integers left, const tensor& summed) {
  const integers places = (summed.size() <= 2 ? summed.integers() : std::nullopt).value_or(integers{});
  const std::int64_t rank = std::ssize(left);
  for (const std::int64_t place : places) {
    if (place < -rank || place >= rank) return {};
    left[static_cast<std::size_t>((place + rank) % rank)] = -1;
  }
  const bool is_list = !places.empty() && std::erase(left, -1) == places.size();
  return is_list ? left : integers{};
}

inline bool splits_height_and_width(const tensor_type& image, const tensor_type& split) {
  const auto from = image.static_shape();
  const auto to = split.static_shape();
  if (!is_image(image) || !from || !to || to->size() != 6 || element_count(*to).value_or(0) == 0) return false;
  return *from == integers{(*to)[0], (*to)[1], (*to)[2] * (*to)[3], (*to)[4] * (*to)[5]};
}

inline constexpr auto fuse =
    rule<"UpsampleNearest2dGrad">(block_sums)
        .when("the SoC has UpsampleNearest2dGrad for this element type",
              [](const auto& m, const ascend::settings& target) {
                return is_device_float(m.type(grad).element) && has_kernel(target, support, "UpsampleNearest2dGrad");
              })
        .when("the Reshape splits the height and width of a static NCHW image",
              [](const auto& m) { return splits_height_and_width(m.type(grad), m.type(blocks)); })
        .when("the sums are over the two factors",
              [](const auto& m) {
                integers left = without({0, 1, 2, 3, 4, 5}, *m.constant(first_axes));
                if (const auto second = m.get(second_axes)) left = without(left, *m.constant(*second));
                return left == integers{0, 1, 2, 4};
              })
        .to([](const auto& m, auto& b) {
          const integers split = *m.type(blocks).static_shape();
          return b.op("UpsampleNearest2dGrad", {m[grad]},
                      {{"output_size", height_and_width(m.type(grad))},
                       {"input_size", integers{split[0], split[1], split[2], split[4]}}});
        });

}  // namespace npufuse::detail::upsample_grad_rules

namespace npufuse::ascend {

/// Makes UpsampleNearest2dGrad from a Reshape and sums over blocks of pixels. The context is `settings`.
inline constexpr auto fuse_upsample_grad = npufuse::detail::upsample_grad_rules::fuse;

}  // namespace npufuse::ascend

namespace npufuse::detail {

struct upsample_grad_pass {
  static constexpr pass_facts facts{
      .name = "UpsampleNearest2dGradFusionPass",
      .summary = "Fuses a Reshape and a sum over blocks of pixels into UpsampleNearest2dGrad",
      .stage = stage::after_builtin_fusion_pass,
      .family = pass_family::ascend,
      .support = upsample_grad_rules::support};
  static constexpr const auto& rules = ascend::fuse_upsample_grad;
  static constexpr auto define_ops = op_defs::define_upsample_grad_ops;
};

}  // namespace npufuse::detail
