// The synthetic workload, as plain data from which each host builds its own graph, and the pattern that is sought in
// it.
//
// A block of 25 nodes has 3 producers, a match of Mul(Mul(k, y), Sub(g, Neg(Mul(g, y)))), a near miss of it, and 12
// random binary ops, in a random topological order. Each Mul has its operands swapped at random. Neg stands for the sum
// of the softmax gradient, since every host has it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/rewrite.hpp>

namespace bench {

namespace nf = npufuse;

enum class opcode : std::uint8_t { mul, add, sub, div, neg };
inline constexpr std::array<std::string_view, 5> op_names{"Mul", "Add", "Sub", "Div", "Neg"};

struct workload {
  /// Values 0 to 2 are the graph's inputs, and node i makes value i + 3.
  static constexpr std::uint32_t inputs = 3;
  struct node {
    opcode op;
    std::uint32_t a;
    std::uint32_t b;  // a again, for Neg
  };

  std::vector<node> nodes;
  /// The values that no node reads, so that every node is live.
  std::vector<std::uint32_t> outputs;

  std::size_t matches() const { return nodes.size() / 25; }
  /// Each rewrite puts one node in the place of five.
  std::size_t nodes_after_rewriting() const { return nodes.size() - 4 * matches(); }
};

class generator {
 public:
  workload make(std::size_t size) {
    while (made_.nodes.size() + 25 <= size) block();
    std::vector<bool> read(made_.nodes.size() + workload::inputs);
    for (const workload::node& node : made_.nodes) read[node.a] = read[node.b] = true;
    for (std::uint32_t value = workload::inputs; value < read.size(); ++value) {
      if (!read[value]) made_.outputs.push_back(value);
    }
    return std::move(made_);
  }

 private:
  /// A copy of the pattern that is being written, one node at a time.
  struct copy {
    int fault;  // 0 to 3, or -1 for a match
    int done = 0;
    std::uint32_t chain = 0;
    std::uint32_t scaled = 0;
  };

  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(random_() % bound); }

  std::uint32_t add(opcode op, std::uint32_t a, std::uint32_t b) {
    if (op == opcode::mul && below(2) == 0) std::swap(a, b);
    made_.nodes.push_back({op, a, b});
    return static_cast<std::uint32_t>(made_.nodes.size()) + workload::inputs - 1;
  }

  std::uint32_t add_random() {
    const auto recent = [&] { return open_[open_.size() - 1 - below(std::min<std::size_t>(open_.size(), 16))]; };
    const std::uint32_t a = recent();
    const std::uint32_t b = recent();
    return open_.emplace_back(add(static_cast<opcode>(below(4)), a, b));
  }

  void advance(copy& one, std::uint32_t k, std::uint32_t y, std::uint32_t g) {
    const int step = one.done++;
    if (step == 0) one.chain = add(one.fault == 0 ? opcode::add : opcode::mul, g, y);
    if (step == 1) one.chain = add(opcode::neg, one.chain, one.chain);
    if (step == 2) one.chain = add(one.fault == 1 ? opcode::add : opcode::sub, one.fault == 2 ? k : g, one.chain);
    if (step == 3) one.scaled = add(opcode::mul, k, one.fault == 3 ? g : y);
    if (step == 4) open_.push_back(add(opcode::mul, one.scaled, one.chain));
  }

  void block() {
    const std::uint32_t k = add_random();
    const std::uint32_t y = add_random();
    const std::uint32_t g = add_random();
    std::array<copy, 2> copies{copy{-1}, copy{static_cast<int>(below(4))}};
    std::array<std::size_t, 22> turns{0, 0, 0, 0, 0, 1, 1, 1, 1, 1};
    std::fill(turns.begin() + 10, turns.end(), 2);
    for (std::size_t i = turns.size(); i > 1; --i) std::swap(turns[i - 1], turns[below(i)]);
    for (const std::size_t turn : turns) turn == 2 ? void(add_random()) : advance(copies[turn], k, y, g);
  }

  std::mt19937 random_{1};
  workload made_;
  std::vector<std::uint32_t> open_{0, 1, 2};  // the values that a random op may read
};

inline workload make_workload(std::size_t size) { return generator{}.make(size); }

inline constexpr auto k = nf::var<"k">;
inline constexpr auto y = nf::var<"y">;
inline constexpr auto g = nf::var<"g">;
inline constexpr auto Mul = nf::commutative<"Mul">;
inline constexpr auto softmax_grad = Mul(Mul(k, y), nf::op<"Sub">(g, nf::op<"Neg">(Mul(g, y))));
inline constexpr auto fuse = nf::rule<"SoftmaxGrad">(softmax_grad).to(nf::op<"Fused">(g, y, k));

}  // namespace bench
