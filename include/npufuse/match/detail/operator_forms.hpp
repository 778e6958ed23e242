// Turns a host's table of operators into the ops that an infix pattern matches, and that a replacement makes.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>
#include <type_traits>

#include <npufuse/core/detail/host_checks.hpp>
#include <npufuse/core/host_operators.hpp>
#include <npufuse/pattern/detail/outline_view.hpp>

namespace npufuse::detail {

/// One way in which a host's op stands for an operator.
struct operator_form {
  static constexpr std::int8_t zero = -1;
  static constexpr std::int8_t ones = -2;
  static constexpr std::size_t most_operands = 4;

  operation meaning = operation::none;
  number_kinds kinds{};
  /// The op's first two operands may be exchanged.
  bool commutes = false;
  /// The operands must have one bit, as those of `!` do.
  bool takes_truths = false;
  /// For each of the op's operands: the operator's operand that it is, or `zero` or `ones`.
  std::uint8_t count = 0;
  std::array<std::int8_t, most_operands> sources{};
  std::string_view op{};
  std::string_view key{};
  std::string_view value{};

  /// The op's operand that is the operator's `operand`.
  constexpr std::size_t place_of(int operand) const {
    std::size_t place = 0;
    while (place < count && sources[place] != operand) ++place;
    return place;
  }
  /// The op's operand whose type selects the form.
  constexpr std::size_t typed_place() const { return place_of(meaning == operation::select ? 1 : 0); }
};

using operator_table = std::span<const operator_form>;

/// Its `meaning` is `none` if the spelling is not valid.
constexpr operator_form form_of(const operator_spelling& spelling) {
  const operation meaning = operator_named(spelling.name);
  const auto arity = static_cast<std::size_t>(facts_of(meaning).fewest);
  const std::string_view letters = spelling.operands.empty() ? std::string_view("abc", arity) : spelling.operands;
  operator_form made{
      .meaning = meaning, .kinds = spelling.kinds, .op = spelling.op, .key = spelling.key, .value = spelling.value};
  if (letters.size() > operator_form::most_operands) return {};
  for (const char letter : letters) {
    const int source = letter == '0' ? operator_form::zero : letter == '1' ? operator_form::ones : letter - 'a';
    if (letter != '0' && letter != '1' && (source < 0 || source >= static_cast<int>(arity))) return {};
    made.sources[made.count++] = static_cast<std::int8_t>(source);
  }
  for (int operand = 0; operand < static_cast<int>(arity); ++operand) {
    if (made.place_of(operand) == made.count) return {};
  }
  made.commutes = facts_of(meaning).commutes && made.place_of(0) < 2 && made.place_of(1) < 2;
  return made;
}

template <host_with_operators G>
inline constexpr auto host_forms = [] {
  std::array<operator_form, std::size(graph_traits<G>::operators)> forms;
  for (std::size_t i = 0; i < forms.size(); ++i) forms[i] = form_of(graph_traits<G>::operators[i]);
  return forms;
}();

/// Empty for a host that has no operators. On one that has, it also checks the members that go with them.
template <host G>
constexpr operator_table operators_of() {
  if constexpr (host_with_operators<G>) {
    constexpr bool all_known = std::none_of(host_forms<G>.begin(), host_forms<G>.end(),
                                            [](const operator_form& form) { return form.meaning == operation::none; });
    static_assert(all_known,
                  "npufuse: an entry of graph_traits::operators names no operator, or its operands are not the "
                  "operator's letters with 0 and 1");
    static_assert(
        !declares<G, trait_name::broadcasts> || requires {
          typename std::bool_constant<graph_traits<G>::broadcasts>;
          requires std::same_as<decltype(graph_traits<G>::broadcasts), const bool>;
        }, "npufuse: graph_traits::broadcasts must be `static constexpr bool broadcasts`");
    static_assert(valid_or_absent<G, trait_name::number_type_of, host_with_number_types<G>>,
                  "npufuse: graph_traits::number_type_of must be `static std::optional<number_type> "
                  "number_type_of(const G&, value)`");
    static_assert(valid_or_absent<G, trait_name::same_type, host_with_type_equality<G>>,
                  "npufuse: graph_traits::same_type must be `static bool same_type(const G&, value, value)`");
    static_assert(valid_or_absent<G, trait_name::known_bits_of, host_with_known_bits<G>>,
                  "npufuse: graph_traits::known_bits_of must be `static std::optional<known_bits> known_bits_of(const "
                  "G&, value, node)`");
    static_assert(
        valid_or_absent<G, trait_name::is_never_poison, host_with_poison_facts<G>>,
        "npufuse: graph_traits::is_never_poison must be `static bool is_never_poison(const G&, value, node)`");
    return host_forms<G>;
  } else {
    return {};
  }
}

constexpr number_kinds common_kinds(number_kinds a, number_kinds b) {
  a.bits &= b.bits;
  return a;
}

/// Calls `visit(form)` with each of the table's own forms for `op` on some of the `wanted` kinds. Returns those kinds.
template <std::invocable<const operator_form&> Visit>
constexpr number_kinds for_each_listed_form(operator_table table, operation op, number_kinds wanted,
                                            const Visit& visit) {
  number_kinds covered;
  const bool has_sign = sign_of(op) != sign_use::none;
  for (const operator_form& listed : table) {
    if (listed.meaning != op && (!has_sign || with_sign(op, sign_of(listed.meaning)) != listed.meaning)) continue;
    operator_form form = listed;
    form.meaning = op;
    form.kinds = {};
    for (int code = 0; code <= static_cast<int>(number_kind::floating); ++code) {
      const auto kind = static_cast<number_kind>(code);
      const operation meant = on_kind(op, kind);
      if (wanted.has(kind) && listed.kinds.has(kind) && meant != operation::none &&
          meant == on_kind(listed.meaning, kind))
        form.kinds = form.kinds | kind;
    }
    covered = covered | form.kinds;
    if (!form.kinds.empty()) visit(form);
  }
  return covered;
}

/// The same, and for the kinds that the table lacks, the forms that another operator gives: `~x` is `x ^ -1`.
template <std::invocable<const operator_form&> Visit>
constexpr void for_each_form(operator_table table, operation op, number_kinds wanted, const Visit& visit) {
  using enum operation;
  wanted.bits &= static_cast<std::uint8_t>(~for_each_listed_form(table, op, wanted, visit).bits);
  const auto by_way_of = [&](operation other, std::array<std::int8_t, 3> sources) {
    for_each_listed_form(table, other, common_kinds(wanted, infix::integers), [&](operator_form form) {
      for (std::int8_t& source : form.sources)
        source = source < 0 ? source : sources[static_cast<std::uint8_t>(source)];
      form.meaning = op;
      form.takes_truths = is_logical(op);
      visit(form);
    });
  };
  constexpr std::int8_t zero = operator_form::zero;
  constexpr std::int8_t ones = operator_form::ones;
  if (op == neg) by_way_of(sub, {zero, 0});
  if (op == bit_not || op == logical_not) by_way_of(bit_xor, {0, ones});
  if (op == logical_and) by_way_of(select, {0, 1, zero});
  if (op == logical_or) by_way_of(select, {0, ones, 1});
}

/// The forms in which `a < b` is written as `b > a`.
template <std::invocable<const operator_form&> Visit>
constexpr void for_each_swapped_form(operator_table table, operation op, number_kinds wanted, const Visit& visit) {
  if (!is_comparison(op) || swapped_comparison(op) == op) return;
  for_each_listed_form(table, swapped_comparison(op), wanted, [&](operator_form form) {
    for (std::int8_t& source : form.sources) source = static_cast<std::int8_t>(source < 0 ? source : 1 - source);
    form.meaning = op;
    visit(form);
  });
}

/// Whether `op` takes the type's own sign, and the host has it on these kinds only with a sign in its name.
constexpr bool lacks_sign(operator_table table, operation op, number_kinds wanted) {
  const auto ignore = [](const operator_form& /*form*/) {};
  wanted = common_kinds(wanted, infix::integers);
  return sign_of(op) == sign_use::of_type && wanted.has(number_kind::signless) &&
         !for_each_listed_form(table, with_sign(op, sign_use::is_signed), number_kind::signless, ignore).empty() &&
         for_each_listed_form(table, op, wanted, ignore).empty();
}

/// The error for an operator that takes the type's own sign.
constexpr std::string_view sign_needed(operation op) {
  constexpr std::string_view messages[] = {
      "signless integers have no /; write sdiv or udiv",   "signless integers have no %; write srem or urem",
      "signless integers have no >>; write ashr or lshr",  "signless integers have no min; write smin or umin",
      "signless integers have no max; write smax or umax", "signless integers have no <; write slt or ult",
      "signless integers have no <=; write sle or ule",    "signless integers have no >; write sgt or ugt",
      "signless integers have no >=; write sge or uge"};
  return messages[(static_cast<int>(op) - static_cast<int>(operation::div)) / 3];
}

}  // namespace npufuse::detail
