// Asks for the memory that a walk along a block will soon read. In a large block the walk would otherwise wait at each
// op, since only that op holds the address of the next.
#pragma once

#include <cstddef>
#include <cstdint>

#include <mlir/IR/Operation.h>

namespace npufuse::detail {

/// Fetches the op's first operands, and the op that last came to read its result, which mostly follows soon. An op lies
/// just before its operands. A wrong guess does no harm, since a prefetch cannot fault.
[[gnu::always_inline]] inline void prefetch_around(mlir::Operation* op) {
  constexpr auto header = static_cast<std::ptrdiff_t>(sizeof(mlir::Operation));
  const auto prefetch = [](const void* base, std::ptrdiff_t offset) __attribute__((always_inline)) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie outside any object
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::intptr_t>(base) + offset));
  };
  prefetch(op, header + header / 4);
  prefetch(op, 2 * header + header / 4);
  if (op->getNumResults() == 0) return;
  const mlir::OpOperand* const use = op->getResult(0).use_begin().getOperand();
  prefetch(use, -header / 2);
  prefetch(use, -header - header / 2);
}

}  // namespace npufuse::detail
