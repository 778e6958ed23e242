// The definition of Attention. Every form has types; evaluation and the body cover Q, K and V of rank 4 with no cache.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <npufuse/ir/detail/ops/products.hpp>
#include <npufuse/ir/detail/ops/reductions.hpp>
#include <npufuse/ir/detail/ops/spelling.hpp>

namespace npufuse::detail::op_defs {

inline bool has_cache(const op_call& call) { return call.has(4) || call.has(5) || call.has(6) || call.results > 1; }

inline inferred infer_attention(const op_call& call) {
  if (!call.type(0).shape) return shaped(call);
  dims q = *call.type(0).shape;
  const dims k = call.type(1).shape.value_or(dims(q.size()));
  const dims v = call.type(2).shape.value_or(dims(q.size()));
  if (q.size() < 3 || q.size() > 4 || k.size() != q.size() || v.size() != q.size()) return bad_rank(call);
  if (!unify(q[0], k[0]) || !unify(q[0], v[0])) return bad_shapes(call);
  if (q.size() == 3) {
    const dim_algebra math{call.facts};
    const dim head = math.quotient(v[2], integer(call, "kv_num_heads", -1));
    return shaped(call, dims{q[0], q[1], math.product(head, integer(call, "q_num_heads", -1))});
  }
  dim heads = k[1];
  dim length = k[2];
  if (!unify(heads, v[1]) || !unify(length, v[2]) || !unify(q[3], k[3])) return bad_shapes(call);
  if (heads.size() > 0 && q[1].is_static() && q[1].size() % heads.size() != 0) return bad_shapes(call);
  // From opset 24 a mask may be shorter than the keys, so its last dim is left open.
  if (!may_fit(call.type(3).shape, dims{q[0], q[1], q[2], dim{}}))
    return invalid(call, "the mask does not fit the scores");
  return shaped(call, dims{q[0], q[1], q[2], v[3]});
}

inline evaluated evaluate_attention(const evaluation& e) {
  const op_call& call = e.call;
  if (has_cache(call) || e.shape().size() != 4) return invalid(call, "only rank 4 with no cache can be evaluated");
  const integers& keys = e.input(1).shape();
  const integers shape{e.shape()[0], e.shape()[1], e.shape()[2], keys[2]};
  if (!is_small_enough(shape)) return invalid(call, "the scores are too large to evaluate");
  if (keys[1] == 0 || (call.has(3) && !may_fit(e.input(3).type().shape, dims(shape.begin(), shape.end())))) {
    return bad_shapes(call);
  }
  const std::size_t rows = to_index(shape[2]);
  const std::size_t columns = to_index(keys[2]);
  const std::size_t depth = to_index(keys[3]);
  const std::size_t width = to_index(e.shape()[3]);
  const std::size_t sharing = to_index(shape[1] / keys[1]);
  const double scale = call["scale"].is_absent() ? 1 / std::sqrt(static_cast<double>(depth)) : real(call, "scale");
  const double cap = real(call, "softcap");
  const bool is_causal = flag(call, "is_causal");
  const bool selects = call.has(3) && e.input(3).element() == element_type::boolean;
  const numbers q = e.reals(0);
  const numbers k = e.reals(1);
  const numbers v = e.reals(2);
  numbers scores = e.reals(3, shape);
  for (std::size_t at = 0; at < scores.size(); ++at) {
    const std::size_t row = at / columns;
    const std::size_t key = row / rows / sharing * columns + at % columns;
    double score = 0;
    for (std::size_t d = 0; d < depth; ++d) score += q[row * depth + d] * k[key * depth + d];
    score = cap > 0 ? cap * std::tanh(score * scale / cap) : score * scale;
    const bool hidden = (selects && scores[at] == 0) || (is_causal && at % columns > row % rows);
    scores[at] = hidden ? -infinity : selects ? score : score + scores[at];
  }
  log_softmax(scores, groups(shape, 3, 4));
  for (double& score : scores) score = std::exp(score);
  numbers y(e.size());
  for (std::size_t head = 0; head < y.size() / (rows * width); ++head) {
    multiply_into(std::span(y).subspan(head * rows * width, rows * width), scores.data() + head * rows * columns,
                  v.data() + head / sharing * columns * width, columns, width);
  }
  return e.give(y);
}

inline spelled spell_attention(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const dims queries = call.type(0).shape.value_or(dims(4));
  const dims keys = call.type(1).shape.value_or(dims(4));
  if (queries.size() != 4 || keys.size() != 4 || has_cache(call) || flag(call, "is_causal") ||
      real(call, "softcap") != 0 || call.type(3).element == element_type::boolean ||
      (keys[1].size() > 1 && queries[1].is_static() && queries[1] != keys[1])) {
    return invalid(call, "only rank 4 with equal heads and an additive mask can be saved in an opset before 23");
  }
  const spelling op(call, into, inputs);
  value q = inputs[0];
  value k = op.set(op("Transpose", {inputs[1]}), "perm", integers{0, 1, 3, 2});
  const dim depth = queries[3].is_static() ? queries[3] : keys[3];
  double scale = call["scale"].is_absent() ? 1 : real(call, "scale");
  if (call["scale"].is_absent() && depth.is_static()) scale = 1 / std::sqrt(static_cast<double>(depth.size()));
  if (call["scale"].is_absent() && !depth.is_static()) {
    q = op("Div", {q, op("Sqrt", {op.narrow(op("Gather", {op("Shape", {q}), op.table(call, {}, {3})}))})});
  }
  // Unscaled scores can overflow float16. Otherwise the scale comes last, where runtimes fold it into the product.
  if (op.element() == element_type::float16 && scale > 0 && scale < 1) {
    q = op("Mul", {q, op.constant(std::sqrt(scale))});
    k = op("Mul", {k, op.constant(std::sqrt(scale))});
    scale = 1;
  }
  value scores = op("MatMul", {q, k});
  if (scale != 1) scores = op("Mul", {scores, op.constant(scale)});
  if (call.has(3)) scores = op("Add", {scores, inputs[3]});
  const spelling soft(into, element_in(call, "softmax_precision", op.element()), scores);
  return give({op("MatMul", {op.from(soft, soft("Softmax", {soft.from(op, scores)}, "axis", -1)), inputs[2]})});
}

[[gnu::cold]] inline void define_attention_op(ir::op_set& ops) {
  ops.define(op_builder("Attention", 23)
                 .with({"scale", "softmax_precision", "q_num_heads", "kv_num_heads"})
                 .with("is_causal", 0)
                 .with("qk_matmul_output_mode", 0)
                 .with("softcap", 0.0)
                 .infer(3, infer_attention)
                 .evaluate(evaluate_attention)
                 .body(spell_attention)
                 .cost([](const op_call& call, std::span<const tensor_type> results) {
                   return (volume(call.type(0)) + volume(results[0])) * volume(call.type(1), 2) /
                          std::max(1.0, volume(call.type(1), 3));
                 }));
}

}  // namespace npufuse::detail::op_defs
