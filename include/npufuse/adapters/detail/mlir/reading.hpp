// MLIR's types, constants and attributes in npufuse's terms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <llvm/ADT/StringExtras.h>
#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>

#include <npufuse/adapters/detail/ap_numbers.hpp>
#include <npufuse/adapters/detail/messages.hpp>
#include <npufuse/core/attribute.hpp>

namespace npufuse::detail {

/// Signless integers read as signed, and `index` as int64.
inline element_type read_element(mlir::Type type) {
  using enum element_type;
  if (type.isF32()) return float32;
  if (type.isF64()) return float64;
  if (type.isF16()) return float16;
  if (type.isBF16()) return bfloat16;
  if (type.isIndex()) return int64;
  const bool is_unsigned = type.isUnsignedInteger();
  if (type.isInteger(1)) return boolean;
  if (type.isInteger(8)) return is_unsigned ? uint8 : int8;
  if (type.isInteger(16)) return is_unsigned ? uint16 : int16;
  if (type.isInteger(32)) return is_unsigned ? uint32 : int32;
  if (type.isInteger(64)) return is_unsigned ? uint64 : int64;
  return unknown;
}

inline tensor_type read_type(mlir::Type type) {
  if (type.isIntOrIndexOrFloat()) return {read_element(type), dims{}};
  if (!mlir::isa<mlir::TensorType, mlir::VectorType>(type)) return {};
  const auto shaped = mlir::cast<mlir::ShapedType>(type);
  tensor_type read{read_element(shaped.getElementType())};
  if (!shaped.hasRank()) return read;
  read.shape.emplace(shaped.getShape().begin(), shaped.getShape().end());
  if (const auto vector = mlir::dyn_cast<mlir::VectorType>(type)) {
    for (std::size_t i = 0; i < read.shape->size(); ++i) {
      if (vector.getScalableDims()[i]) (*read.shape)[i] = {};
    }
  }
  return read;
}

/// Lends the context's own bytes. Only splats and packed booleans are spelled out, and only when they are read.
class dense_bytes final : public tensor_storage {
 public:
  explicit dense_bytes(mlir::DenseElementsAttr elements) : elements_(elements) {}

  std::optional<std::span<const std::byte>> bytes() const override {
    const auto raw = std::as_bytes(std::span(elements_.getRawData().data(), elements_.getRawData().size()));
    const bool packed = elements_.getElementType().isInteger(1);
    if (!packed && !elements_.isSplat()) return raw;
    if (elements_.getNumElements() > most_spelled_out) return std::nullopt;
    std::call_once(once_, [&] {
      for (std::int64_t i = 0; i < elements_.getNumElements(); ++i) {
        if (packed) {
          spelled_.push_back(static_cast<std::byte>(*(elements_.getValues<bool>().begin() + i)));
        } else {
          spelled_.insert(spelled_.end(), raw.begin(), raw.end());
        }
      }
    });
    return spelled_;
  }

 private:
  static constexpr std::int64_t most_spelled_out = std::int64_t{1} << 26;

  mlir::DenseElementsAttr elements_;
  mutable std::once_flag once_;
  mutable std::vector<std::byte> spelled_;
};

inline std::optional<std::int64_t> read_integer(mlir::Attribute stored) {
  const auto integer = mlir::dyn_cast<mlir::IntegerAttr>(stored);
  if (!integer || integer.getValue().getBitWidth() > 64) return std::nullopt;
  const bool is_unsigned = integer.getType().isUnsignedInteger() || integer.getType().isInteger(1);
  return is_unsigned ? static_cast<std::int64_t>(integer.getValue().getZExtValue()) : integer.getValue().getSExtValue();
}

inline std::optional<double> read_float(mlir::Attribute stored) {
  const auto number = mlir::dyn_cast<mlir::FloatAttr>(stored);
  return number ? std::optional(number.getValueAsDouble()) : std::nullopt;
}

inline std::optional<std::string> read_string(mlir::Attribute stored) {
  const auto text = mlir::dyn_cast<mlir::StringAttr>(stored);
  return text ? std::optional(text.str()) : std::nullopt;
}

/// Of a scalar type. `index` counts as 64 signless bits, as MLIR stores it.
inline std::optional<number_type> read_number_type(mlir::Type type) {
  if (auto real = mlir::dyn_cast<mlir::FloatType>(type)) return float_type_of(real.getFloatSemantics());
  if (type.isIndex()) return number_type{number_kind::signless, mlir::IndexType::kInternalStorageBitWidth, 0, true};
  const auto integer = mlir::dyn_cast<mlir::IntegerType>(type);
  if (!integer) return std::nullopt;
  const number_kind kind = integer.isSigned() ? number_kind::signed_integer : number_kind::unsigned_integer;
  return number_type{integer.isSignless() ? number_kind::signless : kind, integer.getWidth()};
}

/// The number in a scalar or a splat. MLIR stores every uniform dense attribute as a splat.
inline std::optional<number> read_number(mlir::Attribute stored) {
  if (const auto dense = mlir::dyn_cast<mlir::DenseIntOrFPElementsAttr>(stored)) {
    if (!dense.isSplat() || dense.empty() || !dense.getElementType().isIntOrIndexOrFloat()) return std::nullopt;
    stored = dense.getSplatValue<mlir::Attribute>();
  }
  if (const auto real = mlir::dyn_cast<mlir::FloatAttr>(stored)) return to_number(real.getValue());
  const auto integer = mlir::dyn_cast<mlir::IntegerAttr>(stored);
  if (!integer) return std::nullopt;
  return to_number(*read_number_type(integer.getType()), integer.getValue());
}

/// Empty for what is no number or tensor of numbers. A resource or an unusual element type gives one without contents.
inline std::optional<tensor> read_constant(mlir::Attribute stored) {
  const auto typed = mlir::dyn_cast<mlir::TypedAttr>(stored);
  if (!typed || !mlir::isa<mlir::IntegerAttr, mlir::FloatAttr, mlir::ElementsAttr>(stored)) return std::nullopt;
  const tensor_type type = read_type(typed.getType());
  const auto shape = type.static_shape();
  if (!shape) return std::nullopt;
  if (type.element != element_type::unknown) {
    if (!mlir::isa<mlir::ElementsAttr>(stored)) return scalar_with_bits(type.element, *read_number(stored));
    if (const auto dense = mlir::dyn_cast<mlir::DenseIntOrFPElementsAttr>(stored)) {
      return tensor(type.element, *shape, std::make_shared<dense_bytes>(dense));
    }
  }
  return tensor(type.element, *shape);
}

template <std::copyable Item>
std::optional<std::vector<Item>> read_list(mlir::ArrayAttr list, std::optional<Item> (*read)(mlir::Attribute)) {
  std::vector<Item> items;
  for (const mlir::Attribute stored : list) {
    const std::optional<Item> item = read(stored);
    if (!item) return std::nullopt;
    items.push_back(*item);
  }
  return items;
}

/// The last word of `#vector.kind<add>` or `#index<cmp_predicate slt>`, which is how a dialect's enums print. Empty for
/// a text of another form.
inline llvm::StringRef enumerator_in(llvm::StringRef text) {
  if (!text.starts_with("#") || !text.consume_back(">") || text.count('<') != 1 || text.count(' ') > 1) return {};
  const auto is_letter = [](char letter) { return llvm::isAlnum(letter) || letter == '_'; };
  const llvm::StringRef inside = text.split('<').second;
  const llvm::StringRef last = inside.substr(inside.rfind(' ') + 1);
  const bool has_only_words = llvm::all_of(inside, [&](char letter) { return is_letter(letter) || letter == ' '; });
  return has_only_words && !last.empty() && !llvm::isDigit(last.front()) ? last : llvm::StringRef();
}

/// An attribute of a kind that npufuse lacks reads as its assembly text, so a rule can still test and copy it.
inline attribute read_attribute(mlir::Attribute stored) {
  using integers = std::vector<std::int64_t>;
  if (const auto flag = mlir::dyn_cast<mlir::BoolAttr>(stored)) return flag.getValue();
  if (mlir::isa<mlir::UnitAttr>(stored)) return true;
  if (const auto integer = read_integer(stored)) return *integer;
  if (const auto number = read_float(stored)) return *number;
  if (const auto text = read_string(stored)) return *text;
  if (const auto list = mlir::dyn_cast<mlir::DenseI64ArrayAttr>(stored)) return list.asArrayRef().vec();
  if (const auto list = mlir::dyn_cast<mlir::DenseF64ArrayAttr>(stored)) return list.asArrayRef().vec();
  if (const auto list = mlir::dyn_cast<mlir::DenseI32ArrayAttr>(stored)) {
    return integers(list.asArrayRef().begin(), list.asArrayRef().end());
  }
  if (const auto list = mlir::dyn_cast<mlir::DenseF32ArrayAttr>(stored)) {
    return std::vector<double>(list.asArrayRef().begin(), list.asArrayRef().end());
  }
  if (const auto list = mlir::dyn_cast<mlir::ArrayAttr>(stored)) {
    if (const auto items = read_list(list, read_integer)) return *items;
    if (const auto items = read_list(list, read_float)) return *items;
    if (const auto items = read_list(list, read_string)) return *items;
  }
  if (const auto constant = read_constant(stored); constant && constant->storage()) return *constant;
  const std::string text = host_text(stored);
  const llvm::StringRef name = enumerator_in(text);
  return name.empty() ? attribute(text) : attribute::enumerator(text, name.str());
}

}  // namespace npufuse::detail
