// ONNX's matrix products.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <npufuse/ir/detail/ops/broadcasting.hpp>

namespace npufuse::detail::op_defs {

inline inferred matrix_product(const op_call& call, element_type element, std::size_t right_input) {
  const auto& a = call.type(0).shape;
  const auto& b = call.type(right_input).shape;
  if (!a || !b) return typed(element);
  if (a->empty() || b->empty()) return bad_rank(call);
  const auto batch = [](const dims& all) { return std::span(all).first(all.size() < 2 ? 0 : all.size() - 2); };
  dims shape(batch(*a).begin(), batch(*a).end());
  dim depth = a->back();
  if (!unify(depth, (*b)[batch(*b).size()]) || !broadcast_into(call, shape, batch(*b))) return bad_shapes(call);
  if (a->size() > 1) shape.push_back((*a)[a->size() - 2]);
  if (b->size() > 1) shape.push_back(b->back());
  return typed(element, std::move(shape));
}

inline inferred infer_matmul(const op_call& call) {
  const auto element = common_element(call);
  return element ? matrix_product(call, *element, 1) : element.error();
}

/// Adds a[rows, depth] times b[depth, columns] to `to`.
inline void multiply_into(std::span<double> to, const double* a, const double* b, std::size_t depth,
                          std::size_t columns) {
  for (std::size_t row = 0; row * columns < to.size(); ++row) {
    double* const sums = &to[row * columns];
    for (std::size_t k = 0; k < depth; ++k) {
      for (std::size_t j = 0; j < columns; ++j) sums[j] += a[row * depth + k] * b[k * columns + j];
    }
  }
}

inline evaluated evaluate_matmul(const evaluation& e) {
  if (!is_floating(e.input(0).element())) return only_floating(e.call);
  integers left = e.input(0).shape();
  integers right = e.input(1).shape();
  const std::size_t rows = left.size() > 1 ? to_index(left[left.size() - 2]) : 1;
  const std::size_t columns = right.size() > 1 ? to_index(right.back()) : 1;
  const std::size_t depth = to_index(left.back());
  for (integers* shape : {&left, &right}) shape->resize(shape->size() < 2 ? 0 : shape->size() - 2);
  const integers batch(e.shape().begin(), e.shape().begin() + to_signed(std::max(left.size(), right.size())));
  const offsets from_left = spread(left, batch);
  const offsets from_right = spread(right, batch);
  const numbers a = e.reals(0);
  const numbers b = e.reals(1);
  numbers y(e.size());
  for (std::size_t i = 0; i < from_left.size(); ++i) {
    multiply_into(std::span(y).subspan(i * rows * columns, rows * columns), a.data() + from_left[i] * rows * depth,
                  b.data() + from_right[i] * depth * columns, depth, columns);
  }
  return e.give(y);
}

/// From opset 29 the first operand may have any rank but 0, and the result keeps its leading dims.
inline inferred infer_gemm(const op_call& call) {
  if (!call.type(0).shape && !call[opset_note].is_absent()) return typed(first_known_element(call));
  dims shape = call.type(0).shape.value_or(dims(2));
  dims b = call.type(1).shape.value_or(dims(2));
  if (shape.empty() || b.size() != 2) return bad_rank(call);
  if (flag(call, "transA") && shape.size() > 1) std::swap(shape.back(), shape[shape.size() - 2]);
  if (flag(call, "transB")) std::swap(b[0], b[1]);
  dim depth = std::exchange(shape.back(), b[1]);
  if (!unify(depth, b[0]) || !may_fit(call.type(2).shape, shape)) return bad_shapes(call);
  return typed(first_known_element(call), shape);
}

inline evaluated evaluate_gemm(const evaluation& e) {
  if (!is_floating(e.input(0).element())) return only_floating(e.call);
  const auto matrix = [&](std::size_t i, std::string_view transposed) {
    const numbers stored = e.reals(i);
    integers shape = e.input(i).shape();
    integers strides = strides_of(shape);
    numbers values = stored;
    if (!flag(e.call, transposed) || shape.size() < 2) return values;
    for (integers* list : {&shape, &strides}) std::swap(list->back(), (*list)[list->size() - 2]);
    const offsets from = walk(shape, strides);
    for (std::size_t k = 0; k < from.size(); ++k) values[k] = stored[from[k]];
    return values;
  };
  numbers y(e.size());
  multiply_into(y, matrix(0, "transA").data(), matrix(1, "transB").data(),
                to_index(e.input(1).size() / e.shape().back()), to_index(e.shape().back()));
  const numbers c = e.reals(2, e.shape());
  const double alpha = real(e.call, "alpha");
  const double beta = real(e.call, "beta");
  for (std::size_t k = 0; k < y.size(); ++k) y[k] = alpha * y[k] + (beta == 0 ? 0 : beta * c[k]);
  return e.give(y);
}

/// Only equations that name their result and have no ellipsis.
inline inferred infer_einsum(const op_call& call) {
  std::string equation(text(call, "equation"));
  std::erase(equation, ' ');
  const element_type element = first_known_element(call);
  const std::size_t arrow = equation.find("->");
  if (arrow == std::string::npos || equation.find('.') != std::string::npos) return typed(element);
  dims extents(256, 1);
  for (std::size_t at = 0, input = 0, axis = 0; at < arrow; ++at) {
    if (equation[at] == ',') {
      ++input;
      axis = 0;
      continue;
    }
    const auto& shape = call.type(input).shape;
    if (shape && axis >= shape->size()) return bad_rank(call);
    dim& extent = extents[static_cast<unsigned char>(equation[at])];
    const auto both = dim_algebra{call.facts}.broadcast(extent, shape ? (*shape)[axis++] : dim{});
    if (!both) return bad_shapes(call);
    extent = *both;
  }
  dims shape;
  for (const char label : equation.substr(arrow + 2)) shape.push_back(extents[static_cast<unsigned char>(label)]);
  return typed(element, std::move(shape));
}

[[gnu::cold]] inline void define_product_ops(ir::op_set& ops) {
  ops.define(op_builder("MatMul", 1)
                 .infer(2, infer_matmul)
                 .evaluate(evaluate_matmul)
                 .cost([](const op_call& call, std::span<const tensor_type> results) {
                   return volume(results[0]) * volume(call.type(0), call.type(0).rank().value_or(1) - 1);
                 }));
  ops.define(op_builder("Gemm", 1)
                 .with("alpha", 1.0)
                 .with("beta", 1.0)
                 .with("transA", 0)
                 .with("transB", 0)
                 .upgrade(note_opset<29>)
                 .infer(2, infer_gemm)
                 .evaluate(evaluate_gemm)
                 .cost([](const op_call& call, std::span<const tensor_type> results) {
                   return volume(call.type(0)) * volume(results[0], results[0].rank().value_or(1) - 1);
                 }));
  ops.define(op_builder("Einsum", 12).with({"equation"}).infer(1, infer_einsum));
  ops.define(op_builder("MatMulInteger", 10).infer(2, [](const op_call& call) {
    return matrix_product(call, element_type::int32, 1);
  }));
  ops.define(op_builder("QLinearMatMul", 10).infer(8, [](const op_call& call) {
    return matrix_product(call, call.type(7).element, 3);
  }));
}

}  // namespace npufuse::detail::op_defs
