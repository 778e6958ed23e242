// ONNX's ops that slide a window over the dims after batch and channel: convolutions and pooling.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/shapes.hpp>

namespace npufuse::detail::op_defs {

/// The attributes of a sliding window, checked, and bounded so that arithmetic on them cannot overflow.
struct window {
  static constexpr std::int64_t most = INT32_MAX;

  integers kernel;
  integers strides;
  integers dilations;
  /// All that come before, then all that come after.
  integers pads;
  integers output_padding;
  std::string_view auto_pad;

  bool keeps_size() const { return auto_pad.starts_with("SAME"); }
  std::int64_t reach(std::size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  std::int64_t padding(std::size_t axis) const { return pads[axis] + pads[axis + kernel.size()]; }

  dim result_extent(const op_call& call, std::size_t axis, dim extent) const {
    if (kernel[axis] < 1 || extent.size() > most) return {};
    // ONNX Runtime pads a pool to the same size as if it were not dilated, so its result is shorter than ONNX's.
    if (keeps_size() && reach(axis) != kernel[axis] && call.definition.name.ends_with("Pool")) return {};
    const std::int64_t stride = strides[axis];
    const std::int64_t slack = keeps_size() ? -1 : padding(axis) - reach(axis);
    const bool rounds_up = !keeps_size() && flag(call, "ceil_mode") && stride > 1;
    if (!extent.is_static()) {
      if (rounds_up) return {};
      return stride == 1 && slack == -1 ? extent : dim_algebra{call.facts}.derived('w', {extent, slack, stride});
    }
    if (extent.size() + slack < 0) return {};
    const std::int64_t last = (extent.size() + slack + (rounds_up ? stride - 1 : 0)) / stride;
    // Opsets and runtimes differ on a last window that starts in the padding.
    return flag(call, "ceil_mode") && last * stride >= extent.size() + pads[axis] ? dim{} : dim{last + 1};
  }
};

/// A kernel extent may be -1, for unknown.
inline result<window> window_of(const op_call& call, integers kernel) {
  const std::size_t rank = kernel.size();
  window made{std::move(kernel),
              list(call, "strides", rank, 1),
              list(call, "dilations", rank, 1),
              list(call, "pads", 2 * rank),
              list(call, "output_padding", rank),
              text(call, "auto_pad")};
  const auto fits = [](const integers& values, std::size_t count, std::int64_t least) {
    return values.size() == count &&
           std::all_of(values.begin(), values.end(), [=](std::int64_t x) { return x >= least && x <= window::most; });
  };
  if (!fits(made.kernel, rank, -1) || !fits(made.strides, rank, 1) || !fits(made.dilations, rank, 1) ||
      !fits(made.pads, 2 * rank, 0) || !fits(made.output_padding, rank, 0)) {
    return invalid(call, "the kernel, strides, dilations or pads have a wrong length or value");
  }
  if (made.auto_pad == "VALID") made.pads.assign(2 * rank, 0);
  return made;
}

/// The window of a convolution whose weight has this shape.
inline result<window> convolution_window(const op_call& call, const dims& weight) {
  if (weight.size() < 3) return bad_rank(call);
  integers kernel;
  for (std::size_t i = 2; i < weight.size(); ++i) kernel.push_back(weight[i].size());
  return window_of(call, std::move(kernel));
}

inline inferred convolved(const op_call& call, element_type element, const tensor_type& input,
                          const tensor_type& weight, bool is_transposed) {
  if (!input.shape && !weight.shape) return typed(element);
  dims shape = input.shape ? *input.shape : dims(weight.shape->size());
  const dims filter = weight.shape.value_or(dims(shape.size()));
  if (shape.size() != filter.size()) return bad_rank(call);
  const auto slide = convolution_window(call, filter);
  if (!slide) return slide.error();
  const dim_algebra math{call.facts};
  const std::int64_t group = integer(call, "group");
  if (group < 1 || (filter[0].is_static() && filter[0].size() % group != 0)) return invalid(call, "group is invalid");
  const dim grouped = math.product(filter[1], group);
  if (!unify(shape[1], is_transposed ? filter[0] : grouped)) return bad_shapes(call);
  shape[1] = is_transposed ? grouped : filter[0];
  const integers wanted = list(call, "output_shape");
  for (std::size_t i = 0; i + 2 < shape.size(); ++i) {
    dim& extent = shape[i + 2];
    if (!is_transposed) {
      extent = slide->result_extent(call, i, extent);
    } else if (!wanted.empty()) {
      extent = wanted.size() == slide->kernel.size() ? dim{wanted[i]} : dim{};
    } else if (slide->kernel[i] < 1 || slide->keeps_size() || extent.size() > window::most) {
      extent = {};
    } else {
      const std::int64_t rest = slide->reach(i) + slide->output_padding[i] - slide->padding(i) - slide->strides[i];
      extent = extent.is_static() ? dim{extent.size() * slide->strides[i] + rest}
                                  : math.sum(math.product(extent, slide->strides[i]), rest);
    }
  }
  return typed(element, std::move(shape));
}

inline inferred infer_conv(const op_call& call) {
  const bool is_transposed = call.definition.name == "ConvTranspose";
  inferred types = convolved(call, first_known_element(call), call.type(0), call.type(1), is_transposed);
  const auto& bias = call.type(2).shape;
  if (types && bias && types->front().shape) {
    if (bias->size() != 1 || !unify((*types->front().shape)[1], bias->front())) return bad_shapes(call);
  }
  return types;
}

/// The three tensors of a convolution y = x * w. Each of its gradients is the same sum, solved for another of them.
struct convolution {
  struct operand {
    integers shape;
    numbers values;
  };
  operand x, w, y;

  /// Sets `target`, which is one of the three, from the other two.
  void solve(const op_call& call, operand& target) {
    target.values.assign(count_of(target.shape), 0);
    const auto slide = convolution_window(call, dims(w.shape.begin(), w.shape.end()));
    if (!slide || x.values.empty() || w.values.empty() || y.values.empty()) return;
    const auto area = [](const operand& of) { return count_of(std::span(of.shape).subspan(2)); };
    const std::size_t outputs = to_index(w.shape[0]);
    const std::size_t inputs = to_index(w.shape[1]);
    const std::size_t outputs_in_group = outputs / to_index(integer(call, "group"));
    for (std::size_t tap = 0; tap < area(w); ++tap) {
      const auto pairs = meetings(*slide, tap);
      for (std::size_t plane = 0; plane < y.values.size() / area(y); ++plane) {
        const std::size_t first = plane / outputs * to_index(x.shape[1]) + plane % outputs / outputs_in_group * inputs;
        for (std::size_t c = 0; c < inputs; ++c) {
          double* const xs = &x.values[(first + c) * area(x)];
          double* const ys = &y.values[plane * area(y)];
          double& weight = w.values[(plane % outputs * inputs + c) * area(w) + tap];
          for (const auto& [from, to] : pairs) {
            if (&target == &y) ys[to] += xs[from] * weight;
            if (&target == &x) xs[from] += ys[to] * weight;
            if (&target == &w) weight += xs[from] * ys[to];
          }
        }
      }
    }
  }

 private:
  /// The places in a plane of x and of y that one element of the kernel connects.
  std::vector<std::pair<std::size_t, std::size_t>> meetings(const window& slide, std::size_t tap) const {
    std::vector<std::pair<std::size_t, std::size_t>> pairs(1);
    const integers kernel_strides = strides_of(slide.kernel);
    for (std::size_t axis = 0; axis < slide.kernel.size(); ++axis) {
      const std::int64_t in = x.shape[axis + 2];
      const std::int64_t out = y.shape[axis + 2];
      const std::int64_t spare = std::max<std::int64_t>(0, (out - 1) * slide.strides[axis] + slide.reach(axis) - in);
      const std::int64_t pad =
          slide.keeps_size() ? (spare + (slide.auto_pad == "SAME_LOWER" ? 1 : 0)) / 2 : slide.pads[axis];
      const std::int64_t shift =
          to_signed(tap) / kernel_strides[axis] % slide.kernel[axis] * slide.dilations[axis] - pad;
      for (const auto& [from, to] : std::exchange(pairs, {})) {
        for (std::int64_t o = 0; o < out; ++o) {
          const std::int64_t i = o * slide.strides[axis] + shift;
          if (i >= 0 && i < in) pairs.emplace_back(from * to_index(in) + to_index(i), to * to_index(out) + to_index(o));
        }
      }
    }
    return pairs;
  }
};

inline evaluated evaluate_conv(const evaluation& e) {
  const bool is_transposed = e.call.definition.name == "ConvTranspose";
  if (!is_floating(e.input(0).element())) return only_floating(e.call);
  if (!list(e.call, "output_shape").empty()) return invalid(e.call, "output_shape cannot be evaluated");
  convolution conv{{e.input(0).shape(), e.reals(0)}, {e.input(1).shape(), e.reals(1)}, {e.shape(), {}}};
  if (is_transposed) std::swap(conv.x, conv.y);
  convolution::operand& target = is_transposed ? conv.x : conv.y;
  conv.solve(e.call, target);
  const numbers bias = e.reals(2, {e.shape()[1]});
  const std::size_t area = to_index(strides_of(e.shape())[1]);
  for (std::size_t k = 0; k < target.values.size(); ++k) target.values[k] += bias[k / area % bias.size()];
  return e.give(target.values);
}

inline inferred infer_pool(const op_call& call) {
  const auto slide = window_of(call, list(call, "kernel_shape"));
  if (!slide) return slide.error();
  dims shape = call.type(0).shape.value_or(dims(slide->kernel.size() + 2));
  if (shape.size() != slide->kernel.size() + 2) return bad_rank(call);
  for (std::size_t i = 2; i < shape.size(); ++i) shape[i] = slide->result_extent(call, i - 2, shape[i]);
  return also(shaped(call, shape), element_type::int64, shape);
}

inline inferred infer_global_pool(const op_call& call) {
  auto shape = call.type(0).shape;
  for (std::size_t i = 2; shape && i < shape->size(); ++i) (*shape)[i] = 1;
  return shaped(call, std::move(shape));
}

[[gnu::cold]] inline void define_window_ops(ir::op_set& ops) {
  const auto sliding = [](const char* name, int since) -> op_builder {
    return op_builder(name, since).with({"kernel_shape", "strides", "dilations", "pads"}).with("auto_pad", "NOTSET");
  };
  ops.define(sliding("Conv", 1)
                 .with("group", 1)
                 .infer(2, infer_conv)
                 .evaluate(evaluate_conv)
                 .cost([](const op_call& call, std::span<const tensor_type> results) {
                   return volume(results[0]) * volume(call.type(1), 1);
                 }));
  ops.define(sliding("ConvTranspose", 1)
                 .with("group", 1)
                 .with({"output_padding", "output_shape"})
                 .infer(2, infer_conv)
                 .evaluate(evaluate_conv)
                 .cost([](const op_call& call, std::span<const tensor_type>) {
                   return volume(call.type(0)) * volume(call.type(1), 1);
                 }));
  ops.define(sliding("ConvInteger", 10).with("group", 1).infer(2, [](const op_call& call) {
    return convolved(call, element_type::int32, call.type(0), call.type(1), false);
  }));
  ops.define(sliding("QLinearConv", 10).with("group", 1).infer(8, [](const op_call& call) {
    return convolved(call, call.type(7).element, call.type(0), call.type(3), false);
  }));
  ops.define(sliding("MaxPool", 1).with("ceil_mode", 0).with("storage_order", 0).infer(1, infer_pool));
  ops.define(sliding("AveragePool", 1).with("ceil_mode", 0).with("count_include_pad", 0).infer(1, infer_pool));
  ops.define(sliding("LpPool", 1).with("ceil_mode", 0).with("p", 2).infer(1, infer_pool));
  ops.define(op_builder("GlobalAveragePool", 1).infer(1, infer_global_pool).evaluate([](const evaluation& e) {
    return e.give(groups(e.input(0).shape(), 2, e.shape().size()).means(e.reals(0)));
  }));
  ops.define(op_builder("GlobalMaxPool", 1).infer(1, infer_global_pool));
  ops.define(op_builder("GlobalLpPool", 1).with("p", 2).infer(1, infer_global_pool));
}

}  // namespace npufuse::detail::op_defs
