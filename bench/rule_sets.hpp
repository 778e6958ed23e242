// Sets of up to 256 rules with the root op Mul. In both families rule 0 is the workload's pattern, and no other ever
// matches, so that a set of any size finds the same matches.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "workload.hpp"

namespace bench {

// Linting hundreds of copies of one template would only take long.
#ifdef __clang_analyzer__
inline constexpr std::size_t most_rules = 4;
#else
inline constexpr std::size_t most_rules = 256;
#endif

/// A pattern as data, from which both our rule and PDL's are made. Part 0 is the root.
struct sketch {
  struct part {
    std::string_view op{};  // empty for a variable
    int variable = 0;
    std::array<std::size_t, 2> operands{};
  };
  std::array<part, 20> parts{};
  std::size_t size = 0;

  static constexpr bool is_unary(std::string_view op) {
    return op == "Neg" || op == "Abs" || op == "Sqrt" || op == "Exp";
  }
};

/// The ops that rules name and the workload lacks.
inline constexpr std::array<std::string_view, 6> rare_ops{"Max", "Min", "Rem", "Abs", "Sqrt", "Exp"};

enum class family : std::uint8_t { same, mixed };

/// The workload's shape with one of four ops at each of four places. The graph holds only the first of each four.
constexpr sketch same_shape(std::size_t number) {
  const auto binary = [&](std::string_view usual, std::size_t digit) {
    return std::array<std::string_view, 4>{usual, "Max", "Min", "Rem"}[number / digit % 4];
  };
  const std::string_view unary = std::array<std::string_view, 4>{"Neg", "Abs", "Sqrt", "Exp"}[number / 16 % 4];
  return {{{{"Mul", 0, {1, 2}},
            {binary("Mul", 1), 0, {5, 6}},
            {binary("Sub", 4), 0, {7, 3}},
            {unary, 0, {4}},
            {binary("Mul", 64), 0, {7, 6}},
            {"", 0},
            {"", 1},
            {"", 2}}},
          8};
}

/// A random tree of 4 to 7 of the graph's ops over three repeated variables, and at one leaf an op that the graph
/// lacks.
constexpr sketch mixed_shape(std::size_t number) {
  if (number == 0) return same_shape(0);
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

constexpr sketch sketch_of(family kind, std::size_t number) {
  return kind == family::same ? same_shape(number) : mixed_shape(number);
}

template <family Kind, std::size_t Number>
inline constexpr sketch sketched = sketch_of(Kind, Number);

template <const sketch& Sketch, std::size_t At>
constexpr auto pattern_of() {
  constexpr sketch::part here = Sketch.parts[At];
  constexpr nf::detail::fixed_string<here.op.size() + 1> name(here.op);
  if constexpr (here.op.empty() && here.variable == 0) {
    return k;
  } else if constexpr (here.op.empty() && here.variable == 1) {
    return y;
  } else if constexpr (here.op.empty()) {
    return g;
  } else if constexpr (sketch::is_unary(here.op)) {
    return nf::op<name>(pattern_of<Sketch, here.operands[0]>());
  } else if constexpr (here.op == "Mul") {
    return Mul(pattern_of<Sketch, here.operands[0]>(), pattern_of<Sketch, here.operands[1]>());
  } else {
    return nf::op<name>(pattern_of<Sketch, here.operands[0]>(), pattern_of<Sketch, here.operands[1]>());
  }
}

template <family Kind, std::size_t Count>
inline constexpr auto rule_set = []<std::size_t... Numbers>(std::index_sequence<Numbers...>) {
  constexpr auto fused = [](const auto& m, auto& b) {
    return b.op("Fused", {nf::graph_traits<typename std::remove_cvref_t<decltype(m)>::graph_type>::inputs(
                             m.graph(), m.root())[0]});
  };
  return nf::rules(nf::rule<"Generated">(pattern_of<sketched<Kind, Numbers>, 0>()).to(fused)...);
}(std::make_index_sequence<(Count < most_rules ? Count : most_rules)>{});

}  // namespace bench
