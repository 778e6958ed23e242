// MLIR's overflow and fast-math flags as a set of bits, under the names that they have in LLVM IR. The adapter links no
// dialect, so it reads and writes the attributes that hold them as text, once for each distinct one.
#pragma once

#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringExtras.h>
#include <mlir/IR/Operation.h>

#include <npufuse/adapters/detail/messages.hpp>
#include <npufuse/adapters/detail/mlir/complaints.hpp>

namespace npufuse::detail {

/// Bit i stands for `mlir_flag_names[i]`.
using flag_set = std::uint32_t;

inline constexpr std::string_view mlir_flag_names[] = {"nsw",  "nuw", "nnan", "ninf",  "reassoc",  "contract",
                                                       "arcp", "afn", "nsz",  "exact", "disjoint", "nneg"};

/// 0 for any other name.
constexpr flag_set mlir_flag_named(std::string_view name) {
  for (flag_set i = 0; i < std::size(mlir_flag_names); ++i) {
    if (mlir_flag_names[i] == name) return 1U << i;
  }
  return 0;
}

inline constexpr flag_set all_flags = (1U << std::size(mlir_flag_names)) - 1;
inline constexpr flag_set overflow_flags = mlir_flag_named("nsw") | mlir_flag_named("nuw");
/// Each of these has a unit attribute of its own, in versions of MLIR after 19.
inline constexpr flag_set unit_flags = mlir_flag_named("exact") | mlir_flag_named("disjoint") | mlir_flag_named("nneg");
/// A broken promise makes the result poison. The other flags are permissions, which let the result differ a little.
inline constexpr flag_set promise_set = overflow_flags | unit_flags | mlir_flag_named("nnan") | mlir_flag_named("ninf");

/// The flags that the attribute of this name holds; 0 for any other attribute.
constexpr flag_set flags_held_by(std::string_view key) {
  if (key == "overflowFlags") return overflow_flags;
  if (key == "isExact") return mlir_flag_named("exact");
  if (key == "isDisjoint") return mlir_flag_named("disjoint");
  if (key == "nonNeg") return mlir_flag_named("nneg");
  return key == "fastmath" || key == "fastmathFlags" ? all_flags & ~overflow_flags & ~unit_flags : 0;
}
constexpr bool holds_flags(std::string_view key) { return flags_held_by(key) != 0; }

/// The attributes in which the ops of one name keep their flags.
class mlir_flag_fields {
 public:
  /// `fallback` is the attribute's default, if it has one. A plain property is a C++ value and no attribute.
  void add(mlir::StringAttr key, mlir::Attribute fallback, bool is_plain_property) {
    const flag_set held = flags_held_by(key.getValue());
    std::string opening = held == overflow_flags ? "#arith.overflow<" : "#arith.fastmath<";
    if (fallback) opening = llvm::StringRef(host_text(fallback)).split('<').first.str() + "<";
    possible_ |= held;
    const auto bits = mlir::dyn_cast_or_null<mlir::IntegerAttr>(fallback);
    fields_.push_back({key, held, is_plain_property, !fallback, opening, bits ? bits.getType() : nullptr});
  }

  flag_set possible() const { return possible_; }

  flag_set read(mlir::Operation* op) {
    flag_set flags = 0;
    for (field& one : fields_) flags |= one.decode(one.stored_in(op));
    return flags;
  }

  /// The flags in `stored`, if it were the attribute `key`.
  flag_set decode(llvm::StringRef key, mlir::Attribute stored) {
    flag_set flags = 0;
    for (field& one : fields_) flags |= one.key == key ? one.decode(stored) : 0;
    return flags;
  }

  /// Sets those of `flags` that the op can have, and clears the others.
  void write(mlir::Operation* op, flag_set flags) {
    for (field& one : fields_) {
      const flag_set own = flags & one.held;
      if (one.decode(one.stored_in(op)) == own) continue;
      if (own == 0 && one.is_optional && op->getPropertiesStorageSize() != 0) {
        op->setInherentAttr(one.key, nullptr);
      } else if (const mlir::Attribute encoded = one.encode(own)) {
        one.store_in(op, encoded);
      }
    }
  }

 private:
  struct field {
    mlir::StringAttr key;
    flag_set held;
    bool is_plain_property;
    bool is_optional;
    std::string opening;  // of the attribute's text
    mlir::Type
        integer_type;  // set if the flags show as a number, as the LLVM dialect's nsw (1) and nuw (2) do in MLIR 22
    llvm::DenseMap<mlir::Attribute, flag_set> decoded = llvm::DenseMap<mlir::Attribute, flag_set>();
    llvm::DenseMap<flag_set, mlir::Attribute> encoded = llvm::DenseMap<flag_set, mlir::Attribute>();

    mlir::Attribute stored_in(mlir::Operation* op) const {
      if (!is_plain_property) return op->getAttr(key);
      return mlir::cast<mlir::DictionaryAttr>(op->getPropertiesAsAttribute()).get(key);
    }

    void store_in(mlir::Operation* op, mlir::Attribute flags) const {
      if (!is_plain_property) return op->setAttr(key, flags);
      mlir::NamedAttrList all(mlir::cast<mlir::DictionaryAttr>(op->getPropertiesAsAttribute()));
      all.set(key, flags);
      static_cast<void>(
          op->setPropertiesFromAttribute(all.getDictionary(op->getContext()), [&] { return op->emitError(); }));
    }

    flag_set decode(mlir::Attribute stored) {
      if (!stored) return 0;
      if ((held & unit_flags) != 0) return held;
      if (const auto bits = mlir::dyn_cast<mlir::IntegerAttr>(stored))
        return held & static_cast<flag_set>(bits.getInt());
      const auto [entry, is_new] = decoded.try_emplace(stored, 0);
      if (!is_new) return entry->second;
      const std::string text = host_text(stored);
      llvm::SmallVector<llvm::StringRef> words;
      llvm::SplitString(llvm::StringRef(text).split('<').second, words, ", >");
      for (const llvm::StringRef word : words) entry->second |= held & (word == "fast" ? held : mlir_flag_named(word));
      return entry->second;
    }

    mlir::Attribute encode(flag_set flags) {
      if ((held & unit_flags) != 0) return mlir::UnitAttr::get(key.getContext());
      if (integer_type) return mlir::IntegerAttr::get(integer_type, flags);
      const auto [entry, is_new] = encoded.try_emplace(flags);
      if (!is_new) return entry->second;
      std::string words;
      for (const std::string_view name : mlir_flag_names) {
        if ((flags & mlir_flag_named(name)) != 0) words.append(words.empty() ? "" : ",").append(name);
      }
      return entry->second = parse_quietly(opening + (words.empty() ? "none" : words) + ">", key.getContext());
    }
  };

  std::vector<field> fields_;
  flag_set possible_ = 0;
};

}  // namespace npufuse::detail
