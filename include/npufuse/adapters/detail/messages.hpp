// Words for the refusals that the adapters of LLVM and MLIR have in common.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include <llvm/Support/raw_ostream.h>

#include <npufuse/adapters/vocabulary.hpp>
#include <npufuse/core/host_numbers.hpp>

namespace npufuse::detail {

/// A type, an attribute or an instruction as its host prints it.
template <class Printable>
  requires requires(llvm::raw_ostream& out, const Printable& item) { out << item; }
std::string host_text(const Printable& item) {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << item;
  return text;
}

/// The attribute for which `host_attributes` gave nothing.
inline std::string contradicted_attribute(const op_spelling& spelling, std::span<const named_attribute> wanted) {
  for (const named_attribute& entry : wanted) {
    const attribute& fixed = find_attribute(spelling.implied, entry.name);
    if (fixed.is_absent() || fixed == entry.value) continue;
    return entry.name + " = " + to_string(entry.value) + ", where the host's op implies " + to_string(fixed);
  }
  return {};
}

/// Why no number can go in a place. `type` is what the place demands, or empty if nothing settles that.
template <handle Value>
std::string untyped_number(const number_place<Value>& place, const std::string& type) {
  std::string text = "a number";
  if (!place.like) text += " as operand " + std::to_string(place.index) + " of " + std::string(place.op);
  return text + (type.empty() ? ", where nothing settles its type" : " of the type " + type);
}

}  // namespace npufuse::detail
