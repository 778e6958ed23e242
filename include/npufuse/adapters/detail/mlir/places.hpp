// The type that a place in a replacement demands of a new number. MLIR has no way to ask an op that does not exist yet,
// so this goes by its traits, and by name for a few common ops.
#pragma once

#include <cstddef>
#include <optional>

#include <mlir/Dialect/Traits.h>
#include <mlir/IR/TypeUtilities.h>

#include <npufuse/adapters/detail/mlir/tables.hpp>
#include <npufuse/core/host_numbers.hpp>

namespace npufuse::detail {

using mlir_place = number_place<mlir::Value>;

/// Whether the vocabulary turns the operand at that place into an attribute.
inline bool becomes_attribute(mlir_tables& tables, const mlir_place& at) {
  const op_spelling* const spelling = at.like ? nullptr : tables.find_op(at.op).spelling;
  return spelling != nullptr && !spelling->last_operand.empty() && at.index + 1 == at.operands.size();
}

inline mlir::Type with_element(mlir::Type model, mlir::Type element) {
  auto shaped = mlir::dyn_cast_or_null<mlir::ShapedType>(model);
  return shaped ? shaped.clone(element) : element;
}

/// The type of the last operand from `first` on that has a value; null if none has.
inline mlir::Type partner_type(const mlir_place& at, std::size_t first) {
  for (std::size_t i = at.operands.size(); i-- > first;) {
    if (at.operands[i]) return at.operands[i]->getType();
  }
  return {};
}

/// No constant has a dynamic shape, but an op that broadcasts can take one with a single element.
inline mlir::Type broadcastable_to(mlir::Type type) {
  const auto tensor = mlir::dyn_cast_or_null<mlir::TensorType>(type);
  if (!tensor || tensor.hasStaticShape()) return type;
  const llvm::SmallVector<std::int64_t> ones(tensor.hasRank() ? tensor.getShape().size() : 0, 1);
  return mlir::RankedTensorType::get(ones, tensor.getElementType());
}

/// Null if nothing settles it.
inline mlir::Type type_at(mlir_tables& tables, const mlir_place& at) {
  namespace trait = mlir::OpTrait;
  if (at.like) return at.like->getType();
  mlir::Builder builder(tables.context());
  if (becomes_attribute(tables, at)) return builder.getI64Type();
  const mlir::OperationName name = tables.find_op(at.op).name;
  const llvm::StringRef op = name.getStringRef();
  const std::size_t first_index = op == "tensor.insert" ? 2 : op == "tensor.extract" || op == "tensor.dim" ? 1 : 0;
  if (first_index != 0 && at.index >= first_index) return builder.getIndexType();
  if (op == "math.fpowi" && at.index == 1) return with_element(partner_type(at, 0), builder.getI32Type());

  const bool is_select = name.stripDialect() == "select" && at.operands.size() == 3;
  const bool broadcasts = name.hasTrait<trait::ResultsBroadcastableShape>() || op == "tosa.mul";
  const bool is_like_result = is_select || !name.isRegistered() || name.hasTrait<trait::SameOperandsAndResultType>() ||
                              name.hasTrait<trait::SameOperandsAndResultElementType>();
  const bool is_like_partner = is_like_result || broadcasts || name.hasTrait<trait::Elementwise>() ||
                               name.hasTrait<trait::SameTypeOperands>() ||
                               name.hasTrait<trait::SameOperandsElementType>();
  mlir::Type type = partner_type(at, is_select ? 1 : 0);
  if (is_like_partner) {
    if (!type && is_like_result) type = type_at(tables, *at.result);
    if (is_select && at.index == 0) type = with_element(type, builder.getI1Type());
    return broadcasts ? broadcastable_to(type) : type;
  }
  if (type && type.isIntOrIndexOrFloat()) return type;
  // What is left mostly takes one element of its result, as `vector.splat` and `tosa.pad` do.
  type = type_at(tables, *at.result);
  if (!type) return type;
  const bool takes_tensors = mlir::isa<mlir::TensorType>(type) && name.getDialectNamespace() != "tensor";
  const mlir::Type element = mlir::getElementTypeOrSelf(type);
  return takes_tensors ? mlir::RankedTensorType::get({}, element) : element;
}

/// If it is empty, the draft has the reason.
inline std::optional<number_type> mlir_number_type_at(mlir_tables& tables, const mlir_place& at) {
  if (!at.like && !can_exist(tables.find_op(at.op).name)) {
    tables.draft().fail_on_unknown_op(tables.find_op(at.op).name);
    return std::nullopt;
  }
  if (becomes_attribute(tables, at)) return number_type_of(element_type::int64);
  const mlir::Type type = type_at(tables, at);
  const std::optional<number_type> found = type ? read_number_type(mlir::getElementTypeOrSelf(type)) : std::nullopt;
  if (!found) tables.draft().fail(untyped_number(at, type ? host_text(type) : ""));
  return found;
}

}  // namespace npufuse::detail
