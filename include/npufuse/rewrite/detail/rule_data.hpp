// A rule as data. A C++ rule and a line of rule text both come to this form, so the engine is compiled once for a host
// and not for each rule. Only a C++ rule's lambdas are code, and they are reached through a `rule_code`.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/interpreter/bindings.hpp>
#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/detail/reused_list.hpp>

namespace npufuse::detail {

/// It refers to the C++ rule or to the loaded text that it was made from.
struct rule_data {
  std::string_view name;
  int priority = 0;
  pattern_data pattern{};
  /// It has no parts if the rule has no replacement, or a function in its place.
  pattern_data replacement{};
  /// For each part of the pattern: its node may stay for other readers. Null if none may.
  const bool* keeps = nullptr;
  /// Null if the pattern is yet to be planned.
  const program* code = nullptr;
  /// For the printer: whether it has `when` guards, and whether its replacement is a function.
  bool has_guards = false;
  bool has_function = false;
  /// Its replacement is an update. The root then keeps its other attributes and results, and the inner nodes that it
  /// still reads stay, so none of these is a reason to refuse.
  bool updates = false;
};

/// The rules of one text, with the storage that they refer to.
using parsed_rules = std::shared_ptr<const std::vector<rule_data>>;

/// The first `when` guard that did not hold.
struct failed_guard {
  std::size_t passed = 0;  // how many held before it
  std::string_view label;
};

/// A C++ rule's lambdas, compiled for one host and one type of context. Those that it lacks are null.
template <host G>
struct rule_code {
  const void* rule = nullptr;
  const void* expr = nullptr;
  guard_function<G> where = nullptr;
  bool (*when)(const void* rule, const G&, const bindings<G>&, const void* context, failed_guard&) = nullptr;
  void (*build)(const void* rule, const G&, const bindings<G>&, const void* context, builder<G>&,
                reused_list<operand<G>>& results) = nullptr;
};

}  // namespace npufuse::detail
