// npufuse's types, constants and attributes in MLIR's terms. Each function gives null for what MLIR cannot hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/MathExtras.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/TypeUtilities.h>

#include <npufuse/adapters/detail/mlir/complaints.hpp>
#include <npufuse/adapters/detail/mlir/reading.hpp>

namespace npufuse::detail {

/// Several of MLIR's types read as one element type; that of `model`, which may be null, is preferred.
inline mlir::Type write_element(mlir::Builder& builder, element_type element, mlir::Type model) {
  using enum element_type;
  if (model && (element == unknown || read_element(mlir::getElementTypeOrSelf(model)) == element)) {
    return mlir::getElementTypeOrSelf(model);
  }
  if (element == float32) return builder.getF32Type();
  if (element == float64) return builder.getF64Type();
  if (element == float16) return builder.getF16Type();
  if (element == bfloat16) return builder.getBF16Type();
  if (element == boolean) return builder.getI1Type();
  if (!is_integer(element)) return {};
  const auto width = static_cast<unsigned>(8 * byte_size(element));
  const bool is_unsigned = element == uint8 || element == uint16 || element == uint32 || element == uint64;
  return is_unsigned ? builder.getIntegerType(width, false) : builder.getIntegerType(width);
}

/// A scalar, a vector or a tensor, as `model` is.
inline mlir::Type write_type(mlir::Builder& builder, const tensor_type& type, mlir::Type model) {
  const mlir::Type element = write_element(builder, type.element, model);
  if (!element) return {};
  if (!type.shape) {
    if (auto shaped = mlir::dyn_cast_or_null<mlir::ShapedType>(model)) return shaped.clone(element);
    return model ? element : mlir::UnrankedTensorType::get(element);
  }
  if (type.shape->empty() && model && !mlir::isa<mlir::TensorType>(model)) return element;
  llvm::SmallVector<std::int64_t> sizes;
  for (const dim extent : *type.shape) sizes.push_back(extent.is_static() ? extent.size() : mlir::ShapedType::kDynamic);
  if (!mlir::isa_and_nonnull<mlir::VectorType>(model)) return mlir::RankedTensorType::get(sizes, element);
  return llvm::all_of(sizes, [](std::int64_t size) { return size > 0; }) ? mlir::VectorType::get(sizes, element)
                                                                         : nullptr;
}

/// A constant with one element fills a `type` of any static shape.
inline mlir::TypedAttr write_constant(const tensor& constant, mlir::Type type) {
  const auto bytes = constant.bytes();
  if (!bytes || !type || read_type(type).element != constant.element()) return {};
  const bool is_scalar = type.isIntOrIndexOrFloat();
  const auto shaped = is_scalar ? mlir::RankedTensorType::get({}, type) : mlir::cast<mlir::ShapedType>(type);
  if (!shaped.hasStaticShape()) return {};
  if (constant.size() != 1 && shaped.getShape() != llvm::ArrayRef(constant.shape())) return {};
  mlir::DenseElementsAttr dense;
  if (constant.element() == element_type::boolean) {
    llvm::SmallVector<bool> flags;
    for (const std::byte flag : *bytes) flags.push_back(flag != std::byte{});
    dense = mlir::DenseElementsAttr::get(shaped, llvm::ArrayRef(flags));
  } else {
    dense = mlir::DenseElementsAttr::getFromRawBuffer(shaped,
                                                      {reinterpret_cast<const char*>(bytes->data()), bytes->size()});
  }
  return mlir::cast<mlir::TypedAttr>(is_scalar ? dense.getSplatValue<mlir::Attribute>() : dense);
}

/// `value` must have the `read_number_type` of the elements of `type`. It fills a vector or a tensor of static shape.
inline mlir::TypedAttr write_number(const number& value, mlir::Type type) {
  const mlir::Type element = mlir::getElementTypeOrSelf(type);
  mlir::TypedAttr one;
  if (auto real = mlir::dyn_cast<mlir::FloatType>(element)) {
    one = mlir::FloatAttr::get(real, llvm::APFloat(real.getFloatSemantics(), bits_of(value)));
  } else {
    one = mlir::IntegerAttr::get(element, bits_of(value));
  }
  if (type == element) return one;
  const auto shaped = mlir::cast<mlir::ShapedType>(type);
  if (!mlir::isa<mlir::RankedTensorType, mlir::VectorType>(type) || !shaped.hasStaticShape()) return {};
  return mlir::cast<mlir::TypedAttr>(mlir::DenseElementsAttr::get(shaped, mlir::Attribute(one)));
}

/// Offers the attributes that can hold `value`, the most usual first, until `accept` takes one.
inline bool offer_attribute(mlir::Builder& builder, const attribute& value,
                            llvm::function_ref<bool(mlir::Attribute)> accept) {
  if (const auto number = value.as_int()) {
    const bool is_flag = *number == 0 || *number == 1;
    if (value.is_bool() && accept(builder.getBoolAttr(*number != 0))) return true;
    for (const unsigned width : {64U, 32U, 16U, 8U}) {
      const auto as = [&](mlir::Type type) { return accept(builder.getIntegerAttr(type, *number)); };
      const bool fits = llvm::isIntN(width, *number);
      if (fits && (as(builder.getIntegerType(width)) || as(builder.getIntegerType(width, true)))) return true;
      if (fits && *number >= 0 && as(builder.getIntegerType(width, false))) return true;
    }
    if (accept(builder.getIndexAttr(*number)) || (is_flag && accept(builder.getBoolAttr(*number != 0)))) return true;
    // A unit attribute is false by being left out.
    if (is_flag && accept(builder.getUnitAttr())) return *number == 1 || accept({});
    return offer_attribute(builder, static_cast<double>(*number), accept);
  }
  if (const auto number = value.as_float()) {
    return accept(builder.getF64FloatAttr(*number)) || accept(builder.getF32FloatAttr(static_cast<float>(*number)));
  }
  if (const std::string* const text = value.as_string()) {
    if (accept(builder.getStringAttr(*text))) return true;
    const mlir::Attribute parsed = parse_quietly(*text, builder.getContext());
    return parsed && accept(parsed);
  }
  if (const auto* const list = value.as_ints()) {
    if (accept(builder.getDenseI64ArrayAttr(*list)) || accept(builder.getI64ArrayAttr(*list))) return true;
    if (accept(builder.getI64TensorAttr(*list))) return true;
    llvm::SmallVector<std::int32_t> narrow;
    for (const std::int64_t item : *list) narrow.push_back(static_cast<std::int32_t>(item));
    return llvm::equal(narrow, *list) &&
           (accept(builder.getDenseI32ArrayAttr(narrow)) || accept(builder.getI32ArrayAttr(narrow)));
  }
  if (const auto* const list = value.as_floats()) {
    llvm::SmallVector<float> narrow;
    for (const double item : *list) narrow.push_back(static_cast<float>(item));
    return accept(builder.getDenseF64ArrayAttr(*list)) || accept(builder.getF64ArrayAttr(*list)) ||
           accept(builder.getDenseF32ArrayAttr(narrow)) || accept(builder.getF32ArrayAttr(narrow));
  }
  if (const auto* const list = value.as_strings()) {
    return accept(builder.getStrArrayAttr(llvm::SmallVector<llvm::StringRef>(list->begin(), list->end())));
  }
  const tensor* const constant = value.as_tensor();
  const mlir::Attribute dense =
      constant == nullptr ? nullptr : write_constant(*constant, write_type(builder, constant->type(), {}));
  return dense && accept(dense);
}

}  // namespace npufuse::detail
