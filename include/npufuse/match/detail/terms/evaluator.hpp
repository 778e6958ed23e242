// Computes terms. It is the same code for every host and every rule: it reads a term's parts, and asks for the names.
// Some of its functions are defined in the files beside this one; include lists.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/match/detail/terms/known_bits.hpp>
#include <npufuse/match/detail/terms/term_arithmetic.hpp>
#include <npufuse/match/detail/terms/term_names.hpp>
#include <npufuse/pattern/detail/pattern_data.hpp>

namespace npufuse::detail {

/// What a `let` has set.
struct computed_value {
  std::string_view name;
  term_value value;
  /// For lambdas: the C++ object.
  std::shared_ptr<const void> object{};
};

class term_evaluator {
  using form = term_value::form;
  using place = std::optional<number_type>;

 public:
  term_evaluator(const term_names& names, const integer_rules& rules) : names_(names), arithmetic_(rules) {}

  std::vector<computed_value> computed;

  /// The term that starts at part `at`. `wanted` is the type that its place demands, if that is known.
  term_value value(const pattern_data& side, int at = 0, const place& wanted = std::nullopt) {
    side_ = &side;
    parts_ = side.view();
    arithmetic_.problem = "a term reads a name that has no such value in this match";
    return evaluate(at, wanted);
  }
  /// False too if the term is undefined.
  bool holds(const pattern_data& condition) { return value(condition).as_truth().value_or(false); }
  /// Why the latest value is undefined.
  std::string_view problem() const { return arithmetic_.problem; }

  /// Unknown if no attribute can hold the value. A shape gives a list, if its dims are all numbers.
  attribute as_attribute(const term_value& made) const {
    if (made.is != form::shape) return made.as_attribute();
    std::optional<std::vector<std::int64_t>> sizes = tensor_type{.shape = dims_of(made)}.static_shape();
    return sizes ? attribute(*std::move(sizes)) : attribute::unknown();
  }

  /// Null if it has not been set.
  const computed_value* find(std::string_view name) const {
    for (const computed_value& one : computed) {
      if (one.name == name) return &one;
    }
    return nullptr;
  }

  /// The operator at an op part, which may come from an op variable. `kind` is that of its operands.
  operation operator_at(outline_view parts, int at, number_kind kind) const {
    const operation op = parts[at].meaning;
    if (op != operation::none && !reads_op_variable(op)) return op;
    const operation held = names_.operator_of(parts[parts.op_variable(at)]);
    if (op == operation::inverse) return inverse_comparison(held, kind);
    return op == operation::swapped ? swapped_comparison(held) : held;
  }

 private:
  static constexpr std::int64_t most_items = 1 << 16;

  term_value evaluate(int at, const place& wanted) {
    using enum operation;
    const part& here = parts_[at];
    if (here.kind != part_kind::op) return leaf(at);
    const operation op = here.meaning;
    if (is_logical(op) || op == select) return choice(at, wanted);
    if (is_cast(op)) return cast(at, wanted);
    if (op == fold) return evaluate(at + 1, wanted);
    if (op == overflows_s || op == overflows_u) return overflow(at + 1, op == overflows_s);
    if (takes_op_names(op)) return neighbours(at);
    if (inspects_name(op)) return inspect(op, parts_[at + 1]);
    if (op == known || op == known_zero) return fact(at + 1, op == known_zero, false);
    if (op == call) return run_call(at);
    if (op >= list_of) return list(at);
    const bool keeps_type = (op < lt && op != none) || op == log2;
    const auto [a, b] = operands(at, keeps_type || reads_variable_of_arithmetic(at) ? wanted : std::nullopt);
    if (a.is >= form::type || b.is >= form::type) return compare_types(op, a, b);
    const operation meant = operator_at(parts_, at, kind_of(a, b));
    if (meant == none || facts_of(meant).fewest != parts_.operand_count(at) || is_cast(meant) || is_logical(meant) ||
        meant == select)
      return arithmetic_.undefined("an op variable holds nothing that a term can compute");
    return arithmetic_.apply(meant, a, b, wanted);
  }

  bool reads_variable_of_arithmetic(int at) const {
    return parts_.op_variable(at) >= 0 && !is_comparison(operator_at(parts_, at, number_kind::signless));
  }

  static number_kind kind_of(const term_value& a, const term_value& b) {
    if (a.is == form::typed || b.is == form::typed) return (a.is == form::typed ? a : b).held.kind();
    return a.is_real() || b.is_real() ? number_kind::floating : number_kind::signed_integer;
  }
  static place type_of(const term_value& value, const place& otherwise) {
    return value.is == form::typed ? value.held.type() : otherwise;
  }

  term_value leaf(int at) const {
    const part& here = parts_[at];
    if (here.test == test_kind::literal) return term_value::of(side_->value_of(at).splat.expected);
    if (here.test == test_kind::data) return term_value::of(side_->value_of(at).expected);
    if (here.kind == part_kind::number) return term_value::typed(names_.number_of(here));
    if (here.kind != part_kind::computed) return term_value::of(names_.data_of(here));
    const computed_value* const found = find(here.name);
    return found != nullptr ? found->value : term_value{};
  }

  /// Whether the term gets a type from its own operands, and so can give one to the term beside it.
  bool has_own_type(int at) const {
    const part& here = parts_[at];
    if (here.kind == part_kind::computed) return leaf(at).is == form::typed;
    if (here.kind != part_kind::op) return here.kind == part_kind::number || here.kind <= part_kind::named;
    if (is_cast(here.meaning)) return parts_.operand_count(at) == 2;
    if (is_comparison(here.meaning) || here.meaning > operation::log2) return here.meaning == operation::call;
    for (int child = at + 1; child < parts_.end(at); child = parts_.end(child)) {
      if (has_own_type(child)) return true;
    }
    return false;
  }

  /// An operation with one operand gets it twice.
  std::pair<term_value, term_value> operands(int at, const place& wanted) {
    const int first = at + 1;
    const int second = parts_.end(first);
    if (parts_.operand_count(at) != 2) {
      const term_value only = parts_.operand_count(at) == 1 ? evaluate(first, wanted) : term_value{};
      return {only, only};
    }
    const bool in_order = parts_[first].size == 1 || has_own_type(first);
    term_value leading = evaluate(in_order ? first : second, wanted);
    term_value other = leading ? evaluate(in_order ? second : first, type_of(leading, wanted)) : term_value{};
    if (!in_order) std::swap(leading, other);
    return {std::move(leading), std::move(other)};
  }

  /// `!`, `&&`, `||` and `select`, which compute only what they need.
  term_value choice(int at, const place& wanted) {
    const operation op = parts_[at].meaning;
    const std::optional<bool> first = evaluate(at + 1, std::nullopt).as_truth();
    if (!first) return {};
    if (op == operation::select) return evaluate(parts_.child(at, *first ? 1 : 2), wanted);
    if (op == operation::logical_not) return term_value::truth(!*first);
    const std::optional<bool> last =
        *first == (op == operation::logical_or) ? first : evaluate(parts_.inner(at), std::nullopt).as_truth();
    return last ? term_value::truth(*last) : term_value{};
  }

  term_value cast(int at, place to) {
    const term_value from = evaluate(at + 1, std::nullopt);
    if (parts_.operand_count(at) == 2) {
      const term_value stated = evaluate(parts_.inner(at), std::nullopt);
      const std::int64_t width = stated.as_int64().value_or(0);
      to = stated.is == form::type ? names_.number_type_of(*stated.name) : std::nullopt;
      if (width > 0 && width <= most_whole_bits && from.is == form::typed)
        to = {from.held.kind(), static_cast<std::uint32_t>(width)};
    }
    return arithmetic_.cast(parts_[at].meaning, from, to);
  }

  term_value overflow(int at, bool is_signed) {
    const auto [a, b] = operands(at, std::nullopt);
    const operation op = operator_at(parts_, at, kind_of(a, b));
    if (op == operation::neg) return arithmetic_.overflow(operation::sub, term_value::integer(0), a, is_signed);
    return op == operation::none ? term_value{} : arithmetic_.overflow(op, a, b, is_signed);
  }

  term_value neighbours(int at) {
    if (!names_.is_bound(parts_[at + 1])) return {};
    std::vector<std::string_view> ops;
    for (int child = parts_.inner(at); child < parts_.end(at); ++child) {
      const std::string* const name = side_->value_of(child).expected.as_string();
      if (name == nullptr) return arithmetic_.undefined("an op's name is no string");
      ops.emplace_back(*name);
    }
    const std::optional<bool> found = names_.test_neighbours(parts_[at].meaning, parts_[at + 1], ops);
    return found ? term_value::truth(*found) : arithmetic_.undefined("the host does not tell a value's users");
  }

  term_value inspect(operation op, const part& name) {
    using enum operation;
    if (op == has) return term_value::truth(names_.is_bound(name));
    if (!names_.is_bound(name)) return {};
    if (op == is_constant) return term_value::truth(names_.is_constant(name));
    if (op == never_poison) return term_value::truth(names_.is_never_poison(name));
    if (op == values) return term_value::of(names_.data_of(name));
    if (op == type || op == shape) return {.is = op == type ? form::type : form::shape, .name = &name};
    if (op == rank) {
      const std::optional<dims> found = names_.shape_of(name);
      return found ? term_value::integer(std::ssize(*found)) : arithmetic_.undefined("a rank is not known");
    }
    const place found = names_.number_type_of(name);
    return found && !found->is_target_sized ? term_value::integer(found->width)
                                            : arithmetic_.undefined("a width is not known");
  }

  /// Undefined unless they are known to be equal, or known to differ.
  term_value compare_types(operation op, const term_value& a, const term_value& b) {
    if (!a || !b) return {};
    std::optional<bool> same;
    if (a.is == form::type && b.is == form::type) {
      same = names_.have_same_type(*a.name, *b.name);
    } else {
      const tensor_type left{.shape = dims_of(a)};
      const tensor_type right{.shape = dims_of(b)};
      if (provably_equal(left.shape, right.shape) || contradict(left, right)) same = !contradict(left, right);
    }
    if (op != operation::eq && op != operation::ne) return arithmetic_.undefined("types and shapes are only compared");
    return same ? term_value::truth(*same == (op == operation::eq))
                : arithmetic_.undefined("a type or shape is not known");
  }

  std::optional<dims> dims_of(const term_value& value) const {
    if (value.is == form::shape) return names_.shape_of(*value.name);
    const auto* const items = value.data.as_ints();
    return items != nullptr ? std::optional(dims(items->begin(), items->end())) : std::nullopt;
  }

  // In known_facts.hpp.
  term_value fact(int at, bool tests_zero, bool is_negated);
  std::optional<known_bits> bits_of(int at, number_type type);
  place type_in_fact(int at) const;
  // In lists.hpp.
  term_value list(int at);
  term_value run_call(int at);

  const term_names& names_;
  term_arithmetic arithmetic_;
  const pattern_data* side_ = nullptr;
  outline_view parts_{};
};

}  // namespace npufuse::detail
