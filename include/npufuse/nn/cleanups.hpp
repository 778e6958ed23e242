// Removes nodes that do nothing, and merges chains into one node. Either would hide patterns from the fusions.
//
//   nf::rewrite(graph, nf::rules(nn::eliminate_identities, nn::eliminate_casts, nn::eliminate_transposes));
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>

#include <npufuse/nn/detail/common_ops.hpp>

namespace npufuse::nn::detail::cleanups {

using namespace common_ops;

inline constexpr auto x = var<"x">;
inline constexpr auto like = var<"like">;
inline constexpr auto to = attr<"to">;
inline constexpr auto between = attr<"to", "between">;
inline constexpr auto outer = attr<"perm", "outer">;
inline constexpr auto inner = attr<"perm", "inner">;
inline constexpr auto shape = var<"shape">;
inline constexpr auto allowzero = attr<"allowzero">;

inline constexpr auto Transpose = op<"Transpose">;
inline constexpr auto Reshape = op<"Reshape">;
inline constexpr auto dropout_off = op<"Dropout">(x, optional(any), optional(any_zero)).with(waive<"seed">);
inline constexpr auto dropout_of_none = op<"Dropout">(x, any_zero, any).with(waive<"seed">);
inline constexpr auto reshaped = op<"Reshape", "Flatten", "Squeeze", "Unsqueeze">(x, optional(any)).with(waive_all);
inline constexpr auto y = named<"y">(either(reshaped, op<"Expand">(x, any)));

inline element_type element_in(const attribute& target) {
  const std::int64_t code = target.as_int().value_or(0);
  return static_cast<element_type>(code > 0 && code < 256 ? code : 0);
}

/// The `perm` of a Transpose, or empty if it is not a permutation. An absent `perm` reverses the axes.
inline std::optional<integers> permutation(const attribute& perm, std::optional<std::size_t> rank) {
  if (perm.as_ints() == nullptr && !(perm.is_absent() && rank)) return std::nullopt;
  integers reversed(perm.is_absent() ? *rank : perm.as_ints()->size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  if (perm.is_absent()) return reversed;
  return std::is_permutation(reversed.begin(), reversed.end(), perm.as_ints()->begin()) ? std::optional(*perm.as_ints())
                                                                                        : std::nullopt;
}

/// The permutation that equals `first` followed by `then`.
inline std::optional<integers> composed(const attribute& first, const attribute& then,
                                        std::optional<std::size_t> rank) {
  const auto before = permutation(first, rank);
  auto both = permutation(then, rank);
  if (!before || !both || before->size() != both->size()) return std::nullopt;
  for (std::int64_t& axis : *both) axis = (*before)[static_cast<std::size_t>(axis)];
  return both;
}

inline bool moves_nothing(const std::optional<integers>& perm) {
  return perm && std::is_sorted(perm->begin(), perm->end());
}

// clang-format off
inline constexpr auto eliminate_identities = rule<"Identity">(either(op<"Identity">(x), dropout_off, dropout_of_none)).to(x);

inline constexpr auto eliminate_casts = rules(
    rule<"NoOpCast">(where(Cast(x).with(to), "a Cast to the type that the data has", [](const auto& m) {
          return byte_size(m.type(x).element) != 0 && m.type(x).element == element_in(m[to]); }))
        .to(x),
    rule<"CastChain">(Cast(Cast(x).with(between)).with(to))
        .when("the first Cast loses nothing", [](const auto& m) {
          return holds_all_of(element_in(m[between]), m.type(x).element) && byte_size(element_in(m[to])) != 0; })
        .keep_escaping()
        .to(op<"Cast">(x).with(to)),
    rule<"CastLike">(op<"CastLike">(x, like).with(waive_all))
        .when("the type is known", [](const auto& m) { return byte_size(m.type(like).element) != 0; })
        .to([](const auto& m, auto& b) { return b.op("Cast", {m[x]}, {{"to", m.type(like).element}}); }));

inline constexpr auto eliminate_transposes = rules(
    rule<"NoOpTranspose">(where(Transpose(x).with(outer), "a Transpose that moves no axis", [](const auto& m) {
          return moves_nothing(permutation(m[outer], m.type(x).rank())); }))
        .to(x),
    rule<"TransposeChain">(Transpose(Transpose(x).with(inner)).with(outer))
        .when("both permutations are known", [](const auto& m) {
          return composed(m[inner], m[outer], m.type(x).rank()).has_value(); })
        .keep_escaping()
        .to([](const auto& m, auto& b) {
          return b.op("Transpose", {m[x]}, {{"perm", *composed(m[inner], m[outer], m.type(x).rank())}}); }));

inline constexpr auto eliminate_reshapes = rules(
    rule<"NoOpReshape">(where(y, "a result with the shape of the data", same_shape(x, y))).to(x),
    rule<"ReshapeChain">(Reshape(reshaped, shape).with(allowzero))
        // Without `allowzero`, a 0 copies a dim of the node's own input.
        .when("the shape copies no dim", [](const auto& m) {
          const auto fixed = m.constant(shape);
          const auto sizes = fixed ? fixed->integers() : std::nullopt;
          return m[allowzero] == 1 || (sizes && std::count(sizes->begin(), sizes->end(), 0) == 0); })
        .to(Reshape(x, shape).with(allowzero)));
// clang-format on

}  // namespace npufuse::nn::detail::cleanups

namespace npufuse::nn {

/// Removes Identity, and Dropout that is not training or has a ratio of 0.
using detail::cleanups::eliminate_identities;
/// Removes Casts that change nothing, and merges lossless chains.
using detail::cleanups::eliminate_casts;
/// Merges chains of Transposes, and removes those that move nothing.
using detail::cleanups::eliminate_transposes;
/// Merges chains of Reshapes, and removes those that change nothing.
using detail::cleanups::eliminate_reshapes;

}  // namespace npufuse::nn
