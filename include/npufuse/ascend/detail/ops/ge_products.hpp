// GE's matrix products, plain and quantised.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ascend/detail/ops/ge_op.hpp>
#include <npufuse/ir/detail/ops/products.hpp>

namespace npufuse::detail::op_defs {

/// Whether operand 0 or 1 is stored with its last two dims swapped. The ops have four pairs of names for that.
inline bool is_stored_transposed(const op_call& call, std::size_t side) {
  constexpr std::string_view names[2][4] = {{"transpose_x1", "adj_x1", "transpose_a", "transpose_x"},
                                            {"transpose_x2", "adj_x2", "transpose_b", "transpose_weight"}};
  const auto is_set = [&](std::string_view name) { return call.definition.find(name) != nullptr && flag(call, name); };
  return call.type(side).rank() > 1U && std::ranges::any_of(names[side], is_set);
}

/// The product of inputs 0 and 1. The input `bias` must have one element for each column.
inline inferred infer_product(const op_call& call, element_type element, std::size_t bias) {
  tensor_type sides[] = {call.type(0), call.type(1)};
  for (const std::size_t side : {0U, 1U}) {
    if (is_stored_transposed(call, side)) std::iter_swap(sides[side].shape->rbegin(), sides[side].shape->rbegin() + 1);
  }
  const dim columns = !sides[1].shape ? dim{} : sides[1].shape->size() < 2 ? dim{1} : sides[1].shape->back();
  if (call.type(bias).rank() == 1 && !may_be_vector(call, bias, columns)) return bad_shapes(call);
  const operand_info operands[] = {{&sides[0], nullptr}, {&sides[1], nullptr}};
  inferred types = matrix_product({call.definition, operands, {}}, element, 1);
  const bool bias_fits = !types || call.type(bias).rank() < 2U || may_fit(call.type(bias).shape, types->front().shape);
  return bias_fits ? types : bad_shapes(call);
}

/// `left` and `right` are laid out as inputs 0 and 1 are.
inline numbers multiply(const evaluation& e, const numbers& left, const numbers& right) {
  tensor sides[2];
  for (const std::size_t side : {0U, 1U}) {
    integers shape = e.input(side).shape();
    integers strides = strides_of(shape);
    if (is_stored_transposed(e.call, side)) {
      std::iter_swap(shape.rbegin(), shape.rbegin() + 1);
      std::iter_swap(strides.rbegin(), strides.rbegin() + 1);
    }
    numbers values;
    for (const std::size_t at : walk(shape, strides)) values.push_back((side == 0 ? left : right)[at]);
    sides[side] = tensor::from_numbers(element_type::float64, shape, values);
  }
  const operand_info operands[] = {{&unknown_type, &sides[0]}, {&unknown_type, &sides[1]}};
  return *evaluate_matmul({{e.call.definition, operands, {}}, {tensor(element_type::float64, e.shape())}})
              ->front()
              .numbers();
}

/// Whether each of these inputs is absent or broadcasts to the result.
inline bool all_fit(const evaluation& e, std::initializer_list<std::size_t> inputs) {
  return std::ranges::all_of(inputs, [&](std::size_t i) {
    return may_fit(e.call.type(i).shape, e.results[0].type().shape) || e.input(i).size() == 1;
  });
}
/// Such an input, for each element of the result.
inline numbers per_element(const evaluation& e, std::size_t input, double otherwise) {
  return e.call.has(input) && e.input(input).size() == 1 ? numbers(e.size(), e.reals(input)[0])
                                                         : e.reals(input, e.shape(), otherwise);
}

inline inferred infer_ge_matmul(const op_call& call) {
  const element_type left = call.type(0).element;
  const element_type right = call.type(1).element;
  const element_type usual = left != element_type::int8    ? left
                             : right != element_type::int8 ? right
                                                           : element_type::int32;
  return infer_product(call, declared_or(call, usual), 2);
}
inline evaluated evaluate_ge_matmul(const evaluation& e) {
  numbers left = e.reals(0);
  numbers right = e.reals(1);
  integers stored = e.input(1).shape();
  if (stored.size() == 1) stored.push_back(1);
  if (!all_fit(e, {2}) || !subtract_zero_points(e, left, right, stored, is_stored_transposed(e.call, 1) ? -2 : -1))
    return cannot_evaluate(e.call);
  numbers y = multiply(e, left, right);
  const numbers bias = per_element(e, 2, 0);
  for (std::size_t i = 0; i < y.size(); ++i) y[i] += bias[i];
  return e.give(y);
}

inline evaluated evaluate_ge_gemm(const evaluation& e) {
  if (!all_fit(e, {2})) return bad_shapes(e.call);
  numbers y = multiply(e, e.reals(0), e.reals(1));
  const numbers c = per_element(e, 2, 0);
  const double alpha = e.reals(3)[0];
  const double beta = e.reals(4)[0];
  if (is_integer(e.results[0].element())) {  // it wraps, as Mul and Add do
    const auto bits = [](double x) { return static_cast<std::uint64_t>(convert_number<std::int64_t>(x)); };
    y = rounded(e.results[0].element(), y);
    integers whole(y.size());
    for (std::size_t i = 0; i < y.size(); ++i)
      whole[i] = static_cast<std::int64_t>(bits(alpha) * bits(y[i]) + bits(beta) * bits(c[i]));
    return e.give(whole);
  }
  for (std::size_t i = 0; i < y.size(); ++i) y[i] = alpha * y[i] + beta * c[i];
  return e.give(y);
}

/// For each element of `data`, its place in `scales`, which are laid out as it is and have one element for each block.
/// A block is `group` long on the axis `grouped`, if that is not 0. Empty if the shapes do not fit.
inline std::optional<offsets> block_places(const integers& data, integers scales, std::size_t grouped = 0,
                                           std::int64_t group = 0) {
  if (scales.size() > data.size()) return std::nullopt;
  scales.insert(scales.begin(), data.size() - scales.size(), 1);
  const integers data_strides = strides_of(data);
  const integers scale_strides = strides_of(scales);
  offsets places(count_of(data));
  for (std::size_t axis = 0; axis < data.size(); ++axis) {
    const std::int64_t block = group > 0 && axis == grouped ? group : (data[axis] - 1) / scales[axis] + 1;
    if ((data[axis] - 1) / block + 1 != scales[axis]) return std::nullopt;
    for (std::size_t i = 0; i < places.size(); ++i)
      places[i] += to_index(to_signed(i) / data_strides[axis] % data[axis] / block * scale_strides[axis]);
  }
  return places;
}

/// Block scales of e8m0 may have a third dim, which divides each block further along the summed axis, `depth`. Makes a
/// matrix of them.
inline void merge_into_depth(numbers& scales, integers& shape, std::size_t depth) {
  if (depth == 0) {
    const numbers stored = std::exchange(scales, {});
    for (const std::size_t at : walk({shape[0], shape[2], shape[1]}, {shape[1] * shape[2], 1, shape[2]}))
      scales.push_back(stored[at]);
  }
  shape[depth] *= shape[2];
  shape.pop_back();
}

/// Where a quantised product has its further operands.
struct quantised_ports {
  std::size_t scales[2];  // of x1 and x2
  std::size_t offset;
  std::size_t bias;
};
inline quantised_ports ports_of_quantised(const op_call& call) {
  return call.definition.name == "QuantBatchMatmulV3" ? quantised_ports{{5, 2}, 3, 4} : quantised_ports{{3, 4}, 7, 2};
}

inline inferred infer_quantised_product(const op_call& call) {
  return infer_product(call, ge_element(call["dtype"]), ports_of_quantised(call).bias);
}
inline evaluated evaluate_quantised_product(const evaluation& e) {
  const op_call& call = e.call;
  const quantised_ports ports = ports_of_quantised(call);
  const bool has_v4_extras = ports.offset == 7 && (call.has(5) || call.has(6) || call.has(8) || call.has(9) ||
                                                   integer(call, "compute_type") != -1);
  if (has_v4_extras || e.shape().size() < 2 || !all_fit(e, {ports.offset, ports.bias})) return cannot_evaluate(call);
  numbers sides[] = {e.reals(0), e.reals(1)};
  numbers factors(e.size(), 1);
  for (const std::size_t side : {0U, 1U}) {
    const std::size_t port = ports.scales[side];
    if (!call.has(port)) continue;
    numbers scales = e.reals(port);
    if (e.input(port).element() == element_type::uint64) {
      std::ranges::transform(e.wholes(port), scales.begin(),
                             [](std::int64_t bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); });
    }
    const bool has_blocks = e.input(port).shape().size() > 1;
    integers layout = e.input(port).shape();
    if (call.type(port).element == element_type::float8e8m0 && layout.size() == 3)
      merge_into_depth(scales, layout, is_stored_transposed(call, side) == (side == 0) ? 0 : 1);
    const auto places = has_blocks ? block_places(e.input(side).shape(), layout)
                                   : block_places(e.shape(), side == 0 ? integers{std::ssize(scales), 1}
                                                                       : integers{std::ssize(scales)});
    if (!places) return bad_shapes(call);
    for (std::size_t i = 0; i < places->size(); ++i) (has_blocks ? sides[side] : factors)[i] *= scales[(*places)[i]];
  }
  numbers y = multiply(e, sides[0], sides[1]);
  const numbers bias = per_element(e, ports.bias, 0);
  const numbers offset = per_element(e, ports.offset, 0);
  const bool is_bias_scaled = call.type(ports.bias).element == element_type::int32;
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] = y[i] * factors[i] + bias[i] * (is_bias_scaled ? factors[i] : 1) + offset[i];
    if (is_integer(e.results[0].element())) y[i] = std::nearbyint(y[i]);
  }
  return e.give(y);
}

inline inferred infer_weight_quantised_product(const op_call& call) {
  for (const std::size_t port : {2U, 3U}) {
    const auto scales = call.type(port).static_shape();
    const auto weight = call.type(1).static_shape();
    const std::size_t columns = is_stored_transposed(call, 1) ? 0 : 1;
    const bool has_groups = scales && scales->size() == 2 && (*scales)[0] != 1 && (*scales)[1] != 1;
    if (has_groups && weight && weight->size() == 2 && (*scales)[columns] != (*weight)[columns])
      return bad_shapes(call);
  }
  return infer_product(call, call.has(4) ? element_type::int8 : call.type(0).element, 6);
}
inline evaluated evaluate_weight_quantised_product(const evaluation& e) {
  const integers& stored = e.input(1).shape();
  if (stored.size() != 2 || !all_fit(e, {4, 5, 6})) return cannot_evaluate(e.call);
  const std::size_t columns = is_stored_transposed(e.call, 1) ? 0 : 1;
  numbers weight = e.reals(1);
  for (const std::size_t port : {3U, 2U}) {  // the offset, and then the scale
    if (!e.call.has(port)) continue;
    const numbers own = e.reals(port);
    integers shape = e.input(port).shape();
    const bool is_per_column =
        own.size() == 1 || (std::ssize(own) == stored[columns] && std::ranges::max(shape) == stored[columns]);
    if (is_per_column) (shape = {1, 1})[columns] = std::ssize(own);
    const auto places =
        block_places(stored, shape, 1 - columns, is_per_column ? 0 : integer(e.call, "antiquant_group_size"));
    if (!places) return bad_shapes(e.call);
    for (std::size_t i = 0; i < weight.size(); ++i)
      weight[i] = port == 3 ? weight[i] + own[(*places)[i]] : weight[i] * own[(*places)[i]];
  }
  numbers y = multiply(e, e.reals(0), weight);
  const numbers scale = per_element(e, 4, 1);
  const numbers offset = per_element(e, 5, 0);
  const numbers bias = per_element(e, 6, 0);
  for (std::size_t i = 0; i < y.size(); ++i)
    y[i] = e.call.has(4) ? std::nearbyint((y[i] + bias[i]) * scale[i] + offset[i]) : y[i] + bias[i];
  return e.give(y);
}

/// A product whose two transpose flags have these names.
[[gnu::noinline]] inline op_builder product_op(op_builder made, const char* first_flag, const char* second_flag) {
  return made.with(first_flag, false)
      .with(second_flag, false)
      .cost([](const op_call& call, std::span<const tensor_type> results) {
        const dims left = call.type(0).shape.value_or(dims{});
        return volume(results[0]) *
               (left.empty() ? 1 : static_cast<double>(left.rbegin()[is_stored_transposed(call, 0) ? 1 : 0].size()));
      });
}

[[gnu::cold]] inline void define_ge_product_ops(ir::op_set& ops) {
  const auto plain = [](std::string_view name, const char* signature) {
    const bool is_batched = name.starts_with("Batch");
    return product_op(ge_op(name, signature, 2, infer_ge_matmul, evaluate_ge_matmul),
                      is_batched ? "adj_x1" : "transpose_x1", is_batched ? "adj_x2" : "transpose_x2");
  };
  ops.define(plain("ge::MatMul", "x1, x2, bias? -> y {transpose_x1, transpose_x2}"));
  ops.define(
      plain("MatMulV2", "x1, x2, bias?, offset_w? -> y {transpose_x1, transpose_x2, offset_x}").with("offset_x", 0));
  ops.define(plain("MatMulV3", "x1, x2, bias?, offset_w? -> y {transpose_x1, transpose_x2, offset_x, opImplMode}")
                 .with("offset_x", 0)
                 .with("opImplMode", 1));
  ops.define(plain("BatchMatMul", "x1, x2 -> y {adj_x1, adj_x2}"));
  ops.define(plain("BatchMatMulV2", "x1, x2, bias?, offset_w? -> y {adj_x1, adj_x2, offset_x}").with("offset_x", 0));
  ops.define(plain("BatchMatMulV3", "x1, x2, bias?, offset_w? -> y {adj_x1, adj_x2, offset_x, enable_hf32}")
                 .with("offset_x", 0)
                 .with("enable_hf32", false));

  const auto gemm = [](const op_call& call) {
    return infer_product(call, declared_or(call, call.type(2).element), call.inputs.size());
  };
  ops.define(
      product_op(ge_op("GEMM", "a, b, c, alpha, beta -> y {transpose_a, transpose_b}", 5, gemm, evaluate_ge_gemm),
                 "transpose_a", "transpose_b"));
  ops.define(
      product_op(
          ge_op("QuantBatchMatmulV3",
                "x1, x2, scale, offset?, bias?, pertoken_scale? -> y {dtype, transpose_x1, transpose_x2, group_size}",
                3, infer_quantised_product, evaluate_quantised_product),
          "transpose_x1", "transpose_x2")
          .with({"dtype"})
          .with("group_size", 0));
  ops.define(
      product_op(ge_op("QuantBatchMatmulV4",
                       "x1, x2, bias?, x1_scale?, x2_scale?, y_scale?, x1_offset?, x2_offset?, y_offset?, x2_table? "
                       "-> y {dtype, compute_type, transpose_x1, transpose_x2, group_size}",
                       2, infer_quantised_product, evaluate_quantised_product),
                 "transpose_x1", "transpose_x2")
          .with({"dtype"})
          .with("compute_type", -1)
          .with("group_size", -1));
  ops.define(product_op(ge_op("WeightQuantBatchMatmulV2",
                              "x, weight, antiquant_scale, antiquant_offset?, quant_scale?, quant_offset?, bias? -> y "
                              "{transpose_x, transpose_weight, antiquant_group_size, dtype, inner_precise}",
                              3, infer_weight_quantised_product, evaluate_weight_quantised_product),
                        "transpose_x", "transpose_weight")
                 .with("antiquant_group_size", 0)
                 .with("dtype", -1)
                 .with("inner_precise", 0));
}

}  // namespace npufuse::detail::op_defs
