// Turns the outcome of a CPU kernel into the outcome of an evaluation.
#pragma once

#include <npufuse/ir/detail/ops/evaluation.hpp>

namespace npufuse::detail::op_defs {

/// What a kernel wrote, or why it did not.
inline evaluated from_kernel(const evaluation& e, const result<>& done, const numbers& values) {
  return done ? e.give(values) : invalid(e.call, done.error().message);
}

}  // namespace npufuse::detail::op_defs
