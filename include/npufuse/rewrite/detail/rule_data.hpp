// A rule as data. A C++ rule and a line of rule text both come to this form, so the engine is compiled once for a host
// and not for each rule. Only a C++ rule's lambdas are code, and they are reached through a `rule_code`.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/function_ref.hpp>
#include <npufuse/match/detail/interpreter/bindings.hpp>
#include <npufuse/match/detail/terms/lists.hpp>
#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/detail/reused_list.hpp>

namespace npufuse::detail {

/// A rule's `when` or `let`.
struct clause {
  /// What a `let` sets; empty for a condition.
  std::string_view name;
  /// It has no parts for a lambda.
  pattern_data term{};
  /// Of a condition. A term that has none is its own label.
  std::string_view label{};
};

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
  /// In the order written.
  std::vector<clause> clauses{};
  /// The kinds of number that its operators apply to.
  number_kinds over = infix::integers;
  bool has_function = false;
  /// Once its operators are spelt for a host: why it cannot run there; empty if it can.
  std::string_view problem{};
  /// Its replacement is an update. The root then keeps its other attributes and results, and the inner nodes that it
  /// still reads stay, so none of these is a reason to refuse.
  bool updates = false;
};

/// The rules of one text, with the storage that they refer to.
using parsed_rules = std::shared_ptr<const std::vector<rule_data>>;

/// What a C++ rule's lambdas are run on.
template <host G>
struct lambda_arguments {
  const G& graph;
  const bindings<G>& found;
  const void* context;
  /// Null for a lone rule, which has no terms.
  term_evaluator* terms;
};

/// A `call` that is being computed: its part, and the values of its operands.
template <host G>
struct call_site {
  int at;
  std::span<const term_value> arguments;
  function_ref<value_t<G>, const part&> value_of;
};

/// A C++ rule's lambdas, compiled for one host and one type of context. Those that it lacks are null.
template <host G>
struct rule_code {
  const void* rule = nullptr;
  const void* expr = nullptr;
  guard_function<G> where = nullptr;
  /// Runs the clause at `index`.
  bool (*clause)(const void* rule, std::size_t index, const lambda_arguments<G>&) = nullptr;
  void (*build)(const void* rule, const lambda_arguments<G>&, builder<G>&, reused_list<operand<G>>& results) = nullptr;
  term_value (*call)(const void* rule, std::size_t side, const call_site<G>&) = nullptr;
};

}  // namespace npufuse::detail
