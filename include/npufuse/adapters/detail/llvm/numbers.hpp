// Exact numbers in LLVM IR: the type that a place demands, and making a constant.
#pragma once

#include <cstddef>
#include <optional>

#include <llvm/IR/Constants.h>
#include <llvm/IR/Intrinsics.h>

#include <npufuse/adapters/detail/ap_numbers.hpp>
#include <npufuse/adapters/detail/llvm/tables.hpp>
#include <npufuse/core/host_numbers.hpp>

namespace npufuse::detail {

/// Of a scalar, or of a vector's lanes.
inline std::optional<number_type> read_number_type(const llvm::Type* type) {
  type = type->getScalarType();
  if (type->isIntegerTy()) return number_type{number_kind::signless, type->getIntegerBitWidth()};
  return type->isFloatingPointTy() ? float_type_of(type->getFltSemantics()) : std::nullopt;
}

/// `value` must have the `read_number_type` of `type`. It fills a vector.
inline llvm::Constant* write_number(const number& value, llvm::Type* type) {
  if (type->isIntOrIntVectorTy()) return llvm::ConstantInt::get(type, bits_of(value));
  return llvm::ConstantFP::get(type, llvm::APFloat(type->getScalarType()->getFltSemantics(), bits_of(value)));
}

/// Finds the type that a place demands.
class llvm_place_typer {
 public:
  using place = number_place<llvm::Value*>;

  llvm_place_typer(llvm_tables& tables, llvm::LLVMContext& context) : tables_(tables), context_(context) {}

  /// Null if nothing settles it, as for the operand of a cast.
  llvm::Type* type_at(const place& at) const {
    using llvm::Instruction;
    if (at.like) return (*at.like)->getType();
    const unsigned id = tables_.find_op(at.op).id;
    if (id >= llvm_first_intrinsic) return parameter_type(id - llvm_first_intrinsic, at);
    const unsigned opcode = id - llvm_first_opcode;
    switch (opcode) {
      case Instruction::ICmp:
      case Instruction::FCmp:
      case Instruction::ShuffleVector:
        return known_from(at, 0);
      case Instruction::Select:
        return at.index == 0 ? llvm::Type::getInt1Ty(context_) : known_or_result(at, 1);
      case Instruction::ExtractElement:
        return at.index == 1 ? llvm::Type::getInt64Ty(context_) : nullptr;
      case Instruction::InsertElement: {
        if (at.index == 2) return llvm::Type::getInt64Ty(context_);
        llvm::Type* const vector = at.operands[0] ? (*at.operands[0])->getType() : type_at(*at.result);
        return at.index == 0 ? vector : scalar_of(vector);
      }
      default:
        return Instruction::isCast(opcode) ? nullptr : known_or_result(at, 0);
    }
  }

 private:
  using descriptor = llvm::Intrinsic::IITDescriptor;

  static llvm::Type* scalar_of(llvm::Type* type) { return type != nullptr ? type->getScalarType() : nullptr; }

  /// The type of the first operand from `first` on that has a value.
  static llvm::Type* known_from(const place& at, std::size_t first) {
    for (std::size_t i = first; i < at.operands.size(); ++i) {
      if (at.operands[i]) return (*at.operands[i])->getType();
    }
    return nullptr;
  }

  llvm::Type* known_or_result(const place& at, std::size_t first) const {
    llvm::Type* const known = known_from(at, first);
    return known != nullptr ? known : type_at(*at.result);
  }

  /// The first descriptor of an intrinsic's result, then of each parameter. LLVM's table lists a type's parts after it.
  static llvm::SmallVector<descriptor, 8> signature_of(llvm::Intrinsic::ID id) {
    llvm::SmallVector<descriptor, 8> table;
    llvm::Intrinsic::getIntrinsicInfoTableEntries(id, table);
    llvm::SmallVector<descriptor, 8> types;
    unsigned parts_left = 0;
    for (const descriptor& entry : table) {
      parts_left == 0 ? types.push_back(entry) : static_cast<void>(--parts_left);
      if (entry.Kind == descriptor::Vector || entry.Kind == descriptor::SameVecWidthArgument) ++parts_left;
      if (entry.Kind == descriptor::Struct) parts_left += entry.Struct_NumElements;
    }
    return types;
  }

  llvm::Type* parameter_type(llvm::Intrinsic::ID id, const place& at) const {
    const llvm::SmallVector<descriptor, 8> types = signature_of(id);
    if (at.index + 1 >= types.size() || types[at.index + 1].Kind == descriptor::VarArg) return nullptr;
    if (!llvm::Intrinsic::isOverloaded(id)) {
      return llvm::Intrinsic::getType(context_, id)->getParamType(static_cast<unsigned>(at.index));
    }
    const descriptor own = types[at.index + 1];
    if (own.Kind == descriptor::Integer) return llvm::Type::getIntNTy(context_, own.Integer_Width);
    if (own.Kind == descriptor::Float) return llvm::Type::getFloatTy(context_);
    if (own.Kind == descriptor::Double) return llvm::Type::getDoubleTy(context_);
    if (own.Kind != descriptor::Argument && own.Kind != descriptor::VecElementArgument) return nullptr;
    // An overloaded type: another operand or the result may show it.
    const auto shows_it = [&](std::size_t i) {
      return types[i].Kind == descriptor::Argument && types[i].getArgumentNumber() == own.getArgumentNumber();
    };
    llvm::Type* shown = nullptr;
    for (std::size_t i = 0; shown == nullptr && i < at.operands.size() && i + 1 < types.size(); ++i) {
      if (at.operands[i] && shows_it(i + 1)) shown = (*at.operands[i])->getType();
    }
    if (shown == nullptr && shows_it(0)) shown = type_at(*at.result);
    // The exponent of these may have any integer type, and targets expect C's `int`.
    const bool is_exponent = at.index == 1 && (id == llvm::Intrinsic::powi || id == llvm::Intrinsic::ldexp);
    if (is_exponent) {
      llvm::Type* const integer = llvm::Type::getInt32Ty(context_);
      return id == llvm::Intrinsic::ldexp && at.operands[0] ? (*at.operands[0])->getType()->getWithNewType(integer)
                                                            : integer;
    }
    return own.Kind == descriptor::Argument ? shown : scalar_of(shown);
  }

  llvm_tables& tables_;
  llvm::LLVMContext& context_;
};

}  // namespace npufuse::detail
