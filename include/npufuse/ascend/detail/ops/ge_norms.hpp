// GE's norms and quantisers, and the ops that fuse them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ascend/detail/ops/ge_op.hpp>

namespace npufuse::detail::op_defs {

/// The shape of a statistic over the dims from `first` on, which it keeps as 1.
inline std::optional<dims> statistic_shape(std::optional<dims> shape, std::size_t first) {
  for (std::size_t i = first; shape && i < shape->size(); ++i) (*shape)[i] = 1;
  return shape;
}

/// The shape of one scale for each row.
inline std::optional<dims> row_shape(std::optional<dims> shape) {
  if (!shape || shape->empty()) return std::nullopt;
  shape->pop_back();
  return shape;
}

/// The results `y, rstd, x` of the RMS norm of the sum of all inputs before `gamma`.
inline inferred infer_summed_norm(const op_call& call, std::size_t gamma) {
  const element_type element = call.type(0).element;
  inferred sum = broadcast_inputs(call, element, gamma);
  if (!sum) return sum;
  const std::optional<dims>& shape = sum->front().shape;
  const auto weights = call.type(gamma).rank();
  for (std::size_t i = 0; i < gamma; ++i) {
    if (contradict(call.type(i), sum->front())) return invalid(call, "the addends differ in type or shape");
  }
  if (!call.has(gamma) || !may_fit(call.type(gamma).shape, shape)) return bad_shapes(call);
  const auto rstd = shape && weights ? statistic_shape(shape, shape->size() - *weights) : std::nullopt;
  return also(also(sum, element_type::float32, rstd), element, shape);
}

struct summed_norm {
  numbers y;
  numbers rstd;
  numbers x;
};

/// Each sum, and `y`, is rounded to the type of the data.
inline summed_norm evaluate_summed_norm(const evaluation& e, std::size_t gamma) {
  const integers& shape = e.input(0).shape();
  numbers x = e.reals(0);
  for (std::size_t addend = 1; addend < gamma; ++addend) {
    const numbers other = e.reals(addend);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] += other[i];
    x = rounded(e.input(0).element(), x);
  }
  const groups row(shape, shape.size() - e.input(gamma).shape().size(), shape.size());
  numbers rstd = row.mean_squares(x);
  for (double& mean : rstd) mean = 1 / std::sqrt(mean + real(e.call, "epsilon"));
  numbers y = e.reals(gamma, shape);
  for (std::size_t i = 0; i < y.size(); ++i) y[i] *= x[i] * rstd[row[i]];
  return {rounded(e.input(0).element(), y), std::move(rstd), std::move(x)};
}

inline inferred infer_ge_layer_norm(const op_call& call) {
  const tensor_type& x = call.type(0);
  const auto axis = x.shape ? axis_in(integer(call, "begin_norm_axis"), x.shape->size()) : 0;
  if (!axis) return bad_axis(call);
  if (!may_fit(call.type(1).shape, x.shape) || !may_fit(call.type(2).shape, x.shape)) return bad_shapes(call);
  const auto statistic = statistic_shape(x.shape, *axis);
  return also(also(like_input(call), x.element, statistic), x.element, statistic);
}
inline evaluated evaluate_ge_layer_norm(const evaluation& e) {
  const integers& shape = e.shape();
  const groups row(shape, axis_in(integer(e.call, "begin_norm_axis"), shape.size()).value_or(0), shape.size());
  numbers y = e.reals(0);
  const numbers mean = row.means(y);
  for (std::size_t i = 0; i < y.size(); ++i) y[i] -= mean[row[i]];
  const numbers variance = row.mean_squares(y);
  const numbers gamma = e.reals(1, shape);
  const numbers beta = e.reals(2, shape);
  const double epsilon = real(e.call, "epsilon");
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = y[i] / std::sqrt(variance[row[i]] + epsilon) * gamma[i] + beta[i];
  return e.give_all({&y, &mean, &variance});
}

/// The largest number of int4, int8 or a float8.
inline double largest_quantum(element_type element) {
  if (const narrow_float* const format = narrow_float_of(element)) return format->number_of(format->largest_code);
  return element == element_type::int4 ? 7 : 127;
}

/// `t`, saturated, and for an integer type rounded as `mode` says. A float is rounded when it is stored.
inline double quantum_of(double t, element_type element, std::string_view mode = "rint") {
  const double most = largest_quantum(element);
  if (narrow_float_of(element) != nullptr) return std::clamp(t, -most, most);
  const double whole = mode == "floor"   ? std::floor(t)
                       : mode == "ceil"  ? std::ceil(t)
                       : mode == "trunc" ? std::trunc(t)
                                         : std::nearbyint(t);
  return std::clamp(whole, -most - 1, most);
}

struct quantised_rows {
  numbers y;
  numbers scale;
  numbers offset;
};

/// Quantises each row of `values`, which have the shape of input 0, after multiplying by the input `smooth` if it is
/// there. Unless `is_symmetric`, the row's range is mapped onto the whole of the type's.
inline quantised_rows quantise_rows(const evaluation& e, numbers values, std::size_t smooth, element_type element,
                                    bool is_symmetric = true) {
  const integers& shape = e.input(0).shape();
  const numbers factors = e.reals(smooth, shape, 1);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i];
  const groups row(shape, shape.size() - 1, shape.size());
  const numbers high = row.fold(values, -HUGE_VAL, [](double a, double b) { return std::max(a, b); });
  const numbers low = row.fold(values, HUGE_VAL, [](double a, double b) { return std::min(a, b); });
  const double most = largest_quantum(element);
  quantised_rows made{std::move(values), numbers(row.count()), numbers(row.count())};
  for (std::size_t r = 0; r < row.count(); ++r) {
    made.scale[r] = is_symmetric ? std::max(high[r], -low[r]) / most : (high[r] - low[r]) / (2 * most + 1);
    made.offset[r] = is_symmetric ? 0 : most - high[r] / made.scale[r];
  }
  for (std::size_t i = 0; i < made.y.size(); ++i)
    made.y[i] = quantum_of(made.y[i] / made.scale[row[i]] + made.offset[row[i]], element);
  return made;
}

inline inferred infer_dynamic_quant(const op_call& call) {
  const auto& shape = call.type(0).shape;
  if (!call.has(2) && !may_fit(call.type(1).shape, shape)) return bad_shapes(call);
  const auto rows =
      call["quant_mode"].is_absent() || call["quant_mode"] == "pertoken" ? row_shape(shape) : std::nullopt;
  return also(also(typed(ge_element(call["dst_type"]), shape), element_type::float32, rows), element_type::float32,
              rows);
}
inline evaluated evaluate_dynamic_quant(const evaluation& e) {
  if (e.call.has(2) || real(e.call, "dst_type_max") != 0) return cannot_evaluate(e.call);
  const bool is_symmetric = e.call.definition.name == "DynamicQuant" || flag(e.call, "is_symmetrical");
  const element_type element = ge_element(e.call["dst_type"]);
  if (!is_symmetric && narrow_float_of(element) != nullptr) return cannot_evaluate(e.call);
  const quantised_rows made = quantise_rows(e, e.reals(0), 1, element, is_symmetric);
  return e.give_all({&made.y, &made.scale, &made.offset});
}

/// The input `data` times the next input raised to `power`, plus the one after, as `element`.
inline result<numbers> quantise_with_scales(const evaluation& e, std::size_t data, double power, std::int64_t axis,
                                            element_type element) {
  const auto scales = along_axis(e, data + 1, e.input(data).shape(), axis);
  const auto zeros = along_axis(e, data + 2, e.input(data).shape(), axis);
  if (!scales || !zeros) return bad_shapes(e.call);
  const std::string_view mode = text(e.call, "round_mode");
  if (narrow_float_of(element) != nullptr && mode != "round" && mode != "rint") return cannot_evaluate(e.call);
  numbers y = e.reals(data);
  for (std::size_t i = 0; i < y.size(); ++i)
    y[i] = quantum_of(y[i] * std::pow((*scales)[i], power) + (*zeros)[i], element, mode);
  return y;
}

inline evaluated evaluate_ascend_quant(const evaluation& e) {
  const auto y = quantise_with_scales(e, 0, flag(e.call, "sqrt_mode") ? 2 : 1, integer(e.call, "axis"),
                                      ge_element(e.call["dst_type"]));
  return y ? e.give(*y) : y.error();
}

/// The place of gamma. MultiAddRmsNormDynamicQuant has as many addends as its node says, or else as leave room for both
/// smooth scales.
inline std::size_t gamma_port(const op_call& call) {
  if (call.definition.name == "AddRmsNormDynamicQuantV2") return 2;
  const std::int64_t count = std::ssize(call.inputs);
  return to_index(std::clamp<std::int64_t>(integer(call, "__dynamic_input_x1_cnt", count - 4), 1, count - 2)) + 1;
}

/// The results are `y1, y2`, then the unquantised ones, then `scale1, scale2`.
inline inferred infer_quantised_norm(const op_call& call) {
  const std::size_t gamma = gamma_port(call);
  inferred norm = infer_summed_norm(call, gamma);
  if (!norm) return norm;
  const tensor_type& data = norm->front();
  for (std::size_t i = gamma; i < call.inputs.size(); ++i) {
    if (!may_fit(call.type(i).shape, data.shape)) return bad_shapes(call);
  }
  const bool is_multi = call["dst_type"].is_absent();
  const bool has_second = call.has(gamma + 1) && call.has(gamma + 2);
  const element_type element = is_multi ? element_type::int8 : ge_element(call["dst_type"]);
  if (!list(call, "output_mask").empty()) return typed(element);
  std::vector<tensor_type> types{{element, data.shape}, {element, has_second ? data.shape : dims{dim{1}}}};
  if (!is_multi) types.push_back({element_type::float32, data.shape});
  types.insert(types.end(), {data, data, {element_type::float32, row_shape(data.shape)}});
  return also(types, element_type::float32, has_second ? row_shape(data.shape) : dims{dim{1}});
}
inline evaluated evaluate_quantised_norm(const evaluation& e) {
  const std::size_t gamma = gamma_port(e.call);
  const bool is_multi = e.call["dst_type"].is_absent();
  const element_type element = is_multi ? element_type::int8 : ge_element(e.call["dst_type"]);
  const summed_norm norm = evaluate_summed_norm(e, gamma);
  numbers shifted = e.reals(gamma + 3, e.shape());
  for (std::size_t i = 0; i < shifted.size(); ++i) shifted[i] += norm.y[i];
  const quantised_rows first = quantise_rows(e, shifted, gamma + 1, element);
  const quantised_rows second = e.call.has(gamma + 1) && e.call.has(gamma + 2)
                                    ? quantise_rows(e, shifted, gamma + 2, element)
                                    : quantised_rows{{0}, {0}, {}};
  if (is_multi) return e.give_all({&first.y, &second.y, &norm.x, &norm.y, &first.scale, &second.scale});
  return e.give_all({&first.y, &second.y, &norm.y, &norm.y, &norm.x, &first.scale, &second.scale});
}

[[gnu::cold]] inline void define_ge_norm_ops(ir::op_set& ops) {
  const auto infer_rms = [](const op_call& call) {
    return infer_summed_norm(call, call.definition.name == "RmsNorm" ? 1 : 2);
  };
  const auto evaluate_rms = [](const evaluation& e) {
    const summed_norm made = evaluate_summed_norm(e, e.call.definition.name == "RmsNorm" ? 1 : 2);
    return e.give_all({&made.y, &made.rstd, &made.x});
  };
  ops.define(ge_op("RmsNorm", "x, gamma -> y, rstd {epsilon}", 2, infer_rms, evaluate_rms).with("epsilon", 1e-6));
  ops.define(
      ge_op("AddRmsNorm", "x1, x2, gamma -> y, rstd, x {epsilon}", 3, infer_rms, evaluate_rms).with("epsilon", 1e-6));
  ops.define(ge_op("LayerNorm", "x, gamma, beta -> y, mean, variance {begin_norm_axis, begin_params_axis, epsilon}", 3,
                   infer_ge_layer_norm, evaluate_ge_layer_norm)
                 .with("begin_norm_axis", 0)
                 .with("begin_params_axis", 0)
                 .with("epsilon", 1e-7));

  ops.define(ge_op("DynamicQuant", "x, smooth_scales?, group_index? -> y, scale {dst_type}", 1, infer_dynamic_quant,
                   evaluate_dynamic_quant)
                 .with("dst_type", 2));
  ops.define(
      ge_op("DynamicQuantV2",
            "x, smooth_scales?, group_index? -> y, scale, offset {dst_type, is_symmetrical, quant_mode, dst_type_max}",
            1, infer_dynamic_quant, evaluate_dynamic_quant)
          .with("dst_type", 2)
          .with("is_symmetrical", false)
          .with("quant_mode", "pertoken")
          .with("dst_type_max", 0.0));
  const auto quantised = [](const op_call& call) { return typed(ge_element(call["dst_type"]), call.type(0).shape); };
  ops.define(ge_op("AscendQuantV2", "x, scale, offset? -> y {sqrt_mode, round_mode, dst_type, axis}", 2, quantised,
                   evaluate_ascend_quant)
                 .with("sqrt_mode", false)
                 .with("round_mode", "round")
                 .with("dst_type", 2)
                 .with("axis", -1));
  const auto dequantised = [](const op_call& call) { return typed(ge_element(call["dtype"]), call.type(0).shape); };
  ops.define(ge_op("AscendDequant", "x, deq_scale -> y {sqrt_mode, relu_flag, dtype}", 2, dequantised)
                 .with("sqrt_mode", false)
                 .with("relu_flag", false)
                 .with("dtype", 0));

  ops.define(ge_op("AddRmsNormDynamicQuantV2",
                   "x1, x2, gamma, smooth_scale1?, smooth_scale2?, beta? -> y1, y2, y3, y4, x, scale1, scale2 "
                   "{epsilon, output_mask: bools, dst_type}",
                   3, infer_quantised_norm, evaluate_quantised_norm)
                 .with("epsilon", 1e-6)
                 .with("output_mask", integers{})
                 .with("dst_type", 2));
  ops.define(ge_op("MultiAddRmsNormDynamicQuant",
                   "x1*, x2, gamma, smooth_scale1?, smooth_scale2? -> y1, y2, x, y, scale1, scale2 {epsilon}", 3,
                   infer_quantised_norm, evaluate_quantised_norm)
                 .with("epsilon", 1e-6));
}

}  // namespace npufuse::detail::op_defs
