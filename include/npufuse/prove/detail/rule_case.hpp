// A case of a rule: the rule with one choice made for each alternative, op variable and repetition. What is left is a
// plain expression graph, which the tester, the prover and the lint all read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/detail/literal.hpp>
#include <npufuse/core/host_operators.hpp>
#include <npufuse/pattern/expression.hpp>

namespace npufuse::detail {
struct rule_data;
}

namespace npufuse::detail::proving {

/// An index into a list of pieces.
using piece_id = std::size_t;

enum class piece_kind : std::uint8_t {
  variable,
  constant,  // whose value the rule leaves open
  literal,
  op,        // a named op, an operator or a function
  output,    // a further result of its operand's node
  computed,  // the name that a `let` gives to its operand
  absent,    // a missing operand, or a name that this case does not bind
  opaque,    // a part of a term that is not a number, such as an attribute
};

/// Which constants a piece matches. Each includes those before it.
enum class breadth : std::uint8_t { scalar, uniform, splat, poison_lanes, any };

/// What a rule says of one attribute.
struct setting {
  enum class use : std::uint8_t { equals, binds, waives, computes };

  use how = use::equals;
  /// Empty in a waiver of all attributes.
  std::string key{};
  attribute value{};
  std::string name{};  // that it binds or reads
  piece_id term = 0;   // that computes it
};

/// A `typed`, `ranked`, `shaped` or `used` around a piece.
struct value_test {
  int at = 0;  // in the rule's pattern
  /// Equal for tests that ask the same.
  std::string text;
};

struct piece {
  piece_kind kind = piece_kind::variable;
  /// A variable's, a constant's or an op's. Empty for an operator, and for `any_op`.
  std::string name{};
  /// For an operator or a function, and for an op of LLVM or Arith that is one under another name.
  operation meaning = operation::none;
  /// The kinds of operand that it applies to. Bools always count.
  number_kinds kinds{};
  /// It gives the opposite of its comparison, as LLVM's unordered ones do.
  bool is_negated = false;
  /// It also matches with its operands exchanged: as the same op, or for `<`, as `>`.
  bool commutes = false;
  bool is_in_term = false;
  proving::breadth breadth = breadth::uniform;
  literal value{};
  std::size_t result = 0;  // of an `output`
  std::vector<piece_id> operands{};
  std::vector<setting> settings{};
  std::vector<value_test> tests{};
  /// Only in the sample expressions of the lint, where every piece has a type and every constant a number.
  std::optional<number_type> type{};
  std::optional<number> exact{};

  const setting* find(std::string_view key) const {
    for (const setting& one : settings) {
      if (one.key == key) return &one;
    }
    return nullptr;
  }
  bool has_flag(std::string_view key) const {
    const setting* const found = find(key);
    return found != nullptr && found->how == setting::use::equals && found->value == attribute(true);
  }
  bool is_constant() const { return kind == piece_kind::constant || kind == piece_kind::literal; }
};

/// A condition must be true, and the term of a `let` only defined.
struct case_clause {
  piece_id term = 0;
  bool is_condition = true;
};

struct rule_case {
  const rule_data* rule = nullptr;
  /// Each after its operands. A name is one piece, however often it is used.
  std::vector<piece> pieces{};
  /// The pieces before this one are the pattern's.
  piece_id pattern_end = 0;
  std::vector<piece_id> roots{};
  /// One for each root. Empty if the rule has no replacement, or a function in its place.
  std::vector<piece_id> results{};
  std::vector<case_clause> clauses{};
  /// A guard, a `let` or a `call` is C++ code.
  bool has_lambda = false;
  /// It stands for matches that no case spells out, such as longer chains.
  bool is_sample = false;
  /// Its replacement is the root with some changes.
  bool is_update = false;
  /// A new op takes all the attributes of a matched one, which its settings do not show.
  bool copies_attributes = false;
};

constexpr bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  for (const std::string_view one : words) {
    if (one == word) return true;
  }
  return false;
}

constexpr bool is_promise(std::string_view key) { return std::ranges::count(promise_flags, key) != 0; }
/// A flag that allows a float op another result. Of these, only `nsz` says exactly which.
constexpr bool is_permission(std::string_view key) {
  return is_among(key, {"nsz", "reassoc", "contract", "arcp", "afn"});
}
constexpr bool is_flag(std::string_view key) { return is_promise(key) || is_permission(key); }

}  // namespace npufuse::detail::proving
