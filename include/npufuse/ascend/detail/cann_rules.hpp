// What the rules of CANN's passes share: sets of SoCs, strict guards, short names of element types, and common parts.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include <npufuse/ascend/detail/ge_types.hpp>
#include <npufuse/ascend/detail/matched_op.hpp>
#include <npufuse/ascend/detail/pass_facts.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail::cann {

using ascend::ability;
using ascend::settings;
using ascend::soc;

/// The SoCs on which a pass runs. It is also the guard that checks for them.
struct soc_set {
  std::string_view label;
  bool (*holds)(const soc&);

  bool operator()(const auto& /*match*/, const settings& target) const { return target.soc && holds(*target.soc); }
};

inline constexpr soc_set any_soc{"a SoC is chosen", [](const soc&) { return true; }};
inline constexpr soc_set only_950{"the SoC is Ascend950", [](const soc& chip) { return is_one_of(chip, "Ascend950"); }};
inline constexpr soc_set mc62_or_950{"the SoC is Ascend950 or MC62",
                                     [](const soc& chip) { return is_one_of(chip, "Ascend950 MC62"); }};
inline constexpr soc_set with_fixpipe{"the SoC has fixpipe",
                                      [](const soc& chip) { return has_ability(chip, ability::fixpipe); }};

/// Starts a rule that declines on other SoCs.
template <fixed_string Name>
constexpr auto rule_on(const soc_set& socs, const pattern auto& matched) {
  return rule<Name>(matched).when(socs.label, socs);
}

/// A guard that CANN lacks, and that `settings::cann_compatible` therefore lifts. Its label starts with "strict:".
template <std::copy_constructible Predicate>
struct strict {
  Predicate holds;

  constexpr explicit strict(Predicate predicate) : holds(predicate) {}
  bool operator()(const auto& m, const settings& target) const { return target.cann_compatible || holds(m); }
};

/// Lets a replacement be invalid, or overwrite what is still needed, as CANN's is if it `is_wrong`. A strict guard must
/// rule that out.
template <host G>
void repeat_mistake(builder<G>& b, bool is_wrong) {
  if (is_wrong) builder_access::leave_unchecked(b);
}

/// How a pass differs from the usual one, as in `pass_facts`.
struct pass_manner {
  direction order = direction::forward;
  bool erases_unread = false;
  bool ignores_switches = false;
};

/// A pass of `AfterInferShape` repeats, so that it also meets the graph as the clean-ups leave it.
constexpr pass_facts cann_pass(std::string_view name, stage when, const soc_set& socs, std::string_view summary,
                               pass_manner manner = {}) {
  return {name, summary,    when,         pass_family::cann,    when == stage::after_infer_shape,
          {},   socs.holds, manner.order, manner.erases_unread, manner.ignores_switches};
}

inline constexpr element_type f16 = element_type::float16;
inline constexpr element_type bf16 = element_type::bfloat16;
inline constexpr element_type f32 = element_type::float32;
inline constexpr element_type i4 = element_type::int4;
inline constexpr element_type i8 = element_type::int8;
inline constexpr element_type i16 = element_type::int16;
inline constexpr element_type i32 = element_type::int32;
inline constexpr element_type i64 = element_type::int64;
inline constexpr element_type u8 = element_type::uint8;
inline constexpr element_type u16 = element_type::uint16;
inline constexpr element_type u32 = element_type::uint32;
inline constexpr element_type u64 = element_type::uint64;
inline constexpr element_type e4m3 = element_type::float8e4m3fn;
inline constexpr element_type e5m2 = element_type::float8e5m2;
inline constexpr element_type e8m0 = element_type::float8e8m0;
inline constexpr element_type e2m1 = element_type::float4e2m1;
inline constexpr element_type hif8 = element_type::hifloat8;

inline bool is(element_type element, std::initializer_list<element_type> allowed) {
  return std::ranges::count(allowed, element) != 0;
}
inline bool is(const tensor_type& type, std::initializer_list<element_type> allowed) {
  return is(type.element, allowed);
}

/// The type of an optional operand, or `otherwise` if the match lacks it.
tensor_type type_or(const auto& m, const auto& name, const tensor_type& otherwise = {}) {
  return m.has(name) ? m.type(*m.get(name)) : otherwise;
}

/// The rank that the model gave; 0 too if it is not known.
inline std::int64_t rank_of(const tensor_type& type) { return model_shape(type) ? std::ssize(*model_shape(type)) : 0; }
/// A dim of the model's shape; unknown if there is none. A negative axis counts from the end.
inline dim dim_at(const tensor_type& type, std::int64_t axis) {
  const std::int64_t rank = rank_of(type);
  return axis >= -rank && axis < rank ? (*model_shape(type))[static_cast<std::size_t>((axis + rank) % rank)] : dim{};
}
/// Whether the attribute names that axis of the type. Either may count from the end.
inline bool names_axis(const attribute& given, const tensor_type& type, std::int64_t axis) {
  return given == axis || (rank_of(type) != 0 && given == axis + (axis < 0 ? rank_of(type) : -rank_of(type)));
}
/// Unlike `provably_equal`, it takes a dynamic dim for any other. The rank must be known.
inline bool may_have_shape(const tensor_type& type, const dims& shape) {
  return type.shape && !contradict({{}, type.shape}, {{}, shape});
}

inline constexpr auto x = var<"x">;
inline constexpr auto x1 = var<"x1">;
inline constexpr auto x2 = var<"x2">;
inline constexpr auto bias = var<"bias">;
inline constexpr auto offset_w = var<"offset_w">;
inline constexpr auto indices = var<"indices">;
inline constexpr auto gamma = var<"gamma">;

/// One of these ops. The rule reads its attributes through `matched_op`, and answers for all of them.
template <fixed_string... Names>
inline constexpr auto Op = op<Names...>.with(waive_all);

inline constexpr auto MM = Op<"ge::MatMul", "MatMulV2", "BatchMatMul", "BatchMatMulV2">;

/// The name of a plain product's flag for operand 0 or 1.
inline const char* transpose_flag(std::string_view product, std::size_t side) {
  if (product.starts_with("Batch")) return side == 0 ? "adj_x1" : "adj_x2";
  return side == 0 ? "transpose_x1" : "transpose_x2";
}

template <host G>
operand<G> cast_to(builder<G>& b, const operand<G>& data, element_type element) {
  return b.op("ge::Cast", {data}, {{"dst_type", ge_number(element).value_or(ge_undefined_type)}});
}

/// The node of a named part.
template <class Match>
matched_op<typename Match::graph_type> op_at(const Match& m, const auto& part) {
  return {m.graph(), *m.get(part)};
}

}  // namespace npufuse::detail::cann
