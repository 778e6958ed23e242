// How a host spells the ops that rules name, so that one rule serves every host.
//
//   const nf::vocabulary floats{{"Mul", "fmul"}, {"Add", "fadd"}, {"Fma", "llvm.fma"}};
//   const nf::vocabulary sums{{.name = "ReduceSum", .host = "tosa.reduce_sum", .implied = {{"keepdims", 1}},
//                              .last_operand = "axis"}};
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/attribute.hpp>

namespace npufuse {

/// A final operand that is nearly always a constant zero, as a tensor of one element.
struct zero_operand {
  std::size_t index = 0;
  /// `unknown` stands for that of the first operand.
  element_type element = element_type::unknown;
};

struct op_spelling {
  /// What rules call the op, and what the host does.
  std::string name;
  std::string host;
  /// Attributes that differ only in name: the rules' name, then the host's.
  std::vector<std::pair<std::string, std::string>> renamed{};
  /// By the host's names. A rule need not handle an attribute that has this value, and a new op gets it.
  std::vector<named_attribute> defaults{};
  /// By the rules' names: attributes that the host's op lacks, because it always behaves as if they had these values.
  std::vector<named_attribute> implied{};
  /// MLIR: the integer attribute that holds what rules take as one more operand, a constant.
  std::string last_operand{};
  /// MLIR: the op has no side effects. Needed only if its dialect is not registered.
  bool pure = false;
  /// MLIR: rules do not see these operands while all of them are zero, and a new op that lacks them gets zeros.
  std::vector<zero_operand> zero_operands{};

  std::string_view host_key(std::string_view key) const {
    const auto found = std::find_if(renamed.begin(), renamed.end(), [&](const auto& one) { return one.first == key; });
    return found == renamed.end() ? key : found->second;
  }
  std::string_view rule_key(std::string_view key) const {
    const auto found = std::find_if(renamed.begin(), renamed.end(), [&](const auto& one) { return one.second == key; });
    return found == renamed.end() ? key : found->first;
  }

  /// Whether a rule may pass over the host's attribute `key`.
  bool settles(std::string_view key, const attribute& value) const {
    return key == last_operand || value == find_attribute(defaults, key);
  }

  /// The attributes of a new op in the host's terms. Empty if one contradicts what the host's op implies.
  std::optional<std::vector<named_attribute>> host_attributes(std::span<const named_attribute> wanted) const {
    std::vector<named_attribute> spelled;
    for (const named_attribute& entry : wanted) {
      const attribute& fixed = find_attribute(implied, entry.name);
      if (fixed.is_absent()) {
        spelled.push_back({std::string(host_key(entry.name)), entry.value});
      } else if (fixed != entry.value) {
        return std::nullopt;
      }
    }
    for (const named_attribute& entry : defaults) {
      if (find_attribute(spelled, entry.name).is_absent()) spelled.push_back(entry);
    }
    return spelled;
  }
};

/// Immutable, and cheap to copy. A name that it does not list is taken as the host's own.
class vocabulary {
 public:
  vocabulary() = default;
  vocabulary(std::initializer_list<op_spelling> ops) : ops_(std::make_shared<const std::vector<op_spelling>>(ops)) {}

  /// This one with further ops, which take the place of those with their names.
  vocabulary with(std::vector<op_spelling> more) const {
    for (const op_spelling& old : ops()) {
      if (std::none_of(more.begin(), more.end(), [&](const op_spelling& one) { return one.name == old.name; })) {
        more.push_back(old);
      }
    }
    vocabulary joined = *this;
    joined.ops_ = std::make_shared<const std::vector<op_spelling>>(std::move(more));
    return joined;
  }

  /// MLIR: this one with another list of the discardable attributes that describe a value, and so pass from a root to
  /// the new op that replaces it. A name that starts with `*` stands for all that end as it does. The default is
  /// `*sharding`.
  vocabulary with_value_attributes(std::vector<std::string> names) const {
    vocabulary changed = *this;
    changed.value_attributes_ = std::make_shared<const std::vector<std::string>>(std::move(names));
    return changed;
  }

  bool is_value_attribute(std::string_view key) const {
    if (!value_attributes_) return key.ends_with("sharding");
    return std::any_of(value_attributes_->begin(), value_attributes_->end(), [&](std::string_view name) {
      return name.starts_with('*') ? key.ends_with(name.substr(1)) : key == name;
    });
  }

  std::span<const op_spelling> ops() const { return ops_ ? *ops_ : std::span<const op_spelling>{}; }

  /// Null if the name is not listed.
  const op_spelling* find(std::string_view name) const {
    for (const op_spelling& one : ops()) {
      if (one.name == name) return &one;
    }
    return nullptr;
  }

  std::string_view host_name(std::string_view name) const {
    const op_spelling* const found = find(name);
    return found == nullptr ? name : found->host;
  }

  /// How to read a node of the host's op. Null also if several names share it: a pattern could then meet one op with
  /// another's defaults, so such a node is read as it stands.
  const op_spelling* reading_of(std::string_view host) const {
    const op_spelling* found = nullptr;
    for (const op_spelling& one : ops()) {
      if (one.host == host && std::exchange(found, &one) != nullptr) return nullptr;
    }
    return found;
  }

 private:
  std::shared_ptr<const std::vector<op_spelling>> ops_;
  std::shared_ptr<const std::vector<std::string>> value_attributes_;  // null for the default
};

namespace detail {

/// An attribute by the rules' name. `stored(key)` reads one by the host's name; `spelling` may be null.
template <std::invocable<std::string_view> Stored>
auto spelled_attribute(const op_spelling* spelling, std::string_view name, Stored stored) -> decltype(stored(name)) {
  if (spelling == nullptr) return stored(name);
  if (const attribute& fixed = find_attribute(spelling->implied, name); !fixed.is_absent()) return fixed;
  decltype(auto) found = stored(spelling->host_key(name));
  if (found.is_absent()) return find_attribute(spelling->defaults, spelling->host_key(name));
  return found;
}

}  // namespace detail

}  // namespace npufuse
