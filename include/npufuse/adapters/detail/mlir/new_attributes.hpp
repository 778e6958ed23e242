// Turns the attributes that a rule gives a new op into the forms that the op accepts.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <mlir/IR/TypeUtilities.h>

#include <npufuse/adapters/detail/mlir/inheritance.hpp>
#include <npufuse/adapters/detail/mlir/writing.hpp>

namespace npufuse::detail {

/// An error's message follows the op's name, as in "with the unknown predicate ...".
class mlir_new_attributes {
 public:
  mlir_new_attributes(mlir_tables& tables, const mlir_request& made, mlir_complaints& complaints,
                      mlir::OperationState& state)
      : tables_(tables), made_(made), complaints_(complaints), state_(state) {}

  result<> add_all(const op_spelling* spelling) {
    std::span<const named_attribute> wanted = made_.attributes;
    std::optional<std::vector<named_attribute>> spelled;
    if (spelling != nullptr) {
      spelled = spelling->host_attributes(wanted);
      if (!spelled) return error{"with " + contradicted_attribute(*spelling, wanted)};
      if (!spelling->last_operand.empty() && !add_last_operand(spelling->last_operand)) {
        return error{"whose last operand is no constant that can be its " + spelling->last_operand};
      }
      wanted = *spelled;
    }
    for (const named_attribute& one : wanted) {
      if (result<> added = add(one.name, one.value); !added) return added;
    }
    // A single flag counts for more than a whole attribute such as `fastmath`.
    flags_ = {flags_.which | whole_.which, flags_.values | (whole_.values & ~flags_.which)};
    return {};
  }

  /// The caller sets these, with the flags that the op inherits.
  stated_flags flags() const { return flags_; }

 private:
  bool add_last_operand(const std::string& key) {
    const tensor* const constant =
        state_.operands.empty() ? nullptr : tables_.constant_of(state_.operands.pop_back_val());
    const auto integers = constant == nullptr ? std::nullopt : constant->integers();
    if (!integers) return false;
    return (integers->size() == 1 && add_in_some_form(key, integers->front())) || add_in_some_form(key, *integers);
  }

  result<> add(const std::string& key, const attribute& value) {
    mlir_tables::op_kind& kind = tables_.kind_of(state_.name);
    const auto is_key = [&](const auto& one) { return one.key == key; };
    if (state_.name.isRegistered() && !llvm::any_of(kind.properties, is_key)) {
      if (const flag_set flag = mlir_flag_named(key); flag != 0) return add_flag(flag, key, value);
      // Any other name would become a discardable attribute, and hide a misspelt flag.
      const bool may_be_flag = value.is_bool() && kind.flags.possible() != 0 && !tables_.is_annotation(key) &&
                               llvm::none_of(made_.origins, [&](mlir::Operation* one) { return one->hasAttr(key); });
      const std::string suggestion = may_be_flag ? did_you_mean(key, mlir_flag_names) : "";
      if (!suggestion.empty()) return error{"with the unknown flag " + key + suggestion};
    }
    if (key == kind.named_cases.key && !value.as_int()) {
      const auto is_named = [&](std::string_view name) { return value.is_text(name); };
      const auto found = std::ranges::find_if(kind.named_cases.names, is_named);
      if (found != kind.named_cases.names.end()) return add(key, found - kind.named_cases.names.begin());
    }
    if (!add_in_some_form(key, value)) {
      const bool is_enum = key == kind.named_cases.key && value.as_string() != nullptr;
      if (!is_enum)
        return error{"with " + key + " = " + to_string(value) + ", which is invalid: " + complaints_.last()};
      return error{"with the unknown " + key + " " + to_string(value) +
                   did_you_mean(*value.as_string(), kind.named_cases.names)};
    }
    if (const flag_set held = flags_held_by(key) & kind.flags.possible(); held != 0) {
      whole_ = {whole_.which | held, whole_.values | kind.flags.decode(key, state_.attributes.get(key))};
    }
    return {};
  }

  result<> add_flag(flag_set flag, const std::string& key, const attribute& value) {
    if (!value.as_int()) return error{"with " + key + " = " + to_string(value) + ", which is neither true nor false"};
    const bool is_set = value.as_int() != 0;
    if (is_set && (tables_.kind_of(state_.name).flags.possible() & flag) == 0) {
      return error{"with the flag " + key + ", which it cannot have"};
    }
    flags_ = {flags_.which | flag, flags_.values | (is_set ? flag : 0)};
    return {};
  }

  /// A rule says 1, and the op wants `1 : i32`. An origin that has the same attribute shows the form; otherwise the op
  /// is asked about each form in turn.
  bool add_in_some_form(const std::string& key, const attribute& value) {
    complaints_.listen();
    mlir::Builder builder(tables_.context());
    const mlir::StringAttr name = builder.getStringAttr(key);
    mlir::Attribute chosen;
    const auto accept = [&](mlir::Attribute form) {
      chosen = form;
      if (!form) return true;
      mlir::NamedAttrList alone;
      alone.append(name, form);
      return mlir::succeeded(state_.name.verifyInherentAttrs(alone, [&] { return mlir::emitError(state_.location); }));
    };
    const bool copied = llvm::any_of(made_.origins, [&](mlir::Operation* origin) {
      const mlir::Attribute stored = origin->getAttr(name);
      return stored && tables_.value_of(stored) == value && accept(stored);
    });
    if (!copied && !offer_bound(key, value, accept) && !offer_attribute(builder, value, accept) &&
        !offer_enumerator(name, value, accept))
      return false;
    if (chosen) state_.addAttribute(name, chosen);
    return true;
  }

  /// The bounds of TOSA 1.0's `clamp` take any type by themselves, but must have that of its elements.
  bool offer_bound(std::string_view key, const attribute& value, llvm::function_ref<bool(mlir::Attribute)> accept) {
    if (state_.name.getStringRef() != "tosa.clamp" || !key.ends_with("_val") || state_.operands.empty()) return false;
    const mlir::Type element = mlir::getElementTypeOrSelf(state_.operands[0]);
    const std::optional<double> real = value.as_float();
    if (mlir::isa<mlir::FloatType>(element)) return real && accept(mlir::FloatAttr::get(element, *real));
    const std::optional<std::int64_t> whole = value.as_int();
    if (!whole || !element.isInteger()) return false;
    const unsigned width = element.getIntOrFloatBitWidth();
    const bool fits = element.isUnsignedInteger() ? llvm::isUIntN(width, static_cast<std::uint64_t>(*whole))
                                                  : llvm::isIntN(width, *whole);
    return fits && accept(mlir::IntegerAttr::get(element, *whole));
  }

  /// Offers a name such as "add" as a case of a dialect's enum. An origin's attribute or the default shows how the enum
  /// is written; failing those, it is often named after its key, as `#vector.kind<add>` is.
  bool offer_enumerator(mlir::StringAttr key, const attribute& value,
                        llvm::function_ref<bool(mlir::Attribute)> accept) {
    if (value.as_string() == nullptr) return false;
    llvm::SmallVector<mlir::Attribute> models;
    for (mlir::Operation* const origin : made_.origins) models.push_back(origin->getAttr(key));
    for (const auto& property : tables_.kind_of(state_.name).properties) {
      if (property.key == key) models.push_back(property.fallback);
    }
    const auto offer = [&](const std::string& opening) {
      const mlir::Attribute parsed = parse_quietly(opening + *value.as_string() + ">", tables_.context());
      return parsed && accept(parsed);
    };
    for (const mlir::Attribute model : models) {
      const attribute& shown = tables_.value_of(model);
      if (shown.enumerator_name().empty()) continue;
      if (offer(shown.as_string()->substr(0, shown.as_string()->size() - shown.enumerator_name().size() - 1)))
        return true;
    }
    return offer("#" + state_.name.getDialectNamespace().str() + "." + key.str() + "<");
  }

  mlir_tables& tables_;
  const mlir_request& made_;
  mlir_complaints& complaints_;
  mlir::OperationState& state_;
  stated_flags flags_;
  stated_flags whole_;
};

}  // namespace npufuse::detail
