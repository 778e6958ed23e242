// What the automaton knows of a rule set. A skeleton is a tree of ops, with "anything" at its leaves, that every match
// of a pattern must have at its root. Beside it stand the places that must hold equal values, and the numbers and
// attributes that must be found. It leaves out all that is hard or seldom tells rules apart: other tests, repetitions,
// operands after the second, and deep levels. Equal subtrees of all skeletons are stored once, as an item.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/detail/literal.hpp>

namespace npufuse::detail {

/// A position is a place under the root: 0 is the root, and the two operands at position p are at 2p + 1 and 2p + 2.
inline constexpr int position_count = 15;

struct skeletons {
  /// The item that every value has.
  static constexpr std::uint32_t anything = 0;
  static constexpr int most_levels = 7;

  /// A node with this op, whose first two operands have these items, has the item `result`, or may match that variant.
  struct row {
    std::uint32_t op;
    std::array<std::uint32_t, 2> operands;
    std::uint32_t result;
    bool is_variant;
  };
  /// A rule with one choice made for each alternative, and for each operand order that moves a repeated name or a
  /// requirement.
  struct variant {
    std::uint64_t comparisons;  // a bit for each that must hold
    std::uint32_t rule;
    std::uint32_t requirements_end;
  };
  /// Two positions that must hold the same value.
  struct comparison {
    int first;
    int second;
    std::uint16_t opened;  // a bit for each position above them
  };
  /// Asks for the number at a position, or with a key for an attribute of the node there.
  struct question {
    int position;
    std::optional<std::string_view> key;
  };
  /// The answer that a variant needs: that number, or any if it is null; that attribute, or one with the text.
  struct requirement {
    std::uint32_t question;
    const literal* number = nullptr;
    const attribute* expected = nullptr;
    std::string_view text{};
  };

  std::span<const requirement> requirements_of(std::uint32_t index) const {
    return {requirements.data() + (index == 0 ? 0 : variants[index - 1].requirements_end),
            requirements.data() + variants[index].requirements_end};
  }

  std::uint32_t op_count = 0;
  std::uint32_t item_count = 0;
  std::vector<row> rows;
  std::vector<variant> variants;
  std::vector<comparison> comparisons;  // at most 64; further ones are left to the interpreter
  std::vector<question> questions;
  std::vector<requirement> requirements;
  /// The most levels of ops in an item.
  int height = 0;
};

}  // namespace npufuse::detail
