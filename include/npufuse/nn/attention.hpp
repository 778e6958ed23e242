// Scaled dot-product attention, `softmax(q kt * scale + masks) v`, as one Attention.
//
//   nf::rewrite(graph, nn::fuse_attention);
//
// The op takes the keys untransposed, so the rule adds a Transpose, which `eliminate_transposes` merges with theirs.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/nn/detail/common_ops.hpp>
#include <npufuse/nn/detail/target.hpp>

namespace npufuse::nn::detail::attention {

using namespace common_ops;

inline constexpr scaling<"q factor", "q divisor"> q_scale;
inline constexpr scaling<"k factor", "k divisor"> k_scale;
inline constexpr scaling<"factor", "divisor"> score_scale;
inline constexpr scaling<"early factor", "early divisor"> early_scale;

inline constexpr auto q = var<"q">;
inline constexpr auto kt = var<"kt">;
inline constexpr auto v = var<"v">;
inline constexpr auto masks = list<"masks">;
inline constexpr auto axis = attr<"axis">;

/// Whether the chain of masks may go on into `inner`. It goes from one Add to another only if neither sum has a second
/// reader, for which the match would be refused anyway. Where each block adds its scores to those of the block before,
/// every block would otherwise try a match with the product of every earlier one.
template <host G>
bool may_follow([[maybe_unused]] const G& graph, [[maybe_unused]] const value_t<G>& inner) {
  if constexpr (host_with_users<G>) {
    using traits = graph_traits<G>;
    const std::optional<node_t<G>> source = traits::producer(graph, inner);
    if (!source || !(traits::op(graph, *source) == traits::find_op(graph, "Add"))) return true;
    const std::optional<node_t<G>> outer = sole_reader(graph, inner);
    return outer && sole_reader(graph, traits::outputs(graph, *outer)[0]);
  }
  return true;
}

inline constexpr auto unmasked = where(link, "sums of masks that nothing else reads",
                                       [](const auto& m) { return may_follow(m.graph(), m.value()); });
/// BART keeps batch and heads in one dim, and splits them only for the mask. They are joined before or after the
/// softmax.
inline constexpr auto Reshape = op<"Reshape">.with(waive_all);
inline constexpr auto split = named<"split">(Reshape(early_scale(link), any));
inline constexpr auto joined = named<"joined">(Reshape(link, any));
inline constexpr auto joined_late = named<"joined late">(Reshape(link, any));

inline constexpr auto widened = named<"widened">(Cast(link));
inline constexpr auto product = score_scale(maybe(widened, maybe(split, MatMul(q_scale(q), k_scale(kt)))));

/// A Where that fills in the scores of hidden keys, to which a bias may have been added.
inline constexpr auto hides = var<"hides">;
inline constexpr auto shows = var<"shows">;
inline constexpr auto bias = var<"bias">;
inline constexpr auto fill = named<"fill">(scalar());
inline constexpr auto filled =
    through(either(op<"Where">(hides, fill, link), op<"Where">(shows, link, fill)), maybe(Add(link, bias), link));

inline constexpr auto scores = maybe(joined, chain<0>(Add(unmasked, masks), maybe(filled, product)));
inline constexpr auto softmax = named<"softmax">(op<"Softmax">(maybe(Cast, scores)).with(axis, waive<"flatten">));
inline constexpr auto recast = named<"recast">(maybe(Cast, softmax));
/// PyTorch's way to give zeros for a row whose keys are all masked with minus infinity.
inline constexpr auto nan_to_zero = named<"nan to zero">(op<"Where">(op<"IsNaN">(link), scalar(any_zero), link));
inline constexpr auto block = MatMul(maybe(joined_late, maybe(nan_to_zero, maybe(Cast, recast))), v);

/// All that is broadcast against the scores.
auto masking_values(const auto& m) {
  std::vector all(m[masks].begin(), m[masks].end());
  for (const auto& one : {m.get(hides), m.get(shows), m.get(bias)}) {
    if (one) all.push_back(*one);
  }
  return all;
}

/// The type that the op works in. Masks that are added to widened scores may not fit the type of `q`.
element_type working_element(const auto& m) {
  return m.has(widened) && !masking_values(m).empty() ? m.type(*m.get(widened)).element : m.type(q).element;
}

/// Whether the two Reshapes only split the first dim into a batch and a known number of heads, and join it again.
bool splits_heads(const auto& m) {
  if (!m.has(split)) return !m.has(joined) && !m.has(joined_late);
  if (m.has(joined) == m.has(joined_late) || m.type(q).rank() != 3U) return false;
  const dims queries = *m.type(q).shape;
  const dims keys = *m.type(kt).shape;
  const auto has_rows = [&](const tensor_type& type, std::size_t rank) {
    return type.rank() == rank && provably_equal((*type.shape)[rank - 2], queries[1]) &&
           provably_equal(type.shape->back(), keys[2]);
  };
  return has_rows(m.type(*m.get(split)), 4) && (*m.type(*m.get(split)).shape)[1].size() > 0 &&
         has_rows(m.type(m.has(joined) ? *m.get(joined) : *m.get(joined_late)), 3) &&
         provably_equal(queries[0], keys[0]) && provably_equal(queries[0], m.type(v).shape->front());
}

/// The dims of `q`, `kt` or `v`, with the heads split off if the scores have them so.
dims dims_with_heads(const auto& m, const tensor_type& type) {
  if (!m.has(split)) return *type.shape;
  const dims apart = *m.type(*m.get(split)).shape;
  return {apart[0], apart[1], (*type.shape)[1], (*type.shape)[2]};
}

double scale_of(const auto& m) { return q_scale.in(m)*k_scale.in(m)*early_scale.in(m)*score_scale.in(m); }

/// Whether the saved op will be its body, which broadcasts and masks just as the matched nodes do. Kernels do not.
bool runs_as_body(const auto& m) {
  if constexpr (requires { m.graph().saves_as_body("Attention"); }) return m.graph().saves_as_body("Attention");
  return false;
}

/// The shape of the scores, and what can be told of the other operands against it.
struct score_shape {
  dims shape;
  bool takes_unproved;

  score_shape(dims queries, const dims& keys, bool as_body) : shape(std::move(queries)), takes_unproved(as_body) {
    shape.back() = keys.back();
  }

  bool agrees(std::size_t at, dim other) const {
    if (provably_equal(shape[at], other)) return true;
    return takes_unproved && shape[at] != 1 && other != 1 && !(shape[at].is_static() && other.is_static());
  }

  /// One head of keys and values may serve all heads of queries.
  bool has_batch_of(const dims& keys, const dims& values) const {
    const std::size_t heads = shape.size() - 3;
    const bool is_shared = keys[heads] == 1 && values[heads] == 1;
    for (std::size_t at = 0; at <= heads; ++at) {
      if (!(at == heads && is_shared) && !(agrees(at, keys[at]) && agrees(at, values[at]))) return false;
    }
    return agrees(shape.size() - 1, values[shape.size() - 2]);
  }

  bool is_kept_by(const tensor_type& mask) const {
    if (!mask.shape || mask.rank() > shape.size()) return false;
    for (std::size_t i = 0, at = shape.size() - mask.shape->size(); at < shape.size(); ++i, ++at) {
      // Broadcasting enlarges only a dim of 1. The last cannot be enlarged, since the values have its length.
      const dim extent = (*mask.shape)[i];
      if (extent != 1 && shape[at].size() <= 1 && at + 1 != shape.size() && !agrees(at, extent)) return false;
    }
    return true;
  }

  bool has_rows_of(const tensor_type& mask) const {
    return mask.rank() >= 2U && std::equal(shape.rbegin(), shape.rbegin() + 2, mask.shape->rbegin(),
                                           [](dim a, dim b) { return provably_equal(a, b); });
  }
};

score_shape shape_of(const auto& m) {
  return {dims_with_heads(m, m.type(q)), dims_with_heads(m, m.type(kt)), runs_as_body(m)};
}

/// The type's lowest number, and the next above it.
inline std::array<double, 2> lowest_two(element_type element) {
  const auto two = [](int digits, int exponent) {
    const double step = std::ldexp(1, exponent - digits);
    const double lowest = -std::ldexp(1 - std::ldexp(1, -digits), exponent);
    return std::array{lowest, lowest + step};
  };
  if (element == element_type::float64) return two(53, 1024);
  return element == element_type::float16 ? two(11, 16) : two(element == element_type::bfloat16 ? 8 : 24, 128);
}

/// Kernels want a mask with whole rows. They also give zeros for a row that holds only the type's lowest number, where
/// Softmax weighs all keys alike; the next number masks just as well.
template <host G>
operand<G> for_kernels(const auto& m, builder<G>& b, operand<G> mask) {
  const element_type element = working_element(m);
  const auto [lowest, next] = lowest_two(element);
  const auto parts = masking_values(m);
  const auto fixed = m.constant(parts[0]);
  const auto numbers = parts.size() == 1 && fixed && fixed->size() <= 1 << 20 ? fixed->numbers() : std::nullopt;
  const bool is_filled_only = parts.size() == 1 && m.has(fill);  // `mask_of` has seen to that
  if (!is_filled_only && (!numbers || std::find(numbers->begin(), numbers->end(), lowest) != numbers->end())) {
    const operand<G> is_lowest = b.op("Equal", {mask, b.constant(tensor::scalar(element, lowest))});
    mask = b.op("Where", {is_lowest, b.constant(tensor::scalar(element, next)), mask});
  }
  const score_shape wanted = shape_of(m);
  for (const auto& one : parts) {
    if (wanted.has_rows_of(m.type(one))) return mask;
  }
  const operand<G> rows = b.op("Concat", {dims_of<G>(b, m[q], -2, 1), dims_of<G>(b, m[kt], -1, 1)}, {{"axis", 0}});
  return b.op("Expand", {mask, rows});
}

/// The sum of all masks, with the Where as one of them. Absent if there is none.
template <host G>
operand<G> mask_of(const auto& m, builder<G>& b) {
  operand<G> mask;
  if (m.has(fill)) {
    const element_type element = working_element(m);
    const auto [lowest, next] = lowest_two(element);
    const double number = number_or(m, fill, 0);
    const bool is_for_kernel = !runs_as_body(m) && masking_values(m).size() == 1;
    const operand<G> hidden = b.constant(tensor::scalar(element, is_for_kernel && number == lowest ? next : number));
    const operand<G> shown = m.has(bias) ? operand<G>(m.get(bias)) : b.constant(tensor::scalar(element, 0));
    mask = m.has(hides) ? b.op("Where", {m.get(hides), hidden, shown}) : b.op("Where", {m.get(shows), shown, hidden});
  }
  for (const auto& one : m[masks]) mask = mask == b.absent() ? b.use(one) : b.op("Add", {one, mask});
  return mask == b.absent() || runs_as_body(m) ? mask : for_kernels(m, b, mask);
}

/// A target that fuses attention by itself ends with fewer nodes than it would with the op and nodes around it.
bool suits_target(const auto& m) {
  if (target_lacks(m.graph(), "Attention")) return false;
  if (!target_fuses(m.graph(), "Attention")) return true;
  const auto parts = masking_values(m);
  return m.type(q).rank() == 4U && m.type(q).element != element_type::float64 && !m.has(nan_to_zero) &&
         working_element(m) == m.type(q).element &&
         (parts.empty() || (parts.size() == 1 && shape_of(m).has_rows_of(m.type(parts[0]))));
}

template <host G>
operand<G> build(const auto& m, builder<G>& b) {
  const bool has_heads = m.type(q).rank() == 4U;
  const element_type stored = m.type(q).element;
  const element_type element = working_element(m);
  const auto prepared = [&](operand<G> one) {
    if (element != stored) one = b.op("Cast", {one}, {{"to", element}});
    if (!has_heads) one = b.op("Unsqueeze", {one, integer_list(b, {0})});
    return m.has(split) ? b.op("Reshape", {one, integer_list(b, {-1, shape_of(m).shape[1].size(), 0, 0})}) : one;
  };
  const operand<G> mask = mask_of(m, b);
  const operand<G> k = b.op("Transpose", {m[kt]}, {{"perm", has_heads ? integers{0, 1, 3, 2} : integers{0, 2, 1}}});
  const element_type precision = m.type(softmax).element;
  operand<G> y = b.op("Attention", {prepared(m[q]), prepared(k), prepared(m[v]), mask},
                      {{"scale", scale_of(m)}, {"softmax_precision", precision == element ? attribute{} : precision}});
  if (m.has(split)) y = b.op("Reshape", {y, integer_list(b, {1, -1, 0, 0})});
  if (!has_heads) y = b.op("Squeeze", {y, integer_list(b, {0})});
  if (element != stored) y = b.op("Cast", {y}, {{"to", stored}});
  return m.has(nan_to_zero) ? b.op("Where", {b.op("IsNaN", {y}), b.constant(tensor::scalar(stored, 0)), y}) : y;
}

// clang-format off
inline constexpr auto fuse_attention = rule<"Attention">(block)
    .when("q, k and v all have rank 3 or all rank 4", [](const auto& m) {
      const auto rank = m.type(q).rank();
      return (rank == 3U || rank == 4U) && m.type(kt).rank() == rank && m.type(v).rank() == rank; })
    .when("the Reshapes split the heads off the batch, and join them again", [](const auto& m) { return splits_heads(m); })
    .when("the softmax is over the keys", [](const auto& m) {
      return m[axis] == -1 || m[axis] == std::ssize(*m.type(q).shape) - (m.has(joined_late) ? 0 : 1); })
    // Adding such a number gives what filling it in does, also in a row whose keys are all hidden.
    .when("the Where fills in -1e30 or less", [](const auto& m) { return number_or(m, fill, -1e30) <= -0.99e30; })
    .when("the Casts go to float32 and back", [](const auto& m) {
      const element_type stored = m.type(q).element;
      const auto is_exact = [&](element_type used) {
        return holds_all_of(used, stored) && (used == stored || used == element_type::float32); };
      return is_floating(stored) && m.type(v).element == stored && is_exact(m.type(softmax).element) &&
             is_exact(m.type(recast).element) && (!m.has(widened) || is_exact(m.type(*m.get(widened)).element)); })
    .when("the scale is a positive float32", [](const auto& m) {
      return scale_of(m) >= std::numeric_limits<float>::min() && scale_of(m) <= std::numeric_limits<float>::max(); })
    .when("float16 holds the root of the scale", [](const auto& m) {
      return working_element(m) != element_type::float16 || (scale_of(m) >= 0x1p-28 && scale_of(m) <= 0x1p31); })
    .when("q, k and v have one batch and length", [](const auto& m) {
      return shape_of(m).has_batch_of(dims_with_heads(m, m.type(kt)), dims_with_heads(m, m.type(v))); })
    .when("no mask enlarges the scores", [](const auto& m) {
      const score_shape kept = shape_of(m);
      for (const auto& one : masking_values(m)) {
        if (!kept.is_kept_by(m.type(one))) return false;
      }
      return true; })
    .when("the target has the op, and takes the operands as they are", [](const auto& m) { return suits_target(m); })
    .to([](const auto& m, auto& b) { return build(m, b); });
// clang-format on

}  // namespace npufuse::nn::detail::attention

namespace npufuse::nn {

/// Makes Attention, with the scale and the masks.
using detail::attention::fuse_attention;

}  // namespace npufuse::nn
