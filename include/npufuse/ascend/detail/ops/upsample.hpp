// The definitions of UpsampleNearest and its two gradients, on NCHW images.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <npufuse/ascend/detail/ops/fused.hpp>
#include <npufuse/kernels/upsample_reference.hpp>

namespace npufuse::detail::op_defs {

inline bool is_forward_upsample(const op_call& call) { return call.definition.name == "UpsampleNearest"; }

inline inferred infer_upsample(const op_call& call) {
  const bool forward = is_forward_upsample(call);
  const integers output = list(call, "output_size");
  const integers input = list(call, "input_size");
  const auto is_size = [](const integers& size, std::size_t rank) {
    return size.size() == rank && count_of(size) != 0;
  };
  if (!is_size(output, 2)) return invalid(call, "output_size is not two positive extents");
  if (!forward && !is_size(input, 4)) return invalid(call, "input_size is not four positive extents");
  for (const char* name : {"scales_h", "scales_w"}) {
    const double scale = real(call, name);
    if (!std::isfinite(scale) || scale < 0) return invalid(call, std::string(name) + " is negative or not finite");
  }
  const dims from = call.type(0).shape.value_or(dims(4));
  if (from.size() != 4) return bad_rank(call);
  if (forward) return shaped(call, dims{from[0], from[1], output[0], output[1]});
  if (contradict({{}, from}, {{}, dims{input[0], input[1], output[0], output[1]}})) {
    return invalid(call, "grad_output does not have the shape that input_size and output_size give");
  }
  return shaped(call, dims(input.begin(), input.end()));
}

/// `input` is the shape of the forward op's input.
inline kernels::upsample_arguments upsample_arguments_of(const op_call& call, const integers& input) {
  const integers output = list(call, "output_size");
  // The forward op holds input over output, and the gradients and the kernels take the reciprocal.
  const auto scale = [&](const char* name) {
    return is_forward_upsample(call) && real(call, name) != 0 ? 1 / real(call, name) : real(call, name);
  };
  const bool exact = flag(call, "exact_mode") || call.definition.name == "UpsampleNearestExact2dGrad";
  return {.batch = input[0],
          .channels = input[1],
          .input = {input[2], input[3]},
          .output = {output[0], output[1]},
          .mode = exact ? kernels::nearest_mode::exact : kernels::nearest_mode::floor,
          .scales = {scale("scales_h"), scale("scales_w")}};
}

inline evaluated evaluate_upsample(const evaluation& e) {
  numbers y(e.size());
  const auto arguments = upsample_arguments_of(e.call, e.input(0).shape());
  return from_kernel(e, kernels::upsample_nearest2d<double>(e.reals(0), y, arguments), y);
}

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

/// The arguments of a call that is to be spelled with tables of indices.
inline result<kernels::upsample_arguments> tabled_arguments(const op_call& call) {
  if (const inferred valid = infer_upsample(call); !valid) return valid.error();
  integers input = list(call, "input_size", 4, 1);
  for (std::size_t i = 2; is_forward_upsample(call) && i < 4; ++i) {
    input[i] = call.type(0).shape ? (*call.type(0).shape)[i].size() : -1;
  }
  const auto made = upsample_arguments_of(call, input);
  const auto [least, most] = std::minmax({input[2], input[3], made.output.height, made.output.width});
  if (least < 1 || most > 1 << 20)
    return invalid(call, "it can be saved only with a known height and width of up to 2^20");
  return made;
}

/// A Resize where both axes repeat each pixel evenly, since runtimes have a fast path for that; otherwise two Gathers.
inline spelled spell_upsample(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const auto arguments = tabled_arguments(call);
  if (!arguments) return arguments.error();
  integers sources[2];
  numbers factors{1, 1};
  bool repeats = call.opset == 0 || call.opset >= 11;
  for (const kernels::nearest_axis axis : {arguments->rows(), arguments->columns()}) {
    const std::int64_t factor = axis.output / axis.input;
    repeats = repeats && axis.output % axis.input == 0;
    for (std::int64_t o = 0; o < axis.output; ++o) {
      sources[factors.size() - 2].push_back(kernels::source_index(axis, o));
      repeats = repeats && sources[factors.size() - 2].back() == o / factor;
    }
    factors.push_back(static_cast<double>(factor));
  }
  const spelling op(call, into, inputs);
  if (!repeats) {
    const value wide = op("Gather", {inputs[0], op.table(call, {arguments->output.width}, sources[1])}, "axis", 3);
    return give({op("Gather", {wide, op.table(call, {arguments->output.height}, sources[0])}, "axis", 2)});
  }
  // Opsets 11 and 12 require the region of interest, which may be empty.
  const value region = into.add_constant(tensor::from_numbers(element_type::float32, {0}, {}));
  const value y =
      op("Resize", {inputs[0], region, into.add_constant(tensor::from_numbers(element_type::float32, {4}, factors))});
  return give({op.set(op.set(y, "coordinate_transformation_mode", "asymmetric"), "nearest_mode", "floor")});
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

[[gnu::cold]] inline void define_upsample_ops(ir::op_set& ops) {
  const auto resampling = [](const char* name) -> op_builder {
    return op_builder(name)
        .in_ge()
        .with({"output_size"})
        .with("scales_h", 0.0)
        .with("scales_w", 0.0)
        .infer(1, infer_upsample);
  };
  ops.define(resampling("UpsampleNearest").with("exact_mode", false).evaluate(evaluate_upsample).body(spell_upsample));
  for (const char* name : {"UpsampleNearest2dGrad", "UpsampleNearestExact2dGrad"}) {
    ops.define(resampling(name).with({"input_size"}).evaluate(evaluate_upsample_grad).body(spell_upsample_grad));
  }
}

}  // namespace npufuse::detail::op_defs
