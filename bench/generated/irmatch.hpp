// What write_irmatch.cpp writes. Each function tries the rules of one root op on two operands, and gives an
// undefined expression if none applies.
#pragma once

#include <Halide.h>

namespace Halide::Internal::IRMatcher {

Expr rewrite_Add(const Expr& a, const Expr& b);
Expr rewrite_Sub(const Expr& a, const Expr& b);
Expr rewrite_Min(const Expr& a, const Expr& b);
Expr rewrite_Max(const Expr& a, const Expr& b);

/// With the operand orders written out.
extern const int written_rules;

}  // namespace Halide::Internal::IRMatcher
