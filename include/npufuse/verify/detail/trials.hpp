// The seeded inputs on which a match and its replacement are compared.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

#include <npufuse/ir/detail/ops/narrow_types.hpp>
#include <npufuse/verify/detail/subgraph_pair.hpp>

namespace npufuse::detail::checking {

enum class trial : std::uint8_t {
  random,
  positive,  // for roots, logarithms and indices, which are undefined on negative numbers
  constant,  // no variance, so that only an epsilon keeps a norm finite
  zero,
  small,  // near enough to 0 for the size of an epsilon to show
  large,
};
inline constexpr trial trials[] = {trial::random, trial::positive, trial::constant,
                                   trial::zero,   trial::small,    trial::large};

constexpr std::string_view name_of(trial kind) {
  constexpr std::string_view names[] = {"random", "positive", "constant", "zero", "small", "large"};
  return names[static_cast<std::size_t>(kind)];
}

/// Seeded random numbers. It avoids the standard distributions, whose results differ between standard libraries.
class random_source {
 public:
  /// In [-1, 1).
  double roll() { return static_cast<double>(engine_() >> 11U) * 0x1p-52 - 1; }

 private:
  std::mt19937_64 engine_{1};
};

/// One floating-point element, from a random `roll` in [-1, 1). `level` gives each input its own number in the constant
/// trial. `narrow` is for float16: it keeps the cube of a large number finite, and a small number above 0.
inline double draw_real(trial kind, double roll, double level, bool narrow) {
  switch (kind) {
    case trial::random:
      return 3 * roll;
    case trial::positive:
      return 1.25 + roll;
    case trial::constant:
      return 0.75 + level / 2;
    case trial::small:
      return roll * (narrow ? 0x1p-7 : 0x1p-19);
    case trial::large:
      return std::copysign(std::pow(narrow ? 24.0 : 1e4, std::abs(roll)), roll);
    default:
      return 0;
  }
}

/// One integer or bool element, from a random `roll` in [-1, 1).
inline double draw_whole(trial kind, double roll, element_type element) {
  if (kind == trial::constant || kind == trial::zero) return kind == trial::constant ? 1 : 0;
  if (element == element_type::boolean || kind == trial::positive) return roll < 0 ? 0 : 1;
  const double bits = std::min(40.0, 8 * static_cast<double>(byte_size(element)));
  const double size = kind == trial::large ? std::exp2(bits * std::abs(roll)) : 1 + 7 * std::abs(roll);
  return std::copysign(std::floor(size), kind == trial::small ? 1 : roll);
}

inline std::vector<tensor> draw_inputs(const subgraph_pair& subgraphs, trial kind, random_source& random) {
  std::vector<tensor> inputs;
  for (const ir::value input : subgraphs.before.inputs()) {
    const tensor_type& type = subgraphs.before.type_of(input);
    const auto shape = *type.static_shape();
    const auto level = static_cast<double>(inputs.size() % 8);
    const element_type element = op_defs::unpacked_type(type.element);
    const bool is_real = is_floating(element);
    std::vector<double> numbers(static_cast<std::size_t>(*element_count(shape)));
    for (double& number : numbers) {
      number = is_real ? draw_real(kind, random.roll(), level, subgraphs.has_float16)
                       : draw_whole(kind, random.roll(), element);
    }
    inputs.push_back(op_defs::packed(tensor::from_numbers(element, shape, numbers), type.element));
  }
  return inputs;
}

}  // namespace npufuse::detail::checking
