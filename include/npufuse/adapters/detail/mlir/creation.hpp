// Makes the MLIR op that a rule asks for. It is built and verified outside any block.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <mlir/Interfaces/InferTypeOpInterface.h>

#include <npufuse/adapters/detail/mlir/inheritance.hpp>
#include <npufuse/adapters/detail/mlir/new_attributes.hpp>
#include <npufuse/adapters/detail/mlir/tosa_checks.hpp>
#include <npufuse/adapters/detail/mlir/zero_operands.hpp>

namespace npufuse::detail {

class mlir_creation {
 public:
  mlir_creation(mlir_tables& tables, mlir::RewriterBase& rewriter, const mlir_request& made)
      : tables_(tables), rewriter_(rewriter), made_(made), complaints_(tables.context()) {}

  /// Null if MLIR would not accept it; the draft then has the reason.
  mlir::Operation* op() {
    const auto [name, spelling] = tables_.find_op(made_.op);
    if (!can_exist(name)) {
      tables_.draft().fail_on_unknown_op(name);
      return nullptr;
    }
    const auto fail = [&, name = name](const std::string& what) {
      tables_.draft().fail(name.getStringRef().str() + " " + what);
      return nullptr;
    };
    mlir::OperationState state(fused_location(tables_.context(), made_), name);
    state.operands.assign(made_.inputs.begin(), made_.inputs.end());
    mlir_new_attributes attributes(tables_, made_, complaints_, state);
    if (const result<> added = attributes.add_all(spelling); !added) return fail(added.error().message);
    if (llvm::any_of(state.operands, [&](mlir::Value one) { return tables_.is_stand_in(one); })) {
      return fail("with an operand that only stands for an attribute; copy it as a constant");
    }
    if (spelling != nullptr && !add_zero_operands(tables_, rewriter_, made_, *spelling, state.operands)) return nullptr;
    for (const auto& wanted : made_.results) {
      const mlir::Type model = wanted.like ? wanted.like->getType() : made_.origins[0]->getResult(0).getType();
      state.types.push_back(wanted.replaces || wanted.type == nullptr ? model
                                                                      : write_type(rewriter_, *wanted.type, model));
      if (!state.types.back()) return fail("of the type " + to_string(*wanted.type));
    }
    if (const result<> safe = check_tosa_arguments(tables_, state); !safe) return fail(safe.error().message);
    mlir::Operation* const op = mlir::Operation::create(state);
    if (name.isRegistered() && !is_valid(op, state)) {
      op->destroy();
      std::vector<std::string> types;
      for (const mlir::Value operand : state.operands) types.push_back(host_text(operand.getType()));
      return fail("of (" + comma_separated(types) + "), which is invalid: " + complaints_.last());
    }
    inherit(tables_, made_, op, attributes.flags());
    return op;
  }

 private:
  /// Whether the rule left this result's type to the op.
  bool is_open(const new_result<mlir::Value>& one) const {
    return !one.replaces && one.type == nullptr &&
           (!one.like || (!made_.inputs.empty() && one.like == made_.inputs[0]));
  }

  bool is_valid(mlir::Operation* op, const mlir::OperationState& state) {
    if (std::ranges::any_of(made_.results, [&](const auto& one) { return is_open(one); })) return settle_types(op);
    // An elementwise op is valid or not by its types and attributes alone, and a rule mostly repeats those.
    auto& kind = tables_.kind_of(op->getName());
    if (!kind.is_elementwise) return verify(op);
    llvm::SmallVector<const void*, 8> form;
    for (const mlir::Value operand : state.operands) form.push_back(operand.getType().getAsOpaquePointer());
    form.push_back(nullptr);
    for (const mlir::Type result : state.types) form.push_back(result.getAsOpaquePointer());
    for (const mlir::NamedAttribute one : state.attributes) {
      form.append({one.getName().getAsOpaquePointer(), one.getValue().getAsOpaquePointer()});
    }
    if (form == kind.last_verified) return true;
    if (!verify(op)) return false;
    kind.last_verified = form;
    return true;
  }

  bool verify(mlir::Operation* op) {
    complaints_.listen();
    return mlir::succeeded(op->getName().verifyInvariants(op));
  }

  /// Lets the op infer the types that the rule left open, and verifies it.
  bool settle_types(mlir::Operation* op) {
    const bool valid = verify(op);
    // Inference takes the operands and attributes on trust, and only the verifier's words tell that they are at fault.
    for (const char* const fault : {"operand #", "operands, but", "single operand", "more operands", "attribute '"}) {
      if (!valid && complaints_.last().find(fault) != std::string::npos) return false;
    }
    const llvm::SmallVector<mlir::Type> types = inferred_types(op);
    for (unsigned i = 0; i < types.size() && i < op->getNumResults(); ++i) {
      if (types[i] && is_open(made_.results[i])) op->getResult(i).setType(types[i]);
    }
    return verify(op);
  }

  static llvm::SmallVector<mlir::Type> inferred_types(mlir::Operation* op) {
    llvm::SmallVector<mlir::Type> types;
    llvm::SmallVector<mlir::ShapedTypeComponents> shapes;
    if (auto typed = mlir::dyn_cast<mlir::InferTypeOpInterface>(op)) {
      if (mlir::failed(typed.inferReturnTypes(op->getContext(), std::nullopt, op->getOperands(),
                                              op->getRawDictionaryAttrs(), op->getPropertiesStorage(), {}, types))) {
        types.clear();
      }
    } else if (auto shaped = mlir::dyn_cast<mlir::InferShapedTypeOpInterface>(op)) {
      if (mlir::failed(shaped.inferReturnTypeComponents(op->getContext(), std::nullopt, op->getOperands(),
                                                        op->getRawDictionaryAttrs(), op->getPropertiesStorage(), {},
                                                        shapes))) {
        return {};
      }
      for (const auto& [shape, result] : llvm::zip(shapes, op->getResults())) {
        const mlir::Type element = shape.getElementType() ? shape.getElementType() : mlir::getElementTypeOrSelf(result);
        types.push_back(shape.hasRank() ? mlir::Type(mlir::RankedTensorType::get(shape.getDims(), element))
                                        : mlir::UnrankedTensorType::get(element));
      }
    }
    return types;
  }

  mlir_tables& tables_;
  mlir::RewriterBase& rewriter_;
  const mlir_request& made_;
  mlir_complaints complaints_;
};

}  // namespace npufuse::detail
