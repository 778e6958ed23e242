// Chooses, for one case of a rule, the op of each part that lists several, and keeps that of each op variable.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <npufuse/prove/detail/rule_case.hpp>

namespace npufuse::detail::proving {

/// Picks one of so many options, counting from 0.
using chooser = std::function<std::size_t(std::size_t options)>;

class op_choices {
 public:
  /// `over` is the rule's kinds of number.
  op_choices(number_kinds over, const chooser& choose) : over_(over), choose_(choose) {}

  /// A piece with only its name or its meaning, and the kinds that it applies to. `variable` is empty if it has none.
  piece head(const part& op, const std::string& variable) {
    if (variable.empty()) return choose(op);
    auto held = held_.find(variable);
    if (held == held_.end()) held = held_.emplace(variable, choose(op)).first;
    piece made = held->second;
    if (op.meaning == operation::swapped) made.meaning = swapped_comparison(made.meaning);
    if (op.meaning == operation::inverse) {
      made.meaning = inverse_comparison(made.meaning, number_kind::signless);
      if (!facts_of(made.meaning).commutes) made.kinds.bits &= infix::integers.bits;  // `<` on floats has no inverse
    }
    return made;
  }

 private:
  piece choose(const part& op) const {
    std::vector<piece> options;
    for (int i = 0; i < op.op_count; ++i) {
      if (op.meaning == operation::none) {
        options.push_back({.name = std::string(op.ops[i])});
      } else if (op.ops[i] == all_comparisons) {
        add_comparisons(options);
      } else {
        options.push_back(operator_piece(operator_named(op.ops[i])));
      }
    }
    return options.empty() ? operator_piece(op.meaning) : options[choose_(options.size())];
  }

  /// On integers, those that name their sign cover the bare ones.
  void add_comparisons(std::vector<piece>& options) const {
    for (auto one = operation::lt; is_comparison(one); one = static_cast<operation>(static_cast<int>(one) + 1)) {
      options.push_back(operator_piece(one));
      if (sign_of(one) == sign_use::of_type) options.back().kinds.bits &= floats.bits;
      if (options.back().kinds.empty()) options.pop_back();
    }
  }

  /// A rule over floats can hold operators that take only integers.
  piece operator_piece(operation meaning) const {
    number_kinds kinds = over_;
    if (!facts_of(meaning).takes_floats) kinds.bits &= infix::integers.bits;
    return {.meaning = meaning, .kinds = kinds.empty() ? infix::integers : kinds};
  }

  number_kinds over_;
  const chooser& choose_;
  std::map<std::string, piece> held_;
};

}  // namespace npufuse::detail::proving
