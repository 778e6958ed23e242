// How ONNX's ops spell the operators of infix rules.
#pragma once

#include <npufuse/core/host_operators.hpp>

namespace npufuse::detail {

inline constexpr number_kinds onnx_integers = number_kinds(number_kind::signed_integer) | number_kind::unsigned_integer;
inline constexpr number_kinds onnx_numbers = onnx_integers | floats;

// `Mod` and `Cast` are left out, since each needs an attribute that depends on the type.
// clang-format off
inline constexpr operator_spelling onnx_operators[] = {
    {"+", onnx_numbers, "Add"},  {"-", onnx_numbers, "Sub"},  {"*", onnx_numbers, "Mul"},  {"/", onnx_numbers, "Div"},
    {"neg", floats | number_kind::signed_integer, "Neg"},  {"abs", onnx_numbers, "Abs"},
    {"min", onnx_numbers, "Min"},  {"max", onnx_numbers, "Max"},
    {"==", onnx_numbers | number_kind::boolean, "Equal"},
    {"<", onnx_numbers, "Less"},  {"<=", onnx_numbers, "LessOrEqual"},
    {">", onnx_numbers, "Greater"},  {">=", onnx_numbers, "GreaterOrEqual"},
    {"select", onnx_numbers | number_kind::boolean, "Where"},
    {"&", onnx_integers, "BitwiseAnd"},  {"|", onnx_integers, "BitwiseOr"},  {"^", onnx_integers, "BitwiseXor"},
    {"~", onnx_integers, "BitwiseNot"},
    {"<<", number_kind::unsigned_integer, "BitShift", "", "direction", "LEFT"},
    {">>", number_kind::unsigned_integer, "BitShift", "", "direction", "RIGHT"},
    {"&", number_kind::boolean, "And"},  {"|", number_kind::boolean, "Or"},  {"^", number_kind::boolean, "Xor"},
    {"&&", number_kind::boolean, "And"},  {"||", number_kind::boolean, "Or"},
    {"~", number_kind::boolean, "Not"},  {"!", number_kind::boolean, "Not"}};
// clang-format on

}  // namespace npufuse::detail
