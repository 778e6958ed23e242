// What a new MLIR op inherits from the ops that it replaces, and what a kept op must lose.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <mlir/IR/TypeUtilities.h>

#include <npufuse/adapters/detail/mlir/tables.hpp>
#include <npufuse/core/host_editing.hpp>

namespace npufuse::detail {

using mlir_request = new_node<mlir::Operation*, mlir::Value>;

/// The origins' locations, fused under the rule's name. There is a limit, or a long run of rewrites that each take in
/// the last one's op would need quadratic memory.
inline mlir::Location fused_location(mlir::MLIRContext* context, const mlir_request& made) {
  constexpr std::size_t most = 32;
  llvm::SmallVector<mlir::Location, 8> places;
  const auto add = [&](mlir::Location place) {
    if (places.size() < most && !mlir::isa<mlir::UnknownLoc>(place) && !llvm::is_contained(places, place)) {
      places.push_back(place);
    }
  };
  for (mlir::Operation* const origin : made.origins) {
    const auto fused = mlir::dyn_cast<mlir::FusedLoc>(origin->getLoc());
    if (fused && mlir::isa_and_nonnull<mlir::StringAttr>(fused.getMetadata())) {
      llvm::for_each(fused.getLocations(), add);
    } else {
      add(origin->getLoc());
    }
  }
  if (places.empty()) return mlir::UnknownLoc::get(context);
  return mlir::FusedLoc::get(places, mlir::StringAttr::get(context, made.rule), context);
}

/// The flags that a rule states, and their values.
struct stated_flags {
  flag_set which = 0;
  flag_set values = 0;
};

/// The permissions that all floating-point origins have. One that cannot have flags grants none, unless it only
/// converts or holds a value.
inline flag_set shared_permissions(mlir_tables& tables, const mlir_request& made) {
  constexpr flag_set permissions = all_flags & ~promise_set;
  const auto is_float = [](mlir::Type type) { return mlir::isa<mlir::FloatType>(mlir::getElementTypeOrSelf(type)); };
  std::optional<flag_set> shared;
  for (const auto list : {made.origins, made.repeated}) {
    for (mlir::Operation* const origin : list) {
      mlir_flag_fields& flags = tables.kind_of(origin->getName()).flags;
      if ((flags.possible() & permissions) != 0) {
        shared = shared.value_or(permissions) & flags.read(origin);
      } else if (llvm::any_of(origin->getOperandTypes(), is_float) &&
                 llvm::any_of(origin->getResultTypes(), is_float)) {
        shared = 0;
      }
      if (shared == 0U) return 0;
    }
  }
  return shared.value_or(0);
}

/// The op whose results the new one takes over, one for one; null if there is none.
inline mlir::Operation* replaced_op(const mlir_request& made) {
  if (made.results.empty()) return nullptr;
  mlir::Operation* const root = made.results[0].replaces ? made.results[0].like->getDefiningOp() : nullptr;
  if (root == nullptr || root->getNumResults() != made.results.size()) return nullptr;
  for (unsigned i = 1; i < root->getNumResults(); ++i) {
    if (!made.results[i].replaces || made.results[i].like != root->getResult(i)) return nullptr;
  }
  return root;
}

/// Whether `op` computes just what `root` does: the same op, parameters and operands, exchanged if it commutes.
inline bool is_same_operation(mlir_tables& tables, mlir::Operation* op, mlir::Operation* root) {
  if (op->getName() != root->getName() || op->getNumOperands() != root->getNumOperands() || root->getNumRegions() != 0)
    return false;
  const auto agree = [&](llvm::StringRef key) { return tables.stored_in(op, key) == tables.stored_in(root, key); };
  const mlir_tables::op_kind& kind = tables.kind_of(op->getName());
  if (!llvm::all_of(kind.properties, [&](const auto& one) { return agree(one.key); })) return false;
  for (mlir::Operation* const either : {op, root}) {
    for (const mlir::NamedAttribute entry : either->getRawDictionaryAttrs()) {
      if (!tables.is_annotation(entry.getName()) && !agree(entry.getName())) return false;
    }
  }
  // A constant that the rule writes out again is another op with the same contents.
  const auto same = [&](mlir::Value a, mlir::Value b) {
    return a == b || (a.getType() == b.getType() && tables.held_by(a) && tables.held_by(a) == tables.held_by(b));
  };
  llvm::SmallVector<mlir::Value, 4> operands(op->getOperands());
  const auto in_order = [&] { return std::equal(operands.begin(), operands.end(), root->operand_begin(), same); };
  if (in_order()) return true;
  const bool commutes = root->hasTrait<mlir::OpTrait::IsCommutative>() ||
                        (!kind.enumerators.empty() &&
                         is_symmetric_predicate(tables.attribute_of(root, kind.named_cases.key).enumerator_name()));
  if (!commutes || operands.size() != 2) return false;
  std::swap(operands[0], operands[1]);
  return in_order();
}

/// Copies the root's discardable attributes that `op` lacks: all, or only those that describe the value.
inline void inherit_attributes(mlir_tables& tables, mlir::Operation* op, mlir::Operation* root, bool all) {
  if (tables.has_no_loose_attributes(root)) return;
  for (const mlir::NamedAttribute entry : root->getDiscardableAttrs()) {
    if (op->hasAttr(entry.getName()) || !(all || tables.vocabulary().is_value_attribute(entry.getName().getValue())))
      continue;
    op->setDiscardableAttr(entry.getName(), entry.getValue());
  }
}

/// Gives a new op its flags and its discardable attributes. What the rule states comes first.
inline void inherit(mlir_tables& tables, const mlir_request& made, mlir::Operation* op, stated_flags stated) {
  mlir::Operation* const root = replaced_op(made);
  const bool is_same = root != nullptr && is_same_operation(tables, op, root);
  if (root != nullptr) inherit_attributes(tables, op, root, is_same);
  mlir_flag_fields& flags = tables.kind_of(op->getName()).flags;
  if (flags.possible() == 0) return;
  const flag_set inherited = is_same ? flags.read(root) : shared_permissions(tables, made);
  const flag_set wanted = (inherited & ~stated.which) | stated.values;
  if (wanted != 0 || stated.which != 0) flags.write(op, wanted);
}

/// Whether poison in a lane of that operand always makes the same lane of the results poison. Of other dialects than
/// these nothing is known.
inline bool mlir_spreads_poison(mlir::Operation* op, std::size_t operand) {
  const llvm::StringRef name = op->getName().getStringRef();
  if (name == "arith.select" || name == "llvm.select") return operand == 0;
  if (name.starts_with("llvm.")) {
    return llvm::is_contained<llvm::StringRef>(
        {"add", "sub",  "mul",  "udiv", "sdiv", "urem", "srem", "shl",  "lshr", "ashr",  "and",  "or",
         "xor", "fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "icmp", "fcmp", "trunc", "zext", "sext"},
        op->getName().stripDialect());
  }
  return name.starts_with("arith.") || name.starts_with("math.") || name.starts_with("index.");
}

/// A `getelementptr` keeps its promises in `inbounds`, or from MLIR 21 on in `noWrapFlags`.
inline bool has_address_promises(mlir_tables& tables, mlir::Operation* op) {
  return op->getName().getStringRef() == "llvm.getelementptr" &&
         (op->hasAttr("inbounds") || tables.value_of(tables.stored_in(op, "noWrapFlags")).as_int().value_or(0) != 0);
}

inline void drop_address_promises(mlir::Operation* op) {
  if (op->removeAttr("inbounds")) return;
  mlir::NamedAttrList all(mlir::cast<mlir::DictionaryAttr>(op->getPropertiesAsAttribute()));
  all.set("noWrapFlags", mlir::IntegerAttr::get(mlir::cast<mlir::IntegerAttr>(all.get("noWrapFlags")).getType(), 0));
  static_cast<void>(
      op->setPropertiesFromAttribute(all.getDictionary(op->getContext()), [&] { return op->emitError(); }));
}

/// `required` holds the rule's names of the attributes that the pattern tested.
inline void drop_mlir_promises(mlir_tables& tables, mlir::RewriterBase& rewriter, mlir::Operation* op,
                               std::span<const std::string_view> required) {
  mlir_tables::op_kind& kind = tables.kind_of(op->getName());
  flag_set dropped = promise_set;
  bool drops_bounds = has_address_promises(tables, op);
  for (const std::string_view name : required) {
    const std::string_view key = kind.spelling != nullptr ? kind.spelling->host_key(name) : name;
    dropped &= ~(mlir_flag_named(key) | flags_held_by(key));
    drops_bounds = drops_bounds && key != "inbounds" && key != "noWrapFlags";
  }
  const flag_set flags = kind.flags.read(op);
  if ((flags & dropped) == 0 && !drops_bounds) return;
  rewriter.modifyOpInPlace(op, [&] {
    kind.flags.write(op, flags & ~dropped);
    if (drops_bounds) drop_address_promises(op);
  });
}

}  // namespace npufuse::detail
