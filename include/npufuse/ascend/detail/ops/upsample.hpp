// What UpsampleNearest and its two gradients share: attributes, type inference and the arguments of the kernels.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>

#include <npufuse/ir/detail/ops/op_builder.hpp>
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

inline op_builder upsample_op(const char* name) {
  return op_builder(name)
      .in_ge()
      .with({"output_size"})
      .with("scales_h", 0.0)
      .with("scales_w", 0.0)
      .infer(1, infer_upsample);
}

}  // namespace npufuse::detail::op_defs
