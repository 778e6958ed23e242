// LLVM IR's ops, types, constants and attributes in npufuse's terms, and the tables that remember them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include <npufuse/adapters/detail/ap_numbers.hpp>
#include <npufuse/adapters/detail/llvm/draft.hpp>
#include <npufuse/adapters/detail/llvm/flags.hpp>
#include <npufuse/adapters/detail/llvm/versions.hpp>
#include <npufuse/adapters/vocabulary.hpp>

namespace npufuse::detail {

// An op's id is LLVM's own value id, so that testing for it takes one comparison. Intrinsics come after those.
inline constexpr unsigned llvm_first_opcode = llvm::Value::InstructionVal;
inline constexpr unsigned llvm_call = llvm_first_opcode + llvm::Instruction::Call;
inline constexpr unsigned llvm_no_op = 255;
inline constexpr unsigned llvm_first_intrinsic = 256;

[[gnu::always_inline]] inline unsigned llvm_op_of(const llvm::Value* value) {
  if (value->getValueID() != llvm_call) [[likely]] {
    return value->getValueID();
  }
  const llvm::Function* const callee = llvm::cast<llvm::CallInst>(value)->getCalledFunction();
  const unsigned intrinsic = callee != nullptr ? callee->getIntrinsicID() : 0;
  return intrinsic != 0 ? llvm_first_intrinsic + intrinsic : llvm_call;
}

/// Integers read as signed.
inline element_type read_element(const llvm::Type* type) {
  using enum element_type;
  if (type->isFloatTy()) return float32;
  if (type->isDoubleTy()) return float64;
  if (type->isHalfTy()) return float16;
  if (type->isBFloatTy()) return bfloat16;
  if (type->isIntegerTy(1)) return boolean;
  if (type->isIntegerTy(8)) return int8;
  if (type->isIntegerTy(16)) return int16;
  if (type->isIntegerTy(32)) return int32;
  return type->isIntegerTy(64) ? int64 : unknown;
}

inline tensor_type read_type(const llvm::Type* type) {
  const element_type element = read_element(type->getScalarType());
  if (const auto* const fixed = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    return {element, dims{dim(fixed->getNumElements())}};
  }
  if (type->isVectorTy()) return {element, dims{dim{}}};
  return type->isIntegerTy() || type->isFloatingPointTy() ? tensor_type{element, dims{}} : tensor_type{};
}

/// Empty unless every element is a number; so for undef, poison and addresses.
inline std::optional<tensor> read_constant(const llvm::Constant* constant) {
  const tensor_type type = read_type(constant->getType());
  const auto shape = type.static_shape();
  if (!shape) return std::nullopt;
  std::vector<std::byte> bytes;
  for (unsigned i = 0; i < *element_count(*shape); ++i) {
    const llvm::Constant* const item = shape->empty() ? constant : constant->getAggregateElement(i);
    if (!llvm::isa_and_nonnull<llvm::ConstantInt, llvm::ConstantFP>(item)) return std::nullopt;
    const auto* const number = llvm::dyn_cast<llvm::ConstantFP>(item);
    const llvm::APInt bits = number != nullptr ? number->getValueAPF().bitcastToAPInt() : item->getUniqueInteger();
    for (unsigned byte = 0; byte < byte_size(type.element); ++byte) {
      bytes.push_back(static_cast<std::byte>(bits.getZExtValue() >> (8 * byte)));
    }
  }
  return tensor::from_bytes(type.element, *shape, std::move(bytes));
}

/// The number in a scalar or a splat. A lane that is undef or poison is none.
inline std::optional<number> read_number(const llvm::Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  if (constant != nullptr && constant->getType()->isVectorTy()) constant = constant->getSplatValue();
  if (const auto* const integer = llvm::dyn_cast_or_null<llvm::ConstantInt>(constant)) {
    return to_number({number_kind::signless, integer->getBitWidth()}, integer->getValue());
  }
  const auto* const real = llvm::dyn_cast_or_null<llvm::ConstantFP>(constant);
  return real != nullptr ? to_number(real->getValueAPF()) : std::nullopt;
}

/// The attribute that says what an instruction computes, besides its op and operands; empty if there is none.
inline std::string_view llvm_parameter_of(const llvm::Instruction* n) {
  if (llvm::isa<llvm::CmpInst>(n)) return "predicate";
  if (llvm::isa<llvm::ShuffleVectorInst>(n)) return "mask";
  if (llvm::isa<llvm::ExtractValueInst, llvm::InsertValueInst>(n)) return "indices";
  if (llvm::isa<llvm::GetElementPtrInst>(n)) return "source_type";
  return llvm_op_of(n) == llvm_call ? "callee" : "";
}

inline attribute read_attribute(const llvm::Instruction* n, std::string_view key) {
  const auto list = [](const auto& items) { return std::vector<std::int64_t>(items.begin(), items.end()); };
  if (const llvm_flag* const flag = find_llvm_flag(key)) return flag->applies(n) && flag->get(n);
  if (key.empty() || key != llvm_parameter_of(n)) return {};
  if (const auto* const test = llvm::dyn_cast<llvm::CmpInst>(n)) {
    return llvm::CmpInst::getPredicateName(test->getPredicate()).str();
  }
  if (const auto* const shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(n)) return list(shuffle->getShuffleMask());
  if (const auto* const part = llvm::dyn_cast<llvm::ExtractValueInst>(n)) return list(part->getIndices());
  if (const auto* const part = llvm::dyn_cast<llvm::InsertValueInst>(n)) return list(part->getIndices());
  const auto* const call = llvm::dyn_cast<llvm::CallInst>(n);
  const llvm::Function* const callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->hasName() ? callee->getName().str() : attribute::unknown();
}

class llvm_tables {
 public:
  struct named_op {
    unsigned id;
    const op_spelling* spelling;
  };

  explicit llvm_tables(npufuse::vocabulary vocabulary) : vocabulary_(std::move(vocabulary)) {
    for (const op_spelling& one : vocabulary_.ops()) readings_[id_of(one.host)] = vocabulary_.reading_of(one.host);
  }

  const named_op& find_op(std::string_view name) {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    return names_.try_emplace(name, named_op{id_of(vocabulary_.host_name(name)), vocabulary_.find(name)}).first->second;
  }

  const npufuse::vocabulary& vocabulary() const { return vocabulary_; }
  llvm_draft& draft() { return draft_; }

  const op_spelling* reading_of(const llvm::Instruction* n) const { return readings_.lookup(llvm_op_of(n)); }

  /// Rules ask for a predicate again and again, and making its text allocates.
  attribute attribute_of(const llvm::Instruction* n, std::string_view key) {
    const auto* const test = llvm::dyn_cast<llvm::CmpInst>(n);
    if (test == nullptr || key != "predicate") return read_attribute(n, key);
    attribute& known = predicates_[test->getPredicate()];
    if (known.is_absent()) known = read_attribute(n, key);
    return known;
  }

  const tensor_type& type_of(const llvm::Type* type) {
    auto& entry = types_[type];
    if (!entry) entry = std::make_unique<tensor_type>(read_type(type));
    return *entry;
  }

  const tensor* constant_of(const llvm::Value* value) {
    // These live as long as the context. A vector that holds an address does not, so it must not become a key.
    const auto* const vector = llvm::dyn_cast<llvm::ConstantVector>(value);
    const auto is_data = [](const llvm::Value* one) { return llvm::isa<llvm::ConstantData>(one); };
    if (vector != nullptr ? !llvm::all_of(vector->operand_values(), is_data) : !is_data(value)) return nullptr;
    auto& entry = constants_[value];
    if (!entry) entry = std::make_unique<std::optional<tensor>>(read_constant(llvm::cast<llvm::Constant>(value)));
    return *entry ? &**entry : nullptr;
  }

  [[gnu::always_inline]] std::optional<number> number_of(const llvm::Value* value) {
    if (!llvm::isa<llvm::Constant>(value)) return std::nullopt;
    // Taking a float apart is several calls into LLVM's library.
    if (!llvm::isa<llvm::ConstantFP>(value)) return read_number(value);
    const auto [entry, is_new] = floats_.try_emplace(value);
    if (is_new) entry->second = read_number(value);
    return entry->second;
  }

 private:
  static unsigned id_of(llvm::StringRef name) {
    if (name.starts_with("llvm.")) {
      const unsigned intrinsic = intrinsic_named(name);
      return intrinsic != 0 ? llvm_first_intrinsic + intrinsic : llvm_no_op;
    }
    for (unsigned opcode = 1; opcode < llvm::Instruction::OtherOpsEnd; ++opcode) {
      if (opcode != llvm::Instruction::PHI && name == llvm::Instruction::getOpcodeName(opcode)) {
        return llvm_first_opcode + opcode;
      }
    }
    return llvm_no_op;
  }

  npufuse::vocabulary vocabulary_;
  llvm_draft draft_;
  std::array<attribute, llvm::CmpInst::LAST_ICMP_PREDICATE + 1> predicates_;
  llvm::StringMap<named_op> names_;
  llvm::DenseMap<unsigned, const op_spelling*> readings_;
  llvm::DenseMap<const llvm::Type*, std::unique_ptr<tensor_type>> types_;
  llvm::DenseMap<const llvm::Value*, std::unique_ptr<std::optional<tensor>>> constants_;
  llvm::DenseMap<const llvm::Value*, std::optional<number>> floats_;
};

}  // namespace npufuse::detail
