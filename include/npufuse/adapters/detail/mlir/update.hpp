// Updates an MLIR op in place. A copy is changed and verified outside any block, and the draft copies from that when it
// is committed.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/adapters/detail/mlir/new_attributes.hpp>
#include <npufuse/adapters/detail/mlir/tosa_checks.hpp>

namespace npufuse::detail {

/// Visits the rules' names of the attributes that are not at their defaults, discardable ones too, and of the flags.
template <std::invocable<std::string_view> Visit>
void for_each_mlir_attribute(mlir_tables& tables, mlir::Operation* op, Visit visit) {
  mlir_tables::op_kind& kind = tables.kind_of(op->getName());
  const auto report = [&](std::string_view key) {
    visit(kind.spelling != nullptr ? kind.spelling->rule_key(key) : key);
  };
  for (const auto& [key, fallback] : kind.properties) {
    const mlir::Attribute stored = tables.stored_in(op, key);
    if (stored && stored != fallback) report(key.getValue());
  }
  const flag_set flags = kind.flags.read(op);
  for (const mlir::StringAttr key : op->getName().getAttributeNames()) {
    if ((flags_held_by(key.getValue()) & flags) != 0) report(key.getValue());
  }
  for (const std::string_view name : mlir_flag_names) {
    if ((flags & mlir_flag_named(name)) != 0) report(name);
  }
  for (const mlir::NamedAttribute entry : op->getRawDictionaryAttrs()) {
    if (!llvm::is_contained(op->getName().getAttributeNames(), entry.getName())) report(entry.getName().getValue());
  }
}

class mlir_update {
 public:
  mlir_update(mlir_tables& tables, mlir::Operation* root, const mlir_request& changed)
      : tables_(tables),
        root_(root),
        kind_(tables.kind_of(root->getName())),
        changed_(changed),
        complaints_(tables.context()),
        state_(root->getLoc(), root->getName()) {}

  /// False if MLIR would not accept the op; the draft then has the reason.
  bool stage() {
    state_.operands.assign(changed_.inputs.begin(), changed_.inputs.end());
    if (state_.operands.size() == tables_.operands_seen(root_) && state_.operands.size() < root_->getNumOperands())
      llvm::append_range(state_.operands, root_->getOperands().drop_front(state_.operands.size()));  // hidden zeros
    mlir_request stated = changed_;
    std::vector<named_attribute> present;
    for (const named_attribute& entry : changed_.attributes) {
      if (!entry.value.is_absent()) present.push_back(entry);
    }
    stated.attributes = present;
    mlir_new_attributes attributes(tables_, stated, complaints_, state_);
    if (const result<> added = attributes.add_all(kind_.spelling); !added) return fail(added.error().message);
    if (llvm::any_of(state_.operands, [&](mlir::Value one) { return tables_.is_stand_in(one); }))
      return fail("with an operand that only stands for an attribute; copy it as a constant");

    mlir::Operation* const model = root_->clone();
    model->setOperands(state_.operands);
    set_attributes(model, attributes.flags());
    if (!is_valid(model)) {
      model->destroy();
      return false;
    }
    tables_.draft().note_update(root_, model);
    return true;
  }

 private:
  bool fail(const std::string& what) {
    tables_.draft().fail(root_->getName().getStringRef().str() + " " + what);
    return false;
  }

  void set_attributes(mlir::Operation* model, stated_flags flags) {
    if (has_address_promises(tables_, model)) drop_address_promises(model);
    if (kind_.has_last_operand) set_attribute(model, kind_.spelling->last_operand);
    for (const named_attribute& entry : changed_.attributes) {
      const std::string_view key = kind_.spelling != nullptr ? kind_.spelling->host_key(entry.name) : entry.name;
      const flag_set own = (mlir_flag_named(key) | flags_held_by(key)) & kind_.flags.possible();
      if (own == 0) set_attribute(model, key);
      if (entry.value.is_absent()) flags.which |= own;
    }
    if (kind_.flags.possible() != 0)
      kind_.flags.write(model, (shared_permissions(tables_, changed_) & ~flags.which) | flags.values);
  }

  /// To what the rule gave, or else to its default, or else to nothing.
  void set_attribute(mlir::Operation* model, llvm::StringRef key) const {
    mlir::Attribute wanted = state_.attributes.get(key);
    for (const auto& property : kind_.properties) {
      if (!wanted && property.key == key) wanted = property.fallback;
    }
    if (wanted) {
      model->setAttr(key, wanted);
    } else {
      model->removeAttr(key);
    }
  }

  bool is_valid(mlir::Operation* model) {
    state_.attributes = model->getAttrDictionary();
    if (const result<> safe = check_tosa_arguments(tables_, state_); !safe) return fail(safe.error().message);
    complaints_.listen();
    const mlir::OperationName name = model->getName();
    if (mlir::succeeded(name.verifyInvariants(model)) && mlir::succeeded(name.verifyRegionInvariants(model)))
      return true;
    return fail("as updated, which is invalid: " + complaints_.last());
  }

  mlir_tables& tables_;
  mlir::Operation* root_;
  mlir_tables::op_kind& kind_;
  const mlir_request& changed_;
  mlir_complaints complaints_;
  mlir::OperationState state_;
};

}  // namespace npufuse::detail
