// Sets of deep rules with the root op Mul, for the one-pattern workload. Rule 0 is the workload's pattern, and no other
// ever matches, so that a set of any size finds the same matches.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "workload.hpp"

namespace bench {

/// A pattern as data, from which both our rule and PDL's are made. Part 0 is the root.
struct sketch {
  struct part {
    std::string_view op{};  // empty for a variable
    int variable = 0;
    std::array<std::size_t, 2> operands{};
  };
  std::array<part, 20> parts{};
  std::size_t size = 0;

  static constexpr bool is_unary(std::string_view op) { return op == "Neg" || op == "Abs"; }
};

inline constexpr sketch workload_shape{{{{"Mul", 0, {1, 2}},
                                         {"Mul", 0, {5, 6}},
                                         {"Sub", 0, {7, 3}},
                                         {"Neg", 0, {4}},
                                         {"Mul", 0, {7, 6}},
                                         {"", 0},
                                         {"", 1},
                                         {"", 2}}},
                                       8};

/// A random tree of 4 to 7 of the graph's ops over three repeated variables, and at one leaf an op that is rare
/// in the graph.
constexpr sketch mixed_shape(std::size_t number) {
  if (number == 0) return workload_shape;
  std::uint64_t state = number * 0x9e3779b97f4a7c15U;
  const auto below = [&](std::size_t bound) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::size_t>(state >> 33U) % bound;
  };
  sketch made{.size = 1};
  const auto grow = [&](std::string_view op) {
    std::size_t leaf = below(made.size);
    while (!made.parts[leaf].op.empty()) leaf = below(made.size);
    made.parts[leaf].op = op;
    for (std::size_t i = 0; i < (sketch::is_unary(op) ? 1U : 2U); ++i) {
      made.parts[made.size].variable = static_cast<int>(below(3));
      made.parts[leaf].operands[i] = made.size++;
    }
  };
  grow("Mul");
  for (std::size_t more = 3 + below(4); more > 0; --more) grow(op_names[below(op_names.size())]);
  grow("Abs");
  return made;
}

inline std::string text_of(const sketch& shape, std::size_t at = 0) {
  const sketch::part& here = shape.parts[at];
  if (here.op.empty()) return "v" + std::to_string(here.variable);
  const std::string second = sketch::is_unary(here.op) ? "" : ", " + text_of(shape, here.operands[1]);
  return std::string(here.op) + "(" + text_of(shape, here.operands[0]) + second + ")";
}

/// As rule text.
inline std::string deep_rules(std::size_t count) {
  std::string text = "commutative Mul;\n";
  for (std::size_t rule = 0; rule < count; ++rule) text += "Deep: " + text_of(mixed_shape(rule)) + ";\n";
  return text;
}

}  // namespace bench
