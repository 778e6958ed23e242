// Matchers that write_matchers.cpp generates, as a compiler's own rule generator would.
#pragma once

#include <cstddef>

#include "../random_sets.hpp"
#include "../tally.hpp"
#include "../users_ir.hpp"

namespace bench {

struct set_size {
  set_shape shape;
  std::size_t rules;
};

inline constexpr set_size generated_sets[] = {{set_shape::sparse, 16},   {set_shape::sparse, 64},
                                              {set_shape::sparse, 256},  {set_shape::sparse, 1024},
                                              {set_shape::sparse, 4096}, {set_shape::dense, 256}};

/// Adds each root and rule of `generated_sets[set]` that match.
tally run_generated(std::size_t set, const function& f);

}  // namespace bench
