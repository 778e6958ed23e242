// What a host tells so that infix rules run on it: how it spells the operators, how its integers behave, and what it
// knows of its values. Only the table is needed, besides a way to read numbers and their types.
//
//   static constexpr nf::operator_spelling operators[] = {
//       {"+", nf::infix::integers | nf::floats, "Add"},
//       {"<", nf::infix::integers, "Compare", "", "direction", "LT"},
//       {"rotl", nf::infix::integers, "FunnelShift", "aab"}};
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <npufuse/core/host_numbers.hpp>

namespace npufuse {

/// A set of kinds of number.
struct number_kinds {
  std::uint8_t bits = 0;

  constexpr number_kinds() = default;
  constexpr number_kinds(number_kind kind) : bits(static_cast<std::uint8_t>(1U << static_cast<unsigned>(kind))) {}

  constexpr bool has(number_kind kind) const { return (bits & number_kinds(kind).bits) != 0; }
  constexpr bool empty() const { return bits == 0; }

  friend constexpr bool operator==(number_kinds, number_kinds) = default;
  friend constexpr number_kinds operator|(number_kinds a, number_kinds b) {
    a.bits |= b.bits;
    return a;
  }
};

inline constexpr number_kinds floats = number_kind::floating;

namespace infix {
using npufuse::floats;
/// Signed, unsigned and signless integers, and bools.
inline constexpr number_kinds integers = number_kinds(number_kind::signed_integer) | number_kind::unsigned_integer |
                                         number_kind::signless | number_kind::boolean;
}  // namespace infix

/// One way in which a host writes an operator. Patterns match all of an operator's spellings, and replacements use the
/// first.
struct operator_spelling {
  /// As in a rule: "+", "sdiv", "select". Unary minus is "neg".
  std::string_view name;
  /// Of its operands; for `select`, of the two that it selects from.
  number_kinds kinds;
  std::string_view op;
  /// If the op's operands are not just the operator's: a letter for each. `a`, `b` and `c` are the operator's, `0` is a
  /// constant zero, and `1` a constant with all bits set.
  std::string_view operands{};
  /// An attribute that the op must have, with its value: a string, or the name of an enum's case.
  std::string_view key{};
  std::string_view value{};
};

/// How a host's integers behave. Terms are computed by these rules. The defaults are those of LLVM and MLIR.
struct integer_rules {
  /// Signed division keeps the remainder non-negative. Otherwise it rounds towards zero.
  bool is_euclidean = false;
  /// Dividing by zero gives 0, and so does the remainder. Otherwise both are undefined.
  bool divides_by_zero = false;
  /// From this width up, signed integers never overflow, so a term that does is undefined. 0 if they always wrap.
  std::uint32_t no_signed_overflow_from = 0;
};

/// The bits that are 0, and those that are 1, in every lane of a value whenever it is not poison.
struct known_bits {
  number zeros;
  number ones;
};

/// `number_type_of` gives the type of a value's lanes, and is empty if they are not numbers. Without it, that is read
/// from `type_of`.
template <class G>
concept host_with_number_types = host<G> && requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::number_type_of(graph, value) } -> std::convertible_to<std::optional<number_type>>;
};

/// `operators` is a constexpr array, or a reference to one. Two further constants are optional: `integer_arithmetic`,
/// an `integer_rules`, and `broadcasts`, which is true if the operands of these ops can differ in shape.
template <class G>
concept host_with_operators = (host_with_number_types<G> || host_with_types<G>) && requires {
  { graph_traits<G>::operators } -> std::convertible_to<std::span<const operator_spelling>>;
};

/// `same_type` says that two values are known to have one type. Without it, number types and shapes are compared.
template <class G>
concept host_with_type_equality = host<G> && requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::same_type(graph, value, value) } -> std::convertible_to<bool>;
};

/// `number_or_poison_of` is as `number_of`, but passes over lanes that are poison. One lane must be a number.
template <class G>
concept host_with_poison_lanes = host_with_numbers<G> && requires(const G& graph, value_t<G> value) {
  { graph_traits<G>::number_or_poison_of(graph, value) } -> std::convertible_to<std::optional<number>>;
};

/// `known_bits_of(value, node)` gives what is known of an integer just before that node. It may be slow: it is asked
/// only when a condition comes to it.
template <class G>
concept host_with_known_bits = host<G> && requires(const G& graph, value_t<G> value, node_t<G> node) {
  { graph_traits<G>::known_bits_of(graph, value, node) } -> std::convertible_to<std::optional<known_bits>>;
};

/// `is_never_poison(value, node)` says the same of poison. A host that has no poison can always say true.
template <class G>
concept host_with_poison_facts = host<G> && requires(const G& graph, value_t<G> value, node_t<G> node) {
  { graph_traits<G>::is_never_poison(graph, value, node) } -> std::convertible_to<bool>;
};

}  // namespace npufuse
