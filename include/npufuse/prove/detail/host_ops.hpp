// The ops of LLVM and of MLIR's Arith that are operators under another name, so that rules which name them directly are
// checked too.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/prove/detail/rule_case.hpp>

namespace npufuse::detail::proving {

struct host_op {
  std::string_view in_llvm;
  std::string_view in_mlir;
  operation meaning;
  bool is_float = false;
};

// clang-format off
inline constexpr host_op host_ops[] = {
    {"add", "arith.addi", operation::add},         {"sub", "arith.subi", operation::sub},
    {"mul", "arith.muli", operation::mul},         {"and", "arith.andi", operation::bit_and},
    {"or", "arith.ori", operation::bit_or},        {"xor", "arith.xori", operation::bit_xor},
    {"shl", "arith.shli", operation::shl},         {"ashr", "arith.shrsi", operation::ashr},
    {"lshr", "arith.shrui", operation::lshr},      {"sdiv", "arith.divsi", operation::sdiv},
    {"udiv", "arith.divui", operation::udiv},      {"srem", "arith.remsi", operation::srem},
    {"urem", "arith.remui", operation::urem},      {"llvm.smin", "arith.minsi", operation::smin},
    {"llvm.umin", "arith.minui", operation::umin}, {"llvm.smax", "arith.maxsi", operation::smax},
    {"llvm.umax", "arith.maxui", operation::umax}, {"llvm.ctpop", "math.ctpop", operation::popcount},
    {"", "math.absi", operation::abs},             {"", "math.ctlz", operation::clz},
    {"", "math.cttz", operation::ctz},             {"zext", "arith.extui", operation::zext},
    {"sext", "arith.extsi", operation::sext},      {"trunc", "arith.trunci", operation::trunc},
    {"select", "arith.select", operation::select}, {"icmp", "arith.cmpi", operation::eq},
    {"fadd", "arith.addf", operation::add, true},  {"fsub", "arith.subf", operation::sub, true},
    {"fmul", "arith.mulf", operation::mul, true},  {"fdiv", "arith.divf", operation::div, true},
    {"frem", "arith.remf", operation::rem, true},  {"fneg", "arith.negf", operation::neg, true},
    {"llvm.fabs", "math.absf", operation::abs, true},
    {"llvm.minimum", "arith.minimumf", operation::min, true},
    {"llvm.maximum", "arith.maximumf", operation::max, true},
    {"fcmp", "arith.cmpf", operation::eq, true},
};
// clang-format on

struct predicate {
  std::string_view name;
  int in_mlir;
  operation meaning;
  bool is_negated = false;
};

inline constexpr predicate integer_predicates[] = {
    {"eq", 0, operation::eq},   {"ne", 1, operation::ne},   {"slt", 2, operation::slt}, {"sle", 3, operation::sle},
    {"sgt", 4, operation::sgt}, {"sge", 5, operation::sge}, {"ult", 6, operation::ult}, {"ule", 7, operation::ule},
    {"ugt", 8, operation::ugt}, {"uge", 9, operation::uge}};
inline constexpr predicate float_predicates[] = {{"oeq", 1, operation::eq},        {"ogt", 2, operation::gt},
                                                 {"oge", 3, operation::ge},        {"olt", 4, operation::lt},
                                                 {"ole", 5, operation::le},        {"ugt", 9, operation::le, true},
                                                 {"uge", 10, operation::lt, true}, {"ult", 11, operation::ge, true},
                                                 {"ule", 12, operation::gt, true}, {"une", 13, operation::ne}};

/// Null for any other op.
inline const host_op* find_host_op(std::string_view name) {
  for (const host_op& one : host_ops) {
    if (!name.empty() && (name == one.in_llvm || name == one.in_mlir)) return &one;
  }
  return nullptr;
}

/// All the values that an attribute can have, if that is known and they are few.
inline std::vector<attribute> possible_values(const piece& op, std::string_view key) {
  const host_op* const known = find_host_op(op.name);
  std::vector<attribute> values;
  if (is_flag(key) && (known != nullptr || op.meaning != operation::none)) values = {false, true};
  if (key == "predicate" && known != nullptr && known->meaning == operation::eq && !known->is_float) {
    for (const predicate& one : integer_predicates) values.emplace_back(one.name);
  }
  return values;
}

/// Leaves any other op as it is, and so also a comparison whose predicate is not listed.
inline void give_meaning(piece& op) {
  const host_op* const known = find_host_op(op.name);
  if (known == nullptr || op.operands.size() != static_cast<std::size_t>(facts_of(known->meaning).fewest)) return;
  op.kinds = known->is_float ? floats : number_kind::signless;
  if (known->meaning == operation::select) op.kinds = op.kinds | floats;
  if (known->meaning != operation::eq) {
    op.meaning = known->meaning;
    return;
  }
  const setting* const tested = op.find("predicate");
  if (tested == nullptr) return;
  for (const predicate& one : known->is_float ? std::span(float_predicates) : std::span(integer_predicates)) {
    if (!tested->value.is_text(one.name) && !(op.name == known->in_mlir && tested->value.as_int() == one.in_mlir))
      continue;
    op.meaning = one.meaning;
    op.is_negated = one.is_negated;
  }
}

}  // namespace npufuse::detail::proving
