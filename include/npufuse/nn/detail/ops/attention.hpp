// The definition of Attention. Every form has types; evaluation and the body cover Q, K and V of rank 4 with no cache.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/products.hpp>
#include <npufuse/ir/detail/ops/reductions.hpp>
#include <npufuse/ir/detail/ops/spelling.hpp>

namespace npufuse::detail::op_defs {

inline bool has_cache(const op_call& call) { return call.has(4) || call.has(5) || call.has(6) || call.results > 1; }

/// The result's heads. Groups of the queries' heads share one of `shared`, or else the two broadcast.
inline std::optional<dim> attention_heads(const op_call& call, dim queries, dim shared) {
  if (shared.size() <= 1 || queries == 1) return dim_algebra{call.facts}.broadcast(queries, shared);
  if (!queries.is_static()) return dim{};
  return queries.size() % shared.size() == 0 ? std::optional(queries) : std::nullopt;
}

/// The op broadcasts its operands and its mask as its body does, unless it was read as a standard node.
inline inferred infer_attention(const op_call& call) {
  if (!call.type(0).shape) return shaped(call);
  dims q = *call.type(0).shape;
  dims k = call.type(1).shape.value_or(dims(q.size()));
  const dims v = call.type(2).shape.value_or(dims(q.size()));
  if (q.size() < 3 || q.size() > 4 || k.size() != q.size() || v.size() != q.size()) return bad_rank(call);
  const bool broadcasts = q.size() == 4 && call[opset_note].is_absent();
  if (!broadcasts && (!unify(q[0], k[0]) || !unify(q[0], v[0]))) return bad_shapes(call);
  if (q.size() == 3) {
    const dim_algebra math{call.facts};
    const dim head = math.quotient(v[2], integer(call, "kv_num_heads", -1));
    return shaped(call, dims{q[0], q[1], math.product(head, integer(call, "q_num_heads", -1))});
  }
  dims shared{k[0], k[1]};
  const bool fit = unify(k[2], v[2]) && unify(q[3], k[3]) && broadcast_into(call, shared, std::span(v).first(2));
  const auto heads = fit ? attention_heads(call, q[1], shared[1]) : std::nullopt;
  if (!heads) return bad_shapes(call);
  // A mask may be shorter than the keys, so its last dim is left out.
  dims mask = call.has(3) ? call.type(3).shape.value_or(dims(4)) : dims{};
  if (!mask.empty()) mask.pop_back();
  dims shape{q[0], broadcasts ? *heads : q[1], q[2]};
  if (broadcasts && !broadcast_into(call, shape, dims{shared[0], 1, 1})) return bad_shapes(call);
  if (mask.size() > 3 || !(broadcasts ? broadcast_into(call, shape, mask) : may_fit(mask, shape))) {
    return invalid(call, "the mask does not fit the scores");
  }
  shape.push_back(v[3]);
  return shaped(call, std::move(shape));
}

/// What is added to scores of this shape: the mask, and minus infinity for each key that a query may not see.
inline numbers attention_bias(const evaluation& e, const integers& shape) {
  const op_call& call = e.call;
  integers masked = shape;
  if (call.has(3) && !e.input(3).shape().empty()) {
    const std::int64_t given = e.input(3).shape().back();
    if (given != 1 || integer(call, opset_note) >= 24) masked[3] = given;
  }
  const numbers mask = e.reals(3, masked);
  const bool selects = call.has(3) && e.input(3).element() == element_type::boolean;
  const std::int64_t before = integer(call, "left_window_size");
  const std::int64_t after = flag(call, "is_causal") ? 0 : integer(call, "right_window_size");
  numbers bias(count_of(shape), -infinity);
  for (std::int64_t row = 0; row < shape[0] * shape[1] * shape[2]; ++row) {
    for (std::int64_t key = 0; key < std::min(masked[3], shape[3]); ++key) {
      const std::int64_t ahead = key - row % shape[2];
      const double given = mask[to_index(row * masked[3] + key)];
      if ((before >= 0 && -ahead > before) || (after >= 0 && ahead > after) || (selects && given == 0)) continue;
      bias[to_index(row * shape[3] + key)] = selects ? 0 : given;
    }
  }
  return bias;
}

inline evaluated evaluate_attention(const evaluation& e) {
  const op_call& call = e.call;
  if (has_cache(call) || e.shape().size() != 4) return invalid(call, "only rank 4 with no cache can be evaluated");
  const integers& keys = e.input(1).shape();
  const std::int64_t shared = std::max(keys[1], e.input(2).shape()[1]);
  const integers shape{e.shape()[0], e.shape()[1], e.shape()[2], keys[2]};
  const integers spread_to[] = {{shape[0], shape[1], shape[2], keys[3]},
                                {shape[0], shared, keys[2], keys[3]},
                                {shape[0], shared, keys[2], e.shape()[3]}};
  if (!is_small_enough(shape) || !std::ranges::all_of(spread_to, is_small_enough)) {
    return invalid(call, "the scores are too large to evaluate");
  }
  const std::int64_t masked = call.has(3) && !e.input(3).shape().empty() ? e.input(3).shape().back() : 0;
  if (keys[1] == 0 || e.input(2).shape()[1] == 0 || shape[1] % shared != 0 ||
      masked > std::max<std::int64_t>(keys[2], 1)) {
    return bad_shapes(call);
  }
  const std::size_t rows = to_index(shape[2]);
  const std::size_t columns = to_index(keys[2]);
  const std::size_t depth = to_index(keys[3]);
  const std::size_t width = to_index(e.shape()[3]);
  const std::size_t sharing = to_index(shape[1] / shared);
  const double scale = call["scale"].is_absent() ? 1 / std::sqrt(static_cast<double>(depth)) : real(call, "scale");
  const double cap = real(call, "softcap");
  const numbers q = e.reals(0, spread_to[0]);
  const numbers k = e.reals(1, spread_to[1]);
  const numbers v = e.reals(2, spread_to[2]);
  numbers scores = attention_bias(e, shape);
  const groups query(shape, 3, 4);
  const numbers largest_bias = query.fold(scores, -infinity, larger);
  for (std::size_t at = 0; at < scores.size(); ++at) {
    const std::size_t row = at / columns;
    const std::size_t key = row / rows / sharing * columns + at % columns;
    double score = 0;
    for (std::size_t d = 0; d < depth; ++d) score += q[row * depth + d] * k[key * depth + d];
    scores[at] += cap > 0 ? cap * std::tanh(score * scale / cap) : score * scale;
  }
  log_softmax(scores, query);
  // A query that may see no key gets zeros.
  for (std::size_t at = 0; at < scores.size(); ++at) {
    scores[at] = largest_bias[query[at]] == -infinity ? 0 : std::exp(scores[at]);
  }
  numbers y(e.size());
  for (std::size_t head = 0; head < y.size() / (rows * width); ++head) {
    multiply_into(std::span(y).subspan(head * rows * width, rows * width), scores.data() + head * rows * columns,
                  v.data() + head / sharing * columns * width, columns, width);
  }
  return e.give(y);
}

/// Whether the op is no more than two products and a softmax, with a mask that an Add can apply.
inline bool is_plain_attention(const op_call& call, const dims& queries, const dims& keys) {
  if (queries.size() != 4 || keys.size() != 4 || has_cache(call) || flag(call, "is_causal") ||
      real(call, "softcap") != 0 || integer(call, "left_window_size") >= 0 || integer(call, "right_window_size") >= 0 ||
      (!call.type(0).shape && !call["q_num_heads"].is_absent())) {
    return false;
  }
  const bool is_standard = !call[opset_note].is_absent();
  const bool may_be_grouped = is_standard ? keys[1] != 1 && !provably_equal(queries[1], keys[1])
                                          : keys[1].size() > 1 && queries[1].size() > keys[1].size();
  if (may_be_grouped || !call.has(3)) return !may_be_grouped;
  // A standard node gives zeros for a query with no key, where the body gives NaN.
  return !is_standard && call.type(3).element != element_type::boolean &&
         may_fit(call.type(3).rank() > 0U ? dims{call.type(3).shape->back()} : dims{}, dims{keys[2]});
}

inline spelled spell_attention(const op_call& call, ir::graph& into, std::span<const value> inputs) {
  const dims queries = call.type(0).shape.value_or(dims(4));
  const dims keys = call.type(1).shape.value_or(dims(4));
  if (!is_plain_attention(call, queries, keys)) {
    return invalid(call,
                   "the body covers only rank 4 with no groups of heads, window, cap or cache, and an additive mask");
  }
  if (const attribute& given = call["scale"]; !given.is_absent() && !given.as_float() && !given.as_int())
    return invalid(call, "the scale is not a number");
  const spelling op(call, into, inputs);
  value q = inputs[0];
  value k = op.set(op("Transpose", {inputs[1]}), "perm", integers{0, 1, 3, 2});
  const dim depth = queries[3].is_static() ? queries[3] : keys[3];
  double scale = call["scale"].is_absent() ? 1 : real(call, "scale");
  if (call["scale"].is_absent() && depth.is_static()) scale = 1 / std::sqrt(static_cast<double>(depth.size()));
  if (call["scale"].is_absent() && !depth.is_static()) {
    q = op("Div", {q, op("Sqrt", {op.narrow(op("Gather", {op("Shape", {q}), op.table(call, {}, {3})}))})});
  }
  // Unscaled scores can overflow or underflow float16. Otherwise the scale comes last, where runtimes fold it into the
  // product.
  if (op.element() == element_type::float16 && scale > 0 && (scale < 1 || scale > 256)) {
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
                 .with("left_window_size", -1)
                 .with("right_window_size", -1)
                 .with("qk_matmul_output_mode", 0)
                 .with("softcap", 0.0)
                 .upgrade(note_opset<23>)
                 .infer(3, infer_attention)
                 .evaluate(evaluate_attention)
                 .body(7, spell_attention)
                 .cost([](const op_call& call, std::span<const tensor_type> results) {
                   return (volume(call.type(0)) + volume(results[0])) * volume(call.type(1), 2) /
                          std::max(1.0, volume(call.type(1), 3));
                 }));
}

}  // namespace npufuse::detail::op_defs
