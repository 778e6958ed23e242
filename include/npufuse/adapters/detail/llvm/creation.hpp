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
#include <llvm/Transforms/Utils/Local.h>

#include <npufuse/adapters/detail/llvm/tables.hpp>
#include <npufuse/adapters/detail/llvm/versions.hpp>
#include <npufuse/adapters/detail/messages.hpp>
#include <npufuse/core/host_editing.hpp>

namespace npufuse::detail {

class llvm_creation {
 public:
  using request = new_node<llvm::Instruction*, llvm::Value*>;

  llvm_creation(llvm_tables& tables, const request& made)
      : tables_(tables), made_(made), attributes_(made.attributes), operands_(made.inputs.begin(), made.inputs.end()) {}

  /// Null if it would not be valid; the draft then has the reason.
  llvm::Instruction* instruction() {
    const llvm_tables::named_op op = tables_.find_op(made_.op);
    if (op.id == llvm_no_op) {
      tables_.draft().fail_on_unknown_op(tables_.vocabulary().host_name(made_.op));
      return nullptr;
    }
    std::optional<std::vector<named_attribute>> spelled;
    if (op.spelling != nullptr) {
      spelled = op.spelling->host_attributes(made_.attributes);
      if (!spelled) return fail("with " + contradicted_attribute(*op.spelling, made_.attributes));
      attributes_ = *spelled;
    }
    if (made_.results.size() != 1) return fail("with more than one result");
    if (operands_.empty()) return fail("without operands");
    if (wanted_type() == nullptr) return fail("of the type " + to_string(*made_.results[0].type));
    llvm::Instruction* const n =
        op.id >= llvm_first_intrinsic ? intrinsic(op.id - llvm_first_intrinsic) : plain(op.id - llvm_first_opcode);
    if (n == nullptr) return has_failed_ ? nullptr : fail_on_types();
    if (made_.results[0].replaces && n->getType() != wanted_type()) {
      fail("of the type " + host_text(*n->getType()) + " in place of " + host_text(*wanted_type()));
    }
    if (has_failed_ || !set_flags(n)) {
      n->deleteValue();
      return nullptr;
    }
    n->insertBefore(made_.before->getIterator());
    n->setDebugLoc(made_.origins[0]->getDebugLoc());
    if (!made_.name.empty() && !n->getType()->isVoidTy()) n->setName(made_.name);
    return n;
  }

  /// The same for an op that cannot be built from its name, such as `getelementptr`: a copy of `original`, without its
  /// promises, whose operands keep their types.
  llvm::Instruction* copy_of(const llvm::Instruction* original) {
    for (unsigned i = 0; i < operands_.size(); ++i) {
      if (operands_[i] == original->getOperand(i)) continue;
      if (operands_[i]->getType() != original->getOperand(i)->getType()) return fail_on_types();
      if (!llvm::canReplaceOperandWithVariable(original, i))
        return fail("whose operand " + std::to_string(i) + " cannot change");
    }
    llvm::Instruction* const n = original->clone();
    for (unsigned i = 0; i < operands_.size(); ++i) n->setOperand(i, operands_[i]);
    n->dropPoisonGeneratingFlags();
    n->insertBefore(made_.before->getIterator());
    return set_flags(n) ? n : nullptr;
  }

  /// A constant with one element fills a vector that it replaces or is said to be like.
  llvm::Constant* constant(const tensor& contents) {
    llvm::Constant* const made = write_constant(contents);
    if (made == nullptr) {
      const auto& wanted = made_.results[0];
      tables_.draft().fail("a constant of the type " + to_string(contents.type()) +
                           (wanted.replaces ? " in place of " + host_text(*(*wanted.like)->getType()) : ""));
    }
    return made;
  }

 private:
  /// Always null. `what` follows the op's name in the message.
  [[gnu::cold]] llvm::Instruction* fail(const std::string& what) {
    tables_.draft().fail(std::string(tables_.vocabulary().host_name(made_.op)) + " " + what);
    has_failed_ = true;
    return nullptr;
  }

  [[gnu::cold]] llvm::Instruction* fail_on_types() {
    std::vector<std::string> types;
    for (const llvm::Value* const operand : operands_) types.push_back(host_text(*operand->getType()));
    const bool is_stated = made_.results[0].replaces || made_.results[0].type != nullptr;
    return fail("of (" + comma_separated(types) + ")" + (is_stated ? " giving " + host_text(*wanted_type()) : ""));
  }

  llvm::Constant* write_constant(const tensor& contents) const {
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
        return fail("in a replacement, which the adapter does not build");
    }
  }

  llvm::Instruction* comparison(llvm::Instruction::OtherOps opcode,
                                const llvm::iota_range<llvm::CmpInst::Predicate>& predicates) {
    if (!ends_in_pair(2)) return nullptr;
    const attribute& wanted = find_attribute(attributes_, "predicate");
    if (wanted.is_absent()) return fail("without a predicate");
    for (const llvm::CmpInst::Predicate predicate : predicates) {
      if (wanted.is_text(llvm::CmpInst::getPredicateName(predicate))) {
        return llvm::CmpInst::Create(opcode, predicate, operands_[0], operands_[1]);
      }
    }
    std::vector<std::string_view> names;
    for (const auto predicate : predicates) names.emplace_back(llvm::CmpInst::getPredicateName(predicate));
    return fail("with the unknown predicate " + to_string(wanted) +
                (wanted.as_string() != nullptr ? did_you_mean(*wanted.as_string(), names) : ""));
  }

  llvm::Instruction* shuffle() {
    if (!ends_in_pair(2) || !operands_[0]->getType()->isVectorTy()) return nullptr;
    const attribute& wanted = find_attribute(attributes_, "mask");
    const auto bad_mask = [&] { return fail("with the mask " + to_string(wanted)); };
    const auto* const list = wanted.as_ints();
    if (list == nullptr || list->empty()) return bad_mask();
    llvm::SmallVector<int> mask;
    for (const std::int64_t index : *list) mask.push_back(static_cast<int>(index));
    if (!llvm::equal(mask, *list) || *llvm::min_element(mask) < llvm::PoisonMaskElem) return bad_mask();
    if (!llvm::ShuffleVectorInst::isValidOperands(operands_[0], operands_[1], mask)) return bad_mask();
    return new llvm::ShuffleVectorInst(operands_[0], operands_[1], mask);
  }

  llvm::Instruction* intrinsic(llvm::Intrinsic::ID id) {
    namespace intrinsics = llvm::Intrinsic;
    llvm::SmallVector<llvm::Type*, 4> parameters;
    for (const llvm::Value* const operand : operands_) parameters.push_back(operand->getType());
    const llvm::AttributeList declared =
        intrinsic_attributes(id, llvm::FunctionType::get(wanted_type(), parameters, false));
    for (unsigned i = 0; i < operands_.size(); ++i) {
      if (!declared.hasParamAttr(i, llvm::Attribute::ImmArg)) {
        broadcast(i);
      } else if (!llvm::isa<llvm::ConstantInt, llvm::ConstantFP>(operands_[i])) {
        return fail("whose operand " + std::to_string(i) + " is no constant");
      }
      parameters[i] = operands_[i]->getType();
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
    llvm::Module* const module = made_.before->getModule();
    const llvm::Function* const last = &module->getFunctionList().back();
    llvm::Function* const callee = declare_intrinsic(module, id, overloads);
    if (&module->getFunctionList().back() != last) tables_.draft().note_declaration(callee);
    return llvm::CallInst::Create(callee, operands_);
  }

  /// What the instruction inherits, and then the flags that the rule states.
  bool set_flags(llvm::Instruction* n) {
    const auto& result = made_.results[0];
    const auto* const root = result.replaces ? llvm::dyn_cast<llvm::Instruction>(*result.like) : nullptr;
    if (root == nullptr || !inherit_if_same(n, root)) {
      inherit_permissions(n, made_.origins, made_.repeated);
      if (root != nullptr) inherit_branch_weights(n, root);
    }
    for (const named_attribute& entry : attributes_) {
      const llvm_flag* const flag = find_llvm_flag(entry.name);
      if (flag == nullptr) {
        if (entry.name == llvm_parameter_of(n)) continue;
        std::vector<std::string_view> names{llvm_parameter_of(n)};
        for (const llvm_flag& known : llvm_flags()) names.push_back(known.name);
        fail("with the unknown attribute " + entry.name + did_you_mean(entry.name, names));
      } else if (!entry.value.as_int()) {
        fail("with " + entry.name + " = " + to_string(entry.value) + ", which is neither true nor false");
      } else if (flag->applies(n)) {
        flag->set(n, entry.value.as_int() != 0);
      } else if (entry.value.as_int() != 0) {
        fail("with the flag " + entry.name + ", which it cannot have");
      }
    }
    return !has_failed_;
  }

  llvm_tables& tables_;
  const request& made_;
  std::span<const named_attribute> attributes_;
  llvm::SmallVector<llvm::Value*, 4> operands_;
  bool has_failed_ = false;
};

}  // namespace npufuse::detail
