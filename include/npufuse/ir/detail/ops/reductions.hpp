// ONNX's ops that work along axes: reductions, softmax and the normalisations that no rule makes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/broadcasting.hpp>
#include <npufuse/ir/detail/ops/unary.hpp>

namespace npufuse::detail::op_defs {

inline dims reduced(const dims& from, const integers& marks, bool keeps_dims) {
  dims shape;
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (marks[i] == 0 || keeps_dims) shape.push_back(marks[i] == 0 ? from[i] : dim{1});
  }
  return shape;
}

inline std::optional<integers> reduction_marks(const op_call& call, const integers& axes, std::size_t rank) {
  return axes.empty() ? integers(rank, flag(call, "noop_with_empty_axes") ? 0 : 1) : axis_marks(axes, rank);
}

inline inferred infer_reduction(const op_call& call) {
  const auto& from = call.type(0).shape;
  const auto axes = call.has(1) ? integers_of(call, 1) : integers{};
  if (!from || !axes) return flag(call, "keepdims") ? same_rank(call) : shaped(call);
  const auto marks = reduction_marks(call, *axes, from->size());
  return marks ? shaped(call, reduced(*from, *marks, flag(call, "keepdims"))) : bad_axis(call);
}

inline double larger(double a, double b) { return combine(operation::maximum, a, b); }

/// Subtracts from each element the logarithm of its group's sum of exponentials, which it returns.
inline numbers log_softmax(numbers& values, const groups& group) {
  numbers peaks = group.fold(values, -infinity, larger);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] -= peaks[group[i]];
  const numbers sums = group.fold(values, 0, [](double total, double x) { return total + std::exp(x); });
  for (std::size_t i = 0; i < values.size(); ++i) values[i] -= std::log(sums[group[i]]);
  for (std::size_t i = 0; i < peaks.size(); ++i) peaks[i] += std::isinf(peaks[i]) ? 0 : std::log(sums[i]);
  return peaks;
}

inline evaluated reduce_integers(const evaluation& e, std::string_view kind, const groups& group) {
  const bool is_extreme = kind == "Max" || kind == "Min";
  if ((!is_extreme && kind != "Sum" && kind != "Prod") || (is_extreme && group.size() == 0) ||
      e.input(0).element() == element_type::uint64) {
    return only_floating(e.call);
  }
  const auto [what, start] = kind == "Sum"    ? std::pair{operation::add, std::int64_t{0}}
                             : kind == "Prod" ? std::pair{operation::multiply, std::int64_t{1}}
                             : kind == "Max"  ? std::pair{operation::maximum, INT64_MIN}
                                              : std::pair{operation::minimum, INT64_MAX};
  integers totals(group.count(), start);
  const integers values = e.wholes(0);
  for (std::size_t i = 0; i < values.size(); ++i)
    totals[group[i]] = combine(what, totals[group[i]], values[i]).value_or(0);
  return e.give(totals);
}

inline evaluated evaluate_reduction(const evaluation& e) {
  const integers& shape = e.input(0).shape();
  const auto marks = reduction_marks(e.call, e.call.has(1) ? e.wholes(1) : integers{}, shape.size());
  if (!marks) return bad_axis(e.call);
  const groups group(shape, *marks);
  const std::string_view kind = std::string_view(e.call.definition.name).substr(std::string_view("Reduce").size());
  if (!is_floating(e.input(0).element())) return reduce_integers(e, kind, group);
  numbers values = e.reals(0);
  if (kind == "Mean") return e.give(group.means(values));
  if (kind == "Max") return e.give(group.fold(values, -infinity, larger));
  if (kind == "Min") return e.give(group.fold(values, infinity, [](double a, double b) { return -larger(-a, -b); }));
  if (kind == "Prod") return e.give(group.fold(values, 1, [](double a, double b) { return a * b; }));
  if (kind == "LogSumExp") return e.give(log_softmax(values, group));
  const bool squares = kind == "L2" || kind == "SumSquare";
  if (squares || kind == "L1") {
    for (double& x : values) x = squares ? x * x : std::abs(x);
  }
  numbers totals = group.sums(values);
  for (double& total : totals) total = kind == "L2" ? std::sqrt(total) : kind == "LogSum" ? std::log(total) : total;
  return e.give(totals);
}

inline inferred infer_arg_extreme(const op_call& call) {
  const auto& from = call.type(0).shape;
  if (!from) return typed(element_type::int64);
  const auto marks = axis_marks({integer(call, "axis")}, from->size());
  return marks ? typed(element_type::int64, reduced(*from, *marks, flag(call, "keepdims"))) : bad_axis(call);
}

/// The type of input 0, which must have the axis that the attribute `axis` names.
inline inferred infer_along_axis(const op_call& call) {
  const auto rank = call.type(0).rank();
  return rank && !axis_in(integer(call, "axis"), *rank) ? bad_axis(call) : like_input(call);
}

/// Before opset 13, the default axis was 1, and all dims from the axis on counted as one.
inline bool upgrade_softmax(int opset, std::vector<named_attribute>& attributes) {
  if (opset >= 13 || find_attribute(attributes, "axis").as_int() == -1) return true;
  if (find_attribute(attributes, "axis").is_absent()) attributes.push_back({"axis", 1});
  attributes.push_back({"flatten", 1});
  return true;
}

inline evaluated evaluate_softmax(const evaluation& e) {
  const std::size_t axis = axis_in(integer(e.call, "axis"), e.shape().size()).value_or(0);
  numbers values = e.reals(0);
  log_softmax(values, groups(e.shape(), axis, flag(e.call, "flatten") ? e.shape().size() : axis + 1));
  if (e.call.definition.name == "Softmax") {
    for (double& x : values) x = std::exp(x);
  }
  return e.give(values);
}

/// Inputs (x, scale, bias, mean, variance); results y, then the running statistics.
inline inferred infer_batch_norm(const op_call& call) {
  const auto& shape = call.type(0).shape;
  if (shape && shape->empty()) return bad_rank(call);
  dim channels = !shape ? dim{} : shape->size() == 1 ? dim{1} : (*shape)[1];
  for (std::size_t i = 1; i < call.inputs.size(); ++i) {
    const auto& own = call.type(i).shape;
    if (own && (own->size() != 1 || !unify(channels, own->front()))) return bad_shapes(call);
  }
  if (call.results == 1) return like_input(call);
  const element_type element = call.type(call.has(3) ? 3 : 0).element;
  return also(also(like_input(call), element, dims{channels}), element, dims{channels});
}

/// The elements of each channel, which is dim 1.
inline groups channels_of(const integers& shape) {
  integers marks(shape.size(), 1);
  if (marks.size() > 1) marks[1] = 0;
  return {shape, marks};
}

struct batch_norm_form {
  bool training;
  /// The share of this batch in the running statistics.
  double update;
  bool unbiased_running_variance;
};

inline evaluated batch_norm(const evaluation& e, batch_norm_form form) {
  const groups channel = channels_of(e.shape());
  const integers count{to_signed(channel.count())};
  const numbers scale = e.reals(1, count, 1);
  const numbers bias = e.reals(2, count);
  numbers running_mean = e.reals(3, count);
  numbers running_variance = e.reals(4, count, 1);
  numbers y = e.reals(0);
  const numbers mean = form.training ? channel.means(y) : running_mean;
  for (std::size_t i = 0; i < y.size(); ++i) y[i] -= mean[channel[i]];
  const numbers variance = form.training ? channel.mean_squares(y) : running_variance;
  const double epsilon = real(e.call, "epsilon");
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] = y[i] / std::sqrt(variance[channel[i]] + epsilon) * scale[channel[i]] + bias[channel[i]];
  }
  const double correction = form.unbiased_running_variance ? channel.size() / (channel.size() - 1) : 1;
  for (std::size_t c = 0; form.training && !y.empty() && c < mean.size(); ++c) {
    running_mean[c] += form.update * (mean[c] - running_mean[c]);
    running_variance[c] += form.update * (variance[c] * correction - running_variance[c]);
  }
  return e.give_all({&y, &running_mean, &running_variance});
}

[[gnu::cold]] inline void define_reduction_ops(ir::op_set& ops) {
  for (const char* name : {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL1", "ReduceL2",
                           "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare"}) {
    const bool is_sum = std::string_view(name) == "ReduceSum";
    op_builder made(name, 1);
    made.with("noop_with_empty_axes", 0);
    if (std::string_view(name) == "ReduceMean") made.last().ge_fallback = true;
    made.with("keepdims", 1).promotes("axes", 1, is_sum ? 13 : 18);
    made.infer(1, infer_reduction).evaluate(evaluate_reduction);
    if (is_sum || std::string_view(name) == "ReduceMean") {
      made.in_ge().ge_signature("x, axes -> y {keep_dims: bool, noop_with_empty_axes: bool}");
      made.last().ge_name = "keep_dims";
      made.last().ge_fallback = false;
    }
    ops.define(made);
  }
  for (const char* name : {"ArgMax", "ArgMin"}) {
    ops.define(op_builder(name, 1)
                   .with("axis", 0)
                   .with("keepdims", 1)
                   .with("select_last_index", 0)
                   .infer(1, infer_arg_extreme));
  }
  for (const char* name : {"Softmax", "LogSoftmax", "Hardmax"}) {
    op_builder made(name, 1);
    made.with("axis", -1).with("flatten", 0).last().internal = true;
    made.upgrade(upgrade_softmax).infer(1, infer_along_axis).evaluate(name[0] == 'H' ? nullptr : evaluate_softmax);
    ops.define(made);
  }
  ops.define(op_builder("BatchNormalization", 1)
                 .with("epsilon", 1e-5)
                 .with("momentum", 0.9)
                 .with("training_mode", 0)
                 .with("spatial", 1)
                 .upgrade([](int, std::vector<named_attribute>& given) {
                   return find_attribute(given, "spatial").as_int() != 0;
                 })
                 .infer(5, infer_batch_norm)
                 .evaluate([](const evaluation& e) {
                   // Before opset 14, asking for the statistics was what turned training on.
                   return batch_norm(
                       e, {flag(e.call, "training_mode") || e.call.results > 1, 1 - real(e.call, "momentum"), false});
                 }));
  ops.define(op_builder("InstanceNormalization", 1).with("epsilon", 1e-5).infer(3, like_input));
  ops.define(op_builder("GroupNormalization", 18)
                 .with("epsilon", 1e-5)
                 .with("stash_type", 1)
                 .with({"num_groups"})
                 .upgrade([](int opset, std::vector<named_attribute>&) {
                   return opset >= 21;
                 })  // scale was one for each group
                 .infer(3, like_input));
  for (const char* name : {"GroupNormalization-18", "GroupNormalization-19", "GroupNormalization-20"}) {
    ops.define(op_builder(name).with("epsilon", 1e-5).with({"num_groups"}).infer(3, like_input));
  }
  ops.define(op_builder("LpNormalization", 1).with("axis", -1).with("p", 2).infer(1, infer_along_axis));
  ops.define(op_builder("MeanVarianceNormalization", 9)
                 .with("axes", integers{0, 2, 3})
                 .with("epsilon", 1e-9)
                 .infer(1, like_input));
  ops.define(op_builder("LRN", 1)
                 .with("alpha", 1e-4)
                 .with("beta", 0.75)
                 .with("bias", 1.0)
                 .with({"size"})
                 .infer(1, like_input));
  ops.define(op_builder("CumSum", 11).with("exclusive", 0).with("reverse", 0).infer(2, like_input));
  ops.define(op_builder("CumProd", 26).with("exclusive", 0).with("reverse", 0).infer(2, like_input));
}

}  // namespace npufuse::detail::op_defs
