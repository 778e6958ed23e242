// Makes the MLIR op that a rule asks for. It is built and verified outside the block, so a listener hears only of ops
// that are valid.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Dialect.h>
#include <mlir/Interfaces/InferTypeOpInterface.h>

#include <npufuse/adapters/detail/mlir/tables.hpp>
#include <npufuse/adapters/detail/mlir/writing.hpp>
#include <npufuse/core/host_editing.hpp>

namespace npufuse::detail {

class mlir_creation {
 public:
  using request = new_node<mlir::Operation*, mlir::Value>;

  mlir_creation(mlir_tables& tables, mlir::RewriterBase& rewriter, const request& made)
      : tables_(tables), rewriter_(rewriter), made_(made), guard_(rewriter) {
    rewriter.setInsertionPoint(made.before);
  }

  /// Null if MLIR would not accept it.
  mlir::Operation* op() {
    const auto [name, spelling] = tables_.find_op(made_.op);
    if (!can_exist(name)) return nullptr;
    mlir::OperationState state(location(), name);
    state.operands.assign(made_.inputs.begin(), made_.inputs.end());
    if (!add_attributes(state, spelling)) return nullptr;
    if (llvm::any_of(state.operands, [&](mlir::Value one) { return tables_.is_stand_in(one); })) return nullptr;
    for (const auto& wanted : made_.results) {
      const mlir::Type model = wanted.like ? wanted.like->getType() : root_type();
      state.types.push_back(wanted.replaces || wanted.type == nullptr ? model
                                                                      : write_type(rewriter_, *wanted.type, model));
      if (!state.types.back()) return nullptr;
    }
    mlir::Operation* const op = mlir::Operation::create(state);
    if (!name.isRegistered() || is_valid(op, state.attributes)) return rewriter_.insert(op);
    op->destroy();
    return nullptr;
  }

  mlir::Operation* constant(const tensor& contents) {
    const auto& wanted = made_.results[0];
    const mlir::Type model = wanted.like ? wanted.like->getType() : root_type();
    mlir::Type type = wanted.replaces ? model : write_type(rewriter_, contents.type(), model);
    // Ops such as arith's do not broadcast, so there a scalar takes the shape of the rest.
    const bool fills = wanted.like || made_.origins[0]->hasTrait<mlir::OpTrait::SameOperandsAndResultType>();
    if (!wanted.replaces && fills && contents.shape().empty()) {
      type = write_type(rewriter_, {contents.element()}, model);
    }
    const mlir::TypedAttr stored = write_constant(contents, type);
    if (!stored) return nullptr;
    for (mlir::Dialect* dialect : {made_.origins[0]->getDialect(), tables_.context()->getLoadedDialect("arith")}) {
      if (dialect == nullptr) continue;
      if (mlir::Operation* const op = dialect->materializeConstant(rewriter_, stored, type, location())) return op;
    }
    return nullptr;
  }

 private:
  bool can_exist(mlir::OperationName name) const {
    if (name.isRegistered()) return true;
    if (const mlir::Dialect* const dialect = name.getDialect()) return dialect->allowsUnknownOperations();
    return tables_.context()->allowsUnregisteredDialects();
  }

  /// The verifier's complaints are a reason to decline, and no error. Those of other threads pass through.
  void silence() {
    if (silence_) return;
    silence_.emplace(tables_.context(), [this, own = std::this_thread::get_id()](mlir::Diagnostic& said) {
      if (std::this_thread::get_id() != own) return mlir::failure();
      complaint_ = said.str();
      return mlir::success();
    });
  }

  mlir::Type root_type() const { return made_.origins[0]->getResult(0).getType(); }

  /// The origins' locations, fused under the rule's name. There is a limit, or a long run of rewrites that each take in
  /// the last one's op would need quadratic memory.
  mlir::Location location() const {
    constexpr std::size_t most = 32;
    llvm::SmallVector<mlir::Location, 8> places;
    const auto add = [&](mlir::Location place) {
      if (places.size() < most && !mlir::isa<mlir::UnknownLoc>(place) && !llvm::is_contained(places, place)) {
        places.push_back(place);
      }
    };
    for (mlir::Operation* const origin : made_.origins) {
      const auto fused = mlir::dyn_cast<mlir::FusedLoc>(origin->getLoc());
      if (fused && mlir::isa_and_nonnull<mlir::StringAttr>(fused.getMetadata())) {
        llvm::for_each(fused.getLocations(), add);
      } else {
        add(origin->getLoc());
      }
    }
    if (places.empty()) return rewriter_.getUnknownLoc();
    return mlir::FusedLoc::get(places, rewriter_.getStringAttr(made_.rule), tables_.context());
  }

  bool add_attributes(mlir::OperationState& state, const op_spelling* spelling) {
    std::span<const named_attribute> wanted = made_.attributes;
    std::optional<std::vector<named_attribute>> spelled;
    if (spelling != nullptr) {
      spelled = spelling->host_attributes(wanted);
      if (!spelled || (!spelling->last_operand.empty() && !add_last_operand(state, spelling->last_operand))) {
        return false;
      }
      wanted = *spelled;
    }
    const mlir::StringAttr flags = tables_.kind_of(state.name).fast_math;
    if (flags && find_attribute(wanted, flags.getValue()).is_absent()) {
      const mlir::Attribute shared = made_.origins[0]->getAttr(flags);
      if (shared && shared != tables_.kind_of(state.name).no_fast_math &&
          llvm::all_of(made_.origins, [&](mlir::Operation* one) { return one->getAttr(flags) == shared; })) {
        state.addAttribute(flags, shared);
      }
    }
    return llvm::all_of(wanted, [&](const named_attribute& one) { return add_attribute(state, one.name, one.value); });
  }

  bool add_last_operand(mlir::OperationState& state, const std::string& key) {
    const tensor* const constant =
        state.operands.empty() ? nullptr : tables_.constant_of(state.operands.pop_back_val());
    const auto integers = constant == nullptr ? std::nullopt : constant->integers();
    if (!integers) return false;
    return (integers->size() == 1 && add_attribute(state, key, integers->front())) ||
           add_attribute(state, key, *integers);
  }

  /// A rule says 1, and the op wants `1 : i32`. An origin that has the same attribute shows the form; otherwise the op
  /// is asked about each form in turn.
  bool add_attribute(mlir::OperationState& state, const std::string& key, const attribute& value) {
    silence();
    const mlir::StringAttr name = rewriter_.getStringAttr(key);
    mlir::Attribute chosen;
    const auto accept = [&](mlir::Attribute form) {
      chosen = form;
      if (!form) return true;
      mlir::NamedAttrList alone;
      alone.append(name, form);
      return mlir::succeeded(state.name.verifyInherentAttrs(alone, [&] { return mlir::emitError(state.location); }));
    };
    const bool copied = llvm::any_of(made_.origins, [&](mlir::Operation* origin) {
      const mlir::Attribute stored = origin->getAttr(name);
      return stored && tables_.value_of(stored) == value && accept(stored);
    });
    if (!copied && !offer_attribute(rewriter_, value, accept)) return false;
    if (chosen) state.addAttribute(name, chosen);
    return true;
  }

  /// Whether the rule left this result's type to the op.
  bool is_open(const new_result<mlir::Value>& one) const {
    return !one.replaces && one.type == nullptr &&
           (!one.like || (!made_.inputs.empty() && one.like == made_.inputs[0]));
  }

  bool is_valid(mlir::Operation* op, const mlir::NamedAttrList& attributes) {
    if (std::ranges::any_of(made_.results, [&](const auto& one) { return is_open(one); })) return settle_types(op);
    // An elementwise op is valid or not by its types and attributes alone, and a rule mostly repeats those.
    auto& kind = tables_.kind_of(op->getName());
    if (!kind.is_elementwise) return verify(op);
    llvm::SmallVector<const void*, 8> form;
    for (const mlir::Value operand : op->getOperands()) form.push_back(operand.getType().getAsOpaquePointer());
    form.push_back(nullptr);
    for (const mlir::Value result : op->getResults()) form.push_back(result.getType().getAsOpaquePointer());
    for (const mlir::NamedAttribute one : attributes) {
      form.append({one.getName().getAsOpaquePointer(), one.getValue().getAsOpaquePointer()});
    }
    if (form == kind.last_verified) return true;
    if (!verify(op)) return false;
    kind.last_verified = form;
    return true;
  }

  bool verify(mlir::Operation* op) {
    silence();
    return mlir::succeeded(op->getName().verifyInvariants(op));
  }

  /// Lets the op infer the types that the rule left open, and verifies it.
  bool settle_types(mlir::Operation* op) {
    const bool valid = verify(op);
    // Inference takes the operands and attributes on trust, and only the verifier's words tell that they are at fault.
    for (const char* const fault : {"operand #", "operands, but", "single operand", "more operands", "attribute '"}) {
      if (!valid && complaint_.find(fault) != std::string::npos) return false;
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
  const request& made_;
  mlir::OpBuilder::InsertionGuard guard_;
  std::string complaint_;
  std::optional<mlir::ScopedDiagnosticHandler> silence_;
};

}  // namespace npufuse::detail
