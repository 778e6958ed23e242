// Adds a lowering pass of npufuse rules to a Halide pipeline, and checks that the pipeline computes the same image.
#include <cstdint>
#include <iostream>
#include <random>

#include <npufuse/rule_text.hpp>
#include <npufuse/simplify.hpp>

#include "adapter.hpp"

namespace nf = npufuse;
using Halide::Expr;

constexpr nf::rule_text peepholes = R"(
  numbers c1, c2;
  OrOfBits:   (x & y) | (x ^ y) => x | y;
  DeMorgan:   ~x & ~y => ~(x | y);
  XorXor:     (x ^ c1) ^ c2 => x ^ fold(c1 ^ c2);
  MulToShift: x * c1 => x << fold(log2(c1)) if is_pow2(c1) && c1 > 1;
  PickBits:   select(p, x | y, x) => x | select(p, y, 0);
)";

/// Halide's mutator finds the expressions in the statements, and npufuse does the rest.
class rule_pass : public Halide::Internal::IRMutator {
 public:
  using IRMutator::mutate;
  Expr mutate(const Expr& e) override { return e.defined() ? Expr(simplify_(e.get())) : e; }

  const nf::report& report() const { return simplify_.report(); }

 private:
  halide_ir::arena arena_;
  nf::simplifier<halide_ir::arena> simplify_{arena_, peepholes};
};

/// Masks each pixel with its right neighbour, in vectors of 16.
Halide::Func masks(const Halide::Buffer<std::uint8_t>& input) {
  const Halide::Var x("x");
  const Halide::Var y("y");
  const Expr here = input(x, y);
  const Expr right = input(x + 1, y);
  const Expr either = (here ^ right) | (here & right);
  const Expr neither = ~here & ~input(x + 2, y);
  const Expr scrambled = (either ^ 0x5a) ^ 0x0f;
  Halide::Func out("out");
  out(x, y) = select(here < 100, scrambled | neither, scrambled) * 4 + right * 3;
  out.vectorize(x, 16);
  return out;
}

int main() {
  constexpr int width = 64;
  constexpr int height = 48;
  Halide::Buffer<std::uint8_t> input(width + 2, height);
  std::mt19937 random(1);
  input.for_each_value([&](std::uint8_t& pixel) { pixel = static_cast<std::uint8_t>(random()); });

  const Halide::Buffer<std::uint8_t> plain = masks(input).realize({width, height});

  rule_pass pass;
  Halide::Func with_rules = masks(input);
  with_rules.add_custom_lowering_pass(&pass, nullptr);
  const Halide::Buffer<std::uint8_t> rewritten = with_rules.realize({width, height});

  for (const nf::rule_report& rule : pass.report().rules) {
    std::cout << rule.name << (rule.applied != 0 ? " was applied\n" : " was not applied\n");
  }
  int differing = 0;
  plain.for_each_element([&](int x, int y) { differing += plain(x, y) != rewritten(x, y) ? 1 : 0; });
  std::cout << differing << " of " << width * height << " pixels differ\n";

  // The same rules on single expressions, with folds by Halide's arithmetic, and an explanation.
  halide_ir::arena arena;
  const Expr i = Halide::Internal::Variable::make(Halide::Int(32), "i");
  const auto folds = nf::load_rules(R"(
    numbers c1, c2;
    Divide: c1 / c2 => fold(c1 / c2);
    AddAdd: (x + c1) + c2 => x + fold(c1 + c2);
    Half:   x / 2.0 => x * 0.5 over(floats);
    Wrong:  x < y => x;
  )");
  for (const Expr& e :
       {Expr(-7) / 2, Expr(7) / 0, (i + 3) + -5, (i + 0x7fffffff) + 1, Halide::cast<float>(i) / 2.0F, i < 3}) {
    std::cout << e << " => " << Expr(nf::simplify(arena, e.get(), *folds).root) << '\n';
  }
  const Expr twelve = i * 12;
  std::cout << nf::to_string(nf::explain(arena, twelve.get(), peepholes).at(0)) << '\n';
  return differing == 0 ? 0 : 1;
}
