// Makes the LLVM instruction or constant that a rule asks for. LLVM's constructors take their arguments on trust, so
// everything is checked first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>

#include <npufuse/adapters/detail/llvm/tables.hpp>
#include <npufuse/core/host_editing.hpp>

namespace npufuse::detail {

class llvm_creation {
 public:
  using request = new_node<llvm::Instruction*, llvm::Value*>;

  explicit llvm_creation(const request& made)
      : made_(made), attributes_(made.attributes), operands_(made.inputs.begin(), made.inputs.end()) {}

  /// Null if it would not be valid.
  llvm::Instruction* instruction(const llvm_tables::named_op& op) {
    std::optional<std::vector<named_attribute>> spelled;
    if (op.spelling != nullptr) {
      spelled = op.spelling->host_attributes(made_.attributes);
      if (!spelled) return nullptr;
      attributes_ = *spelled;
    }
    if (op.id == llvm_no_op || operands_.empty() || made_.results.size() != 1 || wanted_type() == nullptr)
      return nullptr;
    llvm::Instruction* const n =
        op.id >= llvm_first_intrinsic ? intrinsic(op.id - llvm_first_intrinsic) : plain(op.id - llvm_first_opcode);
    if (n == nullptr) return nullptr;
    if ((made_.results[0].replaces && n->getType() != wanted_type()) || !set_flags(n)) {
      n->deleteValue();
      return nullptr;
    }
    n->insertBefore(made_.before);
    n->setDebugLoc(made_.origins[0]->getDebugLoc());
    if (!made_.name.empty() && !n->getType()->isVoidTy()) n->setName(made_.name);
    return n;
  }

  /// A constant with one element fills a vector that it replaces or is said to be like.
  llvm::Constant* constant(const tensor& contents) const {
    const auto bytes = contents.bytes();
    llvm::Type* const element = write_element(contents.element());
    if (!bytes || element == nullptr || contents.size() == 0 || contents.shape().size() > 1) return nullptr;
    llvm::SmallVector<llvm::Constant*> items;
    const std::size_t width = byte_size(contents.element());
    for (std::size_t at = 0; at < bytes->size(); at += width) {
      std::uint64_t bits = 0;
      for (std::size_t i = 0; i < width; ++i) bits |= std::to_integer<std::uint64_t>((*bytes)[at + i]) << (8 * i);
      const llvm::APInt number(element->getScalarSizeInBits(), bits);
      items.push_back(element->isIntegerTy()
                          ? llvm::ConstantInt::get(element, number)
                          : llvm::ConstantFP::get(element, llvm::APFloat(element->getFltSemantics(), number)));
    }
    const auto& wanted = made_.results[0];
    llvm::Constant* made = contents.shape().empty() ? items[0] : llvm::ConstantVector::get(items);
    if (wanted.like && items.size() == 1) made = filling((*wanted.like)->getType(), items[0]);
    return wanted.replaces && made->getType() != (*wanted.like)->getType() ? nullptr : made;
  }

 private:
  llvm::Type* write_element(element_type element) const {
    llvm::LLVMContext& context = made_.before->getContext();
    if (element == element_type::float32) return llvm::Type::getFloatTy(context);
    if (element == element_type::float64) return llvm::Type::getDoubleTy(context);
    if (element == element_type::float16) return llvm::Type::getHalfTy(context);
    if (element == element_type::bfloat16) return llvm::Type::getBFloatTy(context);
    if (element == element_type::boolean) return llvm::Type::getInt1Ty(context);
    return is_integer(element) ? llvm::Type::getIntNTy(context, static_cast<unsigned>(8 * byte_size(element)))
                               : nullptr;
  }

  /// A stated type gives the element; a vector keeps the length of the value that it is like.
  llvm::Type* wanted_type() const {
    const auto& wanted = made_.results[0];
    llvm::Type* const model = wanted.like.value_or(operands_[0])->getType();
    if (wanted.replaces || wanted.type == nullptr) return model;
    llvm::Type* const element = write_element(wanted.type->element);
    return element == nullptr || wanted.type->rank() == 0 ? element : model->getWithNewType(element);
  }

  static llvm::Constant* filling(llvm::Type* type, llvm::Constant* item) {
    const auto* const vector = llvm::dyn_cast<llvm::VectorType>(type);
    return vector != nullptr ? llvm::ConstantVector::getSplat(vector->getElementCount(), item) : item;
  }

  /// LLVM does not broadcast, so beside a vector a scalar constant becomes a splat.
  void broadcast(std::size_t index) {
    auto* const item = llvm::dyn_cast<llvm::Constant>(operands_[index]);
    if (item == nullptr) return;
    for (llvm::Value* const other : operands_) {
      if (other->getType()->isVectorTy() && other->getType()->getScalarType() == item->getType()) {
        operands_[index] = filling(other->getType(), item);
      }
    }
  }

  /// Whether there are `count` operands, of which the last two have one type.
  bool ends_in_pair(std::size_t count) {
    if (operands_.size() != count) return false;
    broadcast(count - 2);
    broadcast(count - 1);
    return operands_[count - 2]->getType() == operands_[count - 1]->getType();
  }

  llvm::Instruction* plain(unsigned opcode) {
    using llvm::Instruction;
    const auto& in = operands_;
    const bool floats = in[0]->getType()->isFPOrFPVectorTy();
    const bool integers = in[0]->getType()->isIntOrIntVectorTy();
    if (Instruction::isBinaryOp(opcode)) {
      const bool wants_floats = *Instruction::getOpcodeName(opcode) == 'f';
      if (!ends_in_pair(2) || !(wants_floats ? floats : integers)) return nullptr;
      return llvm::BinaryOperator::Create(static_cast<Instruction::BinaryOps>(opcode), in[0], in[1]);
    }
    if (Instruction::isCast(opcode)) {
      const auto cast = static_cast<Instruction::CastOps>(opcode);
      if (in.size() != 1 || !llvm::CastInst::castIsValid(cast, in[0], wanted_type())) return nullptr;
      return llvm::CastInst::Create(cast, in[0], wanted_type());
    }
    switch (opcode) {
      case Instruction::FNeg:
        return in.size() == 1 && floats ? llvm::UnaryOperator::CreateFNeg(in[0]) : nullptr;
      case Instruction::Freeze:
        return in.size() == 1 ? new llvm::FreezeInst(in[0]) : nullptr;
      case Instruction::ICmp:
        if (!integers && !in[0]->getType()->isPtrOrPtrVectorTy()) return nullptr;
        return comparison(Instruction::ICmp, llvm::CmpInst::ICmpPredicates());
      case Instruction::FCmp:
        return floats ? comparison(Instruction::FCmp, llvm::CmpInst::FCmpPredicates()) : nullptr;
      case Instruction::Select:
        if (!ends_in_pair(3) || llvm::SelectInst::areInvalidOperands(in[0], in[1], in[2]) != nullptr) return nullptr;
        return llvm::SelectInst::Create(in[0], in[1], in[2]);
      case Instruction::ExtractElement:
        if (in.size() != 2 || !llvm::ExtractElementInst::isValidOperands(in[0], in[1])) return nullptr;
        return llvm::ExtractElementInst::Create(in[0], in[1]);
      case Instruction::InsertElement:
        if (in.size() != 3 || !llvm::InsertElementInst::isValidOperands(in[0], in[1], in[2])) return nullptr;
        return llvm::InsertElementInst::Create(in[0], in[1], in[2]);
      case Instruction::ShuffleVector:
        return shuffle();
      default:
        return nullptr;
    }
  }

  llvm::Instruction* comparison(llvm::Instruction::OtherOps opcode,
                                const llvm::iota_range<llvm::CmpInst::Predicate>& predicates) {
    const std::string* const name = find_attribute(attributes_, "predicate").as_string();
    if (name == nullptr || !ends_in_pair(2)) return nullptr;
    for (const llvm::CmpInst::Predicate predicate : predicates) {
      if (llvm::CmpInst::getPredicateName(predicate) == *name) {
        return llvm::CmpInst::Create(opcode, predicate, operands_[0], operands_[1]);
      }
    }
    return nullptr;
  }

  llvm::Instruction* shuffle() {
    const auto* const list = find_attribute(attributes_, "mask").as_ints();
    if (list == nullptr || list->empty() || !ends_in_pair(2)) return nullptr;
    llvm::SmallVector<int> mask;
    for (const std::int64_t index : *list) mask.push_back(static_cast<int>(index));
    if (!llvm::equal(mask, *list) || *llvm::min_element(mask) < llvm::PoisonMaskElem) return nullptr;
    if (!llvm::ShuffleVectorInst::isValidOperands(operands_[0], operands_[1], mask)) return nullptr;
    return new llvm::ShuffleVectorInst(operands_[0], operands_[1], mask);
  }

  llvm::Instruction* intrinsic(llvm::Intrinsic::ID id) {
    namespace intrinsics = llvm::Intrinsic;
    const llvm::AttributeList declared = intrinsics::getAttributes(made_.before->getContext(), id);
    llvm::SmallVector<llvm::Type*, 4> parameters;
    for (unsigned i = 0; i < operands_.size(); ++i) {
      if (!declared.hasParamAttr(i, llvm::Attribute::ImmArg)) {
        broadcast(i);
      } else if (!llvm::isa<llvm::ConstantInt, llvm::ConstantFP>(operands_[i])) {
        return nullptr;
      }
      parameters.push_back(operands_[i]->getType());
    }
    llvm::SmallVector<intrinsics::IITDescriptor, 8> signature;
    intrinsics::getIntrinsicInfoTableEntries(id, signature);
    llvm::ArrayRef<intrinsics::IITDescriptor> unmatched = signature;
    llvm::SmallVector<llvm::Type*, 4> overloads;
    if (intrinsics::matchIntrinsicSignature(llvm::FunctionType::get(wanted_type(), parameters, false), unmatched,
                                            overloads) != intrinsics::MatchIntrinsicTypes_Match ||
        !unmatched.empty()) {
      return nullptr;
    }
    return llvm::CallInst::Create(intrinsics::getDeclaration(made_.before->getModule(), id, overloads), operands_);
  }

  /// The fast-math flags that all floating-point origins have carry over, but for the two that make poison: what was
  /// promised of the old intermediate values need not hold of the new. Any other flag is the rule's to set.
  bool set_flags(llvm::Instruction* n) const {
    if (llvm::isa<llvm::FPMathOperator>(n)) {
      std::optional<llvm::FastMathFlags> shared;
      for (const llvm::Instruction* const origin : made_.origins) {
        if (!llvm::isa<llvm::FPMathOperator>(origin)) continue;
        shared = shared.value_or(origin->getFastMathFlags()) & origin->getFastMathFlags();
      }
      if (shared) n->setFastMathFlags(*shared);
      n->dropPoisonGeneratingFlags();
    }
    return llvm::all_of(attributes_, [&](const named_attribute& entry) {
      const llvm_flag* const flag = find_llvm_flag(entry.name);
      if (flag == nullptr || !entry.value.as_int()) return entry.name == llvm_parameter_of(n);
      if (flag->applies(n)) (n->*flag->set)(entry.value.as_int() != 0);
      return flag->applies(n) || entry.value.as_int() == 0;
    });
  }

  const request& made_;
  std::span<const named_attribute> attributes_;
  llvm::SmallVector<llvm::Value*, 4> operands_;
};

}  // namespace npufuse::detail
