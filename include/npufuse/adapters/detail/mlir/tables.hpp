// What the views of one MLIR context remember, so that no name is looked up and nothing is converted twice. Types,
// attributes and op names are immutable and live as long as the context, so no edit can outdate an entry.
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
#include <mlir/IR/Matchers.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include <npufuse/adapters/detail/mlir/draft.hpp>
#include <npufuse/adapters/detail/mlir/enums.hpp>
#include <npufuse/adapters/detail/mlir/flags.hpp>
#include <npufuse/adapters/detail/mlir/reading.hpp>
#include <npufuse/adapters/vocabulary.hpp>

namespace npufuse::detail {

class mlir_tables {
 public:
  /// What a rule's name for an op stands for.
  struct named_op {
    mlir::OperationName name;
    const op_spelling* spelling;
  };

  /// How to read the ops of one name.
  struct op_kind {
    struct property {
      mlir::StringAttr key;
      mlir::Attribute fallback;
    };
    const op_spelling* spelling = nullptr;
    std::vector<property> properties;  // without the flags
    mlir_flag_fields flags;
    mlir_enum named_cases;
    std::vector<attribute> enumerators;  // of `named_cases`, by number
    bool has_plain_properties = false;   // some are C++ values and not attributes
    bool has_last_operand = false;
    const mlir::MemoryEffectOpInterface::Concept* effects = nullptr;
    bool is_elementwise = false;
    /// For an elementwise op: the types and attributes of the last new one that passed its verifier.
    llvm::SmallVector<const void*, 8> last_verified;
  };

  mlir_tables(mlir::MLIRContext* context, npufuse::vocabulary vocabulary)
      : vocabulary_(std::move(vocabulary)), rewriter_(context) {}

  mlir::MLIRContext* context() const { return rewriter_.getContext(); }
  const npufuse::vocabulary& vocabulary() const { return vocabulary_; }
  /// For a view that was given none.
  mlir::RewriterBase& rewriter() { return rewriter_; }

  mlir_draft& draft() { return draft_; }

  const named_op& find_op(std::string_view name) {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    return names_.try_emplace(name, named_op{{vocabulary_.host_name(name), context()}, vocabulary_.find(name)})
        .first->second;
  }

  [[gnu::always_inline]] op_kind& kind_of(mlir::OperationName name) {
    const auto address = reinterpret_cast<std::uintptr_t>(name.getAsOpaquePointer());
    recent_kind& recent = recent_kinds_[(address * 0x9e3779b97f4a7c15U) >> 58U];
    if (recent.address != address) [[unlikely]]
      recent = {address, &look_up(name)};
    return *recent.kind;
  }
  bool has_no_loose_attributes(mlir::Operation* op) const { return op->getRawDictionaryAttrs() == no_attributes_; }
  const tensor_type& type_of(mlir::Type type) {
    return remembered(types_, type, [&] { return read_type(type); });
  }
  const attribute& value_of(mlir::Attribute stored) {
    return stored ? remembered(attributes_, stored, [&] { return read_attribute(stored); }) : absent_attribute;
  }

  /// By the host's name; null if it is not set.
  mlir::Attribute stored_in(mlir::Operation* op, llvm::StringRef key) {
    const mlir::Attribute found = op->getAttr(key);
    if (found || !kind_of(op->getName()).has_plain_properties) return found;
    const auto all = mlir::dyn_cast_or_null<mlir::DictionaryAttr>(op->getPropertiesAsAttribute());
    return all ? all.get(key) : nullptr;
  }

  /// By the host's name, with enums named and each flag as true or false.
  const attribute& attribute_of(mlir::Operation* op, llvm::StringRef key) {
    op_kind& kind = kind_of(op->getName());
    const attribute& found = value_of(stored_in(op, key));
    if (found.is_absent()) {
      const flag_set flag = mlir_flag_named(key);
      if (flag == 0 || !op->isRegistered()) return found;
      return (kind.flags.read(op) & flag) != 0 ? yes_ : no_;
    }
    const auto index = static_cast<std::size_t>(found.as_int().value_or(-1));
    return index < kind.enumerators.size() && key == llvm::StringRef(kind.named_cases.key) ? kind.enumerators[index]
                                                                                           : found;
  }

  /// Whether an attribute in an op's dictionary may be dropped unread, since it does not say what the op computes.
  bool is_annotation(llvm::StringRef key) const {
    return key.contains('.') || key.starts_with("_") || holds_flags(key) || vocabulary_.is_value_attribute(key);
  }

  /// The attribute that a constant holds; null for any other value.
  mlir::Attribute held_by(mlir::Value value) {
    mlir::Attribute stored;
    if (mlir::Operation* const op = value.getDefiningOp()) {
      if (op->getNumOperands() != 0 || !mlir::matchPattern(op, mlir::m_Constant(&stored))) return nullptr;
    } else if (is_stand_in(value)) {
      stored = stood_for_[mlir::cast<mlir::BlockArgument>(value).getArgNumber()];
    }
    return stored;
  }
  const tensor* constant_of(mlir::Value value) {
    const mlir::Attribute stored = held_by(value);
    if (!stored) return nullptr;
    const std::optional<tensor>& found = remembered(constants_, stored, [&] { return read_constant(stored); });
    return found ? &*found : nullptr;
  }
  std::optional<number> number_of(mlir::Value value) {
    const mlir::Attribute stored = held_by(value);
    if (!stored) return std::nullopt;
    return remembered(numbers_, stored, [&] { return read_number(stored); });
  }

  /// How many operands rules see, once the vocabulary has added one or hidden some.
  [[gnu::noinline]] std::size_t operands_seen(mlir::Operation* op) {
    const op_spelling* const spelling = kind_of(op->getName()).spelling;
    const std::size_t count = op->getNumOperands();
    if (spelling == nullptr) return count;
    if (spelling->zero_operands.empty()) return last_operand(op) ? count + 1 : count;
    const auto is_zero = [&](const zero_operand& one) {
      const std::optional<number> held = number_of(op->getOperand(static_cast<unsigned>(one.index)));
      return held && held->word(0) == 0;
    };
    const bool hides =
        count == spelling->zero_operands.back().index + 1 && llvm::all_of(spelling->zero_operands, is_zero);
    return hides ? spelling->zero_operands.front().index : count;
  }
  /// The operand that the vocabulary adds to `op`; null if none. It is an argument of a block that is in no region.
  [[gnu::noinline, gnu::cold]] mlir::Value last_operand(mlir::Operation* op) {
    const op_kind& kind = kind_of(op->getName());
    if (!kind.has_last_operand) return {};
    return stand_in_for(stored_in(op, kind.spelling->last_operand));
  }
  /// A constant of rank 1 with the integers of an attribute; null if it holds none.
  mlir::Value stand_in_for(mlir::Attribute stored) {
    const attribute& held = value_of(stored);
    if (!held.as_int() && held.as_ints() == nullptr) return {};
    mlir::Value& stand_in = stand_ins_[&held];
    if (!stand_in) {
      const auto contents = rewriter_.getI64TensorAttr(held.as_int() ? std::vector{*held.as_int()} : *held.as_ints());
      stood_for_.push_back(contents);
      stand_in = nowhere_.addArgument(contents.getType(), rewriter_.getUnknownLoc());
    }
    return stand_in;
  }
  bool is_stand_in(mlir::Value value) const {
    const auto argument = mlir::dyn_cast<mlir::BlockArgument>(value);
    return argument && argument.getOwner() == &nowhere_;
  }

 private:
  struct recent_kind {
    std::uintptr_t address = 0;
    op_kind* kind = nullptr;
  };

  template <std::copyable Key, std::movable Entry>
  using table = llvm::DenseMap<Key, std::unique_ptr<Entry>>;

  template <std::copyable Key, std::movable Entry, std::invocable Make>
  static Entry& remembered(table<Key, Entry>& entries, Key key, Make make) {
    std::unique_ptr<Entry>& entry = entries[key];
    if (!entry) entry = std::make_unique<Entry>(make());
    return *entry;
  }

  [[gnu::noinline]] op_kind& look_up(mlir::OperationName name) {
    return remembered(kinds_, name, [&] { return study(name); });
  }

  /// Only an op can tell the defaults of its attributes, so this makes a blank one.
  op_kind study(mlir::OperationName name) {
    op_kind kind;
    kind.spelling = vocabulary_.reading_of(name.getStringRef());
    kind.has_last_operand = kind.spelling != nullptr && !kind.spelling->last_operand.empty();
    if (!name.isRegistered()) return kind;
    kind.effects = name.getInterface<mlir::MemoryEffectOpInterface>();
    kind.is_elementwise = name.hasTrait<mlir::OpTrait::Elementwise>();
    mlir::Operation* const blank = mlir::Operation::create(mlir::OperationState(rewriter_.getUnknownLoc(), name));
    for (const mlir::StringAttr key : name.getAttributeNames()) {
      if (holds_flags(key.getValue())) {
        kind.flags.add(key, blank->getAttr(key), false);
      } else {
        kind.properties.push_back({key, blank->getAttr(key)});
      }
    }
    if (const auto all = mlir::dyn_cast_or_null<mlir::DictionaryAttr>(blank->getPropertiesAsAttribute())) {
      for (const mlir::NamedAttribute entry : all) {
        if (llvm::is_contained(name.getAttributeNames(), entry.getName())) continue;
        if (holds_flags(entry.getName().getValue())) {
          kind.flags.add(entry.getName(), entry.getValue(), true);
        } else {
          kind.properties.push_back({entry.getName(), entry.getValue()});
          kind.has_plain_properties = true;
        }
      }
    }
    kind.named_cases = mlir_enum_of(name.getStringRef());
    for (const std::string_view one : kind.named_cases.names) {
      kind.enumerators.push_back(attribute::enumerator(kind.enumerators.size(), std::string(one)));
    }
    blank->destroy();
    return kind;
  }

  npufuse::vocabulary vocabulary_;
  mlir::IRRewriter rewriter_;
  llvm::StringMap<named_op> names_;
  table<mlir::OperationName, op_kind> kinds_;
  std::array<recent_kind, 64> recent_kinds_{};  // a rewrite asks a dozen times, and this is quicker than the table
  mlir::DictionaryAttr no_attributes_ = rewriter_.getDictionaryAttr({});
  table<mlir::Type, tensor_type> types_;
  table<mlir::Attribute, attribute> attributes_;
  table<mlir::Attribute, std::optional<tensor>> constants_;
  table<mlir::Attribute, std::optional<number>> numbers_;
  attribute yes_{true};
  attribute no_{false};
  mlir_draft draft_;

  mlir::Block nowhere_;
  std::vector<mlir::Attribute> stood_for_;  // by argument of `nowhere_`
  llvm::DenseMap<const attribute*, mlir::Value> stand_ins_;
};

}  // namespace npufuse::detail
